"""The repetitive parts of the headers, written from the model's own tables so that the two cannot drift apart."""

import dataclasses
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum

from ascendlab import tiling
from ascendlab.cpp.structs import camel_case
from ascendlab.cpp.toolchain import INCLUDE
from ascendlab.language import enums, params
from ascendlab.language.adv.functions import RECIPES
from ascendlab.language.vector import TABLE, Instruction

_ENUM_NAMES = {"SelMode": "SELMODE"}
_ALIASES = {"fused_mul_add_relu": ("MulAddRelu",)}
_NEWER_FIELDS = {"srcStride": "srcGap", "dstStride": "dstGap"}


def headers() -> dict[str, str]:
    return {"ascendlab/generated_types.h": _types(), "ascendlab/generated_functions.h": _functions()}


def declared_functions() -> set[str]:
    """The instructions and library calls that the headers have."""
    written = [(INCLUDE / "ascendlab" / name).read_text() for name in ("instructions.h", "reductions.h")]
    return set(re.findall(r"(?:\bvoid |^ASCENDLAB_\w+\()([A-Z]\w+)", "\n".join([_functions(), *written]), re.M))


def declared_names() -> set[str]:
    """The functions, and the methods of tensors and queues."""
    text = "".join((INCLUDE / "ascendlab" / name).read_text() for name in ("queues.h", "tensors.h"))
    return declared_functions() | set(re.findall(r"\b([A-Z][a-z]\w+)\(", text))


def stand_ins(names: Iterable[str], code: str) -> str:
    """Declarations, with no definitions, of names that the model lacks: as functions if `code` calls them."""
    lines = ['#include "ascendlab/stand_in.h"']
    for name in sorted(names):
        called = re.search(rf"\b{name}\s*(?:<[^;(]*>\s*)?\(", code) and not name.endswith(("Params", "Config", "Info"))
        lines.append(f"ASCENDLAB_{'FUNCTION' if called else 'TYPE'}_STAND_IN({name})")
    return "\n".join([*lines, ""])


def _types() -> str:
    lines = ["#pragma once", '#include "register/tilingdata_base.h"', _enum("enum pipe_t", enums.PipeID)]
    for each in (tiling.LayerNormTiling, tiling.RmsNormTiling):
        name = each.c_name
        members = (
            f"TILING_DATA_FIELD_DEF({'float' if code == 'f' else 'uint32_t'}, {camel_case(field)})"
            for field, code, _ in each.members()
        )
        lines += [
            f"BEGIN_TILING_DATA_DEF({name})", *members,
            _describe("host.tiling_at", f'"{name}"', "this"), "END_TILING_DATA_DEF",
            *(f"namespace {space} {{ using ::{name}; }}" for space in ("optiling", "AscendC", "AscendC::tiling")),
        ]  # fmt: skip
    lines.append("namespace AscendC {")
    for name, each in vars(enums).items():
        if isinstance(each, type) and issubclass(each, IntEnum) and each not in (IntEnum, enums.PipeID):
            lines.append(_enum(f"enum class {_ENUM_NAMES.get(name, name)}", each))
    lines += [
        _params(each)
        for each in vars(params).values()
        if isinstance(each, type) and dataclasses.is_dataclass(each) and each is not params.DataCopyPadExtParams
    ]
    return "\n".join([*lines, "}", ""])


def _describe(name: str, *members: str) -> str:
    return f'void describe(ascendlab::Arguments& out) const {{ out.group("{name}", {", ".join(members)}); }}'


def _enum(head: str, members: type[IntEnum]) -> str:
    extra = ", LCM = VECCALC" if members is enums.TPosition else ""
    return f"{head} {{ {', '.join(f'{member.name} = {member.value}' for member in members)}{extra} }};"


def _params(struct: type) -> str:
    name, fields = struct.__name__, [(camel_case(field.name), field.default) for field in dataclasses.fields(struct)]
    names, members = [field for field, _ in fields], []
    for field, default in fields:
        member = f"{'bool' if isinstance(default, bool) else 'int64_t'} {field} = {int(default)};"  # type: ignore[arg-type]
        members.append(f"union {{ {member} int64_t {_NEWER_FIELDS[field]}; }};" if field in _NEWER_FIELDS else member)
    parameters = ", ".join(f"int64_t {field}" for field in names)
    initial = ", ".join(f"{field}({field})" for field in names)
    return (
        f"struct {name} {{ {' '.join(members)} constexpr {name}() {{}} "
        f"constexpr {name}({parameters}) : {initial} {{}} {_describe(name, *names)} }};"
    )


def _functions() -> str:
    lines = ["#pragma once", '#include "ascendlab/instructions.h"', "namespace AscendC {"]
    for name, instruction in TABLE.items():
        for spelling in (instruction.cpp, *_ALIASES.get(name, ())):
            lines += _elementwise(spelling, instruction)
    for name in RECIPES:
        lines += _library_function(name)
    return "\n".join([*lines, "}", ""])


def _library_function(name: str) -> Iterator[str]:
    options, reuse, check = "bool isReuseSource = false", "isReuseSource", ""
    if name == "gelu":
        options, reuse = "bool highPrecision = false, bool highPerformance = false", "false"
        check = 'static_assert(!highPrecision || sizeof(T) == 4, "Gelu with highPrecision on half is not modelled");'
    head = f"template <typename T, {options}> void {name.capitalize()}(Local_<T> dst, Local_<T> src, "
    for tmp in ("", "Local_<uint8_t> tmp, "):
        for count in ("", "int64_t count, "):  # in C++ the scratch comes before the count
            arguments = f"{'count' if count else 'nullptr'}, {'tmp' if tmp else 'nullptr'}, {reuse}"
            yield f'{head}{tmp}{count}ASCENDLAB_HERE) {{ {check} call(here, "adv.{name}", dst, src, {arguments}); }}'


def _elementwise(spelling: str, instruction: Instruction) -> list[str]:
    source = "Local_<U>" if instruction.mixed else "Local_<T>"
    operands, names = {
        "unary": (f"{source} src", "src"),
        "binary": (f"{source} src0, {source} src1", "src0, src1"),
        "scalar": (f"{source} src, const S& scalar", "src, scalar"),
    }[instruction.shape]
    parameters = [
        "typename T",
        *["typename U"] * bool(instruction.mixed),
        "bool isSetMask = true",
        *["typename S"] * (instruction.shape == "scalar"),
    ]
    head = f"template <{', '.join(parameters)}> void {spelling}(Local_<T> dst, {operands}"
    call, strides = (
        f'call(here, "{instruction.op.name}", dst, {names}',
        "Binary" if instruction.shape == "binary" else "Unary",
    )
    repeating = f"Mask_ mask, int64_t repeats, const {strides}RepeatParams& params"
    forms = [
        f"{head}, int64_t count, ASCENDLAB_HERE) {{ {call}, count, nullptr, nullptr, isSetMask); }}",
        f"{head}, {repeating}, ASCENDLAB_HERE) {{ {call}, mask, repeats, params, isSetMask); }}",
    ]
    if spelling == "ShiftRight":
        refuse = 'if (roundEn) call(here, "host.not_modelled", "ShiftRight with roundEn");'
        forms.append(
            f"{head}, {repeating}, bool roundEn, ASCENDLAB_HERE) "
            f"{{ {refuse} {call}, mask, repeats, params, isSetMask); }}"
        )
    return forms
