"""From the C++ forms of the catalog to functions that pass their arguments on to the model, by name."""

import dataclasses
import inspect
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any, get_args

from ascendlab.language import enums
from ascendlab.language.catalog import CONSTANTS, Entry
from ascendlab.language.params import Params
from ascendlab.language.tensors import GlobalAddress, GlobalTensor, LocalTensor
from ascendlab.machine.dtypes import DataType

ENUM_NAMES: dict[type, str] = {enums.SelMode: "SELMODE", enums.PipeID: "pipe_t", enums.QuantModes: "QuantMode_t"}
_TYPES: dict[type, str] = {
    LocalTensor: "Local_<T>", GlobalTensor: "Global_<T>", int: "int64_t", bool: "bool", float: "const S&",
}  # fmt: skip
_HOST_TYPES: dict[Any, str] = {Sequence[int]: "const ge::Shape&", DataType: "ge::DataType", float: "double"}
_SIZES = {
    "min_value": "answer.first", "max_value": "answer.second",
    "live_nodes": "answer.first", "extra_bytes": "answer.second",
}  # fmt: skip
_DEDUCING = set(
    "Adds Muls Maxs Mins LeakyRelu ShiftLeft ShiftRight Axpy Duplicate CreateVecIndex CompareScalar Compares Select "
    "ClampMax ClampMin Power RmsNorm".split()
)
"""The calls whose scalar, in Huawei's headers, has the same template parameter as the source tensor."""
_FORM = re.compile(r"(?:<(.*?)>)?\((.*?)\)(?: -> (\w+))?(?: \{(.*)\})?", re.S)


def overloads(name: str, entry: Entry) -> Iterator[str]:
    python = inspect.signature(entry.function).parameters
    for form in entry.forms:
        parts = _FORM.fullmatch(form)
        assert parts, f"{name} has the C++ form {form!r}"
        template, own = ([each for each in (part or "").split(", ") if each] for part in parts.group(1, 2))
        named = (each.partition(" = ")[0].split()[-1] for each in template + own)
        passed = [each for each in named if each in python]
        values = "".join(f", {_passed(each, python[each])}" for each in passed)
        call = f'call(here, "{name}({" ".join(passed)})"{values})'
        body = f"return ascendlab::as<{parts[3]}>({call})" if parts[3] else call
        statements = parts[4].replace("CALL", body) if "CALL" in (parts[4] or "") else f"{parts[4] or ''} {body}; "
        parameters = ", ".join([*(_declared(each, python.get(each)) for each in own), "ASCENDLAB_HERE"])
        template += ["S"] if " S&" in parameters else []
        generic = [_declared(each, python.get(each), generic=True) for each in template]
        head = f"template <{', '.join(generic)}>" if generic else "inline"
        for spelling in entry.cpp:
            first = _deductions(spelling, parameters)
            yield f"{head} {parts[3] or 'void'} {spelling}({parameters}) {{{first}{statements}}}"


def _deductions(name: str, parameters: str) -> str:
    """Any scalar is taken here, so that one of the wrong type is a warning and not an error."""
    scalars = re.findall(r"const S& (\w+)", parameters) if name in _DEDUCING else []
    tensors = re.findall(r"Local_<([TU])> (?:src|dst)", parameters)
    return "".join(f'ascendlab::deduce<{tensors[-1]}>(here, "{name}", {each}); ' for each in scalars if tensors)


def _passed(name: str, python: inspect.Parameter) -> str:
    if python.annotation is GlobalAddress:
        return f"ascendlab::InGm{{{name}}}"
    if name == "pattern" and python.annotation is enums.ReducePattern:
        return "pattern::value"
    return f"ascendlab::type<{name}>" if name in ("dtype", "acc_type") else name


def host_overloads(entry: Entry) -> Iterator[str]:
    python = inspect.signature(entry.function).parameters
    for form in entry.forms:
        parts = _FORM.fullmatch(form)
        assert parts, f"{entry.cpp[0]} has the C++ form {form!r}"
        own, result = parts[2].split(", "), parts[3] or "void"
        named = [each.partition(" = ")[0].split()[-1] for each in own]
        passed = [each for each in named if each in python]
        values = (
            f", ascendlab::type_of({each})" if python[each].annotation is DataType else f", {each}" for each in passed
        )
        call = f'call(here, "host.rule(name {" ".join(passed)})", "{entry.function.__name__}"{"".join(values)})'
        outputs = "".join(f"{each} = {_SIZES[each]}; " for each in named if each in _SIZES)
        if "tiling" in named and "tiling" not in python:
            outputs += 'call(here, "host.fill_tiling", &tiling, answer); '
        returned = {"void": "", "bool": "answered" if outputs else "answer.first", **_SIZES}.get(result, "answer.first")
        body = (
            f"{parts[4] or ''} ascendlab::Value answer = {call}; bool answered = answer.kind != ascendlab::Kind::None; "
            f"if (answered) {{ {outputs}}} return {returned};"
        )
        declared = [_host_declared(each, python.get(each)) for each in own]
        required = max((place for place, each in enumerate(declared) if " = " not in each), default=0)
        declared[:required] = (each.partition(" = ")[0] for each in declared[:required])
        for spelling in entry.cpp:
            head = f"inline {'uint32_t' if result in _SIZES else result} {spelling}"
            yield f"{head}({', '.join(declared)}, ASCENDLAB_HERE) {{{body}}}"


def _host_declared(word: str, python: inspect.Parameter | None) -> str:
    if python and python.annotation in _HOST_TYPES:
        return f"{_HOST_TYPES[python.annotation]} {word}"
    return f"uint32_t& {word}" if word in _SIZES else _declared(word, python)


def literal(value: Any) -> str:
    """A default, or a config struct, as C++ writes it."""
    if isinstance(value, IntEnum):
        return f"{ENUM_NAMES.get(type(value), type(value).__name__)}::{value.name}"
    if isinstance(value, Params | tuple):
        members = value if isinstance(value, tuple) else dataclasses.astuple(value)  # type: ignore[call-overload]
        return f"{{{', '.join(map(literal, members))}}}"
    return str(value).lower()


def _declared(word: str, python: inspect.Parameter | None, generic: bool = False) -> str:
    """One parameter of a form, as C++ declares it."""
    if " " in word:
        return word
    if python is None or word == "dtype":
        return f"typename {word}"
    kind, default = (*get_args(python.annotation), python.annotation)[0], python.default
    if word == "mask":
        return "Mask_ mask" if get_args(python.annotation) else "int64_t mask"
    if issubclass(kind, Params):
        names = [name for name, value in CONSTANTS.items() if value is default]
        usual = names[0] if names else f"ascendlab::defaults<{kind.__name__}>"
        return f"const {kind.__name__}& {word}" + (f" = {usual}" if generic and default is not python.empty else "")
    spelt = _TYPES.get(kind) or ENUM_NAMES.get(kind, kind.__name__)
    return f"{spelt} {word} = {literal(default)}" if isinstance(default, bool | IntEnum) else f"{spelt} {word}"
