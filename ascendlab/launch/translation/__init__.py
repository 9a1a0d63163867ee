"""`kernel.to_ascend_c`: Huawei's pyasc writes the C++. It is optional, and runs in a forked process.

There it sees the kernel's live globals, it can have the name `asc` even if `ascendlab.pyasc` has taken that here, and
a crash in its compiler costs the notebook nothing.
"""

import importlib.metadata
import importlib.util
import linecache
import multiprocessing
import os
import shlex
import sys
import tempfile
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from ascendlab.launch.translation.refusals import Refusal, from_diagnostics
from ascendlab.machine.errors import PyascMissingError, TranslationError
from ascendlab.machine.sites import label_of
from ascendlab.wording import sentences, tr

VERSION = "1.1.1"
"""pyasc has no public call that only translates, so `driver.py` uses the insides of this release."""
PACKAGES = f"pyasc=={VERSION} pybind11==2.13.1 typing_extensions"


def why_unavailable() -> str | None:
    try:
        found = importlib.metadata.version("pyasc")
    except importlib.metadata.PackageNotFoundError:
        return _how_to_install(
            tr("to_ascend_c needs Huawei's pyasc {version}, which is not installed.", version=VERSION)
        )
    return (
        None
        if found == VERSION
        else _how_to_install(
            tr("to_ascend_c needs Huawei's pyasc {version}, and finds {found}.", version=VERSION, found=found)
        )
    )


def _how_to_install(problem: str) -> str:
    python = shlex.quote(sys.executable)
    pip = (
        f"{python} -m pip install"
        if any(importlib.metadata.distributions(name="pip"))
        else f"uv pip install --python {python}"
    )
    if sys.platform != "linux" or sys.version_info >= (3, 13):
        command = f"python -m pip install --no-deps {PACKAGES}"
        advice = tr(
            "It is built only for Linux (or WSL) with Python 3.11 or 3.12. Install ascendlab there, and then\n    "
            "{command}",
            command=command,
        )
    else:
        advice = tr("Install it with\n    {command}", command=f"{pip} --no-deps {PACKAGES}")
    note = tr("--no-deps keeps NumPy 2: pyasc asks for an older one, and translates without it.")
    return f"{sentences(problem, advice)}\n{note}"


def translate(kernel: Any, arguments: dict[str, Any], options: dict[str, Any]) -> str:
    if why := why_unavailable():
        raise PyascMissingError(why)

    def work() -> str:
        if getattr(getattr(sys.modules.get("asc"), "Device", None), "__module__", "").startswith("ascendlab"):
            for name in [name for name in sys.modules if name.partition(".")[0] == "asc"]:
                del sys.modules[name]
        try:
            from ascendlab.launch.translation import driver
        except ImportError as error:
            raise PyascMissingError(
                _how_to_install(
                    tr(
                        "to_ascend_c needs Huawei's pyasc {version}, and cannot import it ({error}).",
                        version=VERSION,
                        error=error,
                    )
                )
            ) from None
        return driver.translate(kernel, arguments, options)

    result, printed = _forked(work)
    if isinstance(result, str):
        return f"// Written by pyasc {VERSION} from {result}"
    if isinstance(result, PyascMissingError):
        raise result
    if not isinstance(result, Refusal):
        code = kernel.function.__code__
        result = from_diagnostics(printed, result, (code.co_filename, code.co_firstlineno))
    message, (file, line) = result.args
    label, source = label_of(file), linecache.getline(file, line).strip()
    raise TranslationError(
        tr("{label}, line {line}: {message}\n    {source}", label=label, line=line, message=message, source=source)
    )


def _forked(work: Callable[[], str]) -> tuple[str | Exception, str]:
    """What `work` returns or raises, and what pyasc's compiler prints meanwhile."""

    def child(replies: Connection, log: int) -> None:
        os.dup2(log, 2)
        try:
            replies.send(work())
        except (Refusal, PyascMissingError) as error:
            replies.send(error)
        except Exception as error:
            replies.send(RuntimeError(f"{type(error).__name__}: {error}"))

    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    with tempfile.TemporaryFile() as log, ours:
        process = context.Process(target=child, args=(theirs, log.fileno()))
        process.start()
        theirs.close()
        try:
            result = ours.recv()
        except EOFError:
            result = RuntimeError(tr("its compiler crashed"))
        finally:
            process.kill()
            process.join()
        log.seek(0)
        return result, log.read().decode(errors="replace")
