"""Top-k, a transpose and interleaved RoPE, as one would ship them: any shape, several cores and two buffers."""

import pickle

import numpy as np
import pytest
from helpers import VECIN, VECOUT, floats, gm, launch, needs_compiler, queue, same, tbuf

import ascendlab as asc
from ascendlab import cpp, tiling

V = asc.PipeID.PIPE_V


def up(count, unit):
    return asc.ceildiv(count, unit) * unit


def my_tiles(total, tile):
    starts = range(asc.get_block_idx() * tile, total, asc.get_block_num() * tile)
    return [(start, min(tile, total - start)) for start in starts]


def load(into, source, rows, columns, gm_pitch, ub_pitch, fill=None):
    tile, size = into.alloc_tensor(source.dtype), source.dtype.size
    block = 32 // size
    if fill is not None:
        asc.duplicate(tile, fill, tile.get_size())
        event = asc.get_tpipe_ptr().fetch_event_id(asc.HardEvent.V_MTE2)
        asc.set_flag(asc.HardEvent.V_MTE2, event)
        asc.wait_flag(asc.HardEvent.V_MTE2, event)
    gaps = (gm_pitch - columns) * size, (ub_pitch - columns) // block
    padding = asc.DataCopyPadExtParams(source.dtype, True, 0, -columns % block, fill or 0)
    asc.data_copy_pad(tile, source, asc.DataCopyExtParams(rows, columns * size, *gaps, 0), padding)
    into.enque(tile)
    return into.deque(source.dtype)


def store(out_of, tile, target, rows, columns, gm_pitch, ub_pitch):
    out_of.enque(tile)
    tile, size = out_of.deque(target.dtype), target.dtype.size
    gaps = (ub_pitch - columns) * size // 32, (gm_pitch - columns) * size
    asc.data_copy_pad(target, tile, asc.DataCopyExtParams(rows, columns * size, *gaps, 0))
    out_of.free_tensor(tile)


def top_k(x, values, indexes, rows, n, k, tile, plan, scratch_bytes):
    pipe, inner, size = asc.TPipe(), up(n, 32), x.dtype.size
    in_x, scratch = queue(pipe, VECIN, tile * inner * size, 2), tbuf(pipe, scratch_bytes).get(asc.uint8)
    out_values, out_indexes = (queue(pipe, VECOUT, tile * up(k * each, 32), 2) for each in (size, 4))
    for first, count in my_tiles(rows, tile):
        scores = load(in_x, gm(x, first * n), count, n, n, inner, float("-inf"))
        best, places = out_values.alloc_tensor(x.dtype), out_indexes.alloc_tensor(asc.int32)
        asc.adv.topk(best, places, scores, None, None, k, plan, asc.TopKInfo(count, inner, n), temp_buffer=scratch)
        in_x.free_tensor(scores)
        store(out_values, best, gm(values, first * k), count, k, k, up(k, 32 // size))
        store(out_indexes, places, gm(indexes, first * k), count, k, k, up(k, 8))


def transpose(x, y, h, w, side, plan):
    pipe = asc.TPipe()
    in_x, out_y = (queue(pipe, position, side * side * x.dtype.size, 2) for position in (VECIN, VECOUT))
    for top, rows in my_tiles(h, side):
        for left in range(0, w, side):
            columns = min(side, w - left)
            tile, result = load(in_x, gm(x, top * w + left), rows, columns, w, side), out_y.alloc_tensor(x.dtype)
            asc.adv.transpose(result, tile, asc.TransposeType.TRANSPOSE_ND2ND_ONLY, plan)
            in_x.free_tensor(tile)
            store(out_y, result, gm(y, left * h + top), columns, rows, h, side)


def rope(x, cos, sin, y, pairs, tile):
    """Each pair of neighbours is turned by its angle. `gather_mask` parts them, and `gather` puts them back."""
    pipe, size = asc.TPipe(), x.dtype.size
    in_x, out_y = (queue(pipe, position, 2 * tile * size, 2) for position in (VECIN, VECOUT))
    in_cos, in_sin = (queue(pipe, VECIN, tile * size, 2) for _ in range(2))
    parted, crossed = (tbuf(pipe, 2 * tile * size).get(x.dtype) for _ in range(2))
    offsets = tbuf(pipe, 8 * tile).get(asc.uint32)
    for place in range(2 * tile):
        offsets.set_value(place, (place // 2 + place % 2 * tile) * size)
    event = pipe.fetch_event_id(asc.HardEvent.S_V)
    asc.set_flag(asc.HardEvent.S_V, event)
    asc.wait_flag(asc.HardEvent.S_V, event)
    for first, n in my_tiles(pairs, tile):
        both, result = load(in_x, gm(x, 2 * first), 1, 2 * n, 2 * n, 2 * tile), out_y.alloc_tensor(x.dtype)
        c, s = (load(into, gm(table, first), 1, n, n, tile) for into, table in ((in_cos, cos), (in_sin, sin)))
        even, odd = parted, parted[tile:]
        asc.gather_mask(even, both, 1, True, 2 * n, asc.GatherMaskParams(1, 1, 0, 0))
        asc.gather_mask(odd, both, 2, True, 2 * n, asc.GatherMaskParams(1, 1, 0, 0))
        asc.pipe_barrier(V)
        asc.mul(crossed, odd, s, n)
        asc.mul(crossed[tile:], even, s, n)
        asc.pipe_barrier(V)
        asc.mul(even, even, c, n)
        asc.mul(odd, odd, c, n)
        asc.pipe_barrier(V)
        asc.sub(even, even, crossed, n)
        asc.add(odd, odd, crossed[tile:], n)
        asc.pipe_barrier(V)
        asc.gather(result, parted, offsets, 0, 2 * n)
        asc.pipe_barrier(V)
        for each, tensor in ((in_x, both), (in_cos, c), (in_sin, s)):
            each.free_tensor(tensor)
        store(out_y, result, gm(y, 2 * first), 1, 2 * n, 2 * n, 2 * tile)


def is_clean(run):
    assert not run.findings, run
    return pickle.loads(pickle.dumps(run)).timing.pipe_us["V"] > 0


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(("rows", "n", "k"), [(29, 60, 6), (5, 1000, 50)])
def test_top_k(dtype, rows, n, k):
    x, values, indexes = floats((rows, n)).astype(dtype), np.zeros((rows, k), dtype), np.zeros((rows, k), np.int32)
    plan, scratch = tiling.topk(up(n, 32), 4, k, x.itemsize), tiling.topk_tmp_size(up(n, 32), 4, x.itemsize).min_value
    assert is_clean(launch(top_k, x, values, indexes, rows, n, k, 4, plan, scratch, cores=3, auto_sync=False))
    same(indexes, np.argsort(-x, kind="stable")[:, :k])
    same(values, np.take_along_axis(x, indexes, 1))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(("h", "w"), [(1, 1), (100, 75)])
def test_transpose(dtype, h, w):
    x, y = floats((h, w)).astype(dtype), np.zeros((w, h), dtype)
    plan = tiling.transpose((32, 32), 0, x.itemsize)
    assert is_clean(launch(transpose, x, y, h, w, 32, plan, cores=3, auto_sync=False))
    same(y, x.T)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_interleaved_rope(dtype):
    x, angles = floats((37, 40)).astype(dtype), np.outer(np.arange(37), 10_000 ** -(np.arange(20) / 20))
    y, tables = np.zeros_like(x), [each(angles).astype(dtype) for each in (np.cos, np.sin)]
    assert is_clean(launch(rope, x, *tables, y, angles.size, 128, cores=2, auto_sync=False))
    turned = x.astype(np.float64).view(complex) * np.exp(1j * angles)
    np.testing.assert_allclose(y, turned.view(np.float64), atol=8 * np.finfo(dtype).eps)


def test_the_story_of_a_wrong_element_follows_it_through_a_transpose():
    x, y = floats((32, 32)), np.zeros((32, 32), np.float32)
    run, expected = launch(transpose, x, y, 32, 32, 32, tiling.transpose((32, 32), 0, 4)), x.T.copy()
    expected[3, 20] += 1
    story = str(asc.compare(y, expected, run))
    assert f"computed from x[{20 * 32 + 3}]" in story and "Suspect" not in story


SOURCE = """
#include "kernel_operator.h"
#include "tiling/tiling_api.h"
using namespace AscendC;
template <typename T> __aicore__ LocalTensor<T> At(int slot) {
    return LocalTensor<T>(TPosition::VECCALC, 4096 * slot, 4096 / sizeof(T));
}
constexpr TransDataConfig PACK = {DataFormat::NCDHW, DataFormat::NDC1HWC0};

__global__ __aicore__ void every_form(GM_ADDR x, GM_ADDR y, GM_ADDR numbers) {
    GlobalTensor<half> in, out;
    GlobalTensor<int32_t> counts;
    in.SetGlobalBuffer((__gm__ half*)x), out.SetGlobalBuffer((__gm__ half*)y);
    counts.SetGlobalBuffer((__gm__ int32_t*)numbers);
    auto src = At<half>(0), dst = At<half>(1), records = At<half>(2), tmp = At<half>(3), merged = At<half>(6);
    auto index = At<int32_t>(4), said = At<int32_t>(5);
    auto& platform = *platform_ascendc::PlatformAscendCManager::GetInstance();
    DataCopy(src, in, 256);
    Duplicate(dst, half(0), 2048), Duplicate(said, 0, 16), CreateVecIndex(index, 0, 256);
    PipeBarrier<PIPE_ALL>();

    Transpose(dst, src);
    ConfusionTransposeTiling plain;
    GetTransposeTilingInfo({16, 16}, 0, 2, 7, plain);
    Transpose(dst[256], src, TransposeType::TRANSPOSE_ND2ND_ONLY, plain);
    LocalTensor<half> to[16], from[16];
    for (int i = 0; i < 16; ++i) to[i] = dst[512 + 16 * i], from[i] = src[16 * i];
    TransDataTo5HD(to, from, {false, false, 1, 0, 0});
    auto planar = MakeLayout(MakeShape(1, 16, 1, 4, 4), MakeStride());
    auto packed = MakeLayout(MakeShape(1, 1, 1, 4, 4, 16), MakeStride());
    TransData<PACK>(dst[768], src, TransDataParams<decltype(planar), decltype(packed)>{planar, packed});

    LocalTensor<half> scores;
    Concat(scores, src[128], tmp, 8);
    Sort<half, true>(records, scores, index.ReinterpretCast<uint32_t>(), tmp, 4);
    Extract(dst[1024], index.ReinterpretCast<uint32_t>(), records, 4);
    TopkTiling plan;
    TopKTilingFunc(platform, 32, 8, 3, 2, false, TopKMode::TOPK_NSMALL, false, plan);
    TopK<half, false, false, false, TopKMode::TOPK_NSMALL>(dst[1280], index, src, {}, {}, 3, plan, {8, 32, 32}, false);

    uint64_t kept = 0;
    GatherMask(dst[1536], src, 2, false, 0, {1, 2, 8, 0}, kept);
    uint16_t lengths[4] = {4, 4, 0, 0};
    uint32_t taken[4], most, least, packLeast;
    MrgSort<half, true>(merged, {records, records[GetSortOffset<half>(4)], {}, {}}, lengths, taken, 3, 1);
    GetTopKMaxMinTmpSize(platform, 32, 8, false, false, TopKMode::TOPK_NSMALL, false, 2, most, least);
    GetTransDataMaxMinTmpSize(platform, {1, 16, 1, 4, 4}, {1, 1, 1, 4, 4, 16}, ge::DT_FLOAT16, PACK, most, packLeast);
    int place = 0;
    for (int each : {int(kept), int(taken[0]), int(taken[1]), int(least), int(packLeast), int(sizeof(plan)),
                     int(GetSortTmpSize(platform, 128, 2)), int(GetConcatTmpSize(platform, 128, 2))})
        said.SetValue(place++, each);
    PipeBarrier<PIPE_ALL>();
    DataCopy(out, dst, 2048), DataCopy(counts, said, 8);
}
"""


@needs_compiler
def test_the_same_calls_in_cpp():
    x, y, numbers = floats((16, 16)).astype(np.float16), np.zeros((8, 256), np.float16), np.zeros(8, np.int32)
    assert not cpp.load(SOURCE).every_form[1](x, y, numbers).findings
    same(y[:4], [x.T.ravel()] * 4)
    same(y[4, :128], -np.sort(-x[8:].ravel()))
    same(y[5, :24], np.sort(x.reshape(8, 32))[:, :3].ravel())
    same(y[6, :128], x.ravel()[1::2])
    assert numbers.tolist() == [128, 4, 0, 4160, 544, 112, 1024, 0]
