"""LayerNorm in parts: moments that are gathered piece by piece, normalising with them, and the two in one call."""

from dataclasses import dataclass
from typing import Any

from ascendlab.language import capacity, catalog
from ascendlab.language.adv.checked import Checked, forms
from ascendlab.language.adv.norms import moments
from ascendlab.language.adv.rows import Rows, apply_by_columns, as_float, convert, reciprocal_root, spread, sum_rows
from ascendlab.language.adv.tilings import LayerNormSeparateTiling
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.rearrange import duplicate
from ascendlab.language.enums import ReducePattern
from ascendlab.language.params import Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import float16, float32, int32
from ascendlab.wording import later

Local = LocalTensor


@dataclass
class LayerNormPara(Params):
    """The number of rows, and their length without and with padding."""

    _aggregate = True
    a_length: int = 0
    r_length: int = 0
    r_length_with_padding: int = 0


@dataclass
class NormalizePara(LayerNormPara, Params):
    """The same, for `normalize`."""


@dataclass
class LayerNormConfig(Params):
    _aggregate = True
    is_no_beta: bool = False
    is_no_gamma: bool = False
    is_only_output: bool = False
    is_output_rstd: bool = True


@dataclass
class NormalizeConfig(Params):
    _aggregate = True
    reduce_pattern: ReducePattern = ReducePattern.AR
    a_length: int = -1
    is_no_beta: bool = False
    is_no_gamma: bool = False
    is_only_output: bool = False


@dataclass
class WelfordUpdateParam(Params):
    """One row of `ab_length`, of which the first `ab_compute_length` count. For the nth piece, `n_rec` is 1 / n."""

    _aggregate = True
    rn_length: int = 0
    ab_length: int = 0
    ab_compute_length: int = 0
    n_rec: float = 0.0


@dataclass
class WelfordUpdateConfig(Params):
    is_inplace: bool = False


@dataclass
class WelfordFinalizePara(Params):
    """`rn_length` pieces of `ab_length`. If the last was short, the head's columns had one more than the tail's."""

    _aggregate = True
    rn_length: int = 0
    ab_length: int = 0
    head_count: int = 0
    head_count_length: int = 0
    tail_count: int = 0
    tail_count_length: int = 0
    ab_rec: float = 0.0
    r_rec: float = 0.0


LNCFG_NORM = catalog.constant("LNCFG_NORM", LayerNormConfig())
NLCFG_NORM = catalog.constant("NLCFG_NORM", NormalizeConfig())
WFUPDATE_DEFAULT_CFG = catalog.constant("WFUPDATE_DEFAULT_CFG", WelfordUpdateConfig())
for _name, _no_beta, _no_gamma in (("NOBETA", True, False), ("NOGAMMA", False, True), ("NOOPT", True, True)):
    catalog.constant(f"NLCFG_{_name}", NormalizeConfig(is_no_beta=_no_beta, is_no_gamma=_no_gamma))


def _check(call: Checked, x: Local, gamma: Local, beta: Local, para: Any, config: Any) -> tuple[Rows, list[Any]]:
    """The rows, and gamma and beta, or None for one that the config leaves out."""
    weights = [None if config.is_no_gamma else gamma, None if config.is_no_beta else beta]
    call.types(v.FLOATS, call.outputs[0], x)
    call.types(
        dict.fromkeys([x.dtype, float32]), *[gamma] * (not config.is_no_gamma), *[beta] * (not config.is_no_beta)
    )
    message = later("{call} cannot leave out its statistics")
    call.require(not config.is_only_output, message, later("leave is_only_output false."))
    p = call.read(para, LayerNormPara)
    call.require(p.a_length, later("{call} is told of no rows"), later("give their number as a_length."))
    return call.rows(x, p.a_length, p.r_length_with_padding, p.r_length), weights


def _normalize(call: Checked, means: Local, x: Local, weights: list[Any], work: Local, rows: Rows, most: int) -> None:
    """The first output from the last, which holds each row's 1 / sqrt(variance + epsilon). A pass has `most` rows."""
    (y, *_, rstd), a, b = call.outputs, work, work[most * rows.pitch]
    for first, some in call.passes(rows, most):
        spread(b, means[first], some.height, rows.pitch)
        v.sub(a, as_float(x[first * rows.pitch], a, some.size), b, some.size)
        spread(b, rstd[first], some.height, rows.pitch)
        v.mul(a, a, b, some.size)
        for operation, weight in zip((v.mul, v.add), weights):
            if weight:
                apply_by_columns(operation, a, a, as_float(weight, b, rows.columns), some)
        convert(y[first * rows.pitch], a, some.size)


_OPTIONS, _F = "U, T, is_reuse_source, config", "Local_<float>"


@catalog.library(
    *forms(
        _OPTIONS,
        f"output, {_F} output_rstd, {_F} input_mean, {_F} input_variance, input_x, *gamma, *beta, TMP, float epsilon, "
        "para",
    )
)
def normalize(
    output: Local, output_rstd: Local, input_mean: Local, input_variance: Local, input_x: Local, gamma: Local,
    beta: Local, epsilon: float, para: NormalizePara, temp_buffer: Local | None = None, is_reuse_source: bool = False,
    config: NormalizeConfig = NLCFG_NORM,
) -> None:  # fmt: skip
    """The second half of `layernorm`, with each row's mean and variance given as floats."""
    with Checked("adv.normalize", temp_buffer, output, output_rstd) as call:
        rows, weights = _check(call, input_x, gamma, beta, para, call.read(config, NormalizeConfig))
        call.types([float32], output_rstd, input_mean, input_variance)
        is_usual = config.reduce_pattern == ReducePattern.AR and config.a_length in {-1, rows.height} - {1}
        message = later("{call} cannot work with {config}", call=call.name, config=config)
        call.require(is_usual, message, later("use ReducePattern.AR, and an a_length of -1."))
        most = max(min(call.scratch.nbytes // 8 // rows.pitch, rows.height), 1)
        inputs = [(input_x, rows.size), (input_mean, rows.height), (input_variance, rows.height)]
        inputs += [(each, rows.columns) for each in weights]
        outputs = [(output, rows.size), (output_rstd, rows.height)]
        work = call.begin(outputs, inputs, max(2 * most * rows.pitch, rows.height))
        reciprocal_root(output_rstd, input_variance, epsilon, work, rows.height)
        _normalize(call, input_mean, input_x, weights, work, rows, most)


@catalog.library(
    *forms(
        _OPTIONS,
        f"output, {_F} output_mean, {_F} output_rstd, input_x, *gamma, *beta, float epsilon, TMP, para, "
        "const LayerNormSeparateTiling& tiling",
    ),
    cpp="LayerNorm",
)
def layernorm_v2(
    output: Local, output_mean: Local, output_rstd: Local, input_x: Local, gamma: Local, beta: Local, epsilon: float,
    para: LayerNormPara, tiling: Any, temp_buffer: Local | None = None, is_reuse_source: bool = False,
    config: LayerNormConfig = LNCFG_NORM,
) -> None:  # fmt: skip
    """The form that leaves padding out of its sums, and gives each row's mean and 1 / sqrt(variance + epsilon)."""
    with Checked("adv.layernorm_v2", temp_buffer, output, output_mean, output_rstd) as call:
        rows, weights = _check(call, input_x, gamma, beta, para, call.read(config, LayerNormConfig))
        call.types([float32], output_mean, output_rstd)
        message = later("on this chip {call} cannot give the variance")
        call.require(config.is_output_rstd, message, later("leave is_output_rstd true."))
        t = call.read(tiling, LayerNormSeparateTiling)
        call.filled(most := t.mean_var_round_size, t.a_cur_length)
        outputs = [(output, rows.size), (output_mean, rows.height), (output_rstd, rows.height)]
        inputs = [(input_x, rows.size), *((each, rows.columns) for each in weights)]
        work = call.begin(outputs, inputs, t.first_tmp_start_pos + 2 * most * rows.pitch)
        capacity.need_reserved(call.core, call.name)
        a, b = work[t.first_tmp_start_pos], work[t.first_tmp_start_pos + most * rows.pitch]
        tail = {"ar_cur_length": t.input_tail_size, "a_cur_length": t.mean_var_tail_size}
        for first, count in call.rounds(t, most, t.a_cur_length, tiling, **tail):
            some = rows._replace(height=count)
            moments(output_mean[first], output_rstd[first], a, input_x[first * rows.pitch], b, b, t.r_value_back, some)
        reciprocal_root(output_rstd, output_rstd, epsilon, work, rows.height)
        _normalize(call, output_mean, input_x, weights, a, rows, most)


_MOMENTS = "*output_mean, *output_variance, *input_mean, *input_variance"


@catalog.library(*forms("T, U, is_reuse_source, config", f"{_MOMENTS}, input_x, TMP, para"))
def welford_update(
    output_mean: Local, output_variance: Local, input_mean: Local, input_variance: Local, input_x: Local,
    para: WelfordUpdateParam, temp_buffer: Local | None = None, is_reuse_source: bool = False,
    config: WelfordUpdateConfig = WFUPDATE_DEFAULT_CFG,
) -> None:  # fmt: skip
    """Take one more piece of a long row into each column's running mean and sum of squared deviations.

    With `is_inplace`, the columns past `ab_compute_length` are carried over, and an output may be its input
    unless the source is reused.
    """
    with Checked("adv.welford_update", temp_buffer, output_mean, output_variance) as call:
        call.types([float32], output_mean, output_variance, input_mean, input_variance)
        call.types(v.FLOATS, input_x)
        p, reuse = call.read(para, WelfordUpdateParam), is_reuse_source and input_x.dtype is not float16
        message = later("{call} takes one row, not {rn_length:,}", call=call.name, rn_length=p.rn_length)
        call.require(p.rn_length == 1, message, later("set rn_length to 1."))
        _, length, count = call.rows(input_x, 1, p.ab_length, p.ab_compute_length)
        pairs = [(output_mean, input_mean), (output_variance, input_variance)]
        kept = call.read(config, WelfordUpdateConfig).is_inplace
        arrays = 3 if input_x.dtype is float16 else 1 if reuse else 2
        most, touched = max(call.scratch.nbytes // 256 // arrays, 1) * 64, length if kept else count
        outputs, inputs = ([(each, touched) for each in side] for side in zip(*pairs))
        step = call.begin(outputs, [*inputs, (input_x, count)], arrays * most, *(pairs if kept and not reuse else ()))
        for new, old in pairs if kept and count < length else ():
            convert(new[count // 8 * 8], old[count // 8 * 8], length - count // 8 * 8)
        for at, (n, _, _) in call.passes(Rows(count, 1, 1), most):
            x = as_float(input_x[at], step[(arrays - 1) * most], n)
            distance = step if reuse else step[most]
            v.sub(distance, x, input_mean[at], n)
            v.muls(step, distance, p.n_rec, n)
            v.add(output_mean[at], input_mean[at], step, n)
            v.sub(step, x, output_mean[at], n)
            if reuse:  # the one work array has lost the distance
                v.sub(distance := x, x, input_mean[at], n)
            v.mul(step, step, distance, n)
            v.add(output_variance[at], input_variance[at], step, n)


_FINAL = _MOMENTS.replace("*", f"{_F} ")


@catalog.library(*forms("is_reuse_source", f"{_FINAL}, TMP, para", f"{_FINAL}, Local_<int32_t> counts, TMP, para"))
def welford_finalize(
    output_mean: Local, output_variance: Local, input_mean: Local, input_variance: Local, para: WelfordFinalizePara,
    counts: Local | None = None, temp_buffer: Local | None = None, is_reuse_source: bool = False,
) -> None:  # fmt: skip
    """Merge those columns into the row's mean and variance, each at the start of a block of zeros."""
    with Checked("adv.welford_finalize", temp_buffer, output_mean, output_variance) as call:
        call.types([float32], output_mean, output_variance, input_mean, input_variance)
        call.types([int32], *[counts] * (counts is not None))
        p = call.read(para, WelfordFinalizePara)
        length, has_tail = call.rows(input_mean, 1, p.ab_length, p.ab_length).pitch, bool(p.tail_count_length)
        call.require(
            counts or (p.head_count_length + p.tail_count_length == length and (p.tail_count or not has_tail)),
            later("{call} cannot work with {para}", call=call.name, para=para),
            later("head and tail must add up to ab_length, and a tail needs a count."),
        )  # fmt: skip
        most = max((call.scratch.nbytes // 4 - 128) // 128, 1) * 64
        inputs = [(each, length) for each in (input_mean, input_variance, counts)]
        work = call.begin([(output_mean, 8), (output_variance, 8)], inputs, 128 + 2 * most)
        capacity.need_reserved(call.core, call.name)
        terms, weights = work[128], work[128 + most]
        for total in (output_mean, output_variance):
            duplicate(total, 0.0, 8)
            for at, (n, _, _) in call.passes(Rows(length, 1, 1), most):
                if counts:
                    convert(weights, counts[at], n)
                else:
                    duplicate(weights, float(p.tail_count if has_tail else p.rn_length), n)
                    if has_tail and at < p.head_count_length:
                        duplicate(weights, float(p.head_count), min(p.head_count_length - at, n))
                if total is output_variance:
                    spread(terms, output_mean, 1, n)
                    v.sub(terms, input_mean[at], terms, n)
                    v.mul(terms, terms, terms, n)
                    v.mul(terms, terms, weights, n)
                    v.add(terms, terms, input_variance[at], n)
                    v.muls(terms, terms, p.r_rec, n)
                elif counts or has_tail:
                    v.mul(terms, input_mean[at], weights, n)
                    v.muls(terms, terms, p.r_rec, n)
                else:
                    v.muls(terms, input_mean[at], p.ab_rec, n)
                sum_rows(work, terms, Rows(1, n, n))
                v.add(total, total, work, 1)
