"""The time estimate of a run: its totals, its bars and stalls, and what bounds it."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ascendlab.analysis import costs
from ascendlab.analysis.costs import Costs
from ascendlab.analysis.program import Program, programs_of
from ascendlab.analysis.schedule import ISSUE, NOT_YET, CoreSchedule, schedule
from ascendlab.analysis.tracks import Track, Tracks
from ascendlab.machine.collector import collector_paused
from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import FIX, MTE2, MTE3, PIPES, M, S, V
from ascendlab.machine.isa import BARRIER_ALL, SYNC_ALL, WAIT, event_name
from ascendlab.machine.trace import Trace
from ascendlab.wording import clauses, commas, later, tr

_BUSY_ENOUGH = 0.85
_ALL = range(len(PIPES))
_BOUNDS = {
    "vector": later("the vector pipe"), "scalar": later("scalar work"), "launch": later("launch"),
    "sync_all": "sync_all", "PIPE_ALL": later("the PIPE_ALL barriers"), "cube": later("the cube"),
    "MTE1": later("the loads from L1 (MTE1)"), "FIX": later("writing results out (FIX)"),
    "cross_core_wait_flag": later("waiting for another core"), "unit_flag": later("waiting for L0C"),
}  # fmt: skip


class Bar(NamedTuple):
    """A stretch of a pipe's time, in microseconds: work, or a stall before `row`."""

    pipe: int
    start: float
    end: float
    row: int
    cause: str = ""


class Arrow(NamedTuple):
    """From a set to the wait that took it."""

    set_row: int
    wait_row: int
    start: float
    end: float


class Timing:
    """An estimate, from a cost model fitted to published measurements. Nothing here was measured on an NPU."""

    def __init__(self, trace: Trace, cost: Costs | None = None, programs: list[Program] | None = None) -> None:
        self.trace, self.cost = trace, cost or Costs()
        with collector_paused():
            self.cores = schedule(trace, programs or programs_of(trace), self.cost)
        self._mhz = trace.chip.clock_mhz
        self._tracks: dict[int, Tracks] = {}
        self.launch_us = 0.0 if trace.warm else costs.LAUNCH_US + self.cost.launch_per_core_us * trace.cores_at_once
        self.core_us = max(core.finish for core in self.cores) / self._mhz
        """From the first core's start to the last one's end."""
        self.task_us = self.launch_us + self.core_us
        busy = {pipe: [core.busy[pipe] for core in self.cores if pipe in core.busy] for pipe in range(len(PIPES))}
        self.pipe_us = {PIPES[pipe]: sum(each) / len(each) / self._mhz for pipe, each in busy.items() if each}
        """Each pipe's busy time, averaged over the cores that have it."""

    def __repr__(self) -> str:
        return self.verdict

    def begin_us(self, core: int) -> tuple[float, float]:
        """When a core starts, and when its start-up is over."""
        begin = self.cores[core].begin
        return begin / self._mhz, (begin + self.cost.start_cycles) / self._mhz

    def finish_us(self, core: int) -> float:
        return self.cores[core].finish / self._mhz

    def tracks(self, core: int) -> Tracks:
        """A core's bars and stalls as arrays."""
        late = self.trace.core(core).late
        return self._tracks.setdefault(core, Tracks(self.cores[core], late, self.cost.start_cycles, self._mhz))

    @collector_paused()
    def bars(self, core: int, pipes: Collection[int] = _ALL) -> list[Bar]:
        """The work of each of `pipes`. On S, that is the issuing of every row."""
        bars: list[Bar] = []
        for pipe, (rows, start, end) in self.tracks(core).work.items():
            if pipe in pipes:
                bars += map(Bar, repeat(pipe), start.tolist(), end.tolist(), rows.tolist())
        return sorted(bars, key=attrgetter("row"))

    def work(self, core: int, pipes: Collection[int] = _ALL) -> list[Bar]:
        """`bars`, with a vector instruction's bar begun early if it waited only for the previous one's result."""
        rows, start, _ = self._barrier_stalls(core)
        since = dict(zip(rows.tolist(), start.tolist()))
        return [
            bar._replace(start=since[bar.row]) if bar.pipe == V and bar.row in since else bar
            for bar in self.bars(core, pipes)
        ]

    @collector_paused()
    def stalls(self, core: int, pipes: Collection[int] = _ALL) -> list[Bar]:
        """The gaps between a pipe's bars, each with what it waited for, or with what held S back from issuing.

        A wait that never ends lasts until the core stops.
        """
        stalls: list[Bar] = []
        for pipe, ((rows, start, end), _) in self.tracks(core).gaps.items():
            if pipe in pipes:
                causes = self._causes(core, pipe).tolist()
                stalls += map(Bar, repeat(pipe), start.tolist(), end.tolist(), rows.tolist(), causes)
        return sorted(stalls, key=attrgetter("row"))

    def _causes(self, core: int, pipe: int) -> Array:
        """Of a pipe's stalls. Most of V's are for its previous result, and need no closer look."""
        shape, held_by = self.cores[core].shape, self.tracks(core).gaps[pipe][1]
        own = np.zeros(len(shape.rows) + 2, bool)
        own[shape.lanes[V] if pipe == V else []] = True
        plain, causes = own[held_by] & own[shape.sole[held_by]], np.full(len(held_by), "barrier", object)
        causes[~plain] = [self.cause(core, index) for index in held_by[~plain].tolist()]
        return causes

    def _barrier_stalls(self, core: int) -> Track:
        if V not in self.tracks(core).gaps:
            return Track(*np.empty((3, 0)))
        chosen = self._causes(core, V) == "barrier"
        return Track(*(column[chosen] for column in self.tracks(core).gaps[V][0]))

    def cause(self, core: int, index: int) -> str:
        """What a row that holds a pipe back waits for."""
        times = self.cores[core]
        if index == ISSUE:
            return "issue"
        rows = times.shape.rows
        row, others = rows[index], times.shape.after.get(index, ())
        if row.flag:
            return event_name(row.flag.event)
        if index in times.shape.follows:
            return "unit_flag"
        if row.op.kind == SYNC_ALL or row.op.name == "end" or not others:
            return row.op.name
        if row.op.kind == BARRIER_ALL:
            return "PIPE_ALL"
        other = rows[max(others, key=lambda each: times.done[each])].pipe
        return "barrier" if other == row.pipe or len(others) > 2 else event_name((other, row.pipe))

    def arrows(self, core: int) -> list[Arrow]:
        times = self.cores[core]
        return [
            Arrow(others[0], index, times.done[others[0]] / self._mhz, times.start[index] / self._mhz)
            for index, others in sorted(times.shape.after.items())
            if times.shape.rows[index].op.kind == WAIT and times.done[index] != NOT_YET
        ]

    @cached_property
    def slowest_core(self) -> int:
        """In a mixed launch, the slowest of the kind whose busiest pipe has the most to do."""
        slowest = (max(cores, key=lambda number: self._duration(self.cores[number])) for cores in self._by_kind)
        return max(slowest, key=lambda number: max(self.cores[number].busy.values()))

    @cached_property
    def _by_kind(self) -> list[list[int]]:
        kinds = [core.kind.name for core in self.trace.cores]
        return [[index for index, each in enumerate(kinds) if each == kind] for kind in dict.fromkeys(kinds)]

    @staticmethod
    def _duration(core: CoreSchedule) -> float:
        return core.finish - core.begin

    @cached_property
    def pipe_use(self) -> dict[str, float]:
        """The fraction of the slowest core's time, after its start-up, that each pipe is busy, as it is drawn."""
        core, start = self.cores[self.slowest_core], self.cost.start_cycles
        working = max(self._duration(core) - start, 1)
        busy = core.busy | {S: core.busy[S] - start}
        if V in busy:
            stalls = self._barrier_stalls(self.slowest_core)
            busy[V] += self._mhz * float(np.sum(stalls.end - stalls.start))
        return {PIPES[pipe]: min(1.0, cycles / working) for pipe, cycles in busy.items()}

    @cached_property
    def balance(self) -> float:
        """The cores' mean working time over the longest: 1 if all have the same to do."""
        alike = next(cores for cores in self._by_kind if self.slowest_core in cores)
        working = [max(self._duration(self.cores[core]) - self.cost.start_cycles, 1) for core in alike]
        return sum(working) / len(working) / max(working)

    @cached_property
    def overlap(self) -> float:
        """The fraction of the computing or of the copying, whichever is shorter, that is hidden behind the other."""
        bars = self.work(self.slowest_core, (V, M, MTE2, MTE3, FIX))
        edges = sorted(
            (time, step, bar.pipe in (V, M)) for bar in bars for time, step in ((bar.start, 1), (bar.end, -1))
        )
        open_bars, both, each, last = [0, 0], 0.0, [0.0, 0.0], 0.0
        for time, step, is_vector in edges:
            both += (time - last) * all(open_bars)
            each = [total + (time - last) * bool(count) for total, count in zip(each, open_bars)]
            open_bars[is_vector] += step
            last = time
        return round(both / min(each), 6) if min(each) else 0.0

    @cached_property
    def traffic(self) -> tuple[float, float]:
        """The bytes that GM serves, and those that L2 serves."""
        far = sum(n * core.gm_fractions[row] for core in self.cores for row, n in core.shape.copy_bytes.items())
        return far, sum(sum(core.shape.copy_bytes.values()) for core in self.cores) - far

    @cached_property
    def bound(self) -> str:
        """ "launch", "GM", "vector", "cube", "scalar", another pipe, or what the busiest pipe waits for."""
        waves = -(-len(self.cores) // self.trace.cores_at_once)
        if self.launch_us + waves * self.cost.start_cycles / self._mhz > self.task_us / 2:
            return "launch"
        if self._saturation > _BUSY_ENOUGH:
            return "GM"
        busiest = PIPES.index(max(self.pipe_use, key=self.pipe_use.__getitem__))
        own = {S: "scalar", V: "vector", M: "cube", MTE2: "GM", MTE3: "GM"}.get(busiest, PIPES[busiest])
        if self.pipe_use[PIPES[busiest]] > _BUSY_ENOUGH:
            return own
        waits: defaultdict[str, float] = defaultdict(float)
        gaps = self.tracks(self.slowest_core).gaps[busiest][0]
        for cause, us in zip(self._causes(self.slowest_core, busiest), (gaps.end - gaps.start).tolist()):
            waits[cause] += us
        cause, lost = max(waits.items(), key=lambda wait: wait[1], default=("", 0))
        working = self.finish_us(self.slowest_core) - self.begin_us(self.slowest_core)[1]
        if lost < working * (1 - _BUSY_ENOUGH) or cause in ("barrier", "end"):
            return own
        return "scalar" if cause == "issue" else cause

    @property
    def serving_us(self) -> tuple[float, float]:
        """How long GM needs for its part of the traffic, and L2 for its."""
        return self.traffic[0] / self.cost.gm_gb_per_s / 1000, self.traffic[1] / self.cost.l2_gb_per_s / 1000

    @property
    def _saturation(self) -> float:
        """How much of the cores' working time GM or L2 spends serving."""
        return max(self.serving_us) / max(self.core_us - self.cost.start_cycles / self._mhz, 1e-9)

    @property
    def verdict(self) -> str:
        """One line: the time, what bounds it, the use of each pipe and the balance of the cores."""
        gm = tr("GM (a copy pipe is the busiest)")
        if self._saturation > _BUSY_ENOUGH:
            far = self.serving_us[0] >= self.serving_us[1]
            gm = tr("GM bandwidth") if far else tr("GM (the bandwidth of its L2 cache)")
        bound = gm if self.bound == "GM" else _BOUNDS.get(self.bound) or tr("the {event} flag", event=self.bound)
        use = commas([f"{name} {share:.0%}" for name, share in self.pipe_use.items()])
        busy = tr("pipes busy after start-up: {use}", use=use)
        if len(self._by_kind) > 1:
            core = self.trace.core_name(self.slowest_core)
            busy = tr("pipes busy after start-up on {core}: {use}", core=core, use=use)
        time = tr("an estimated {us:,.1f} µs, bound by {bound}", us=self.task_us, bound=bound)
        return clauses([time, busy, tr("core balance {balance:.0%}", balance=self.balance)])
