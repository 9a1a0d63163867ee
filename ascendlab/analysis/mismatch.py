"""What a run's trace can say about the wrong elements of one of its outputs."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ascendlab.analysis import replay, suspects
from ascendlab.analysis.story import Story
from ascendlab.analysis.suspects import Wrong
from ascendlab.machine import intervals
from ascendlab.machine.dtypes import Array, uint8
from ascendlab.machine.findings import ERROR, Finding
from ascendlab.machine.intervals import Interval
from ascendlab.machine.isa import Who
from ascendlab.machine.trace import Trace
from ascendlab.wording import listing, ntr, plural, sentences, tr


def explain(trace: Trace, findings: list[Finding], array: int, output: Wrong) -> Iterator[str]:
    info, wrong = trace.arrays[array], output.wrong
    size = info.nbytes // len(wrong)
    unwritten = np.zeros(len(wrong), bool)
    for start, end in intervals.in_elements(trace.untouched(array, written=True), size):
        unwritten[start:end] = True
    if (missed := wrong & unwritten).any():
        yield tr(
            "Never written: {slices}.", slices=intervals.slices(info.name, intervals.of_indexes(np.flatnonzero(missed)))
        )
        yield _nearest_store(trace, array, int(missed.argmax()) * size)
    if (written := wrong & ~unwritten).any():
        yield from _writers(trace, array, written, size, output._replace(element=int(written.argmax())))
    yield from _inputs(trace)
    for finding in findings:
        if finding.code == "non-finite":
            yield tr("{message} ({site}).", message=finding.message[0].upper() + finding.message[1:], site=finding.site)
    if errors := [finding for finding in findings if finding.severity == ERROR]:
        yield tr("The run broke a rule first: {code} at {site}.", code=errors[0].code, site=errors[0].site)


def _nearest_store(trace: Trace, array: int, address: int) -> str:
    """An empty store at that very place comes first, then one that ends there, and then one that starts after it."""
    info, found = trace.arrays[array], []
    for number, core in enumerate(trace.cores):
        for call in core.empty:
            if call.dst.array == array:
                what = f"{info.name}[{call.dst.start // info.dtype.size}]"
                found.append((abs(address - call.dst.start), 0, number, call.site, call.name, what))
    for number, index, span in trace.transfers(array, written=True):
        if distances := [max(start - address, address - end) for start, end in span.runs()]:
            site, name = trace.cores[number].rows[index].site, trace.cores[number].name_at(index)
            found.append((min(distances), 1, number, site, name, span))  # type: ignore[arg-type]
    if not found:
        return tr("No instruction stores to {name}.", name=info.name)
    _, _, number, site, name, did = min(found, key=lambda each: each[:2])
    core_name, place = trace.core_name(number), trace.sites[site]
    if isinstance(did, str):
        return tr(
            "The nearest store is {name} on {core_name}, at {place}, which was given no elements, at {did}.",
            name=name, core_name=core_name, place=place, did=did,
        )  # fmt: skip
    return tr(
        "The nearest store is {name} on {core_name}, at {place}, which wrote {slices}.",
        name=name, core_name=core_name, place=place, slices=info.slices(did.runs()),
    )  # fmt: skip


def _writers(trace: Trace, array: int, wrong: Array, size: int, output: Wrong) -> Iterator[str]:
    name, first = trace.arrays[array].name, output.element
    wrong_before = np.r_[0, np.cumsum(wrong)]
    guilty: dict[int, list[tuple[int, int]]] = defaultdict(list)
    writers = {}
    for core, index, span in trace.transfers(array, written=True):
        ranges = intervals.in_elements(span.own_runs(), size)
        if any(wrong_before[end] > wrong_before[start] for start, end in ranges):
            guilty[trace.cores[core].rows[index].site].append((core, index))
        if any(start <= first < end for start, end in ranges):
            writers[Who(core, index)] = span
    last = next(iter(writers)) if len(writers) == 1 else [who for who in replay.order(trace) if who in writers][-1]
    (core, index), span = last, writers[last]
    rows = trace.cores[core]
    element, tile, place = f"{name}[{first}]", rows.tiles[index], trace.sites[rows.rows[index].site]
    yield tr(
        "{element} was written by {core_name}, tile {tile}, at {place}.",
        element=element, core_name=trace.core_name(core), tile=tile, place=place,
    )  # fmt: skip
    for site, stores in guilty.items():
        if len(stores) > 1 or len(guilty) > 1:
            own = {trace.block_index(each) for each, _ in stores}
            kind = rows.kind.noun if trace.task.cubes else tr("core")
            cores = ntr("{kind} {numbers}", "{kind}s {numbers}", len(own), kind=kind, numbers=_numbers(own))
            own = {trace.cores[core].tiles[index] for core, index in stores}
            tiles = ntr("tile {numbers}", "tiles {numbers}", len(own), numbers=_numbers(own))
            yield tr(
                "Line {line} wrote wrong values on {cores}, in {tiles}.",
                line=trace.sites[site].line, cores=cores, tiles=tiles,
            )  # fmt: skip
    starts = span.addresses()
    story = Story(
        trace, last, np.flatnonzero((starts < (first + 1) * size) & (first * size < starts + span.dtype.size))
    )
    yield from _derivation(story, element)
    yield from suspects.of(story, output)


def _numbers(numbers: set[int]) -> str:
    ranges = intervals.of_indexes(np.array(list(numbers)))
    words = [str(start) if end == start + 1 else f"{start}-{end - 1}" for start, end in ranges[:4]]
    return listing([*words, tr("others")] if ranges[4:] else words)


def _derivation(story: Story, element: str) -> Iterator[str]:
    found = story.found
    sources = [_source(story.trace, array, indexes) for array, indexes in sorted(found.inputs.items())]
    sources += [tr("more, too far back to follow")] if found.cut_short else []
    inputs, through = listing(sources) or tr("no input element"), ""
    if found.reductions:
        who, repeat = found.reductions[-1]
        through = (
            story.call(who) if repeat is None else tr("repeat {repeat} of {call}", repeat=repeat, call=story.call(who))
        )
    line = story.line(max(found.scalars)) if found.scalars else ""
    if through and line:
        yield tr(
            "{element} was computed from {inputs}, through {through}, and a scalar read on {line}.",
            element=element, inputs=inputs, through=through, line=line,
        )  # fmt: skip
    elif through:
        yield tr(
            "{element} was computed from {inputs}, through {through}.", element=element, inputs=inputs, through=through
        )
    elif line:
        yield tr(
            "{element} was computed from {inputs}, and a scalar read on {line}.",
            element=element, inputs=inputs, line=line,
        )  # fmt: skip
    else:
        yield tr("{element} was computed from {inputs}.", element=element, inputs=inputs)
    yield from story.lines()
    padded = ((who, count) for trail in (found, *story.behind_scalars) for who, count in trail.padding.items())
    for call, count in {story.call(who): n for who, n in padded if who and n}.items():
        yield (
            tr(
                "{call} includes {lanes}. If they change its result, reduce over the true length, or pad with a "
                "value that cannot matter, such as -inf before a maximum or an exp.",
                call=call,
                lanes=plural(count, "padding lane"),
            )
        )


def _source(trace: Trace, array: int, indexes: set[int]) -> str:
    info = trace.arrays[array]
    text = intervals.slices(info.name, intervals.of_indexes(np.array(list(indexes))))
    if len(info.shape) > 1 and len(rows := {index // info.shape[-1] for index in indexes}) > 1:
        return tr("{elements} (which lie in rows {numbers})", elements=text, numbers=_numbers(rows))
    return text


def _inputs(trace: Trace) -> Iterator[str]:
    for array, info in enumerate(trace.arrays):
        if not info.read and (info.written or not info.nbytes or info.dtype is uint8):  # raw bytes are tiling data
            continue
        unread = trace.untouched(array, written=False)
        if not unread:
            continue
        loads: dict[int, list[Interval]] = defaultdict(list)
        for core, index, span in trace.transfers(array, written=False):
            loads[trace.cores[core].rows[index].site] += span.own_runs()
        sentence = tr("Never read: {slices}.", slices=info.slices(unread))
        if again := intervals.repeated(run for runs in loads.values() for run in runs):
            own = {trace.sites[site].line for site in loads}
            lines = ntr("line {numbers}", "lines {numbers}", len(own), numbers=_numbers(own))
            sentence = sentences(
                sentence, tr("Read more than once: {slices} ({lines}).", slices=info.slices(again), lines=lines)
            )
        yield sentence
