"""The cube core's instructions give NumPy's numbers, and data really lies in fractals."""

import pickle

import ml_dtypes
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
    up,
    write_out,
)
from helpers import E, blank, drain, gm, pair, queue
from hypothesis import given
from hypothesis import strategies as st

import ascendlab as asc
from ascendlab.language.cube import layouts
from ascendlab.machine import patterns

SIZES = st.integers(2, 70)


@pytest.mark.parametrize(
    ("size", "expected"), [(4, [3226, 2202, 1811]), (2, [3378, 2354, 2339]), (1, [3682, 2658, 2131])]
)
def test_where_an_element_lies(size, expected):
    shapes = layouts.nz(40, 70, 48, size), layouts.zz(40, 70, size), layouts.zn(40, 70, size)
    assert [patterns.offsets(shape)[19 * 70 + 66] // size for shape in shapes] == expected


@given(SIZES, SIZES, SIZES, st.sampled_from([np.float16, ml_dtypes.bfloat16]))
def test_a_product_of_any_shape(m, n, k, dtype):
    def kernel(a, b, c):
        a2, b2, sums = loaded(a, b, m, n, k)
        asc.mmad(sums, a2, b2, asc.MmadParams(m, n, k))
        pair(E.M_FIX)
        write_out(gm(c), sums, m, n)

    a, b, c = matrix(m, k, dtype), matrix(k, n, dtype, 1), blank((m, n))
    assert not launch(kernel, a, b, c).findings
    assert np.array_equal(c, product(a, b))


@given(SIZES, SIZES, SIZES, st.sampled_from([np.float16, np.float32, np.int8]))
def test_a_b_stored_transposed_needs_no_transposing_load(m, n, k, dtype):
    def kernel(a, b, c):
        a1, b1, a2, b2, sums = memories(a.dtype, c.dtype)
        to_l1(a1, gm(a), m, k)
        to_l1(b1, gm(b), n, k)
        pair(E.MTE2_MTE1)
        load_a(a2, a1, m, k)
        asc.load_data(b2, b1, asc.LoadData2DParams(0, up(n) * up(k * a.dtype.size, 32) // 512, 1))
        pair(E.MTE1_M)
        asc.mmad(sums, a2, b2, asc.MmadParams(m, n, k))
        pair(E.M_FIX)
        write_out(gm(c), sums, m, n)

    a, b, c = (
        matrix(m, k, dtype),
        matrix(n, k, dtype, 1),
        np.zeros((m, n), np.int32 if dtype is np.int8 else np.float32),
    )
    assert not launch(kernel, a, b, c).findings
    assert np.array_equal(c, product(a, b.T))


def tile(pitch, channels, rows, columns, **more):
    return asc.LoadData3DParamsV2(l1_w=pitch, channel_size=channels, m_extension=rows, k_extension=columns, **more)


@given(SIZES, SIZES, SIZES, st.sampled_from([np.float16, np.float32]), st.booleans())
def test_tile_loads(m, n, k, dtype, transposed):
    def kernel(a, b, c):
        a1, b1, a2, b2, sums = memories(a.dtype)
        rows, columns, width = *((k, m) if transposed else (m, k)), 32 // a.dtype.size
        to_l1(a1, gm(a), rows, columns)
        to_l1(b1, gm(b), k, n)
        pair(E.MTE2_MTE1)
        asc.load_data(a2, a1, tile(up(rows), up(columns, width), up(rows), up(columns, width), en_transpose=transposed))
        asc.load_data(b2, b1, tile(up(k), up(n, width), up(k), up(n, width)))
        pair(E.MTE1_M)
        asc.mmad(sums, a2, b2, asc.MmadParams(m, n, k, k_direction_align=transposed))
        pair(E.M_FIX)
        write_out(gm(c), sums, m, n)

    a, b, c = matrix(m, k, dtype), matrix(k, n, dtype, 1), blank((m, n))
    assert not launch(kernel, a.T.copy() if transposed else a, b, c).findings
    assert np.array_equal(c, product(a, b))


def square_product(load):
    """A kernel whose A is a 32 x 32 tile, which `load` brings to L0A."""

    def kernel(a, b, c):
        a1, b1, a2, b2, sums = memories(a.dtype)
        to_l1(b1, gm(b), 32, 32)
        load(a2, a1, gm(a))
        asc.set_load_data_boundary(0)
        asc.load_data(b2, b1, tile(32, 32, 32, 32))
        pair(E.MTE1_M)
        asc.mmad(sums, a2, b2, asc.MmadParams(32, 32, 32))
        pair(E.M_FIX)
        write_out(gm(c), sums, 32, 32)

    return kernel


def test_a_packed_tile_load_takes_its_shape_from_the_register():
    def load(a2, a1, a):
        to_l1(a1, a, 48, 96)
        pair(E.MTE2_MTE1)
        asc.set_fmatrix(48, 1, (0, 0, 0, 0), asc.FmatrixMode.FMATRIX_LEFT)
        asc.load_data(a2, a1, asc.LoadData3DParamsV2Pro(96, ext_config=16 << 48 | 48 << 32 | 32 << 16 | 32))

    a, b, c = matrix(48, 96), matrix(32, 32, seed=1), blank((32, 32))
    assert not launch(square_product(load), a, b, c).findings
    assert np.array_equal(c, product(a[16:, 48:80], b))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("first_row", [0, 16, 24, 32, 56])
def test_a_tile_load_wraps_round_at_the_boundary(dtype, first_row):
    """L1 holds a ring of four strips of 16 rows. The load starts inside it, and asks for strips of 32 rows."""
    width = 32 // np.dtype(dtype).itemsize

    def load(a2, a1, a):
        to_l1(a1, a, 16, 4 * width)
        pair(E.MTE2_MTE1)
        asc.set_load_data_boundary(2048)
        asc.load_data(a2, a1[first_row * width], tile(32, 32, 32, 32))

    a, b, c = matrix(16, 4 * width, dtype), matrix(32, 32, dtype, 1), blank((32, 32))
    run = launch(square_product(load), a, b, c)
    ring = np.vstack(np.hsplit(a, 4))
    read = ring[(first_row + np.arange(32 * 32 // width)) % len(ring)]
    assert np.array_equal(c, product(np.hstack(np.vsplit(read, 32 // width)), b))
    if first_row or dtype is np.float32:
        assert not run.findings
    else:  # it stops just short of the boundary, so it is an ordinary load with the wrong pitch
        assert [finding.code for finding in run.findings] == ["layout"]
    assert [cost.count for cost in run.profile if cost.pipe == "MTE1" and cost.bytes] == [1, 1]


def test_a_load_in_a_loop_follows_a_change_of_boundary():
    def load(a2, a1, a):
        to_l1(a1, a, 32, 32)
        pair(E.MTE2_MTE1)
        for boundary in (2048, 1024):
            asc.set_load_data_boundary(boundary)
            asc.load_data(a2, a1, tile(32, 32, 32, 32))
            drain()

    a, b, c = matrix(32, 32), matrix(32, 32, seed=1), blank((32, 32))
    assert not launch(square_product(load), a, b, c).findings
    assert np.array_equal(c, product(np.tile(a[:, :16], 2), b))


@pytest.mark.parametrize(
    ("boundary", "start", "line", "words"),
    [(512, 0, "set_load_data_boundary", "at least 1,024"), (1024, 512, "load_data(", "byte 1,024 of L1")],
)
def test_the_rules_of_a_boundary(boundary, start, line, words):
    def load(a2, a1, a):
        asc.set_load_data_boundary(boundary)
        asc.load_data(a2, a1[start], tile(32, 32, 32, 32))

    run = launch(square_product(load), matrix(32, 32), matrix(32, 32), blank((32, 32)))
    assert words in str(only_finding(run, "bad-parameter", line))


def test_int8_is_transposed_in_squares_of_32():
    def kernel(a, b, c):
        a1, b1, a2, b2, sums = memories(a.dtype, c.dtype)
        to_l1(a1, gm(a), 32, 64)
        to_l1(b1, gm(b), 64, 96)
        pair(E.MTE2_MTE1)
        load_a(a2, a1, 32, 64)
        for band in range(2):
            asc.load_data_with_transpose(b2[band * 32 * 96], b1, asc.LoadData2dTransposeParams(band, 3, 2, 1, 0))
        pair(E.MTE1_M)
        asc.mmad(sums, a2, b2, asc.MmadParams(32, 96, 64))
        pair(E.M_FIX)
        write_out(gm(c), sums, 32, 96)

    a, b, c = matrix(32, 64, np.int8), matrix(64, 96, np.int8, 1), np.zeros((32, 96), np.int32)
    assert not launch(kernel, a, b, c).findings
    assert np.array_equal(c, product(a, b))


@pytest.mark.parametrize("bias_type", [np.float16, np.float32])
def test_a_bias_then_a_second_step(bias_type):
    def kernel(a, b, bias, c):
        c1, c2 = asc.LocalTensor(bias.dtype, P.C1, 2**18, 32), asc.LocalTensor(F32, P.C2, 0, 32)
        asc.data_copy(c1, gm(bias), 32)
        a2, b2, sums = loaded(a, b, 16, 32, 48)
        asc.data_copy(c2, c1, asc.DataCopyParams(1, 32 * bias.dtype.size // 64))
        pair(E.MTE1_M)
        asc.mmad(sums, a2, b2, c2, asc.MmadParams(16, 32, 48, cmatrix_init_val=False))
        asc.pipe_barrier(PIPE.PIPE_M)
        asc.mmad(sums, a2, b2, asc.MmadParams(16, 32, 48, cmatrix_init_val=False))
        pair(E.M_FIX)
        write_out(gm(c), sums, 16, 32)

    a, b, bias, c = matrix(16, 48), matrix(48, 32, seed=1), matrix(1, 32, bias_type, 2), blank((16, 32))
    assert not launch(kernel, a, b, bias, c).findings
    assert np.array_equal(c, 2 * product(a, b) + bias)


def test_one_row_is_read_as_a_run_of_elements():
    def kernel(a, b, c):
        a1, b1, a2, b2, sums = memories()
        asc.data_copy(a1, gm(a), 256)
        to_l1(b1, gm(b), 256, 32)
        pair(E.MTE2_MTE1)
        asc.load_data(a2, a1, asc.LoadData2DParams())
        load_b(b2, b1, 256, 32)
        pair(E.MTE1_M)
        asc.mmad(sums, a2, b2, asc.MmadParams(1, 32, 256))
        pair(E.M_FIX)
        write_out(gm(c), sums, 1, 32)

    a, b, c = matrix(1, 256), matrix(256, 32, seed=1), blank((1, 32))
    assert not launch(kernel, a, b, c).findings
    assert np.array_equal(c, product(a, b))


def word(scale, offset=0, signed=False):
    return int(np.float32(scale).view(np.uint32)) | offset % 512 << 37 | signed << 46


@pytest.mark.parametrize(
    ("dtype", "more", "rule"),
    [
        (np.float32, {"relu_en": True}, lambda x: np.maximum(x, 0)),
        (np.float16, {"quant_pre": asc.QuantModes.F322F16}, lambda x: x),
        (ml_dtypes.bfloat16, {"quant_pre": asc.QuantModes.F322BF16}, lambda x: x),
        (
            np.int8,
            {"quant_pre": asc.QuantModes.QF322B8_PRE, "deq_scalar": word(1.5, -3, True)},
            lambda x: (np.rint(x * 1.5) - 3).clip(-128, 127),
        ),
        (
            np.uint8,
            {"quant_pre": asc.QuantModes.QF322B8_PRE, "deq_scalar": word(0.5, 9)},
            lambda x: (np.rint(x / 2) + 9).clip(0, 255),
        ),
    ],
)
def test_fixpipe_converts(dtype, more, rule):
    def kernel(a, b, c):
        a2, b2, sums = loaded(a, b, 20, 50, 64)
        asc.mmad(sums, a2, b2, asc.MmadParams(20, 50, 64))
        pair(E.M_FIX)
        write_out(gm(c), sums, 20, 50, **more)

    a, b, c = matrix(20, 64), matrix(64, 50, seed=1), np.zeros((20, 50), dtype)
    assert not launch(kernel, a, b, c).findings
    assert np.array_equal(c, rule(product(a, b)).astype(dtype))


def test_a_word_for_each_column_and_an_nz_result():
    def kernel(a, b, words, c):
        table = asc.LocalTensor(asc.uint64, P.C1, 2**18, 64)
        asc.data_copy(table, gm(words), 64)
        a2, b2, sums = loaded(a, b, 16, 64, 16)
        asc.mmad(sums, a2, b2, asc.MmadParams(16, 64, 16))
        pair(E.M_FIX)
        params = asc.FixpipeParamsV220(64, 16, 16, 16, asc.QuantModes.VQF322B8_PRE)
        asc.fixpipe(gm(c), sums, table, params, asc.FixpipeConfig.cfg_nz)

    a, b, c = matrix(16, 16), matrix(16, 64, seed=1), np.zeros((2, 16, 32), np.int8)
    words = np.array([word(1, column, True) for column in range(64)], np.uint64)
    assert not launch(kernel, a, b, words, c).findings
    assert np.array_equal(np.hstack(c), (product(a, b) + np.arange(64)).clip(-128, 127))


def test_fill():
    def kernel(b, c):
        a2, b2, sums = loaded(b, b, 16, 16, 16)
        asc.init_const_value(a2, asc.InitConstValueParams(1, 1, 0, 2))
        pair(E.MTE1_M)
        asc.mmad(sums, a2, b2, asc.MmadParams(16, 16, 16))
        pair(E.M_FIX)
        write_out(gm(c), sums, 16, 16)

    b, c = matrix(16, 16), blank((16, 16))
    assert not launch(kernel, b, c).findings
    assert np.array_equal(c, product(np.full((16, 16), 2), b))


def queued(a, b, c, buffers, tiles=6):
    pipe = asc.TPipe()
    a1, b1, a2, b2, co1 = (queue(pipe, each, 16384, buffers) for each in (P.A1, P.B1, P.A2, P.B2, P.CO1))
    for index in range(tiles):
        for source, l1, l0, load in ((gm(a, index * 4096), a1, a2, load_a), (gm(b), b1, b2, load_b)):
            to_l1(near := l1.alloc_tensor(HALF), source, 64, 64)
            l1.enque(near)
            load(nearer := l0.alloc_tensor(HALF), near := l1.deque(HALF), 64, 64)
            l0.enque(nearer)
            l1.free_tensor(near)
        left, right, sums = a2.deque(HALF), b2.deque(HALF), co1.alloc_tensor(F32)
        asc.mmad(sums, left, right, asc.MmadParams(64, 64, 64))
        co1.enque(sums)
        a2.free_tensor(left)
        b2.free_tensor(right)
        write_out(gm(c, index * 4096), sums := co1.deque(F32), 64, 64)
        co1.free_tensor(sums)


def test_queues_order_the_pipes_and_a_second_buffer_saves_time():
    a, b, c = matrix(384, 64), matrix(64, 64, seed=1), blank((384, 64))
    single, double = (launch(queued, a, b, c, buffers) for buffers in (1, 2))
    assert not single.findings and not double.findings
    assert np.array_equal(c, product(a, b))
    assert double.timing.task_us < single.timing.task_us
    assert {"MTE1", "M", "FIX"} <= double.timing.pipe_us.keys() and "V" not in double.timing.pipe_us
    assert double.timing.pipe_us["M"] * 1800 >= 6 * 4**3
    assert "1 cube core" in str(double) and "L0C  32,768 of 131,072 bytes" in str(double)
    assert pickle.loads(pickle.dumps(double)).timing.task_us == double.timing.task_us


@pytest.mark.parametrize(("last", "codes"), [(3, []), (2, ["deadlock"])])
def test_unit_flags_replace_the_flags_around_l0c(last, codes):
    def kernel(a, b, c):
        a2, b2, sums = loaded(a, b, 64, 64, 16)
        for index in range(2):
            asc.mmad(sums, a2, b2, asc.MmadParams(64, 64, 16, unit_flag=2))
            asc.mmad(sums, a2, b2, asc.MmadParams(64, 64, 16, unit_flag=last, cmatrix_init_val=False))
            write_out(gm(c, index * 4096), sums, 64, 64, unit_flag=3)
        drain()

    a, b, c = matrix(64, 16), matrix(16, 64, seed=1), blank((2, 64, 64))
    assert [each.code for each in launch(kernel, a, b, c).findings] == codes
    assert codes or np.array_equal(c[1], 2 * product(a, b))


@pytest.mark.parametrize(("modes", "kept"), [((False, False), 3), ((True, False), 4), ((True, True), 2)])
def test_hf32_keeps_11_bits(modes, kept):
    def kernel(a, b, c):
        a2, b2, sums = memories(F32)[2:]
        asc.load_data(a2, gm(a), asc.LoadData2DParams())
        asc.load_data(b2, gm(b), asc.LoadData2DParams())
        for hf32, to_zero in ((False, False), modes):
            drain()
            asc.set_hf32_mode(hf32)
            asc.set_hf32_trans_mode(to_zero)
            asc.mmad(sums, a2, b2, asc.MmadParams(16, 16, 8))
        pair(E.M_FIX)
        write_out(gm(c), sums, 16, 16)

    c = blank((16, 16))
    assert not launch(kernel, np.full(128, 1 + 3 * 2**-12, np.float32), np.full(128, 1 / 8, np.float32), c).findings
    assert (c == 1 + kept * 2**-12).all()


@pytest.mark.parametrize("prepared", [True, False])
def test_a_copy_out_of_l0c_reads_its_registers(prepared):
    def kernel(a, c):
        a2, b2, sums = loaded(a, a, 32, 32, 32)
        asc.mmad(sums, a2, b2, asc.MmadParams(32, 32, 32))
        pair(E.M_FIX)
        asc.set_fixpipe_nz2nd_flag(1, 0, 0)
        prepared and asc.set_fix_pipe_pre_quant_flag(word(0.25, 0, True))
        asc.data_copy(
            gm(c), sums, asc.DataCopyCO12DstParams(32, 32, 32, 32, asc.QuantModes.QF322B8_PRE, 1, False, True)
        )

    a, c = matrix(32, 32), np.zeros((32, 32), np.int8)
    run = launch(kernel, a, c)
    if prepared:
        assert not run.findings and np.array_equal(c, np.rint(product(a, a).clip(0) / 4))
    else:
        assert "set_fix_pipe_pre_quant_flag" in run.findings[0].hint


def test_a_vector_core_turns_nd_into_nz_and_back():
    def kernel(a, nz, back):
        local = asc.LocalTensor(HALF, P.VECIN, 0, 1536)
        to_l1(local, gm(a), 32, 48)
        pair(E.MTE2_MTE3)
        asc.data_copy(gm(nz), local, 1536)
        asc.data_copy(gm(back), local, asc.Nz2NdParamsFull(1, 32, 48, 1, 32, 48, 1))

    a, nz, back = matrix(32, 48), blank((3, 32, 16), np.float16), blank((32, 48), np.float16)
    assert not launch(kernel, a, nz, back, kind="AIV_ONLY").findings
    assert np.array_equal(np.hstack(nz), a) and np.array_equal(back, a)
