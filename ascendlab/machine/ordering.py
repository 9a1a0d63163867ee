"""What is sure to have finished before a pipe starts its next instruction: vector clocks over (core, pipe).

A clock has an entry for each pipe of a core. `clock[p] = n` says that pipe p has finished its rows up to row n. Setting
a flag copies the setter's clock into it, and waiting for the flag merges that copy into the waiter's own clock.
A signal to another core works in the same way, and carries a clock for every core that the sender has heard from.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from ascendlab.machine.hardware import S
from ascendlab.machine.intervals import ENDLESS
from ascendlab.machine.isa import Flag

Clock = list[int]
News = dict[int, Clock]
"""A clock for each of several cores. It is shared, so it is never changed."""


class Stuck(NamedTuple):
    """A pipe at a wait whose set has not come."""

    wait: int
    flag: Flag
    behind: deque[int | Clock]
    """The rows that it has been given since, and between them what S has learned."""


class Ordering:
    """The clocks of one core's pipes."""

    def __init__(self, core: int, pipes: tuple[int, ...]) -> None:
        self._core, self._pipes = core, pipes
        self.clocks: list[Clock] = []
        """For each pipe, what it knows of this core."""
        self.drain(-1)
        self.heard: News = {}
        """What is known of other cores. Only S waits for another core, so this holds for all the pipes."""
        self.raised: defaultdict[Flag, list[Clock]] = defaultdict(list)
        """For each flag, the sets that no wait has taken yet. The setter's own entry is the row of the set."""
        self.held: dict[int, Stuck] = {}
        """By pipe."""

    def has_finished(self, core: int, pipe: int, row: int, before: int) -> bool:
        """Whether a row of any (core, pipe) is sure to finish before this core's pipe `before` starts anything more."""
        clock = self.clocks[before] if core == self._core else self.heard.get(core)
        return clock is not None and row <= clock[pipe]

    def learn(self, pipe: int, news: Clock) -> None:
        clock = self.clocks[pipe]
        for other in self._pipes:
            if news[other] > clock[other]:
                clock[other] = news[other]
        if pipe == S:  # S issues every instruction, so later ones inherit what it has waited for
            inherited = news.copy()
            inherited[S] = -1
            for other in self._pipes[1:]:
                if other in self.held:
                    self.held[other].behind.append(inherited)
                else:
                    self.learn(other, inherited)

    def order(self, pipe: int, after: int, row: int) -> None:
        """Make `pipe` wait for all that pipe `after` has been given before `row`."""
        if pipe != after:
            news = self.clocks[after].copy()
            news[after] = row - 1
            self.learn(pipe, news)
        elif self.clocks[pipe][pipe] < row:
            self.clocks[pipe][pipe] = row - 1

    def drain(self, row: int) -> None:
        """Every pipe has finished its rows up to `row`."""
        width = max(self._pipes) + 1
        self.clocks[:] = [[row] * width for _ in range(width)]
        self.clocks[S][S] = ENDLESS  # S alone finishes each instruction before it starts the next

    def signal(self, pipe: int, row: int) -> News:
        """What another core learns from a signal that `pipe` sends at `row`."""
        clock = self.clocks[pipe].copy()
        clock[S] = clock[pipe] = row
        return self.heard | {self._core: clock}

    def hear(self, news: News) -> None:
        """S has waited for a signal from other cores. It may also tell what this core's own pipes have finished."""
        self.heard = merged([self.heard, news])
        if self._core in news:
            self.learn(S, news[self._core])


def merged(signals: Iterable[News]) -> News:
    """All that some signals say together."""
    together: News = {}
    for news in signals:
        for core, clock in news.items():
            if together.setdefault(core, clock) is not clock:
                together[core] = list(map(max, together[core], clock))
    return together
