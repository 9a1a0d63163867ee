"""The tagged values of `include/ascendlab/bridge.h`."""

import ctypes
from enum import IntEnum
from typing import NamedTuple

Kind = IntEnum("Kind", "NONE SIGNED UNSIGNED REAL TRUTH OBJECT LOCAL GLOBAL TYPE TEXT POINTER GROUP", start=0)


class Value(ctypes.Structure):
    _fields_ = (
        ("kind", ctypes.c_int64), ("first", ctypes.c_int64), ("second", ctypes.c_int64), ("real", ctypes.c_double),
        ("text", ctypes.c_char_p),
    )  # fmt: skip


class Calling(ctypes.Structure):
    pass


Calling._fields_ = (
    ("file", ctypes.c_char_p),
    ("line", ctypes.c_int64),
    ("outer", ctypes.POINTER(Calling)),
    ("path", ctypes.c_uint64),
)


class Pointer(NamedTuple):
    address: int
    dtype: str


Model = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_int, ctypes.c_int, ctypes.POINTER(Value),
    ctypes.POINTER(Value), ctypes.POINTER(Calling),
)  # fmt: skip
