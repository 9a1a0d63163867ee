"""Paint panels as a matplotlib Figure."""

import io
import warnings
from itertools import groupby
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.patches import Patch

from ascendlab.plots import fonts, palette, scene
from ascendlab.plots.scene import FONT, INNER, LEFT, LINE, TITLE_FONT, WIDTH, Box, Panel

DPI = 100
_POINTS = 72 / DPI


class Picture(Figure):
    """A Figure that a notebook shows by itself. pyplot does not know of it, so it is never shown twice."""

    description = ""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=DPI)
        return buffer.getvalue()

    def draw(self, renderer: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # a name that no installed font can spell
            super().draw(renderer)

    def __repr__(self) -> str:
        return f"<Figure: {self.description}>"


def new(panels: list[Panel], description: str) -> Picture:
    figure = Picture(figsize=size_of(panels), dpi=DPI, facecolor="white")
    FigureCanvasAgg(figure)
    figure.description = description
    paint(figure, panels)
    return figure


def size_of(panels: list[Panel]) -> tuple[float, float]:
    return WIDTH / DPI, scene.total_height(panels) / DPI


def paint(figure: Figure, panels: list[Panel]) -> None:
    height = top = scene.total_height(panels)
    for panel in map(scene.flattened, panels):
        top -= panel.above + panel.height
        axes = figure.add_axes((LEFT / WIDTH, top / height, INNER / WIDTH, panel.height / height))
        _frame(axes, panel)
        _contents(axes, panel)
        top -= panel.below


def _font(text: str, size: float = FONT, mono: bool = False) -> dict[str, Any]:
    return {"fontsize": size * _POINTS, "family": list(fonts.families(text, mono)), "parse_math": False}


def _frame(axes: Axes, panel: Panel) -> None:
    axes.set_xlim(panel.x_range)
    axes.set_ylim(panel.y_range[::-1])
    for axis, ticks in ((axes.xaxis, panel.x_ticks), (axes.yaxis, panel.y_ticks)):
        axis.set_ticks(
            [at for at, _ in ticks], [text for _, text in ticks], **_font("".join(text for _, text in ticks))
        )
    axes.tick_params(length=2, pad=2, color=palette.GREY, labelcolor=palette.INK)
    axes.set_facecolor("white")
    axes.grid(False)
    for spine in axes.spines.values():
        spine.set(color=palette.LIGHT, visible=panel.framed)
    axes.set_xlabel(panel.x_label, labelpad=2, color=palette.GREY, **_font(panel.x_label))
    rows = panel.key_rows()
    lift = 3 + LINE * len(rows)
    if panel.alert:
        text = scene.shorten(panel.alert, INNER)
        axes.text(
            0, 1 + lift / panel.height, text, transform=axes.transAxes, va="bottom", color=palette.FAULT, **_font(text)
        )
        lift += LINE
    title = scene.shorten(panel.title, INNER, TITLE_FONT)
    axes.set_title(title, loc="left", y=1.0, pad=(lift + 4) * _POINTS, color=palette.INK, **_font(title, TITLE_FONT))
    for place, keys in enumerate(rows):
        handles = [
            Patch(
                facecolor=key.fill or "none",
                edgecolor=key.hatch or (palette.LIGHT if key.fill else "none"),
                hatch="/////" if key.hatch else "",
                linewidth=0.5,
            )
            for key in keys
        ]
        texts = [key.text.replace("$", r"\$") for key in keys]
        legend = Legend(
            axes, handles, texts, loc="lower left", ncols=len(keys), frameon=False, borderpad=0, borderaxespad=0,
            bbox_to_anchor=(0, 1 + (3 + LINE * (len(rows) - 1 - place)) / panel.height), handlelength=1.1,
            handletextpad=0.4, columnspacing=1.1, labelcolor=palette.INK,
            prop={"size": FONT * _POINTS, "family": list(fonts.families("".join(texts)))},
        )  # fmt: skip
        axes.add_artist(legend).set_clip_on(False)


def _corners(box: Box) -> list[tuple[float, float]]:
    return [(box.x0, box.y0), (box.x1, box.y0), (box.x1, box.y1), (box.x0, box.y1)]


def _contents(axes: Axes, panel: Panel) -> None:
    for hatch, run in groupby(panel.boxes, key=lambda box: box.hatch):
        boxes = list(run)
        edges, fills = [box.hatch or box.edge or "none" for box in boxes], [box.fill or "none" for box in boxes]
        shapes = [_corners(box) for box in boxes]
        axes.add_collection(
            PolyCollection(
                shapes, facecolors=fills, edgecolors=edges, linewidths=0.6, hatch="/////" if hatch else None
            ),
            autolim=False,
        )
    strokes = [*panel.lines, *(head for line in panel.lines if line.arrow for head in scene.arrow_head(panel, line))]
    if strokes:
        axes.add_collection(
            LineCollection(
                [line.points for line in strokes],
                colors=[line.colour for line in strokes],
                linewidths=[line.width * _POINTS for line in strokes],
                linestyles=["--" if line.dashed else "-" for line in strokes],
            ),
            autolim=False,
        )
    for mark in panel.marks:
        axes.plot(
            mark.x, mark.y, "X" if mark.cross else "o", color=mark.colour, markersize=mark.size * _POINTS,
            markeredgewidth=0.6, markeredgecolor="white", scalex=False, scaley=False,
        )  # fmt: skip
    for label in panel.labels:
        axes.text(
            label.x, label.y, label.text, ha=label.align, va="center_baseline", color=label.colour,
            **_font(label.text, label.size, label.mono),
        )  # fmt: skip
