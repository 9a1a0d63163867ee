"""One core. Every instruction goes through `Core.issue`, which records it, orders it, checks it and runs it."""

from collections import deque
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from sys import _getframe
from types import FrameType
from typing import Any

from ascendlab.machine.checks import undefined
from ascendlab.machine.checks.data_cache import DataCache
from ascendlab.machine.checks.flags import FlagCheck
from ascendlab.machine.checks.gm_races import GmRaces
from ascendlab.machine.checks.local_races import LocalRaces
from ascendlab.machine.checks.non_finite import NonFinite
from ascendlab.machine.checks.polls import LARGEST_POSTED, Polls
from ascendlab.machine.checks.runaway import Runaway
from ascendlab.machine.checks.wrong_core import WrongCore
from ascendlab.machine.counters import Counters
from ascendlab.machine.dtypes import uint8
from ascendlab.machine.hardware import GM, S
from ascendlab.machine.isa import BARRIER, BARRIER_ALL, DATA, SET, SIGNAL, SYNC_ALL, Flag, Instruction, Span
from ascendlab.machine.memory import Memory
from ascendlab.machine.names import Names
from ascendlab.machine.ordering import News, Stuck
from ascendlab.machine.scheduler import Scheduler
from ascendlab.machine.sites import Sites
from ascendlab.machine.state import CoreState, FindingLog
from ascendlab.machine.trace import NEVER, Buffer, Region, Trace
from ascendlab.wording import tr


class Shared:
    """What the cores of one launch have in common."""

    def __init__(self, trace: Trace, sites: Sites, auto_sync: bool, limit: int) -> None:
        self.sites, self.auto_sync, self.log, self.scheduler = sites, auto_sync, FindingLog(trace), Scheduler()
        self.polls, self.counters, self.wrong_core = Polls(trace), Counters(self.log), WrongCore(self.log)
        self.gm_races, self.runaway = GmRaces(self.log, self.polls), Runaway(limit, self.polls)
        self.data_cache = DataCache(self.log, self.gm_races)
        self.meetings: dict[int, dict[int, News]] = {}
        """For each `sync_all` under way, by its number of cores: the signals of those that have come."""
        self.waiting: dict[int, Any] = {}
        """What each core that is blocked at a flag or a poll waits for."""
        self.libraries: dict[Hashable, Any] = {}
        """What a library's parts on different cores share."""
        self.known_names: dict[tuple[int, int], str] = {}
        self.decoded: dict[Hashable, Any] = {}
        """What the kernel language has decoded. Tiles and cores repeat their calls, and share these objects."""

    def forget_decoded(self) -> None:
        """The trace has no need of it."""
        for core in self.log.trace.cores:
            for buffer in core.buffers:
                buffer.decoded.clear()
        self.decoded.clear()
        self.libraries.clear()


class Core(CoreState):
    """Runs each instruction at once, in program order, unless its pipe is stuck at a wait whose set has not come.

    That is one of many orders in which the chip might run them. The checks judge by the clocks in `ordering`, which
    hold only what is guaranteed, so they find a race even though it did no harm here.
    """

    def __init__(self, index: int, shared: Shared, memory: Memory) -> None:
        super().__init__(index, shared.log, memory, Names(shared.sites.table, shared.known_names), shared.auto_sync)
        self.shared, self.sites, self.decoded = shared, shared.sites, shared.decoded
        self._gm_races, self._data_cache = shared.gm_races, shared.data_cache
        self.races, self.flags, self.non_finite = LocalRaces(self), FlagCheck(self), NonFinite(self)
        memory.watcher = self.non_finite
        self.routes = self.chip.pipes_by_route
        self.caller: FrameType | None = None
        self.callers_sites: dict[int, int] = {}
        """The kernel's frame that made the last call, and the sites of its function by bytecode offset."""
        self.pinned = False
        """While set, `site` stays as it is: a library call or the C++ bridge has said whose line this is."""
        self.at_end: list[Callable[[], None]] = []
        self.fixed: dict[tuple[int, int, int], Buffer] = {}
        """The buffers of tensors at fixed addresses, by their space, address and size."""
        self.looks: dict[Hashable, tuple[int, ...]] = {}
        """For each scalar read in a polling loop, its last rows in this turn."""
        self.proxy: Callable[[Instruction], bool] | None = None
        """A library's, which may take an instruction out of the trace and have another core do it."""
        self._choosy = False
        """Whether the kernel may give it work for the other kind of core."""
        self._checkpoint = 0
        """From this row on, `issue` must take a closer look: for a runaway, or because it is choosy or stuck."""

    def issue(self, instruction: Instruction, row: int | None = None) -> None:
        """Record an instruction and run it. Given its `row`, only run it."""
        if row is None:
            row = len(self.rows)
            self.rows.append(instruction)
            if row >= self._checkpoint:
                return self._issue_with_care(instruction, row)
        flag, op = instruction.flag, instruction.op
        if flag is None:
            if op.kind in DATA:
                return self._move(instruction, row)
            if op.kind == BARRIER:
                self.ordering.order(instruction.pipe, instruction.args[0], row)
            elif op.kind in (BARRIER_ALL, SYNC_ALL):
                self.ordering.drain(row)
            elif op.kind == SIGNAL:
                self.shared.counters.set(self, row)
        elif op.kind == SET:
            if sets := self.ordering.raised[flag]:
                self.flags.set_again(row)
            clock = self.ordering.clocks[flag.source].copy()
            clock[flag.source] = row
            return sets.append(clock)
        elif sets := self.ordering.raised[flag]:
            self.ordering.learn(flag.target, sets.pop(0))
        else:
            return self._hold(flag, row)
        if op.run:
            op.run(self.memory, instruction)

    def _move(self, instruction: Instruction, row: int) -> None:
        """Check and run an instruction that reads or writes data."""
        dst, pipe = instruction.dst, instruction.pipe
        self.running = row
        if dst and dst.space != GM:
            self.races.write(dst, pipe, row)
            if instruction.scratch:
                self.races.write(instruction.scratch, pipe, row)
        for span in instruction.srcs:
            if span.space != GM:
                self.races.read(span, pipe, row)
            else:
                self._gm_races.read(self, span, row)
                if pipe == S or span.array in self._data_cache.lines:
                    self._data_cache.read(self, span, row)
        if dst is None:  # get_value, whose caller takes the value
            undefined.check_scalar(self, row)
        elif dst.space == GM:
            self._write_gm(instruction, dst, row)
        else:
            instruction.op.run(self.memory, instruction)  # type: ignore[misc]
        if self.non_finite.alert:
            self.non_finite.moved(instruction)

    def _write_gm(self, instruction: Instruction, dst: Span, row: int) -> None:
        if instruction.srcs and not self.memory.all_defined(instruction.srcs[0]):
            undefined.check_store(self, row)
        rewritten = self._gm_races.write(self, dst, row)
        if instruction.pipe == S or dst.array in self._data_cache.lines:
            self._data_cache.write(self, dst, row, bool(rewritten))
        instruction.op.run(self.memory, instruction)  # type: ignore[misc]
        if dst.end - dst.start <= LARGEST_POSTED:
            self.shared.polls.posted[self.index, row] = self.ordering.signal(instruction.pipe, row)
        if rewritten:
            self._gm_races.judge_rewrite(self, row, rewritten)

    # A wait may come before its set. Only S can issue that set, so if S needs the stuck pipe first, it is a deadlock.

    def _hold(self, flag: Flag, row: int) -> None:
        self.ordering.held[flag.target] = Stuck(row, flag, deque())
        self.trace.late[row], self._checkpoint = NEVER, 0
        if flag.target == S:
            self.flags.deadlock(tr("every later instruction"))

    def _issue_with_care(self, instruction: Instruction, row: int) -> None:
        if self.proxy and self.proxy(instruction):
            return None
        if self._choosy and self.shared.wrong_core.skips(self, instruction):
            self.rows.pop()
            return None
        held, next_check = self.ordering.held, self.shared.runaway.check(self)
        if not held:
            self._checkpoint = 0 if self._choosy else next_check
            return self.issue(instruction, row)
        self.flags.check_while_held(row)
        if instruction.pipe in held:
            held[instruction.pipe].behind.append(row)
            self.trace.late[row] = NEVER
            return
        self.issue(instruction, row)
        while free := [pipe for pipe, stuck in held.items() if self.ordering.raised[stuck.flag]]:
            self._release(free[0], row)

    def _release(self, pipe: int, by: int) -> None:
        """Run what was held, as far as the next wait that must hold."""
        held, late = self.ordering.held, self.trace.late
        wait, _, behind = held.pop(pipe)
        behind.appendleft(wait)
        while behind and pipe not in held:
            if isinstance(row := behind.popleft(), int):
                del late[row]  # so that `late` is in the order of running
                late[row] = by
                self.issue(self.rows[row], row)
            else:
                self.ordering.learn(pipe, row)
        if behind:
            held[pipe] = held[pipe]._replace(behind=behind)

    def be_choosy(self) -> None:
        """From now on, skip what only the other kind of core can do, as Huawei's headers do."""
        self._choosy, self._checkpoint = True, 0

    def block_until(self, condition: Callable[[], bool], doubtful: bool = False) -> bool:
        """Let the other cores run until `condition` holds. False means a deadlock, which the caller reports."""
        self.end_turn()
        self.looks.clear()
        return self.shared.scheduler.block_until(self.index, condition, doubtful)

    def end_turn(self) -> None:
        self.launch.turns.append((self.index, len(self.rows)))
        self.shared.runaway.end_turn(self)
        self._checkpoint = 0

    def close(self) -> None:
        """The checks point back at the core. Without them, it is freed at once and needs no garbage collector."""
        del self.races, self.flags, self.non_finite, self.memory.watcher, self.caller, self.proxy

    def add_region(self, region: Region) -> list[Buffer]:
        self.trace.regions.append(region)
        if region.space not in self.trace.kind.spaces:
            self.be_choosy()
        buffers = self.trace.buffers
        for slot in range(region.buffers):
            start = region.start + slot * region.buffer_bytes
            key = region.space, start, start + region.buffer_bytes, uint8, None, -1, len(buffers)
            span, decoded = self.decoded.get(key) or self.decoded.setdefault(key, (Span(*key), {}))
            limit = min(span.end, self.chip.spaces[region.space].nbytes)
            buffers.append(Buffer(region, slot, span, limit, decoded, site=self.site))
        return buffers[-region.buffers :]


current: ContextVar[Core | None] = ContextVar("core", default=None)


def enter() -> Core:
    """The running core, with `site` set to the kernel's line. Each function of the kernel language starts with this."""
    core = current.get()
    if core is None:
        raise RuntimeError(
            tr(
                "This call works only inside a running kernel: put it in an @asc.jit function and launch that, as in "
                "kernel[cores](...)."
            )
        )
    frame = _getframe(2)
    if frame is core.caller:  # the commonest case, kept short
        try:
            core.site = core.callers_sites[frame.f_lasti]
            return core
        except KeyError:
            pass
    if not core.pinned:
        frame, core.callers_sites, core.site = core.sites.find(frame)
        if frame is not core.caller:
            core.caller = frame
            core.trace.callers.append((len(core.rows), core.sites.callers(frame)))
    return core
