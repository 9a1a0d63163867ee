"""A core's own memories: where its buffers lie, and what state each is in as the kernel goes on."""

from collections import defaultdict
from collections.abc import Sequence

from ascendlab.analysis import steps, usage
from ascendlab.launch import Run
from ascendlab.machine import intervals
from ascendlab.machine.findings import on_core
from ascendlab.machine.hardware import GM, UB
from ascendlab.machine.isa import DATA
from ascendlab.machine.trace import ALLOCATED, DEQUEUED, FREE, QUEUED, Buffer, CoreTrace, Region
from ascendlab.plots import palette, scene
from ascendlab.plots.scene import Box, Key, Label, Line, Mark, Panel
from ascendlab.wording import Text, clauses, later, tr

_MOST_KEYS = 12
_MOST_STEPS = 130
WORDS: dict[str, Text] = {
    FREE: later("free"), ALLOCATED: later("allocated"), QUEUED: later("queued"), DEQUEUED: later("dequeued"),
    "tbuf": "TBuf", "scratch": later("scratch"), "fixed": later("fixed"), "auto": later("auto"),
}  # fmt: skip
"""For the state of a queue's buffer, and for the kind of any other."""


Uses = Sequence[tuple[int, int]]
"""Pairs of a buffer and a site that uses it."""


def address_map(run: Run, core: int, uses: Uses = ()) -> list[Panel]:
    """Each memory that the core uses, or else its first."""
    trace = run.trace.core(core)
    spaces = sorted({region.space for region in trace.regions}) or trace.kind.spaces[:1]
    return [panel for space in spaces for panel in _memory(run, core, space, uses)[: 2 if len(spaces) == 1 else 1]]


def _memory(run: Run, core: int, space: int, uses: Uses) -> list[Panel]:
    """All of one memory, with any reserved part at its top, then the part in use, enlarged."""
    trace, capacity = run.trace.cores[core], run.trace.chip.spaces[space].nbytes
    usable, scratch = (run.trace.chip.usable_ub_bytes, usage.scratch_used(trace)) if space == UB else (capacity, [])
    owned = [region for region in trace.regions if region.kind != "scratch" and region.space == space]
    taken = intervals.merge((region.start, region.end) for region in owned)
    reach = max([end for _, end in taken + scratch], default=0)
    free = intervals.total(intervals.gaps(taken, usable))
    name, used = run.trace.chip.spaces[space].name.removeprefix("the "), intervals.total(taken)
    owner = run.trace.core_name(core)
    title = tr(
        "{name} of {owner}: buffers take {used:,} of {usable:,} usable bytes, and {free:,} are free",
        name=name, owner=owner, used=used, usable=usable, free=free,
    )  # fmt: skip
    whole = Panel(title, 26, (0, max(capacity, reach) * 1.002))
    whole.x_ticks = [(at * 1024, f"{text} KiB") for at, text in scene.ticks(0, whole.x_range[1] / 1024)]
    whole.boxes.append(Box(0, capacity, 0, 1, palette.PALE))
    colours = palette.of_regions(trace.regions)
    whole.keys = [Key(_size_of(region), colours[region]) for region in owned[:_MOST_KEYS]]
    if scratch:
        whole.keys.append(
            Key(tr("scratch, borrowed from the free part: {total:,}", total=intervals.total(scratch)), palette.SCRATCH)
        )
    whole.keys.append(Key(tr("free"), palette.PALE))
    _draw_regions(whole, run, trace, owned, scratch, uses)
    whole.label_box(Box(reach, usable, 0, whole.y_range[1], palette.PALE), tr("free"))
    if usable < capacity:
        whole.keys.append(Key(tr("reserved: {size:,}", size=capacity - usable), palette.PALE, palette.GREY))
        whole.boxes.append(Box(usable, capacity, 0, whole.y_range[1], None, hatch=palette.GREY))
    if (over := max([end for _, end in taken], default=0) - usable) > 0:
        whole.alert = (
            tr("{over:,} bytes do not fit", over=over)
            if reach > capacity
            else tr("{over:,} bytes lie in the reserved part", over=over)
        )
    if reach > capacity:
        whole.boxes.append(Box(*whole.visible(capacity, reach), 0, whole.y_range[1], None, hatch=palette.FAULT))
    whole.lines.append(Line(((usable, 0), (usable, whole.y_range[1])), width=2))
    if not 0 < reach <= capacity / 2:
        return [whole]
    part = Panel(
        tr("The part in use"),
        26,
        (0, reach),
        x_label=tr("address in {name} (bytes)", name=name),
        x_ticks=scene.ticks(0, reach),
    )
    _draw_regions(part, run, trace, owned, scratch, uses)
    return [whole, part]


def _size_of(region: Region) -> str:
    count = f"{region.buffers} × " if region.buffers > 1 else ""
    return f"{scene.shorten(region.name, 140)}: {count}{region.buffer_bytes:,}"


def _draw_regions(
    panel: Panel, run: Run, trace: CoreTrace, owned: list[Region], scratch: list[intervals.Interval], uses: Uses
) -> None:
    """Regions that share addresses, as after `TPipe.reset`, go in separate lanes."""
    colours, lane_ends = palette.of_regions(trace.regions), list[int]()
    buffers: defaultdict[Region, list[Buffer]] = defaultdict(list)
    users: defaultdict[Buffer, list[int]] = defaultdict(list)
    for buffer in trace.buffers:
        buffers[buffer.region].append(buffer)
    for index, site in uses:
        users[trace.buffers[index]].append(site)
    for region in sorted(owned, key=lambda region: region.start)[:512]:
        lane = next((lane for lane, end in enumerate(lane_ends) if end <= region.start), min(len(lane_ends), 3))
        lane_ends[lane : lane + 1] = [region.end]
        for buffer in buffers[region]:
            start, end, line = buffer.span.start, buffer.span.end, run.trace.sites[region.site].line
            edge = palette.WHITE if region.buffer_bytes > 4 * panel.pixel else None
            tip = tr(
                "{name} has {size:,} bytes, from address {start:,} to {end:,}. Line {line} makes it.",
                name=buffer.name, size=end - start, start=start, end=end, line=line,
            )  # fmt: skip
            sites = tuple(dict.fromkeys([region.site, *users[buffer]]))
            box = Box(start, max(end, start + panel.pixel), lane, lane + 1, colours[region], edge, None, tip, sites)
            panel.boxes.append(box)
            panel.label_box(box, buffer.name, *([f"#{buffer.slot}"] if region.buffers > 1 else []))
    lanes = max(len(lane_ends), 1)
    panel.y_range, panel.height = (0, lanes), 10 + 16 * lanes
    sites = tuple({site: 0 for buffer, each in users.items() if buffer.region.kind == "scratch" for site in each})
    for left, right in scene.coalesce(scratch, panel.pixel):
        tip = tr(
            "Library calls borrow the free bytes from address {left:,} to {right:,} as scratch.", left=left, right=right
        )
        panel.boxes.append(Box(left, max(right, left + panel.pixel), 0, lanes, palette.SCRATCH, tip=tip, sites=sites))
        panel.label_box(panel.boxes[-1], tr("scratch"))


def state_style(state: str, colour: str) -> tuple[str, str | None]:
    """The fill and the stripes of a buffer in a state."""
    fills = {FREE: palette.PALE, ALLOCATED: palette.tint(colour, 0.65), QUEUED: palette.WHITE, DEQUEUED: colour}
    return fills[state], colour if state == QUEUED else None


def states(run: Run, core: int) -> list[Panel]:
    """A lane per buffer, along the kernel's calls in program order. A long run shows its start and its end."""
    trace = run.trace.core(core)
    if not trace.buffers:
        return [scene.notice(tr("There are no buffers on {core_name}.", core_name=run.trace.core_name(core)))]
    buffers, colours = trace.buffers[:64], palette.of_regions(trace.regions)
    calls = [
        step
        for step in steps.of(trace)
        if trace.rows[step.start].op.name not in ("init_buffer", "end", "free_all_event")
    ]
    head, tail = (len(calls), 0) if len(calls) <= _MOST_STEPS else (_MOST_STEPS * 2 // 3, _MOST_STEPS // 3)
    gap = 8 * bool(tail)
    width = max(head + gap + tail, 1)
    height = min(max(18 * len(buffers), 36), 320)
    title = tr("Buffers of {core_name}, call by call", core_name=run.trace.core_name(core))
    panel = Panel(title, height, (0, width), (0, len(buffers)), tr("the kernel's calls, in program order"))
    panel.y_ticks = scene.lane_ticks([buffer.name for buffer in buffers], height)
    panel.keys = [
        Key(str(WORDS[state]), *state_style(state, palette.GREY)) for state in (FREE, ALLOCATED, QUEUED, DEQUEUED)
    ]
    state = [FREE if buffer.region.kind == "queue" else ALLOCATED for buffer in buffers]
    errors = on_core(run.errors, core)
    faults = [finding.rows[core][0] for finding in errors]
    cells: list[list[tuple[int, str]]] = [[] for _ in buffers]
    tile = -1
    for place, step in enumerate(calls):
        row = trace.rows[step.start]
        if row.dst and row.op.name in steps.STATE_AFTER and row.dst.buffer < len(buffers):
            state[row.dst.buffer] = steps.STATE_AFTER[row.op.name]
        x = place if place < head else place - len(calls) + width
        if place >= head and x < head + gap:
            continue
        for lane, now in enumerate(state):
            cells[lane].append((x, now))
        _mark_accesses(panel, trace, step, x)
        if any(row in step for row in faults):
            panel.lines.append(Line(((x + 0.5, 0), (x + 0.5, len(buffers))), palette.FAULT, 2))
        if row.op.kind in DATA and trace.tiles[step.start] > tile:
            tile = trace.tiles[step.start]
            if not panel.x_ticks or x - panel.x_ticks[-1][0] > 62 * panel.pixel:
                panel.x_ticks.append((x + 0.5, tr("tile {tile:,}", tile=tile)))
    for lane, buffer in enumerate(buffers):
        for now in (FREE, ALLOCATED, DEQUEUED, QUEUED):
            fill, hatch = state_style(now, colours[buffer.region])
            spans = intervals.merge((x, x + 1) for x, then in cells[lane] if then == now)
            panel.boxes += [Box(x0, x1, lane + 0.12, lane + 0.88, fill, None, hatch) for x0, x1 in spans]
    if gap:
        panel.labels.append(Label(head + gap / 2, len(buffers) / 2, "…", size=16))
    if errors:
        fault = tr("{code} at {site}", code=errors[0].code, site=errors[0].site)
        panel.alert = clauses([fault, tr("the core stopped early")]) if trace.halted else fault
    panel.keys += [Key(tr("a dot: an instruction reads or writes it"), None)]
    return [panel]


def _mark_accesses(panel: Panel, trace: CoreTrace, step: range, x: int) -> None:
    rows = [trace.rows[index] for index in step]
    touched = {
        span.buffer for row in rows if row.op.kind in DATA for span in (row.dst, *row.srcs) if span and span.space != GM
    }
    panel.marks += [
        Mark(x + 0.5, lane + 0.5, palette.INK, size=5) for lane in sorted(touched) if 0 <= lane < panel.y_range[1]
    ]
