"""Find a C++ compiler, and run it on a set of files."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from ascendlab.cpp.errors import CompilerMissingError
from ascendlab.wording import Text, later, sentences, tr

INCLUDE = Path(__file__).with_name("include")
_HOW_TO_GET_ONE = {
    "darwin": later("Run `xcode-select --install`, or set CXX."),
    "win32": later("Run ascendlab under WSL, and there run `sudo apt install g++`."),
    "linux": later("Install one, for example with `sudo apt install g++`, or set CXX."),
}


def compiler() -> list[str]:
    """The command that compiles C++17: `CXX` if it is set, or else g++ or clang++."""
    chosen = _words(os.environ.get("CXX", ""))
    cause: Text = (
        later("CXX names {chosen}, which was not found.", chosen=chosen[0])
        if chosen
        else later("Neither g++ nor clang++ is on PATH.")
    )
    for name, *options in [chosen] if chosen else [["g++"], ["clang++"]]:
        if not (path := shutil.which(name)):
            continue
        if not (about := _about(path, *options)):
            cause = tr("{path} is there, but it does not run as a compiler.", path=path)
        elif sys.platform == "win32" or re.search(r"(?i)mingw|-windows-|-cygwin|-msys", about):
            cause = tr("{path} builds for Windows, as MinGW does, and the model cannot load such code.", path=path)
        else:
            return [path, *options]
    how = _HOW_TO_GET_ONE.get(sys.platform, _HOW_TO_GET_ONE["linux"])
    raise CompilerMissingError(
        sentences(tr("Ascend C in C++ needs a C++17 compiler."), cause, how, tr("Python kernels need none."))
    )


def _words(command: str) -> list[str]:
    """As a shell splits them, except that a path keeps its backslashes, and a lone path its spaces."""
    if shutil.which(command):
        return [command]
    lexer = shlex.shlex(command.replace("\\ ", '" "'), posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        return list(lexer)
    except ValueError:  # a quote is left open
        return [command]


@cache
def _about(*command: str) -> str:
    """A compiler's version and target, or "" if it gives none, as macOS's g++ does until the tools are installed."""
    try:
        version, target = (
            subprocess.run([*command, option], stdin=subprocess.DEVNULL, capture_output=True)
            for option in ("--version", "-dumpmachine")
        )
    except OSError:
        return ""
    return "" if version.returncode else (version.stdout + target.stdout).decode(errors="replace").strip()


def why_unavailable() -> str:
    """Why C++ cannot run here, or "" if it can."""
    try:
        compiler()
    except CompilerMissingError as error:
        return str(error)
    return ""


def _own_flags(*command: str) -> tuple[str, ...]:
    """clang++ would go on with its guess at an unknown name, and report the errors of that guess instead."""
    return ("-fno-spell-checking", "-ferror-limit=0") if "clang" in _about(*command) else ()


def run(folder: str, files: Mapping[str, str], arguments: Sequence[str]) -> "subprocess.CompletedProcess[str]":
    """Write `files` into `folder`, and give its `unit.cpp` to the compiler."""
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="replace")
    command = compiler()
    return subprocess.run(
        [*command, *_own_flags(*command), "-std=c++17", "-w", *arguments, "unit.cpp"],
        cwd=folder, capture_output=True, encoding="utf-8", errors="replace", env={**os.environ, "LC_ALL": "C"},
    )  # fmt: skip
