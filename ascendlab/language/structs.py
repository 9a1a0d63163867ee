"""Tiling data with a C layout, as in pyasc."""

import copy
import struct
from typing import Any, ClassVar

from ascendlab.language.scalars import number
from ascendlab.machine.dtypes import DataType, as_dtype

_REQUIRED: Any = object()
_CODES = dict(zip(("int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64").split(), "bBhHiIqQefd"))


class Field:
    """A number in a `Struct`. It is converted to its type when it is set."""

    def __init__(self, dtype: DataType, default: Any = _REQUIRED, name: str | None = None, enum: Any = None) -> None:
        self.dtype, self.default, self.name = as_dtype(dtype), default, name

    def convert(self, value: Any) -> Any:
        return number(value, self.dtype)


class StructField:
    """A `Struct` within a `Struct`."""

    def __init__(self, struct_cls: type, default: Any = None, name: str | None = None) -> None:
        self.struct_cls, self.default, self.name = struct_cls, default, name

    def convert(self, value: Any) -> Any:
        return self.struct_cls() if value is None else copy.deepcopy(value)


class Struct:
    """Subclass this with `Field` attributes. Each core receives a copy of its own."""

    _fields: ClassVar[dict[str, Field | StructField]] = {}
    _packing: ClassVar[int] = 8

    def __init_subclass__(cls, pack: int = 8) -> None:
        cls._fields = cls._fields | {
            name: each for name, each in vars(cls).items() if isinstance(each, Field | StructField)
        }
        cls._packing = pack

    def __init__(self, **values: Any) -> None:
        for name, field in self._fields.items():
            if name not in values and field.default is _REQUIRED:
                raise TypeError(f"{type(self).__name__} needs a value for its field {name}.")
            setattr(self, name, values.pop(name, field.default))
        for name, value in values.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._fields:
            raise AttributeError(f"{type(self).__name__} has no field {name}; it has {', '.join(self._fields)}.")
        self.__dict__[name] = self._fields[name].convert(value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)}' for name in self._fields)})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(self) == vars(other)

    def _alignment(self) -> int:
        return max((self._alignment_of(name) for name in self._fields), default=1)

    def _alignment_of(self, name: str) -> int:
        field, value = self._fields[name], getattr(self, name)
        natural = (
            field.dtype.size if isinstance(field, Field) else value._alignment() if isinstance(value, Struct) else 4
        )
        return min(natural, self._packing)

    def pack(self) -> bytes:
        """The bytes that a C compiler would lay out."""
        data = b""
        for name, field in self._fields.items():
            value = getattr(self, name)
            data += bytes(-len(data) % self._alignment_of(name))
            data += struct.pack(f"<{_CODES[field.dtype.name]}", value) if isinstance(field, Field) else value.pack()
        return data + bytes(-len(data) % self._alignment())
