"""Stand-alone HTML pages."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ascendlab.files import write_whole
from ascendlab.wording import CHINESE, language, tr

if TYPE_CHECKING:
    from ascendlab.launch import Run

_STYLE = (
    "body{font:15px/1.5 system-ui,sans-serif;max-width:60em;margin:2em auto;padding:0 1em;color:#222}"
    "table{border-collapse:collapse}td,th{border-bottom:1px solid #ccc;padding:.25em 1em .25em 0;text-align:left}"
    "pre{white-space:pre-wrap}img{max-width:100%}mark{background:#ffe08a}"
)
_WIDE_STYLE = _STYLE + ":root{color-scheme:light dark}body{max-width:1500px;color:CanvasText}.al-frame{margin-top:1em}"


class Html(str):
    """Markup. Any other string that goes into a page is text, and is escaped."""


def tag(name: str, *contents: Any) -> Html:
    return Html(
        f"<{name}>{''.join(each if isinstance(each, Html) else escape(str(each)) for each in contents)}</{name}>"
    )


def table(heads: Sequence[str], rows: Iterable[Sequence[Any]]) -> Html:
    return tag(
        "table",
        tag("tr", *(tag("th", head) for head in heads)),
        *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows),
    )


def image(png: bytes, description: str) -> Html:
    return Html(f'<img alt="{escape(description)}" src="data:image/png;base64,{base64.b64encode(png).decode()}">')


def write_page(path: Path, title: str, *contents: Any, style: str = _STYLE) -> None:
    head = tag("head", Html('<meta charset="utf-8">'), tag("title", title), tag("style", Html(style)))
    body = tag("body", tag("h1", title), *contents)
    attribute = ' lang="zh-CN"' if language() == CHINESE else ""  # or a browser may choose Japanese glyphs
    write_whole(path, f"<!doctype html><html{attribute}>{head}{body}</html>\n".encode(errors="replace"))


def write_runs(path: Path, title: str, runs: Mapping[str, "Run"], *above: Any) -> None:
    """The card and the linked view of each run, under its heading. The page needs no server and no network."""
    from ascendlab.plots import browser, linked

    sections = [*above, tag("p", tr("Run on a model of the chip, not on an NPU. Times are estimates."))]
    for heading, run in runs.items():
        sections += [tag("h2", heading)] if heading else []
        sections += [Html(run._repr_html_()), Html(browser.embedded(linked.of(run, summary=False)))]
    if runs:
        sections += [tag("noscript", tr("The source and the pictures need JavaScript.")), Html(browser.script())]
    write_page(path, title, *sections, style=_WIDE_STYLE)
