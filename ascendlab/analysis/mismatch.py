"""What a run's trace can say about the wrong elements of one of its outputs."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ascendlab.analysis import provenance
from ascendlab.machine import intervals
from ascendlab.machine.dtypes import Array, uint8
from ascendlab.machine.findings import ERROR, Finding
from ascendlab.machine.intervals import Interval, listing, plural
from ascendlab.machine.trace import Trace


def explain(trace: Trace, findings: list[Finding], array: int, wrong: Array) -> Iterator[str]:
    """`wrong` has a truth value for each element of the array."""
    info = trace.arrays[array]
    size = info.nbytes // len(wrong)
    unwritten = np.zeros(len(wrong), bool)
    for start, end in intervals.in_elements(trace.untouched(array, written=True), size):
        unwritten[start:end] = True
    if (missed := wrong & unwritten).any():
        yield f"Never written: {intervals.slices(info.name, intervals.of_indexes(np.flatnonzero(missed)))}."
    if (written := wrong & ~unwritten).any():
        yield from _writers(trace, array, written, size)
    yield from _inputs(trace)
    for finding in findings:
        if finding.code == "non-finite":
            yield f"{finding.message[0].upper()}{finding.message[1:]} ({finding.site})."
    if errors := [finding for finding in findings if finding.severity == ERROR]:
        yield f"The run broke a rule first: {errors[0].code} at {errors[0].site}."


def _writers(trace: Trace, array: int, wrong: Array, size: int) -> Iterator[str]:
    name, first = trace.arrays[array].name, int(wrong.argmax())
    wrong_before = np.r_[0, np.cumsum(wrong)]
    guilty: dict[int, list[tuple[int, int]]] = defaultdict(list)
    last = None
    for core, index, span in trace.transfers(array, written=True):
        ranges = intervals.in_elements(span.own_runs(), size)
        if any(wrong_before[end] > wrong_before[start] for start, end in ranges):
            guilty[trace.cores[core].rows[index].site].append((core, index))
        if any(start <= first < end for start, end in ranges):
            last = core, index, span
    assert last
    core, index, span = last
    rows = trace.cores[core]
    yield (
        f"{name}[{first}] was written by core {core}, tile {rows.tiles[index]}, "
        f"at {trace.sites[rows.rows[index].site]}."
    )
    for site, stores in guilty.items():
        if len(stores) > 1 or len(guilty) > 1:
            cores = _numbers("core", {core for core, _ in stores})
            tiles = _numbers("tile", {trace.cores[core].tiles[index] for core, index in stores})
            yield f"Line {trace.sites[site].line} wrote wrong values on {cores}, in {tiles}."
    yield from _derivation(trace, core, index, np.flatnonzero(span.addresses() // size == first), f"{name}[{first}]")


def _numbers(noun: str, numbers: set[int]) -> str:
    ranges = intervals.of_indexes(np.array(list(numbers)))
    words = [str(start) if end == start + 1 else f"{start}-{end - 1}" for start, end in ranges[:4]]
    return f"{noun}{'s' if len(numbers) > 1 else ''} {listing([*words, 'others'] if ranges[4:] else words)}"


def _derivation(trace: Trace, number: int, index: int, lanes: Array, element: str) -> Iterator[str]:
    core = trace.cores[number]
    found = provenance.follow(core, index, lanes)

    def line(row: int) -> int:
        return trace.sites[core.rows[row].site].line

    if sources := [_source(trace, array, indexes) for array, indexes in found.inputs.items() if indexes]:
        through = ""
        if found.reductions:
            row, repeat = found.reductions[-1]
            through = (
                f", through {'' if repeat is None else f'repeat {repeat} of '}{core.name_at(row)} on line {line(row)}"
            )
        scalars = f", and a scalar read on line {line(max(found.scalars))}" if found.scalars else ""
        yield f"{element} was computed from {listing(sources)}{through}{scalars}."
    padding = dict(found.padding)
    for read in sorted(found.scalars):
        padding |= provenance.follow(core, read, np.array([0])).padding
    for (name, at), count in {
        (core.name_at(row), line(row)): n for row, n in padding.items() if row >= 0 and n
    }.items():
        yield (
            f"{name} on line {at} includes {plural(count, 'padding lane')}. If they change its result, reduce over "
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
