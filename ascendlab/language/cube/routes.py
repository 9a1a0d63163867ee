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
from ascendlab.wording import later, listing, tr

_USUAL_WAY = {
    L1: later("data reaches L1 from GM by data_copy, and from L0C by fixpipe."),
    L0A: later("copy from GM to an A1 tensor with data_copy, and from there to an A2 tensor with load_data."),
    L0B: later("copy from GM to a B1 tensor with data_copy, and from there to a B2 tensor with load_data."),
    L0C: later("only mmad writes L0C. To start from a bias, put that in the bias table (C2)."),
    BIAS: later("copy from GM to a C1 tensor, and from there to a C2 tensor, both with data_copy."),
    UB: later("a cube core and a vector core exchange data through GM only: write it out, set a flag, and load it."),
    GM: later("a result leaves L0C by fixpipe, and UB or L1 by data_copy."),
}


def space_of(core: Core, name: str, tensor: Any) -> int:
    if isinstance(tensor, GlobalView):
        return GM
    if not isinstance(tensor, LocalView):
        core.halt(
            "bad-parameter",
            tr("{name} needs a tensor here, not {kind}", name=name, kind=kind_of(tensor)),
            tr("check the order of the arguments."),
        )
    if tensor.dtype is dtypes.int4 and tensor.buffer and tensor.buffer.span.space != UB:
        raise NotModelledError(
            tr("{name} of int4 is not modelled: the cube takes half, bfloat16, float and int8 here.", name=name)
        )
    return tensor.buffer.span.space if tensor.buffer else operands.local(core, name, tensor, 0).space


def pipe_for(core: Core, name: str, dst: Any, src: Any, allowed: Collection[tuple[int, int]]) -> int:
    """`allowed` are the routes that this call serves, each as (source, target)."""
    route = space_of(core, name, src), space_of(core, name, dst)
    pipe = core.routes.get(route)
    if route == (UB, L1) and name.startswith("data_copy"):
        raise NotModelledError(tr("A copy from UB to L1 is not modelled: the chip has no such path, so go through GM."))
    if pipe is None or route not in allowed:
        source, target = (core.chip.spaces[space].name for space in route)
        message = tr(
            "{name} is asked to go from {source} to {target}, and the chip has no such path",
            name=name,
            source=source,
            target=target,
        )
        if pipe is not None:
            message = tr(
                "{name} is asked to go from {source} to {target}, and it does not serve that path",
                name=name,
                source=source,
                target=target,
            )
        core.halt("bad-route", message, _USUAL_WAY.get(route[1]) or tr("copy it from L1 with data_copy."))
    return pipe


def check_type(core: Core, name: str, allowed: Collection[dtypes.DataType], *tensors: Any) -> None:
    types = list(dict.fromkeys(tensor.dtype for tensor in tensors))
    if len(types) > 1:
        message = tr(
            "the operands of {name} must have one type, not {types}",
            name=name,
            types=listing([each.name for each in types]),
        )
        core.halt("bad-dtype", message, tr("give both tensors the same type."))
    if types[0] not in allowed:
        message = tr(
            "the chip has no {types} {name}; it takes {allowed}",
            types=types[0],
            name=name,
            allowed=listing([each.name for each in allowed]),
        )
        core.halt("bad-dtype", message, tr("convert the data on the host, or with asc.cast on a vector core."))


def fields(core: Core, name: str, params: Any, kind: type, **most: int) -> list[int]:
    """Some fields of a call's parameters, each checked against its largest value."""
    if not isinstance(params, kind):
        core.halt(
            "bad-parameter",
            tr("{name} takes {kind_name}, not {kind}", name=name, kind_name=kind.__name__, kind=kind_of(params)),
            tr("check the last argument."),
        )
    return [numbers.field(core, getattr(params, field), field, limit) for field, limit in most.items()]
