"""Lay the recorded instructions out in time, honouring every flag. Times are in cycles from the cores' start.

S issues the rows in order, and each other pipe takes its own in order. GM and L2 serve copies first come, first served,
so those are the only events that need a common clock. They are also why two cores of one shape still have times of
their own. A core that waits for another's flag goes on as soon as the time of that set is known.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import accumulate

from ascendlab.analysis import costs
from ascendlab.analysis.costs import Costs
from ascendlab.analysis.program import Program, Shape
from ascendlab.machine.hardware import Chip, M, S, V
from ascendlab.machine.isa import LOAD, SYNC_ALL, Who
from ascendlab.machine.trace import Trace

NOT_YET = -1.0
ISSUE = -1
"""As the cause of a stall: S had not issued the instruction."""
_QUEUE_CALLS = ("alloc_tensor", "enque", "deque", "free_tensor")

Need = tuple[list[float], int] | None
"""A pipe is a generator, and yields what it needs: a time that is not known yet, or None for its turn at GM."""


class GlobalMemory:
    def __init__(self, chip: Chip, cost: Costs) -> None:
        self.events: list[tuple[float, int, int]] = []
        """A heap of (time, core, pipe) for each copy that asks for GM. Pipe S stands for a core that has ended."""
        cycles_per_gb = chip.clock_mhz / 1000
        self._gm_cycles, self._l2_cycles = cycles_per_gb / cost.gm_gb_per_s, cycles_per_gb / cost.l2_gb_per_s
        self._gm_free = self._l2_free = 0.0

    def serve(self, time: float, gm_bytes: float, l2_bytes: float) -> float:
        """When a copy that asks at `time` has been served."""
        served = time
        if gm_bytes:
            served = self._gm_free = (self._gm_free if self._gm_free > time else time) + gm_bytes * self._gm_cycles
        if l2_bytes:
            self._l2_free = (self._l2_free if self._l2_free > time else time) + l2_bytes * self._l2_cycles
            served = self._l2_free if self._l2_free > served else served
        return served


def issue_cycles(shape: Shape, cost: Costs) -> list[float]:
    """How long S spends on each row."""
    by_name = dict.fromkeys(_QUEUE_CALLS, cost.queue_call_cycles)
    by_name["get_value"] = by_name["set_value"] = cost.scalar_access_cycles
    return _with([by_name.get(row.op.name, costs.ISSUE_CYCLES) for row in shape.rows], shape.more_issue, cost)


def work_cycles(shape: Shape, cost: Costs) -> list[float]:
    """How long each row's own pipe spends on it."""
    return _with(shape.work.copy(), shape.more_work, cost) if shape.more_work else shape.work


def _with(cycles: list[float], more: list[tuple[int, str, float]], cost: Costs) -> list[float]:
    for index, constant, times in more:
        cycles[index] += getattr(cost, constant) * times
    return cycles


class CoreSchedule:
    """When each row of one core was issued, started and finished."""

    def __init__(
        self, cores: list["CoreSchedule"], program: Program, issuing: list[float], work: list[float], cost: Costs,
        gm: GlobalMemory, begin: float,
    ) -> None:  # fmt: skip
        self.shape, self.gm_fractions, self.begin = program.shape, program.gm_fractions, begin
        self.issued, self.start, self.end, self.done = ([NOT_YET] * len(issuing) for _ in range(4))
        """`done` is when a row and all before it on its pipe have finished and can be used."""
        self.cause: dict[int, int] = {}
        """For a row that started late, the row whose wait held it back, or ISSUE."""
        self.busy = dict.fromkeys(self.shape.pipes, 0.0)
        self.at_sync_all = 0
        """While S is at a `sync_all`, the number of cores that meet there."""
        self.resumed: dict[int, float] = {}
        """For the row after each `sync_all`, and for a copy that polls, when S went on."""
        self.now = begin + cost.start_cycles
        """How far S has come."""
        self.finish = self.now
        self.listeners: list[CoreSchedule] = []
        """The cores whose S waits for a row of this one."""
        self._number, self._cost, self._gm = len(cores), cost, gm
        self._pipes = {pipe: self._run_pipe(pipe, work) for pipe in self.busy}
        self._pipes[S] = self._run_scalar(issuing, program.heard, cores)
        self._needs: dict[int, Need] = dict.fromkeys(self._pipes, ([0.0], 0))
        """What each pipe that has not ended waits for."""

    def advance(self, pipe: int) -> None:
        """Let a pipe go on, and then each pipe whose need that meets, as far as is known."""
        needs, ready = self._needs, True
        while ready:
            try:
                needs[pipe] = next(self._pipes[pipe])
            except StopIteration:
                del needs[pipe]
            for pipe, need in needs.items():  # noqa: B007, B020
                if need and need[0][need[1]] != NOT_YET:
                    break
            else:
                ready = False
        if S not in needs and all(needs.values()):
            self.finish = max(self.now, max(self.done, default=0))
            heappush(self._gm.events, (self.finish, self._number, S))

    @property
    def has_heard(self) -> bool:
        need = self._needs.get(S)
        return bool(need and need[0][need[1]] != NOT_YET)

    def _run_scalar(
        self, cycles: list[float], heard: dict[int, tuple[Who, ...]], cores: list["CoreSchedule"]
    ) -> Iterator[Need]:
        """Between the rows at which it may wait, S simply issues one row after another."""
        shape, done, own, first = self.shape, self.done, self.shape.lanes[S], 0
        self.busy[S] = self._cost.start_cycles

        def issue_up_to(end: int) -> int:
            times = list(accumulate(cycles[first:end], initial=self.now))
            self.issued[first:end], self.now = times[1:], times[-1]
            self.busy[S] += times[-1] - times[0]
            for index in own[bisect_left(own, first) : bisect_left(own, end)]:
                self.start[index] = times[index - first]
                self.end[index] = done[index] = self.issued[index]
            return end

        for index in shape.stops:
            first = issue_up_to(index)
            for other in shape.after.get(index, ()) if shape.rows[index].pipe == S else ():
                if done[other] == NOT_YET:
                    yield done, other
                if done[other] > self.now:
                    self.now, self.cause[index] = done[other], index
            for core, row in heard.get(index, ()):
                if core < len(cores):
                    if cores[core].done[row] == NOT_YET:
                        cores[core].listeners.append(self)
                        yield cores[core].done, row
                    if (arrives := cores[core].done[row] + self._cost.l2_latency_cycles) > self.now:
                        self.now, self.cause[index] = arrives, index
                        if shape.rows[index].pipe != S:
                            self.resumed[index] = arrives
            if shape.rows[index].op.kind == SYNC_ALL:
                first = issue_up_to(index + 1)
                self.at_sync_all = shape.rows[index].args[0]
                yield None
                self.at_sync_all, self.resumed[first] = 0, self.now
        issue_up_to(len(cycles))

    def _run_pipe(self, pipe: int, work: list[float]) -> Iterator[Need]:
        shape, cost, issued_at, start, end, done = self.shape, self._cost, self.issued, self.start, self.end, self.done
        after, follows, copy_bytes = shape.after, shape.follows, shape.copy_bytes
        latency = cost.vector_latency_cycles if pipe == V else costs.CUBE_LATENCY_CYCLES
        missed_row = cost.nd_row_cycles * (cost.gm_latency_cycles / cost.l2_latency_cycles - 1)
        free = settled = self.begin  # when the pipe can start more, and when its results so far can be used
        held_by, in_turns = ISSUE, M in shape.pipes
        for index in shape.lanes[pipe]:
            if issued_at[index] == NOT_YET:
                yield issued_at, index
            if issued_at[index] > free:
                free, held_by = issued_at[index], ISSUE
            if index in after:
                for other in after[index]:
                    if done[other] == NOT_YET:
                        yield done, other
                    if done[other] > free:
                        free, held_by = done[other], index
            if follows and index in follows:  # block by block, so the shorter of the two is hidden
                if done[other := follows[index]] == NOT_YET:
                    yield done, other
                if (early := end[other] - min(work[index], work[other])) > free:
                    free, held_by = early, index
            start[index] = end[index] = free
            if index in copy_bytes:
                far = copy_bytes[index] * self.gm_fractions[index]
                near = copy_bytes[index] - far
                missed = far / (far + near) if far and shape.rows[index].op.kind == LOAD else 0
                # The next copy need not wait out this one's latency, so a bar starts where the last one ended.
                start[index] = free if free > settled else settled
                own = work[index] + missed * missed_row * shape.nd_rows.get(index, 0)
                earliest = free + cost.copy_issue_cycles
                turns = -(-copy_bytes[index] // costs.CUBE_TURN_BYTES) if in_turns else 1
                for _ in range(turns):
                    heappush(self._gm.events, (free, self._number, pipe))
                    yield None
                    free = max(self._gm.serve(free, far / turns, near / turns), free + own / turns, earliest)
                arrives = free + cost.l2_latency_cycles + missed * (cost.gm_latency_cycles - cost.l2_latency_cycles)
                end[index] = settled = arrives if arrives > settled else settled
            elif work[index]:
                end[index] = free = free + work[index]
                settled = free + latency
            else:
                done[index] = settled if settled > free else free
                continue
            self.cause[index], done[index] = held_by, settled
            self.busy[pipe] += end[index] - start[index]


def schedule(trace: Trace, programs: list[Program], cost: Costs) -> list[CoreSchedule]:
    """A launch of more blocks than the chip holds runs the rest as earlier ones finish."""
    gm, per_block = GlobalMemory(trace.chip, cost), len(trace.group_of(0))
    shapes = {program.shape for program in programs}
    cycles = {shape: (issue_cycles(shape, cost), work_cycles(shape, cost)) for shape in shapes}
    cores: list[CoreSchedule] = []
    ended: Counter[int] = Counter()

    def start_blocks(count: int, time: float) -> None:
        first = len(cores)
        for program in programs[first : first + count * per_block]:
            cores.append(CoreSchedule(cores, program, *cycles[program.shape], cost, gm, time))
        for core in cores[first:]:
            _advance(core, S)

    start_blocks(trace.cores_at_once // per_block, 0.0)
    while True:
        while not gm.events and (members := min((core.at_sync_all for core in cores if core.at_sync_all), default=0)):
            waiting = [core for core in cores if core.at_sync_all == members]
            together = max(core.now for core in waiting) + cost.l2_latency_cycles
            for core in waiting:
                core.now = together
                _advance(core, S)
        if not gm.events:
            return cores
        time, number, pipe = heappop(gm.events)
        if pipe != S:
            _advance(cores[number], pipe)
        else:
            ended[number // per_block] += 1
            start_blocks(ended[number // per_block] // per_block, time)


def _advance(core: CoreSchedule, pipe: int) -> None:
    """Let a pipe go on, and then each core that was waiting to hear of that."""
    core.advance(pipe)
    moved = [core] if core.listeners else []
    for each in moved:
        for listener in [other for other in each.listeners if other.has_heard]:
            each.listeners.remove(listener)
            listener.advance(S)
            moved.append(listener)
