"""What the host functions of the library calls, and the other tiling rules, share."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from ascendlab.machine.dtypes import DataType, as_dtype
from ascendlab.machine.intervals import round_up

up = round_up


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
        raise TilingError(f"{value!r} is not a number that float32 can hold.") from None


def whole(name: str, value: Any, least: int = 0) -> int:
    """`value` as a number that fits the host code's unsigned 32-bit fields."""
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        number = None
    if number is None or number != value:
        raise TilingError(f"{name} must be a whole number, not {value!r}.")
    if number < least:
        raise TilingError(f"{name} must be at least {least:,}, not {number:,}.")
    if number >= 2**32:
        raise TilingError(f"{name} is {number:,}, which overflows the host code's 32 bits.")
    return number


def dimensions(name: str, shape: Sequence[int], axes: str) -> list[int]:
    names = axes.split()
    if not hasattr(shape, "__len__") or len(shape) != len(names):
        raise TilingError(f"{name} must have rank {len(names)}, as ({', '.join(names)}), and is {shape!r}.")
    return [whole(axis, size) for axis, size in zip(names, shape)]


def one_of(allowed: Sequence[DataType], dtype: Any) -> DataType:
    if as_dtype(dtype) not in allowed:
        raise TilingError(f"The type must be {' or '.join(each.name for each in allowed)}, not {as_dtype(dtype)}.")
    return as_dtype(dtype)


def is_half(type_size: int) -> bool:
    if type_size not in (2, 4):
        raise TilingError(f"type_size must be 2 (half) or 4 (float), not {type_size!r}.")
    return type_size == 2
