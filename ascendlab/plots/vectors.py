"""Inside vector work: the lanes of one instruction, and the passes of a library call."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from ascendlab import tiling
from ascendlab.analysis import banks
from ascendlab.launch import Run
from ascendlab.machine import intervals, patterns
from ascendlab.machine.hardware import BLOCK
from ascendlab.machine.isa import REDUCE, VECTOR
from ascendlab.machine.trace import Call
from ascendlab.plots import palette, scene
from ascendlab.plots.scene import Box, Key, Label, Line, Mark, Panel
from ascendlab.wording import later, plural, tr

_MOST_REPEATS = 12


def lanes(run: Run, core: int, line: int | None) -> list[Panel]:
    """For each operand of one vector instruction, the elements that each repeat touches."""
    trace = run.trace.core(core)
    rows = [
        row for row in trace.rows if row.op.kind in (VECTOR, REDUCE) and line in (None, run.trace.sites[row.site].line)
    ]
    if not rows and line:
        return [scene.notice(tr("Core {core} ran no vector instruction on line {line}.", core=core, line=line))]
    if not rows:
        return [scene.notice(tr("Core {core} ran no vector instruction.", core=core))]
    if all(row.op.picks for row in rows):
        return [
            scene.notice(
                tr("{name} does not work lane by lane: widgets.step shows what it moves.", name=rows[0].op.name)
            )
        ]
    rows = [row for row in rows if not row.op.picks]
    row = next((row for row in rows if any(span and span.pattern for span in (row.dst, *row.srcs))), rows[0])
    operands = banks.lanes_of(row)
    panels: list[Panel] = []
    form = operands[0][1].form
    repeat = patterns.positions(form) // form.width
    shown = min(form.repeats, _MOST_REPEATS)
    for span, pattern in operands[:1] + list(
        {(span.start, lanes): (span, lanes) for span, lanes in operands[1:]}.values()
    ):
        buffer, size = trace.buffers[span.buffer], span.dtype.size
        per_block = BLOCK // size
        elements = (span.start - buffer.span.start + patterns.offsets(pattern)) // size
        length = (buffer.span.end - buffer.span.start) // size
        reach = max(int(elements[repeat < shown].max(initial=0)) + 1, min(length, 4 * form.width))
        writes = span is row.dst and not panels and row.op.kind != REDUCE
        access = later("{name} writes {buffer}") if writes else later("{name} reads {buffer}")
        title = tr(
            "{access}: block stride {block}, repeat stride {repeat}",
            access=access.given(name=row.op.name, buffer=buffer.name), block=pattern.block_stride // BLOCK,
            repeat=pattern.repeat_stride // BLOCK,
        )  # fmt: skip
        ticks = [(at * per_block, f"{at * per_block:,.0f}") for at in _block_ticks(reach // per_block)]
        panel = Panel(title, 15 * shown + 4, (0, reach), (0, shown), x_ticks=list(ticks))
        panel.y_ticks = scene.lane_ticks([tr("repeat {number}", number=each) for each in range(shown)], panel.height)
        if per_block > 5 * panel.pixel:
            panel.boxes += [Box(at, at + per_block, 0, shown, palette.PALE) for at in range(0, reach, 2 * per_block)]
        for each in range(shown):
            for start, end in scene.coalesce(intervals.of_indexes(elements[repeat == each]), panel.pixel / 2):
                colour = palette.WRITE if writes else palette.READ
                panel.boxes.append(Box(*panel.visible(start, end, 1), each + 0.15, each + 0.85, colour))
        if reach > length:
            panel.alert = tr("The buffer ends at element {length:,}", length=length)
            panel.lines.append(Line(((length, 0), (length, shown)), palette.FAULT, 2))
        panels.append(panel)
    panels[-1].x_label = tr(
        "element of the buffer; the stripes are blocks. {repeats}, an estimated {cycles} after start-up",
        repeats=plural(form.repeats, "repeat"),
        cycles=plural(round(banks.repeat_cycles(row)), "cycle"),
    )
    return panels


def _block_ticks(blocks: int) -> range:
    step = 1 << max((blocks // 9).bit_length(), 0)
    return range(0, blocks + 1, step)


def passes(run: Run) -> list[Panel]:
    """The host's rule for rows per pass against scratch size, and where this run's tiling lies on it."""
    call = next((call for core in run.trace.cores for call in core.calls if "shape" in (call.facts or ())), None)
    if call is None:
        return [scene.notice(tr("This run made no call of adv.rmsnorm or adv.layernorm, so it has no passes to draw."))]
    b, s, h, _ = call.facts["shape"]
    rows, per_pass = b * s, call.facts["rows_per_pass"]
    try:
        sizes, rule = _rule(call)
    except tiling.TilingError as error:
        return [scene.notice(tr("The host has no tiling for this shape: {error}", error=error))]

    def rows_at(scratch: int) -> int:
        try:
            return rule(scratch)
        except tiling.TilingError:
            return 0

    least = bisect_left(range(sizes.min_value), 1, key=rows_at)  # LayerNorm's own minimum is more than floats need
    right = max(sizes.max_value, call.scratch_bytes) * 1.12
    main, tail = divmod(rows, max(per_pass, 1))
    form = later("{name} on {rows} of {h:,}: {passes:,} × {each}")
    if tail:
        form = later("{name} on {rows} of {h:,}: {passes:,} × {each}, then a tail of {tail:,}")
    title = form.given(
        name=call.name, rows=plural(rows, "row"), h=h, passes=main, each=plural(per_pass, "row"), tail=tail
    )
    panel = Panel(title, 170, (0, right), (rows * 1.15, 0), tr("scratch (bytes)"), scene.ticks(0, right))
    panel.y_ticks = [(at, tr("{count} rows", count=text)) for at, text in scene.ticks(0, rows, most=5)]
    panel.keys = [
        Key(tr("rows per pass that the host's rule gives"), palette.GREEN),
        Key(tr("this run"), palette.SCRATCH),
    ]
    points: list[tuple[float, float]] = []
    for scratch in np.linspace(0, right, 380).astype(int).tolist():
        level = rows_at(scratch)
        if not points or level != points[-1][1]:
            points += [(scratch, points[-1][1] if points else 0), (scratch, level)]
    panel.lines.append(Line((*points, (right, points[-1][1])), palette.GREEN, 2))
    limits = (later("least: {size:,}"), least, "left", 4), (later("most: {size:,}"), sizes.max_value, "right", -4)
    for words, at, align, nudge in limits:
        panel.lines.append(Line(((at, 0), (at, rows * 1.15)), palette.GREY, dashed=True))
        if align == "left" or sizes.max_value - least > 200 * panel.pixel:
            panel.labels.append(Label(at + nudge * panel.pixel, rows * 1.08, words.given(size=at), align, palette.GREY))
    panel.marks.append(Mark(call.scratch_bytes, per_pass, palette.SCRATCH, size=13))
    return [panel]


def _rule(call: Call) -> tuple[tiling.TmpSize, Callable[[int], int]]:
    (b, s, h, origin_h), size = call.facts["shape"], call.facts["type_size"]
    if call.name == "adv.rmsnorm":
        basic = call.facts["basic_block"]
        sizes = tiling.rmsnorm_tmp_size((b, s, h), size, basic)
        return sizes, lambda scratch: tiling.rmsnorm((b, s, h), (b, s, origin_h), scratch, size, basic).main_bs_length
    shape, reuse = call.facts["shape"], call.facts["reuse_source"]
    sizes = tiling.layernorm_tmp_size(shape, size, reuse)
    return sizes, lambda scratch: tiling.layernorm(shape, scratch, size, reuse).bs_cur_length
