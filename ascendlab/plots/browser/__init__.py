"""Paint in a browser. This file packs a view for the JavaScript beside it, which needs no build and no network."""

import base64
import json
import re
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ascendlab.machine.collector import collector_paused
from ascendlab.plots import palette
from ascendlab.plots.scene import Bars, Panel, Style

_FOLDER = Path(__file__).parent
_MODULES = ("unpack", "elements", "bars", "paint", "targets", "plot", "source", "view")
"""Each imports only from those before it."""
_TICKS_PER_US = 10_000
_COLOURS = {"fill", "edge", "hatch", "colour"}


@cache
def module() -> str:
    """All the JavaScript as one ES module, since neither a widget nor a single page can import a neighbour."""
    texts = ((_FOLDER / f"{name}.js").read_text(encoding="utf-8") for name in _MODULES)
    return re.sub(r'(?m)^import .* from "\./\w+\.js";\n', "", "\n".join(texts))


@cache
def style_sheet() -> str:
    return (_FOLDER / "view.css").read_text(encoding="utf-8")


@collector_paused()
def pack(view: dict[str, Any]) -> bytes:
    """Deflated: the length of the JSON, the JSON, and the columns of all `Bars` as 32-bit differences."""
    packer = _Packer()
    text = json.dumps(packer.plain(view) | {"styles": list(map(_plain_style, packer.styles))}, default=np.generic.item)
    header = (text + " " * (-len(text) % 4)).encode()
    return zlib.compress(b"".join([len(header).to_bytes(4, "little"), header, *packer.columns]), 1)


def embedded(view: dict[str, Any]) -> str:
    """An element that `script` paints the view into."""
    return f'<div data-view="{base64.b64encode(pack(view)).decode()}"></div>'


def script() -> str:
    return f'<style>{style_sheet()}</style><script type="module">{module()}\nshowEmbedded();</script>'


def _themed(colour: str | None) -> str | None:
    """The greys follow the page's theme."""
    return f"var(--al-{palette.NEUTRALS[colour]})" if colour in palette.NEUTRALS else colour


def _plain_style(style: Style) -> dict[str, Any]:
    inks = [_themed(palette.ink_on(fill)) for fill in style.fills]
    return style._asdict() | {"fills": list(map(_themed, style.fills)), "inks": inks}


class _Packer:
    def __init__(self) -> None:
        self.styles: dict[Style, int] = {}
        self.columns: list[bytes] = []
        self._length = 0

    def plain(self, value: Any) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Bars):
            return self._bars(value)
        if isinstance(value, Panel) or hasattr(value, "_fields"):
            value = vars(value) if isinstance(value, Panel) else value._asdict()
        if isinstance(value, dict):
            return {name: _themed(each) if name in _COLOURS else self.plain(each) for name, each in value.items()}
        return [self.plain(each) for each in value] if isinstance(value, list | tuple) else value

    def _bars(self, bars: Bars) -> dict[str, Any]:
        count, at = len(bars.start), self._length
        edges = np.column_stack((bars.start, bars.end)).ravel()
        scale = min(_TICKS_PER_US, 2**30 / np.diff(edges, prepend=0).max(initial=1))
        styles = np.array([self.styles.setdefault(style, len(self.styles)) for style in bars.styles], int)
        for column in (np.rint(edges * scale), styles[bars.kinds], bars.tiles):
            self.columns.append(np.diff(column, prepend=0).astype("<i4").tobytes())
        self._length += 4 * count
        return {"y0": bars.y0, "y1": bars.y1, "at": at, "count": count, "scale": scale}
