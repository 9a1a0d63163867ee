"""Fill a stretch of GM with one value, by way of the UB that the kernel has left free."""

from ascendlab.language import catalog, numbers, operands
from ascendlab.language.adv.library import find_scratch, library_call
from ascendlab.language.basic.copies import data_copy_pad
from ascendlab.language.basic.rearrange import duplicate
from ascendlab.language.events import barrier
from ascendlab.language.params import DataCopyExtParams
from ascendlab.language.tensors import GlobalTensor
from ascendlab.machine import dtypes
from ascendlab.machine.core import Core, enter
from ascendlab.machine.findings import WARNING
from ascendlab.machine.hardware import BLOCK, MTE3, REPEAT, V
from ascendlab.machine.intervals import kind_of
from ascendlab.wording import tr

_TYPES = (dtypes.int16, dtypes.uint16, dtypes.float16, dtypes.int32, dtypes.uint32, dtypes.float32)
_FORM = "<T>(gm_workspace_addr, size, Same_<T> value)"


def _fill(core: Core, name: str, gm: GlobalTensor, size: int, value: float, most_bytes: int) -> None:
    if type(gm) is not GlobalTensor:
        message = tr("{name} fills a GlobalTensor, not {kind}", name=name, kind=kind_of(gm))
        core.halt("bad-parameter", message, tr("in UB, use duplicate."))
    size, dtype, scratch = numbers.count_of(core, size, name), gm.dtype, find_scratch(core, name, None)
    if operands.in_gm(core, name, gm, size * dtype.size, None, True).legal_range:
        size = min(size, max(core.arrays[gm.array].nbytes - gm.addr, 0) // dtype.size)
    if dtype not in _TYPES and (name, dtype) != ("init_output", dtypes.bfloat16):
        hint = tr("view the array as int16, float16, int32 or float32, or their unsigned kinds.")
        core.halt("bad-dtype", tr("{name} cannot fill {dtype}", name=name, dtype=dtype), hint)
    if not core.launch.task.vectors and gm.array >= 0:
        there = core.memory.gm[gm.array][gm.addr : gm.addr + size * dtype.size].tobytes()
        said = core.log.has_seen("bad-route", core.site)  # by the first core, which may have added to it since
        if said or there == numbers.scalar(core, value, dtype, name).tobytes() * size:
            message = tr("{name} does nothing on a cube core, and this launch has no vector core", name=name)
            detail = tr("It did no harm only because the array held that value already.")
            core.report("bad-route", message, tr("fill the array on the host."), detail, severity=WARNING)
            return None
    if scratch.nbytes < BLOCK:
        return scratch.report_short(core, name, BLOCK)
    tile, count = scratch.tensor.reinterpret_cast(dtype), min(scratch.nbytes, most_bytes) // dtype.size
    facts = {"holds": (tile.addr, (numbers.scalar(core, value, dtype, name).tobytes() * count))}
    span, before = operands.local(core, name, tile, count), core.trace.calls[-1:]
    # Writing the same bytes again cannot spoil the copies of the last call, so it is left out and makes no race.
    again = before and before[0].facts == facts and core.memory.read(span).tobytes() == facts["holds"][1]
    with library_call(core, name, scratch.nbytes) as call:
        call.facts = facts
        if not (again and core.memory.all_defined(span)):
            duplicate(tile, value, count)
        barrier(core, MTE3, after=V)
        for start in range(0, size, count):
            data_copy_pad(gm[start:], tile, DataCopyExtParams(1, min(count, size - start) * dtype.size))
            call.passes += 1
        if name != "init_output":
            barrier(core, MTE3)


@catalog.library(_FORM, cpp="Fill InitGlobalMemory")
def fill(gm_workspace_addr: GlobalTensor, size: int, value: float) -> None:
    """Set `size` elements of GM to `value`. Let MTE3 finish before that UB is used again, and other cores read."""
    _fill(enter(), "adv.fill", gm_workspace_addr, size, value, 255 * REPEAT)


@catalog.copies(_FORM, "<T>(gm_workspace_addr, size)")
def init_output(gm_workspace_addr: GlobalTensor, size: int, value: float = 0) -> None:
    """The older form of `adv.fill`, in smaller copies."""
    _fill(enter(), "init_output", gm_workspace_addr, size, value, 255 * BLOCK)
