"""What the scalar pipe reaches outside its core: GM past the data cache, the workspace, and the system's clock."""

from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from ascendlab.analysis import costs
from ascendlab.analysis.program import programs_of
from ascendlab.analysis.schedule import schedule
from ascendlab.language import catalog, scalar_access
from ascendlab.language.tensors import GlobalAddress, GlobalTensor
from ascendlab.machine import execute
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import uint8
from ascendlab.machine.hardware import SYSTEM_CLOCK_MHZ, SYSTEM_WORKSPACE, UNTYPED, S
from ascendlab.machine.intervals import kind_of
from ascendlab.machine.isa import NOTE, SCALAR, Instruction, Op
from ascendlab.wording import tr

READ_UNCACHED = Op("read_gm_by_pass_dcache", SCALAR, auto_synced=False, cached=False)
WRITE_UNCACHED = Op("write_gm_by_pass_dcache", SCALAR, execute.set_value, auto_synced=False, cached=False)
READ_CLOCK = Op("get_system_cycle", NOTE)
_workspace: ContextVar[GlobalAddress | None] = ContextVar("workspace", default=None)
_last_reading: ContextVar[tuple[int, float]] = ContextVar("clock", default=(-1, 0.0))
"""The running core's rows and cycles when it last read the clock."""


def check_address(core: Core, name: str, address: Any) -> None:
    if type(address) is not GlobalAddress:
        hint = tr("pass an array argument of the kernel, or a GlobalTensor's get_phy_addr().")
        core.halt(
            "bad-parameter", tr("{name} needs an address in GM, not {kind}", name=name, kind=kind_of(address)), hint
        )


def _integer_at(core: Core, op: Op, address: GlobalAddress) -> GlobalTensor:
    check_address(core, op.name, address)
    if address.dtype.is_float():
        message = tr("{name} takes only integers, not {dtype}", name=op.name, dtype=address.dtype)
        core.report("bad-dtype", message, tr("move the value's bits as an integer of the same size."))
    tensor = GlobalTensor()
    tensor.set_global_buffer(address)
    return tensor


@catalog.scalars("<T>(T* addr) -> T", cpp="ReadGmByPassDCache")
def read_gm_by_pass_dcache(addr: GlobalAddress) -> int:
    """Read an integer from GM itself, whatever the data cache holds."""
    core = enter()
    return scalar_access.get_value(core, _integer_at(core, READ_UNCACHED, addr), 0, READ_UNCACHED)


@catalog.scalars("<T>(T* addr, Same_<T> value)", cpp="WriteGmByPassDCache")
def write_gm_by_pass_dcache(addr: GlobalAddress, value: int) -> None:
    """Write an integer's own bytes to GM, and no whole line of the data cache."""
    core = enter()
    scalar_access.set_value(core, _integer_at(core, WRITE_UNCACHED, addr), 0, value, WRITE_UNCACHED)


@catalog.scalars("(uint8_t* workspace)", cpp="SetSysWorkspace SetSysWorkSpace SetSysWorkspaceForce")
def set_sys_workspace(workspace: GlobalAddress) -> None:
    """Say where the workspace starts. Its first 16 MiB are the library's."""
    check_address(enter(), "set_sys_workspace", workspace)
    _workspace.set(workspace)


@catalog.scalars("() -> Bytes_", cpp="GetSysWorkSpacePtr")
def get_sys_workspace() -> GlobalAddress | None:
    """What `set_sys_workspace` was given, or else the argument with "workspace" in its name, or else None."""
    names = [" ".join(array.names).lower() for array in enter().arrays]
    named = (index for word in ("system workspace", "workspace") for index, name in enumerate(names) if word in name)
    return _workspace.get() or next((GlobalAddress(index, 0, uint8) for index in named), None)


@catalog.scalars("(uint8_t* workspace) -> Bytes_")
def get_user_workspace(workspace: GlobalAddress) -> GlobalAddress:
    """The kernel's own part: 16 MiB on after `set_sys_workspace`, and otherwise the argument itself."""
    core, system = enter(), _workspace.get()
    if system is None:
        return workspace
    array = core.arrays[system.array]
    if array.nbytes - system.offset < SYSTEM_WORKSPACE:
        core.halt(
            "gm-out-of-bounds",
            tr(
                "the user's workspace starts after the system's {system_workspace:,} bytes, and `{name}` has only "
                "{nbytes:,}",
                system_workspace=SYSTEM_WORKSPACE,
                name=array.name,
                nbytes=array.nbytes - system.offset,
            ),
            tr("allocate the system's part as well as your own: on the host, GetLibApiWorkSpaceSize gives its size."),
        )
    return GlobalAddress(system.array, system.offset + SYSTEM_WORKSPACE, system.dtype)


@catalog.scalars("() -> int64_t")
def get_system_cycle() -> int:
    """When S gets here, in ticks of 50 MHz: no measurement, but the time estimate of this core alone on the chip."""
    core = enter()
    rows, cycles = _last_reading.get()
    core.issue(Instruction(READ_CLOCK, S, core.site))
    if rows + 1 == len(core.rows) > 1:  # a loop that only watches the clock
        cycles += costs.ISSUE_CYCLES
    else:
        alone = replace(core.launch, cores=[replace(core.trace, heard={})], task=UNTYPED)
        cycles = max(cycles, schedule(alone, programs_of(alone), costs.Costs())[0].now)
    _last_reading.set((len(core.rows), cycles))
    return int(cycles * SYSTEM_CLOCK_MHZ / core.chip.clock_mhz)


@catalog.scalars("(pre_fetch_len)", cpp="ICachePreLoad")
def icache_preload(pre_fetch_len: int) -> None:
    """Fetch instructions early. The model has no instruction cache, so it does nothing."""


def _idle(section: str, names: str, meaning: str) -> None:
    for name in names.split():

        def function() -> None:
            pass

        function.__doc__ = meaning
        catalog.declare(section, "()", name=name)(function)


_idle(
    "ordering", "set_next_task_start wait_pre_task_end",
    "For kernels that are fused into one task. On this chip it does nothing.",
)  # fmt: skip
_idle("scalars", "metrics_prof_start metrics_prof_stop", "A mark for Huawei's profiler. Here it does nothing.")
