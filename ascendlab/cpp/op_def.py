"""An operator's OpDef: what its host code says of its inputs, outputs and attributes, and on which line."""

import linecache
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ascendlab.cpp.errors import HostError, at_line
from ascendlab.cpp.source import TYPE_CODES
from ascendlab.cpp.structs import c_type
from ascendlab.machine import dtypes
from ascendlab.machine.findings import WARNING, Finding
from ascendlab.machine.intervals import kind_of
from ascendlab.machine.sites import Site, label_of
from ascendlab.wording import either, later, listing, tr

Place = tuple[str, int]
OPTIONAL, REQUIRED, DYNAMIC = 1, 2, 3
FORMAT_ND = 2
_ROW_MAJOR = (FORMAT_ND, 0, 1, 16, 27, 30, 31, 47)
"""The formats that only name an array's axes: ND, NCHW, NHWC and so on."""
_ALL, _DTYPE, _FORMAT, _SHAPE = range(4)
_TYPES = "float32 float16 bfloat16 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()
DTYPES = {TYPE_CODES[c_type(each)][1]: each.numpy for each in map(dtypes.DataType, _TYPES)}
DTYPES[TYPE_CODES["bool"][1]] = np.dtype(bool)
"""By the number of a `ge::DataType`."""


class _Kind(NamedTuple):
    stored: type
    accepts: str
    """NumPy's letters for the kinds of value."""
    read_as: str


ATTRIBUTES = {
    "Int": _Kind(np.int64, "iu", r"u?int\d+|void"), "Float": _Kind(np.float32, "iuf", "float32"),
    "Bool": _Kind(np.bool_, "b", "uint8"), "String": _Kind(np.bytes_, "U", "int8"),
}  # fmt: skip
ATTRIBUTES |= {f"List{name}": ATTRIBUTES[name]._replace(read_as="list") for name in ("Int", "Float", "Bool")}


def mistake(place: Place, message: str) -> HostError:
    return HostError(f"{at_line(*place, message)}\n    {linecache.getline(*place).strip()}")


def warning(code: str, place: Place, message: str, hint: str) -> Finding:
    site = Site(*place, label_of(place[0]), linecache.getline(*place).strip())
    return Finding(code, WARNING, message, hint, site, 0, 0, core_name=tr("the host"))


def quoted(place: Place) -> str:
    return at_line(*place, "").rstrip() + f"\n    {linecache.getline(*place).strip()}"


def plain(name: str) -> str:
    """The same for AddCustom and add_custom."""
    return name.replace("_", "").lower()


def type_name(code: int) -> str:
    return DTYPES[code].name if code in DTYPES else f"ge::DataType {code}"


@dataclass
class Noted:
    values: list[Any]
    place: Place

    @property
    def value(self) -> Any:
        return self.values[0]


@dataclass(eq=False)
class Part:
    """An operator, one of its inputs, outputs or attributes, or a chip's configuration."""

    name: str
    place: Place
    here: Callable[[], Place]
    """The line that is running, while the host code describes it."""
    notes: dict[str, Noted] = field(default_factory=dict)
    """By the method that was called, such as DataType."""
    parts: dict[tuple[str, str], "Part"] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"here": None}

    # What C++ calls

    def note(self, key: str, *values: Any) -> None:
        self.notes[key] = Noted(list(values), self.here())

    def add(self, key: str, value: Any) -> None:
        self.notes[key].values.append(value)

    def part(self, kind: str, name: str) -> "Part":
        return self.parts.setdefault((kind, name), Part(name, self.here(), self.here))

    def configure(self, chip: str, config: "Part | None" = None) -> None:
        self.note(chip)
        if config and chip == "ascend910b":
            self.notes |= config.notes
            for key, part in config.parts.items():
                self.part(*key).notes |= part.notes

    # What it means

    def _of(self, kind: str) -> list["Part"]:
        return [part for (each, _), part in self.parts.items() if each == kind]

    inputs = property(lambda self: self._of("Input"))
    outputs = property(lambda self: self._of("Output"))
    attributes = property(lambda self: self._of("Attr"))

    def get(self, key: str, default: Any = None) -> Any:
        return self.notes[key].value if key in self.notes else default

    def followed(self, operand: "Part", shape: bool = False) -> "Part":
        """The input whose type, or shape, an operand follows. That may be itself."""
        follow = operand.notes.get("Follow")
        if not follow or follow.values[1] not in (_ALL, _SHAPE if shape else _DTYPE):
            return operand
        order = list(self.parts.values())
        earlier = [
            each for each in self.inputs if each.name == follow.value and order.index(each) < order.index(operand)
        ]
        if not earlier:
            raise mistake(
                follow.place,
                tr("`{name}` follows `{value}`, which is not an earlier input.", name=operand.name, value=follow.value),
            )
        return self.followed(earlier[0], shape)

    def combinations(self, known: dict[int, int]) -> list[tuple[int, list[tuple[int, int]]]]:
        """Those listed that agree with the types `known` by position: a column, and each operand's type and format."""
        operands = [*self.inputs, *self.outputs]
        sources = [self.followed(each) for each in operands]
        lists = [each.notes[key] for each in operands for key in ("DataType", "Format") if key in each.notes]
        for each in lists:
            if len(each.values) != len(lists[0].values):
                message = tr(
                    "each DataType and Format list has an entry for each combination: "
                    "this list has {count}, and that on line {line} {other}.",
                    count=len(each.values), line=lists[0].place[1], other=len(lists[0].values),
                )  # fmt: skip
                raise mistake(each.place, message)
        rows: list[tuple[int, list[tuple[int, int]]]] = [(n, []) for n in range(len(lists[0].values) if lists else 1)]
        for at, (operand, origin) in enumerate(zip(operands, sources)):
            noted = origin.notes.get("DataType") or origin.notes.get("DataTypeList")
            if not noted:
                raise mistake(operand.place, tr("`{name}` is given no DataType.", name=operand.name))
            grown = []
            for column, row in rows:
                formats = origin.notes.get("Format")
                layout = formats.values[column] if formats else origin.get("FormatList", FORMAT_ND)
                types = [noted.values[column]] if "DataType" in origin.notes else noted.values
                types = types if origin is operand else [row[sources.index(origin)][0]]
                grown += [(column, [*row, (code, layout)]) for code in types if layout in _ROW_MAJOR]
            if not grown:
                raise mistake(
                    operand.place, tr("`{name}` has only blocked formats, which are not modelled.", name=operand.name)
                )
            rows = [(column, row) for column, row in grown if row[at][0] == known.get(at, row[at][0])]
            if not rows:
                allowed = either(list(dict.fromkeys(type_name(row[at][0]) for _, row in grown)))
                *before, given = [
                    tr("`{name}` is {dtype}", name=operands[i].name, dtype=type_name(known[i]))
                    for i in range(at + 1)
                    if i in known
                ]
                if before:
                    wording = later("{given}, and the OpDef lists only {allowed} where {before}.")
                else:
                    wording = later("{given}, and the OpDef lists only {allowed}.")
                message = wording.given(given=given, allowed=allowed, before=listing(before))
                raise mistake(noted.place, message)
        return rows

    def attribute(self, given: dict[str, Any]) -> tuple[str, str, bytes]:
        """This attribute's name, kind and bytes."""
        kind = next((each for each in ATTRIBUTES if each in self.notes), None)
        if kind is None:
            raise mistake(
                self.place, tr("the attribute `{name}` is given no kind, such as .Int() or .Float().", name=self.name)
            )
        is_list, default = kind.startswith("List"), self.notes[kind].values
        if self.name not in given and (self.get("AttrType", REQUIRED) == REQUIRED or not (default or is_list)):
            raise TypeError(tr("The attribute `{name}` needs a value: pass {name}=...", name=self.name))
        value = given[self.name] if self.name in given else default if is_list else default[0]
        array = np.asarray(value)
        if kind.endswith("Int") and isinstance(value, int) and not -(2**63) <= value < 2**63:
            raise ValueError(
                tr("The attribute `{name}` has 64 bits, which cannot hold {value:,}.", name=self.name, value=value)
            )
        if array.ndim != is_list or (array.size and array.dtype.kind not in ATTRIBUTES[kind].accepts):
            message = tr(
                "The attribute `{name}` is of the kind {kind}, and is given {given}.",
                name=self.name, kind=kind, given=kind_of(value),
            )  # fmt: skip
            raise TypeError(message)
        data = str(value).encode() if kind == "String" else array.astype(ATTRIBUTES[kind].stored).tobytes()
        return self.name, kind, (np.uint64(array.size).tobytes() if is_list else b"") + data
