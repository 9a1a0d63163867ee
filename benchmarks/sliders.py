"""The speed of the explorers, in Python and in a browser."""

import gc
import io
import statistics
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from ipywidgets import Widget
from matplotlib import pyplot
from matplotlib.figure import Figure

from ascendlab import widgets
from ascendlab.plots import figure, linked
from ascendlab.widgets.explorer import VIEWS, Explorer
from benchmarks import browser
from benchmarks.measure import Line, best_of, seconds

OPERATORS = (
    "add",
    "cos",
    "hypot_grad",
    "sscal",
    "layernorm",
    "rmsnorm",
    "softmax",
    "matmul",
    "matmul_relu",
    "attention",
)


def _move(explorer: Explorer) -> None:
    slider = next(iter(explorer.controls.values()))
    slider.value = slider.value + slider.step if slider.value < slider.max else slider.min


def _afresh(explorer: Explorer) -> None:
    """The same launch and the same panels, on a new pyplot figure, saved at the same resolution."""
    run, _ = explorer.launch(**{name: control.value for name, control in explorer.controls.items()})
    panels = linked.first_panels(VIEWS[explorer.view.value](run))
    canvas = pyplot.figure(figsize=figure.size_of(panels))
    figure.paint(canvas, panels)
    canvas.savefig(io.BytesIO(), format="png", dpi=150)
    pyplot.close(canvas)


def explorers() -> Iterator[Line]:
    pyplot.switch_backend("agg")
    for operator in OPERATORS:
        explorer = widgets.explore(operator)
        ours, afresh = best_of(12, *(partial(seconds, partial(work, explorer)) for work in (_move, _afresh)))
        result = f"{ours / afresh:.2f} times: {ours * 1000:.0f} ms against {afresh * 1000:.0f}"
        yield Line(f"An update of the {operator} explorer, against pyplot", result, "at most 0.5", ours <= afresh / 2)


def moves() -> Iterator[Line]:
    """The first 500 moves fill the bounded caches, and the next 500 are measured."""
    explorer = widgets.explore("cos")

    def after_500() -> tuple[int, int, int]:
        for _ in range(500):
            _move(explorer)
        explorer.controls["n"].value = 16_384
        gc.collect()
        alive = [type(each) for each in gc.get_objects()]
        figures, controls = (sum(issubclass(each, kind) for each in alive) for kind in (Figure, Widget))
        return psutil.Process().memory_info().rss, figures, controls

    before, after = after_500(), after_500()
    memory, figures, controls = (new - old for old, new in zip(before, after))
    result = f"{memory / 2**20:+.1f} MB, {figures:+} figures, {controls:+} widgets"
    yield Line("500 more slider moves", result, "no growth", memory < 2**21 and figures <= 0 and controls <= 0)


_PRESS = """widget => new Promise(done => {
    const start = performance.now(), stop = () => done(performance.now() - start);
    widget.addEventListener("painted", () => requestAnimationFrame(stop), {once: true});
    widget.querySelector(".noUi-handle").dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowRight"}));
})"""


def chromium() -> Iterator[Line]:
    if not browser.CHROMIUM:
        yield Line("Slider to picture in Chromium", "not measured: there is no chromium on PATH")
        return
    with tempfile.TemporaryDirectory() as folder, browser.jupyterlab(Path(folder)) as page:
        browser.run_lesson(page, "04_cos")
        widget: Any = browser.show_widget(page)
        median = statistics.median(widget.evaluate(_PRESS) for _ in range(30))
        yield Line(
            "Slider to picture in Chromium, Cos lesson", f"{median:.0f} ms at the median", "at most 80", median <= 80
        )
        widget.locator(".widget-dropdown select").last.select_option("original")
        browser.drag(page, widget, [step / 100 for step in range(55, -5, -1)])
        start = time.perf_counter()
        widget.get_by_text("of 16 elements").wait_for()
        lag = time.perf_counter() - start
        result = f"the last value is drawn {lag * 1000:.0f} ms after it"
        yield Line("A fast drag through 60 values", result, "no backlog", lag < 0.5 + 3 * median / 1000)
