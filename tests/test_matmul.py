"""The Matmul class and its host tiling, against NumPy."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import ascendlab as asc
from ascendlab import CubeFormat, TPosition, tiling
from ascendlab.language.adv import Matmul, MatmulType

GM, ND = TPosition.GM, CubeFormat.ND
WORKSPACE = np.zeros(16 * 2**20, np.uint8)


def in_gm(address):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address)
    return tensor


def tiled(m, n, k, cores=1, dtype=np.float16, turned=(False, False), bias=False, base=(-1, -1, -1), **edits):
    tiler = tiling.MultiCoreMatmulTiling()
    tiler.set_a_type(GM, ND, dtype, turned[0])
    tiler.set_b_type(GM, ND, dtype, turned[1])
    tiler.set_dim(cores)
    tiler.set_org_shape(m, n, k)
    tiler.enable_bias(bias)
    tiler.set_fix_split(*base)
    found = tiler.tiling()
    for name, value in edits.items():
        setattr(found, name, value)
    return found


def operands(m, n, k, dtype=np.float16):
    rng, wide = np.random.default_rng(m + n + k), np.int32 if dtype == np.int8 else np.float32
    a, b = rng.integers(-3, 4, (m, k)), rng.integers(-3, 4, (k, n))
    return a.astype(dtype), b.astype(dtype), np.zeros((m, n), wide), (a @ b).astype(wide)


@asc.jit
def product(a, b, bias, c, t, workspace, turned=(False, False), config=None, mistake=""):
    pipe, index = asc.TPipe(), asc.get_block_idx()
    b_type = MatmulType(GM, ND, b.dtype, turned[1] and mistake != "transpose")
    mm = Matmul(
        MatmulType(GM, ND, a.dtype, turned[0]), b_type, *(MatmulType(GM, ND, each.dtype) for each in (c, bias)), config
    )
    if mistake == "leaves" and asc.ascend_is_aiv() and index == 1:
        return
    asc.adv.register_matmul(pipe, workspace, mm, t)
    if index >= t.used_core_num:
        return
    column, row = divmod(index, asc.ceildiv(t.m, t.single_core_m))
    row, column = row * t.single_core_m, column * t.single_core_n
    mm.set_tensor_a(in_gm(a + row * (1 if turned[0] else t.k_a)), turned[0])
    mm.set_tensor_b(in_gm(b + column * (t.k_b if turned[1] else 1)), turned[1])
    if t.is_bias or mistake == "bias":
        mm.set_bias(in_gm(bias + column))
    if mistake != "tail":
        mm.set_tail(min(t.single_core_m, t.m - row), min(t.single_core_n, t.n - column))
    mm.iterate_all(in_gm(c + (0 if mistake == "offset" else row * t.n + column)))
    mm.end()


def launch(t, a, b, c, alone=True, bias=None, turned=(False, False), **more):
    a, b = (np.ascontiguousarray(each.T) if turn else each for each, turn in zip((a, b), turned))
    blocks, bias = t.used_core_num if alone else -(-t.used_core_num // 2), c[0].copy() if bias is None else bias
    with asc.Device.current().but(strict=False):
        return product[blocks](a, b, bias, c, t, WORKSPACE, turned, matmul_cube_only=alone, **more)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.int8])
@pytest.mark.parametrize("turned", list(itertools.product((False, True), repeat=2)))
def test_any_shape_type_and_transposition(dtype, turned):
    rng = np.random.default_rng([np.dtype(dtype).num, *turned])
    for case in range(6):
        m, n, k = (1, 1, 1) if case == 0 else map(int, rng.integers(1, 200, 3))
        a, b, c, expected = operands(m, n, k, dtype)
        bias = rng.integers(-9, 9, n).astype(np.float16 if case == 3 and c.dtype != np.int32 else c.dtype)
        small = (16, 32, 32) if case > 2 and n > 64 else (-1, -1, -1)
        t = tiled(m, n, k, int(rng.integers(1, 4)), dtype, turned, case % 2, small)
        config = asc.adv.get_mdl_config() if case in (2, 3, 4) else None
        run = launch(t, a, b, c, case % 3 == 1, bias, turned, config=config)
        assert not run.findings
        np.testing.assert_array_equal(c, expected + bias * (case % 2))


def loaded(run):
    return [row.gm.nbytes for row in run.trace.cores[0].rows if row.op.name == "data_copy"]


def test_mdl_copies_several_blocks_at_once_and_both_keep_what_fits():
    a, b, c, expected = operands(64, 64, 128)
    steps = {"step_k_a": 4, "depth_a1": 4, "step_k_b": 2, "depth_b1": 2, "iterate_order": 1}
    t = tiled(64, 64, 128, base=(32, 32, 32), **steps)
    norm, mdl = (launch(t, a, b, c, config=each) for each in (None, asc.adv.get_mdl_config()))
    assert set(loaded(norm)) == {32 * 32 * 2} and set(loaded(mdl)) == {32 * 128 * 2, 64 * 32 * 2}
    assert sum(loaded(norm)) == sum(loaded(mdl)) == a.nbytes + 2 * b.nbytes
    assert not norm.findings and not mdl.findings and (c == expected).all()


def test_double_buffers_overlap_the_pipes_and_rows_count_at_the_users_line():
    a, b, c, _ = operands(256, 256, 1024)
    single = {"db_l0a": 1, "db_l0b": 1, "step_k_a": 1, "step_k_b": 1, "depth_a1": 1, "depth_b1": 1}
    fast, slow = (launch(tiled(256, 256, 1024, **edits), a, b, c, alone=False) for edits in ({}, single))
    assert fast.timing.finish_us(0) < 0.8 * slow.timing.finish_us(0)
    assert fast.trace.task.name == "MIX_AIC_1_2"
    lines = {fast.trace.sites[row.site].text for row in fast.trace.cores[0].rows if row.op.name == "mmad"}
    assert [line[:14] for line in lines] == ["mm.iterate_all"]


@asc.jit
def tile_by_tile(a, b, out, t, staging, workspace, sync):
    pipe, queue, count = asc.TPipe(), asc.TQue(TPosition.VECOUT, 1), t.base_m * t.base_n
    mm = Matmul(MatmulType(GM, ND, a.dtype), MatmulType(GM, ND, b.dtype), MatmulType(TPosition.VECIN, ND, out.dtype))
    asc.adv.register_matmul(pipe, workspace, mm, t)
    pipe.init_buffer(queue, 2 - sync, count * 4)
    mine = asc.get_block_idx() * t.m * t.n
    mm.set_tensor_a(in_gm(a))
    mm.set_tensor_b(in_gm(b))
    mm.set_workspace(in_gm(staging + mine))
    with mm.iterate(sync=sync) as number:
        tile = queue.alloc_tensor(out.dtype)
        if not sync:
            asc.set_flag(asc.HardEvent.V_MTE2, 0)
            asc.wait_flag(asc.HardEvent.V_MTE2, 0)
        mm.get_tensor_c(tile, en_sequential_write=True, sync=sync)
        asc.adds(tile, tile, 1.0, count)
        queue.enque(tile)
        asc.data_copy(in_gm(out + mine + number * count), tile := queue.deque(out.dtype), count)
        queue.free_tensor(tile)
    mm.end()


@pytest.mark.parametrize("sync", [True, False])
@pytest.mark.parametrize(
    "order, step, expected",
    [
        (0, 1, "00 10 01 11 02 12"),
        (0, 2, "00 01 10 11 02 12"),
        (1, 1, "00 01 02 10 11 12"),
        (1, 2, "00 10 01 11 02 12"),
    ],
)
def test_iterate_follows_the_chips_order(sync, order, step, expected):
    a, b, _, whole = operands(32, 48, 16)
    steps = {"step_m": step, "step_n": step, "depth_a1": step, "depth_b1": step, "step_k_a": 1, "step_k_b": 1}
    t, out = tiled(32, 48, 16, base=(16, 16, 16), iterate_order=order, **steps), np.zeros((2, 6, 16, 16), np.float32)
    assert not tile_by_tile[1](a, b, out, t, out.copy(), WORKSPACE, sync).findings
    tiles = [whole[int(row) * 16 :, int(column) * 16 :][:16, :16] + 1 for row, column in expected.split()]
    np.testing.assert_array_equal(out, [tiles, tiles])


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize(
    "mistake, code, line, words",
    [
        ("transpose", "bad-parameter", "set_tensor_b", "is_trans = False"),
        ("offset", "core-race", "iterate_all", "no core writes"),
        ("tail", "gm-out-of-bounds", "iterate_all", "15 columns left and computes 16"),
        ("bias", "bad-tiling", "set_bias", "is_bias = 0"),
    ],
)
def test_each_mistake_is_one_finding_at_its_line(alone, mistake, code, line, words):
    a, b, c, _ = operands(16, 63, 32)
    t = tiled(16, 63, 32, 4, turned=(False, True))
    (finding,) = launch(t, a, b, c, alone, turned=(False, True), mistake=mistake).findings
    assert (finding.code, line in finding.site.text, words in finding.message) == (code, True, True)
    assert finding.severity == ("warning" if alone and mistake == "transpose" else "error")


@pytest.mark.parametrize(
    "edits, rule",
    [
        ({"step_k_a": 8, "depth_a1": 10}, "must be 8 or 16"), ({"base_m": 24}, "multiple of 16"),
        ({"base_k": 0}, "positive"), ({"base_k": 256, "db_l0a": 2}, "L0A"), ({"db_l0c": 3}, "1 or 2"),
        ({"base_m": 256, "base_n": 256, "base_k": 16}, "L0C"), ({"step_k_a": 64, "depth_a1": 64}, "L1"),
        ({"step_m": 2, "step_k_a": 1, "depth_a1": 2}, "covers all of K"),
        ({"step_k_a": 3, "depth_a1": 3, "step_k_b": 4, "depth_b1": 4}, "divide"),
    ],
)  # fmt: skip
def test_a_bad_tiling_is_told_with_its_rule(edits, rule):
    a, b, c, _ = operands(128, 128, 512)
    t = tiled(128, 128, 512, base=(128, 128, 64), **edits)
    (finding,) = launch(t, a, b, c, False, config=asc.adv.get_mdl_config()).findings
    assert finding.code == "bad-tiling" and rule in finding.hint and "register_matmul" in finding.site.text


def test_a_vector_core_that_does_not_register_hangs_the_server():
    a, b, c, _ = operands(16, 16, 16)
    (finding,) = launch(tiled(16, 16, 16), a, b, c, False, mistake="leaves").findings
    assert finding.code == "deadlock" and "without register_matmul" in finding.message


def test_a_product_past_the_limit_is_refused_before_it_starts():
    a, b, c, _ = operands(256, 256, 256)
    with asc.Device(instruction_limit=1000):
        run = launch(tiled(256, 256, 256, base=(16, 16, 16)), a, b, c)
    assert [each.code for each in run.findings] == ["instruction-limit"] and len(run.trace.cores[0].rows) < 10


def test_the_tiler_uses_the_cores_and_says_why_it_fails():
    t = tiled(4096, 4096, 4096, 16)
    assert (t.used_core_num, t.base_m, t.base_n, t.base_k, t.db_l0a, t.db_l0b) == (16, 128, 256, 64, 2, 2)
    tiler = tiling.MatmulApiTiling()
    tiler.set_shape(64, 64, 64)
    tiler.set_fix_split(128, 64)
    with pytest.warns(RuntimeWarning, match="asks for 128"):
        assert tiler.get_tiling(asc.adv.TCubeTiling()) == -1
