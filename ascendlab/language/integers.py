"""Python's integers never wrap, and the chip's do. The model goes on with the true value, and says where that would."""

import operator
import warnings
from collections.abc import Callable
from typing import Any

from ascendlab.machine.core import current, enter
from ascendlab.machine.dtypes import DataType
from ascendlab.machine.findings import WARNING
from ascendlab.machine.sites import frames_to_user
from ascendlab.wording import Text, later, tr

INT32_END = 2**31
_WATCHED_FROM = 2**24
"""A smaller argument stays a plain int, which is quicker. What it overflows is then seen only as an offset."""
THIS_VALUE = later("this value")
_WIDEN = later("compute it in 64 bits, from an operand such as n.cast(asc.int64).")


def _warn(message: str, hint: Text) -> None:
    if current.get():
        enter().report("bad-parameter", message, hint, tr("The device does not check."), severity=WARNING)
    else:
        warnings.warn(f"{message}: {hint}", RuntimeWarning, stacklevel=frames_to_user())


def wrapped(number: int, bits: int, signed: bool) -> int:
    low = -(1 << bits - 1) if signed else 0
    return (number - low) % (1 << bits) + low


def narrowed(number: int, dtype: DataType, what: Text = THIS_VALUE, as_bits: bool = False) -> int:
    """C's conversion. -1 is the usual way to write all ones, and `as_bits` allows any pattern of the right width."""
    kept = wrapped(number, dtype.bitwidth, dtype.is_signed())
    meant = number == -1 or (as_bits and number == wrapped(number, dtype.bitwidth, not dtype.is_signed()))
    if kept != number and not meant:
        _warn(
            tr(
                "{what} is {number:,}, which does not fit in {dtype} and wraps to {kept:,}",
                what=what,
                number=number,
                dtype=dtype,
                kept=kept,
            ),
            tr("use a wider type."),
        )
    return kept


def check_offset(offset: Any) -> None:
    """pyasc's integers have 32 bits, unless the kernel has asked for more."""
    if type(offset) is int and offset >= INT32_END and not enter().pinned:
        _warn(
            tr(
                "an offset of {offset:,} would wrap to {wrapped:,} in the chip's 32 bits",
                offset=offset,
                wrapped=wrapped(offset, 32, True),
            ),
            _WIDEN,
        )


class Int64(int):
    """A number that the kernel has widened. What is computed from it stays wide."""


class Int32(int):
    """A large argument of a launch. Arithmetic on it is watched for a result that leaves 32 bits."""


def watched(number: int) -> int:
    return Int64(number) if abs(number) >= INT32_END else Int32(number) if abs(number) >= _WATCHED_FROM else number


def _arithmetic(operation: Callable[[int, int], int], reflected: bool) -> Callable[[int, Any], int]:
    def method(self: int, other: Any) -> int:
        if not isinstance(other, int):
            return NotImplemented  # type: ignore[return-value]
        result = operation(int(other), int(self)) if reflected else operation(int(self), int(other))
        if Int64 in (type(self), type(other)):
            return Int64(result)
        if abs(result) >= INT32_END and current.get():
            _warn(
                tr(
                    "this makes {result:,}, which would wrap to {wrapped:,} in the chip's 32 bits",
                    result=result,
                    wrapped=wrapped(result, 32, True),
                ),
                _WIDEN,
            )
        return watched(result)

    return method


for _name in ("add", "sub", "mul", "floordiv", "mod", "lshift"):
    for _kind in (Int32, Int64):
        setattr(_kind, f"__{_name}__", _arithmetic(getattr(operator, _name), reflected=False))
        setattr(_kind, f"__r{_name}__", _arithmetic(getattr(operator, _name), reflected=True))
