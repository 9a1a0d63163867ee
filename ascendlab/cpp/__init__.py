"""Real Ascend C, in C++, on the same model. A C++17 compiler builds it against thin headers that forward each call."""

import os
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any

from ascendlab.cpp import worker
from ascendlab.cpp.build import build
from ascendlab.cpp.errors import CompileError, CompilerMissingError, CrashError, HostError
from ascendlab.cpp.left_out import why_no_program
from ascendlab.cpp.module import Module
from ascendlab.cpp.project import Operator
from ascendlab.cpp.source import Source
from ascendlab.cpp.tiling_check import FromProgram
from ascendlab.cpp.toolchain import compiler, why_unavailable
from ascendlab.launch import Device
from ascendlab.wording import tr

__all__ = [
    "CompileError",
    "CompilerMissingError",
    "CrashError",
    "HostError",
    "load",
    "operator",
    "run_program",
    "why_unavailable",
]

Path = str | os.PathLike[str]


def load(
    source_or_path: Path, *, defines: Mapping[str, Any] | None = None, headers: Mapping[str, str] | None = None,
    include: Sequence[Path] = (), tiling: Any = None, timeout: float | None = None, label: str = "C++ source",
) -> Module:  # fmt: skip
    """Compile Ascend C. Each `__global__` function is an attribute of the result: `module.name[8](x, y, 64)`.

    `defines` are `-D` macros. `headers` maps an include's name to its text, and `include` lists folders to look in
    besides the file's own. `tiling` is the struct for `GET_TILING_DATA`, as C++ text or as a class. A kernel is stopped
    after `timeout` seconds without an instruction, 10 by default. Reports call source text by `label`.
    """
    folders = [include] if isinstance(include, str | os.PathLike) else include
    source = Source(source_or_path, defines or {}, headers or {}, folders, tiling, label)
    compiler()
    worker.shared.ready()  # it starts up while the compiler works
    return Module(source, timeout)


def operator(
    folder: Path, name: str | None = None, *, defines: Mapping[str, Any] | None = None, include: Sequence[Path] = (),
    timeout: float | None = None,
) -> Operator:  # fmt: skip
    """An `op_host/` and `op_kernel/` project as a function: `run = cpp.operator("add")(x, y, alpha=2.0)`.

    It takes the inputs in the OpDef's order and attributes by keyword, runs the host code on them, and launches the
    kernel as that decides. `name` chooses an OpDef if the project has several. The other options are as for `load`.
    """
    folders = [include] if isinstance(include, str | os.PathLike) else include
    compiler()
    worker.shared.ready()
    return Operator(pathlib.Path(folder), name, dict(defines or {}), [*map(pathlib.Path, folders)], timeout)


def run_program(
    path: Path | Sequence[Path], args: Sequence[str] = (), *, defines: Mapping[str, Any] | None = None,
    include: Sequence[Path] = (), timeout: float | None = None,
) -> int:  # fmt: skip
    """Run a whole program in the current folder, print the findings of its launches, and return its exit status.

    `path` is its source file, or a list of them.
    """
    path, *others = [path] if isinstance(path, str | os.PathLike) else path
    source = Source(path, defines or {}, {}, include, None, "C++ source", [pathlib.Path(each) for each in others])
    if not source.has_main:
        raise CompileError(tr("{path} has no main function. {why}", path=path, why=why_no_program(source)))
    library = build(source, source.unit(source.tiling_prelude() or "", {}, {}, main=True))
    parameters = {name: kernel.parameters for name, kernel in source.kernels.items()}
    request = str(library), [str(path), *args], Device.current().but(), source.texts, parameters, FromProgram(source)
    child = worker.Worker()
    try:
        return child.ask("main", *request, on_run=Device.announce, patience=timeout)
    except worker.ProgramExit as exited:
        return exited.args[0]
    finally:
        child.stop()


def parse_defines(words: Sequence[str]) -> dict[str, str]:
    """NAME=VALUE or NAME, as after `-D`."""
    return {word.partition("=")[0]: word.partition("=")[2] if "=" in word else "1" for word in words}
