"""What the widgets share: a picture that the browser paints, under controls and a line of status."""

import base64
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import anywidget
import ipywidgets
import traitlets

from ascendlab.launch import Run
from ascendlab.plots import browser, figure, fonts, linked
from ascendlab.plots.scene import Panel
from ascendlab.wording import later, tr

_PATIENCE_SECONDS = 0.5
_RUNNING = later("Running: this setting is a long one.")


class Picture(anywidget.AnyWidget):
    _esm, _css = browser.module(), browser.style_sheet()
    scene = traitlets.Bytes().tag(sync=True)

    def show(self, view: linked.View, still: list[Panel] | None = None) -> None:
        self.scene, self._still = browser.pack(view), still or linked.first_panels(view)

    @property
    def value(self) -> bytes:
        """A still of it, as a PNG."""
        return figure.new(self._still, "")._repr_png_()


class View(ipywidgets.VBox):
    """The controls come first, so a redraw never moves them."""

    def __init__(self, title: str, status_lines: int = 0) -> None:
        super().__init__()
        self._title, self._status_lines, self.said_busy = title, status_lines, False
        self.add_class("al-widget")
        self.picture, self.status = Picture(), ipywidgets.HTML()

    def say(self, html: str) -> None:
        """The status grows to hold a long message."""
        self.said_busy = html == str(_RUNNING)
        style = f"line-height:20px;min-height:{20 * self._status_lines}px;overflow-wrap:anywhere"
        self.status.value = f'<div role="status" style="{style}">{html}</div>'

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Says so if the work takes long. Saying it at once would flicker."""
        timer = threading.Timer(_PATIENCE_SECONDS, self.say, [str(_RUNNING)])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def __repr__(self) -> str:
        return f"<{self._title}>"

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        """With a still picture, for readers who have no widgets."""
        return super()._repr_mimebundle_(**kwargs) | {"image/png": base64.b64encode(self.picture.value).decode()}


class Inspector(View):
    """The linked view of one run."""

    def __init__(self, run: Run, core: int | None) -> None:
        super().__init__(tr("inspector of {kernel}", kernel=run.trace.kernel))
        self.run, self.children = run, [self.picture]
        with fonts.legible():
            self.picture.show(linked.of(run, core))
