"""Elementwise library functions. The formulas and their constants are those of Huawei's library (asc-devkit)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ascendlab.language import masks, operands, overlap
from ascendlab.language import vector as v
from ascendlab.language.adv.library import find_scratch, fits, library_call
from ascendlab.language.casts import cast
from ascendlab.language.enums import RoundMode
from ascendlab.language.rearrange import duplicate
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import float16, float32

Tensors = Sequence[LocalTensor]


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


def _cos(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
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


def _tanh(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """(e - 1) / (e + 1) with e = exp(2 x), for x clipped to +-8.8."""
    (e,) = work
    v.mins(e, x, 8.8, n)
    v.maxs(e, e, -8.8, n)
    v.muls(e, e, 2.0, n)
    v.exp(e, e, n)
    v.adds(y, e, -1.0, n)
    v.adds(e, e, 1.0, n)
    v.div(y, y, e, n)


def _sinh(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """exp(x - ln 2) - exp(-x - ln 2)."""
    (falling,) = work
    v.muls(falling, x, -1.0, n)
    for out, source in ((falling, falling), (y, x)):
        v.adds(out, source, -0.6931471805599453, n)
        v.exp(out, out, n)
    v.sub(y, y, falling, n)


_ERF_ABOVE = (0.053443748819, 7.5517016694, 101.62808918, 1393.8061484, 5063.791506, 29639.384698)
_ERF_BELOW = (1.0, 31.212858877, 398.56963806, 3023.124815, 13243.365831, 26267.224157)


def _erf(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """x P(x^2) / Q(x^2), for x clipped to +-3.92."""
    square, above, below = work
    v.mins(y, x, 3.92, n)
    v.maxs(y, y, -3.92, n)
    v.mul(square, y, y, n)
    _polynomial(above, square, _ERF_ABOVE, n)
    _polynomial(below, square, _ERF_BELOW, n)
    v.mul(above, above, y, n)
    v.div(y, above, below, n)


def _log(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    v.ln(y, x, n)


def _sigmoid(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    """1 / (1 + exp(-x))."""
    (ones,) = work
    duplicate(ones, 1.0, n)
    v.muls(y, x, -1.0, n)
    v.exp(y, y, n)
    v.adds(y, y, 1.0, n)
    v.div(y, ones, y, n)


def _gelu(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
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


@dataclass(frozen=True)
class Recipe:
    steps: Callable[[LocalTensor, LocalTensor, Tensors, int], None]
    arrays: int
    """Scratch arrays that the steps need."""
    widens: bool
    """Whether half is cast to float and back, which takes one more array."""


RECIPES = {
    "cos": Recipe(_cos, 3, True),
    "tanh": Recipe(_tanh, 1, True),
    "sinh": Recipe(_sinh, 1, True),
    "erf": Recipe(_erf, 3, True),
    "log": Recipe(_log, 0, False),
    "sigmoid": Recipe(_sigmoid, 1, False),
    "gelu": Recipe(_gelu, 2, False),
}
_CHUNK_UNIT = 32


def _apply(
    core: Core, short: str, dst: LocalTensor, src: LocalTensor, count: int | None, temp: LocalTensor | None, reuse: bool
) -> None:
    name, recipe = f"adv.{short}", RECIPES[short]
    if not operands.check_types(core, name, v.FLOATS, dst, src):
        return
    if isinstance(count, LocalTensor):
        core.halt(
            "bad-parameter", f"{name} takes the count before the scratch tensor", f"write {name}(dst, src, count, tmp)."
        )
    count = masks.count_form(core, name, src.get_size() if count is None else count)
    if not count:
        return
    widens = recipe.widens and src.dtype is float16
    reuses = reuse and short == "cos" and src.dtype is float32
    arrays, dtype = recipe.arrays + widens - reuses, float32 if widens else src.dtype
    scratch = find_scratch(core, name, temp) if arrays else None
    chunk = scratch.nbytes // dtype.size // arrays // _CHUNK_UNIT * _CHUNK_UNIT if scratch else count
    if scratch and not chunk:
        scratch.report_short(core, name, arrays * _CHUNK_UNIT * dtype.size)
    if not all([fits(core, name, dst, count), fits(core, name, src, count)]) or not chunk:
        return operands.excuse(core, dst)
    target, source = operands.local(core, name, dst, count), operands.local(core, name, src, count)
    if short == "cos" or target.start != source.start:
        overlap.forbid(core, name, target, source)
    work = []
    if scratch:
        chunk = min(chunk, -(-count // _CHUNK_UNIT) * _CHUNK_UNIT)
        work = [scratch.tensor.reinterpret_cast(dtype)[place * chunk] for place in range(arrays)]
        used = operands.local(core, name, work[0], arrays * chunk)
        for span in (target, source):
            overlap.forbid(core, name, used, span, "scratch and the operands")
    with library_call(core, name, scratch.nbytes if scratch else 0) as call:
        for start in range(0, count, chunk):
            call.passes += 1
            n = min(chunk, count - start)
            if widens:
                cast(work[-1], src[start], RoundMode.CAST_NONE, n)
                recipe.steps(work[-1], work[-1], work[:-1], n)
                cast(dst[start], work[-1], RoundMode.CAST_NONE, n)
            else:
                recipe.steps(dst[start], src[start], [*work, src[start]] if reuses else work, n)


def _function(name: str, doc: str) -> Callable[..., None]:
    def function(
        dst: LocalTensor, src: LocalTensor, count: int | None = None, temp_buffer: LocalTensor | None = None,
        is_reuse_source: bool = False,
    ) -> None:  # fmt: skip
        _apply(enter(), name, dst, src, count, temp_buffer, is_reuse_source)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{doc} Without `temp_buffer`, scratch space is the UB that the kernel has left free."
    return function


cos = _function("cos", "The cosine, for inputs within +-65504. Source, destination and scratch must not overlap.")
tanh = _function("tanh", "The hyperbolic tangent.")
sinh = _function("sinh", "The hyperbolic sine.")
erf = _function("erf", "The error function.")
log = _function("log", "The natural logarithm.")
sigmoid = _function("sigmoid", "1 / (1 + exp(-src)), in the tensor's own type.")
gelu = _function("gelu", "The tanh form of GELU, in the tensor's own type.")
