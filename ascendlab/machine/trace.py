"""What a launch leaves behind: a row for each instruction that a core issued, holding ranges and never values."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from ascendlab.machine import intervals
from ascendlab.machine.dtypes import DataType
from ascendlab.machine.hardware import GM, UB, UNTYPED, Chip, CoreKind, Task
from ascendlab.machine.intervals import Interval
from ascendlab.machine.isa import DATA, LOAD, MMAD, STORE, Flag, Instruction, Span, Who
from ascendlab.machine.sites import Site
from ascendlab.wording import plural, tr

NEVER = -1
"""In `CoreTrace.late`: the instruction was still held when its core stopped."""


@dataclass(slots=True, eq=False)
class Region:
    """The memory given to one queue, one TBuf or one tensor at a fixed address, or borrowed as scratch."""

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
    space: int = UB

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
    """Where the buffer ends, or its memory if that ends first."""
    decoded: dict[Hashable, Any]
    """For the kernel language to keep what it has decoded. Every core's buffer at these addresses shares it."""
    state: str = ALLOCATED
    lease: int = 0
    """Counts allocations. A tensor belongs to one of them."""
    usable: int = 0
    """The lease whose tensors may be used now, or -1."""
    flag: Flag | None = None
    """The flag that the next `deque` or `alloc_tensor` of this buffer waits for."""
    unused_ids: list[int] = field(default_factory=list)
    """Where that flag's id then goes back to."""
    site: int = 0
    """Where its state last changed."""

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


class EmptyCall(NamedTuple):
    """A call of no elements. That is legal, and issues nothing, but it may be why a result is wrong."""

    name: str
    row: int
    """The row that came next."""
    site: int
    dst: Span


@dataclass
class CoreTrace:
    kind: CoreKind
    rows: list[Instruction] = field(default_factory=list)
    """The instructions, in the order in which S issued them."""
    regions: list[Region] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    edges: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """For a row, the pipes that auto-sync or a library call made it wait for."""
    late: dict[int, int] = field(default_factory=dict)
    """For a row that was held behind a wait, the row that let it run, or NEVER. They are in the order of running."""
    empty: list[EmptyCall] = field(default_factory=list)
    callers: list[tuple[int, tuple[int, ...]]] = field(default_factory=list)
    """From each of these rows on, the lines that called the running helper, innermost first."""
    heard: dict[int, tuple[Who, ...]] = field(default_factory=dict)
    """For a row that waited for other cores, their rows that let it go on: sets of a flag, or writes that it polled."""
    follows: dict[int, int] = field(default_factory=dict)
    """For an Mmad or a Fixpipe with a unit flag, the row of the other kind that it follows block by block."""
    halted: bool = False

    def callers_at(self, index: int) -> tuple[int, ...]:
        place = bisect_right(self.callers, index, key=lambda each: each[0])
        return self.callers[place - 1][1] if place else ()

    def call_at(self, index: int) -> Call | None:
        place = bisect_right(self.calls, index, key=lambda call: call.first)
        return self.calls[place - 1] if place and index < self.calls[place - 1].end else None

    def name_at(self, index: int) -> str:
        """A row as the kernel's author knows it: by the library call that issued it, if one did."""
        call = self.call_at(index)
        return call.name if call else self.rows[index].op.name

    @cached_property
    def gm_rows(self) -> list[int]:
        """The rows that read or write GM."""
        copies = {row for row in set(self.rows) if row.op.kind in DATA and row.gm}
        return [index for index, row in enumerate(self.rows) if row in copies]

    @cached_property
    def tiles(self) -> list[int]:
        """The tile of each row. The k-th load from an array starts tile k, and the number follows the data.

        A library call keeps to the latest tile that it has read, although it may also read what earlier ones left.
        """
        counts: dict[tuple[str, int], int] = {}
        held: dict[int, int] = {}
        tiles, latest, of_call = [], 0, -1
        in_calls = {place for call in self.calls for place in range(call.first + 1, min(call.end, len(self.rows)))}
        for place, row in enumerate(self.rows):
            kind, dst = row.op.kind, row.dst
            if place not in in_calls or kind == LOAD:
                of_call = -1
            if kind in DATA:
                for span in row.srcs:
                    if held.get(span.buffer, -1) > of_call:
                        of_call = held[span.buffer]
                tile = of_call
                if tile < 0 and kind in (LOAD, STORE) and (gm := row.gm):
                    tile = counts[kind, gm.array] = counts.get((kind, gm.array), -1) + 1
                if tile >= 0:
                    latest = tile
                    if dst and dst.space != GM:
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
    spelling: Callable[[str], str] | None = None
    """Puts the model's words into the kernel's language, if that is not Python."""
    task: Task = UNTYPED

    def __len__(self) -> int:
        return sum(len(core.rows) for core in self.cores)

    def __repr__(self) -> str:
        return tr(
            "<Trace of {kernel}: {count:,} instructions on {cores}>",
            kernel=self.kernel, count=len(self), cores=plural(len(self.cores), "core"),
        )  # fmt: skip

    def core(self, index: int) -> CoreTrace:
        if not isinstance(index, int | np.integer) or not 0 <= index < len(self.cores):
            raise ValueError(
                tr(
                    "This run has cores 0 to {count}, so there is no core {index!r}.",
                    count=len(self.cores) - 1,
                    index=index,
                )
            )
        return self.cores[index]

    def at(self, who: Who) -> Instruction:
        return self.cores[who.core].rows[who.row]

    def group_of(self, core: int) -> range:
        """The cores of a core's block."""
        size = self.task.cubes + self.task.vectors
        return range(core - core % size, core - core % size + size)

    def block_index(self, core: int) -> int:
        """A core's number among those of its kind."""
        group, place = divmod(core, self.task.cubes + self.task.vectors)
        return group if place < self.task.cubes else group * self.task.vectors + place - self.task.cubes

    def core_name(self, core: int) -> str:
        """ "core 3", or in a launch with cube cores "cube core 1" and "vector core 2"."""
        if self.task.cubes:
            return f"{self.cores[core].kind.noun} {self.block_index(core)}"
        return tr("core {core}", core=core)

    @property
    def cores_at_once(self) -> int:
        """How many of the launch's cores the chip runs side by side."""
        return min(len(self.cores), self.cores[0].kind.cores * len(self.group_of(0)))

    @cached_property
    def twins(self) -> list[int]:
        """For each core, the first core of the same shape. What holds for one's rows holds for the other's.

        Cores of one shape issue the same instructions, apart from scalar operands and from where in an array they work.
        """
        if len(self.cores) == 1:
            return [0]
        numbers: dict[Hashable, int] = {}
        number_of = cache(lambda instruction: numbers.setdefault(_shape(instruction), len(numbers)))
        firsts: dict[Hashable, int] = {}
        shapes = (
            (
                core.kind,
                *map(number_of, core.rows),
                *core.heard,
                *(tuple(each.items()) for each in (core.edges, core.late)),
            )
            for core in self.cores
        )
        return [firsts.setdefault(shape, index) for index, shape in enumerate(shapes)]

    @cached_property
    def _transfers(self) -> dict[tuple[int, bool], list[tuple[int, int, Span]]]:
        found: dict[tuple[int, bool], list[tuple[int, int, Span]]] = {}
        for number, (core, twin) in enumerate(zip(self.cores, self.twins)):
            for index in self.cores[twin].gm_rows:
                if span := core.rows[index].gm:
                    found.setdefault((span.array, span is core.rows[index].dst), []).append((number, index, span))
        return found

    def transfers(self, array: int, written: bool) -> Iterator[tuple[int, int, Span]]:
        """(core, row, span) for each write or each read of a GM array."""
        return iter(self._transfers.get((array, written), ()))

    def untouched(self, array: int, written: bool) -> list[Interval]:
        """The bytes of a GM array that no core wrote, or that none read."""
        touched = (run for _, _, span in self.transfers(array, written) for run in span.runs())
        return intervals.gaps(touched, self.arrays[array].nbytes)


def _shape(row: Instruction) -> Hashable:
    if row.op.kind not in DATA:
        return row.op, row.pipe, row.flag, row.args
    if not (gm := row.gm):
        return row.op, row.pipe, row.dst, row.srcs, row.op.kind == MMAD and row.args
    return row.op, row.pipe, row.srcs if gm is row.dst else row.dst, gm.array, gm.end - gm.start, gm.pattern
