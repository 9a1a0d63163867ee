"""The library's ways for vector cores to take turns through a workspace in GM."""

from typing import Any

from ascendlab.language import catalog, numbers, operands, scalar_access
from ascendlab.language.basic.scalars import get_block_idx
from ascendlab.language.events import PIPE_ALL
from ascendlab.language.tensors import GlobalTensor, LocalTensor
from ascendlab.machine import cross_core, execute
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import int32
from ascendlab.machine.hardware import CROSS_CORE_IDS, S
from ascendlab.machine.isa import SCALAR, Instruction, Op
from ascendlab.wording import later, tr

_POLL = Op("poll", SCALAR, auto_synced=False, cached=False, polls=True)
_POST = Op("set_value", SCALAR, execute.set_value, auto_synced=False, cached=False)
_MY_TURN = CROSS_CORE_IDS
_WORKSPACES = "Global_<int32_t> gm_workspace, Local_<int32_t> ub_workspace"


def _begin(core: Core, name: str, gm: Any, ub: Any) -> list[int]:
    """Drain the pipes. Returns the vector cores, or none on a cube core, where these calls do nothing."""
    if type(gm) is not GlobalTensor or type(ub) is not LocalTensor or gm.dtype is not int32 or ub.dtype is not int32:
        core.halt(
            "bad-dtype",
            tr("the workspaces of {name} must be an int32 tensor in GM and one in UB", name=name),
            tr("pass those."),
        )
    core.issue(Instruction(PIPE_ALL, S, core.site))
    vectors = [index for index, each in enumerate(core.launch.cores) if each.kind.name == "vector"]
    return vectors if core.index in vectors else []


def _flip(name: str, old: int, meaning: str) -> None:
    def function(
        gm_workspace: GlobalTensor, ub_workspace: LocalTensor, block_idx: int, event_id: int, is_aiv_only: bool = True
    ) -> None:
        core = enter()
        if vectors := _begin(core, name, gm_workspace, ub_workspace):
            slot = numbers.whole(core, event_id, "event_id") * len(vectors) + numbers.whole(
                core, block_idx, "block_idx"
            )
            span = operands.in_gm(core, name, gm_workspace[slot * 8], 4, None, False)
            if not span.legal_range and core.memory.read(span)[0] != old:
                what = tr(
                    "{name} of core {block_idx}'s event {event_id}", name=name, block_idx=block_idx, event_id=event_id
                )
                cross_core.block(
                    core, cross_core.Waiting(len(core.rows) - 1, what), lambda: core.memory.read(span)[0] == old
                )
            scalar_access.read(core, span, _POLL)
            scalar_access.set_value(core, gm_workspace, slot * 8, 1 - old, _POST)
            core.issue(Instruction(PIPE_ALL, S, core.site))

    function.__doc__ = meaning
    cpp = f"IB{name[3:].title()}"
    catalog.ordering(f"<is_aiv_only>({_WORKSPACES}, block_idx, event_id)", name=name, cpp=cpp)(function)


_flip("ib_set", 0, "Finish all work, and raise a core's word for an event in a zeroed workspace, once it is down.")
_flip("ib_wait", 1, "Wait until that word is up, and lower it.")


def _pass_turn(core: Core, to: int) -> None:
    core.shared.counters.excused.add(_MY_TURN)
    core.issue(Instruction(cross_core.SET_FLAG, S, core.site, args=(_MY_TURN, ((core.index,), (to,)))))


@catalog.ordering(f"({_WORKSPACES})")
def init_determine_compute_workspace(gm_workspace: GlobalTensor, ub_workspace: LocalTensor) -> None:
    """Begin rounds in which the vector cores take turns in order, so that atomic sums come out the same each time."""
    _begin(enter(), "init_determine_compute_workspace", gm_workspace, ub_workspace)


@catalog.ordering(f"({_WORKSPACES})")
def wait_pre_block(gm_workspace: GlobalTensor, ub_workspace: LocalTensor) -> None:
    """Wait for this core's turn. The model passes it as a flag, and leaves both workspaces alone."""
    core = enter()
    vectors = _begin(core, "wait_pre_block", gm_workspace, ub_workspace)
    if vectors:
        if core.index == vectors[0] and not core.shared.counters.of[core.index, _MY_TURN].waits:
            _pass_turn(core, core.index)
        cross_core.wait(core, _MY_TURN, later("its turn"))


@catalog.ordering(f"({_WORKSPACES})")
def notify_next_block(gm_workspace: GlobalTensor, ub_workspace: LocalTensor) -> None:
    """Finish all work, and pass the turn to the next vector core."""
    core = enter()
    if vectors := _begin(core, "notify_next_block", gm_workspace, ub_workspace):
        _pass_turn(core, vectors[(get_block_idx() + 1) % len(vectors)])
