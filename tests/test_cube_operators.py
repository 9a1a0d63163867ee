"""The operators on the cube core are right for any shape, with no finding."""

import ml_dtypes
import numpy as np
import pytest
from cube_helpers import matrix
from hypothesis import given, settings
from hypothesis import strategies as st

import ascendlab as asc
from ascendlab.analysis import usage
from ascendlab.kernels import attention, matmul, matmul_relu
from ascendlab.tiling import TilingError

SIZES = st.sampled_from([1, 2, 7, 15, 16, 17, 31, 33, 48, 65, 100, 131])
TYPES = st.sampled_from([np.float16, ml_dtypes.bfloat16, np.float32, np.int8])
BASES = st.sampled_from([None, 16, 48])


@pytest.mark.parametrize("operator", [matmul, matmul_relu])
@given(SIZES, SIZES, SIZES, TYPES, st.booleans(), BASES, BASES, st.sampled_from([None, 1, 3]), st.integers(1, 2))
def test_any_product(operator, m, n, k, dtype, biased, base, base_k, cores, buffers):
    a, b, bias = matrix(m, k, dtype), matrix(k, n, dtype, 1), matrix(1, n, dtype, 2)[0] if biased else None
    run = operator.run(a, b, bias, cores=cores, base_m=base, base_n=base, base_k=base_k, buffers=buffers)
    assert not run.findings, run
    assert run.outputs["c"].dtype == (np.int32 if dtype is np.int8 and operator is matmul else np.float32)
    np.testing.assert_allclose(run.outputs["c"], operator.expected(a, b, bias)["c"], rtol=1e-6)


@pytest.mark.parametrize(("m", "n", "k"), [(300, 530, 600), (2, 3, 66_000), (2, 66_000, 3)])
def test_large_tiles_and_rows_too_long_for_one_copy(m, n, k):
    a, b = matrix(m, k), matrix(k, n, seed=1)
    run = matmul.run(a, b, base_m=128, base_n=256, cores=2)
    assert not run.findings and np.array_equal(run.outputs["c"], matmul.expected(a, b)["c"])


def test_larger_tiles_and_a_second_buffer_are_faster():
    a = matrix(256, 256)
    small, single, best = (
        matmul.run(a, a, cores=1, base_m=base, base_n=base, base_k=32, buffers=buffers).timing.task_us
        for base, buffers in ((32, 2), (128, 1), (128, 2))
    )
    assert best < single < small


@settings(max_examples=25)
@given(
    SIZES,
    st.sampled_from([1, 8, 20, 64, 130, 300]),
    st.booleans(),
    st.sampled_from([16, 64]),
    st.sampled_from([16, 128]),
)
def test_attention_of_any_shape(length, d, causal, block_q, block_k):
    q, k, v = np.random.default_rng(length).standard_normal((3, length, d)).astype(np.float16)
    run = attention.run(q, k, v, causal, cores=2, block_q=block_q, block_k=block_k)
    assert not run.findings, run
    np.testing.assert_allclose(run.outputs["out"], attention.expected(q, k, v, causal)["out"], atol=4e-3)


def test_attention_takes_huge_scores_and_keeps_few_of_them_in_gm():
    q, k, v = (np.random.default_rng(0).standard_normal((3, 512, 16)) * [[[200]], [[200]], [[1]]]).astype(np.float16)
    run = attention.run(q, k[:500], v[:500], cores=2)
    np.testing.assert_allclose(run.outputs["out"], attention.expected(q, k[:500], v[:500])["out"], atol=1e-2)
    assert not run.findings and sum(array.nbytes for array in run.trace.arrays) < 512 * 500 * 2 / 2


A = matrix(32, 32)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: matmul.run(A, A[:16]), ValueError, "as long as a column"),
        (lambda: matmul.run(A, A.astype(np.int8)), TypeError, "one type"),
        (lambda: matmul.run(A.astype(float), A), TypeError, "float64"),
        (lambda: matmul.run(A[0], A), ValueError, "must be a matrix"),
        (lambda: matmul.run(A[:0], A), ValueError, "empty"),
        (lambda: matmul.run(A, A, A[0, :5]), ValueError, "32 columns"),
        (lambda: matmul.run(*[matrix(256, 256)] * 2, base_m=256, base_n=256), TilingError, "L0C"),
        (lambda: matmul_relu.run(A, A, slots=16), ValueError, "15"),
        (lambda: attention.run(A, A, A[:16]), ValueError, "one shape"),
        (lambda: attention.run(A.astype(np.float32), A, A), TypeError, "float16"),
    ],
)
def test_bad_input_names_its_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_compare_accepts_the_results():
    q, k, v = np.random.default_rng(0).standard_normal((3, 96, 64)).astype(np.float16)
    for operator, args, name in ((matmul, (q, k.T), "c"), (attention, (q, k, v), "out")):
        run = operator.run(*args)
        assert asc.compare(run.outputs[name], operator.expected(*args)[name], run)
        assert "Suspect" not in str(asc.compare(run.outputs[name], operator.expected(*args)[name] * 2, run))


def test_the_story_of_a_wrong_sum_names_its_row_and_column():
    a, b, bias = matrix(20, 40), matrix(40, 30, seed=1), matrix(1, 30, np.float32)[0]
    run, expected = matmul.run(a, b, bias), matmul.expected(a, b, bias)["c"]
    expected[17, 21] += 1
    story = str(asc.compare(run.outputs["c"], expected, run))
    assert all(words in story for words in ("a[680:720]", "b[21], b[51]", "bias[21]", "cube core 0"))
    assert f"mmad adds 40 products to the bias, and leaves {expected[17, 21] - 1:g}" in story


@pytest.mark.parametrize("length, d, block_q, block_k", [(64, 16, 16, 32), (88, 48, 32, 80)])
def test_attention_copies_what_the_table_in_its_lesson_says(length, d, block_q, block_k):
    q = np.ones((length, d), np.float16)
    run = attention.run(q, q, q, block_q=block_q, block_k=block_k)
    units = 4 * asc.ceildiv(length, block_q) + (2 + 8) * asc.ceildiv(length, block_k) + 2
    assert sum(usage.of(run.trace).core_bytes) == units * length * d + 12 * length**2
