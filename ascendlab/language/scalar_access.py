"""The scalar pipe's view of a tensor: one element at a time."""

from typing import Any

from ascendlab.language import numbers, operands
from ascendlab.language.views import LocalView, Tensor
from ascendlab.machine import cross_core, execute
from ascendlab.machine.core import Core
from ascendlab.machine.hardware import GM, S
from ascendlab.machine.isa import NOTE, SCALAR, Instruction, Op, Span
from ascendlab.wording import tr

GET_VALUE = Op("get_value", SCALAR)
SET_VALUE = Op("set_value", SCALAR, execute.set_value)
SET_GM_VALUE = Op("set_value", SCALAR, execute.set_value, auto_synced=False)
DUMP = Op("dump_tensor", NOTE)


def _span(core: Core, name: str, tensor: Any, index: Any, count: int = 1) -> Span:
    view = tensor[index if isinstance(index, int) else numbers.whole(core, index, tr("the index of {name}", name=name))]
    if isinstance(tensor, LocalView):
        return operands.local(core, name, view, count, align=1)
    return operands.in_gm(core, name, view, count * tensor.dtype.size, None, name.startswith(("set", "write")))


def get_value(core: Core, tensor: Any, index: int, op: Op = GET_VALUE) -> Any:
    """A Python int, or a NumPy float of the tensor's type, so that scalar arithmetic rounds as on the chip."""
    return read(core, _span(core, op.name, tensor, index), op)


def read(core: Core, span: Span, op: Op = GET_VALUE) -> Any:
    if core.shared.polls.at(core.site):
        cross_core.look(core, span)
    core.issue(Instruction(op, S, core.site, None, (span,)))
    core.one_offs += 1
    value = core.memory.read(span)[0]
    return value if span.dtype.is_float() else numbers.converted(value, span.dtype)


def set_value(core: Core, tensor: Any, index: int, value: float, op: Op = SET_VALUE) -> None:
    span = _span(core, op.name, tensor, index)
    core.issue(Instruction(op, S, core.site, span, (), (numbers.scalar(core, value, span.dtype, op.name),)))


def dump(core: Core, tensor: Any, label: object, count: int, start: int = 0) -> None:
    """Print a tensor's first elements, with "?" for the undefined ones. It orders nothing, so it hides no race."""
    if not isinstance(tensor, Tensor):
        operands.not_a_local_tensor(core, "dump_tensor", tensor)
    span = _span(core, "dump_tensor", tensor, start, numbers.count_of(core, count, "dump_tensor"))
    core.issue(Instruction(DUMP, S, core.site))
    words = [f"{float(value):g}" if span.dtype.is_float() else str(value) for value in core.memory.read(span)]
    if span.space != GM:
        words = ["?" if mark else word for word, mark in zip(words, core.memory.read_marks(span))]
    place = core.chip.spaces[span.space].name
    print(f"dump_tensor {label} ({core.launch.core_name(core.index)}, {span.dtype}, {place}): [{', '.join(words)}]")
