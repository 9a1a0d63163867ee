"""Whether a call can go from one memory to another, and on which pipe."""

from collections.abc import Collection
from typing import Any

from ascendlab.language import numbers, operands
from ascendlab.language.views import GlobalView, LocalView
from ascendlab.machine import dtypes
from ascendlab.machine.core import Core
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.hardware import BIAS, GM, L0A, L0B, L0C, L1, UB
from ascendlab.machine.intervals import kind_of
from ascendlab.wording import listing

_USUAL_WAY = {
    L1: "data reaches L1 from GM by data_copy, and from L0C by fixpipe.",
    L0A: "copy from GM to an A1 tensor with data_copy, and from there to an A2 tensor with load_data.",
    L0B: "copy from GM to a B1 tensor with data_copy, and from there to a B2 tensor with load_data.",
    L0C: "only mmad writes L0C. To start from a bias, put that in the bias table (C2).",
    BIAS: "copy from GM to a C1 tensor, and from there to a C2 tensor, both with data_copy.",
    UB: "a cube core and a vector core exchange data through GM only: write it out, set a flag, and load it.",
    GM: "a result leaves L0C by fixpipe, and UB or L1 by data_copy.",
}


def space_of(core: Core, name: str, tensor: Any) -> int:
    if isinstance(tensor, GlobalView):
        return GM
    if not isinstance(tensor, LocalView):
        core.halt(
            "bad-parameter", f"{name} needs a tensor here, not {kind_of(tensor)}", "check the order of the arguments."
        )
    if tensor.dtype is dtypes.int4 and tensor.buffer and tensor.buffer.span.space != UB:
        raise NotModelledError(f"{name} of int4 is not modelled: the cube takes half, bfloat16, float and int8 here.")
    return tensor.buffer.span.space if tensor.buffer else operands.local(core, name, tensor, 0).space


def pipe_for(core: Core, name: str, dst: Any, src: Any, allowed: Collection[tuple[int, int]]) -> int:
    """`allowed` are the routes that this call serves, each as (source, target)."""
    route = space_of(core, name, src), space_of(core, name, dst)
    pipe = core.routes.get(route)
    if route == (UB, L1) and name.startswith("data_copy"):
        raise NotModelledError("A copy from UB to L1 is not modelled: the chip has no such path, so go through GM.")
    if pipe is None or route not in allowed:
        source, target = (core.chip.spaces[space].name for space in route)
        lack = "the chip has no such path" if pipe is None else "it does not serve that path"
        hint = _USUAL_WAY.get(route[1], "copy it from L1 with data_copy.")
        core.halt("bad-route", f"{name} is asked to go from {source} to {target}, and {lack}", hint)
    return pipe


def check_type(core: Core, name: str, allowed: Collection[dtypes.DataType], *tensors: Any) -> None:
    types = list(dict.fromkeys(tensor.dtype for tensor in tensors))
    if len(types) > 1:
        message = f"the operands of {name} must have one type, not {listing([each.name for each in types])}"
        core.halt("bad-dtype", message, "give both tensors the same type.")
    if types[0] not in allowed:
        message = f"the chip has no {types[0]} {name}; it takes {listing([each.name for each in allowed])}"
        core.halt("bad-dtype", message, "convert the data on the host, or with asc.cast on a vector core.")


def fields(core: Core, name: str, params: Any, kind: type, **most: int) -> list[int]:
    """Some fields of a call's parameters, each checked against its largest value."""
    if not isinstance(params, kind):
        core.halt("bad-parameter", f"{name} takes {kind.__name__}, not {kind_of(params)}", "check the last argument.")
    return [numbers.field(core, getattr(params, field), field, limit) for field, limit in most.items()]
