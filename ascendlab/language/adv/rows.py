"""Steps that treat each row alike, for the library calls over rows.

Sums and products work on floats, and reductions on halves too. `values` has one element for each row, side by side.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ascendlab.language import operands
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.casts import cast
from ascendlab.language.basic.picking import GatherMaskParams, gather_mask
from ascendlab.language.basic.rearrange import BROADCAST, brcb, duplicate
from ascendlab.language.basic.reductions import whole_reduce_max, whole_reduce_min, whole_reduce_sum
from ascendlab.language.enums import ReduceOrder, RoundMode
from ascendlab.language.params import BinaryRepeatParams, BrcbRepeatParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import enter
from ascendlab.machine.dtypes import float32
from ascendlab.machine.hardware import BLOCK, REPEAT
from ascendlab.wording import tr

LANES, PER_BLOCK, MOST_REPEATS = 64, 8, 255
Operation = Callable[..., None]
_NEUTRAL = {v.add: 0.0, v.mul: 1.0, v.maximum: float("-inf"), v.minimum: float("inf")}


class Rows(NamedTuple):
    height: int
    pitch: int
    columns: int
    """The elements of each row that are not padding."""

    @property
    def size(self) -> int:
        return self.height * self.pitch

    def passes(self, per_pass: int) -> list[tuple[int, "Rows"]]:
        """The first row of each pass, and its rows."""
        firsts = range(0, self.height, per_pass)
        return [(first, self._replace(height=min(per_pass, self.height - first))) for first in firsts]


def convert(dst: LocalTensor, src: LocalTensor, count: int) -> None:
    if dst.dtype is not src.dtype:
        cast(dst, src, RoundMode.CAST_NONE, count)
    elif dst.addr != src.addr:
        v.adds(dst, src, 0.0, count)


def as_float(tensor: LocalTensor, room: LocalTensor, count: int) -> LocalTensor:
    """The tensor itself if it holds floats, or else its copy in `room`."""
    if tensor.dtype is float32:
        return tensor
    convert(room, tensor, count)
    return room


def spread(dst: LocalTensor, values: LocalTensor, count: int, pitch: int) -> None:
    """Fill each row with its value."""
    core, name = enter(), tr("a library call")
    for row in range(count):
        target = operands.local(core, name, dst[row * pitch], pitch)
        v.issue(core, BROADCAST, target, (operands.local(core, name, values[row], 1, align=1),), (pitch,))


def pack_rows(dst: LocalTensor, src: LocalTensor, rows: Rows) -> None:
    """The rows one after another, without their padding."""
    gather_mask(dst, src, 7, True, rows.columns, GatherMaskParams(1, rows.height, rows.pitch * src.dtype.size // BLOCK))


def _pieces(rows: Rows, type_size: int = 4) -> Iterator[tuple[int, int, int, int, bool]]:
    """Cover the rows with few instructions: each one's row, column, lanes and repeats, and if its repeats go down."""
    width = REPEAT // type_size
    if rows.columns <= rows.height * width and rows.pitch * type_size // BLOCK <= 255:  # the longest repeat stride
        for row, some in rows.passes(MOST_REPEATS):
            for column in range(0, rows.columns, width):
                yield row, column, min(width, rows.columns - column), some.height, True
        return
    whole, rest = divmod(rows.columns, width)
    for row in range(rows.height):
        for first in range(0, whole, MOST_REPEATS):
            yield row, first * width, width, min(MOST_REPEATS, whole - first), False
        if rest:
            yield row, whole * width, rest, 1, False


def apply_by_blocks(
    operation: Operation, dst: LocalTensor, src: LocalTensor, values: LocalTensor, room: LocalTensor, rows: Rows
) -> None:
    """dst = operation(src, its row's value). Each value fills a block of `room`, which a stride of 0 stretches."""
    brcb(room, values, -(-rows.height // 8), BrcbRepeatParams(1, 8))
    for row, column, lanes, repeats, down in _pieces(rows._replace(columns=rows.pitch)):
        at, step = row * rows.pitch + column, rows.pitch // PER_BLOCK if down else 8
        strides = BinaryRepeatParams(1, 1, 0, step, step, int(down))
        operation(dst[at], src[at], room[row * PER_BLOCK], lanes, repeats, strides)


def fold_rows(operation: Operation, src: LocalTensor, room: LocalTensor | None, rows: Rows) -> tuple[LocalTensor, Rows]:
    """Fold each row into one repeat of `room`, or without it into its own first repeat."""
    width, per_block = REPEAT // src.dtype.size, BLOCK // src.dtype.size
    folded = Rows(rows.height, width if room else rows.pitch, width)
    if room:
        duplicate(room, _NEUTRAL[operation], folded.size)
    else:
        room, src, rows = src, src[width], rows._replace(columns=rows.columns - width)
    for row, column, lanes, repeats, down in _pieces(rows, src.dtype.size):
        target, own, theirs = room[row * folded.pitch], folded.pitch // per_block, rows.pitch // per_block
        strides = BinaryRepeatParams(1, 1, 1, *((own, theirs, own) if down else (0, 8, 0)))
        operation(target, src[row * rows.pitch + column], target, lanes, repeats, strides)
    return room, folded


def reduce_rows(
    operation: Operation, values: LocalTensor, src: LocalTensor, room: LocalTensor | None, rows: Rows
) -> None:
    """Each row's sum for `v.add`, or its `v.maximum` or `v.minimum`. Rows longer than a repeat are first folded."""
    if rows.columns * src.dtype.size > REPEAT:
        src, rows = fold_rows(operation, src, room, rows)
    stride = rows.pitch * src.dtype.size // BLOCK
    for row, some in rows.passes(MOST_REPEATS):
        arguments = values[row], src[row * rows.pitch], rows.columns, some.height, 1, 1, stride
        if operation is v.add:
            whole_reduce_sum(*arguments)
        else:
            (whole_reduce_max if operation is v.maximum else whole_reduce_min)(*arguments, ReduceOrder.ORDER_ONLY_VALUE)


def apply_by_columns(
    operation: Operation, dst: LocalTensor, src: LocalTensor, weights: LocalTensor, rows: Rows
) -> None:
    """Each row of dst = operation(that row of src, weights)."""
    for start in range(0, rows.size, rows.pitch):
        operation(dst[start], src[start], weights, rows.columns)


def sum_rows(sums: LocalTensor, src: LocalTensor, rows: Rows) -> None:
    """Each row's sum, with no scratch: a row's later pieces of 64 are added onto its first."""
    stride = rows.pitch // PER_BLOCK
    step = MOST_REPEATS if stride <= 255 else 1  # a longer row is more than a repeat stride can span
    strides = BinaryRepeatParams(1, 1, 1, *[stride if step > 1 else 0] * 3)
    for row, some in rows.passes(step):
        head = src[row * rows.pitch]
        for column in range(LANES, rows.columns, LANES):
            v.add(head, head[column], head, min(LANES, rows.columns - column), some.height, strides)
    reduce_rows(v.add, sums, src, src, rows._replace(columns=min(rows.columns, LANES)))


def reciprocal_root(dst: LocalTensor, variances: LocalTensor, epsilon: float, room: LocalTensor, count: int) -> None:
    """1 / sqrt(variance + epsilon), by a division, since `rsqrt` is not accurate enough."""
    v.adds(dst, variances, epsilon, count)
    v.sqrt(dst, dst, count)
    duplicate(room, 1.0, count)
    v.div(dst, room, dst, count)
