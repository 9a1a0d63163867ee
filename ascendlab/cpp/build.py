"""Find a compiler, and build a translation unit into a library that is cached by its content."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from ascendlab.cpp import declarations
from ascendlab.cpp.errors import CompilerMissingError, compile_error
from ascendlab.cpp.source import Source

INCLUDE = Path(__file__).with_name("include")
_FLAGS = (
    "-std=c++17",
    "-shared",
    "-fPIC",
    "-O0",
    "-w",
    "-Wno-narrowing",
    "-fvisibility=hidden",
    "-fno-strict-aliasing",
)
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


def _cache_folder() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("ASCENDLAB_CACHE") or home / "ascendlab")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return _temporary_folder()
    return folder.resolve() if os.access(folder, os.W_OK) else _temporary_folder()


@cache
def _temporary_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="ascendlab-"))


@cache
def _own_headers() -> tuple[dict[str, str], bytes]:
    generated = declarations.headers()
    content = repr(generated).encode() + b"".join(path.read_bytes() for path in sorted(INCLUDE.rglob("*.h")))
    return generated, hashlib.sha256(content).digest()


def build(source: Source, unit: str) -> Path:
    command, (generated, own) = compiler(), _own_headers()
    files = {**source.files, "unit.cpp": unit}
    # A header that is included with <> is not copied, so the folders that may hold one count by their times of change.
    times = [(str(path), path.stat().st_mtime_ns) for folder in source.include for path in sorted(folder.rglob("*.h*"))]
    digest = hashlib.sha256(own + repr((command, _FLAGS, files, times)).encode(errors="replace")).hexdigest()
    library = _cache_folder() / f"{digest[:32]}.so"
    if library.exists():
        return library
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        for name, text in {**generated, **files}.items():
            path = Path(folder, name)
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8", errors="replace")
        paths = [f"-I{each}" for each in (".", *source.include, INCLUDE)]
        linking = ["-Wl,--no-undefined"] if sys.platform == "linux" else []
        result = subprocess.run(
            [*command, *_FLAGS, *_own_flags(*command), *linking, *paths, "unit.cpp", "-o", "unit.so"],
            cwd=folder, capture_output=True, encoding="utf-8", errors="replace", env={**os.environ, "LC_ALL": "C"},
        )  # fmt: skip
        if result.returncode:
            raise compile_error(result.stderr, source)
        os.replace(Path(folder, "unit.so"), library)
    return library
