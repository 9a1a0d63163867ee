"""The atomic modes, which change every later copy to GM."""

from collections.abc import Callable

from ascendlab.language import catalog
from ascendlab.machine import dtypes
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, as_dtype
from ascendlab.wording import tr

_ATOMIC_TYPES = (dtypes.int8, dtypes.int16, dtypes.int32, dtypes.float16, dtypes.bfloat16, dtypes.float32)


def mode(core: Core, dtype: DataType) -> tuple[str, int] | tuple[()]:
    """The arguments of a store of this type: none, or its atomic mode and the line that set it."""
    registers = core.registers
    if not registers.atomic:
        return ()
    if dtype is not registers.atomic_dtype:
        core.report(
            "bad-dtype",
            tr(
                "this copy stores {dtype} while atomic {atomic} is on for {atomic_dtype}",
                dtype=dtype,
                atomic=registers.atomic,
                atomic_dtype=registers.atomic_dtype,
            ),
            tr("call set_atomic_none() after the atomic copies, or switch it on with this type."),
        )
    return registers.atomic, registers.atomic_site


def set_atomic(core: Core, mode: str, dtype: DataType) -> None:
    registers, dtype = core.registers, as_dtype(dtype)
    if dtype not in _ATOMIC_TYPES:
        names = ", ".join(each.name for each in _ATOMIC_TYPES)
        core.report(
            "bad-dtype",
            tr("the chip has no atomic copies of {dtype}", dtype=dtype),
            tr("use one of {names}.", names=names),
        )
    registers.atomic, registers.atomic_dtype, registers.atomic_site = mode, dtype, core.site


def _atomic_switch(mode: str, effect: str) -> Callable[[DataType], None]:
    def function(dtype: DataType) -> None:
        set_atomic(enter(), mode, dtype)

    function.__doc__ = f"Later copies to GM {effect}, until `set_atomic_none`."
    return catalog.copies("<dtype>()", name=f"set_atomic_{mode}")(function)


_atomic_switch("add", "add to what is there")
_atomic_switch("max", "keep the larger value")
_atomic_switch("min", "keep the smaller value")


@catalog.copies("<dtype>()")
def set_atomic_type(dtype: DataType) -> None:
    """Change the element type of the atomic mode."""
    core = enter()
    set_atomic(core, core.registers.atomic, dtype)


@catalog.copies("()", cpp="SetAtomicNone DisableDmaAtomic")
def set_atomic_none() -> None:
    """End the atomic mode."""
    enter().registers.atomic = ""
