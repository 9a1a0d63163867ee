"""Pictures of cube and mixed kernels."""

import numpy as np
import pytest
from helpers import floats
from test_plots import texts

import ascendlab as asc
from ascendlab import kernels, plots, widgets
from ascendlab.analysis.journey import Journey
from ascendlab.analysis.replay import Replay
from ascendlab.kernels.cube_stages import Cube
from ascendlab.kernels.stages import view
from ascendlab.machine.hardware import GM, L0A, L0B, L0C, L1, UB
from ascendlab.plots import cores, linked, matrices, roofs


def halves(*shape):
    return floats(shape, sum(shape)).astype(np.float16)


A, B = halves(40, 48), halves(48, 56)
PRODUCT = kernels.matmul.run(A, B, base_k=32, cores=1)
MIXED = kernels.matmul_relu.run(halves(96, 32), halves(32, 80), cores=2, base_m=32, base_n=64)


@pytest.mark.parametrize(
    "run", [PRODUCT, MIXED, kernels.attention.run(*[halves(40, 16)] * 3)], ids=["cube", "mixed", "attention"]
)
@pytest.mark.filterwarnings("error")
def test_every_plot_draws_it_and_the_profile_adds_up(run):
    for plot in plots.__all__:
        assert getattr(plots, plot)(run)._repr_png_()
    for pipe, busy_us in run.timing.pipe_us.items():
        assert sum(row.busy_us for row in run.profile if row.pipe == pipe) == pytest.approx(busy_us)


def test_buffers_shows_each_memory_of_a_cube_core():
    words = texts(plots.buffers(MIXED))
    assert all(f"{name} of cube core 0" in words for name in ("L1", "L0A", "L0B", "L0C")) and "UB" not in words
    assert "UB of vector core 1" in texts(plots.buffers(MIXED, core=2))


def test_a_cube_core_stands_beside_its_vector_cores():
    first, second = linked.of(MIXED)["blocks"]
    assert (first["cores"], second["cores"]) == ([0, 1, 2], [3, 4, 5])
    cube, vector, _ = second["timelines"]
    assert [name for _, name in cube.y_ticks] == ["MTE2", "MTE1", "M", "FIX", "MTE3", "S"]
    tips = [style.tip for bars in vector.bars for style in bars.styles]
    assert any(
        "S waits at cross_core_wait_flag" in tip and "until cube core 1 has got past line" in tip for tip in tips
    )


def test_a_matrix_is_cut_in_two_dimensions():
    run = kernels.matmul.run(halves(40, 16), halves(16, 80), cores=3, base_m=32, base_n=64)
    a, b, c = cores.partition(run)
    assert {(*box[:4], box.core) for box in c.boxes} == {
        (0, 64, 0, 32, 0),
        (64, 80, 0, 32, 1),
        (0, 64, 32, 40, 2),
        (64, 80, 32, 40, 0),
    }
    assert a.boxes[0].tip == "a[0:32, 0:16] is read by cube core 0 and cube core 1." and not c.alert
    del run.trace.cores[2].rows[:], vars(run.trace)["twins"]
    vars(run.trace).pop("_transfers"), vars(run.trace.cores[2]).pop("gm_rows", None)
    c = cores.partition(run)[0]
    assert "512 elements never written" in c.alert and c.boxes[-1][:4] == (0, 64, 32, 40)


def test_rectangles_cover_exactly_their_elements():
    rng = np.random.default_rng(0)
    for _ in range(50):
        edges = np.unique(rng.integers(0, 200, 12)).tolist()
        runs, wanted, covered = list(zip(edges[::2], edges[1::2])), np.zeros(200, int), np.zeros((25, 8), int)
        for start, end in runs:
            wanted[start:end] = 1
        for left, right, top, bottom in matrices.rectangles(runs, 8):
            covered[top:bottom, left:right] += 1
        assert (covered.ravel() == wanted).all()


@pytest.mark.parametrize(
    "memory, order", [("L1", "ADGBEHCFI"), ("L0A", "ABCDEF"), ("L0B", "ABCDEFGH"), ("L0C", "AEIBFJCGKDHL")]
)
def test_fractals_lie_in_the_order_of_their_layout(memory, order):
    (panel,) = matrices.fractals(PRODUCT.trace, 0, memory, None)
    assert "".join(label.text for label in panel.labels if label.x > 42 and label.text.isalpha()) == order


def test_fractals_says_when_there_are_none():
    assert "No instruction of vector core 0 has a matrix in L1" in texts(plots.fractals(MIXED, 1))
    with pytest.raises(ValueError, match="L1, L0A, L0B and L0C"):
        plots.fractals(PRODUCT, memory="UB")


@pytest.mark.parametrize("name, index, near, results", [("a", (21, 35), L0A, 56), ("b", (17, 50), L0B, 40)])
def test_an_element_is_where_its_journey_says(name, index, near, results):
    journey = Journey(PRODUCT.trace, 0, f"{name}[{index[0]}, {index[1]}]")
    replay, spaces = Replay(PRODUCT.trace, 0), []
    for row in journey.moves:
        span, addresses, copy = journey.after(row + 1)[-1]
        spaces += [span.space] if spaces[-1:] != [span.space] else []
        if copy:
            stored = replay.after(row + 1).stores[span.space].data
            assert stored[addresses[0] : addresses[0] + 2].view(np.float16) == {"a": A, "b": B}[name][index]
    assert spaces == [L1, near, L0C, GM] and len(addresses) == results
    assert set(np.unravel_index(addresses // 4, (40, 56))[name == "b"]) == {index[name == "b"]}


def test_a_vector_element_is_followed_through_a_padded_copy():
    run = kernels.add.run(floats(21), floats(21), cores=1, tile=8)
    journey = Journey(run.trace, 0, "y[19]")
    last = journey.after(len(run.trace.cores[0].rows))
    assert [(place.span.space, place.copy) for place in last] == [(GM, True), (UB, True), (UB, False), (GM, False)]
    assert last[-1].addresses.tolist() == [19 * 4]


def test_the_stepper_follows_an_element_from_gm_to_l0c():
    stepper = widgets.step(PRODUCT)
    assert stepper.follow.value == "a[1, 17]"
    said = []
    while not stepper.next_move.disabled:
        stepper.next_move.click()
        said.append(stepper._moments.whereabouts(stepper.slider.value)[-1])
    assert said[0] == "a[1, 17] is in L1, at byte 1,570 of a_l1 #0: fractal 3, block 1, element 1."
    assert "in L0A" in said[1] and "in L0C" in said[2] and "of c " in said[-1]
    for text, words in (
        ("a[40, 0]", "the shape (40, 48)"),
        ("d[1]", "The arrays are a, b and c"),
        ("<i>", "&lt;i&gt;"),
    ):
        stepper.follow.value = text
        assert words in stepper.status.value
    with pytest.raises(ValueError, match="no a"):
        widgets.step(PRODUCT, follow="a[1, 2, 3]")


@pytest.mark.parametrize("dtype, peak", [(np.float16, 4096), (np.int8, 8192), (np.float32, 1024)])
def test_the_roofline_of_a_product_is_the_cubes(dtype, peak):
    run = kernels.matmul.run(np.ones((64, 32), dtype), np.ones((32, 64), dtype), cores=2, base_m=32)
    (panel,) = roofs.roofline([run], ["product"])
    copied = (64 * 32 + 2 * 32 * 64) * np.dtype(dtype).itemsize + 64 * 64 * 4
    assert 10 ** panel.marks[0].x == pytest.approx(64 * 64 * 32 / copied)
    assert 10 ** panel.lines[-1].points[0][1] == pytest.approx(2 * peak * 1.8) and "cube cores" in panel.title


def test_traffic_counts_each_copy_and_each_byte_once():
    run = kernels.attention.run(halves(40, 16), halves(40, 16), halves(40, 16), cores=1, block_q=16, block_k=32)
    copied, touched = ({box.tip for box in panel.boxes} for panel in roofs.traffic([run], ["fused"]))
    assert {f"k: {3 * 40 * 16 * 2:,} bytes", f"scores: {2 * 40 * 40 * 4:,} bytes"} < copied
    assert {f"k: {40 * 16 * 2:,} bytes", f"scores: {16 * 32 * 4:,} bytes"} < touched


def test_a_learners_kernel_is_shown_at_its_own_lines_and_an_operator_at_its_helpers():
    @asc.jit(kernel_type=asc.KernelType.AIC_ONLY)
    def own(a, c):
        cube = Cube(asc.TPipe(), asc.half, 16, 16, 16, 1, 1)
        cube.multiply(view(a, 0, 256), view(a, 0, 256), 16, 16, 16, 16, 16)
        cube.write_out(view(c, 0, 256), 16, 16, 16)

    assert {site.file for site in own[1](halves(16, 16), floats(256)).trace.sites} == {__file__}
    assert any("asc.mmad" in site.text for site in PRODUCT.trace.sites)


def test_a_long_product_is_not_said_to_differ_for_its_rounding():
    assert "Matches NumPy" in widgets.explore(kernels.matmul, ["traffic"], M=256, N=256, K=512).status.value
