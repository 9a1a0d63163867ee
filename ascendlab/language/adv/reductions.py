"""Reductions of a matrix along one axis. The scratch sizes, and the steps of `sum` and `mean`, are Huawei's.

Its sizes for `mean` and `reduce_xor_sum` can be less than its own steps need. Here they are large enough.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ascendlab.language import catalog
from ascendlab.language.adv.checked import Checked, forms
from ascendlab.language.adv.functions import xor
from ascendlab.language.adv.host import TilingError, TmpFactor, TmpSize, dimensions, is_half, one_of, up, whole
from ascendlab.language.adv.rows import LANES, Operation, Rows, fold_rows, reduce_rows
from ascendlab.language.adv.steps import convert
from ascendlab.language.basic import masks
from ascendlab.language.basic import reductions as basic
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.casts import cast
from ascendlab.language.basic.rearrange import brcb
from ascendlab.language.enums import ReduceOrder, ReducePattern, RoundMode
from ascendlab.language.numbers import count_of
from ascendlab.language.params import BrcbRepeatParams, Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import DataType, as_dtype, float16, float32, int16, uint8
from ascendlab.machine.hardware import BLOCK, REPEAT
from ascendlab.wording import later, tr


@dataclass
class SumParams(Params):
    """`outter` rows of `n` elements, each padded to `inner`, which is whole blocks."""

    _aggregate = True
    outter: int = 1
    inner: int = 0
    n: int = 0


@dataclass
class MeanParams(Params):
    """As `SumParams`."""

    _aggregate = True
    outter: int = 1
    inner: int = 0
    n: int = 0


def _partial_sums(n: int, type_size: int) -> int:
    """The bytes for a sum of each repeat."""
    return up(-(-whole("n", n, 1) * type_size // REPEAT) * type_size, BLOCK)


@catalog.host("(n, type_size, reuse_source, max_value, min_value)", cpp="GetSumMaxMinTmpSize")
def sum_tmp_size(n: int, type_size: int, reuse_source: bool = False) -> TmpSize:
    """For rows of `n` elements."""
    is_half(type_size)
    return TmpSize(*[_partial_sums(n, type_size)] * 2)


@catalog.host("(n, type_size, sum_size, reuse_source, max_value, min_value)", cpp="GetMeanMaxMinTmpSize")
def mean_tmp_size(n: int, type_size: int, sum_size: int, reuse_source: bool = False) -> TmpSize:
    """For rows of `n` elements, summed in a type of `sum_size` bytes."""
    if is_half(type_size) < is_half(sum_size):
        raise TilingError(tr("A mean of floats cannot be summed in half."))
    copy = 4 * up(whole("n", n, 1), 16) if sum_size > type_size else 0
    return TmpSize(*[copy + _partial_sums(n, sum_size)] * 2)


@catalog.host("(type_size, live_nodes, extra_bytes)", cpp="GetMeanTmpBufferFactorSize")
def mean_tmp_factor(type_size: int) -> TmpFactor:
    """The most scratch, as a multiple of the source's size."""
    return TmpFactor(1, 0)


def _tree_sum(dst: LocalTensor, src: LocalTensor, n: int, room: LocalTensor) -> None:
    """Sum each repeat, and then those sums, until one is left."""
    width = REPEAT // src.dtype.size
    masks.set_mask_count()
    while n > width:
        basic.whole_reduce_sum(room, src, n, 1, 1, 1, 8)
        src, n = room, -(-n // width)
    basic.whole_reduce_sum(dst, src, n, 1, 1, 1, 8)
    masks.set_mask_norm()


def _sum_rows(
    name: str, dst: LocalTensor, src: LocalTensor, params: SumParams | MeanParams, temp: LocalTensor | None,
    acc_type: DataType | None = None,
) -> None:  # fmt: skip
    with Checked(name, temp, dst) as call:
        call.types(v.FLOATS, dst, src)
        is_mean, wide = name == "adv.mean", as_dtype(acc_type or src.dtype)
        message = later("{call} cannot sum {dtype} in {wide}", call=call.name, dtype=src.dtype, wide=wide)
        call.require(
            wide in (src.dtype, float32), message, later("sum in the source's type, or in float32."), "bad-dtype"
        )
        shape = call.read(params, MeanParams if is_mean else SumParams)
        rows = call.rows(src, shape.outter, shape.inner, shape.n)
        nbytes = mean_tmp_size(rows.columns, src.dtype.size, wide.size).min_value
        room = call.begin([(dst, rows.height)], [(src, rows.size)], nbytes // 4).reinterpret_cast(wide)
        for row in range(rows.height):
            if wide is src.dtype:
                _tree_sum(dst[row], src[row * rows.pitch], rows.columns, room)
                continue
            total = room[up(rows.columns, 16)]
            _tree_sum(total, convert(room, src[row * rows.pitch], rows.columns), rows.columns, total)
            v.muls(total, total, 1 / rows.columns, 1)
            _tree_sum(dst[row], convert(room.reinterpret_cast(float16), total, 1), 1, total)  # it can write unaligned
        if is_mean and wide is src.dtype:
            v.muls(dst, dst, 1 / rows.columns, rows.height)


_UNUSED = "bool isReuseSource = false, bool isBasicBlock = false"


@catalog.library(*forms(f"T, int32_t reduceDim = -1, {_UNUSED}", "dst, src, TMP, params"), name="sum")
def sum_of_rows(dst: LocalTensor, src: LocalTensor, params: SumParams, temp_buffer: LocalTensor | None = None) -> None:
    """The sum of each row, added as a tree."""
    _sum_rows("adv.sum", dst, src, params, temp_buffer)


@catalog.library(*forms(f"T, typename acc_type = T, {_UNUSED}, int32_t reduceDim = -1", "dst, src, TMP, params"))
def mean(
    dst: LocalTensor, src: LocalTensor, params: MeanParams, temp_buffer: LocalTensor | None = None,
    acc_type: DataType | None = None,
) -> None:  # fmt: skip
    """The mean of each row. With an `acc_type` of float32, a sum of halves cannot overflow."""
    _sum_rows("adv.mean", dst, src, params, temp_buffer, acc_type)


def _below(n: int) -> int:
    """The largest power of 2 that is less than n, or 1."""
    return 1 << max((n - 1).bit_length() - 1, 0)


def _down_columns(operation: Operation, dst: LocalTensor, src: LocalTensor, room: LocalTensor, rows: Rows) -> None:
    """Fold the later rows onto the earlier ones, until one is left."""
    height, pitch = rows.height, rows.pitch
    while height > 1:
        kept = _below(height)
        paired = (height - kept) * pitch
        operation(room, src, src[kept * pitch], paired)
        if src.addr != room.addr and height < 2 * kept:
            convert(room[paired], src[paired], kept * pitch - paired)
        src, height = room, kept
    convert(dst, src, rows.columns)


def _product(dst: LocalTensor, src: LocalTensor, columns: int, room: LocalTensor, block: LocalTensor) -> None:
    """No instruction multiplies neighbours, so the last eight factors are each spread over a block."""
    fold_rows(v.mul, src, room, Rows(1, up(columns, 8), columns))
    for target in (block, room):
        v.mul(room, room, room[32], 32)
        v.mul(room, room, room[16], 16)
        v.mul(target, room, room[8], 8)
        if target is block:
            brcb(room, block, 1, BrcbRepeatParams(1, 8))
    basic.whole_reduce_max(dst, room, 1, 1, 1, 1, 8, ReduceOrder.ORDER_ONLY_VALUE)


def _along_rows(
    operation: Operation, dst: LocalTensor, src: LocalTensor, room: LocalTensor, rows: Rows, reuse: bool
) -> None:
    lines = [src[row * rows.pitch] for row in range(rows.height)]
    if operation is v.mul:
        for row, line in enumerate(lines):
            _product(dst[row], line, rows.columns, room, line if reuse else room[LANES])
    elif src.dtype is uint8:
        room = room.reinterpret_cast(float16)
        results, one = room[rows.pitch], rows._replace(height=1)
        for row, line in enumerate(lines):
            reduce_rows(operation, results[row], convert(room, line, rows.columns), None, one)
        convert(dst, results, rows.height)
    else:
        reduce_rows(operation, dst, src, None if reuse else room, rows)


def _scratch_bytes(operation: Operation, first: int, last: int, size: int, by_rows: bool, reuse: bool) -> int:
    if not by_rows:
        return 0 if reuse else _below(first) * up(last * size, BLOCK)
    if size == 1:
        return 2 * up(last, BLOCK) + first * BLOCK
    folded = _below(last + (first == 1))
    if operation is v.mul:
        return REPEAT + (0 if reuse else 4 * max(folded, 8) + first * BLOCK)
    if reuse or last * size <= (REPEAT if operation is v.add else BLOCK):
        return 0
    return first * (4 * folded if operation is v.add else BLOCK if last * size < REPEAT else REPEAT)


def _reduction(word: str, operation: Operation, types: tuple[DataType, ...], meaning: str) -> None:
    def function(
        dst: LocalTensor, src: LocalTensor, src_shape: Sequence[int], pattern: ReducePattern = ReducePattern.AR,
        temp_buffer: LocalTensor | None = None, src_inner_pad: bool = True, is_reuse_source: bool = False,
    ) -> None:  # fmt: skip
        with Checked(f"adv.reduce_{word}", temp_buffer, dst) as call:
            call.types(types, dst, src)
            hint = later("AR reduces each row of a (rows, columns) matrix, and RA each column.")
            is_matrix = hasattr(src_shape, "__len__") and len(src_shape) == 2
            call.require(is_matrix, later("the shape of {call} must be two lengths"), hint)
            message = later("{call} takes only AR or RA as a pattern")
            call.require(pattern in (ReducePattern.AR, ReducePattern.RA), message, hint)
            first, last = (count_of(call.core, each, call.name) for each in src_shape)
            message = later("{call} is given the empty shape ({first}, {last})", call=call.name, first=first, last=last)
            call.require(first and last, message, later("skip an empty tile."))
            size, by_rows = src.dtype.size, pattern == ReducePattern.AR
            rows = call.rows(src, first, up(last, BLOCK // size) if src_inner_pad else last, last)
            floats = _scratch_bytes(operation, first, last, size, by_rows, is_reuse_source) // 4
            results = first if by_rows else last
            room = (call.begin([(dst, results)], [(src, rows.size)], floats) or src).reinterpret_cast(src.dtype)
            masks.set_mask_norm()
            if by_rows:
                _along_rows(operation, dst, src, room, rows, is_reuse_source)
            elif size == 1:  # two bytes at a time
                dst, src, room = (each.reinterpret_cast(int16) for each in (dst, src, room))
                in_pairs = Rows(first, rows.pitch // 2, -(-last // 2))
                _down_columns(v.bitwise_or if word == "any" else v.bitwise_and, dst, src, room, in_pairs)
            else:
                _down_columns(operation, dst, src, room, rows)
            if word == "mean":
                v.muls(dst, dst, 1 / (last if by_rows else first), results)

    def tmp_size(
        shape: Sequence[int], dtype: DataType, pattern: ReducePattern, inner_pad: bool = True,
        reuse_source: bool = False,
    ) -> TmpSize:  # fmt: skip
        """`shape` is without the padding."""
        first, last = (whole(later("a length"), each, 1) for each in dimensions("shape", shape, "rows columns"))
        if pattern not in (ReducePattern.AR, ReducePattern.RA) or not inner_pad:
            raise TilingError(tr("These chips reduce only padded rows, with the pattern AR or RA."))
        size, by_rows = one_of(types, dtype).size, pattern == ReducePattern.AR
        return TmpSize(*[_scratch_bytes(operation, first, last, size, by_rows, reuse_source)] * 2)

    function.__doc__ = f"{meaning}.\n\nEach row is padded to whole blocks. `is_reuse_source` lets it overwrite src."
    operands = "dst, src, TMP, ascendlab::List<2> src_shape, src_inner_pad"
    catalog.library(*forms("T, typename pattern, is_reuse_source", operands), name=f"reduce_{word}")(function)
    form = "(shape, dtype, pattern, inner_pad, reuse_source, max_value, min_value)"
    catalog.host(form, cpp=f"GetReduce{word.title()}MaxMinTmpSize", name=f"reduce_{word}_tmp_size")(tmp_size)


_reduction("sum", v.add, (float32,), "The sum of each row of floats for `ReducePattern.AR`, or of each column for `RA`")
_reduction("mean", v.add, (float32,), "The mean of each row or column of floats")
_reduction("prod", v.mul, (float32,), "The product of each row or column of floats")
_reduction("max", v.maximum, v.FLOATS, "The largest value of each row or column")
_reduction("min", v.minimum, v.FLOATS, "The smallest value of each row or column")
_reduction("any", v.maximum, (float32, uint8), "Whether each row or column of 0s and 1s has a 1")
_reduction("all", v.minimum, (float32, uint8), "Whether each row or column of 0s and 1s has no 0")


@catalog.host("(shape, type_size, reuse_source, max_value, min_value)", cpp="GetReduceXorSumMaxMinTmpSize")
def reduce_xor_sum_tmp_size(shape: Sequence[int], type_size: int, reuse_source: bool = False) -> TmpSize:
    """The least and the most scratch for a source of this shape."""
    if type_size != 2:
        raise TilingError(tr("type_size must be 2 (int16), not {type_size!r}.", type_size=type_size))
    count = up(whole("count", math.prod(shape), 1), 32)
    return TmpSize(*[(2 if reuse_source else 3) * max(2 * count, REPEAT)] * 2)


@catalog.library(*forms("T, is_reuse_source", "dst, src0, src1, TMP, count"))
def reduce_xor_sum(
    dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: int, temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:  # fmt: skip
    """dst[0] = the sum of src0 ^ src1, worked out in float and saturated to int16."""
    with Checked("adv.reduce_xor_sum", temp_buffer, dst) as call:
        call.types((int16,), dst, src0, src1)
        n = count_of(call.core, count, call.name)
        call.require(n, later("{call} is given no elements"), later("skip an empty tile."))
        wide = up(n, 8)
        room = call.begin([(dst, 1)], [(src0, n), (src1, n)], n if is_reuse_source else wide + -(-n // 2))
        differing = src1 if is_reuse_source else room[wide].reinterpret_cast(int16)
        xor(differing, src0, src1, [room.reinterpret_cast(int16)], n)
        _tree_sum(room, convert(room, differing, n), n, room)
        cast(dst, room, RoundMode.CAST_ROUND, 1)
