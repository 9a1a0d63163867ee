"""pyasc's own object for each of ours that a kernel names. Only the forked process imports this."""

import ast
import importlib
import inspect
import re
from enum import Enum
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import asc
import numpy as np
from asc.language.core.struct import Field, Struct, StructField
from asc.runtime.jit import JITFunction

from ascendlab.language import adv, structs
from ascendlab.launch.translation.refusals import Refusal, lacking
from ascendlab.machine.dtypes import DataType, as_array
from ascendlab.machine.intervals import kind_of
from ascendlab.wording import Text, later, tr

_TAKEN = re.compile(
    "alignas alignof asm auto bitand bitor bool case catch char compl concept const constexpr decltype default delete "
    "do double enum explicit export extern false float friend goto half inline int long main mutable namespace new "
    "noexcept nullptr operator private protected public register requires short signed sizeof static struct switch "
    r"template this throw true typedef typeid typename union unsigned using virtual void volatile xor u?int\d+_t "
    "size_t AscendC std".replace(" ", "|")
)
_MODULES = {"ascendlab": asc, "ascendlab.language.api": asc, "ascendlab.language.adv": asc.adv}


def check_name(name: str, of: Text) -> None:
    if _TAKEN.fullmatch(name):
        raise Refusal(
            tr("`{name}` is a reserved word in C++, and pyasc keeps the name of a {of}: rename it.", name=name, of=of)
        )


def twin(value: Any) -> Any:
    """Anything that is not ours stands for itself."""
    if isinstance(value, ModuleType):
        is_alias = value.__name__.partition(".")[0] == "asc"
        return importlib.import_module(value.__name__) if is_alias else _MODULES.get(value.__name__, value)
    if isinstance(value, np.number | np.bool_):
        return value.item()
    if isinstance(value, type) and issubclass(value, structs.Packed):
        return _struct(value)  # type: ignore[arg-type]
    named = value if isinstance(value, FunctionType | type) else type(value)
    if not str(named.__module__).startswith("ascendlab."):
        return value
    if hasattr(value, "to_ascend_c"):
        return function(value.function)
    if isinstance(value, DataType):
        return _named(asc, value.name)
    if isinstance(value, Enum):
        return getattr(twin(type(value)), value.name)
    if callable(value) and value.__module__.startswith(("ascendlab.language", "ascendlab.public")):
        return _named(asc.adv if getattr(adv, value.__name__, None) is value else asc, value.__name__)
    return value


def _named(module: ModuleType, name: str) -> Any:
    if not hasattr(module, name):
        raise lacking(f"asc.{name}" if module is asc else f"asc.adv.{name}")
    return getattr(module, name)


@cache
def function(ours: Any) -> Any:
    """Its syntax tree has the line numbers of its file, and its closure counts among its globals."""
    if not isinstance(ours, FunctionType) or ours.__name__ == "<lambda>":
        raise Refusal(
            tr("pyasc translates only plain functions: use a `def` outside any class, and a Struct for state.")
        )
    names = {**ours.__globals__, **inspect.getclosurevars(ours).nonlocals}
    defaults = tuple(map(twin, ours.__defaults__ or ()))
    copy = FunctionType(ours.__code__, names, ours.__name__, defaults, ours.__closure__)
    copy.__kwdefaults__ = ours.__kwdefaults__
    copy.__annotations__ = {name: asc.ConstExpr for name, of in ours.__annotations__.items() if "ConstExpr" in str(of)}
    try:
        theirs = JITFunction(copy)
    except OSError:
        raise Refusal(
            tr("pyasc reads the source of {name}, and finds none: define it in a file or a cell.", name=ours.__name__)
        ) from None
    decorators = next(at for at, line in enumerate(theirs.src) if line.lstrip().startswith("def "))
    ast.increment_lineno(theirs.node, theirs.starting_line_number + decorators - 1)
    theirs.location.line_offset = 0
    return theirs


@cache
def _struct(ours: Any) -> Any:
    name = ours.__name__.replace("SoftMax", "Softmax")
    if ours.__module__.startswith("ascendlab.") and hasattr(asc.adv, name):
        return getattr(asc.adv, name)
    fields = {}
    check_name(name, later("struct"))
    for member, of, length, _ in ours._members():
        check_name(member, later("field"))
        if length or (isinstance(of, DataType) and "float16" in of.name):
            raise Refusal(
                tr(
                    "a Struct of pyasc holds no arrays or 16-bit floats, and {name}.{member} is one.",
                    name=name,
                    member=member,
                )
            )
        if issubclass(ours, structs.Tiling) and isinstance(of, DataType):  # pyasc computes only with signed numbers
            of = DataType(of.name.removeprefix("u"))
        fields[member] = Field(twin(of), 0) if isinstance(of, DataType) else StructField(twin(of))
    return type(name, (Struct,), fields, pack=ours._packing)


def argument(name: str, value: Any) -> Any:
    """A launch argument of the same type. Its value does not matter."""
    array = as_array(name, value)
    if array is not None:
        _named(asc, array.dtype.name)
        return array
    if isinstance(value, structs.Packed):
        return twin(type(value))()
    if not isinstance(value, int | float | np.number):
        raise Refusal(
            tr(
                "`{name}` is {kind}, which pyasc cannot pass to a kernel: pass an array, a number or an asc.Struct, "
                "or annotate the parameter asc.ConstExpr.",
                name=name,
                kind=kind_of(value),
            )
        )
    return value
