"""`python -m tools.make_figures` remakes figures/ from real runs."""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ascendlab import kernels, plots
from ascendlab.plots import palette
from benchmarks import browser, calibrate, rebuilt

FIGURES = Path(__file__).parent.parent / "figures"


def timeline() -> Figure:
    x = np.linspace(-3, 3, 65_536, dtype=np.float32)
    labels = {"one buffer a queue": 1, "two buffers a queue": 2}
    return plots.timeline({label: kernels.add.run(x, x, cores=2, buffers=n) for label, n in labels.items()})


def calibration() -> Figure:
    estimates = calibrate.held_out(map(calibrate.Prepared, rebuilt.cases()))
    figure = Figure(figsize=(9, 4), dpi=100, layout="constrained")
    times, errors = figure.subplots(1, 2)
    for counted, label, style in (
        (True, "counted", {"color": palette.BLUE, "marker": "o", "alpha": 0.7}),
        (False, "not explained", {"color": palette.RED, "marker": "x"}),
    ):
        cases = [case for case in rebuilt.cases() if case.id in estimates and calibrate.counted(case) == counted]
        measured, estimated = np.array([(case.measured["task_us"], estimates[case.id]) for case in cases]).T
        times.scatter(measured, estimated, 22, label=label, **style)
        errors.scatter(measured, 100 * (estimated / measured - 1), 22, **style)
    times.axline((1, 1), (10, 10), color=palette.LIGHT, zorder=0)
    times.set(xscale="log", yscale="log", xlabel="published task time (µs)", ylabel="estimate (µs)")
    times.legend(frameon=False)
    for bound, colour in ((25, palette.PALE), (10, palette.tint(palette.BLUE, 0.85))):
        errors.axhspan(-bound, bound, color=colour, zorder=0)
    errors.set(xscale="log", xlabel="published task time (µs)", ylabel="error (%), with bands at 10 and 25")
    figure.suptitle("Each row is estimated by a fit that left its kernel family out", fontsize=11)
    return figure


def inspect(path: Path) -> None:
    """A screenshot of an exported page, with a line marked and the pointer on a gap."""
    run = kernels.add.run(*np.ones((2, 65_536), np.float32), cores=2, tile=8192, buffers=1)
    with tempfile.TemporaryDirectory() as folder, browser.chromium() as page:
        run.export_html(Path(folder) / "run.html")
        page.goto((Path(folder) / "run.html").as_uri())
        page.locator(".al-line", has_text="asc.add(").click()
        page.locator(".al-plot").first.hover(position={"x": 380, "y": 50})
        page.screenshot(path=path, clip=page.locator(".al-view").bounding_box() | {"height": 500})


def explorer(path: Path) -> None:
    """A screenshot of the Cos lesson's widget, on the vendor's split."""
    with tempfile.TemporaryDirectory() as folder, browser.jupyterlab(Path(folder)) as page:
        browser.run_lesson(page, "04_cos")
        widget = browser.show_widget(page)
        widget.locator(".widget-dropdown select").last.select_option("original")
        length = widget.locator("input[type=text]").first
        length.fill("16400")
        length.press("Enter")
        widget.get_by_text("of 16,400 elements").wait_for()
        page.evaluate("document.activeElement.blur()")
        widget.evaluate("widget => widget.scrollIntoView({block: 'center'})")
        page.wait_for_timeout(500)
        box = widget.bounding_box()
        page.screenshot(path=path, clip=box)


if __name__ == "__main__":
    FIGURES.mkdir(exist_ok=True)
    for draw in (timeline, calibration):
        draw().savefig(FIGURES / f"{draw.__name__}.png", dpi=100)
    if not browser.CHROMIUM:
        raise SystemExit("Two of the figures are screenshots, and there is no chromium on PATH.")
    inspect(FIGURES / "inspect.png")
    explorer(FIGURES / "explorer.png")
