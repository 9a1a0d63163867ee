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
from ascendlab.wording import later, plural, tr

_MOST_LINES = 8
_ATOMICALLY = {
    "add": later("{name} atomically adds to {elements}"),
    "max": later("{name} atomically raises {elements}"),
    "min": later("{name} atomically lowers {elements}"),
}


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
        return tr("line {line}", line=own.line) if own.file == home.file else str(own)

    def name(self, who: Who) -> str:
        return self.trace.cores[who.core].name_at(who.row)

    def call(self, who: Who) -> str:
        return tr("{name} on {line}", name=self.name(who), line=self.line(who))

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
            told[3:-4] = [tr("... {count} more steps ...", count=len(told) - 7)]
        return (f"  {line}" for line in told)

    def _tell(self, moment: Moment, times: int) -> str:
        who, row = moment.who, moment.row
        where, name, tiles = self.line(who), self.name(who), self.trace.cores[who.core].tiles
        if who.core != self.store.core:
            where = tr("{line} on {core}", line=where, core=self.trace.core_name(who.core))
        elif times <= 1 and tiles[who.row] != tiles[self.store.row]:
            where = tr("{line} in tile {tile}", line=where, tile=tiles[who.row])
        if row.op.kind == LOAD:
            step = self._load(name, moment)
        elif row.dst and row.dst.space == GM:
            elements = _holding(self._elements(row.dst, moment.lanes), moment.results)
            step = (
                _ATOMICALLY[row.args[0]].given(name=name, elements=elements)
                if is_atomic(row)
                else tr("{name} stores {elements}", name=name, elements=elements)
            )
        elif moment.results is None:
            step = tr("{name} works on it", name=name)
        elif self.trace.cores[who.core].call_at(who.row):
            step = tr("{name} leaves {values}", name=name, values=_values(moment.results))
        elif row.op.kind == MOVE and row.dst:
            values, memory = _values(moment.results), self.trace.chip.spaces[row.dst.space].name
            step = tr("{name} takes {values} to {memory}", name=name, values=values, memory=memory)
        elif row.op.picks:
            step = self._move(name, moment)
        else:
            step = _computation(name, moment, _values(moment.results))
        if times > 1:
            return tr("{where}: {step} (the last of {times:,})", where=where, step=step, times=times)
        return tr("{where}: {step}", where=where, step=step)

    def _load(self, name: str, moment: Moment) -> str:
        src = moment.row.srcs[0]
        lanes, _ = provenance.loaded_lanes(moment.row, moment.lanes)
        if not len(lanes):
            return tr("{name} fills it in as padding", name=name)
        elements = _holding(self._elements(src, lanes), moment.results)
        if isinstance(src.pattern, Rows) and src.pattern.pitch != src.pattern.length:
            length, pitch = (nbytes // src.dtype.size for nbytes in (src.pattern.length, src.pattern.pitch))
            row = lanes[0] // length
            return tr(
                "{name} loads {elements}, from its row {row:,}: it takes rows of {length:,} that start {pitch:,} apart",
                name=name, elements=elements, row=row, length=length, pitch=pitch,
            )  # fmt: skip
        return tr("{name} loads {elements}", name=name, elements=elements)

    def _move(self, name: str, moment: Moment) -> str:
        def place(span: Span, lane: int) -> str:
            address, buffers = span.addresses()[lane], self.trace.cores[moment.who.core].buffers
            holding = (each for each in (buffers[span.buffer], *buffers) if each.span.start <= address < each.span.end)
            buffer = next(holding, buffers[span.buffer])
            element = (address - buffer.span.start) // span.dtype.size
            return tr("element {element:,} of `{name}`", element=element, name=buffer.region.name)

        assert moment.row.dst and moment.sources
        found = [place(span, own[0]) for span, own in moment.row.picked(moment.sources, moment.lanes[:1]) if len(own)]
        source, target = found[0] if found else tr("a zero"), place(moment.row.dst, moment.lanes[0])
        return tr("{name} moves {source} to {target}", name=name, source=source, target=target)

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


def _values(values: Array) -> str:
    return ", ".join([*map(number, values[:3]), *(["..."] if len(values) > 3 else [])])


def _holding(elements: str, values: Array | None) -> str:
    return elements if values is None else f"{elements} = {_values(values)}"


def _computation(name: str, moment: Moment, values: str) -> str:
    row, operands = moment.row, [number(each) for each in moment.operands()]
    if row.op.kind == REDUCE:
        count = len(provenance.reduced_lanes(row, moment.lanes[:1]))
        return tr("{name} of {count:,} elements leaves {values}", name=name, count=count, values=values)
    if row.op.kind == MMAD:
        start = tr("zero") if len(row.srcs) == 2 else tr("the sum so far") if row.srcs[2] is row.dst else tr("the bias")
        return tr(
            "{name} adds {products} to {start}, and leaves {values}",
            name=name, products=plural(row.args[0].k, "product"), start=start, values=values,
        )  # fmt: skip
    if row.op.name.startswith("compare"):
        return tr("{name} makes its bit by the test {test}", name=name, test=row.args[-1].name)
    if len(moment.lanes) == 1 and row.op.symbol and len(operands) == 2:
        values = f"{operands[0]} {row.op.symbol} {operands[1]} = {values}"
    elif row.op.name == "cast" and row.dst:
        if mode := getattr(row.args[-1], "name", None):
            return tr(
                "{name} to {dtype} with {mode} leaves {values}",
                name=name, dtype=row.dst.dtype, mode=mode, values=values,
            )  # fmt: skip
        return tr("{name} to {dtype} leaves {values}", name=name, dtype=row.dst.dtype, values=values)
    return tr("{name} leaves {values}", name=name, values=values)
