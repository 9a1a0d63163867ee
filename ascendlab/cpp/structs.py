"""Python tiling objects as C structs: their bytes, and their definition in C++."""

import ctypes
import dataclasses
import struct
from typing import Any

import numpy as np

from ascendlab.language.structs import Field, Struct
from ascendlab.tiling.base import Tiling

_C_TYPES = {"I": "uint32_t", "Q": "uint64_t", "f": "float", "float32": "float", "float16": "half", "float64": "double"}


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def pack(value: Any) -> bytes | None:
    """The bytes of a value that stands for a struct, or None if it does not.

    In a tuple or a plain dataclass, an int takes 32 bits, a float is a float32, and nothing is padded.
    """
    if isinstance(value, bytes | bytearray | ctypes.Structure):
        return bytes(value)
    if isinstance(value, Struct | Tiling):
        return value.pack()
    if isinstance(value, np.void | np.ndarray):
        return value.tobytes()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = tuple(getattr(value, field.name) for field in dataclasses.fields(value))
    if not isinstance(value, tuple):
        return None
    members = [_pack_member(member) for member in value]
    return None if None in members else b"".join(filter(None, members))


def _pack_member(value: Any) -> bytes | None:
    if isinstance(value, float):
        return struct.pack("f", value)
    if isinstance(value, int):
        return struct.pack("i" if value < 0 else "I", value) if -(2**31) <= value < 2**32 else None
    return (
        value.tobytes() if isinstance(value, np.generic) else pack(tuple(value) if isinstance(value, list) else value)
    )


def definition(kind: type, name: str) -> str:
    """The struct that the vendor's build would generate. A member answers to its Python name and its camel case."""
    members, packing, before = [], 8, ""
    if issubclass(kind, Tiling):
        members = [(_C_TYPES[code], field, f"[{length}]" if length else "") for field, code, length in kind.members()]
    elif issubclass(kind, Struct):
        packing = kind._packing
        for field, each in kind._fields.items():
            if isinstance(each, Field):
                members.append((_C_TYPES.get(each.dtype.name, f"{each.dtype.name}_t"), each.name or field, ""))
                continue
            inner = each.struct_cls.__name__
            if inner not in ("LayerNormTiling", "RmsNormTiling"):
                inner = f"{name}_{field}"
                before += definition(each.struct_cls, inner)
            members.append((inner, each.name or field, ""))
    else:
        raise TypeError(
            f"A tiling struct is C++ text, an asc.Struct or one of ascendlab.tiling's classes, not {kind.__name__}."
        )
    body = " ".join(
        f"{type_name} {field}{size};" if field == camel_case(field) or not type_name.islower()
        else f"union {{ {type_name} {field}{size}; {type_name} {camel_case(field)}{size}; }};"
        for type_name, field, size in members
    )  # fmt: skip
    return f"{before}#pragma pack(push, {packing})\nstruct {name} {{ {body} }};\n#pragma pack(pop)\n"
