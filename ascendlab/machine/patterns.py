"""Which bytes an operand covers when it is not one plain stretch."""

from functools import lru_cache, reduce
from math import prod
from typing import NamedTuple

import numpy as np

from ascendlab.machine import intervals
from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import BLOCK


class Form(NamedTuple):
    """The lanes that a vector instruction works on: the same for all its operands."""

    width: int
    """Lanes in a repeat."""
    repeats: int
    mask: int
    """Bit j enables lane j of every repeat."""
    stop: int
    """Lanes from here on, counted across repeats, are off."""

    @staticmethod
    def counting(count: int, width: int) -> "Form":
        return Form(width, -(-count // width), (1 << width) - 1, count)

    @property
    def active(self) -> int:
        """The lanes that are on, in all repeats together."""
        whole, rest = divmod(self.stop, self.width)
        return whole * self.mask.bit_count() + (self.mask & ((1 << rest) - 1)).bit_count()


class Lanes(NamedTuple):
    """A vector operand. Strides are in bytes, from start to start."""

    form: Form
    size: int
    block_stride: int
    repeat_stride: int


class Rows(NamedTuple):
    """A strided copy's operand: `number` rows of `length` bytes, `pitch` bytes from start to start."""

    number: int
    length: int
    pitch: int
    size: int


class Pieces(NamedTuple):
    """An operand that is given by a list of addresses: `length` bytes at each of `starts`, in that order."""

    starts: tuple[int, ...]
    length: int
    size: int

    @property
    def number(self) -> int:
        return len(self.starts)


class Axis(NamedTuple):
    """The rows or the columns of a matrix, as nested loops. The loops may run past `length`, into padding."""

    length: int
    loops: tuple[tuple[int, int], ...]
    """For each loop, outermost first: its turns, and its stride in bytes."""

    @staticmethod
    def of(length: int, stride: int, *inner: tuple[int, int]) -> "Axis":
        """The outermost loop has this stride, and as many turns as `length` needs."""
        return Axis(length, ((-(-length // prod(turns for turns, _ in inner)), stride), *inner))

    @property
    def padded(self) -> int:
        return prod(turns for turns, _ in self.loops)

    def offsets(self) -> Array:
        steps = (np.arange(turns) * stride for turns, stride in self.loops)
        return reduce(np.add.outer, steps).ravel()[: self.length]


class Matrix(NamedTuple):
    """A cube operand, used row by row. An element's offset is that of its row plus that of its column."""

    rows: Axis
    columns: Axis
    size: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.length, self.columns.length

    @property
    def transposed(self) -> "Matrix":
        return Matrix(self.columns, self.rows, self.size)


Pattern = Lanes | Rows | Pieces | Matrix


class Grouping(NamedTuple):
    """How a reduction gathers its lanes into results."""

    form: Form
    lanes: int
    """Lanes to a result, or 0 for a single result."""
    layout: str = "v"
    """The slots of a result: "v" for its value and "i" for its index."""
    in_turn: bool = False
    """Whether the repeats are added one after another rather than as a tree."""
    saturates: bool = False

    def arrange(self, active: Array, fill: float) -> Array:
        """The active lanes' values as one row per result, with `fill` in the lanes that are off."""
        total = self.form.repeats * self.form.width
        lanes = self.lanes or total
        if len(active) == total:
            return active.reshape(-1, lanes)
        every = np.full(total, fill, active.dtype)
        every[positions(self.form)] = active
        return every.reshape(-1, lanes)[_groups_in_use(self.form, lanes)]


@lru_cache(maxsize=128)
def _groups_in_use(form: Form, lanes: int) -> Array:
    return np.unique(positions(form) // lanes)


def as_lanes(pattern: Pattern | None, count: int, size: int, width: int) -> Lanes:
    """An operand's lanes: its own, or those of `count` contiguous elements."""
    return pattern if isinstance(pattern, Lanes) else Lanes(Form.counting(count, width), size, BLOCK, width * size)


@lru_cache(maxsize=128)
def positions(form: Form) -> Array:
    """`repeat * width + lane` of each active lane, in order."""
    packed = np.frombuffer(form.mask.to_bytes(form.mask.bit_length() // 8 + 1, "little"), np.uint8)
    lanes = np.flatnonzero(np.unpackbits(packed, bitorder="little")[: form.width])
    every = (np.arange(form.repeats)[:, None] * form.width + lanes).ravel()
    return every[every < form.stop]


def _starts(pattern: Rows | Pieces) -> Array:
    return np.array(pattern.starts) if isinstance(pattern, Pieces) else np.arange(pattern.number) * pattern.pitch


@lru_cache(maxsize=128)
def offsets(pattern: Pattern) -> Array:
    """The byte offset of each element from the operand's start, in the order of use."""
    if isinstance(pattern, Matrix):
        return np.add.outer(pattern.rows.offsets(), pattern.columns.offsets()).ravel()
    if not isinstance(pattern, Lanes):
        return (_starts(pattern)[:, None] + np.arange(0, pattern.length, pattern.size)).ravel()
    repeat, lane = np.divmod(positions(pattern.form), pattern.form.width)
    block, within = np.divmod(lane * pattern.size, BLOCK)
    return repeat * pattern.repeat_stride + block * pattern.block_stride + within


@lru_cache(maxsize=256)
def as_rows(pattern: Pattern) -> Rows | None:
    """The same elements as evenly spaced rows that do not overlap, if they are such. NumPy can view those in place."""
    if not isinstance(pattern, Lanes):
        return pattern if isinstance(pattern, Rows) else None
    width, repeats, mask, stop = pattern.form
    length = mask.bit_count() * pattern.size
    from_lane_0 = mask == (1 << mask.bit_count()) - 1
    if from_lane_0 and stop == repeats * width and pattern.block_stride == BLOCK and pattern.repeat_stride >= length:
        return Rows(repeats, length, pattern.repeat_stride, pattern.size)
    return None


@lru_cache(maxsize=256)
def runs(pattern: Pattern) -> list[intervals.Interval]:
    """The stretches of bytes covered, in order of address."""
    if isinstance(pattern, Matrix):
        lines, along = sorted(pattern[:2], key=lambda axis: axis.loops[-1][1] == pattern.size)
        pieces = np.array(intervals.merge_arrays(along.offsets(), along.offsets() + pattern.size))
        return intervals.merge_arrays(*(np.add.outer(lines.offsets(), ends).ravel() for ends in pieces.T))
    starts, length = (
        (offsets(pattern), pattern.size) if isinstance(pattern, Lanes) else (_starts(pattern), pattern.length)
    )
    return intervals.merge_arrays(starts, starts + length)


def extent(pattern: Pattern) -> int:
    """Bytes from the operand's start to the end of its last element."""
    if isinstance(pattern, Rows):
        return (pattern.number - 1) * pattern.pitch + pattern.length
    covered = runs(pattern)
    return covered[-1][1] if covered else 0
