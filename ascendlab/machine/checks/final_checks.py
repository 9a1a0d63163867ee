"""What a core must not leave behind for the next kernel: a raised flag, or a mode that is still on."""

from collections.abc import Container

from ascendlab.machine.findings import WARNING
from ascendlab.machine.isa import Flag
from ascendlab.machine.registers import FULL_MASK
from ascendlab.machine.state import CoreState
from ascendlab.wording import tr


def check_flags(core: CoreState, excused: Container[Flag | None]) -> None:
    for flag, sets in core.ordering.raised.items():
        if sets and flag not in excused:
            finding = core.report(
                "flag-misuse",
                tr("{flag} is set and never awaited", flag=flag),
                tr("give every set_flag its wait_flag; after a loop, wait for the flags of the last tiles."),
                tr("The flag stays up after the kernel ends, and can break the next kernel on this core."),
                row=sets[0][flag.source],
                severity=WARNING,
            )
            core.log.about_flags.add((flag, id(finding)))


def check_registers(core: CoreState) -> None:
    registers, modes = core.registers, core.registers.vector
    left = []
    if registers.atomic:
        hint = tr("call set_atomic_none() when you are done with it.")
        left.append((tr("the atomic mode is still set when the kernel ends"), hint, registers.atomic_site))
    if modes.mask_site >= 0 and (modes.counter or modes.mask != FULL_MASK):
        hint = tr("call set_mask_norm() and reset_mask() when you are done with it.")
        left.append((tr("the vector mask is still set when the kernel ends"), hint, modes.mask_site))
    for message, hint, site in left:
        core.report(
            "leak",
            message,
            hint,
            tr("It is a register of the core, so the next kernel on that core may inherit it."),
            site=site,
            severity=WARNING,
        )
