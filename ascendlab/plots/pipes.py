"""The estimated timeline of a core's pipes, and of the use of its buffers."""

import math
import re
from collections.abc import Sequence

import numpy as np

from ascendlab.analysis.activity import Activity, buffers_of
from ascendlab.launch import Run
from ascendlab.machine.dtypes import Array
from ascendlab.machine.findings import on_core
from ascendlab.machine.hardware import FIX, MTE1, MTE2, MTE3, PIPES, M, S, V
from ascendlab.machine.isa import DATA
from ascendlab.plots import palette, scene
from ascendlab.plots.scene import Bars, Key, Line, Mark, Panel, Style, Window
from ascendlab.plots.tips import Tips
from ascendlab.wording import clauses, later, listing, tr

ROLES = {
    MTE2: later("copy in"), MTE1: later("copy to L0"), M: later("multiply"), V: later("compute"),
    FIX: later("copy sums out"), MTE3: later("copy out"), S: later("issuing"),
}  # fmt: skip
"""In the order in which data passes through them, which is that of the lanes."""
_TILES_SHOWN, _FEW_ROWS, _MOST_BUFFERS = 12, 60, 24
_MARGIN = 0.22
"""Of a lane, above and below its bars."""


def timeline(runs: Sequence[Run], core: int, window: Window | str | None, labels: Sequence[str]) -> list[Panel]:
    """A still picture: a panel for each run and each core of the block, all on one axis."""
    shown = [(Timeline(run, each), label) for run, label in zip(runs, labels) for each in block_of(run, core)]
    wholes = [each.whole for each, _ in shown]
    if window is None:
        window = span_of([each.opening for each, _ in shown])
    elif window == "all":
        window = span_of(wholes)
    elif isinstance(window, str) or np.shape(window) != (2,) or not -math.inf < window[0] < window[1] < math.inf:
        raise ValueError(
            tr('window is "all" or (start, end) in microseconds with start < end, not {window!r}.', window=window)
        )
    assert not isinstance(window, str)
    panels = []
    for each, label in shown:
        time = re.split("; |；", each.run.timing.verdict)[0]
        panels.append(each.pipes(window, tr("{label}, {core}: {time}", label=label, core=each.name, time=time)))
    add_legend(panels, [each for each, _ in shown])
    if any(window[0] > begin + 1e-9 or window[1] < end - 1e-9 for begin, end in wholes):
        panels[-1].x_label = tr(
            "estimated µs since the cores started; launch and start-up are not drawn, nor is the rest of the run"
        )
    return [scene.flattened(panel) for panel in panels]


def block_of(run: Run, core: int) -> Sequence[int]:
    """A core, and those that share its block."""
    run.trace.core(core)
    return run.trace.group_of(core)


def span_of(windows: Sequence[Window]) -> Window:
    return min(low for low, _ in windows), max(high for _, high in windows)


def add_legend(panels: list[Panel], timelines: list["Timeline"]) -> None:
    panels[0].keys = [
        *(
            Key(str(role), palette.PIPES[pipe])
            for pipe, role in ROLES.items()
            if any(pipe in each.lanes for each in timelines)
        ),
        Key(tr("stall, and what it waits for"), palette.PALE),
        Key(tr("numbers: tiles; arrows: set to wait"), None),
    ]
    panels[-1].x_label = tr("estimated µs since the cores started; launch and start-up are not drawn")


class Timeline:
    """The panels of one core."""

    def __init__(self, run: Run, core: int) -> None:
        self.run, self.core, self.trace, self.name = run, core, run.trace.cores[core], run.trace.core_name(core)
        self.activity = Activity(run.timing, core)
        self.lanes = {pipe: lane for lane, pipe in enumerate(sorted(self.trace.kind.pipes, key=list(ROLES).index))}
        self.whole = run.timing.begin_us(core)[1], run.timing.finish_us(core)
        self._tips, self._work = Tips(run.trace, self.activity), self.activity.tracks.work
        self._tiles = np.array(run.trace.cores[run.trace.twins[core]].tiles, int)
        ends = (each.rows[core] for each in on_core(run.findings, core) if each.code == "pipe-race")
        self._races = [(other, row) for row, other in ends if other is not None]

    @property
    def opening(self) -> Window:
        """The whole run if it is short, or else its first tiles, or those around its first race."""
        first = max(self._tiles[self._races[0][1]] - _TILES_SHOWN // 2, 0) if self._races else 0
        inside = (self._tiles >= first) & (self._tiles < first + _TILES_SHOWN * 2 // 3)
        tracks = [(work, inside[work.rows]) for pipe, work in self._work.items() if pipe != S]
        windows = [(work.start[shown][0], work.end[shown][-1]) for work, shown in tracks if shown.any()]
        if not windows or self._tiles.max() < _TILES_SHOWN:
            return self.whole
        return span_of(windows)[0] if first else self.whole[0], span_of(windows)[1]

    def place(self, row: int) -> tuple[float, float, float]:
        """The start, the end and the height of a row's bar, or of its issuing if it has none."""
        for pipe in (self.trace.rows[row].pipe if row < len(self.trace.rows) else S, S):
            rows, start, end = self._work.get(pipe, self._work[S])
            if (at := np.searchsorted(rows, row)) < len(rows) and rows[at] == row:
                return start[at], end[at], self.lanes.get(pipe, self.lanes[S]) + _MARGIN
        stopped = self._work[S].end[-1] if len(self._work[S].end) else self.whole[0]
        return stopped, stopped, self.lanes[S] + _MARGIN

    def pipes(self, window: Window, title: str) -> Panel:
        panel = self._panel(title, window, [PIPES[pipe] for pipe in self.lanes], 33)
        for pipe, lane in self.lanes.items():
            top, bottom, work = lane + _MARGIN, lane + 1 - _MARGIN, self._work[pipe]
            gaps, numbers, waits = self.activity.waits[pipe]
            styles = [self._tips.gap(pipe, wait, self.lanes) for wait in waits]
            panel.bars.append(Bars(top, bottom, gaps.start, gaps.end, numbers, self._tiles[gaps.rows], styles))
            if (idle := max([self.whole[0], *work.end[-1:], *gaps.end[-1:]])) < self.whole[1]:
                form = later("{pipe} has nothing more to do.") if len(work.rows) else later("{pipe} has nothing to do.")
                tip = form.given(pipe=PIPES[pipe])
                panel.boxes.append(scene.Box(idle, self.whole[1], top, bottom, None, tip=tip))
            panel.bars.append(self._bars(pipe, np.full(len(work.rows), True), top, bottom))
        if len(self.trace.rows) < _FEW_ROWS:
            self._draw_all_arrows(panel)
        for race in self._races:
            ends = tuple(((start + end) / 2, y) for start, end, y in map(self.place, race))
            panel.marks += [Mark(*end, palette.FAULT, cross=True) for end in ends]
            panel.lines.append(Line(ends, palette.FAULT, 1.5, dashed=True))
        if self._races:
            sites = self.run.trace.sites
            lines = [listing([str(sites[self.trace.rows[row].site].line) for row in race]) for race in self._races]
            panel.alert = tr("Crosses mark both ends of a race: lines {lines}", lines=clauses(lines))
        elif self.trace.halted and (errors := self.run.errors):
            panel.alert = tr("The core stopped early: {code}", code=(on_core(errors, self.core) or errors)[-1].code)
        return panel

    def buffers(self, window: Window) -> Panel:
        """A lane for each buffer, with the bars that read or write it."""
        users: dict[int, list[int]] = {}
        for number, action in enumerate(self.activity.actions):
            for buffer in buffers_of(action.row) if action.row.op.kind in DATA else ():
                users.setdefault(buffer, []).append(number)
        shown = sorted(buffer for buffer in users if buffer >= 0)[:_MOST_BUFFERS]
        title = tr("When the pipes of {name} read or write each buffer", name=self.name)
        if len(shown) == _MOST_BUFFERS:
            title = tr(
                "When the pipes of {name} read or write its first {count} buffers", name=self.name, count=len(shown)
            )
        panel = self._panel(title, window, [self.trace.buffers[buffer].name for buffer in shown], 18)
        for lane, buffer in enumerate(shown):
            for pipe in {self.activity.actions[number].row.pipe for number in users[buffer]} & self._work.keys():
                own = [number for number in users[buffer] if self.activity.actions[number].row.pipe == pipe]
                uses = np.isin(self.activity.numbers[self._work[pipe].rows], own)
                panel.bars.append(self._bars(pipe, uses, lane + 0.1, lane + 0.9))
        return panel if shown else scene.notice(tr("No instruction of {name} used a buffer.", name=self.name))

    def _panel(self, title: str, window: Window, names: list[str], lane_height: int) -> Panel:
        low, high = window[0], max(window[1], window[0] + 0.01)
        panel = Panel(title, lane_height * len(names), (low, high + (high - low) / 200), (0, len(names)))
        panel.x_ticks, panel.whole = scene.ticks(*panel.x_range, whole=False), self.whole
        panel.y_ticks = scene.lane_ticks(names, panel.height) if names else []
        return panel

    def _bars(self, pipe: int, chosen: Array, top: float, bottom: float) -> Bars:
        rows, start, end = (column[chosen] for column in self._work[pipe])
        numbers = self.activity.numbers[rows]
        used = np.bincount(numbers) > 0
        styles: list[Style] = [self._tips.bar(pipe, number) for number in np.flatnonzero(used).tolist()]
        return Bars(top, bottom, start, end, (np.cumsum(used) - 1)[numbers], self._tiles[rows], styles)

    def _draw_all_arrows(self, panel: Panel) -> None:
        """A short kernel also shows the flags that held nothing back."""
        rows = self.trace.rows
        for arrow in self.run.timing.arrows(self.core):
            if arrow.start < arrow.end and rows[arrow.wait_row].op.name != "free_all_event":
                source, target = (self.lanes[rows[row].pipe] + 0.5 for row in (arrow.set_row, arrow.wait_row))
                down = math.copysign(0.5 - _MARGIN, target - source)
                panel.lines.append(
                    Line(((arrow.start, source + down), (arrow.end, target - down)), width=0.9, arrow=True)
                )
