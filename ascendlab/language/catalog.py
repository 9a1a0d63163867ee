"""The one declaration of a call. Its export, C++ overloads, scratch rule and row in the manual all follow from it.

A C++ form is written `<template parameters>(parameters) -> result { statements to run first }`, where only the
parameters are required. A bare name is a parameter of the Python function, whose annotation gives its C++ type and
whose default gives its default; `T` and `U` are element types. Anything else is plain C++, and is passed on if its name
is a Python parameter. So `"<T, is_set_mask>(dst, src, count)"` declares

    template <typename T, bool is_set_mask = true> void Abs(Local_<T> dst, Local_<T> src, int64_t count)

If the statements have the word `CALL`, the call stands there, so that its answer can go to an out-parameter.

A `Params` among the template parameters is a config struct: `"<T, config>(...)"` gives `const XConfig& config`. Its
default is the Python default, which is a `constant`, or None for a struct of default members. A `Params` with
`_aggregate = True` is filled from braces, as those are that have no constructor in Ascend C.

A `host` function is exported by `ascendlab.tiling`, and raises `TilingError` where there is no answer. In its forms a
`Sequence[int]` is a `ge::Shape` and a `DataType` is a `ge::DataType`. What it returns reaches C++ in one of these ways:

    "(shape, type_size, max_value, min_value)"        a `TmpSize`, through two `uint32_t&`
    "(shape, type_size) -> min_value"                 one half of a `TmpSize`; or `-> max_value`
    "(type_size, live_nodes, extra_bytes)"            a `TmpFactor`, through two `uint32_t&`
    "(shape, stack_bytes, XTiling& tiling)"           a `LibraryTiling`, through the parameter of that name
    "(shape, type_size) -> uint32_t"                  a number

With out-parameters, `-> bool` says whether there was an answer. Stack the decorator for C++ names with other forms.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from ascendlab.language.decoding import decoded_once

F = TypeVar("F", bound=Callable[..., Any])
P = TypeVar("P")


@dataclass(frozen=True)
class Entry:
    function: Callable[..., Any]
    """The first paragraph of its docstring is its meaning in the manual."""
    section: str
    """Its table in docs/language.md."""
    cpp: tuple[str, ...]
    """Its names in Ascend C. There is none if C++ has the thing built in."""
    forms: tuple[str, ...]
    """Its C++ overloads. There is none if a header declares it by hand."""
    types: str = ""


CALLS: dict[str, Entry] = {}
"""By the name that follows `asc.`, such as "add" or "adv.cos"."""
HOST: list[Entry] = []
"""The host functions. One that has several declarations is here once for each."""
CONSTANTS: dict[str, Any] = {}
"""Config structs that have a name in C++."""


def declare(
    section: str, *forms: str, cpp: str | None = None, name: str = "", once: bool = False, **more: Any
) -> Callable[[F], F]:
    """`cpp` lists the C++ names, if they are not the function's own in camel case. `once` is as in `decoding`."""

    def enter(function: F) -> F:
        own = function.__name__ = function.__qualname__ = name or function.__name__
        names = (own.title().replace("_", "") if cpp is None else cpp).split()
        function = decoded_once(function, own) if once else function
        CALLS[f"adv.{own}" if section == "library" else own] = Entry(function, section, tuple(names), forms, **more)
        return function

    return enter


copies, ordering, elementwise, vector, cube, library, scalars = (
    partial(declare, section) for section in "copies ordering elementwise vector cube library scalars".split()
)


def host(*forms: str, cpp: str, name: str = "") -> Callable[[F], F]:
    def enter(function: F) -> F:
        function.__name__ = function.__qualname__ = name or function.__name__
        HOST.append(Entry(function, "host", tuple(cpp.split()), forms))
        return function

    return enter


def constant(cpp: str, value: P) -> P:
    CONSTANTS[cpp] = value
    return value


def exports(prefix: str = "") -> dict[str, Callable[..., Any]]:
    """The functions of `asc`, or with the prefix "adv" those of `asc.adv`."""
    return {each.function.__name__: each.function for name, each in CALLS.items() if name.rpartition(".")[0] == prefix}
