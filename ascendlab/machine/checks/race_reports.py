"""The wording of a race within one core."""

from ascendlab.machine.checks import hints
from ascendlab.machine.hardware import CMPMASK, GM, MTE2, MTE3, PIPES, S, V
from ascendlab.machine.isa import Span, Who
from ascendlab.machine.state import CoreState

_QUEUES = {
    (MTE2, V): ("VECIN", "pass the tensor through a VECIN queue with enque and deque"),
    (V, MTE2): ("VECIN", "take the buffer from a VECIN queue, whose free_tensor and alloc_tensor do this"),
    (V, MTE3): ("VECOUT", "pass the tensor through a VECOUT queue with enque and deque"),
    (MTE3, V): ("VECOUT", "take the buffer from a VECOUT queue, whose free_tensor and alloc_tensor do this"),
}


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
        if not region:
            hint = f"if these are different tiles, the store lacks its offset. If not, {hint}"
    else:
        detail = f"The pipes run side by side, and nothing makes {mine} wait for {theirs} here."
        hint = f"put set_flag and wait_flag of HardEvent.{theirs}_{mine} between the two"
        position, queue = _QUEUES.get((other.pipe, this.pipe), ("", ""))
        hint += f", or {queue}." if queue and region and (region.kind, region.position) != ("queue", position) else "."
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
