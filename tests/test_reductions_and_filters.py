"""The library's reductions, quantisers, filters and sequences against NumPy, in the scratch that the host asks for."""

import ml_dtypes
import numpy as np
import pytest
from helpers import codes, floats, in_ub, needs_compiler, same

import ascendlab as asc
from ascendlab import adv, cpp, tiling

AR, RA = asc.ReducePattern.AR, asc.ReducePattern.RA
BF16, FLOATS = ml_dtypes.bfloat16, [np.float32, np.float16]
RNG = np.random.default_rng


def results(call, dst, *sources, sizes=(0,)):
    """What `call(dst, *sources, tmp)` makes. It must be the same, with no finding, in each scratch and in none."""
    made = []
    for size in {*sizes, None}:
        scratch = np.zeros(max(size or 0, 32), np.uint8)

        def body(*tensors, size=size):
            *operands, tmp = tensors
            tmp.set_size(size or 0)
            call(*operands, None if size is None else tmp)

        run, (y, *_) = in_ub(body, dst.ravel(), *(each.ravel() for each in sources), scratch, auto_sync=False)
        assert not run.findings, run
        made.append(y.reshape(dst.shape))
        same(made[-1], made[0])
    return made[0]


def padded(x, value):
    return np.pad(x, ((0, 0), (0, -x.shape[1] % (32 // x.itemsize))), constant_values=value)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(5, 3), (3, 64), (9, 129), (1, 17_001)])
def test_sum_and_mean_leave_out_the_padding(dtype, shape):
    x = RNG(0).integers(-2, 4, shape).astype(dtype) / 4
    src, y, n = padded(x, np.nan), np.zeros(shape[0], dtype), shape[1]
    tolerance = {"rtol": 2e-3 if dtype is np.float16 else 1e-6}
    total = results(
        lambda d, s, t: adv.sum(d, s, asc.SumParams(*src.shape, n), t), y, src, sizes=tiling.sum_tmp_size(n, x.itemsize)
    )
    np.testing.assert_allclose(total, x.sum(1, float), **tolerance)
    for wide in (dtype, np.float32):
        sizes = tiling.mean_tmp_size(n, x.itemsize, np.dtype(wide).itemsize)
        mean = results(lambda d, s, t, w=wide: adv.mean(d, s, asc.MeanParams(*src.shape, n), t, w), y, src, sizes=sizes)
        np.testing.assert_allclose(mean, x.mean(1, float), **tolerance)


def test_a_mean_of_halves_overflows_unless_it_is_summed_in_float():
    x, params = np.full(256, 1000, np.float16), asc.MeanParams(1, 256, 256)
    assert np.isinf(in_ub(lambda d, s: adv.mean(d, s, params), x, x)[1][0][0])
    assert in_ub(lambda d, s: adv.mean(d, s, params, acc_type=asc.float32), x, x)[1][0][0] == 1000


REDUCTIONS = [
    *((word, np.float32) for word in ("sum", "mean", "prod", "max", "min", "any", "all")),
    ("max", np.float16), ("min", np.float16), ("any", np.uint8), ("all", np.uint8),
]  # fmt: skip


@pytest.mark.parametrize("word, dtype", REDUCTIONS)
@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (16, 64), (7, 131), (260, 66), (2, 2100)])
def test_reductions_along_either_axis(word, dtype, shape):
    x = 1 + floats(shape) / 50
    for pattern, axis in ((AR, 1), (RA, 0)):
        if word in ("any", "all"):
            x = (RNG(1).random(shape) < 0.7 / shape[axis]) ^ (word == "all")
        x = x.astype(dtype)
        src, expected = padded(x, word == "any" if dtype is np.uint8 else np.nan), getattr(np, word)(x * 1.0, axis)
        for reuse in (False, True):
            sizes = getattr(tiling, f"reduce_{word}_tmp_size")(shape, dtype, pattern, True, reuse)
            if src.nbytes + sizes.max_value > 180_000:
                continue

            def call(d, s, t, pattern=pattern, reuse=reuse):
                getattr(adv, f"reduce_{word}")(d, s, shape, pattern, t, is_reuse_source=reuse)

            y = results(call, np.zeros(len(expected) + 1, dtype), src, sizes=sizes)
            np.testing.assert_allclose(y[:-1], expected, rtol=1e-5)


def test_a_reduction_keeps_its_source_and_needs_no_mask_mode():
    x = floats(5 * 200)

    def body(d, s):
        for pattern in (AR, RA):
            asc.set_mask_count()
            adv.reduce_sum(d, s, (5, 200), pattern)

    run, (y, after) = in_ub(body, floats(200), x)
    assert not run.findings
    same(after, x)
    np.testing.assert_allclose(y, x.reshape(5, 200).sum(0), atol=1e-5)


@pytest.mark.parametrize("n, high", [(1, 9), (333, 50), (333, 30_000)])
@pytest.mark.parametrize("reuse", [False, True])
def test_reduce_xor_sum_saturates(n, high, reuse):
    (a, b), sizes = RNG(0).integers(0, high, (2, n), np.int16), tiling.reduce_xor_sum_tmp_size([n], 2, reuse)
    y = results(lambda d, p, q, t: adv.reduce_xor_sum(d, p, q, n, t, reuse), np.int16([0]), a, b, sizes=sizes)
    assert y[0] == min((a ^ b).sum(), 32767)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("tensors", [0, 1, 2])
def test_quant_works_in_half(dtype, tensors):
    x, half = (floats((3, 288)) * 40).astype(dtype), np.float16
    scales, offsets = (floats((2, 288), 1) + 1).astype(dtype)
    scale, offset = scales if tensors else 1.7, offsets if tensors == 2 else 0.3

    def call(d, s, a, b, t):
        adv.quant(d, s, a if tensors else scale, b if tensors == 2 else offset, temp_buffer=t)

    y = results(call, np.zeros(x.shape, np.int8), x, scales, offsets, sizes=tiling.quant_tmp_size(x.shape, x.itemsize))
    same(y, np.rint(half(x) * half(scale) + half(offset)).clip(-128, 127))


def test_quant_in_place_and_with_the_count_of_its_config():
    x, config = np.arange(64, dtype=np.float16), adv.QuantConfig(32, 0, 0, 512)
    run, (y,) = in_ub(lambda s: adv.quant(s.reinterpret_cast(asc.int8), s, 2, 1, config=config), x)
    assert not run.findings
    same(y.view(np.int8)[:32], 2 * x[:32] + 1)
    same(y[16:], x[16:])


@pytest.mark.parametrize(
    "into, of", [(np.float16, np.uint64), *((a, b) for a in (np.float32, BF16) for b in (np.float32, BF16, float))]
)
def test_dequant_pads_its_rows(into, of):
    x, scale = RNG(0).integers(-999, 999, (3, 72), np.int32), floats(70).astype(BF16).astype(np.float32)
    given = scale.view(np.uint32).astype(of) | np.uint64(1 << 46) if of is np.uint64 else scale.astype(of)
    params, y = asc.DequantParams(3, 72, 70), padded(np.zeros(x.shape, into), 0)

    def call(d, s, k, t):
        adv.dequant(d, s, 0.25 if of is float else k, params, t)

    y = results(call, y, x, scale if of is float else given, sizes=tiling.dequant_tmp_size(x.shape, 4))
    same(y[:, :70], (np.float32(x[:, :70]) * (0.25 if of is float else scale)).astype(into))


@pytest.mark.parametrize(
    "options, done",
    [
        ({}, 24), ({"count": 20}, 20), ({"params": asc.DequantParams(1, 24, 8)}, 24),
        ({"params": asc.DequantParams(1, 24, 8), "mode": asc.DeQuantMode.DEQUANT_WITH_MULTI_ROW}, 8),
    ],
)  # fmt: skip
def test_dequant_of_one_row(options, done):
    x, scale = np.arange(24, dtype=np.int32), floats(8)
    y = results(lambda d, s, k, t: adv.dequant(d, s, k, **options), np.zeros(24, np.float32), x, scale)
    same(y, np.float32(x) * np.tile(scale, 3) * (x < done))


@pytest.mark.parametrize("into", [np.float16, BF16])
@pytest.mark.parametrize("of", [asc.int8, asc.int4])
@pytest.mark.parametrize("groups, turned", [(0, False), (1, False), (2, False), (1, True), (2, True)])
def test_anti_quant(into, of, groups, turned):
    x = RNG(0).integers(-8, 8, (6, 128), np.int8)
    packed = x if of is asc.int8 else (x[:, ::2] & 15) | (x[:, 1::2] << 4)
    shape = (6, groups) if turned else (groups, 128) if groups else (1, 1)
    offset, scale = floats((2, *shape)).astype(into)
    work = np.float32 if into is BF16 else into
    a, b = (each.repeat(x.shape[turned] // shape[turned], int(turned)).astype(work) for each in (offset, scale))
    sizes = tiling.anti_quant_tmp_size(x.shape, shape, turned, of, into)
    for with_offset in (True, False):

        def call(d, s, p, q, t, with_offset=with_offset):
            s = s.reinterpret_cast(of)
            q.set_shape_info(asc.ShapeInfo(shape))
            p, q = (p, q) if groups else (float(offset[0, 0]), float(scale[0, 0]))
            adv.anti_quant(d, s, p if with_offset else None, q, x.shape[turned], t, is_transpose=turned)

        y = results(call, np.zeros(x.shape, into), packed, offset, scale, sizes=sizes)
        same(y, ((x.astype(work) + a * work(with_offset)) * b).astype(into))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("width, is_bits", [(96, False), (50, False), (256, True), (48, True)])
def test_drop_out(dtype, width, is_bits):
    x, kept = floats((5, width)).astype(dtype), RNG(1).random((5, width)) < 0.8
    mask = padded(np.packbits(kept, 1, "little") if is_bits else kept.astype(np.uint8), 255)
    info, sizes = asc.DropOutShapeInfo(5, width, mask.shape[1]), tiling.drop_out_tmp_size(x.shape, x.itemsize)
    y = results(lambda d, s, m, t: adv.drop_out(d, s, m, 0.8, info, t), x * 0, x, mask, sizes=sizes)
    same(y, x * kept * dtype(1.25))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("mask_type", [np.uint8, np.int16, np.int32])
@pytest.mark.parametrize("pitch, reuse", [(96, True), (128, True), (128, False)])
def test_select_takes_the_first_source_where_the_mask_is_0(dtype, mask_type, pitch, reuse):
    x, mask = floats((50, 96)).astype(dtype), RNG(1).integers(-1, 3, (50, pitch)).astype(mask_type)
    info, chosen = asc.SelectWithBytesMaskShapeInfo(50, 96, pitch), mask[:, :96] == 0
    sizes = tiling.select_tmp_size(x.shape, [1], x.itemsize, mask.shape, mask.itemsize, reuse)
    y = results(lambda d, s, m, t: adv.select(d, s, 7, m, info, t, reuse), x * 0, x, mask, sizes=sizes)
    same(y, np.where(chosen, x, 7))
    _, (y, after) = in_ub(lambda s, m: adv.select(s, 7, s, m, info, None, reuse), x.ravel(), mask.ravel())
    same(y, np.where(chosen, 7, x).ravel())
    assert (after == mask.ravel()).all() == (pitch == 96 or not reuse)


@pytest.mark.parametrize("dtype", [*FLOATS, np.int16, np.int32])
@pytest.mark.parametrize("count", [3, 40, 300])
def test_arange(dtype, count):
    y = results(lambda d, t: adv.arange(d, -5, 3, count), np.zeros(320, dtype))
    same(y[:count], -5 + 3 * np.arange(count))
    assert not y[count if count == 3 else count + -count % (32 // y.itemsize) :].any()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(1, 16), (5, 48), (37, 32)])
@pytest.mark.parametrize("axis", [0, 1])
def test_cum_sum_adds_in_float(dtype, shape, axis):
    x, config = floats(shape).astype(dtype), asc.CumSumConfig(bool(axis), False, True)

    def call(d, s, t):
        adv.cum_sum(d, d[x.size], s, asc.CumSumInfo(*shape), t, config)

    y = results(call, np.vstack([x, x[:1]]) * 0, x, sizes=tiling.cum_sum_tmp_size(shape, x.itemsize, bool(axis)))
    same(y[:-1], x.cumsum(axis, np.float32).astype(dtype))
    same(y[-1], y[-2])


def halves(tensor):
    return tensor.reinterpret_cast(asc.half)


def signed(tensor):
    return tensor.reinterpret_cast(asc.int8)


@pytest.mark.parametrize(
    "code, body",
    [
        ("misaligned", lambda d, s, t: adv.sum(d, s, asc.SumParams(2, 5, 5))),
        ("bad-parameter", lambda d, s, t: adv.sum(d, s, asc.SumParams(2, 8, 9))),
        ("bad-parameter", lambda d, s, t: adv.sum(d, s, 64)),
        ("bad-dtype", lambda d, s, t: adv.mean(d, s, asc.MeanParams(2, 8, 8), acc_type=asc.float16)),
        ("buffer-overrun", lambda d, s, t: adv.reduce_max(d, s, (60, 5))),
        ("misaligned", lambda d, s, t: adv.reduce_max(d, s, (4, 5), src_inner_pad=False)),
        ("overlap", lambda d, s, t: adv.reduce_sum(s, s, (4, 8))),
        ("no-scratch", lambda d, s, t: adv.reduce_sum(d, s, (16, 16), RA, t)),
        ("bad-parameter", lambda d, s, t: adv.reduce_sum(d, s, (2, 4, 8))),
        ("bad-parameter", lambda d, s, t: adv.reduce_sum(d, s, (0, 8))),
        ("bad-dtype", lambda d, s, t: adv.quant(d, s, 1, 0)),
        ("bad-parameter", lambda d, s, t: adv.quant(signed(t), s, 1e6, 0, 32)),
        ("bad-parameter", lambda d, s, t: adv.quant(signed(t), s, d, 0, 48, scale_count=24)),
        ("bad-dtype", lambda d, s, t: adv.dequant(halves(d), s.reinterpret_cast(asc.int32), 2.0)),
        ("bad-parameter", lambda d, s, t: adv.anti_quant(halves(d), signed(t), None, halves(s), 3)),
        ("bad-parameter", lambda d, s, t: adv.drop_out(d, s, t, 1, asc.DropOutShapeInfo(1, 64, 64))),
        ("bad-parameter", lambda d, s, t: adv.select(d, s, s, t, asc.SelectWithBytesMaskShapeInfo(1, 64, 64))),
        ("bad-parameter", lambda d, s, t: adv.select(d, s, 0, t, asc.SelectWithBytesMaskShapeInfo(1, 64, 32))),
        ("buffer-overrun", lambda d, s, t: adv.arange(d, 0, 1, 257)),
        ("no-scratch", lambda d, s, t: adv.cum_sum(d, s[128], s, asc.CumSumInfo(2, 8), t)),
    ],
)  # fmt: skip
def test_mistakes(code, body):
    assert codes(in_ub(body, floats(256), floats(256), np.zeros(64, np.uint8))[0]) == [code]


IN_CPP = """
#include "kernel_operator.h"
#include "tiling/tiling_api.h"
using namespace AscendC;
constexpr CumSumConfig DOWN{false, false, false};
__global__ __aicore__ void calls(GM_ADDR out) {
    LocalMemAllocator<> ub;
    auto x = ub.Alloc<float>(64), y = ub.Alloc<float>(64 * 12);
    auto h = ub.Alloc<half>(64), scale = ub.Alloc<half>(64);
    auto q = ub.Alloc<int8_t>(64);
    auto whole = ub.Alloc<int32_t>(64);
    uint32_t most, least, shape[] = {2, 32};
    GetReduceSumMaxMinTmpSize({2, 32}, ge::DT_FLOAT, ReducePattern::RA, true, false, most, least);
    auto tmp = ub.Alloc<uint8_t>(least), large = ub.Alloc<uint8_t>(4096);
    Duplicate(y, 0.0f, 64 * 12);
    Arange(x, 0.0f, 1.0f, 64);
    Sum(y, x, SumParams{2, 32, 30});
    Mean<float>(y[64], x, large, {2, 32, 30});
    ReduceSum<float, Pattern::Reduce::RA>(y[128], x, tmp, shape, true);
    ReduceMax<float, Pattern::Reduce::AR, false>(y[192], x, shape, true);
    CumSum<float, DOWN>(y[256], x, x, {2, 32});
    AscendQuant(q, x, 2.0f, -60.0f, 64);
    Arange<half>(scale, 1, 1, 64);
    scale.SetShapeInfo(ShapeInfo(2, shape));
    AscendAntiQuant<int8_t, half, false>(h, q, scale, large, 2);
    Cast(y[320], h, RoundMode::CAST_NONE, 64);
    Arange(whole, 0, 2, 64);
    AscendDequant(y[384], whole, x, {2, 32, 32});
    AscendDequant(y[448], whole, 0.5f, large, {2, 32, 32});
    SelectWithBytesMaskShapeInfo info;
    info.firstAxis = 2, info.srcLastAxis = info.maskLastAxis = 32;
    Select(y[512], -1.0f, x, q, large, info);
    Power(y[576], x, 2.0f, 64);
    Sin(y[640], x, large, 64);
    Exp<float, 12>(y[704], y[640], 64);
    GlobalTensor<float> gm;
    gm.SetGlobalBuffer((__gm__ float*)out);
    PipeBarrier<PIPE_ALL>();
    DataCopy(gm, y, 64 * 12);
}"""


@needs_compiler
def test_the_calls_in_cpp():
    y, x = np.zeros((12, 64), np.float32), np.arange(64.0)
    assert not cpp.load(IN_CPP).calls[1](y).findings
    rows = x.reshape(2, 32)
    expected = [
        rows[:, :30].sum(1), rows[:, :30].mean(1), rows.sum(0), rows.max(1), rows.cumsum(0).ravel(),
        np.float16((2 * x - 60) * (x + 1)), 2 * x * (x % 32), x, np.where(x == 30, -1, x), x**2, np.sin(x),
        np.exp(np.sin(x)),
    ]  # fmt: skip
    for made, wanted in zip(y, expected, strict=True):
        np.testing.assert_allclose(made[: len(wanted)], wanted, rtol=1e-5, atol=1e-6)
