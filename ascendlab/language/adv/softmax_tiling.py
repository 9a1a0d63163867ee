"""The host functions of the SoftMax family, with Huawei's numbers. All axes of a shape but the last are rows."""

from collections.abc import Sequence
from math import prod
from typing import Any

from ascendlab.language import catalog
from ascendlab.language.adv.host import TilingError, TmpSize, is_half, whole
from ascendlab.language.adv.tilings import SoftMaxTiling
from ascendlab.wording import later, tr


def _sizes(stem: str, parameters: str) -> Any:
    """Declare the two C++ functions that each return one half of a `TmpSize`."""
    least = catalog.host(f"({parameters}) -> min_value", cpp=f"Get{stem}MinTmpSize")
    most = catalog.host(f"({parameters}) -> max_value", cpp=f"Get{stem}MaxTmpSize")
    return lambda function: least(most(function))


def _matrix(shape: Sequence[int]) -> tuple[int, int]:
    if not hasattr(shape, "__len__") or not len(shape):
        raise TilingError(tr("shape must have at least one axis, and is {shape!r}.", shape=shape))
    *others, k = (whole(later("each axis of shape"), size, 1) for size in shape)
    return prod(others), k


def _per_block(type_size: int) -> int:
    return 16 if is_half(type_size) else 8


def _rows_in(stack_bytes: int, row_bytes: int, m: int) -> int:
    if whole("stack_bytes", stack_bytes) < row_bytes:
        message = tr(
            "The scratch must hold one row, which takes {row_bytes:,} bytes, and has {stack_bytes:,}.",
            row_bytes=row_bytes, stack_bytes=stack_bytes,
        )  # fmt: skip
        raise TilingError(message)
    return min(stack_bytes // row_bytes, m)


def in_groups(rows: int, m: int, unit: int = 8) -> int:
    """A pass that cannot take all m rows takes whole groups, if one fits."""
    return rows - rows % unit if unit < rows < m else rows


def _without_tail(rows: int, m: int, k: int) -> int:
    """For the shape of a basic block: groups of 8 rows that divide m, halved until a pass is under 256 repeats."""
    if rows > 8 and not m % 8 and not k % 64:
        rows = max(each for each in range(8, rows + 1, 8) if not m % each)
        while rows > 1 and rows * k >= 256 * 64:
            rows //= 2
    return rows


def _tiling(m: int, k: int, per_block: int, rows: int) -> Any:
    passes, tail = divmod(m, rows)
    return SoftMaxTiling(
        m, k, whole(later("the number of elements"), m * k), m, per_block, m * per_block, rows, k, rows * k,
        rows, per_block, rows * per_block, passes, tail, tail * k, tail * per_block,
    )  # fmt: skip


def _usual_tiling(shape: Sequence[int], type_size: int, stack_bytes: int, row_bytes: int) -> Any:
    m, k = _matrix(shape)
    rows = _without_tail(in_groups(_rows_in(stack_bytes, row_bytes, m), m), m, k)
    return _tiling(m, k, _per_block(type_size), rows)


@_sizes("SoftMax", "shape, type_size, reuse_source")
@_sizes("LogSoftMax", "shape, type_size, reuse_source")
def softmax_tmp_size(shape: Sequence[int], type_size: int, reuse_source: bool = False) -> TmpSize:
    m, k = _matrix(shape)
    row = 4 * (_per_block(type_size) + k + 64)
    return TmpSize(row, m * row)


@catalog.host("(shape, type_size, stack_bytes, LogSoftMaxTiling& tiling)", cpp="LogSoftMaxTilingFunc")
@catalog.host("(shape, type_size, stack_bytes, SoftMaxTiling& tiling)", cpp="SoftMaxTilingFunc")
def softmax(shape: Sequence[int], type_size: int, stack_bytes: int) -> Any:
    return _usual_tiling(shape, type_size, stack_bytes, softmax_tmp_size(shape, type_size).min_value)


@catalog.host("(const SoftMaxTiling& tiling, int64_t type_size = 2) -> bool", cpp="IsBasicBlockInSoftMax")
def is_basic_block_in_softmax(tiling: Any, type_size: int = 2) -> bool:
    return not tiling.tail_m and not tiling.src_k % 64 and 8 * _per_block(type_size) <= tiling.src_k < 2048


@_sizes("SoftMaxGrad", "shape, type_size, is_front, reuse_source")
def softmax_grad_tmp_size(
    shape: Sequence[int], type_size: int, is_front: bool = False, reuse_source: bool = False
) -> TmpSize:
    m, k = _matrix(shape)
    row = 4 * (64 + (32 + 3 * k if is_half(type_size) else k + (8 if is_front else 16)))
    return TmpSize(row, m * row)


@catalog.host("(shape, type_size, stack_bytes, SoftMaxTiling& tiling, is_front)", cpp="SoftMaxGradTilingFunc")
def softmax_grad(shape: Sequence[int], type_size: int, stack_bytes: int, is_front: bool = False) -> Any:
    return _usual_tiling(shape, type_size, stack_bytes, softmax_grad_tmp_size(shape, type_size, is_front).min_value)


@_sizes("SoftMaxFlash", "shape, type_size, is_update, reuse_source")
def softmax_flash_tmp_size(
    shape: Sequence[int], type_size: int, is_update: bool = False, reuse_source: bool = False
) -> TmpSize:
    """To update rows of fewer than 40 elements, the steps here need more than Huawei's."""
    m, k = _matrix(shape)
    row = 4 * max(4 * _per_block(type_size) + 2 * k, 72 + k)
    return TmpSize(row, m * row) if is_update else softmax_tmp_size(shape, type_size)


@catalog.host("(shape, type_size, stack_bytes, SoftMaxTiling& tiling, is_update)", cpp="SoftMaxFlashTilingFunc")
def softmax_flash(shape: Sequence[int], type_size: int, stack_bytes: int, is_update: bool = False) -> Any:
    return _usual_tiling(shape, type_size, stack_bytes, softmax_flash_tmp_size(shape, type_size, is_update).min_value)


def _flash_row(k: int, type_size: int, sum_size: int, basic: bool) -> int:
    """The bytes of scratch for one row."""
    block, copy = _per_block(sum_size), k if is_half(type_size) else 0
    if basic:
        return 4 * (block + copy + (128 if k == 1024 else 64))
    return 4 * ((2 * block if copy else block) + copy + 64)


@_sizes("SoftMaxFlashV2", "shape, type_size, sum_size, is_update, basic_block, packed")
def softmax_flash_v2_tmp_size(
    shape: Sequence[int], type_size: int, sum_size: int, is_update: bool = False, basic_block: bool = False,
    packed: bool = False,
) -> TmpSize:  # fmt: skip
    """`sum_size` is the size of a sum or a maximum. `packed` goes with `SOFTMAX_OUTPUT_WITHOUT_BRC`."""
    m, k = _matrix(shape)
    basic = basic_block and not k % 64
    least = min(_per_block(type_size), m) if packed else 8 if basic else 1
    even, most = basic and not m % 8, m
    while even and most * k >= 256 * 64:
        most //= 2
    return TmpSize(least * _flash_row(k, type_size, sum_size, basic), most * _flash_row(k, type_size, sum_size, even))


_FLASH = "shape, type_size, sum_size, stack_bytes, SoftMaxTiling& tiling, is_update, basic_block"


@catalog.host(f"({_FLASH}, packed)", cpp="SoftMaxFlashV2TilingFunc")
def softmax_flash_v2(
    shape: Sequence[int], type_size: int, sum_size: int, stack_bytes: int, is_update: bool = False,
    basic_block: bool = False, packed: bool = False,
) -> Any:  # fmt: skip
    m, k = _matrix(shape)
    basic = basic_block and not k % 64 and not m % 8
    rows = _rows_in(stack_bytes, _flash_row(k, type_size, sum_size, basic), m)
    rows = in_groups(_without_tail(rows, m, k) if basic else rows, m, _per_block(type_size) if packed else 8)
    return _tiling(m, k, _per_block(sum_size), rows)


@catalog.host(
    "(shape, type_size, sum_size, max_value, min_value, is_update, basic_block)", cpp="GetSoftMaxFlashV3MaxMinTmpSize"
)
def softmax_flash_v3_tmp_size(
    shape: Sequence[int], type_size: int, sum_size: int, is_update: bool = False, basic_block: bool = False
) -> TmpSize:
    m, k = _matrix(shape)
    row = 4 * (5 * _per_block(sum_size) + 2 * k + 64)
    return TmpSize(row, m * row)


@catalog.host(f"({_FLASH})", cpp="SoftMaxFlashV3TilingFunc")
def softmax_flash_v3(
    shape: Sequence[int], type_size: int, sum_size: int, stack_bytes: int, is_update: bool = False,
    basic_block: bool = False,
) -> Any:  # fmt: skip
    m, k = _matrix(shape)
    rows = _rows_in(stack_bytes, softmax_flash_v3_tmp_size(shape, type_size, sum_size).min_value, m)
    return _tiling(m, k, _per_block(sum_size), in_groups(rows, m))
