"""What limits a run: the bytes that it copies, and where it stands between their limit and that of V or the cube."""

import math
from collections.abc import Sequence

from ascendlab.analysis import costs
from ascendlab.launch import Run
from ascendlab.machine import intervals
from ascendlab.machine.hardware import BLOCK, REPEAT
from ascendlab.machine.isa import MMAD, REDUCE, VECTOR, Instruction
from ascendlab.machine.trace import Trace
from ascendlab.plots import palette, scene
from ascendlab.plots.scene import Box, Key, Label, Line, Mark, Panel
from ascendlab.wording import tr

_COLOURS = palette.BLUE, palette.ORANGE, palette.GREEN, palette.PURPLE


def roofline(runs: Sequence[Run], labels: Sequence[str]) -> list[Panel]:
    """Work against bytes copied, under the limits of the cores that the runs use. It is the cube's if all use that."""
    products = [[row for core in run.trace.cores for row in core.rows if row.op.kind == MMAD] for run in runs]
    if on_cube := all(products):
        works = [sum(math.prod(row.args[0]) for row in rows) for rows in products]
        kind, each_cycle = "cube", max(_multiply_adds_a_cycle(rows[0]) for rows in products)
        results, x_label = tr("multiply-adds per nanosecond"), tr("multiply-adds per byte copied")
        roof = tr("limit of the cube: {each_cycle:,} multiply-adds a cycle", each_cycle=each_cycle)
    else:
        works, kind, each_cycle = [_vector_bytes(run) for run in runs], "vector", REPEAT
        results, x_label = tr("vector results per second (GB/s)"), tr("bytes of vector results per byte copied")
        roof = tr("limit of V: one repeat a cycle")
    points = [
        (label, work, sum(run.timing.traffic), run.timing.task_us) for run, label, work in zip(runs, labels, works)
    ]
    points = [point for point in points if point[1] and point[2]]
    if not points:
        return [scene.notice(tr("A roofline needs a run with both copies and arithmetic."))]
    chip, cost = runs[0].trace.chip, runs[0].timing.cost
    used = max(sum(core.kind.name == kind for core in run.trace.cores) for run in runs)
    cores = min(used, chip.kinds[kind].cores)
    peak = math.log10(cores * each_cycle * chip.clock_mhz / 1000)
    own_path = 2 * cores * costs.COPY_BYTES_PER_CYCLE * chip.clock_mhz / 1000
    spots = [(label, math.log10(work / moved), math.log10(work / us / 1000)) for label, work, moved, us in points]
    left = min(0 if on_cube else -1, math.floor(min(x for _, x, _ in spots) - 0.1))
    right = max(3 if on_cube else 2, math.ceil(max(x for _, x, _ in spots) + 0.3))
    top, bottom = peak + 0.35, math.floor(min(peak - 1.5, *(y - 0.2 for _, _, y in spots)))
    title = tr(
        "Roofline of {count} of the {chip}'s {kind}s: {results}, estimated",
        count=cores, chip=chip.name, kind=chip.kinds[kind].noun, results=results,
    )  # fmt: skip
    panel = Panel(title, 260, (left, right), (top, bottom), x_label)
    panel.x_ticks = [(power, f"{10.0**power:,g}") for power in range(left, right + 1)]
    panel.y_ticks = [(power, f"{10**power:,}") for power in range(bottom, math.floor(top) + 1)]
    limits = (
        {"GM": cost.gm_gb_per_s, "L2": min(cost.l2_gb_per_s, own_path)}
        if own_path > cost.gm_gb_per_s
        else {tr("the copy pipes"): own_path}
    )
    for place, (name, rate) in enumerate(limits.items()):
        knee, colour = peak - math.log10(rate), palette.tint(palette.BLUE, 0.5 * place)
        panel.lines.append(Line(((left, peak - knee + left), (knee, peak)), colour, 2))
        panel.keys.append(Key(tr("limit of {name}: {rate:,.0f} GB/s", name=name, rate=rate), colour))
    panel.lines.append(Line(((peak - math.log10(max(limits.values())), peak), (right, peak)), palette.GREEN, 2))
    panel.keys.append(Key(roof, palette.GREEN))
    taken: list[tuple[float, float]] = []
    for label, x, y in sorted(spots, key=lambda spot: -spot[2]):
        line = (top - bottom) * 13 / panel.height
        row = min([y, *(other_y - line for other_x, other_y in taken if abs(other_x - x) < 150 * panel.pixel)])
        taken.append((x, row))
        panel.marks.append(Mark(x, y, palette.INK, size=8))
        panel.labels.append(Label(x + 8 * panel.pixel, row, scene.shorten(label, 200), "left"))
    return [panel]


def _multiply_adds_a_cycle(mmad: Instruction) -> int:
    size = mmad.srcs[0].dtype.size
    return round(16 * 16 * BLOCK / size / mmad.op.cycles[size == 4])


def _vector_bytes(run: Run) -> int:
    """The bytes that V produces or, in a reduction, consumes."""
    rows = (row for core in run.trace.cores for row in core.rows if row.op.kind in (VECTOR, REDUCE))
    return sum(max(span.nbytes for span in (row.dst, *row.srcs) if span) for row in rows)


def traffic(runs: Sequence[Run], labels: Sequence[str]) -> list[Panel]:
    """A bar for each run, cut by array: the bytes copied, and below on the same scale the bytes of GM touched."""
    amounts = [_bytes_by_array(run.trace) for run in runs]
    most, panels = max(1, *(sum(copied for copied, _ in each.values()) for each in amounts)), []
    for place, title in enumerate((tr("Bytes copied to and from GM"), tr("Bytes of GM touched, each counted once"))):
        panel = Panel(title, 30 * len(runs), (0, 1.12 * most), (-0.5, len(runs) - 0.5), x_ticks=scene.ticks(0, most))
        for row, (label, by_array) in enumerate(zip(labels, amounts)):
            panel.y_ticks.append((row, scene.shorten(label, scene.LEFT - 10)))
            end = 0
            for number, (name, both) in enumerate(by_array.items()):
                start, end = end, end + both[place]
                fill, tip = (
                    palette.tint(_COLOURS[number % 4], 0.45),
                    tr("{name}: {size:,} bytes", name=name, size=both[place]),
                )
                panel.boxes.append(box := Box(start, end, row - 0.4, row + 0.4, fill, palette.WHITE, tip=tip))
                panel.label_box(box, f"{name}: {both[place]:,}", name)
            panel.labels.append(Label(end + 4 * panel.pixel, row, f"{end:,}", "left"))
        panels.append(panel)
    return panels


def _bytes_by_array(trace: Trace) -> dict[str, tuple[int, int]]:
    """The bytes copied, and the bytes touched."""
    found = {}
    for array, info in enumerate(trace.arrays):
        if spans := [span for written in (False, True) for _, _, span in trace.transfers(array, written)]:
            touched = intervals.merge(run for span in spans for run in span.own_runs())
            found[info.name] = sum(span.nbytes for span in spans), intervals.total(touched)
    return found
