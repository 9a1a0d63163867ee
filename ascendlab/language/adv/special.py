"""The error and gamma functions, as their steps on one pass (see `recipes.py`).

The formulas of erf and erfc, with their constants, are those of Huawei's library (asc-devkit).
"""

import math

from ascendlab.language.adv.passes import Tensors
from ascendlab.language.adv.recipes import elementwise, out_of_place
from ascendlab.language.adv.steps import choose, convert, linear, polynomial, sign_bit
from ascendlab.language.adv.trigonometry import SINE
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.casts import cast
from ascendlab.language.basic.rearrange import duplicate
from ascendlab.language.enums import CMPMODE, RoundMode
from ascendlab.language.tensors import LocalTensor

_ERF_ABOVE = (0.053443748819, 7.5517016694, 101.62808918, 1393.8061484, 5063.791506, 29639.384698)
_ERF_BELOW = (1.0, 31.212858877, 398.56963806, 3023.124815, 13243.365831, 26267.224157)
_ERFC_ABOVE = (
    1.73531368e-8, -9.856738394e-7, 2.517003236e-5, -3.848015171e-4, 0.5681528564, 5.245623129, 21.0774071, 42.12761755,
    43.80524149,
)  # fmt: skip
_ERFC_BELOW = (1.0, 9.349684299, 37.56930664, 80.58268949, 91.55653738, 43.80524152)
_LGAMMA_NEAR_2 = (
    -3.8734058e-5, 7.8175552e-5, -5.241982e-5, 1.3063261e-4, -4.2557103e-4, 9.4429649e-4, -0.0021020617, 0.004991561,
    -0.012384975, 0.032965626, -0.10031727, 0.42278433,
)  # fmt: skip
"""A Chebyshev fit of lgamma(z) / ((z - 1) (z - 2)) from 1 to 3, as a polynomial in z - 2."""
_STIRLING = (-1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_DIGAMMA_SERIES = (-1 / 252, 1 / 120, -1 / 12, 0.0)


@elementwise("The error function", arrays=3)
def erf(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """x P(x^2) / Q(x^2), for x clipped to +-3.92."""
    square, above, below = work
    v.mins(y, x, 3.92, n)
    v.maxs(y, y, -3.92, n)
    v.mul(square, y, y, n)
    polynomial(above, square, _ERF_ABOVE, n)
    polynomial(below, square, _ERF_BELOW, n)
    v.mul(above, above, y, n)
    v.div(y, above, below, n)


@out_of_place("1 - erf(src)", arrays=7)
def erfc(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """exp(-z^2) R(z) / S(z) with z = min(|x|, 10), which is taken from 2 for a negative x."""
    z, above, below, side, *_ = work
    v.abs(z, x, n)
    v.mins(z, z, 10.0, n)
    polynomial(above, z, _ERFC_ABOVE, n)
    polynomial(below, z, _ERFC_BELOW, n)
    v.div(above, above, below, n)
    v.mul(z, z, z, n)
    v.muls(z, z, -1.0, n)
    v.exp(z, z, n)
    v.mul(above, above, z, n)
    sign_bit(side, x, n)
    v.mul(above, above, side, n)
    linear(side, side, -1.0, 1.0, n)
    v.add(y, above, side, n)


def _from_whole(out: LocalTensor, x: LocalTensor, n: int) -> None:
    """x less the nearest whole number."""
    cast(out, x, RoundMode.CAST_RINT, n)
    v.sub(out, x, out, n)


def _sin_pi(t: LocalTensor, square: LocalTensor, ratio: LocalTensor, n: int) -> None:
    """sin(pi t) in place, for t within a half of 0."""
    v.muls(t, t, math.pi, n)
    v.mul(square, t, t, n)
    polynomial(ratio, square, SINE, n)
    v.mul(t, t, ratio, n)


def _inverse(out: LocalTensor, x: LocalTensor, n: int) -> None:
    duplicate(out, 1.0, n)
    v.div(out, out, x, n)


@out_of_place("The logarithm of abs(gamma(src))", arrays=8, can_reuse_source=True, compares=True, factors=(26, 8))
def lgamma(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """A polynomial below 3 and Stirling's series above, for z = |x|. A negative x is then reflected."""
    signed, z, result, a, b, c, bits, _ = work
    v.maxs(signed, x, -(2.0**23), n)  # all floats below are poles
    v.abs(z, signed, n)
    _inverse(a, z, n)
    v.mul(b, a, a, n)
    polynomial(result, b, _STIRLING, n)
    v.mul(result, result, a, n)
    v.adds(result, result, (math.log(2 * math.pi) - 1) / 2, n)
    v.ln(a, z, n)
    v.adds(a, a, -1.0, n)
    v.adds(b, z, -0.5, n)
    v.mul(a, a, b, n)
    v.add(result, result, a, n)
    v.adds(a, z, -1.0, n)
    choose(a, (z, CMPMODE.LT, 1.0), z, a, bits, n)  # below 1, it is lgamma(z + 1) - ln z
    v.adds(b, a, -1.0, n)
    polynomial(c, b, _LGAMMA_NEAR_2, n)
    v.mul(c, c, a, n)
    v.mul(c, c, b, n)
    v.mins(a, z, 1.0, n)
    v.ln(a, a, n)
    v.sub(c, c, a, n)
    choose(result, (z, CMPMODE.LT, 3.0), c, result, bits, n)
    _from_whole(a, z, n)  # ln(pi / |sin(pi z)|) - ln z - lgamma(z)
    v.abs(a, a, n)
    _sin_pi(a, b, c, n)
    v.ln(a, a, n)
    v.ln(b, z, n)
    v.add(b, b, result, n)
    v.add(a, a, b, n)
    linear(a, a, -1.0, math.log(math.pi), n)
    choose(y, (signed, CMPMODE.LT, 0.0), a, result, bits, n)


@out_of_place("The derivative of lgamma", arrays=7, can_reuse_source=True, compares=True)
def digamma(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """An asymptotic series at z + 6, and six steps back. For a negative x, z = 1 - x and pi cot(pi x) is taken off."""
    signed, z, a, b, c, bits, _ = work
    convert(signed, x, n)
    linear(z, signed, -1.0, 1.0, n)
    choose(z, (signed, CMPMODE.LT, 0.0), z, signed, bits, n)
    v.adds(c, z, 6.0, n)
    _inverse(a, c, n)
    v.mul(b, a, a, n)
    polynomial(y, b, _DIGAMMA_SERIES, n)
    v.axpy(y, a, -0.5, n)
    v.ln(c, c, n)
    v.add(y, y, c, n)
    for step in reversed(range(6)):
        v.adds(c, z, step, n)
        _inverse(a, c, n)
        v.sub(y, y, a, n)
    _from_whole(z, signed, n)
    v.abs(a, z, n)
    linear(a, a, -1.0, 0.5, n)
    _sin_pi(a, b, c, n)
    _sin_pi(z, b, c, n)
    v.div(a, a, z, n)
    v.div(z, z, z, n)  # NaN at a pole
    v.mul(a, a, z, n)
    v.muls(a, a, math.pi, n)
    v.sub(a, y, a, n)
    choose(y, (signed, CMPMODE.LT, 0.0), a, y, bits, n)
