"""What the tiling rules share."""

from ascendlab.language.adv.host import TilingError, TmpSize, as_float32, dimensions, is_half, up, whole
from ascendlab.wording import tr

__all__ = ["TilingError", "TmpSize", "as_float32", "dimensions", "is_half", "rows_that_fit", "up", "whole"]


def rows_that_fit(row_bytes: int, fixed_bytes: int, ub_bytes: int) -> int:
    """How many rows of `row_bytes` fit in UB beside `fixed_bytes` of resident buffers."""
    if fixed_bytes > ub_bytes:  # in C++ this subtraction is unsigned, and wraps round to about 4 GB of room
        message = tr(
            "The fixed buffers exceed UB by {excess:,} bytes, so no tile fits. Refuse this shape or split the row.",
            excess=fixed_bytes - ub_bytes,
        )
        raise TilingError(message)
    rows = (ub_bytes - fixed_bytes) // whole("row_bytes", row_bytes, 1)
    if not rows:
        message = tr(
            "One row needs {row_bytes:,} bytes, and the fixed buffers leave {left:,}.",
            row_bytes=row_bytes, left=ub_bytes - fixed_bytes,
        )  # fmt: skip
        raise TilingError(message)
    return rows
