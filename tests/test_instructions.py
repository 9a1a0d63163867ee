"""Each instruction against a slow, per-element statement of its rule, on seeded random parameters."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from helpers import F32, blank, codes, drain, gm, in_ub, launch, only, same, ub

import ascendlab as asc
from ascendlab.language.basic.casts import CONVERSIONS
from ascendlab.language.basic.vector import TABLE

SEEDS = range(6)
ROOM = 2048


def values(rng, dtype, n=ROOM):
    if np.dtype(dtype).kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, n, dtype)
    return (rng.uniform(0.1, 3, n) * rng.choice([-1, 1], n)).astype(dtype)


def random_mask(rng, width):
    """A mask argument of either kind, and the lanes that it enables."""
    if rng.random() < 0.5:
        count = int(rng.integers(1, width + 1))
        return count, list(range(count))
    lanes = [lane for lane in range(width) if rng.random() < 0.6] or [0]
    bits = sum(1 << lane for lane in lanes)
    return [bits % 2**64, bits >> 64], lanes


def place(repeat, lane, block_stride, repeat_stride, size):
    per_block = 32 // size
    return (repeat * repeat_stride + lane // per_block * block_stride) * per_block + lane % per_block


RULES = {
    "abs": lambda d, a: abs(a),
    "exp": lambda d, a: math.exp(a),
    "ln": lambda d, a: math.log(a) if a > 0 else math.nan,
    "sqrt": lambda d, a: math.sqrt(a) if a > 0 else math.nan,
    "reciprocal": lambda d, a: 1 / float(a),
    "rsqrt": lambda d, a: float(a) ** -0.5 if a > 0 else math.nan,
    "relu": lambda d, a: max(a, 0),
    "bitwise_not": lambda d, a: ~a,
    "add": lambda d, a, b: a + b,
    "sub": lambda d, a, b: a - b,
    "mul": lambda d, a, b: a * b,
    "div": lambda d, a, b: a / b,
    "max": lambda d, a, b: max(a, b),
    "min": lambda d, a, b: min(a, b),
    "bitwise_and": lambda d, a, b: a & b,
    "bitwise_or": lambda d, a, b: a | b,
    "add_relu": lambda d, a, b: max(a + b, 0),
    "sub_relu": lambda d, a, b: max(a - b, 0),
    "fused_mul_add": lambda d, a, b: a * d + b,
    "fused_mul_add_relu": lambda d, a, b: max(a * d + b, 0),
    "mul_add_dst": lambda d, a, b: a * b + d,
    "leaky_relu": lambda d, a, s: a if a >= 0 else a * s,
    "shift_left": lambda d, a, s: (a << s) & np.iinfo(a.dtype).max | a & np.iinfo(a.dtype).min,
    "shift_right": lambda d, a, s: a >> s,
    "axpy": lambda d, a, s: a * s + d,
}
RULES |= {f"{name}s": RULES[name] for name in ("add", "mul", "max", "min")}


@pytest.mark.parametrize("name, dtype", [(name, dtype.numpy) for name, row in TABLE.items() for dtype in row.types])
@pytest.mark.parametrize("form", ["count", "mask", "counter"])
@np.errstate(all="ignore")
def test_elementwise(name, dtype, form):
    shape, size = TABLE[name].shape, dtype.itemsize
    width, sources = 256 // size, 2 if shape == "binary" else 1
    for rng in map(np.random.default_rng, range(3)):
        arrays = [values(rng, dtype) for _ in range(1 + sources)]
        scalar = [dtype.type(3)] if shape == "scalar" else []
        repeats, (mask, lanes) = int(rng.integers(1, 5)), random_mask(rng, width)
        blocks = [int(rng.integers(1, 3)), *rng.integers(0, 3, sources).tolist()]
        steps = [8 * blocks[0] + int(rng.integers(3)), *rng.integers(0, 17, sources).tolist()]
        active = [(repeat, lane) for repeat in range(repeats) for lane in lanes]
        if form != "mask":
            mask = int(rng.integers(1, 4 * width))
            active = [divmod(i, width) for i in range(mask)]
        tail = (mask, repeats, (asc.BinaryRepeatParams if sources == 2 else asc.UnaryRepeatParams)(*blocks, *steps))
        if form == "count":
            tail, blocks, steps = (mask,), [1] * 3, [8] * 3

        def body(*tensors, tail=tail, scalar=scalar):
            if form == "counter":
                asc.set_mask_count()
            getattr(asc, name)(*tensors, *scalar, *tail)
            asc.set_mask_norm(), asc.reset_mask()

        run, (result, *_) = in_ub(body, *arrays)
        expected = arrays[0].copy()
        for repeat, lane in active:
            at = [place(repeat, lane, block, step, size) for block, step in zip(blocks, steps)]
            expected[at[0]] = RULES[name](*(array[i] for array, i in zip(arrays, at)), *scalar)
        assert set(codes(run)) <= {"non-finite"}
        if name in ("reciprocal", "rsqrt"):
            np.testing.assert_allclose(result, expected, rtol=3e-3)
        else:
            same(result, expected)


def test_the_approximate_instructions_miss_the_vendors_target():
    x = np.linspace(1, 2, 512, dtype=np.float32)
    _, (result,) = in_ub(lambda t: asc.reciprocal(t, t, 512), x)
    assert 1e-3 < np.abs(result * x - 1).max() < 2e-3


def test_mixed_types_and_accumulation():
    wide, narrow = np.full(64, 1, np.float32), np.full(64, 300, np.float16)
    run, (total, _) = in_ub(lambda d, s: (asc.axpy(d, s, 300, 64), asc.mul_add_dst(d, s, s, 64)), wide, narrow)
    assert not run.findings and (total == 180001).all()
    rows = np.arange(256, dtype=np.float32)
    run, (total, _) = in_ub(lambda d, s: asc.add(d, s, d, 64, 4, asc.BinaryRepeatParams(1, 1, 1, 0, 8, 0)), wide, rows)
    assert not run.findings and (total == 1 + rows.reshape(4, 64).sum(0)).all()
    ints = np.arange(-8, 8, dtype=np.int32)
    run, (result, _) = in_ub(lambda d, s: (asc.set_deq_scale(0.25), asc.add_deq_relu(d, s, s, 16)), narrow, ints)
    same(result[:16], np.maximum(ints / 2, 0))
    _, (result,) = in_ub(lambda t: asc.bitwise_and(t, t[8:], t[8:], 8), ints)  # it counts 16-bit units
    assert result.tolist() == [0, 1, 2, 3, *ints[4:]]


def test_mask_register_and_saturation():
    def body(t):
        asc.set_vector_mask(0, 0b101, dtype=asc.half, mode=asc.MaskMode.NORMAL)
        asc.muls(t, t, 300, asc.MASK_PLACEHOLDER, 1, asc.UnaryRepeatParams(), False)
        asc.set_saturation_flag(asc.SaturationMode.FLOAT, True)
        asc.muls(t[16:], t[16:], -300, count=1)

    _, (result,) = in_ub(body, np.full(32, 300, np.float16))
    assert result[[0, 1, 2, 3, 16]].tolist() == [np.inf, 300, np.inf, 300, -65504]


def round_to_whole(x, mode):
    low = math.floor(x)
    if low == x:
        return low
    toward_zero, away = (low, low + 1) if x > 0 else (low + 1, low)
    nearest = {True: low, False: low + 1}[x - low < Fraction(1, 2)]
    tie = x - low == Fraction(1, 2)
    return {
        "FLOOR": low, "CEIL": low + 1, "TRUNC": toward_zero, "ROUND": away if tie else nearest, "ODD": low | 1,
    }.get(mode, low + low % 2 if tie else nearest)  # fmt: skip


def cast_rule(value, source, target, mode):
    if target.is_int():
        low = -(2 ** (target.bitwidth - 1)) * target.is_signed()
        if value != value or value in (math.inf, -math.inf):
            return 0 if value != value else low if value < 0 else low + 2**target.bitwidth - 1
        return min(max(round_to_whole(Fraction(value), mode), low), low + 2**target.bitwidth - 1)
    if value != value or value in (0, math.inf, -math.inf):
        return value
    if source is target:
        return round_to_whole(Fraction(value), mode)
    info, x = ml_dtypes.finfo(target.numpy), Fraction(value)
    exponent = max(e for e in range(-160, 130) if Fraction(2) ** e <= abs(x))
    step = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = float(round_to_whole(x / step, mode) * step)
    return rounded if abs(rounded) <= float(info.max) else math.copysign(math.inf, rounded)


CASTS = [
    (source, target, mode)
    for source, targets in CONVERSIONS.items() for target, modes in targets.items() for mode in modes
    if asc.int4 not in (source, target) and (source, target) != (asc.int32, asc.half)
]  # fmt: skip


@pytest.mark.parametrize("source, target, mode", CASTS)
@np.errstate(all="ignore")
def test_cast(source, target, mode):
    rng = np.random.default_rng(1)
    x = values(rng, source.numpy, 48)
    if source.is_float():
        edges = [0.5, -0.5, 1.5, 2.5, -2.5, 1 + 2**-11, 1 + 3 * 2**-8, 2**-25, 7e4, -1e19, 1e19, math.nan, math.inf, 0]
        x = np.array([*edges, *(rng.standard_normal(34) * 10.0 ** rng.integers(-6, 6, 34))]).astype(source.numpy)
    elif source.size > 1:
        x[:4] = [0, 2049, -2051, 2**60 + 2**36 + 1 if source.size == 8 else 77]
    run, (result, _) = in_ub(lambda d, s: asc.cast(d, s, mode, 48), np.zeros(48, target.numpy), x)
    assert not run.errors
    for value, got in zip(x, result):
        wanted = cast_rule(float(value) if source.is_float() else int(value), source, target, mode.name[5:])
        assert (float(got) if target.is_float() else int(got)) == wanted or (got != got and wanted != wanted), value


def test_cast_with_strides_scales_and_nibbles():
    x = np.arange(128, dtype=np.float16)
    narrow = asc.UnaryRepeatParams(1, 1, 8, 4)
    _, (result, _) = in_ub(
        lambda d, s: asc.cast(d, s, asc.RoundMode.CAST_NONE, 60, 2, narrow), np.zeros(128, np.float32), x
    )
    same(result, np.where(np.arange(128) % 64 < 60, x, 0))
    ints = np.arange(16, dtype=np.int32)
    _, (result, _) = in_ub(
        lambda d, s: (asc.set_deq_scale(0.5), asc.cast(d, s, asc.RoundMode.CAST_NONE, 16)), x[:16], ints
    )
    same(result, ints / 2)

    def there_and_back(packed, halves):
        asc.cast(packed.reinterpret_cast(asc.int4), halves, asc.RoundMode.CAST_RINT, 32)
        asc.cast(halves, packed.reinterpret_cast(asc.int4), asc.RoundMode.CAST_NONE, 32)

    run, (packed, result) = in_ub(there_and_back, np.zeros(32, np.uint8), x[:32] - 16)
    same(result, np.clip(x[:32] - 16, -8, 7))
    assert not run.findings and packed[8] == 0x10


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("mode", list(asc.CMPMODE))
def test_compare(dtype, mode):
    a, b = np.random.default_rng(0).choice([0, 1, 2, np.nan], (2, 256)).astype(dtype)
    rule = {
        "LT": lambda p, q: p < q, "GT": lambda p, q: p > q, "EQ": lambda p, q: p == q, "LE": lambda p, q: p <= q,
        "GE": lambda p, q: p >= q, "NE": lambda p, q: p != q and p == p and q == q,
    }[mode.name]  # fmt: skip

    def body(bits, p, q):
        asc.compare(bits, p, q, mode, 256)
        asc.compare_scalar(bits[32:], p, 1, mode, 1, 256 * a.itemsize // 256, asc.UnaryRepeatParams())

    run, (bits, *_) = in_ub(body, np.zeros(64, np.uint8), a, b)
    assert not run.findings
    for i in range(256):
        assert (bits[i // 8] >> i % 8 & 1, bits[32 + i // 8] >> i % 8 & 1) == (rule(a[i], b[i]), rule(a[i], 1))


@pytest.mark.parametrize("mode", list(asc.SelMode))
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("masked", [False, True])
def test_select(mode, dtype, masked):
    rng, width = np.random.default_rng(2), 256 // np.dtype(dtype).itemsize
    bits, (old, a, b) = values(rng, np.uint8, 64), (values(rng, dtype, 3 * width) for _ in range(3))
    mask, lanes = random_mask(rng, width)
    tail = (mask, 3, asc.BinaryRepeatParams()) if masked else (2 * width + 5,)
    run, (result, *_) = in_ub(
        lambda d, m, p, q: asc.select(d, m, p, 7 if mode == 1 else q, mode, *tail), old, bits, a, b
    )
    assert not run.findings
    for i in range(3 * width):
        bit = i % width if mode == 0 else i
        chosen = a[i] if bits[bit // 8] >> bit % 8 & 1 else 7 if mode == 1 else b[i]
        assert result[i] == (chosen if (i % width in lanes if masked else i < tail[0]) else old[i])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, ml_dtypes.bfloat16, np.uint32])
@pytest.mark.parametrize("seed", SEEDS)
def test_rearranging(dtype, seed):
    rng, size = np.random.default_rng(seed), np.dtype(dtype).itemsize
    old, src = values(rng, dtype), values(rng, dtype)
    (mask, lanes), repeats, block = random_mask(rng, 256 // size), int(rng.integers(1, 4)), int(rng.integers(1, 3))
    step, offsets = 8 * block + 1, rng.integers(0, 500, 100).astype(np.uint32) * np.uint32(size)
    filled, copied, spread, gathered = (old.copy() for _ in range(4))
    for repeat in range(repeats):
        for lane in lanes:
            filled[place(repeat, lane, block, step, size)] = 5
            copied[place(repeat, lane, block, step, size)] = src[place(repeat, lane, 2, 3, size)]
        for lane in range(256 // size):
            spread[place(repeat, lane, block, step, size)] = src[8 * repeat + lane // (32 // size)]
    gathered[:100] = [src[(offset + 3 * size) // size] for offset in offsets.tolist()]
    for expected, body in (
        (filled, lambda d, s, o: asc.duplicate(d, 5, mask, repeats, block, step)),
        (copied, lambda d, s, o: asc.copy(d, s, mask, repeats, asc.CopyRepeatParams(block, 2, step, 3))),
        (spread, lambda d, s, o: asc.brcb(d, s, repeats, asc.BrcbRepeatParams(block, step))),
        (gathered, lambda d, s, o: asc.gather(d, s, o, 3 * size, 100)),
    ):
        run, (result, *_) = in_ub(body, old, src, offsets)
        assert not run.findings
        same(result, expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int16, np.int32])
def test_create_vec_index(dtype):
    _, (result,) = in_ub(lambda t: asc.create_vec_index(t, -3, 150), np.zeros(160, dtype))
    assert result.tolist() == [*range(-3, 147), *[0] * 10]


def tree(terms):
    while len(terms) > 1:
        terms = [terms[i] + terms[i + 1] if i + 1 < len(terms) else terms[i] for i in range(0, len(terms), 2)]
    return terms[0]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("seed", SEEDS)
def test_reductions(dtype, seed):
    rng, size = np.random.default_rng(seed), np.dtype(dtype).itemsize
    width, per_block, bits = 256 // size, 32 // size, f"u{size}"
    x = np.round(values(rng, dtype), 1)  # so that there are ties
    (mask, lanes), repeats, block, step = (
        random_mask(rng, width),
        int(rng.integers(1, 7)),
        seed % 2 + 1,
        int(rng.integers(0, 17)),
    )

    def result_of(body):
        run, (result, *_) = in_ub(lambda d, s: body(d, s, ub(65536, 128, d.dtype)), np.full(512, 99, dtype), x)
        assert not run.findings
        return result

    def grid(fill, block=block):
        return [
            [x[place(r, j, block, step, size)] if j in lanes else dtype(fill) for j in range(width)]
            for r in range(repeats)
        ]

    count = int(rng.integers(1, 1500))
    total = dtype(0)
    for start in range(0, count, width):
        total += tree(list(x[start : min(start + width, count)]))
    assert result_of(lambda d, s, w: asc.reduce_sum(d[1:], s, w, count))[:3].tolist() == [99, total, 99]
    assert result_of(lambda d, s, w: asc.reduce_sum(d, s, w, mask, repeats, step))[0] == tree(
        [tree(r) for r in grid(0, 1)]
    )
    result = result_of(lambda d, s, w: asc.whole_reduce_sum(d, s, mask, repeats, 3, block, step))
    same(result[: 3 * repeats], [value for row in grid(0) for value in (tree(row), 99, 99)])
    result = result_of(lambda d, s, w: asc.pair_reduce_sum(d, s, repeats, width, 1, 1, 8))
    same(result[: repeats * width // 2], [x[i] + x[i + 1] for i in range(0, repeats * width, 2)])

    for name, best, worst in (("max", max, -np.inf), ("min", min, np.inf), ("sum", tree, 0)):
        result = result_of(
            lambda d, s, w, name=name: getattr(asc, f"block_reduce_{name}")(d, s, repeats, mask, 2, block, step)
        )
        for r, row in enumerate(grid(worst)):
            for b in range(8):
                used = any(lane // per_block == b for lane in lanes)
                assert result[16 * r + b] == (best(row[b * per_block : (b + 1) * per_block]) if used else 99)
        if name == "sum":
            continue
        result = result_of(lambda d, s, w, name=name: getattr(asc, f"reduce_{name}")(d, s, w, count, True))
        assert (result[0], result.view(bits)[1]) == (best(x[:count]), list(x).index(best(x[:count])))
        for order in asc.ReduceOrder:
            whole = getattr(asc, f"whole_reduce_{name}")
            result = result_of(
                lambda d, s, w, whole=whole, order=order: whole(d, s, mask, repeats, 1, block, step, order)
            )
            for r, row in enumerate(grid(worst)):
                value, index = best(row), row.index(best(row))
                if order < 2:
                    assert (result[2 * r + order], result.view(bits)[2 * r + 1 - order]) == (value, index)
                else:
                    assert result[r] == value if order == 2 else result.view(np.uint32)[r] == index


def test_special_values():
    x = np.float32([0, -1, np.nan, 1, 1, 1, 1, 1])

    def body(t, logs, peak):
        asc.ln(logs, t, 8)
        asc.reduce_max(peak, t, peak[8:], 8)
        asc.relu(t, t, 8)

    _, (t, logs, peak) = in_ub(
        lambda *tensors: (body(*tensors), asc.duplicate(tensors[2][8:], 0, 8)), x, x, np.tile(x, 2)
    )
    same(logs[:3], [-np.inf, np.nan, np.nan])
    assert np.isnan(peak[0]) and np.isnan(t[2])


@pytest.mark.parametrize("seed", range(12))
def test_strided_and_padded_copies(seed):
    rng, dtype = np.random.default_rng(seed), [np.uint8, np.int16, np.int32][seed % 3]
    size = np.dtype(dtype).itemsize
    per_block, x = 32 // size, values(rng, dtype)
    rows, length, gm_gap, ub_gap = (int(rng.integers(low, high)) for low, high in ((1, 5), (1, 40), (0, 9), (0, 3)))
    left, right = (0, 0) if seed % 4 == 0 else rng.integers(1, per_block + 1, 2).tolist()
    width = -(-(left + length + right) // per_block) * per_block
    pitch = width + ub_gap * per_block

    def kernel(source, image, back, blocks):
        tile = ub(0, ROOM, source.dtype)
        asc.data_copy(tile, gm(image), ROOM)
        drain()
        padding = asc.DataCopyPadExtParams(source.dtype, True, left, right, 7)
        asc.data_copy_pad(
            tile, gm(source, 3), asc.DataCopyExtParams(rows, length * size, gm_gap * size, ub_gap, 0), padding
        )
        drain()
        asc.data_copy(gm(image), tile, ROOM)
        asc.data_copy_pad(gm(back, 1), tile, asc.DataCopyExtParams(rows, length * size, ub_gap, gm_gap * size, 0))
        drain()
        asc.data_copy(tile, gm(source), asc.DataCopyParams(rows, 2, gm_gap, ub_gap))
        drain()
        asc.data_copy(gm(blocks), tile, asc.DataCopyParams(rows, 2, ub_gap, 0))

    image, back, blocks = (np.ones(ROOM, dtype) for _ in range(3))
    assert not launch(kernel, x, image, back, blocks).findings
    expected, returned = np.ones(ROOM, dtype), np.ones(ROOM, dtype)
    for row in range(rows):
        data = x[3 + row * (length + gm_gap) :][:length]
        for j in range(width):
            expected[row * pitch + j] = data[j - left] if left <= j < left + length else 7 if left else data[0]
    for row in range(rows):
        start = row * (-(-length // per_block) + ub_gap) * per_block
        returned[1 + row * (length + gm_gap) :][:length] = expected[start : start + length]
        same(blocks[row * 2 * per_block :][: 2 * per_block], x[row * (2 + gm_gap) * per_block :][: 2 * per_block])
    same(image, expected)
    same(back, returned)


@pytest.mark.parametrize("mode, expected", [("add", 2 + 0 + 1 + 2 + 3), ("max", 3), ("min", 0)])
@pytest.mark.parametrize("dtype", [np.int16, np.float32, ml_dtypes.bfloat16])
def test_atomics(mode, expected, dtype):
    def kernel(y):
        tile = ub(0, 16, y.dtype)
        asc.duplicate(tile, asc.get_block_idx(), 16)
        drain()
        getattr(asc, f"set_atomic_{mode}")(y.dtype)
        asc.data_copy(gm(y), tile, 16)
        asc.set_atomic_none()

    y = np.full(16, 2, dtype)
    assert not launch(kernel, y, cores=4).findings
    same(y, np.full(16, expected))


@pytest.mark.parametrize("mode, combine", [("add", np.add), ("max", np.maximum), ("min", np.minimum)])
def test_set_atomic_type_changes_the_type_and_keeps_the_mode(mode, combine):
    def kernel(x, y, retype):
        tile = ub(0, 16, asc.int16)
        asc.data_copy(tile, gm(x), 16)
        drain()
        getattr(asc, f"set_atomic_{mode}")(asc.float32)
        if retype:
            asc.set_atomic_type(asc.int16)
        asc.data_copy(gm(y), tile, 16)
        asc.set_atomic_none()

    x, y = np.arange(16, dtype=np.int16), np.full(16, 7, np.int16)
    expected = combine(x, y)
    assert not launch(kernel, x, y, True).findings
    same(y, expected)
    assert codes(launch(kernel, x, y, False)) == ["bad-dtype"]


def test_set_atomic_type_starts_no_atomic_mode_and_checks_its_type():
    def kernel(y, dtype):
        asc.duplicate(ub(), 3.0, 8)
        drain()
        asc.set_atomic_type(dtype)  # here
        asc.data_copy(gm(y), ub(), 8)

    y = np.ones(8, np.float32)
    assert not launch(kernel, y, asc.float32).findings
    same(y, np.full(8, 3))
    only(launch(kernel, y, asc.int64), "bad-dtype")


def test_printing(capsys):
    def kernel(y):
        tile = ub()
        asc.duplicate(tile, 1.5, 2)
        asc.printf("core %u of %ld: %.2f%% %s\n", asc.get_block_idx(), 1, tile.get_value(0), "ok")
        asc.dump_tensor(tile, 7, 3)

    assert not launch(kernel, blank(8)).findings
    assert capsys.readouterr().out == "core 0 of 1: 1.50% ok\ndump_tensor 7 (core 0, float32, UB): [1.5, 1.5, ?]\n"


def test_scalar_helpers():
    def kernel():
        assert (asc.number(-2.7, asc.int32), asc.number(300, asc.uint8), asc.ceildiv(7, 2)) == (-2, 44, 4)
        assert asc.scalar_cast(2.5, asc.int32, asc.RoundMode.CAST_ROUND) == 3
        table = asc.array(asc.int32, 3, 1)
        table[1] = 2.9
        assert table == [1, 2, 1] and list(asc.range(2.0)) == [0, 1]
        assert ub(64, 16)[8:].reinterpret_cast(asc.half).get_size() == 16 and F32.sizeof() == 4

    (finding,) = launch(kernel).findings
    assert finding.severity == "warning" and "wraps to 44" in finding.message
