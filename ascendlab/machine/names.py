"""Regions of UB are named after the kernel's own variables."""

import re
from collections import defaultdict
from collections.abc import Callable
from types import FrameType

from ascendlab.machine.sites import Site, variable_name
from ascendlab.machine.trace import Region

_INITIALISED = re.compile(r"(?:InitBuffer|init_buffer)\s*\(\s*(?:this->|self\.)?(\w+)(\[)?")
_DECLARED = re.compile(r"(\w+)\s*(?:=|\((?=\w*::|TPos))()")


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
            text, made = self._sites[region.site].text, self._made_at[region.site]
            written = _INITIALISED.findall(text) or _DECLARED.findall(text)[:1] or [("", "")]
            turn, place_in_line = divmod(made.index(region), len(written))
            word, indexed = written[place_in_line]
            in_loop = len(made) > len(written)  # then the variable on that line says nothing about which is which
            name = variable_name(frames, matches, ignored=word if in_loop else "")
            name = name or (word and (f"{word}[{turn}]" if indexed or in_loop else word))
            region.name = self._known[region.site, place] = name or f"{region.position} buffer {place}"
        return region.name

    def settle(self) -> None:
        for region in list(self._sought):
            self.of(region)
