import io
import subprocess
import sys

import pytest
from helpers import E, blank, floats, gm, launch, pair, ub
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import ascendlab as asc
from ascendlab import kernels, plots
from ascendlab.plots import cores, palette, pipes, vectors
from ascendlab.plots import ub as ub_panels


def racy(x, y):
    for i in range(40):
        asc.data_copy(ub(), gm(x, 8 * i), 8)
        pair(E.MTE2_MTE3)
        asc.data_copy(gm(y, 8 * i), ub(), 8)
        if i != 29:
            pair(E.MTE3_MTE2)


def odd_names(输入):
    缓冲 = {"$x^{$": ub()}
    asc.data_copy(缓冲["$x^{$"], gm(输入, -(10**7)), 8)


def make_runs():
    with asc.Device("910B1", strict=False):
        return {
            "one tile": kernels.add.run(floats(1), floats(1), cores=1),
            "48 cores": kernels.add.run(floats(300), floats(300), cores=48),
            "many tiles": kernels.sscal.run(floats(80_003), 2, cores=1, tile=8),
            "gap": kernels.cos.run_original(floats(16400)),
            "nothing copied": kernels.cos.run_original(floats(400), cores=8),
            "overflow": kernels.layernorm.run_original(floats((64, 512)), floats(512), floats(512), cores=1),
            "overlap": kernels.layernorm.run_original(floats((8, 16)), floats(16), floats(16), cores=3),
            "overrun": kernels.hypot_grad.run_original(*(floats(1001) for _ in range(4))),
            "passes": kernels.rmsnorm.run(floats((64, 64)), floats(64), cores=1, scratch_bytes=6000),
            "race": launch(racy, floats(320), blank(320)),
            "empty": launch(lambda: None, cores=300),
            "deadlock": launch(lambda y: (asc.wait_flag(E.V_MTE3), asc.data_copy(gm(y), ub(), 8)), blank(8)),
            "odd names": launch(odd_names, floats(8)),
        }


RUNS = make_runs()


def texts(figure):
    return "\n".join(text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.filterwarnings("error")
def test_every_plot_draws_every_run_within_its_frame(name):
    for plot in plots.__all__:
        figure = getattr(plots, plot)(RUNS[name])
        assert isinstance(figure, Figure) and Image.open(io.BytesIO(figure._repr_png_())).height < 1000
        assert sum(len(collection.get_paths()) for axes in figure.axes for collection in axes.collections) < 2500
        for text in figure.findobj(Text):
            if text.get_text() and text.get_visible():
                extent = text.get_window_extent()
                assert extent.x0 >= -1 and extent.x1 <= figure.bbox.x1 + 1, (plot, text)


def test_a_figure_is_not_pyplots_to_show_again():
    import matplotlib.pyplot as plt

    assert repr(plots.buffers(RUNS["gap"])) == "<Figure: buffers of cos_original>" and not plt.get_fignums()


def test_drawing_does_not_load_pyplot():
    code = """
import sys, numpy
from ascendlab import kernels, plots
plots.buffers(kernels.cos.run(numpy.ones(64, "float32")))._repr_png_()
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "matplotlib.figure" in loaded and "matplotlib.pyplot" not in loaded


@pytest.mark.parametrize(
    "plot, name, words",
    [
        ("partition", "gap", "16 elements never written: y[2048:2050]"),
        ("partition", "overlap", "128 elements written by several cores"),
        ("partition", "overrun", "7 elements outside the array: x_grad[1001:1008]"),
        ("partition", "48 cores", "10 of them idle"),
        ("partition", "many tiles", "10,000 × 8 + 1 × 3"),
        ("partition", "nothing copied", "400 elements never written"),
        ("buffers", "gap", "scratch, borrowed from the free part: 1,536"),
        ("buffers", "gap", "in_x: 2 × 512"),
        ("buffers", "overflow", "bytes do not fit"),
        ("passes", "passes", "2 × 23 rows, then a tail of 18"),
        ("timeline", "many tiles", "nor is the rest of the run"),
        ("timeline", "gap", "estimated"),
    ],
)
def test_what_the_plots_say(plot, name, words):
    assert words in texts(getattr(plots, plot)(RUNS[name]))


def test_boxes_stand_where_the_trace_says():
    whole, part = ub_panels.address_map(RUNS["gap"], 0)
    assert [(box.x0, box.x1) for box in part.boxes] == [(0, 512), (512, 1024), (1024, 1536), (1536, 2048), (2048, 3584)]
    gaps = [box for box in cores.partition(RUNS["gap"])[0].boxes if box.fill == palette.FAULT]
    assert [round((box.x0 + box.x1) / 2) for box in gaps] == [2049 + 2050 * core for core in range(8)]
    (mark,) = vectors.passes(RUNS["passes"])[0].marks
    assert (mark.x, mark.y) == (6016, 23)


def test_the_timeline_opens_on_a_race_and_takes_a_window():
    (panel,) = pipes.timeline([RUNS["race"]], 0, None, ["race"])
    assert len(panel.marks) == 2 and all(panel.x_range[0] < mark.x < panel.x_range[1] for mark in panel.marks)
    assert any(line.arrow for line in panel.lines) and "MTE2_MTE3" in {label.text for label in panel.labels}
    figure = plots.timeline({"a": RUNS["race"], "b": RUNS["gap"]}, window=(2, 3))
    assert figure.axes[0].get_xlim() == figure.axes[1].get_xlim() == pytest.approx((2, 3), abs=0.01)
    assert len(pipes.timeline([RUNS["many tiles"]], 0, "all", [""])[0].boxes) < 2500


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: plots.buffers(RUNS["gap"], core=8), ValueError, "cores 0 to 7"),
        (lambda: plots.timeline(RUNS["gap"], core=-1), ValueError, "cores 0 to 7"),
        (lambda: plots.timeline(RUNS["gap"], window=(3, 2)), ValueError, "start < end"),
        (lambda: plots.partition(floats(8)), TypeError, "Run"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("options, words", [({"core": 2}, "no core 2"), ({"window": 5}, "start, end")])
def test_a_timeline_says_what_is_wrong_with_its_options(options, words):
    with pytest.raises(ValueError, match=words):
        plots.timeline(kernels.cos.run(floats(64), cores=2), **options)


def test_the_passes_of_a_run_that_only_fills_are_a_notice():
    assert plots.passes(launch(lambda y: asc.adv.fill(gm(y), 8, 1.0), blank(8))).axes
