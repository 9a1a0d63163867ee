"""Exponentials, logarithms, rounding and other plain elementwise functions, as their steps (see `recipes.py`)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ascendlab.language import catalog, numbers, operands
from ascendlab.language.adv.host import TmpFactor, TmpSize, is_half, whole
from ascendlab.language.adv.passes import Tensors, count_or_all, in_passes
from ascendlab.language.adv.recipes import (
    ENDINGS,
    PLATFORM,
    SIZE_FORM,
    TEMP,
    Recipe,
    declare_sizes,
    elementwise,
    number,
    out_of_place,
)  # fmt: skip
from ascendlab.language.adv.steps import Operand, choose, convert, linear, sign_bit
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.casts import cast
from ascendlab.language.basic.rearrange import duplicate
from ascendlab.language.enums import CMPMODE, RoundMode
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import enter
from ascendlab.machine.dtypes import float16, float32, int16, int32, uint16
from ascendlab.machine.hardware import REPEAT
from ascendlab.wording import later


def _taylor(y: LocalTensor, x: LocalTensor, terms: int, work: Tensors, n: int) -> None:
    """exp(floor x) times the series of the fraction."""
    of_whole, term, fraction = work
    cast(of_whole, x, RoundMode.CAST_FLOOR, n)
    v.sub(fraction, x, of_whole, n)
    v.exp(of_whole, of_whole, n)
    convert(term, fraction, n)
    v.adds(y, fraction, 1.0, n)
    for degree in range(2, terms + 1):
        v.mul(term, term, fraction, n)
        v.muls(term, term, 1 / degree, n)
        v.add(y, y, term, n)
    v.mul(y, y, of_whole, n)


_EXP = Recipe(_taylor, arrays=3, in_place=False, can_reuse_source=True)
_PLAIN_EXP = Recipe(lambda y, x, terms, work, n: v.exp(y, x, n), widens=False, in_place=False)
declare_sizes("exp", "Exp", _EXP, f"{SIZE_FORM} -> bool", lambda count, size: size == 2 and (1024, 16 * max(count, 64)))


@catalog.library(
    *(f"<T, taylor_expand_level, is_reuse_source>(dst, src{each}, const S& count)" for each in ENDINGS[::2])
)
def exp(
    dst: LocalTensor, src: LocalTensor, count: int, taylor_expand_level: int, temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:  # fmt: skip
    """e^src by a Taylor series of that many terms, or with 0 by the basic instruction."""
    terms = numbers.field(enter(), taylor_expand_level, "taylor_expand_level", 255, later("10 to 15 terms are usual."))
    (_EXP if terms else _PLAIN_EXP).apply("adv.exp", dst, (src, terms), count, temp_buffer, is_reuse_source)


@elementwise("The natural logarithm", widens=False)
def log(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    v.ln(y, x, n)


@out_of_place("The logarithm to base 2", sizes=lambda count, size: size == 2 and (256, max(4 * count, 256)))
def log2(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    v.ln(y, x, n)
    v.muls(y, y, 1 / math.log(2), n)


@out_of_place("The logarithm to base 10", widens=False)
def log10(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    v.ln(y, x, n)
    v.muls(y, y, 1 / math.log(10), n)


def _float_power(y: LocalTensor, base: LocalTensor, exponent: LocalTensor, work: Tensors, n: int) -> None:
    """exp(exponent ln base). For a whole exponent a negative base counts by its size; an odd one keeps its sign."""
    t, part, result, bits = work
    v.mins(part, exponent, 2.0**24, n)  # larger floats are all even
    v.maxs(part, part, -(2.0**24), n)
    v.muls(part, part, 0.5, n)
    cast(t, part, RoundMode.CAST_FLOOR, n)
    v.sub(part, part, t, n)  # 0 for an even exponent, and 0.5 for an odd one
    v.abs(result, base, n)
    convert(t, base, n)
    for test in ((t, CMPMODE.EQ, -math.inf), (part, CMPMODE.EQ, 0.0), (part, CMPMODE.EQ, 0.5)):
        choose(t, test, result, t, bits, n)
    v.ln(t, t, n)
    v.mul(result, t, exponent, n)
    choose(result, (t, CMPMODE.EQ, 0.0), t, result, bits, n)  # 0 times anything is 0 here
    convert(t, exponent, n)
    choose(result, (t, CMPMODE.EQ, 0.0), t, result, bits, n)
    v.exp(result, result, n)
    sign_bit(t, base, n)
    v.mul(t, t, result, n)
    choose(y, (part, CMPMODE.EQ, 0.5), t, result, bits, n)


def _int_power(y: LocalTensor, base: LocalTensor, exponent: LocalTensor, work: Tensors, n: int) -> None:
    """Square and multiply. A negative exponent gives 0, unless the base is 1 or -1."""
    square, rest, bit, factor = work
    v.mins(factor, base, 2, n)
    v.maxs(factor, factor, -2, n)
    v.mul(factor, factor, factor, n)
    linear(y, factor, -1, 4, n)
    v.mul(y, y, factor, n)  # 3 for a base of 1 or -1, and else 0
    v.shift_right(bit, exponent, 31, n)
    v.adds(bit, bit, 1, n)
    v.maximum(y, y, bit, n)
    v.mins(y, y, 1, n)
    for place in range(31):
        left, power_of_base = (rest, square) if place else (exponent, base)
        v.shift_right(factor, left, 1, n)
        v.muls(bit, factor, -2, n)
        v.add(bit, bit, left, n)
        convert(rest, factor, n)
        v.adds(factor, power_of_base, -1, n)
        v.mul(factor, factor, bit, n)
        v.mul(factor, factor, y, n)
        v.add(y, y, factor, n)
        v.mul(square, power_of_base, power_of_base, n)


def _power(y: LocalTensor, base: LocalTensor, exponent: LocalTensor, work: Tensors, n: int) -> None:
    (_int_power if y.dtype is int32 else _float_power)(y, base, exponent, work, n)


def _power_of_number(y: LocalTensor, x: LocalTensor, value: float, is_base: bool, work: Tensors, n: int) -> None:
    spread, *others = work
    duplicate(spread, value, n)
    _power(y, spread if is_base else x, x if is_base else spread, others, n)


_POWER = Recipe(_power, arrays=4, sources=2, in_place=False, compares=True, types=(*v.FLOATS, int32))
_POWER_OF_NUMBER = replace(_POWER, steps=_power_of_number, arrays=5, sources=1)
_POWER_OPERANDS = "src0, src1", "src0, Same_<T> src1", "Same_<T> src0, src1"


@catalog.library(*(f"<T, is_reuse_source>(dst, {both}{ending})" for both in _POWER_OPERANDS for ending in ENDINGS))
def power(
    dst: LocalTensor, src0: Operand, src1: Operand, count: int | None = None, temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:  # fmt: skip
    """src0 to the power src1, for floats or int32. One of the two may be a number."""
    is_base = not isinstance(src0, LocalTensor)
    tensor, other = (src1, src0) if is_base else (src0, src1)
    if isinstance(other, LocalTensor):
        return _POWER.apply("adv.power", dst, (src0, src1), count, temp_buffer)
    _POWER_OF_NUMBER.apply("adv.power", dst, (tensor, number("adv.power", other, dst), is_base), count, temp_buffer)


@catalog.host(
    "(base_is_tensor, exponent_is_tensor, is_int, type_size, live_nodes, extra_bytes)",
    cpp="GetPowerTmpBufferFactorSize",
)
def power_tmp_factor(base_is_tensor: bool, exponent_is_tensor: bool, is_int: bool, type_size: int) -> TmpFactor:
    """The most scratch, as a multiple of the source's size."""
    arrays = (6 if is_int else 4) + (not (base_is_tensor and exponent_is_tensor))
    return TmpFactor(14 if is_half(type_size) else arrays, 0 if is_int else REPEAT)


@catalog.host("(shape0, shape1, is_int, type_size, reuse_source, max_value, min_value)", cpp="GetPowerMaxMinTmpSize")
def power_tmp_size(
    shape0: Sequence[int], shape1: Sequence[int], is_int: bool, type_size: int, reuse_source: bool = False
) -> TmpSize:
    """A number has the shape (1,)."""
    tensors = [list(shape) != [1] for shape in (shape0, shape1)]
    factor, extra = power_tmp_factor(tensors[0], tensors[1], is_int, type_size)
    count = whole("count", math.prod(shape0 if tensors[0] else shape1))
    return TmpSize(factor * 64 * type_size + extra, factor * max(count, 64) * type_size + extra)


def _rounding(name: str, mode: RoundMode, meaning: str, **traits: Any) -> None:
    def steps(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
        cast(y, x, mode, n)

    steps.__name__ = name
    elementwise(f"Round {meaning}", **traits)(steps)


_rounding("floor", RoundMode.CAST_FLOOR, "down", in_place=False)
_rounding("ceil", RoundMode.CAST_CEIL, "up", in_place=False, factors=(2, 1))
_rounding("trunc", RoundMode.CAST_TRUNC, "towards 0", factors=(2, 1))
_rounding(
    "round", RoundMode.CAST_RINT, "to the nearest whole number, and a tie to the even one", factors=(1, 0),
    size_form=f"({PLATFORM}, {SIZE_FORM[1:]}",
)  # fmt: skip


@out_of_place("src - trunc(src)", result_apart=True)
def frac(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    cast(y, x, RoundMode.CAST_TRUNC, n)
    v.sub(y, x, y, n)


@out_of_place(
    "src0 - trunc(src0 / src1) * src1, which is inexact for a large quotient", arrays=1, sources=2, factors=(8, 1)
)
def fmod(y: LocalTensor, x0: LocalTensor, x1: LocalTensor, work: Tensors, n: int) -> None:
    (t,) = work
    v.div(t, x0, x1, n)
    cast(t, t, RoundMode.CAST_TRUNC, n)
    v.mul(t, t, x1, n)
    v.sub(y, x0, t, n)


@out_of_place("1, 0 or -1", arrays=3, widens=False, compares=True)
def sign(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    t, unit, bits = work
    convert(t, x, n)
    for value, mode, otherwise in ((1.0, CMPMODE.GT, 0.0), (-1.0, CMPMODE.LT, y)):
        duplicate(unit, value, n)
        choose(y, (t, mode, 0.0), unit, otherwise, bits, n)


@out_of_place("src0 ^ src1, for int16 and uint16", arrays=1, sources=2, widens=False, types=(int16, uint16))
def xor(y: LocalTensor, x0: LocalTensor, x1: LocalTensor, work: Tensors, n: int) -> None:
    (both,) = work
    v.bitwise_and(both, x0, x1, n)
    v.bitwise_not(both, both, n)
    v.bitwise_or(y, x0, x1, n)
    v.bitwise_and(y, y, both, n)


def _axpy(y: LocalTensor, x: LocalTensor, scalar: float, work: Tensors, n: int) -> None:
    if not work:
        return v.axpy(y, x, scalar, n)
    product, total = convert(work[0], x, n), y if y.dtype is float32 else convert(work[1], y, n)
    v.muls(product, product, scalar, n)
    v.add(total, product, total, n)
    if total is not y:
        convert(y, total, n)


declare_sizes("axpy", "Axpy", Recipe(_axpy, factors=(4, 1)), sizes=lambda count, size: size == 4 and (0, 0))


@catalog.library(f"<T, U, is_reuse_source>(dst, Local_<U> src, Same_<U> scalar, {TEMP}, count)")
def axpy(
    dst: LocalTensor, src: LocalTensor, scalar: float, count: int | None = None, temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:  # fmt: skip
    """dst += src * scalar, worked out in float. A float dst may have a half src."""
    core, name = enter(), "adv.axpy"
    operands.check_locals(core, name, dst, src)
    if (dst.dtype, src.dtype) == (float32, float16) or operands.check_types(core, name, v.FLOATS, dst, src):
        count, work = count_or_all(core, name, count, src), [float32 for each in (dst, src) if each.dtype is float16]
        in_passes(name, _axpy, (dst, src, number(name, scalar, src)), count, temp_buffer, work)


def _clamp(name: str, instruction: Callable[..., None], meaning: str) -> Recipe:
    recipe = Recipe(
        lambda y, x, limit, work, n: instruction(y, x, limit, n), widens=False, in_place=False, factors=(1, 1)
    )

    def function(
        dst: LocalTensor, src: LocalTensor, scalar: float, count: int | None = None,
        temp_buffer: LocalTensor | None = None, is_reuse_source: bool = False,
    ) -> None:  # fmt: skip
        recipe.apply(f"adv.{name}", dst, (src, number(f"adv.{name}", scalar, dst)), count, temp_buffer)

    function.__doc__ = meaning
    forms = (f"<T, is_reuse_source>(dst, src{each}, Same_<T> scalar, count)" for each in ENDINGS[::2])
    catalog.library(*forms, name=name)(function)
    return recipe


_clamp("clamp_min", v.maxs, "max(src, scalar).")
_CLAMP = _clamp("clamp_max", v.mins, "min(src, scalar).")
declare_sizes("clamp", "Clamp", _CLAMP, sizes=lambda count, size: (REPEAT // size, max(count, REPEAT // size)))
