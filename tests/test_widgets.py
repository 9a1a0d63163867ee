import json
import threading
import zlib

import ipywidgets
import numpy as np
import pytest
from helpers import blank, floats, gm, launch, ub

import ascendlab as asc
from ascendlab import kernels, widgets
from ascendlab.plots.moment import Moments


def shown(view):
    """What the browser is sent."""
    packed = zlib.decompress(view.picture.scene)
    return json.loads(packed[4 : 4 + int.from_bytes(packed[:4], "little")])


def type_into(explorer, name, text):
    (box,) = [
        row.children[1]
        for row in explorer.children[0].children
        if explorer.controls[name] in getattr(row, "children", ())
    ]
    box.value = text
    return box.value


@pytest.mark.parametrize("name", kernels.__all__)
def test_an_explorer_reruns_and_redraws(name):
    explorer = widgets.explore(getattr(kernels, name))
    slider = next(iter(explorer.controls.values()))
    assert isinstance(slider, ipywidgets.IntSlider) and slider.value < slider.max
    pictures = {explorer.picture.scene}
    for _ in range(3):
        slider.value += slider.step
        pictures.add(explorer.picture.scene)
        assert "Matches NumPy" in explorer.status.value and "No findings" in explorer.status.value
    assert len(pictures) == 4
    for view in explorer.view.options:
        explorer.view.value = view
        assert shown(explorer)["panels"] or shown(explorer)["blocks"]
    assert "estimated" in explorer.status.value and "costliest" in explorer.status.value
    explorer.view.value = explorer.view.options[0]
    for control in explorer.controls.values():
        first = control.value
        for value in getattr(control, "options", None) or (
            (control.min, control.max) if hasattr(control, "min") else (True, False)
        ):
            control.value = value
            assert explorer.run or "cannot work" in explorer.status.value
            assert "Error" not in explorer.status.value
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
    with pytest.raises(ValueError, match="no operator 'conv'"):
        widgets.explore("conv")


def test_the_stepper_shows_the_line_the_states_and_the_values():
    x = floats(8)
    run = kernels.sscal.run(x.copy(), 2, cores=1)
    stepper, moments = widgets.step(run), Moments(run, 0)
    seen = {}
    for number in [*range(stepper.slider.max + 1), 3]:
        stepper.slider.value = number
        seen[moments.describe(number).split()[2]] = (
            stepper.status.value,
            [label.text for label in moments.panels(number)[1].labels],
        )
    status, cells = seen["muls"]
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


@pytest.mark.parametrize(
    "name, text, value, written",
    [
        ("n", "20,003", 20_003, "20,003"), ("n", " 20 003 ", 20_003, "20,003"), ("n", "1e3", 1000, "1,000"),
        ("tile", "2048", 2048, "2,048"), ("tile", "1,000", 1000, "1,000"), ("tile", "Auto", "auto", "auto"),
        ("buffers", "1", 1, "1"), ("scratch_bytes", "1_536", 1536, "1,536"),
    ],
)  # fmt: skip
def test_a_typed_value_runs_once(name, text, value, written):
    explorer, runs = widgets.explore("cos"), []
    launch = explorer.launch
    explorer.launch = lambda **settings: runs.append(settings[name]) or launch(**settings)
    assert type_into(explorer, name, text) == written and runs == [value] and "Matches" in explorer.status.value


@pytest.mark.parametrize("text", ["", "1,5", "20.5", "many", "nan", "-4", "70,000", "<b>"])
def test_a_value_that_cannot_be_taken_says_why_and_changes_nothing(text):
    explorer = widgets.explore("cos")
    assert type_into(explorer, "n", text) == "16,384" and explorer.controls["n"].value == 16_384
    assert "a whole number from 16 to 65,536" in explorer.status.value and "<b>" not in explorer.status.value


def test_an_interrupted_run_says_so():
    def stopped(n):
        if n == 2:
            raise KeyboardInterrupt
        return kernels.cos.run(floats(8))

    explorer = widgets.explore(stopped, n=[1, 2, 3])
    with pytest.raises(KeyboardInterrupt):
        explorer.controls["n"].value = 2
    assert "Interrupted" in explorer.status.value and explorer.run is None
    explorer.controls["n"].value = 3
    assert "No findings" in explorer.status.value


@pytest.mark.parametrize("view", ["timeline", "inspect"])
def test_a_setting_that_cannot_work_shows_no_time(view):
    explorer = widgets.explore("layernorm", [view], version="original", h=512, S=64, cores=1, scratch_bytes=8192)
    assert "ub-overflow" in explorer.status.value and "µs" not in explorer.status.value
    assert "µs" not in shown(explorer)["blocks"][0]["timelines"][0]["title"]
    assert not shown(widgets.inspect(explorer.run))["notes"]


@pytest.mark.parametrize(
    "value, text",
    [(-0.005, "-0.005"), (-12345, "-12345"), (65504, "65504"), (-1.5e-7, "-1.5e-7"), (3e38, "3e38"), (np.nan, "nan")],
)
def test_the_stepper_writes_every_value(value, text):
    def load(x):
        asc.data_copy(ub(0, 8), gm(x), 8)

    stepper = widgets.step(launch(load, np.full(8, value, np.float32)))
    for panel in shown(stepper)["panels"]:
        assert [label["text"] for label in panel["labels"]].count(text) == 8


def test_the_stepper_ends_after_the_last_line():
    run = kernels.cos.run(floats(8), cores=1)
    stepper = widgets.step(run, start=99)
    (site,) = shown(stepper)["marked"]
    assert "copy_out" in run.trace.sites[site].text and "has run its last line" in stepper.status.value


def test_the_inspector_takes_a_core_and_a_failed_launch_and_leaves_a_still():
    run = kernels.cos.run(floats(999), cores=3)
    inspector = widgets.inspect(run, core=2)
    assert shown(inspector)["block"] == 2 and repr(inspector) == "<inspector of cos>"
    assert {"image/png", "application/vnd.jupyter.widget-view+json"} < set(inspector._repr_mimebundle_())
    with pytest.raises(ValueError, match="cores 0 to 2"):
        widgets.inspect(run, core=3)
    with pytest.raises(asc.KernelError) as failed:
        asc.jit(lambda: asc.trap())[1]()
    assert "trap" in shown(widgets.inspect(failed.value))["findings"][0]["heading"]
