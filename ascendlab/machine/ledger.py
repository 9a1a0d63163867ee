"""A memory cut into stretches that each have one history."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Generic, Protocol, Self, TypeVar

from ascendlab.machine.trace import Span

ENDLESS = 1 << 62


class Cell(Protocol):
    end: int

    def copy(self) -> Self: ...


C = TypeVar("C", bound=Cell)


class Ledger(Generic[C]):
    """Cells that cover every address. Only the latest accesses are kept, so a loop over tiles does not grow it."""

    def __init__(self, whole: C) -> None:
        self.cells = {0: whole}
        """By start address."""
        self._starts = [0]

    def _cut(self, address: int) -> None:
        if address not in self.cells:
            place = bisect_left(self._starts, address)
            before = self.cells[self._starts[place - 1]]
            self.cells[address] = before.copy()
            before.end = address
            self._starts.insert(place, address)

    def between(self, start: int, end: int) -> Iterator[tuple[int, C]]:
        """(start, cell) for the cells that make up exactly this stretch."""
        self._cut(start)
        self._cut(end)
        while start < end:
            cell = self.cells[start]
            yield start, cell
            start = cell.end

    def under(self, span: Span) -> Iterator[tuple[int, C]]:
        for start, end in span.own_runs():
            yield from self.between(start, end)

    def join(self, start: int, end: int) -> None:
        """Make one cell of a stretch whose cells now have the same history."""
        if self.cells[start].end != end:
            first, last = bisect_left(self._starts, start) + 1, bisect_left(self._starts, end)
            for address in self._starts[first:last]:
                del self.cells[address]
            del self._starts[first:last]
            self.cells[start].end = end
