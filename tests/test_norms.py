"""The norms beyond LayerNorm and RmsNorm, against NumPy, in the least scratch and in the most."""

from dataclasses import astuple

import numpy as np
import pytest
from helpers import ROOT, codes, floats, in_ub, needs_compiler

import ascendlab as asc
from ascendlab import cpp, tiling

adv, EPS = asc.adv, 1e-3
F32, F16 = np.float32, np.float16
both_types = pytest.mark.parametrize("dtype", [F32, F16])
with_reuse = pytest.mark.parametrize("dtype, reuse", [(F32, False), (F32, True), (F16, False)])
SHAPES = [(1, 16, 9), (13, 32, 27), (19, 144, 144), (2, 1040, 1033), (270, 16, 16)]


def close(actual, expected, dtype=None):
    tolerance = 2e-3 if (dtype or actual.dtype) == F16 else 5e-5
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def clean(body, *arrays):
    run, results = in_ub(body, *arrays, auto_sync=False)
    assert not run.findings, run
    return results


def room(nbytes):
    return np.zeros(nbytes, np.uint8)


def padded(shape, true_length, dtype, seed=0):
    """Rows that end in zeros, and their real part in float64."""
    x = (floats(shape, seed) + 0.5).astype(dtype)
    x[..., true_length:] = 0
    return x, x[..., :true_length].astype(float)


def normal(x, axis=-1):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + EPS)


@with_reuse
@pytest.mark.parametrize("m, h, true_h", SHAPES)
def test_deepnorm(m, h, true_h, dtype, reuse):
    (x, X), (gx, G), (beta, B), (gamma, W) = (
        padded(shape, true_h, dtype, seed) for seed, shape in enumerate([(m, h), (m, h), h, h])
    )
    mixed, stat = 0.75 * X + G, np.zeros(m, dtype)
    for nbytes in tiling.deepnorm_tmp_size((1, m, h), x.itemsize, reuse):
        t = tiling.deepnorm((1, m, h), (1, m, true_h), nbytes, x.itemsize, reuse)
        _, y, mean, variance, after, *_ = clean(
            lambda tmp, *each, t=t: adv.deepnorm(*each, 0.75, EPS, t, tmp, reuse),
            room(nbytes), x, stat, stat, x, gx, beta, gamma,
        )  # fmt: skip
        close(y[:, :true_h], normal(mixed) * W + B), close(mean, mixed.mean(1)), close(variance, mixed.var(1))
        assert np.array_equal(after, x) != reuse


@pytest.mark.parametrize("dtype, weights", [(F32, F32), (F16, F16), (F16, F32)])
@pytest.mark.parametrize("m, h, r", [(1, 16, 9), (13, 32, 27), (19, 144, 144), (2, 1040, 1033), (270, 16, 16)])
def test_the_rstd_form_and_normalize(m, h, r, dtype, weights):
    (x, X), (gamma, W), (beta, B) = padded((m, h), r, dtype), padded(h, r, weights, 1), padded(h, r, weights, 2)
    x[:, r:], stat, para = 99, np.zeros(m, F32), asc.LayerNormPara(m, r, h)
    for nbytes in tiling.layernorm_v2_tmp_size((m, r), x.itemsize):
        t = tiling.layernorm_v2((m, r), nbytes, x.itemsize)
        _, y, mean, rstd, *_ = clean(
            lambda tmp, *each, t=t: adv.layernorm_v2(*each, EPS, para, t, tmp),
            room(nbytes),
            x,
            stat,
            stat,
            x,
            gamma,
            beta,
        )
        close(y[:, :r], normal(X) * W + B), close(mean, X.mean(1)), close(rstd, (X.var(1) + EPS) ** -0.5)
    for nbytes, bare in zip(tiling.normalize_tmp_size((m, r), gamma.itemsize, x.itemsize), (False, True)):
        config = asc.NormalizeConfig(is_no_beta=bare, is_no_gamma=not bare)
        _, y, again, *_ = clean(
            lambda tmp, *each, config=config: adv.normalize(*each, EPS, asc.NormalizePara(m, r, h), tmp, config=config),
            room(nbytes), x, stat, mean, X.var(1).astype(F32), x, gamma, beta,
        )  # fmt: skip
        close(y[:, :r], normal(X) * W if bare else normal(X) + B), close(again, rstd)


@with_reuse
@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize("pieces, length, last", [(1, 16, 16), (4, 208, 208), (3, 208, 75), (5, 32, 1)])
def test_welford_gives_the_moments_of_a_row_in_pieces(pieces, length, last, counted, dtype, reuse):
    x, total = (floats((pieces, length)) + 3).astype(dtype), (pieces - 1) * length + last
    row, zeros = x.ravel()[:total].astype(float), np.zeros(length, F32)
    final = asc.WelfordFinalizePara(pieces, length, pieces, last, pieces - 1, length - last, 1 / length, 1 / total)
    sizes = (
        tiling.welford_update_tmp_size((1, length), x.itemsize, 4, reuse),
        tiling.welford_finalize_tmp_size([length]),
    )

    def body(mean, variance, means, squares, x, counts, first, second, *spare):
        for n in range(pieces):
            para = asc.WelfordUpdateParam(1, length, length if n + 1 < pieces else last, 1 / (n + 1))
            old, means, squares = (means, squares), *(spare if reuse else (means, squares))
            adv.welford_update(means, squares, *old, x[n * length], para, first, reuse, asc.WelfordUpdateConfig(True))
            spare = old
        adv.welford_finalize(mean, variance, means, squares, final, counts if counted else None, second)

    counts = np.where(np.arange(length) < last, pieces, pieces - 1).astype(np.int32)
    for nbytes in zip(*sizes):
        mean, variance, *_ = clean(
            body, zeros[:8], zeros[:8], zeros, zeros, x, counts, *map(room, nbytes), zeros, zeros
        )
        close(mean[0], row.mean()), close(variance[0], row.var())


def test_a_welford_update_rounds_as_its_formula_does():
    x, mean, squares, n = floats(64), 6e4 * floats(64, 1), floats(64, 2) ** 2, F32(1 / 3)
    para, new = asc.WelfordUpdateParam(1, 64, 64, float(n)), mean + (x - mean) * n
    results = clean(lambda *each: adv.welford_update(*each, para), x, x, mean, squares, x)
    assert np.array_equal(results[:2], [new, squares + (x - mean) * (x - new)])


@with_reuse
@pytest.mark.parametrize("m, h, true_h", [(2, 16, 9), (13, 32, 27), (70, 16, 16), (9, 80, 80)])
def test_the_gradients(m, h, true_h, dtype, reuse):
    (x, X), (dy, D), (gamma, W) = (padded(shape, true_h, dtype, seed) for seed, shape in enumerate([(m, h), (m, h), h]))
    mean, variance, shape = X.mean(1).astype(dtype), X.var(1).astype(dtype), (1, m, h, true_h)
    centred, rstd = X - mean[:, None], (variance[:, None].astype(float) + EPS) ** -0.5
    by_variance = (-0.5 * D * W * centred * rstd**3).sum(1, keepdims=True)
    with_padding = (x.astype(float) - mean[:, None]).sum(1, keepdims=True)
    by_mean = -(D * W * rstd).sum(1, keepdims=True) - 2 * by_variance * with_padding / true_h
    for nbytes in tiling.layernorm_grad_tmp_size(shape, x.itemsize, reuse):
        t = tiling.layernorm_grad(shape, nbytes, x.itemsize, reuse)
        _, dx, unit, *_ = clean(
            lambda tmp, *each, t=t: adv.layernorm_grad(*each, EPS, t, tmp, reuse),
            room(nbytes), x, x, dy, x, variance, mean, gamma,
        )  # fmt: skip
        close(dx[:, :true_h], D * W * rstd + (2 * by_variance * centred + by_mean) / true_h)
        close(unit[:, :true_h], centred * rstd)
    for nbytes in tiling.layernorm_grad_beta_tmp_size(shape, x.itemsize):
        t = tiling.layernorm_grad_beta(shape, nbytes, x.itemsize)
        _, by_gamma, by_beta, *_ = clean(
            lambda tmp, *each, t=t: adv.layernorm_grad_beta(*each, t, tmp), room(nbytes), gamma, gamma, unit, dy
        )
        close(by_gamma[:true_h], (D * unit[:, :true_h]).sum(0)), close(by_beta[:true_h], D.sum(0))


@both_types
@pytest.mark.parametrize("b, s, h, basic", [(2, 1, 16, False), (5, 7, 16, False), (8, 3, 64, True), (33, 2, 24, False)])
def test_batchnorm(b, s, h, basic, dtype):
    (x, X), (gamma, W), (beta, B) = padded((b, s * h), s * h, dtype), padded(b, b, dtype, 1), padded(b, b, dtype, 2)
    for nbytes in tiling.batchnorm_tmp_size((b, s, h), (b, s, h), x.itemsize, basic_block=basic):
        t = tiling.batchnorm((b, s, h), (b, s, h), nbytes, x.itemsize, basic_block=basic)
        _, y, mean, variance, *_ = clean(
            lambda tmp, *each, t=t: adv.batchnorm(*each, EPS, t, tmp, False, basic),
            room(nbytes), x, x[0], x[0], x, gamma, beta,
        )  # fmt: skip
        close(y, normal(X, 0) * W[:, None] + B[:, None]), close(mean, X.mean(0)), close(variance, X.var(0))


@with_reuse
@pytest.mark.parametrize("n, c, h, w, groups", [(1, 1, 1, 3, 1), (2, 6, 3, 5, 3), (5, 4, 4, 4, 2), (1, 8, 19, 17, 1)])
def test_groupnorm(n, c, h, w, groups, dtype, reuse):
    size, stat = np.dtype(dtype).itemsize, np.zeros(n * groups, dtype)
    x, X = padded((n, c, -(-h * w * size // 32) * 32 // size), h * w, dtype)
    (gamma, W), (beta, B), grouped = padded(c, c, dtype, 1), padded(c, c, dtype, 2), X.reshape(n * groups, -1)
    for nbytes in tiling.groupnorm_tmp_size((n, c, h, w), size, groups, reuse):
        t = tiling.groupnorm((n, c, h, w), nbytes, size, groups, reuse)
        _, y, mean, variance, *_ = clean(
            lambda tmp, *each, t=t: adv.groupnorm(*each, EPS, t, tmp, reuse),
            room(nbytes),
            x,
            stat,
            stat,
            x,
            gamma,
            beta,
        )
        close(y[..., : h * w], normal(grouped).reshape(X.shape) * W[:, None] + B[:, None])
        close(mean, grouped.mean(1)), close(variance, grouped.var(1))


def test_a_tail_spoils_the_tiling_for_a_second_call():
    x, stat = floats((7, 24)), np.zeros(24, F32)
    rows, columns = tiling.layernorm_v2((7, 24), 608, 4), tiling.batchnorm((7, 1, 24), (7, 1, 24), 1344, 4)
    for call, done in (
        (lambda *each: adv.layernorm_v2(*each, EPS, asc.LayerNormPara(7, 24, 24), rows), [0, 3, 6]),
        (lambda *each: adv.batchnorm(*each, EPS, columns), [*range(8), *range(16, 24)]),
    ):
        first, second = (clean(call, x, stat, stat, x, stat, stat)[1] for _ in range(2))
        assert first[:7].all() and list(second.nonzero()[0]) == done


PARA, SHAPE = asc.LayerNormPara(8, 16, 16), (1, 8, 16)
DEEP, GROUP = tiling.deepnorm(SHAPE, SHAPE, 2048, 4), tiling.groupnorm((1, 8, 4, 4), 2048, 4, 8)
RSTD, VARIANCE = tiling.layernorm_v2((8, 16), 2048, 4), asc.LayerNormConfig(is_output_rstd=False)
PIECE, NO_TAIL = asc.WelfordUpdateParam(1, 16, 16, 1.0), asc.WelfordFinalizePara(2, 16, 2, 8, 0, 8)


@pytest.mark.parametrize(
    "code, words, body",
    [
        ("no-scratch", "2,048 bytes", lambda y, m, v, x, t: adv.deepnorm(y, m, v, x, x, x, x, 1, EPS, DEEP, t)),
        ("overlap", "outputs", lambda y, m, v, x, t: adv.deepnorm(x, m, v, x, y, y, y, 1, EPS, DEEP)),
        ("buffer-overrun", "groupnorm", lambda y, m, v, x, t: adv.groupnorm(y[8:], m, v, x, x, x, EPS, GROUP)),
        ("bad-parameter", "no field n", lambda y, m, v, x, t: adv.groupnorm(y, m, v, x, x, x, EPS, DEEP)),
        ("bad-parameter", "empty", lambda y, m, v, x, t: adv.batchnorm(y, m, v, x, x, x, 0, tiling.BatchNormTiling())),
        ("bad-dtype", "normalize", lambda y, m, v, x, t: adv.normalize(y, t, m, v, x, x, x, EPS, PARA)),
        ("misaligned", "36 bytes", lambda y, m, v, x, t: adv.normalize(y, m, v, v, x, x, x, 0, type(PARA)(8, 9, 9))),
        (
            "bad-parameter", "variance",
            lambda y, m, v, x, t: adv.layernorm_v2(y, m, v, x, x, x, EPS, PARA, RSTD, config=VARIANCE),
        ),
        ("bad-parameter", "Config", lambda y, m, v, x, t: adv.welford_update(y, v, x, x, x, PIECE, config=True)),
        ("overlap", "outputs", lambda y, m, v, x, t: adv.welford_update(y, v, m, v, x, PIECE)),
        ("bad-parameter", "tail_count=0", lambda y, m, v, x, t: adv.welford_finalize(m, v, x, y, NO_TAIL)),
    ],
)  # fmt: skip
def test_a_mistake_gets_one_finding(code, words, body):
    run, _ = in_ub(body, floats(128), floats(16), floats(16) ** 2, floats(128), room(64))
    assert codes(run) == [code] and words in run.findings[0].message, run


@pytest.mark.parametrize(
    "words, rule, arguments",
    [
        ("2,040", tiling.deepnorm, ((1, 1, 2048), (1, 1, 2048), 10**5, 4)),
        ("no padding", tiling.deepnorm, ((1, 8, 64), (1, 8, 60), 10**5, 4, False, True)),
        ("equal groups", tiling.groupnorm, ((1, 6, 4, 4), 10**5, 4, 4)),
        ("at least 1,024 bytes", tiling.layernorm_grad_beta, ((1, 8, 64, 64), 1023, 2)),
        ("whole 32-byte blocks", tiling.batchnorm, ((4, 3, 3), (4, 3, 3), 10**5, 4)),
        ("compute_rstd", tiling.layernorm_v2, ((4, 8), 10**5, 4, False, False)),
        ("rank 1", tiling.welford_finalize_tmp_size, ((1, 64),)),
    ],
)
def test_the_host_names_the_rule(words, rule, arguments):
    with pytest.raises(tiling.TilingError, match=words):
        rule(*arguments)


@pytest.mark.parametrize(
    "made, fields",
    [
        (
            tiling.deepnorm((2, 12, 64), (2, 12, 64), 9000, 2, False, True),
            [2, 12, 64, 64, 1536, 24, 3, 0, 24, 24, 24, 2250, 512, 48, 560, 1072, 3, 512, 0, 1536, 8, 0, 24, 512, 8, 1 /
             64],
        ),
        (
            tiling.layernorm_grad((3, 7, 32, 30), 7000, 4, True),
            [7000, 3, 7, 32, 30, 512, 16, 1, 160, 5, 0, 512, 512, 512, 1024, 512, 0, 512, 0, 512, 1536, 512, 0, 512, 0,
             512, 0, 512, 1023969417, 1032358025],
        ),
        (
            tiling.layernorm_grad_beta((3, 7, 32, 30), 1500, 2),
            [375, 3, 7, 32, 30, 672, 21, 128, 2, 5, 32, 640, 1, 128, 4, 0, 32, 64, 192, 0],
        ),
        (
            tiling.batchnorm((5, 7, 16), (5, 7, 16), 3000, 2),
            [5, 112, 0, 112, 750, 160, 224, 384, 544, 3, 80, 96, 16, 96, 160, 32, 1 / 5, 4, 4, 7],
        ),
        (
            tiling.groupnorm((40, 14, 3, 3), 60000, 4, 2),
            [40, 14, 9, 2, 7, 16, 112, 8960, 80, 3, 0, 80, 80, 80, 15000, 4928, 0, 4928, 9856, 1, 4928, 4032, 4928, 44,
             36, 44, 4928, 44, 1 / 63, 1],
        ),
        (
            tiling.layernorm_v2((21, 30), 1500, 4),
            [21, 30, 0, 0, 0, 0, 672, 21, 2, 0, 24, 375, 160, 24, 184, 0, 4, 160, 32, 640, 5, 1, 20, 160, 5, 1 / 30],
        ),
        (
            tiling.pad((300, 37), (300, 37), 2048, 4),
            [300, 37, 37, 29, 4, 255, 1, 45, 9435, 9464, 2, 32, 256, 32, 1, 5, 8, 32, 346, 28, 254, 0, 4, 0, 3, 0],
        ),
        (
            tiling.unpad((300, 48), 3072, 2),
            [300, 48, 3, 48, 768, 48, 1, 48],
        ),
    ],
)  # fmt: skip
def test_a_tiling_has_the_numbers_of_huaweis_host_code(made, fields):
    assert astuple(made) == tuple(each if isinstance(each, int) else F32(each) for each in fields)


@needs_compiler
def test_the_calls_over_rows_from_cpp():
    x, y = floats((8, 16)), np.zeros((12, 8, 16), F32)
    run = cpp.load((ROOT / "tests/programs/library_rows.asc").read_text()).library_rows[1](x, y)
    assert not run.findings, run
    gamma, beta, mixed = x[0], x[1], 0.5 * x + y[0]
    unit = (x - x.mean(1, keepdims=True)) / np.sqrt(mixed.var(1, keepdims=True) + EPS)
    close(y[0], normal(x, 0) * gamma[:8, None] + beta[:8, None])
    close(y[1], normal(x.reshape(2, 64)).reshape(8, 16) * gamma[:8, None] + beta[:8, None])
    close(y[2], normal(mixed) * gamma + beta), close(y[3], normal(x) * gamma + beta)
    close(y[4], unit * gamma), close(y[5], unit), close(y[6, :2], [(x * unit).sum(0), x.sum(0)])
    close(y[7, 0, ::8], [x.mean(), x.var()])
    close(y[8], np.exp(x) / np.exp(x).sum(1, keepdims=True)), close(y[9], y[8] / 2)
    assert (y[10] == x[0, :8, None]).all()
    wider = np.pad(x.ravel()[:104].reshape(8, 13), [(0, 0), (1, 1)], constant_values=-3)
    assert np.array_equal(y[11].ravel()[:120], wider.ravel())
