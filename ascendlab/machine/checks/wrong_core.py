"""Huawei's headers compile a call to nothing on the kind of core that lacks its unit, so one source serves both."""

from ascendlab.machine.hardware import GM, S, V
from ascendlab.machine.isa import DATA, Instruction, Who
from ascendlab.machine.state import CoreState, FindingLog
from ascendlab.wording import tr


class WrongCore:
    """Skips such calls too, and reports each line that no core of the right kind has run."""

    def __init__(self, log: FindingLog) -> None:
        self._log = log
        self._skipped: dict[int, tuple[Who, str]] = {}
        """By site, the first core to skip a call there, and the call's name."""

    def skips(self, core: CoreState, instruction: Instruction) -> bool:
        kind, flag = core.trace.kind, instruction.flag
        spans = [span for span in (instruction.dst, *instruction.srcs) if span and span.space != GM]
        cubes = [span.space for span in spans if span.space in core.chip.kinds["cube"].spaces]
        if cubes and instruction.pipe in (S, V) and instruction.op.kind in DATA:
            name, memory = core.trace.name_at(len(core.rows) - 1), core.chip.spaces[cubes[0]].name
            core.rows.pop()
            hint = tr("a cube core and a vector core exchange data through GM only: write it out, and load it into UB.")
            core.halt(
                "bad-route",
                tr("{name} works only on UB, and is given a tensor in {memory}", name=name, memory=memory),
                hint,
            )
        pipes = flag.event if flag else (instruction.pipe,)
        if all(pipe in kind.pipes for pipe in pipes) and all(span.space in kind.spaces for span in spans):
            return False
        core.one_offs += 1
        works = instruction.op.kind in DATA and (instruction.pipe != S or instruction.dst)
        if works or (not instruction.dst and not core.launch.task.cubes):
            row = len(core.rows) - 1
            self._skipped.setdefault(instruction.site, (Who(core.index, row), core.trace.name_at(row)))
        return True

    def finish(self) -> None:
        """The first such line is the finding, since the rest have the same cause."""
        trace = self._log.trace
        ran = {(row.site, core.kind) for core in trace.cores if self._skipped for row in core.rows}
        for site, (who, name) in self._skipped.items():
            mine = trace.cores[who.core].kind
            other = next(kind for kind in trace.chip.kinds.values() if kind != mine)
            if (site, other) in ran or any(core.halted for core in trace.cores if core.kind == other):
                continue
            test = "ascend_is_aic()" if other.name == "cube" else "ascend_is_aiv()"
            hint = tr("move it to the branch of {test}.", test=test)
            if other.name not in trace.task.kinds:
                alone = "AIC_ONLY" if other.name == "cube" else "AIV_ONLY"
                hint = tr(
                    "this launch has no {noun}: give the kernel the type {alone}, or MIX_AIC_1_2 for both.",
                    noun=other.noun,
                    alone=alone,
                )
            self._log.report(
                "bad-route",
                tr("{name} is work for a cube core, and only vector cores come to it", name=name)
                if other.name == "cube"
                else tr("{name} is work for a vector core, and only cube cores come to it", name=name),
                hint,
                tr(
                    "On a {noun} the call is compiled to nothing, so the device would skip it without a word.",
                    noun=mine.noun,
                ),
                who, site, key=mine,
            )  # fmt: skip
