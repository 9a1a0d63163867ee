"""A core as the checks and the kernel language see it: its state, and the way to report a mistake in it."""

from collections.abc import Callable, Hashable
from typing import NoReturn

from ascendlab.machine.errors import Halt
from ascendlab.machine.findings import ERROR, Access, Finding
from ascendlab.machine.hardware import PIPES
from ascendlab.machine.isa import Flag, Who
from ascendlab.machine.memory import Memory
from ascendlab.machine.names import Names
from ascendlab.machine.ordering import Ordering
from ascendlab.machine.registers import Registers
from ascendlab.machine.sites import Site, callers_names
from ascendlab.machine.trace import Trace
from ascendlab.wording import Text


class FindingLog:
    """The findings of a launch, in order of first occurrence. One cause gives one finding."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.found: dict[Hashable, Finding] = {}
        self._last_counted: dict[Hashable, Who] = {}
        self._overruns: dict[int, Hashable] = {}
        self.at_end: dict[int, Callable[[], None]] = {}
        """By the id of a finding, what fits its hint to the rest of the kernel."""
        self.about_flags: set[tuple[Flag | None, int]] = set()
        """Each flag that is set twice or never awaited, with the id of the finding that says so."""
        self.unawaited: set[Flag] = set()
        """Flags whose missing wait has caused a race. That race is then the one finding."""

    def has_seen(self, code: str, site: int) -> bool:
        return any(each.code == code and each.site is self.trace.sites[site] for each in self.found.values())

    def report(
        self, code: str, message: Text, hint: Text, detail: Text, who: Who, site: int,
        *, severity: str = ERROR, key: Hashable = None, other: Who | None = None,
    ) -> Finding:  # fmt: skip
        """A cause is a code at a line, unless `key` says otherwise. `other` is the far end of a race."""
        key = code, severity, site if key is None else key
        if code == "buffer-overrun":  # one count that is too large overruns every operand on its line
            key = self._overruns.setdefault(site, key)
        finding = self.found.get(key)
        if finding is None:
            message, hint, detail = str(message), str(hint), str(detail)
            finding = self.found[key] = Finding(code, severity, message, hint, self.trace.sites[site], *who, detail)
            finding.callers, finding.core_name = self.callers(who, site), self.trace.core_name(who.core)
            if other:
                theirs = self.trace.cores[other.core]
                row, name = theirs.rows[other.row], theirs.name_at(other.row)
                callers, core_name = self.callers(other, row.site), self.trace.core_name(other.core)
                finding.other = Access(self.trace.sites[row.site], *other, PIPES[row.pipe], name, callers, core_name)
        elif self._last_counted[key] != who:
            finding.count += 1
        self._last_counted[key] = who
        finding.rows.setdefault(who.core, (who.row, other.row if other and other.core == who.core else None))
        return finding

    def callers(self, who: Who, site: int) -> tuple[Site, ...]:
        """A comprehension or a lambda on the same line is no call that a reader would count."""
        callers = self.trace.cores[who.core].callers_at(who.row)
        return tuple(self.trace.sites[each] for each in callers if each != site)

    def finished(self) -> list[Finding]:
        while self.at_end:
            self.at_end.popitem()[1]()
        explained = {identity for flag, identity in self.about_flags if flag in self.unawaited}
        findings = [finding for finding in self.found.values() if id(finding) not in explained]
        for finding in findings:
            finding.cores = sorted(finding.rows)
            core = self.trace.cores[finding.core]
            if finding.row < len(core.rows) and finding.code != "instruction-limit":
                finding.tile = core.tiles[finding.row]
        return findings


class CoreState:
    def __init__(self, index: int, log: FindingLog, memory: Memory, names: Names, auto_sync: bool) -> None:
        self.index, self.log, self.memory, self.names, self.auto_sync = index, log, memory, names, auto_sync
        self.launch, self.trace = log.trace, log.trace.cores[index]
        """The trace of all the cores, and this core's part of it."""
        self.chip, self.arrays, self.rows = self.launch.chip, self.launch.arrays, self.trace.rows
        self.ordering = Ordering(index, self.trace.kind.pipes)
        self.registers = Registers()
        self.insert_sync: bool | None = None
        """Whether pyasc's compiler writes the flags of queues and of `LocalTensorAuto`. None until the kernel says."""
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
        self, code: str, message: Text, hint: Text, detail: Text = "", *, severity: str = ERROR,
        row: int | None = None, site: int | None = None, key: Hashable = None, other: Who | None = None,
    ) -> Finding:  # fmt: skip
        """Note a finding, by default about the instruction that is being put together."""
        self.one_offs += 1
        earlier_line = site is not None and row is None
        if site is None:
            site = self.site if row is None else self.rows[row].site
        who = Who(self.index, len(self.rows) if row is None else row)
        known = len(self.log.found)
        finding = self.log.report(code, message, hint, detail, who, site, severity=severity, key=key, other=other)
        if len(self.log.found) > known and earlier_line:
            rows = (index for index in reversed(range(len(self.rows))) if self.rows[index].site == site)
            finding.callers = self.log.callers(Who(self.index, next(rows, -1)), site)
        elif len(self.log.found) > known and finding.callers and site == self.site:
            finding.passed = tuple(callers_names(finding.site.text).items())
        return finding

    def halt(self, code: str, message: Text, hint: Text, detail: Text = "") -> NoReturn:
        """Report a mistake after which the core cannot go on."""
        self.report(code, message, hint, detail)
        raise Halt
