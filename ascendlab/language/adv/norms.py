"""LayerNorm and RmsNorm over the rows of a tensor in UB. Both do just what their tiling says, right or wrong."""

from types import SimpleNamespace
from typing import Any

from ascendlab.language import capacity, catalog, numbers, operands, overlap
from ascendlab.language.adv import tilings
from ascendlab.language.adv.library import Scratch, find_scratch, fits, library_call
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.casts import cast
from ascendlab.language.basic.rearrange import BROADCAST, brcb, duplicate
from ascendlab.language.basic.reductions import whole_reduce_sum
from ascendlab.language.decoding import decoded_once
from ascendlab.language.enums import RoundMode
from ascendlab.language.events import barrier
from ascendlab.language.params import BinaryRepeatParams, BrcbRepeatParams
from ascendlab.language.structs import Tiling
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import float16, float32
from ascendlab.machine.hardware import BLOCK, S, V
from ascendlab.machine.intervals import round_up

_LANES = 64
_PER_BLOCK = 8
_MOST_REPEATS = 255

RmsNormTiling = tilings.RmsNormTiling._as_struct(__name__)
LayerNormTiling = tilings.LayerNormTiling._as_struct(__name__)


def _forms(option: str, tensors: str, tiling: str) -> list[str]:
    choices = tensors, f"{tensors}, Local_<uint8_t> temp_buffer"
    return [f"<T, {option}>({each}, Same_<T> epsilon, {tiling}& tiling)" for each in choices]


def _read_tiling(core: Core, name: str, tiling: Any, kind: type[Tiling]) -> Any:
    """The fields by name, from any object that has them."""
    values = {}
    for field, dtype, _, _ in kind._members():
        if not hasattr(tiling, field):
            hint = f"make it on the host with ascendlab.tiling.{name.removeprefix('adv.')}."
            core.halt("bad-parameter", f"the tiling of {name} has no field {field}", hint)
        value = getattr(tiling, field)
        values[field] = value if dtype is float32 else numbers.count_of(core, value, field)
    return SimpleNamespace(**values)


def _usable(core: Core, name: str, x: LocalTensor, h: int, pass_length: int, scratch: Scratch, needed: int) -> bool:
    if not h or not pass_length:
        core.report("bad-parameter", f"the tiling of {name} is empty", "fill it with the host's tiling function.")
    elif h * x.dtype.size % BLOCK:
        message = (
            f"{name} needs rows of whole 32-byte blocks, and a row of {x.dtype.amount(h)} is {h * x.dtype.size:,} bytes"
        )
        core.report("misaligned", message, "pad each row with zeros, and give the true length as the original H.")
    elif scratch.nbytes < needed:
        scratch.report_short(core, name, needed)
    else:
        return True
    return False


def _fold_rows(rows: LocalTensor, count: int, h: int) -> None:
    """Add each later 64-column piece of every row onto the row's first."""
    stride = h // _PER_BLOCK
    step = _MOST_REPEATS if stride <= 255 else 1  # a longer row is more than a repeat stride can span
    strides = BinaryRepeatParams(1, 1, 1, *[stride if step > 1 else 0] * 3)
    for first in range(0, count, step):
        head = rows[first * h]
        for column in range(_LANES, h, _LANES):
            v.add(head, head[column], head, min(_LANES, h - column), min(step, count - first), strides)


def _sum_rows(sums: LocalTensor, rows: LocalTensor, count: int, h: int, columns: int) -> None:
    """sums[row] = the sum of the row's first `columns` (at most 64)."""
    for first in range(0, count, _MOST_REPEATS):
        repeats = min(_MOST_REPEATS, count - first)
        whole_reduce_sum(sums[first], rows[first * h], columns, repeats, 1, 1, h // _PER_BLOCK)


def _spread_rows(rows: LocalTensor, values: LocalTensor, count: int, h: int) -> None:
    core, name = enter(), "adv.layernorm"
    for row in range(count):
        target = operands.local(core, name, rows[row * h], h)
        v.issue(core, BROADCAST, target, (operands.local(core, name, values[row], 1, align=1),), (h,))


@catalog.library(
    *_forms("is_reuse_source", "output, output_mean, output_variance, input_x, gamma, beta", "LayerNormTiling"),
    cpp="LayerNorm",
)
def layernorm(
    output: LocalTensor, output_mean: LocalTensor, output_variance: LocalTensor, input_x: LocalTensor,
    gamma: LocalTensor, beta: LocalTensor, epsilon: float, tiling: Any, temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:  # fmt: skip
    """Normalise each row, with a tiling from `tiling.layernorm`.

    As in Huawei's library, the sums cover padding columns too, which makes the variance of a padded row too large,
    and a call with a tail leaves the tail's lengths in `tiling`.
    """
    core, name = enter(), "adv.layernorm"
    outputs = (output, output_mean, output_variance)
    usable = operands.check_types(core, name, v.FLOATS, *outputs, input_x, gamma, beta)
    t, scratch = _read_tiling(core, name, tiling, tilings.LayerNormTiling), find_scratch(core, name, temp_buffer)
    h, rows, half = t.h_length, t.b_length * t.s_length, input_x.dtype is float16
    sizes = list(zip((*outputs, input_x, gamma, beta), (rows * h, rows, rows, rows * h, h, h)))
    usable = usable and _usable(core, name, input_x, h, t.one_tmp_size, scratch, 4 * t.tmp_buf_size)
    if not usable or not all(fits(core, name, tensor, count) for tensor, count in sizes):
        for tensor in outputs:
            operands.suppress_undefined(core, tensor)
        return
    capacity.need_reserved(core, name)
    spans = [operands.local(core, name, tensor, count) for tensor, count in sizes]
    spans.append(operands.local(core, name, scratch.tensor, 4 * t.tmp_buf_size))
    for place, span in enumerate(spans[:3]):
        for other in spans[place + 1 :]:
            if not (span is spans[0] and other is spans[3] and span.start == other.start):
                overlap.forbid(core, name, span, other, "outputs and the other operands")
    work = scratch.tensor.reinterpret_cast(float32)
    means, variances = (work[t.mean_tmp_tensor_pos], work[t.variance_tmp_tensor_pos]) if half else outputs[1:]
    passes = [
        (k * t.input_round_size, k * t.mean_var_round_size, t.bs_cur_length, t.bsh_cur_length)
        for k in range(t.loop_round)
    ]
    if t.input_tail_size:
        passes.append((t.input_tail_pos, t.mean_var_tail_pos, t.mean_var_tail_size, t.input_tail_size))
        tiling.bsh_cur_length, tiling.bs_cur_length = t.input_tail_size, t.mean_var_tail_size
    with library_call(core, name, 4 * t.tmp_buf_size) as call:
        call.passes = len(passes)
        call.facts = {
            "shape": (t.b_length, t.s_length, h, t.original_h_length), "type_size": input_x.dtype.size,
            "reuse_source": is_reuse_source, "rows_per_pass": t.bs_cur_length,
        }  # fmt: skip
        for start, first_row, count, n in passes:
            centred = input_x[start] if is_reuse_source and not half else work[t.third_tmp_start_pos]
            _layernorm_pass(
                output[start], means[first_row], variances[first_row], input_x[start], gamma, beta, epsilon,
                work[t.first_tmp_start_pos], work[t.second_tmp_start_pos], centred, t.last_dim_value_back, count, h, n,
            )  # fmt: skip
        if half:
            cast(output_mean, means, RoundMode.CAST_NONE, rows)
            cast(output_variance, variances, RoundMode.CAST_NONE, rows)


@decoded_once
def _layernorm_pass(
    y: LocalTensor, means: LocalTensor, variances: LocalTensor, x: LocalTensor, gamma: LocalTensor, beta: LocalTensor,
    epsilon: float, a: LocalTensor, b: LocalTensor, centred: LocalTensor, one_over_h: float, count: int, h: int, n: int,
) -> None:  # fmt: skip
    """`count` rows of `h`, which make `n` elements. `a`, `b` and `centred` are work arrays of floats."""
    half = x.dtype is float16
    if half:
        cast(centred, x, RoundMode.CAST_NONE, n)
        x = centred
    v.muls(a, x, one_over_h, n)
    _fold_rows(a, count, h)
    _sum_rows(means, a, count, h, min(h, _LANES))
    _spread_rows(b, means, count, h)
    v.sub(centred, x, b, n)
    v.mul(a, centred, centred, n)
    v.muls(a, a, one_over_h, n)
    _fold_rows(a, count, h)
    _sum_rows(variances, a, count, h, min(h, _LANES))
    _spread_rows(b, variances, count, h)
    v.adds(b, b, epsilon, n)
    v.sqrt(b, b, n)
    duplicate(a, 1.0, n)
    v.div(b, a, b, n)
    v.mul(centred, centred, b, n)
    _scale_rows(v.mul, centred, centred, _as_float(gamma, a, h), count, h)
    _scale_rows(v.add, centred if half else y, centred, _as_float(beta, a, h), count, h)
    if half:
        cast(y, centred, RoundMode.CAST_NONE, n)


def _as_float(row: LocalTensor, room: LocalTensor, h: int) -> LocalTensor:
    if row.dtype is float32:
        return row
    cast(room, row, RoundMode.CAST_NONE, h)
    return room


@decoded_once
def _scale_rows(
    instruction: Any, dst: LocalTensor, rows: LocalTensor, weights: LocalTensor, count: int, h: int
) -> None:
    for row in range(count):
        instruction(dst[row * h], rows[row * h], weights, h)


@catalog.library(*_forms("basic_block", "dst, src, gamma", "const RmsNormTiling"), cpp="RmsNorm")
def rmsnorm(
    dst: LocalTensor, src: LocalTensor, gamma: LocalTensor, epsilon: float, tiling: Any,
    temp_buffer: LocalTensor | None = None, basic_block: bool = False,
) -> None:  # fmt: skip
    """dst = src / sqrt(mean(src^2) + epsilon) * gamma for each row, with a tiling from `tiling.rmsnorm`."""
    core, name = enter(), "adv.rmsnorm"
    usable = operands.check_types(core, name, v.FLOATS, dst, src, gamma)
    t, scratch = _read_tiling(core, name, tiling, tilings.RmsNormTiling), find_scratch(core, name, temp_buffer)
    h, total, half = t.h_length, t.b_length * t.s_length * t.h_length, src.dtype is float16
    needed = 4 * (t.main_bs_length_align + t.main_bsh_length * (1 + half))
    usable = usable and _usable(core, name, src, h, t.main_bsh_length, scratch, needed)
    if basic_block and (h % _LANES or h >= 2048 or t.b_length * t.s_length % 8):
        hint = "it needs H a multiple of 64 below 2048, and a multiple of 8 rows."
        core.report("bad-parameter", f"the shape given to {name} is not a basic block", hint)
        usable = False
    if not usable or not all([fits(core, name, dst, total), fits(core, name, src, total), fits(core, name, gamma, h)]):
        return operands.suppress_undefined(core, dst)
    target = operands.local(core, name, dst, total)
    overlap.forbid(core, name, target, operands.local(core, name, gamma, h), "destination and gamma")
    for span in (target, operands.local(core, name, src, total)):
        overlap.forbid(core, name, operands.local(core, name, scratch.tensor, needed), span, "scratch and the operands")
    sums = scratch.tensor.reinterpret_cast(float32)
    squares = sums[t.main_bs_length_align]
    passes = [(k * t.main_bsh_length, t.main_bs_length, t.main_bsh_length) for k in range(t.loop_round)]
    if t.tail_bs_length:
        passes.append((t.input_tail_pos, t.tail_bs_length, t.tail_bsh_length))
    with library_call(core, name, scratch.nbytes) as call:
        call.passes = len(passes)
        call.facts = {
            "shape": (t.b_length, t.s_length, h, t.original_h_length), "type_size": src.dtype.size,
            "basic_block": basic_block, "rows_per_pass": t.main_bs_length,
        }  # fmt: skip
        for start, count, n in passes:
            x, y = src[start], dst[start]
            if half:
                x = y = squares[t.main_bsh_length]
                cast(x, src[start], RoundMode.CAST_NONE, n)
            v.mul(squares, x, x, n)
            columns = _LANES if basic_block else t.original_h_length
            if basic_block:
                _fold_rows(squares, count, h)
            while columns > _LANES:
                _shrink_rows(squares, count, h, columns)
                columns = -(-columns // _LANES)
            _sum_rows(sums, squares, count, h, columns)
            v.muls(sums, sums, t.reciprocal_of_h_length, count)
            v.adds(sums, sums, epsilon, count)
            v.ln(sums, sums, count)
            v.muls(sums, sums, -0.5, count)
            v.exp(sums, sums, count)
            if basic_block and count > max(8, h // _LANES):
                _multiply_by_blocks(y, x, sums, squares, count, h)
            else:
                barrier(core, S, after=V)
                for row in range(count):
                    v.muls(y[row * h], x[row * h], sums.get_value(row), h)
            _scale_rows(v.mul, y, y, _as_float(gamma, squares, h), count, h)
            if half:
                cast(dst[start], y, RoundMode.CAST_NONE, n)


@decoded_once
def _shrink_rows(rows: LocalTensor, count: int, h: int, columns: int) -> None:
    """Replace each 64 of a row's first `columns` by their sum."""
    whole, rest = divmod(columns, _LANES)
    for row in (rows[index * h] for index in range(count)):
        for first in range(0, whole, _MOST_REPEATS):
            whole_reduce_sum(row[first], row[first * _LANES], _LANES, min(_MOST_REPEATS, whole - first), 1, 1, 8)
        if rest:
            whole_reduce_sum(row[whole], row[whole * _LANES], rest, 1, 1, 1, 8)


def _multiply_by_blocks(
    y: LocalTensor, x: LocalTensor, factors: LocalTensor, room: LocalTensor, count: int, h: int
) -> None:
    """Spread each row's factor over a block, and let a block stride of 0 stretch it over the row."""
    stride, step = h // _PER_BLOCK, _MOST_REPEATS // 8 * 8
    for first in range(0, count, step):
        rows = min(step, count - first)
        brcb(room, factors[first], round_up(rows, 8) // 8, BrcbRepeatParams(1, 8))
        for start in range(first * h, (first + 1) * h, _LANES):
            v.mul(y[start], x[start], room, _LANES, rows, BinaryRepeatParams(1, 1, 0, stride, stride, 1))
