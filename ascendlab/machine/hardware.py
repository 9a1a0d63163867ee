"""What a chip is made of, as tables. Figures are from Huawei's CANN platform files and Ascend C guide."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

from ascendlab.wording import commas, later, plural, tr

BLOCK = 32
"""Bytes in a block, the unit of every UB address and of `data_copy`."""
REPEAT = 256
"""Bytes that a vector instruction handles in one repeat."""
FRACTAL = 512
"""Bytes in a fractal: 16 rows of one block. It is the unit of the cube's operands."""
CACHE_LINE = 64
"""Bytes in a line of the scalar pipe's data cache."""
EVENT_IDS = 8
CROSS_CORE_IDS, CROSS_CORE_COUNT = 16, 15
"""A core has 16 counters for flags from other cores, and each counts to 15."""
MAX_BUFFERS = 64
MAX_CORES = 65_535
SYSTEM_WORKSPACE = 16 * 2**20
"""Bytes at the start of a launch's workspace that belong to Ascend C's library."""
SYSTEM_CLOCK_MHZ = 50

PIPES = ("S", "V", "MTE2", "MTE3", "MTE1", "M", "FIX")
"""A pipe is its place in this table. S issues every instruction, and the other pipes work beside it."""
S, V, MTE2, MTE3, MTE1, M, FIX = range(len(PIPES))


class Space(NamedTuple):
    """A memory. All cores share GM, and each core has its own copy of the others."""

    key: str
    nbytes: int

    @property
    def name(self) -> str:
        return str(_SPACE_NAMES.get(self.key, self.key))


_SPACE_NAMES = {
    each.message: each for each in (later("the bias table"), later("the compare mask"), later("the fixpipe buffer"))
}


GM, UB, L1, L0A, L0B, L0C, BIAS, CMPMASK, FIXBUF = range(9)
"""A space is its place in `Chip.spaces`."""


class Route(NamedTuple):
    """A path from one space to another, and the pipe that moves data along it."""

    source: int
    target: int
    pipe: int


class CoreKind(NamedTuple):
    name: str
    cores: int
    """How many of them the chip has."""
    pipes: tuple[int, ...]
    spaces: tuple[int, ...]
    """Its own memories."""
    auto_synced: frozenset[tuple[int, int]]
    """The pairs of pipes whose conflicting accesses the compiler's auto-sync puts in order."""

    @property
    def noun(self) -> str:
        return tr("cube core") if self.name == "cube" else tr("vector core")

    def amount(self, count: int) -> str:
        return plural(count, "cube core") if self.name == "cube" else plural(count, "vector core")


class Task(NamedTuple):
    """The cores of each block of a launch. Together they are a group, and the cube core comes first."""

    cubes: int = 0
    vectors: int = 1
    signals: bool = True
    """Whether its cores can set flags for one another."""
    name: str = ""
    """Its key in `TASKS`, if the kernel has chosen one."""

    @property
    def kinds(self) -> list[str]:
        return ["cube"] * self.cubes + ["vector"] * self.vectors


UNTYPED = Task()
"""The task of a kernel that names no type: one vector core to a block."""
TASKS = {
    name: Task(cubes, vectors, name.startswith("MIX"), name)
    for name, (cubes, vectors) in {
        "AIV_ONLY": (0, 1), "AIC_ONLY": (1, 0), "MIX_AIV_HARD_SYNC": (0, 1), "MIX_AIC_HARD_SYNC": (1, 0),
        "MIX_AIV_1_0": (0, 1), "MIX_AIC_1_0": (1, 0), "MIX_AIC_1_1": (1, 1), "MIX_AIC_1_2": (1, 2),
    }.items()
}  # fmt: skip


@dataclass(frozen=True)
class Chip:
    """An Atlas A2 chip."""

    name: str = "910B3"
    vector_cores: int = 40
    clock_mhz: float = 1800
    ub_bytes: int = 196_608
    l2_bytes: int = 192 * 2**20

    pipes: ClassVar[tuple[str, ...]] = PIPES
    workspace_bytes: ClassVar[int] = SYSTEM_WORKSPACE
    routes: ClassVar[tuple[Route, ...]] = (
        Route(GM, UB, MTE2), Route(UB, UB, V), Route(UB, GM, MTE3),
        Route(GM, L1, MTE2), Route(GM, L0A, MTE2), Route(GM, L0B, MTE2), Route(L1, GM, MTE3),
        Route(L1, L0A, MTE1), Route(L1, L0B, MTE1), Route(L1, BIAS, MTE1), Route(L1, FIXBUF, FIX),
        Route(L0A, L0C, M), Route(L0B, L0C, M), Route(BIAS, L0C, M),
        Route(L0C, L1, FIX), Route(L0C, GM, FIX),
    )  # fmt: skip

    def __post_init__(self) -> None:
        if self.vector_cores < 1 or self.clock_mhz <= 0 or self.ub_bytes < BLOCK or self.l2_bytes < 0:
            raise ValueError(
                tr("A chip needs at least one core, a positive clock and some UB, unlike {self}.", self=self)
            )

    @cached_property
    def spaces(self) -> tuple[Space, ...]:
        return (
            Space("GM", 0),  # as large as the launch's arrays
            Space("UB", self.ub_bytes),
            Space("L1", 524_288),
            Space("L0A", 65_536),
            Space("L0B", 65_536),
            Space("L0C", 131_072),
            Space("the bias table", 1024),
            Space("the compare mask", 16),  # a register, which holds data and so has marks like a memory
            Space("the fixpipe buffer", 2048),
        )

    @cached_property
    def kinds(self) -> dict[str, CoreKind]:
        with_scalar = {pair for pipe in (V, MTE2, MTE3) for pair in ((S, pipe), (pipe, S))}
        auto_synced = frozenset({(V, V), *with_scalar})
        vector = CoreKind("vector", self.vector_cores, (S, V, MTE2, MTE3), (UB, CMPMASK), auto_synced)
        cube_pipes, cube_spaces = (S, MTE2, MTE3, MTE1, M, FIX), (L1, L0A, L0B, L0C, BIAS, FIXBUF)
        cube = CoreKind("cube", self.cube_cores, cube_pipes, cube_spaces, frozenset())
        return {kind.name: kind for kind in (vector, cube)}

    @cached_property
    def pipes_by_route(self) -> dict[tuple[int, int], int]:
        return {(each.source, each.target): each.pipe for each in self.routes}

    @property
    def cube_cores(self) -> int:
        return max(self.vector_cores // 2, 1)

    @property
    def usable_ub_bytes(self) -> int:
        """The UB that a kernel may use. Ascend C reserves the rest: 8 KiB for calls such as `select`, and 256 bytes."""
        return max(self.ub_bytes - 8192 - 256, 0)

    @property
    def host_ub_bytes(self) -> int:
        """The UB size that host tiling code is told. It includes the reserved 8 KiB."""
        return self.ub_bytes - 256

    @property
    def stack_end(self) -> int:
        """How far a library call that is given no scratch tensor can reach, into the reserved part."""
        return self.ub_bytes - 128

    @property
    def reserved_start(self) -> int:
        """Where the 8 KiB that `select` and a few other calls overwrite begins."""
        return self.ub_bytes - 8192

    @staticmethod
    def named(name: str) -> "Chip":
        """The chip called `name`, such as "910B3" or "Ascend910B3"."""
        short = str(name).upper().removeprefix("ASCEND").replace("_", "-")
        if short not in _MODELS:
            raise ValueError(
                tr(
                    "The chip {name!r} is not modelled; choose one of {models}.",
                    name=name,
                    models=commas(list(_MODELS)),
                )
            )
        cores, clock_mhz, l2_mib = _MODELS[short]
        return Chip(short, cores, clock_mhz, l2_bytes=l2_mib * 2**20)


_MODELS = {
    "910B1": (48, 1850, 192), "910B2": (48, 1800, 192), "910B2C": (48, 1800, 192),
    "910B3": (40, 1800, 192), "910B4": (40, 1500, 96), "910B4-1": (40, 1500, 168),
}  # fmt: skip
"""Vector cores, the clock in MHz, and L2 in MiB."""
