import numpy as np
import pytest
from helpers import codes, floats
from hypothesis import example, given
from hypothesis import strategies as st

import ascendlab as asc
from ascendlab import kernels
from ascendlab.tiling import TilingError

lengths = st.sampled_from([1, 7, 8, 9, 31, 257, 1009, 2047, 2049, 10007, 40961]) | st.integers(1, 5000)
cores = st.integers(1, 40)
dtypes = st.sampled_from([np.float32, np.float16])
tiles = st.none() | st.integers(64, 3000)


def check(operator, *args, **tuning):
    expected = operator.expected(*args)
    run = operator.run(*args, **tuning)
    assert not run.findings, run
    assert run.outputs.keys() == expected.keys()
    tolerance = 4e-3 if args[0].dtype == np.float16 else 2e-5
    for name, values in expected.items():
        assert run.outputs[name].shape == values.shape
        np.testing.assert_allclose(run.outputs[name], values, rtol=tolerance, atol=tolerance)
    return run


def hypot_inputs(n, dtype=np.float32):
    x, y, g = (floats(n, seed).astype(dtype) for seed in range(3))
    return x, y, np.hypot(x, y), g


def norm_inputs(shape, dtype=np.float32):
    return [floats(each, seed).astype(dtype) for seed, each in enumerate((shape, shape[-1], shape[-1]))]


@given(lengths, cores, dtypes, tiles, st.integers(1, 2))
def test_elementwise_operators(n, cores, dtype, tile, buffers):
    x, tuning = (floats(n) * 30).astype(dtype), {"cores": cores, "tile": tile, "buffers": buffers}
    check(kernels.add, x, floats(n, 1).astype(dtype), **tuning)
    check(kernels.cos, x, **tuning)
    inputs = hypot_inputs(n, dtype)
    for each in inputs[:3]:
        each[::5] = 0
    check(kernels.hypot_grad, *inputs, **tuning)
    assert check(kernels.sscal, x, -1.5, **tuning).outputs["x"] is x


@given(st.integers(1, 70), st.sampled_from([1, 7, 8, 9, 64, 65, 100, 1000, 2048, 4095, 4096]), cores, dtypes)
@example(700, 100, 1, np.float32)
@example(4500, 8, 1, np.float32)
@example(30, 4096, 2, np.float32)
@example(30, 4096, 2, np.float16)
def test_norms(rows, h, cores, dtype):
    x, gamma, beta = norm_inputs((rows, h), dtype)
    check(kernels.layernorm, x + dtype(2), gamma, beta, cores=cores)
    check(kernels.rmsnorm, x, gamma, cores=cores)


@given(
    st.integers(1, 100),
    st.sampled_from([16, 20, 64]),
    st.integers(1, 3),
    dtypes,
    st.integers(1, 30),
    st.integers(800, 9000),
)
def test_norms_under_any_tuning(rows, h, cores, dtype, tile_rows, scratch):
    x, gamma, beta = norm_inputs((rows, h), dtype)
    check(kernels.layernorm, x, gamma, beta, cores=cores, tile_rows=tile_rows, scratch_bytes=scratch)
    check(kernels.rmsnorm, x, gamma, cores=cores, tile_rows=tile_rows, scratch_bytes=scratch)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("shape, scratch", [((8, 64), None), ((304, 64), None), ((48, 1344), None), ((40, 128), 3000)])
def test_rmsnorm_basic_block(shape, scratch, dtype):
    check(kernels.rmsnorm, *norm_inputs(shape, dtype)[:2], cores=1, basic_block=True, scratch_bytes=scratch)


@pytest.mark.parametrize("h", [100, 128])
def test_half_norms_sum_in_float(h):
    x, gamma, beta = norm_inputs((3, 2, h), np.float16)
    x = (300 * np.sign(x) + x).astype(np.float16)
    check(kernels.rmsnorm, x, gamma)
    check(kernels.layernorm, x, gamma, beta)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("operator, weights", [(kernels.rmsnorm, 1), (kernels.layernorm, 2)])
def test_the_stated_row_limit_is_exact(operator, weights, dtype):
    def inputs(h):
        return norm_inputs((2, h), dtype)[: 1 + weights]

    with pytest.raises(TilingError, match="limit is") as caught:
        operator.run(*inputs(100_000))
    limit = int(str(caught.value).split("limit is ")[1].split(".")[0].replace(",", ""))
    assert limit >= 4096
    check(operator, *inputs(limit))
    with pytest.raises(TilingError):
        operator.run(*inputs(limit + 1))


def test_shapes_are_kept():
    check(kernels.add, floats((3, 5, 7)), floats((3, 5, 7), 1))
    check(kernels.cos, np.array(0.5, np.float32))
    check(kernels.cos, floats((6, 10))[:, ::3].T)
    assert check(kernels.layernorm, *norm_inputs((24,))).outputs["mean"].shape == ()
    x = floats(40)
    check(kernels.add, x[:-1], x[1:])
    check(kernels.add, x, x)


def test_hypot_grad_does_not_overflow_or_hide_nan():
    x, y, z, g = (np.full(8, value, np.float32) for value in (3e19, 4e19, 5e19, 1e20))
    check(kernels.hypot_grad, x, y, z, g)
    assert codes(kernels.hypot_grad.run_original(x, y, z, g)) == ["non-finite"]
    z[0] = np.nan
    assert np.isnan(kernels.hypot_grad.run(x, y, z, g).outputs["x_grad"][0])


def test_original_cos():
    x = floats(16384)
    run = kernels.cos.run_original(x)
    assert not run.findings and np.abs(run.outputs["y"] - np.cos(x)).max() < 3e-7
    with pytest.raises(asc.KernelError) as caught:
        kernels.cos.run_original(x, cores=40)
    assert set(codes(caught.value.run)) == {"partial-block"} and np.isnan(caught.value.run.outputs["y"]).all()
    run = kernels.cos.run_original(floats(16400))
    missed = [core * 2050 + last for core in range(8) for last in (2048, 2049)]
    assert not run.findings and np.flatnonzero(np.isnan(run.outputs["y"])).tolist() == missed
    with asc.Device(strict=False):
        assert codes(kernels.cos.run_original(floats(64))) == ["bad-parameter"]
        assert codes(kernels.cos.run_original(floats(2**21)))[0] == "ub-overflow"


def test_original_hypot_grad():
    inputs = hypot_inputs(100_000)
    run = kernels.hypot_grad.run_original(*inputs)
    assert not run.findings and asc.compare(run.outputs, kernels.hypot_grad.expected(*inputs)).ok
    inputs = hypot_inputs(1001)
    run = kernels.hypot_grad.run_original(*inputs)
    assert set(codes(run)) == {"gm-out-of-bounds"} and not run.errors
    assert asc.compare(run.outputs, kernels.hypot_grad.expected(*inputs)).ok
    (finding,) = kernels.hypot_grad.run_original(*(np.zeros(8, np.float32) for _ in range(4))).findings
    assert finding.code == "non-finite" and "0 / 0" in finding.message


def test_original_layernorm():
    inputs = norm_inputs((2, 32, 16))
    run = kernels.layernorm.run_original(*inputs)
    assert set(codes(run)) == {"duplicate-write"} and len(run.trace.cores) == 40
    assert asc.compare(run.outputs, kernels.layernorm.expected(*inputs)).ok
    assert run.trace.cores[39].calls[0].passes == 22
    assert not kernels.layernorm.run_original(*norm_inputs((64, 344)), cores=1).findings
    with asc.Device(strict=False):
        assert codes(kernels.layernorm.run_original(*norm_inputs((12, 16)), cores=1)) == ["partial-block"]
        assert codes(kernels.layernorm.run_original(*norm_inputs((64, 512)), cores=1))[0] == "ub-overflow"


@pytest.mark.parametrize("n", [1, 1003, 64, 8 * 11520, 8 * 11512, 200_003])
def test_original_sscal(n):
    x = floats(n)
    run = kernels.sscal.run_original(x, 2.5)
    assert not run.findings and (x == floats(n) * np.float32(2.5)).all()
    rows = run.trace.cores[0].rows
    assert sum(row.op.name == "set_flag" for row in rows) == 3 * sum(row.op.name == "muls" for row in rows)
    if n == 64:
        (load,) = (row for row in rows if row.op.kind == "load")
        assert (load.srcs[0].count, load.dst.count) == (8, 16)


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: kernels.cos.run(np.ones(8)), TypeError, "float64"),
        (lambda: kernels.cos.run(np.ones(0, np.float32)), ValueError, "empty"),
        (lambda: kernels.cos.run([[1, 2], [3]]), TypeError, "one length"),
        (lambda: kernels.cos.run(None), TypeError, "array of numbers"),
        (lambda: kernels.add.run(floats(8), floats(9)), ValueError, "shape"),
        (lambda: kernels.add.run(floats(8), floats(8).astype(np.float16)), TypeError, "one type"),
        (lambda: kernels.cos.run(floats(8), cores=0), ValueError, "1 to 65,535"),
        (lambda: kernels.cos.run(floats(8), cores=70_000), ValueError, "1 to 65,535"),
        (lambda: kernels.cos.run(floats(8), cores=2.5), TypeError, "whole number"),
        (lambda: kernels.cos.run(floats(10**5), cores=1, tile=50_000), TilingError, "longest tile"),
        (lambda: kernels.sscal.run(np.broadcast_to(np.float32(1), 8), 2), ValueError, "read-only"),
        (lambda: kernels.sscal.run(floats(8), "2"), TypeError, "single number"),
        (lambda: kernels.rmsnorm.run(floats((2, 8)), floats(9)), ValueError, "gamma"),
    ],
)
def test_bad_input_names_its_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_lists_and_views_work():
    assert kernels.add.run([1, 2], [3, 4]).outputs["z"].tolist() == [4, 6]
    whole = np.ones(20, np.float32)
    kernels.sscal.run(whole[2:15:2], 3)
    assert whole.tolist() == [3 if i in range(2, 15, 2) else 1 for i in range(20)]


def test_expected_takes_lists_as_run_does():
    row = [3.0, 0.0]
    for operator, args in (("add", [row] * 2), ("cos", [row]), ("hypot_grad", [row] * 4), ("sscal", [row, 2])):
        module = getattr(kernels, operator)
        assert asc.compare(module.run(*args).outputs, module.expected(*args)).ok
