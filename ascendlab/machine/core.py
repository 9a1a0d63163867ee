"""One vector core. Every instruction goes through `Core.issue`, which records it, checks it and runs it."""

from collections import deque
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from sys import _getframe
from typing import TYPE_CHECKING, Any, NoReturn

from ascendlab.machine import hazards, sharing, undefined
from ascendlab.machine.errors import Halt
from ascendlab.machine.findings import ERROR, WARNING, Finding
from ascendlab.machine.ledger import Ledger
from ascendlab.machine.memory import Memory
from ascendlab.machine.names import Names
from ascendlab.machine.pipes import Pipes
from ascendlab.machine.registers import Registers
from ascendlab.machine.trace import (
    BARRIER,
    BARRIER_ALL,
    DATA,
    NO_FLAG,
    PIPES,
    REDUCE,
    SET,
    SYNC_ALL,
    UB,
    WAIT,
    Buffer,
    CoreTrace,
    Region,
    Row,
    S,
    Span,
    flag_name,
)  # fmt: skip

if TYPE_CHECKING:
    from ascendlab.machine.grid import Grid

current: ContextVar["Core | None"] = ContextVar("core", default=None)
_UNSEEN = None, 0


def enter() -> "Core":
    """The running core, with `site` set to the line that called the kernel-language function that calls this."""
    core = current.get()
    if core is None:
        raise RuntimeError(
            "This call works only inside a running kernel: put it in an @asc.jit function and launch that, "
            "as in kernel[cores](...)."
        )
    if core.pinned:
        return core
    frame = _getframe(2)
    code, core.site = core.recent_sites.get(frame.f_lasti, _UNSEEN)
    if code is not frame.f_code:
        core.site = core.grid.sites.of(frame)
    return core


class Core:
    def __init__(self, grid: "Grid", index: int, trace: CoreTrace, memory: Memory) -> None:
        self.grid, self.index, self.trace, self.memory = grid, index, trace, memory
        self.rows = trace.rows
        self.chip = grid.trace.chip
        self.auto_sync = grid.auto_sync
        self.pipes = Pipes()
        self.ledger = Ledger(hazards.History())
        self.names = Names(grid.sites.table, grid.known_names)
        self.spans, self.recent_sites = grid.spans, grid.sites.recent
        self.site = 0
        self.pinned = False
        """While set, `site` stays as it is: a library call or the C++ bridge has said whose line this is."""
        self.call = ""
        """The library call that is issuing instructions, if one is."""
        self.checkpoint = 0
        """The row at which `turns` next looks for a runaway."""
        self.counted = 0
        """The rows of this core's earlier turns."""
        self.at_end: list[Callable[[], None]] = []
        self.excused_flags: set[int] = set()
        self.registers = Registers()
        self.tpipe: Any = None
        self.fixed: dict[tuple[int, int], Buffer] = {}
        """The buffers of tensors at fixed addresses, by their bytes."""

    # Issuing

    def issue(self, row: Row, index: int = -1) -> None:
        """Record a row and run it. With an `index`, run a row that was recorded before and held."""
        pipes = self.pipes
        if index < 0:
            index = len(self.rows)
            self.rows.append(row)
            if index >= self.checkpoint:
                self.grid.turns.watch(self)
            if pipes.held:
                return self._issue_past_a_wait(row, index)
        kind = row.op.kind
        if kind == SET:
            sets, clock = pipes.raised[row.flag], pipes.clocks[row.pipe].copy()
            if sets and index not in self.trace.late and not pipes.held:
                self._set_twice(row, index)
            clock[row.pipe] = index
            sets.append(clock)
        elif kind == WAIT:
            if sets := pipes.raised[row.flag]:
                pipes.learn(row.pipe, sets.pop(0))
            elif row.flag != NO_FLAG:
                return self._hold(row, index)
            if run := row.op.run:
                run(self.memory, row)
        elif kind in DATA:
            self._move(row, index)
        elif kind == BARRIER:
            pipes.order(row.pipe, row.args[0], index)
        elif kind in (BARRIER_ALL, SYNC_ALL):
            pipes.drain(index)
        elif row.op.run:
            row.op.run(self.memory, row)

    def _move(self, row: Row, index: int) -> None:
        """Run an instruction that reads or writes data."""
        dst, pipe = row.dst, row.pipe
        if dst and dst.array == UB:
            hazards.write(self, dst, pipe, index)
            if row.op.kind == REDUCE and isinstance(row.args[-1], Span):
                hazards.write(self, row.args[-1], pipe, index)
        for span in row.srcs:
            if span.array == UB:
                hazards.read(self, span, pipe, index)
            else:
                self.grid.read(self, span, pipe, index)
        if dst and dst.array != UB:
            self._write_gm(row, dst, index)
        elif row.op.run:
            row.op.run(self.memory, row)
        elif row.srcs[0].array == UB:  # get_value, whose caller takes the value
            undefined.check_scalar(self, row.srcs[0], index)

    def _write_gm(self, row: Row, dst: Span, index: int) -> None:
        assert row.op.run
        if row.srcs and not self.memory.all_defined(row.srcs[0]):
            undefined.check_store(self, row, index)
        shared = self.grid.write(self, row, dst, index)
        if shared:
            before = [self.memory.gm_data[dst.array][start:end].tobytes() for (start, end), _ in shared]
            row.op.run(self.memory, row)
            sharing.judge_shared(self, dst, index, shared, before)
        else:
            row.op.run(self.memory, row)

    # A wait may come before its set

    def _hold(self, row: Row, index: int) -> None:
        self.pipes.held[row.pipe] = deque([(index, row)])
        self.trace.late[index] = -1
        if row.pipe == S:
            self.deadlock("every later instruction")

    def _issue_past_a_wait(self, row: Row, index: int) -> None:
        held, kind = self.pipes.held, row.op.kind
        if kind == SET and self.pipes.unawaited(row.flag) > 0:
            self._set_twice(row, index)
        if kind in (BARRIER_ALL, SYNC_ALL) or (kind == BARRIER and row.pipe == S and row.args[0] in held):
            self.deadlock("the end of the kernel" if row.op.name == "end" else f"line {self.line_of(index)}")
        if row.pipe in held:
            held[row.pipe].append((index, row))
            self.trace.late[index] = -1
            return
        if row.pipe == S and kind in DATA:
            hazards.check_against_held(self, row, index)
        self.issue(row, index)
        while free := [pipe for pipe, rows in held.items() if self.pipes.raised[self.rows[rows[0][0]].flag]]:
            self._release(free[0], index)

    def _release(self, pipe: int, by: int) -> None:
        """Run what was held, as far as the next wait that must hold."""
        rows = self.pipes.held.pop(pipe)
        while rows and pipe not in self.pipes.held:
            index, row = rows.popleft()
            if isinstance(row, Row):
                del self.trace.late[index]
                self.trace.late[index] = by
                self.issue(row, index)
            else:
                self.pipes.learn(pipe, row)
        if rows:
            self.pipes.held[pipe] += rows

    def deadlock(self, needed_by: str) -> NoReturn:
        index, wait = next((index, row) for index, row in self.pipes.held_rows())
        pipe, setter = PIPES[wait.pipe], PIPES[wait.flag >> 2 & 3]
        stuck = [f"{PIPES[other]} at line {self.line_of(rows[0][0])}" for other, rows in self.pipes.held.items()]
        self.report(
            "deadlock",
            f"{pipe} waits for {flag_name(wait.flag)}, which is never set in time",
            f"{setter} must call set_flag with the same event and id, once for each wait.",
            f"Stuck: {', '.join(stuck)}; {needed_by} needs that work done. The device would hang until it times out.",
            row=index,
        )
        raise Halt

    def _set_twice(self, row: Row, index: int) -> None:
        earlier = next(
            i for i in range(index - 1, -1, -1) if self.rows[i].flag == row.flag and self.rows[i].op.kind == SET
        )
        self.excused_flags.add(row.flag)
        self.report(
            "flag-misuse",
            f"{flag_name(row.flag)} is set twice with no wait between",
            "wait for the flag before setting it again, or use another id: "
            "pipe.fetch_event_id gives one that no queue holds.",
            "A flag is one bit, so the second set is lost and the device may hang.",
            row=index,
            other=(self.index, earlier),
        )

    def check_flags_at_end(self) -> None:
        for flag, sets in self.pipes.raised.items():
            if sets and flag not in self.excused_flags:
                self.report(
                    "flag-misuse",
                    f"{flag_name(flag)} is set and never awaited",
                    "give every set_flag its wait_flag; after a loop, wait for the flags of the last tiles.",
                    "The flag stays up after the kernel ends, and can break the next kernel on this core.",
                    row=sets[0][flag >> 2 & 3],
                    severity=WARNING,
                )

    # For the kernel language

    def add_region(self, region: Region) -> list[Buffer]:
        self.trace.regions.append(region)
        made = []
        for slot in range(region.buffers):
            start = region.start + slot * region.buffer_bytes
            span = self.grid.whole_buffer(start, start + region.buffer_bytes, len(self.trace.buffers))
            made.append(Buffer(region, slot, span, min(span.end, self.chip.ub_bytes), span, site=self.site))
            self.trace.buffers.append(made[-1])
        return made

    def line_of(self, index: int) -> int:
        return self.grid.sites.table[self.rows[index].site].line

    def report(
        self,
        code: str,
        message: str,
        hint: str,
        detail: str = "",
        *,
        severity: str = ERROR,
        row: int | None = None,
        site: int | None = None,
        key: Hashable = None,
        other: sharing.Who | None = None,
    ) -> Finding:
        """Note a finding, by default about the instruction that is being put together."""
        if site is None:
            site = self.site if row is None else self.rows[row].site
        return self.grid.report(
            code,
            message,
            hint,
            detail,
            core=self.index,
            site=site,
            row=len(self.rows) if row is None else row,
            severity=severity,
            key=key,
            other=other,
        )

    def halt(self, code: str, message: str, hint: str, detail: str = "") -> NoReturn:
        """Report a mistake after which the core cannot go on."""
        self.report(code, message, hint, detail)
        raise Halt
