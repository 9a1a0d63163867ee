"""Build a translation unit into a library that is cached by its content."""

import hashlib
import os
import sys
import tempfile
from functools import cache
from pathlib import Path

from ascendlab.cpp import declarations, diagnostics, marks, toolchain
from ascendlab.cpp.errors import CompileError
from ascendlab.cpp.source import Source
from ascendlab.cpp.toolchain import INCLUDE

_FLAGS = ("-shared", "-fPIC", "-O0", "-Wno-narrowing", "-fvisibility=hidden", "-fno-strict-aliasing")
_LINKING = ("-Wl,--no-undefined",) if sys.platform == "linux" else ()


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
def _own_headers() -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(INCLUDE.rglob("*.h")))).digest()


def build(source: Source, unit: str) -> Path:
    command, own = toolchain.compiler(), _own_headers()
    files = {**source.files, **source.other_units(), "unit.cpp": unit}
    # A header that is included with <> is not copied, so all that the folders hold count as part of the source.
    paths = (path for folder in source.include for path in sorted(folder.rglob("*.h*")) if path.is_file())
    included = [path.read_text(encoding="utf-8", errors="replace") for path in paths]
    generated = declarations.headers("\n".join([*files.values(), *included, source.code]))
    content = command, _FLAGS, source.flags, files, generated, source.include, included
    digest = hashlib.sha256(own + repr(content).encode(errors="replace")).hexdigest()
    library = _cache_folder() / f"{digest[:32]}.so"
    if library.exists():
        return library
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        try:
            _compile(source, folder, generated | files)
        except CompileError as error:
            plain = {name: marks.removed(text) for name, text in files.items()}
            if plain == files or error.in_launcher:
                raise
            try:
                _compile(source, folder, generated | plain)
            except CompileError as own:
                raise own from None
        os.replace(Path(folder, "unit.so"), library)
    return library


def _compile(source: Source, folder: str, files: dict[str, str]) -> None:
    """A name that the model lacks is an error only where it is used, not in a branch that `if constexpr` discards.

    To tell, such names are declared and left undefined, and the linker says which of them it needs.
    """
    arguments = [*_FLAGS, *_LINKING, *(f"-I{each}" for each in (".", *source.include, INCLUDE)), "-o", "unit.so"]
    arguments += source.flags + [name for name in files if name.startswith("other")]
    first = toolchain.run(folder, files, arguments)
    if not first.returncode:
        return
    lacking = diagnostics.lacking(first.stderr, source)
    unused: set[str] = set()
    if lacking:
        stand_ins = {"stand_ins.h": declarations.stand_ins(lacking, source.code)}
        second = toolchain.run(folder, files | stand_ins, [*arguments, "-include", "stand_ins.h"])
        if not second.returncode:
            return
        if needed := diagnostics.undefined(second.stderr, lacking):
            unused = lacking - needed
    raise diagnostics.compile_error(first.stderr, source, unused)
