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
from ascendlab.wording import Text, later, tr

E = TypeVar("E", bound=IntEnum)


def whole(core: Core, value: Any, what: Text) -> int:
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
            tr("{what} must be a whole number, not {value:g}: divide with //, not /", what=what, value=value),
            tr("a // b rounds down, and asc.ceildiv(a, b) rounds up."),
        )
    message = tr("{what} must be a whole number, and is {kind}", what=what, kind=kind_of(value))
    if value is None:
        message = tr("{what} must be a whole number, and is missing", what=what)
    core.halt("bad-parameter", message, tr("check the order of the arguments."))


def field(core: Core, value: Any, what: Text, most: int, hint: Text = "") -> int:
    """A parameter that must lie in 0..`most`. One that does not is cut to its bits, as on the device."""
    number = value if type(value) is int else whole(core, value, what)
    if 0 <= number <= most:
        return number
    kept = number & ((1 << most.bit_length()) - 1)
    core.report(
        "bad-parameter",
        tr("{what} is {number:,}, and must lie between 0 and {most:,}", what=what, number=number, most=most),
        hint or tr("split the work over several calls."),
        tr("The device would keep its low bits and use {kept:,}.", kept=kept),
    )
    return kept


def count_of(core: Core, value: Any, name: Text) -> int:
    count = value if type(value) is int else whole(core, value, tr("the count of {name}", name=name))
    if count < 0:
        core.halt(
            "bad-parameter",
            tr("the count of {name} is negative ({count:,})", name=name, count=count),
            tr("a core whose share starts past the end of the array has nothing to do: guard it with an if."),
            tr("The device would take it for a huge unsigned number."),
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
        tr("expected a {name} here, not {value!r}", name=enum.__name__, value=value),
        tr(
            "pass one such as asc.{name}.{names}, and check the order of the arguments.",
            name=enum.__name__,
            names=names[min(4, len(names) - 1)],
        ),
    )


def _truncated(value: float) -> int:
    return int(value) if isinstance(value, int | np.integer) or math.isfinite(value) else 0


def converted(value: float, dtype: DataType, what: Text = integers.THIS_VALUE) -> Any:
    """C's conversion. To an integer type, it drops the fraction and the high bits."""
    if dtype.is_float():
        return dtype.numpy.type(value)
    number = integers.narrowed(_truncated(value), dtype, what)
    return integers.Int64(number) if dtype.bitwidth == 64 else integers.watched(number)


def scalar(core: Core, value: Any, dtype: DataType, name: Text) -> Any:
    """A scalar operand, converted to the tensor's type."""
    if not isinstance(value, (float, int, np.generic)):
        core.halt(
            "bad-parameter",
            tr("{name} takes a number here, not {kind}", name=name, kind=kind_of(value)),
            tr("t[i] is a view that starts at element i; t.get_value(i) reads the number."),
        )
    if not dtype.is_float():
        what = later("the scalar of {name}", name=name)
        return dtype.numpy.type(integers.narrowed(_truncated(value), dtype, what, as_bits=True))  # type: ignore[arg-type]
    rounded = dtype.numpy.type(float(value))
    if not math.isfinite(rounded) and math.isfinite(float(value)):
        core.non_finite.scalar_fault(
            tr("its scalar operand {float:g} is too large for {dtype}", float=float(value), dtype=dtype)
        )
    return rounded
