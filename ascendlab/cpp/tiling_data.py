"""Which struct `GET_TILING_DATA` declares. The vendor's build works this out from the operator's host code."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ascendlab import tiling
from ascendlab.cpp import scan, structs
from ascendlab.language.adv.tilings import TILINGS
from ascendlab.machine.dtypes import as_dtype
from ascendlab.machine.sites import remember_source
from ascendlab.wording import tr

_KNOWN_STRUCTS = {each.c_name: each for each in (tiling.HypotTiling, tiling.SscalTiling)}


def prelude(code: str, given: Any, from_launch: Any) -> str | None:
    """What must be declared before `code`, or None if only a launch's arguments can tell."""
    if given is None and not re.search(r"\bGET_TILING_DATA\s*\(", code):
        return "#undef GET_TILING_DATA\n"  # so that a definition of the source's own, under #ifndef, takes effect
    defined = scan.structs(code)
    registered = set(re.findall(r"\bREGISTER_TILING_DEFAULT\s*\(\s*([\w:]*)", code))
    if given is None and registered:
        name = registered.pop()  # if it is the only one, it serves the kernels' helper functions too
        return _default(defined[name]) if name in defined and not registered else ""
    mentioned = [
        name for name in re.findall(r"\b([A-Z]\w*Tiling(?:Data)?)\b\s*[*&\w]", code) if name not in (*defined, *TILINGS)
    ]
    given = given or next((_KNOWN_STRUCTS[name] for name in mentioned if name in _KNOWN_STRUCTS), None)
    if given is None and (likeliest := _likeliest(code, list(defined))):
        return _default(defined[likeliest])
    given = given or from_launch
    if given is None:
        return None
    if isinstance(given, Mapping):
        given = f"struct {mentioned[0] if mentioned else 'LaunchTilingData'} {{ {_members(given)}}};"
    if isinstance(given, str):
        name = (re.findall(r"\bstruct\s+(\w+)", given) or [defined.get(given, given)])[-1]
        text = given + "\n" if "{" in given else ""
        return scan.line_marker(remember_source(tr("the tiling struct"), given)) + text + _default(name)
    kind = given if isinstance(given, type) else type(given)
    name = mentioned[0] if mentioned else getattr(kind, "c_name", "") or kind.__name__
    return structs.definition(kind, name) + _default(name)


def from_host(host: str, kernel: str, operator: str, key: int) -> str | None:
    """As the vendor's build does, plain structs for the kernel from those that the host code defines with macros."""
    registered = {each[0]: each[-1] for each in scan.arguments(host, "REGISTER_TILING_DATA_CLASS")}
    chosen = registered.get(f"{operator}_{key}") or registered.get(operator)
    if not chosen or "REGISTER_TILING_DEFAULT" in kernel:
        return None
    text = ""
    for name, body in dict(
        re.findall(r"BEGIN_TILING_DATA_DEF\s*\(\s*(\w+)(.*?)END_TILING_DATA_DEF", host, re.S)
    ).items():
        fields = scan.arguments(body, r"TILING_DATA_FIELD_DEF\w*")
        members = "".join(
            f"{kind} {field}{''.join(f'[{_spelt_out(n, host)}]' for n in size)}; " for kind, *size, field in fields
        )
        text += "" if name in scan.structs(kernel) else f"struct {name} {{ {members}}};\n"
    return f"{text}struct {chosen};" if chosen not in scan.structs(kernel) else chosen


def _spelt_out(expression: str, code: str) -> str:
    """With the values of the constants that `code` defines in place of their names."""

    def value(name: re.Match[str]) -> str:
        defined = re.search(rf"\bconst(?:expr)?\b[^;(){{}}]*\b{name[1]}\s*[={{]([^;}}]*)", code)
        return f"({_spelt_out(defined[1], code)})" if defined else name[0]

    return re.sub(r"\b(?:\w+::)*([A-Za-z_]\w*)", value, expression)


def struct_of(parameter: str, declaration: str, prelude: str, code: str) -> str:
    """The struct that a kernel takes its parameter for, or "" if the source does not show it."""
    known = known_structs(prelude + code)
    patterns = (
        rf"GET_TILING_DATA\w*_WITH_STRUCT\s*\(\s*([\w:]+)\s*,\s*\w+\s*,\s*{parameter}\s*\)",
        rf"(\w+)\s*\*\s*[>)]\s*\(?\s*{parameter}\b",  # a cast
        r"#define ASCENDLAB_TILING (\S+)",
        r"REGISTER_TILING_DEFAULT\s*\(\s*([\w:]+)",
    )
    body = code[code.find(declaration) :] + prelude + code  # this kernel's own uses come first
    names = [*re.findall(r"\w+", declaration)[:-1], *(name for each in patterns for name in re.findall(each, body))]
    names.append(_likeliest(code, list(scan.structs(code))) or "")
    return next((name for name in names if name.rpartition("::")[2] in known), "")


def known_structs(code: str) -> set[str]:
    return {*scan.structs(code), *TILINGS, *re.findall(r"\}\s*(\w+)\s*;", code)}


def _members(values: Mapping[str, Any]) -> str:
    """With no struct in the source, a dict's int takes 32 bits and its float is a float32, as in a tuple."""
    members = ""
    for name, value in values.items():
        array = np.asarray(value)
        if isinstance(value, np.generic | np.ndarray):
            kind = structs.c_type(as_dtype(array.dtype))
        elif array.dtype.kind in "biuf":
            kind = "float" if array.dtype.kind == "f" else "int32_t" if (array < 0).any() else "uint32_t"
        else:
            raise TypeError(
                tr("The type of the tiling's field {name} is unknown: define the struct in the source.", name=name)
            )
        members += f"{kind} {name}{''.join(f'[{size}]' for size in array.shape)}; "
    return members


def _default(name: str) -> str:
    return f"#undef ASCENDLAB_TILING\n#define ASCENDLAB_TILING {name}\n"


def _likeliest(code: str, names: list[str]) -> str | None:
    """Of two that are named alike, the later one, since it may hold the other."""
    for name in re.findall(r"\bREGISTER_TILING_DATA_CLASS\s*\(\s*\w+\s*,\s*(\w+)", code)[::-1]:
        if name in names:
            return name
    patterns = (r"[Tt]iling_?[Dd]ata$", r"[Tt]iling$", r"[Tt]iling")
    return next((name for pattern in patterns for name in reversed(names) if re.search(pattern, name)), None)
