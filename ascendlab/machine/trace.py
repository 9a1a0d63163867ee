"""What a launch leaves behind: one row per instruction, holding ranges and never values."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ascendlab.machine import intervals, patterns
from ascendlab.machine.chips import Chip
from ascendlab.machine.dtypes import Array, DataType
from ascendlab.machine.intervals import Interval
from ascendlab.machine.sites import Site

S, V, MTE2, MTE3 = range(4)
PIPES = ("S", "V", "MTE2", "MTE3")
UB = -1
"""Stands where a span would otherwise name a GM array."""
NO_FLAG = -1

# Kinds of instruction. The first five move or compute data.
LOAD, STORE, VECTOR, REDUCE, SCALAR = "load", "store", "vector", "reduce", "scalar"
SET, WAIT, BARRIER, BARRIER_ALL, SYNC_ALL, NOTE = "set", "wait", "barrier", "barrier-all", "sync-all", "note"
DATA = frozenset({LOAD, STORE, VECTOR, REDUCE, SCALAR})


def event_of(setter: int, waiter: int) -> int:
    """An event is a pair of pipes, and a flag is an event with an id: `event + 16 * id`."""
    return setter * 4 + waiter


def event_name(flag: int) -> str:
    return f"{PIPES[flag >> 2 & 3]}_{PIPES[flag & 3]}"


def flag_name(flag: int) -> str:
    return f"{event_name(flag)} id {flag >> 4}"


@dataclass(frozen=True, eq=False)
class Op:
    """What an instruction does, apart from its operands."""

    name: str
    kind: str
    run: Callable[..., None] | None = None
    """Changes memory: one of the functions in `execute`."""
    compute: Callable[..., Any] | None = None
    """The arithmetic: the sources' values, then the row's arguments, give the destination's values."""
    flow: Callable[..., Any] | None = None
    """Which results are undefined, if not simply those with an undefined source lane."""
    cycles: tuple[float, float] = (1, 1)
    """Cycles per repeat for 16-bit and 32-bit elements, from Huawei's table of peak rates."""
    symbol: str = ""


@dataclass(slots=True, eq=False)
class Span:
    """The bytes of one operand."""

    array: int
    start: int
    end: int
    dtype: DataType
    buffer: int = -1
    pattern: patterns.Pattern | None = None
    window: Interval | None = None
    """Set if the operand strays: the bytes that it had a right to."""
    bypass: bool = False
    """Whether a GM operand goes round L2."""

    @property
    def count(self) -> int:
        if isinstance(self.pattern, patterns.Lanes):
            return self.pattern.form.active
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
        if self.pattern:
            return [(self.start + start, self.start + end) for start, end in patterns.runs(self.pattern)]
        return [(self.start, self.end)] if self.start < self.end else []

    def own_runs(self) -> list[Interval]:
        """`runs` without what strays."""
        if not self.window:
            return self.runs()
        low, high = self.window
        return [(max(start, low), min(end, high)) for start, end in self.runs() if start < high and end > low]

    def overlaps(self, other: "Span") -> bool:
        if self.array != other.array or self.start >= other.end or other.start >= self.end:
            return False
        return bool(intervals.repeated(self.runs() + other.runs()))


@dataclass(slots=True, eq=False)
class Row:
    """One instruction. A queue call's `dst` is its whole buffer."""

    op: Op
    pipe: int
    site: int
    dst: Span | None = None
    srcs: tuple[Span, ...] = ()
    args: tuple[Any, ...] = ()
    flag: int = NO_FLAG

    @property
    def gm(self) -> Span | None:
        """The operand that lies in GM, if a data instruction has one."""
        if self.dst and self.dst.array != UB:
            return self.dst
        return self.srcs[0] if self.srcs and self.srcs[0].array != UB else None


@dataclass(slots=True, eq=False)
class Region:
    """The UB given to one queue, one TBuf or one tensor at a fixed address, or borrowed as scratch."""

    kind: str
    """"queue", "tbuf", "fixed" or "scratch"."""
    position: str
    site: int
    start: int
    buffer_bytes: int
    buffers: int
    name: str = ""
    asked_bytes: int = 0
    dtype: DataType | None = None
    """The type that its tensors were last given."""
    retired: bool = False
    """Whether its TPipe has taken it back."""
    misused: bool = False
    """Whether one of its tensors was used at the wrong time, which also explains the races on it."""

    @property
    def end(self) -> int:
        return self.start + self.buffer_bytes * self.buffers


FREE, ALLOCATED, QUEUED, DEQUEUED = "free", "allocated", "queued", "dequeued"


@dataclass(slots=True, eq=False)
class Buffer:
    region: Region
    slot: int
    span: Span
    limit: int
    """Where the buffer ends, or the chip's UB if that ends first."""
    latest: Span
    """The last operand in it, which is likely to be the next as well."""
    state: str = ALLOCATED
    lease: int = 0
    """Counts allocations. A tensor belongs to one of them."""
    usable: int = 0
    """The lease whose tensors may be used now, or -1."""
    flag: int = NO_FLAG
    """The flag that the next `deque` or `alloc_tensor` of this buffer waits for."""
    site: int = 0
    """Where its state last changed."""
    rows: dict[Op, Row] = field(default_factory=dict)
    """Its latest row for each queue call."""

    @property
    def name(self) -> str:
        return f"{self.region.name} #{self.slot}" if self.region.buffers > 1 else self.region.name


@dataclass
class Call:
    """A library call, which issued the rows from `first` up to `end`."""

    name: str
    first: int
    end: int = 0
    scratch_bytes: int = 0
    """What it was offered."""
    passes: int = 0
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass
class CoreTrace:
    rows: list[Row] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    edges: dict[int, set[int]] = field(default_factory=dict)
    """For a row, the pipes that auto-sync or a library call made it wait for."""
    late: dict[int, int] = field(default_factory=dict)
    """For a row that was held, the row whose issue let it run, in the order of running; -1 if none did."""
    halted: bool = False

    def call_at(self, index: int) -> Call | None:
        place = bisect_right(self.calls, index, key=lambda call: call.first)
        return self.calls[place - 1] if place and index < self.calls[place - 1].end else None

    def name_at(self, index: int) -> str:
        """A row as the kernel's author knows it: by the library call that issued it, if one did."""
        call = self.call_at(index)
        return call.name if call else self.rows[index].op.name

    @cached_property
    def tiles(self) -> list[int]:
        """The tile of each row. The k-th load from an array starts tile k, and the number follows the data."""
        counts: dict[tuple[str, int], int] = {}
        held: dict[int, int] = {}
        tiles, latest = [], 0
        for row in self.rows:
            kind, dst = row.op.kind, row.dst
            if kind in DATA:
                tile = max([held.get(span.buffer, -1) for span in row.srcs], default=-1)
                if tile < 0 and kind in (LOAD, STORE) and (gm := row.gm):
                    tile = counts[kind, gm.array] = counts.get((kind, gm.array), -1) + 1
                if tile >= 0:
                    latest = tile
                    if dst and dst.array == UB:
                        held[dst.buffer] = tile
            tiles.append(latest)
        return tiles


@dataclass
class ArrayInfo:
    """One allocation in GM."""

    names: list[str]
    dtype: DataType
    shape: tuple[int, ...]
    nbytes: int
    address: int
    read: bool = False
    written: bool = False

    @property
    def name(self) -> str:
        return self.names[0]

    def slices(self, byte_ranges: list[Interval]) -> str:
        return intervals.slices(self.name, intervals.in_elements(byte_ranges, self.dtype.size))


@dataclass(repr=False)
class Trace:
    """Everything that a launch did."""

    kernel: str
    chip: Chip
    warm: bool
    arrays: list[ArrayInfo]
    sites: list[Site]
    cores: list[CoreTrace]
    turns: list[tuple[int, int]] = field(default_factory=list)
    """The order in which the model ran the cores: (core, the row that its turn stopped before)."""
    inputs: list[bytes] | None = None
    """The arrays as they were before the launch, if they were small enough to keep."""

    def __len__(self) -> int:
        return sum(len(core.rows) for core in self.cores)

    def __repr__(self) -> str:
        return f"<Trace of {self.kernel}: {len(self):,} instructions on {intervals.plural(len(self.cores), 'core')}>"

    def core(self, index: int) -> CoreTrace:
        if not isinstance(index, int | np.integer) or not 0 <= index < len(self.cores):
            raise ValueError(f"This run has cores 0 to {len(self.cores) - 1}, so there is no core {index!r}.")
        return self.cores[index]

    @cached_property
    def _transfers(self) -> dict[tuple[int, bool], list[tuple[int, int, Span]]]:
        found: dict[tuple[int, bool], list[tuple[int, int, Span]]] = {}
        for number, core in enumerate(self.cores):
            for index, row in enumerate(core.rows):
                if row.op.kind in DATA and (span := row.gm):
                    found.setdefault((span.array, span is row.dst), []).append((number, index, span))
        return found

    def transfers(self, array: int, written: bool) -> Iterator[tuple[int, int, Span]]:
        """(core, row, span) for each write or each read of a GM array."""
        return iter(self._transfers.get((array, written), ()))

    def untouched(self, array: int, written: bool) -> list[Interval]:
        """The bytes of a GM array that no core wrote, or that none read."""
        touched = (run for _, _, span in self.transfers(array, written) for run in span.runs())
        return intervals.gaps(touched, self.arrays[array].nbytes)
