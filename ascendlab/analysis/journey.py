"""Where one element of GM goes on one core: through its copies, and into the results that are made from it."""

import re
from bisect import bisect_left
from math import prod
from typing import NamedTuple

import numpy as np

from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import GM
from ascendlab.machine.isa import DATA, LOAD, MMAD, MOVE, REDUCE, STORE, Instruction, Span
from ascendlab.machine.patterns import Matrix, Rows
from ascendlab.machine.trace import Trace
from ascendlab.wording import listing, tr


class Place(NamedTuple):
    span: Span
    """The operand that was written."""
    addresses: Array
    copy: bool
    """Whether it holds the element itself, and not results made from it."""


def element_named(trace: Trace, text: str) -> tuple[int, int]:
    """The array and the flat index of an element such as "a[1, 17]". One index counts through the whole array."""
    match = re.fullmatch(r"\s*(.+?)\s*\[(\s*\d+\s*(?:,\s*\d+\s*)*)\]\s*", text)
    array = next((array for array, info in enumerate(trace.arrays) if match and match[1] in info.names), None)
    if not match or array is None:
        names = listing([info.name for info in trace.arrays]) or tr("none")
        raise ValueError(
            tr('"{text}" is not an element such as x[5] or a[1, 17]. The arrays are {names}.', text=text, names=names)
        )
    index, shape = [int(each) for each in match[2].split(",")], trace.arrays[array].shape
    sizes = shape if len(index) > 1 else (prod(shape),)
    if len(index) != len(sizes) or any(each >= size for each, size in zip(index, sizes)):
        name, element = match[1], text.strip()
        raise ValueError(
            tr("{name} has the shape {shape}, so there is no {element}.", name=name, shape=shape, element=element)
        )
    return array, int(np.ravel_multi_index(index, sizes))


def suggested(trace: Trace, core: int) -> str:
    """An element of the first matrix that the core loads, far enough in to show the layout. "" if there is none."""
    for row in trace.cores[core].rows:
        if row.op.kind == LOAD and isinstance(matrix := row.srcs[0].pattern, Matrix) and matrix.shape[0] > 1:
            span, info = row.srcs[0], trace.arrays[row.srcs[0].array]
            index = span.addresses().reshape(matrix.shape)[1, min(17, matrix.shape[1] - 1)] // span.dtype.size
            if 0 <= index < prod(info.shape):
                return f"{info.name}[{', '.join(map(str, np.unravel_index(index, info.shape)))}]"
    return ""


class Journey:
    """It follows copies, elementwise instructions and Mmad. Reductions and reorderings are not followed."""

    def __init__(self, trace: Trace, core: int, element: str) -> None:
        array, index = element_named(trace, element)
        self.name, dtype = element.strip(), trace.arrays[array].dtype
        start = index * dtype.size
        self._places = [[Place(Span(GM, start, start + dtype.size, dtype, array=array), np.array([start]), True)]]
        self._changes: list[int] = []
        self.moves: list[int] = []
        """The rows that take it somewhere."""
        for number, row in enumerate(trace.cores[core].rows):
            if row.op.kind in DATA and (dst := row.dst):
                self._follow(number, row, dst)

    def after(self, rows: int) -> list[Place]:
        """Where it is once the core has issued so many rows, the oldest place first."""
        return self._places[bisect_left(self._changes, rows)]

    def _follow(self, number: int, row: Instruction, dst: Span) -> None:
        before, lanes, copy = self._places[-1], [], row.op.kind in (LOAD, STORE, MOVE) or row.op.moves
        for which, source in enumerate(row.srcs):
            for place in (place for place in before if _may_hold(source, place)):
                reached = _reached(row, which, np.flatnonzero(np.isin(source.addresses(), place.addresses)))
                lanes += [reached] if len(reached) else []
                copy = copy and (place.copy or not len(reached))
        if not lanes and not any(_may_hold(dst, place) for place in before):
            return
        written = dst.addresses()
        kept = [
            place._replace(addresses=np.setdiff1d(place.addresses, written)) if _may_hold(dst, place) else place
            for place in before
        ]
        new = [Place(dst, np.unique(written[np.concatenate(lanes)]), copy)] if lanes else []
        self._places.append([place for place in kept + new if len(place.addresses)])
        self._changes.append(number)
        self.moves += [number] if lanes else []


def _may_hold(span: Span, place: Place) -> bool:
    same = (span.space, span.array) == (place.span.space, place.span.array)
    return same and span.start <= place.addresses[-1] and place.addresses[0] < span.end


def _reached(row: Instruction, which: int, lanes: Array) -> Array:
    """The lanes of the result that depend on these lanes of one source."""
    source, dst = row.srcs[which], row.dst
    assert dst
    if row.op.kind == MMAD and isinstance(dst.pattern, Matrix):
        sums = np.arange(dst.count).reshape(dst.pattern.shape)
        if which == 0:
            return sums[lanes // _per_row(source)].ravel()
        return lanes if source.count == dst.count and which > 1 else sums[:, lanes % _per_row(source)].ravel()
    if row.op.kind == REDUCE or row.op.picks:
        return lanes[:0]
    if source.count == dst.count:
        return lanes
    if row.op.kind == LOAD:  # each row is padded
        line, column = np.divmod(lanes, _per_row(source))
        return line * (dst.count * _per_row(source) // source.count) + column + (row.args[0] if row.args else 0)
    return lanes[:0]


def _per_row(span: Span) -> int:
    if isinstance(span.pattern, Matrix):
        return span.pattern.columns.length
    return span.pattern.length // span.dtype.size if isinstance(span.pattern, Rows) else span.count
