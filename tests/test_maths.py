"""The elementwise library functions against NumPy, with the least scratch, the most, and none."""

import math

import ml_dtypes
import numpy as np
import pytest
from helpers import codes, floats, in_ub, same, ub

import ascendlab as asc
from ascendlab import adv, tiling

N = 600
FLOATS = [np.float32, np.float16]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def parabola_gelu(x):
    return x * (np.sign(x) * (0.5 - 0.1444 * (np.minimum(0.7071 * abs(x), 1.769) - 1.769) ** 2) + 0.5)


def digamma(x, h=1e-6):
    return (math.lgamma(x + h) - math.lgamma(x - h)) / (2 * h)


UNARY = {
    "sin": (np.sin, -900, 900), "tan": (np.tan, -90, 90), "asin": (np.arcsin, -1, 1), "acos": (np.arccos, -1, 1),
    "atan": (np.arctan, -30, 30), "cosh": (np.cosh, -9, 9), "asinh": (np.arcsinh, -90, 90),
    "acosh": (np.arccosh, 1, 900), "atanh": (np.arctanh, -0.99, 0.99), "log2": (np.log2, 0.01, 900),
    "log10": (np.log10, 0.01, 900), "floor": (np.floor, -9, 9), "ceil": (np.ceil, -9, 9), "trunc": (np.trunc, -9, 9),
    "round": (np.rint, -9, 9), "frac": (lambda x: x - np.trunc(x), -9, 9), "sign": (np.sign, -9, 9),
    "erfc": (np.vectorize(math.erfc), -5, 9), "lgamma": (np.vectorize(math.lgamma), 0.01, 50),
    "digamma": (np.vectorize(digamma), 0.05, 50), "faster_gelu": (lambda x: x * sigmoid(1.702 * x), -6, 6),
    "faster_gelu_v2": (parabola_gelu, -6, 6),
}  # fmt: skip


def result(call, *arrays, scratch=None):
    """What `call(dst, *sources, tmp)` makes, where dst is like the first array. It must make no finding."""
    extra = [] if scratch is None else [np.zeros(max(scratch, 32), np.uint8)]
    body = call if extra else lambda *tensors: call(*tensors, None)
    run, (y, *after) = in_ub(body, np.zeros_like(arrays[0]), *arrays, *extra, auto_sync=False)
    assert set(codes(run)) <= ({"non-finite"} if not np.isfinite(y.astype(float)).all() else set()), run
    for array, kept in zip(arrays, after):
        same(kept, array)
    return y


def close(y, expected, float_tolerance=4e-6):
    tolerance = {"float32": float_tolerance, "float16": 3e-3, "bfloat16": 1e-2}[y.dtype.name]
    np.testing.assert_allclose(y.astype(float), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", UNARY)
@pytest.mark.parametrize("dtype", FLOATS)
def test_unary_functions(name, dtype):
    rule, low, high = UNARY[name]
    x = np.linspace(low, high, N).astype(dtype)
    sizes = tiling.function_tmp_size("gelu" if "gelu" in name else name, N, x.itemsize)
    first, *others = (result(lambda d, s, t: getattr(adv, name)(d, s, N, t), x, scratch=n) for n in (*sizes, None))
    close(first, rule(x.astype(float)))
    for other in others:
        same(other, first)


INF, NAN = math.inf, math.nan
EDGES = {
    "sign": ([0, -0.0, 1e-30, -INF, INF], [0, 0, 1, -1, 1]),
    "round": ([0.5, 1.5, 2.5, -2.5, 3e9, INF], [0, 2, 2, -2, 3e9, INF]),
    "floor": ([-1e-20, -3e9, NAN], [-1, -3e9, NAN]),
    "atan": ([0, 1, -1, 1e30, -INF], [0, math.pi / 4, -math.pi / 4, math.pi / 2, -math.pi / 2]),
    "asin": ([0, 1.01, -2], [0, NAN, NAN]),
    "acos": ([0, 1.01, -2], [math.pi / 2, NAN, NAN]),
    "acosh": ([1, 0.5], [0, NAN]),
    "log2": ([0, -1, 1, INF], [-INF, NAN, 0, INF]),
    "erfc": ([0, INF, -INF], [1, 0, 2]),
    "lgamma": ([1, 2, 0, -3, INF, -0.5, -7.3, 1e-20], [0, 0, INF, INF, INF, *map(math.lgamma, (-0.5, -7.3, 1e-20))]),
    "digamma": ([0, -2, INF, -0.5, -7.25], [-INF, NAN, INF, digamma(-0.5), digamma(-7.25)]),
}


@pytest.mark.parametrize("name", EDGES)
def test_edge_values(name):
    x, expected = EDGES[name]
    close(result(lambda d, s, t: getattr(adv, name)(d, s, len(x), t), np.float32(x)), expected)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("terms", [0, 3, 12])
def test_exp_has_as_many_terms_as_it_is_asked_for(dtype, terms):
    x = np.linspace(-9, 9, N).astype(dtype)
    wide, least = x.astype(float), tiling.exp_tmp_size([N], x.itemsize).min_value
    series = np.exp(np.floor(wide)) * sum((wide % 1) ** k / math.factorial(k) for k in range(terms + 1))
    close(result(lambda d, s, t: adv.exp(d, s, N, terms, t), x, scratch=least), series if terms else np.exp(wide))


@pytest.mark.parametrize("dtype", [*FLOATS, np.int32])
def test_power_of_tensors_and_numbers(dtype):
    bases = [-3, -2, -1, 0, 1, 2, 5] + ([] if dtype is np.int32 else [0.3, -0.5, INF, -INF, NAN])
    exponents = [0, 1, 2, 3, 6] + ([13] if dtype is np.int32 else [-1, -2, 0.5, -2.5, INF, -INF, NAN])
    a, b = (each.ravel().astype(dtype) for each in np.meshgrid(bases, exponents))
    check, is_int = (same, True) if dtype is np.int32 else (close, False)
    both, one = (tiling.power_tmp_size([a.size], [n], is_int, a.itemsize).min_value for n in (a.size, 1))
    with np.errstate(all="ignore"):
        wide = a.astype(float), b.astype(float)
        check(result(lambda d, x, y, t: adv.power(d, x, y, a.size, t), a, b, scratch=both), wide[0] ** wide[1])
        check(result(lambda d, x, t: adv.power(d, x, 3, a.size, t), a, scratch=one), wide[0] ** 3)
        check(result(lambda d, y, t: adv.power(d, 2, y, a.size, t), b, scratch=one), 2 ** wide[1])


BINARY = {
    "fmod": np.fmod, "geglu": lambda a, b: a * gelu(b), "reglu": lambda a, b: a * np.maximum(b, 0),
    "swiglu": lambda a, b: a * b * sigmoid(1.5 * b),
}  # fmt: skip


@pytest.mark.parametrize("name, dtype", [*((n, t) for n in BINARY for t in FLOATS), ("reglu", ml_dtypes.bfloat16)])
def test_functions_of_two_tensors(name, dtype):
    a, b = (floats(N) * 3).astype(dtype), (floats(N, 1) * 3).astype(dtype)

    def call(d, x, y, t):
        return adv.swiglu(d, x, y, 1.5, t, N) if name == "swiglu" else getattr(adv, name)(d, x, y, N, t)

    for size in (*tiling.function_tmp_size(name, N, a.itemsize), None):
        close(result(call, a, b, scratch=size), BINARY[name](a.astype(float), b.astype(float)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_functions_with_a_number(dtype):
    x = (floats(N) * 2).astype(dtype)
    wide = x.astype(float)
    close(result(lambda d, s, t: adv.silu(d, s, N), x), wide * sigmoid(wide))
    close(result(lambda d, s, t: adv.swish(d, s, N, 0.5), x), wide * sigmoid(wide / 2))
    close(result(lambda d, s, t: adv.gelu(d, s, N, t, high_precision=True), x), gelu(wide))
    same(result(lambda d, s, t: adv.clamp_max(d, s, 0.5, N, t), x), np.minimum(x, 0.5))
    same(result(lambda d, s, t: adv.clamp_min(d, s, 0.5, N, t), x), np.maximum(x, 0.5))


@pytest.mark.parametrize("into, of", [(np.float32, np.float32), (np.float32, np.float16), (np.float16, np.float16)])
def test_axpy_rounds_once(into, of):
    y, x = floats(N).astype(into), floats(N, 1).astype(of)
    scratch = np.zeros(max(tiling.axpy_tmp_size([N], x.itemsize).min_value, 32), np.uint8)
    run, (total, *_) = in_ub(lambda d, s, t: adv.axpy(d, s, 3.0, N, t), y, x, scratch)
    assert not run.findings
    np.testing.assert_allclose(total, (y.astype(float) + 3 * x.astype(float)).astype(into), atol=1e-6)


def test_xor():
    a, b = np.random.default_rng(0).integers(-(2**15), 2**15, (2, N), np.int16)
    same(result(lambda d, x, y, t: adv.xor(d, x, y, N, t), a, b, scratch=256), a ^ b)


@pytest.mark.parametrize(
    "code, body",
    [
        ("overlap", lambda d, s, t: adv.sin(s, s, 64)),
        ("overlap", lambda d, s, t: adv.sin(d, s, 64, asc.LocalTensor(asc.uint8, asc.TPosition.VECCALC, 0, 1024))),
        ("no-scratch", lambda d, s, t: adv.tan(d, s, 64, t)),
        ("buffer-overrun", lambda d, s, t: adv.fmod(d, s, s[8], 64)),
        ("bad-dtype", lambda d, s, t: adv.xor(d, s, s, 64)),
        ("bad-parameter", lambda d, s, t: adv.power(d, 2, 3, 64)),
    ],
)
def test_mistakes(code, body):
    assert set(codes(in_ub(body, floats(64), floats(64), np.zeros(64, np.uint8))[0])) == {code}


def test_a_library_call_that_selects_leaves_the_top_of_ub_to_the_kernel():
    def body(d, s, t):
        asc.duplicate(ub(190_000 // 32 * 32, 64), 0, 64)
        adv.sign(d, s, 64, t)

    run, (y, x, _) = in_ub(body, floats(64), floats(64, 1), np.zeros(768, np.uint8))
    assert not run.findings
    same(y, np.sign(x))


def test_scratch_sizes_are_those_of_huaweis_host_code():
    """The figures come from running that code."""
    assert tiling.acosh_tmp_size((5, 400), 2) == (512, 8000)
    assert tiling.lgamma_tmp_size((5, 400), 2) == (6656, 104_000)
    assert tiling.power_tmp_size((4, 64), (1,), False, 4) == (1536, 5376)
    assert tiling.reduce_prod_tmp_size((7, 100), asc.float32, asc.ReducePattern.AR) == (736, 736)
    assert tiling.reduce_sum_tmp_size((7, 100), asc.float32, asc.ReducePattern.RA) == (1664, 1664)
    assert tiling.dequant_tmp_size((5, 400), 2) == (3488, 9888)
