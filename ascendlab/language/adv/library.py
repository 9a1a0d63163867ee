"""What every library call does around its arithmetic: find scratch space, group its rows, and place its barriers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ascendlab.language import operands
from ascendlab.language.events import barrier
from ascendlab.language.pipe import alive
from ascendlab.language.tensors import LocalTensor, tensor_of
from ascendlab.machine.core import Core
from ascendlab.machine.dtypes import uint8
from ascendlab.machine.hardware import UB, V
from ascendlab.machine.intervals import ENDLESS
from ascendlab.machine.trace import Call, Region
from ascendlab.wording import later, tr


@dataclass
class Scratch:
    tensor: LocalTensor
    borrowed: bool
    """Whether it is the UB that the kernel left free, rather than a tensor that the kernel passed."""

    @property
    def nbytes(self) -> int:
        return self.tensor.get_length()

    def report_short(self, core: Core, name: str, needed: int) -> None:
        if self.borrowed and self.tensor.addr > core.chip.ub_bytes:
            return  # the buffers' own overflow has been reported
        if self.borrowed:
            usable = core.chip.usable_ub_bytes
            has = max(usable - self.tensor.addr, 0)
            message = later("{name} needs at least {needed:,} bytes of scratch, and {has:,} bytes of UB are free")
            hint = tr(
                "shrink the tiles, so that the buffers and the scratch together fit in {usable:,} bytes.", usable=usable
            )
            detail = tr("With no scratch tensor, a library call uses the UB that init_buffer has not given out.")
        else:
            message = later("{name} needs at least {needed:,} bytes of scratch, and its scratch tensor has {has:,}")
            has, hint, detail = self.nbytes, tr("make the scratch tensor larger."), ""
        core.report("no-scratch", message.given(name=name, needed=needed, has=has), hint, detail)


def find_scratch(core: Core, name: str, given: LocalTensor | None) -> Scratch:
    """The tensor that was passed, or else all UB past the last buffer, as `PopStackBuffer` gives it."""
    if given is not None:
        operands.check_locals(core, name, given)
        return Scratch(given.reinterpret_cast(uint8), borrowed=False)
    pipe = alive.get()
    fixed = (each.span.end for each in core.fixed.values() if each.span.space == UB)
    start = pipe.next_free[UB] if pipe else max(fixed, default=0)
    buffer = {each.span.start: each for each in core.trace.buffers if each.region.kind == "scratch"}.get(start)
    if buffer is None:
        size = max(core.chip.stack_end - start, 0)
        (buffer,) = core.add_region(Region("scratch", "VECCALC", core.site, start, size, 1, "scratch"))
    return Scratch(tensor_of(buffer, uint8), borrowed=True)


@contextmanager
def grouped(core: Core, name: str, scratch_bytes: int = 0) -> Iterator[Call]:
    """The rows issued inside are one call, and belong to the caller's line."""
    call = Call(name, len(core.rows), ENDLESS, scratch_bytes)
    core.trace.calls.append(call)
    pinned, core.pinned = core.pinned, True
    try:
        yield call
    finally:
        core.pinned = pinned
        call.end = len(core.rows)


@contextmanager
def library_call(core: Core, name: str, scratch_bytes: int) -> Iterator[Call]:
    """A call on the vector pipe. Its rows are ordered whether or not auto-sync is on."""
    with grouped(core, name, scratch_bytes) as call:
        yield call
        barrier(core, V)
        core.registers.reset_mask()


def fits(core: Core, name: str, tensor: LocalTensor, count: int) -> bool:
    """Check one of the caller's operands, so that a fault is told in terms of the call and not of its inner steps."""
    span = operands.local(core, name, tensor, count)
    return not span.legal_range and not span.start % 32
