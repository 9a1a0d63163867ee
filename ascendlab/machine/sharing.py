"""Races on GM: between the pipes of one core, and between cores from one `sync_all` to the next."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ascendlab.machine import hazards, intervals
from ascendlab.machine.findings import WARNING
from ascendlab.machine.intervals import Interval
from ascendlab.machine.ledger import ENDLESS, Ledger
from ascendlab.machine.trace import S, Span

if TYPE_CHECKING:
    from ascendlab.machine.core import Core

READ, WRITE, ATOMIC = range(3)
_CLASHES = {READ: (WRITE, ATOMIC), WRITE: (READ, ATOMIC, WRITE), ATOMIC: (READ, WRITE)}
_VERBS = ("reads", "writes", "atomically updates")

Who = tuple[int, int]
"""A core and one of its rows."""


@dataclass(slots=True)
class History:
    """Who touched a stretch of GM, by kind of access.

    Cores run one after another, so the first is another core if any is, and the last is this core if any is.
    """

    end: int = ENDLESS
    first: list[Who | None] = field(default_factory=lambda: [None] * 3)
    last: list[Who | None] = field(default_factory=lambda: [None] * 3)

    def copy(self) -> "History":
        return History(self.end, self.first.copy(), self.last.copy())


class Sharing:
    """The accesses to one array. Most kernels move up through it, so the ledger is filled only when one turns back."""

    def __init__(self) -> None:
        self._ledger = Ledger(History())
        self._unentered: list[Any] = []
        """Five items for each access: its span, kind, pipe, core and row."""
        self._touched_to = self._written_to = 0
        """An access from here on meets no earlier one, or no earlier write."""

    def access(self, core: "Core", span: Span, kind: int, pipe: int, index: int) -> list[tuple[Interval, Who]] | None:
        """Check and note an access. Returns the stretches that it writes and another core has written too."""
        shared = None
        if span.start < (self._written_to if kind == READ else self._touched_to):
            shared = self._check(core, span, kind, pipe, index)
        self._unentered += span, kind, pipe, core.index, index
        if span.end > self._touched_to:
            self._touched_to = span.end
        if kind != READ and span.end > self._written_to:
            self._written_to = span.end
        return shared

    def carry_over(self, span: Span, kind: int, pipe: int, who: Who) -> None:
        """Note an access that has been checked already."""
        self._unentered += span, kind, pipe, *who
        self._touched_to = self._written_to = ENDLESS

    def _enter(self) -> None:
        for span, kind, pipe, core, index in zip(*[iter(self._unentered)] * 5):
            for _, cell in self._ledger.under(span):
                cell.first[kind] = cell.first[kind] or (core, index)
                if kind != READ or pipe != S:  # S finishes a read before it issues more
                    cell.last[kind] = core, index
        self._unentered.clear()

    def _check(self, core: "Core", span: Span, kind: int, pipe: int, index: int) -> list[tuple[Interval, Who]]:
        self._enter()
        clock = core.pipes.clocks[pipe]
        shared: list[tuple[Interval, Who]] = []
        raced: dict[tuple[int, Who], list[Interval]] = {}
        for start, cell in self._ledger.under(span):
            for other_kind in _CLASHES[kind]:
                first, last = cell.first[other_kind], cell.last[other_kind]
                if last and last[0] == core.index and last[1] > clock[core.rows[last[1]].pipe]:
                    hazards.conflict(core, index, last[1], span)
                if first and first[0] != core.index:
                    if kind == other_kind == WRITE:
                        shared.append(((start, cell.end), first))
                    else:
                        raced.setdefault((other_kind, first), []).append((start, cell.end))
        for (other_kind, other), ranges in raced.items():
            what = core.grid.arrays[span.array].slices(intervals.merge(ranges))
            message = f"core {core.index} {_VERBS[kind]} {what}, which core {other[0]} {_VERBS[other_kind]}"
            detail = "Cores run side by side, so either may come first."
            hint = "give each core its own share, or put sync_all() between the two accesses."
            core.report("core-race", message, hint, detail, row=index, key=_pair(core, span, index, other), other=other)
        return shared

    def writers(self, start: int, end: int) -> list[Who]:
        """Some of the rows that wrote to a stretch: the first and last of each byte."""
        self._enter()
        writers = {who for _, cell in self._ledger.between(start, end) for who in (cell.first[WRITE], cell.last[WRITE])}
        return sorted(who for who in writers if who)


def _pair(core: "Core", span: Span, index: int, other: Who) -> tuple[int, frozenset[int]]:
    return span.array, frozenset({core.rows[index].site, core.grid.trace.cores[other[0]].rows[other[1]].site})


def judge_shared(core: "Core", span: Span, index: int, shared: list[tuple[Interval, Who]], before: list[bytes]) -> None:
    """Two cores wrote the same bytes: a race if the values differ, and wasted work if not."""
    data = core.memory.gm_data[span.array]
    differing = [entry for entry, old in zip(shared, before) if data[entry[0][0] : entry[0][1]].tobytes() != old]
    other = (differing or shared)[0][1]
    ranges = intervals.merge(stretch for stretch, who in differing or shared if who[0] == other[0])
    both = f"cores {other[0]} and {core.index} both write {core.grid.arrays[span.array].slices(ranges)}"
    hint = "derive each core's start from get_block_idx(), so that the shares lie end to end."
    key = _pair(core, span, index, other)
    if differing:
        detail = "Cores run side by side, so either value may be the one that stays."
        hint += " To add results up, use set_atomic_add."
        finding = core.report(
            "core-race", f"{both}, with different values", hint, detail, row=index, key=key, other=other
        )
    else:
        detail = "The values are equal, so the work is only done twice."
        finding = core.report("duplicate-write", both, hint, detail, row=index, key=key, other=other, severity=WARNING)
    core.grid.overlapping[id(finding)] = finding, span.array
