"""A piece of Ascend C with the headers beside it, and the translation units that are built from it."""

import copy
import linecache
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ascendlab.cpp import idioms, marks, scan, tasks, tiling_data, toolchain
from ascendlab.cpp.errors import CompileError
from ascendlab.cpp.structs import c_type
from ascendlab.files import why_unusable
from ascendlab.machine.dtypes import as_dtype
from ascendlab.machine.intervals import kind_of
from ascendlab.machine.sites import remember_source
from ascendlab.wording import tr

ENTRIES = "<ascendlab's launcher>"
_SUFFIXES = (".asc", ".cpp", ".cc", ".cxx", ".cce", ".c", ".h", ".hpp")
_MAIN = re.compile(r"\bmain\s*\([^;{}]*\)\s*\{")
TYPE_CODES = {
    "float": ("FLOAT", 0), "half": ("FLOAT16", 1), "int8_t": ("INT8", 2), "int32_t": ("INT32", 3),
    "uint8_t": ("UINT8", 4), "int16_t": ("INT16", 6), "uint16_t": ("UINT16", 7), "uint32_t": ("UINT32", 8),
    "int64_t": ("INT64", 9), "uint64_t": ("UINT64", 10), "double": ("DOUBLE", 11), "bool": ("BOOL", 12),
    "bfloat16_t": ("BF16", 27),
}  # fmt: skip
"""The `DT_...` macros that `ORIG_DTYPE_...` is compared with."""


def read(path: Path) -> str:
    data = path.read_bytes()
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("gb18030", errors="replace")
    return re.sub(r"\r\n?", "\n", text)


class Source:
    """`others` are further files of one program. Each is compiled by itself, and they are linked together."""

    def __init__(
        self, given: str | os.PathLike[str], defines: Mapping[str, Any], headers: Mapping[str, str],
        include: Sequence[str | os.PathLike[str]], tiling: Any, label: str, others: Sequence[Path] = (),
    ) -> None:  # fmt: skip
        if not isinstance(given, str | os.PathLike):
            raise TypeError(tr("cpp.load takes C++ text or a file's path, not {kind}.", kind=kind_of(given)))
        is_path = not isinstance(given, str) or (
            "\n" not in given and (given.endswith(_SUFFIXES) or os.path.isfile(given))
        )
        path = Path(given).resolve() if is_path else None
        if path and not path.is_file():
            raise FileNotFoundError(tr("There is no file {given}.", given=given))
        self.text = read(path) if path else str(given).removeprefix("\ufeff").replace("\r\n", "\n")
        if path and (cause := why_unusable(self.text)):
            raise CompileError(tr("{given} cannot be compiled. {cause}", given=given, cause=cause))
        self.file = str(path) if path else remember_source(label, self.text)
        self.defines = {name: "1" if value is None else c_spelling(value) for name, value in defines.items()}
        self.include = [Path(folder).resolve() for folder in include]
        self.flags: list[str] = []
        """For the compiler, besides the usual ones."""
        self.texts = {self.file: self.text}
        """Every file of the user's, by the name that reports give it."""
        self.files: dict[str, str] = {}
        """What is put in the build's folder: the headers, with their launches rewritten."""
        self._headers, self._copies, self._tiling = dict(headers), {self.file: "unit.cpp"}, tiling
        self._provided = {"kernel_operator.h": None}
        """Our own headers that it includes. They come first, out of the reach of its macros."""
        bodies = [self._prepared(self.file, path.parent if path else Path.cwd())]
        for other in (each.resolve() for each in others):
            self.texts[str(other)] = read(other)
            bodies.append(self._prepared(str(other), other.parent))
        self._written = "\n".join(scan.code_only(text) for text in self.texts.values())
        self._codes = codes = {body: self._preprocessed(body, not others) for body in bodies}
        self._body, *self._others = sorted(codes, key=lambda body: not _MAIN.search(codes[body]))
        self.code = "\n".join(dict.fromkeys(codes.values()))
        """What the compiler will see of the user's files, without comments and literals."""
        scanned = [self._written, self.code] if "ORIG_DTYPE_" in self._written else [self.code]
        self.kernels = {each.name: each for code in scanned for each in scan.kernels(code)}

    def _prepared(self, file: str, folder: Path) -> str:
        """A file's text for the build. Its own headers are copied, so that the cache sees a change in any of them."""

        def redirected(name: str, quoted: bool) -> str | None:
            folders = (folder, *self.include) if quoted else self.include
            found = next((base / name for base in folders if (base / name).is_file()), None)
            if name in self._headers:
                header, text = remember_source(name, self._headers[name]), self._headers[name]
            elif found and quoted:
                header, text = str(found.resolve()), read(found)
            else:
                return None if found else self._provide(name)
            if header not in self._copies:
                self.texts[header], self._copies[header] = text, f"header{len(self._copies)}.h"
                self.files[self._copies[header]] = self._prepared(header, found.parent if found else folder)
            return f'#include "{self._copies[header]}"'

        scan.rewrite_includes(self.texts[file], redirected)  # its headers are read first, for the helpers in them
        text = scan.drop_c_linkage(scan.rewrite_launches(tasks.decided_later(marks.added(file, self.texts))))
        return scan.line_marker(file) + scan.rewrite_includes(text, redirected) + "\n"

    def _provide(self, name: str) -> str | None:
        name = name if (toolchain.INCLUDE / name).is_file() else idioms.our_header(name)
        if not (toolchain.INCLUDE / name).is_file():
            return None
        self._provided[name] = None
        return f'#include "{name}"'

    def _preprocessed(self, body: str, alone: bool) -> str:
        """The user's files alone go through the preprocessor, so that Ascend C's macros stay as they are written."""
        if not self.defines and not re.search(r"#\s*(if|define)", self._written) and alone:
            return self._written

        def only_own(name: str, _: bool) -> str | None:
            return None if name in self.files or any((base / name).is_file() for base in self.include) else ""

        macros = self._macros(dict.fromkeys(self.open_types, "float"))
        unit = f'#include "ascendlab/chip.h"\n#define __global__ __global__\n{macros}'
        files = {name: scan.rewrite_includes(marks.removed(text), only_own) for name, text in self.files.items()}
        files["unit.cpp"] = unit + scan.rewrite_includes(marks.removed(body), only_own)
        with tempfile.TemporaryDirectory() as folder:
            paths = (f"-I{each}" for each in (*self.include, toolchain.INCLUDE))
            result = toolchain.run(folder, files, ["-E", "-P", *paths])
        return self._written if result.returncode else scan.code_only(result.stdout)

    @property
    def own_code(self) -> str:
        """The part of `code` that `unit` holds."""
        return self._codes[self._body]

    def seen_from(self, file: str) -> "Source":
        """The same program, whose `unit` is one that holds this file. Another may define its structs differently."""
        signs, seen = (scan.line_marker(file), f'"{self._copies.get(file)}"'), copy.copy(self)
        seen._body, *seen._others = sorted(
            [self._body, *self._others], key=lambda body: not any(each in body for each in signs)
        )
        return seen

    @property
    def has_main(self) -> bool:
        return bool(_MAIN.search(self.code))

    @property
    def open_types(self) -> list[str]:
        """The `DTYPE_...` macros that the vendor's build would define."""
        used = set(re.findall(r"\b(?:ORIG_)?(DTYPE_[A-Z0-9_]+)\b", self._written)) - set(self.defines)
        own = r"\b(define|using|typename|class)\s+{0}\b|\b{0}\s*=(?!=)"
        return sorted(name for name in used if not re.search(own.format(name), self._written))

    def tiling_prelude(self, from_launch: Any = None) -> str | None:
        """What `GET_TILING_DATA` needs declared, or None if only a launch's arguments can tell."""
        return tiling_data.prelude(self.code, self._tiling, from_launch)

    def _macros(self, types: Mapping[str, str]) -> str:
        macros: dict[str, object] = {**types, **self.defines}
        if "ORIG_DTYPE_" in self._written:
            codes = {f"ORIG_{name}": TYPE_CODES[str(to)][1] for name, to in macros.items() if to in TYPE_CODES}
            macros = {f"DT_{name}": code for name, code in TYPE_CODES.values()} | codes | macros
        return "".join(f"#define {name} {value}\n" for name, value in macros.items())

    def unit(self, prelude: str, types: Mapping[str, str], entries: Mapping[str, str], main: bool = False) -> str:
        """One translation unit. `entries` maps an exported name to the kernel that it starts."""
        exports = {"void ascendlab_connect(ascendlab::Model model)": "ascendlab::connect(model)"}
        for name, kernel in entries.items():
            exports[f"int ascendlab_{name}(ascendlab::Value* values_, bool describe_)"] = (
                f"ascendlab::entry(&::{kernel}, values_, describe_)"
            )
        if main:
            start = "reinterpret_cast<int (*)(int, char**)>(&::main)(count_, words_)"
            exports["int ascendlab_main(int count_, char** words_)"] = f"ascendlab::guarded([&] {{ return {start}; }})"
        ending = "".join(f"ASCENDLAB_EXPORT {head} {{ return {result}; }}\n" for head, result in exports.items())
        return f"{self._beginning(prelude, types)}{self._body}{scan.line_marker(ENTRIES)}{ending}"

    def other_units(self) -> dict[str, str]:
        prelude = (self.tiling_prelude() or "") if self._others else ""
        return {f"other{index}.cpp": self._beginning(prelude, {}) + body for index, body in enumerate(self._others)}

    def _beginning(self, prelude: str, types: Mapping[str, str]) -> str:
        includes = "".join(f'#include "{name}"\n' for name in self._provided)
        return f"{tasks.macros(self._written)}{includes}{idioms.declarations(self.code)}{self._macros(types)}{prelude}"


def register(texts: Mapping[str, str]) -> None:
    """Let reports quote these files as they were compiled."""
    for file, text in texts.items():
        linecache.cache[file] = len(text), None, [line + "\n" for line in text.split("\n")], file


def c_spelling(value: Any) -> str:
    """A template argument or a macro's value: C++ text, a number, a truth value or an element type."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float | np.number):
        return str(value)
    return c_type(as_dtype(value))
