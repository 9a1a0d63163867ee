"""A few basic instructions each, for the formulas of the library calls. All work on the first n elements."""

from collections.abc import Sequence
from typing import Any

from ascendlab.language.basic import vector as v
from ascendlab.language.basic.casts import CONVERSIONS, cast
from ascendlab.language.basic.selection import compare_scalar, select
from ascendlab.language.enums import CMPMODE, RoundMode, SelMode
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import int32, uint8
from ascendlab.machine.hardware import REPEAT
from ascendlab.machine.intervals import round_up

Operand = LocalTensor | float


def convert(out: LocalTensor, x: LocalTensor, n: int) -> LocalTensor:
    """Copy, or cast to the nearest value of another type."""
    if out.dtype is x.dtype:
        v.adds(out, x, 0, n)
    else:
        plain = RoundMode.CAST_NONE in CONVERSIONS[x.dtype][out.dtype]
        cast(out, x, RoundMode.CAST_NONE if plain else RoundMode.CAST_RINT, n)
    return out


def as_type_of(room: LocalTensor, x: Any, n: int) -> Any:
    """x, or its copy in `room` if it is a tensor of another type."""
    return convert(room, x, n) if isinstance(x, LocalTensor) and x.dtype is not room.dtype else x


def plus(out: LocalTensor, x: LocalTensor, other: Operand, n: int) -> None:
    (v.add if isinstance(other, LocalTensor) else v.adds)(out, x, other, n)


def times(out: LocalTensor, x: LocalTensor, other: Operand, n: int) -> None:
    (v.mul if isinstance(other, LocalTensor) else v.muls)(out, x, other, n)


def linear(out: LocalTensor, x: LocalTensor, slope: float, intercept: float, n: int) -> None:
    v.muls(out, x, slope, n)
    v.adds(out, out, intercept, n)


def polynomial(out: LocalTensor, x: LocalTensor, coefficients: Sequence[float], n: int) -> None:
    """Horner's rule, highest power first."""
    linear(out, x, coefficients[0], coefficients[1], n)
    for coefficient in coefficients[2:]:
        v.mul(out, out, x, n)
        v.adds(out, out, coefficient, n)


def sign_bit(out: LocalTensor, x: LocalTensor, n: int) -> None:
    """1 or -1, by the top bit of a float."""
    v.shift_right(out.reinterpret_cast(int32), x.reinterpret_cast(int32), 31, n)
    convert(out, out.reinterpret_cast(int32), n)
    linear(out, out, 2.0, 1.0, n)


def choose(
    out: LocalTensor, test: tuple[LocalTensor, CMPMODE, float], yes: LocalTensor, no: Operand, bits: LocalTensor, n: int
) -> None:
    """out = yes where the test holds, and else no. A comparison reads whole repeats, so it is of a work array."""
    tested, mode, limit = test
    bits = bits.reinterpret_cast(uint8)
    compare_scalar(bits, tested, limit, mode, round_up(n, REPEAT // tested.dtype.size))
    both = isinstance(no, LocalTensor)
    select(out, bits, yes, no, SelMode.VSEL_TENSOR_TENSOR_MODE if both else SelMode.VSEL_TENSOR_SCALAR_MODE, n)
