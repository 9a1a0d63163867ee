"""What the cores of one launch share: the arrays, the trace and the findings."""

from collections.abc import Hashable

from ascendlab.machine.chips import Chip
from ascendlab.machine.core import Core
from ascendlab.machine.datacache import DataCache
from ascendlab.machine.dtypes import Array, uint8
from ascendlab.machine.findings import ERROR, Access, Finding
from ascendlab.machine.intervals import Interval
from ascendlab.machine.origins import Origins
from ascendlab.machine.sharing import ATOMIC, READ, WRITE, Sharing, Who
from ascendlab.machine.sites import Sites
from ascendlab.machine.trace import DATA, PIPES, UB, ArrayInfo, CoreTrace, Row, S, Span, Trace
from ascendlab.machine.turns import Turns

KEPT_INPUT_BYTES = 4 * 2**20
"""A launch whose arrays come to no more than this keeps a copy of them, so that it can be replayed."""


def _kind_of_write(row: Row) -> int:
    return ATOMIC if row.args and row.pipe != S else WRITE


class Grid:
    def __init__(
        self, kernel: str, cores: int, arrays: list[ArrayInfo], gm: list[Array], chip: Chip,
        *, auto_sync: bool, warm: bool, limit: int,
    ) -> None:  # fmt: skip
        self.sites = Sites()
        self.trace = Trace(kernel, chip, warm, arrays, self.sites.table, [CoreTrace() for _ in range(cores)])
        if sum(array.nbytes for array in arrays) <= KEPT_INPUT_BYTES:
            self.trace.inputs = [array.tobytes() for array in gm]
        self.arrays, self.gm, self.auto_sync = arrays, gm, auto_sync
        self.turns = Turns(self, limit)
        self.findings: dict[Hashable, Finding] = {}
        self.overlapping: dict[int, tuple[Finding, int]] = {}
        """The findings of two cores writing one place, each with its array."""
        self.origins: list[tuple[int, Origins]] = []
        """For each core that stored a NaN or an infinity of its own making, where they arose."""
        self.spans: dict[Hashable, Span] = {}
        """UB operands that passed their checks. Tiles and cores repeat them, so their rows share one object."""
        self.known_names: dict[tuple[int, int], str] = {}
        self.caches: dict[int, DataCache] = {}
        self._sharing = [Sharing() for _ in arrays]
        self._phase_starts = [0] * cores
        self._last_counted: dict[Hashable, Who] = {}
        self._overruns: dict[int, Hashable] = {}

    def whole_buffer(self, start: int, end: int, buffer: int) -> Span:
        key = start, end, buffer
        if key not in self.spans:
            self.spans[key] = Span(UB, start, end, uint8, buffer)
        return self.spans[key]

    def read(self, core: Core, span: Span, pipe: int, index: int) -> None:
        self.arrays[span.array].read = True
        self._sharing[span.array].access(core, span, READ, pipe, index)
        if pipe == S or span.array in self.caches:
            self._cache(span).read(core, span, index, pipe == S)

    def write(self, core: Core, row: Row, span: Span, index: int) -> list[tuple[Interval, Who]] | None:
        """Returns the stretches that another core has written too."""
        scalar = row.pipe == S
        self.arrays[span.array].written = True
        shared = self._sharing[span.array].access(core, span, _kind_of_write(row), row.pipe, index)
        if scalar or span.array in self.caches:
            self._cache(span).write(core, span, index, scalar, bool(shared))
        return shared

    def _cache(self, span: Span) -> DataCache:
        if span.array not in self.caches:
            self.caches[span.array] = DataCache()
        return self.caches[span.array]

    def end_phase(self, members: int) -> None:
        """The first `members` cores have finished their work, so none of it can race with what follows."""
        for array, cache in self.caches.items():
            cache.end_phase(self, self._sharing[array])
        self._sharing = [Sharing() for _ in self.arrays]
        self._phase_starts[:members] = [len(core.rows) for core in self.trace.cores[:members]]
        for number, core in enumerate(self.trace.cores[members:], members):
            for index, row in enumerate(core.rows[self._phase_starts[number] :], self._phase_starts[number]):
                if row.op.kind in DATA and (span := row.gm):
                    kind = _kind_of_write(row) if span is row.dst else READ
                    self._sharing[span.array].carry_over(span, kind, row.pipe, (number, index))

    def has_seen(self, code: str, site: int) -> bool:
        return any(
            finding.code == code and finding.site is self.sites.table[site] for finding in self.findings.values()
        )

    def report(
        self, code: str, message: str, hint: str, detail: str,
        *, core: int, site: int, row: int, severity: str = ERROR, key: Hashable = None, other: Who | None = None,
    ) -> Finding:  # fmt: skip
        """One cause gives one finding. A cause is a code at a line, unless `key` says otherwise."""
        key = code, severity, site if key is None else key
        if code == "buffer-overrun":  # one count that is too large overruns every operand on its line
            key = self._overruns.setdefault(site, key)
        finding = self.findings.get(key)
        if finding is None:
            finding = self.findings[key] = Finding(
                code, severity, message, hint, self.sites.table[site], core, row, detail
            )
            if other:
                theirs = self.trace.cores[other[0]]
                their = theirs.rows[other[1]]
                finding.other = Access(
                    self.sites.table[their.site], *other, PIPES[their.pipe], theirs.name_at(other[1])
                )
        elif self._last_counted[key] != (core, row):
            finding.count += 1
        self._last_counted[key] = core, row
        if core not in finding.rows:
            finding.rows[core] = row, other[1] if other and other[0] == core else None
        return finding
