"""Waiting for another core: at a flag, or by polling GM. A hang is one finding that names every waiting core."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from ascendlab.machine.checks.polls import PATIENCE, looked_at
from ascendlab.machine.core import Core
from ascendlab.machine.counters import ALL_OF_A_KIND, CUBE_AND_VECTORS, ends
from ascendlab.machine.errors import Halt
from ascendlab.machine.hardware import GM, S
from ascendlab.machine.isa import AWAIT, SIGNAL, Instruction, Op, Span
from ascendlab.machine.trace import Trace
from ascendlab.wording import Text, later, listing, plural, tr

SET_FLAG, WAIT_FLAG = Op("cross_core_set_flag", SIGNAL), Op("cross_core_wait_flag", AWAIT)


class Waiting(NamedTuple):
    row: int
    what: Text
    """Such as "flag 3"."""
    number: int = -1
    """The flag's id, if it is one."""


def wait(core: Core, number: int, what: Text = "") -> None:
    """Stop S until this core's counter is above 0, and take 1 from it."""
    row, counter = len(core.rows), core.shared.counters.of[core.index, number]
    core.issue(Instruction(WAIT_FLAG, S, core.site, args=(number,)))
    if not counter.rises:
        block(core, Waiting(row, what or later("flag {number}", number=number), number), lambda: bool(counter.rises))
    core.trace.heard[row], news = counter.rises.popleft()
    counter.waits.append(row)
    core.ordering.hear(news)


def block(core: Core, waiting: Waiting, condition: Callable[[], bool]) -> None:
    core.shared.waiting[core.index] = waiting
    if not core.block_until(condition):
        _hang(core)
    del core.shared.waiting[core.index]


def look(core: Core, span: Span) -> None:
    """Before a scalar read in a polling loop: if two rounds have only read the same bytes, wait until those change."""
    key, row = (core.site, span.space, span.array, span.start), len(core.rows)
    *earlier, _ = core.looks[key] = *core.looks.get(key, ())[-2:], row
    if len(earlier) < 2:
        return
    first, second = looked_at(core.rows[earlier[0] : earlier[1]]), looked_at(core.rows[earlier[1] :])
    places = [(array, start, end) for space, array, start, end in second if space == GM]
    if first != second or not places:
        return
    polls, gm = core.shared.polls, core.memory.gm_data
    seen = [gm[array][start:end].tobytes() for array, start, end in places]

    def changed() -> bool:
        return any(gm[array][start:end] != old for (array, start, end), old in zip(places, seen))

    if core.site in polls.endless:
        array, start, end = places[0]
        place = core.arrays[array].slices([(start, end)])
        block(core, Waiting(earlier[1], later("a change in {place}", place=place)), changed)
    elif not core.block_until(changed, doubtful=True):
        polls.in_vain[core.index, core.site] += row - earlier[0]
        if polls.in_vain[core.index, core.site] > PATIENCE:
            polls.endless.add(core.site)


def _hang(core: Core) -> NoReturn:
    """No core can go on. Each wakes in turn, and the one whose wait explains the rest makes the finding."""
    trace, waiting = core.launch, core.shared.waiting
    halted = any(each.halted for index, each in enumerate(trace.cores) if index not in waiting)
    if halted and not core.shared.meetings:  # its own finding explains who waits for it
        raise Halt
    absent = {index: _absent(core, index, each.number) for index, each in waiting.items()}
    first = min(waiting, key=lambda index: (all(each in waiting for each in absent[index]), index))
    mine = waiting[core.index]
    site = core.rows[mine.row].site
    same_line = site == trace.cores[first].rows[waiting[first].row].site
    if core.index == first or (same_line and core.log.has_seen("deadlock", site)):
        core.report("deadlock", *_explain(core, mine, absent[core.index]), _everyone(trace, waiting), row=mine.row)
    raise Halt


def _absent(core: Core, waiter: int, number: int) -> list[int]:
    """The cores whose sets a wait still lacks."""
    trace = core.launch
    if number < 0:
        return []
    for (each, senders), come in core.shared.counters.unmatched.items():
        if each == number and come:
            sent = trace.at(next(iter(come.values()))[0].sets[0])
            if waiter in ends(trace, next(iter(come)), sent.args[1])[1]:
                return [sender for sender in senders if sender not in come]
    mixed = trace.task.cubes and trace.task.vectors
    return [each for each in ends(trace, waiter, CUBE_AND_VECTORS if mixed else ALL_OF_A_KIND)[1] if each != waiter]


def _explain(core: Core, mine: Waiting, absent: list[int]) -> tuple[str, str]:
    trace, waiting = core.launch, core.shared.waiting
    name, what = trace.core_name(core.index), mine.what
    if mine.number < 0:
        hint = tr("another core must write it: check the address, the value, and that the writer gets that far.")
        return tr("{name} waits for {what}, which no core makes", name=name, what=what), hint
    senders = _names(trace, absent) or tr("another core")
    message = tr("{name} waits for {what}, and {senders} will never set it", name=name, what=what, senders=senders)
    hint = tr("each wait needs a set from every sender, so a core with no work must still wait and set.")
    if absent and all(each in waiting for each in absent):
        hint = tr("they wait for one another. If this flag says that a place is free, set it once before the loop.")
    for other in absent[:1]:
        sets = [row.args[0] for row in trace.cores[other].rows if row.op.kind == SIGNAL]
        waits_so_far = len(core.shared.counters.of[core.index, mine.number].waits) + 1
        sender, made = trace.core_name(other), plural(sets.count(mine.number), "set")
        hint = tr(
            "{sender} makes {made} for {waits}: {hint}",
            sender=sender, made=made, waits=plural(waits_so_far, "wait"), hint=hint,
        )  # fmt: skip
    return message, hint


def _everyone(trace: Trace, waiting: dict[int, Waiting]) -> str:
    lines: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
    for index, each in sorted(waiting.items()):
        lines[trace.sites[trace.cores[index].rows[each.row].site].line, str(each.what)].append(index)
    stuck = [
        tr("Waiting at line {line} for {what}: {names}.", line=line, what=what, names=_names(trace, cores))
        for (line, what), cores in lines.items()
    ]
    return "\n".join([*stuck[:8], tr("The device would hang until it times out.")])


def _names(trace: Trace, cores: list[int]) -> str:
    more = [plural(len(cores) - 3, "more core")] if len(cores) > 3 else []
    return listing([*map(trace.core_name, cores[:3]), *more])
