"""Flags and barriers."""

from typing import Any

from ascendlab.language import catalog, numbers
from ascendlab.language.enums import CacheLine, DcciDst, HardEvent, MemDsbT, PipeID
from ascendlab.language.events import PIPE_ALL, barrier, event_of
from ascendlab.language.pipe import alive
from ascendlab.language.tensors import GlobalTensor, LocalTensor
from ascendlab.machine import grid
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import int32
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.hardware import BLOCK, CACHE_LINE, EVENT_IDS, PIPES, S, V
from ascendlab.machine.isa import NOTE, SET, WAIT, Flag, Instruction, Op

SET_FLAG, WAIT_FLAG = Op("set_flag", SET), Op("wait_flag", WAIT)
FLUSH = Op("data_cache_clean_and_invalid", NOTE)


def _flag(core: Core, event: HardEvent, event_id: int) -> Flag:
    number = numbers.whole(core, event_id, "an event id")
    if number < 0:
        core.halt("bad-parameter", f"the event id is negative ({number})", "use 0 to 5.")
    if number >= EVENT_IDS and not ((pipe := alive.get()) and pipe.out_of_ids):
        core.report(
            "event-limit",
            f"there is no event id {number}: each kind of event has {EVENT_IDS}",
            "reuse an id once its flag has been awaited. By hand, pick from 0 to 5: the compiler keeps 6 and 7.",
            key=event,
        )
    return Flag(*event_of(core, event), number)


@catalog.ordering("<event>(int32_t event_id)")
def set_flag(event: HardEvent, event_id: int = 0) -> None:
    """For an event A_B: raise the flag once pipe A has finished all that it has been given so far."""
    core = enter()
    flag = _flag(core, event, event_id)
    if flag.event == (V, V):
        barrier(core, V)
    else:
        core.issue(Instruction(SET_FLAG, flag.source, core.site, flag=flag))


@catalog.ordering("<event>(int32_t event_id)")
def wait_flag(event: HardEvent, event_id: int = 0) -> None:
    """For an event A_B: hold back all later work of pipe B until the flag is up, then lower it."""
    core = enter()
    flag = _flag(core, event, event_id)
    if flag.event != (V, V):
        core.issue(Instruction(WAIT_FLAG, flag.target, core.site, flag=flag))


@catalog.ordering("<pipe>()")
def pipe_barrier(pipe: PipeID) -> None:
    """Let a pipe finish its earlier work before it starts more. `PIPE_ALL` drains every pipe."""
    core = enter()
    name = numbers.member(core, pipe, PipeID).name.removeprefix("PIPE_")
    if name == "ALL":
        core.issue(Instruction(PIPE_ALL, S, core.site))
    elif name == "S":
        core.report("bad-parameter", "there is no barrier for pipe S", "remove it: S always runs in order.")
    elif name in PIPES and PIPES.index(name) in core.trace.kind.pipes:
        barrier(core, PIPES.index(name))
    else:
        raise NotModelledError(f"PipeID.PIPE_{name} is not modelled: a vector core has the pipes S, V, MTE2 and MTE3.")


@catalog.ordering()
def sync_all(
    gm_workspace: GlobalTensor | None = None, ub_workspace: LocalTensor | None = None, used_cores: int = 0,
    is_aiv_only: bool = True,
) -> None:  # fmt: skip
    """Wait until every core, or the first `used_cores`, has come here and has finished its copies."""
    core = enter()
    cores = len(core.launch.cores)
    members = min(numbers.count_of(core, used_cores, "cores") or cores, cores)
    at_once = core.trace.kind.cores
    if cores > at_once:
        core.halt(
            "deadlock",
            f"sync_all waits for {cores:,} cores, and the {core.chip.name} runs only {at_once} at a time",
            f"launch at most {at_once} cores.",
            "The rest cannot start until these end, so the device would hang.",
        )
    if gm_workspace is not None or ub_workspace is not None:
        _check_workspaces(core, gm_workspace, ub_workspace, members)
    if core.index < members:
        grid.sync_all(core, members)


def _check_workspaces(core: Core, gm: Any, ub: Any, members: int) -> None:
    needed = members * BLOCK
    hint = f"give it a zeroed int32 GlobalTensor and an int32 LocalTensor of {needed:,} bytes each, or no arguments."
    if type(gm) is not GlobalTensor or type(ub) is not LocalTensor or gm.dtype is not int32 or ub.dtype is not int32:
        core.report("bad-dtype", "the workspaces of sync_all must be an int32 tensor in GM and one in UB", hint)
    elif min(core.arrays[gm.array].nbytes - gm.addr, ub.get_length()) < needed:
        core.report("no-scratch", f"each workspace of sync_all needs 32 bytes for each of {members} cores", hint)
    elif core.memory.gm[gm.array][gm.addr : gm.addr + needed].any():
        detail = "Cores count their arrivals there, so they would pass too early or never."
        core.report("bad-parameter", "the GM workspace of sync_all does not start zeroed", hint, detail)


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
