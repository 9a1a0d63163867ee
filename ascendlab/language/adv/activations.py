"""Activation functions and gated units, as their steps on one pass (see `recipes.py`).

The formulas and their constants are those of Huawei's library (asc-devkit).
"""

import math
from collections.abc import Callable, Sequence

from ascendlab.language import catalog, numbers
from ascendlab.language.adv.host import TmpSize, is_half, whole
from ascendlab.language.adv.passes import Steps, Tensors
from ascendlab.language.adv.recipes import (
    ENDINGS,
    SIZE_FORM,
    Recipe,
    declare_sizes,
    elementwise,
    number,
    out_of_place,
)  # fmt: skip
from ascendlab.language.adv.steps import linear
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.rearrange import duplicate
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import enter
from ascendlab.machine.dtypes import bfloat16, float32


def _one_plus_exp(out: LocalTensor, x: LocalTensor, factor: float, n: int) -> None:
    v.muls(out, x, factor, n)
    v.exp(out, out, n)
    v.adds(out, out, 1.0, n)


@elementwise("1 / (1 + exp(-src))", arrays=1, widens=False)
def sigmoid(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    (ones,) = work
    duplicate(ones, 1.0, n)
    _one_plus_exp(y, x, -1.0, n)
    v.div(y, ones, y, n)


def _swish(y: LocalTensor, x: LocalTensor, beta: float, work: Tensors, n: int) -> None:
    _one_plus_exp(y, x, -beta, n)
    v.div(y, x, y, n)


_SWISH = Recipe(_swish, widens=False, in_place=False)


@catalog.library("<T, is_reuse_source>(dst, src, count)")
def silu(dst: LocalTensor, src: LocalTensor, count: int | None = None, is_reuse_source: bool = False) -> None:
    """src / (1 + exp(-src))."""
    _SWISH.apply("adv.silu", dst, (src, 1.0), count, None)


@catalog.library("<T, is_reuse_source>(dst, src, count, Same_<T> scalar_value)")
def swish(dst: LocalTensor, src: LocalTensor, count: int, scalar_value: float, is_reuse_source: bool = False) -> None:
    """src / (1 + exp(-scalar_value * src))."""
    _SWISH.apply("adv.swish", dst, (src, number("adv.swish", scalar_value, dst)), count, None)


@catalog.host(SIZE_FORM, cpp="GetSwishTmpSize GetSiluTmpSize")
def swish_tmp_size(shape: Sequence[int], type_size: int, reuse_source: bool = False) -> TmpSize:
    """Neither `adv.swish` nor `adv.silu` needs any."""
    return TmpSize(0, 0)


def _swiglu(y: LocalTensor, x0: LocalTensor, x1: LocalTensor, beta: float, work: Tensors, n: int) -> None:
    _swish(y, x1, beta, work, n)
    v.mul(y, x0, y, n)


_SWIGLU = Recipe(_swiglu, sources=2, result_apart=True, in_place=False)
_SWIGLU_ENDINGS = (each.replace("temp", "shared_tmp").replace("count", "cal_count") for each in ENDINGS)
declare_sizes("swiglu", "SwiGLU", _SWIGLU, "(shape, type_size, max_value, min_value, reuse_source)")


@catalog.library(
    *(f"<T, bool isReuseSource = false>(dst, src0, src1, float scalar_value{each})" for each in _SWIGLU_ENDINGS),
    cpp="SwiGLU",
)
def swiglu(
    dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, scalar_value: float = 1.0,
    shared_tmp_buffer: LocalTensor | None = None, cal_count: int | None = None,
) -> None:  # fmt: skip
    """src0 * swish(src1)."""
    beta = numbers.scalar(enter(), scalar_value, float32, "adv.swiglu")
    _SWIGLU.apply("adv.swiglu", dst, (src0, src1, beta), cal_count, shared_tmp_buffer)


@out_of_place("src0 * gelu(src1)", cpp="GeGLU", sources=2, result_apart=True, factors=(4, 0))
def geglu(y: LocalTensor, x0: LocalTensor, x1: LocalTensor, work: Tensors, n: int) -> None:
    v.mul(y, x1, x1, n)
    v.adds(y, y, 22.363860002236, n)
    v.mul(y, y, x1, n)
    _one_plus_exp(y, y, -0.0713548162726, n)
    v.div(y, x1, y, n)
    v.mul(y, x0, y, n)


@out_of_place(
    "src0 * relu(src1), for bfloat16 too", cpp="ReGlu", sources=2, result_apart=True, types=(*v.FLOATS, bfloat16),
    sizes=lambda count, size: size == 4 and (256, 256),
)  # fmt: skip
def reglu(y: LocalTensor, x0: LocalTensor, x1: LocalTensor, work: Tensors, n: int) -> None:
    v.maxs(y, x1, 0.0, n)
    v.mul(y, x0, y, n)


@catalog.host("(shape, type_size, max_value, min_value)", cpp="GetGeluMaxMinTmpSize")
@catalog.host("(shape, type_size) -> max_value", cpp="GetGeluMaxTmpSize")
@catalog.host("(shape, type_size) -> min_value", cpp="GetGeluMinTmpSize")
def gelu_tmp_size(shape: Sequence[int], type_size: int, reuse_source: bool = False) -> TmpSize:
    """The scratch of all three forms of GELU: room for three arrays of floats."""
    is_half(type_size)
    return TmpSize(768, max(12 * whole("count", math.prod(shape)), 768))


def _form_of_gelu(meaning: str, arrays: int) -> Callable[[Steps], Steps]:
    def declare(steps: Steps) -> Steps:
        plain, precise = Recipe(steps, arrays, widens=False), Recipe(steps, arrays)

        def function(
            dst: LocalTensor, src: LocalTensor, count: int | None = None, temp_buffer: LocalTensor | None = None,
            is_reuse_source: bool = False, high_precision: bool = False, high_performance: bool = False,
        ) -> None:  # fmt: skip
            recipe = precise if high_precision else plain
            recipe.apply(f"adv.{steps.__name__}", dst, (src, bool(high_performance)), count, temp_buffer)

        function.__doc__ = (
            f"{meaning}.\n\n`high_precision` works half in float, and `high_performance` divides roughly."
        )
        forms = (f"<T, high_precision, high_performance>(dst, src{ending})" for ending in ENDINGS)
        catalog.library(*forms, name=steps.__name__)(function)
        return steps

    return declare


def _divide(out: LocalTensor, x: LocalTensor, divisor: LocalTensor, roughly: bool, n: int) -> None:
    if roughly:
        v.reciprocal(divisor, divisor, n)
    (v.mul if roughly else v.div)(out, x, divisor, n)


@_form_of_gelu("The tanh form of GELU", arrays=2)
def gelu(y: LocalTensor, x: LocalTensor, roughly: bool, work: Tensors, n: int) -> None:
    """x sigmoid(z) with z = 1.5958 (x + 0.044715 x^3), arranged so that exp cannot overflow."""
    z, rising = work
    v.mul(z, x, x, n)
    v.mul(z, z, x, n)
    v.muls(z, z, 0.044715, n)
    v.add(z, z, x, n)
    v.muls(z, z, 1.5957691216057308, n)
    v.mins(rising, z, 0.0, n)
    v.exp(rising, rising, n)
    v.abs(z, z, n)
    _one_plus_exp(z, z, -1.0, n)
    _divide(z, x, z, roughly, n)
    v.mul(y, z, rising, n)


@_form_of_gelu("src / (1 + exp(-1.702 src))", arrays=1)
def faster_gelu(y: LocalTensor, x: LocalTensor, roughly: bool, work: Tensors, n: int) -> None:
    _one_plus_exp(work[0], x, -1.702, n)
    _divide(y, x, work[0], roughly, n)


@_form_of_gelu("GELU with a parabola in place of erf", arrays=3)
def faster_gelu_v2(y: LocalTensor, x: LocalTensor, roughly: bool, work: Tensors, n: int) -> None:
    """x (sign(x) (0.5 - 0.1444 (min(0.7071 |x|, 1.769) - 1.769)^2) + 0.5), where the sign is a quotient."""
    gate, side, size = work
    v.muls(gate, x, 0.7071, n)
    v.abs(gate, gate, n)
    v.mins(gate, gate, 1.769, n)
    v.adds(gate, gate, -1.769, n)
    v.mul(gate, gate, gate, n)
    linear(gate, gate, -0.1444, 0.5, n)
    v.adds(side, x, 1e-12, n)
    v.abs(size, side, n)
    _divide(side, side, size, roughly, n)
    v.mul(gate, gate, side, n)
    v.adds(gate, gate, 0.5, n)
    v.mul(y, x, gate, n)
