"""Which reads of GM are polls. A poll is no race: it orders what follows it after the write that it has seen.

A poll that succeeds at once leaves the same rows as a read that races, so the two are told apart by their source.
"""

import linecache
import re
from collections import Counter
from functools import cache

from ascendlab.machine.isa import DATA, LOAD, SCALAR, Instruction, Who
from ascendlab.machine.ordering import News
from ascendlab.machine.sites import Site
from ascendlab.machine.state import CoreState
from ascendlab.machine.trace import Trace

LARGEST_POSTED = 256
"""A write of at most this many bytes may be one that another core polls for."""
PATIENCE = 30_000
"""After this many rows that only look at the same few places, a loop is taken for a poll that will not end."""
_LONGEST_LOOP = 25
_READS = r"(?i:get_?value|by_?pass|\w+gm\w*\()"
_LOOP = re.compile(r"\s*(?:while\b(.*)|do\b|for\s*\(\s*;\s*;)")


class Polls:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.posted: dict[tuple[int, int], News] = {}
        """For each small write, by core and row: what had finished by then."""
        self.endless: set[int] = set()
        """The sites of loops that have gone round in vain for too long."""
        self.in_vain: Counter[tuple[int, int]] = Counter()
        """By core and site, the rows that a loop has issued while no core could end it."""
        self._noticed: set[int] = set()
        self._by_source = cache(lambda site: _in_polling_loop(trace.sites[site]))

    def at(self, site: int) -> bool:
        return len(self._trace.cores) > 1 and (site in self._noticed or self._by_source(site))

    def is_poll(self, row: Instruction) -> bool:
        return row.op.polls or self.at(row.site)

    def notice(self, rows: list[Instruction]) -> None:
        """A loop that does not look like a poll may still prove to be one."""
        if 0 < len(looked_at(rows)) <= 128 and any(row.op.kind == SCALAR for row in rows):
            self._noticed.update(row.site for row in rows if row.op.kind in DATA)

    def observe(self, core: CoreState, row: int, writes: list[Who]) -> None:
        for write in writes:
            if write.core != core.index and write in self.posted:
                core.ordering.hear(self.posted[write])
                core.trace.heard[row] = *core.trace.heard.get(row, ()), write


def looked_at(rows: list[Instruction]) -> list[tuple[int, int, int, int]]:
    """(space, array, start, end) of each place that these rows read. There is none if they do more than look."""
    places: dict[tuple[int, int, int, int], None] = {}
    for row in rows:
        if row.op.kind in DATA:
            if row.op.kind != LOAD and (row.op.kind != SCALAR or row.dst):
                return []
            places.update({(span.space, span.array, span.start, span.end): None for span in row.srcs})
    return list(places)


def _in_polling_loop(site: Site) -> bool:
    """Whether a line is in a short `while` loop that ends on what it reads. Python and C++ both go by indentation."""

    def text(line: int) -> str:
        return linecache.getline(site.file, line)

    def depth(line: int) -> int:
        return len(text(line)) - len(text(line).lstrip()) if text(line).strip(" \t\n{") else 1000

    if re.match(rf"[\s}}]*while\b.*{_READS}", text(site.line)):
        return True
    inside = depth(site.line)
    for head in range(site.line - 1, max(site.line - _LONGEST_LOOP, 0), -1):
        if depth(head) < inside:
            inside = depth(head)
            if loop := _LOOP.match(text(head)):
                ends = (
                    line for line in range(head + 1, head + _LONGEST_LOOP) if depth(line) <= inside or not text(line)
                )
                body = "".join(map(text, range(head, next(ends, head))))
                words = set(re.findall(r"[A-Za-z_]\w*", loop[1] or "")) - {"True", "true"}
                decides = rf"\b(?:{'|'.join(words)})\s*\+?=.*{_READS}|while.*{_READS}" if words else _READS
                return bool(re.search(decides, body))
    return False
