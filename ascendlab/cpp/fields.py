"""Tiling data as a dict. The source gives the names of the struct's fields, and the compiler says where each lies."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from ascendlab.cpp import scan, structs
from ascendlab.cpp.host import Host
from ascendlab.cpp.values import Value
from ascendlab.language.adv.tilings import TILINGS
from ascendlab.machine.dtypes import DataType
from ascendlab.machine.intervals import kind_of
from ascendlab.wording import commas, sentences, tr


@dataclass
class Field:
    name: str
    members: list["Field"]
    """If it is a struct, or an array of them."""
    offset: int = 0
    nbytes: int = 0
    element_bytes: int = 0
    dtype: str = "void"

    def walk(self) -> Iterator["Field"]:
        yield self
        for member in self.members:
            yield from member.walk()


def members_of(struct: str, code: str) -> list[Field]:
    name = struct.rpartition("::")[2]
    if name in TILINGS and name not in scan.structs(code):
        return [Field(member.c_name or structs.camel_case(member.name), []) for member in TILINGS[name]._members()]
    return [Field(field, members_of(kind, code) if kind != name else []) for kind, field in scan.members(code, name)]


def layout_code(struct: str, root: Field) -> str:
    """An exported function that describes `root` and each field within it, in the order of `walk`."""

    def lines(field: Field, path: str, parent: str) -> Iterator[str]:
        yield f"*out++ = ascendlab::field({parent}, {path});"
        element = f"ascendlab::first_element({path})"
        for member in field.members:
            yield from lines(member, f"{element}.{member.name}", element)

    body = "\n".join(lines(root, "data", "data"))
    return (
        '#include "ascendlab/fields.h"\n'
        f"ASCENDLAB_EXPORT void ascendlab_layout(ascendlab::Value* out) {{ static {struct} data;\n{body} }}\n"
    )


def measure(host: Host, library: str, root: Field) -> Field:
    """This runs in the child process."""
    fields = list(root.walk())
    values = (Value * len(fields))()
    host.bridge.open(library).ascendlab_layout(values)
    for field, value in zip(fields, values):
        field.offset, field.nbytes, field.element_bytes = value.first, value.second, int(value.real)
        field.dtype = value.text.decode()
    return root


def pack(field: Field, value: Any, path: str) -> bytes:
    """An array may be given fewer values than it has room for, and the rest are 0."""
    length = field.nbytes // field.element_bytes
    is_list = isinstance(value, list | np.ndarray) or (isinstance(value, tuple) and field.dtype != "void")
    if length == 1 and not is_list:
        return _pack_element(field, value, path)
    if not is_list:
        raise TypeError(
            tr("{path} is an array of {length}, and is given {kind}.", path=path, length=length, kind=kind_of(value))
        )
    items = np.array(value, object).ravel() if field.dtype != "void" else value
    if len(items) > length:
        raise ValueError(
            tr("{path} has room for {length}, and is given {count} values.", path=path, length=length, count=len(items))
        )
    packed = b"".join(_pack_element(field, item, f"{path}[{index}]") for index, item in enumerate(items))
    return packed.ljust(field.nbytes, b"\0")


def _pack_element(field: Field, value: Any, path: str) -> bytes:
    if field.dtype != "void":
        return _pack_number(DataType(field.dtype), value, path)
    if isinstance(value, Mapping) and field.members:
        return _pack_struct(field, value, path)
    packed = structs.pack(value)
    if packed is None or len(packed) != field.element_bytes:
        message = tr(
            "{path} is a struct of {size} bytes, and is given {kind}.",
            path=path, size=field.element_bytes, kind=kind_of(value),
        )  # fmt: skip
        raise TypeError(message)
    return packed


def _pack_struct(struct: Field, values: Mapping[str, Any], path: str) -> bytes:
    members, data = {member.name: member for member in struct.members}, bytearray(struct.element_bytes)
    for name, value in values.items():
        if name not in members:
            guess = [tr("Did you mean {near}?", near=near) for near in get_close_matches(str(name), members, 1)]
            fields = commas(list(members))
            message = tr("{path} has no field {name!r}: it has {fields}.", path=path, name=name, fields=fields)
            raise ValueError(sentences(message, *guess))
        member = members[name]
        data[member.offset : member.offset + member.nbytes] = pack(member, value, f"{path}.{name}")
    given = {members[name].offset for name in values}  # any one member of a union will do
    if missing := [name for name, member in members.items() if member.offset not in given]:
        raise ValueError(tr("{path} is missing a value for {missing}.", path=path, missing=commas(missing)))
    return bytes(data)


def _pack_number(dtype: DataType, value: Any, path: str) -> bytes:
    if not isinstance(value, int | float | np.generic) or isinstance(value, np.flexible):
        message = tr(
            "{path} is of type {c_type}, and is given {kind}.",
            path=path, c_type=structs.c_type(dtype), kind=kind_of(value),
        )  # fmt: skip
        raise TypeError(message)
    number: Any = value
    if dtype.is_float():
        with np.errstate(over="ignore"):
            fits = np.isfinite(dtype.numpy.type(number)) or not np.isfinite(float(number))
    elif float(number).is_integer():
        number, limits = int(number), np.iinfo(dtype.numpy)
        fits = limits.min <= number <= limits.max
    else:
        raise TypeError(
            tr("{path} is an integer in C++, and is given {value}: divide with //.", path=path, value=value)
        )
    if not fits:
        message = tr(
            "{path} is of type {c_type}, which cannot hold {number}.",
            path=path, c_type=structs.c_type(dtype), number=number,
        )  # fmt: skip
        raise ValueError(message)
    return np.array(number, dtype.numpy).tobytes()
