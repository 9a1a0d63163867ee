"""The calls that do not treat the mask register as the elementwise instructions do."""

import numpy as np
import pytest
from helpers import F32, codes, floats, in_ub, only, same

import ascendlab as asc


def counting(count, dtype=F32):
    asc.set_mask_count()
    asc.set_vector_mask(count, dtype=dtype, mode=asc.MaskMode.COUNTER)


def restore():
    asc.set_mask_norm()
    asc.reset_mask()


@pytest.mark.parametrize("dtype", [np.float16, np.int32])
@pytest.mark.parametrize(
    "count, repeats, strides",
    [(144, 1, (1, 8, 8, 8)), (200, 3, (1, 1, 26, 30)), (5, 9, (1, 1, 1, 3)), (150, 4, (2, 0, 40, 1))],
)
def test_in_counter_mode_the_mask_of_copy_counts_each_repeat(dtype, count, repeats, strides):
    src = np.arange(2560).astype(dtype)
    expected, per_block = np.zeros_like(src), 32 // src.itemsize
    for repeat, lane in np.ndindex(repeats, count):
        block, within = divmod(lane, per_block)
        to, at = ((repeat * strides[2 + end] + block * strides[end]) * per_block + within for end in (0, 1))
        expected[to] = src[at]

    def body(y, x):
        counting(count, x.dtype)
        asc.copy(y, x, asc.MASK_PLACEHOLDER, repeats, asc.CopyRepeatParams(*strides), is_set_mask=False)
        restore()

    run, (y, _) = in_ub(body, np.zeros_like(src), src)
    same(y, expected)
    assert not run.findings and run.timing.pipe_us["V"] > 0


@pytest.mark.parametrize(
    "call, lanes",
    [
        (lambda y, x, bits: asc.brcb(x[64], x, 1, asc.BrcbRepeatParams()), 64),
        (lambda y, x, bits: asc.compare_scalar(bits, x, 0.0, asc.CMPMODE.LT, 64), 5),
        (lambda y, x, bits: asc.compare(bits, x, x, asc.CMPMODE.LT, 64, 1, asc.BinaryRepeatParams()), 5),
    ],
)
def test_brcb_resets_the_mask_and_a_comparison_leaves_it(call, lanes):
    def body(y, x, bits):
        asc.set_vector_mask(5, dtype=F32)
        call(y, x, bits)
        asc.duplicate(y, 1.0, asc.MASK_PLACEHOLDER, 1, 1, 8, is_set_mask=False)
        restore()

    run, (y, *_) = in_ub(body, np.zeros(64, np.float32), floats(128), np.zeros(32, np.uint8))
    assert (codes(run), y.sum()) == ([], lanes)


@pytest.mark.parametrize(
    "call",
    [
        lambda y, x, offsets: asc.gather(y, x, offsets, 0, 128),  # here
        lambda y, x, offsets: asc.compare(offsets, y, x, asc.CMPMODE.LT, 128),  # here
    ],
)
def test_a_count_form_that_is_made_of_repeats_needs_normal_mode(call):
    def body(*tensors):
        counting(64)
        call(*tensors)
        restore()

    run, _ = in_ub(body, floats(128), floats(128), np.zeros(128, np.uint32))
    assert "counter mode" in only(run, "bad-parameter").message
