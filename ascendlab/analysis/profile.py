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
from ascendlab.wording import columns, later

_HEADS = later("pipe"), later("calls"), later("bytes"), later("busy µs"), later("share")
_NOTE = later(
    "Times are estimates, averaged over the cores, and a share is of a core's whole time. Calls and bytes are totals. "
    "The kernel's first line carries its start-up and its last waits."
)
_STALL = later("{pipe} stalls {us} µs for {cause}.")
_REASONS = {
    "issue": later("{pipe} stalls {us} µs until S issues it."),
    "barrier": later("{pipe} stalls {us} µs for the previous result."),
    "end": later("{pipe} stalls {us} µs at the end, until the other pipes finish."),
    "banks": later("UB bank conflicts take {us} µs of the busy time of {pipe}."),
}
_LEAST_US = 0.005


def heads() -> tuple[str, ...]:
    return tuple(map(str, _HEADS))


def _flush_right(text: str, width: int) -> str:
    return " " * (width - columns(text)) + text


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
        """Under `_HEADS`."""
        amounts = (f"{amount:,}" if amount else "" for amount in (self.count, self.bytes))
        return self.pipe, *amounts, *((f"{self.busy_us:,.2f}", f"{self.share:.0%}") if self.busy_us else ("", ""))

    def reasons(self) -> list[str]:
        """A sentence for each way in which the pipe loses time here, the worst first."""
        lost = sorted((self.stalls | {"banks": self.conflict_us}).items(), key=lambda each: -each[1])
        return [
            _REASONS.get(cause, _STALL).given(pipe=self.pipe, us=f"{us:,.2f}", cause=cause)
            for cause, us in lost
            if us >= _LEAST_US
        ]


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

    def _table(self) -> Iterator[tuple[tuple[str, ...], str, str]]:
        """(cells, line number, text). The text is a file's name, a line of it, or the stalls of the line above."""
        blank = ("",) * len(_HEADS)
        for label, lines in listing.of(self._sites).items():
            yield heads(), "", label
            for line in lines:
                costs, indent = self.shown(line.site), line.text.removesuffix(line.text.lstrip())
                yield costs[0].cells() if costs else blank, str(line.number), line.text
                yield from ((cost.cells(), "", "") for cost in costs[1:])
                yield from ((blank, "", f"{indent}  ↳ {words}") for cost in costs for words in cost.reasons())

    def __repr__(self) -> str:
        table = list(self._table())
        widths = [max(columns(cells[column]) for cells, _, _ in table) for column in range(len(_HEADS))]
        lines = [f"{'  '.join(map(_flush_right, cells, widths))} {number:>5}  {text}" for cells, number, text in table]
        return "\n".join([*map(str.rstrip, lines), str(_NOTE)])

    def _repr_html_(self) -> str:
        def cell(html: str, style: str = "") -> str:
            return f'<td style="padding:0 6px;white-space:pre;{style}">{html}</td>'

        rows = []
        for cells, number, text in self._table():
            *amounts, share = map(escape, cells)
            heat = f"background:linear-gradient(to right,#E69F0080 {share},transparent 0)" if "%" in share else ""
            code = f'<code style="background:none;padding:0;white-space:pre;font-size:12px">{escape(text)}</code>'
            source = cell(
                code, "text-align:left" + ("" if number or cells == heads() else ";font-style:italic;opacity:.75")
            )
            style = f"background:none;font-weight:{'bold' if cells == heads() else 'normal'}"
            rows.append(
                f'<tr style="{style}">{"".join(map(cell, amounts))}{cell(share, heat)}{cell(number)}{source}</tr>'
            )
        return f'<table style="table-layout:auto;margin-left:0">{"".join(rows)}</table><p>{escape(str(_NOTE))}</p>'
