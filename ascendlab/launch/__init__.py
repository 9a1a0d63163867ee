"""Running a kernel: `jit` makes one, a `Device` says on what, and a `Run` is what comes back."""

from ascendlab.launch.device import Device
from ascendlab.launch.kernel import Kernel, KernelType, Launchable, jit
from ascendlab.launch.run import KernelError, Run

__all__ = ["Device", "Kernel", "KernelError", "KernelType", "Launchable", "Run", "jit"]
