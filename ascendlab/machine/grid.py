"""All the cores of one launch."""

from collections.abc import Callable

import numpy as np

from ascendlab.machine.checks import final_checks
from ascendlab.machine.checks.non_finite import NonFinite
from ascendlab.machine.core import Core, Shared, current
from ascendlab.machine.cube_core import CubeCore
from ascendlab.machine.dtypes import Array
from ascendlab.machine.errors import Halt, Stop
from ascendlab.machine.findings import Finding
from ascendlab.machine.hardware import Chip, S, Task
from ascendlab.machine.intervals import of_indexes
from ascendlab.machine.isa import BARRIER_ALL, SYNC_ALL, Instruction, Op
from ascendlab.machine.memory import Memory
from ascendlab.machine.ordering import merged
from ascendlab.machine.sites import Sites
from ascendlab.machine.trace import ArrayInfo, CoreTrace, Trace
from ascendlab.wording import commas, language, ntr, speaking, tr

KEPT_INPUT_BYTES = 4 * 2**20
"""A launch whose arrays come to no more than this keeps a copy of them, so that it can be replayed."""
END, SYNC = Op("end", BARRIER_ALL), Op("sync_all", SYNC_ALL)


class Grid:
    """Runs a kernel once on each core, and leaves the trace. A mistake that halts one core does not stop the others."""

    def __init__(
        self, kernel: str, task: Task, blocks: int, arrays: list[ArrayInfo], gm: list[Array], chip: Chip,
        *, auto_sync: bool, warm: bool, limit: int,
    ) -> None:  # fmt: skip
        sites = Sites()
        cores = [CoreTrace(chip.kinds[kind], halted=True) for kind in task.kinds * blocks]
        self.trace = Trace(kernel, chip, warm, arrays, sites.table, cores, task=task)
        if sum(array.nbytes for array in arrays) <= KEPT_INPUT_BYTES:
            self.trace.inputs = [array.tobytes() for array in gm]
        self._gm, self._shared = gm, Shared(self.trace, sites, auto_sync, limit)
        self.doubts = self._shared.counters.doubts
        self._spare: dict[str, Memory] = {}
        """By kind of core, the memory of one that has ended."""
        self._non_finite: list[NonFinite] = []

    def run(self, body: Callable[[Core], None]) -> list[Finding]:
        """Returns the findings in order of first occurrence."""
        shared = self._shared
        try:
            with speaking(language()):  # looked up once, and not for each message
                shared.scheduler.run(len(self.trace.cores), lambda index: self._run_core(index, body))
        except Stop:
            pass
        finally:
            self._spare.clear()
            shared.forget_decoded()
        shared.data_cache.settle()
        shared.counters.finish()
        shared.wrong_core.finish()
        for check in self._non_finite:
            check.finish()
        shared.gm_races.finish()
        return shared.log.finished()

    def _run_core(self, index: int, body: Callable[[Core], None]) -> None:
        trace = self.trace.cores[index]
        if memory := self._spare.pop(trace.kind.name, None):
            memory.wipe()
        make = CubeCore if trace.kind.name == "cube" else Core
        core = make(index, self._shared, memory or Memory(self.trace.chip, self._gm))
        current.set(core)
        try:
            with np.errstate(all="call", under="ignore", call=core.non_finite.on_fault):
                body(core)
                core.issue(Instruction(END, S, core.site))
            final_checks.check_flags(core, core.flags.excused)
            final_checks.check_registers(core)
            trace.halted = False
        except Halt:
            pass
        finally:
            core.names.settle()
            while core.at_end:
                core.at_end.pop()()
            core.end_turn()
            if core.non_finite.stored:
                self._non_finite.append(core.non_finite)
            self._spare[trace.kind.name] = core.memory
            core.close()


def sync_all(core: Core, members: int) -> None:
    """Block until the first `members` cores have all finished their work and come here."""
    shared, row = core.shared, len(core.rows)
    core.issue(Instruction(SYNC, S, core.site, args=(members,)))
    come = shared.meetings.setdefault(members, {})
    come[core.index] = core.ordering.signal(S, row)
    if len(come) == members:
        del shared.meetings[members]
    if not core.block_until(lambda: len(come) == members):
        _report_absent(core, [index for index in range(members) if index not in come])
        raise Halt
    if core.index == 0:  # the first to go on does this for all
        come[0] = merged(come.values())
        shared.data_cache.settle()
        if members == len(core.launch.cores):
            shared.gm_races.forget()
    core.ordering.hear(come[0])


def _report_absent(core: Core, absent: list[int]) -> None:
    """A core that a mistake of its own has halted has a finding already, which also explains who waits for it."""
    waiting = {index for come in core.shared.meetings.values() for index in come}
    halted = {index for index, each in enumerate(core.launch.cores) if each.halted} - waiting
    if absent := [index for index in absent if index not in halted and not (halted and index in waiting)]:
        names = commas(
            [
                f"{a}" if b == a + 1 else tr("{first} to {last}", first=a, last=b - 1)
                for a, b in of_indexes(np.array(absent))
            ]
        )
        core.report(
            "deadlock",
            ntr(
                "sync_all waits for every core, and core {names} will never come",
                "sync_all waits for every core, and cores {names} will never come",
                len(absent),
                names=names,
            ),
            tr("every core, an idle one too, must call sync_all the same number of times."),
            tr("The device would hang until it times out."),
            row=len(core.rows) - 1,
        )
