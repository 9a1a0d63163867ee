"""A core's rows and gaps, sorted into the few kinds that its loops repeat. Each kind is then described only once."""

from collections.abc import Hashable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ascendlab.analysis import banks, steps
from ascendlab.analysis.schedule import ISSUE
from ascendlab.analysis.timing import Timing
from ascendlab.analysis.tracks import Track
from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import GM
from ascendlab.machine.isa import DATA, REDUCE, VECTOR, Instruction

KERNEL = 0
"""The site of the kernel's first line. Its start-up and its last waits count there."""


class Action(NamedTuple):
    """Rows that do the same thing on the same line."""

    row: Instruction
    """The first of them."""
    site: int
    call: str
    """The library call that issued them, if one did."""
    nbytes: int
    conflict_us: float
    """The part of each one's time that bank conflicts cause."""
    callers: tuple[int, ...]
    """If its line is in a helper, the lines that called it."""
    closing: bool
    """Whether it is a part of the kernel's end."""

    @property
    def sites(self) -> tuple[int, ...]:
        return (self.site,) if self.closing else (self.site, *self.callers)


class Wait(NamedTuple):
    """Gaps of one pipe that have the same reason."""

    cause: str
    """As in `Timing.stalls`."""
    at: Action
    """What waits, or if the cause is "issue", what has not been issued."""
    awaited: Action | None
    behind: Action | None
    """The work that `awaited` had to follow."""
    first: int
    """The row of `at`, the first time."""


def bytes_of(row: Instruction) -> int:
    """What a copy moves, or the largest operand of any other instruction."""
    if row.op.kind not in DATA:
        return 0
    return gm.nbytes if (gm := row.gm) else max(span.nbytes for span in (row.dst, *row.srcs) if span)


def buffers_of(row: Instruction) -> list[int]:
    return [span.buffer for span in (row.dst, *row.srcs) if span and span.space != GM]


def _kinds(*columns: Array) -> tuple[list[int], Array]:
    """Where each distinct combination of whole numbers first stands, and which of them each place has."""
    low = [column - column.min(initial=0) for column in columns]
    keys = np.ravel_multi_index(low, [column.max(initial=0) + 1 for column in low])
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return firsts.tolist(), numbers


class Activity:
    """`actions[numbers[row]]` is what a row does."""

    def __init__(self, timing: Timing, core: int) -> None:
        self.timing, self.core, self.trace = timing, core, timing.trace.cores[core]
        self.tracks = timing.tracks(core)
        rows, known, names = self.trace.rows, dict[Hashable, int](), {"": 0}

        @cache
        def number_of(row: Instruction) -> int:
            array = gm.array if (gm := row.gm) else -1
            return known.setdefault((row.site, row.op, row.flag, bytes_of(row), array, *buffers_of(row)), len(known))

        self.calls = np.arange(len(rows))
        """For each row, the first row of the kernel's call that issued it."""
        called, closing = np.zeros(len(rows), int), np.arange(len(rows)) >= steps.closing(self.trace)
        for call in self.trace.calls:
            called[call.first : call.end] = names.setdefault(call.name, len(names))
            self.calls[call.first : call.end] = call.first
        stacks: dict[tuple[int, ...], int] = {(): 0}
        callers = np.array([0, *(stacks.setdefault(stack, len(stacks)) for _, stack in self.trace.callers)])
        callers = callers[np.searchsorted([first for first, _ in self.trace.callers], np.arange(len(rows)), "right")]
        cycles = np.array(timing.cores[core].shape.work, float).astype(int)
        own = np.fromiter(map(number_of, rows), int, len(rows))
        firsts, self.numbers = _kinds(own, called, callers, closing * 1, cycles)
        self.actions = [self._describe(first, bool(closing[first])) for first in firsts]

    def _describe(self, index: int, closing: bool) -> Action:
        row, call = self.trace.rows[index], self.trace.call_at(index)
        cycles = banks.conflict_cycles(row) if row.op.kind in (VECTOR, REDUCE) else 0
        return Action(
            row, KERNEL if closing else row.site, call.name if call else "", bytes_of(row),
            cycles / self.timing.trace.chip.clock_mhz, self.trace.callers_at(index), closing,
        )  # fmt: skip

    def action(self, row: int) -> Action:
        return self.actions[self.numbers[row]]

    @cached_property
    def waits(self) -> dict[int, tuple[Track, Array, list[Wait]]]:
        """By pipe: its gaps, the number of each gap's wait, and the waits."""
        return {pipe: (gaps, *self._waits(gaps, held_by)) for pipe, (gaps, held_by) in self.tracks.gaps.items()}

    def _waits(self, gaps: Track, held_by: Array) -> tuple[Array, list[Wait]]:
        at, awaited = np.where(held_by == ISSUE, gaps.rows, held_by), self.tracks.awaited(held_by)
        behind, numbers = self._last_work[awaited], np.append(self.numbers, -1)
        firsts, kinds = _kinds(numbers[at], numbers[awaited], numbers[behind], (held_by == ISSUE) * 1)

        def action(row: int) -> Action | None:
            return self.action(row) if row >= 0 else None

        return kinds, [
            Wait(
                self.timing.cause(self.core, held_by[i]),
                self.action(at[i]),
                action(awaited[i]),
                action(behind[i]),
                at[i],
            )
            for i in firsts
        ]

    @cached_property
    def _last_work(self) -> Array:
        """For each row, the last one up to it that kept its pipe busy. That of row -1 is -1."""
        pipes = np.array([action.row.pipe for action in self.actions], int)[self.numbers]
        last = np.full(len(pipes) + 1, -1)
        for pipe, work in self.tracks.work.items():
            own = np.flatnonzero(pipes == pipe)
            last[own] = np.append(work.rows, -1)[np.searchsorted(work.rows, own, "right") - 1]
        return last
