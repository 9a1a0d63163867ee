"""The estimated timeline of a core's four pipes, and the roofline."""

import math
from collections.abc import Sequence

import numpy as np

from ascendlab.analysis import costs
from ascendlab.analysis.timing import Bar
from ascendlab.launch import Run
from ascendlab.machine.findings import on_core
from ascendlab.machine.hardware import MTE2, MTE3, PIPES, REPEAT, S, V
from ascendlab.machine.isa import REDUCE, VECTOR
from ascendlab.machine.trace import NEVER
from ascendlab.plots import palette, scene
from ascendlab.plots.scene import Box, Key, Label, Line, Mark, Panel

Window = tuple[float, float]
_LANE = {MTE2: 0, V: 1, MTE3: 2, S: 3}
_TILES_SHOWN = 12
_MOST_ARROWS = 90


def timeline(runs: Sequence[Run], core: int, window: Window | str | None, labels: Sequence[str]) -> list[Panel]:
    """A panel per run, all on one axis."""
    bars = [run.timing.work(core) for run in runs]
    wholes = [(run.timing.begin_us(core)[1], run.timing.finish_us(core)) for run in runs]
    if window is None:
        windows = [_opening(run, core, each, whole) for run, each, whole in zip(runs, bars, wholes)]
        window = windows[0] if len(runs) == 1 else (min(low for low, _ in windows), max(high for _, high in windows))
    elif window == "all":
        window = min(low for low, _ in wholes), max(high for _, high in wholes)
    elif isinstance(window, str) or np.shape(window) != (2,) or not -math.inf < window[0] < window[1] < math.inf:
        raise ValueError(f'window is "all" or (start, end) in microseconds with start < end, not {window!r}.')
    low, high = window[0], max(window[1], window[0] + 0.01)
    panels = [
        _lanes(run, core, each, (low, high + (high - low) / 200), label) for run, each, label in zip(runs, bars, labels)
    ]
    cut = any(low > begin + 1e-9 or high < end - 1e-9 for begin, end in wholes)
    rest = ", nor is the rest of the run" if cut else ""
    panels[-1].x_label = f"estimated µs since the cores started; launch and start-up are not drawn{rest}"
    panels[0].keys = [
        *(
            Key(text, palette.PIPES[pipe])
            for pipe, text in ((MTE2, "copy in"), (V, "compute"), (MTE3, "copy out"), (S, "issuing"))
        ),
        Key("stall, and its cause", palette.PALE),
        Key("numbers: tiles; arrows: set to wait", None),
    ]
    return panels


def _races(run: Run, core: int) -> list[tuple[int, int]]:
    ends = (each.rows[core] for each in on_core(run.findings, core) if each.code == "pipe-race")
    return [(other, row) for row, other in ends if other is not None]


def _opening(run: Run, core: int, bars: list[Bar], whole: Window) -> Window:
    """The whole run if it is short, or else its first tiles, or those around its first race."""
    tiles, races = run.trace.cores[core].tiles, _races(run, core)
    first = max(tiles[races[0][1]] - _TILES_SHOWN // 2, 0) if races else 0
    inside = [bar for bar in bars if bar.pipe != S and first <= tiles[bar.row] < first + _TILES_SHOWN * 2 // 3]
    if not inside or max(tiles) < _TILES_SHOWN:
        return whole
    return min(bar.start for bar in inside) if first else whole[0], max(bar.end for bar in inside)


def _lanes(run: Run, core: int, bars: list[Bar], window: Window, label: str) -> Panel:
    timing, trace = run.timing, run.trace.cores[core]
    panel = Panel(
        f"{label}, core {core}: {timing.verdict.partition('; ')[0]}", 132, window, (0, 4),
        x_ticks=scene.ticks(*window, whole=False),
    )  # fmt: skip
    panel.y_ticks = [(lane + 0.5, PIPES[pipe]) for pipe, lane in _LANE.items()]
    shown = [bar for bar in bars if bar.end > window[0] and bar.start < window[1]]
    for stall in timing.stalls(core):
        visible = stall.end - stall.start > 6 * panel.pixel and stall.end > window[0] and stall.start < window[1]
        if visible and stall.cause != "end" and (stall.pipe, stall.cause) != (V, "barrier"):
            box = Box(stall.start, stall.end, _LANE[stall.pipe] + 0.22, _LANE[stall.pipe] + 0.78, palette.PALE)
            panel.boxes.append(box)
            endless = [f"{stall.cause}, for ever"] if trace.late.get(stall.row) == NEVER and stall.pipe != S else []
            panel.label_box(box, *endless, stall.cause, size=9.5)
    for pipe, lane in _LANE.items():
        _draw_lane(panel, [(bar.start, bar.end, trace.tiles[bar.row]) for bar in shown if bar.pipe == pipe], pipe, lane)
    _draw_arrows(panel, run, core, bars)
    races = _races(run, core)
    work = {bar.row: bar for bar in bars if bar.pipe == trace.rows[bar.row].pipe} if races else {}
    for race in races:
        ends = tuple(
            ((work[row].start + work[row].end) / 2, _LANE[work[row].pipe] + 0.22) for row in race if row in work
        )
        panel.marks += [Mark(*end, palette.FAULT, cross=True) for end in ends]
        if len(ends) == 2:
            panel.lines.append(Line(ends, palette.FAULT, 1.5, dashed=True))
    if races:
        lines = (" and ".join(str(run.trace.sites[trace.rows[row].site].line) for row in race) for race in races)
        panel.alert = f"Crosses mark both ends of a race: lines {'; '.join(lines)}"
    elif trace.halted and run.errors:
        panel.alert = f"The core stopped early: {(on_core(run.errors, core) or run.errors)[-1].code}"
    return panel


def _draw_lane(panel: Panel, bars: list[tuple[float, float, int]], pipe: int, lane: int) -> None:
    """Neighbouring bars of one tile are one box, and so are bars too thin to tell apart."""
    merged: list[tuple[float, float, int]] = []
    for start, end, tile in bars:
        if merged and start - merged[-1][1] < 1.5 * panel.pixel:
            first, _, earlier = merged[-1]
            too_thin = end - first < 3 * panel.pixel or (earlier < 0 and end - start < 2 * panel.pixel)
            if earlier == tile or pipe == S or too_thin:
                merged[-1] = first, end, tile if earlier == tile else -1
                continue
        merged.append((start, end, tile))
    for start, end, tile in merged:
        fill = palette.tint(palette.PIPES[pipe], 0.4 * (tile % 2) * (tile >= 0 and pipe != S))
        panel.boxes.append(Box(*panel.visible(start, end, 1), lane + 0.22, lane + 0.78, fill))
        if tile >= 0 and pipe != S:
            panel.label_box(panel.boxes[-1], str(tile), size=10)


def _draw_arrows(panel: Panel, run: Run, core: int, bars: list[Bar]) -> None:
    """One arrow for each pair of moments, however many flags join them. If there are too many to read, none."""
    rows, (low, high) = run.trace.cores[core].rows, panel.x_range
    arrows = {}
    for arrow in run.timing.arrows(core):
        if low <= arrow.start and arrow.end <= high and rows[arrow.wait_row].op.name != "free_all_event":
            source, target = _LANE[rows[arrow.set_row].pipe], _LANE[rows[arrow.wait_row].pipe]
            if arrow.end - arrow.start < 12 * panel.pixel or len(rows) < 60:  # the others held nothing back
                down = 0.28 if target > source else -0.28
                ends = (arrow.start, source + 0.5 + down), (arrow.end, target + 0.5 - down)
                arrows[source, target, round(arrow.end / panel.pixel / 12)] = Line(ends, palette.INK, 0.9, arrow=True)
    if len(arrows) <= _MOST_ARROWS:
        panel.lines += arrows.values()


def roofline(runs: Sequence[Run], labels: Sequence[str]) -> list[Panel]:
    """Vector work against bytes copied, under the limits of the cores that the runs use."""
    points = [(label, *_work(run), run.timing.task_us) for run, label in zip(runs, labels)]
    points = [point for point in points if point[1] and point[2]]
    if not points:
        return [scene.notice("A roofline needs a run with both copies and vector instructions.")]
    chip, cost = runs[0].trace.chip, runs[0].timing.cost
    cores = min(max(len(run.trace.cores) for run in runs), chip.vector_cores)
    peak = math.log10(cores * REPEAT * chip.clock_mhz / 1000)
    own_path = 2 * cores * costs.COPY_BYTES_PER_CYCLE * chip.clock_mhz / 1000
    spots = [(label, math.log10(work / moved), math.log10(work / us / 1000)) for label, work, moved, us in points]
    left = min(-1, math.floor(min(x for _, x, _ in spots) - 0.1))
    right = max(2, math.ceil(max(x for _, x, _ in spots) + 0.3))
    top, bottom = peak + 0.35, math.floor(min(peak - 1.5, *(y - 0.2 for _, _, y in spots)))
    panel = Panel(
        f"Roofline of {cores} of the {chip.name}'s cores: vector results per second (GB/s), estimated", 260,
        (left, right), (top, bottom),
    )  # fmt: skip
    panel.x_label = "bytes of vector results per byte copied"
    panel.x_ticks = [(power, f"{10.0**power:,g}") for power in range(left, right + 1)]
    panel.y_ticks = [(power, f"{10.0**power:,g}") for power in range(bottom, math.floor(top) + 1)]
    limits = (
        {"GM": cost.gm_gb_per_s, "L2": min(cost.l2_gb_per_s, own_path)}
        if own_path > cost.gm_gb_per_s
        else {"the copy pipes": own_path}
    )
    for place, (name, rate) in enumerate(limits.items()):
        knee, colour = peak - math.log10(rate), palette.tint(palette.BLUE, 0.5 * place)
        panel.lines.append(Line(((left, peak - knee + left), (knee, peak)), colour, 2))
        panel.keys.append(Key(f"limit of {name}: {rate:,.0f} GB/s", colour))
    panel.lines.append(Line(((peak - math.log10(max(limits.values())), peak), (right, peak)), palette.GREEN, 2))
    panel.keys.append(Key("limit of V: one repeat a cycle", palette.GREEN))
    taken: list[tuple[float, float]] = []
    for label, x, y in sorted(spots, key=lambda spot: -spot[2]):
        line = (top - bottom) * 13 / panel.height
        row = min([y, *(other_y - line for other_x, other_y in taken if abs(other_x - x) < 150 * panel.pixel)])
        taken.append((x, row))
        panel.marks.append(Mark(x, y, palette.INK, size=8))
        panel.labels.append(Label(x + 8 * panel.pixel, row, scene.shorten(label, 200), "left"))
    return [panel]


def _work(run: Run) -> tuple[int, float]:
    """The bytes that V produces (or, in a reduction, consumes), and the bytes copied."""
    rows = (row for core in run.trace.cores for row in core.rows if row.op.kind in (VECTOR, REDUCE))
    return sum(max(span.nbytes for span in (row.dst, *row.srcs) if span) for row in rows), sum(run.timing.traffic)
