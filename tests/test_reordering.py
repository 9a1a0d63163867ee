"""The basic instructions that move elements without arithmetic, and the compare mask, against NumPy."""

import numpy as np
import pytest
from helpers import codes, drain, floats, in_ub, needs_compiler, only, same, ub

import ascendlab as asc
from ascendlab import cpp


def records(raw):
    """The scores and the indexes in sorted records."""
    return raw[:: 8 // raw.itemsize], raw.view(np.uint32)[1::2]


def as_records(scores, first=0):
    raw = np.zeros(len(scores) * 8 // scores.itemsize, scores.dtype)
    records(raw)[0][:], records(raw)[1][:] = scores, first + np.arange(len(scores))
    return raw


def falling(n, seed, dtype=np.float32):
    return -np.sort(-np.round(floats(n, seed) * 4)).astype(dtype)


def rows(tensor, pitch):
    return [tensor[row * pitch :] for row in range(16)]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int32])
@pytest.mark.parametrize("by_address", [False, True])
def test_trans_data_to_5hd_transposes_sixteen_rows(dtype, by_address):
    x = np.arange(16 * 32).astype(dtype)
    block = 32 // x.itemsize

    def body(y, x):
        lists = [rows(y, block), rows(x, 32)]
        lists = [[view.get_phy_addr() for view in each] for each in lists] if by_address else lists
        asc.trans_data_to_5hd(*lists, asc.TransDataTo5HDParams(False, False, 32 // block, 16, 1))

    run, (y, _) = in_ub(body, np.zeros_like(x), x)
    assert not run.findings
    same(y.reshape(32, 16), x.reshape(16, 32).T)


def test_bytes_use_one_half_of_each_block():
    x = np.random.default_rng(0).integers(1, 100, 512, np.int8)
    params = asc.TransDataTo5HDParams(True, False, 1, 0, 0)
    _, (y, _) = in_ub(lambda y, x: asc.trans_data_to_5hd(rows(y, 32), rows(x, 32), params), np.zeros_like(x), x)
    same(y.reshape(16, 32), np.hstack([np.zeros((16, 16)), x.reshape(16, 32)[:, :16].T]))


def test_a_single_repeat_starts_one_stride_on():
    def body(y, x):
        asc.trans_data_to_5hd(rows(y, 16), rows(x, 16), asc.TransDataTo5HDParams(False, False, 1, 0, 16))

    x = np.arange(512, dtype=np.float16)
    same(in_ub(body, np.zeros(256, np.float16), x)[1][0], x[256:].reshape(16, 16).T.ravel())


@pytest.mark.parametrize("dtype", [np.float16, np.int32])
def test_gather_mask_has_seven_patterns(dtype):
    x, kept = np.arange(256).astype(dtype), []
    params = asc.GatherMaskParams(1, x.nbytes // 256, 8, 0)
    for pattern, wanted in enumerate([x[::2], x[1::2], x[::4], x[1::4], x[2::4], x[3::4], x], 1):
        run, (y,) = in_ub(lambda x, own=pattern: kept.append(asc.gather_mask(x, x, own, False, 0, params)), x)
        assert not run.findings and kept[-1] == len(wanted)
        same(y[: len(wanted)], wanted)


def test_gather_mask_filters_by_a_comparison():
    x, kept = floats(128), []

    def body(y, x, bits):
        for limit in (1.0, 0.0):  # the same line keeps another number
            asc.compare_scalar(bits.reinterpret_cast(asc.uint8), x, limit, asc.CMPMODE.GT, 128)
            asc.gather_mask(y, x, bits, True, 100, asc.GatherMaskParams(1, 1, 0, 0))
            kept.append(asc.get_gather_mask_remain_count())

    run, (y, *_) = in_ub(body, np.zeros_like(x), x, np.zeros(8, np.uint32))
    assert not run.findings and kept == [(x[:100] > 1).sum(), (x[:100] > 0).sum()]
    same(y[: kept[1]], x[:100][x[:100] > 0])


def test_gatherb_fetches_blocks():
    x, order = np.arange(128, dtype=np.uint32), np.random.default_rng(0).permutation(16).astype(np.uint32)
    params = asc.GatherRepeatParams(1, 8)
    run, (y, *_) = in_ub(lambda y, x, at: asc.gatherb(y, x, at, 2, params), np.zeros_like(x), x, order * 32)
    assert not run.findings
    same(y.reshape(16, 8), x.reshape(16, 8)[order])


def test_the_compare_mask_goes_from_compare_to_select_and_to_ub():
    a, b, params = floats(64, 1), floats(64, 2), asc.BinaryRepeatParams()

    def body(y, z, bits, a, b):
        asc.compare(a, b, asc.CMPMODE.LT, 64, params)
        asc.get_cmp_mask(bits)
        asc.select(y, a, b, 1, params, asc.SelMode.VSEL_CMPMASK_SPR)
        asc.set_cmp_mask(b)
        asc.select(z, bits, a, 1, params)

    run, (y, z, bits, *_) = in_ub(body, a * 0, a * 0, np.zeros(32, np.uint8), a, b)
    assert not run.findings
    same(y, np.minimum(a, b))
    same(bits[:8], np.packbits(a < b, bitorder="little"))
    same(z, np.where(a < b, a, b[0]))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_sort32_is_stable_and_puts_nan_first(dtype):
    x, index = np.round(floats(64) * 2).astype(dtype), np.arange(100, 164, dtype=np.uint32)
    x[[5, 9, 40]] = np.nan, np.inf, -np.inf
    run, (y, *_) = in_ub(lambda y, x, i: asc.sort32(y, x, i, 2), np.zeros(512 // x.itemsize, dtype), x, index)
    keys = np.where(np.isnan(x), -np.inf, -np.clip(x, -99, 99))
    order = (np.argsort(keys.reshape(2, 32), kind="stable") + [[0], [32]]).ravel()
    assert not run.findings
    same(records(y)[0], x[order])
    same(records(y)[1], index[order])


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("lengths", [(8, 20), (12, 4, 32), (16, 16, 16, 16)])
def test_mrg_sort_merges_and_keeps_the_order_of_ties(dtype, lengths):
    scores = [falling(n, seed, dtype) for seed, n in enumerate(lengths)]
    lists = [as_records(each, sum(lengths[:place])) for place, each in enumerate(scores)]
    info = asc.MrgSort4Info(lengths, False, 2 ** len(lengths) - 1, 1)

    def body(y, *lists):
        asc.mrg_sort(y, asc.MrgSortSrcList(y.dtype, *lists), info)

    run, (y, *_) = in_ub(body, np.zeros_like(np.hstack(lists)), *lists)
    assert not run.findings
    same(records(y)[1], np.argsort(-np.hstack(scores), kind="stable"))


def test_mrg_sort_can_stop_when_a_list_runs_out():
    taken = []

    def body(y, a, b):
        asc.mrg_sort(y, asc.MrgSortSrcList(y.dtype, a, b), asc.MrgSort4Info([4, 4], True, 3, 1))
        taken.extend(asc.get_mrg_sort_result())

    a, b = (as_records(np.float32(each)) for each in ([9, 8, 6, 5], [7, 3, 2, 1]))
    _, (y, *_) = in_ub(body, np.zeros(16, np.float32), a, b)
    assert taken == [4, 1, 0, 0]
    same(records(y)[0], [9, 8, 7, 6, 5, 0, 0, 0])


def unsorted_list(y, x):
    asc.mrg_sort(y, asc.MrgSortSrcList(y.dtype, x, x[16:]), asc.MrgSort4Info([8, 8], False, 3, 1))  # here


def records_sized_as_scores(y, x):
    asc.sort32(y, x, x.reinterpret_cast(asc.uint32), 8)  # here


def signed_indexes(y, x):
    asc.sort32(y, x, x.reinterpret_cast(asc.int32), 1)  # here


def merge_in_place(y, x):
    asc.mrg_sort(y, asc.MrgSortSrcList(y.dtype, y, y[16:]), asc.MrgSort4Info([8, 8], False, 3, 1))  # here


def no_such_pattern(y, x):
    asc.gather_mask(y, x, 8, False, 0, asc.GatherMaskParams())  # here


def row_off_a_block(y, x):
    asc.trans_data_to_5hd(rows(y, 8), [x[4:], *rows(x, 8)[1:]], asc.TransDataTo5HDParams())  # here


def fifteen_rows(y, x):
    asc.trans_data_to_5hd(rows(y, 8), rows(x, 8)[1:], asc.TransDataTo5HDParams())  # here


def offsets_in_blocks(y, x):
    asc.duplicate(offsets := ub(4096, 8, asc.uint32), 3, 8)
    y, x = y.reinterpret_cast(asc.uint32), x.reinterpret_cast(asc.uint32)
    asc.gatherb(y, x, offsets, 1, asc.GatherRepeatParams())  # here


@pytest.mark.parametrize(
    ("body", "code", "severity"),
    [
        (unsorted_list, "bad-parameter", "warning"),
        (records_sized_as_scores, "buffer-overrun", "error"),
        (signed_indexes, "bad-dtype", "error"),
        (merge_in_place, "overlap", "error"),
        (no_such_pattern, "bad-parameter", "error"),
        (row_off_a_block, "misaligned", "error"),
        (fifteen_rows, "bad-parameter", "error"),
        (offsets_in_blocks, "misaligned", "error"),
    ],
)
def test_a_mistake_gives_one_finding_at_its_line(body, code, severity):
    run, _ = in_ub(lambda x, y: body(y, x), floats(256), np.zeros(256, np.float32))
    only(run, code, severity)


@pytest.mark.parametrize(("defined", "found"), [(32, []), (24, ["uninitialized"])])
def test_a_score_that_was_never_written_spoils_its_sort(defined, found):
    def body(y, index):
        asc.duplicate(scores := ub(4096, 32), 1.0, defined)
        drain()
        asc.sort32(y, scores, index, 1)

    assert codes(in_ub(body, floats(64), np.arange(32, dtype=np.uint32))[0]) == found


def test_casts_that_add_subtract_or_multiply():
    a, b = (np.round(floats(128, seed) * 20).astype(np.float16) for seed in (1, 2))

    def body(added, subtracted, multiplied, a, b):
        asc.add_relu_cast(added, a, b, 128)
        asc.sub_relu_cast(subtracted, a, b, 128)
        asc.mul_cast(multiplied, a, b, 128)

    run, results = in_ub(body, *[np.zeros(128, np.int8)] * 3, a, b)
    assert not run.findings
    same(results[:3], [np.clip(a + b, 0, 127), np.clip(a - b, 0, 127), np.clip(a * b, -128, 127)])


def test_cast_deq_scales_into_half_of_each_block():
    def body(y, x):
        asc.set_deq_scale(2.0, -5, True)
        asc.cast_deq(y, x, 128, is_vec_deq=False, half_block=True)

    x = np.arange(128, dtype=np.int16)
    run, (y, _) = in_ub(body, np.zeros(256, np.int8), x)
    assert not run.findings
    same(y.reshape(8, 32), np.hstack([np.zeros((8, 16)), np.minimum(2 * x - 5, 127).reshape(8, 16)]))


RARER_FORMS = """
#include "kernel_operator.h"
using namespace AscendC;
template <typename T> __aicore__ LocalTensor<T> At(int slot) {
    return LocalTensor<T>(TPosition::VECCALC, 4096 * slot, 4096 / sizeof(T));
}
__global__ __aicore__ void forms(GM_ADDR x, GM_ADDR y, GM_ADDR z) {
    GlobalTensor<float> in, out;
    GlobalTensor<int8_t> narrow;
    in.SetGlobalBuffer((__gm__ float*)x), out.SetGlobalBuffer((__gm__ float*)y);
    narrow.SetGlobalBuffer((__gm__ int8_t*)z);
    auto a = At<float>(0), b = a[64], dst = At<float>(1);
    auto bits = At<uint8_t>(2);
    auto words = At<uint64_t>(3);
    BinaryRepeatParams usual;
    DataCopy(a, in, 128);
    PipeBarrier<PIPE_ALL>();

    Compare(a, b, CMPMODE::LT, 64, usual);
    GetCmpMask(bits);
    Select<float, SELMODE::VSEL_CMPMASK_SPR>(dst, a, b, 1, usual);
    words.SetValue(0, reinterpret_cast<int64_t>(reinterpret_cast<__ubuf__ int64_t*>(bits.GetPhyAddr())));
    SetCmpMask(words);
    Select<float, SELMODE::VSEL_TENSOR_TENSOR_MODE>(dst[64], b, a, 1, usual);

    uint64_t to[16], from[16];
    for (int i = 0; i < 16; ++i) {
        to[i] = (uint64_t)dst[128 + 8 * i].GetPhyAddr(), from[i] = (uint64_t)a.GetPhyAddr() + 32 * i;
        words.SetValue(i, to[i] + 512), words.SetValue(16 + i, from[i]);
    }
    TransDataTo5HD<float>(to, from, TransDataTo5HDParams());
    TransDataTo5HD<float>(words, words[16], TransDataTo5HDParams());

    float scales[16];
    int16_t offsets[16];
    bool signs[16];
    for (int i = 0; i < 16; ++i) scales[i] = i, offsets[i] = -i, signs[i] = true;
    Duplicate(At<int16_t>(4), int16_t(3), 16), Duplicate(At<int16_t>(5), int16_t(0), 16);
    SetDeqScale(At<uint64_t>(6), VdeqInfo(scales, offsets, signs));
    CastDeq<int8_t, int16_t, true, false>(At<int8_t>(5), At<int16_t>(4), 16);
    PipeBarrier<PIPE_ALL>();
    DataCopy(out, dst, 384), DataCopy(narrow, At<int8_t>(5), 32);
}
"""


@needs_compiler
def test_the_forms_that_take_addresses_or_registers_in_cpp():
    x, y, z = floats((2, 64)), np.zeros((3, 128), np.float32), np.ones(32, np.int8)
    assert not cpp.load(RARER_FORMS).forms[1](x, y, z).findings
    same(y[0].reshape(2, 64), np.sort(x, axis=0))
    same(y[1:], [x.reshape(16, 8).T.ravel()] * 2)
    same(z, [*range(0, 32, 2), *[0] * 16])
