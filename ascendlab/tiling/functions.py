"""Scratch sizes of the elementwise library functions."""

from ascendlab.language import api, catalog  # noqa: F401 (importing the api fills the catalog)
from ascendlab.tiling.base import TilingError, TmpSize, is_half, whole


def function_tmp_size(name: str, count: int, type_size: int, reuse_source: bool = False) -> TmpSize:
    """The scratch of `adv.<name>` on `count` elements. With the most, it makes a single pass."""
    rules = {each.function.__name__: each.scratch for each in catalog.CALLS.values() if each.scratch}
    if name not in rules:
        raise TilingError(f"There is no scratch rule for {name!r}; there are rules for {', '.join(rules)}.")
    factor = rules[name](2 if is_half(type_size) else 4, reuse_source)
    return TmpSize(256 * factor, factor * max(whole("count", count) * type_size, 256))
