"""The wording of a race within one core."""

from ascendlab.machine.checks import hints
from ascendlab.machine.findings import ERROR
from ascendlab.machine.hardware import CMPMASK, FIX, GM, MTE1, MTE2, MTE3, PIPES, M, S, V
from ascendlab.machine.isa import Span, Who, event_name
from ascendlab.machine.state import CoreState
from ascendlab.machine.trace import Region
from ascendlab.wording import Text, either, later, sentences, tr

_QUEUES = {
    (MTE2, V): ("VECIN",), (V, MTE3): ("VECOUT",),
    (MTE2, MTE1): ("A1", "B1"), (MTE1, M): ("A2", "B2"), (M, FIX): ("CO1",),
}  # fmt: skip
"""The positions of the queues that order each pair of pipes, in both directions."""


def _within_a_pipe(pipe: int, region: Region | None) -> tuple[Text, Text]:
    """The hint and the detail."""
    name = PIPES[pipe]
    hint = later("put pipe_barrier(PipeID.PIPE_{name}) between the two.", name=name)
    if pipe == M:
        return hint, later(
            "The chip keeps two Mmads in order only if the first has at least 10 fractals: (m // 16) * (n // 16)."
        )
    if not region:
        hint = later("if these are different tiles, the store lacks its offset. If not, {hint}", hint=hint)
    return hint, later(
        "{name} starts its instructions in order, but one may start before the last has finished.", name=name
    )


def _between_pipes(pipe: int, earlier: int, region: Region | None) -> tuple[Text, Text]:
    mine, theirs, event = PIPES[pipe], PIPES[earlier], event_name((earlier, pipe))
    detail = tr(
        "The pipes run side by side, and nothing makes {mine} wait for {theirs} here.", mine=mine, theirs=theirs
    )
    positions = _QUEUES.get((earlier, pipe)) or _QUEUES.get((pipe, earlier), ())
    position = either(positions)
    queue = (
        tr("an {position} queue", position=position)
        if position.startswith("A")
        else tr("a {position} queue", position=position)
    )
    if not positions or not region or (region.kind == "queue" and region.position in positions):
        hint = tr("put set_flag and wait_flag of HardEvent.{event} between the two.", event=event)
    elif (earlier, pipe) in _QUEUES:
        hint = tr(
            "put set_flag and wait_flag of HardEvent.{event} between the two, or pass the tensor through {queue} "
            "with enque and deque.",
            event=event,
            queue=queue,
        )
    else:
        hint = tr(
            "put set_flag and wait_flag of HardEvent.{event} between the two, or take the buffer from {queue}, "
            "whose free_tensor and alloc_tensor do this.",
            event=event,
            queue=queue,
        )
    if pipe == S:
        detail = sentences(detail, tr("A barrier on {theirs} does not hold S back.", theirs=theirs))
    elif earlier != S:
        hint = sentences(hint, tr("pipe_barrier(PipeID.PIPE_ALL) would do too, and stops every pipe."))
    return hint, detail


def _words(core: CoreState, row: int, other_row: int, span: Span, region: Region | None) -> tuple[Text, Text, Text]:
    """The message, the hint and the detail."""
    this, other = core.rows[row], core.rows[other_row]
    other_writes = bool(other.dst and other.dst.overlaps(span))
    if other_writes and any(source.overlaps(span) for source in this.srcs):
        sentence = later("{name} ({mine}) may read {what} before {other_name} ({theirs}) has written it")
    elif other_writes:
        sentence = later("{name} ({mine}) may overwrite {what} while {other_name} ({theirs}) is still writing it")
    else:
        sentence = later("{name} ({mine}) may overwrite {what} while {other_name} ({theirs}) is still reading it")
    message = sentence.given(
        name=core.trace.name_at(row), mine=PIPES[this.pipe],
        other_name=core.trace.name_at(other_row), theirs=PIPES[other.pipe],
        what=f"`{core.names.of(region)}`" if region else core.arrays[span.array].slices(span.own_runs()),
    )  # fmt: skip
    if this.pipe == other.pipe:
        return message, *_within_a_pipe(this.pipe, region)
    return message, *_between_pipes(this.pipe, other.pipe, region)


def report_race(core: CoreState, row: int, other_row: int, span: Span) -> None:
    this, other = core.rows[row], core.rows[other_row]
    if span.space == CMPMASK:  # only V uses the register, and no document says that it can overtake itself there
        return
    region = None if span.space == GM else core.trace.buffers[span.buffer].region
    if region and region.misused:
        return
    key = this.site, this.pipe, other.pipe
    known = ("pipe-race", ERROR, key) in core.log.found  # then it is only counted
    words = ("", "", "") if known else _words(core, row, other_row, span, region)
    finding = core.report("pipe-race", *words, row=row, key=key, other=Who(core.index, other_row))
    if this.pipe != other.pipe and other_row < row:
        for flag, sets in core.ordering.raised.items():
            if flag.event == (other.pipe, this.pipe) and sets and sets[-1][flag.source] > other_row:
                core.log.unawaited.add(flag)
        hints.fit_later(core.log, finding, hints.for_pipe_race, span)
