"""A piece of Ascend C with the headers beside it, and the translation units that are built from it."""

import linecache
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ascendlab import tiling as tilings
from ascendlab.cpp import scan, structs
from ascendlab.machine.dtypes import as_dtype
from ascendlab.machine.sites import remember_source

ENTRIES = "<ascendlab's launcher>"
_SUFFIXES = (".asc", ".cpp", ".cc", ".cxx", ".cce", ".c", ".h", ".hpp")
_KNOWN_STRUCTS = {each.c_name: each for each in (tilings.HypotTiling, tilings.SscalTiling)}


def _read(path: Path) -> str:
    data = path.read_bytes()
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("gb18030", errors="replace")
    return text.replace("\r\n", "\n")


def _line_marker(file: str) -> str:
    return '#line 1 "{}"\n'.format(file.replace("\\", "\\\\").replace('"', '\\"'))


class Source:
    def __init__(
        self, given: str | os.PathLike[str], defines: Mapping[str, Any], headers: Mapping[str, str],
        include: Sequence[str | os.PathLike[str]], tiling: Any, label: str,
    ) -> None:  # fmt: skip
        if not isinstance(given, str | os.PathLike):
            raise TypeError(f"cpp.load takes C++ text or a file's path, not a {type(given).__name__}.")
        is_path = not isinstance(given, str) or (
            "\n" not in given and (given.endswith(_SUFFIXES) or os.path.isfile(given))
        )
        path = Path(given).resolve() if is_path else None
        if path and not path.is_file():
            raise FileNotFoundError(f"There is no file {given}.")
        self.text = _read(path) if path else str(given).removeprefix("\ufeff").replace("\r\n", "\n")
        self.file = str(path) if path else remember_source(label, self.text)
        self.defines = {name: "1" if value is None else c_spelling(value) for name, value in defines.items()}
        self.include = [Path(folder).resolve() for folder in include]
        self.texts = {self.file: self.text}
        """Every file of the user's, by the name that reports give it."""
        self.files: dict[str, str] = {}
        """What is put in the build's folder: the headers, with their launches rewritten."""
        self._headers, self._copies, self._tiling = dict(headers), {self.file: "unit.cpp"}, tiling
        self._body = self._prepared(self.file, path.parent if path else Path.cwd())
        self.code = "\n".join(scan.code_only(text) for text in self.texts.values())
        self.kernels = {each.name: each for text in self.texts.values() for each in scan.kernels(text)}

    def _prepared(self, file: str, folder: Path) -> str:
        """A file's text for the build. Its own headers are copied, so that the cache sees a change in any of them."""

        def redirected(match: re.Match[str]) -> str:
            name = match[1]
            found = next((base / name for base in (folder, *self.include) if (base / name).is_file()), None)
            if name in self._headers:
                header, text = remember_source(name, self._headers[name]), self._headers[name]
            elif found:
                header, text = str(found.resolve()), _read(found)
            else:
                return match[0]
            if header not in self._copies:
                self.texts[header], self._copies[header] = text, f"header{len(self._copies)}.h"
                self.files[self._copies[header]] = self._prepared(header, found.parent if found else folder)
            return f'#include "{self._copies[header]}"'

        return _line_marker(file) + scan.INCLUDE.sub(redirected, scan.rewrite_launches(self.texts[file])) + "\n"

    @property
    def has_main(self) -> bool:
        return bool(re.search(r"\bmain\s*\([^;{}]*\)\s*\{", self.code))

    @property
    def open_types(self) -> list[str]:
        """The `DTYPE_...` macros that the vendor's build would define."""
        used = set(re.findall(r"\bDTYPE_[A-Z0-9_]+\b", self.code)) - set(self.defines)
        return sorted(
            name for name in used if not re.search(rf"\b(define|using|typename|class)\s+{name}\b|{name}\s*=", self.code)
        )

    def tiling_prelude(self, from_launch: Any = None) -> str | None:
        """What `GET_TILING_DATA` needs declared, or None if only a launch's arguments can tell."""
        given = self._tiling
        defined = re.findall(
            r"\b(?:(?:struct|class)\s+|BEGIN_TILING_DATA_DEF\s*\(\s*)(\w*[Tt]iling\w*)\s*[{):]", self.code
        )
        mentioned = [
            name for name in re.findall(r"\b([A-Z]\w*Tiling(?:Data)?)\b\s*[*&\w]", self.code) if name not in defined
        ]
        mentioned = [name for name in mentioned if name not in ("LayerNormTiling", "RmsNormTiling")]
        wanted = "GET_TILING_DATA" in self.code and not re.search(
            r"REGISTER_TILING_DEFAULT|define\s+GET_TILING_DATA", self.code
        )
        if given is None and (not wanted or not re.search(r"GET_TILING_DATA\s*\(", self.code)):
            return ""
        given = given or next((_KNOWN_STRUCTS[name] for name in mentioned if name in _KNOWN_STRUCTS), None)
        if given is None and defined:
            return f"#define DefaultTilingData {defined[-1]}\n"
        given = given or from_launch
        if given is None:
            return None
        if isinstance(given, str):
            names = re.findall(r"\bstruct\s+(\w+)", given) or [given]
            text = given + "\n" if "{" in given else ""
            return f"{_line_marker(remember_source('the tiling struct', given))}{text}#define DefaultTilingData {names[-1]}\n"
        kind = given if isinstance(given, type) else type(given)
        name = mentioned[0] if mentioned else getattr(kind, "c_name", kind.__name__)
        return f"{structs.definition(kind, name)}#define DefaultTilingData {name}\n"

    def unit(self, prelude: str, types: Mapping[str, str], entries: Mapping[str, str], main: bool = False) -> str:
        """One translation unit. `entries` maps an exported name to the kernel that it starts."""
        macros = "".join(f"#define {name} {value}\n" for name, value in {**types, **self.defines}.items())
        exports = ["void ascendlab_connect(ascendlab::Model model) { ascendlab::connect(model); }"]
        exports += [
            f"int ascendlab_{name}(ascendlab::Value* values, bool describe) {{ return ascendlab::entry(&::{kernel}, values, describe); }}"
            for name, kernel in entries.items()
        ]
        if main:
            start = "reinterpret_cast<int (*)(int, char**)>(&::main)(count, words)"
            exports.append(
                f"int ascendlab_main(int count, char** words) {{ return ascendlab::guarded([&] {{ return {start}; }}); }}"
            )
        ending = "".join(f"ASCENDLAB_EXPORT {each}\n" for each in exports)
        return f'#include "kernel_operator.h"\n{macros}{prelude}{self._body}{_line_marker(ENTRIES)}{ending}'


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
    name = as_dtype(value).name
    return {"float32": "float", "float16": "half", "float64": "double"}.get(name, f"{name}_t")
