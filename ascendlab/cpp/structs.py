"""Python tiling objects as C structs: their bytes, and their definition in C++."""

import ctypes
import dataclasses
import struct
from typing import Any

import numpy as np

from ascendlab.language.adv.tilings import TILINGS
from ascendlab.language.structs import Packed
from ascendlab.machine.dtypes import DataType
from ascendlab.wording import tr


def c_type(dtype: DataType) -> str:
    return {"float32": "float", "float16": "half", "float64": "double"}.get(dtype.name, f"{dtype.name}_t")


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def pack(value: Any) -> bytes | None:
    """The bytes of a value that stands for a struct, or None if it does not.

    In a tuple or a plain dataclass, an int takes 32 bits, a float is a float32, and nothing is padded.
    """
    if isinstance(value, bytes | bytearray | ctypes.Structure):
        return bytes(value)
    if isinstance(value, Packed):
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
    if not issubclass(kind, Packed):
        message = tr(
            "A tiling struct is C++ text, an asc.Struct or one of ascendlab.tiling's classes, not {name}.",
            name=kind.__name__,
        )
        raise TypeError(message)
    before, body = "", ""
    for own_name, of, length, c_name in kind._members():
        field, size = c_name or own_name, f"[{length}]" if length else ""
        if isinstance(of, DataType):
            both = "".join(f"{c_type(of)} {each}{size}; " for each in dict.fromkeys([field, camel_case(field)]))
            body += both if field == camel_case(field) else f"union {{ {both}}}; "
        elif of.__name__ in TILINGS:
            body += f"{of.__name__} {field}; "
        else:
            before += definition(of, f"{name}_{own_name}")
            body += f"{name}_{own_name} {field}; "
    return f"{before}#pragma pack(push, {kind._packing})\nstruct {name} {{ {body}}};\n#pragma pack(pop)\n"
