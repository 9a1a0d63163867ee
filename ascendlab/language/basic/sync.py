"""Flags and barriers within a core."""

from ascendlab.language import catalog, numbers
from ascendlab.language.enums import CacheLine, DcciDst, HardEvent, MemDsbT, PipeID
from ascendlab.language.events import PIPE_ALL, barrier, event_of
from ascendlab.language.pipe import alive
from ascendlab.language.tensors import GlobalTensor
from ascendlab.machine.core import Core, enter
from ascendlab.machine.hardware import CACHE_LINE, EVENT_IDS, PIPES, S
from ascendlab.machine.isa import NOTE, SET, WAIT, Flag, Instruction, Op
from ascendlab.wording import later, tr

SET_FLAG, WAIT_FLAG = Op("set_flag", SET), Op("wait_flag", WAIT)
FLUSH = Op("data_cache_clean_and_invalid", NOTE)


def _flag(core: Core, event: HardEvent, event_id: int) -> Flag:
    number = numbers.whole(core, event_id, later("an event id"))
    if number < 0:
        core.halt("bad-parameter", tr("the event id is negative ({number})", number=number), tr("use 0 to 5."))
    if number >= EVENT_IDS and not ((pipe := alive.get()) and pipe.out_of_ids):
        core.report(
            "event-limit",
            tr("there is no event id {number}: each kind of event has {event_ids}", number=number, event_ids=EVENT_IDS),
            tr("reuse an id once its flag has been awaited. By hand, pick from 0 to 5: the compiler keeps 6 and 7."),
            key=event,
        )
    return Flag(*event_of(core, event), number)


@catalog.ordering("<event>(int32_t event_id)")
def set_flag(event: HardEvent, event_id: int = 0) -> None:
    """For an event A_B: raise the flag once pipe A has finished all that it has been given so far."""
    core = enter()
    flag = _flag(core, event, event_id)
    if flag.source == flag.target:
        barrier(core, flag.source)
    else:
        core.issue(Instruction(SET_FLAG, flag.source, core.site, flag=flag))


@catalog.ordering("<event>(int32_t event_id)")
def wait_flag(event: HardEvent, event_id: int = 0) -> None:
    """For an event A_B: hold back all later work of pipe B until the flag is up, then lower it."""
    core = enter()
    flag = _flag(core, event, event_id)
    if flag.source != flag.target:
        core.issue(Instruction(WAIT_FLAG, flag.target, core.site, flag=flag))


@catalog.ordering("<pipe>()")
def pipe_barrier(pipe: PipeID) -> None:
    """Let a pipe finish its earlier work before it starts more. `PIPE_ALL` drains every pipe."""
    core = enter()
    name = numbers.member(core, pipe, PipeID).name.removeprefix("PIPE_")
    if name == "ALL":
        core.issue(Instruction(PIPE_ALL, S, core.site))
    elif name == "S":
        core.report("bad-parameter", tr("there is no barrier for pipe S"), tr("remove it: S always runs in order."))
    elif name in PIPES and PIPES.index(name) in core.trace.kind.pipes:
        barrier(core, PIPES.index(name))
    elif name in ("V", "MTE1", "M"):
        core.be_choosy()
        barrier(core, PIPES.index(name))
    else:
        hint = tr("move it to the branch of ascend_is_aic().") if name == "FIX" else tr("remove it.")
        core.report(
            "bad-route",
            tr("a {kind_name} core has no {name} pipe", kind_name=core.trace.kind.name, name=name),
            hint,
            tr("The device may hang."),
        )


@catalog.ordering("<T, entire_type, DcciDst dcci_dst = DcciDst::CACHELINE_OUT>(dst)")
def data_cache_clean_and_invalid(entire_type: CacheLine, dst: GlobalTensor, dcci_dst: DcciDst | None = None) -> None:
    """Write back and drop the cached line under `dst`, or this core's whole data cache."""
    core = enter()
    single = numbers.member(core, entire_type, CacheLine) == CacheLine.SINGLE_CACHE_LINE
    place = (dst.array, dst.addr // CACHE_LINE) if single else ()
    core.issue(Instruction(FLUSH, S, core.site, args=place))
    core.shared.data_cache.flush(core.index, place)


@catalog.ordering("<arg0>()")
def data_sync_barrier(arg0: MemDsbT) -> None:
    """Let the scalar pipe's earlier memory accesses finish before it goes on."""
    core = enter()
    numbers.member(core, arg0, MemDsbT)
    for pipe in core.trace.kind.pipes[1:]:
        barrier(core, pipe, after=S)
