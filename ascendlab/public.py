"""The names at the top of the package: the kernel language, and what the host needs to launch and to check."""

from typing import Any

from ascendlab.language import api, unmodelled
from ascendlab.language.api import *  # noqa: F403
from ascendlab.language.basic import selection
from ascendlab.language.views import Tensor
from ascendlab.launch import Device, KernelError, KernelType, Run, jit
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.findings import Finding
from ascendlab.machine.hardware import Chip


def compare(*args: Any, **kwargs: Any) -> Any:  # type: ignore[no-redef]
    """On the host, `compare(actual, expected, run=None, *, rtol=None, atol=None)` checks and explains a result.

    In a kernel, `compare(dst, src0, src1, cmp_mode, count)` is the vector instruction.
    """
    if isinstance(args[0] if args else kwargs.get("dst"), Tensor):
        return selection.compare(*args, **kwargs)
    from ascendlab.analysis.comparison import compare

    return compare(*args, **kwargs)


NAMES = [*api.EXPORTS, "Chip", "Device", "Finding", "KernelError", "KernelType", "NotModelledError", "Run", "jit"]
