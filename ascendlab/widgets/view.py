"""What the widgets share: controls above one picture of a fixed size."""

import base64
import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets
from PIL import Image

from ascendlab.plots import palette, raster, scene
from ascendlab.plots.scene import Panel

_PATIENCE_SECONDS = 0.5


class View(ipywidgets.VBox):
    """The picture's bytes are replaced in place and no height ever changes, so nothing flickers or scrolls."""

    def __init__(self, title: str, height: float, status_lines: int) -> None:
        super().__init__()
        self._title, self._height = title, round(height)
        self.picture = ipywidgets.Image(format="png", width=scene.WIDTH, height=self._height)
        self.picture.layout = ipywidgets.Layout(max_width="100%", object_fit="contain", object_position="left top")
        self.status = ipywidgets.HTML(layout=ipywidgets.Layout(height=f"{20 * status_lines + 6}px", overflow="auto"))

    def show(self, panels: list[Panel], status_html: str) -> None:
        self.picture.value = raster.png(panels, self._height)
        self.status.value = f'<div style="line-height:20px">{status_html}</div>'

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Says so if the work takes long. Saying it at once would flicker."""
        note = f'<div style="line-height:20px;color:{palette.GREY}">Running: this setting is a long one.</div>'
        timer = threading.Timer(_PATIENCE_SECONDS, setattr, (self.status, "value", note))
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def __repr__(self) -> str:
        return f"<{self._title}>"

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        """With a still picture, for readers who have no running kernel."""
        still, buffer = Image.open(io.BytesIO(self.picture.value)), io.BytesIO()
        still.resize((scene.WIDTH, self._height), Image.Resampling.LANCZOS).save(buffer, "png")
        return super()._repr_mimebundle_(**kwargs) | {"image/png": base64.b64encode(buffer.getvalue()).decode()}
