"""Elementwise library functions. The formulas and their constants are those of Huawei's library (asc-devkit).

Each is given as its steps on one pass: y from x, on n elements, with some work arrays of that length.
"""

from collections.abc import Sequence

from ascendlab.language.adv.passes import Tensors, elementwise
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.casts import cast
from ascendlab.language.basic.rearrange import duplicate
from ascendlab.language.enums import RoundMode
from ascendlab.language.tensors import LocalTensor


def _polynomial(out: LocalTensor, x: LocalTensor, coefficients: Sequence[float], n: int) -> None:
    """Horner's rule, highest power first."""
    v.muls(out, x, coefficients[0], n)
    v.adds(out, out, coefficients[1], n)
    for coefficient in coefficients[2:]:
        v.mul(out, out, x, n)
        v.adds(out, out, coefficient, n)


_PI = (3.140625, 9.670257568359375e-4, 6.277114152908325e-7, 1.2164491636212915e-10, -1.0290623200529979e-13)
_HALF_PI_AFTER = {1: 1.5707963705062866, 4: -4.371139000189375e-8}
_SINE = (2.604926501e-6, -1.980894471e-4, 8.333049340e-3, -0.1666665792, 1.0)


@elementwise("The cosine, for inputs within ±65,504", arrays=3, in_place=False, can_reuse_source=True)
def cos(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """cos x = +-sin r, where r = x + pi/2 - k pi lies within pi/2 of 0. Pi comes in five pieces to keep r exact."""
    k, t, r = work
    v.muls(k, x, 0.31830987334251404, n)
    v.adds(k, k, 0.5, n)
    cast(k, k, RoundMode.CAST_RINT, n)
    for place, piece in enumerate(_PI):
        v.muls(t, k, piece, n)
        v.sub(r, r if place else x, t, n)
        if place in _HALF_PI_AFTER:
            v.adds(r, r, _HALF_PI_AFTER[place], n)
    v.mul(t, r, r, n)
    v.muls(y, k, 0.5, n)  # the sign is 4 floor(k / 2) - 2 k + 1
    cast(y, y, RoundMode.CAST_FLOOR, n)
    v.muls(y, y, 4.0, n)
    v.muls(k, k, -2.0, n)
    v.add(k, y, k, n)
    v.adds(k, k, 1.0, n)
    _polynomial(y, t, _SINE, n)
    v.mul(y, y, r, n)
    v.mul(y, y, k, n)
    v.mins(y, y, 1.0, n)
    v.maxs(y, y, -1.0, n)


@elementwise("The hyperbolic tangent", arrays=1)
def tanh(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """(e - 1) / (e + 1) with e = exp(2 x), for x clipped to +-8.8."""
    (e,) = work
    v.mins(e, x, 8.8, n)
    v.maxs(e, e, -8.8, n)
    v.muls(e, e, 2.0, n)
    v.exp(e, e, n)
    v.adds(y, e, -1.0, n)
    v.adds(e, e, 1.0, n)
    v.div(y, y, e, n)


@elementwise("The hyperbolic sine", arrays=1)
def sinh(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """exp(x - ln 2) - exp(-x - ln 2)."""
    (falling,) = work
    v.muls(falling, x, -1.0, n)
    for out, source in ((falling, falling), (y, x)):
        v.adds(out, source, -0.6931471805599453, n)
        v.exp(out, out, n)
    v.sub(y, y, falling, n)


_ERF_ABOVE = (0.053443748819, 7.5517016694, 101.62808918, 1393.8061484, 5063.791506, 29639.384698)
_ERF_BELOW = (1.0, 31.212858877, 398.56963806, 3023.124815, 13243.365831, 26267.224157)


@elementwise("The error function", arrays=3)
def erf(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """x P(x^2) / Q(x^2), for x clipped to +-3.92."""
    square, above, below = work
    v.mins(y, x, 3.92, n)
    v.maxs(y, y, -3.92, n)
    v.mul(square, y, y, n)
    _polynomial(above, square, _ERF_ABOVE, n)
    _polynomial(below, square, _ERF_BELOW, n)
    v.mul(above, above, y, n)
    v.div(y, above, below, n)


@elementwise("The natural logarithm", arrays=0, widens=False)
def log(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    v.ln(y, x, n)


@elementwise("1 / (1 + exp(-src))", arrays=1, widens=False)
def sigmoid(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """1 / (1 + exp(-x))."""
    (ones,) = work
    duplicate(ones, 1.0, n)
    v.muls(y, x, -1.0, n)
    v.exp(y, y, n)
    v.adds(y, y, 1.0, n)
    v.div(y, ones, y, n)


@elementwise(
    "The tanh form of GELU",
    arrays=2,
    widens=False,
    options="bool highPrecision = false, bool highPerformance = false",
    first='static_assert(!highPrecision || sizeof(T) == 4, "Gelu with highPrecision on half is not modelled");',
)
def gelu(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """x sigmoid(z) with z = 1.5958 (x + 0.044715 x^3), the tanh form of GELU, arranged so that exp cannot overflow."""
    z, rising = work
    v.mul(z, x, x, n)
    v.mul(z, z, x, n)
    v.muls(z, z, 0.044715, n)
    v.add(z, z, x, n)
    v.muls(z, z, 1.5957691216057308, n)
    v.mins(rising, z, 0.0, n)
    v.exp(rising, rising, n)
    v.abs(z, z, n)
    v.muls(z, z, -1.0, n)
    v.exp(z, z, n)
    v.adds(z, z, 1.0, n)
    v.div(z, x, z, n)
    v.mul(y, z, rising, n)
