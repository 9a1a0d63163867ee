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
from ascendlab.wording import plural

FLUSH = "data_cache_clean_and_invalid"


def fit_later(log: FindingLog, finding: Finding, fitter: Callable[..., str | None], *facts: Any) -> None:
    """Only when the launch is over is it known whether a call came late, or never."""

    def fit() -> None:
        finding.hint = fitter(log.trace, finding, *facts) or finding.hint

    log.at_end.setdefault(id(finding), fit)


def _call(trace: Trace, core: int, row: int) -> str:
    return f"{trace.cores[core].name_at(row)} on line {trace.sites[trace.cores[core].rows[row].site].line}"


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
            return f"{call(wait)} comes too late: move it before {call(second)}."
        if first < set_row < second and (flag := rows[set_row].flag):
            waiting = f"wait_flag(HardEvent.{event_name(event)}, {flag.id})"
            return f"nothing waits for the flag of {call(set_row)}: put {waiting} before {call(second)}."
    if before:
        set_row, wait = before[-1]
        if (wait or 0) > first or not works(source, before[-2][0] if before[1:] else 0, set_row):
            together = f", together with {call(wait)}" if wait and wait < first else ""
            return f"{call(set_row)} sets the flag too early: move it after {call(first)}{together}."
    if after and not works(source, second, after[0][0]):
        return f"{call(after[0][0])} and its wait come too late: move both before {call(second)}."
    for set_row, wait in _pairs(rows, (target, source), span):
        if wait and first < set_row < wait < second and not rows[set_row].dst and not works(target, 0, set_row):
            wrong_way = f"the flag of {call(set_row)} is {event_name((target, source))}, which orders the other way"
            return f"{wrong_way}: use HardEvent.{event_name(event)} for it and for its wait."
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
            remedy = "set this flag once before the loop" if in_a_loop else "set one of the flags earlier"
            return f"{_call(trace, wait.core, own[-1])} is itself behind a wait: {remedy}."
        counts = f"{plural(len(own), 'set')} for {plural(waits.count(flag), 'wait')}"
        return (
            f"there {'is' if len(own) == 1 else 'are'} only {counts}: skip one wait, or set the flag before the loop."
        )
    for index in sets:
        other = rows[index].flag
        if other and other not in waits and {*other.event} == {*flag.event}:
            return f"{_call(trace, wait.core, index)} sets {other}: give the set and the wait the same event and id."
    return f"{PIPES[flag.source]} must call set_flag with the same event and id, once for each wait."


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
        return f"{_call(trace, core, row)} is for the first {plural(members, 'core')} only: it must include these two."
    nearest = min(meetings, key=lambda index: abs(index - race.row), default=None)
    if nearest is None:
        return None
    side = "before" if nearest < race.row else "after"
    return f"{_call(trace, race.core, nearest)} comes {side} both accesses: one must stand between them."


def _for_race_in_group(trace: Trace, first: Who, second: Who) -> str | None:
    """The cores of a group hand GM over with flags: one that says it is ready, and one that says it is free again."""
    if trace.cores[first.core].kind == trace.cores[second.core].kind:
        return None
    theirs, waits = trace.cores[first.core].rows, trace.cores[second.core].heard
    pipe, setter, waiter = trace.at(first).pipe, trace.core_name(first.core), trace.core_name(second.core)
    sets = [who.row for row, setters in waits.items() if row < second.row for who in setters if who.core == first.core]
    if late := [row for row in sets if row > first.row]:
        wrong = f"{_call(trace, first.core, late[0])} waits only for pipe {PIPES[theirs[late[0]].pipe]}"
        return f"{wrong}: set the flag on PIPE_{PIPES[pipe]}, which runs {_call(trace, *first)}."
    if sets and _announced_earlier(trace, first, sets[-1]) and not _read_since_waiting(trace, second):
        return (
            f"{setter} uses this place again, and that needs a flag in each direction: have {waiter} set one on "
            f"PIPE_{PIPES[trace.at(second).pipe]} after {_call(trace, *second)}, and {setter} wait for it before "
            f"{_call(trace, *first)} comes back to the place."
        )
    return (
        f"have {setter} call cross_core_set_flag on PIPE_{PIPES[pipe]} after {_call(trace, *first)}, and {waiter} wait "
        f"for that before {_call(trace, *second)}. A place that is used again needs a flag in each direction."
    )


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
        wrong = f"{_call(trace, cached.core, following)} drops the wrong cache line, {name(*rows[following].args)}"
        return f"{wrong}: give it a view that starts in {name(array, line)}, or use CacheLine.ENTIRE_DATA_CACHE."
    if fitting and fitting[0] < cached.row:
        early = _call(trace, cached.core, max(index for index in fitting if index < cached.row))
        return f"{early} comes too early: move it after {_call(trace, *cached)}."
    if fitting:
        then = _call(trace, finding.core, finding.row) if cached.core == finding.core else "the cores meet"
        return f"{_call(trace, cached.core, fitting[0])} comes too late: move it before {then}."
    return None
