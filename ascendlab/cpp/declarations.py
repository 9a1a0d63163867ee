"""The repetitive parts of the headers, written from the model's own tables so that the two cannot drift apart."""

import dataclasses
import re
from collections.abc import Iterable
from enum import IntEnum
from functools import cache
from itertools import accumulate
from typing import Any

from ascendlab import tiling  # noqa: F401 (its rules enter the catalog)
from ascendlab.cpp.overloads import ENUM_NAMES, host_overloads, literal, overloads
from ascendlab.cpp.structs import c_type, camel_case
from ascendlab.cpp.toolchain import INCLUDE
from ascendlab.language import enums, params
from ascendlab.language.adv.tilings import TILINGS
from ascendlab.language.catalog import CALLS, CONSTANTS, HOST

_NEWER_FIELDS = {"srcStride": "srcGap", "dstStride": "dstGap"}
_WORD = re.compile(r"\w+")
_SPECIAL_FUNCTION = re.compile(r"\bbeta[fl]?\s*\(|bessel|ellint|expint|hermite|laguerre|legendre|_neumann|riemann_zeta")


def headers(code: str) -> dict[str, str]:
    """They declare only what `code` names, so that a build pays for no call that it does not make."""
    words = set(_WORD.findall(code))
    parts = {"ascendlab/generated_standard.h": _standard_library(code, words)}
    words |= _own_words() | ({"TCubeTiling"} if any("atmul" in word for word in words) else set())
    for name, make in (("functions", _functions), ("tiling", _host_functions), ("types", _types)):
        parts[f"ascendlab/generated_{name}.h"] = text = make(words)
        words |= set(_WORD.findall(text))
    return parts


def _standard_library(code: str, words: set[str]) -> str:
    """A source may use these parts without including them. They take a quarter of a small build, so most go without."""
    lines = ["#pragma once"]
    if not _SPECIAL_FUNCTION.search(code):
        lines.append("#define _GLIBCXX_BITS_SPECFUN_H 1")  # g++ then leaves them out of <cmath>
    if words & {"std", "Std", "begin"}:  # an iterator finds the algorithms without the namespace's name
        lines += ["#include <algorithm>", "#include <tuple>"]
    return "\n".join([*lines, ""])


@cache
def _own_words() -> set[str]:
    paths = (path for path in INCLUDE.rglob("*.h") if not path.name.startswith("matmul"))
    return {word for path in paths for word in _WORD.findall(path.read_text(encoding="utf-8"))}


def declared_functions() -> set[str]:
    """The instructions and library calls that the headers have."""
    by_hand = re.findall(r"\bvoid ([A-Z]\w+)", (INCLUDE / "ascendlab/instructions.h").read_text())
    return {*by_hand, *(name for entry in CALLS.values() if entry.forms for name in entry.cpp)}


def declared_names() -> set[str]:
    """The functions, and the methods of tensors and queues."""
    text = "".join((INCLUDE / "ascendlab" / name).read_text() for name in ("queues.h", "tensors.h", "memory.h"))
    return declared_functions() | set(re.findall(r"\b([A-Z][a-z]\w+)\(", text))


def stand_ins(names: Iterable[str], code: str) -> str:
    """Declarations, with no definitions, of names that the model lacks: as functions if `code` calls them."""
    lines = ['#include "ascendlab/stand_in.h"']
    for name in sorted(names):
        called = re.search(rf"\b{name}\s*(?:<[^;(]*>\s*)?\(", code) and not name.endswith(("Params", "Config", "Info"))
        lines.append(f"ASCENDLAB_{'FUNCTION' if called else 'TYPE'}_STAND_IN({name})")
    return "\n".join([*lines, ""])


def _types(words: set[str]) -> str:
    lines = ["#pragma once", '#include "register/tilingdata_base.h"', _enum("enum pipe_t", enums.PipeID)]
    lines += [_enum("enum QuantMode_t", enums.QuantModes)]
    constants = {name: each for name, each in CONSTANTS.items() if name in words}
    structs = [each for each in params.Params.__subclasses__() if each is not params.DataCopyPadExtParams]
    words = words | {type(each).__name__ for each in constants.values()}
    for name, each in ((name, each) for name, each in TILINGS.items() if name in words):
        members = (
            f"TILING_DATA_FIELD_DEF({c_type(of)}, {c_name or camel_case(field)})"
            for field, of, _, c_name in each._members()
        )
        lines += [
            f"BEGIN_TILING_DATA_DEF({name})", *members,
            _describe("host.tiling_at", f'"{name}"', "this"), "END_TILING_DATA_DEF",
            *(f"namespace {space} {{ using ::{name}; }}" for space in ("optiling", "AscendC", "AscendC::tiling")),
        ]  # fmt: skip
    lines.append("namespace AscendC {")
    scoped = [each for each in enums.ENUMS if each not in (enums.PipeID, enums.QuantModes)]
    lines += [_enum(f"enum class {ENUM_NAMES.get(each, each.__name__)}", each) for each in scoped]
    lines += [_params(each) for each in structs if each.__name__ in words]
    lines += [f"inline constexpr {type(each).__name__} {name}{literal(each)};" for name, each in constants.items()]
    return "\n".join([*lines, "}", ""])


def _describe(name: str, *members: str) -> str:
    return f'void describe(ascendlab::Arguments& out) const {{ out.group("{name}", {", ".join(members)}); }}'


def _enum(head: str, members: type[IntEnum]) -> str:
    extra = ", LCM = VECCALC" if members is enums.TPosition else ""
    return f"{head} {{ {', '.join(f'{member.name} = {member.value}' for member in members)}{extra} }};"


def _params(struct: type[params.Params]) -> str:
    name, members, described, parameters, set_by = struct.__name__, [], [], {}, {}
    for each in dataclasses.fields(struct):  # type: ignore[arg-type]
        field = camel_case(each.name)
        default = None if each.default is dataclasses.MISSING else each.metadata.get("cpp", each.default)
        kind: Any = each.type if default is None else type(default)
        plain = {int: "int64_t", tuple: "int64_t", float: "T" if struct._typed else "float"}
        spelt = plain.get(kind) or ENUM_NAMES.get(kind, kind.__name__)
        items = [f"{field}[{place}]" for place in range(len(default))] if isinstance(default, tuple) else []
        value = "{}" if default is None or spelt == "T" else literal(default)
        member = f"{spelt} {field}{f'[{len(items)}]' if items else ''} = {value};"
        newer = _NEWER_FIELDS.get(field) if not hasattr(struct, "dst_gap") else None
        members.append(f"union {{ {member} int64_t {newer}; }};" if newer else member)
        parameters[each.name] = f"ascendlab::List<{len(items)}> {field}" if items else f"{spelt} {field}"
        set_by[each.name] = f"{field}{{{', '.join(items) or field}}}"
        described.append(f"ascendlab::List<{len(items)}>{{{field}}}" if items else field)
    if not struct._aggregate:
        members.append(f"constexpr {name}() {{}}")
        for form in struct._constructors or [" ".join(parameters)]:
            for fields in accumulate(map(str.split, form.split("/"))):
                taken, start = (", ".join(table[each] for each in fields) for table in (parameters, set_by))
                members.append(f"constexpr {name}({taken}) : {start} {{}}")
    head = "template <typename T> struct" if struct._typed else "struct"
    return f"{head} {name} {{ {' '.join(members)} {_describe(name, *described)} }};"


def _functions(words: set[str]) -> str:
    lines = ["#pragma once", '#include "ascendlab/instructions.h"', "namespace AscendC {"]
    lines += [line for name, entry in CALLS.items() if words.intersection(entry.cpp) for line in overloads(name, entry)]
    return "\n".join([*lines, "}", ""])


def _host_functions(words: set[str]) -> str:
    lines = [line for entry in HOST if words.intersection(entry.cpp) for line in host_overloads(entry)]
    return "\n".join(["#pragma once", "namespace AscendC {", *lines, "}", ""])
