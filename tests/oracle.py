"""Races and deadlocks by brute force: a graph of what must come before what, its closure, and every pair of accesses.

It imports nothing of the model, and keeps no clocks and no last accesses. A program is a list of steps for each core.
The rules are those of docs/findings.md, under "What orders two accesses".
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import combinations, combinations_with_replacement, product
from typing import NamedTuple

S, V, MTE2, MTE3 = PIPES = range(4)
READ, WRITE, ATOMIC = "read", "write", "atomic"


class Access(NamedTuple):
    how: str
    array: Hashable
    """A GM array, or None for the core's own UB."""
    runs: tuple[tuple[int, int], ...]
    """The start and end of each stretch of bytes."""


class Step(NamedTuple):
    kind: str
    """One of set, wait, barrier, barrier-all and sync-all. Any other kind orders nothing."""
    pipe: int
    accesses: tuple[Access, ...] = ()
    on: Hashable = None
    """The flag of a set or a wait, the pipe that a barrier waits for, or the number of cores of a sync_all."""


class Verdict(NamedTuple):
    """A step is named by (core, index)."""

    races: set
    """The pairs of steps that conflict and that nothing orders, each with the lower one first."""
    stuck: set
    """The steps that never finish. If there is one, the program deadlocks."""


def judge(program, auto_sync):
    conflicts = _conflicts(program)
    edges = [edge for core, steps in enumerate(program) for edge in _edges(core, steps)]
    if auto_sync:
        edges += _auto_sync_edges(program, conflicts)
    edges += _sync_all_edges(program)
    bits, earlier = _closure(edges)

    def precedes(one, other):
        return earlier["start", *other] & bits["end", *one]

    steps = {(core, index) for core, steps in enumerate(program) for index in range(len(steps))}
    stuck = {step for step in steps if ("end", *step) not in earlier}
    races = {(a, b) for a, b in conflicts if a not in stuck and b not in stuck and not precedes(a, b) | precedes(b, a)}
    return Verdict(races, stuck)


def _conflicts(program):
    """The pairs of steps that touch a common byte, unless both only read it or both update it atomically.

    S sees its own accesses in order, so two of one core's S do not conflict.
    """
    users = defaultdict(lambda: defaultdict(list))
    for core, steps in enumerate(program):
        for index, step in enumerate(steps):
            for access in step.accesses:
                users[("UB", core) if access.array is None else ("GM", access.array)][access].append((core, index))
    pairs = set()
    for memory in users.values():
        touched = {access: _bit_per_byte(access.runs) for access in memory}
        for one, other in combinations_with_replacement(memory, 2):
            if (one.how == WRITE or one.how != other.how) and touched[one] & touched[other]:
                pairs.update((a, b) if a < b else (b, a) for a, b in product(memory[one], memory[other]) if a != b)
    for core, steps in enumerate(program):
        scalar = [(core, index) for index, step in enumerate(steps) if step.pipe == S and step.accesses]
        pairs.difference_update(combinations(scalar, 2))
    return pairs


def _bit_per_byte(runs):
    bits = 0
    for start, end in runs:
        bits |= (1 << end) - (1 << start)
    return bits


def _edges(core, steps):
    """(earlier, later) moments of one core.

    A step has four: S issues it, it starts, it ends, and it is "done" when the earlier steps of its pipe have ended
    too. The n-th raising of a flag is a moment as well.
    """
    latest, sets, waits = {}, Counter(), Counter()
    for index, step in enumerate(steps):
        issue, start, end, done = ((moment, core, index) for moment in ("issue", "start", "end", "done"))
        yield from ((issue, start), (start, end), (end, done))
        yield (_lets_s_go_on(steps[index - 1]), core, index - 1) if index else ("launch",), issue
        if step.pipe in latest:  # a pipe starts its steps in order, and they may end in any order
            yield ("start", core, latest[step.pipe]), start
            yield ("done", core, latest[step.pipe]), done
        if step.kind == "set":
            sets[step.on] += 1
            yield done, ("raised", core, step.on, sets[step.on])
        elif step.kind == "wait" and step.on is not None:
            waits[step.on] += 1
            yield ("raised", core, step.on, waits[step.on]), start
        elif step.kind in ("barrier", "barrier-all", "sync-all"):
            awaited = [step.on] if step.kind == "barrier" else PIPES
            yield from ((("done", core, latest[pipe]), start) for pipe in awaited if pipe in latest)
        latest[step.pipe] = index


def _lets_s_go_on(step):
    """S issues in order. It finishes a step of its own first, unless that is a write."""
    if step.pipe != S:
        return "issue"
    return "start" if any(access.how == WRITE for access in step.accesses) else "end"


def _auto_sync_edges(program, conflicts):
    """Of one core's conflicts, the compiler orders V against V, and S against the others, unless S writes GM."""
    for (core, first), (other_core, second) in conflicts:
        steps = program[core]
        if core != other_core or _scalar_store_to_gm(steps[first]) or _scalar_store_to_gm(steps[second]):
            continue
        if S in (pipes := {steps[first].pipe, steps[second].pipe}) or pipes == {V}:
            yield ("end", core, first), ("start", core, second)


def _scalar_store_to_gm(step):
    return step.pipe == S and any(access.how == WRITE and access.array is not None for access in step.accesses)


def _sync_all_edges(program):
    """The n-th sync_all of so many cores ends when each of those cores has started its own n-th."""
    for core, steps in enumerate(program):
        seen = Counter()
        for index, step in enumerate(steps):
            if step.kind == "sync-all":
                seen[step.on] += 1
                yield ("start", core, index), ("arrived", core, step.on, seen[step.on])
                for member in range(step.on):
                    yield ("arrived", member, step.on, seen[step.on]), ("end", core, index)


def _closure(edges):
    """A bit for each moment that comes, and the bits of all the moments before it.

    A moment comes when all those before it have. One on a cycle never does, nor one that nothing leads to.
    """
    following, missing = defaultdict(list), Counter()
    for before, after in edges:
        following[before].append(after)
        missing[after] += 1
    bits, earlier, ready = {}, defaultdict(int), [("launch",)]
    for moment in ready:
        bits[moment] = 1 << len(bits)
        so_far = earlier[moment] | bits[moment]
        for after in following[moment]:
            earlier[after] |= so_far
            missing[after] -= 1
            if not missing[after]:
                ready.append(after)
    return bits, {moment: earlier[moment] for moment in bits}
