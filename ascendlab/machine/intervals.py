"""Sets of half-open ranges."""

from collections.abc import Iterable, Sequence

import numpy as np

from ascendlab.machine.dtypes import Array
from ascendlab.wording import listing, plural, tr

Interval = tuple[int, int]
ENDLESS = 1 << 62
"""Beyond every address and every row."""


def round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


def merge_arrays(starts: Array, ends: Array) -> list[Interval]:
    if not len(starts):
        return []
    order = np.argsort(starts, kind="stable")
    starts, ends = starts[order], np.maximum.accumulate(ends[order])
    breaks = np.flatnonzero(starts[1:] > ends[:-1])
    return list(zip(starts[np.r_[0, breaks + 1]].tolist(), ends[np.r_[breaks, -1]].tolist()))


def merge(ranges: Iterable[Interval]) -> list[Interval]:
    """The same set as sorted ranges that do not touch."""
    merged: list[Interval] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            if end > merged[-1][1]:
                merged[-1] = merged[-1][0], end
        elif start < end:
            merged.append((start, end))
    return merged


def gaps(ranges: Iterable[Interval], length: int) -> list[Interval]:
    """What `ranges` leave out of 0 to `length`."""
    edges = [0, *(min(max(edge, 0), length) for pair in merge(ranges) for edge in pair), length]
    return merge(zip(edges[::2], edges[1::2]))


def repeated(ranges: Iterable[Interval]) -> list[Interval]:
    """What two or more of `ranges` cover."""
    found, reach = [], None
    for start, end in sorted(ranges):
        if reach is not None and start < reach:
            found.append((start, min(end, reach)))
        reach = end if reach is None else max(reach, end)
    return merge(found)


def total(ranges: Iterable[Interval]) -> int:
    return sum(end - start for start, end in ranges)


def of_indexes(indexes: Array) -> list[Interval]:
    return merge_arrays(indexes, indexes + 1)


def in_elements(ranges: Iterable[Interval], size: int) -> list[Interval]:
    """Ranges of bytes as ranges of the elements that they touch."""
    return [(start // size, -(-end // size)) for start, end in ranges]


def slices(name: str, ranges: Sequence[Interval], most: int = 3) -> str:
    """Ranges as a reader would slice them: "y[8:12], y[20:24] and 5 more ranges"."""
    words = [f"{name}[{start}]" if end == start + 1 else f"{name}[{start}:{end}]" for start, end in ranges[:most]]
    if len(ranges) > most:
        words.append(plural(len(ranges) - most, "more range"))
    return listing(words)


def kind_of(value: object) -> str:
    """ "a list", "an int" or "None"."""
    name = "list" if isinstance(value, list) else type(value).__name__
    if value is None:
        return "None"
    return tr("an {name}", name=name) if name[0] in "aeioAEIO" else tr("a {name}", name=name)
