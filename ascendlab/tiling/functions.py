"""Scratch sizes of the elementwise library functions."""

import inspect

from ascendlab.language import api, catalog  # noqa: F401 (importing the api fills the catalog)
from ascendlab.tiling.base import TilingError, TmpSize, whole


def function_tmp_size(name: str, count: int, type_size: int, reuse_source: bool = False) -> TmpSize:
    """The scratch of `adv.<name>` on `count` elements. With the most, it makes a single pass."""
    rules = {
        each.function.__name__.removesuffix("_tmp_size"): each.function
        for each in catalog.HOST
        if list(inspect.signature(each.function).parameters) == ["shape", "type_size", "reuse_source"]
    }
    if name not in rules:
        raise TilingError(f"There is no scratch rule for {name!r}; there are rules for {', '.join(rules)}.")
    return rules[name]([whole("count", count)], type_size, reuse_source)
