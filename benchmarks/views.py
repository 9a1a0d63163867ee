"""The linked view of a long run: how soon it opens, how large its page is, and how quickly it zooms."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ascendlab import kernels, widgets
from benchmarks import browser
from benchmarks.measure import Line

TILES = 8000

_OPENED = """() => new Promise(done => {
    const look = () => document.querySelector(".al-plot rect") ? done(performance.now()) : requestAnimationFrame(look);
    look();
})"""
_ZOOM = """plot => ["0", ..."++++++++++"].map(key => {
    const start = performance.now();
    plot.dispatchEvent(new KeyboardEvent("keydown", {key}));
    plot.getBoundingClientRect();
    return performance.now() - start;
})"""


def linked() -> Iterator[Line]:
    """Opening is the CPU time of `widgets.inspect`, with the estimate and the still, and then the browser's paint."""
    if not browser.CHROMIUM:
        yield Line("The linked view in Chromium", "not measured: there is no chromium on PATH")
        return
    x = np.linspace(-3, 3, TILES * 128, dtype=np.float32)
    widgets.inspect(kernels.cos.run(x[:64]))._repr_mimebundle_()  # loads the fonts
    with tempfile.TemporaryDirectory() as folder, browser.chromium() as page:
        for operator, inputs, cores in (
            ("add", (x, x.copy()), 40),
            ("add", (x, x.copy()), 1),
            ("cos", (x,), 40),
            ("cos", (x,), 1),
        ):
            run, path = getattr(kernels, operator).run(*inputs, cores=cores, tile=128), Path(folder) / "run.html"
            start = time.process_time()
            widgets.inspect(run)._repr_mimebundle_()
            python = time.process_time() - start
            run.export_html(path)
            page.goto(path.as_uri())
            painting, size = page.evaluate(_OPENED) / 1000, path.stat().st_size / 1e6
            zooms = page.locator(".al-plot").first.evaluate(_ZOOM)
            result = (
                f"opens in {python:.2f} + {painting:.2f} s; {size:.2f} MB; "
                f"a zoom takes {statistics.median(zooms):.0f} ms, and at worst {max(zooms):.0f}"
            )
            measure = f"`inspect` on {TILES:,} tiles of {operator}, with `cores={cores}`"
            yield Line(measure, result, "2 s and 5 MB", python + painting <= 2 and size < 5)
