"""How the arrays are shared between the cores."""

from collections import Counter

from ascendlab.analysis import coverage, usage
from ascendlab.analysis.coverage import Coverage
from ascendlab.launch import Run
from ascendlab.machine import intervals
from ascendlab.machine.hardware import BLOCK
from ascendlab.machine.intervals import Interval
from ascendlab.plots import matrices, palette, scene
from ascendlab.plots.scene import Box, Key, Label, Line, Panel
from ascendlab.wording import clauses, commas, later, listing, plural, tr

_MOST_LANES = 128
_MEANINGS = {"read": later("read"), "written": later("written")}


def partition(run: Run, most: int = 8) -> list[Panel]:
    """A panel for each set of arrays that are cut up alike, the largest first, then the tiles of two shares.

    In a launch with cube cores, each matrix comes first, in two dimensions.
    """
    groups: list[list[Coverage]] = []
    tiled: list[Panel] = []
    covers = coverage.of(run.trace)
    if run.trace.task.cubes:  # there is room for few, so faults come first and workspaces last
        flat = [len(info.shape) < 2 for info in run.trace.arrays]
        covers.sort(
            key=lambda each: (flat[each.array], not (each.overlaps or each.overruns or (each.written and each.gaps)))
        )
    for each in covers:
        if width := matrices.row_length(run.trace, each):
            tiled += [_matrix(run, each, width)] if len(tiled) < min(most, 4) else []
            continue
        twin = next(
            (group for group in groups if (group[0].length, group[0].pieces) == (each.length, each.pieces)), None
        )
        groups.append([each]) if twin is None else twin.append(each)
    groups.sort(key=lambda group: -group[0].length)
    shown = enumerate(groups[: min(most, 4) - len(tiled) if tiled else most], len(tiled))
    panels = tiled + [_shares(run, group, small=place > 1) for place, group in shown]
    if groups and groups[0][0].pieces and not tiled:
        panels.append(_tiles(run, groups[0][0]))
    if untouched := [info.name for info in run.trace.arrays if not info.read and not info.written]:
        panels.append(scene.notice(tr("No instruction read or wrote {untouched}.", untouched=listing(untouched))))
    return panels or [scene.notice(tr("This launch has no arrays."))]


def _shares(run: Run, group: list[Coverage], small: bool) -> Panel:
    cores = len(run.trace.cores)
    first, last = group[0], max(group, key=lambda each: each.written)
    kinds = {verb: [each.name for each in group if each.written == (verb == "written")] for verb in ("read", "written")}
    idle = cores - len(first.pieces)
    forms = later("{names} read"), later("{names} written")
    arrays = clauses([form.given(names=commas(names)) for form, names in zip(forms, kinds.values()) if names])
    form = (
        later("{arrays}: {elements} on {cores}, {idle:,} of them idle")
        if idle
        else later("{arrays}: {elements} on {cores}")
    )
    title = form.given(arrays=arrays, elements=plural(first.length, "element"), cores=plural(cores, "core"), idle=idle)
    low = min([0, *(start for start, _ in first.overruns)])
    high = max([first.length, 1, *(end for _, end in first.overruns)])
    low, high = max(low, -2 * first.length - 64), min(high, 3 * first.length + 64)  # or a wild access squashes all
    per_lane = -(-cores // _MOST_LANES)
    lanes = -(-cores // per_lane)
    height = min(16 * lanes, 70 if small else 150)
    strip = 14 * lanes / height
    margin = (high - low) / 200
    panel = Panel(
        title, height + 18, (low - margin, high + margin), (0, lanes + strip * 18 / 14), x_ticks=scene.ticks(low, high)
    )
    names = [run.trace.core_name(lane * per_lane) for lane in range(lanes)]
    panel.y_ticks = [
        *(tick for tick in scene.lane_ticks(names, height) if tick[0] < lanes - 0.3 * strip + 0.01 or lanes == 1),
        (lanes + strip * 11 / 14, tr("all")),
    ]
    colours = [colour for colour, names in zip((palette.READ, palette.WRITE), kinds.values()) if names]
    panel.keys = [Key(str(_MEANINGS[verb]), colour) for verb, colour in zip(filter(kinds.get, kinds), colours)]
    if len(colours) == 2 and height < 7 * lanes:  # too thin for two stripes
        colours, panel.keys = [palette.WRITE], [Key(tr("read and written"), palette.WRITE)]
    for lane in range(lanes):
        pieces = [
            piece for core in range(lane * per_lane, (lane + 1) * per_lane) for piece in first.pieces.get(core, ())
        ]
        if not pieces:
            panel.boxes.append(Box(0, first.length, lane, lane + 1, palette.PALE))
        _draw_pieces(panel, pieces, lane, colours)
        panel.boxes.append(Box(low, high, lane, lane + 1, None, None, None, *_about_share(run, group, lane * per_lane)))
    if idle:
        panel.keys.append(Key(tr("idle"), palette.PALE))
    _draw_faults(panel, last, lanes + strip * 4 / 14, panel.y_range[1])
    return panel


def _about_share(run: Run, group: list[Coverage], core: int) -> tuple[str, tuple[int, ...], int]:
    """The tip, the sites and the core of a lane."""
    name, array, sentences = run.trace.core_name(core).capitalize(), group[0].name, []
    for each in group:
        if core in each.pieces:
            share, pieces = intervals.slices(each.name, each.shares[core], 2), plural(len(each.pieces[core]), "piece")
            sentences.append(
                tr("{name} writes {share}, in {pieces}.", name=name, share=share, pieces=pieces)
                if each.written
                else tr("{name} reads {share}, in {pieces}.", name=name, share=share, pieces=pieces)
            )
    sites = dict.fromkeys(site for each in group for site in each.sites.get(core, ()))
    return "\n".join(sentences) or tr("{name} has no share of {array}.", name=name, array=array), tuple(sites), core


def _draw_pieces(panel: Panel, pieces: list[Interval], lane: int, colours: list[str]) -> None:
    """White lines part the tiles, where those are wide enough to tell apart."""
    distinct = sorted(set(pieces))
    apart = len(distinct) <= 200 and max((end - start for start, end in distinct), default=0) > 4 * panel.pixel
    for start, end in distinct if apart else scene.coalesce(distinct, 2 * panel.pixel):
        for place, colour in enumerate(colours):
            top = lane + place / len(colours)
            panel.boxes.append(Box(*panel.visible(start, end, 1), top, top + 1 / len(colours), colour))
    if apart:
        panel.lines += [Line(((start, lane), (start, lane + 1)), palette.WHITE) for start, _ in distinct[1:]]


def _faults(panel: Panel, cover: Coverage) -> list[tuple[list[Interval], str, str, str | None]]:
    """The ranges, meaning, fill and stripes of each kind of fault. They also go into the panel's alert and legend."""
    kinds = (
        (cover.gaps, tr("gap"), tr("never written") if cover.written else tr("never read"), palette.FAULT, None),
        (cover.overlaps, tr("overlap"), tr("written by several cores"), palette.OVERLAP, None),
        (cover.overruns, tr("overrun"), tr("outside the array"), palette.YELLOW, palette.FAULT),
    )
    found = [kind for kind in kinds if kind[0]]
    panel.keys += [Key(name, fill, hatch) for _, name, _, fill, hatch in found]
    alerts = []
    for ranges, _, meaning, _, _ in found:
        elements, places = plural(intervals.total(ranges), "element"), intervals.slices(cover.name, ranges, 2)
        alerts.append(tr("{elements} {meaning}: {places}", elements=elements, meaning=meaning, places=places))
    panel.alert = clauses(alerts)
    return [(ranges, meaning, fill, hatch) for ranges, _, meaning, fill, hatch in found]


def _matrix(run: Run, cover: Coverage, width: int) -> Panel:
    panel = matrices.tiles(run.trace, cover, width)
    for ranges, meaning, fill, hatch in _faults(panel, cover):
        for left, right, top, bottom in matrices.rectangles(ranges, width)[:200]:
            part = f"{cover.name}[{top}:{bottom}, {left}:{right}]"
            tip = tr("The elements of {part} are {meaning}.", part=part, meaning=meaning)
            least = 2 * panel.y_range[1] / panel.height
            panel.boxes.append(
                Box(*panel.visible(left, right), min(top, bottom - least), bottom, fill, None, hatch, tip)
            )
    return panel


def _draw_faults(panel: Panel, cover: Coverage, top: float, bottom: float) -> None:
    panel.boxes.append(Box(0, cover.length, top, bottom, palette.LIGHT))
    for ranges, meaning, fill, hatch in _faults(panel, cover):
        stretches = scene.coalesce(ranges, 2 * panel.pixel)
        least = min(4, max(1, scene.INNER // (5 * len(stretches))))  # many small faults must not look like one
        for start, end in stretches:
            tip = tr("In {part} there are elements {meaning}.", part=f"{cover.name}[{start}:{end}]", meaning=meaning)
            panel.boxes.append(Box(*panel.visible(start, end, least), top, bottom, fill, None, hatch, tip))
    if cover.overruns:
        panel.lines.append(Line(((cover.length, 0), (cover.length, bottom)), dashed=True))


def _tiles(run: Run, cover: Coverage) -> Panel:
    """The first and the last busy core, each from the start of its share."""
    cores = sorted({min(cover.pieces), max(cover.pieces)})
    lengths = [[end - start for start, end in cover.pieces[core]] for core in cores]
    longest = max(map(sum, lengths))
    names = [run.trace.core_name(core) for core in cores]
    summaries = [
        tr("{name}: {value}", name=name, value=_count_tiles(tiles))
        for name, tiles in zip([names[0].capitalize(), *names[1:]], lengths)
    ]
    title = tr("Tiles of {name}. {summaries}", name=cover.name, summaries=clauses(summaries))
    panel = Panel(
        title,
        20 * len(cores),
        (0, longest),
        (0, len(cores)),
        tr("elements of the core's share"),
        scene.ticks(0, longest),
    )
    panel.y_ticks = [(lane + 0.5, name) for lane, name in enumerate(names)]
    colour = palette.WRITE if cover.written else palette.READ
    for lane, tiles in enumerate(lengths):
        has_tail = len(tiles) > 1 and tiles[-1] < tiles[0]
        body = tiles[: len(tiles) - has_tail]
        start = 0
        for length in body if len(body) <= 150 else [sum(body)]:
            panel.boxes.append(
                Box(start, start + length, lane + 0.08, lane + 0.92, palette.tint(colour, 0.45), palette.WHITE)
            )
            panel.label_box(panel.boxes[-1], f"{length:,}" if len(body) <= 150 else _count_tiles(body))
            start += length
        if has_tail:
            end = start + tiles[-1]
            tail = Box(min(start, end - 3 * panel.pixel), end, lane + 0.08, lane + 0.92, palette.tint(colour, -0.4))
            panel.boxes.append(tail)
            panel.label_box(tail, tr("tail of {length:,}", length=tiles[-1]), f"{tiles[-1]:,}")
    return panel


def _count_tiles(lengths: list[int]) -> str:
    counts = Counter(lengths)
    if len(counts) > 2:
        return tr("{count:,} of {least:,} to {most:,}", count=len(lengths), least=min(counts), most=max(counts))
    return " + ".join(f"{count:,} × {length:,}" for length, count in counts.items())


def load(run: Run) -> list[Panel]:
    """The bytes that each core moves."""
    moved = usage.of(run.trace).core_bytes
    most = max(max(moved), 1)
    largest = sorted(Counter(moved).items(), reverse=True)[:4]
    kinds = [tr("{cores} at {amount:,}", cores=plural(count, "core"), amount=amount) for amount, count in largest]
    title = tr("Bytes moved by each core: {kinds}", kinds=commas(kinds))
    panel = Panel(title, 110, (-0.6, len(moved) - 0.4), (most * 1.08, 0), tr("core"))
    panel.x_ticks, panel.y_ticks = scene.ticks(0, len(moved) - 1, most=20), scene.ticks(0, most, most=4)
    step = -(-len(moved) // 400)
    for core in range(0, len(moved), step):
        amount = max(moved[core : core + step])
        panel.boxes.append(
            Box(core - 0.4, core + step - 0.6, amount, 0, palette.tint(palette.BLUE, 0 if amount == most else 0.45))
        )
    return [panel]


def blocks(run: Run) -> list[Panel]:
    """The last blocks of the first array that was read and of the first that was written, element by element."""
    covers = coverage.of(run.trace)
    chosen = [next((each for each in covers if each.written == written), None) for written in (False, True)]
    sizes = {info.name: info.dtype.size for info in run.trace.arrays}
    return [_block_grid(each, BLOCK // sizes[each.name]) for each in chosen if each] or [
        scene.notice(tr("No array was copied."))
    ]


def _block_grid(cover: Coverage, per_block: int, across: int = 4, most_rows: int = 5) -> Panel:
    per_row, colour = per_block * across, palette.WRITE if cover.written else palette.READ
    end = min(max([cover.length, 1, *(end for _, end in cover.overruns)]), cover.length + 2 * per_row)
    last_row = -(-end // per_row)
    first_row = max(last_row - most_rows, 0)
    use, elements = _MEANINGS["written" if cover.written else "read"], plural(cover.length, "element")
    title = tr(
        "{name}, {use}: {elements}, {count} to a 32-byte block",
        name=cover.name, use=use, elements=elements, count=per_block,
    )  # fmt: skip
    title = tr("{title} (its end)", title=title) if first_row else title
    rows = last_row - first_row
    panel = Panel(title, 24 * rows, (0, per_row + across * 0.5), (0, rows), framed=False)
    panel.y_ticks = [(row + 0.5, f"{cover.name}[{(first_row + row) * per_row}]") for row in range(rows)]
    panel.keys = [
        Key(tr("{use} (the shade changes with each copy)", use=use), colour),
        Key(tr("never written") if cover.written else tr("never read"), palette.WHITE, palette.FAULT),
        Key(tr("past the end"), palette.FAULT),
    ]
    shown = range(first_row * per_row, last_row * per_row)
    pieces = sorted({piece for pieces in cover.pieces.values() for piece in pieces if piece[1] > shown.start})
    copy_of = {
        index: place
        for place, (start, stop) in enumerate(pieces)
        for index in range(max(start, shown.start), min(stop, shown.stop))
    }
    for index in shown:
        row, column = divmod(index - shown.start, per_row)
        x, inside = column + column // per_block * 0.5, index < cover.length
        if index in copy_of:
            fill = palette.tint(colour, 0.45 * (copy_of[index] % 2)) if inside else palette.FAULT
            panel.boxes.append(Box(x, x + 1, row + 0.1, row + 0.9, fill, palette.WHITE))
        elif inside:
            panel.boxes.append(Box(x, x + 1, row + 0.1, row + 0.9, palette.WHITE, None, palette.FAULT))
        elif index < -(-cover.length // per_block) * per_block:
            panel.boxes.append(Box(x, x + 1, row + 0.1, row + 0.9, palette.WHITE, palette.LIGHT))
    return panel


def chip(run: Run) -> list[Panel]:
    """The parts of the chip, with what this run made of them."""
    use, model = usage.of(run.trace), run.trace.chip
    moved = [amount for amount, core in zip(use.core_bytes, run.trace.cores) if core.kind.name == "vector"]
    form = later("A {chip} has {cores} vector cores. This run used {used:,}")
    if cubes := len(run.trace.cores) - len(moved):
        form = later(
            "A {chip} has {cores} vector cores. This run used {used:,}, and {cubes} too, which this picture leaves out"
        )
    title = form.given(chip=model.name, cores=model.vector_cores, used=len(moved), cubes=plural(cubes, "cube core"))
    panel = Panel(title, 290, (0, 100), (0, 100), framed=False)

    def part(x0: float, x1: float, y0: float, y1: float, fill: str, *lines: str) -> None:
        panel.boxes.append(Box(x0, x1, y0, y1, fill, palette.GREY))
        for place, text in enumerate(lines):
            y = (y0 + y1) / 2 + 5.5 * (place - (len(lines) - 1) / 2)
            panel.labels.append(Label((x0 + x1) / 2, y, text, colour=palette.ink_on(fill), size=12))

    names = scene.shorten(commas([info.name for info in run.trace.arrays]), 300)
    shared = tr("GM, global memory: gigabytes, shared by all cores. It holds {names}", names=names)
    part(0.2, 99.8, 1, 15, palette.PALE, shared)
    part(0.2, 66, 36, 99, palette.WHITE)
    panel.labels.append(Label(64.5, 40, tr("one core"), "right", palette.GREY, 12))
    taken = tr("{used:,} of {usable:,} usable bytes", used=use.ub_bytes, usable=model.usable_ub_bytes)
    part(4, 46, 45, 65, palette.PALE, tr("UB, the core's own memory"), taken)
    issued = tr("{instructions} in all", instructions=plural(use.vector_instructions, "instruction"))
    part(4, 46, 78, 95, palette.GREEN, tr("V: arithmetic, 256 bytes at a time"), issued)
    part(49, 64, 60, 95, palette.GREY, *tr("S: runs your\ncode, and gives\nthe others\ntheir orders").splitlines())
    for x, top, bottom, colour, text in (
        (5.5, 15, 45, palette.BLUE, tr("MTE2 copies in: {read_bytes:,} bytes", read_bytes=use.read_bytes)),
        (38, 45, 15, palette.ORANGE, tr("MTE3 copies out: {written_bytes:,} bytes", written_bytes=use.written_bytes)),
        (20, 65, 78, palette.GREEN, ""), (30, 78, 65, palette.GREEN, ""),
    ):  # fmt: skip
        panel.lines.append(Line(((x, top), (x, bottom)), colour, 2.5, arrow=True))
        panel.labels.append(Label(x + 1, 25, text, "left", palette.tint(colour, -0.25), 12))
    for core in range(min(model.vector_cores, 48)):
        row, column = divmod(core, 8)
        x, y = 69 + column * 3.85, 36 + row * 9.4
        fill = palette.GREEN if core < len(moved) and moved[core] else palette.PALE
        panel.boxes.append(Box(x, x + 3.3, y, y + 8, fill, palette.GREY))
    panel.labels.append(Label(84, 96, tr("all cores: the green ones worked"), colour=palette.GREY))
    return [panel]
