"""Matmul's other places, formats and calls."""

import subprocess
import sys

import numpy as np
import pytest
from test_matmul import GM, ND, WORKSPACE, in_gm, launch, operands, tiled

import ascendlab as asc
from ascendlab import CubeFormat, LayoutMode, TPosition, tiling
from ascendlab.language.adv import Matmul, MatmulType

NZ = CubeFormat.NZ


def as_nz(matrix, width=16):
    return np.ascontiguousarray(matrix.reshape(len(matrix), -1, width).swapaxes(0, 1))


def on_one_core(body, types, t, *arrays, alone=True, **options):
    """`body` is given the object and a tensor for each array. In mixed mode the second vector core has no work."""

    @asc.jit(matmul_cube_only=alone)
    def kernel(workspace, *addresses):
        pipe, mm = asc.TPipe(), Matmul(*(MatmulType(*each) for each in types), **options)
        asc.adv.register_matmul(pipe, workspace, mm, t)
        if asc.get_block_idx() == 0:
            body(mm, *map(in_gm, addresses))
            mm.end()

    return kernel[1](WORKSPACE, *arrays)


def whole(mm, a, b, c):
    mm.set_tensor_a(a)
    mm.set_tensor_b(b)
    mm.iterate_all(c)


HALF, FLOAT = (GM, ND, asc.float16), (GM, ND, asc.float32)


@pytest.mark.parametrize("split", [False, True])
def test_nz_in_and_out(split):
    a, b, c, expected = operands(48, 80, 64)
    types, t = [(GM, NZ, each) for each in (asc.half, asc.half, asc.float32)], tiled(48, 80, 64, base=(32, 32, 32))
    config = asc.adv.MatmulConfig(is_enable_channel_split=split)
    assert not on_one_core(whole, types, t, as_nz(a), as_nz(b), c, matmul_config=config).findings
    np.testing.assert_array_equal(c.ravel(), as_nz(expected, 8 if split else 16).ravel())


def test_nd_align_pads_the_rows():
    (a, b, _, expected), c = operands(20, 13, 16), np.zeros((20, 16), np.float32)
    assert not on_one_core(
        whole, [HALF, HALF, (GM, CubeFormat.ND_ALIGN, asc.float32)], tiled(20, 13, 16), a, b, c
    ).findings
    np.testing.assert_array_equal(c[:, :13], expected)


@pytest.mark.parametrize("per_column", [False, True])
def test_quantising(per_column):
    (a, b, _, sums), c = operands(40, 70, 64, np.int8), np.zeros((40, 70), np.float16)
    scales = 2.0 ** -(np.arange(70) % 4 if per_column else np.ones(70))
    words = scales.astype(np.float32).view(np.uint32).astype(np.uint64)

    def body(mm, a, b, c, vector):
        mm.set_quant_vector(vector) if per_column else mm.set_quant_scalar(int(words[0]))
        whole(mm, a, b, c)

    types, t = [(GM, ND, asc.int8)] * 2 + [HALF], tiled(40, 70, 64, dtype=np.int8, base=(16, 32, 32))
    assert not on_one_core(body, types, t, a, b, c, words, alone=per_column).findings
    np.testing.assert_array_equal(c, sums * scales)
    with asc.Device(strict=False):
        assert "takes a scale" in on_one_core(whole, types, t, a, b, c).findings[0].message


@pytest.mark.parametrize("alone", [True, False])
def test_partial_sums_and_atomic_adds(alone):
    a, b, c, expected = operands(32, 32, 48)

    def body(mm, a, b, c):
        for adds in (False, True):
            mm.set_tensor_a(a)
            mm.set_tensor_b(b)
            assert mm.iterate(adds) and not mm.iterate(adds)
        mm.get_tensor_c(c)
        mm.iterate_all(c, en_atomic=1, sync=False, wait_iterate_all=True)
        mm.wait_iterate_all()

    assert not on_one_core(body, [HALF, HALF, FLOAT], tiled(32, 32, 48), a, b, c, alone=alone).findings
    np.testing.assert_array_equal(c, 3 * expected)


@pytest.mark.parametrize("position", [TPosition.VECOUT, TPosition.TSCM])
def test_a_from_ub_or_tscm_and_c_into_ub(position):
    a, b, c, expected = operands(32, 48, 64)

    def body(mm, a, b, c):
        pipe, results = asc.get_tpipe_ptr(), asc.TQue(TPosition.VECOUT, 1)
        queue = asc.TQueBind(GM, TPosition.VECIN if position == TPosition.VECOUT else position, 1)
        pipe.init_buffer(queue, 1, 32 * 64 * 2)
        pipe.init_buffer(results, 1, 32 * 48 * 4)
        asc.data_copy(near := queue.alloc_tensor(asc.half), a, 32 * 64)
        queue.enque(near)
        whole(mm, queue.deque(asc.half), b, out := results.alloc_tensor(asc.float32))
        queue.free_tensor(near)
        results.enque(out)
        asc.data_copy(c, results.deque(asc.float32), 32 * 48)
        results.free_tensor(out)

    types = (position, NZ, asc.half), HALF, (TPosition.VECIN, ND, asc.float32)
    assert not on_one_core(body, types, tiled(32, 48, 64, base=(16, 16, 32)), as_nz(a), b, c, alone=False).findings
    np.testing.assert_array_equal(c, expected)


@pytest.mark.parametrize(
    "layout, axes",
    [(LayoutMode.NORMAL, (0, 1, 2, 3)), (LayoutMode.BSNGD, (0, 2, 1, 3)), (LayoutMode.SBNGD, (2, 0, 1, 3))],
)
def test_batches_in_each_layout_share_an_operand(layout, axes):
    rng, tiler = np.random.default_rng(0), tiling.BatchMatmulTiling()
    a, b = (rng.integers(-3, 4, shape).astype(np.float16) for shape in ((2, 3, 20, 16), (2, 1, 24, 16)))
    tiler.set_shape(20, 24, 16)
    tiler.set_a_layout(2, 20, 1, 3, 16), tiler.set_b_layout(2, 24, 1, 1, 16), tiler.set_c_layout(2, 20, 1, 3, 24)
    expected = (a @ b.swapaxes(2, 3)).transpose(axes)
    c = np.zeros(expected.shape, np.float32)

    def body(mm, a, b, c):
        mm.set_tensor_a(a)
        mm.set_tensor_b(b, True)
        mm.set_workspace(c)
        mm.iterate_n_batch(2, 3, 1, False)

    types = (*HALF, False, layout), (*HALF, True, layout), (*FLOAT, False, layout)
    stored = (np.ascontiguousarray(each.transpose(axes)) for each in (a, b))
    assert not on_one_core(body, types, tiler.tiling(), *stored, c, alone=False).findings
    np.testing.assert_array_equal(c, expected)


@pytest.mark.parametrize("policy, keep", [(1, np.triu), (2, np.tril)])
def test_triangles_leave_tiles_out(policy, keep):
    a, b, c, expected = operands(48, 48, 16)
    on_one_core(whole, [HALF, HALF, FLOAT], tiled(48, 48, 16, base=(16, 16, 16)), a, b, c, matmul_policy=policy)
    np.testing.assert_array_equal(c, expected * np.kron(keep(np.ones((3, 3))), np.ones((16, 16))))


def test_two_objects_take_turns_in_the_same_memory():
    @asc.jit
    def chain(a, b, middle, c, workspace):
        first, second = (Matmul(*(MatmulType(GM, ND, each.dtype) for each in (a, b, out))) for out in (middle, c))
        tilings = tiled(32, 64, 64, base=(16, 32, 16)), tiled(32, 64, 64, base=(32, 16, 32))
        asc.adv.register_matmul(asc.TPipe(), workspace, first, tilings[0], second, tilings[1])
        mine = asc.get_block_idx() * 32 * 64
        whole(first, in_gm(a + mine), in_gm(b), in_gm(middle + mine))
        whole(second, in_gm(middle + mine), in_gm(b), in_gm(c + mine))

    a, b, c, expected = operands(64, 64, 64)
    assert not chain[1](a, b, np.zeros_like(a), c, WORKSPACE).findings
    np.testing.assert_array_equal(c, expected @ b)


def test_overlapping_shares_are_found_behind_one_cube_core():
    a, b, c, _ = operands(16, 32, 16)
    (finding,) = launch(tiled(16, 32, 16, 2), a, b, c, alone=False, mistake="offset").findings
    assert finding.code == "core-race" and "vector core 0 and vector core 1" in finding.message


@pytest.mark.parametrize(
    "body, words",
    [
        (lambda mm, a, b, c: mm.iterate_all(c), "has no A"),
        (lambda mm, a, b, c: mm.set_tensor_a(c), "its MatmulType says float16"),
        (lambda mm, a, b, c: mm.get_tensor_c(c), "no tile to take"),
        (lambda mm, a, b, c: mm.wait_iterate_all(), "no call has asked for"),
        (lambda mm, a, b, c: (mm.set_tail(0), whole(mm, a, b, c)), "share is 0 x 16 x 16"),
        (lambda mm, a, b, c: (mm.set_tensor_a(a), mm.set_tensor_b(b), mm.iterate(sync=False)), "nowhere to put"),
    ],
)
def test_calls_out_of_turn_are_named(body, words):
    with asc.Device(strict=False):
        run = on_one_core(body, [HALF, HALF, FLOAT], tiled(16, 16, 16), *operands(16, 16, 16)[:3], alone=False)
    assert [words in each.message for each in run.findings] == [True]


def test_a_tile_is_lost_if_another_object_runs_before_it_is_taken():
    @asc.jit(matmul_cube_only=True)
    def kernel(a, b, c):
        first, second = (Matmul(*(MatmulType(*each) for each in (HALF, HALF, FLOAT))) for _ in range(2))
        asc.adv.register_matmul(asc.TPipe(), None, first, tiled(16, 16, 16), second, tiled(16, 16, 16))
        for mm in (first, second):
            mm.set_tensor_a(in_gm(a))
            mm.set_tensor_b(in_gm(b))
            mm.iterate()
        first.get_tensor_c(in_gm(c))

    with asc.Device(strict=False):
        (finding,) = kernel[1](*operands(16, 16, 16)[:3]).findings
    assert "another Matmul" in finding.message and "get_tensor_c" in finding.site.text


@pytest.mark.parametrize("before, severity", [(0, "warning"), (1, "error")])
def test_a_cube_core_cannot_clear_c_for_a_split_k(before, severity):
    @asc.jit(matmul_cube_only=True)
    def kernel(a, b, c):
        mm = Matmul(*(MatmulType(*each) for each in (HALF, HALF, FLOAT)))
        asc.adv.register_matmul(asc.TPipe(), None, mm, tiled(16, 16, 32, single_core_k=16))
        asc.adv.fill(in_gm(c), 256, 0.0)
        mm.set_tensor_a(in_gm(a + asc.get_block_idx() * 16))
        mm.set_tensor_b(in_gm(b + asc.get_block_idx() * 256))
        mm.iterate_all(in_gm(c), en_atomic=1)

    a, b, c, expected = operands(16, 16, 32)
    c += before
    with asc.Device(strict=False):
        assert [(each.code, each.severity) for each in kernel[2](a, b, c).findings] == [("bad-route", severity)]
    np.testing.assert_array_equal(c, expected + before)


PYASC_HOST = """
import asc, asc.lib.host as host
tiler = host.MultiCoreMatmulTiling(host.get_ascendc_platform())
tiler.set_c_type(host.TPosition.VECCALC, host.CubeFormat.ND, host.DataType.DT_FLOAT)
tiler.set_dim(2), tiler.set_org_shape(1024, 640, 256), tiler.set_fix_split(256, 128, -1)
tiler.set_traverse(host.MatrixTraverse.FIRSTM)
t = asc.adv.TCubeTiling()
print(tiler.get_tiling(t), t.single_core_m, t.single_core_n, t.iterate_order, asc.property(asc.DEFAULT_C0_SIZE))
"""


def test_pyasc_programs_find_the_host_tiler():
    command = [sys.executable, "-c", f"import ascendlab.pyasc; ascendlab.pyasc.install()\n{PYASC_HOST}"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "0 512 640 0 32\n"
