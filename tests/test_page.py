"""The linked view as an exported page, under real pointer and keyboard events."""

import io
import re
from dataclasses import replace

import numpy as np
import pytest
from helpers import blank, cos_line, floats, gm, launch, ub
from PIL import Image, ImageColor
from test_plots import RUNS

import ascendlab as asc
from ascendlab import kernels, pages
from ascendlab.machine.hardware import MTE2, V
from ascendlab.plots import browser as painter
from ascendlab.plots import cores, palette, pipes, scene
from ascendlab.plots import ub as ub_panels
from benchmarks import browser

pytestmark = pytest.mark.skipif(not browser.CHROMIUM, reason="there is no chromium on PATH")
COS = kernels.cos.run(floats(16_384), cores=2, tile=2048, buffers=1)
INIT, LOAD, DEQUE, COMPUTE, FREE, STORE = map(
    cos_line, ("init_buffer(in_x", "copy_in(in_x", "in_x.deque", "adv.cos(", "in_x.free_tensor", "copy_out(out_y")
)


@pytest.fixture(scope="module")
def page():
    pytest.importorskip("playwright")
    with browser.chromium() as page:
        page.context.set_offline(True)
        page.set_default_timeout(30_000)
        yield page


@pytest.fixture
def show(page, tmp_path):
    """Opens a run or a list of panels. The page may fetch nothing, and throw nothing."""
    trouble, path = [], tmp_path / "run.html"
    listeners = {"pageerror": trouble.append, "request": lambda each: each.url == path.as_uri() or trouble.append(each)}

    def opened(what, width=1024):
        if isinstance(what, list):
            pages.write_page(path, "", pages.Html(painter.embedded({"panels": what}) + painter.script()))
        else:
            what.export_html(path)
        page.set_viewport_size({"width": width, "height": 1600})
        page.goto(path.as_uri())
        page.locator(".al-plot").first.wait_for()
        return page.locator(".al-plot").first

    for event, listener in listeners.items():
        page.on(event, lambda each, listener=listener: listener(each))
    yield opened
    assert trouble == []


def tip(page):
    return page.locator(".al-tip").text_content()


def marked_lines(page):
    return [int(text) for text in page.locator("[aria-selected=true] .al-number").all_text_contents()]


def axis(plot):
    """The times at the first and the last tick, and a function from a time to a pixel."""
    middle = "tick.getBoundingClientRect().x + tick.getBoundingClientRect().width / 2"
    ticks = plot.locator(".al-tick").evaluate_all(f"ticks => ticks.map(tick => [+tick.textContent, {middle}])")
    (low, left), (high, right) = ticks[0], ticks[-1]
    return low, high, lambda time: left + (time - low) / (high - low) * (right - left)


def point_at(page, plot, bar, lane):
    page.mouse.move(axis(plot)[2]((bar.start + bar.end) / 2), plot.bounding_box()["y"] + 2 + 33 * (lane + 0.5))


def test_a_bar_and_a_gap_say_what_they_are_and_lead_to_their_lines(page, show):
    plot = show(COS)
    load = COS.timing.bars(0, [MTE2])[2]
    point_at(page, plot, load, 0)
    for words in (
        f"data_copy_pad on line {LOAD}",
        "tile 2",
        "8,192 bytes from x to in_x",
        f"{load.end - load.start:.3f} µs",
    ):
        assert words in tip(page)
    page.mouse.down()
    page.mouse.up()
    assert marked_lines(page) == [LOAD]
    point_at(page, plot, COS.timing.stalls(0, [MTE2])[-1], 0)
    assert f"alloc_tensor on line {LOAD} for the flag V_MTE2, which free_tensor on line {FREE} sets" in tip(page)
    assert f"V must first finish adv.cos on line {COMPUTE}" in tip(page)


def test_lines_buffers_and_shares_mark_one_another(page, show):
    plot = show(COS)
    page.locator(".al-line", has_text="copy_out(").click()
    memory = page.locator(".al-panel", has_text="The part in use")
    assert plot.locator(".al-marked").count() >= 4 and memory.locator(".al-marked").count() == 1
    memory.get_by_text("in_x").click()
    assert marked_lines(page) == [INIT, LOAD, DEQUE, COMPUTE, FREE] and not plot.locator(".al-marked").count()
    shares = page.locator(".al-panel", has_text="16,384 elements on 2 cores").locator(".al-plot")
    shares.click(position={"x": 700, "y": 26})
    assert "Core 1 reads x[8192:16384], in 4 pieces" in tip(page) and marked_lines(page) == [LOAD, STORE]
    assert page.get_by_text("The pipes of core 1", exact=True).count() == 1
    page.locator("select").select_option(index=0)
    assert page.get_by_text("The pipes of core 0", exact=True).count() == 1


def test_zooming_and_panning_go_from_the_whole_run_to_one_instruction(page, show):
    run = kernels.cos.run(floats(128 * 300), cores=1, tile=128)
    plot, bar = show(run), run.timing.bars(0, [V])[5000]
    page.get_by_role("button", name="Whole run").click()
    assert axis(plot)[1] > 0.85 * run.timing.core_us and plot.locator("rect").count() < 1500
    for _ in range(12):
        point_at(page, plot, bar, 1)
        page.mouse.wheel(0, -160)
        page.evaluate("() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    point_at(page, plot, bar, 1)
    name, tile = run.trace.cores[0].rows[bar.row].op.name, run.trace.cores[0].tiles[bar.row]
    assert f"V runs {name}, a step of adv.cos on line {COMPUTE}, for tile {tile}." in tip(page)
    assert plot.get_by_text(f"{name} {tile}", exact=True).count()
    before = axis(plot)[2](bar.start)
    page.mouse.down()
    page.mouse.move(before - 200, plot.bounding_box()["y"] + 50, steps=3)
    page.mouse.up()
    assert axis(plot)[2](bar.start) < before - 190 and marked_lines(page) == []


def test_the_keyboard_reaches_everything(page, show):
    plot = show(COS)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", *["ArrowDown"] * 30)
    assert "MTE3 has 8 calls here, on 65,536 bytes" in tip(page) and "MTE3 stalls" in tip(page)
    press("Enter")
    assert marked_lines(page) == [STORE] and plot.locator(".al-marked").count()
    press("Tab", "ArrowDown")
    assert page.get_by_text("The pipes of core 1", exact=True).count() == 1
    press(*["Tab"] * 4, "ArrowRight", "ArrowRight")
    assert f"MTE2 runs data_copy_pad on line {LOAD}, for tile 0" in tip(page)
    low, high, _ = axis(plot)
    press("+", "+", "Enter")
    zoomed = axis(plot)
    assert zoomed[1] - zoomed[0] < (high - low) / 2 and marked_lines(page) == [LOAD]
    press("Shift+ArrowRight", "Shift+ArrowRight")
    assert axis(plot)[0] > zoomed[0]
    press("0", "ArrowDown", "Escape")
    assert axis(plot)[:2] == (low, high) and marked_lines(page) == [] and tip(page) == ""


def test_a_finding_shows_both_of_its_ends(page, show):
    def clash(y):
        asc.duplicate(ub(), float(asc.get_block_idx()), 8)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        if asc.get_block_idx() == 1:
            asc.data_copy(gm(y), ub(), 8)
        if asc.get_block_idx() == 70:
            asc.data_copy(gm(y), ub(), 8)

    for run, timelines in ((RUNS["race"], 1), (launch(clash, blank(8), cores=100), 2)):
        show(run)
        page.locator("summary").click()
        assert marked_lines(page) == sorted([run.findings[0].line, run.findings[0].other.line])
        assert page.locator(".al-title", has_text="The pipes of").filter(has_not_text="When").count() == timelines
        assert page.locator(".al-cross").count() >= 2
    assert re.search("Of the 100 cores, 6[56] can be chosen here", page.locator(".al-note").text_content())


_TEXTS = """plots => plots.map(plot => [...plot.querySelectorAll("text")].map(text => {
    const {left, right, top, bottom} = text.getBoundingClientRect();
    const size = parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a;
    return [text.textContent, size, left, right, top, bottom];
}))"""


@pytest.mark.parametrize("name", RUNS)
def test_text_is_large_enough_and_apart_in_a_narrow_window(page, show, name):
    show(RUNS[name], width=640)
    assert page.evaluate("document.querySelector('.al-view').scrollWidth") <= 640
    for texts in page.locator(".al-plot").evaluate_all(_TEXTS):
        assert all(size >= 11 and left >= 0 and right <= 640 for _, size, left, right, _, _ in texts)
        for place, (text, _, left, right, top, bottom) in enumerate(texts):
            touching = [
                other
                for other, _, x0, x1, y0, y1 in texts[:place]
                if x0 < right and left < x1 and y0 < bottom and top < y1
            ]
            assert not touching or name in ("race", "deadlock"), text  # racing bars lie on one another


def test_a_users_text_stays_text(page, show):
    def kernel(x):
        held = {"<img src=a onerror=alert(1)>": ub()}  # </script><b id="mine">
        asc.data_copy(held["<img src=a onerror=alert(1)>"], gm(x), 3)  # </script><b id="mine">

    plot = show(launch(kernel, floats(8)))
    page.locator("summary").first.click()
    plot.press("ArrowDown")
    assert not page.locator("img, #mine").count() and page.locator(".al-line", has_text='<b id="mine">').count() == 2


@pytest.mark.parametrize("window", [None, "all"])
def test_both_painters_join_thin_bars_alike(page, show, window):
    timeline = pipes.Timeline(kernels.cos.run(floats(128 * 60), cores=1, tile=128), 0)
    panel = replace(timeline.pipes(timeline.whole if window else timeline.opening, ""), boxes=[])
    plot = show([replace(panel, whole=None)])
    page.locator(".al-frame").evaluate(f"frame => frame.style.width = '{scene.INNER + 120}px'")
    page.wait_for_function(f"document.querySelector('.al-plot svg').getAttribute('width') == {scene.INNER}")
    flat = scene.flattened(panel)
    assert plot.locator("svg rect").count() == pytest.approx(len(flat.boxes), rel=0.02)
    assert {label.text for label in flat.labels} <= set(plot.locator("text").all_text_contents()) | {"V", "S"}


@pytest.mark.parametrize(
    "draw, name",
    [
        (cores.partition, "gap"),
        (cores.partition, "overrun"),
        (cores.blocks, "overrun"),
        (cores.blocks, "nothing copied"),
        (lambda run: ub_panels.address_map(run, 0), "overflow"),
    ],
)
def test_each_fault_is_painted_red_where_its_box_stands(show, draw, name):
    panel = next(each for each in draw(RUNS[name]) if any(palette.FAULT in box[4:7] for box in each.boxes))
    faults = [box for box in panel.boxes if palette.FAULT in box[4:7]]
    bare = replace(panel, boxes=[box for box in panel.boxes if box not in faults])
    pixels, without = (
        np.asarray(Image.open(io.BytesIO(show([each]).screenshot())).convert("RGB"), int) for each in (panel, bare)
    )
    distance, before = (np.abs(each - ImageColor.getrgb(palette.FAULT)).sum(axis=2) for each in (pixels, without))
    red = np.flatnonzero((distance < before - 20).any(axis=0))
    edges = min(box.x0 for box in faults), max(box.x1 for box in faults)
    expected = 106 + np.interp(edges, panel.x_range, (0, pixels.shape[1] - 120))
    assert (red.min(), red.max()) == pytest.approx(tuple(expected), abs=3)


def test_no_words_are_written_in_javascript():
    code = re.sub(r"(?s)/\*.*?\*/|//[^\n]*", "", painter.module().replace("http://www.w3.org/2000/svg", ""))
    assert not [text for text in re.findall(r'"([^"\n]*)"', code) if re.fullmatch(r"[A-Za-z]+ [A-Za-z ]+\.?", text)]
