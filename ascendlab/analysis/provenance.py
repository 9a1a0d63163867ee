"""Follow one output element back through the trace, to the input elements that it was computed from."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ascendlab.analysis import replay
from ascendlab.machine import patterns
from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import GM, L0C
from ascendlab.machine.isa import DATA, LOAD, MMAD, REDUCE, Instruction, Span, Who
from ascendlab.machine.trace import Trace

_MOST_STEPS = 5_000
_FILLS = ("duplicate", "set_value")
_COMPARISONS = ("compare", "compare_scalar")
BITWISE = ("bitwise_not", "bitwise_and", "bitwise_or", "shift_left", "shift_right")


class Need(NamedTuple):
    """Bytes that an instruction on the way has read, and whose writers are sought."""

    reader: Who
    span: Span
    addresses: Array
    bits: Array
    """For each address, a mask of the bits that matter. Only a `select` needs less than a whole byte."""
    reduction: Who | None
    """The nearest reduction that they feed."""


class Step(NamedTuple):
    """An instruction on the way, with the lanes of its result that went on."""

    who: Who
    lanes: Array
    need: Need | None
    """The read that led here. The final store has none."""


@dataclass
class Provenance:
    steps: list[Step] = field(default_factory=list)
    """Latest first."""
    inputs: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By array, the indexes of the elements that the launch was given."""
    reductions: list[tuple[Who, int | None]] = field(default_factory=list)
    """Each reduction on the way, latest first, with the repeat if the result came from a single one."""
    padding: dict[Who | None, int] = field(default_factory=lambda: defaultdict(int))
    """For a reduction, how many of its lanes held padding."""
    scalars: set[Who] = field(default_factory=set)
    """The `get_value` rows whose results were probably operands on the way."""
    passed_over: list[tuple[Who, Need]] = field(default_factory=list)
    """Instructions that wrote part of an operand before it was read, and left out bytes that were needed."""
    cut_short: bool = False


def follow(trace: Trace, start: Who, lanes: Array) -> Provenance:
    """Where some lanes of one instruction came from."""
    return _Walk(trace, start).back(lanes)


class _Walk:
    def __init__(self, trace: Trace, start: Who) -> None:
        self._trace, self._start, self._found = trace, start, Provenance()
        self._needs: list[Need] = []
        self._loaded: set[tuple[Who | None, int, int]] = set()
        """(reduction, core, buffer) where the trail ended in data, and below, in how many lanes of a constant."""
        self._filled: dict[tuple[Who | None, int, int], int] = defaultdict(int)
        self._earlier = self._rows_before()
        choosing = [who for who in self._earlier if _choosers(trace.at(who))]
        self._choices = {
            who: [memory.read(span).copy() for span in _choosers(trace.at(who))]
            for who, memory in replay.before(trace, choosing)
        }

    def _rows_before(self) -> list[Who]:
        """Latest first. Other cores matter only if they wrote an array that this launch also reads."""
        trace, start = self._trace, self._start
        others = any(array.read and array.written for array in trace.arrays)
        rows: list[Who] = []
        for who in replay.order(trace, None if others else start.core):
            if who == start:
                break
            if trace.at(who).op.kind in DATA and trace.at(who).dst:
                rows.append(who)
        return rows[::-1]

    def back(self, lanes: Array) -> Provenance:
        found = self._found
        self._visit(Step(self._start, lanes, None), np.full(len(lanes), 255, np.uint8))
        for who in self._earlier:
            found.cut_short = len(found.steps) > _MOST_STEPS
            if not self._needs or found.cut_short:
                break
            needs, self._needs = self._needs, []
            for need in needs:
                self._try(who, need)
        for need in self._needs:
            if need.span.space == GM:
                size = self._trace.arrays[need.span.array].dtype.size
                found.inputs[need.span.array].update((need.addresses // size).tolist())
        for place, count in self._filled.items():
            if place in self._loaded:  # a constant beside the data is padding; elsewhere it is an operand
                found.padding[place[0]] += count
        return found

    def _try(self, who: Who, need: Need) -> None:
        """Give a need the bytes that this row wrote, and keep the rest for earlier rows."""
        dst, span = self._trace.at(who).dst, need.span
        assert dst
        same_memory = (dst.space, dst.array) == (span.space, span.array) and (
            dst.space == GM or who.core == need.reader.core
        )
        if not same_memory or dst.end <= span.start or span.end <= dst.start:
            return self._needs.append(need)
        starts = dst.addresses()
        order = np.argsort(starts, kind="stable")
        lanes = order[np.maximum(np.searchsorted(starts[order], need.addresses, "right") - 1, 0)]
        written = (starts[lanes] <= need.addresses) & (need.addresses < starts[lanes] + dst.dtype.size)
        if not written.all():
            self._needs.append(need._replace(addresses=need.addresses[~written], bits=need.bits[~written]))
            if dst.space != GM:
                self._found.passed_over.append((who, self._needs[-1]))
        if written.any():
            within = need.addresses[written] - starts[lanes[written]]
            taken = need._replace(addresses=need.addresses[written], bits=need.bits[written])
            self._visit(Step(who, np.unique(lanes[written]), taken), taken.bits, lanes[written], within)

    def _visit(self, step: Step, bits: Array, lanes: Array | None = None, within: Array | None = None) -> None:
        """Note a step, and need its sources. `lanes` and `within` say where each needed byte lies in its result."""
        who, found, row = step.who, self._found, self._trace.at(step.who)
        reduction = step.need.reduction if step.need else None
        found.steps.append(step)
        self._note_scalars(row, step, reduction)
        if row.op.name in BITWISE[:3] and lanes is not None:  # each bit stays where it is
            for span in row.srcs:
                self._add(Need(who, span, span.addresses()[lanes] + within, bits, reduction))
            return
        own = step.lanes
        if row.op.name in _COMPARISONS and lanes is not None:
            own = compared_lanes(row, lanes, bits)
        elif row.op.kind == LOAD and row.dst:
            own, padded = loaded_lanes(row, own)
            found.padding[reduction] += padded
            self._loaded.add((reduction, who.core, row.dst.buffer))
        elif row.op.kind == REDUCE:
            own, reduction, form = reduced_lanes(row, own), who, row.args[0].form
            repeats = np.unique(patterns.positions(form)[own] // form.width)
            found.reductions.append((who, int(repeats[0]) if len(repeats) == 1 < form.repeats else None))
        for span, used, mask in self._sources(who, own):
            addresses = (span.addresses()[used][:, None] + np.arange(span.dtype.size)).ravel()
            self._add(Need(who, span, addresses, np.broadcast_to(mask, addresses.shape).astype(np.uint8), reduction))

    def _sources(self, who: Who, lanes: Array) -> list[tuple[Span, Array, Array | int]]:
        """Each source that gave something to these lanes, with its own lanes and the bits of each."""
        row, values = self._trace.at(who), self._choices.get(who)
        if row.op.picks:
            return [(span, own, 255) for span, own in row.picked(values, lanes)] if values else []
        if row.op.kind == MMAD or (row.srcs and row.srcs[0].space == L0C):
            return [(span, own, 255) for span, own in zip((*row.srcs, row.dst), _matrix_lanes(row, lanes)) if span]
        choice = values[0] if values else None
        if row.op.name == "gather":
            src, offsets = row.srcs
            picked = [] if choice is None else (choice[lanes].astype(int) + row.args[0]) // src.dtype.size
            return [(src, np.clip(picked, 0, src.count - 1).astype(int), 255)]
        if _choosers(row):
            packed, *both = row.srcs
            form, reuses_bits = row.args[-2], row.args[-1] == 0
            places = patterns.positions(form)[lanes] % (form.width if reuses_bits else form.repeats * form.width)
            first = None if choice is None else np.unpackbits(choice, bitorder="little")[places] == 1
            chosen = [lanes, lanes] if first is None else [lanes[first], lanes[~first]]
            return [(packed, places // 8, 1 << places % 8), *((span, own, 255) for span, own in zip(both, chosen))]
        results = (
            row.dst.count if row.dst and row.op.kind not in (REDUCE, LOAD) and row.op.name not in _COMPARISONS else 0
        )
        sources = [(span, lanes * span.count // results if results else lanes) for span in dict.fromkeys(row.srcs)]
        if row.gm is row.dst and row.args and row.srcs and row.dst:  # an atomic store reads what is there too
            sources.append((row.dst, lanes))
        return [(span, np.unique(own), 255) for span, own in sources]

    def _add(self, need: Need) -> None:
        """Two reads of one operand for the same purpose become one need, so that their number stays small."""
        for place, other in enumerate(self._needs):
            if other.span is need.span and other.reduction == need.reduction:
                addresses, index = np.unique(np.r_[other.addresses, need.addresses], return_inverse=True)
                bits = np.zeros(len(addresses), np.uint8)
                np.bitwise_or.at(bits, index, np.r_[other.bits, need.bits])
                self._needs[place] = other._replace(addresses=addresses, bits=bits)
                return
        if len(need.addresses):
            self._needs.append(need)

    def _note_scalars(self, row: Instruction, step: Step, reduction: Who | None) -> None:
        """The trace cannot see scalar arithmetic, so a number is taken to come from a `get_value` shortly before."""
        if not row.dst or not any(isinstance(argument, np.floating) for argument in row.args):
            return
        core, index = step.who
        rows = self._trace.cores[core].rows
        reads = [Who(core, i) for i in range(index - 1, max(index - 8, -1), -1) if rows[i].op.name == "get_value"]
        self._found.scalars.update(reads)
        if row.op.name == "set_value" and reads:
            self._loaded.add((reduction, core, row.dst.buffer))
        elif row.op.name in _FILLS and np.isfinite(row.args[0]):
            self._filled[reduction, core, row.dst.buffer] += len(step.lanes)


def _choosers(row: Instruction) -> tuple[Span, ...]:
    """The operands whose values say which elements are used."""
    if row.op.picks:
        return row.srcs
    if row.op.name == "gather":
        return row.srcs[1:]
    return row.srcs[:1] if row.op.name == "select" and len(row.srcs) > 1 else ()


def compared_lanes(row: Instruction, results: Array, bits: Array) -> Array:
    """The source lanes behind some bits of some bytes of a comparison. One into the register may leave lanes out."""
    places = (8 * results[:, None] + np.arange(8))[np.unpackbits(bits[:, None], axis=1, bitorder="little") == 1]
    masked = isinstance(row.args[0], patterns.Form)
    return np.flatnonzero(np.isin(patterns.positions(row.args[0]), places)) if masked else places


def loaded_lanes(row: Instruction, lanes: Array) -> tuple[Array, int]:
    """The source lanes behind some lanes of a load's destination, and how many of those are padding."""
    src, dst = row.srcs[0], row.dst
    assert dst
    rows = dst.pattern.number if isinstance(dst.pattern, patterns.Rows) else 1
    rows = dst.pattern.rows.length if isinstance(dst.pattern, patterns.Matrix) else rows
    length, left = src.count // rows, row.args[0] if row.args else 0
    which, column = np.divmod(lanes, dst.count // rows)
    real = (column >= left) & (column < left + length)
    return (which * length + column - left)[real], int((~real).sum())


def _matrix_lanes(row: Instruction, results: Array) -> list[Array]:
    """Of an Mmad: a row of A, a column of B and what they are added to. Of a Fixpipe: a sum, and its column's word."""
    assert row.dst and isinstance(row.dst.pattern, patterns.Matrix)
    width = row.dst.pattern.columns.length
    tops, columns = np.divmod(results, width)
    if row.op.kind != MMAD:
        return [results, *[np.unique(columns)] * (len(row.srcs) - 1), *[results] * bool(row.args)]
    m, _, k = row.args[0][:3]
    of_a, of_b = (
        np.unique(tops * (m > 1))[:, None] * k + np.arange(k),
        np.arange(k)[:, None] * width + np.unique(columns),
    )
    return [of_a.ravel(), of_b.ravel(), *(np.unique(results % span.count) for span in row.srcs[2:])]


def reduced_lanes(row: Instruction, results: Array) -> Array:
    grouping: patterns.Grouping = row.args[0]
    active = patterns.positions(grouping.form)
    if not grouping.lanes:
        return np.arange(len(active))
    group = np.unique(active // grouping.lanes, return_inverse=True)[1]
    return np.flatnonzero(np.isin(group, results // len(grouping.layout)))
