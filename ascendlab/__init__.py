"""Ascend C kernels on a model of the chip: `import ascendlab as asc`.

Nothing here runs on an NPU, and the project is not Huawei's. The model loads when one of its names is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascendlab.public import *  # noqa: F403

__version__ = "0.1.0"

_SUBPACKAGES = ("classroom", "cpp", "exercises", "kernels", "plots", "pyasc", "tiling", "widgets")


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext ascendlab` adds the `%%ascendc` cell magic."""
    importlib.import_module("ascendlab.cpp.magic").register(shell)


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"ascendlab.{name}")
    public = importlib.import_module("ascendlab.public")
    globals().update({each: getattr(public, each) for each in public.NAMES}, __all__=public.NAMES)
    if name in globals():
        return globals()[name]
    if name == "property":  # pyasc reads a constant with it. `import *` must not hide Python's own.
        return int
    raise public.unmodelled.missing("asc", name, public.NAMES)


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), *_SUBPACKAGES]
