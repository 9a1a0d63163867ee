import json

import numpy as np
import pytest
from helpers import ROOT, E, drain, floats, gm, launch, ub

import ascendlab as asc
from ascendlab import kernels, plots, widgets
from ascendlab.analysis.costs import Costs
from benchmarks import calibrate, rebuilt

CASES = {case.id: case for case in rebuilt.cases()}


def add(n, **tuning):
    x = np.ones(n, np.float32)
    return kernels.add.run(x, x.copy(), **tuning).timing


def test_two_buffers_overlap_copy_and_compute_and_one_does_not():
    one, two = (kernels.cos.run(floats(65536), cores=1, tile=4096, buffers=buffers).timing for buffers in (1, 2))
    assert one.overlap == 0 and two.overlap > 0.1 and two.task_us < 0.9 * one.task_us
    assert two.bound == "vector"
    assert add(2**18, cores=1, tile=4096, buffers=1).bound == "V_MTE2"


def test_the_gain_nearly_vanishes_when_gm_is_saturated():
    with asc.Device("910B1"):
        one, two = (add(2**24, cores=48, tile=7680, buffers=buffers) for buffers in (1, 2))
    assert one.bound == two.bound == "GM" and abs(one.task_us / two.task_us - 1) < 0.04
    one, two = (calibrate.Prepared(CASES[name]).predict(Costs())["task_us"] for name in ("add_48_large", "add_double"))
    assert abs(one / two - 1) < 0.04


def test_sscal_gains_nothing_from_its_second_buffers_until_its_flag_goes():
    def timing(**options):
        return kernels.sscal.run_original(np.ones(20 * 11520, np.float32), 2, cores=1, **options).timing

    assert timing(buffers=2).task_us == pytest.approx(timing(buffers=1).task_us, rel=0.005)
    assert timing().bound == "MTE3_MTE2" and "the MTE3_MTE2 flag" in timing().verdict
    assert timing(wait_for_store=False).task_us < 0.9 * timing(wait_for_store=False, buffers=1).task_us


def test_tiny_tiles_are_slow_and_tiny_kernels_are_all_launch():
    assert add(2**17, cores=2, tile=32).task_us > 10 * add(2**17, cores=2, tile=4096).task_us
    assert add(64).bound == "launch"


def test_warm_data_waves_and_clocks():
    cold = add(2**21)
    with asc.Device(warm=True):
        assert add(2**21).core_us < 0.8 * cold.core_us and add(2**21).traffic[0] == 0
    one, two = (kernels.cos.run(floats(cores * 8192), cores=cores).timing.core_us for cores in (40, 80))
    assert 1.7 < two / one < 2.1
    with asc.Device("910B4"):
        assert add(2**16, cores=1).pipe_us["V"] == pytest.approx(1.2 * _on_910b3())


def _on_910b3():
    with asc.Device("910B3"):
        return add(2**16, cores=1).pipe_us["V"]


def test_the_schedule_honours_every_flag():
    run = kernels.layernorm.run(floats((60, 100)), floats(100), floats(100), cores=3, tile_rows=4)
    for core in range(3):
        arrows = run.timing.arrows(core)
        assert len(arrows) > 20 and all(arrow.start <= arrow.end for arrow in arrows)
        for pipe in range(4):
            lane = sorted(bar[1:3] for bar in run.timing.bars(core) + run.timing.stalls(core) if bar.pipe == pipe)
            assert all(earlier[1] <= later[0] + 1e-9 for earlier, later in zip(lane, lane[1:]))


@pytest.fixture(scope="module")
def predictions():
    """By row: what the present model gives with the shipped constants, and with those fitted without its family."""
    shipped, unseen = {}, {}
    for name, case in CASES.items():
        prepared = calibrate.Prepared(case)
        shipped[name] = prepared.predict(Costs())
        unseen |= calibrate.held_out([prepared])
    return shipped, unseen


@pytest.mark.parametrize("held_out", [False, True])
def test_the_model_predicts_the_published_times(predictions, held_out):
    shipped, unseen = predictions
    predicted = unseen if held_out else {name: each["task_us"] for name, each in shipped.items()}
    counted = [case for case in CASES.values() if calibrate.counted(case)]
    errors = [abs(predicted[case.id] / case.measured["task_us"] - 1) for case in counted]
    assert len(errors) == 43 and np.median(errors) < 0.10 and np.quantile(errors, 0.9) < 0.25


def test_the_manual_has_the_present_estimates(predictions):
    manual = (ROOT / "docs/timing.md").read_text(encoding="utf-8").splitlines()
    assert [line for line in calibrate.report(*predictions).splitlines() if line not in manual] == []


def test_vector_time_follows_bank_conflicts(predictions):
    estimates, _ = predictions
    for name, case in CASES.items():
        if case.family in ("add", "tiny_add", "nd2nz") and "vec_us" in case.measured and name != "add_scalar":
            assert estimates[name]["vec_us"] == pytest.approx(case.measured["vec_us"], rel=0.05), name
        if case.family == "bank":
            assert estimates[name]["loop_us"] == pytest.approx(
                case.measured["loop_us"], rel=0.12 if name[-1] in "57" else 0.01
            )


def test_export_is_in_the_trace_event_format(tmp_path):
    with asc.Device(strict=False):
        run = kernels.cos.run_original(floats(600), cores=2)
    run.export_trace(tmp_path / "run.json")
    document = json.loads((tmp_path / "run.json").read_text())
    events, lanes = document["traceEvents"], {}
    assert "estimate" in document["otherData"]["note"] and document["otherData"]["format_version"] == 1
    assert {event["args"]["name"] for event in events if event["name"] == "thread_name"} == {"S", "V", "MTE2", "MTE3"}
    assert {event["name"] for event in events if event["ph"] == "i"} == {"partial-block"}
    for event in events:
        assert event["ph"] in "MXi" and all(type(event[key]) is int for key in ("pid", "tid")) and event["ts"] >= 0
        if event["ph"] == "X":
            lanes.setdefault(event["tid"], []).append((round(event["ts"] * 1000), round(event["dur"] * 1000)))
    assert len(lanes) == 8
    for lane in map(sorted, lanes.values()):
        assert all(0 <= length <= later - start for (start, length), (later, _) in zip(lane, lane[1:]))


def test_full_barriers_are_named_as_the_cause():
    def kernel(x):
        tile = ub(0, 8192)
        for at in range(0, 20 * 8192, 8192):
            asc.data_copy(tile, gm(x, at), 8192)
            drain()
            for _ in range(5):
                asc.muls(tile, tile, 1.0, 8192)
            drain()
            asc.data_copy(gm(x, at), tile, 8192)
            drain()

    timing = launch(kernel, floats(20 * 8192)).timing
    assert timing.bound == "PIPE_ALL" and "bound by the PIPE_ALL barriers" in timing.verdict
    assert {stall.cause for stall in timing.stalls(0) if stall.end - stall.start > 0.1} == {"PIPE_ALL"}


def test_a_deadlock_shows_on_each_core_that_meets_it(tmp_path):
    def kernel(x):
        for _ in range(asc.get_block_idx() + 1):
            drain()
        asc.data_copy(ub(), gm(x), 64)
        asc.wait_flag(E.MTE2_V, 0)
        drain()

    run = launch(kernel, floats(64), cores=2)
    run.export_trace(tmp_path / "run.json")
    events = json.loads((tmp_path / "run.json").read_text())["traceEvents"]
    assert [event["pid"] for event in events if event["name"] == "deadlock"] == [1, 2]
    for core in (0, 1):
        (stall,) = run.timing.stalls(core, [1])
        assert (stall.cause, stall.end) == ("MTE2_V", run.timing.finish_us(core))
        assert "MTE2_V, for ever" in [text.get_text() for text in plots.timeline(run, core).axes[0].texts]
        status = widgets.step(run, core, start=core + 2).status.value
        assert "wait_flag" in status and "deadlock" in status
