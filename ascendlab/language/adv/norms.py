"""LayerNorm, DeepNorm and RmsNorm over the rows of a tensor in UB. Each does what its tiling says, right or wrong."""

from typing import Any

from ascendlab.language import capacity, catalog
from ascendlab.language.adv import tilings
from ascendlab.language.adv.checked import Checked, forms
from ascendlab.language.adv.rows import (
    LANES,
    MOST_REPEATS,
    PER_BLOCK,
    Rows,
    apply_by_columns,
    as_float,
    convert,
    reciprocal_root,
    spread,
    sum_rows,
)  # fmt: skip
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.rearrange import brcb
from ascendlab.language.basic.reductions import whole_reduce_sum
from ascendlab.language.decoding import decoded_once
from ascendlab.language.events import barrier
from ascendlab.language.params import BinaryRepeatParams, BrcbRepeatParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import float16
from ascendlab.machine.hardware import S, V
from ascendlab.machine.intervals import round_up
from ascendlab.wording import later

Local = LocalTensor
RmsNormTiling = tilings.RmsNormTiling._as_struct(__name__)
LayerNormTiling = tilings.LayerNormTiling._as_struct(__name__)
_scale_rows = decoded_once(apply_by_columns)


def moments(
    means: Local, variances: Local, centred: Local, x: Local, a: Local, b: Local, one_over_h: float, rows: Rows
) -> None:
    """Each row's mean and variance, and x less its mean. `a` and `b` are work arrays, and may be the same one."""
    x = as_float(x, centred, rows.size)
    v.muls(a, x, one_over_h, rows.size)
    sum_rows(means, a, rows)
    spread(b, means, rows.height, rows.pitch)
    v.sub(centred, x, b, rows.size)
    v.mul(a, centred, centred, rows.size)
    v.muls(a, a, one_over_h, rows.size)
    sum_rows(variances, a, rows)


@decoded_once
def _layernorm_pass(
    y: Local, means: Local, variances: Local, x: Local, gamma: Local, beta: Local, epsilon: float, a: Local, b: Local,
    centred: Local, one_over_h: float, rows: Rows,
) -> None:  # fmt: skip
    whole, result = rows._replace(columns=rows.pitch), centred if y.dtype is float16 else y
    moments(means, variances, centred, x, a, b, one_over_h, rows)
    spread(b, variances, rows.height, rows.pitch)
    reciprocal_root(b, b, epsilon, a, rows.size)
    v.mul(centred, centred, b, rows.size)
    apply_by_columns(v.mul, centred, centred, as_float(gamma, a, rows.pitch), whole)
    apply_by_columns(v.add, result, centred, as_float(beta, a, rows.pitch), whole)
    convert(y, result, rows.size)


def _layernorm(
    call: Checked, x: Local, gamma: Local, beta: Local, epsilon: float, tiling: Any, reuse: bool,
    residual: tuple[float, Local] | None = None,
) -> None:  # fmt: skip
    """With a residual (alpha, gx) this is DeepNorm, whose sums leave the padding out."""
    (y, mean, variance), gx = call.outputs, residual and residual[1]
    call.types(v.FLOATS, y, mean, variance, x, gamma, beta, *(residual or ())[1:])
    t, half = call.read(tiling, tilings.LayerNormTiling), x.dtype is float16
    call.filled(h := t.h_length, t.one_tmp_size)
    rows = call.rows(x, t.b_length * t.s_length, h, t.original_h_length if residual else h)
    outputs, inputs = [(y, rows.size), (mean, rows.height), (variance, rows.height)], [(x, rows.size), (gx, rows.size)]
    in_place = (y, x if reuse or not residual else gx), (y, gx)
    work = call.begin(outputs, [*inputs, (gamma, h), (beta, h)], t.tmp_buf_size, *in_place)
    a, b = work[t.first_tmp_start_pos], work[t.second_tmp_start_pos]
    means, variances = (work[t.mean_tmp_tensor_pos], work[t.variance_tmp_tensor_pos]) if half else (mean, variance)
    passes = [(k * t.input_round_size, k * t.mean_var_round_size, t.bs_cur_length) for k in range(t.loop_round)]
    if t.input_tail_size:
        passes.append((t.input_tail_pos, t.mean_var_tail_pos, t.mean_var_tail_size))
        tiling.bsh_cur_length, tiling.bs_cur_length = t.input_tail_size, t.mean_var_tail_size
    call.record.passes, call.record.scratch_bytes = len(passes), 4 * t.tmp_buf_size
    if not residual:
        capacity.need_reserved(call.core, call.name)
        call.record.facts = {
            "shape": (t.b_length, t.s_length, h, t.original_h_length), "type_size": x.dtype.size,
            "reuse_source": reuse, "rows_per_pass": t.bs_cur_length,
        }  # fmt: skip
    for start, row, count in passes:
        source, some = x[start], rows._replace(height=count)
        centred = source if reuse and not half else work[t.third_tmp_start_pos]
        if residual:
            v.muls(a, as_float(source, a, some.size), residual[0], some.size)
            v.add(source := centred, as_float(residual[1][start], b, some.size), a, some.size)
        _layernorm_pass(
            y[start], means[row], variances[row], source, gamma, beta, epsilon, a, b, centred, t.last_dim_value_back,
            some,
        )  # fmt: skip
    convert(mean, means, rows.height)
    convert(variance, variances, rows.height)


def _basic_block(call: Checked, height: int, h: int) -> None:
    hint = later("it needs H a multiple of 64 below 2048, and a multiple of 8 rows.")
    message = later("the shape given to {call} is not a basic block")
    call.require(not h % LANES and h < 2048 and not height % 8, message, hint)


MOMENTS = "output, output_mean, output_variance, input_x, gamma, beta, TMP, Same_<T> epsilon"


@catalog.library(*forms("T, is_reuse_source", f"{MOMENTS}, LayerNormTiling& tiling"), cpp="LayerNorm")
def layernorm(
    output: LocalTensor, output_mean: LocalTensor, output_variance: LocalTensor, input_x: LocalTensor,
    gamma: LocalTensor, beta: LocalTensor, epsilon: float, tiling: Any, temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:  # fmt: skip
    """Normalise each row, with a tiling from `tiling.layernorm`.

    As in Huawei's library, the sums cover padding columns too, which makes the variance of a padded row too large,
    and a call with a tail leaves the tail's lengths in `tiling`.
    """
    with Checked("adv.layernorm", temp_buffer, output, output_mean, output_variance) as call:
        _layernorm(call, input_x, gamma, beta, epsilon, tiling, is_reuse_source)


@catalog.library(
    *forms(
        "T, is_reuse_source, basic_block",
        "dst, mean, rstd, src, gx, beta, gamma, TMP, Same_<T> alpha, Same_<T> epsilon, DeepNormTiling& tiling",
    ),
    cpp="DeepNorm",
)
def deepnorm(
    dst: Local, mean: Local, rstd: Local, src: Local, gx: Local, beta: Local, gamma: Local, alpha: float,
    epsilon: float, tiling: Any, temp_buffer: Local | None = None, is_reuse_source: bool = False,
    basic_block: bool = False,
) -> None:  # fmt: skip
    """`layernorm` of alpha * src + gx. Despite its name, `rstd` receives the variance, as in Huawei's source."""
    with Checked("adv.deepnorm", temp_buffer, dst, mean, rstd) as call:
        if basic_block:
            t = call.read(tiling, tilings.DeepNormTiling)
            _basic_block(call, t.b_length * t.s_length, t.original_h_length)
        _layernorm(call, src, gamma, beta, epsilon, tiling, is_reuse_source, (alpha, gx))


@catalog.library(
    *forms("T, basic_block", "dst, src, gamma, TMP, Same_<T> epsilon, const RmsNormTiling& tiling"), cpp="RmsNorm"
)
def rmsnorm(
    dst: LocalTensor, src: LocalTensor, gamma: LocalTensor, epsilon: float, tiling: Any,
    temp_buffer: LocalTensor | None = None, basic_block: bool = False,
) -> None:  # fmt: skip
    """dst = src / sqrt(mean(src^2) + epsilon) * gamma for each row, with a tiling from `tiling.rmsnorm`."""
    with Checked("adv.rmsnorm", temp_buffer, dst) as call:
        call.types(v.FLOATS, dst, src, gamma)
        t, half = call.read(tiling, tilings.RmsNormTiling), src.dtype is float16
        call.filled(h := t.h_length, t.main_bsh_length)
        rows = call.rows(src, t.b_length * t.s_length, h, h)
        if basic_block:
            _basic_block(call, rows.height, h)
        floats = t.main_bs_length_align + t.main_bsh_length * (1 + half)
        sums = call.begin([(dst, rows.size)], [(src, rows.size), (gamma, h)], floats, (dst, src))
        squares = sums[t.main_bs_length_align]
        passes = [(k * t.main_bsh_length, t.main_bs_length, t.main_bsh_length) for k in range(t.loop_round)]
        if t.tail_bs_length:
            passes.append((t.input_tail_pos, t.tail_bs_length, t.tail_bsh_length))
        call.record.passes = len(passes)
        call.record.facts = {
            "shape": (t.b_length, t.s_length, h, t.original_h_length), "type_size": src.dtype.size,
            "basic_block": basic_block, "rows_per_pass": t.main_bs_length,
        }  # fmt: skip
        for start, count, n in passes:
            x = as_float(src[start], squares[t.main_bsh_length] if half else squares, n)
            y, columns = x if half else dst[start], h if basic_block else t.original_h_length
            v.mul(squares, x, x, n)
            while columns > LANES and not basic_block:
                _shrink_rows(squares, count, h, columns)
                columns = -(-columns // LANES)
            sum_rows(sums, squares, Rows(count, h, columns))
            v.muls(sums, sums, t.reciprocal_of_h_length, count)
            v.adds(sums, sums, epsilon, count)
            v.ln(sums, sums, count)
            v.muls(sums, sums, -0.5, count)
            v.exp(sums, sums, count)
            if basic_block and count > max(8, h // LANES):
                _multiply_by_blocks(y, x, sums, squares, count, h)
            else:
                barrier(call.core, S, after=V)
                for row in range(count):
                    v.muls(y[row * h], x[row * h], sums.get_value(row), h)
            _scale_rows(v.mul, y, y, as_float(gamma, squares, h), Rows(count, h, h))
            convert(dst[start], y, n)


@decoded_once
def _shrink_rows(rows: LocalTensor, count: int, h: int, columns: int) -> None:
    """Replace each 64 of a row's first `columns` by their sum."""
    whole, rest = divmod(columns, LANES)
    for row in (rows[index * h] for index in range(count)):
        for first in range(0, whole, MOST_REPEATS):
            whole_reduce_sum(row[first], row[first * LANES], LANES, min(MOST_REPEATS, whole - first), 1, 1, 8)
        if rest:
            whole_reduce_sum(row[whole], row[whole * LANES], rest, 1, 1, 1, 8)


def _multiply_by_blocks(
    y: LocalTensor, x: LocalTensor, factors: LocalTensor, room: LocalTensor, count: int, h: int
) -> None:
    """Spread each row's factor over a block, and let a block stride of 0 stretch it over the row."""
    stride, step = h // PER_BLOCK, MOST_REPEATS // 8 * 8
    for first in range(0, count, step):
        rows = min(step, count - first)
        brcb(room, factors[first], round_up(rows, 8) // 8, BrcbRepeatParams(1, 8))
        for start in range(first * h, (first + 1) * h, LANES):
            v.mul(y[start], x[start], room, LANES, rows, BinaryRepeatParams(1, 1, 0, stride, stride, 1))
