"""The scalar pipe reaches GM through a cache of 64-byte lines, one cache per core, which nothing keeps coherent.

The model's scalar accesses go straight to GM. This module only says where the device's would not.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ascendlab.machine.chips import CACHE_LINE
from ascendlab.machine.findings import WARNING
from ascendlab.machine.sharing import Sharing, Who
from ascendlab.machine.trace import MTE3, Span

if TYPE_CHECKING:
    from ascendlab.machine.core import Core
    from ascendlab.machine.grid import Grid

_FLUSH = "data_cache_clean_and_invalid"


@dataclass
class Copy:
    """One core's copy of a line. The masks have a bit per byte."""

    dirty: int = 0
    stored_by: int = -1
    """The core's last row to store into it."""
    outdated: int = 0
    outdated_by: Who = (0, 0)


def _bytes_in(line: int, span: Span) -> int:
    base = line * CACHE_LINE
    ranges = [(max(start - base, 0), min(end - base, CACHE_LINE)) for start, end in span.own_runs()]
    return sum((1 << end) - (1 << start) for start, end in ranges if start < end)


class DataCache:
    """Every core's cached lines of one array."""

    def __init__(self) -> None:
        self.lines: dict[int, dict[int, Copy]] = {}
        self._stores: dict[int, Who] = {}
        """The first scalar store into each line since the last `sync_all`."""

    def _under(self, span: Span) -> list[int]:
        lines = range(span.start // CACHE_LINE, -(-span.end // CACHE_LINE))
        few, many = (lines, self.lines) if len(lines) < len(self.lines) else (self.lines, lines)
        return [line for line in few if line in many]

    def read(self, core: "Core", span: Span, index: int, scalar: bool) -> None:
        name = core.grid.arrays[span.array].slices(span.own_runs())
        for line in self._under(span):
            wanted = _bytes_in(line, span)
            for owner, copy in self.lines[line].items():
                mine = scalar and owner == core.index
                if mine and copy.outdated & wanted:
                    message = f"get_value may read an old copy of {name} from this core's data cache"
                    self._warn(core, index, message, f"call {_FLUSH} before this read.", copy.outdated_by)
                elif not mine and copy.dirty & wanted and (owner == core.index or line not in self._stores):
                    message = f"{name} may be read while set_value's result is still in core {owner}'s data cache"
                    self._warn(core, index, message, f"call {_FLUSH} after the store.", (owner, copy.stored_by))
        if scalar:
            self.lines.setdefault(span.start // CACHE_LINE, {}).setdefault(core.index, Copy())

    def write(self, core: "Core", span: Span, index: int, scalar: bool, shared: bool) -> None:
        """`shared` says that another core wrote these very bytes, which has been reported already."""
        for line in self._under(span):
            for owner, copy in self.lines[line].items():
                if not scalar and owner == core.index and copy.dirty:
                    where = _line(core.grid.arrays[span.array].name, line, span)
                    message = f"this copy may be undone when the data cache writes back set_value's line, {where}"
                    self._warn(core, index, message, f"call {_FLUSH} after the store.", (owner, copy.stored_by))
                if not scalar or owner != core.index:
                    copy.outdated |= _bytes_in(line, span)
                    copy.outdated_by = core.index, index
        if not scalar:
            return
        line = span.start // CACHE_LINE
        copies = self.lines.setdefault(line, {})
        other = self._stores.setdefault(line, (core.index, index))
        if other[0] == core.index:
            other = next(
                ((owner, c.stored_by) for owner, c in copies.items() if c.dirty and owner != core.index), other
            )
        if other[0] != core.index and not shared:
            array = core.grid.arrays[span.array]
            core.report(
                "cache-line-race",
                f"cores {other[0]} and {core.index} store scalars into the same 64-byte line, "
                f"{_line(array.name, line, span)}",
                "space the cores' results 64 bytes apart, or copy them out from UB with data_copy_pad.",
                "Each core writes the whole line back from its own cache, so some of the stores can be lost.",
                row=index,
                other=other,
            )
        copy = copies.setdefault(core.index, Copy())
        copy.dirty |= _bytes_in(line, span)
        copy.outdated &= ~copy.dirty
        copy.stored_by = index

    def flush(self, core: int, line: int | None) -> None:
        for number in self.lines if line is None else [line]:
            self.lines.get(number, {}).pop(core, None)

    def end_phase(self, grid: "Grid", sharing: Sharing) -> None:
        """Look for copies of one core into a line that another core stored a scalar into."""
        for line, (owner, index) in self._stores.items():
            for other in sharing.writers(line * CACHE_LINE, (line + 1) * CACHE_LINE):
                if other[0] != owner and grid.trace.cores[other[0]].rows[other[1]].pipe == MTE3:
                    row = grid.trace.cores[owner].rows[index]
                    assert row.dst
                    where = _line(grid.arrays[row.dst.array].name, line, row.dst)
                    grid.report(
                        "cache-line-race",
                        f"core {owner} stores a scalar into the 64-byte line {where}, "
                        f"which core {other[0]} copies into",
                        "copy the value out from UB with data_copy_pad, which writes only its own bytes.",
                        "The whole line is written back from the cache, and can undo the copy.",
                        core=owner, site=row.site, row=index, other=other, severity=WARNING,
                    )  # fmt: skip
        self._stores.clear()

    @staticmethod
    def _warn(core: "Core", index: int, message: str, hint: str, other: Who) -> None:
        detail = "Scalar accesses to GM go through a cache that copies and other cores do not see."
        core.report("cache-line-race", message, hint, detail, row=index, other=other, severity=WARNING)


def _line(name: str, line: int, span: Span) -> str:
    per_line = CACHE_LINE // span.dtype.size
    return f"{name}[{line * per_line}:{(line + 1) * per_line}]"
