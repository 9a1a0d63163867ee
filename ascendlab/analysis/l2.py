"""Which copies are served by L2, and which go all the way to GM.

A read hits if its data passed through L2 less than one L2-full ago. Writes stay in L2, except for as many bytes as the
launch's footprint exceeds it by. That write-back rule is inferred from published times; Huawei documents no policy.
"""

import numpy as np

from ascendlab.machine import intervals
from ascendlab.machine.dtypes import Array
from ascendlab.machine.patterns import Rows
from ascendlab.machine.trace import SYNC_ALL, Span, Trace

_GRAIN = 128


def gm_fractions(trace: Trace) -> dict[tuple[int, int], float]:
    """For each (core, row) that touches GM, the fraction of its bytes that L2 does not serve."""
    fractions: dict[tuple[int, int], float] = {}
    cached: list[tuple[int, int, Span, bool]] = []
    footprint = written = 0
    revisited = set()
    for array in range(len(trace.arrays)):
        runs = []
        for writes in (False, True):
            for core, index, span in trace.transfers(array, writes):
                fractions[core, index] = 1.0
                if not span.bypass:
                    cached.append((core, index, span, writes))
                    runs += span.own_runs()
                    written += span.nbytes * writes
        covered = intervals.total(intervals.merge(runs))
        footprint += covered
        if covered < intervals.total(runs):
            revisited.add(array)
    excess = max(0, footprint - trace.chip.l2_bytes)
    all_hit = trace.warm and not excess
    for core, index, _, writes in cached:
        if writes or all_hit:
            fractions[core, index] = min(1.0, excess / written) if writes and written else 0.0
    if revisited and not all_hit:
        _follow_reuse(trace, cached, revisited, fractions)
    return fractions


def _follow_reuse(
    trace: Trace,
    cached: list[tuple[int, int, Span, bool]],
    revisited: set[int],
    fractions: dict[tuple[int, int], float],
) -> None:
    """Play the copies in rough order of time: the cores in step, wave by wave and from one `sync_all` to the next."""
    barriers = [[i for i, row in enumerate(core.rows) if row.op.kind == SYNC_ALL] for core in trace.cores]

    def when(transfer: tuple[int, int, Span, bool]) -> tuple[int, int, int]:
        core, index = transfer[:2]
        return core // trace.chip.vector_cores, sum(at < index for at in barriers[core]), index

    stamps = {array: np.full(trace.arrays[array].nbytes // _GRAIN + 1, -np.inf) for array in revisited}
    brought_in = 0.0
    for core, index, span, writes in sorted(cached, key=when):
        missed = 1.0
        if span.array in stamps and len(grains := _grains(span)):
            missed = float(np.mean(stamps[span.array].take(grains, mode="clip") < brought_in - trace.chip.l2_bytes))
            stamps[span.array].put(grains, brought_in, mode="clip")
        brought_in += missed * span.nbytes
        if not writes:
            fractions[core, index] = missed


def _grains(span: Span) -> Array:
    rows = span.pattern if isinstance(span.pattern, Rows) else Rows(1, span.end - span.start, 0, 1)
    starts = span.start + np.arange(rows.number) * rows.pitch
    return ((starts[:, None] + np.arange(0, rows.length, _GRAIN)) // _GRAIN).ravel()
