"""Scratch sizes of the elementwise library functions."""

import inspect

from ascendlab.language import api, catalog  # noqa: F401 (importing the api fills the catalog)
from ascendlab.tiling.base import TilingError, TmpSize, whole
from ascendlab.wording import commas, tr


def function_tmp_size(name: str, count: int, type_size: int, reuse_source: bool = False) -> TmpSize:
    """The scratch of `adv.<name>` on `count` elements. With the most, it makes a single pass."""
    rules = {
        each.function.__name__.removesuffix("_tmp_size"): each.function
        for each in catalog.HOST
        if list(inspect.signature(each.function).parameters) == ["shape", "type_size", "reuse_source"]
    }
    if name not in rules:
        message = tr(
            "There is no scratch rule for {name!r}; there are rules for {names}.", name=name, names=commas(list(rules))
        )
        raise TilingError(message)
    return rules[name]([whole("count", count)], type_size, reuse_source)
