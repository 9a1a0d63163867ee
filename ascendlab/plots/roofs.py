"""The roofline: where a run stands between the limit of the copies and that of the vector pipe."""

import math
from collections.abc import Sequence

from ascendlab.analysis import costs
from ascendlab.launch import Run
from ascendlab.machine.hardware import REPEAT
from ascendlab.machine.isa import REDUCE, VECTOR
from ascendlab.plots import palette, scene
from ascendlab.plots.scene import Key, Label, Line, Mark, Panel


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
