"""How one element was made, told in a few lines: its loads, each instruction with the value that it left, its store."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascendlab.analysis import provenance, replay
from ascendlab.machine import execute, intervals
from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import GM
from ascendlab.machine.isa import LOAD, MMAD, MOVE, REDUCE, STORE, Instruction, Span, Who
from ascendlab.machine.patterns import Rows
from ascendlab.machine.trace import Trace
from ascendlab.wording import plural

_MOST_LINES = 8
_ATOMICALLY = {"add": "atomically adds to", "max": "atomically raises", "min": "atomically lowers"}


def number(value: Any, digits: int = 5) -> str:
    return str(value) if isinstance(value, int | np.integer) else f"{float(value):.{digits}g}"


@dataclass
class Moment:
    """An instruction on the element's way. The values are there if the launch's inputs were kept."""

    who: Who
    row: Instruction
    lanes: Array
    sources: list[Array] | None = None
    """All of each source, as the instruction found it. An atomic store's last source is what GM held."""
    results: Array | None = None
    """The lanes that went on."""

    def operands(self) -> list[Any]:
        """The numbers that made the first of those lanes, if the instruction works lane by lane."""
        count = self.row.dst.count if self.row.dst else 0
        count = 0 if self.row.op.picks else count
        own = [values[self.lanes[0]] for values in self.sources or () if len(values) == count]
        return own + [each for each in self.row.args if isinstance(each, np.number)]


class Story:
    def __init__(self, trace: Trace, store: Who, lanes: Array) -> None:
        self.trace, self.store = trace, store
        self.found = provenance.follow(trace, store, lanes)
        self.behind_scalars = [
            provenance.follow(trace, read, np.array([0])) for read in sorted(self.found.scalars)[-4:]
        ]
        self.moments: dict[Who, Moment] = {}
        """In the order of running."""
        for step in reversed(self.found.steps):
            direct = not step.need or not step.need.reduction  # the element's own lane tells more than a whole row
            if direct or step.who not in self.moments:
                self.moments[step.who] = Moment(step.who, trace.at(step.who), step.lanes)
        for who, memory in replay.before(trace, self.moments):
            moment, row = self.moments[who], trace.at(who)
            assert row.dst
            old = [row.dst] if is_atomic(row) else []
            moment.sources = [memory.read(span).copy() for span in (*row.srcs, *old)]
            moment.results = _result(row, moment.sources, moment.lanes)

    def line(self, who: Who) -> str:
        return self.line_at(self.trace.at(who).site)

    def line_at(self, site: int) -> str:
        """With its file or cell, if that is not the store's."""
        own, home = self.trace.sites[site], self.trace.sites[self.trace.at(self.store).site]
        return f"line {own.line}" if own.file == home.file else str(own)

    def name(self, who: Who) -> str:
        return self.trace.cores[who.core].name_at(who.row)

    def call(self, who: Who) -> str:
        return f"{self.name(who)} on {self.line(who)}"

    def lines(self) -> Iterator[str]:
        """A library call is one line, and so is an instruction that a loop repeats."""
        last: dict[Hashable, Moment] = {}
        calls: Counter[Hashable] = Counter()
        few_loads = sum(moment.row.op.kind == LOAD for moment in self.moments.values()) <= 3
        for who, moment in self.moments.items():
            loaded = (who if few_loads else moment.row.srcs[0].array) if moment.row.op.kind == LOAD else None
            key = moment.row.site, self.name(who), loaded
            calls[key] += not self.trace.cores[who.core].call_at(who.row)
            last.pop(key, None)
            last[key] = moment
        told = [self._tell(moment, calls[key]) for key, moment in last.items()]
        if len(told) > _MOST_LINES:
            told[3:-4] = [f"... {len(told) - 7} more steps ..."]
        return (f"  {line}" for line in told)

    def _tell(self, moment: Moment, times: int) -> str:
        who, row = moment.who, moment.row
        where = self.line(who) + (f" on {self.trace.core_name(who.core)}" if who.core != self.store.core else "")
        tiles = self.trace.cores[who.core].tiles
        if who.core == self.store.core and times <= 1 and tiles[who.row] != tiles[self.store.row]:
            where += f" in tile {tiles[who.row]}"
        again = f" (the last of {times:,})" if times > 1 else ""
        if row.op.kind == LOAD:
            does = self._load(moment)
        elif row.dst and row.dst.space == GM:
            verb = _ATOMICALLY[row.args[0]] if is_atomic(row) else "stores"
            does = f"{verb} {self._elements(row.dst, moment.lanes)}{_values(' = ', moment.results)}"
        elif moment.results is None:
            does = "works on it"
        elif self.trace.cores[who.core].call_at(who.row):
            does = _values("leaves ", moment.results)
        elif row.op.kind == MOVE and row.dst:
            does = _values("takes ", moment.results) + f" to {self.trace.chip.spaces[row.dst.space].name}"
        elif row.op.picks:
            does = self._move(moment)
        else:
            does = _computation(moment)
        return f"{where}: {self.name(who)} {does}{again}"

    def _load(self, moment: Moment) -> str:
        src = moment.row.srcs[0]
        lanes, _ = provenance.loaded_lanes(moment.row, moment.lanes)
        if not len(lanes):
            return "fills it in as padding"
        text = f"loads {self._elements(src, lanes)}{_values(' = ', moment.results)}"
        if isinstance(src.pattern, Rows) and src.pattern.pitch != src.pattern.length:
            length, pitch = (nbytes // src.dtype.size for nbytes in (src.pattern.length, src.pattern.pitch))
            text += f", from its row {lanes[0] // length:,}: it takes rows of {length:,} that start {pitch:,} apart"
        return text

    def _move(self, moment: Moment) -> str:
        def place(span: Span, lane: int) -> str:
            address, buffers = span.addresses()[lane], self.trace.cores[moment.who.core].buffers
            holding = (each for each in (buffers[span.buffer], *buffers) if each.span.start <= address < each.span.end)
            buffer = next(holding, buffers[span.buffer])
            return f"element {(address - buffer.span.start) // span.dtype.size:,} of `{buffer.region.name}`"

        assert moment.row.dst and moment.sources
        found = [place(span, own[0]) for span, own in moment.row.picked(moment.sources, moment.lanes[:1]) if len(own)]
        return f"moves {found[0] if found else 'a zero'} to {place(moment.row.dst, moment.lanes[0])}"

    def _elements(self, span: Span, lanes: Array) -> str:
        starts = span.addresses()[lanes]
        return self.trace.arrays[span.array].slices(intervals.merge_arrays(starts, starts + span.dtype.size))


def is_atomic(row: Instruction) -> bool:
    return row.op.kind == STORE and bool(row.args)


def _result(row: Instruction, sources: list[Array], lanes: Array) -> Array:
    assert row.dst
    with np.errstate(all="ignore"):
        if row.op.compute and is_atomic(row):
            return execute.ATOMICS[row.args[0]](sources[-1], row.op.compute(*sources[:-1]))[lanes]
        if row.op.compute:
            return np.asarray(row.op.compute(*sources, *row.args)).astype(row.dst.dtype.numpy)[lanes]
        if is_atomic(row):
            return execute.ATOMICS[row.args[0]](sources[1], sources[0])[lanes]
    if row.op.kind == LOAD:
        return sources[0][provenance.loaded_lanes(row, lanes)[0]]
    return sources[0][lanes] if sources else np.array(row.args)


def _values(before: str, values: Array | None) -> str:
    if values is None:
        return ""
    return before + ", ".join([*map(number, values[:3]), *(["..."] if len(values) > 3 else [])])


def _computation(moment: Moment) -> str:
    row, operands, results = moment.row, [number(each) for each in moment.operands()], moment.results
    if row.op.kind == REDUCE:
        count = len(provenance.reduced_lanes(row, moment.lanes[:1]))
        return _values(f"of {count:,} elements leaves ", results)
    if row.op.kind == MMAD:
        start = "zero" if len(row.srcs) == 2 else "the sum so far" if row.srcs[2] is row.dst else "the bias"
        return _values(f"adds {plural(row.args[0].k, 'product')} to {start}, and leaves ", results)
    if row.op.name.startswith("compare"):
        return f"makes its bit by the test {row.args[-1].name}"
    if len(moment.lanes) == 1 and row.op.symbol and len(operands) == 2:
        return _values(f"leaves {operands[0]} {row.op.symbol} {operands[1]} = ", results)
    mode = f" with {row.args[-1].name}" if row.op.name == "cast" and hasattr(row.args[-1], "name") else ""
    return _values(f"to {row.dst.dtype}{mode} leaves " if row.op.name == "cast" and row.dst else "leaves ", results)
