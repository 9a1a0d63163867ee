"""The linked view of a run, as plain data: its source, findings, timelines, buffers and partition."""

from typing import Any

from ascendlab.analysis import listing
from ascendlab.analysis.activity import buffers_of
from ascendlab.analysis.profile import LineCost, Profile
from ascendlab.launch import Run, card
from ascendlab.machine.collector import collector_paused
from ascendlab.machine.findings import ERROR, Finding
from ascendlab.machine.isa import Who
from ascendlab.plots import cores, palette, pipes, ub
from ascendlab.plots.pipes import Timeline
from ascendlab.plots.scene import Mark, Panel
from ascendlab.wording import commas, later, plural, tr

View = dict[str, Any]
"""The `View` of `browser/types.d.ts`. Every word that the browser shows is in it."""

MOST_BLOCKS = 64


def _words() -> dict[str, str]:
    return {
        "zoomIn": tr("Zoom in"), "zoomOut": tr("Zoom out"), "whole": tr("Whole run"), "core": tr("The core to show"),
        "source": tr("The kernel's source, with each line's busiest pipe and its share of a core's time"),
        "help": tr(
            "Point at a bar or a gap, and click to mark its line. The wheel zooms and a drag pans. "
            "Keys: the arrows move, Enter marks, + and − zoom, Shift with an arrow pans, and 0 shows the whole run."
        ),
    }  # fmt: skip


@collector_paused()
def of(run: Run, core: int | None = None, summary: bool = True) -> View:
    """It opens on `core`, or else on that of the first finding. A run on very many cores offers only some of them."""
    trace, timing = run.trace, run.timing
    ends = [_ends(finding) for finding in run.findings]
    first = pipes.block_of(run, (ends[0][0].core if ends else 0) if core is None else core)
    wanted = [*range(min(MOST_BLOCKS * len(first), len(trace.cores))), first[0], timing.slowest_core]
    blocks = sorted({tuple(pipes.block_of(run, each)) for each in wanted + [end.core for each in ends for end in each]})
    timelines = {each: Timeline(run, each) for block in blocks for each in block}
    profile, notes = Profile(timing, [each.activity for each in timelines.values()]), []
    if len(timelines) < len(trace.cores):
        note = later("Of the {cores:,} cores, {offered:,} can be chosen here, and the costs are theirs.")
        notes.append(note.given(cores=len(trace.cores), offered=len(timelines)))
    if summary and not run.errors:
        estimates = card.estimates(timing, run.findings, timelines[timing.slowest_core].activity)
        notes[:0] = [words[:1].upper() + words[1:] for _, words in estimates]
    return {
        "words": _words(),
        "heading": card.heading(trace, run.findings) if summary else "",
        "notes": notes,
        "source": source(run, profile),
        "findings": [_finding(run, *each, timelines, blocks) for each in zip(run.findings, ends)],
        "blocks": [_block(run, [timelines[each] for each in block]) for block in blocks],
        "block": blocks.index(tuple(first)),
        "panels": cores.partition(run, most=3),
    }


def timeline(run: Run, core: int) -> View:
    """Only the timeline of one block, with its memories."""
    block = _block(run, [Timeline(run, each) for each in pipes.block_of(run, core)], buffers=False)
    return {"words": _words(), "blocks": [block], "block": 0, "panels": []}


def first_panels(view: View) -> list[Panel]:
    """For a still of it: the timelines and the first view of the buffers, if it has those."""
    if "blocks" not in view:
        return view["panels"]
    block = view["blocks"][view["block"]]
    return block["timelines"] + block["memories"][:1]


def source(run: Run, profile: Profile | None) -> list[dict[str, Any]]:
    def described(line: listing.SourceLine) -> dict[str, Any]:
        costs = profile.shown(line.site) if profile else []
        main = next((cost for cost in costs if cost.share >= 0.005 or cost.bytes), None)
        cost = {"cost": f"{main.pipe} {main.share:.0%}", "share": main.share} if main else {}
        return line._asdict() | cost | {"tip": "\n".join(map(_in_words, costs))}

    files = listing.of(run.trace.sites).items()
    return [{"label": label, "lines": [described(line) for line in lines]} for label, lines in files]


def _in_words(cost: LineCost) -> str:
    calls, sentences = plural(cost.count, "call"), []
    if cost.bytes:
        sentences.append(
            tr("{pipe} has {calls} here, on {bytes:,} bytes.", pipe=cost.pipe, calls=calls, bytes=cost.bytes)
        )
    if cost.busy_us:
        sentences.append(
            tr(
                "{pipe} is busy for an estimated {busy_us:,.2f} µs, {share:.0%} of a core's time.",
                pipe=cost.pipe, busy_us=cost.busy_us, share=cost.share,
            )
        )  # fmt: skip
    return "\n".join([*sentences, *cost.reasons()])


def _block(run: Run, timelines: list[Timeline], buffers: bool = True) -> dict[str, Any]:
    window, slowest = pipes.span_of([each.opening for each in timelines]), run.timing.slowest_core
    lanes = [each.pipes(window, tr("The pipes of {name}", name=each.name)) for each in timelines]
    pipes.add_legend(lanes, timelines)
    name, memories = commas([each.name for each in timelines]), []
    if len(run.trace.cores) > len(timelines) and any(each.core == slowest for each in timelines):
        name = tr("{name} (the slowest)", name=name)
    for each in timelines:
        uses = [
            (buffer, action.site)
            for action in each.activity.actions
            if not action.closing
            for buffer in buffers_of(action.row)
        ]
        maps = ub.address_map(run, each.core, uses)
        memories += [each.buffers(window), *maps] if buffers else maps[:1]
    return {"name": name, "cores": [each.core for each in timelines], "timelines": lanes, "memories": memories}


def _ends(finding: Finding) -> list[Who]:
    return [Who(finding.core, finding.row), *([Who(finding.other.core, finding.other.row)] if finding.other else [])]


def _finding(
    run: Run, finding: Finding, ends: list[Who], timelines: dict[int, Timeline], blocks: list[tuple[int, ...]]
) -> dict[str, Any]:
    places = [timelines[end.core].place(end.row) for end in ends]
    low, high = pipes.span_of([place[:2] for place in places])
    whole = timelines[finding.core].whole
    margin = max((high - low) / 2, min((whole[1] - whole[0]) / 20, 0.1), 0.005)
    own = [finding.site, *([finding.other.site] if finding.other else []), *finding.callers]
    heading, _, details = repr(finding).partition("\n")
    return {
        "heading": heading, "details": details, "severe": finding.severity == ERROR,
        "sites": [run.trace.sites.index(site) for site in own if site in run.trace.sites],
        "blocks": list(dict.fromkeys(place for end in ends for place, block in enumerate(blocks) if end.core in block)),
        "ends": [
            {"core": end.core, "mark": Mark((start + stop) / 2, y, palette.FAULT, cross=True, size=15)}
            for end, (start, stop, y) in zip(ends, places)
        ],
        "window": (low - margin, high + margin),
    }  # fmt: skip
