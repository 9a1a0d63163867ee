"""The wording of a race within one core."""

from ascendlab.machine.checks import hints
from ascendlab.machine.hardware import CMPMASK, FIX, GM, MTE1, MTE2, MTE3, PIPES, M, S, V
from ascendlab.machine.isa import Span, Who
from ascendlab.machine.state import CoreState

_QUEUES = {(MTE2, V): "VECIN", (V, MTE3): "VECOUT", (MTE2, MTE1): "A1 or B1", (MTE1, M): "A2 or B2", (M, FIX): "CO1"}
"""The positions of the queues that order each pair of pipes, in both directions."""


def report_race(core: CoreState, row: int, other_row: int, span: Span) -> None:
    this, other = core.rows[row], core.rows[other_row]
    if span.space == CMPMASK:  # only V uses the register, and no document says that it can overtake itself there
        return
    mine, theirs = PIPES[this.pipe], PIPES[other.pipe]
    name, other_name = core.trace.name_at(row), core.trace.name_at(other_row)
    region = None if span.space == GM else core.trace.buffers[span.buffer].region
    if region and region.misused:
        return
    what = f"`{core.names.of(region)}`" if region else core.arrays[span.array].slices(span.own_runs())
    other_writes = bool(other.dst and other.dst.overlaps(span))
    if other_writes and any(source.overlaps(span) for source in this.srcs):
        message = f"{name} ({mine}) may read {what} before {other_name} ({theirs}) has written it"
    else:
        doing = "writing" if other_writes else "reading"
        message = f"{name} ({mine}) may overwrite {what} while {other_name} ({theirs}) is still {doing} it"
    if mine == theirs:
        detail = f"{mine} starts its instructions in order, but one may start before the last has finished."
        hint = f"put pipe_barrier(PipeID.PIPE_{mine}) between the two."
        if this.pipe == M:
            detail = (
                "The chip keeps two Mmads in order only if the first has at least 10 fractals: (m // 16) * (n // 16)."
            )
        elif not region:
            hint = f"if these are different tiles, the store lacks its offset. If not, {hint}"
    else:
        detail = f"The pipes run side by side, and nothing makes {mine} wait for {theirs} here."
        hint = f"put set_flag and wait_flag of HardEvent.{theirs}_{mine} between the two"
        position = _QUEUES.get((other.pipe, this.pipe)) or _QUEUES.get((this.pipe, other.pipe), "")
        queue = f"{'an' if position.startswith('A') else 'a'} {position} queue"
        if not position or not region or (region.kind == "queue" and region.position in position):
            hint += "."
        elif (other.pipe, this.pipe) in _QUEUES:
            hint += f", or pass the tensor through {queue} with enque and deque."
        else:
            hint += f", or take the buffer from {queue}, whose free_tensor and alloc_tensor do this."
        if this.pipe == S:
            detail += f" A barrier on {theirs} does not hold S back."
        elif other.pipe != S:
            hint += " pipe_barrier(PipeID.PIPE_ALL) would do too, and stops every pipe."
    key = this.site, mine, theirs
    finding = core.report("pipe-race", message, hint, detail, row=row, key=key, other=Who(core.index, other_row))
    if mine != theirs and other_row < row:
        for flag, sets in core.ordering.raised.items():
            if flag.event == (other.pipe, this.pipe) and sets and sets[-1][flag.source] > other_row:
                core.log.unawaited.add(flag)
        hints.fit_later(core.log, finding, hints.for_pipe_race, span)
