"""Slices, pools, automatic tensors, lists of tensors, fills, the workspace and the clock."""

import numpy as np
import pytest
from helpers import (
    F32,
    VECCALC,
    VECIN,
    VECOUT,
    E,
    blank,
    codes,
    drain,
    floats,
    gm,
    launch,
    needs_compiler,
    only,
    pair,
    queue,
    same,
    tbuf,
    ub,
)

import ascendlab as asc
from ascendlab import cpp

Slice = asc.SliceInfo
MIB_16 = 16 * 2**20


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
def test_a_slice_goes_in_and_out_as_numpy_would_take_it(dtype):
    n = 32 // np.dtype(dtype).itemsize
    x = np.random.default_rng(0).integers(1, 100, (4, 5, 3 * n + 1)).astype(dtype)
    packed, back = np.zeros((2, 3, 2 * n), dtype), np.zeros_like(x)
    wide = [Slice(3, 2 * n + 7, 5, 1, 3 * n + 1), Slice(0, 4, 1, 1, 5), Slice(1, 2, 0, 1, 4)]
    dense = [Slice(0, 2 * n - 1, 0, 1, 2 * n), Slice(0, 2, 0, 1, 3), Slice(0, 1, 0, 1, 2)]

    def kernel(x, packed, back):
        tile = ub(0, 12 * n, x.dtype)
        asc.data_copy(tile, gm(x), dense, wide, 3)
        drain()
        asc.data_copy(gm(packed), tile, 12 * n)
        asc.data_copy(gm(back), tile, slice_list1=wide, slice_list2=dense, dim_value=3)

    assert not launch(kernel, x, packed, back).findings
    chosen, expected = np.ix_([1, 2], [0, 2, 4], np.r_[3 : n + 3, n + 8 : 2 * n + 8]), np.zeros_like(x)
    expected[chosen] = x[chosen]
    same(packed, x[chosen])
    same(back, expected)


@pytest.mark.parametrize(
    ("to", "start", "code", "words"),
    [
        ([Slice(0, 15, 0, 1, 16)], [Slice(0, 16, 0, 1, 64)], "bad-parameter", "no whole number of pieces"),
        ([Slice(0, 15, 0, 2, 16)], [Slice(0, 15, 0, 1, 64)], "bad-parameter", "1 x 2 x 8"),
        ([Slice(0, 18, 3, 1, 32)], [Slice(0, 15, 0, 1, 64)], "misaligned", "stride in UB"),
        ([Slice(4, 11, 0, 1, 32)], [Slice(0, 7, 0, 1, 64)], "misaligned", "element 4"),
        ([Slice(0, 15, 0, 1, 16)], [Slice(0, 15, 0, 1, 8)], "bad-parameter", "its length is 8"),
        ([Slice(0, 7, 0, 1, 8)] * 2, [Slice(0, 7, 0, 1, 8), Slice(0, 7, 0, 2, 8)], "bad-parameter", "burst_len is 2"),
    ],
)
def test_a_slice_that_breaks_a_rule(to, start, code, words):
    def kernel(x):
        asc.data_copy(ub(), gm(x), to, start, len(to))  # here

    assert words in only(launch(kernel, floats(64)), code).message


def stage(pool, x, y, factor):
    inbox, outbox = queue(pool, VECIN, 256), queue(pool, VECOUT, 256)
    tile = inbox.alloc_tensor(F32)
    asc.data_copy(tile, gm(x), 64)  # here
    inbox.enque(tile)
    tile, result = inbox.deque(F32), outbox.alloc_tensor(F32)
    asc.muls(result, tile, factor, 64)
    outbox.enque(result)
    inbox.free_tensor(tile)
    asc.data_copy(gm(y), outbox.deque(F32), 64)
    outbox.free_tensor(result)


@pytest.mark.parametrize("reset", [True, False])
def test_pools_that_share_memory_are_ordered_by_reset(reset):
    def kernel(x, y):
        pipe, outer, first, second = asc.TPipe(), asc.TBufPool(), asc.TBufPool(), asc.TBufPool()
        tbuf(pipe, 64)
        pipe.init_buf_pool(outer, 1024)
        outer.init_buf_pool(first, 512)
        outer.init_buf_pool(second, 512, first)
        tbuf(outer, 32), tbuf(pipe, 32)
        stage(first, x, y, 2.0)
        if reset:
            first.reset()
        stage(second, x, y + 64, 3.0)

    x, y = floats(64), blank(128)
    run = launch(kernel, x, y)
    assert [region.start for region in run.trace.cores[0].regions] == [0, 576, 1088, 64, 320, 64, 320]
    assert set(codes(run)) == (set() if reset else {"pipe-race"})
    same(y, np.r_[2 * x, 3 * x])


@pytest.mark.parametrize(
    ("mistake", "code"),
    [
        (lambda pipe, pool: tbuf(pool, 513), "ub-overflow"),
        (lambda pipe, pool: pipe.init_buf_pool(asc.TBufPool(), 196_608), "ub-overflow"),
        (lambda pipe, pool: queue(pool, VECIN, 32, 5), "event-limit"),
        (lambda pipe, pool: tbuf(asc.TBufPool(), 32), "queue-misuse"),
        (lambda pipe, pool: (pool.reset(), tbuf(pool, 32)), "queue-misuse"),
        (lambda pipe, pool: pipe.init_buf_pool(asc.TBufPool(), 544, pool), "bad-parameter"),
    ],
)
def test_a_pool_that_is_misused(mistake, code):
    def kernel():
        pipe, pool = asc.TPipe(), asc.TBufPool(VECCALC, 4)
        tbuf(pipe, 32)
        pipe.init_buf_pool(pool, 512)
        mistake(pipe, pool)

    assert codes(launch(kernel)) == [code]


@pytest.mark.parametrize("insert_sync", [None, False])
def test_automatic_tensors_need_no_flags_and_a_loop_reuses_them(insert_sync):
    def loaded(x):
        tile = asc.LocalTensorAuto(F32, (8, 8))
        asc.data_copy(tile, gm(x), 64)
        return tile

    @asc.jit(insert_sync=insert_sync)
    def kernel(x, y, z):
        for start in range(0, 256, 64):
            a, b, c = loaded(x + start), loaded(y + start), asc.LocalTensorAuto(F32, 64)
            asc.sub(c, a, b, 64)
            asc.data_copy(gm(z, start), c, 64)

    x, y, z = floats(256), floats(256, 1), blank(256)
    with asc.Device(strict=False):
        run = kernel[1](x, y, z)
    same(z, x - y)
    assert [region.start for region in run.trace.cores[0].regions] == [0, 256, 512]
    assert set(codes(run)) == ({"pipe-race"} if insert_sync is False else set())


def test_insert_sync_would_delete_the_flags_of_a_tbuf():
    def kernel(x):
        result, tile = asc.LocalTensorAuto(F32, 64), tbuf(asc.TPipe(), 256).get(F32)
        asc.data_copy(tile, gm(x), 64)
        asc.set_flag(E.MTE2_V, 0)  # here
        asc.wait_flag(E.MTE2_V, 0)
        asc.abs(result, tile, 64)
        assert tile.get_phy_addr() == 256

    only(launch(kernel, floats(64)), "flag-misuse", "warning")


def test_stores_past_the_cache_can_share_a_line():
    def past(y):
        asc.write_gm_by_pass_dcache(y + asc.get_block_idx(), asc.read_gm_by_pass_dcache(y + 8) + asc.get_block_idx())

    y = np.full(16, 5, np.int32)
    assert not launch(past, y, cores=4).findings
    same(y[:5], [5, 6, 7, 8, 5])

    def under_a_dirty_line(y):
        gm(y).set_value(0, 1)
        asc.write_gm_by_pass_dcache(y + 1, 2)  # here

    only(launch(under_a_dirty_line, y), "cache-line-race", "warning")
    assert codes(launch(lambda x: asc.read_gm_by_pass_dcache(x), floats(8))) == ["bad-dtype"]


@pytest.mark.parametrize("fill", [asc.adv.fill, asc.init_output])
@pytest.mark.parametrize(("second", "ordered", "found"), [(7, False, []), (9, True, []), (9, False, ["pipe-race"])])
def test_a_fill_is_exact_and_its_scratch_is_real(fill, second, ordered, found):
    def kernel(y):
        asc.TPipe()
        fill(gm(y, 1), 40_001, 7)
        if ordered:
            pair(E.MTE3_V)
        fill(gm(y, 40_002), 3, second)

    y = np.zeros(40_006, np.float16)
    assert codes(launch(kernel, y)) == found
    same(y, np.r_[0, [7] * 40_001, [second] * 3, 0])


def test_the_users_workspace_follows_the_systems():
    def kernel(workspace):
        assert asc.get_sys_workspace().offset == asc.get_user_workspace(workspace).offset == 0
        asc.set_sys_workspace(workspace)
        gm(asc.get_user_workspace(workspace)).set_value(0, 9)  # here

    space = np.zeros(MIB_16 + 32, np.uint8)
    assert not launch(kernel, space).findings
    same(np.flatnonzero(space), [MIB_16])
    assert "16,777,216" in only(launch(kernel, space[:64]), "gm-out-of-bounds").message


def test_the_clock_is_the_estimate_at_50_mhz_and_sees_only_s():
    ticks = []

    def kernel():
        tile = ub(0, 16_000)
        ticks.append(asc.get_system_cycle())
        for _ in range(50):
            asc.duplicate(tile, 1.0, 16_000)
        ticks.append(asc.get_system_cycle())
        drain()
        ticks.append(asc.get_system_cycle())
        while asc.get_system_cycle() < ticks[-1] + 2:
            pass

    run = launch(kernel)
    assert ticks[1] - ticks[0] < 5 < 50 * 250 / 36 < ticks[2] - ticks[0]
    assert ticks[2] + 2 == pytest.approx(50 * run.timing.core_us, abs=1)


def test_a_list_of_arrays_is_a_list_of_tensors():
    def kernel(xs, y, count):
        listed, desc = asc.ListTensorDesc(xs), asc.TensorDesc(F32)
        assert listed.get_size() == 2
        for index in range(count):
            listed.get_desc(desc, index)  # here
            gm(y).set_value(index, desc.get_data_obj().get_value(1) + desc.get_shape(desc.get_dim() - 1))

    xs, y = [floats(6).reshape(2, 3), floats(5, 1)], blank(2)
    assert not launch(kernel, xs, y, 2).findings
    same(y, [xs[0][0, 1] + 3, xs[1][1] + 5])
    assert "no tensor 2" in only(launch(kernel, xs, y, 3), "bad-parameter").message
    assert "does not describe" in launch(kernel, floats(8), y, 1).findings[0].message


SOURCE = """#include "kernel_operator.h"
using namespace AscendC;
struct OwnPool {
    template <typename Queue> void InitBuffer(Queue& queue, uint8_t count, uint32_t bytes) {
        queue.InitStartBufHandle(GetBufHandle(0), count, bytes);
        for (int i = 0; i < count; ++i) queue.InitBufHandle(this, i, GetBufHandle(0), GetCurAddr() + i * bytes, bytes);
        SetCurAddr(GetCurAddr() + count * bytes);
    }
    EXTERN_IMPL_BUFPOOL(OwnPool, TPosition::VECCALC, 4);
};
__global__ __aicore__ void all(GM_ADDR xs, GM_ADDR y, GM_ADDR notes, GM_ADDR workspace) {
    TPipe pipe;
    GlobalTensor<float> out;
    out.SetGlobalBuffer((__gm__ float*)y);
    InitGlobalMemory(out, 24, -1.0f);
    PipeBarrier<PIPE_ALL>();
    TBufPool<TPosition::VECCALC> pool;
    OwnPool own;
    TBuf<> space;
    TQue<TPosition::VECIN, 1> queue;
    pipe.InitBufPool(pool, 64), pipe.InitBufPool(own, 128);
    pool.InitBuffer(space, 64), own.InitBuffer(queue, 2, 64);

    ListTensorDesc list(xs);
    TensorDesc<float> desc;
    uint64_t shape[2];
    desc.SetShapeAddr(shape);
    list.GetDesc(desc, 1);
    auto in = desc.GetDataObj();
    auto tile = space.Get<float>();
    uint32_t wide[] = {uint32_t(shape[1]), uint32_t(shape[0])}, dense[] = {8, 2};
    in.SetShapeInfo(ShapeInfo(2, wide)), tile.SetShapeInfo(ShapeInfo(2, dense));
    SliceInfo from[] = {{2, 9, 0, 1}, {0, 2, 1, 1}}, to[] = {{0, 7, 0, 1}, {0, 1, 0, 1}};
    DataCopy(tile, in, to, from, 2);
    PipeBarrier<PIPE_ALL>();
    DataCopy(out, tile, 16);

    auto note = (__gm__ int64_t*)notes;
    WriteGmByPassDCache(note, GetSysWorkSpacePtr() == workspace);
    SetSysWorkspace(workspace);
    WriteGmByPassDCache(note + 1, GetUserWorkspace(workspace) - workspace);
    WriteGmByPassDCache(note + 2, own.GetCurAddr());
    WriteGmByPassDCache(note + 3, ReadGmByPassDCache(list.GetDataPtr<int8_t>(0) + 1));
    WriteGmByPassDCache(note + 4, GetSystemCycle() > 0);
}
"""


@needs_compiler
def test_the_same_in_cpp():
    x, y, notes = floats(33).reshape(3, 11), blank(24), np.zeros(5, np.int64)
    run = cpp.load(SOURCE).all[1]([np.int8([3, -4]), x], y, notes, np.zeros(MIB_16, np.uint8))
    assert not run.findings
    same(y, np.r_[x[::2, 2:10].ravel(), [-1] * 8])
    same(notes, [1, MIB_16, 192, -4, 1])
