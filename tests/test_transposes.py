"""Transposes and changes of format from the library, against NumPy."""

import numpy as np
import pytest
from helpers import codes, in_ub, only, same, ub

import ascendlab as asc
from ascendlab import tiling

T, F = asc.TransposeType, asc.DataFormat


def numbers(shape, dtype):
    return np.random.default_rng(0).integers(1, 127 if np.dtype(dtype).itemsize == 1 else 2000, shape).astype(dtype)


def scratch(nbytes):
    return ub(131072, max(nbytes, 32), asc.uint8)


def padded(x, *axes, value=0):
    widths = [(0, -size % 16 if axis - x.ndim in axes else 0) for axis, size in enumerate(x.shape)]
    return np.pad(x, widths, constant_values=value)


def nz(x):
    """Strips of 16 columns, one after another."""
    return x.reshape(*x.shape[:-1], -1, 16).swapaxes(-2, -3)


def test_sixteen_by_sixteen_in_place():
    x = numbers((16, 16), np.float16)
    run, (y,) = in_ub(lambda x: asc.transpose(x, x), x)
    assert not run.findings
    same(y, x.T)


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
@pytest.mark.parametrize(("n", "c", "blocks"), [(1, 1, 2), (1, 3, 1), (3, 5, 7), (1, 16, 20), (1, 40, 2)])
def test_channels_go_last_and_back_in_the_documented_scratch(dtype, n, c, blocks):
    x = numbers((n, c, blocks, 32 // np.dtype(dtype).itemsize), dtype)
    unit = 1024 if x.itemsize == 1 else 512

    def body(y, back, source):
        asc.transpose(
            y, source, ub(98304, (c + 2) * unit, asc.uint8), asc.TransposeParamsExt(*x.shape, T.TRANSPOSE_NCHW2NHWC)
        )
        asc.transpose(
            back, y, ub(98304, (2 * c + 1) * unit, asc.uint8), asc.TransposeParamsExt(*x.shape, T.TRANSPOSE_NHWC2NCHW)
        )

    run, (y, back, _) = in_ub(body, x * 0, x * 0, x)
    assert not run.findings
    same(y.ravel(), x.transpose(0, 2, 3, 1).ravel())
    same(back, x)


def test_more_channels_than_one_instruction_has_repeats():
    x, params = numbers((260, 16), np.int16), asc.TransposeParamsExt(1, 260, 4, 4, T.TRANSPOSE_NCHW2NHWC)
    run, (y, _) = in_ub(lambda y, x: asc.transpose(y, x, ub(32768, 262 * 512, asc.uint8), params), x * 0, x)
    assert not run.findings
    same(y.ravel(), x.T.ravel())


def transposed(kind, shape, src, wanted, squares=1):
    """Whatever stands where `wanted` has -1 is padding."""
    least, most = tiling.transpose_tmp_size(shape, src.itemsize, kind)
    nbytes = min(least * squares, most)
    plan = tiling.transpose(shape, nbytes, src.itemsize, kind)

    def body(y, x):
        asc.duplicate(scratch(nbytes).reinterpret_cast(asc.int16), 0, max(nbytes // 2, 1))
        asc.adv.transpose(y, x, kind, plan, scratch(nbytes))

    run, (y, _) = in_ub(body, np.zeros(wanted.size, src.dtype), np.ascontiguousarray(src))
    assert not run.findings
    same(np.where(wanted.ravel() < 0, -1, y), wanted.ravel())


@pytest.mark.parametrize("dtype", [np.float16, np.int32])
@pytest.mark.parametrize("shape", [(16, 16), (48, 16), (32, 80)])
def test_a_plain_transpose(dtype, shape):
    x = numbers(shape, dtype)
    transposed(T.TRANSPOSE_ND2ND_ONLY, shape, x, x.T)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("squares", [1, 2, 3])
def test_heads_swap_with_rows(dtype, squares):
    x = numbers((2, 3, 48, 32), dtype)
    transposed(T.TRANSPOSE_NZ2ND_0213, x.shape, nz(x), x.swapaxes(1, 2), squares)
    transposed(T.TRANSPOSE_NZ2NZ_0213, x.shape, nz(x), nz(x.swapaxes(1, 2)), squares)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("shape", [(2, 2, 32, 32), (2, 3, 16, 20), (1, 5, 32, 7)])
def test_rows_are_split_into_heads_and_joined(dtype, shape):
    heads = numbers(shape, dtype)
    split, joined = (
        padded(heads, -1, value=-1),
        padded(heads.swapaxes(1, 2).reshape(shape[0], shape[2], -1), -1, value=-1),
    )
    transposed(T.TRANSPOSE_NZ2NZ_012_WITH_N, shape, nz(joined), nz(split))
    transposed(T.TRANSPOSE_NZ2ND_012_WITH_N, shape, nz(joined), split)
    transposed(T.TRANSPOSE_NZ2ND_012_WITHOUT_N, shape, nz(split), joined)
    transposed(T.TRANSPOSE_NZ2NZ_012_WITHOUT_N, shape, nz(split), nz(joined))


@pytest.mark.parametrize("other", [F.NDC1HWC0, F.FRACTAL_Z_3D])
@pytest.mark.parametrize("shape", [(16, 16, 1, 4, 4), (3, 20, 2, 3, 5), (17, 2, 1, 1, 1), (1, 3, 1, 3, 5)])
def test_trans_data_there_and_back(shape, other):
    (n, c, d, h, w), x = shape, numbers(shape, np.float16)
    if other == F.NDC1HWC0:
        wanted = padded(x, -4).reshape(n, -1, 16, d, h, w).transpose(0, 3, 1, 4, 5, 2)
    else:
        wanted = padded(x, -5, -4).reshape(-1, 16, -(-c // 16), 16, d, h, w).transpose(4, 2, 5, 6, 0, 1, 3)
    sides = (shape, F.NCDHW), (wanted.shape, other)

    def body(y, back, x):
        for dst, src, (shapes, formats) in ((y, x, zip(*sides)), (back, y, zip(*sides[::-1]))):
            config = asc.TransDataConfig(*formats)
            temp = ub(49152, tiling.trans_data_tmp_size(*shapes, x.dtype, config).min_value, asc.uint8)
            asc.adv.trans_data(dst, src, asc.TransDataParams(*shapes), config, temp)

    plain = padded(x.reshape(n, c, d, h * w), -1, value=7)
    run, (y, back, _) = in_ub(body, np.ones(wanted.shape, x.dtype), plain * 0, plain)
    assert not run.findings
    same(y, wanted)
    same(back[..., : h * w].ravel(), x.ravel())


def test_the_padding_of_an_image_is_undefined():
    def body(y, x):
        params = asc.TransDataParams((1, 1, 1, 3, 5, 16), (1, 16, 1, 3, 5))
        asc.adv.trans_data(y, x, params, asc.TransDataConfig(F.NDC1HWC0, F.NCDHW))

    assert codes(in_ub(body, np.ones(256, np.float16), np.ones(240, np.float16))[0]) == ["uninitialized"]


def square_of_floats(y, x):
    asc.transpose(y, x)  # here


def image_of_part_blocks(y, x):
    asc.transpose(y, x, scratch(4096), asc.TransposeParamsExt(1, 2, 3, 3, T.TRANSPOSE_NCHW2NHWC))  # here


def short_scratch(y, x):
    asc.transpose(y, x, scratch(2048), asc.TransposeParamsExt(1, 2, 4, 4, T.TRANSPOSE_NHWC2NCHW))  # here


def channels_in_place(y, x):
    asc.transpose(x, x, scratch(4096), asc.TransposeParamsExt(1, 2, 4, 4, T.TRANSPOSE_NCHW2NHWC))  # here


def tiling_for_half(y, x):
    asc.adv.transpose(y, x, T.TRANSPOSE_ND2ND_ONLY, tiling.transpose((16, 16), 0, 2))  # here


def tiling_for_another_type(y, x):
    asc.adv.transpose(y, x, T.TRANSPOSE_NZ2ND_0213, tiling.transpose((16, 16), 0, 4))  # here


def matrix_too_large(y, x):
    asc.adv.transpose(y, x, T.TRANSPOSE_ND2ND_ONLY, tiling.transpose((32, 16), 0, 4))  # here


def shapes_that_differ(y, x):
    y, x, config = y.reinterpret_cast(asc.half), x.reinterpret_cast(asc.half), asc.TransDataConfig(F.NCDHW, F.NDC1HWC0)
    asc.adv.trans_data(y, x, asc.TransDataParams((1, 20, 1, 4, 4), (1, 1, 1, 4, 4, 16)), config)  # here


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (square_of_floats, "bad-dtype"), (image_of_part_blocks, "bad-parameter"), (short_scratch, "no-scratch"),
        (channels_in_place, "overlap"), (tiling_for_half, "bad-tiling"), (tiling_for_another_type, "bad-tiling"),
        (matrix_too_large, "buffer-overrun"), (shapes_that_differ, "bad-parameter"),
    ],
)  # fmt: skip
def test_a_mistake_gives_one_finding_at_its_line(body, code):
    only(in_ub(body, *[np.ones(256, np.float32)] * 2)[0], code)


@pytest.mark.parametrize(
    "arguments", [((16, 24), 0, 2), ((16, 16), 0, 1), ((16, 16), 0, 2, 13), ((1, 1, 16, 16), 256, 2, 1)]
)
def test_the_host_refuses(arguments):
    with pytest.raises(tiling.TilingError):
        tiling.transpose(*arguments)
