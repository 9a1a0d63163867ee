"""The tilings of `adv.rmsnorm` and `adv.layernorm`: how many rows one pass takes, given the scratch space.

Scratch sizes are in bytes. All lengths and positions in a tiling count elements.
"""

from collections.abc import Sequence

from ascendlab.language import catalog
from ascendlab.language.adv.tilings import LayerNormTiling, RmsNormTiling
from ascendlab.tiling.base import TilingError, TmpSize, as_float32, dimensions, is_half, up, whole

MOST_ROWS_PER_PASS = 255


def _check_rows(rows: int, h: int, origin_h: int, type_size: int) -> None:
    if not 0 < origin_h <= h:
        raise TilingError(f"The original H must lie between 1 and the stored H ({h:,}), and is {origin_h:,}.")
    if h * type_size % 32:
        raise TilingError(
            f"A stored row must be whole 32-byte blocks, and H = {h:,} is {h * type_size:,} bytes: "
            f"pad it to {up(h, 32 // type_size):,}."
        )
    if not rows:
        raise TilingError("B * S is 0, so there are no rows to tile.")


@catalog.host("(shape, type_size, max_value, min_value, basic_block) -> bool", cpp="GetRmsNormMaxMinTmpSize")
def rmsnorm_tmp_size(shape: Sequence[int], type_size: int, basic_block: bool = False) -> TmpSize:
    """Scratch for one row at a time, and for all rows at once. Half needs room for a float copy as well."""
    b, s, h = dimensions("shape", shape, "b s h")
    copies = 1 + is_half(type_size)
    if basic_block and (h % 64 or h >= 2048 or b * s % 8):
        raise TilingError(
            "A basic block needs H a multiple of 64 below 2048, and B * S a multiple of 8; "
            f"here H = {h:,} and B * S = {b * s:,}."
        )
    most = whole("the largest scratch size", 4 * (copies * b * s * h + up(b * s, 32 // type_size)))
    return TmpSize(4 * (copies * h + 8), most)


@catalog.host(
    "(shape, origin_shape, stack_bytes, type_size, RmsNormTiling& tiling, basic_block) -> bool",
    cpp="GetRmsNormTilingInfo",
)
def rmsnorm(
    shape: Sequence[int], origin_shape: Sequence[int], stack_bytes: int, type_size: int, basic_block: bool = False
) -> RmsNormTiling:
    """`shape` is (b, s, h) as stored, and `origin_shape` the same without the padding of each row."""
    b, s, h = dimensions("shape", shape, "b s h")
    origin_b, origin_s, origin_h = dimensions("origin_shape", origin_shape, "b s h")
    if (b, s) != (origin_b, origin_s):
        raise TilingError(f"Only H may be padded, but (B, S) is {(b, s)} stored and {(origin_b, origin_s)} originally.")
    least = rmsnorm_tmp_size(shape, type_size, basic_block).min_value
    rows, row_floats = b * s, h * (1 + is_half(type_size))
    _check_rows(rows, h, origin_h, type_size)
    floats = whole("stack_bytes", stack_bytes) // 4
    if stack_bytes < least:
        raise TilingError(
            f"The scratch must hold one row, which takes at least {least:,} bytes, and has {stack_bytes:,}."
        )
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


def _work_arrays(type_size: int, reuse_source: bool) -> int:
    return 2 if not is_half(type_size) and reuse_source else 3


@catalog.host("(shape, type_size, reuse_source, max_value, min_value)", cpp="GetLayerNormMaxMinTmpSize")
def layernorm_tmp_size(shape: Sequence[int], type_size: int, reuse_source: bool = False) -> TmpSize:
    """`shape` is (b, s, h, origin_h). Both sizes include room for the means and variances, which only half uses."""
    b, s, h, _ = dimensions("shape", shape, "b s h origin_h")
    arrays, statistics = _work_arrays(type_size, reuse_source), 2 * up(4 * b * s, 32)
    most = whole("the largest scratch size", arrays * up(4 * b * s * h, 32) + statistics)
    return TmpSize(arrays * up(4 * h, 32) + statistics, most)


@catalog.host(
    "(shape, stack_bytes, type_size, reuse_source, LayerNormTiling& tiling)",
    cpp="GetLayerNormNDTilingInfo GetLayerNormNDTillingInfo",
)
def layernorm(shape: Sequence[int], stack_bytes: int, type_size: int, reuse_source: bool = False) -> LayerNormTiling:
    """`shape` is (b, s, h, origin_h)."""
    b, s, h, origin_h = dimensions("shape", shape, "b s h origin_h")
    arrays, rows = _work_arrays(type_size, reuse_source), b * s
    _check_rows(rows, h, origin_h, type_size)
    floats, slots = whole("stack_bytes", stack_bytes) // 4, up(rows, 8)
    base = 2 * slots if is_half(type_size) else 0
    per_pass = min(rows, (floats - base) // arrays // h)
    if per_pass < 1:
        least = 4 * (base + arrays * h)
        raise TilingError(
            f"The scratch must hold one row, which takes at least {least:,} bytes, and has {stack_bytes:,}."
        )
    length, (passes, tail) = per_pass * h, divmod(rows, per_pass)
    return LayerNormTiling(
        b, s, h, origin_h, input_x_size=whole("B * S * H", rows * h), mean_var_size=rows, number_of_tmp_buf=arrays,
        mean_tmp_tensor_pos=0, mean_tmp_tensor_size=slots, variance_tmp_tensor_pos=slots,
        variance_tmp_tensor_size=slots, tmp_buf_size=floats, one_tmp_size=length,
        first_tmp_start_pos=base, second_tmp_start_pos=base + length, third_tmp_start_pos=base + 2 * length,
        loop_round=passes, input_round_size=length, input_tail_size=tail * h, input_tail_pos=(rows - tail) * h,
        mean_var_round_size=per_pass, mean_var_tail_size=tail, mean_var_tail_pos=rows - tail,
        bsh_cur_length=length, bs_cur_length=per_pass, last_dim_value_back=as_float32(1 / origin_h),
    )  # fmt: skip
