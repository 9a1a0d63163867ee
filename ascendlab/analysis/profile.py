"""What each line of a kernel costs, by the time estimate."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np

from ascendlab.analysis import listing
from ascendlab.analysis.activity import KERNEL, Activity
from ascendlab.analysis.timing import Timing
from ascendlab.machine.hardware import PIPES, S
from ascendlab.machine.isa import DATA

HEADS = ("pipe", "calls", "bytes", "busy µs", "share", "stalls, in µs")
NOTE = (
    "Times are estimates, averaged over the cores, and a share is of a core's whole time. Calls and bytes are totals. "
    "The kernel's first line carries its start-up and its last waits."
)
_REASONS = {
    "issue": "{:,.2f} until S issues it", "barrier": "{:,.2f} for the previous result",
    "end": "{:,.2f} for the pipes to finish",
}  # fmt: skip
_LEAST_US = 0.005


@dataclass
class LineCost:
    """What one line does on one pipe. S issues every call, so it has a row for each line that made one."""

    file: str
    line: int
    pipe: str
    count: int = 0
    """Calls on all cores together. Where the line gives the pipe work, only those that do."""
    bytes: int = 0
    busy_us: float = 0
    share: float = 0
    """`busy_us` as a fraction of a core's time."""
    stalls: dict[str, float] = field(default_factory=dict)
    """How long the pipe waits at this line, by cause."""
    conflict_us: float = 0
    """The part of `busy_us` that UB bank conflicts cause."""

    @property
    def stall_us(self) -> float:
        return sum(self.stalls.values())

    def cells(self) -> tuple[str, ...]:
        """Under `HEADS`."""
        stalls = sorted(self.stalls.items(), key=lambda stall: -stall[1])
        words = [_REASONS.get(why, "{:,.2f} for {}").format(us, why) for why, us in stalls if us >= _LEAST_US]
        if self.conflict_us >= _LEAST_US:
            words.insert(0, f"{self.conflict_us:,.2f} of the busy time in bank conflicts")
        busy = (f"{self.busy_us:,.2f}", f"{self.share:.0%}") if self.busy_us else ("", "")
        amounts = (f"{amount:,}" if amount else "" for amount in (self.count, self.bytes))
        return self.pipe, *amounts, *busy, "; ".join(words)


class Profile(Sequence[LineCost]):
    """A row for each line and pipe. Each pipe's `busy_us` add up to its `pipe_us`. It shows as annotated source."""

    def __init__(self, timing: Timing, activities: Iterable[Activity] | None = None) -> None:
        self._sites = timing.trace.sites
        self.by_site: defaultdict[int, dict[int, LineCost]] = defaultdict(dict)
        """By site, then by pipe."""
        self._calls: Counter[tuple[int, int, bool]] = Counter()
        """By site, pipe, and whether they give the pipe work."""
        cores: Counter[int] = Counter()
        whole_us: defaultdict[int, float] = defaultdict(float)
        for activity in activities or (Activity(timing, core) for core in range(len(timing.cores))):
            begin, ready = timing.begin_us(activity.core)
            self._cost(KERNEL, S).busy_us += ready - begin
            for pipe in activity.tracks.work:
                self._add(activity, pipe)
                cores[pipe] += 1
                whole_us[pipe] += timing.finish_us(activity.core) - begin
        for site, costs in self.by_site.items():
            for pipe, cost in costs.items():
                cost.count = self._calls[site, pipe, True] or self._calls[site, pipe, False]
                cost.share = cost.busy_us / whole_us[pipe]
                cost.busy_us, cost.conflict_us = cost.busy_us / cores[pipe], cost.conflict_us / cores[pipe]
                cost.stalls = {cause: us / cores[pipe] for cause, us in cost.stalls.items()}
        rows = (cost for costs in self.by_site.values() for cost in costs.values())
        self._rows = sorted(rows, key=lambda cost: (cost.file, cost.line, PIPES.index(cost.pipe)))

    def _cost(self, site: int, pipe: int) -> LineCost:
        costs = self.by_site[site]
        return costs.get(pipe) or costs.setdefault(
            pipe, LineCost(self._sites[site].file, self._sites[site].line, PIPES[pipe])
        )

    def _add(self, activity: Activity, pipe: int) -> None:
        work, actions = activity.tracks.work[pipe], activity.actions

        def totals(rows: Any, weights: Any = None) -> list[Any]:
            return np.bincount(activity.numbers[rows], weights, len(actions)).tolist()

        opens_call = np.diff(activity.calls[work.rows], prepend=-1) != 0
        own = np.array(activity.timing.cores[activity.core].shape.lanes[pipe], int)
        columns = totals(work.rows, work.end - work.start), totals(work.rows[opens_call]), totals(own)
        for action, busy_us, calls, rows in zip(actions, *columns):
            if busy_us or rows:
                cost = self._cost(action.site, pipe)
                cost.busy_us += busy_us
                cost.bytes += rows * action.nbytes
                cost.conflict_us += rows * action.conflict_us
                works = pipe == S or action.row.op.kind in DATA
                self._calls[action.site, pipe, works] += calls if works else rows
        gaps, numbers, waits = activity.waits[pipe]
        for wait, us in zip(waits, np.bincount(numbers, gaps.end - gaps.start).tolist()):
            stalls = self._cost(wait.at.site, pipe).stalls
            stalls[wait.cause] = stalls.get(wait.cause, 0) + us

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return self._rows[index]

    def shown(self, site: int | None) -> list[LineCost]:
        """A line's rows that are worth reading, the costliest first. Issuing is left out unless it matters."""
        costs = sorted(self.by_site.get(-1 if site is None else site, {}).values(), key=lambda cost: -cost.busy_us)
        worth = [
            cost for cost in costs
            if cost.bytes or cost.stall_us >= _LEAST_US or cost.share >= 0.05 or (cost.busy_us and cost.pipe != "S")
        ]  # fmt: skip
        return worth or costs[:1]

    def _table(self) -> Iterator[tuple[str, str, tuple[str, ...]]]:
        """(line number, source, cells). A file's name stands in place of the source above its lines."""
        for label, lines in listing.of(self._sites).items():
            yield "", label, HEADS
            for line in lines:
                first, *more = [cost.cells() for cost in self.shown(line.site)] or [("",) * len(HEADS)]
                yield str(line.number), line.text, first
                yield from (("", "", cells) for cells in more)

    def __repr__(self) -> str:
        table = list(self._table())
        widths = [max(len(cells[column]) for _, _, cells in table) for column in range(len(HEADS) - 1)]
        source = max(len(text) for _, text, cells in table if cells[-1])
        lines = [
            f"{'  '.join(map(str.rjust, cells, widths))} {number:>5}  {text:<{source}}  {cells[-1]}".rstrip()
            for number, text, cells in table
        ]
        return "\n".join([*lines, NOTE])

    def _repr_html_(self) -> str:
        def cell(text: str, style: str = "white-space:nowrap") -> str:
            return f'<td style="padding:1px 6px;vertical-align:top;{style}">{escape(text)}</td>'

        rows = []
        for number, text, cells in self._table():
            heat = f"background:linear-gradient(to right,#E69F0080 {cells[4]},transparent 0)" if "%" in cells[4] else ""
            code = cell(text, "text-align:left;white-space:pre-wrap;font-family:monospace;min-width:26em")
            numbers = "".join(map(cell, cells[:4])) + cell(cells[4], heat) + cell(cells[5], "text-align:left")
            weight = "bold" if cells is HEADS else "normal"
            rows.append(
                f'<tr style="font-weight:{weight}">{cell(number, "opacity:.7;white-space:nowrap")}{code}{numbers}</tr>'
            )
        return f'<table style="table-layout:auto">{"".join(rows)}</table><p>{escape(NOTE)}</p>'
