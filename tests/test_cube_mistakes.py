"""Mistakes from public reports about cube kernels. Each is named at its line, and its mended twin is silent."""

import numpy as np
import pytest
from cube_helpers import (
    F32,
    HALF,
    PIPE,
    P,
    launch,
    load_a,
    load_b,
    loaded,
    matrix,
    memories,
    only_finding,
    product,
    to_l1,
    write_out,
)
from helpers import E, blank, drain, gm, pair, queue, ub

import ascendlab as asc


def both(kernel, faulty, mended, m, n, k, dtype=np.float16):
    """The faulty run, once the mended one has proved silent and right."""
    a, b = matrix(m, k, dtype), matrix(k, n, dtype, 1)
    c = np.zeros((m, n), np.int32 if dtype is np.int8 else np.float32)
    good = launch(kernel, a, b, c, mended)
    assert not good.findings, good
    assert np.array_equal(c, product(a, b))
    return launch(kernel, a, b, c, faulty)


def finish(c, sums, a2, b2, m, n, k):
    drain()
    asc.mmad(sums, a2, b2, asc.MmadParams(m, n, k))
    drain()
    write_out(gm(c), sums, m, n)


def test_a_tile_too_large_for_l0b():
    def kernel(n):
        pipe, b2 = asc.TPipe(), asc.TQue(P.B2)
        pipe.init_buffer(b2, 2, 128 * n * 2)

    assert not launch(kernel, 128).findings
    found = only_finding(launch(kernel, 512), "memory-overflow", "init_buffer")
    assert "L0B" in found.message and "65,536" in found.message and "32,768 bytes" in found.hint


def test_an_l1_buffer_without_room_for_padding():
    def kernel(a, b, c, count):
        *_, a2, b2, sums = memories()
        a_l1, b_l1 = asc.LocalTensor(HALF, P.A1, 0, count), asc.LocalTensor(HALF, P.B1, 2 * count, 208 * 128)
        to_l1(a_l1, gm(a), 64, 200)
        drain()
        to_l1(b_l1, gm(b), 200, 128)
        drain()
        load_a(a2, a_l1, 64, 200)
        load_b(b2, b_l1, 200, 128)
        finish(c, sums, a2, b2, 64, 128, 200)

    found = only_finding(both(kernel, 64 * 200, 64 * 208, 64, 128, 200), "buffer-overrun", "data_copy")
    assert "64 x 208" in found.hint


@pytest.mark.parametrize("used_before", [False, True])
def test_summing_over_rows_that_were_never_written(used_before):
    def kernel(a, b, c, k):
        if used_before:
            to_l1(memories()[1], gm(b), 80, 16, 16)
            to_l1(memories()[1][1280], gm(b), 80, 16, 16)
            drain()
        a2, b2, sums = loaded(a, b, 32, 32, 72)
        finish(c, sums, a2, b2, 32, 32, k)

    found = only_finding(both(kernel, 80, 72, 32, 32, 72), "layout", "mmad")
    assert "72 to 79" in found.message and "k = 72" in found.hint


def test_an_int8_row_taken_for_16_elements():
    def kernel(a, b, c, width):
        a1, b1, a2, b2, sums = memories(a.dtype, c.dtype)
        to_l1(a1, gm(a), 32, 256)
        to_l1(b1, gm(b), 256, 128)
        for step in range(2):
            drain()
            load_a(a2, a1[step * 128 * 32], 32, 128)
            for band in range(4):
                params = asc.LoadData2dTransposeParams(band, 4, 8, 1, 0)
                asc.load_data_with_transpose(b2[band * 32 * 128], b1[step * 128 * width], params)
            drain()
            asc.mmad(sums, a2, b2, asc.MmadParams(32, 128, 128, cmatrix_init_val=not step))
        drain()
        write_out(gm(c), sums, 32, 128)

    found = only_finding(both(kernel, 16, 32, 32, 128, 256, np.int8), "layout", "load_data_with_transpose")
    assert "(64, 0)" in found.message and "(128, 0)" in found.message and "32 elements" in found.hint


def test_a_load_that_steps_by_another_pitch():
    def kernel(a, b, c, pitch):
        a1, b1, a2, b2, sums = memories()
        to_l1(a1, gm(a), 48, 64, pitch=pitch)
        to_l1(b1, gm(b), 64, 32)
        drain()
        load_a(a2, a1, 48, 64, pitch=128)
        load_b(b2, b1, 64, 32)
        finish(c, sums, a2, b2, 48, 32, 64)

    assert "48 rows apart" in only_finding(both(kernel, 48, 128, 48, 32, 64), "layout", "load_data(a2").hint


def test_a_b_that_is_not_transposed():
    def kernel(a, b, c, flip):
        a1, b1, a2, b2, sums = memories()
        to_l1(a1, gm(a), 32, 32)
        to_l1(b1, gm(b), 32, 32)
        drain()
        load_a(a2, a1, 32, 32)
        for band in range(2):
            asc.load_data(b2[band * 512], b1, asc.LoadData2DParams(band, 2, 2, if_transpose=flip))
        finish(c, sums, a2, b2, 32, 32, 32)

    assert "transposed" in only_finding(both(kernel, False, True, 32, 32, 32), "layout", "load_data(b2").hint


def test_l0c_read_at_the_full_tiles_pitch():
    def kernel(a, b, c, pitch):
        a2, b2, sums = loaded(a, b, 16, 128, 32)
        asc.mmad(sums, a2, b2, asc.MmadParams(16, 128, 32))
        drain()
        write_out(gm(c), sums, 16, 128, pitch=pitch)

    found = only_finding(both(kernel, 64, 16, 16, 128, 32), "layout", "fixpipe")
    assert "pitch of 16" in found.message and "pitch of 64" in found.message


def test_one_row_loaded_as_fractals():
    def kernel(a, b, c, m):
        a2, b2, sums = loaded(a, b, 1, 32, 64)
        asc.mmad(sums, a2, b2, asc.MmadParams(m, 32, 64))
        drain()
        write_out(gm(c), sums, 1, 32)

    assert "m = 16" in only_finding(both(kernel, 1, 16, 1, 32, 64), "layout", "mmad").hint


@pytest.mark.parametrize(("left_out", "line"), [(None, ""), (E.M_FIX, "fixpipe"), (E.FIX_MTE1, "load_data")])
def test_a_result_that_goes_back_to_l1(left_out, line):
    def kernel(a, b, c):
        a2, b2, sums = loaded(a, b, 32, 32, 32)
        again = asc.LocalTensor(HALF, P.A1, 2**18, 1024)
        asc.mmad(sums, a2, b2, asc.MmadParams(32, 32, 32))
        left_out == E.M_FIX or pair(E.M_FIX)
        asc.fixpipe(
            again, sums, asc.FixpipeParamsV220(32, 32, 32, 32, asc.QuantModes.F322F16), asc.FixpipeConfig.cfg_nz
        )
        left_out == E.FIX_MTE1 or pair(E.FIX_MTE1)
        load_a(a2[1024], again, 32, 32)
        finish(c, sums, a2[1024], b2, 32, 32, 32)

    a, b, c = matrix(32, 32), matrix(32, 32, seed=1), blank((32, 32))
    run = launch(kernel, a, b, c)
    assert left_out.name in only_finding(run, "pipe-race", line).hint if left_out else not run.findings
    assert np.array_equal(c, product(product(a, b), b))


def test_l0c_overwritten_under_a_fixpipe():
    def kernel(a, b, c, waits):
        a2, b2, sums = loaded(a, b, 64, 64, 16)
        for _ in range(2):
            asc.mmad(sums, a2, b2, asc.MmadParams(64, 64, 16))
            pair(E.M_FIX)
            write_out(gm(c), sums, 64, 64)
            waits and pair(E.FIX_M)

    assert "FIX_M" in only_finding(both(kernel, False, True, 64, 64, 16), "pipe-race", "mmad").hint


@pytest.mark.parametrize(("size", "barrier", "races"), [(32, False, True), (32, True, False), (64, False, False)])
def test_small_mmads_need_a_barrier(size, barrier, races):
    def kernel(a, b):
        a2, b2, sums = loaded(a, b, size, size, 16)
        for step in range(2):
            asc.mmad(sums, a2, b2, asc.MmadParams(size, size, 16, cmatrix_init_val=not step))
            barrier and asc.pipe_barrier(PIPE.PIPE_M)

    run = launch(kernel, matrix(size, 16), matrix(16, size))
    assert "PIPE_M" in only_finding(run, "pipe-race", "mmad").hint if races else not run.findings


def test_a_free_flag_that_is_not_set_in_advance():
    def kernel(a, primed):
        a1, _, a2, b2, sums = memories()
        loaded(a, a, 64, 64, 64)
        for slot in range(primed):
            asc.set_flag(E.M_MTE1, slot)
        for step in range(4):
            asc.wait_flag(E.M_MTE1, step % 2)
            load_a(a2[step % 2 * 4096], a1, 64, 64)
            pair(E.MTE1_M, step % 2)
            asc.mmad(sums, a2[step % 2 * 4096], b2, asc.MmadParams(64, 64, 64, cmatrix_init_val=not step))
            asc.set_flag(E.M_MTE1, step % 2)
        for slot in range(2):
            asc.wait_flag(E.M_MTE1, slot)

    assert not launch(kernel, matrix(64, 64), 2).findings
    found = only_finding(launch(kernel, matrix(64, 64), 1), "deadlock", "wait_flag(E.M_MTE1, step")
    assert "M_MTE1 id 1" in found.message and "before the loop" in found.hint


def test_a_tpipe_holds_three_ids_on_a_cube_core():
    def kernel(number):
        pipe = asc.TPipe()
        pair(E.M_MTE1, pipe.fetch_event_id(E.M_MTE1) if number is None else number)

    assert not launch(kernel, None).findings
    assert "TPipe" in only_finding(launch(kernel, 0), "flag-misuse", "set_flag").other.site.text


@pytest.mark.parametrize(
    ("kind", "mistake", "words"),
    [
        ("AIC_ONLY", lambda x, l1, l0a, l0c: asc.data_copy(ub(), l0c, 256), "from L0C to UB"),
        ("AIC_ONLY", lambda x, l1, l0a, l0c: asc.data_copy(l0a, x, 256), "from GM to L0A"),
        ("AIC_ONLY", lambda x, l1, l0a, l0c: asc.mmad(l0c, l1, l1, asc.MmadParams(16, 16, 16)), "must lie in L0A"),
        ("AIC_ONLY", lambda x, l1, l0a, l0c: asc.relu(l0c, l0c, 256), "only on UB"),
        ("AIC_ONLY", lambda x, l1, l0a, l0c: l1.get_value(0), "only on UB"),
        ("AIC_ONLY", lambda x, l1, l0a, l0c: asc.duplicate(ub(), 1.0, 64), "work for a vector core"),
        ("AIV_ONLY", lambda x, l1, l0a, l0c: to_l1(l1, x, 16, 16), "work for a cube core"),
        ("AIV_ONLY", lambda x, l1, l0a, l0c: pair(E.M_FIX), "work for a cube core"),
        ("MIX_AIC_1_1", lambda x, l1, l0a, l0c: asc.pipe_barrier(PIPE.PIPE_FIX), "no FIX pipe"),
        ("MIX_AIC_1_1", lambda x, l1, l0a, l0c: pair(E.M_V), "no core"),
    ],
)
def test_paths_and_units_that_a_core_lacks(kind, mistake, words):
    def kernel(x):
        a1, _, a2, _, sums = memories()
        mistake(gm(x), a1, a2, sums)

    assert words in only_finding(launch(kernel, matrix(16, 16), kind=kind), "bad-route", "").message


def test_one_source_serves_both_kinds_of_core():
    def kernel(a, b, c, y):
        pipe = asc.TPipe()
        out = queue(pipe, P.VECOUT, 256)
        a2, b2, sums = loaded(a, b, 16, 16, 16)
        finish(c, sums, a2, b2, 16, 16, 16)
        asc.duplicate(tile := out.alloc_tensor(F32), 2.0, 64)
        out.enque(tile)
        asc.data_copy(gm(y), tile := out.deque(F32), 64)
        out.free_tensor(tile)

    a, c, y = matrix(16, 16), blank((16, 16)), blank(64)
    assert not launch(kernel, a, a, c, y, kind="MIX_AIC_1_1").findings
    assert np.array_equal(c, product(a, a)) and (y == 2).all()


def test_a_first_mmad_that_adds_to_l0c():
    def kernel(a, b, c, from_zero):
        a2, b2, sums = loaded(a, b, 16, 16, 16)
        asc.mmad(sums, a2, b2, asc.MmadParams(16, 16, 16, cmatrix_init_val=from_zero))
        drain()
        write_out(gm(c), sums, 16, 16)

    found = only_finding(both(kernel, False, True, 16, 16, 16), "uninitialized", "fixpipe")
    assert "cmatrix_init_val=True" in found.detail


@pytest.mark.parametrize(("next_at", "severity"), [(4096, "warning"), (512, "error")])
def test_fractals_that_spill_out_of_a_tensor_are_an_error_only_if_another_lies_there(next_at, severity):
    def kernel(a):
        to_l1(asc.LocalTensor(HALF, P.A1, 0, 256), gm(a), 16, 20)
        asc.LocalTensor(HALF, P.B1, next_at, 256)

    assert only_finding(launch(kernel, matrix(16, 20)), "buffer-overrun", "data_copy").severity == severity
