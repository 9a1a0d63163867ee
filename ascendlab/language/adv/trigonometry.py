"""The circular and hyperbolic functions, and their inverses, as their steps on one pass (see `recipes.py`).

The formulas of sin, cos and the hyperbolic functions, with their constants, are those of Huawei's library (asc-devkit).
The polynomials of the inverse circular functions are 4.4.46 and 4.4.49 of Abramowitz and Stegun's Handbook.
"""

from math import pi

from ascendlab.language.adv.passes import Tensors
from ascendlab.language.adv.recipes import elementwise, out_of_place
from ascendlab.language.adv.steps import linear, polynomial, sign_bit
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.casts import cast
from ascendlab.language.basic.rearrange import duplicate
from ascendlab.language.enums import RoundMode
from ascendlab.language.tensors import LocalTensor

_PI = (3.140625, 9.670257568359375e-4, 6.277114152908325e-7, 1.2164491636212915e-10, -1.0290623200529979e-13)
_HALF_PI_AFTER = {1: 1.5707963705062866, 4: -4.371139000189375e-8}
_LN_2 = 0.6931471805599453
SINE = (2.604926501e-6, -1.980894471e-4, 8.333049340e-3, -0.1666665792, 1.0)
"""sin(r) / r as a polynomial in r^2, for r within pi/2 of 0."""
_ARCTANGENT = (
    0.0028662257, -0.0161657367, 0.0429096138, -0.07528964, 0.1065626393, -0.1420889944, 0.1999355085, -0.3333314528, 1,
)  # fmt: skip
_ARCCOSINE = (
    -0.0012624911, 0.0066700901, -0.0170881256, 0.030891881, -0.0501743046, 0.0889789874, -0.2145988016, 1.570796305,
)  # fmt: skip


def _sine(y: LocalTensor, x: LocalTensor, work: Tensors, n: int, shifted: bool) -> None:
    """+-sin r, where r = x - k pi, plus pi/2 if `shifted`, lies within pi/2 of 0. Pi in pieces keeps r exact."""
    k, t, r = work
    v.muls(k, x, 0.31830987334251404, n)
    if shifted:
        v.adds(k, k, 0.5, n)
    cast(k, k, RoundMode.CAST_RINT if shifted else RoundMode.CAST_ROUND, n)
    for place, piece in enumerate(_PI if shifted else _PI[:4]):
        v.muls(t, k, piece, n)
        v.sub(r, r if place else x, t, n)
        if shifted and place in _HALF_PI_AFTER:
            v.adds(r, r, _HALF_PI_AFTER[place], n)
    v.mul(t, r, r, n)
    v.muls(y, k, 0.5, n)  # the sign is 4 floor(k / 2) - 2 k + 1
    cast(y, y, RoundMode.CAST_FLOOR, n)
    v.muls(y, y, 4.0, n)
    v.muls(k, k, -2.0, n)
    v.add(k, y, k, n)
    v.adds(k, k, 1.0, n)
    polynomial(y, t, SINE, n)
    v.mul(y, y, r, n)
    v.mul(y, y, k, n)


@out_of_place("The sine, for inputs within ±65,504", arrays=3, can_reuse_source=True)
def sin(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    _sine(y, x, work, n, shifted=False)


@out_of_place("The cosine, for inputs within ±65,504", arrays=3, can_reuse_source=True)
def cos(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    _sine(y, x, work, n, shifted=True)
    v.mins(y, y, 1.0, n)
    v.maxs(y, y, -1.0, n)


@out_of_place("The tangent, for inputs within ±65,504", arrays=4)
def tan(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    sine, *others = work
    _sine(sine, x, others, n, shifted=False)
    _sine(y, x, others, n, shifted=True)
    v.div(y, sine, y, n)


def _small_arctangent(t: LocalTensor, work: Tensors, n: int) -> None:
    """In place, for t within 1 of 0."""
    square, ratio = work
    v.mul(square, t, t, n)
    polynomial(ratio, square, _ARCTANGENT, n)
    v.mul(t, t, ratio, n)


@out_of_place("The arctangent", arrays=5)
def atan(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """Beyond 1, it is pi/2 - atan(1 / x)."""
    size, angle, side, *others = work
    v.abs(size, x, n)
    v.mins(angle, size, 1.0, n)
    v.maxs(side, size, 1.0, n)
    v.div(angle, angle, side, n)
    _small_arctangent(angle, others, n)
    linear(side, size, -1.0, 1.0, n)
    sign_bit(side, side, n)
    v.mul(angle, angle, side, n)
    linear(side, side, -pi / 4, pi / 4, n)
    v.add(angle, angle, side, n)
    sign_bit(side, x, n)
    v.mul(y, angle, side, n)


@out_of_place("The arcsine, for inputs within ±1", arrays=2)
def asin(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """2 atan(x / (1 + sqrt((1 - x) (1 + x))))."""
    below, above = work
    linear(below, x, -1.0, 1.0, n)
    v.adds(above, x, 1.0, n)
    v.mul(below, below, above, n)
    v.sqrt(below, below, n)
    v.adds(below, below, 1.0, n)
    v.div(y, x, below, n)
    _small_arctangent(y, work, n)
    v.muls(y, y, 2.0, n)


@out_of_place("The arccosine, for inputs within ±1", arrays=2)
def acos(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """sqrt(1 - |x|) P(|x|), which is taken from pi for a negative x."""
    t, angle = work
    v.abs(t, x, n)
    polynomial(angle, t, _ARCCOSINE, n)
    linear(t, t, -1.0, 1.0, n)
    v.sqrt(t, t, n)
    v.mul(angle, angle, t, n)
    sign_bit(t, x, n)
    v.mul(angle, angle, t, n)
    linear(t, t, -pi / 2, pi / 2, n)
    v.add(y, angle, t, n)


@elementwise("The hyperbolic sine", arrays=1)
def sinh(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """exp(x - ln 2) - exp(-x - ln 2)."""
    (falling,) = work
    v.muls(falling, x, -1.0, n)
    for out, source in ((falling, falling), (y, x)):
        v.adds(out, source, -_LN_2, n)
        v.exp(out, out, n)
    v.sub(y, y, falling, n)


@out_of_place("The hyperbolic cosine", arrays=2)
def cosh(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """e + 0.25 / e with e = exp(x - ln 2)."""
    rising, falling = work
    v.adds(rising, x, -_LN_2, n)
    v.exp(rising, rising, n)
    duplicate(falling, 0.25, n)
    v.div(falling, falling, rising, n)
    v.add(y, rising, falling, n)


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


def _log_of_root(y: LocalTensor, x: LocalTensor, root: LocalTensor, shift: float, n: int) -> None:
    """ln(x + sqrt(x^2 + shift))."""
    v.mul(root, x, x, n)
    v.adds(root, root, shift, n)
    v.sqrt(root, root, n)
    v.add(root, root, x, n)
    v.ln(y, root, n)


@out_of_place("The inverse of sinh, for inputs within ±65,504", arrays=2, factors=(3, 3))
def asinh(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    size, t = work
    v.abs(size, x, n)
    _log_of_root(size, size, t, 1.0, n)
    sign_bit(t, x, n)
    v.mul(y, size, t, n)


@out_of_place(
    "The inverse of cosh, for inputs from 1 to 65,504",
    arrays=1,
    factors=(2, 1),
    sizes=lambda count, size: (1024 // size, max(4 * count, 256 * size)),
)
def acosh(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    _log_of_root(y, x, work[0], -1.0, n)


@out_of_place("The inverse of tanh, for inputs of a size from 0.001 to 0.99", arrays=1)
def atanh(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """ln((1 + x) / (1 - x)) / 2."""
    v.adds(work[0], x, 1.0, n)
    linear(y, x, -1.0, 1.0, n)
    v.div(y, work[0], y, n)
    v.ln(y, y, n)
    v.muls(y, y, 0.5, n)
