"""Memory is bytes: the arrays in GM, and one core's UB with a mark on every undefined bit."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ascendlab.machine.dtypes import Array
from ascendlab.machine.origins import Origins
from ascendlab.machine.patterns import Rows
from ascendlab.machine.trace import UB, Span

POISON = 0xFF
"""Fresh UB holds this byte, which is NaN in every float type. As a mark it says that all eight bits are undefined."""


@dataclass(slots=True)
class View:
    """Ready-made slices for a plain UB operand. Tiles reuse addresses, so each is made once."""

    values: Array
    data: memoryview
    marks: memoryview
    clean: memoryview
    poison: memoryview


class Views(dict[Span, View]):
    def __init__(self, data: Array, marks: bytearray) -> None:
        self._data, self._marks = data, memoryview(marks)
        self._clean, self._poison = memoryview(bytes(len(marks))), memoryview(bytes([POISON]) * len(marks))

    def __missing__(self, span: Span) -> View:
        if len(self) > 4096:
            self.clear()
        data, marks = self._data[span.start : span.end], self._marks[span.start : span.end]
        size = len(marks)
        view = self[span] = View(data.view(span.dtype.numpy), data.data, marks, self._clean[:size], self._poison[:size])
        return view


class Memory:
    """What one core can reach."""

    def __init__(self, ub_bytes: int, gm: list[Array]) -> None:
        self.gm = gm
        """Each array's bytes, shared by all cores."""
        self.gm_data = [array.data for array in gm]
        self.ub = np.full(ub_bytes, POISON, np.uint8)
        self.marks = bytearray([POISON]) * ub_bytes
        self.mark_array = np.frombuffer(self.marks, np.uint8)
        self.views = Views(self.ub, self.marks)
        self.origins = Origins(ub_bytes)

    def wipe(self) -> None:
        """Make this a new core's UB."""
        self.ub.fill(POISON)
        self.mark_array.fill(POISON)
        self.origins = Origins(len(self.ub))

    def read(self, span: Span) -> Array:
        """The operand's elements. Those that lie outside memory are poison."""
        if span.array == UB and not span.pattern and not span.window:
            return self.views[span].values
        return _take(self.ub if span.array == UB else self.gm[span.array], span, POISON).view(span.dtype.numpy)

    def write(self, span: Span, values: Array) -> None:
        """Store the operand's elements. Those that lie outside memory are dropped."""
        bits = np.ascontiguousarray(values, span.dtype.numpy).view(span.dtype.bits)
        _put(self.ub if span.array == UB else self.gm[span.array], span, bits)

    def all_defined(self, span: Span) -> bool:
        """A quick test that may miss: it looks at the gaps of a strided operand too."""
        return not span.window and self.marks.startswith(self.views[span].clean, span.start)

    def read_marks(self, span: Span) -> Array:
        """One unsigned integer per element, with a bit set for each undefined bit.

        What strays from its buffer counts as defined: it has been reported once already.
        """
        marks = _take(self.mark_array, span, 0)
        if span.window:
            addresses = span.addresses()
            marks = np.where((addresses >= span.window[0]) & (addresses < span.window[1]), marks, 0).astype(marks.dtype)
        return marks

    def write_marks(self, span: Span, marks: Array | None) -> None:
        """`marks` is as from `read_marks`, or a truth value per element, or None for all defined."""
        if marks is None:
            marks = np.zeros(span.count, span.dtype.bits)
        elif marks.dtype == bool:
            marks = marks.astype(span.dtype.bits) * np.iinfo(span.dtype.bits).max
        _put(self.mark_array, span, marks)


def _slice(store: Array, span: Span) -> Array | None:
    """The operand as a NumPy view, if it is one and lies inside `store`."""
    pattern = span.pattern
    if span.start < 0 or span.end > len(store):
        return None
    if not pattern:
        return store[span.start : span.end].view(span.dtype.bits)
    if isinstance(pattern, Rows):
        return as_strided(store[span.start :], (pattern.number, pattern.length), (pattern.pitch, 1)).view(
            span.dtype.bits
        )
    return None


def _elements(store: Array, span: Span) -> tuple[Array, Array, Array]:
    """`store` as elements, the operand's indexes into them, and which of those exist."""
    size = span.dtype.size
    skew = span.start % size
    elements = store[skew : skew + max(0, len(store) - skew) // size * size].view(span.dtype.bits)
    indexes = span.addresses() // size
    return elements, indexes, (indexes >= 0) & (indexes < len(elements))


def _take(store: Array, span: Span, outside: int) -> Array:
    view = _slice(store, span)
    if view is not None:
        return view.reshape(-1)
    elements, indexes, inside = _elements(store, span)
    if inside.all():
        return elements[indexes]
    found = np.full(len(indexes) * span.dtype.size, outside, np.uint8).view(span.dtype.bits)
    found[inside] = elements[indexes[inside]]
    return found


def _put(store: Array, span: Span, bits: Array) -> None:
    view = _slice(store, span)
    if view is not None:
        view[...] = bits.reshape(view.shape)
    else:
        elements, indexes, inside = _elements(store, span)
        elements[indexes[inside]] = bits[inside]
