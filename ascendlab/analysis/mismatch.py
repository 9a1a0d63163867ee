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
from ascendlab.wording import listing, plural


def explain(trace: Trace, findings: list[Finding], array: int, output: Wrong) -> Iterator[str]:
    info, wrong = trace.arrays[array], output.wrong
    size = info.nbytes // len(wrong)
    unwritten = np.zeros(len(wrong), bool)
    for start, end in intervals.in_elements(trace.untouched(array, written=True), size):
        unwritten[start:end] = True
    if (missed := wrong & unwritten).any():
        yield f"Never written: {intervals.slices(info.name, intervals.of_indexes(np.flatnonzero(missed)))}."
        yield _nearest_store(trace, array, int(missed.argmax()) * size)
    if (written := wrong & ~unwritten).any():
        yield from _writers(trace, array, written, size, output._replace(element=int(written.argmax())))
    yield from _inputs(trace)
    for finding in findings:
        if finding.code == "non-finite":
            yield f"{finding.message[0].upper()}{finding.message[1:]} ({finding.site})."
    if errors := [finding for finding in findings if finding.severity == ERROR]:
        yield f"The run broke a rule first: {errors[0].code} at {errors[0].site}."


def _nearest_store(trace: Trace, array: int, address: int) -> str:
    """An empty store at that very place comes first, then one that ends there, and then one that starts after it."""
    info, found = trace.arrays[array], []
    for number, core in enumerate(trace.cores):
        for call in core.empty:
            if call.dst.array == array:
                what = f"was given no elements, at {info.name}[{call.dst.start // info.dtype.size}]"
                found.append((abs(address - call.dst.start), 0, number, call.site, call.name, what))
    for number, index, span in trace.transfers(array, written=True):
        if distances := [max(start - address, address - end) for start, end in span.runs()]:
            site, name = trace.cores[number].rows[index].site, trace.cores[number].name_at(index)
            found.append((min(distances), 1, number, site, name, span))  # type: ignore[arg-type]
    if not found:
        return f"No instruction stores to {info.name}."
    _, _, number, site, name, did = min(found, key=lambda each: each[:2])
    what = did if isinstance(did, str) else f"wrote {info.slices(did.runs())}"
    return f"The nearest store is {name} on {trace.core_name(number)}, at {trace.sites[site]}, which {what}."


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
    yield (
        f"{name}[{first}] was written by {trace.core_name(core)}, tile {rows.tiles[index]}, "
        f"at {trace.sites[rows.rows[index].site]}."
    )
    for site, stores in guilty.items():
        if len(stores) > 1 or len(guilty) > 1:
            cores = _numbers(trace.core_name(core).rpartition(" ")[0], {trace.block_index(each) for each, _ in stores})
            tiles = _numbers("tile", {trace.cores[core].tiles[index] for core, index in stores})
            yield f"Line {trace.sites[site].line} wrote wrong values on {cores}, in {tiles}."
    starts = span.addresses()
    story = Story(
        trace, last, np.flatnonzero((starts < (first + 1) * size) & (first * size < starts + span.dtype.size))
    )
    yield from _derivation(story, f"{name}[{first}]")
    yield from suspects.of(story, output)


def _numbers(noun: str, numbers: set[int]) -> str:
    ranges = intervals.of_indexes(np.array(list(numbers)))
    words = [str(start) if end == start + 1 else f"{start}-{end - 1}" for start, end in ranges[:4]]
    return f"{noun}{'s' if len(numbers) > 1 else ''} {listing([*words, 'others'] if ranges[4:] else words)}"


def _derivation(story: Story, element: str) -> Iterator[str]:
    found = story.found
    sources = [_source(story.trace, array, indexes) for array, indexes in sorted(found.inputs.items())]
    through = ""
    if found.reductions:
        who, repeat = found.reductions[-1]
        through = f", through {'' if repeat is None else f'repeat {repeat} of '}{story.call(who)}"
    scalars = f", and a scalar read on {story.line(max(found.scalars))}" if found.scalars else ""
    sources += ["more, too far back to follow"] if found.cut_short else []
    yield f"{element} was computed from {listing(sources) or 'no input element'}{through}{scalars}."
    yield from story.lines()
    padded = ((who, count) for trail in (found, *story.behind_scalars) for who, count in trail.padding.items())
    for call, count in {story.call(who): n for who, n in padded if who and n}.items():
        yield (
            f"{call} includes {plural(count, 'padding lane')}. If they change its result, reduce over "
            "the true length, or pad with a value that cannot matter, such as -inf before a maximum or an exp."
        )


def _source(trace: Trace, array: int, indexes: set[int]) -> str:
    info = trace.arrays[array]
    text = intervals.slices(info.name, intervals.of_indexes(np.array(list(indexes))))
    if len(info.shape) > 1 and len(rows := {index // info.shape[-1] for index in indexes}) > 1:
        text += f" (which lie in {_numbers('row', rows)})"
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
        sentence = f"Never read: {info.slices(unread)}."
        if again := intervals.repeated(run for runs in loads.values() for run in runs):
            lines = _numbers("line", {trace.sites[site].line for site in loads})
            sentence += f" Read more than once: {info.slices(again)} ({lines})."
        yield sentence
