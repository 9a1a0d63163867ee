"""Data that is stored in one layout, or at one pitch, and read as another. Most such mistakes stay in bounds.

Each element of L1, L0A and L0B carries a tag: the copy that brought it in, and its place in that copy's source. An Mmad
looks at the tags along k. Padding may hold anything, so what it finds is reported only if a Fixpipe takes it out.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ascendlab.machine import patterns
from ascendlab.machine.checks import layout_reports
from ascendlab.machine.checks.layout_reports import Copy, Fault
from ascendlab.machine.checks.tags import PLACE, Tags
from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import GM, L0A, L0B, L0C, L1, M
from ascendlab.machine.isa import Instruction, Span
from ascendlab.machine.patterns import Matrix, Pieces
from ascendlab.machine.state import CoreState

_FRACTAL = 1024
"""Bytes in a fractal of L0C."""


class Step(NamedTuple):
    """Where in its matrix an operand of one Mmad lies, in elements."""

    copy: Copy
    first: int
    along_k: int
    k: int

    def goes_on_from(self, last: "Step") -> bool:
        return self.copy.array == last.copy.array and self.first == last.first + last.along_k * last.k


@dataclass
class Product:
    """The sums that a chain of Mmads has left in L0C."""

    row: int
    span: Span
    pitch: int
    """Rows from one column of fractals to the next."""
    starts: list[Step | None]
    steps: list[Step | None]
    """The two operands of its first Mmad, and of its last."""
    faults: list[Fault] = field(default_factory=list)


class Layouts:
    def __init__(self, core: CoreState) -> None:
        self._core, self._tags = core, Tags(core.chip)
        self._copies: dict[int, Copy] = {}
        """By row. A tag holds that row plus 1, so that 0 is for padding and constants."""
        self._products: dict[int, Product] = {}
        """By fractal of L0C."""

    def follow(self, instruction: Instruction, row: int) -> None:
        """Look at an instruction just before it runs."""
        dst, src = instruction.dst, instruction.srcs[0] if instruction.srcs else None
        if instruction.pipe == M:
            return self._multiply(instruction, row)
        if src and src.space == L0C:
            self._take_out(src, row)
        if not dst or dst.space not in (L1, L0A, L0B):
            return None
        if src and isinstance(src.pattern, Pieces):  # a load that wraps round has a layout of the kernel's own choice
            src = None
        if src and src.space == L1:
            self._tags.write(dst, self._tags.read(src))
        else:
            self._tags.write(dst, self._new_tags(dst, src, row) if src else np.zeros(dst.count, np.int64))

    def _new_tags(self, dst: Span, src: Span, row: int) -> Array:
        size, matrix = src.dtype.size, src.pattern
        if src.space != GM:  # a result from L0C is a new matrix
            assert isinstance(matrix, Matrix)
            self._copies[row] = Copy(row, dst, -row, 0, matrix.columns.length)
            return np.arange(src.count) + ((row + 1) << PLACE)
        known = isinstance(matrix, Matrix) and len(matrix.rows.loops) == 1
        pitch = matrix.rows.loops[0][1] // size if known and isinstance(matrix, Matrix) else 0
        self._copies[row] = Copy(row, dst, src.array, src.start // size, pitch)
        places = patterns.offsets(matrix) // size if matrix else np.arange(src.count)
        places = places + ((row + 1) << PLACE)
        if isinstance(matrix, Matrix) and dst.count > src.count:
            return np.pad(places.reshape(matrix.shape), ((0, 0), (0, (dst.count - src.count) // matrix.rows.length)))
        return places if dst.count == src.count else np.zeros(dst.count, np.int64)

    def _multiply(self, instruction: Instruction, row: int) -> None:
        dst, (m, n, k, *_) = instruction.dst, instruction.args[0]
        assert dst and isinstance(dst.pattern, Matrix)
        steps, faults = [], []
        for side, (span, lines) in enumerate(zip(instruction.srcs, (m, n))):
            step, fault = self._look_along_k(span, side, lines, k, row)
            steps.append(step)
            faults += [fault] if fault else []
        product = Product(row, dst, dst.pattern.rows.length, steps, steps, faults)
        earlier = self._products.get(dst.start // _FRACTAL)
        if earlier and instruction.srcs[-1].space == L0C:
            if n > 16 and earlier.pitch != product.pitch and earlier.span.end > dst.start + product.pitch * 64:
                product.faults.append(layout_reports.other_pitch(self._core, row, earlier.row))
            elif earlier.span.start == dst.start:
                product.starts = earlier.starts
                product.faults = earlier.faults or faults or self._compare_steps(earlier, steps, row)
        self._products.update(dict.fromkeys(range(dst.start // _FRACTAL, dst.end // _FRACTAL), product))

    def _look_along_k(self, span: Span, side: int, lines: int, k: int, row: int) -> tuple[Step | None, Fault | None]:
        """Each row of A and each column of B must be one stretch of its matrix, and all must cover the same k."""
        assert isinstance(span.pattern, Matrix)
        tags = self._tags.read(span).reshape(span.pattern.shape)
        tags = (tags.T if side else tags)[:lines]
        first, memory = int(tags[0, 0]), self._core.memory
        copy, along_k = self._copies.get((first >> PLACE) - 1), int(tags[0, min(1, k - 1)]) - first
        marks = None
        if not memory.all_defined(span):
            marks = memory.read_marks(span).reshape(span.pattern.shape) != 0
            marks = (marks.T if side else marks)[:lines]
        if copy and copy.pitch and along_k in (1, copy.pitch) and (marks is None or not marks.any()):
            across = copy.pitch + 1 - along_k
            if np.array_equal(tags, np.add.outer(np.arange(lines) * across + first, np.arange(k) * along_k)):
                return Step(copy, copy.first + first % (1 << PLACE), along_k, k), None
        return None, layout_reports.examine(self._core, self._copies, row, side, tags, marks)

    def _compare_steps(self, earlier: Product, steps: list[Step | None], row: int) -> list[Fault]:
        """If one operand goes on along k, the other must not jump to some other part of the same copy."""
        for side in (0, 1):
            start, last, now = earlier.starts[side], earlier.steps[side], steps[side]
            others_last, others = earlier.steps[1 - side], steps[1 - side]
            if not (start and last and now and others_last and others and others.goes_on_from(others_last)):
                continue
            if now.copy is last.copy and not now.goes_on_from(last) and now.first not in (start.first, last.first):
                places = last.first, now.first, last.k, now.along_k
                return [layout_reports.wrong_step(self._core, row, side, now.copy, *places)]
        return []

    def _take_out(self, span: Span, row: int) -> None:
        assert isinstance(span.pattern, Matrix)
        rows, columns = span.pattern.rows.offsets(), span.pattern.columns.offsets()[::16]
        product = self._products.get(span.start // _FRACTAL)
        if not product:
            return
        offset, column_bytes = span.start - product.span.start, product.pitch * 64
        if len(columns) > 1 and offset + column_bytes < product.span.end - product.span.start:
            strays = columns[1] % column_bytes or span.start + columns[-1] >= product.span.end
            if strays and columns[1] != column_bytes:
                return layout_reports.report(self._core, layout_reports.other_pitch(self._core, row, product.row), span)
        lines = (
            (offset % column_bytes + rows) // 64,
            offset // column_bytes * 16 + np.arange(span.pattern.columns.length),
        )
        for fault in product.faults:
            if fault.lines is None or np.isin(lines[fault.side], fault.lines).any():
                return layout_reports.report(self._core, fault, span)
