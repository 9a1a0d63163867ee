"""The tilings of the norms over the last axis: how many rows one pass takes, given the scratch space.

Scratch sizes are in bytes. All lengths and positions in a tiling count elements.
"""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

from ascendlab.language import catalog
from ascendlab.language.adv.host import LARGEST_SCRATCH
from ascendlab.language.adv.tilings import DeepNormTiling, LayerNormSeparateTiling, LayerNormTiling, RmsNormTiling
from ascendlab.tiling.base import TilingError, TmpSize, as_float32, dimensions, is_half, up, whole
from ascendlab.wording import Text, later, tr

MOST_ROWS_PER_PASS = 255


def check_rows(rows: int, h: int, origin_h: int, type_size: int) -> None:
    if not 0 < origin_h <= h:
        message = tr(
            "The original H must lie between 1 and the stored H ({h:,}), and is {origin_h:,}.", h=h, origin_h=origin_h
        )
        raise TilingError(message)
    if h * type_size % 32:
        message = tr(
            "A stored row must be whole 32-byte blocks, and H = {h:,} is {nbytes:,} bytes: pad it to {padded:,}.",
            h=h, nbytes=h * type_size, padded=up(h, 32 // type_size),
        )  # fmt: skip
        raise TilingError(message)
    if not rows:
        raise TilingError(tr("B * S is 0, so there are no rows to tile."))


_ONE_ROW = later("one row")


def check_stack(stack_bytes: int, least: int, what: Text = _ONE_ROW) -> None:
    if whole("stack_bytes", stack_bytes) < least:
        message = tr(
            "The scratch must hold {what}, which takes at least {least:,} bytes, and has {stack_bytes:,}.",
            what=what, least=least, stack_bytes=stack_bytes,
        )  # fmt: skip
        raise TilingError(message)


def _check_basic_block(rows: int, h: int) -> None:
    if h % 64 or h >= 2048 or rows % 8:
        raise TilingError(
            tr(
                "A basic block needs H a multiple of 64 below 2048, and B * S a multiple of 8; "
                "here H = {h:,} and B * S = {rows:,}.",
                h=h,
                rows=rows,
            )
        )


def _with_origin(shape: Sequence[int], origin_shape: Sequence[int]) -> tuple[int, int, int, int]:
    b, s, h = dimensions("shape", shape, "b s h")
    origin_b, origin_s, origin_h = dimensions("origin_shape", origin_shape, "b s h")
    if (b, s) != (origin_b, origin_s):
        message = tr(
            "Only H may be padded, but (B, S) is {stored} stored and {original} originally.",
            stored=(b, s), original=(origin_b, origin_s),
        )  # fmt: skip
        raise TilingError(message)
    return b, s, h, origin_h


def rounds(rows: int, h: int, per_pass: int, floats: int, base: int) -> dict[str, int]:
    """The fields that several tilings share: work arrays from `base` on, whole passes over the rows, and a tail."""
    length, (passes, tail), slots = per_pass * h, divmod(rows, per_pass), up(rows, 8)
    return {
        "input_x_size": whole(later("the number of elements"), rows * h), "mean_var_size": rows,
        "variance_tmp_tensor_size": slots, "tmp_buf_size": floats, "one_tmp_size": length, "first_tmp_start_pos": base,
        "second_tmp_start_pos": base + length, "loop_round": passes, "input_round_size": length,
        "input_tail_size": tail * h, "input_tail_pos": (rows - tail) * h, "mean_var_round_size": per_pass,
        "mean_var_tail_size": tail, "mean_var_tail_pos": rows - tail,
    }  # fmt: skip


def in_three_arrays(
    rows: int, h: int, stack_bytes: int, type_size: int, reuse_source: bool, most: int
) -> dict[str, Any]:
    """The fields for as many rows a pass as fit, up to `most`. Half keeps its means and variances in front."""
    arrays, slots = work_arrays(type_size, reuse_source), up(rows, 8)
    base = 2 * slots if is_half(type_size) else 0
    check_stack(stack_bytes, 4 * (base + arrays * h))
    floats = int(stack_bytes) // 4
    per_pass = min(rows, most, (floats - base) // arrays // h)
    return rounds(rows, h, per_pass, floats, base) | {
        "number_of_tmp_buf": arrays, "mean_tmp_tensor_pos": 0, "mean_tmp_tensor_size": slots,
        "variance_tmp_tensor_pos": slots, "third_tmp_start_pos": base + 2 * per_pass * h,
        "bsh_cur_length": per_pass * h, "bs_cur_length": per_pass,
    }  # fmt: skip


@catalog.host("(shape, type_size, max_value, min_value, basic_block) -> bool", cpp="GetRmsNormMaxMinTmpSize")
def rmsnorm_tmp_size(shape: Sequence[int], type_size: int, basic_block: bool = False) -> TmpSize:
    """Scratch for one row at a time, and for all rows at once. Half needs room for a float copy as well."""
    b, s, h = dimensions("shape", shape, "b s h")
    copies = 1 + is_half(type_size)
    if basic_block:
        _check_basic_block(b * s, h)
    most = whole(LARGEST_SCRATCH, 4 * (copies * b * s * h + up(b * s, 32 // type_size)))
    return TmpSize(4 * (copies * h + 8), most)


@catalog.host(
    "(shape, origin_shape, stack_bytes, type_size, RmsNormTiling& tiling, basic_block) -> bool",
    cpp="GetRmsNormTilingInfo",
)
def rmsnorm(
    shape: Sequence[int], origin_shape: Sequence[int], stack_bytes: int, type_size: int, basic_block: bool = False
) -> RmsNormTiling:
    """`shape` is (b, s, h) as stored, and `origin_shape` the same without the padding of each row."""
    b, s, h, origin_h = _with_origin(shape, origin_shape)
    least = rmsnorm_tmp_size(shape, type_size, basic_block).min_value
    rows, row_floats = b * s, h * (1 + is_half(type_size))
    check_rows(rows, h, origin_h, type_size)
    check_stack(stack_bytes, least)
    floats = int(stack_bytes) // 4
    per_pass = floats // (row_floats + 1)  # each row also has a sum, and the sums fill whole blocks
    while per_pass * row_floats + up(per_pass, 8) > floats:
        per_pass -= 1
    per_pass = min(per_pass, rows)
    if not basic_block:
        per_pass = min(per_pass, MOST_ROWS_PER_PASS)
    elif per_pass >= 8:
        per_pass -= per_pass % 8
    passes, tail = divmod(rows, per_pass)
    return RmsNormTiling(
        b, s, h, origin_h, as_float32(1 / origin_h),
        main_bsh_length=per_pass * h, main_bs_length=per_pass, main_bs_length_align=up(per_pass, 8), loop_round=passes,
        input_tail_pos=(rows - tail) * h, tail_bsh_length=tail * h, tail_bs_length=tail,
    )  # fmt: skip


def work_arrays(type_size: int, reuse_source: bool) -> int:
    return 2 if not is_half(type_size) and reuse_source else 3


@catalog.host("(shape, type_size, reuse_source, max_value, min_value)", cpp="GetLayerNormMaxMinTmpSize")
def layernorm_tmp_size(shape: Sequence[int], type_size: int, reuse_source: bool = False) -> TmpSize:
    """`shape` is (b, s, h, origin_h). Both sizes include room for the means and variances, which only half uses."""
    b, s, h, _ = dimensions("shape", shape, "b s h origin_h")
    arrays, statistics = work_arrays(type_size, reuse_source), 2 * up(4 * b * s, 32)
    most = whole(LARGEST_SCRATCH, arrays * up(4 * b * s * h, 32) + statistics)
    return TmpSize(arrays * up(4 * h, 32) + statistics, most)


@catalog.host(
    "(shape, stack_bytes, type_size, reuse_source, LayerNormTiling& tiling)",
    cpp="GetLayerNormNDTilingInfo GetLayerNormNDTillingInfo",
)
def layernorm(shape: Sequence[int], stack_bytes: int, type_size: int, reuse_source: bool = False) -> LayerNormTiling:
    """`shape` is (b, s, h, origin_h)."""
    b, s, h, origin_h = dimensions("shape", shape, "b s h origin_h")
    is_half(type_size)
    check_rows(b * s, h, origin_h, type_size)
    fields = in_three_arrays(b * s, h, stack_bytes, type_size, reuse_source, b * s)
    return LayerNormTiling(b, s, h, origin_h, **fields, last_dim_value_back=as_float32(1 / origin_h))


@catalog.host(
    "(shape, type_size, reuse_source, basic_block, max_value, min_value) -> bool", cpp="GetDeepNormMaxMinTmpSize"
)
def deepnorm_tmp_size(
    shape: Sequence[int], type_size: int, reuse_source: bool = False, basic_block: bool = False
) -> TmpSize:
    """`shape` is (b, s, h)."""
    b, s, h = dimensions("shape", shape, "b s h")
    if basic_block:
        _check_basic_block(b * s, h)
    return layernorm_tmp_size((b, s, h, h), type_size, reuse_source)


@catalog.host(
    "(shape, origin_shape, stack_bytes, type_size, reuse_source, basic_block, DeepNormTiling& tiling) -> bool",
    cpp="GetDeepNormTilingInfo",
)
def deepnorm(
    shape: Sequence[int], origin_shape: Sequence[int], stack_bytes: int, type_size: int, reuse_source: bool = False,
    basic_block: bool = False,
) -> Any:  # fmt: skip
    """The shapes are as for `rmsnorm`. H is at most 2,040."""
    b, s, h, origin_h = _with_origin(shape, origin_shape)
    check_stack(stack_bytes, deepnorm_tmp_size(shape, type_size, reuse_source, basic_block).min_value)
    if h > 255 * 8:
        raise TilingError(tr("DeepNorm takes rows of at most 2,040 elements, and H is {h:,}.", h=h))
    if basic_block and origin_h != h:
        message = tr(
            "A basic block has no padding, and H is {h:,} stored and {origin_h:,} originally.", h=h, origin_h=origin_h
        )
        raise TilingError(message)
    plan = layernorm((b, s, h, origin_h), stack_bytes, type_size, reuse_source)
    if basic_block and plan.bs_cur_length > 8:
        vars(plan).update(in_three_arrays(b * s, h, stack_bytes, type_size, reuse_source, plan.bs_cur_length // 8 * 8))
    return DeepNormTiling(*astuple(plan))


def _padded(
    shape: Sequence[int], type_size: int, compute_rstd: bool, only_output: bool = False
) -> tuple[int, int, int]:
    """(a, r), and r in whole blocks."""
    a, r = (whole(later("each axis of shape"), each, 1) for each in dimensions("shape", shape, "a r"))
    if only_output or not compute_rstd:
        raise TilingError(tr("On this chip compute_rstd must be true, and only_output false."))
    return a, r, up(r, 16 if is_half(type_size) else 8)


_RSTD = "reuse_source, compute_rstd, only_output, max_value, min_value"


@catalog.host(f"(shape, weight_size, type_size, {_RSTD})", cpp="GetNormalizeMaxMinTmpSize")
def normalize_tmp_size(
    shape: Sequence[int], weight_size: int, type_size: int, reuse_source: bool = False, compute_rstd: bool = True,
    only_output: bool = False,
) -> TmpSize:  # fmt: skip
    """`shape` is (a, r) without padding. `weight_size` is the size of an element of gamma."""
    a, _, pitch = _padded(shape, type_size, compute_rstd, only_output)
    least = max(up(a, 8), (4 if is_half(weight_size) else 2) * pitch)
    return TmpSize(4 * least, whole(LARGEST_SCRATCH, 8 * pitch * (1 + up(a, 8))))


@catalog.host(f"(shape, type_size, {_RSTD})", cpp="GetLayerNormMaxMinTmpSize")
def layernorm_v2_tmp_size(
    shape: Sequence[int], type_size: int, reuse_source: bool = False, compute_rstd: bool = True,
    only_output: bool = False,
) -> TmpSize:  # fmt: skip
    """`shape` is (a, r) without padding."""
    sizes = normalize_tmp_size(shape, type_size, type_size, reuse_source, compute_rstd, only_output)
    return TmpSize(*(each + 4 * up(int(shape[0]), 8) for each in sizes))


@catalog.host(
    "(shape, stack_bytes, type_size, reuse_source, compute_rstd, LayerNormSeparateTiling& tiling)",
    cpp="GetLayerNormNDTilingInfo",
)
def layernorm_v2(
    shape: Sequence[int], stack_bytes: int, type_size: int, reuse_source: bool = False, compute_rstd: bool = True
) -> Any:
    """`shape` is (a, r) without padding."""
    a, r, pitch = _padded(shape, type_size, compute_rstd)
    check_stack(stack_bytes, 4 * (up(a, 8) + 2 * pitch))
    floats = int(stack_bytes) // 4
    per_pass = min(a, (floats - up(a, 8)) // 2 // pitch)
    return LayerNormSeparateTiling(
        a, r, **rounds(a, pitch, per_pass, floats, up(a, 8)), number_of_tmp_buf=2, ar_cur_length=per_pass * pitch,
        a_cur_length=per_pass, r_value_back=as_float32(1 / r),
    )  # fmt: skip


@catalog.host(
    "(shape, type_size, mean_size, reuse_source, is_inplace, max_value, min_value)", cpp="GetWelfordUpdateMaxMinTmpSize"
)
def welford_update_tmp_size(
    shape: Sequence[int], type_size: int, mean_size: int = 4, reuse_source: bool = False, is_inplace: bool = False
) -> TmpSize:
    """`shape` is (rn_length, ab_length)."""
    rn, ab = dimensions("shape", shape, "rn_length ab_length")
    least = 256 * (3 if is_half(type_size) else 1 if reuse_source else 2)
    return TmpSize(least, up(rn * ab, 64) // 64 * least)


@catalog.host("(shape, type_size, reuse_source, max_value, min_value)", cpp="GetWelfordFinalizeMaxMinTmpSize")
def welford_finalize_tmp_size(shape: Sequence[int], type_size: int = 4, reuse_source: bool = False) -> TmpSize:
    """`shape` is (ab_length,)."""
    (ab,) = dimensions("shape", shape, "ab_length")
    check_rows(1, ab, ab, 4)
    return TmpSize(1024, 512 + 8 * max(ab, 64))
