"""Memory is bytes: the arrays in GM, and one array for each space of a core, with a mark on every undefined bit."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ascendlab.machine import patterns
from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import GM, UB, Chip
from ascendlab.machine.isa import Instruction, Span

POISON = 0xFF
"""Fresh memory holds this byte, which is NaN in every float type. As a mark it says that all its bits are undefined."""


class Watcher:
    """While it is `alert`, it is shown each result, before the result can overwrite its sources."""

    alert = False

    def computed(self, instruction: Instruction, sources: list[Array], result: Array, marks: Array | None) -> None: ...


@lru_cache(maxsize=16)
def _filled(byte: int, nbytes: int) -> memoryview:
    return memoryview(bytes([byte]) * nbytes)


class Store:
    """The bytes and the marks of one space."""

    def __init__(self, nbytes: int) -> None:
        self.clean, self.poison = _filled(0, nbytes), _filled(POISON, nbytes)
        self.mark_bytes = bytearray(self.poison)
        self.data_view, self.mark_view = memoryview(bytearray(self.poison)), memoryview(self.mark_bytes)
        self.data, self.marks = np.asarray(self.data_view), np.asarray(self.mark_view)


@dataclass(slots=True)
class View:
    """Ready-made slices for all the bytes from an operand's start to its end."""

    values: Any
    data: memoryview
    marks: memoryview
    clean: memoryview
    """What `marks` holds if every bit is defined, and below, if none is."""
    poison: memoryview
    store: Store


class Stores(dict[int, Store]):
    """A memory is made when it is first used."""

    def __init__(self, chip: Chip) -> None:
        self._chip = chip

    def __missing__(self, space: int) -> Store:
        return self.setdefault(space, Store(self._chip.spaces[space].nbytes))


class Views(dict[Span, View]):
    """Tiles reuse addresses, so the view of each local operand is made once."""

    def __init__(self, stores: dict[int, Store]) -> None:
        self._stores = stores

    def __missing__(self, span: Span) -> View:
        if len(self) > 16_384:
            self.clear()
        store = self._stores[span.space]
        data, marks = store.data_view[span.start : span.end], store.mark_view[span.start : span.end]
        values = None if span.pattern else np.frombuffer(data, span.dtype.numpy)
        view = self[span] = View(values, data, marks, store.clean[: len(data)], store.poison[: len(data)], store)
        return view


class Memory:
    """What one core can reach."""

    def __init__(self, chip: Chip, gm: list[Array]) -> None:
        self.gm = gm
        """Each array's bytes, shared by all cores."""
        self.gm_data = [array.data for array in gm]
        self.stores = Stores(chip)
        self.views = Views(self.stores)
        self.watcher = Watcher()

    @property
    def ub(self) -> Array:
        return self.stores[UB].data

    def wipe(self) -> None:
        """Make this the memory of a new core."""
        for store in self.stores.values():
            store.data.fill(POISON)
            store.marks.fill(POISON)

    def _bytes(self, span: Span) -> Array:
        return self.gm[span.array] if span.space == GM else self.stores[span.space].data

    def read(self, span: Span) -> Array:
        """The operand's elements. Those that lie outside memory are poison."""
        if span.space != GM and not span.pattern and not span.legal_range:
            return self.views[span].values
        return _take(self._bytes(span), span, POISON).view(span.dtype.numpy)

    def write(self, span: Span, values: Array) -> None:
        """Store the operand's elements. Those that lie outside memory are dropped."""
        _put(self._bytes(span), span, np.ascontiguousarray(values, span.dtype.numpy).view(span.dtype.bits))

    def all_defined(self, span: Span) -> bool:
        """True only if every element is defined. It may say False for a gap between them: `read_marks` is exact."""
        if span.legal_range:
            return False
        view = self.views[span]
        return view.store.mark_bytes.startswith(view.clean, span.start)

    def read_marks(self, span: Span) -> Array:
        """One unsigned integer per element, with a bit set for each undefined bit.

        What lies outside the legal range counts as defined: it has been reported once already.
        """
        marks = _take(self.stores[span.space].marks, span, 0)
        if span.legal_range:
            addresses, (low, high) = span.addresses(), span.legal_range
            marks = np.where((addresses >= low) & (addresses < high), marks, 0).astype(marks.dtype)
        return marks

    def write_marks(self, span: Span, marks: Array | None) -> None:
        """`marks` is as from `read_marks`, or a truth value per element, or None for all defined."""
        if marks is None:
            if self.all_defined(span):
                return
            marks = np.zeros(span.count, span.dtype.bits)
        elif marks.dtype == bool:
            marks = np.negative(marks, dtype=span.dtype.bits)  # -1 has every bit set
        _put(self.stores[span.space].marks, span, marks)


def _slice(store: Array, span: Span) -> Array | None:
    """The operand as a NumPy view, if it is one and lies inside `store`."""
    if span.start < 0 or span.end > len(store):
        return None
    if not span.pattern:
        return store[span.start : span.end].view(span.dtype.bits)
    if isinstance(span.pattern, patterns.Matrix):
        return matrix_view(store, span.start, span.pattern, span.dtype.bits)
    if rows := patterns.as_rows(span.pattern):
        shape = rows.number, rows.length // rows.size
        return np.ndarray(shape, span.dtype.bits, store, span.start, (rows.pitch, rows.size))
    return None


@lru_cache(maxsize=1024)
def _loops(matrix: patterns.Matrix, scale: int) -> tuple[tuple[int, ...], tuple[int, ...], int]:
    loops = matrix.rows.loops + matrix.columns.loops
    reach = sum((turns - 1) * stride for turns, stride in loops) + matrix.size
    return tuple(turns for turns, _ in loops), tuple(stride * scale for _, stride in loops), reach * scale


def matrix_view(store: Array, start: int, matrix: patterns.Matrix, dtype: np.dtype) -> Array | None:
    """A view with an axis for each loop, padding included, if that fits. `store` may be a shadow of wider items."""
    scale = dtype.itemsize // matrix.size
    shape, strides, reach = _loops(matrix, scale)
    fits = 0 <= start * scale <= store.nbytes - reach
    return np.ndarray(shape, dtype, store, start * scale, strides) if fits else None


def unpadded(view: Array, matrix: patterns.Matrix) -> Array:
    return view.reshape(matrix.rows.padded, -1)[: matrix.rows.length, : matrix.columns.length]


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
        return (unpadded(view, span.pattern) if type(span.pattern) is patterns.Matrix else view).reshape(-1)
    elements, indexes, inside = _elements(store, span)
    if inside.all():
        return elements[indexes]
    found = np.full(len(indexes) * span.dtype.size, outside, np.uint8).view(span.dtype.bits)
    found[inside] = elements[indexes[inside]]
    return found


def _put(store: Array, span: Span, bits: Array) -> None:
    view = _slice(store, span)
    if view is not None and view.size == bits.size:
        view[...] = bits.reshape(view.shape)
    else:
        elements, indexes, inside = _elements(store, span)
        elements[indexes[inside]] = bits[inside]
