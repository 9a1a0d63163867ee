"""Flags between cores, and `sync_all`, at which they all meet."""

from typing import Any

from ascendlab.language import catalog, numbers
from ascendlab.language.enums import PipeID
from ascendlab.language.events import PIPE_ALL
from ascendlab.language.tensors import GlobalTensor, LocalTensor
from ascendlab.machine import cross_core, grid
from ascendlab.machine.core import Core, enter
from ascendlab.machine.counters import ALL_OF_A_KIND, CUBE_AND_VECTORS, VECTOR_PAIR, Mode
from ascendlab.machine.dtypes import int32
from ascendlab.machine.findings import WARNING
from ascendlab.machine.hardware import BLOCK, CROSS_CORE_IDS, PIPES, S
from ascendlab.machine.isa import Instruction
from ascendlab.wording import Text, later, tr

_CUBES_MEET, _VECTORS_HAVE_COME, _CUBES_HAVE_MET, _VECTORS_MEET = range(11, 15)
"""The ids that Huawei's `SyncAll` takes."""


def _id(core: Core, flag_id: int) -> int:
    number = numbers.whole(core, flag_id, later("a flag's id"))
    if not 0 <= number < CROSS_CORE_IDS:
        message = tr(
            "there is no cross-core flag {number}, and the device would take it for {other_number}",
            number=number,
            other_number=number % CROSS_CORE_IDS,
        )
        core.report("event-limit", message, tr("use the ids 0 to 10: sync_all takes 11 to 14."), key=number)
    return number % CROSS_CORE_IDS


@catalog.ordering("<uint8_t mode_id, pipe>(flag_id)")
def cross_core_set_flag(flag_id: int, mode_id: int, pipe: PipeID) -> None:
    """Once `pipe` has finished its work so far, tell other cores: in mode 0 all of this kind, in mode 1 the group's
    two vector cores, and in mode 2 the other kind in the group.
    """
    core = enter()
    task, kind, name = core.launch.task, core.trace.kind, numbers.member(core, pipe, PipeID).name.removeprefix("PIPE_")
    if mode_id not in (ALL_OF_A_KIND, VECTOR_PAIR, CUBE_AND_VECTORS):
        core.halt("bad-parameter", tr("there is no cross-core mode {mode_id}", mode_id=mode_id), tr("use 0, 1 or 2."))
    if name not in [PIPES[each] for each in kind.pipes[1:]]:
        code, pipes = "bad-parameter" if name in ("S", "ALL") else "bad-route", ("MTE3", "FIX")[kind.name == "cube"]
        hint = tr("name the pipe whose work the flag announces, such as PIPE_{pipes} after a write to GM.", pipes=pipes)
        core.halt(code, tr("a {noun} cannot set a cross-core flag on PIPE_{name}", noun=kind.noun, name=name), hint)
    if mode_id != ALL_OF_A_KIND and not (task.cubes and task.vectors):
        message = tr(
            "mode {mode_id} works within a group of both kinds of core, and this launch has only {noun}s",
            mode_id=mode_id,
            noun=kind.noun,
        )
        core.halt("bad-route", message, tr("give the kernel the type MIX_AIC_1_2 or MIX_AIC_1_1."))
    if mode_id == VECTOR_PAIR and kind.name == "cube":
        core.halt(
            "bad-route", tr("mode 1 is between vector cores, and this is a cube core"), tr("use mode 2 to reach them.")
        )
    if not task.signals:
        wanted = "MIX_AIC_1_0" if task.cubes else "MIX_AIV_1_0"
        hint = tr("give the kernel the type {wanted}.", wanted=wanted)
        core.report(
            "bad-route", tr("a kernel of type {name} has no flags between cores", name=task.name), hint, key=task
        )
    if mode_id == ALL_OF_A_KIND:
        _check_all_run(core, later("a flag of mode 0"))
    core.issue(Instruction(cross_core.SET_FLAG, PIPES.index(name), core.site, args=(_id(core, flag_id), int(mode_id))))


@catalog.ordering("<uint8_t mode_id = 0, pipe>(flag_id)")
def cross_core_wait_flag(flag_id: int, mode_id: int = 0, pipe: PipeID = PipeID.PIPE_S) -> None:
    """Issue nothing more until this core's counter for the flag is above 0, then take 1 from it. This chip ignores
    the mode and the pipe here.
    """
    core = enter()
    cross_core.wait(core, _id(core, flag_id))


def _check_all_run(core: Core, what: Text) -> None:
    launch = core.launch
    if launch.cores_at_once < len(launch.cores):
        per_block = len(launch.group_of(0))
        blocks, at_once = len(launch.cores) // per_block, launch.cores_at_once // per_block
        unit = tr("blocks") if per_block > 1 else tr("cores")
        core.halt(
            "deadlock",
            tr(
                "{what} waits for {blocks:,} {unit}, and the {name} runs only {at_once} at a time",
                what=what,
                blocks=blocks,
                unit=unit,
                name=core.chip.name,
                at_once=at_once,
            ),
            tr("launch at most {at_once} {unit}.", at_once=at_once, unit=unit),
            tr("The rest cannot start until these end, so the device would hang."),
        )


@catalog.ordering()
def sync_all(
    gm_workspace: GlobalTensor | None = None, ub_workspace: LocalTensor | None = None, used_cores: int = 0,
    is_aiv_only: bool = True,
) -> None:  # fmt: skip
    """Wait until every vector core, or the first `used_cores`, has come here and has finished its copies. With
    `is_aiv_only=False` the cube cores meet them too.
    """
    core = enter()
    task = core.launch.task
    cores = len(core.launch.cores) // len(task.kinds) * task.vectors
    members = min(numbers.count_of(core, used_cores, later("cores")) or cores, cores)
    _check_all_run(core, "sync_all")
    through_gm = gm_workspace is not None or ub_workspace is not None
    if through_gm and core.trace.kind.name == "vector":
        _check_workspaces(core, gm_workspace, ub_workspace, members)
    if task.cubes:
        _meet_by_flags(core, members, is_aiv_only or through_gm)
    elif not is_aiv_only and task.name and not through_gm:
        message = tr("sync_all with is_aiv_only=False waits for the cube cores, and this launch has none")
        core.halt(
            "deadlock", message, tr("leave is_aiv_only at True."), tr("The device would hang until it times out.")
        )
    elif core.index < members:
        grid.sync_all(core, members)


def _meet_by_flags(core: Core, members: int, vectors_only: bool) -> None:
    """In a launch with cube cores, as Huawei's library does it."""

    def tell(number: int, mode: Mode) -> None:
        core.issue(Instruction(cross_core.SET_FLAG, S, core.site, args=(number, mode)))

    def wait(number: int) -> None:
        cross_core.wait(core, number, "sync_all")

    core.issue(Instruction(PIPE_ALL, S, core.site))
    if vectors_only:
        vectors = tuple(index for index, each in enumerate(core.launch.cores) if each.kind.name == "vector")
        if core.index in vectors[:members]:
            number = _VECTORS_MEET if members == len(vectors) else CROSS_CORE_IDS + members
            tell(number, (vectors[:members],) * 2)
            wait(number)
        elif not vectors:
            message = tr("sync_all is for the vector cores, and this launch has none, so it does nothing")
            core.report("bad-parameter", message, tr("pass is_aiv_only=False."), severity=WARNING)
    elif core.trace.kind.name == "vector":
        tell(_VECTORS_HAVE_COME, CUBE_AND_VECTORS)
        wait(_CUBES_HAVE_MET)
    else:
        if members:
            wait(_VECTORS_HAVE_COME)
        tell(_CUBES_MEET, ALL_OF_A_KIND)
        wait(_CUBES_MEET)
        if members:
            tell(_CUBES_HAVE_MET, CUBE_AND_VECTORS)


def _check_workspaces(core: Core, gm: Any, ub: Any, members: int) -> None:
    needed = members * BLOCK
    hint = tr(
        "give it a zeroed int32 GlobalTensor and an int32 LocalTensor of {needed:,} bytes each, or no arguments.",
        needed=needed,
    )
    if type(gm) is not GlobalTensor or type(ub) is not LocalTensor or gm.dtype is not int32 or ub.dtype is not int32:
        core.report("bad-dtype", tr("the workspaces of sync_all must be an int32 tensor in GM and one in UB"), hint)
    elif min(core.arrays[gm.array].nbytes - gm.addr, ub.get_length()) < needed:
        core.report(
            "no-scratch",
            tr("each workspace of sync_all needs 32 bytes for each of {members} cores", members=members),
            hint,
        )
    elif core.memory.gm[gm.array][gm.addr : gm.addr + needed].any():
        detail = tr("Cores count their arrivals there, so they would pass too early or never.")
        core.report("bad-parameter", tr("the GM workspace of sync_all does not start zeroed"), hint, detail)
