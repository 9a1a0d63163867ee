import pytest

from benchmarks import browser

pytestmark = pytest.mark.skipif(not browser.CHROMIUM, reason="there is no chromium on PATH")


def test_a_slider_redraws_the_cos_lesson_in_place(tmp_path):
    expect = pytest.importorskip("playwright.sync_api").expect
    with browser.jupyterlab(tmp_path) as page:
        browser.run_lesson(page, "04_cos")
        widget = browser.show_widget(page)
        picture = widget.locator("img.widget-image")
        expect(widget).to_contain_text("Matches NumPy")
        widget.locator(".noUi-handle").first.hover()
        pixels, place = picture.screenshot(), picture.bounding_box()

        widget.locator("select").last.select_option("original")
        browser.drag(page, widget, [step / 50 for step in range(45, -6, -1)])

        expect(widget).to_contain_text("of 16 elements", timeout=60_000)  # a fast drag ends on its last value
        assert picture.bounding_box() == place
        assert picture.screenshot() != pixels
        page.screenshot(path=tmp_path / "lesson.png")
        outputs = page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells.flatMap(c => c.outputs || [])")
        assert outputs and not any(each["output_type"] == "error" or each.get("name") == "stderr" for each in outputs)
