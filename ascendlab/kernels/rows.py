"""Host planning for the two norms: how many whole rows make a tile, and how much scratch goes with them."""

from bisect import bisect_right
from collections.abc import Callable

from ascendlab.kernels import host
from ascendlab.machine.dtypes import Array
from ascendlab.tiling import TilingError, rows_that_fit
from ascendlab.tiling.base import whole
from ascendlab.wording import sentences, tr

MOST_ROWS = 4088
"""One copy moves at most 4,095 rows. This is the multiple of 8 below that."""


def shape_of(x: Array) -> tuple[int, int]:
    if not x.ndim:
        raise ValueError(tr("`x` is a single number, and this operator needs at least one row."))
    return x.size // x.shape[-1], x.shape[-1]


def plan(
    h: int, share: int, tile_rows: int | None, scratch_bytes: int | None, *, unit: int, weight_bytes: int,
    buffer_bytes: Callable[[int, int], int], scratch_range: Callable[[int, int], tuple[int, int]],
) -> tuple[int, int]:  # fmt: skip
    """The rows in a tile, a multiple of `unit`, and the bytes of scratch.

    Both functions take (rows, h): one gives the bytes of all buffers, the other the least and most useful scratch.
    """
    room = host.usable_ub()

    def needs(rows: int, length: int, scratch: int | None = None) -> int:
        return buffer_bytes(rows, length) + (scratch_range(rows, length)[0] if scratch is None else scratch)

    if needs(unit, h) > room:
        longest = bisect_right(range(1, room), room, key=lambda length: needs(unit, length))
        reason = (
            tr("A row is never split between tiles.")
            if unit == 1
            else tr("A tile holds at least {unit} whole rows.", unit=unit)
        )
        try:
            rows_that_fit(1, weight_bytes, room)
        except TilingError as error:
            reason = str(error)
        raise TilingError(
            sentences(
                tr("A row of {h:,} elements is too long for UB: the limit is {longest:,}.", h=h, longest=longest),
                reason,
            )
        )
    if scratch_bytes is not None:
        scratch_bytes, least = whole("scratch_bytes", scratch_bytes), scratch_range(unit, h)[0]
        if not least <= scratch_bytes <= room - buffer_bytes(unit, h):
            raise TilingError(
                tr(
                    "For rows of {h:,} the scratch must have between {least:,} and {room:,} bytes, not "
                    "{scratch_bytes:,}.",
                    h=h,
                    least=least,
                    room=room - buffer_bytes(unit, h),
                    scratch_bytes=scratch_bytes,
                )
            )
    choices = range(unit, min(share, MOST_ROWS) + 1, unit)
    if tile_rows is None:  # leave room for a single pass, unless the scratch is given
        fitting = bisect_right(
            choices, room, key=lambda rows: needs(rows, h, scratch_bytes or scratch_range(rows, h)[1])
        )
        rows = max(fitting, 1) * unit
    else:
        rows = min(-(-whole("tile_rows", tile_rows, 1) // unit) * unit, choices[-1])
        most = unit * bisect_right(choices, room, key=lambda rows: needs(rows, h, scratch_bytes))
        if rows > most:
            raise TilingError(
                tr(
                    "Tiles of {rows:,} rows of {h:,} do not fit in UB: the most that fit is {most:,}.",
                    rows=rows,
                    h=h,
                    most=most,
                )
            )
    return rows, scratch_bytes or min(scratch_range(rows, h)[1], room - buffer_bytes(rows, h))
