"""Broadcast, Pad and UnPad, against NumPy."""

import numpy as np
import pytest
from helpers import codes, floats, in_ub

import ascendlab as asc
from ascendlab import tiling

adv = asc.adv


def numbers(shape, dtype):
    return np.random.default_rng(0).integers(1, 120, shape).astype(dtype)


def clean(body, *arrays):
    run, results = in_ub(body, *arrays, auto_sync=False)
    assert not run.findings, run
    return results


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.uint8, np.int32])
@pytest.mark.parametrize(
    "given, wanted",
    [
        ((1,), (77,)), ((301,), (301,)), ((1, 1), (3, 5)), ((3, 5), (3, 5)), ((1, 48), (5, 48)), ((1, 16), (300, 16)),
        ((1, 4112), (2, 4112)), ((3, 1), (3, 2)), ((37, 1), (37, 32)), ((37, 1), (37, 45)), ((2100, 1), (2100, 3)),
        ((2, 1), (2, 4112)), ((2040, 1), (2040, 8)),
    ],
)  # fmt: skip
def test_broadcast_in_the_least_scratch_and_the_most(given, wanted, dtype):
    x = numbers(given, dtype)
    least, most = tiling.broadcast_tmp_size(given, wanted, x.itemsize)
    for nbytes in {least, max(least, min(most, 100_000))}:
        y, *_ = clean(
            lambda y, src, tmp: adv.broadcast(y, src, wanted, given, tmp),
            np.zeros(np.prod(wanted) + 40, dtype), x, np.zeros(nbytes or 1, np.uint8),
        )  # fmt: skip
        assert np.array_equal(y[:-40].reshape(wanted), np.broadcast_to(x, wanted)) and not y[-40:].any()


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int16])
@pytest.mark.parametrize("height, width, left", [(16, 31, 0), (16, 3, 2), (272, 13, 3), (16, 601, 5)])
def test_pad_and_unpad(height, width, left, dtype):
    x = numbers((height, width), dtype)
    right = -(left + width) % (32 // x.itemsize)
    wanted = np.pad(x, [(0, 0), (left, right)], constant_values=-7)
    for nbytes in (1024, 8192):
        t, back = tiling.pad(x.shape, x.shape, nbytes, x.itemsize), tiling.unpad(wanted.shape, 0, x.itemsize)

        def body(y, again, src, tmp, t=t, back=back):
            adv.pad(y, src, asc.PadParams(left, right, -7), t, tmp)
            adv.unpad(again, y, asc.UnPadParams(0, left + right), back)

        y, again, *_ = clean(body, 0 * wanted, 0 * x, x, np.zeros(nbytes, np.uint8))
        assert np.array_equal(y, wanted) and np.array_equal(again, wanted[:, :width])


@pytest.mark.parametrize("dtype", [np.float32, np.uint16])
@pytest.mark.parametrize("height, width, real, right", [(3, 16, 14, 2), (300, 32, 25, 3), (2, 4112, 4104, 8)])
def test_pad_fills_the_end_of_rows_that_are_whole_blocks(height, width, real, right, dtype):
    x = numbers((height, width), dtype)
    t = tiling.pad(x.shape, (height, real), 0, x.itemsize)
    y, _ = clean(lambda y, src: adv.pad(y, src, asc.PadParams(0, right, 321), t), 0 * x, x)
    x[:, real : real + right] = 321
    assert np.array_equal(y, x)


RAGGED, WHOLE = tiling.pad((8, 7), (8, 7), 1024, 4), tiling.pad((8, 8), (8, 6), 0, 4)
ONE, BACK = asc.PadParams(0, 1), tiling.unpad((8, 8), 0, 4)


@pytest.mark.parametrize(
    "code, words, body",
    [
        ("bad-parameter", "only an axis of length 1", lambda y, x, t: adv.broadcast(y, x, (8, 1), (8, 8))),
        ("bad-parameter", "multiple of 8, and it is 7", lambda y, x, t: adv.broadcast(y, x, (8, 7), (1, 7))),
        ("bad-parameter", "along axis 0", lambda y, x, t: adv.broadcast(y, x, (8, 8), (8, 1), axis=0)),
        ("bad-parameter", "two shapes", lambda y, x, t: adv.broadcast(y, x, 64, 1)),
        ("no-scratch", "512 bytes", lambda y, x, t: adv.broadcast(y, x, (8, 7), (8, 1), t)),
        ("overlap", "outputs", lambda y, x, t: adv.broadcast(y, y, (8, 8), (8, 1))),
        ("buffer-overrun", "adv.broadcast", lambda y, x, t: adv.broadcast(y, x, (9, 8), (1, 8))),
        ("bad-parameter", "9 on the right", lambda y, x, t: adv.pad(y, x, asc.PadParams(0, 9), RAGGED)),
        ("bad-parameter", "1 columns on the left", lambda y, x, t: adv.pad(y, x, asc.PadParams(1, 1), WHOLE)),
        ("misaligned", "3 x 7", lambda y, x, t: adv.pad(y, x, ONE, tiling.pad((3, 7), (3, 7), 1024, 4))),
        ("bad-tiling", "no scratch", lambda y, x, t: adv.pad(y, x, ONE, tiling.pad((8, 7), (8, 7), 0, 4))),
        ("no-scratch", "1,024 bytes", lambda y, x, t: adv.pad(y, x, ONE, RAGGED, t)),
        ("bad-parameter", "ignores its left_pad", lambda y, x, t: adv.unpad(y, x, asc.UnPadParams(1, 1), BACK)),
        ("misaligned", "28 bytes", lambda y, x, t: adv.unpad(y, x, ONE, tiling.unpad((8, 7), 0, 4))),
    ],
)
def test_a_mistake_gets_one_finding(code, words, body):
    run, _ = in_ub(body, floats(64), floats(64), np.zeros(64, np.uint8))
    assert codes(run) == [code] and words in run.findings[0].message, run
