"""Flags and barriers."""

from typing import Any

from ascendlab.language import numbers
from ascendlab.language.enums import CacheLine, DcciDst, HardEvent, MemDsbT, PipeID
from ascendlab.language.tensors import GlobalTensor, LocalTensor
from ascendlab.machine.chips import BLOCK, CACHE_LINE, EVENT_IDS
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import int32
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.trace import BARRIER, BARRIER_ALL, NOTE, PIPES, SET, SYNC_ALL, WAIT, Op, Row, S, V, event_of

SET_FLAG, WAIT_FLAG = Op("set_flag", SET), Op("wait_flag", WAIT)
PIPE_BARRIER, PIPE_ALL = Op("pipe_barrier", BARRIER), Op("pipe_barrier", BARRIER_ALL)
SYNC = Op("sync_all", SYNC_ALL)
FLUSH = Op("data_cache_clean_and_invalid", NOTE)

_EVENTS = {
    HardEvent[f"{setter}_{waiter}"]: event_of(a, b)
    for a, setter in enumerate(PIPES)
    for b, waiter in enumerate(PIPES)
    if a != b or a == V
}
_V_V = event_of(V, V)


def event_code(core: Core, event: HardEvent) -> int:
    event = numbers.member(core, event, HardEvent)
    if event not in _EVENTS:
        raise NotModelledError(f"HardEvent.{event.name} is not modelled: it belongs to the cube unit's pipes.")
    return _EVENTS[event]


def _flag(core: Core, event: HardEvent, event_id: int) -> int:
    number = numbers.whole(core, event_id, "an event id")
    if number < 0:
        core.halt("bad-parameter", f"the event id is negative ({number})", "use 0 to 5.")
    if number >= EVENT_IDS and not (core.tpipe and core.tpipe.exhausted):
        core.report(
            "event-limit",
            f"there is no event id {number}: each kind of event has {EVENT_IDS}",
            "reuse an id once its flag has been awaited. By hand, pick from 0 to 5: the compiler keeps 6 and 7.",
            key=event,
        )
    return event_code(core, event) + 16 * number


def set_flag(event: HardEvent, event_id: int = 0) -> None:
    """For an event A_B: raise the flag once pipe A has finished all that it has been given so far."""
    core = enter()
    flag = _flag(core, event, event_id)
    if flag & 15 == _V_V:
        barrier(core, V)
    else:
        core.issue(Row(SET_FLAG, flag >> 2 & 3, core.site, None, (), (), flag))


def wait_flag(event: HardEvent, event_id: int = 0) -> None:
    """For an event A_B: hold back all later work of pipe B until the flag is up, then lower it."""
    core = enter()
    flag = _flag(core, event, event_id)
    if flag & 15 != _V_V:
        core.issue(Row(WAIT_FLAG, flag & 3, core.site, None, (), (), flag))


def barrier(core: Core, pipe: int, after: int | None = None) -> None:
    """Make `pipe` wait for its own earlier work, or, as a library call's private flag pair does, for another pipe's."""
    core.issue(Row(PIPE_BARRIER, pipe, core.site, None, (), (pipe if after is None else after,)))


def pipe_barrier(pipe: PipeID) -> None:
    """Let a pipe finish its earlier work before it starts more. `PIPE_ALL` drains every pipe."""
    core = enter()
    name = numbers.member(core, pipe, PipeID).name.removeprefix("PIPE_")
    if name == "ALL":
        core.issue(Row(PIPE_ALL, S, core.site))
    elif name == "S":
        core.report("bad-parameter", "there is no barrier for pipe S", "remove it: S always runs in order.")
    elif name in PIPES:
        barrier(core, PIPES.index(name))
    else:
        raise NotModelledError(f"PipeID.PIPE_{name} is not modelled: a vector core has the pipes S, V, MTE2 and MTE3.")


def sync_all(
    gm_workspace: GlobalTensor | None = None,
    ub_workspace: LocalTensor | None = None,
    used_cores: int = 0,
    is_aiv_only: bool = True,
) -> None:
    """Wait until every core, or the first `used_cores`, has come here and has finished its copies."""
    core = enter()
    cores = len(core.grid.trace.cores)
    members = min(numbers.count_of(core, used_cores, "cores") or cores, cores)
    if cores > core.chip.vector_cores:
        core.halt(
            "deadlock",
            f"sync_all waits for {cores:,} cores, "
            f"and the {core.chip.name} runs only {core.chip.vector_cores} at a time",
            f"launch at most {core.chip.vector_cores} cores.",
            "The rest cannot start until these end, so the device would hang.",
        )
    if gm_workspace is not None or ub_workspace is not None:
        _check_workspaces(core, gm_workspace, ub_workspace, members)
    if core.index < members:
        core.issue(Row(SYNC, S, core.site, args=(members,)))
        core.grid.turns.sync_all(core, members)


def _check_workspaces(core: Core, gm: Any, ub: Any, members: int) -> None:
    needed = members * BLOCK
    hint = f"give it a zeroed int32 GlobalTensor and an int32 LocalTensor of {needed:,} bytes each, or no arguments."
    if type(gm) is not GlobalTensor or type(ub) is not LocalTensor or gm.dtype is not int32 or ub.dtype is not int32:
        core.report("bad-dtype", "the workspaces of sync_all must be an int32 tensor in GM and one in UB", hint)
    elif min(core.grid.arrays[gm.array].nbytes - gm.addr, ub.get_length()) < needed:
        core.report("no-scratch", f"each workspace of sync_all needs 32 bytes for each of {members} cores", hint)
    elif core.memory.gm[gm.array][gm.addr : gm.addr + needed].any():
        detail = "Cores count their arrivals there, so they would pass too early or never."
        core.report("bad-parameter", "the GM workspace of sync_all does not start zeroed", hint, detail)


def data_cache_clean_and_invalid(entire_type: CacheLine, dst: GlobalTensor, dcci_dst: DcciDst | None = None) -> None:
    """Write back and drop the cached line under `dst`, or this core's whole data cache."""
    core = enter()
    single = numbers.member(core, entire_type, CacheLine) == CacheLine.SINGLE_CACHE_LINE
    core.issue(Row(FLUSH, S, core.site))
    for array, cache in core.grid.caches.items():
        if not single or array == dst.array:
            cache.flush(core.index, dst.addr // CACHE_LINE if single else None)


def data_sync_barrier(arg0: MemDsbT) -> None:
    """Let the scalar pipe's earlier memory accesses finish before it goes on."""
    core = enter()
    numbers.member(core, arg0, MemDsbT)
    for pipe in range(1, len(PIPES)):
        barrier(core, pipe, after=S)
