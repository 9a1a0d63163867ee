"""Ascend C kernels on a model of the vector core: `import ascendlab as asc`.

Nothing here runs on an NPU, and the project is not Huawei's.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ascendlab.language import selection, unmodelled
from ascendlab.language.api import *  # noqa: F403
from ascendlab.language.tensors import Tensor as _Tensor
from ascendlab.launch import Device, KernelError, Run, jit
from ascendlab.machine.chips import Chip
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.findings import Finding

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

__version__ = "0.1.0"

_ON_DEMAND = ("classroom", "cpp", "exercises", "kernels", "plots", "pyasc", "tiling", "widgets")


def compare(*args: Any, **kwargs: Any) -> Any:  # type: ignore[no-redef]
    """On the host, `compare(actual, expected, run=None, *, rtol=None, atol=None)` checks and explains a result.

    In a kernel, `compare(dst, src0, src1, cmp_mode, count)` is the vector instruction.
    """
    if isinstance(args[0] if args else kwargs.get("dst"), _Tensor):
        return selection.compare(*args, **kwargs)
    from ascendlab.analysis.comparison import compare

    return compare(*args, **kwargs)


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """`%load_ext ascendlab` adds the `%%ascendc` cell magic."""
    importlib.import_module("ascendlab.cpp.magic").register(shell)


def __getattr__(name: str) -> Any:
    if name in _ON_DEMAND:
        return importlib.import_module(f"ascendlab.{name}")
    raise unmodelled.missing("asc", name, __all__)


__all__ = [
    *(name for name in vars(importlib.import_module("ascendlab.language.api")) if not name.startswith("_")),
    *("Chip", "Device", "Finding", "KernelError", "NotModelledError", "Run", "jit"),
]
