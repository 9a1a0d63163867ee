"""Integers that a C++ kernel narrows. Cutting bits off may be meant, so it is reported only if a call gets the result.

The compiler cannot tell us, so the build marks each cast, declaration, assignment and argument that it can recognise.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from ascendlab.cpp import scan
from ascendlab.cpp.structs import c_type
from ascendlab.cpp.values import Kind, Value
from ascendlab.machine.core import Core
from ascendlab.machine.dtypes import DataType
from ascendlab.machine.findings import WARNING
from ascendlab.wording import tr

_TYPE = r"(?:u?int(?:8|16|32)_t|(?<!long )(?<!short )(?<!unsigned )int)"
_NAME = r"[A-Za-z_](?:\w|\.|->|::)*"
_CAST = re.compile(rf"\bstatic_cast\s*<\s*({_TYPE})\s*>\s*\(|\(\s*({_TYPE})\s*\)\s*\(|(?<![<\w])({_TYPE})\(")
_CAST_OF_NAME = re.compile(rf"(?<!sizeof)\(\s*({_TYPE})\s*\)\s*({_NAME})(?=\s*[,;)}}\]])")
_DECLARATION = re.compile(rf"(?<=[;{{}}])\s*(?:const\s+)?({_TYPE})\s+\w+\s*=(?!=)")
_PARAMETER = re.compile(rf"(?:const\s+)?({_TYPE})\s+(\w+)(?:\s*=.*)?")
_ASSIGNMENT = re.compile(r"(?<=[;{}])\s*((?:this->)?(\w+))\s*=(?!=)")
_TARGET = re.compile(r"(\w+)(?:\.\w+|\[[^\]]*\])*\s*[-+*]?=(?!=)|[\w>]\s+(\w+)\s*[{(]|(\w+)\.SetGlobalBuffer")
_FACTOR = rf"(?:{_NAME}(?:\(\))?|sizeof\(\w+\)|\d+[uU]?)"
_PRODUCTS = re.compile(rf"\s*{_FACTOR}(?:\s*[-+*]\s*{_FACTOR})+\s*")
_ON_BITS = re.compile(r"(?:>>|<<)(?!\s*[1-7]\b)|\b0[xXbB]|[&|^~{}]|^\s*[-\w]?[\d\s]*$(?<![a-zA-Z_])|^\s*\*")
"""Work on bits, a literal, or something that is no expression. A short shift stands for a product or a quotient."""
_TAKES_VALUES = (b".set_value", b"._assign", b"printf", b"host.wrapped")


class Wrap(NamedTuple):
    dtype: DataType
    true: int
    kept: int
    holders: frozenset[str]
    """The variables that may hold it."""


def narrow_variables(text: str) -> set[str]:
    return set(re.findall(rf"\b{_TYPE}\s+(\w+)\s*[;=,)]", scan.code_only(text)))


def marks(body: str, narrow: set[str], helpers: Mapping[str, list[str]]) -> Iterator[tuple[int, str]]:
    """What to put where in a function's body. `narrow` are the variables whose assignments are watched."""

    def fit(kind: str, start: int, end: int, exact: bool, parameter: str = "") -> str:
        """Widening leaves the result as it is only in a sum of products whose target has at most 32 bits."""
        statement = body[body.rfind(";", 0, start) + 1 : start]
        variable = parameter or "".join(["", *map("".join, _TARGET.findall(statement))][-1])
        wide = " ::ascendlab::Wide() *" if exact and _PRODUCTS.fullmatch(body[start:end]) else ""
        return f' ::ascendlab::Fit<{kind}>{{"{variable}", __FILE__, __LINE__}} ={wide} '

    spans = [(m[1] or m[2] or m[3], m.end(), scan.closing(body, m.end() - 1, "()"), True) for m in _CAST.finditer(body)]
    spans += [(m[1], m.end(), body.find(";", m.end()), True) for m in _DECLARATION.finditer(body)]
    assigned = (match for match in _ASSIGNMENT.finditer(body) if match[2] in narrow)
    spans += [(f"decltype({m[1]})", m.end(), body.find(";", m.end()), False) for m in assigned]
    for kind, start, end, exact in spans:
        if end > start and not _ON_BITS.search(body[start:end]):
            yield start, fit(kind, start, end, exact)
    for match in _CAST_OF_NAME.finditer(body):
        yield match.start(2), "(" + fit(match[1], match.start(2), match.end(2), False)
        yield match.end(2), ")"
    for call in re.finditer(r"(\w+)\s*(?:<[\w\s,:]*>\s*)?\(", body):
        start, declared = call.end(), helpers.get(call[1], [])
        given = scan.split(body[start : scan.closing(body, start - 1, "()")], "([{", ")]}") if declared else []
        for declaration, argument in zip(declared, given if len(given) <= len(declared) else []):
            start = body.index(argument, start)
            if (parameter := _PARAMETER.fullmatch(declaration)) and not _ON_BITS.search(argument):
                yield start, fit(parameter[1], start, start + len(argument), True, parameter[2])
            start += len(argument)


@lru_cache(256)
def holders(text: str, variable: str) -> frozenset[str]:
    """The variable, and those that are made from it, such as a `DataCopyParams`."""
    found = [variable] if variable else []
    statements = scan.code_only(text).split(";")
    for name in found:
        for statement in statements:
            if use := list(re.finditer(rf"\b{name}\b", statement))[-1:]:
                targets = ["".join(each) for each in _TARGET.findall(statement[: use[0].start()])][-1:]
                found += [each for each in targets if each not in found]
    return frozenset(found)


def check_use(
    core: Core, wraps: dict[int, Wrap], call: bytes, values: list[Value], offset_of: Callable[[int], int | None]
) -> None:
    """Report a wrapped number that this call is given: as an argument, in a struct, or as an offset."""
    if call.startswith(_TAKES_VALUES):
        return
    numbers = {each.first for each in values if each.kind in (Kind.SIGNED, Kind.UNSIGNED)}
    here = core.launch.sites[core.site]
    if "[" in here.text:
        numbers |= {each.second for each in values if each.kind in (Kind.LOCAL, Kind.GLOBAL)}
    for each in values:
        if each.kind == Kind.POINTER and (offset := offset_of(each.first)) is not None:
            numbers |= {offset // size for size in (1, 2, 4, 8) if not offset % size}
    for site, (dtype, true, kept, names) in wraps.items():
        is_used = site == core.site or names.intersection(re.findall(r"\w+", here.text))
        if is_used and kept in numbers and true != -1:
            hint = tr("use a wider type, or split the work over several calls.")
            message = tr(
                "this is {true:,}, which does not fit in {c_type} and wraps to {kept:,}",
                true=true, c_type=c_type(dtype), kept=kept,
            )  # fmt: skip
            core.report(
                "bad-parameter", message,
                tr("test for this before subtracting.") if true < 0 <= kept else hint,
                tr("The call on line {line} is given the {kept:,}.", line=here.line, kept=kept),
                severity=WARNING, site=site,
            )  # fmt: skip
