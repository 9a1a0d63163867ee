"""Mistakes that people have really made in Ascend C kernels. Each gets its finding, and its mended twin is silent."""

import numpy as np
import pytest
from helpers import F32, VECIN, VECOUT, E, blank, drain, exact, floats, gm, launch, only, pair, queue, tbuf, ub

import ascendlab as asc
from ascendlab import kernels
from ascendlab.tiling import TilingError


def silent(run):
    assert not run.findings, run
    return run


def test_buffer_sized_in_elements():
    def add(x, y, z, x_bytes):
        pipe = asc.TPipe()
        in_x, in_y, out = queue(pipe, VECIN, x_bytes, 2), queue(pipe, VECIN, 256, 2), queue(pipe, VECOUT, 256, 2)
        for start in range(0, 256, 64):
            a, b = in_x.alloc_tensor(F32), in_y.alloc_tensor(F32)
            asc.data_copy(a, gm(x, start), 64)  # here
            asc.data_copy(b, gm(y, start), 64)
            in_x.enque(a), in_y.enque(b)
            a, b, c = in_x.deque(F32), in_y.deque(F32), out.alloc_tensor(F32)
            asc.add(c, a, b, 64)
            out.enque(c), in_x.free_tensor(a), in_y.free_tensor(b)
            asc.data_copy(gm(z, start), c := out.deque(F32), 64)
            out.free_tensor(c)

    finding = only(launch(add, floats(256), floats(256), blank(256), 64), "buffer-overrun")
    assert "`in_x`, 192 bytes too many" in finding.message and "64 * 4" in finding.hint
    silent(launch(add, floats(256), floats(256), blank(256), 256))


def test_buffers_exceed_ub():
    def kernel(tile):
        pipe, in_x, in_y, out_z = asc.TPipe(), asc.TQue(VECIN, 1), asc.TQue(VECIN, 1), asc.TQue(VECOUT, 1)
        for each in (in_x, in_y, out_z):
            pipe.init_buffer(each, 2, tile * 4)  # here
            each.free_tensor(each.alloc_tensor(F32))

    finding = only(launch(kernel, 8448), "ub-overflow")
    assert finding.message == "`out_z` does not fit: 202,752 bytes asked, 188,160 available"
    assert "7,840 floats" in finding.hint and "in_y" in finding.detail
    silent(launch(kernel, 8192))


def test_no_room_for_hidden_scratch():
    def kernel(y, tile):
        pipe = asc.TPipe()
        x, result = tbuf(pipe, 8 * tile).get(F32), tbuf(pipe, 8 * tile).get(F32)
        asc.duplicate(x, 1.0, 64)
        asc.adv.cos(result, x, 64)  # here
        drain()
        asc.data_copy(gm(y), result, 64)

    assert "384 bytes of scratch, and 0 bytes" in only(launch(kernel, blank(64), 12272), "no-scratch").message
    silent(launch(kernel, blank(64), 12256))


def test_fixed_buffers_exceed_ub():
    with pytest.raises(TilingError, match="exceed UB by 11,840 bytes"):
        kernels.layernorm.run(floats((1, 25000)), floats(25000), floats(25000))


def test_ninth_event_id():
    def kernel(count):
        pipe = asc.TPipe()
        queues = [queue(pipe, VECIN, 256) for _ in range(count)]
        for each in queues:
            each.enque(each.alloc_tensor(F32))  # here
        for each in queues:
            each.free_tensor(each.deque(F32))

    finding = only(launch(kernel, 9), "event-limit")
    assert "`queues[0]`" in finding.detail and "`queues[7]`" in finding.detail
    silent(launch(kernel, 8))


def test_misaligned_slice():
    def kernel(start):
        tmp = tbuf(asc.TPipe(), 256).get(F32)
        asc.duplicate(tmp, 1.0, 64)
        asc.add(tmp[start:], tmp[32:], tmp[32:], 8)  # here

    finding = only(launch(kernel, 3), "misaligned")
    assert "byte 12" in finding.message and "next such element is 8" in finding.detail
    silent(launch(kernel, 8))


def test_copy_rounds_down():
    def kernel(y, mended):
        row = ub()
        asc.duplicate(row, 1.0, 16)
        drain()
        for i in range(3):
            if mended:
                asc.data_copy_pad(gm(y, 12 * i), row, exact(12))
            else:
                asc.data_copy(gm(y, 12 * i), row, 12)  # here

    y = blank(36)
    run = launch(kernel, y, False)
    assert only(run, "partial-block").count == 3
    assert "Never written: y[8:12], y[20:24] and y[32:36]." in asc.compare(y, np.ones(36), run).notes
    silent(launch(kernel, y, True))


def test_full_tile_on_the_tail():
    def kernel(y, last):
        tile = ub()
        asc.duplicate(tile, 1.0, 64)
        drain()
        for start, count in ((0, 64), (64, last)):
            asc.data_copy(gm(y, start), tile, count)  # here

    whole = np.zeros(200, np.float32)
    finding = only(launch(kernel, whole[:104], 64), "gm-out-of-bounds")
    assert "24 elements past the end of `y` (104)" in finding.message and "40" in finding.hint and finding.tile == 1
    assert whole[:104].all() and not whole[104:].any()
    silent(launch(kernel, blank(104), 40))


def test_tile_offset_missing():
    def kernel(x, y, step):
        tile = ub()
        for i in range(2):
            asc.data_copy(tile, gm(x, i * step), 16)
            drain()
            asc.adds(tile, tile, 100.0, 16)
            drain()
            asc.data_copy(gm(y, i * 16), tile, 16)
            drain()

    x, y = np.arange(32, dtype=np.float32), blank(32)
    account = str(asc.compare(y, x + 100, silent(launch(kernel, x, y, 0))))
    for words in (
        "y[16:32] is a copy of y[0:16]",
        "Never read: x[16:32]",
        "more than once: x[0:16]",
        "tile 1",
        "from x[0]",
    ):
        assert words in account
    assert asc.compare(y, x + 100, silent(launch(kernel, x, y, 16))).ok


def test_last_core_offset():
    def kernel(y, mended):
        core = asc.get_block_idx()
        length = 16 if core == 2 else 32
        tile = ub()
        asc.duplicate(tile, core, length)
        drain()
        asc.data_copy(gm(y, core * (32 if mended else length)), tile, length)  # here

    finding = only(launch(kernel, blank(80), False, cores=3), "core-race")
    assert "cores 1 and 2 both write y[32:48]" in finding.message and "no core writes y[64:80]" in finding.message
    assert (finding.core, finding.other.core) == (2, 1)
    silent(launch(kernel, blank(80), True, cores=3))


def test_size_never_set():
    def kernel(indices, size):
        for _ in range(gm(indices, 0, size).get_size()):  # here
            pass

    assert "`indices` is undefined" in only(launch(kernel, np.arange(5), None), "bad-parameter").message
    silent(launch(kernel, np.arange(5), 5))


def test_stride_truncated():
    def kernel(x, y, stride):
        rows, best = ub(), ub(1024)
        asc.data_copy(rows, gm(x), 192)
        drain()
        asc.whole_reduce_max(best, rows, 64, 2, 1, 1, stride, asc.ReduceOrder.ORDER_ONLY_VALUE)
        drain()
        asc.data_copy_pad(gm(y), best, exact(2))

    x, y = np.repeat(np.float32([[9], [1]]), 96, axis=1), blank(2)
    account = str(asc.compare(y, [9, 1], silent(launch(kernel, x, y, 96 // 64 * 8))))
    assert "y[1] is 9, and 1 was expected" in account
    assert "x[64:128] (which lie in rows 0-1), through repeat 1 of whole_reduce_max" in account
    assert asc.compare(y, [9, 1], silent(launch(kernel, x, y, 12))).ok


@pytest.mark.parametrize("by_duplicate", [False, True])
def test_zero_padding_in_a_softmax(by_duplicate):
    def kernel(x, y, padding):
        row, total = ub(), ub(1024)
        if by_duplicate:
            asc.duplicate(row, padding, 8)
            for i in range(5):
                row.set_value(i, gm(x).get_value(i))
        else:
            asc.data_copy_pad(row, gm(x), exact(5), asc.DataCopyPadExtParams(F32, True, 0, 3, padding))
        drain()
        asc.exp(row, row, 8)
        asc.reduce_sum(total, row, total[8:], 8)
        asc.muls(row, row, 1 / total.get_value(0), 8)
        drain()
        asc.data_copy_pad(gm(y), row, exact(5))

    x, y = np.full(5, -1, np.float32), blank(5)
    account = str(asc.compare(y, np.full(5, 0.2), silent(launch(kernel, x, y, 0))))
    assert "0.076" in account and "includes 3 padding lanes" in account
    assert asc.compare(y, np.full(5, 0.2), silent(launch(kernel, x, y, -np.inf))).ok


def test_ones_made_by_dividing():
    def sigmoid(x, y, mended):
        values, ones = ub(), ub(1024)
        asc.data_copy(values, gm(x), 8)
        drain()
        asc.div(ones, values, values, 8)  # here
        if mended:
            asc.duplicate(ones, 1.0, 8)
        asc.muls(values, values, -1.0, 8)
        asc.exp(values, values, 8)
        asc.adds(values, values, 1.0, 8)
        asc.div(values, ones, values, 8)
        drain()
        asc.data_copy(gm(y), values, 8)

    x, y = np.arange(-4, 4, dtype=np.float32), blank(8)
    run = launch(sigmoid, x, y, False)
    assert (
        only(run, "non-finite", "warning").message
        == "NaN reaches y[4], and first appears in div, where it computes 0 / 0"
    )
    assert "first appears in div" in str(asc.compare(y, 1 / (1 + np.exp(-x)), run))
    silent(launch(sigmoid, x, y, True))


def test_scalar_reads_early():
    def kernel(x, mended):
        rows, slot = ub(), ub(1024)
        asc.data_copy(rows, gm(x), 128)
        drain()
        for row in range(2):
            asc.reduce_max(slot, rows[64 * row :], slot[8:], 64)
            pair(E.V_S) if mended else asc.pipe_barrier(asc.PipeID.PIPE_V)
            slot.get_value(0)  # here

    finding = only(launch(kernel, floats(128), False, auto_sync=False), "pipe-race")
    assert "V_S" in finding.hint and finding.other.line == finding.line - 2
    silent(launch(kernel, floats(128), True, auto_sync=False))
    silent(launch(kernel, floats(128), False))


def test_no_flags_going_back():
    def kernel(x, z, tiles, mended):
        pipe = asc.TPipe()
        x_buf, z_buf = tbuf(pipe, 256), tbuf(pipe, 256)
        for i in range(tiles):
            asc.data_copy(x_buf.get(F32), gm(x, 64 * i), 64)
            pair(E.MTE2_V)
            asc.relu(z_buf.get(F32), x_buf.get(F32), 64)
            pair(E.V_MTE3)
            asc.data_copy(gm(z, 64 * i), z_buf.get(F32), 64)
            if mended:
                pair(E.V_MTE2), pair(E.MTE3_V)

    first, second = launch(kernel, floats(128), blank(128), 2, False).findings
    assert first.code == second.code == "pipe-race" and first.tile == second.tile == 1
    assert "V_MTE2" in first.hint and "`x_buf`" in first.message and "relu" in first.other.site.text
    assert "MTE3_V" in second.hint and "`z_buf`" in second.message and "relu" in second.site.text
    silent(launch(kernel, floats(128), blank(128), 1, False))
    silent(launch(kernel, floats(128), blank(128), 2, True))


def test_vector_chain():
    def kernel(mended):
        halves, wide, total = ub(0, 128, asc.half), ub(1024), ub(2048)
        asc.cast(wide, halves, asc.RoundMode.CAST_NONE, 128)
        if mended:
            asc.pipe_barrier(asc.PipeID.PIPE_V)
        asc.mul_add_dst(total, wide, wide, 128)  # here

    assert "PIPE_V" in only(launch(kernel, False, auto_sync=False), "pipe-race").hint
    silent(launch(kernel, True, auto_sync=False))
    silent(launch(kernel, False))
    with pytest.raises(asc.KernelError):
        asc.jit(auto_sync=False)(kernel)[1](False)


@pytest.mark.parametrize("spacing", [1, 8, 16])
def test_shared_cache_line(spacing):
    def kernel(out):
        gm(out).set_value(asc.get_block_idx() * spacing, 1)  # here

    run = launch(kernel, np.zeros(128, np.int32), cores=8)
    silent(run) if spacing == 16 else only(run, "cache-line-race")


def test_padded_copies_need_no_aligned_gm_address_and_write_only_their_bytes():
    def kernel(x, y):
        tile, core = ub(), asc.get_block_idx()
        asc.data_copy_pad(tile, gm(x, core + 3), exact(1), asc.DataCopyPadExtParams(F32))
        pair(E.MTE2_MTE3)
        asc.data_copy_pad(gm(y, core), tile, exact(1))

    x, y = floats(11), np.zeros(12, np.float32)
    silent(launch(kernel, x, y, cores=8))
    assert y.tolist() == [*x[3:], 0, 0, 0, 0]
