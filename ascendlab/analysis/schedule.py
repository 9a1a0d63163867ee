"""Lay the recorded instructions out in time, honouring every flag. Times are in cycles from the cores' start.

S issues the rows in order, and each other pipe takes its own in order. Cores meet only at GM and L2, which serve copies
first come, first served, so those are the only events that need a common clock.
"""

from collections import defaultdict, deque
from collections.abc import Collection
from heapq import heappop, heappush

from ascendlab.analysis import banks, costs, l2
from ascendlab.analysis.costs import Costs
from ascendlab.machine.patterns import Rows
from ascendlab.machine.trace import (
    BARRIER,
    BARRIER_ALL,
    LOAD,
    MTE2,
    MTE3,
    NO_FLAG,
    REDUCE,
    SCALAR,
    SET,
    STORE,
    SYNC_ALL,
    VECTOR,
    WAIT,
    CoreTrace,
    S,
    Trace,
    V,
)  # fmt: skip

NOT_YET = -1.0
ISSUE = -1
"""As the cause of a stall: S had not issued the instruction."""
_QUEUE_CALLS = frozenset({"alloc_tensor", "enque", "deque", "free_tensor"})


class Program:
    """One core's rows as the scheduler needs them. Nothing in it depends on a fitted constant."""

    def __init__(self, core: CoreTrace, number: int, gm_fractions: dict[tuple[int, int], float]) -> None:
        self.rows = core.rows
        self.lanes: list[list[int]] = [[], [], [], []]
        """The rows of V, MTE2 and MTE3. S goes through every row."""
        self.after: dict[int, tuple[int, ...]] = {}
        """The rows that a row must wait for."""
        self.repeats: dict[int, float] = {}
        self.copies: dict[int, tuple[float, float, float]] = {}
        """Cycles on the core's own path, then bytes to or from GM, and L2."""
        sets: defaultdict[int, deque[int]] = defaultdict(deque)
        waits, last = [], [-1] * 4
        known: dict[object, float] = {}
        for index, row in enumerate(core.rows):
            if core.late.get(index) == -1:  # held for ever
                continue
            kind, pipe = row.op.kind, row.pipe
            pipes: Collection[int] = core.edges.get(index, ())
            if kind == SET:
                sets[row.flag].append(index)
            elif kind == WAIT and row.flag != NO_FLAG:
                waits.append(index)
            elif kind in (VECTOR, REDUCE):
                key = row.op, row.dst, row.srcs
                self.repeats[index] = known[key] = known.get(key) or banks.repeat_cycles(row)
            elif kind in (LOAD, STORE) and (span := row.gm):
                bursts, nbytes = span.pattern.number if isinstance(span.pattern, Rows) else 1, span.nbytes
                far = nbytes * gm_fractions[number, index]
                self.copies[index] = max(bursts, nbytes / costs.COPY_BYTES_PER_CYCLE), far, nbytes - far
            elif kind == BARRIER:
                pipes = row.args
            elif kind in (BARRIER_ALL, SYNC_ALL):
                pipes = (V, MTE2, MTE3)
            if pipes:
                earlier = [self._last_run(core, other, index) if core.late else last[other] for other in pipes]
                self.after[index] = tuple(other for other in earlier if other >= 0)
            if pipe != S:
                self.lanes[pipe].append(index)
            last[pipe] = index
        for index in waits:
            if sets[flag := core.rows[index].flag]:
                self.after[index] = (sets[flag].popleft(),)

    def _last_run(self, core: CoreTrace, pipe: int, index: int) -> int:
        """The pipe's last row before row `index`, leaving out those that were still held when that row ran."""
        ran = core.late.get(index, index)
        rows = (other for other in range(index - 1, -1, -1) if self.rows[other].pipe == pipe)
        return next((other for other in rows if 0 <= core.late.get(other, 0) <= ran), -1)


def programs_of(trace: Trace) -> list[Program]:
    fractions = l2.gm_fractions(trace)
    return [Program(core, number, fractions) for number, core in enumerate(trace.cores)]


class CoreSchedule:
    """When each row of one core was issued, started and finished."""

    def __init__(self, program: Program, cost: Costs, begin: float) -> None:
        self.program, self.cost, self.begin = program, cost, begin
        count = len(program.rows)
        self.issued, self.start, self.end, self.done = ([NOT_YET] * count for _ in range(4))
        """`done` is when a row and all before it on its pipe have finished and can be used."""
        self.cause: dict[int, int] = {}
        """For a row that started late, the row whose wait held it back, or ISSUE."""
        self.busy = [cost.start_cycles, 0.0, 0.0, 0.0]
        self.at_sync_all = 0
        """While S is at a `sync_all`, the number of cores that meet there."""
        self.resumed: dict[int, float] = {}
        """For the row after each `sync_all`, when S went on."""
        self._free = [begin + cost.start_cycles, begin, begin, begin]
        self._settled = self._free.copy()
        self._held_by = [ISSUE] * 4
        self._next = [0] * 4
        self._asking = [False] * 4
        self._first_vector = costs.VECTOR_FIRST_CYCLES

    @property
    def finish(self) -> float:
        return max(self._settled + self._free)

    @property
    def finished(self) -> bool:
        return self._next[S] == len(self.issued) and not any(self._asking) and not self.at_sync_all

    def advance(self) -> list[tuple[float, int]]:
        """Go on as far as is known. Returns (time, pipe) for each copy that is now ready to ask for GM."""
        asks: list[tuple[float, int]] = []
        while sum([self._run_scalar(), *(self._run_pipe(pipe, asks) for pipe in (V, MTE2, MTE3))]):
            pass
        return asks

    def _run_scalar(self) -> int:
        rows, after, cost, done = self.program.rows, self.program.after, self.cost, self.done
        first = index = self._next[S]
        now, busy = self._free[S], 0.0
        while index < len(rows) and not self.at_sync_all:
            row = rows[index]
            if row.pipe == S and after.get(index):
                times = [done[other] for other in after[index]]
                if NOT_YET in times:
                    break
                if max(times) > now:
                    now, self.cause[index] = max(times), index
            cycles: float = costs.ISSUE_CYCLES
            if row.op.name in _QUEUE_CALLS:
                cycles = cost.queue_call_cycles
            elif row.op.kind == SCALAR:
                cycles = cost.scalar_access_cycles
            if row.pipe == S:
                self.start[index] = now
                self.end[index] = done[index] = now + cycles
                self.at_sync_all = row.args[0] if row.op.kind == SYNC_ALL else 0
            now += cycles
            busy += cycles
            self.issued[index] = now
            index += 1
        self._next[S], self._free[S] = index, now
        self.busy[S] += busy
        return index - first

    def _run_pipe(self, pipe: int, asks: list[tuple[float, int]]) -> int:
        program, done = self.program, self.done
        lane, first = program.lanes[pipe], self._next[pipe]
        place, free, settled = first, self._free[pipe], self._settled[pipe]
        while place < len(lane) and not self._asking[pipe]:
            index = lane[place]
            issued = self.issued[index]
            if issued == NOT_YET:
                break
            ready = 0.0
            if program.after.get(index):
                times = [done[other] for other in program.after[index]]
                if NOT_YET in times:
                    break
                ready = max(times)
            if issued > free or ready > free:
                free, self._held_by[pipe] = (ready, index) if ready > issued else (issued, ISSUE)
            self.start[index] = self.end[index] = free
            if index in program.copies:
                self.cause[index], self._asking[pipe] = self._held_by[pipe], True
                asks.append((free, pipe))
                break
            if index in program.repeats:
                cycles = costs.VECTOR_START_CYCLES + program.repeats[index] + self._first_vector
                self.cause[index], self._first_vector = self._held_by[pipe], 0
                self.end[index] = free = free + cycles
                self.busy[V] += cycles
                settled = free + self.cost.vector_latency_cycles
            done[index] = max(settled, free)
            place += 1
        self._next[pipe], self._free[pipe], self._settled[pipe] = place, free, settled
        return place - first

    def pending_copy(self, pipe: int) -> tuple[float, float, float]:
        return self.program.copies[self.program.lanes[pipe][self._next[pipe]]]

    def serve(self, pipe: int, served: float) -> None:
        """The memory system has finished with the pipe's pending copy at `served`."""
        cost, index = self.cost, self.program.lanes[pipe][self._next[pipe]]
        own, far, near = self.program.copies[index]
        missed = far / (far + near) if far and pipe == MTE2 else 0
        self._free[pipe] = max(served, self.start[index] + max(own, cost.copy_issue_cycles))
        end = self._free[pipe] + cost.l2_latency_cycles + missed * (cost.gm_latency_cycles - cost.l2_latency_cycles)
        # The next copy need not wait out this one's latency, so a bar starts where the last one ended.
        self.start[index] = max(self.start[index], self._settled[pipe])
        self.end[index] = self.done[index] = self._settled[pipe] = max(end, self._settled[pipe])
        self.busy[pipe] += self.end[index] - self.start[index]
        self._next[pipe] += 1
        self._asking[pipe] = False

    def leave_sync_all(self, time: float) -> None:
        self.at_sync_all, self._free[S] = 0, time
        self.resumed[self._next[S]] = time


def schedule(trace: Trace, programs: list[Program], cost: Costs) -> list[CoreSchedule]:
    """A launch of more cores than the chip has runs the rest as earlier ones finish."""
    cycles_per_gb = trace.chip.clock_mhz / 1000
    gm_cycles, l2_cycles = cycles_per_gb / cost.gm_gb_per_s, cycles_per_gb / cost.l2_gb_per_s
    gm_free = l2_free = 0.0
    cores: list[CoreSchedule] = []
    events: list[tuple[float, int, int]] = [(0.0, -1, S)] * min(len(programs), trace.chip.vector_cores)

    def advance(number: int) -> None:
        core = cores[number]
        for time, pipe in core.advance():
            heappush(events, (time, number, pipe))
        if core.finished:
            heappush(events, (core.finish, number, S))

    while events:
        time, number, pipe = heappop(events)
        if pipe != S:
            _, far, near = cores[number].pending_copy(pipe)
            served = time
            if far:
                served = gm_free = max(gm_free, time) + far * gm_cycles
            if near:
                l2_free = max(l2_free, time) + near * l2_cycles
                served = max(served, l2_free)
            cores[number].serve(pipe, served)
            advance(number)
        elif len(cores) < len(programs):  # a physical core is free
            cores.append(CoreSchedule(programs[len(cores)], cost, time))
            advance(len(cores) - 1)
        if not events and (members := min((core.at_sync_all for core in cores if core.at_sync_all), default=0)):
            waiting = [number for number, core in enumerate(cores) if core.at_sync_all == members]
            together = max(cores[number].finish for number in waiting) + cost.l2_latency_cycles
            for number in waiting:
                cores[number].leave_sync_all(together)
                advance(number)
    return cores
