"""Paint panels straight into a PNG with Pillow. It is several times quicker than matplotlib, which a slider needs."""

import io
from dataclasses import replace
from functools import lru_cache

from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from ascendlab.plots import fonts, palette, scene
from ascendlab.plots.scene import FONT, INNER, LEFT, LINE, TITLE_FONT, WIDTH, Panel

SCALE = 1.5
"""Pixels per layout pixel, so that text stays sharp on dense screens."""


@lru_cache(maxsize=32)
def _font(family: str, size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(font_manager.findfont(font_manager.FontProperties(family=[family]))), size * SCALE)


@lru_cache(maxsize=1024)
def _glyphs(text: str, size: float, mono: bool, align: str) -> tuple[Image.Image, int, int]:
    """A text's mask and its offset from the anchor. Most labels outlive a redraw."""
    font, anchor = _font(fonts.families(text, mono)[0], size), {"left": "lm", "center": "mm", "right": "rm"}[align]
    left, top, right, bottom = map(int, font.getbbox(text, anchor=anchor))
    mask = Image.new("L", (right - left + 1, bottom - top + 1))
    ImageDraw.Draw(mask).text((-left, -top), text, 255, font, anchor)
    return mask, left, top


@lru_cache(maxsize=1)
def _stripes() -> Image.Image:
    size = round(WIDTH * SCALE)
    mask = Image.new("L", (size, size))
    pen = ImageDraw.Draw(mask)
    for start in range(0, 2 * size, 7):
        pen.line((start, 0, 0, start), 255, 1)
    return mask


class _Canvas:
    def __init__(self, width: float, height: float) -> None:
        self.image = Image.new("RGB", (round(width * SCALE), max(round(height * SCALE), 1)), palette.WHITE)
        self.pen = ImageDraw.Draw(self.image)

    def text(
        self, x: float, y: float, text: str, align: str, colour: str, size: float = FONT, mono: bool = False
    ) -> None:
        mask, left, top = _glyphs(text, size, mono, align)
        self.image.paste(colour, (round(x * SCALE) + left, round(y * SCALE) + top), mask)

    def box(
        self, x0: float, y0: float, x1: float, y1: float, fill: str | None, edge: str | None, hatch: str | None = None
    ) -> None:
        left, top = max(round(x0 * SCALE), -1), max(round(y0 * SCALE), -1)
        right, bottom = min(round(x1 * SCALE), self.image.width), min(round(y1 * SCALE), self.image.height)
        if right >= left and bottom >= top:
            self.pen.rectangle((left, top, right, bottom), fill, hatch or edge)
            if hatch:
                self.image.paste(hatch, (left, top), _stripes().crop((0, 0, right - left, bottom - top)))

    def line(self, points: list[tuple[float, float]], colour: str, width: float = 1, dashed: bool = False) -> None:
        scaled, thickness = [(x * SCALE, y * SCALE) for x, y in points], max(1, int(width * SCALE))
        if not dashed:
            return self.pen.line(scaled, colour, thickness)
        for (x0, y0), (x1, y1) in zip(scaled, scaled[1:]):
            steps = min(int(max(abs(x1 - x0), abs(y1 - y0)) / 5) | 1, 999)
            for step in range(0, steps, 2):
                self.pen.line(
                    [(x0 + (x1 - x0) * k / steps, y0 + (y1 - y0) * k / steps) for k in (step, step + 1)],
                    colour,
                    thickness,
                )


def png(panels: list[Panel], height: float) -> bytes:
    """A picture of exactly this height, so that a page does not move when it is redrawn."""
    own = sum(panel.height for panel in panels)
    stretch = min(max((height - scene.total_height(panels) + own) / own, 0.2), 1.5)
    canvas, top = _Canvas(WIDTH, height), 0.0
    for panel in (replace(panel, height=panel.height * stretch) for panel in panels):
        top += panel.above
        _paint(canvas, panel, top)
        top += panel.height + panel.below
    buffer = io.BytesIO()
    canvas.image.save(buffer, "png", compress_level=1)
    return buffer.getvalue()


def _paint(canvas: _Canvas, panel: Panel, top: float) -> None:
    (x_low, _), (y_low, y_high), per_x = panel.x_range, panel.y_range, 1 / panel.pixel

    def at(x: float, y: float) -> tuple[float, float]:
        return (x - x_low) * per_x, (y - y_low) / (y_high - y_low) * panel.height

    inside = _Canvas(INNER, panel.height)  # what leaves it is clipped
    for box in panel.boxes:
        inside.box(*at(box.x0, box.y0), *at(box.x1, box.y1), box.fill, box.edge, box.hatch)
    for line in panel.lines:
        for stroke in [line, *scene.arrow_head(panel, line)] if line.arrow else [line]:
            inside.line([at(*point) for point in stroke.points], stroke.colour, stroke.width, stroke.dashed)
    for mark in panel.marks:
        x, y = at(mark.x, mark.y)
        if mark.cross:
            for colour, width in ((palette.WHITE, 5), (mark.colour, 3)):
                inside.line([(x - 4, y - 4), (x + 4, y + 4)], colour, width)
                inside.line([(x - 4, y + 4), (x + 4, y - 4)], colour, width)
        else:
            radius = mark.size / 2
            inside.pen.ellipse(
                [SCALE * each for each in (x - radius, y - radius, x + radius, y + radius)], mark.colour, palette.WHITE
            )
    canvas.image.paste(inside.image, (round(LEFT * SCALE), round(top * SCALE)))
    for label in panel.labels:
        x, y = at(label.x, label.y)
        canvas.text(LEFT + x, top + y, label.text, label.align, label.colour, label.size, label.mono)
    bottom = top + panel.height
    if panel.framed:
        canvas.box(LEFT, top, LEFT + INNER, bottom, None, palette.LIGHT)
    for value, text in panel.x_ticks:
        x = LEFT + at(value, 0)[0]
        canvas.line([(x, bottom), (x, bottom + 3)], palette.GREY)
        canvas.text(x, bottom + 12, text, "center", palette.INK)
    for value, text in panel.y_ticks:
        canvas.text(LEFT - 6, top + at(0, value)[1], text, "right", palette.INK)
    canvas.text(LEFT + INNER / 2, bottom + panel.below - 10, panel.x_label, "center", palette.GREY)
    _headings(canvas, panel, top - 2 - LINE / 2)


def _headings(canvas: _Canvas, panel: Panel, y: float) -> None:
    for keys in reversed(panel.key_rows()):
        x: float = LEFT
        for key in keys:
            canvas.box(x, y - 4, x + 12, y + 4, key.fill, palette.LIGHT if key.fill else palette.WHITE, key.hatch)
            canvas.text(x + 17, y, key.text, "left", palette.INK)
            x += scene.key_width(key)
        y -= LINE
    if panel.alert:
        canvas.text(LEFT, y, scene.shorten(panel.alert, INNER), "left", palette.FAULT)
        y -= LINE
    canvas.text(LEFT, y - 1, scene.shorten(panel.title, INNER, TITLE_FONT), "left", palette.INK, TITLE_FONT)
