"""What the tiling rules share."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple


class TilingError(ValueError):
    """No tiling exists for this request. The message names the rule."""

    def _render_traceback_(self) -> list[str]:
        return [f"TilingError: {self}"]


class TmpSize(NamedTuple):
    """The least scratch that a library call can work in, and the most that it can use, in bytes."""

    min_value: int
    max_value: int


@dataclass
class Tiling:
    """Tiling data that a C++ kernel can read. Its fields are `uint32_t` or `float` unless `members` says otherwise."""

    c_name: ClassVar[str]

    @classmethod
    def members(cls) -> list[tuple[str, str, int]]:
        """(name, `struct` code, array length or 0) for each member of the C struct."""
        return [(each.name, "f" if each.type is float else "I", 0) for each in fields(cls)]

    def pack(self) -> bytes:
        values: list[float] = []
        for name, _, length in self.members():
            value = getattr(self, name)
            values += [*value, *[0] * (length - len(value))] if length else [value]
        layout = "".join(f"{length or 1}{code}" for _, code, length in self.members())
        return struct.pack(f"@{layout}{'0Q' if 'Q' in layout else ''}", *values)


def up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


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


def rows_that_fit(row_bytes: int, fixed_bytes: int, ub_bytes: int) -> int:
    """How many rows of `row_bytes` fit in UB beside `fixed_bytes` of resident buffers."""
    if fixed_bytes > ub_bytes:  # in C++ this subtraction is unsigned, and wraps round to about 4 GB of room
        raise TilingError(
            f"The fixed buffers exceed UB by {fixed_bytes - ub_bytes:,} bytes, so no tile fits. "
            "Refuse this shape or split the row."
        )
    rows = (ub_bytes - fixed_bytes) // whole("row_bytes", row_bytes, 1)
    if not rows:
        raise TilingError(f"One row needs {row_bytes:,} bytes, and the fixed buffers leave {ub_bytes - fixed_bytes:,}.")
    return rows
