"""Regions of UB are named after the kernel's own variables."""

import re
from collections import defaultdict
from collections.abc import Callable
from types import FrameType
from typing import Any

from ascendlab.machine.sites import Site, is_the_models, variable_name
from ascendlab.machine.trace import Region

_INITIALISED = re.compile(r"(?:InitBuffer|init_buffer)\s*\(\s*(?:\w+\s*=\s*)?(?:\w+(?:->|\.))*(\w+)\s*(?:(\[)|,)")
_DECLARED = re.compile(r"^[^(]*?(\w+)\s*(?:=|\((?=\w*::|TPos))()")
_UNPACKED = re.compile(r"[^=(]*,[^=(]*=")


class Names:
    """Finds names late, since a variable may be bound only after its region is made."""

    def __init__(self, sites: list[Site], known: dict[tuple[int, int], str]) -> None:
        self._sites = sites
        self._known = known
        """What earlier cores found, by line and by the region's place in the core's list."""
        self._made_at: defaultdict[int, list[Region]] = defaultdict(list)
        self._sought: dict[Region, tuple[int, list[FrameType], Callable[[object], bool]]] = {}

    def seek(
        self, region: Region, place: int, frames: Callable[[], list[FrameType]], matches: Callable[[object], bool]
    ) -> None:
        self._made_at[region.site].append(region)
        region.name = self._known.get((region.site, place), "")
        if not region.name:
            self._sought[region] = place, frames(), matches

    def of(self, region: Region) -> str:
        if region in self._sought:
            place, frames, matches = self._sought.pop(region)
            name = self._find(region, frames, matches) or f"{region.position} buffer {place}"
            region.name = self._known[region.site, place] = name
        return region.name

    def _find(self, region: Region, frames: list[FrameType], matches: Callable[[object], bool]) -> str | None:
        """The variable that holds its queue or buffer, or else the word on its line, or else a tensor in it."""

        def lies_in_it(value: Any) -> bool:
            return is_the_models(value) and getattr(getattr(value, "buffer", None), "region", None) is region

        text, made = self._sites[region.site].text, self._made_at[region.site]
        written = _INITIALISED.findall(text) or _DECLARED.findall(text) or [("", "")]
        turn, place_in_line = divmod(made.index(region), len(written))
        word, indexed = written[place_in_line]
        moves = len({each.start for each in made}) > len(written)  # then the word says nothing about which is which
        ignored = word if moves and not _UNPACKED.match(text) else ""
        if name := variable_name(frames, matches, ignored):
            return name
        if word and (indexed or not moves):
            return f"{word}[{turn}]" if indexed else word
        return variable_name(frames, lies_in_it, ignored) or (word and f"{word} #{turn + 1}")

    def settle(self) -> None:
        for region in list(self._sought):
            self.of(region)
