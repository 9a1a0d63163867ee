"""A core as the checks and the kernel language see it: its state, and the way to report a mistake in it."""

from collections.abc import Hashable
from typing import NoReturn

from ascendlab.machine.errors import Halt
from ascendlab.machine.findings import ERROR, Access, Finding
from ascendlab.machine.hardware import PIPES
from ascendlab.machine.isa import Who
from ascendlab.machine.memory import Memory
from ascendlab.machine.names import Names
from ascendlab.machine.ordering import Ordering
from ascendlab.machine.registers import Registers
from ascendlab.machine.trace import Trace


class FindingLog:
    """The findings of a launch, in order of first occurrence. One cause gives one finding."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.found: dict[Hashable, Finding] = {}
        self._last_counted: dict[Hashable, Who] = {}
        self._overruns: dict[int, Hashable] = {}

    def has_seen(self, code: str, site: int) -> bool:
        return any(each.code == code and each.site is self.trace.sites[site] for each in self.found.values())

    def report(
        self, code: str, message: str, hint: str, detail: str, who: Who, site: int,
        *, severity: str = ERROR, key: Hashable = None, other: Who | None = None,
    ) -> Finding:  # fmt: skip
        """A cause is a code at a line, unless `key` says otherwise. `other` is the far end of a race."""
        key = code, severity, site if key is None else key
        if code == "buffer-overrun":  # one count that is too large overruns every operand on its line
            key = self._overruns.setdefault(site, key)
        finding = self.found.get(key)
        if finding is None:
            finding = self.found[key] = Finding(code, severity, message, hint, self.trace.sites[site], *who, detail)
            if other:
                theirs = self.trace.cores[other.core]
                row, name = theirs.rows[other.row], theirs.name_at(other.row)
                finding.other = Access(self.trace.sites[row.site], *other, PIPES[row.pipe], name)
        elif self._last_counted[key] != who:
            finding.count += 1
        self._last_counted[key] = who
        finding.rows.setdefault(who.core, (who.row, other.row if other and other.core == who.core else None))
        return finding

    def finished(self) -> list[Finding]:
        for finding in self.found.values():
            finding.cores = sorted(finding.rows)
            core = self.trace.cores[finding.core]
            if finding.row < len(core.rows) and finding.code != "instruction-limit":
                finding.tile = core.tiles[finding.row]
        return list(self.found.values())


class CoreState:
    def __init__(self, index: int, log: FindingLog, memory: Memory, names: Names, auto_sync: bool) -> None:
        self.index, self.log, self.memory, self.names, self.auto_sync = index, log, memory, names, auto_sync
        self.launch, self.trace = log.trace, log.trace.cores[index]
        """The trace of all the cores, and this core's part of it."""
        self.chip, self.arrays, self.rows = self.launch.chip, self.launch.arrays, self.trace.rows
        self.ordering = Ordering(index, self.trace.kind.pipes)
        self.registers = Registers()
        self.site = 0
        """The line of the kernel that is running."""
        self.running = 0
        """The row whose data is being moved."""
        self.one_offs = 0
        """Counts the findings, and whatever else keeps a call from being decoded once for all its repetitions."""

    def line_at(self, site: int) -> int:
        return self.launch.sites[site].line

    def line_of(self, row: int) -> int:
        return self.line_at(self.rows[row].site)

    def report(
        self, code: str, message: str, hint: str, detail: str = "", *, severity: str = ERROR,
        row: int | None = None, site: int | None = None, key: Hashable = None, other: Who | None = None,
    ) -> Finding:  # fmt: skip
        """Note a finding, by default about the instruction that is being put together."""
        self.one_offs += 1
        if site is None:
            site = self.site if row is None else self.rows[row].site
        who = Who(self.index, len(self.rows) if row is None else row)
        return self.log.report(code, message, hint, detail, who, site, severity=severity, key=key, other=other)

    def halt(self, code: str, message: str, hint: str, detail: str = "") -> NoReturn:
        """Report a mistake after which the core cannot go on."""
        self.report(code, message, hint, detail)
        raise Halt
