"""Run a trace's instructions again on its kept inputs, to see the values at any step."""

from collections import defaultdict

import numpy as np

from ascendlab.machine.memory import Memory
from ascendlab.machine.trace import CoreTrace, Trace


def _run_row(core: CoreTrace, memory: Memory, index: int, released: dict[int, list[int]]) -> None:
    for each in ([] if index in core.late else [index]) + released.get(index, []):
        row = core.rows[each]
        if row.op.run:
            row.op.run(memory, row)


class Replay:
    """One core's memory after any number of its rows. Other cores run in the turns that they had."""

    def __init__(self, trace: Trace, core: int) -> None:
        trace.core(core)
        if trace.inputs is None:
            raise ValueError("This launch was too large for its inputs to be kept, so it cannot be replayed.")
        self._trace, self._core, self._inputs = trace, core, trace.inputs
        self._released: list[dict[int, list[int]]] = [defaultdict(list) for _ in trace.cores]
        for released, each in zip(self._released, trace.cores):
            for held, by in each.late.items():
                released[by].append(held)
        self._rewind()

    def _rewind(self) -> None:
        self._gm = [np.frombuffer(data, np.uint8).copy() for data in self._inputs]
        self._memories: dict[int, Memory] = {}
        self._done = [0] * len(self._trace.cores)
        self._turn = 0

    def _memory(self, core: int) -> Memory:
        if core not in self._memories:
            self._memories[core] = Memory(self._trace.chip, self._trace.cores[core].kind, self._gm)
        return self._memories[core]

    def after(self, rows: int) -> Memory:
        """The memory when the core has issued `rows` rows. It is good until the next call."""
        if rows < self._done[self._core]:
            self._rewind()
        with np.errstate(all="ignore"):
            for core, stop in self._trace.turns[self._turn :]:
                trace, end = self._trace.cores[core], min(stop, rows) if core == self._core else stop
                for index in range(self._done[core], end):
                    _run_row(trace, self._memory(core), index, self._released[core])
                self._done[core] = end
                if core == self._core and end == rows:
                    break
                if end == len(trace.rows) and core != self._core:
                    self._memories.pop(core, None)
                self._turn += 1
        return self._memory(self._core)
