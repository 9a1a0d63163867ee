"""Races within a core: two accesses to the same bytes, one of them a write, that nothing orders."""

from dataclasses import dataclass, field

from ascendlab.machine.checks.race_reports import report_race
from ascendlab.machine.hardware import GM, S
from ascendlab.machine.interval_map import Cell, IntervalMap
from ascendlab.machine.isa import Span
from ascendlab.machine.state import CoreState


@dataclass(slots=True)
class History(Cell):
    """The last write to a stretch of memory, and the reads since."""

    write: int = -1
    writer: int = S
    reads: dict[int, int] = field(default_factory=dict)
    """By pipe, the last row to read it. S finishes a read before it issues more, so its reads are not kept."""

    def copy(self) -> "History":
        return History(self.start, self.end, self.write, self.writer, self.reads.copy())


class LocalRaces:
    """Finds every conflict in a core's own memories that the clocks do not order, whichever way it went here.

    Earlier accesses need not be kept: each was checked against the later ones that replaced it.
    """

    def __init__(self, core: CoreState) -> None:
        self._core, self._clocks = core, core.ordering.clocks
        self._maps = {space: IntervalMap(History()) for space in core.trace.kind.spaces}
        self._found: dict[Span, list[History]] = {}
        """The cells under each operand, until a cell is next cut or joined."""

    def _find(self, span: Span) -> list[History]:
        histories = self._maps[span.space]
        before, cells = len(histories.cells), histories.under(span)
        if len(histories.cells) != before:
            self._found.clear()
        self._found[span] = cells
        return cells

    def read(self, span: Span, pipe: int, row: int) -> None:
        for cell in self._found.get(span) or self._find(span):
            if cell.write > self._clocks[pipe][cell.writer] and cell.write != row:
                conflict(self._core, row, cell.write, span)
            if pipe != S:
                cell.reads[pipe] = row

    def write(self, span: Span, pipe: int, row: int) -> None:
        clock, cells = self._clocks[pipe], self._found.get(span) or self._find(span)
        for cell in cells:
            if cell.reads:
                for reader in cell.reads if len(cell.reads) == 1 else sorted(cell.reads, reverse=True):
                    if cell.reads[reader] > clock[reader] and cell.reads[reader] != row:
                        conflict(self._core, row, cell.reads[reader], span)
                cell.reads.clear()
            if cell.write > clock[cell.writer] and cell.write != row:
                conflict(self._core, row, cell.write, span)
            cell.write = row
            cell.writer = pipe
        if len(cells) > 1 and not span.pattern and not span.legal_range:  # they have one history now
            self._maps[span.space].join(span.start, span.end)
            self._found.clear()


def conflict(core: CoreState, row: int, other_row: int, span: Span) -> None:
    """A row meets an unfinished access of the same core. Either the compiler orders the two, or it is a race."""
    trace, ordering = core.trace, core.ordering
    pipe, other = trace.rows[row].pipe, trace.rows[other_row].pipe
    seen = trace.rows[row].op.auto_synced and trace.rows[other_row].op.auto_synced
    covered = seen and (pipe, other) in trace.kind.auto_synced
    inserted = core.insert_sync and (
        covered or (span.space != GM and trace.buffers[span.buffer].region.kind in ("queue", "auto"))
    )
    if inserted or (covered and (core.auto_sync or _library_orders(core, row, other_row))):
        trace.edges[row] = trace.edges.get(row, ()) + (other,)
    else:
        report_race(core, row, other_row, span)
    # After a race, go on as if it had been mended, so that one missing flag makes one finding.
    ordering.order(pipe, other, other_row + 1 if other_row > row or other in ordering.held else row)


def _library_orders(core: CoreState, row: int, other_row: int) -> bool:
    """A library call orders its own steps, and is taken to open with a barrier on V."""
    call = core.trace.call_at(row)
    return bool(call and (other_row >= call.first or core.rows[row].pipe == core.rows[other_row].pipe))
