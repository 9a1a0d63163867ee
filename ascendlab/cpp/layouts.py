"""Where each side puts the numbers of its tiling data: a Python value, or a C++ struct."""

import ctypes
import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ascendlab.cpp import fields, scan, structs
from ascendlab.cpp.build import build
from ascendlab.cpp.errors import CompileError
from ascendlab.cpp.source import Source
from ascendlab.language.structs import Packed, c_layout
from ascendlab.machine.dtypes import DataType

_PLAIN_TYPES = {"float": "float32", "half": "float16"} | {
    f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


class Leaf(NamedTuple):
    """One number of a struct. A tuple's has no name."""

    name: str
    offset: int
    dtype: DataType

    @property
    def key(self) -> str:
        return self.name.replace("_", "").lower()

    def __str__(self) -> str:
        return f"`{structs.c_type(self.dtype)}{f' {self.name}' if self.name else ''}`"


def leaves_of(value: Any) -> list[Leaf] | None:
    """The numbers of a Python value, where `structs.pack` puts them. None if it is only bytes."""
    if isinstance(value, Packed):
        return list(_packed_leaves(type(value), "", 0))
    if isinstance(value, ctypes.Structure):
        try:
            return list(_numpy_leaves(np.dtype(type(value)), "", 0))
        except TypeError:  # bit fields, or a pointer
            return None
    if isinstance(value, np.ndarray | np.generic) and value.dtype.fields:
        return list(_numpy_leaves(value.dtype, "", 0))
    if isinstance(value, np.ndarray):
        in_words = value.itemsize > 1 and 0 < value.size <= 4096
        return list(_numpy_leaves(np.dtype((value.dtype, (value.size,))), "", 0)) if in_words else None
    if isinstance(value, int | float):
        return [Leaf("", 0, DataType("float32" if isinstance(value, float) else "int32" if value < 0 else "uint32"))]
    if isinstance(value, np.generic):
        return [Leaf("", 0, _dtype(value.dtype))]
    if dataclasses.is_dataclass(value):
        members = [(each.name, getattr(value, each.name)) for each in dataclasses.fields(value)]
    elif isinstance(value, tuple | list):
        members = list(zip(getattr(value, "_fields", [""] * len(value)), value))
    else:
        return None
    found, offset = [], 0
    for name, member in members:
        inner = leaves_of(member)
        if inner is None:
            return None
        for place, leaf in enumerate(inner):
            path = f"{name}.{leaf.name}" if leaf.name else f"{name}[{place}]" if len(inner) > 1 else name
            found.append(Leaf(path if name else "", offset + leaf.offset, leaf.dtype))
        offset += len(structs.pack((member,)) or b"")
    return found


def _dtype(dtype: np.dtype) -> DataType:
    return DataType("uint8" if dtype.kind in "bSV" and dtype.itemsize == 1 else dtype.name)


def _elements(name: str, length: int) -> list[str]:
    return [f"{name}[{index}]" if name else "" for index in range(length)] if length > 1 else [name]


def _packed_leaves(kind: Any, path: str, start: int) -> Iterator[Leaf]:
    for name, of, length, c_name in kind._members():
        offset = start + getattr(c_layout(kind), name).offset
        if isinstance(of, DataType):
            names = _elements(path + (c_name or name), length)
            yield from (Leaf(each, offset + index * of.size, of) for index, each in enumerate(names))
        else:
            yield from _packed_leaves(of, f"{path}{c_name or name}.", offset)


def _numpy_leaves(dtype: np.dtype, path: str, start: int) -> Iterator[Leaf]:
    if dtype.subdtype:
        for index, name in enumerate(_elements(path, dtype.itemsize // dtype.base.itemsize)):
            yield from _numpy_leaves(dtype.base, name, start + index * dtype.base.itemsize)
    elif dtype.fields:
        for name, (member, offset, *_) in dtype.fields.items():
            yield from _numpy_leaves(member, f"{path}.{name}" if path else name, start + offset)
    else:
        yield Leaf(path, start, _dtype(dtype))


def _measured_leaves(struct: fields.Field, path: str = "", start: int = 0) -> Iterator[Leaf]:
    for member in struct.members:
        for index, name in enumerate(_elements(path + member.name, member.nbytes // member.element_bytes)):
            offset = start + member.offset + index * member.element_bytes
            if member.dtype != "void":
                yield Leaf(name, offset, DataType(member.dtype))
            yield from _measured_leaves(member, f"{name}.", offset)


def measured(
    source: Source, struct: str, name: str, prelude: str, types: Mapping[str, str], apply: Callable[..., Any]
) -> fields.Field:
    """As the compiler lays it out. `apply` runs a function of the `Host` in the child process."""
    code = prelude + source.own_code
    root = fields.Field(name, fields.members_of(struct, code))
    library = build(
        source, source.unit(prelude, types, {}) + fields.layout_code(scan.structs(code).get(struct, struct), root)
    )
    return apply(fields.measure, str(library), root)


def of_struct(
    source: Source, struct: str, prelude: str, types: Mapping[str, str], apply: Callable[..., Any]
) -> tuple[list[Leaf], int] | None:
    """Its numbers and its size, or None if they cannot be told. A plain row of numbers needs no build."""
    code = prelude + source.own_code
    members = scan.members(code, struct)
    if len(re.findall(rf"\b(?:struct|class)\s+{struct}\s*[{{:]", code)) > 1:
        return None
    names = "|".join(name for _, name in members)
    special = rf"\b(pack|packed|alignas|aligned|union)\b|\b{struct}\s*:[^:]"
    special += rf"|[\w,]\s+({names})\s*[\[:]|_ARR\b|\*\s*({names})\s*[;,]"
    if members and all(kind in _PLAIN_TYPES for kind, _ in members) and not re.search(special, code):
        dtype = np.dtype(
            [(name, DataType(_PLAIN_TYPES[kind]).numpy) for kind, name in dict.fromkeys(members)], align=True
        )
        return list(_numpy_leaves(dtype, "", 0)), dtype.itemsize
    try:
        root = measured(source, struct, struct, prelude, types, apply)
    except CompileError:  # a private member, or a bit field
        return None
    return list(_measured_leaves(root)), root.nbytes
