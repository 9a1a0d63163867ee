"""The scalar pipe reaches GM through a cache of 64-byte lines, one cache per core, which nothing keeps coherent."""

from dataclasses import dataclass

from ascendlab.machine.checks import hints
from ascendlab.machine.checks.gm_races import GmRaces
from ascendlab.machine.findings import WARNING
from ascendlab.machine.hardware import CACHE_LINE, S
from ascendlab.machine.isa import Instruction, Span, Who
from ascendlab.machine.ordering import News
from ascendlab.machine.state import CoreState, FindingLog
from ascendlab.wording import tr


@dataclass
class Copy:
    """One core's copy of a line. The masks have a bit per byte."""

    loaded_by: int
    """The core's row that brought it into the cache."""
    dirty: int = 0
    stored_by: int = -1
    """The core's last row to store into it."""
    outdated: int = 0
    outdated_by: Who = Who(0, 0)


def _cached(instruction: Instruction) -> bool:
    return instruction.pipe == S and instruction.op.cached


def _bytes_in(line: int, span: Span) -> int:
    base = line * CACHE_LINE
    ranges = [(max(start - base, 0), min(end - base, CACHE_LINE)) for start, end in span.own_runs()]
    return sum((1 << end) - (1 << start) for start, end in ranges if start < end)


class DataCache:
    """The model's scalar accesses go straight to GM. This reports each place where the device's might not."""

    def __init__(self, log: FindingLog, gm_races: GmRaces) -> None:
        self._log, self._gm_races = log, gm_races
        self.lines: dict[int, dict[int, dict[int, Copy]]] = {}
        """The cached copies: by array, then by line, then by core."""
        self._stores: dict[tuple[int, int], tuple[Who, News]] = {}
        """By array and line: the first scalar store since the last `sync_all`, and what its core had heard by then."""

    def _under(self, span: Span) -> list[tuple[int, dict[int, Copy]]]:
        cached = self.lines.setdefault(span.array, {})
        lines = range(span.start // CACHE_LINE, -(-span.end // CACHE_LINE))
        few, many = (lines, cached) if len(lines) < len(cached) else (cached, lines)
        return [(line, cached[line]) for line in few if line in many]

    def read(self, core: CoreState, span: Span, row: int) -> None:
        name, scalar = core.arrays[span.array].slices(span.own_runs()), _cached(core.rows[row])
        for line, copies in self._under(span):
            self._forget_if_finished(core, span.array, line)
            wanted, stored = _bytes_in(line, span), (span.array, line) in self._stores
            for owner, copy in copies.items():
                mine = scalar and owner == core.index
                if mine and copy.outdated & wanted:
                    message = tr("get_value may read an old copy of {name} from this core's data cache", name=name)
                    _warn(core, row, message, copy.outdated_by, Who(owner, copy.loaded_by), span.array, line)
                elif not mine and copy.dirty & wanted and (owner == core.index or not stored):
                    message = tr(
                        "{name} may be read while set_value's result is still in core {owner}'s data cache",
                        name=name,
                        owner=owner,
                    )
                    store = Who(owner, copy.stored_by)
                    _warn(core, row, message, store, store, span.array, line)
        if scalar:
            self.lines[span.array].setdefault(span.start // CACHE_LINE, {}).setdefault(core.index, Copy(row))

    def write(self, core: CoreState, span: Span, row: int, reported: bool) -> None:
        """`reported` says that another core wrote these very bytes, which has a finding of its own."""
        scalar, this = _cached(core.rows[row]), Who(core.index, row)
        for line, copies in self._under(span):
            self._forget_if_finished(core, span.array, line, this)
            for owner, copy in copies.items():
                if not scalar and owner == core.index and copy.dirty:
                    where = self._name(line, span)
                    message = (
                        tr(
                            "this store may be undone when the data cache writes back set_value's line, {where}",
                            where=where,
                        )
                        if core.rows[row].pipe == S
                        else tr(
                            "this copy may be undone when the data cache writes back set_value's line, {where}",
                            where=where,
                        )
                    )
                    store = Who(owner, copy.stored_by)
                    _warn(core, row, message, store, store, span.array, line)
                if not scalar or owner != core.index:
                    copy.outdated |= _bytes_in(line, span)
                    copy.outdated_by = this
        if not scalar:
            return
        line = span.start // CACHE_LINE
        copies = self.lines[span.array].setdefault(line, {})
        other, _ = self._stores.setdefault((span.array, line), (this, core.ordering.heard))
        if other.core == core.index:
            dirty = (Who(owner, copy.stored_by) for owner, copy in copies.items() if copy.dirty and owner != core.index)
            other = next(dirty, other)
        if other.core != core.index and not reported:
            where = self._name(line, span)
            core.report(
                "cache-line-race",
                tr(
                    "cores {core} and {index} store scalars into the same 64-byte line, {where}",
                    core=other.core, index=core.index, where=where,
                ),
                tr("space the cores' results 64 bytes apart, or copy them out from UB with data_copy_pad."),
                tr("Each core writes the whole line back from its own cache, so some of the stores can be lost."),
                row=row,
                other=other,
            )  # fmt: skip
        copy = copies.setdefault(core.index, Copy(row))
        copy.dirty |= _bytes_in(line, span)
        copy.outdated &= ~copy.dirty
        copy.stored_by = row

    def flush(self, core: int, place: tuple[int, ...]) -> None:
        """Write back and drop a core's copy of (array, line), or if that is empty, of every line."""
        if place:
            self.lines.get(place[0], {}).get(place[1], {}).pop(core, None)
        else:
            for copies in (copies for lines in self.lines.values() for copies in lines.values()):
                copies.pop(core, None)

    def settle(self) -> None:
        """When cores meet or end, look for copies of one core into a line that another stored a scalar into."""
        arrays = list(self.lines)
        for array, line in sorted(self._stores, key=lambda each: arrays.index(each[0])):
            self._settle_line(array, line)

    def _forget_if_finished(self, core: CoreState, array: int, line: int, now: Who | None = None) -> None:
        """A flag between two cores does for one line what a meeting does for all."""
        store, _ = self._stores.get((array, line), (None, None))
        if store and store.core != core.index and core.ordering.has_finished(store.core, S, store.row, S):
            self._settle_line(array, line, now)

    def _settle_line(self, array: int, line: int, but: Who | None = None) -> None:
        trace, (store, heard) = self._log.trace, self._stores.pop((array, line))
        for other in self._gm_races.writers(array, line * CACHE_LINE, (line + 1) * CACHE_LINE):
            theirs, instruction = trace.at(other), trace.at(store)
            finished = other == but or (other.core in heard and other.row <= heard[other.core][theirs.pipe])
            if other.core != store.core and not _cached(theirs) and not finished and instruction.dst:
                storer, writer = trace.core_name(store.core), trace.core_name(other.core)
                where = self._name(line, instruction.dst)
                self._log.report(
                    "cache-line-race",
                    tr(
                        "{storer} stores a scalar into the 64-byte line {where}, which {writer} writes into",
                        storer=storer, where=where, writer=writer,
                    )
                    if theirs.pipe == S
                    else tr(
                        "{storer} stores a scalar into the 64-byte line {where}, which {writer} copies into",
                        storer=storer, where=where, writer=writer,
                    ),
                    tr("copy the value out from UB with data_copy_pad, which writes only its own bytes."),
                    tr("The whole line is written back from the cache, and can undo the copy."),
                    store, instruction.site, other=other, severity=WARNING,
                )  # fmt: skip

    def _name(self, line: int, span: Span) -> str:
        per_line = CACHE_LINE // span.dtype.size
        return f"{self._log.trace.arrays[span.array].name}[{line * per_line}:{(line + 1) * per_line}]"


def _warn(core: CoreState, row: int, message: str, other: Who, cached: Who, array: int, line: int) -> None:
    """`cached` is the access whose line should have been dropped since."""
    hint = (
        tr("call data_cache_clean_and_invalid after the store.")
        if cached == other
        else tr("call data_cache_clean_and_invalid before this read.")
    )
    detail = tr("Scalar accesses to GM go through a cache that copies and other cores do not see.")
    finding = core.report("cache-line-race", message, hint, detail, row=row, other=other, severity=WARNING)
    hints.fit_later(core.log, finding, hints.for_data_cache, cached, array, line)
