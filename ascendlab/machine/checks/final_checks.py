"""What a core must not leave behind for the next kernel: a raised flag, or a mode that is still on."""

from collections.abc import Container

from ascendlab.machine.findings import WARNING
from ascendlab.machine.isa import Flag
from ascendlab.machine.registers import FULL_MASK
from ascendlab.machine.state import CoreState


def check_flags(core: CoreState, excused: Container[Flag | None]) -> None:
    for flag, sets in core.ordering.raised.items():
        if sets and flag not in excused:
            finding = core.report(
                "flag-misuse",
                f"{flag} is set and never awaited",
                "give every set_flag its wait_flag; after a loop, wait for the flags of the last tiles.",
                "The flag stays up after the kernel ends, and can break the next kernel on this core.",
                row=sets[0][flag.source],
                severity=WARNING,
            )
            core.log.about_flags.add((flag, id(finding)))


def check_registers(core: CoreState) -> None:
    registers, modes = core.registers, core.registers.vector
    left = [("atomic mode", "set_atomic_none()", registers.atomic_site)] if registers.atomic else []
    if modes.mask_site >= 0 and (modes.counter or modes.mask != FULL_MASK):
        left.append(("vector mask", "set_mask_norm() and reset_mask()", modes.mask_site))
    for what, remedy, site in left:
        core.report(
            "leak",
            f"the {what} is still set when the kernel ends",
            f"call {remedy} when you are done with it.",
            "It is a register of the core, so the next kernel on that core may inherit it.",
            site=site,
            severity=WARNING,
        )
