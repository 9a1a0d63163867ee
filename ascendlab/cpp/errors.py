"""What can go wrong on the C++ side."""

from ascendlab.machine.errors import Explained


class CompilerMissingError(Explained, RuntimeError):
    """There is no C++ compiler. The message says how to get one."""


class CompileError(Explained, ValueError):
    """The source does not compile."""

    in_launcher = False
    """Whether only the generated code that starts the kernels failed."""


class CrashError(Explained, RuntimeError):
    """The C++ code crashed or never ended. It ran in another process, so this one is unharmed."""


class HostError(Explained, RuntimeError):
    """Host code misused the runtime."""
