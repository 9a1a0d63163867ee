"""Flags between cores. Each core has a counter for each id, which rises when all the senders of a mode have set it."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from ascendlab.machine.findings import WARNING, Finding
from ascendlab.machine.hardware import CROSS_CORE_COUNT, CROSS_CORE_IDS, S
from ascendlab.machine.isa import Who
from ascendlab.machine.ordering import News, merged
from ascendlab.machine.state import CoreState, FindingLog
from ascendlab.machine.trace import Trace
from ascendlab.wording import Text, later, plural, tr

ALL_OF_A_KIND, VECTOR_PAIR, CUBE_AND_VECTORS = range(3)
"""The three modes."""
Ends = tuple[tuple[int, ...], tuple[int, ...]]
Mode = int | Ends
"""A library may name the senders and the receivers instead."""


class Rise(NamedTuple):
    """One rise of a counter: the sets that made it, and what had finished by then."""

    sets: tuple[Who, ...]
    news: News


@dataclass
class Counter:
    rises: deque[Rise] = field(default_factory=deque)
    """Those that no wait has taken."""
    waits: list[int] = field(default_factory=list)
    """The rows that took the earlier ones."""


def ends(trace: Trace, core: int, mode: Mode) -> Ends:
    """When `core` sets a flag in this mode: the cores that must all set it, and those whose counters then rise."""
    if isinstance(mode, tuple):
        return mode
    group, cubes = tuple(trace.group_of(core)), trace.task.cubes
    cube, vectors = group[:cubes], group[cubes:]
    if mode == CUBE_AND_VECTORS:
        return (cube, vectors) if core in cube else (vectors, cube)
    if mode == VECTOR_PAIR:
        return vectors, vectors
    alike = tuple(index for index, each in enumerate(trace.cores) if each.kind is trace.cores[core].kind)
    return alike, alike


class Counters:
    """A set's arguments are its id and its mode. An id past the chip's 16 is a library's own channel, with no limit."""

    def __init__(self, log: FindingLog) -> None:
        self._log, self._trace = log, log.trace
        self.of: defaultdict[tuple[int, int], Counter] = defaultdict(Counter)
        """By core and id."""
        self.unmatched: dict[tuple[int, tuple[int, ...]], dict[int, deque[Rise]]] = {}
        """By id and senders: the sets of each sender that still lack one from another."""
        self.excused: set[int] = set()
        """The ids that a library leaves raised."""
        self.doubts: dict[tuple[int, int], Finding] = {}
        """By core and id, the warning about each counter that may overflow."""

    def set(self, core: CoreState, row: int) -> None:
        number, mode = core.rows[row].args
        senders, receivers = ends(self._trace, core.index, mode)
        come = self.unmatched.setdefault((number, senders), {})
        own = Rise((Who(core.index, row),), core.ordering.signal(core.rows[row].pipe, row))
        come.setdefault(core.index, deque()).append(own)
        if len(come) == len(senders):
            parts = [come[sender].popleft() for sender in senders]
            self.unmatched[number, senders] = {sender: sets for sender, sets in come.items() if sets}
            rise = Rise(tuple(part.sets[0] for part in parts), merged(part.news for part in parts))
            for receiver in receivers:
                self.rise(receiver, number, rise)

    def rise(self, receiver: int, number: int, rise: Rise) -> None:
        counter = self.of[receiver, number]
        must_be_taken = len(counter.waits) + len(counter.rises) - CROSS_CORE_COUNT
        counter.rises.append(rise)
        if must_be_taken < 0 or number >= CROSS_CORE_IDS:
            return
        known = rise.news[receiver][S] if receiver in rise.news else -1
        if must_be_taken >= len(counter.waits) or counter.waits[must_be_taken] > known:
            name, most, too_many = self._trace.core_name(receiver), CROSS_CORE_COUNT, CROSS_CORE_COUNT + 1
            self.doubts[receiver, number] = self._report(
                rise.sets[0],
                tr(
                    "flag {number} can be set {too_many} times before {name} takes one, and its counter stops at "
                    "{most}",
                    number=number, too_many=too_many, name=name, most=most,
                ),
                tr("wait for a flag that comes back, at least every {most} sets.", most=most),
                tr("Nothing holds the setter back. If it gets that far ahead, the device aborts or hangs."),
            )  # fmt: skip

    def finish(self) -> None:
        """A halted core has a finding already, which also explains what it has left undone."""
        if any(core.halted for core in self._trace.cores):
            return
        name, detail = (
            self._trace.core_name,
            later("The count stays after the kernel ends, and can mislead the next kernel."),
        )
        for (core, number), counter in self.of.items():
            if counter.rises and number not in self.excused:
                left = tr(
                    "{name} ends with {sets} of flag {number} not awaited",
                    name=name(core), sets=plural(len(counter.rises), "set"), number=number,
                )  # fmt: skip
                hint = tr(
                    "every core that a set reaches must wait for it, also a core with no work, and after the loop."
                )
                self._report(counter.rises[0].sets[0], left, hint, detail)
        for (number, senders), come in self.unmatched.items():
            if come and number not in self.excused:
                first, absent = next(iter(come.values()))[0].sets[0], next(each for each in senders if each not in come)
                message = tr(
                    "{name} sets flag {number} more often than {other_name}",
                    name=name(first.core), number=number, other_name=name(absent),
                )  # fmt: skip
                self._report(first, message, tr("a counter rises only when all the senders have set the flag."), detail)

    def _report(self, who: Who, message: str, hint: str, detail: Text) -> Finding:
        site = self._trace.at(who).site
        return self._log.report("flag-misuse", message, hint, detail, who, site, severity=WARNING, key=(site, hint))
