"""From the names of pipes and events that a kernel uses to the machine's own."""

from ascendlab.language import numbers
from ascendlab.language.enums import HardEvent
from ascendlab.machine.core import Core
from ascendlab.machine.hardware import PIPES
from ascendlab.machine.isa import BARRIER, BARRIER_ALL, Event, Instruction, Op
from ascendlab.wording import tr

PIPE_BARRIER, PIPE_ALL = Op("pipe_barrier", BARRIER), Op("pipe_barrier", BARRIER_ALL)
_EVENTS = {event: tuple(map(PIPES.index, event.name.split("_"))) for event in HardEvent}


def event_of(core: Core, event: HardEvent) -> Event:
    event = numbers.member(core, event, HardEvent)
    source, target = _EVENTS[event]
    if source not in core.trace.kind.pipes or target not in core.trace.kind.pipes:
        if not any({source, target} <= {*kind.pipes} for kind in core.chip.kinds.values()):
            hint = tr("V belongs to a vector core, and MTE1 and M to a cube core: order those with a cross-core flag.")
            core.halt("bad-route", tr("no core of this chip has both pipes of HardEvent.{name}", name=event.name), hint)
        core.be_choosy()
    return source, target


def barrier(core: Core, pipe: int, after: int | None = None) -> None:
    """Make `pipe` wait for its own earlier work, or, as a library call's private flag pair does, for another pipe's."""
    core.issue(Instruction(PIPE_BARRIER, pipe, core.site, None, (), (pipe if after is None else after,)))
