"""Checks on the plain numbers that a kernel passes: counts, offsets, strides and scalar operands."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np

from ascendlab.language import integers
from ascendlab.machine.core import Core
from ascendlab.machine.dtypes import DataType
from ascendlab.machine.intervals import kind_of

E = TypeVar("E", bound=IntEnum)


def whole(core: Core, value: Any, what: str) -> int:
    """`value` as an int. A whole-valued float will do."""
    if type(value) is int:
        return value
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    if isinstance(value, float | np.floating):
        if float(value).is_integer():
            return int(value)
        core.halt(
            "bad-parameter",
            f"{what} must be a whole number, not {value:g}: divide with //, not /",
            "a // b rounds down, and asc.ceildiv(a, b) rounds up.",
        )
    found = "missing" if value is None else kind_of(value)
    core.halt("bad-parameter", f"{what} must be a whole number, and is {found}", "check the order of the arguments.")


def field(core: Core, value: Any, what: str, most: int, hint: str = "") -> int:
    """A parameter that must lie in 0..`most`. One that does not is cut to its bits, as on the device."""
    number = value if type(value) is int else whole(core, value, what)
    if 0 <= number <= most:
        return number
    kept = number & ((1 << most.bit_length()) - 1)
    core.report(
        "bad-parameter",
        f"{what} is {number:,}, and must lie between 0 and {most:,}",
        hint or "split the work over several calls.",
        f"The device would keep its low bits and use {kept:,}.",
    )
    return kept


def count_of(core: Core, value: Any, name: str) -> int:
    count = value if type(value) is int else whole(core, value, f"the count of {name}")
    if count < 0:
        core.halt(
            "bad-parameter",
            f"the count of {name} is negative ({count:,})",
            "a core whose share starts past the end of the array has nothing to do: guard it with an if.",
            "The device would take it for a huge unsigned number.",
        )
    return count


def member(core: Core, value: Any, enum: type[E]) -> E:
    if type(value) is enum:
        return value
    if isinstance(value, int | np.integer) and not isinstance(value, IntEnum) and value in set(enum):
        return enum(int(value))
    names: Sequence[str] = list(enum.__members__)
    core.halt(
        "bad-parameter",
        f"expected a {enum.__name__} here, not {value!r}",
        f"pass one such as asc.{enum.__name__}.{names[min(4, len(names) - 1)]}, and check the order of the arguments.",
    )


def _truncated(value: float) -> int:
    return int(value) if isinstance(value, int | np.integer) or math.isfinite(value) else 0


def converted(value: float, dtype: DataType, what: str = "this value") -> Any:
    """C's conversion. To an integer type, it drops the fraction and the high bits."""
    if dtype.is_float():
        return dtype.numpy.type(value)
    number = integers.narrowed(_truncated(value), dtype, what)
    return integers.Int64(number) if dtype.bitwidth == 64 else integers.watched(number)


def scalar(core: Core, value: Any, dtype: DataType, name: str) -> Any:
    """A scalar operand, converted to the tensor's type."""
    if not isinstance(value, (float, int, np.generic)):
        core.halt(
            "bad-parameter",
            f"{name} takes a number here, not {kind_of(value)}",
            "t[i] is a view that starts at element i; t.get_value(i) reads the number.",
        )
    if not dtype.is_float():
        return dtype.numpy.type(integers.narrowed(_truncated(value), dtype, f"the scalar of {name}", as_bits=True))  # type: ignore[arg-type]
    rounded = dtype.numpy.type(float(value))
    if not math.isfinite(rounded) and math.isfinite(float(value)):
        core.non_finite.scalar_fault(f"its scalar operand {float(value):g} is too large for {dtype}")
    return rounded
