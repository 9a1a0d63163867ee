"""A memory cut into stretches, each with a value of its own."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from ascendlab.machine.intervals import ENDLESS
from ascendlab.machine.isa import Span


@dataclass(slots=True)
class Cell:
    start: int = 0
    end: int = ENDLESS

    def copy(self) -> Self:
        raise NotImplementedError


C = TypeVar("C", bound=Cell)


class IntervalMap(Generic[C]):
    """Cells that cover every address. A cell is cut in two when a range ends inside it."""

    def __init__(self, whole: C) -> None:
        self.cells = {0: whole}
        """By start address."""
        self._starts = [0]

    def _cut(self, address: int) -> None:
        place = bisect_left(self._starts, address)
        before = self.cells[self._starts[place - 1]]
        after = self.cells[address] = before.copy()
        before.end = after.start = address
        self._starts.insert(place, address)

    def between(self, start: int, end: int) -> list[C]:
        """The cells that make up exactly this stretch."""
        cells, found = self.cells, []
        if start not in cells:
            self._cut(start)
        if end not in cells:
            self._cut(end)
        while start < end:
            found.append(cell := cells[start])
            start = cell.end
        return found

    def under(self, span: Span) -> list[C]:
        """The cells that make up exactly the legal part of an operand."""
        if not span.pattern and not span.legal_range:
            return self.between(span.start, span.end) if span.start < span.end else []
        return [cell for start, end in span.own_runs() for cell in self.between(start, end)]

    def join(self, start: int, end: int) -> None:
        """Make one cell of a stretch whose cells now have the same value."""
        first, last = bisect_left(self._starts, start) + 1, bisect_left(self._starts, end)
        for address in self._starts[first:last]:
            del self.cells[address]
        del self._starts[first:last]
        self.cells[start].end = end
