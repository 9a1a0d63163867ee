"""`register_matmul`, which gives each core its part: the work itself, serving, or asking."""

from contextvars import ContextVar
from typing import Any

from ascendlab.language import catalog
from ascendlab.language.adv.matmul.client import Matmul
from ascendlab.language.adv.matmul.engine import Engine
from ascendlab.language.adv.matmul.server import FIRST_ANSWER, Server
from ascendlab.language.pipe import TPipe
from ascendlab.language.tensors import GlobalAddress
from ascendlab.machine.core import enter
from ascendlab.machine.errors import Leave, NotModelledError, Retype
from ascendlab.machine.hardware import SYSTEM_WORKSPACE, TASKS
from ascendlab.wording import tr

cube_only: ContextVar[bool] = ContextVar("matmul_cube_only", default=False)
_MOST_OBJECTS = 4


def register(pipe: TPipe, workspace: GlobalAddress | None, alone: bool, *matmuls: Matmul) -> bool:
    """Returns whether this core goes on with the kernel."""
    core = enter()
    task, is_cube = core.launch.task, core.trace.kind.name == "cube"
    if not task.name:
        raise Retype(TASKS["AIC_ONLY" if alone else "MIX_AIC_1_2"])
    if not task.cubes:
        hint = tr("leave the type out, or use MIX_AIC_1_2.")
        message = tr("a Matmul needs a cube core, and a kernel of type {name} has none", name=task.name)
        core.halt("bad-route", message, hint)
    if not isinstance(pipe, TPipe) or not all(isinstance(each, Matmul) for each in matmuls):
        hint = tr("write register_matmul(pipe, workspace, matmul, tiling).")
        core.halt("bad-parameter", tr("register_matmul is not given a TPipe and a Matmul"), hint)
    if len(matmuls) > _MOST_OBJECTS:
        message = tr("a kernel can register at most {most} Matmul objects", most=_MOST_OBJECTS)
        core.halt("bad-parameter", message, tr("use one of them twice."))
    worker = Engine(core, pipe)
    if alone or not task.vectors:
        for each in matmuls:
            each._worker = worker
        return is_cube
    if (
        type(workspace) is not GlobalAddress
        or core.arrays[workspace.array].nbytes - workspace.offset < SYSTEM_WORKSPACE
    ):
        message = tr("in mixed mode a Matmul needs a system workspace of {nbytes:,} bytes", nbytes=SYSTEM_WORKSPACE)
        core.halt("no-scratch", message, tr("pass an array of that size."), tr("The cores' messages go through it."))
    if any(each._next.config.enable_mix_dual_master for each in matmuls):
        raise NotModelledError(tr("enable_mix_dual_master is not modelled in mixed mode: leave it off."))
    if is_cube:
        Server(core, worker).serve()
        return False
    server = Server.join(core)
    for number, each in enumerate(matmuls):
        each._worker, each._system, each._answers = server, workspace, FIRST_ANSWER + number
    return True


@catalog.library(cpp="REGIST_MATMUL_OBJ")
def register_matmul(pipe: TPipe, workspace: GlobalAddress, matmul: Matmul, tiling: Any = None, *more: Any) -> None:
    """Every core must call it. In mixed mode the cube core then serves the others, and runs no more of the kernel.

    Up to three more objects may follow, each with its tiling.
    """
    matmuls, tilings = (matmul, *more[::2]), (tiling, *more[1::2])
    if not register(pipe, workspace, cube_only.get(), *matmuls):
        raise Leave
    for each, its_tiling in zip(matmuls, tilings):
        if its_tiling is not None:
            each.init(its_tiling)
