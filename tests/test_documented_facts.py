"""Figures and rules that Huawei's documents state."""

import ml_dtypes
import nbformat
import numpy as np
import pytest
from helpers import (
    F32,
    VECIN,
    E,
    blank,
    codes,
    drain,
    floats,
    gm,
    in_ub,
    launch,
    needs_compiler,
    only,
    pair,
    queue,
    tbuf,
    ub,
)

import ascendlab as asc
from ascendlab import cpp, exercises, kernels, tiling, workbook
from ascendlab.exercises import sources
from ascendlab.plots import ub as ub_plot
from ascendlab.plots import vectors

USABLE = 188_160
CATALOG = exercises.catalog()


def two_queues(nbytes):
    pipe = asc.TPipe()
    for _ in range(2):
        queue(pipe, VECIN, nbytes)


def test_the_largest_tile_that_is_advised_fills_the_usable_ub():
    (finding,) = launch(two_queues, 131_072).findings
    assert "188,160 available" in finding.message and f"is {USABLE // 2:,} bytes" in finding.hint
    run = launch(two_queues, USABLE // 2)
    assert not run.findings and "188,160 of 188,160 usable bytes\n" in str(run)
    assert not ub_plot.address_map(run, 0)[0].alert


def test_a_buffer_in_the_reserved_part_is_shown_and_is_no_finding():
    run = launch(two_queues, 98_304)
    (panel,) = ub_plot.address_map(run, 0)
    assert not run.findings and "(8,448 too many)" in str(run)
    assert panel.alert == "8,448 bytes lie in the reserved part"
    assert [box[:2] for box in panel.boxes if box.hatch] == [(USABLE, 196_608)]


def test_no_scratch_counts_the_free_bytes_against_the_same_limit():
    def kernel(y):
        tile = tbuf(asc.TPipe(), USABLE - 64).get(F32)
        asc.duplicate(tile, 1.0, 4096)
        t = tiling.layernorm((1, 1, 1024, 1024), 12_288, 4)
        asc.adv.layernorm(tile[4096:], tile[8192:], tile[8200:], tile, tile[1024:], tile[2048:], 1e-4, t)  # here

    finding = only(launch(kernel, blank(8)), "no-scratch")
    assert "12,288 bytes of scratch, and 64 bytes" in finding.message and "188,160" in finding.hint


def test_the_course_names_no_other_limit():
    texts = [cell.source for path in workbook.lessons() for cell in nbformat.read(path, 4).cells]
    texts += [text for each in CATALOG.values() for text in (each.solution, each.explanation, *each.hints)]
    for number in (196_608, 196_480, 196_352, 188_416):
        assert not any(f"{number:_}" in text or f"{number:,}" in text for text in texts)


@pytest.mark.parametrize(
    "name, edits",
    [
        ("largest_tile", {"188_160": "196_608"}),
        ("choose_tiling", {"188_160": "196_608"}),
        ("scratch_to_give", {"188_160": "196_608"}),
        ("rows_per_tile", {"188_160 - 3 * h * 4": "min(188_416, 196_480 - 3 * h * 4)"}),
        ("scale_in_place", {"pipe.fetch_event_id": "0 * int"}),
        ("rectify", {"pipe.fetch_event_id": "0 * int"}),
        ("second_patient", {"pipe.fetch_event_id": "0 * int"}),
    ],
)
def test_answers_with_all_of_ub_or_with_picked_ids_keep_their_marks(name, edits):
    exercise = CATALOG[name]
    assert exercise.check(exercise.answer_from(sources.edited(exercise.solution, edits))).points == 10


def test_an_answer_may_not_mix_the_two_limits():
    exercise = CATALOG["scratch_to_give"]
    mixed = sources.edited(exercise.solution, {"least > 188_160": "least >= 196_608", "188_160": "196_608"})
    assert not exercise.check(exercise.answer_from(mixed)).passed


@pytest.mark.parametrize("name", ["choose_tiling", "rectify", "rows_per_tile"])
def test_an_untouched_starter_of_the_first_release_is_not_an_attempt(name):
    exercise = CATALOG[name]
    verdict = exercise.check(exercise.answer_from(sources.edited(exercise.starter, exercise.old_starter)))
    assert (verdict.status, verdict.points) == ("not attempted", 0)


def test_the_plot_and_the_message_agree_on_the_least_scratch():
    x, weights = floats(1024).reshape(64, 16), floats(16)
    for entry in (kernels.layernorm.run, kernels.layernorm.run_original):
        with pytest.raises(tiling.TilingError, match=" 192 "):
            entry(x, weights, weights, cores=1, scratch_bytes=160)
        (panel,) = vectors.passes(entry(x, weights, weights, cores=1, scratch_bytes=192))
        assert panel.labels[0].text == "least: 192"


@pytest.mark.parametrize(
    "dtype, bits, distance, expected",
    [
        (np.int16, 0xAAAA, 1, 0xD554),
        (np.int16, 0xAAAA, 3, 0xD550),
        (np.uint16, 0xAAAA, 1, 0x5554),
        (np.int16, 0x5555, 1, 0x2AAA),
        (np.int32, 0xAAAAAAAA, 1, 0xD5555554),
        (np.uint32, 0x55555555, 1, 0xAAAAAAAA),
    ],
)
def test_a_signed_shift_left_keeps_the_sign(dtype, bits, distance, expected):
    unsigned = f"u{np.dtype(dtype).itemsize}"
    _, (result,) = in_ub(lambda t: asc.shift_left(t, t, distance, 16), np.full(16, bits, unsigned).view(dtype))
    assert result.view(unsigned)[0] == expected


def saturate():
    asc.set_saturation_flag(asc.SaturationMode.FLOAT, True)


def test_a_cast_to_bfloat16_saturates():
    values = np.array([3.4e38, -np.inf, np.nan, -1.5] * 4, np.float32)
    most = float(ml_dtypes.finfo(ml_dtypes.bfloat16).max)
    _, (result, _) = in_ub(
        lambda d, s: (saturate(), asc.cast(d, s, asc.RoundMode.CAST_RINT, 16)), np.zeros(16, ml_dtypes.bfloat16), values
    )
    assert result[:4].astype(float).tolist() == [most, -most, 0, -1.5]


@pytest.mark.parametrize(
    "step, call",
    [
        (1, lambda d, s, w: asc.block_reduce_sum(d, s, 1, 128, 1, 1, 8)),
        (1, lambda d, s, w: asc.whole_reduce_sum(d, s, 128, 1, 1, 1, 8)),
        (1, lambda d, s, w: asc.reduce_sum(d, s, w, 128)),
        (128, lambda d, s, w: asc.reduce_sum(d, s, w, 512)),
        (128, lambda d, s, w: asc.reduce_sum(d, s, w, 128, 4, 8)),
    ],
)
def test_each_partial_sum_saturates(step, call):
    values, zeros = np.zeros(512, np.float16), np.zeros(16, np.float16)
    values[: 4 * step : step] = 60_000, 60_000, -32_000, 96
    _, (result, *_) = in_ub(lambda *tensors: (saturate(), call(*tensors)), zeros, values, zeros)
    assert result[0] == 65_504 - 32_000 + 96


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(
    "move",
    [
        lambda d, s: asc.duplicate(d, -np.inf, 128),
        lambda d, s: asc.copy(d, s, 128, 1, asc.CopyRepeatParams(1, 1, 8, 8)),
        lambda d, s: asc.brcb(d, s, 1, asc.BrcbRepeatParams(1, 8)),
    ],
)
def test_saturation_leaves_moved_data_alone(move, dtype):
    _, (result, _) = in_ub(lambda d, s: (saturate(), move(d, s)), np.zeros(128, dtype), np.full(128, -np.inf, dtype))
    assert (result == -np.inf).all()


def test_saturation_leaves_an_index_alone():
    """These bits, read as a half, are infinity."""
    values, zeros = np.zeros(32_000, np.float16), np.zeros(1024, np.float16)
    values[0x7C00] = np.inf
    _, (result, *_) = in_ub(lambda *t: (saturate(), asc.reduce_max(*t, 32_000, cal_index=True)), zeros, values, zeros)
    assert (result[0], result.view(np.uint16)[1]) == (65_504, 0x7C00)


def flush(y):
    asc.data_cache_clean_and_invalid(0, y)


@pytest.mark.parametrize(
    "event, first, second",
    [
        (E.S_MTE2, lambda y: (y.set_value(0, 1), flush(y)), lambda y: asc.data_copy(ub(), y, 8)),
        (E.S_MTE3, lambda y: (y.set_value(0, 1), flush(y)), lambda y: asc.data_copy(y, ub(), 8)),
        (E.MTE2_S, lambda y: asc.data_copy(ub(), y, 8), lambda y: (y.set_value(0, 1), flush(y))),
        (E.MTE3_S, lambda y: asc.data_copy(y, ub(), 8), lambda y: (y.set_value(0, 1), flush(y))),
    ],
)
def test_auto_sync_leaves_out_set_value_on_gm(event, first, second):
    def kernel(y, ordered):
        asc.duplicate(ub(), 0.0, 8)
        drain()
        first(gm(y))
        if ordered:
            pair(event)
        second(gm(y))

    run = launch(kernel, floats(8), False)
    assert codes(run) == ["pipe-race"] and event.name in run.findings[0].hint
    assert not launch(kernel, floats(8), True).findings


def test_auto_sync_covers_get_value_on_gm():
    def kernel(y):
        ub().set_value(0, 1.0)
        asc.duplicate(ub(), 2.0, 8)
        drain()
        asc.data_copy(gm(y), ub(), 8)
        gm(y).get_value(0)

    assert not launch(kernel, floats(8)).findings


STORES = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __vector__ void store(GM_ADDR y, int named) {
    GlobalTensor<float> yGm;
    yGm.SetGlobalBuffer((__gm__ float*)y, 8);
    LocalTensor<float> tile(TPosition::VECCALC, 0, 8);
    DataCopy(tile, yGm, 8);
    if (named) yGm.SetValue(0, 1.0f);
    else yGm(0) = 1.0f;
}"""


@needs_compiler
def test_auto_sync_covers_an_assignment_to_an_element_in_cpp():
    store, y = cpp.load(STORES).store, np.zeros(8, np.float32)
    with asc.Device(strict=False):
        assert not store[1](y, 0).findings and y[0] == 1
        assert codes(store[1](y, 1)) == ["pipe-race"]


def test_the_size_of_l2():
    sizes = {name: asc.Chip.named(name).l2_bytes >> 20 for name in ("910B1", "910B3", "910B4", "910B4-1")}
    assert sizes == {"910B1": 192, "910B3": 192, "910B4": 96, "910B4-1": 168}
