"""A hint never asks for what the kernel has. These look through a trace for the flag, flush or meeting that went wrong.

Each gives None if there is no such call, and the usual hint then stands.
"""

from collections.abc import Callable
from typing import Any

from ascendlab.machine.findings import Finding
from ascendlab.machine.hardware import CACHE_LINE, PIPES
from ascendlab.machine.isa import DATA, SET, SYNC_ALL, WAIT, Event, Instruction, Span, Who, event_name
from ascendlab.machine.state import FindingLog
from ascendlab.machine.trace import Trace
from ascendlab.wording import ntr, plural, tr

FLUSH = "data_cache_clean_and_invalid"


def fit_later(log: FindingLog, finding: Finding, fitter: Callable[..., str | None], *facts: Any) -> None:
    """Only when the launch is over is it known whether a call came late, or never."""

    def fit() -> None:
        finding.hint = fitter(log.trace, finding, *facts) or finding.hint

    log.at_end.setdefault(id(finding), fit)


def _call(trace: Trace, core: int, row: int) -> str:
    name, site = trace.cores[core].name_at(row), trace.sites[trace.cores[core].rows[row].site]
    return tr("{name} on line {line}", name=name, line=site.line)


def _too_late(call: str, place: str) -> str:
    return tr("{call} comes too late: move it before {place}.", call=call, place=place)


def _pairs(rows: list[Instruction], event: Event, span: Span) -> list[tuple[int, int | None]]:
    """Each set of an event, by hand or for this buffer, with its wait if that came before the flag's next set."""
    pairs: list[tuple[int, int | None]] = []
    latest = {}
    for index, row in enumerate(rows):
        if row.flag and row.flag.event == event and (not row.dst or row.dst.buffer == span.buffer):
            if row.op.kind == SET:
                latest[row.flag] = len(pairs)
                pairs.append((index, None))
            elif (place := latest.pop(row.flag, None)) is not None:
                pairs[place] = pairs[place][0], index
    return pairs


def for_pipe_race(trace: Trace, race: Finding, span: Span) -> str | None:
    assert race.other
    rows, first, second = trace.cores[race.core].rows, race.other.row, race.row
    source, target = event = rows[first].pipe, rows[second].pipe

    def call(row: int) -> str:
        return _call(trace, race.core, row)

    def works(pipe: int, start: int, end: int) -> bool:
        return any(row.pipe == pipe and row.op.kind in DATA for row in rows[start:end])

    pairs = _pairs(rows, event, span)
    before, after = [pair for pair in pairs if pair[0] < first], [pair for pair in pairs if pair[0] > second]
    for set_row, wait in pairs:
        if first < set_row < second and wait and rows[wait].site != rows[second].site and not _drains(rows, wait):
            return _too_late(call(wait), call(second))
        if first < set_row < second and (flag := rows[set_row].flag):
            waiting = f"wait_flag(HardEvent.{event_name(event)}, {flag.id})"
            setter, place = call(set_row), call(second)
            return tr(
                "nothing waits for the flag of {setter}: put {waiting} before {place}.",
                setter=setter, waiting=waiting, place=place,
            )  # fmt: skip
    if before:
        set_row, wait = before[-1]
        if (wait or 0) > first or not works(source, before[-2][0] if before[1:] else 0, set_row):
            setter, place = call(set_row), call(first)
            if wait and wait < first:
                return tr(
                    "{setter} sets the flag too early: move it after {place}, together with {wait}.",
                    setter=setter, place=place, wait=call(wait),
                )  # fmt: skip
            return tr("{setter} sets the flag too early: move it after {place}.", setter=setter, place=place)
    if after and not works(source, second, after[0][0]):
        setter, place = call(after[0][0]), call(second)
        return tr("{setter} and its wait come too late: move both before {place}.", setter=setter, place=place)
    for set_row, wait in _pairs(rows, (target, source), span):
        if wait and first < set_row < wait < second and not rows[set_row].dst and not works(target, 0, set_row):
            setter, wrong, right = call(set_row), event_name((target, source)), event_name(event)
            return tr(
                "the flag of {setter} is {wrong}, which orders the other way: use HardEvent.{right} for it and "
                "for its wait.",
                setter=setter, wrong=wrong, right=right,
            )  # fmt: skip
    return None


def _drains(rows: list[Instruction], wait: int) -> bool:
    """Whether a wait only lowers its flag at the end: a flag that is set in a loop has a wait of its own after it."""
    sets = sum(row.flag == rows[wait].flag and row.op.kind == SET for row in rows[:wait])
    return sets > 1 and not any(row.op.kind in DATA for row in rows[wait:])


def for_deadlock(trace: Trace, wait: Who) -> str:
    rows, flag = trace.cores[wait.core].rows, trace.at(wait).flag
    assert flag
    sets = [index for index, row in enumerate(rows) if row.op.kind == SET and row.flag and not row.dst]
    waits = [row.flag for row in rows if row.op.kind == WAIT]
    if own := [index for index in sets if rows[index].flag == flag]:
        if own[-1] > wait.row:
            in_a_loop = sum(row.site == rows[wait.row].site for row in rows) > 1 and own[0] > wait.row
            call = _call(trace, wait.core, own[-1])
            if in_a_loop:
                return tr("{call} is itself behind a wait: set this flag once before the loop.", call=call)
            return tr("{call} is itself behind a wait: set one of the flags earlier.", call=call)
        return ntr(
            "there is only {n:,} set for {waits}: skip one wait, or set the flag before the loop.",
            "there are only {n:,} sets for {waits}: skip one wait, or set the flag before the loop.",
            len(own), waits=plural(waits.count(flag), "wait"),
        )  # fmt: skip
    for index in sets:
        other = rows[index].flag
        if other and other not in waits and {*other.event} == {*flag.event}:
            return tr(
                "{call} sets {other}: give the set and the wait the same event and id.",
                call=_call(trace, wait.core, index),
                other=other,
            )
    return tr("{pipe} must call set_flag with the same event and id, once for each wait.", pipe=PIPES[flag.source])


def for_core_race(trace: Trace, race: Finding) -> str | None:
    """The kernel may have a `sync_all` that leaves out one of the two cores, or is not between the two accesses."""
    assert race.other
    if trace.task.cubes and trace.task.vectors and race.other.core in trace.group_of(race.core):
        return _for_race_in_group(trace, Who(race.other.core, race.other.row), Who(race.core, race.row))
    rows = trace.cores[race.core].rows
    meetings = [index for index, row in enumerate(rows) if row.op.kind == SYNC_ALL]
    theirs = [index for index, row in enumerate(trace.cores[race.other.core].rows) if row.op.kind == SYNC_ALL]
    if not meetings and not theirs:
        return None
    core, row = (race.core, meetings[0]) if meetings else (race.other.core, theirs[0])
    if (members := trace.cores[core].rows[row].args[0]) <= max(race.core, race.other.core):
        return tr(
            "{call} is for the first {cores} only: it must include these two.",
            call=_call(trace, core, row),
            cores=plural(members, "core"),
        )
    nearest = min(meetings, key=lambda index: abs(index - race.row), default=None)
    if nearest is None:
        return None
    call = _call(trace, race.core, nearest)
    if nearest < race.row:
        return tr("{call} comes before both accesses: one must stand between them.", call=call)
    return tr("{call} comes after both accesses: one must stand between them.", call=call)


def _for_race_in_group(trace: Trace, first: Who, second: Who) -> str | None:
    """The cores of a group hand GM over with flags: one that says it is ready, and one that says it is free again."""
    if trace.cores[first.core].kind == trace.cores[second.core].kind:
        return None
    theirs, waits = trace.cores[first.core].rows, trace.cores[second.core].heard
    pipe, setter, waiter = trace.at(first).pipe, trace.core_name(first.core), trace.core_name(second.core)
    sets = [who.row for row, setters in waits.items() if row < second.row for who in setters if who.core == first.core]
    access, other_access = _call(trace, *first), _call(trace, *second)
    if late := [row for row in sets if row > first.row]:
        call, wrong = _call(trace, first.core, late[0]), PIPES[theirs[late[0]].pipe]
        return tr(
            "{call} waits only for pipe {wrong}: set the flag on PIPE_{pipe}, which runs {access}.",
            call=call, wrong=wrong, pipe=PIPES[pipe], access=access,
        )  # fmt: skip
    if sets and _announced_earlier(trace, first, sets[-1]) and not _read_since_waiting(trace, second):
        return tr(
            "{setter} uses this place again, and that needs a flag in each direction: have {waiter} set one on "
            "PIPE_{pipe} after {other_access}, and {setter} wait for it before {access} comes back to the place.",
            setter=setter, waiter=waiter, pipe=PIPES[trace.at(second).pipe], other_access=other_access, access=access,
        )  # fmt: skip
    return tr(
        "have {setter} call cross_core_set_flag on PIPE_{pipe} after {access}, and {waiter} wait for that "
        "before {other_access}. A place that is used again needs a flag in each direction.",
        setter=setter, pipe=PIPES[pipe], access=access, waiter=waiter, other_access=other_access,
    )  # fmt: skip


def _announced_earlier(trace: Trace, write: Who, set_row: int) -> bool:
    """Whether the same bytes were written before a set, too."""
    span, earlier = trace.at(write).dst, trace.cores[write.core].rows[:set_row]
    if span is None or span is not trace.at(write).gm:
        return False
    return any(
        row.gm and row.gm is row.dst and (row.gm.array, row.gm.start) == (span.array, span.start) for row in earlier
    )


def _read_since_waiting(trace: Trace, read: Who) -> bool:
    """Whether its line has run before, since its core last waited for another. Then it is a wait that is missing."""
    core = trace.cores[read.core]
    waited = max(row for row in core.heard if row < read.row)
    return any(row.site == trace.at(read).site and row.gm for row in core.rows[waited : read.row])


def for_data_cache(trace: Trace, finding: Finding, cached: Who, array: int, line: int) -> str | None:
    """`cached` is the access that brought the line into a core's cache, or made it dirty."""

    def name(array: int, line: int) -> str:
        return trace.arrays[array].slices([(line * CACHE_LINE, (line + 1) * CACHE_LINE)])

    rows = trace.cores[cached.core].rows
    flushes = [index for index, row in enumerate(rows) if row.op.name == FLUSH]
    fitting = [index for index in flushes if rows[index].args in ((), (array, line))]
    following = next((index for index in flushes if index > cached.row), None)
    in_time = following and (cached.core != finding.core or following < finding.row)
    if following and following not in fitting and in_time:
        call, wrong, right = _call(trace, cached.core, following), name(*rows[following].args), name(array, line)
        return tr(
            "{call} drops the wrong cache line, {wrong}: give it a view that starts in {right}, or use "
            "CacheLine.ENTIRE_DATA_CACHE.",
            call=call, wrong=wrong, right=right,
        )  # fmt: skip
    if fitting and fitting[0] < cached.row:
        early = _call(trace, cached.core, max(index for index in fitting if index < cached.row))
        return tr("{early} comes too early: move it after {call}.", early=early, call=_call(trace, *cached))
    if fitting:
        call = _call(trace, cached.core, fitting[0])
        if cached.core == finding.core:
            return _too_late(call, _call(trace, finding.core, finding.row))
        return tr("{call} comes too late: move it before the cores meet.", call=call)
    return None
