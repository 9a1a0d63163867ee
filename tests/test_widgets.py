import io
import threading

import ipywidgets
import numpy as np
import pytest
from helpers import blank, floats, gm, launch, ub
from PIL import Image

import ascendlab as asc
from ascendlab import kernels, widgets
from ascendlab.plots.moment import Moments


def size(view):
    return Image.open(io.BytesIO(view.picture.value)).size


@pytest.mark.parametrize("name", kernels.__all__)
def test_an_explorer_reruns_and_redraws_at_one_size(name):
    explorer = widgets.explore(getattr(kernels, name))
    slider, before = next(iter(explorer.controls.values())), size(explorer)
    assert isinstance(slider, ipywidgets.IntSlider) and slider.value < slider.max
    pictures = {explorer.picture.value}
    for _ in range(3):
        slider.value += slider.step
        pictures.add(explorer.picture.value)
        assert "Matches NumPy" in explorer.status.value and "No findings" in explorer.status.value
    assert len(pictures) == 4
    for view in explorer.view.options:
        explorer.view.value = view
        assert size(explorer) == before
    assert "estimated" in explorer.status.value
    for control in explorer.controls.values():
        first = control.value
        for value in getattr(control, "options", None) or (
            (control.min, control.max) if hasattr(control, "min") else (True, False)
        ):
            control.value = value
            assert explorer.run or "cannot work" in explorer.status.value
            assert "Error" not in explorer.status.value and size(explorer) == before
        control.value = first


def test_the_original_differs_and_a_bad_setting_gives_its_reason():
    explorer = widgets.explore("cos", version="original")
    assert explorer.controls["tile"].disabled and "Matches" in explorer.status.value
    explorer.controls["n"].value = 16400
    assert "Differs from NumPy" in explorer.status.value and "y[2048:2050]" in explorer.status.value
    explorer = widgets.explore("rmsnorm", basic_block=True)
    explorer.controls["h"].value = 65
    assert explorer.run is None and "multiple of 64" in explorer.status.value
    explorer.controls["h"].value = 128
    assert explorer.run and "Matches" in explorer.status.value


def test_exploring_ones_own_function_with_text_kept_as_text():
    def mine(n, label):
        if n > 9:
            raise ValueError(label)
        return kernels.cos.run(floats(n))

    explorer = widgets.explore(mine, n=(8, range(1, 20)), label=["<b>big</b>"])
    explorer.controls["n"].value = 10
    assert "&lt;b&gt;big" in explorer.status.value
    assert {"image/png", "application/vnd.jupyter.widget-view+json"} < set(explorer._repr_mimebundle_())
    with pytest.raises(ValueError, match="no operator 'matmul'"):
        widgets.explore("matmul")


def test_the_stepper_shows_the_line_the_states_and_the_values():
    x = floats(8)
    run = kernels.sscal.run(x.copy(), 2, cores=1)
    stepper, moments = widgets.step(run), Moments(run, 0)
    shown = {}
    for number in [*range(stepper.slider.max + 1), 3]:
        stepper.slider.value = number
        shown[moments.describe(number).split()[2]] = (
            stepper.status.value,
            [label.text for label in moments.panels(number)[1].labels],
        )
    status, cells = shown["muls"]
    assert "asc.muls(scaled, values" in status and cells.count("?") == 16
    assert [word for word in cells if word.isalpha()] == ["dequeued", "free", "allocated", "free"]
    assert [float(cell) for cell in cells[cells.index("allocated") + 1 :][:8]] == pytest.approx(2 * x, abs=0.02)


def test_the_stepper_on_runs_that_fail_are_empty_or_are_too_large():
    failed = widgets.step(launch(lambda y: (asc.data_copy(gm(y), ub(), 3), asc.trap()), blank(8)))
    assert "partial-block" in failed.status.value and "trap" in failed.status.value
    assert widgets.step(launch(lambda: asc.trap())).slider.max == 0
    assert "too large" in widgets.step(kernels.sscal.run(floats(2**21), 2)).status.value


def test_a_long_run_says_that_it_is_running():
    said = threading.Event()

    def slow(n):
        assert n == 1 or said.wait(60)
        return kernels.cos.run(np.ones(n, np.float32))

    explorer = widgets.explore(slow, n=[1, 2])
    explorer.status.observe(lambda change: "Running" in change.new and said.set(), "value")
    explorer.controls["n"].value = 2
    assert said.is_set() and "No findings" in explorer.status.value
