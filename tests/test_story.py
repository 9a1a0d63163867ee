"""`compare` tells how a wrong element was made, and points at the step that looks wrong."""

import linecache
import re

import numpy as np
import pytest
from helpers import F32, blank, drain, exact, floats, gm, launch, ub
from ml_dtypes import bfloat16

import ascendlab as asc
from ascendlab.machine.dtypes import as_dtype


def told(steps, x, expected, y=None, dtype=None):
    """The comparison for a kernel that loads `x` into `a`, runs `steps(a, b)` and stores `b`."""
    y = np.zeros(len(expected), dtype or x.dtype) if y is None else y

    def kernel(x_address, y_address):
        a, b = ub(0, len(x), as_dtype(x.dtype)), ub(32_768, max(len(y), 64), as_dtype(y.dtype))
        asc.data_copy(a, gm(x_address), len(x))
        drain()
        steps(a, b)
        drain()
        asc.data_copy_pad(gm(y_address), b, exact(y.nbytes, 1))
        asc.set_atomic_none()

    run = launch(kernel, x, y)
    assert not run.errors, run
    return asc.compare(y, expected, run)


def suspect(result):
    """The first suspect, which must be the line marked `# cause`."""
    note = next(note for note in result.notes if note.startswith("Suspect: "))
    assert any("# cause" in linecache.getline(__file__, int(n)) for n in re.findall(r"line (\d+)", note)), result
    return note


def test_a_wrong_sign_shows_each_value_and_accuses_nothing():
    def steps(a, b):
        asc.muls(b, a, 3.0, 64)
        asc.abs(ub(1024, 64), a, 64)  # feeds nothing
        asc.sub(b, b, a, 64)

    result = told(steps, np.arange(64, dtype=np.float32), 4 * np.arange(64))
    story = [note.partition(": ")[2] for note in result.notes if note.startswith("  line")]
    assert story == [
        "data_copy loads x_address[1] = 1",
        "muls leaves 1 * 3 = 3",
        "sub leaves 3 - 1 = 2",
        "data_copy_pad stores y_address[1] = 2",
    ]
    assert "Suspect" not in str(result)


def test_a_long_story_is_cut_and_a_loop_is_one_line():
    def steps(a, b):
        asc.adds(b, a, 0.0, 64)
        for _ in range(30):
            asc.adds(b, b, 1.0, 64)

    result = told(steps, np.zeros(64, np.float32), np.ones(64))
    assert "(the last of 30)" in str(result) and len(result.notes) < 10


def test_an_instruction_that_stops_short():
    def steps(a, b):
        asc.adds(b, a, 1.0, 64)
        asc.muls(b, b, 2.0, 40)  # cause

    x = floats(64)
    assert "muls" in (note := suspect(told(steps, x, 2 * (x + 1)))) and "stops short" in note


def test_an_instruction_that_is_empty():
    def steps(a, b):
        asc.adds(b, a, 1.0, 64)
        asc.exp(b, b, 64 % 64)  # cause

    x = floats(64)
    assert "no elements" in suspect(told(steps, x, np.exp(x + 1)))


def test_a_reduction_that_stops_short():
    def steps(a, b):
        asc.reduce_sum(b, a, ub(8192, 64), 64)  # cause

    x = floats(128)
    assert "stops short: it takes 64 elements" in suspect(told(steps, x, x.sum(keepdims=True)))


@pytest.mark.parametrize(
    ("mode", "bias"), [("CAST_FLOOR", "too low"), ("CAST_CEIL", "too high"), ("CAST_TRUNC", "too near 0")]
)
def test_a_cast_that_rounds_one_way(mode, bias):
    def steps(a, b):
        asc.cast(b, a, asc.RoundMode[mode], 64)  # cause

    x = 10 * floats(64)
    assert f"{mode}, and every wrong element is {bias}" in suspect(told(steps, x, np.rint(x), dtype=np.int32))


def test_a_cast_is_not_blamed_for_a_large_error():
    def steps(a, b):
        asc.adds(a, a, -5.0, 64)
        asc.cast(b, a, asc.RoundMode.CAST_FLOOR, 64)

    x = 10 * floats(64)
    assert "Suspect" not in str(told(steps, x, np.floor(x + 5), dtype=np.int32))


def test_an_atomic_add_onto_an_old_value():
    def steps(a, b):
        asc.adds(b, a, 0.0, 64)
        asc.set_atomic_add(F32)  # cause

    x = floats(64)
    assert "includes the 7 that it held" in suspect(told(steps, x, x, np.full(64, 7, np.float32)))
    assert "Suspect" not in str(told(steps, x, -x))


def test_a_nan_that_a_select_drops():
    def steps(a, b):
        bits = ub(8192, 32, asc.uint8)
        asc.compare_scalar(bits, a, 0.0, asc.CMPMODE.GT, 64)  # cause
        asc.select(b, bits, a, 0.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, 64)

    x = floats(64)
    x[37] = np.nan
    assert "meets a NaN" in suspect(told(steps, x, np.maximum(x, 0)))


def test_a_tile_that_is_read_as_another_type():
    def steps(a, b):
        asc.adds(b, a.reinterpret_cast(F32), 1.0, 32)  # cause

    x = floats(64).astype(np.float16)
    assert "reads as float32" in suspect(told(steps, x, x[:32] + 1.0, dtype=np.float32))


def test_an_overflow_that_a_later_step_hides():
    def steps(a, b):
        asc.mul(b, a, a, 64)  # cause
        asc.div(b, a, b, 64)

    x = np.full(64, 300, np.float16)
    assert "overflows to infinity" in suspect(told(steps, x, 1 / x))


def test_a_gather_names_the_element_that_it_took():
    def steps(a, b):
        offsets = ub(8192, 64, asc.int32)
        asc.duplicate(offsets, 4 * 9, 64)
        asc.gather(b, a, offsets.reinterpret_cast(asc.uint32), 0, 64)

    x = floats(64)
    assert "was computed from x_address[9]." in str(told(steps, x, x))


def test_the_story_goes_through_a_workspace_to_another_core():
    def kernel(x, work, y):
        me, tile = asc.get_block_idx(), ub(0, 8)
        for source, target in ((gm(x, 8 * me), gm(work, 8 * me)), (gm(work, 8 - 8 * me), gm(y, 8 * me))):
            asc.data_copy(tile, source, 8)
            drain()
            asc.data_copy(target, tile, 8)
            asc.sync_all()

    x, y = floats(16), blank(16)
    assert "y[0] was computed from x[8]." in str(asc.compare(y, x, launch(kernel, x, blank(16), y, cores=2)))


def test_a_launch_too_large_to_replay_still_names_its_steps():
    def kernel(x, y):
        tile = ub(0, 64)
        asc.data_copy(tile, gm(x, 64), 64)
        drain()
        asc.exp(tile, tile, 64)
        drain()
        asc.data_copy(gm(y), tile, 64)

    x, y = np.ones(2**21, np.float32), blank(64)
    text = str(asc.compare(y, x[:64], launch(kernel, x, y)))
    assert "was computed from x[64]." in text and "exp works on it" in text


def test_never_written_names_the_nearest_store():
    def kernel(y):
        tile = ub(0, 64)
        asc.duplicate(tile, 1.0, 64)
        drain()
        asc.data_copy(gm(y), tile, 32)
        asc.data_copy(gm(y, 32), tile, 24)  # cause

    y = blank(64)
    (note,) = (note for note in asc.compare(y, 1, launch(kernel, y)).notes if "nearest" in note)
    assert "wrote y[32:56]" in note and "# cause" in linecache.getline(
        __file__, int(re.findall(r"line (\d+)", note)[0])
    )


def test_a_value_left_by_an_earlier_tile_is_told_as_such():
    def kernel(x, y):
        tile, doubled = ub(0, 64), ub(256, 64)
        for start, count in ((0, 64), (64, 32)):
            asc.data_copy(tile, gm(x, start), 64)
            drain()
            asc.muls(doubled, tile, 2.0, count)  # cause
            asc.add(tile, tile, doubled, 64)
            drain()
            asc.data_copy(gm(y, start), tile, 64)
            drain()

    x, y = np.arange(128, dtype=np.float32), blank(128)
    result = asc.compare(y, 3 * x, launch(kernel, x, y))
    assert "in tile 0: data_copy loads x[32] = 32" in str(result) and "stops short" in suspect(result)


def test_an_output_that_nothing_touched_is_not_taken_for_an_input():
    x, y = floats(64), np.zeros(64, np.float32)
    assert asc.compare(y, x, launch(lambda x, y: None, x, y)).headline.startswith("y is wrong")


def test_the_largest_error_is_given():
    assert "The largest error is 5, at result[2]." in asc.compare(np.float32([1, 2, 8]), [0, 2, 3]).notes


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_numbers_that_differ_are_printed_so(dtype):
    got = np.array([2**60 if dtype is np.int64 else 1.5], dtype)
    wanted = got + 1 if dtype is np.int64 else np.nextafter(got, dtype(2))
    note = asc.compare(got, wanted, **({} if dtype is np.int64 else {"rtol": 0, "atol": 0})).notes[0]
    first, second = re.fullmatch(r".* is (\S+), and (\S+) was expected\.", note).groups()
    assert first != second


@pytest.mark.parametrize("dtype", [bfloat16, np.float16, np.float32])
@pytest.mark.parametrize("columns", [1000, 150_000])
def test_zeros_are_no_softmax_and_its_rounded_values_are(dtype, columns):
    powers = np.exp(floats(columns).astype(np.float64))
    softmax = powers / powers.sum()
    assert not asc.compare(np.zeros(columns, dtype), softmax)
    assert asc.compare(softmax.astype(dtype), softmax)
