"""From the C++ forms of the catalog to functions that pass their arguments on to the model, by name."""

import inspect
import re
from collections.abc import Iterator
from enum import IntEnum
from typing import get_args

from ascendlab.language import enums
from ascendlab.language.catalog import Entry
from ascendlab.language.params import Params
from ascendlab.language.tensors import GlobalTensor, LocalTensor

ENUM_NAMES: dict[type, str] = {enums.SelMode: "SELMODE", enums.PipeID: "pipe_t"}
_TYPES: dict[type, str] = {
    LocalTensor: "Local_<T>", GlobalTensor: "Global_<T>", int: "int64_t", bool: "bool", float: "const S&",
}  # fmt: skip
_FORM = re.compile(r"(?:<(.*?)>)?\((.*?)\)(?: -> (\w+))?(?: \{(.*)\})?", re.S)


def overloads(name: str, entry: Entry) -> Iterator[str]:
    python = inspect.signature(entry.function).parameters
    for form in entry.forms:
        parts = _FORM.fullmatch(form)
        assert parts, f"{name} has the C++ form {form!r}"
        template, own = ([each for each in (part or "").split(", ") if each] for part in parts.group(1, 2))
        named = (each.partition(" = ")[0].split()[-1] for each in template + own)
        passed = [each for each in named if each in python]
        values = "".join(f", ascendlab::type<{each}>" if each == "dtype" else f", {each}" for each in passed)
        call = f'call(here, "{name}({" ".join(passed)})"{values})'
        body = f"return ascendlab::as<{parts[3]}>({call})" if parts[3] else call
        parameters = ", ".join([*(_declared(each, python.get(each)) for each in own), "ASCENDLAB_HERE"])
        generic = [_declared(each, python.get(each)) for each in template + (["S"] if "S&" in parameters else [])]
        head = f"template <{', '.join(generic)}>" if generic else "inline"
        for spelling in entry.cpp:
            yield f"{head} {parts[3] or 'void'} {spelling}({parameters}) {{{parts[4] or ''} {body}; }}"


def _declared(word: str, python: inspect.Parameter | None) -> str:
    """One parameter of a form, as C++ declares it."""
    if " " in word:
        return word
    if python is None or word == "dtype":
        return f"typename {word}"
    kind, default = (*get_args(python.annotation), python.annotation)[0], python.default
    if word == "mask":
        return "Mask_ mask" if get_args(python.annotation) else "int64_t mask"
    if issubclass(kind, Params):
        return f"const {kind.__name__}& {word}"
    spelt = _TYPES.get(kind) or ENUM_NAMES.get(kind, kind.__name__)
    if isinstance(default, IntEnum):
        return f"{spelt} {word} = {spelt}::{default.name}"
    return f"{spelt} {word} = {str(default).lower()}" if isinstance(default, bool) else f"{spelt} {word}"
