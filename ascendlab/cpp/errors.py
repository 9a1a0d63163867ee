"""What can go wrong on the C++ side."""

from ascendlab.machine.errors import Explained
from ascendlab.machine.sites import label_of
from ascendlab.wording import tr


def at_line(file: str, line: int, message: str) -> str:
    return tr("{label}, line {line}: {message}", label=label_of(file), line=line, message=message)


class CompilerMissingError(Explained, RuntimeError):
    """There is no C++ compiler. The message says how to get one."""


class CompileError(Explained, ValueError):
    """The source does not compile."""

    in_launcher = False
    """Whether only the generated code that starts the kernels failed."""


class CrashError(Explained, RuntimeError):
    """The C++ code crashed or never ended. It ran in another process, so this one is unharmed."""

    signal = cause = where = ""
    """If a signal ended it: the signal's name, and the phrases of the message that explain it and place it."""


class HostError(Explained, RuntimeError):
    """Host code misused the runtime."""
