"""The four pipes of a core, and the flags that order them.

Each pipe has a vector clock: `clocks[a][b] = n` says that pipe b has finished its rows up to n before pipe a starts
its next one. A set copies its pipe's clock into the flag, and a wait merges that copy into its own.
"""

from collections import defaultdict, deque

from ascendlab.machine.ledger import ENDLESS
from ascendlab.machine.trace import MTE2, MTE3, SET, WAIT, Row, S, V

Clock = list[int]
Held = tuple[int, Row | Clock]
"""A row with its index, or what S had learned when it issued the rows that follow."""


class Pipes:
    def __init__(self) -> None:
        self.clocks: list[Clock] = [[ENDLESS, -1, -1, -1], [-1] * 4, [-1] * 4, [-1] * 4]  # only S orders itself
        self.raised: defaultdict[int, list[Clock]] = defaultdict(list)
        """For each flag, the sets that no wait has taken yet. The setter's own entry is the set's row."""
        self.held: dict[int, deque[Held]] = {}
        """For each pipe that is stuck at a wait, that wait and all that was issued behind it."""

    def order(self, pipe: int, after: int, index: int) -> None:
        """Make `pipe` wait for all that pipe `after` has been given before row `index`."""
        clock = self.clocks[after].copy()
        clock[after] = index - 1
        self.learn(pipe, clock)

    def learn(self, pipe: int, news: Clock) -> None:
        clock = self.clocks[pipe]
        s, v, mte2, mte3 = news
        if s > clock[S]:
            clock[S] = s
        if v > clock[V]:
            clock[V] = v
        if mte2 > clock[MTE2]:
            clock[MTE2] = mte2
        if mte3 > clock[MTE3]:
            clock[MTE3] = mte3
        if pipe == S:  # S issues every instruction, so later ones inherit what it has waited for
            for other in (V, MTE2, MTE3):
                if other in self.held:
                    self.held[other].append((-1, [-1, v, mte2, mte3]))
                else:
                    self.learn(other, [-1, v, mte2, mte3])

    def drain(self, index: int) -> None:
        """Everything before row `index` has finished."""
        self.clocks[:] = [[ENDLESS, index, index, index], [index] * 4, [index] * 4, [index] * 4]

    def held_rows(self) -> list[tuple[int, Row]]:
        return sorted((index, row) for rows in self.held.values() for index, row in rows if isinstance(row, Row))

    def unawaited(self, flag: int) -> int:
        """Sets less waits of a flag, in program order."""
        held = [row.op.kind for _, row in self.held_rows() if row.flag == flag]
        return len(self.raised[flag]) + held.count(SET) - held.count(WAIT)
