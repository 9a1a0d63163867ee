"""Run a trace's instructions again on its kept inputs, to see the values at any step."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from ascendlab.machine.isa import Who
from ascendlab.machine.memory import Memory
from ascendlab.machine.trace import Trace
from ascendlab.wording import tr


def _issued(trace: Trace, only: int | None) -> Iterator[tuple[int, int, list[int]]]:
    """(core, row, the rows that ran when it was issued), in the turns that the cores had."""
    done = [0] * len(trace.cores)
    released: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for number, core in enumerate(trace.cores):
        for held, by in core.late.items():
            released[number, by].append(held)
    for number, stop in trace.turns:
        for row in range(done[number], stop) if only in (None, number) else ():
            yield number, row, ([] if row in trace.cores[number].late else [row]) + released.get((number, row), [])
        done[number] = stop


def order(trace: Trace, only: int | None = None) -> Iterator[Who]:
    """The rows of every core, or of `only` one, in the order in which the model ran them."""
    return (Who(core, row) for core, _, rows in _issued(trace, only) for row in rows)


class _Memories(dict[int, Memory]):
    """Each core's memory, from its first row to its last."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._gm = trace, [np.frombuffer(data, np.uint8).copy() for data in trace.inputs or ()]

    def __missing__(self, core: int) -> Memory:
        return self.setdefault(core, Memory(self._trace.chip, self._gm))

    def run(self, who: Who, kept: Collection[int]) -> None:
        row = self._trace.at(who)
        if row.op.run:
            with np.errstate(all="ignore"):
                row.op.run(self[who.core], row)
        elif row.op.name == "end" and who.core not in kept:
            self.pop(who.core, None)


def before(trace: Trace, rows: Collection[Who]) -> Iterator[tuple[Who, Memory]]:
    """Each of `rows` with its core's memory just before it runs. Nothing, if the inputs were too large to keep."""
    left, memories = set(rows), _Memories(trace)
    for who in order(trace) if left and trace.inputs is not None else ():
        if who in left:
            yield who, memories[who.core]
            left.remove(who)
            if not left:
                return
        memories.run(who, ())


class Replay:
    """One core's memory after any number of its rows. Other cores run in the turns that they had."""

    def __init__(self, trace: Trace, core: int) -> None:
        trace.core(core)
        if trace.inputs is None:
            raise ValueError(tr("This launch was too large for its inputs to be kept, so it cannot be replayed."))
        self._trace, self._core = trace, core
        self._rewind()

    def _rewind(self) -> None:
        self._memories, self._rest, self._done = _Memories(self._trace), _issued(self._trace, None), 0

    def after(self, rows: int) -> Memory:
        """The memory when the core has issued `rows` rows. It is good until the next call."""
        if rows < self._done:
            self._rewind()
        for core, issued, ran in self._rest if rows > self._done else ():
            for row in ran:
                self._memories.run(Who(core, row), [self._core])
            if core == self._core:
                self._done = issued + 1
                if self._done == rows:
                    break
        return self._memories[self._core]
