"""Which copies are served by L2, and which go all the way to GM.

A read hits if its data has been in L2, and fewer bytes than L2 holds have come in since. Writes stay in L2, unless the
launch touches more than it holds: the excess then goes to GM. That write-back rule is inferred from published times;
Huawei documents no policy.
"""

from bisect import bisect_left
from functools import lru_cache

import numpy as np

from ascendlab.machine import intervals, patterns
from ascendlab.machine.dtypes import Array
from ascendlab.machine.isa import SYNC_ALL, Span
from ascendlab.machine.patterns import Matrix, Rows
from ascendlab.machine.trace import Trace

_GRAIN = 128


def gm_fractions(trace: Trace) -> list[dict[int, float]]:
    """For each core, and each of its rows that touches GM, the fraction of the bytes that L2 does not serve."""
    fractions = [dict.fromkeys(trace.cores[twin].gm_rows, 1.0) for twin in trace.twins]
    cached: list[tuple[int, int, Span, bool]] = []
    footprint = 0
    revisited = set()
    for array in range(len(trace.arrays)):
        every = [(*each, writes) for writes in (False, True) for each in trace.transfers(array, writes)]
        own = [each for each in every if not each[2].bypass]
        runs = [run for _, _, span, _ in own for run in span.own_runs()]
        covered = intervals.total(intervals.merge(runs))
        cached += own
        footprint += covered
        if covered < intervals.total(runs):
            revisited.add(array)
    excess = max(0, footprint - trace.chip.l2_bytes)
    written = sum(span.nbytes for _, _, span, writes in cached if writes) if excess else 0
    written_back, all_hit = min(1.0, excess / written) if written else 0.0, trace.warm and not excess
    for core, index, _, writes in cached:
        if writes or all_hit:
            fractions[core][index] = written_back
    if revisited and not all_hit:
        _follow_reuse(trace, cached, revisited, fractions)
    return fractions


def _follow_reuse(
    trace: Trace, cached: list[tuple[int, int, Span, bool]], revisited: set[int], fractions: list[dict[int, float]]
) -> None:
    """Play the copies in rough order of time: the cores in step, wave by wave and from one `sync_all` to the next."""
    rows = {twin: trace.cores[twin].rows for twin in trace.twins}
    barriers = {twin: [i for i, row in enumerate(each) if row.op.kind == SYNC_ALL] for twin, each in rows.items()}
    at_once, twins = trace.cores_at_once, trace.twins

    def when(transfer: tuple[int, int, Span, bool]) -> tuple[int, int, int]:
        core, index = transfer[:2]
        return core // at_once, bisect_left(barriers[twins[core]], index), index

    stamps = {array: np.full(trace.arrays[array].nbytes // _GRAIN + 1, -np.inf) for array in revisited}
    brought_in = 0.0
    for core, index, span, writes in sorted(cached, key=when):
        missed = 1.0
        if span.array in stamps and span.start < span.end:
            seen = stamps[span.array]
            grains = _grains(span, len(seen))
            evicted = seen[grains] < brought_in - trace.chip.l2_bytes
            missed, seen[grains] = np.count_nonzero(evicted) / len(evicted), brought_in
        brought_in += missed * span.nbytes
        if not writes:
            fractions[core][index] = float(missed)


@lru_cache(maxsize=64)
def _one_in_each_grain(matrix: Matrix) -> Array:
    return np.concatenate([np.arange(start, end, _GRAIN) for start, end in patterns.runs(matrix)])


def _grains(span: Span, count: int) -> Array | slice:
    """Which of an array's `count` grains a copy touches."""
    if not span.pattern and not span.legal_range:
        return slice(span.start // _GRAIN, span.start // _GRAIN - (span.start - span.end) // _GRAIN)
    if isinstance(span.pattern, Matrix):
        return (span.start + _one_in_each_grain(span.pattern)).clip(0, count * _GRAIN - 1) // _GRAIN
    rows = span.pattern if isinstance(span.pattern, Rows) else Rows(1, span.end - span.start, 0, 1)
    starts = span.start + np.arange(rows.number) * rows.pitch
    return ((starts[:, None] + np.arange(0, rows.length, _GRAIN)) // _GRAIN).ravel().clip(0, count - 1)
