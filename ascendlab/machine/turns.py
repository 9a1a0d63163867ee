"""Cores take turns in a fixed order, handing over at `sync_all`, so two runs leave the same trace."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ascendlab.machine import aftermath
from ascendlab.machine.core import Core, current
from ascendlab.machine.errors import Halt, NotModelledError, Stop
from ascendlab.machine.findings import Finding
from ascendlab.machine.intervals import of_indexes
from ascendlab.machine.memory import Memory
from ascendlab.machine.trace import BARRIER_ALL, DATA, LOAD, SCALAR, Op, Row, S

if TYPE_CHECKING:
    from ascendlab.machine.grid import Grid

INSTRUCTION_LIMIT = 2_000_000
_POLL_WINDOW = 30_000
END = Op("end", BARRIER_ALL)


class Turns:
    def __init__(self, grid: "Grid", limit: int) -> None:
        self._grid, self._limit = grid, limit
        self._body: Callable[[Core], None]
        self._started = 0
        self._issued = 0
        """Rows of all the turns that are over."""
        self._spare: list[Memory] = []
        self._main: Any = None
        self._waiting: dict[int, Any] = {}
        """By core, the greenlets that have come to a `sync_all`."""
        self._released: dict[int, Any] = {}
        """Those that may go on past one."""

    def run(self, body: Callable[[Core], None]) -> list[Finding]:
        """Run `body` on every core, and return the findings in order of first occurrence."""
        self._body = body
        cores = self._grid.trace.cores
        try:
            while self._started < len(cores):
                self.run_core()
            self._let_others_run()
            self._hang([index for index in range(len(cores)) if index not in self._waiting])
        except Stop:
            for core in cores[self._started :]:
                core.halted = True
        finally:
            for paused in (*self._waiting.values(), *self._released.values()):
                paused.throw()
            self._spare.clear()
        self._grid.end_phase(len(cores))
        return aftermath.finish(self._grid)

    def run_core(self) -> None:
        """Run the next core that has not started."""
        grid, index = self._grid, self._started
        self._started += 1
        if self._spare:
            memory = self._spare.pop()
            memory.wipe()
        else:
            memory = Memory(grid.trace.chip.ub_bytes, grid.gm)
        core = Core(grid, index, grid.trace.cores[index], memory)
        token = current.set(core)
        finished = False
        try:
            with np.errstate(over="call", divide="call", invalid="call", under="ignore", call=memory.origins.on_fault):
                self._body(core)
                if core.tpipe:
                    core.tpipe.close(core)
                core.issue(Row(END, S, core.site))
            core.check_flags_at_end()
            aftermath.check_registers(core)
            finished = True
        except Halt:
            pass
        finally:
            current.reset(token)
            core.trace.halted = not finished
            core.names.settle()
            while core.at_end:
                core.at_end.pop()()
            self._end_turn(core)
            if memory.origins.stored:
                grid.origins.append((index, memory.origins))
            self._spare.append(memory)

    def _end_turn(self, core: Core) -> None:
        self._issued += len(core.rows) - core.counted
        core.counted = core.checkpoint = len(core.rows)
        self._grid.trace.turns.append((core.index, len(core.rows)))

    def sync_all(self, core: Core, members: int) -> None:
        """Hand over until the first `members` cores have all come to a `sync_all`.

        The first core to arrive leads: from inside its own call it runs each other core, in a greenlet, up to theirs.
        """
        from greenlet import getcurrent

        self._end_turn(core)
        self._main = self._main or getcurrent()
        if getcurrent() is self._main:
            self._let_others_run()
            missing = [index for index in range(members) if index != core.index and not self._meets(index, members)]
        else:
            self._waiting[core.index] = getcurrent()
            missing = self._main.switch()
        if missing:
            self._report_missing(core, missing)
            if getcurrent() is self._main:
                self._hang(missing)
            raise Halt
        if getcurrent() is self._main:
            self._released = {index: self._waiting.pop(index) for index in sorted(self._waiting) if index < members}
            self._grid.end_phase(members)

    def _meets(self, index: int, members: int) -> bool:
        return index in self._waiting and self._grid.trace.cores[index].rows[-1].args == (members,)

    def _let_others_run(self) -> None:
        while self._released:
            self._released.pop(next(iter(self._released))).switch([])
        while self._started < len(self._grid.trace.cores):
            from greenlet import greenlet

            greenlet(self.run_core).switch()

    def _hang(self, missing: list[int]) -> None:
        while self._waiting:
            self._waiting.pop(next(iter(self._waiting))).switch(missing)

    def _report_missing(self, core: Core, missing: list[int]) -> None:
        ended = [index for index in missing if not self._grid.trace.cores[index].halted]
        if ended:  # a core that was halted has a finding of its own
            names = ", ".join(f"{a}" if b == a + 1 else f"{a} to {b - 1}" for a, b in of_indexes(np.array(ended)))
            core.report(
                "deadlock",
                f"sync_all waits for every core, and {'core' if len(ended) == 1 else 'cores'} {names} will never come",
                "every core, an idle one too, must call sync_all the same number of times.",
                "The device would hang until it times out.",
                row=len(core.rows) - 1,
            )

    def watch(self, core: Core) -> None:
        """Called now and then while a core runs, to stop a kernel that never would."""
        room = self._limit - self._issued - (len(core.rows) - core.counted)
        if room < 0:
            core.report(
                "instruction-limit",
                f"the launch passed its limit of {self._limit:,} instructions, and was stopped",
                "look for a loop that never ends. If the kernel is really this long, use larger tiles, "
                "or raise the limit with asc.Device(instruction_limit=...).",
                site=core.rows.pop().site,
            )
            raise Stop
        core.checkpoint = len(core.rows) + min(room, _POLL_WINDOW)
        if len(self._grid.trace.cores) > 1 and len(core.rows) - core.counted >= _POLL_WINDOW and _polls(core.rows):
            raise NotModelledError(
                f"Core {core.index} keeps polling GM for another core ({self._grid.sites.table[core.site]}). "
                "Polling is not modelled, because cores take turns here: use sync_all()."
            )


def _polls(rows: list[Row]) -> bool:
    """Whether the last rows only look at the same few places in GM, again and again."""
    places, scalar = set(), False
    for row in rows[-_POLL_WINDOW:]:
        if row.op.kind in DATA:
            if row.op.kind != LOAD and (row.op.kind != SCALAR or row.dst):
                return False
            scalar = scalar or row.op.kind == SCALAR
            if span := row.gm:
                places.add((span.array, span.start))
    return scalar and 0 < len(places) <= 64
