"""The settings that launches run under."""

import operator
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from ascendlab.machine.checks.runaway import INSTRUCTION_LIMIT
from ascendlab.machine.hardware import Chip
from ascendlab.wording import tr

if TYPE_CHECKING:
    from ascendlab.launch.run import Run

_open: ContextVar[tuple["Device", ...]] = ContextVar("devices", default=())


class Device:
    """A context manager for the launches inside it.

    `strict` makes a launch with an error raise `KernelError`. `auto_sync` is the compiler's automatic ordering of V
    against V and of S against the rest. `warm` means repeated launches on data already in L2, and changes only the time
    estimate. A launch stops after `instruction_limit` instructions, counted over all its cores.
    """

    def __init__(
        self, chip: str | Chip = "910B3", *, strict: bool = True, auto_sync: bool = True, warm: bool = False,
        instruction_limit: int = INSTRUCTION_LIMIT,
    ) -> None:  # fmt: skip
        self.chip = chip if isinstance(chip, Chip) else Chip.named(chip)
        self.strict, self.auto_sync, self.warm = strict, auto_sync, warm
        self.instruction_limit = operator.index(instruction_limit)
        if self.instruction_limit < 1:
            raise ValueError(
                tr(
                    "instruction_limit must be at least 1, not {instruction_limit}.",
                    instruction_limit=instruction_limit,
                )
            )
        self.on_run: Callable[[Run], None] | None = None
        """Called with each finished run, of this device or of one opened inside it."""

    @staticmethod
    def current() -> "Device":
        """The innermost open device, or else the default one."""
        devices = _open.get()
        return devices[-1] if devices else Device()

    @staticmethod
    def announce(run: "Run") -> None:
        for device in _open.get():
            if device.on_run:
                device.on_run(run)

    def but(self, **changes: Any) -> "Device":
        """A device like this one, with some settings changed."""
        names = ("chip", "strict", "auto_sync", "warm", "instruction_limit")
        return Device(**{name: getattr(self, name) for name in names} | changes)

    def replace_current(self) -> None:
        """Take the place of the innermost open device until its block ends, or of the default one for good."""
        self.on_run = Device.current().on_run
        _open.set((*_open.get()[:-1], self))

    def __enter__(self) -> "Device":
        _open.set((*_open.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _open.set(_open.get()[:-1])

    def __repr__(self) -> str:
        return f"Device({self.chip.name!r}, strict={self.strict}, auto_sync={self.auto_sync}, warm={self.warm})"
