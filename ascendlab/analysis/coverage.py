"""Which core read or wrote which elements of an array, and what that leaves out or covers twice."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ascendlab.machine import intervals
from ascendlab.machine.intervals import Interval
from ascendlab.machine.trace import Trace


@dataclass
class Coverage:
    """The reads, or the writes, of one array, in elements."""

    name: str
    written: bool
    length: int
    pieces: dict[int, list[Interval]]
    """For each core, the stretch of each copy or row of a copy, in program order."""
    atomic: bool = False
    sites: dict[int, set[int]] = field(default_factory=dict)
    """For each core, the lines of those copies."""
    array: int = -1

    @cached_property
    def shares(self) -> dict[int, list[Interval]]:
        return {core: intervals.merge(pieces) for core, pieces in self.pieces.items()}

    @cached_property
    def gaps(self) -> list[Interval]:
        return intervals.gaps((each for share in self.shares.values() for each in share), self.length)

    @cached_property
    def overlaps(self) -> list[Interval]:
        """What several cores write. Reading the same data, or adding to it atomically, is no fault."""
        if not self.written or self.atomic:
            return []
        return intervals.repeated(each for share in self.shares.values() for each in share)

    @cached_property
    def overruns(self) -> list[Interval]:
        covered = [each for share in self.shares.values() for each in share]
        before = ((start, min(end, 0)) for start, end in covered)
        return intervals.merge([*before, *((max(start, self.length), end) for start, end in covered)])


def of(trace: Trace) -> list[Coverage]:
    """One for the reads and one for the writes of each array, where there are any."""
    found = []
    for array, info in enumerate(trace.arrays):
        for written in (False, True):
            if info.written if written else info.read:
                pieces: dict[int, list[Interval]] = defaultdict(list)
                sites: dict[int, set[int]] = defaultdict(set)
                atomic = True
                for core, index, span in trace.transfers(array, written):
                    pieces[core] += intervals.in_elements(span.runs(), info.dtype.size)
                    row = trace.cores[core].rows[index]
                    atomic = atomic and row.op.kind == "store" and bool(row.args)
                    sites[core].add(row.site)
                busy = {core: each for core, each in pieces.items() if each}
                found.append(Coverage(info.name, written, int(np.prod(info.shape)), busy, atomic, sites, array))
    return found
