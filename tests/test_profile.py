import pickle

import numpy as np
import pytest
from helpers import E, blank, drain, floats, gm, launch, needs_compiler, pair, ub

import ascendlab as asc
from ascendlab import cpp, kernels
from ascendlab.analysis.advice import Advice
from ascendlab.machine.hardware import PIPES

X = floats(2**17)


def row_of(run, words, pipe):
    (line,) = {site.line for site in run.trace.sites if words in site.text}
    (row,) = [row for row in run.profile if (row.line, row.pipe) == (line, pipe)]
    return row


def strided(stride, repeats=200):
    def kernel():
        asc.duplicate(ub(0, 8192), 1.0, 8192)
        for _ in range(10):
            asc.abs(ub(65536, 64), ub(0, 8192), 64, repeats, asc.UnaryRepeatParams(1, stride, 0, 0))  # <i>

    return launch(kernel)


def with_barriers(x, y, barriers):
    for i in range(16):
        tile = ub(16384 * (i % 8), 4096)
        asc.data_copy(tile, gm(x, 4096 * i), 4096)
        drain() if barriers else pair(E.MTE2_V)
        asc.exp(tile, tile, 4096)
        drain() if barriers else pair(E.V_MTE3)
        asc.data_copy(gm(y, 4096 * i), tile, 4096)
        if barriers or i == 7:
            drain()


def one_by_one(x):
    asc.data_copy(ub(0, 512), gm(x), 512)
    for i in range(512):
        ub(0, 512).set_value(i, 2 * ub(0, 512).get_value(i))


RUNS = {
    "add": lambda: kernels.add.run(X[:20_003], X[:20_003], cores=7, tile=512),
    "more cores than the chip": lambda: launch(lambda: asc.duplicate(ub(), 0.0, 8), cores=90),
    "layernorm": lambda: kernels.layernorm.run(floats((9, 40)), floats(40), floats(40), cores=4),
    "sync_all": lambda: launch(lambda: (asc.duplicate(ub(), 0.0, 8), asc.sync_all(), drain()), cores=3),
    "deadlock": lambda: launch(lambda y: (asc.wait_flag(E.V_MTE3), asc.data_copy(gm(y), ub(), 8)), blank(8)),
    "scalars": lambda: launch(one_by_one, X),
    "empty": lambda: launch(lambda: None),
    "trap": lambda: launch(lambda: asc.trap()),
}


@pytest.mark.parametrize("name", RUNS)
def test_the_lines_add_up_to_the_pipes(name):
    run = RUNS[name]()
    timing, cores = run.timing, range(len(run.trace.cores))
    assert len({(row.file, row.line, row.pipe) for row in run.profile}) == len(run.profile)
    for pipe, busy_us in timing.pipe_us.items():
        rows = [row for row in run.profile if row.pipe == pipe]
        stalls = [stall.end - stall.start for core in cores for stall in timing.stalls(core, [PIPES.index(pipe)])]
        assert sum(row.busy_us for row in rows) == pytest.approx(busy_us)
        assert sum(row.stall_us for row in rows) == pytest.approx(sum(stalls) / len(cores))
    assert "estimates" in repr(run.profile) and "<table" in run.profile._repr_html_()
    assert "µs" not in str(run) and run._repr_html_()
    assert list(pickle.loads(pickle.dumps(run)).profile) == list(run.profile)


def test_a_library_call_and_a_helper_count_once_at_the_learners_line():
    run = kernels.cos.run(X[:8192], cores=2, tile=1024, buffers=1)
    load, cos = row_of(run, "copy_in(", "MTE2"), row_of(run, "adv.cos", "V")
    assert (load.count, load.bytes, cos.count, row_of(run, "adv.cos", "S").count) == (8, 4 * 8192, 8, 8)
    assert cos.busy_us == pytest.approx(run.timing.pipe_us["V"]) and cos.file.endswith("cos.py")
    assert load.stalls["V_MTE2"] > cos.busy_us / 2 and "MTE2_V" in row_of(run, "in_x.deque", "V").stalls
    assert f"line {cos.line}:" in Advice(run.timing).costliest and "asc.adv.cos(" in run._repr_html_()
    assert "for done in range" in repr(run.profile) and "cos_original" not in repr(run.profile)


def test_bank_conflicts_are_named_and_are_what_padding_saves():
    slow, quick = strided(16), strided(17)
    rows = [row_of(run, "asc.abs", "V") for run in (slow, quick)]
    assert rows[0].conflict_us == pytest.approx(rows[0].busy_us - rows[1].busy_us) and rows[1].conflict_us == 0
    assert "bank conflicts" in repr(slow.profile) and "bank conflicts" in Advice(slow.timing).change
    assert "bank" not in quick._repr_html_() + repr(quick.profile)
    assert "<i>" not in slow.profile._repr_html_() + slow._repr_html_()


@pytest.mark.parametrize(
    "words, settings, change",
    [
        ("second buffer for `in_x`, `in_y` and `out_z`", {"cores": 1, "tile": 4096, "buffers": 1}, {"buffers": 2}),
        ("larger tile", {"cores": 8, "tile": 128}, {"tile": 512}),
        ("more cores", {"cores": 1, "tile": 4096}, {"cores": 4}),
        ("fewer cores", {"cores": 40, "tile": 4096}, {"cores": 10}),
    ],
)
def test_following_the_advice_makes_the_run_faster(words, settings, change):
    before, after = (kernels.add.run(X, X.copy(), **each) for each in (settings, settings | change))
    assert words in before._repr_html_() and after.timing.task_us < 0.8 * before.timing.task_us


def test_advice_on_barriers_single_elements_and_tiny_runs():
    slow, quick = (launch(with_barriers, X, blank(X.size), barriers) for barriers in (True, False))
    assert "in place of the barrier" in Advice(slow.timing).change and "barrier" not in Advice(quick.timing).change
    assert "vector instructions in place" in Advice(launch(one_by_one, X).timing).change
    assert "launch and start-up" in Advice(kernels.cos.run(X[:64], cores=1).timing).change


def test_advice_leaves_a_library_calls_insides_alone_and_finds_a_flag_that_serialises():
    assert "single elements" not in Advice(kernels.rmsnorm.run(floats((256, 64)), floats(64), cores=1).timing).change
    slow, quick = (kernels.sscal.run_original(X.copy(), 2.5, cores=1, wait_for_store=each) for each in (True, False))
    assert "MTE3_MTE2" in Advice(slow.timing).change and "MTE3_MTE2" not in Advice(quick.timing).change


def test_a_kernel_with_an_error_gets_no_advice():
    run = launch(lambda y: asc.data_copy(gm(y), ub(), 3), blank(8))
    assert "costliest" not in run._repr_html_()


def test_a_source_that_is_gone_shows_the_lines_that_ran():
    run = kernels.cos.run(X[:64], cores=1)
    run.trace.sites[:] = [type(site)("gone.py", site.line, "gone.py", site.text) for site in run.trace.sites]
    assert "asc.adv.cos(" in repr(run.profile) and "for done in range" not in repr(run.profile)


@needs_compiler
def test_a_cpp_kernel_is_profiled_at_its_own_lines():
    source = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void fill(GM_ADDR x) {
    TPipe pipe;
    TBuf<TPosition::VECCALC> space;
    pipe.InitBuffer(space, 256);
    Duplicate(space.Get<float>(), 1.0f, 64);
}"""
    run = cpp.load(source).fill[2](np.ones(8, np.float32))
    assert row_of(run, "Duplicate", "V").count == 2 and row_of(run, "__global__", "S").busy_us > 1
