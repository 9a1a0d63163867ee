"""A number for each element of a cube core's memories, which moves with the element."""

import numpy as np

from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import Chip
from ascendlab.machine.isa import Span
from ascendlab.machine.memory import matrix_view, unpadded
from ascendlab.machine.patterns import Axis, Matrix, Rows

PLACE = 36
"""The low bits of a tag, which hold the element's place in its copy's source."""


class Tags:
    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self._shadows: dict[int, dict[int, Array]] = {}
        """By space, and then by the size of an element."""

    def _view(self, span: Span) -> tuple[Array, Matrix, Array | None]:
        size, matrix, shadows = span.dtype.size, span.pattern, self._shadows.setdefault(span.space, {})
        if size not in shadows:
            shadows[size] = np.zeros(self._chip.spaces[span.space].nbytes // size, np.int64)
        if not isinstance(matrix, Matrix):
            number, length, pitch, _ = matrix if isinstance(matrix, Rows) else (1, span.end - span.start, 0, size)
            matrix = Matrix(Axis.of(number, pitch), Axis.of(length // size, size), size)
        return shadows[size], matrix, matrix_view(shadows[size], span.start, matrix, shadows[size].dtype)

    def read(self, span: Span) -> Array:
        shadow, matrix, view = self._view(span)
        return shadow.take(span.addresses() // matrix.size, mode="clip") if view is None else unpadded(view, matrix)

    def write(self, span: Span, tags: Array) -> None:
        shadow, matrix, view = self._view(span)
        if tags.size != span.count:  # a load that adds padding
            tags = np.zeros(span.count, np.int64)
        if view is None or view.size != tags.size:
            shadow.put(span.addresses() // matrix.size, tags, mode="clip")
        else:
            view[...] = tags.reshape(view.shape)
        for size, other in self._shadows[span.space].items():
            if other is not shadow:
                other[max(span.start, 0) // size : span.end // size] = 0
