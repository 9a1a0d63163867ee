"""A cube core. It has the rules of any core, and a few of its own about L0C."""

from ascendlab.machine.checks.layouts import Layouts
from ascendlab.machine.core import Core, Shared
from ascendlab.machine.errors import Halt
from ascendlab.machine.hardware import FIX, GM, L0C, M, S, V
from ascendlab.machine.isa import Instruction, Span
from ascendlab.machine.memory import Memory
from ascendlab.machine.patterns import Matrix
from ascendlab.wording import tr

_UNIT = 1024
"""Unit flags are kept for each fractal of L0C."""
_LARGE_ENOUGH = 10
"""The chip keeps the next Mmad behind one that has this many whole fractals."""


class CubeCore(Core):
    def __init__(self, index: int, shared: Shared, memory: Memory) -> None:
        super().__init__(index, shared, memory)
        self._layouts = Layouts(self)
        self._handed_over: dict[int, int] = {}
        """For each fractal of L0C, the last row to flip its unit flag: an Mmad if it is full, and a Fixpipe if not."""

    def _move(self, instruction: Instruction, row: int) -> None:
        pipe, dst = instruction.pipe, instruction.dst
        if pipe in (S, V):
            self.shared.wrong_core.skips(self, instruction)
        if instruction.op.unit_flag:
            self._follow_unit_flags(instruction, row)
        if instruction.op.name == "fixpipe" and dst and dst.space == GM:
            self.ordering.order(FIX, FIX, row)  # the call opens with a barrier of its own
        self._layouts.follow(instruction, row)
        super()._move(instruction, row)
        if pipe == M:
            m, n = instruction.args[0][:2]
            if (m // 16) * (n // 16) >= _LARGE_ENOUGH:
                self.ordering.order(M, M, row + 1)

    def _follow_unit_flags(self, instruction: Instruction, row: int) -> None:
        """An Mmad waits until each of its fractals is empty, and a Fixpipe until each is full."""
        pipe, span = instruction.pipe, instruction.dst if instruction.pipe == M else instruction.srcs[0]
        assert span
        fractals = _fractals(span)
        flips = {self._handed_over.get(fractal, -1) for fractal in fractals}
        if any((flip >= 0 and self.rows[flip].pipe == M) == (pipe == M) for flip in flips):
            self._report_stuck(pipe, row)
        if (last := max(flips, default=-1)) >= 0:
            self.trace.follows[row] = last
            self.ordering.order(pipe, self.rows[last].pipe, last + 1)
        if instruction.op.unit_flag == 3:
            self._handed_over.update(dict.fromkeys(fractals, row))

    def _report_stuck(self, pipe: int, row: int) -> None:
        message = tr("this mmad waits for a part of L0C that no fixpipe with unit_flag 3 has emptied")
        if pipe == FIX:
            message = tr("this fixpipe waits for a part of L0C that no mmad with unit_flag 3 has filled")
        hint = tr("use 2 on each K step but the last, and 3 on the last and on a fixpipe that reads the whole result.")
        self.report("deadlock", message, hint, tr("The device would hang until it times out."), row=row)
        raise Halt

    def close(self) -> None:
        super().close()
        del self._layouts


def _fractals(span: Span) -> set[int]:
    assert span.space == L0C and isinstance(span.pattern, Matrix)
    return {fractal for start, end in span.own_runs() for fractal in range(start // _UNIT, -(-end // _UNIT))}
