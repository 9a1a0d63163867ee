"""What an instruction is: an operation, a pipe, a line of the kernel, and the bytes that it reads and writes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ascendlab.machine import intervals, patterns
from ascendlab.machine.dtypes import Array, DataType
from ascendlab.machine.hardware import GM, PIPES
from ascendlab.machine.intervals import Interval

# Kinds of instruction. Those in DATA move or compute data. A MOVE is between a cube core's own memories.
LOAD, STORE, VECTOR, REDUCE, SCALAR = "load", "store", "vector", "reduce", "scalar"
MOVE, MMAD, SIGNAL, AWAIT = "move", "mmad", "signal", "await"
SET, WAIT, BARRIER, BARRIER_ALL, SYNC_ALL, NOTE = "set", "wait", "barrier", "barrier-all", "sync-all", "note"
DATA = frozenset({LOAD, STORE, VECTOR, REDUCE, SCALAR, MOVE, MMAD})

Event = tuple[int, int]
"""The pipe that sets a flag, and the pipe that waits for it."""


def event_name(event: Event) -> str:
    return f"{PIPES[event[0]]}_{PIPES[event[1]]}"


class Flag:
    """One bit of a core. Pipe `source` raises it, and pipe `target` waits for it and lowers it.

    There is one object for each flag, so they compare by identity.
    """

    __slots__ = ("event", "id", "source", "target")
    _made: ClassVar[dict[tuple[int, int, int], "Flag"]] = {}
    source: int
    target: int
    id: int
    event: Event

    def __new__(cls, source: int, target: int, id: int) -> "Flag":
        if (source, target, id) not in cls._made:
            self = cls._made[source, target, id] = super().__new__(cls)
            self.source, self.target, self.id, self.event = source, target, id, (source, target)
        return cls._made[source, target, id]

    def __reduce__(self) -> tuple[type, tuple[int, int, int]]:
        return Flag, (self.source, self.target, self.id)

    def __repr__(self) -> str:
        return f"{event_name(self.event)} id {self.id}"


@dataclass(frozen=True, eq=False)
class Op:
    """What an instruction does, apart from its operands."""

    name: str
    kind: str
    run: Callable[..., None] | None = None
    """Changes memory: one of the functions in `execute`."""
    compute: Callable[..., Any] | None = None
    """The arithmetic: the sources' values, then the instruction's arguments, give the destination's values."""
    flow: Callable[..., Any] | None = None
    """Says which results are undefined. By default, they are those with an undefined source lane."""
    cycles: tuple[float, float] = (1, 1)
    """Cycles per repeat for 16-bit and 32-bit elements, from Huawei's table of peak rates."""
    symbol: str = ""
    moves: bool = False
    """It passes bits on as they are, so saturation leaves its results alone."""
    auto_synced: bool = True
    """Whether the compiler sees its accesses when it adds flags."""
    cached: bool = True
    """Whether, on pipe S, it reaches GM through the data cache."""
    picks: Callable[..., Array] | None = None
    """If it only reorders elements: from `compute`'s arguments, each result's place in the sources laid end to end."""
    unit_flag: int = 0
    """For an Mmad or a Fixpipe: 2 if it waits for the other on each block of L0C, and 3 if it then hands it over."""
    polls: bool = False
    """Whether it is a library's read of a word that another core sets."""


@dataclass(slots=True, eq=False)
class Span:
    """The bytes of one operand."""

    space: int
    start: int
    end: int
    dtype: DataType
    pattern: patterns.Pattern | None = None
    """Which of the bytes from `start` to `end` it covers, if not all."""
    array: int = -1
    """In GM, which of the launch's arrays it lies in. Addresses count from that array's start."""
    buffer: int = -1
    """Elsewhere, which of the core's buffers it belongs to."""
    legal_range: Interval | None = None
    """The range that the operand may legally touch; set only when it goes outside."""
    bypass: bool = False
    """Whether a GM operand skips the L2 cache."""

    @property
    def count(self) -> int:
        if isinstance(self.pattern, patterns.Lanes):
            return self.pattern.form.active
        if isinstance(self.pattern, patterns.Matrix):
            return self.pattern.rows.length * self.pattern.columns.length
        length = self.pattern.number * self.pattern.length if self.pattern else self.end - self.start
        return length // self.dtype.size

    @property
    def nbytes(self) -> int:
        return self.count * self.dtype.size

    def addresses(self) -> Array:
        """The address of each element, in the order of use."""
        if self.pattern:
            return patterns.offsets(self.pattern) + self.start
        return np.arange(self.start, self.end, self.dtype.size)

    def runs(self) -> list[Interval]:
        """The stretches of bytes that it covers, in order of address."""
        if self.pattern:
            return [(self.start + start, self.start + end) for start, end in patterns.runs(self.pattern)]
        return [(self.start, self.end)] if self.start < self.end else []

    def own_runs(self) -> list[Interval]:
        """`runs`, cut to the legal range."""
        if not self.legal_range:
            return self.runs()
        low, high = self.legal_range
        return [(max(start, low), min(end, high)) for start, end in self.runs() if start < high and end > low]

    def overlaps(self, other: "Span") -> bool:
        if self.start >= other.end or other.start >= self.end or (self.space, self.array) != (other.space, other.array):
            return False
        return bool(intervals.repeated(self.runs() + other.runs()))


@dataclass(slots=True, eq=False)
class Instruction:
    """It never changes once it is issued, so tiles and cores that make the same call may share one object."""

    op: Op
    pipe: int
    site: int
    """Its line of the kernel, as an index into `Trace.sites`."""
    dst: Span | None = None
    """What it writes. A queue call names its whole buffer here, and writes nothing."""
    srcs: tuple[Span, ...] = ()
    """What it reads."""
    args: tuple[Any, ...] = ()
    flag: Flag | None = None
    scratch: Span | None = None
    """A work area that it overwrites too."""

    @property
    def gm(self) -> Span | None:
        """The operand that lies in GM, if there is one."""
        if self.dst and self.dst.space == GM:
            return self.dst
        return self.srcs[0] if self.srcs and self.srcs[0].space == GM else None

    def picked(self, values: list[Array], lanes: Array) -> list[tuple[Span, Array]]:
        """For an operation with `picks`: each source, with its elements that became these lanes of the result."""
        assert self.op.picks
        places, firsts = self.op.picks(*values, *self.args)[lanes], np.cumsum([0, *map(len, values)])
        return [
            (span, places[(places >= first) & (places < end)] - first)
            for span, first, end in zip(self.srcs, firsts, firsts[1:])
        ]


class Who(NamedTuple):
    """One instruction of a launch: a core, and a row of that core's trace."""

    core: int
    row: int
