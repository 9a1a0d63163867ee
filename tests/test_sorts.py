"""Whole sorts and top-k from the library, against NumPy."""

import numpy as np
import pytest
from helpers import floats, in_ub, only, same, ub

import ascendlab as asc
from ascendlab import tiling

NORMAL, SMALL = asc.TopKMode


def scores(shape, dtype=np.float32):
    """With many ties."""
    return np.round(floats(shape) * 8).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("repeats", [1, 2, 4, 5, 7, 17, 22, 255])
def test_a_full_sort_is_stable(dtype, repeats):
    x = scores(32 * repeats, dtype)

    def body(x, index):
        records = ub(65536, asc.get_sort_len(32 * repeats, x.dtype), x.dtype)
        spare = ub(131072, tiling.sort_tmp_size(32 * repeats, x.dtype.size), asc.uint8).reinterpret_cast(x.dtype)
        asc.adv.concat(prepared := asc.LocalTensor(x.dtype), x, spare, 2 * repeats)
        asc.sort(records, prepared, index, spare, repeats, is_full_sort=True)
        asc.adv.extract(x, index, records, repeats)

    run, (y, index) = in_ub(body, x, np.arange(len(x), dtype=np.uint32))
    assert not run.findings
    same(index, np.argsort(-x, kind="stable"))
    same(y, x[index])


def test_a_partial_sort_orders_each_32():
    def body(x, index):
        asc.sort(records := ub(4096, 192), x, index, ub(8192, 8), 3)
        asc.adv.extract(x, index, records, 3)

    x = floats(96)
    same(in_ub(body, x, np.zeros(96, np.uint32))[1][0].reshape(3, 32), -np.sort(-x.reshape(3, 32)))


def top(x, k, mode=NORMAL, largest=True, index=None, finish=None, n=None, plan=None, less=0):
    (rows, inner), own = x.shape, index is not None
    plan = plan or tiling.topk(inner, rows, k, x.itemsize, own, mode, largest)
    nbytes = tiling.topk_tmp_size(inner, rows, x.itemsize, own, mode, largest).min_value - less
    pitches = [k if mode == SMALL else k + -k % (32 // size) for size in (x.itemsize, 4)]
    info = asc.TopKInfo(rows, inner, n or inner)

    def body(values, places, x, index, flags):
        options = largest, ub(100_000, nbytes, asc.uint8), own, finish is not None, False, mode
        asc.adv.topk(values, places, x, index, flags, k, plan, info, *options)  # here

    outputs = np.zeros((rows, pitches[0]), x.dtype), np.zeros((rows, pitches[1]), np.int32)
    run, results = in_ub(body, *outputs, x, index if own else np.int32([0]), np.uint8(finish or [0]))
    return run, results[0][:, :k], results[1][:, :k]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize(
    ("mode", "rows", "inner", "k"),
    [(NORMAL, 3, 32, 1), (NORMAL, 2, 224, 19), (NORMAL, 2, 4096, 70), (SMALL, 1, 32, 32), (SMALL, 7, 32, 19)],
)
def test_topk(dtype, largest, mode, rows, inner, k):
    x = scores((rows, inner), dtype)
    order = np.argsort(-x if largest else x, kind="stable")[:, :k]
    labels = np.arange(x.size if mode == SMALL else inner, dtype=np.int32).reshape(-1, inner) * 3
    for index, wanted in ((None, order), (labels, np.take_along_axis(np.broadcast_to(labels, x.shape), order, 1))):
        run, values, places = top(x, k, mode, largest, index)
        assert not run.findings
        same(places, wanted)
        same(values, np.take_along_axis(x, order, 1))


def test_nan_comes_first_either_way_and_a_finished_row_has_no_indexes():
    x = floats((2, 32))
    x[:, 7], x[:, 20:] = np.nan, np.inf
    run, values, places = top(x, 2, largest=False, finish=[0, 1], n=20)
    assert not run.errors
    same(places, [[7, np.nanargmin(x[0])], [20, 20]])
    assert np.isnan(values[:, 0]).all() and top(x, 2)[2][0].tolist() == [7, 20]


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"n": 4}, "bad-parameter", "1 <= k <= n"),
        ({"less": 32}, "no-scratch", "1,280 bytes"),
        ({"plan": tiling.TopkTiling()}, "bad-tiling", "is empty"),
        ({"plan": tiling.topk(64, 2, 4, 4)}, "bad-tiling", "k = 4, not 8"),
        ({"plan": tiling.topk(32, 2, 8, 4)}, "bad-tiling", "rows of 32, not 64"),
        ({"plan": tiling.topk(64, 2, 8, 2)}, "bad-tiling", "not for float32"),
        ({"plan": tiling.topk(64, 2, 8, 4, True)}, "bad-tiling", "no room for the indexes"),
        ({"plan": tiling.topk(32, 2, 8, 4, mode=SMALL)}, "bad-tiling", "other mode"),
        ({"plan": tiling.topk(64, 1, 8, 4), "largest": False}, "bad-tiling", "outter = 1, not 2"),
    ],
)
def test_a_mistake_with_topk_is_told_in_terms_of_the_call(options, code, words):
    assert words in only(top(floats((2, 64)), 8, **options)[0], code).message


def test_a_last_tile_may_have_fewer_rows_than_its_tiling():
    x = floats((2, 64))
    run, _, places = top(x, 8, largest=False, plan=tiling.topk(64, 5, 8, 4, is_largest=False))
    assert not run.findings
    same(places, np.argsort(x)[:, :8])


@pytest.mark.parametrize(
    ("records", "spare", "at", "repeats", "code"),
    [(128, 64, 8192, 2, "no-scratch"), (64, 128, 8192, 2, "buffer-overrun"), (128, 128, 4096, 2, "overlap")]
    + [(128, 128, 8192, 256, "bad-parameter")],
)
def test_a_mistake_with_sort_gives_one_finding(records, spare, at, repeats, code):
    def body(x, index):
        asc.sort(ub(4096, records), x, index, ub(at, spare), repeats, True)  # here

    only(in_ub(body, floats(64), np.zeros(64, np.uint32))[0], code)


def test_indexes_of_the_wrong_type_are_named():
    def body(x, index):
        asc.sort(ub(4096, 128), x, index, ub(8192, 128), 2, True)  # here

    assert (
        "indexes of sort are uint32, not int32"
        in only(in_ub(body, floats(64), np.zeros(64, np.int32))[0], "bad-dtype").message
    )


def test_the_host_functions():
    plan = tiling.topk(32, 4, 5, 2, mode=SMALL, is_largest=False)
    assert (plan.inner_data_size, plan.topk_n_small_src_index_offset, plan.tmp_local_size) == (512, 672, 928)
    assert (plan.vreduce_idx_mask0, plan.vreducehalf_val_mask0, plan.vreducehalf_val_mask1) == (0x2AA, 0x1111, 1)
    assert len(plan.pack()) == 112 and tiling.concat_tmp_size(64, 4) == 0
    for arguments in ((48, 1, 1, 4), (32, 1, 33, 4), (32, 0, 1, 4), (32, 1, 1, 8), (64, 1, 1, 4, False, SMALL)):
        with pytest.raises(tiling.TilingError):
            tiling.topk(*arguments)
