"""Follow one output element back through the trace, to the input elements that it was computed from."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ascendlab.machine import patterns
from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import UB
from ascendlab.machine.isa import DATA, LOAD, REDUCE, SCALAR, Instruction, Span
from ascendlab.machine.trace import CoreTrace

_MOST_ROWS = 20_000
_FILLS = ("duplicate", "set_value")


@dataclass
class Provenance:
    inputs: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By array, the indexes of the elements."""
    reductions: list[tuple[int, int | None]] = field(default_factory=list)
    """Each reduction on the way, latest first: its row, and the repeat if the result came from a single one."""
    padding: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    """For a reduction's row, how many of its lanes held padding."""
    scalars: set[int] = field(default_factory=set)
    """The `get_value` rows whose results were probably operands on the way."""


def follow(core: CoreTrace, index: int, lanes: Array) -> Provenance:
    """Where some lanes of row `index` came from."""
    found, tracked = Provenance(), _Wanted()
    _pass_to_sources(core, index, lanes, -1, tracked, found)
    for earlier in range(index - 1, max(index - _MOST_ROWS, -1), -1):
        row = core.rows[earlier]
        if not tracked.by_reduction:
            break
        if row.op.kind in DATA and row.dst and row.dst.space == UB:
            for reduction, written in tracked.take(row.dst):
                _pass_to_sources(core, earlier, written, reduction, tracked, found)
    for (reduction, buffer), count in tracked.filled.items():
        if (reduction, buffer) in tracked.loaded:  # a constant beside the data is padding; elsewhere it is an operand
            found.padding[reduction] += count
    return found


class _Wanted:
    """The UB addresses whose writers are sought, grouped by the nearest reduction that they feed (or -1)."""

    def __init__(self) -> None:
        self.by_reduction: dict[int, Array] = {}
        self.loaded: set[tuple[int, int]] = set()
        """(reduction, buffer) where the trail ended in data, and below, in how many lanes of a constant."""
        self.filled: dict[tuple[int, int], int] = defaultdict(int)

    def add(self, reduction: int, addresses: Array) -> None:
        self.by_reduction[reduction] = np.union1d(self.by_reduction.get(reduction, addresses), addresses)

    def take(self, span: Span) -> list[tuple[int, Array]]:
        """The lanes of `span` that write wanted addresses, which are then no longer wanted."""
        taken = []
        for reduction, wanted in list(self.by_reduction.items()):
            if len(wanted) and wanted[0] < span.end and wanted[-1] >= span.start:
                addresses = span.addresses()
                lanes = np.flatnonzero(np.isin(addresses, wanted))
                self.by_reduction[reduction] = np.setdiff1d(wanted, addresses)
                taken += [(reduction, lanes)] if len(lanes) else []
            if not len(self.by_reduction[reduction]):
                del self.by_reduction[reduction]
        return taken


def _pass_to_sources(
    core: CoreTrace, index: int, lanes: Array, reduction: int, tracked: _Wanted, found: Provenance
) -> None:
    row = core.rows[index]
    if row.op.kind == LOAD:
        lanes, padded = _loaded_lanes(row, lanes)
        found.padding[reduction] += padded
        if row.dst:
            tracked.loaded.add((reduction, row.dst.buffer))
        found.inputs[row.srcs[0].array].update((row.srcs[0].addresses()[lanes] // row.srcs[0].dtype.size).tolist())
        return
    if any(isinstance(argument, np.floating) for argument in row.args):
        reads = [i for i in range(index - 1, max(index - 8, -1), -1) if core.rows[i].op.name == "get_value"]
        found.scalars.update(reads)
        if row.dst and row.op.name == "set_value" and reads:
            tracked.loaded.add((reduction, row.dst.buffer))
        elif row.dst and row.op.name in _FILLS and np.isfinite(row.args[0]):
            tracked.filled[reduction, row.dst.buffer] += len(lanes)
    if row.op.kind == REDUCE:
        lanes, reduction = _reduced_lanes(row, lanes), index
        form = row.args[0].form
        repeats = np.unique(patterns.positions(form)[lanes] // form.width)
        found.reductions.append((index, int(repeats[0]) if len(repeats) == 1 < form.repeats else None))
    for span in row.srcs:
        own = lanes
        if row.dst and row.op.kind not in (REDUCE, SCALAR) and span.count != row.dst.count:
            own = lanes * span.count // row.dst.count
        if span.space == UB and row.op.name != "gather":
            tracked.add(reduction, span.addresses()[own])


def _loaded_lanes(row: Instruction, lanes: Array) -> tuple[Array, int]:
    """The source lanes behind some lanes of a load's destination, and how many of those are padding."""
    src, dst = row.srcs[0], row.dst
    assert dst
    rows = dst.pattern.number if isinstance(dst.pattern, patterns.Rows) else 1
    length, left = src.count // rows, row.args[0] if row.args else 0
    which, column = np.divmod(lanes, dst.count // rows)
    real = (column >= left) & (column < left + length)
    return (which * length + column - left)[real], int((~real).sum())


def _reduced_lanes(row: Instruction, results: Array) -> Array:
    grouping: patterns.Grouping = row.args[0]
    active = patterns.positions(grouping.form)
    if not grouping.lanes:
        return np.arange(len(active))
    group = np.unique(active // grouping.lanes, return_inverse=True)[1]
    return np.flatnonzero(np.isin(group, results // len(grouping.layout)))
