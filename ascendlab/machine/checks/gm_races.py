"""Races on GM, between the pipes of one core and between cores. The same clocks judge both."""

from dataclasses import dataclass, field
from typing import Any

from ascendlab.machine import intervals
from ascendlab.machine.checks import hints, local_races
from ascendlab.machine.checks.polls import Polls
from ascendlab.machine.findings import ERROR, WARNING, Finding
from ascendlab.machine.hardware import S
from ascendlab.machine.interval_map import Cell, IntervalMap
from ascendlab.machine.intervals import Interval
from ascendlab.machine.isa import STORE, Instruction, Span, Who
from ascendlab.machine.state import CoreState, FindingLog
from ascendlab.machine.trace import ArrayInfo
from ascendlab.wording import later, listing, sentences, tr

READ, WRITE, ATOMIC = "reads", "writes", "atomically updates"
_CLASHES = {READ: (WRITE, ATOMIC), WRITE: (READ, ATOMIC, WRITE), ATOMIC: (READ, WRITE)}
_RACES = {
    (READ, WRITE): later("{this} reads {what}, which {other} writes"),
    (READ, ATOMIC): later("{this} reads {what}, which {other} atomically updates"),
    (WRITE, READ): later("{this} writes {what}, which {other} reads"),
    (WRITE, ATOMIC): later("{this} writes {what}, which {other} atomically updates"),
    (ATOMIC, READ): later("{this} atomically updates {what}, which {other} reads"),
    (ATOMIC, WRITE): later("{this} atomically updates {what}, which {other} writes"),
}

Accesses = dict[tuple[int, int], tuple[int, int]]
"""For each (core, pipe), its first and its last row."""
Rewritten = list[tuple[Interval, Who, bytes]]
"""Stretches that another core has written too, each with that write and the bytes that were there."""


@dataclass(slots=True)
class History(Cell):
    """Who has touched a stretch of memory, by kind of access."""

    accesses: dict[str, Accesses] = field(default_factory=dict)

    def copy(self) -> "History":
        return History(self.start, self.end, {kind: each.copy() for kind, each in self.accesses.items()})


class ArrayLog:
    """The accesses to one array. Most kernels move up through it, so the map is filled only when one turns back."""

    def __init__(self, array: ArrayInfo) -> None:
        self.array, self.histories = array, IntervalMap(History())
        self.unentered: list[Any] = []
        """Three items for each access: its span, core and row."""
        self.read_to = self.written_to = 0
        """An access from here on meets no earlier read, or no earlier write."""


def _kind(instruction: Instruction, span: Span) -> str:
    if span is not instruction.dst:
        return READ
    return ATOMIC if instruction.args and instruction.op.kind == STORE else WRITE


class GmRaces:
    """Finds an unordered partner for each access to GM that has one. Two reads never race, nor do two atomics."""

    def __init__(self, log: FindingLog, polls: Polls) -> None:
        self._trace, self._polls = log.trace, polls
        self._overlapping: dict[int, tuple[Finding, int]] = {}
        """The findings of two cores writing one place, each with its array."""
        self._name = log.trace.core_name
        self.forget()

    def forget(self) -> None:
        """Every core has heard that every other has finished, so nothing so far can race with what follows."""
        self._logs = [ArrayLog(array) for array in self._trace.arrays]

    def read(self, core: CoreState, span: Span, row: int) -> None:
        log = self._logs[span.array]
        log.array.read = True
        if span.start < log.written_to:
            self._check(core, span, row)
        log.unentered += span, core.index, row
        if span.end > log.read_to:
            log.read_to = span.end

    def write(self, core: CoreState, span: Span, row: int) -> Rewritten | None:
        """Check and note a write, before it runs."""
        log, rewritten = self._logs[span.array], None
        log.array.written = True
        if span.start < log.written_to or span.start < log.read_to:
            rewritten = self._check(core, span, row)
        log.unentered += span, core.index, row
        if span.end > log.written_to:
            log.written_to = span.end
        return rewritten

    def _histories(self, array: int) -> IntervalMap[History]:
        log = self._logs[array]
        for span, core, row in zip(log.unentered[::3], log.unentered[1::3], log.unentered[2::3]):
            instruction = self._trace.cores[core].rows[row]
            kind, lane = _kind(instruction, span), (core, instruction.pipe)
            for cell in () if kind == READ and self._polls.is_poll(instruction) else log.histories.under(span):
                accesses = cell.accesses.setdefault(kind, {})
                accesses[lane] = accesses[lane][0] if lane in accesses else row, row
        log.unentered.clear()
        return log.histories

    def _check(self, core: CoreState, span: Span, row: int) -> Rewritten:
        kind, pipe = _kind(core.rows[row], span), core.rows[row].pipe
        polling = kind == READ and self._polls.is_poll(core.rows[row])
        rewritten: Rewritten = []
        raced: dict[tuple[str, Who], list[Interval]] = {}
        for cell in self._histories(span.array).under(span):
            for other_kind in _CLASHES[kind]:
                if not (accesses := cell.accesses.get(other_kind)):
                    continue
                if (own := _own_unfinished(core, pipe, accesses, other_kind)) is not None:
                    local_races.conflict(core, row, own, span)
                if polling:
                    self._polls.observe(core, row, [Who(writer, rows[1]) for (writer, _), rows in accesses.items()])
                if other := _others_unfinished(core, pipe, self._unpolled(accesses, other_kind)):
                    if kind == other_kind == WRITE:
                        before = core.memory.gm_data[span.array][cell.start : cell.end].tobytes()
                        rewritten.append(((cell.start, cell.end), other, before))
                    else:
                        raced.setdefault((other_kind, other), []).append((cell.start, cell.end))
        for (other_kind, other), ranges in raced.items():
            what = core.arrays[span.array].slices(intervals.merge(ranges))
            message = _RACES[kind, other_kind].given(
                this=self._name(core.index), other=self._name(other.core), what=what
            )
            detail = tr("Cores run side by side, so either may come first.")
            hint = tr("give each core its own share, or put sync_all() between the two accesses.")
            key = _pair(core, span, row, other)
            finding = core.report("core-race", message, hint, detail, row=row, key=key, other=other)
            hints.fit_later(core.log, finding, hints.for_core_race)
        return rewritten

    def _unpolled(self, accesses: Accesses, kind: str) -> Accesses:
        """A loop may prove to be a poll only after its first reads have been entered."""
        if kind != READ:
            return accesses
        return {
            (core, pipe): rows
            for (core, pipe), rows in accesses.items()
            if not all(self._polls.is_poll(self._trace.cores[core].rows[row]) for row in rows)
        }

    def judge_rewrite(self, core: CoreState, row: int, rewritten: Rewritten) -> None:
        """Two cores have written the same bytes: a race if the values differ, and wasted work if not."""
        span = core.rows[row].dst
        assert span
        data = core.memory.gm_data[span.array]
        differing = [entry for entry in rewritten if data[slice(*entry[0])].tobytes() != entry[2]]
        other = (differing or rewritten)[0][1]
        ranges = intervals.merge(stretch for stretch, who, _ in differing or rewritten if who.core == other.core)
        two = tr("cores {core} and {index}", core=other.core, index=core.index)
        if self._trace.task.cubes:
            two = listing([self._name(other.core), self._name(core.index)])
        what = core.arrays[span.array].slices(ranges)
        both = tr("{two} both write {what}", two=two, what=what)
        hint = tr("derive each core's start from get_block_idx(), so that the shares lie end to end.")
        theirs = self._trace.at(other).dst
        if theirs and theirs.start != span.start:
            hint = tr("the shares overlap: each must end where the next one starts, so check its length and its tail.")
        code, severity, detail = "duplicate-write", WARNING, tr("The values are equal, so the work is only done twice.")
        if differing:
            code, severity, both = (
                "core-race",
                ERROR,
                tr("{two} both write {what}, with different values", two=two, what=what),
            )
            detail = tr("Cores run side by side, so either value may be the one that stays.")
            hint = sentences(hint, tr("To add results up, use set_atomic_add."))
        key = _pair(core, span, row, other)
        finding = core.report(code, both, hint, detail, row=row, key=key, other=other, severity=severity)
        self._overlapping[id(finding)] = finding, span.array

    def writers(self, array: int, start: int, end: int) -> list[Who]:
        """The first and the last row of each core and pipe to write each byte of a stretch."""
        found = (cell.accesses.get(WRITE, {}) for cell in self._histories(array).between(start, end))
        return sorted({Who(core, row) for accesses in found for (core, _), rows in accesses.items() for row in rows})

    def finish(self) -> None:
        """Shares that overlap often leave a gap too, and that shows only at the end."""
        for finding, array in self._overlapping.values():
            if gaps := self._trace.untouched(array, written=True):
                what = self._trace.arrays[array].slices(gaps)
                finding.message = tr("{message}; no core writes {what}", message=finding.message, what=what)


def _own_unfinished(core: CoreState, pipe: int, accesses: Accesses, kind: str) -> int | None:
    """This core's last access, if it may not have finished. S finishes a read before it issues more."""
    latest = None
    for other in core.trace.kind.pipes:
        rows = accesses.get((core.index, other))
        if rows and (kind, other) != (READ, S) and not core.ordering.has_finished(core.index, other, rows[1], pipe):
            latest = max(latest or 0, rows[1])
    return latest


def _others_unfinished(core: CoreState, pipe: int, accesses: Accesses) -> Who | None:
    """The earliest access of another core that may not have finished."""
    for (other_core, other), rows in accesses.items():
        for row in rows if other_core != core.index else ():
            if not core.ordering.has_finished(other_core, other, row, pipe):
                return Who(other_core, row)
    return None


def _pair(core: CoreState, span: Span, row: int, other: Who) -> tuple[int, frozenset[int]]:
    return span.array, frozenset({core.rows[row].site, core.launch.cores[other.core].rows[other.row].site})
