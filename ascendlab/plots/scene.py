"""A picture as plain data: boxes, lines and labels. `figure` paints it with matplotlib, and `browser` live."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ascendlab.machine.dtypes import Array
from ascendlab.plots import palette

WIDTH, LEFT, RIGHT = 900, 110, 24
"""In pixels, like every size here."""
INNER = WIDTH - LEFT - RIGHT
FONT, TITLE_FONT = 11, 12.5
LINE = 16
THIN = 4
"""A narrower bar is joined to its neighbours."""

Window = tuple[float, float]


class Box(NamedTuple):
    x0: float
    x1: float
    y0: float
    y1: float
    fill: str | None
    edge: str | None = None
    hatch: str | None = None
    """The colour of diagonal stripes."""
    tip: str = ""
    """What pointing at it says."""
    sites: tuple[int, ...] = ()
    """The lines that a click on it marks."""
    core: int | None = None
    """The core that a click on it chooses."""


class Line(NamedTuple):
    points: tuple[tuple[float, float], ...]
    colour: str = palette.INK
    width: float = 1
    dashed: bool = False
    arrow: bool = False


class Label(NamedTuple):
    x: float
    y: float
    text: str
    align: str = "center"
    colour: str = palette.INK
    size: float = FONT
    mono: bool = False
    room: float = 0
    """In x, if it must fit into a box. A narrower picture falls back on the `shorter` texts."""
    shorter: tuple[str, ...] = ()


class Mark(NamedTuple):
    x: float
    y: float
    colour: str
    cross: bool = False
    size: float = 11


class Key(NamedTuple):
    """An entry of the legend."""

    text: str
    fill: str | None
    hatch: str | None = None


class Style(NamedTuple):
    """What many bars have in common. In its texts, {tile} stands for a bar's tile."""

    fills: tuple[str, str]
    """For even tiles and for odd ones."""
    labels: tuple[str, ...]
    """The longest first."""
    tip: str
    sites: tuple[int, ...]
    gap: bool = False
    source: float | None = None
    """The y from which an arrow leads to the end of each bar."""


class Bars(NamedTuple):
    """Any number of boxes side by side, as columns. A painter draws only what its window can show."""

    y0: float
    y1: float
    start: Array
    end: Array
    kinds: Array
    """Places in `styles`."""
    tiles: Array
    styles: list[Style]


def text_width(text: str, size: float = FONT) -> float:
    """Near enough to decide whether a label fits."""
    return size * sum(1.0 if ord(letter) > 0x2E80 else 0.36 if letter in " .,:il[]()'" else 0.66 for letter in text)


def shorten(text: str, width: float, size: float = FONT) -> str:
    if text_width(text, size) <= width:
        return text
    while text and text_width(text, size) > width - size:
        text = text[:-1]
    return text + "…"


@dataclass
class Panel:
    """One set of axes. y grows downward, so that lane 0 is at the top."""

    title: str
    height: float
    x_range: tuple[float, float]
    y_range: tuple[float, float] = (0, 1)
    x_label: str = ""
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    y_ticks: list[tuple[float, str]] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)
    alert: str = ""
    """A line under the title, for what is wrong."""
    framed: bool = True
    bars: list[Bars] = field(default_factory=list)
    whole: Window | None = None
    """How far it can be zoomed out, if its x is time."""

    @property
    def pixel(self) -> float:
        """The width of a pixel, in x."""
        return (self.x_range[1] - self.x_range[0]) / INNER

    def label_box(self, box: Box, *choices: str, size: float = FONT) -> None:
        """Write the first of `choices` that fits into the visible part of a box."""
        x0, x1 = max(box.x0, self.x_range[0]), min(box.x1, self.x_range[1])
        for place, text in enumerate(choices):
            if text_width(text, size) + 2 <= (x1 - x0) / self.pixel:
                look = palette.ink_on(box.fill), size, False, x1 - x0, choices[place + 1 :]
                return self.labels.append(Label((x0 + x1) / 2, (box.y0 + box.y1) / 2, text, "center", *look))

    def visible(self, x0: float, x1: float, least: float = 3) -> tuple[float, float]:
        """A stretch, widened if need be so that it cannot be missed."""
        extra = max(least * self.pixel - (x1 - x0), 0) / 2
        return x0 - extra, x1 + extra

    def key_rows(self) -> list[list[Key]]:
        rows: list[list[Key]] = []
        used = math.inf
        for key in self.keys:
            width = key_width(key)
            if used + width > INNER:
                rows.append([])
                used = 0
            rows[-1].append(key)
            used += width
        return rows

    @property
    def above(self) -> float:
        return 8 + (LINE + 3) * bool(self.title) + LINE * (bool(self.alert) + len(self.key_rows()))

    @property
    def below(self) -> float:
        return 4 + 18 * bool(self.x_ticks) + LINE * bool(self.x_label)


def key_width(key: Key) -> float:
    return 30 + text_width(key.text)


def total_height(panels: Iterable[Panel]) -> float:
    return sum(panel.above + panel.height + panel.below for panel in panels)


def notice(text: str) -> Panel:
    """A panel that only says why there is nothing to draw."""
    return Panel("", 40, (0, 1), labels=[Label(0.5, 0.5, shorten(text, INNER), colour=palette.GREY)], framed=False)


def ticks(low: float, high: float, whole: bool = True, most: int = 8) -> list[tuple[float, str]]:
    """Round numbers between two bounds, with their text."""
    rough = max((high - low) / most, 1 if whole else 1e-9)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    digits = max(0, -math.floor(math.log10(step)))
    return [
        (k * step, f"{k * step:,.{digits}f}") for k in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)
    ]


def lane_ticks(names: list[str], height: float) -> list[tuple[float, str]]:
    """A name beside each lane, or beside as many as have room."""
    step = math.ceil(len(names) * (FONT + 5) / height) or 1
    return [(lane + 0.5, shorten(names[lane], LEFT - 10)) for lane in range(0, len(names), step)]


def coalesce(stretches: Iterable[tuple[float, float]], gap: float) -> list[tuple[float, float]]:
    """Join stretches that are closer than `gap`, so that a picture has no more boxes than it can show."""
    joined: list[tuple[float, float]] = []
    for start, end in sorted(stretches):
        if joined and start - joined[-1][1] <= gap:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


@dataclass
class _Stretch:
    x0: float
    x1: float
    style: Style
    tile: int
    """-1 if it has several."""
    count: int
    busy: float


def _joined(bars: Bars, window: Window, thin: float) -> Iterator[_Stretch]:
    shown = slice(np.searchsorted(bars.end, window[0], "right"), np.searchsorted(bars.start, window[1]))
    last = None
    for start, end, kind, tile in zip(
        *(each[shown].tolist() for each in (bars.start, bars.end, bars.kinds, bars.tiles))
    ):
        close = last and end - start < thin and start - last.x1 < thin and (last.count > 1 or last.busy < thin)
        if last and close and (last.tile in (tile, -1) or last.x1 - last.x0 < thin):
            last.x1, last.tile = end, tile if last.tile == tile else -1
            last.count, last.busy = last.count + 1, last.busy + end - start
        else:
            yield from [last] if last else []
            last = _Stretch(start, end, bars.styles[kind], tile, 1, end - start)
    yield from [last] if last else []


def flattened(panel: Panel) -> Panel:
    """With boxes, labels and arrows in place of its `bars`. A box of many tiles is paler if less busy."""
    flat = replace(panel, boxes=[*panel.boxes], labels=[*panel.labels], lines=[*panel.lines], bars=[])
    for bars in panel.bars:
        for each in _joined(bars, panel.x_range, THIN * panel.pixel):
            style, wide = each.style, (each.x1 - each.x0) / panel.pixel if each.count == 1 else 0
            fill = style.fills[max(each.tile, 0) % 2]
            if each.tile < 0:
                fill = palette.tint(fill, 0.65 * max(1 - each.busy / (each.x1 - each.x0), 0))
            box = Box(
                *panel.visible(each.x0, each.x1, 1), bars.y0, bars.y1, fill, palette.WHITE if wide >= THIN else None
            )
            flat.boxes.append(box)
            labels = [label for label in style.labels if wide or (label == "{tile}" and each.tile >= 0)]
            flat.label_box(box, *(label.replace("{tile}", str(each.tile)) for label in labels))
            if style.source is not None and wide >= 2 * THIN:
                y = (bars.y0 + bars.y1) / 2
                down = math.copysign(bars.y1 - y, y - style.source)
                flat.lines.append(Line(((each.x1, style.source + down), (each.x1, y - down)), width=0.9, arrow=True))
    return flat


def arrow_head(panel: Panel, line: Line) -> list[Line]:
    (x0, y0), (x1, y1) = line.points[-2:]
    y_pixel = (panel.y_range[1] - panel.y_range[0]) / panel.height
    back = math.atan2((y0 - y1) / y_pixel, (x0 - x1) / panel.pixel)
    left, right = (
        (x1 + 5 * math.cos(back + turn) * panel.pixel, y1 + 5 * math.sin(back + turn) * y_pixel) for turn in (-0.5, 0.5)
    )
    return [Line((left, (x1, y1), right), line.colour, line.width)]
