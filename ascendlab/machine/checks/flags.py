"""The rules of flags: one wait for each set, and no wait that S itself keeps from ever ending."""

from collections import defaultdict
from typing import NoReturn

from ascendlab.machine.checks import hints
from ascendlab.machine.checks.gm_races import READ, WRITE, History
from ascendlab.machine.checks.race_reports import report_race
from ascendlab.machine.errors import Halt
from ascendlab.machine.hardware import MTE1, PIPES, M, S
from ascendlab.machine.interval_map import IntervalMap
from ascendlab.machine.isa import BARRIER, BARRIER_ALL, DATA, SET, SYNC_ALL, Flag, Who
from ascendlab.machine.state import CoreState
from ascendlab.machine.trace import NEVER
from ascendlab.wording import commas, tr

_QUEUE_DEPTH = 32
"""The instructions that can wait for MTE1 or for M. When either queue is full, S stops."""


class FlagCheck:
    """Finds each flag that is set twice in program order, and each deadlock within one core."""

    def __init__(self, core: CoreState) -> None:
        self._core = core
        self.excused: set[Flag | None] = set()
        """Flags that a finding explains already."""
        self._seen = 0
        self._balances: defaultdict[Flag, int] = defaultdict(int)
        """Sets less waits, in program order."""
        self._held: defaultdict[tuple[int, int], IntervalMap[History]] = defaultdict(lambda: IntervalMap(History()))
        """By space and array, the held rows that touch each stretch."""

    def check_while_held(self, row: int) -> None:
        """Look at a row that S issues while some pipe is stuck at a wait."""
        core = self._core
        this, held = core.rows[row], core.ordering.held
        kind = this.op.kind
        self._catch_up(row)
        if kind == SET and this.flag and self._balances[this.flag] > 0:
            self._set_twice(row)
        elif kind in (BARRIER_ALL, SYNC_ALL) or (kind == BARRIER and this.pipe == S and this.args[0] in held):
            self.deadlock(
                tr("the end of the kernel") if this.op.name == "end" else tr("line {line}", line=core.line_of(row))
            )
        elif kind in DATA and this.pipe == S:
            self._check_scalar_access(row)
        elif this.pipe in (MTE1, M) and this.pipe in held and len(held[this.pipe].behind) >= _QUEUE_DEPTH:
            self.deadlock(
                tr("line {line}, which finds {pipe}'s queue full,", line=core.line_of(row), pipe=PIPES[this.pipe])
            )

    def _catch_up(self, row: int) -> None:
        """Take note of the rows before `row`. This is put off until a pipe is stuck, which in most kernels is never."""
        for index in range(self._seen, row):
            other = self._core.rows[index]
            if other.flag:
                self._balances[other.flag] += 1 if other.op.kind == SET else -1
            elif other.op.run and self._is_held(index):
                for span, kind in ((other.dst, WRITE), *((source, READ) for source in other.srcs)):
                    for cell in self._held[span.space, span.array].under(span) if span else ():
                        accesses, lane = cell.accesses.setdefault(kind, {}), (self._core.index, other.pipe)
                        first, _ = accesses.get(lane, (index, index))
                        accesses[lane] = first if self._is_held(first) else index, index
        self._seen = row

    def _is_held(self, row: int) -> bool:
        return self._core.trace.late.get(row) == NEVER

    def _check_scalar_access(self, row: int) -> None:
        """It may need an instruction that is stuck."""
        core, this = self._core, self._core.rows[row]
        mine, kinds = (this.dst, (READ, WRITE)) if this.dst else (this.srcs[0], (WRITE,))
        cells = self._held[mine.space, mine.array].under(mine)
        clashing = (rows for cell in cells for kind in kinds for rows in cell.accesses.get(kind, {}).values())
        for other in sorted({other for rows in clashing for other in rows if self._is_held(other)}):
            if core.auto_sync:
                self.deadlock(tr("{name} on line {line}", name=this.op.name, line=core.line_of(row)))
            report_race(core, row, other, mine)

    def set_again(self, row: int) -> None:
        """The flag was up already. Around a stuck pipe rows run out of order, and `check_while_held` judges instead."""
        if row not in self._core.trace.late and not self._core.ordering.held:
            self._set_twice(row)

    def _set_twice(self, row: int) -> None:
        rows = self._core.rows
        flag = rows[row].flag
        earlier = next(i for i in range(row - 1, -1, -1) if rows[i].flag == flag and rows[i].op.kind == SET)
        self.excused.add(flag)
        finding = self._core.report(
            "flag-misuse",
            tr("{flag} is set twice with no wait between", flag=flag),
            tr(
                "wait for the flag before setting it again, or use another id: pipe.fetch_event_id gives one that no "
                "queue holds."
            ),
            tr("A flag is one bit, so the second set is lost and the device may hang."),
            row=row,
            other=Who(self._core.index, earlier),
        )
        self._core.log.about_flags.add((flag, id(finding)))

    def deadlock(self, needed_by: str) -> NoReturn:
        core, held = self._core, self._core.ordering.held
        row, flag, _ = min(held.values())
        stuck = commas(
            [tr("{pipe} at line {line}", pipe=PIPES[pipe], line=core.line_of(each.wait)) for pipe, each in held.items()]
        )
        core.report(
            "deadlock",
            tr("{pipe} waits for {flag}, which is never set in time", pipe=PIPES[flag.target], flag=flag),
            hints.for_deadlock(core.launch, Who(core.index, row)),
            tr(
                "Stuck: {stuck}; {needed_by} needs that work done. The device would hang until it times out.",
                stuck=stuck,
                needed_by=needed_by,
            ),
            row=row,
        )
        raise Halt
