"""What the tiling rules share."""

from ascendlab.language.adv.host import TilingError, TmpSize, as_float32, dimensions, is_half, up, whole

__all__ = ["TilingError", "TmpSize", "as_float32", "dimensions", "is_half", "rows_that_fit", "up", "whole"]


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
