"""Decode once, issue every time.

A loop over tiles makes the same calls on the same buffers again and again, and so does the next core. Checking a call's
arguments and working out its instructions is done the first time only. Every instruction is still issued each time, so
it is ordered, checked against memory, run and recorded like any other.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np

from ascendlab.language import operands
from ascendlab.language.params import Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import enter
from ascendlab.machine.dtypes import DataType

F = TypeVar("F", bound=Callable[..., Any])
_MOST_KEPT = 100_000


def decoded_once(function: F, name: str = "") -> F:
    """For a function whose instructions and result follow from its line, its arguments and the vector modes.

    A call that makes a finding or depends on anything else adds to `core.one_offs`, and is then decoded every time.
    With a `name`, it is a call of the kernel's own, and is noted if it turns out to be empty.
    """

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        core = enter()
        parts = [function, core.site, core.registers.vector]
        _describe(parts, (*args, *kwargs, *kwargs.values()) if kwargs else args)
        key = tuple(parts)
        try:
            known = core.decoded.get(key)
        except TypeError:  # an argument such as an array, which the function itself will explain
            return function(*args, **kwargs)
        if known:
            instructions, core.registers.vector, result = known
            for instruction in instructions:
                core.issue(instruction)
            return result
        first, one_offs = len(core.rows), core.one_offs
        result = function(*args, **kwargs)
        if name and len(core.rows) == first:
            operands.note_empty(core, name, args[0] if args else kwargs.get("dst"))
        if core.one_offs == one_offs and len(core.decoded) < _MOST_KEPT:
            core.decoded[key] = core.rows[first:], core.registers.vector, result
        return result

    return cast(F, call)


def _describe(parts: list[Any], args: Iterable[Any]) -> None:
    """Add all that decoding can depend on in each argument."""
    for arg in args:
        kind = type(arg)
        if kind is LocalTensor and (buffer := arg.buffer):
            parts.append(arg.lease == buffer.usable and arg.place)
        elif kind is int or kind is DataType or arg is None:
            parts.append(arg)
        elif isinstance(arg, Params):
            parts += kind, *vars(arg).values()
        elif kind is list or kind is tuple:
            parts += kind, len(arg)
            _describe(parts, arg)
        else:  # 0.0 and -0.0 are equal, and give different results
            parts += kind, arg, isinstance(arg, (float, np.floating)) and not arg and str(arg)
