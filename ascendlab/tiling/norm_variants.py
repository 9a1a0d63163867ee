"""The tilings of LayerNorm's gradients, and of the norms over other axes than the last."""

import struct
from collections.abc import Sequence
from typing import Any

from ascendlab.language import catalog
from ascendlab.language.adv import tilings
from ascendlab.language.adv.host import LARGEST_SCRATCH
from ascendlab.tiling.base import TilingError, TmpSize, as_float32, dimensions, is_half, up, whole
from ascendlab.tiling.norms import check_rows, check_stack, in_three_arrays, work_arrays
from ascendlab.wording import later, tr

_SIZES = "(shape, type_size, reuse_source, max_value, min_value)"
_TILING = "(shape, stack_bytes, type_size, reuse_source, {}Tiling& tiling)"


def _rows(shape: Sequence[int], type_size: int) -> tuple[int, int]:
    b, s, h, origin_h = dimensions("shape", shape, "b s h origin_h")
    is_half(type_size)
    check_rows(b * s, h, origin_h, type_size)
    return b * s, h


def _gradient_arrays(type_size: int, reuse_source: bool) -> list[str]:
    """The work arrays of Huawei's LayerNormGrad, in order."""
    names = tilings.GRADIENT_ARRAYS
    return names if is_half(type_size) else [*names[:3], names[5]] if reuse_source else names[:6]


@catalog.host(_SIZES, cpp="GetLayerNormGradMaxMinTmpSize")
def layernorm_grad_tmp_size(shape: Sequence[int], type_size: int, reuse_source: bool = False) -> TmpSize:
    """`shape` is (b, s, h, origin_h). The sizes are for B * S rows and for H rows, the smaller first."""
    rows, h = _rows(shape, type_size)
    row_bytes = len(_gradient_arrays(type_size, reuse_source)) * h * type_size
    return TmpSize(min(rows, h) * row_bytes, whole(LARGEST_SCRATCH, max(rows, h) * row_bytes))


@catalog.host(_TILING.format("LayerNormGrad"), cpp="GetLayerNormGradNDTilingInfo")
def layernorm_grad(shape: Sequence[int], stack_bytes: int, type_size: int, reuse_source: bool = False) -> Any:
    """`shape` is (b, s, h, origin_h). The rows that fit are rounded **up** to 8, or for half to 16."""
    (rows, h), arrays = _rows(shape, type_size), _gradient_arrays(type_size, reuse_source)
    check_stack(stack_bytes, 4 * len(arrays) * h)
    per_pass = up(int(stack_bytes) // (4 * len(arrays) * h), 32 // type_size)
    length, (passes, tail) = per_pass * h, divmod(rows, per_pass)
    once, twice = struct.unpack("2I", struct.pack("2f", 1 / shape[3], 2 / shape[3]))
    return tilings.LayerNormGradTiling(
        int(stack_bytes), *map(int, shape), length, per_pass, passes, tail * h, tail,
        **{f"{name}_pos": place * length for place, name in enumerate(arrays)},
        **{f"{name}_size": length for name in tilings.GRADIENT_ARRAYS},
        last_dim_value_back=once, last_dim_value_back_mul_two=twice,
    )  # fmt: skip


@catalog.host(_SIZES, cpp="GetLayerNormGradBetaMaxMinTmpSize")
def layernorm_grad_beta_tmp_size(shape: Sequence[int], type_size: int, reuse_source: bool = False) -> TmpSize:
    """`shape` is (b, s, h, origin_h)."""
    rows, h = _rows(shape, type_size)
    least = (16 if is_half(type_size) else 8) * h
    return TmpSize(least, whole(LARGEST_SCRATCH, rows * least))


@catalog.host(_TILING.format("LayerNormGradBeta"), cpp="GetLayerNormGradBetaNDTilingInfo")
def layernorm_grad_beta(shape: Sequence[int], stack_bytes: int, type_size: int, reuse_source: bool = False) -> Any:
    """`shape` is (b, s, h, origin_h)."""
    (rows, h), half = _rows(shape, type_size), is_half(type_size)
    check_stack(stack_bytes, layernorm_grad_beta_tmp_size(shape, type_size).min_value)
    floats = int(stack_bytes) // 4
    per_pass = min(rows, floats // h // 2 - 1 if half else floats // h)
    length, (passes, tail) = per_pass * h, divmod(rows, per_pass)
    return tilings.LayerNormGradBetaTiling(
        floats, *map(int, shape), rows * h, rows, length, 1 + half, passes, tail * h, (rows - tail) * h, tail, length,
        per_pass, *((0, h, 2 * h, 2 * h + length) if half else ()),
    )  # fmt: skip


def _columns(shape: Sequence[int], origin_shape: Sequence[int]) -> tuple[int, int]:
    """The original B, and the stored S * H."""
    (_, s, h), (b, _, _) = dimensions("shape", shape, "b s h"), dimensions("origin_shape", origin_shape, "b s h")
    return whole("B", b, 1), whole("S * H", s * h, 1)


@catalog.host(
    "(shape, origin_shape, type_size, reuse_source, max_value, min_value, basic_block) -> bool",
    cpp="GetBatchNormMaxMinTmpSize",
)
def batchnorm_tmp_size(
    shape: Sequence[int], origin_shape: Sequence[int], type_size: int, reuse_source: bool = False,
    basic_block: bool = False,
) -> TmpSize:  # fmt: skip
    """`shape` is (b, s, h) as stored, and `origin_shape` the same without padding."""
    (b, columns), fewest = _columns(shape, origin_shape), 16 if is_half(type_size) else 8
    if basic_block and (b % 8 or columns % 64):
        message = tr(
            "A basic block needs B a multiple of 8 and S * H of 64; here they are {b:,} and {columns:,}.",
            b=b, columns=columns,
        )  # fmt: skip
        raise TilingError(message)
    statistics = 8 * up(columns, 8)
    most = whole(LARGEST_SCRATCH, 12 * up(b * columns, 8) + statistics)
    return TmpSize(12 * b * (64 if basic_block else fewest) + statistics, most)


@catalog.host(
    "(shape, origin_shape, stack_bytes, type_size, reuse_source, BatchNormTiling& tiling, basic_block) -> bool",
    cpp="GetBatchNormNDTilingInfo",
)
def batchnorm(
    shape: Sequence[int], origin_shape: Sequence[int], stack_bytes: int, type_size: int, reuse_source: bool = False,
    basic_block: bool = False,
) -> Any:  # fmt: skip
    """A pass takes all B rows of some of the S * H columns."""
    least = batchnorm_tmp_size(shape, origin_shape, type_size, reuse_source, basic_block).min_value
    b, columns = _columns(shape, origin_shape)
    if columns * type_size % 32:
        message = tr("S * H must be whole 32-byte blocks, and is {nbytes:,} bytes.", nbytes=columns * type_size)
        raise TilingError(message)
    check_stack(stack_bytes, least, later("one block of each row"))
    floats, base = int(stack_bytes) // 4, 2 * columns if is_half(type_size) else 0
    unit = 64 if basic_block else 32 // type_size
    width = min(columns, (floats - base) // (3 * b * unit) * unit)
    length, (passes, tail) = b * width, divmod(columns, width)
    return tilings.BatchNormTiling(
        b, columns, 0, columns, floats, length, base, base + length, base + 2 * length, passes, b * tail,
        columns - tail, tail, columns - tail, length, width, as_float32(1 / b), 4, width // 8, columns // 16,
    )  # fmt: skip


def _groups(shape: Sequence[int], type_size: int, groups: int) -> tuple[int, int, int, int]:
    """N, the channels of a group, and the length of a channel without and with padding."""
    n, c, h, w = (whole(later("each axis of shape"), each, 1) for each in dimensions("shape", shape, "n c h w"))
    if c % whole("groups", groups, 1):
        raise TilingError(tr("{c:,} channels cannot be cut into {groups:,} equal groups.", c=c, groups=groups))
    return n, c // groups, h * w, up(h * w, 16 if is_half(type_size) else 8)


@catalog.host("(shape, type_size, reuse_source, groups, max_value, min_value)", cpp="GetGroupNormMaxMinTmpSize")
def groupnorm_tmp_size(shape: Sequence[int], type_size: int, groups: int, reuse_source: bool = False) -> TmpSize:
    """`shape` is (n, c, h, w) without padding."""
    n, d, _, pitch = _groups(shape, type_size, groups)
    one, statistics = 4 * work_arrays(type_size, reuse_source) * d * pitch, 8 * up(n * groups, 8)
    return TmpSize(one + statistics, whole(LARGEST_SCRATCH, n * groups * one + statistics))


@catalog.host(
    "(shape, stack_bytes, type_size, reuse_source, groups, GroupNormTiling& tiling)", cpp="GetGroupNormNDTilingInfo"
)
def groupnorm(shape: Sequence[int], stack_bytes: int, type_size: int, groups: int, reuse_source: bool = False) -> Any:
    """`shape` is (n, c, h, w) without padding. A pass takes whole groups."""
    n, d, hw, pitch = _groups(shape, type_size, groups)
    length, stack_bytes = d * pitch, whole("stack_bytes", stack_bytes) // 32 * 32
    repeats = length // max(lanes for lanes in range(8, 65, 8) if not length % lanes)
    small = pitch <= 64 and length <= 64 * max(each for each in range(1, 9) if not length // 8 % each)
    most = 255 // repeats // 8 * 8 if small else n * groups
    fields = in_three_arrays(n * groups, length, stack_bytes, type_size, reuse_source, most)
    if is_half(type_size) and fields["one_tmp_size"] < d * groups:
        raise TilingError(
            tr("For half, a pass must have room for a copy of gamma, which has {count:,} elements.", count=d * groups)
        )
    return tilings.GroupNormTiling(
        n, d * groups, hw, groups, d, pitch, length, **fields, factor=as_float32(1 / (d * hw)), small_shape=int(small)
    )
