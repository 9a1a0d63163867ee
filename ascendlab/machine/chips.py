"""The chips that can be modelled. Figures are from Huawei's CANN platform files and Ascend C guide."""

from dataclasses import dataclass

BLOCK = 32
"""Bytes in a block, the unit of every UB address and of `data_copy`."""
REPEAT = 256
"""Bytes that a vector instruction handles in one repeat."""
CACHE_LINE = 64
"""Bytes in a line of the scalar pipe's data cache."""
EVENT_IDS = 8
MAX_BUFFERS = 64
MAX_CORES = 65_535


@dataclass(frozen=True)
class Chip:
    """An Atlas A2 chip, as its vector cores see it."""

    name: str = "910B3"
    vector_cores: int = 40
    clock_mhz: float = 1800
    ub_bytes: int = 196_608
    l2_bytes: int = 192 * 2**20

    def __post_init__(self) -> None:
        if self.vector_cores < 1 or self.clock_mhz <= 0 or self.ub_bytes < BLOCK or self.l2_bytes < 0:
            raise ValueError(f"A chip needs at least one core, a positive clock and some UB, unlike {self}.")

    @property
    def host_ub_bytes(self) -> int:
        """The UB size that host tiling code is told."""
        return self.ub_bytes - 256

    @property
    def stack_end(self) -> int:
        """Where the free UB that library calls borrow ends."""
        return self.ub_bytes - 128

    @property
    def reserved_start(self) -> int:
        """Where the 8 KiB that `select` and a few other calls overwrite begins."""
        return self.ub_bytes - 8192

    @staticmethod
    def named(name: str) -> "Chip":
        """The chip called `name`, such as "910B3" or "Ascend910B3"."""
        short = str(name).upper().removeprefix("ASCEND").replace("_", "-")
        if short not in _CORES_AND_CLOCK:
            raise ValueError(f"The chip {name!r} is not modelled; choose one of {', '.join(_CORES_AND_CLOCK)}.")
        return Chip(short, *_CORES_AND_CLOCK[short])


_CORES_AND_CLOCK = {
    "910B1": (48, 1850),
    "910B2": (48, 1800),
    "910B2C": (48, 1800),
    "910B3": (40, 1800),
    "910B4": (40, 1500),
    "910B4-1": (40, 1500),
}


def round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit
