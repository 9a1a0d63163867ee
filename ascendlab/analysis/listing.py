"""The source of the functions that a launch ran, line by line."""

import linecache
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ascendlab.machine.sites import Site

_HEAD = re.compile(r"\s*(def |@|.*\b__(aicore|global|vector|cube|mix)__\b)")
_MOST_ABOVE = 80


class SourceLine(NamedTuple):
    number: int
    text: str
    site: int | None
    """Its place in `Trace.sites`, if it made a call."""


def of(sites: list[Site]) -> dict[str, list[SourceLine]]:
    """By file, as a reader knows it. Of a file that is gone or has changed, only the lines that the trace kept."""
    by_file: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for index, site in enumerate(sites):
        by_file[site.file][site.line] = index
    listing: defaultdict[str, list[SourceLine]] = defaultdict(list)
    for file, indexes in by_file.items():
        texts = dict(enumerate((line.rstrip().expandtabs(4) for line in linecache.getlines(file)), 1))
        own = [sites[index] for index in indexes.values()]
        if not all((text := texts.get(site.line)) and site.text.split()[:1] == text.split()[:1] for site in own):
            texts = {site.line: site.text for site in own}
        numbers = sorted({number for line in indexes for number in _around(texts, line, indexes)})
        dedented = textwrap.dedent("\n".join(texts[number] for number in numbers)).split("\n")
        listing[own[0].label] += map(SourceLine, numbers, dedented, map(indexes.get, numbers))
    return listing


def _around(texts: dict[int, str], line: int, others: dict[int, int]) -> Iterator[int]:
    """A line, those above it as far as its function's head or another call, and those that finish its statement."""
    for above in range(line, line - _MOST_ABOVE, -1):
        if above not in texts:
            break
        if _HEAD.match(texts[above]) or (above < line and above in others):
            yield from range(above, line)
            break
    yield line
    unclosed = texts[line].count("(") - texts[line].count(")")
    for below in range(line + 1, line + 8):
        if unclosed <= 0 or below not in texts:
            break
        unclosed += texts[below].count("(") - texts[below].count(")")
        yield below
