"""Matrices in two dimensions: the tiles that the cores take of one, and the fractals in which one lies."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from string import ascii_uppercase

import numpy as np

from ascendlab.analysis.coverage import Coverage
from ascendlab.machine import intervals
from ascendlab.machine.hardware import BLOCK, GM, L0C
from ascendlab.machine.intervals import Interval
from ascendlab.machine.isa import MMAD, Instruction, Span
from ascendlab.machine.patterns import Matrix
from ascendlab.machine.trace import Trace
from ascendlab.plots import palette, scene
from ascendlab.plots.scene import Box, Key, Label, Panel
from ascendlab.wording import clauses, commas, later, listing, ntr, plural, tr

Rectangle = tuple[int, int, int, int]
"""Its first column, the one after its last, and the same for its rows."""

_MOST_TILES, _MOST_ACROSS, _MOST_STORED = 600, 4, 24
_COLOURS = palette.BLUE, palette.ORANGE, palette.GREEN, palette.PURPLE


def row_length(trace: Trace, cover: Coverage) -> int:
    """In a launch with cube cores, that of an array which is a matrix, by its shape or by how it is copied. Else 0."""
    info = trace.arrays[cover.array]
    if not trace.task.cubes or not cover.length:
        return 0
    if len(info.shape) > 1:
        return info.shape[-1]
    patterns = (span.pattern for _, _, span in trace.transfers(cover.array, cover.written))
    pitches = {each.rows.loops[-1][1] for each in patterns if isinstance(each, Matrix) and each.rows.length > 1}
    length = pitches.pop() // info.dtype.size if len(pitches) == 1 else 0
    return length if length and cover.length % length == 0 else 0


def rectangles(runs: Iterable[Interval], width: int) -> list[Rectangle]:
    """Sorted stretches of elements, as rectangles of a matrix with rows of `width`."""
    found: list[Rectangle] = []
    above: dict[tuple[int, int, int], int] = {}
    for start, end in runs:
        while start < end:
            top, left = divmod(start, width)
            rows = max((end - start) // width, 1) if not left else 1
            right = min(left + end - start, width)
            place = above.pop((left, right, top), len(found))
            found[place : place + 1] = [(left, right, found[place][2] if place < len(found) else top, top + rows)]
            above[left, right, top + rows] = place
            start += rows * (right - left)
    return found


def tiles(trace: Trace, cover: Coverage, width: int) -> Panel:
    """Each copy to or from a matrix as a rectangle, with the cores that make it."""
    size, height = trace.arrays[cover.array].dtype.size, -(-cover.length // width)
    makers: defaultdict[Rectangle, dict[int, None]] = defaultdict(dict)
    known: dict[tuple[object, ...], list[Rectangle]] = {}
    for core, _, span in trace.transfers(cover.array, cover.written):
        if (key := (span.start, span.end, span.pattern)) not in known:
            known[key] = rectangles(intervals.in_elements(span.own_runs(), size), width)
        for rectangle in known[key]:
            makers[rectangle][core] = None
    shapes = Counter((bottom - top, right - left) for left, right, top, bottom in makers)
    sizes = commas(
        [
            tr("{count:,} of {rows:,} × {columns:,}", count=count, rows=rows, columns=columns)
            for (rows, columns), count in shapes.most_common(2)
        ]
    )
    sizes = tr("{sizes} and others", sizes=sizes) if len(shapes) > 2 else sizes
    colour = palette.WRITE if cover.written else palette.READ
    form = (
        later("{name}, {shape}, is written in {tiles}")
        if cover.written
        else later("{name}, {shape}, is read in {tiles}")
    )
    title = form.given(name=cover.name, shape=f"{height:,} × {width:,}", tiles=plural(len(makers), "tile"))
    title = tr("{name}: {value}", name=title, value=sizes) if sizes else title
    panel = Panel(title, min(max(scene.INNER * height / width, 40), 130), (0, width), (0, height))
    panel.x_ticks, panel.y_ticks = (
        scene.ticks(0, width),
        [(y, tr("row {row}", row=text)) for y, text in scene.ticks(0, height, most=int(panel.height // 30))],
    )
    if len(makers) > _MOST_TILES:
        panel.keys.append(Key(tr("The first {count} tiles are drawn one by one.", count=_MOST_TILES), None))
        covered = intervals.merge(each for share in cover.shares.values() for each in share)
        panel.boxes += [Box(*each, palette.tint(colour, 0.7)) for each in rectangles(covered, width)[:_MOST_TILES]]
    form = later("{part} is written by {cores}.") if cover.written else later("{part} is read by {cores}.")
    for (left, right, top, bottom), (core, *others) in list(makers.items())[:_MOST_TILES]:
        names = [trace.core_name(each) for each in (core, *others)]
        names[3:] = [plural(len(names) - 3, "more core")] if len(names) > 3 else []
        tip = form.given(part=f"{cover.name}[{top}:{bottom}, {left}:{right}]", cores=listing(names))
        fill, sites = palette.tint(colour, 0.2 * (trace.block_index(core) % 4)), tuple(cover.sites[core])
        panel.boxes.append(box := Box(left, right, top, bottom, fill, palette.WHITE, None, tip, sites, core))
        if (bottom - top) / height * panel.height >= scene.FONT + 2 and not _under_a_label(panel, box):
            numbers = ", ".join(str(trace.block_index(each)) for each in (core, *others))
            many = [plural(len(others) + 1, "core")] if others else []
            kind = trace.cores[core].kind.noun
            named = ntr("{kind} {numbers}", "{kind}s {numbers}", len(others) + 1, kind=kind, numbers=numbers)
            panel.label_box(box, named, numbers, *many)
    return panel


def _under_a_label(panel: Panel, box: Box) -> bool:
    return any(box.x0 <= label.x <= box.x1 and box.y0 <= label.y <= box.y1 for label in panel.labels)


def fractals(trace: Trace, core: int, memory: str, line: int | None) -> list[Panel]:
    """The top left of a matrix as a reader sees it, beside the order in which a core's memory holds its fractals."""
    spaces = {space.key: index for index, space in enumerate(trace.chip.spaces) if space.key.startswith("L")}
    if memory not in spaces:
        raise ValueError(
            tr("Fractals lie in {spaces}, so memory cannot be {memory!r}.", spaces=listing(list(spaces)), memory=memory)
        )
    rows = [row for row in trace.core(core).rows if line in (None, trace.sites[row.site].line)]
    found = (
        (row, span, span.pattern)
        for row in sorted(rows, key=lambda row: row.op.kind != MMAD)  # it sees each operand whole, however that came
        for span in (row.dst, *row.srcs)
        if span and span.space == spaces[memory] and isinstance(span.pattern, Matrix)
    )
    if first := next(found, None):
        return [_fractals(trace, core, *first)]
    form = later("No instruction of {core} has a matrix in {memory}.")
    if line:
        form = later("No instruction of {core} on line {line} has a matrix in {memory}.")
    return [scene.notice(form.given(core=trace.core_name(core), line=line, memory=memory))]


def _fractals(trace: Trace, core: int, row: Instruction, span: Span, matrix: Matrix) -> Panel:
    line_bytes = 16 * matrix.size if span.space == L0C else BLOCK
    by_columns = matrix.columns.loops[-1][1] != matrix.size
    tall, wide = (line_bytes // matrix.size, 16) if by_columns else (16, line_bytes // matrix.size)
    rows, columns = min(matrix.shape[0], _MOST_ACROSS * tall), min(matrix.shape[1], _MOST_ACROSS * wide)
    down, across = -(-rows // tall), -(-columns // wide)
    buffer, memory = trace.cores[core].buffers[span.buffer], trace.chip.spaces[span.space].name
    offsets = (
        span.start - buffer.span.start + np.add.outer(matrix.rows.offsets()[:rows], matrix.columns.offsets()[:columns])
    )
    name = trace.arrays[row.srcs[0].array].name if row.srcs and row.srcs[0].space == GM else buffer.name
    size, line = f"{matrix.shape[0]:,} × {matrix.shape[1]:,}", trace.sites[row.site].line
    title = tr("{name} on line {line}: {size} of {dtype}", name=name, line=line, size=size, dtype=span.dtype)
    if (rows, columns) != matrix.shape:
        title = clauses([title, tr("its first {rows} × {columns}", rows=rows, columns=columns)])
    order = tr(
        "{name} in {memory}: fractals of {size:,} bytes, by address",
        name=buffer.name, memory=memory, size=16 * line_bytes,
    )  # fmt: skip
    panel = Panel(title, 230, (0, 100), (-1.2, 10), framed=False)
    panel.labels += [Label(0, -0.6, tr("ND: row after row"), "left"), Label(42, -0.6, order, "left")]
    panel.keys = [
        Key(tr("A letter is {tall} × {wide} elements.", tall=tall, wide=wide), None),
        Key(tr("not a part of what is shown"), palette.PALE),
    ]
    stored: defaultdict[int, dict[int, tuple[str, str]]] = defaultdict(dict)
    for place in range(down * across):
        top, left = place // across * tall, place % across * wide
        bottom, right = min(top + tall, rows), min(left + wide, columns)
        letter, fill = ascii_uppercase[place], palette.tint(_COLOURS[place % across], 0.2 * (place // across))
        tip = tr(
            "{letter} is rows {top} to {bottom} and columns {left} to {right}.",
            letter=letter, top=top, bottom=bottom - 1, left=left, right=right - 1,
        )  # fmt: skip
        box = Box(
            36 * left / columns,
            36 * right / columns,
            10 * top / rows,
            10 * bottom / rows,
            fill,
            palette.WHITE,
            None,
            tip,
        )
        panel.boxes.append(box)
        if (bottom - top) / rows > 0.07:
            panel.label_box(box, letter, size=13)
        panel.y_ticks += [(box.y0 + 0.3, tr("row {row}", row=top))] if not left else []
        for stored_line in np.unique(offsets[top:bottom, left:right] // line_bytes).tolist():
            stored[stored_line // 16][stored_line % 16] = letter, fill
    _draw_stored(panel, stored, 16 * line_bytes)
    return panel


def _draw_stored(panel: Panel, stored: dict[int, dict[int, tuple[str, str]]], fractal_bytes: int) -> None:
    """Each fractal's sixteen lines, in the colour of the piece that they hold."""
    numbers = sorted(stored)[:_MOST_STORED]
    per_row = min(max(len(numbers), 4), 8)
    width, height = 58 / per_row, 10 / max(math.ceil(len(numbers) / per_row), 2)
    for place, number in enumerate(numbers):
        x, y, lines = 42 + place % per_row * width, place // per_row * height, stored[number]
        letters = "".join(dict.fromkeys(letter for _, (letter, _) in sorted(lines.items())))
        tip = tr(
            "Fractal {number} starts at byte {start:,} of the buffer, and holds {letters}.",
            number=number, start=number * fractal_bytes, letters=listing(letters),
        )  # fmt: skip
        step = (height - 1) / 16
        whole = Box(x, x + 0.9 * width, y, y + 16 * step, palette.PALE, tip=tip)
        panel.boxes.append(whole)
        panel.boxes += [
            whole._replace(y0=y + at * step, y1=y + (at + 1) * step, fill=fill, edge=fill, tip="")
            for at, (_, fill) in lines.items()
        ]
        panel.label_box(whole._replace(fill=lines[8][1] if 8 in lines else palette.PALE), letters, size=13)
        panel.labels.append(Label(x + 0.45 * width, y + height - 0.55, str(number), colour=palette.GREY))
