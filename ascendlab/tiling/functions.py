"""Scratch sizes of the elementwise library functions."""

from ascendlab.tiling.base import TilingError, TmpSize, whole

_FACTORS = {
    "cos": (8, 3),
    "erf": (8, 3),
    "tanh": (4, 1),
    "sinh": (4, 1),
    "gelu": (2, 2),
    "sigmoid": (1, 1),
    "log": (0, 0),
}
"""Bytes of scratch per byte of input, for half and for float."""


def function_tmp_size(name: str, count: int, type_size: int, reuse_source: bool = False) -> TmpSize:
    """The scratch of `adv.<name>` on `count` elements. With the most, it makes a single pass."""
    if name not in _FACTORS:
        raise TilingError(f"There is no scratch rule for {name!r}; there are rules for {', '.join(_FACTORS)}.")
    if type_size not in (2, 4):
        raise TilingError(f"type_size must be 2 (half) or 4 (float), not {type_size!r}.")
    factor = _FACTORS[name][type_size == 4] - (name == "cos" and type_size == 4 and bool(reuse_source))
    return TmpSize(256 * factor, factor * max(whole("count", count) * type_size, 256))
