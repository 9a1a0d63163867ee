"""Races within a core: two accesses to the same bytes, one of them a write, that nothing orders.

The model runs instructions one at a time, so it never sees a race go wrong. It finds them from the clocks in `pipes`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ascendlab.machine.ledger import ENDLESS
from ascendlab.machine.trace import MTE2, MTE3, PIPES, UB, Row, S, Span, V

if TYPE_CHECKING:
    from ascendlab.machine.core import Core


@dataclass(slots=True)
class History:
    """The last rows to touch a stretch of UB. S finishes a read before it issues more, so its reads are not kept."""

    end: int = ENDLESS
    write: int = -1
    writer: int = S
    read_by_v: int = -1
    read_by_mte3: int = -1

    def copy(self) -> "History":
        return History(self.end, self.write, self.writer, self.read_by_v, self.read_by_mte3)


def _histories(core: "Core", span: Span, join: bool = False) -> list[History]:
    """With `join`, the ledger keeps only the first, for a stretch that is about to be written whole."""
    cells = [cell for _, cell in core.ledger.under(span)]
    if join and cells:
        core.ledger.join(span.start, span.end)
    return cells


def write(core: "Core", span: Span, pipe: int, index: int) -> None:
    clock = core.pipes.clocks[pipe]
    cell = core.ledger.cells.get(span.start)
    if cell and cell.end == span.end and not span.pattern and not span.window:
        cells: Sequence[History] = (cell,)
    else:
        cells = _histories(core, span, join=not span.pattern and not span.window)
    for cell in cells:
        if cell.read_by_mte3 > clock[MTE3]:
            conflict(core, index, cell.read_by_mte3, span)
        if cell.read_by_v > clock[V] and cell.read_by_v != index:
            conflict(core, index, cell.read_by_v, span)
        if cell.write > clock[cell.writer] and cell.write != index:
            conflict(core, index, cell.write, span)
        cell.write, cell.writer = index, pipe
        cell.read_by_v = cell.read_by_mte3 = -1


def read(core: "Core", span: Span, pipe: int, index: int) -> None:
    cell = core.ledger.cells.get(span.start)
    if cell and cell.end == span.end and not span.pattern and not span.window:
        cells: Sequence[History] = (cell,)
    else:
        cells = _histories(core, span)
    for each in cells:
        if each.write > core.pipes.clocks[pipe][each.writer] and each.write != index:
            conflict(core, index, each.write, span)
        if pipe == V:
            each.read_by_v = index
        elif pipe == MTE3:
            each.read_by_mte3 = index


def conflict(core: "Core", index: int, other_index: int, span: Span) -> None:
    """Row `index` meets an unfinished access. Either the compiler orders the two, or it is a race."""
    pipe, other = core.rows[index].pipe, core.rows[other_index].pipe
    if (S in (pipe, other) or pipe == other == V) and (core.auto_sync or _library_orders(core, index, other_index)):
        core.trace.edges.setdefault(index, set()).add(other)
    else:
        report_race(core, index, other_index, span)
    # After a race, go on as if it had been mended, so that one missing flag makes one finding.
    core.pipes.order(pipe, other, max(index, other_index + 1) if other not in core.pipes.held else other_index + 1)


def _library_orders(core: "Core", index: int, other_index: int) -> bool:
    """A library call orders its own steps, and is taken to open with a barrier on V."""
    call = core.trace.call_at(index)
    return bool(call and (other_index >= call.first or core.rows[index].pipe == core.rows[other_index].pipe))


def check_against_held(core: "Core", row: Row, index: int) -> None:
    """A scalar access may need an instruction that is stuck behind a wait."""
    mine = row.dst or row.srcs[0]
    for other_index, other in core.pipes.held_rows():
        theirs = [other.dst, *(other.srcs if row.dst else ())] if other.op.run and other.flag < 0 else []
        if any(span and span.overlaps(mine) for span in theirs):
            if core.auto_sync:
                core.deadlock(f"{row.op.name} on line {core.line_of(index)}")
            report_race(core, index, other_index, mine)


_QUEUES = {
    (MTE2, V): "pass the tensor through a VECIN queue with enque and deque",
    (V, MTE2): "take the buffer from a VECIN queue, whose free_tensor and alloc_tensor do this",
    (V, MTE3): "pass the tensor through a VECOUT queue with enque and deque",
    (MTE3, V): "take the buffer from a VECOUT queue, whose free_tensor and alloc_tensor do this",
}


def report_race(core: "Core", index: int, other_index: int, span: Span) -> None:
    row, other = core.rows[index], core.rows[other_index]
    mine, theirs = PIPES[row.pipe], PIPES[other.pipe]
    name, other_name = core.trace.name_at(index), core.trace.name_at(other_index)
    if span.array == UB:
        region = core.trace.buffers[span.buffer].region
        if region.misused:
            return
        what = f"`{core.names.of(region)}`"
    else:
        what = core.grid.arrays[span.array].slices(span.own_runs())
    other_writes = bool(other.dst and other.dst.overlaps(span))
    if other_writes and any(source.overlaps(span) for source in row.srcs):
        message = f"{name} ({mine}) may read {what} before {other_name} ({theirs}) has written it"
    else:
        doing = "writing" if other_writes else "reading"
        message = f"{name} ({mine}) may overwrite {what} while {other_name} ({theirs}) is still {doing} it"
    if mine == theirs:
        detail = f"{mine} starts its instructions in order, but one may start before the last has finished."
        hint = f"put pipe_barrier(PipeID.PIPE_{mine}) between the two."
        if span.array != UB:
            hint = f"if these are different tiles, the store lacks its offset. If not, {hint}"
    else:
        detail = f"The pipes run side by side, and nothing makes {mine} wait for {theirs} here."
        hint = f"put set_flag and wait_flag of HardEvent.{theirs}_{mine} between the two"
        queue = _QUEUES.get((other.pipe, row.pipe)) if span.array == UB else None
        hint += f", or {queue}." if queue else "."
        hint += " pipe_barrier(PipeID.PIPE_ALL) would do too, and stops every pipe." * (S not in (row.pipe, other.pipe))
        if row.pipe == S:
            detail += f" A barrier on {theirs} does not hold S back."
    core.report(
        "pipe-race", message, hint, detail, row=index, key=(row.site, mine, theirs), other=(core.index, other_index)
    )
