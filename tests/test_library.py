import math

import numpy as np
import pytest
from helpers import codes, floats, in_ub

import ascendlab as asc
from ascendlab import tiling

FUNCTIONS = {
    "cos": math.cos, "tanh": math.tanh, "sinh": math.sinh, "erf": math.erf, "log": math.log,
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "gelu": lambda x: x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
}  # fmt: skip


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("auto_sync", [True, False])
def test_functions_in_one_pass_and_in_many(name, dtype, auto_sync):
    x = np.linspace(0.01 if name == "log" else -9, 9, 1000).astype(dtype)
    tolerance, results = 3e-3 if dtype is np.float16 else 2e-6, []
    for size in tiling.function_tmp_size(name, 1024, x.itemsize):
        scratch = np.zeros(max(size, 32), np.uint8)
        run, (y, *_) = in_ub(lambda d, s, t: getattr(asc.adv, name)(d, s, 1000, t), x, x, scratch, auto_sync=auto_sync)
        assert not run.findings
        np.testing.assert_allclose(y, [FUNCTIONS[name](float(each)) for each in x], rtol=tolerance, atol=tolerance)
        results.append((y.tolist(), run.trace.cores[0].calls[0].passes))
    assert results[0][0] == results[1][0] and results[1][1] == 1 and (results[0][1] > 1 or name == "log")


@pytest.mark.parametrize("dtype, instructions", [(np.float32, 34), (np.float16, 36)])
def test_cos_is_the_documented_recipe(dtype, instructions):
    x = (floats(64) * 15000).astype(dtype)
    run, (y, _) = in_ub(asc.adv.cos, x, x)
    assert sum(row.op.kind == "vector" for row in run.trace.cores[0].rows) == instructions
    assert np.abs(y - np.cos(x.astype(float))).max() < (3e-7 if dtype is np.float32 else 5e-4)


def test_cos_may_reuse_its_source_but_not_overlap_it():
    x = floats(64)
    run, (y, source, _) = in_ub(lambda d, s, t: asc.adv.cos(d, s, 64, t, True), x, x, np.zeros(256, np.uint8))
    assert not run.findings and np.allclose(y, np.cos(x), atol=1e-6) and (source != x).any()
    assert codes(in_ub(lambda t: asc.adv.cos(t, t, 64), x)[0]) == ["overlap"]


def layernorm(x, t, calls=1, **options):
    rows, h = x.shape

    def body(*tensors):
        for _ in range(calls):
            asc.duplicate(tensors[0], 0, x.size)
            asc.adv.layernorm(*tensors, 1e-4, t, **options)

    per_row = np.zeros(rows, x.dtype)
    run, (y, mean, variance, *_) = in_ub(body, x, per_row, per_row, x, np.full(h, 2, x.dtype), np.ones(h, x.dtype))
    assert not run.findings
    return y, mean, variance


@pytest.mark.parametrize("dtype, reuse", [(np.float32, False), (np.float32, True), (np.float16, False)])
@pytest.mark.parametrize("rows, h, stack", [(13, 16, 1200), (300, 16, 70_000), (5, 208, 9000), (2, 2064, 60_000)])
def test_layernorm(dtype, reuse, rows, h, stack):
    x = (floats((rows, h)) + 1).astype(dtype)
    y, mean, variance = layernorm(x, tiling.layernorm((1, rows, h, h), stack, x.itemsize, reuse), is_reuse_source=reuse)
    wide = x.astype(float)
    assert asc.compare(mean, wide.mean(1)).ok and asc.compare(variance, wide.var(1)).ok
    assert asc.compare(y, (wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + 1e-4) * 2 + 1).ok


def test_layernorm_has_the_librarys_flaws():
    x = np.zeros((4, 16), np.float32)
    x[:, :10] = floats((4, 10)) + 3
    _, mean, variance = layernorm(x, tiling.layernorm((1, 4, 16, 10), 9000, 4))
    assert np.allclose(mean, x[:, :10].mean(1)) and np.allclose(variance, x[:, :10].var(1) + mean**2 * 6 / 10)
    t = tiling.layernorm((1, 4, 16, 16), 600, 4)
    y, _, _ = layernorm(x, t, calls=2)
    assert t.bs_cur_length == 1 and y.any(axis=1).tolist() == [True, False, False, True]


def test_rmsnorm_follows_its_tiling_even_when_that_is_wrong():
    x, gamma = floats((6, 24)), floats(24, 1)
    t = asc.adv.RmsNormTiling(**vars(tiling.rmsnorm((1, 6, 24), (1, 6, 20), 420, 4)))
    expected = x / np.sqrt((x[:, :20] ** 2).mean(1, keepdims=True) + 1e-6) * gamma
    run, (y, *_) = in_ub(lambda *tensors: asc.adv.rmsnorm(*tensors, 1e-6, t), 0 * x, x, gamma)
    assert not run.findings and asc.compare(y, expected).ok and run.trace.cores[0].calls[0].passes == 2
    t.tail_bs_length = 0
    _, (y, *_) = in_ub(lambda *tensors: asc.adv.rmsnorm(*tensors, 1e-6, t), 0 * x, x, gamma)
    assert not y[4:].any()
    run, _ = in_ub(
        lambda *tensors: asc.adv.rmsnorm(*tensors[:3], 1e-6, t, tensors[3]), x, x, gamma, np.zeros(64, np.uint8)
    )
    assert codes(run) == ["no-scratch"]
