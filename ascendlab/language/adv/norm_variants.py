"""LayerNorm's gradients, and the norms over other axes than the last."""

import struct
from dataclasses import dataclass
from typing import Any

from ascendlab.language import catalog
from ascendlab.language.adv import tilings
from ascendlab.language.adv.checked import Checked, forms
from ascendlab.language.adv.norms import MOMENTS
from ascendlab.language.adv.rows import Rows, apply_by_columns, as_float, convert, reciprocal_root, spread, sum_rows
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.rearrange import duplicate
from ascendlab.language.enums import DataFormat
from ascendlab.language.events import barrier
from ascendlab.language.params import Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import float16
from ascendlab.machine.hardware import S, V
from ascendlab.wording import later

Local = LocalTensor


@dataclass
class LayerNormGradShapeInfo(Params):
    _aggregate = True
    data_format: DataFormat = DataFormat.ND


def _row_means(dst: Local, src: Local, room: Local, one_over_h: float, rows: Rows, keep: Local | None = None) -> None:
    """Fill each row of dst with the mean of that row of src. `keep` receives the means, side by side."""
    v.muls(room, src, one_over_h, rows.size)
    sum_rows(keep or room, room, rows)
    spread(dst, keep or room, rows.height, rows.pitch)


@catalog.library(
    *forms(
        "T, is_reuse_source",
        "output_pd_x, res_for_gamma, input_dy, input_x, input_variance, input_mean, input_gamma, TMP, "
        "Same_<T> epsilon, LayerNormGradTiling& tiling, LayerNormGradShapeInfo shape_info = {}",
    ),
    cpp="LayerNormGrad",
)
def layernorm_grad(
    output_pd_x: Local, res_for_gamma: Local, input_dy: Local, input_x: Local, input_variance: Local,
    input_mean: Local, input_gamma: Local, epsilon: float, tiling: Any, temp_buffer: Local | None = None,
    is_reuse_source: bool = False, shape_info: LayerNormGradShapeInfo | None = None,
) -> None:  # fmt: skip
    """The gradient of `layernorm` for x. `res_for_gamma` receives the normalised x, before gamma and beta.

    As in Huawei's library, the sums cover padding columns too, which shifts the gradient of a padded row.
    """
    outputs, matrices = (output_pd_x, res_for_gamma), (input_dy, input_x)
    with Checked("adv.layernorm_grad", temp_buffer, *outputs) as call:
        call.types(v.FLOATS, *outputs, *matrices, input_variance, input_mean, input_gamma)
        layout = call.read(shape_info or LayerNormGradShapeInfo(), LayerNormGradShapeInfo).data_format
        call.require(layout == DataFormat.ND, later("{call} takes only the ND format"), later("use DataFormat.ND."))
        t = call.read(tiling, tilings.LayerNormGradTiling)
        call.filled(h := t.h_length, t.noh_cal_size, height := t.loop_num * t.noh_cal_size + t.noh_tail_size)
        rows, most = call.rows(input_x, height, h, h), min(t.noh_cal_size, height)
        (one_over_h,) = struct.unpack("f", struct.pack("I", t.last_dim_value_back))  # this tiling holds its bits
        inputs = [(input_variance, height), (input_mean, height), (input_gamma, h)]
        work = call.begin(
            [(each, rows.size) for each in outputs], [*((each, rows.size) for each in matrices), *inputs], 4 * most * h,
            *((output, matrix) for output in outputs for matrix in matrices),
        )  # fmt: skip
        g, x, a, b = (work[place * most * h] for place in range(4))
        for first, some in call.passes(rows, most):
            at, n, count = first * h, some.size, some.height
            apply_by_columns(v.mul, g, as_float(input_dy[at], g, n), as_float(input_gamma, a, h), some)
            spread(b, as_float(input_mean[first], a, count), count, h)
            v.sub(x, as_float(input_x[at], x, n), b, n)
            reciprocal_root(a, as_float(input_variance[first], a, count), epsilon, b, count)
            spread(b, a, count, h)
            v.mul(g, g, b, n)
            v.mul(x, x, b, n)
            convert(res_for_gamma[at], x, n)
            # The gradient is g - mean(g) - (x - mean(x)) * mean(g * x).
            _row_means(b, x, a, one_over_h, some)
            v.mul(a, g, x, n)
            v.sub(x, x, b, n)
            _row_means(b, a, a, one_over_h, some)
            v.mul(x, x, b, n)
            _row_means(b, g, a, one_over_h, some)
            v.sub(g, g, b, n)
            v.sub(g, g, x, n)
            convert(output_pd_x[at], g, n)


@catalog.library(
    *forms(
        "T, is_reuse_source",
        "output_pd_gamma, output_pd_beta, res_for_gamma, input_dy, TMP, const LayerNormGradBetaTiling& tiling",
    ),
    cpp="LayerNormGradBeta",
)
def layernorm_grad_beta(
    output_pd_gamma: Local, output_pd_beta: Local, res_for_gamma: Local, input_dy: Local, tiling: Any,
    temp_buffer: Local | None = None, is_reuse_source: bool = False,
) -> None:  # fmt: skip
    """The gradients for gamma and beta: each column's sum of dy * res_for_gamma, and of dy."""
    outputs, matrices = (output_pd_gamma, output_pd_beta), (res_for_gamma, input_dy)
    with Checked("adv.layernorm_grad_beta", temp_buffer, *outputs) as call:
        call.types(v.FLOATS, *outputs, *matrices)
        t = call.read(tiling, tilings.LayerNormGradBetaTiling)
        call.filled(h := t.h_length, most := t.bs_cur_length)
        rows, copy = call.rows(input_dy, t.loop_round * most + t.bs_tail_size, h, h), most * (input_dy.dtype is float16)
        sums = call.begin(
            [(each, h) for each in outputs], [(each, rows.size) for each in matrices], 2 * h * (1 + copy),
            *((output, matrix) for output in outputs for matrix in matrices),
        )  # fmt: skip
        duplicate(sums, 0.0, 2 * h)
        for first, some in call.passes(rows, most):
            x, dy = (as_float(each[first * h], sums[(2 + k * copy) * h], some.size) for k, each in enumerate(matrices))
            for at in range(0, some.size, h):
                v.mul_add_dst(sums, x[at], dy[at], h)
                v.add(sums[h], dy[at], sums[h], h)
        convert(output_pd_gamma, sums, h)
        convert(output_pd_beta, sums[h], h)


def _begin(call: Checked, x: Local, weights: tuple[Local, Local], t: Any, size: int, count: int) -> list[Local]:
    """Check x of `size` and weights of `count`. Returns the means, the variances and three work arrays, in floats."""
    y, mean, variance = call.outputs
    outputs = [(y, size), (mean, t.mean_var_size), (variance, t.mean_var_size)]
    work = call.begin(outputs, [(x, size), *((each, count) for each in weights)], t.tmp_buf_size, (y, x))
    places = t.mean_tmp_tensor_pos, t.variance_tmp_tensor_pos
    statistics = [work[each] for each in places] if x.dtype is float16 else [mean, variance]
    return [*statistics, work[t.first_tmp_start_pos], work[t.second_tmp_start_pos], work[t.third_tmp_start_pos]]


@catalog.library(*forms("T, is_reuse_source, basic_block", f"{MOMENTS}, BatchNormTiling& tiling"), cpp="BatchNorm")
def batchnorm(
    output: Local, output_mean: Local, output_variance: Local, input_x: Local, gamma: Local, beta: Local,
    epsilon: float, tiling: Any, temp_buffer: Local | None = None, is_reuse_source: bool = False,
    basic_block: bool = False,
) -> None:  # fmt: skip
    """Normalise each column of B rows. As Huawei defines it, gamma and beta have an element for each row."""
    with Checked("adv.batchnorm", temp_buffer, output, output_mean, output_variance) as call:
        call.types(v.FLOATS, *call.outputs, input_x, gamma, beta)
        t = call.read(tiling, tilings.BatchNormTiling)
        call.filled(height := t.original_b_length, h := t.mean_var_size, t.sh_cur_length)
        is_basic, hint = not height % 8 and not h % 64, later("it needs B a multiple of 8, and S * H a multiple of 64.")
        call.require(is_basic or not basic_block, later("the shape given to {call} is not a basic block"), hint)
        means, variances, x, a, b = _begin(
            call, input_x, (gamma, beta), t, call.rows(input_x, height, h, h).size, height
        )
        tail = {"bsh_cur_length": t.input_tail_size, "sh_cur_length": t.mean_var_tail_size}
        for first, width in call.rounds(t, t.sh_cur_length, t.sh_cur_length, tiling, **tail):
            some, mean, variance = Rows(height, width, width), means[first], variances[first]
            duplicate(mean, 0.0, width)
            duplicate(variance, 0.0, width)
            for row in range(height):
                convert(x[row * width], input_x[row * h + first], width)
                v.axpy(mean, x[row * width], t.first_dim_value_back, width)
            apply_by_columns(v.sub, x, x, mean, some)
            v.mul(a, x, x, some.size)
            for row in range(height):
                v.axpy(variance, a[row * width], t.first_dim_value_back, width)
            reciprocal_root(a, variance, epsilon, b, width)
            apply_by_columns(v.mul, x, x, a, some)
            for operation, weights in ((v.mul, gamma), (v.add, beta)):
                spread(b, as_float(weights, a, height), height, width)
                operation(x, x, b, some.size)
            for row in range(height):
                convert(output[row * h + first], x[row * width], width)
        convert(output_mean, means, h)
        convert(output_variance, variances, h)


@catalog.library(*forms("T, is_reuse_source", f"{MOMENTS}, GroupNormTiling& tiling"), cpp="GroupNorm")
def groupnorm(
    output: Local, output_mean: Local, output_variance: Local, input_x: Local, gamma: Local, beta: Local,
    epsilon: float, tiling: Any, temp_buffer: Local | None = None, is_reuse_source: bool = False,
) -> None:  # fmt: skip
    """Normalise each group of channels of (N, C, H, W). Each channel is padded with zeros to whole blocks."""
    with Checked("adv.groupnorm", temp_buffer, output, output_mean, output_variance) as call:
        call.types(v.FLOATS, *call.outputs, input_x, gamma, beta)
        t = call.read(tiling, tilings.GroupNormTiling)
        call.filled(most := t.mean_var_round_size, t.c, t.d)
        _, pitch, hw = call.rows(input_x, t.n * t.c, t.hw_align_size, t.hw)
        groups = Rows(t.loop_round * most + t.mean_var_tail_size, t.d * pitch, t.d * pitch)
        means, variances, a, b, spare = _begin(call, input_x, (gamma, beta), t, t.input_x_size, t.c)
        barrier(call.core, S, after=V)
        for first, some in call.passes(groups, most):
            source, n = input_x[first * groups.pitch], some.size
            x, starts = as_float(source, spare, n), range(0, n, pitch)
            _row_means(b, x, a, t.factor, some, means[first])
            duplicate(a, 0.0, n)
            for at in starts:  # channel by channel, so that the padding stays 0
                v.sub(a[at], x[at], b[at], hw)
            room = source if is_reuse_source and x is source else spare
            v.mul(room, a, a, n)
            _row_means(b, room, room, t.factor, some, variances[first])
            reciprocal_root(b, b, epsilon, room, n)
            v.mul(a, a, b, n)
            for channel, at in enumerate(starts, first * t.d):
                v.muls(a[at], a[at], gamma.get_value(channel % t.c), hw)
                v.adds(a[at], a[at], beta.get_value(channel % t.c), hw)
            convert(output[first * groups.pitch], a, n)
        convert(output_mean, means, t.mean_var_size)
        convert(output_variance, variances, t.mean_var_size)
