"""`kernels.softmax` and the SoftMax family, against NumPy."""

import numpy as np
import pytest
from helpers import codes, floats, in_ub

import ascendlab as asc
from ascendlab import kernels, tiling

adv, Shape, EMPTY = asc.adv, asc.SoftMaxShapeInfo, asc.adv.SoftmaxTiling()
F32, F16 = np.float32, np.float16
SHAPES = [(1, 16, 1), (13, 32, 27), (40, 128, 128), (3, 400, 390), (2, 2112, 2101), (300, 16, 16)]
PACKED = asc.SoftmaxConfig(mode=asc.SoftmaxMode.SOFTMAX_OUTPUT_WITHOUT_BRC)


def close(actual, expected, dtype=None):
    tolerance = 2e-3 if (dtype or actual.dtype) == F16 else 2e-5
    np.testing.assert_allclose(actual, np.broadcast_to(expected, actual.shape), rtol=tolerance, atol=tolerance / 20)


def blocks(rows, dtype, values=0):
    return np.zeros((rows, 32 // np.dtype(dtype).itemsize), dtype) + np.asarray(values, dtype)


def clean(body, *arrays):
    run, results = in_ub(body, *arrays, auto_sync=False)
    assert not run.findings, run
    return run.trace.cores[0].calls[-1].passes, results


def room(nbytes):
    return np.zeros(nbytes, np.uint8)


def parts(x):
    top = x.astype(float).max(1, keepdims=True)
    return np.exp(x - top), np.exp(x - top).sum(1, keepdims=True), top


@pytest.mark.parametrize("dtype", [F32, F16])
@pytest.mark.parametrize(
    "shape, tuning",
    [
        ((1,), {}), ((5000, 1), {"cores": 1}), ((3, 5, 7), {"cores": 4}), ((70, 333), {"cores": 3, "buffers": 1}),
        ((3, 9001), {}), ((2, 200_003), {}), ((5, 1001), {"cores": 2, "tile": 100}), ((4, 97), {"tile": 96}),
    ],
)  # fmt: skip
def test_the_operator(shape, tuning, dtype):
    x = (4 * floats(shape)).astype(dtype)
    run = kernels.softmax.run(x, **tuning)
    assert not run.findings and run.outputs["y"].dtype == dtype
    np.testing.assert_allclose(run.outputs["y"], kernels.softmax.expected(x)["y"], 1e-3 if dtype is F16 else 1e-5, 1e-7)


def test_each_piece_of_a_long_row_keeps_its_number_on_the_timeline():
    core = kernels.softmax.run(floats((1, 256)).astype(F16), tile=64).trace.cores[0]
    assert [tile for row, tile in zip(core.rows, core.tiles) if row.gm] == [0, 1, 2, 3, 4, 4, 5, 5, 6, 6, 7, 7]


@pytest.mark.parametrize("dtype", [F32, F16])
@pytest.mark.parametrize("tile", [None, 64])
def test_the_operator_on_masked_and_huge_values(tile, dtype):
    x, huge = floats((8, 201)).astype(dtype), np.finfo(dtype).max
    x[0, :150], x[1, 1:], x[2], x[3], x[4, ::2], x[4, 1::2], x[5, 200] = (
        -np.inf,
        -np.inf,
        -huge,
        huge,
        huge,
        -huge,
        9999,
    )
    for rows in (x[2:6], x):
        x[6], x[7, 100] = -np.inf, np.nan
        run = kernels.softmax.run(rows, tile=tile, cores=2)
        assert not run.findings
        close(run.outputs["y"], kernels.softmax.expected(rows)["y"])


@pytest.mark.parametrize("dtype, sums", [(F32, F32), (F16, F16), (F16, F32)])
@pytest.mark.parametrize("m, k, true_k", SHAPES)
def test_softmax_and_its_kin_in_the_least_scratch_and_the_most(m, k, true_k, dtype, sums):
    x, shape, stat = (3 * floats((m, k))).astype(dtype), Shape(m, k, m, true_k), blocks(m, sums)
    powers, total, top = parts(x[:, :true_k])
    for nbytes in tiling.softmax_tmp_size((m, k), x.itemsize):
        t = tiling.softmax((m, k), x.itemsize, nbytes)

        def both(y, again, s, mx, src, tmp, t=t):
            adv.softmax(y, s, mx, src, t, tmp, shape_info=shape)
            adv.simple_softmax(again, s, mx, src, t, tmp, shape_info=shape)

        passes, (y, again, s, mx, *_) = clean(both, x, x, stat, stat, x, room(nbytes))
        assert passes == t.range_m + bool(t.tail_m)
        close(y[:, :true_k], powers / total), close(again[:, :true_k], powers / total), close(s, total), close(mx, top)
    _, (y, *_) = clean(lambda *each: adv.log_softmax(*each, EMPTY, shape_info=shape), x, stat, stat, x)
    np.testing.assert_allclose(y[:, :true_k], np.log10(powers / total), 2e-3 if dtype is F16 else 1e-5, 1e-6)


@pytest.mark.parametrize("dtype, sums", [(F32, F32), (F16, F16), (F16, F32)])
@pytest.mark.parametrize("m, k, true_k", SHAPES[:5])
@pytest.mark.parametrize("packed", [False, True])
def test_two_flash_pieces_make_one_softmax(m, k, true_k, dtype, sums, packed):
    a, b = ((3 * floats((m, k), seed)).astype(dtype) for seed in (0, 1))
    sizes = a.itemsize, np.dtype(sums).itemsize
    nbytes = tiling.softmax_flash_v2_tmp_size((m, k), *sizes, packed=packed).min_value
    t = tiling.softmax_flash_v2((m, k), *sizes, nbytes, packed=packed)
    options = {"shape_info": Shape(m, k, m, true_k), "config": PACKED if packed else asc.SoftmaxConfig()}
    stat, factor = (np.zeros((m, 1), each) if packed else blocks(m, each) for each in (sums, dtype))

    def body(a, b, s, mx, own, f, tmp):
        adv.softmax_flash_v2(a, s, mx, a, f, s, mx, t, tmp, **options)
        adv.softmax_flash_v2(b, s, mx, b, f, s, mx, t, tmp, True, reduce_max=own if packed else None, **options)

    _, (first, second, s, mx, own, f, _) = clean(body, a, b, stat, stat, stat, factor, room(nbytes))
    powers, total, top = parts(np.hstack([a[:, :true_k], b[:, :true_k]]))
    close(np.hstack([first[:, :true_k] * f[:, :1], second[:, :true_k]]), powers), close(s, total), close(mx, top)
    close(own, parts(b[:, :true_k])[2] * packed)


@pytest.mark.parametrize("dtype, sums", [(F32, F32), (F16, F16), (F16, F32)])
@pytest.mark.parametrize("m, k, true_k", SHAPES[:4])
def test_the_first_flash_form_divides_as_it_goes(m, k, true_k, dtype, sums):
    a, b = ((3 * floats((m, k), seed)).astype(dtype) for seed in (0, 1))
    nbytes = max(tiling.softmax_flash_tmp_size((m, k), a.itemsize, each).min_value for each in (False, True))
    t, shape = tiling.softmax_flash((m, k), a.itemsize, nbytes, True), Shape(m, k, m, true_k)

    def body(a, b, s, mx, f, tmp):
        for x in (a, b):
            adv.softmax_flash(x, s, mx, x, f, s, mx, t, tmp, is_update=x is b, shape_info=shape)

    _, (first, second, s, mx, f, _) = clean(body, a, b, *[blocks(m, sums)] * 2, blocks(m, dtype), room(nbytes))
    powers, total, top = parts(np.hstack([a[:, :true_k], b[:, :true_k]]))
    (
        close(np.hstack([first[:, :true_k] * f[:, :1], second[:, :true_k]]), powers / total),
        close(s, total),
        close(mx, top),
    )


@pytest.mark.parametrize("k, update", [(512, False), (512, True), (704, True)])
def test_flash_v3(k, update):
    x, old, gain = floats((16, k)).astype(F16), [floats((16, 1), seed) ** 2 for seed in (1, 2, 3)], 15
    wide, (old_mean, old_sum, old_max) = x.astype(float), old
    partial = wide[:, :512].reshape(16, 64, 8).sum(2) + wide[:, 512:].reshape(16, -1, 64).sum(1)
    eighths, own = partial.reshape(16, 8, 8).sum(2) * 8 / k, wide.mean(1, keepdims=True)
    mean = (own + 2 * old_mean) / 3 if update else own
    moved, earlier = wide + gain * (np.repeat(eighths, k // 8, 1) - mean), old_max + gain * (old_mean - mean)
    top = np.maximum(moved.max(1, keepdims=True), earlier if update else -np.inf)
    powers, factor = np.exp(moved - top), np.exp(earlier - top) * update
    nbytes = 5 * tiling.softmax_flash_v3_tmp_size((16, k), 2, 4).min_value
    t, params = tiling.softmax_flash_v3((16, k), 2, 4, nbytes), asc.SoftMaxParams(16, k, 16, k, 3)
    passes, (y, f, _, *stats) = clean(
        lambda y, f, tmp, *s: adv.softmax_flash_v3(y, *s, y, f, *s, t, params, tmp, update),
        x, blocks(16, F16), room(nbytes), *(blocks(16, F32, each) for each in old),
    )  # fmt: skip
    assert passes == 4
    for actual, wanted in zip((y, f, *stats), (powers, factor, mean, factor * old_sum + powers.sum(1)[:, None], top)):
        close(actual, wanted, F16)


@pytest.mark.parametrize("dtype", [F32, F16])
@pytest.mark.parametrize("m, k, true_k", SHAPES)
def test_gradients(m, k, true_k, dtype):
    grad, y, shape = floats((m, k)).astype(dtype), (floats((m, k), 1) ** 2 / k).astype(dtype), Shape(m, k, m, true_k)
    total = (grad.astype(float) * y)[:, :true_k].sum(1, keepdims=True)
    for front, call in ((False, adv.softmax_grad), (True, adv.softmax_grad_front)):
        nbytes = 3 * tiling.softmax_grad_tmp_size((m, k), y.itemsize, front).min_value
        t = tiling.softmax_grad((m, k), y.itemsize, nbytes, front)

        def body(g, s, tmp, call=call, t=t):
            call(s, g, s, t, tmp, shape_info=shape)

        _, (_, out, _) = clean(body, grad, y, room(nbytes))
        close(out.reshape(-1, 32 // y.itemsize)[:m] if front else out, total if front else (grad - total) * y)


@pytest.mark.parametrize("dtype, bits", [(F32, 0xFF800000), (F16, 0xFC00)])
def test_adjust_fills_the_rows_with_that_maximum(dtype, bits):
    answers = []

    def body(y, mx):
        answers.extend(adv.adjust_softmax_res(y, mx, each, 5, Shape(3, 16, 3, 16)) for each in (bits, 1))

    _, (y, _) = clean(body, np.ones((3, 16), F32), blocks(3, dtype, [[0], [-np.inf], [2]]))
    assert answers == [True, False] and y.tolist() == [[1] * 16, [5] * 16, [1] * 16]


def test_the_shape_may_travel_with_the_source_and_a_wrong_tiling_is_followed():
    x, t = floats((6, 16)), tiling.softmax((6, 16), 4, 1500)
    t.tail_m = 0

    def body(y, src):
        src.set_shape_info(asc.ShapeInfo([2, 3, 16], [2, 3, 10]))
        adv.softmax(y, None, None, src, t)

    _, (y, _) = clean(body, 0 * x, x)
    assert np.allclose(y[:, :10].sum(1), [1, 1, 1, 1, 0, 0])


S, WIDE, ODD = Shape(8, 64, 8, 64), Shape(8, 64, 8, 70), Shape(8, 9, 8, 9)
TRUSTING = asc.SoftmaxConfig(is_check_tiling=False)


@pytest.mark.parametrize(
    "code, words, body",
    [
        ("bad-parameter", "not told the shape", lambda x, s, m, t: adv.softmax(x, s, m, x, EMPTY)),
        ("bad-parameter", "70 of a row's 64", lambda x, s, m, t: adv.softmax(x, s, m, x, EMPTY, shape_info=WIDE)),
        ("misaligned", "whole 32-byte", lambda x, s, m, t: adv.softmax(x, s, m, x, EMPTY, shape_info=ODD)),
        ("no-scratch", "288 bytes", lambda x, s, m, t: adv.softmax(x, s, m, x, EMPTY, t, shape_info=S)),
        ("buffer-overrun", "adv.softmax", lambda x, s, m, t: adv.softmax(x, s[8:], m, x, EMPTY, shape_info=S)),
        ("overlap", "outputs", lambda x, s, m, t: adv.softmax(x, s, s, x, EMPTY, shape_info=S)),
        ("overlap", "outputs", lambda x, s, m, t: adv.log_softmax(x, s, m, x, EMPTY, shape_info=S)),
        (
            "bad-dtype", "one type",
            lambda x, s, m, t: adv.softmax(x, s.reinterpret_cast(asc.half), m, x, EMPTY, shape_info=S),
        ),
        (
            "bad-parameter", "basic block",
            lambda x, s, m, t: adv.softmax(x, s, m, x, EMPTY, None, False, True, shape_info=Shape(8, 32, 8, 32)),
        ),
        (
            "bad-tiling", "is empty",
            lambda x, s, m, t: adv.softmax_flash_v2(x, s, m, x, s, s, m, EMPTY, shape_info=S, config=TRUSTING),
        ),
    ],
)  # fmt: skip
def test_a_mistake_gets_one_finding(code, words, body):
    run, _ = in_ub(body, floats((8, 64)), blocks(8, F32), blocks(8, F32), room(64))
    assert codes(run) == [code] and words in run.findings[0].message


def test_nz_is_refused_by_name():
    with pytest.raises(asc.NotModelledError, match="NZ format"):
        in_ub(lambda x: adv.softmax(x, None, None, x, EMPTY, data_format_nz=True), floats(256))
