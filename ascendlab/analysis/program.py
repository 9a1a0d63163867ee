"""The part of a core's timing that does not depend on the other cores. It is worked out once for cores of one shape."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ascendlab.analysis import banks, costs, l2
from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import BLOCK, FIX, S
from ascendlab.machine.isa import (
    BARRIER,
    BARRIER_ALL,
    DATA,
    LOAD,
    MMAD,
    MOVE,
    REDUCE,
    SET,
    STORE,
    SYNC_ALL,
    VECTOR,
    WAIT,
    Flag,
    Who,
)
from ascendlab.machine.patterns import Matrix, Rows
from ascendlab.machine.trace import NEVER, CoreTrace, Trace

NONE, SEVERAL = -1, -2


class Shape:
    """What each row waits for, and how long it works. Nothing here depends on a fitted constant."""

    def __init__(self, core: CoreTrace, known_repeats: dict[Hashable, float]) -> None:
        self.rows, self.pipes = core.rows, core.kind.pipes
        self.lanes: dict[int, list[int]] = {pipe: [] for pipe in self.pipes}
        """Each pipe's own rows."""
        self.after: dict[int, tuple[int, ...]] = {}
        """The rows that a row must wait for."""
        self.work: list[float] = [0] * len(core.rows)
        """The cycles of each vector instruction, and of each copy on the core's own path to GM."""
        self.copy_bytes: dict[int, int] = {}
        self.more_work: list[tuple[int, str, float]] = []
        """What else a row's pipe pays: the row, a fitted constant by its name, and how many times."""
        self.more_issue = list(_matmul_costs(core))
        """The same for what S pays, before it issues the row."""
        self.nd_rows: dict[int, int] = {}
        """For each copy from ND to NZ, the rows that it reads."""
        self.follows = core.follows
        sets: defaultdict[Flag, deque[int]] = defaultdict(deque)
        waits, first_vector = [], costs.VECTOR_FIRST_CYCLES
        for index, row in enumerate(core.rows):
            if core.late and core.late.get(index) == NEVER and row.pipe != S:
                continue
            kind, pipes = row.op.kind, core.edges.get(index)
            if row.flag and kind == SET:
                sets[row.flag].append(index)
            elif row.flag and kind == WAIT:
                waits.append((index, row.flag))
            elif kind in (VECTOR, REDUCE):
                key = row.op, row.dst, row.srcs
                repeats = known_repeats.get(key) or known_repeats.setdefault(key, banks.repeat_cycles(row))
                self.work[index], first_vector = costs.VECTOR_START_CYCLES + repeats + first_vector, 0
            elif kind in (LOAD, STORE) and (span := row.gm):
                nbytes = self.copy_bytes[index] = span.nbytes
                bursts = span.pattern.number if isinstance(span.pattern, Rows) else 1
                self.work[index] = max(bursts, nbytes / costs.COPY_BYTES_PER_CYCLE)
                if isinstance(span.pattern, Matrix) and len(span.pattern.columns.loops) == 1:
                    self._add_rows(index, span.pattern)
            elif kind == MOVE and row.dst:
                self.work[index] = row.dst.nbytes / costs.LOAD_BYTES_PER_CYCLE[row.dst.space]
                self.more_work.append((index, "load_start_cycles", 1))
            elif kind == MMAD:
                (m, n, k), size = row.args[0][:3], row.srcs[0].dtype.size
                fractals = -(-m // 16) * -(-n // 16) * -(-k * size // BLOCK)
                self.work[index] = costs.MMAD_START_CYCLES + fractals * row.op.cycles[size == 4]
            elif kind == BARRIER:
                pipes = row.args
            elif kind in (BARRIER_ALL, SYNC_ALL):
                pipes = self.pipes[1:]
            if pipes:
                self.after[index] = self._last_rows(core, pipes, index)
            self.lanes[row.pipe].append(index)
        for index, flag in waits:
            if sets[flag]:
                self.after[index] = (sets[flag].popleft(),)
        own = (index for index in self.lanes[S] if self.after.get(index) or self.rows[index].op.kind == SYNC_ALL)
        self.stops = sorted({*own, *core.heard})
        """The rows at which S may have to wait."""

    def _add_rows(self, index: int, matrix: Matrix) -> None:
        """A copy between ND in GM and fractals goes row by row."""
        (rows, columns), row = matrix.shape, self.rows[index]
        self.more_work.append((index, "fixpipe_row_cycles" if row.pipe == FIX else "nd_row_cycles", rows))
        if row.op.kind == LOAD:
            self.nd_rows[index] = rows
            if rows > 1 and matrix.rows.loops[-1][1] % BLOCK:
                self.more_work.append((index, "odd_block_cycles", rows * -(-columns * matrix.size // BLOCK)))

    @cached_property
    def sole(self) -> Array:
        """For each row, the one row in its `after`, or else NONE or SEVERAL. Row -1 has NONE."""
        sole = np.full(len(self.rows) + 1, NONE)
        sole[list(self.after)] = [
            SEVERAL if len(rows) > 1 else rows[0] if rows else NONE for rows in self.after.values()
        ]
        return sole

    def _last_rows(self, core: CoreTrace, pipes: tuple[int, ...], index: int) -> tuple[int, ...]:
        """The last row so far of each pipe, leaving out those that were still held when row `index` ran."""
        found: tuple[int, ...] = ()
        for lane in map(self.lanes.__getitem__, pipes):
            count = len(lane)
            if core.late:  # a pipe runs its rows in order, so those that were still held are its last
                ran = core.late.get(index, index)
                count = bisect_left(lane, True, key=lambda other: core.late.get(other, 0) > ran)
            if count:
                found += (lane[count - 1],)
        return found


def _matmul_costs(core: CoreTrace) -> Iterator[tuple[int, str, float]]:
    """The Matmul class's scalar work on a cube core."""
    calls = [call for call in core.calls if call.name.startswith("Matmul.")] if core.kind.name == "cube" else []
    for call in calls:
        rows = range(call.first, min(call.end, len(core.rows)))
        if rows and call.facts.get("served"):
            yield call.first, "message_cycles", 1
        yield from ((index, "matmul_step_cycles", 1) for index in rows if core.rows[index].op.kind in DATA)
    if calls and calls[0].first < len(core.rows):
        yield calls[0].first, "matmul_start_cycles", 1


class Program(NamedTuple):
    shape: Shape
    gm_fractions: dict[int, float]
    """For each copy of this core, the fraction of its bytes that L2 does not serve."""
    heard: dict[int, tuple[Who, ...]]


def programs_of(trace: Trace) -> list[Program]:
    known_repeats: dict[Hashable, float] = {}
    shapes = {twin: Shape(trace.cores[twin], known_repeats) for twin in set(trace.twins)}
    each_core = zip(trace.twins, l2.gm_fractions(trace), trace.cores)
    return [Program(shapes[twin], fractions, core.heard) for twin, fractions, core in each_core]
