"""The widgets in JupyterLab, under real pointer and keyboard events."""

import nbformat
import pytest
from helpers import cos_line

from benchmarks import browser

pytestmark = pytest.mark.skipif(not browser.CHROMIUM, reason="there is no chromium on PATH")
expect = pytest.importorskip("playwright.sync_api").expect

CELLS = """import time
import numpy as np
from ascendlab import kernels, widgets
x = np.linspace(-3, 3, 8192, dtype=np.float32)

def launch(n, tile):
    time.sleep(600 * (n == 13))
    return kernels.cos.run(x[:n], cores=1, tile=tile, buffers=1)
---
widgets.explore(launch, ["timeline", "cores"], n=(8192, range(1, 8193)), tile=(2048, [512, 2048, 65536]))
---
widgets.inspect(launch(8192, 2048))
---
widgets.step(launch(16, 16), start=9)"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    cells = [nbformat.v4.new_code_cell(source) for source in CELLS.split("\n---\n")]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "mine.ipynb")
    expect.set_options(timeout=60_000)
    with browser.jupyterlab(folder) as page:
        yield page, folder


def command(page, name, **options):
    page.evaluate("async ([name, options]) => void await jupyterapp.commands.execute(name, options)", [name, options])


def widget_of(page, cell):
    page.evaluate("cell => jupyterapp.shell.currentWidget.content.scrollToItem(cell, 'start')", cell)
    panel = page.evaluate("jupyterapp.shell.currentWidget.id")
    return page.locator(f'#{panel} [data-windowed-list-index="{cell}"] .widget-vbox').first


def enter(widget, place, text):
    box = widget.locator("input[type=text]").nth(place)
    box.click(click_count=3)
    box.press_sequentially(text)
    box.press("Enter")
    return box


def test_a_slider_redraws_the_cos_lesson_in_place(lab):
    page, folder = lab
    browser.run_lesson(page, "04_cos")
    widget = browser.show_widget(page)
    expect(widget).to_contain_text("Matches NumPy")
    expect(enter(widget, 0, "20,003")).to_have_value("20,003")
    expect(widget).to_contain_text("20,003 elements on 8 cores")
    expect(enter(widget, 2, "1024")).to_have_value("1,024")
    expect(widget).to_contain_text("in_x: 2 × 4,096")
    expect(enter(widget, 2, "1,5")).to_have_value("1,024")
    expect(widget).to_contain_text('so "1,5" changed nothing')
    enter(widget, 1, "40")
    expect(widget).to_contain_text("on 40 cores")
    page.screenshot(path=folder / "lesson.png")
    slider = widget.locator(".noUi-base").first
    slider.hover()
    place = slider.bounding_box()

    widget.locator(".widget-dropdown select").last.select_option("original")
    browser.drag(page, widget, [step / 50 for step in range(45, -6, -1)])

    expect(widget).to_contain_text("of 16 elements")  # a fast drag ends on its last value
    assert slider.bounding_box() == place
    outputs = page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells.flatMap(c => c.outputs || [])")
    assert outputs and not any(each["output_type"] == "error" or each.get("name") == "stderr" for each in outputs)


def test_the_widgets_in_a_narrow_dark_window_and_after_reopening(lab):
    page, folder = lab
    page.set_viewport_size({"width": 1024, "height": 900})
    command(page, "apputils:change-theme", theme="JupyterLab Dark")
    browser.run_lesson(page, "mine")

    inspector = widget_of(page, 2)
    inspector.locator(".al-plot").first.focus()
    for key in ("ArrowDown", "ArrowDown", "0", "0", "Enter"):  # in JupyterLab, 0 0 would restart the kernel
        page.keyboard.press(key)
    expect(inspector.locator(".al-tip")).to_contain_text(f"V waits at deque on line {cos_line('in_x.deque')}")
    expect(inspector.locator("[aria-selected=true]").last).to_contain_text("in_x.deque")
    assert page.evaluate("jupyterapp.shell.currentWidget.content.widgets.length") == 4
    assert not page.locator(".jp-Dialog").count()
    ink = inspector.locator(".al-tick").first.evaluate("text => getComputedStyle(text).fill")
    assert ink == "rgb(255, 255, 255)"
    page.screenshot(path=folder / "inspect.png")

    stepper = widget_of(page, 3)
    stepper.get_by_role("button", name="Next", exact=True).click()
    expect(stepper.get_by_title("step", exact=True).and_(stepper.locator("input"))).to_have_value("10")
    expect(stepper.locator(".al-plot").first).to_contain_text("-2.99")
    page.screenshot(path=folder / "step.png")

    explorer = widget_of(page, 1)
    enter(explorer, 0, "13")
    expect(explorer).to_contain_text("Running")
    command(page, "notebook:interrupt-kernel")
    expect(explorer).to_contain_text("Interrupted")
    enter(explorer, 0, "5000")
    enter(explorer, 1, "1000")
    expect(explorer).to_contain_text("in_x: 4,000")
    page.screenshot(path=folder / "explore.png")

    command(page, "docmanager:save")
    command(page, "notebook:shutdown-kernel")
    command(page, "docmanager:save")
    page.evaluate("jupyterapp.shell.currentWidget.dispose()")
    command(page, "docmanager:open", path="mine.ipynb")
    page.evaluate("jupyterapp.shell.currentWidget.context.ready")
    expect(widget_of(page, 1)).to_contain_text("in_x: 4,000")
    assert not page.get_by_text("model not found").count()
    page.screenshot(path=folder / "reopened.png")
