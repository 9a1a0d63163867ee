"""Tiling data with a C layout: pyasc's `Struct`, and the dataclasses that host tiling returns."""

import copy
import ctypes
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, ClassVar, NamedTuple, get_args

import numpy as np

from ascendlab.language.integers import THIS_VALUE
from ascendlab.language.numbers import converted
from ascendlab.machine.dtypes import DataType, as_dtype, bfloat16, float16, float32, int32, uint16, uint32
from ascendlab.wording import Text, tr

_REQUIRED: Any = object()


class Member(NamedTuple):
    name: str
    type: Any
    """A `DataType`, or the class of a struct within the struct."""
    length: int = 0
    """If it is an array."""
    c_name: str | None = None


class Packed:
    """Something that a C++ kernel can read as a struct."""

    _packing: ClassVar[int] = 8

    @classmethod
    def _members(cls) -> list[Member]:
        raise NotImplementedError

    def pack(self) -> bytes:
        """The bytes that a C compiler would lay out."""
        kind: type = type(self)
        layout, values = c_layout(kind), []
        for member, (_, c_type) in zip(self._members(), layout._fields_):
            value = getattr(self, member.name)
            data = np.array(value, member.type.numpy).tobytes() if isinstance(member.type, DataType) else value.pack()
            values.append(c_type.from_buffer_copy(data.ljust(ctypes.sizeof(c_type), b"\0")))
        return bytes(layout(*values))


@cache
def c_layout(kind: type[Packed]) -> Any:
    """The `ctypes.Structure` of a struct. ctypes has no 16-bit floats, so those are their bits."""
    members = []
    for name, of, length, _ in kind._members():
        of = uint16 if of in (float16, bfloat16) else of
        c_type = np.ctypeslib.as_ctypes_type(of.numpy) if isinstance(of, DataType) else c_layout(of)
        members.append((name, c_type * length if length else c_type))
    return type(kind.__name__, (ctypes.Structure,), {"_pack_": kind._packing, "_layout_": "ms", "_fields_": members})


class Field:
    """A number in a `Struct`. It is converted to its type when it is set."""

    def __init__(self, dtype: DataType, default: Any = _REQUIRED, name: str | None = None, enum: Any = None) -> None:
        self.dtype, self.default, self.name = as_dtype(dtype), default, name

    def convert(self, value: Any, what: Text = THIS_VALUE) -> Any:
        return converted(value, self.dtype, what)


class StructField:
    """A `Struct` within a `Struct`."""

    def __init__(self, struct_cls: type, default: Any = None, name: str | None = None) -> None:
        self.struct_cls, self.default, self.name = struct_cls, default, name

    def convert(self, value: Any, what: Text = THIS_VALUE) -> Any:
        return self.struct_cls() if value is None else copy.deepcopy(value)


class Struct(Packed):
    """Subclass this with `Field` attributes. Each core receives a copy of its own."""

    _fields: ClassVar[dict[str, Field | StructField]] = {}

    def __init_subclass__(cls, pack: int = 8) -> None:
        cls._fields = cls._fields | {
            name: each for name, each in vars(cls).items() if isinstance(each, Field | StructField)
        }
        cls._packing = pack

    def __init__(self, **values: Any) -> None:
        for name, field in self._fields.items():
            if name not in values and field.default is _REQUIRED:
                raise TypeError(
                    tr("{type_name} needs a value for its field {name}.", type_name=type(self).__name__, name=name)
                )
            setattr(self, name, values.pop(name, field.default))
        for name, value in values.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._fields:
            raise AttributeError(
                tr(
                    "{type_name} has no field {name}; it has {fields}.",
                    type_name=type(self).__name__,
                    name=name,
                    fields=", ".join(self._fields),
                )
            )
        self.__dict__[name] = self._fields[name].convert(value, f"{type(self).__name__}.{name}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)}' for name in self._fields)})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(self) == vars(other)

    @classmethod
    def _members(cls) -> list[Member]:
        return [
            Member(name, each.dtype if isinstance(each, Field) else each.struct_cls, 0, each.name)
            for name, each in cls._fields.items()
        ]


@dataclass
class Tiling(Packed):
    """A result of host tiling. A field is a `uint32_t` or a `float`, unless it is `Annotated` with a type and a length.

    One that is annotated with None stays on the host.
    """

    c_name: ClassVar[str] = ""

    @classmethod
    @cache
    def _members(cls) -> list[Member]:
        usual: dict[Any, Any] = {int: [uint32], float: [float32]}
        kinds = ((each.name, get_args(each.type)[1:] or usual[each.type]) for each in fields(cls))
        return [Member(name, *kind) for name, kind in kinds if kind[0]]

    @classmethod
    def _as_struct(cls, module: str) -> Any:
        """The same struct as pyasc declares it, with signed integers and a default of 0."""
        members = {each.name: Field(int32 if each.type is uint32 else each.type, 0) for each in cls._members()}
        return type(cls.__name__, (Struct,), {**members, "__module__": module, "__doc__": "The tiling, as a Struct."})
