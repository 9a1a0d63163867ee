"""What the host functions of the library calls, and the other tiling rules, share."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from ascendlab.machine.dtypes import DataType, as_dtype
from ascendlab.machine.intervals import round_up
from ascendlab.wording import Text, either, later, tr

up = round_up
LARGEST_SCRATCH = later("the largest scratch size")


class TilingError(ValueError):
    """No tiling exists for this request. The message names the rule."""

    def _render_traceback_(self) -> list[str]:
        return [f"TilingError: {self}"]


class TmpSize(NamedTuple):
    """The least scratch that a library call can work in, and the most that it can use, in bytes."""

    min_value: int
    max_value: int


class TmpFactor(NamedTuple):
    """The most scratch that a library call can use, as a multiple of its source's size plus some bytes."""

    live_nodes: int
    extra_bytes: int


def as_float32(value: float) -> float:
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except (OverflowError, struct.error):
        raise TilingError(tr("{value!r} is not a number that float32 can hold.", value=value)) from None


def whole(name: Text, value: Any, least: int = 0) -> int:
    """`value` as a number that fits the host code's unsigned 32-bit fields."""
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        number = None
    if number is None or number != value:
        raise TilingError(tr("{name} must be a whole number, not {value!r}.", name=name, value=value))
    if number < least:
        message = tr("{name} must be at least {least:,}, not {number:,}.", name=name, least=least, number=number)
        raise TilingError(message)
    if number >= 2**32:
        message = tr("{name} is {number:,}, which overflows the host code's 32 bits.", name=name, number=number)
        raise TilingError(message)
    return number


def dimensions(name: Text, shape: Sequence[int], axes: str) -> list[int]:
    names = axes.split()
    if not hasattr(shape, "__len__") or len(shape) != len(names):
        message = tr(
            "{name} must have rank {count}, as ({names}), and is {shape!r}.",
            name=name, count=len(names), names=", ".join(names), shape=shape,
        )  # fmt: skip
        raise TilingError(message)
    return [whole(axis, size) for axis, size in zip(names, shape)]


def one_of(allowed: Sequence[DataType], dtype: Any) -> DataType:
    if as_dtype(dtype) not in allowed:
        names = either([each.name for each in allowed])
        raise TilingError(tr("The type must be {names}, not {dtype}.", names=names, dtype=as_dtype(dtype)))
    return as_dtype(dtype)


def is_half(type_size: int) -> bool:
    if type_size not in (2, 4):
        raise TilingError(tr("type_size must be 2 (half) or 4 (float), not {type_size!r}.", type_size=type_size))
    return type_size == 2
