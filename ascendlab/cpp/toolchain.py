"""Find a C++ compiler, and run it on a set of files."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from ascendlab.cpp.errors import CompilerMissingError

INCLUDE = Path(__file__).with_name("include")
_HOW_TO_GET_ONE = {
    "darwin": "run `xcode-select --install`",
    "win32": "run ascendlab under WSL, and there `sudo apt install g++`",
}


def compiler() -> list[str]:
    """The command that compiles C++17: `CXX` if it is set, or else g++ or clang++."""
    chosen = shlex.split(os.environ.get("CXX", ""))
    for command in [chosen] if chosen else [["g++"], ["clang++"]]:
        if path := shutil.which(command[0]):
            return [path, *command[1:]]
    how = _HOW_TO_GET_ONE.get(sys.platform, "install one, for example with `sudo apt install g++`")
    missing = f"CXX names {chosen[0]}, which was not found" if chosen else "neither g++ nor clang++ is on PATH"
    raise CompilerMissingError(
        f"Ascend C in C++ needs a C++17 compiler, and {missing}: {how}, or set CXX. Python kernels need none."
    )


def why_unavailable() -> str:
    """Why C++ cannot run here, or "" if it can."""
    try:
        compiler()
    except CompilerMissingError as error:
        return str(error)
    return ""


@cache
def _own_flags(*command: str) -> tuple[str, ...]:
    """clang++ would go on with its guess at an unknown name, and report the errors of that guess instead."""
    version = subprocess.run([*command, "--version"], capture_output=True).stdout
    return ("-fno-spell-checking", "-ferror-limit=0") if b"clang" in version else ()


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
