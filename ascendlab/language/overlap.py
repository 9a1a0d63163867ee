"""The rules on a vector instruction's source and destination sharing memory."""

from functools import lru_cache

import numpy as np

from ascendlab.machine import patterns
from ascendlab.machine.core import Core
from ascendlab.machine.findings import WARNING
from ascendlab.machine.hardware import REPEAT
from ascendlab.machine.isa import Span
from ascendlab.machine.patterns import Lanes
from ascendlab.wording import Text, later, tr

APART, IN_PLACE, SHIFTED, CHAINED = range(4)
"""No byte in common; each repeat reads what it writes or nothing of it; a repeat's source and destination overlap in
part; a repeat reads what an earlier one wrote."""


@lru_cache(maxsize=1024)
def _relation(dst: Lanes, src: Lanes, shift: int) -> int:
    """`shift` is the source's start less the destination's."""
    grain = min(dst.size, src.size)
    repeats = [patterns.positions(each.form) // each.form.width for each in (dst, src)]
    written, read = patterns.offsets(dst), patterns.offsets(src) + shift
    grains = []
    for starts, size, repeat in ((written, dst.size, repeats[0]), (read, src.size, repeats[1])):
        pieces = size // grain
        grains.append(((starts[:, None] // grain + np.arange(pieces)).ravel(), np.repeat(repeat, pieces)))
    (write_at, write_in), (read_at, read_in) = grains
    places, first = np.unique(write_at, return_index=True)
    found = np.minimum(np.searchsorted(places, read_at), len(places) - 1)
    shared = places[found] == read_at
    if not shared.any():
        return APART
    if (write_in[first][found] < read_in)[shared].any():
        return CHAINED
    touching = np.unique(read_in[np.isin(read_at * dst.form.repeats + read_in, write_at * dst.form.repeats + write_in)])
    if dst.form == src.form and dst.size <= src.size:
        lanes = np.isin(repeats[0], touching)
        if dst.size < src.size:  # a narrower result can coincide with its source only where the repeat starts
            lanes &= np.diff(repeats[0], prepend=-1) != 0
        if (written != read)[lanes].any():
            return SHIFTED
    return IN_PLACE


def check(core: Core, name: str, dst: Span, src: Span, may_accumulate: bool = False) -> bool:
    """Report a forbidden overlap. Returns whether later repeats read what earlier ones write."""
    if dst.start >= src.end or src.start >= dst.end or dst.legal_range or src.legal_range:
        return False
    width = REPEAT // max(dst.dtype.size, src.dtype.size)
    theirs = patterns.as_lanes(src.pattern, src.count, src.dtype.size, width)
    results = max(width * dst.count // src.count, 1)  # compare makes a byte of every eight lanes
    mine = patterns.as_lanes(dst.pattern, dst.count, dst.dtype.size, results)
    relation = _relation(mine, theirs, src.start - dst.start)
    widening = dst.dtype.size > src.dtype.size and mine.form == theirs.form
    if relation == APART or (relation == IN_PLACE and not widening):
        return False
    if relation == CHAINED and may_accumulate and 0 in (mine.repeat_stride, theirs.repeat_stride):
        return True
    hint = tr("work exactly in place, or write to another buffer.")
    if widening:
        risky = relation == IN_PLACE and name == "cast" and dst.start != src.start
        message = tr(
            "{name} widens {dtype} to {dst_dtype} over its own source", name=name, dtype=src.dtype, dst_dtype=dst.dtype
        )
        detail = tr("The results are larger than their sources, and may land on some that have not been read yet.")
        core.report("overlap", message, tr("write to another buffer."), detail, severity=WARNING if risky else "error")
    elif relation == SHIFTED:
        message = tr(
            "the source and destination of {name} overlap, {abs:,} bytes apart",
            name=name,
            abs=abs(src.start - dst.start),
        )
        core.report("overlap", message, hint, tr("Within a repeat they must coincide exactly or not at all."))
    else:
        if 0 in (mine.repeat_stride, theirs.repeat_stride):
            hint = tr("only add, sub, mul, max and min may accumulate, and only through their second source.")
        detail = tr("Repeats are pipelined, so the device may read the old value or the new.")
        core.report("overlap", tr("a repeat of {name} reads what an earlier repeat wrote", name=name), hint, detail)
    return relation == CHAINED


_BOTH_ENDS = later("source and destination")


def forbid(core: Core, name: str, dst: Span, src: Span, roles: Text = _BOTH_ENDS) -> None:
    if dst.overlaps(src) and not dst.legal_range and not src.legal_range:
        core.report(
            "overlap",
            tr("the {roles} of {name} must not overlap at all", roles=roles, name=name),
            tr("give each a buffer of its own."),
        )
