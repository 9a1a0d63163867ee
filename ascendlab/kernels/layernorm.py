"""y = (x - mean) / sqrt(variance + eps) * gamma + beta over the last axis, with each row's mean and variance."""

from typing import Any

import numpy as np

from ascendlab import tiling
from ascendlab.kernels import host, rows
from ascendlab.kernels.stages import copy_in, copy_out, my_share, view
from ascendlab.language import api as asc
from ascendlab.launch import Run, jit
from ascendlab.machine.dtypes import Array
from ascendlab.tiling.base import up

Address = asc.GlobalAddress
Local = asc.LocalTensor


@jit
def normalise_row(
    y: Local, x: Local, gamma: Local, beta: Local, work: Local, eps: float, h: int
) -> tuple[float, float]:
    """One row from basic instructions. Every count is the true length, so the row's padding takes no part."""
    total, squares = work, work[8:]
    asc.reduce_sum(total, x, squares, h)
    mean = total.get_value(0) / h
    asc.adds(y, x, 0.0 - mean, h)
    asc.mul(squares, y, y, h)
    asc.reduce_sum(total, squares, squares, h)
    variance = total.get_value(0) / h
    asc.duplicate(squares, variance + eps, h)
    asc.sqrt(squares, squares, h)
    asc.div(y, y, squares, h)
    asc.mul(y, y, gamma, h)
    asc.add(y, y, beta, h)
    return mean, variance


@jit
def load_weights(queue: asc.TQue, weights: Address, kept: Local, h: int) -> None:
    """Leave a row of weights in `kept`, as floats."""
    copy_in(queue, view(weights, 0, h), 1, h)
    loaded = queue.deque(weights.dtype)
    if weights.dtype == asc.half:
        asc.cast(kept, loaded, asc.RoundMode.CAST_NONE, h)
    else:
        asc.muls(kept, loaded, 1.0, h)
    queue.free_tensor(loaded)


@jit
def layernorm(
    x: Address,
    gamma: Address,
    beta: Address,
    y: Address,
    mean: Address,
    variance: Address,
    eps: float,
    total_rows: int,
    h: int,
    tile_rows: int,
    tilings: dict[int, tiling.LayerNormTiling],
    scratch_bytes: int,
    buffers: int,
) -> None:
    """Rows of whole blocks go to `adv.layernorm`. It counts padding into the variance, so others are done by hand."""
    dtype, is_half = x.dtype, x.dtype == asc.half
    first, share = my_share(total_rows)
    if share > 0:
        pitch = asc.ceildiv(h * dtype.sizeof(), 32) * 32 // dtype.sizeof()
        x_gm, y_gm = view(x, first * h, share * h), view(y, first * h, share * h)
        mean_gm, variance_gm = view(mean, first, share), view(variance, first, share)
        pipe = asc.TPipe()
        in_x, out_y = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
        out_mean, out_variance = asc.TQue(asc.TPosition.VECOUT, 1), asc.TQue(asc.TPosition.VECOUT, 1)
        weights, floats = asc.TBuf(asc.TPosition.VECCALC), asc.TBuf(asc.TPosition.VECCALC)
        scratch = asc.TBuf(asc.TPosition.VECCALC)
        pipe.init_buffer(in_x, buffers, tile_rows * pitch * dtype.sizeof())
        pipe.init_buffer(out_y, buffers, tile_rows * pitch * dtype.sizeof())
        pipe.init_buffer(out_mean, buffers, tile_rows * 4)
        pipe.init_buffer(out_variance, buffers, tile_rows * 4)
        pipe.init_buffer(weights, 2 * pitch * 4)
        if is_half:
            pipe.init_buffer(floats, tile_rows * pitch * 4)
        pipe.init_buffer(scratch, scratch_bytes)
        gammas, betas = weights.get(asc.float32), weights.get(asc.float32)[pitch:]
        load_weights(in_x, gamma, gammas, h)
        load_weights(in_x, beta, betas, h)
        for done in range(0, share, tile_rows):
            count = tile_rows if done + tile_rows <= share else share - done
            copy_in(in_x, x_gm[done * h :], count, h)
            values, normed = in_x.deque(dtype), out_y.alloc_tensor(dtype)
            means, variances = out_mean.alloc_tensor(asc.float32), out_variance.alloc_tensor(asc.float32)
            source, result = values, normed
            if is_half:
                source, result = floats.get(asc.float32), floats.get(asc.float32)
                asc.cast(source, values, asc.RoundMode.CAST_NONE, count * pitch)
            if pitch == h:
                asc.adv.layernorm(
                    result, means, variances, source, gammas, betas, eps, tilings[count], scratch.get(asc.uint8)
                )
            else:
                for row in range(count):
                    at, work = row * pitch, scratch.get(asc.float32)
                    row_mean, row_variance = normalise_row(result[at:], source[at:], gammas, betas, work, eps, h)
                    means.set_value(row, row_mean)
                    variances.set_value(row, row_variance)
            if is_half:
                asc.cast(normed, result, asc.RoundMode.CAST_NONE, count * pitch)
            out_y.enque(normed)
            out_mean.enque(means)
            out_variance.enque(variances)
            in_x.free_tensor(values)
            copy_out(out_y, y_gm[done * h :], count, h)
            copy_out(out_mean, mean_gm[done:], 1, count)
            copy_out(out_variance, variance_gm[done:], 1, count)


@jit
def layernorm_original(
    x: Address, gamma: Address, beta: Address, y: Address, mean: Address, variance: Address, eps: float,
    t: tiling.LayerNormTiling,
) -> None:  # fmt: skip
    """It never asks which core it is, so every core does the whole job, and the whole job must fit in UB."""
    total, row, per_row = t.input_x_size, t.h_length, t.mean_var_size
    pipe = asc.TPipe()
    in_x, in_gamma, in_beta = (asc.TQue(asc.TPosition.VECIN, 1) for _ in range(3))
    out_y, out_mean, out_variance = (asc.TQue(asc.TPosition.VECOUT, 1) for _ in range(3))
    loads = [(in_x, x, total), (in_gamma, gamma, row), (in_beta, beta, row)]
    stores = [(out_y, y, total), (out_mean, mean, per_row), (out_variance, variance, per_row)]
    for queue, _, count in loads + stores:
        pipe.init_buffer(queue, 1, count * 4)

    inputs = [queue.alloc_tensor(asc.float32) for queue, _, _ in loads]
    for tensor, (_, address, count) in zip(inputs, loads):
        asc.data_copy(tensor, view(address, 0, count), count)
    for tensor, (queue, _, _) in zip(inputs, loads):
        queue.enque(tensor)

    values, gammas, betas = inputs = [queue.deque(asc.float32) for queue, _, _ in loads]
    normed, means, variances = results = [queue.alloc_tensor(asc.float32) for queue, _, _ in stores]
    asc.adv.layernorm(normed, means, variances, values, gammas, betas, eps, t)
    for tensor, (queue, _, _) in zip(results, stores):
        queue.enque(tensor)
    for tensor, (queue, _, _) in zip(inputs, loads):
        queue.free_tensor(tensor)

    results = [queue.deque(asc.float32) for queue, _, _ in stores]
    for tensor, (_, address, count) in zip(results, stores):
        asc.data_copy(view(address, 0, count), tensor, count)
    for tensor, (queue, _, _) in zip(results, stores):
        queue.free_tensor(tensor)


def _prepare(x: Any, gamma: Any, beta: Any) -> tuple[list[Array], dict[str, Array]]:
    x = host.operand("x", x)
    row = (rows.shape_of(x)[1],)
    statistics = {name: host.blank(x.shape[:-1], np.float32) for name in ("mean", "variance")}
    inputs = host.apart(x, host.operand("gamma", gamma, x, row), host.operand("beta", beta, x, row))
    return inputs, {"y": host.blank(x.shape, x.dtype), **statistics}


def run(
    x: Any, gamma: Any, beta: Any, eps: float = 1e-4, *, cores: int | None = None, tile_rows: int | None = None,
    buffers: int = 2, scratch_bytes: int | None = None,
) -> Run:  # fmt: skip
    """The sums are in float32, and so are `mean` and `variance`: a variance of halves can be too large for a half."""
    inputs, outputs = _prepare(x, gamma, beta)
    (total, h), size = rows.shape_of(inputs[0]), inputs[0].itemsize
    cores, buffers = host.cores_or_all(cores), host.buffer_count(buffers, 2)

    def buffer_bytes(count: int, length: int) -> int:
        pitch = up(length, 32 // size)
        return 2 * buffers * (count * pitch * size + up(4 * count, 32)) + 4 * pitch * (2 + count * (size == 2))

    def scratch_range(count: int, length: int) -> tuple[int, int]:
        row = 12 * up(length, 32 // size)
        return row, row * (1 if length * size % 32 else count)

    shares = {total // cores, -(-total // cores)}
    tile_rows, scratch_bytes = rows.plan(
        h, max(shares), tile_rows, scratch_bytes,
        unit=1, weight_bytes=8 * h, buffer_bytes=buffer_bytes, scratch_range=scratch_range,
    )  # fmt: skip
    tilings = {}
    if h * size % 32 == 0:
        # adv.layernorm changes a tiling that has a tail, so a tiling that is used again must have none.
        per_pass = min(scratch_bytes // (12 * h), tile_rows)
        tile_rows -= tile_rows % per_pass if max(shares) >= 2 * tile_rows else 0
        heights = {tile_rows, *(share % tile_rows for share in shares)} - {0}
        tilings = {count: tiling.layernorm((1, count, h, h), scratch_bytes, 4) for count in heights}
    settings = (host.number("eps", eps), total, h, tile_rows, tilings, scratch_bytes, buffers)
    return host.launch(layernorm, cores, outputs, *inputs, *outputs.values(), *settings)


def run_original(
    x: Any, gamma: Any, beta: Any, eps: float = 1e-4, *, cores: int = 40, scratch_bytes: int | None = None
) -> Run:
    """As the vendor's sample, which tiles for the least scratch, and needs H and B * S to be multiples of 8."""
    inputs, outputs = _prepare(x, gamma, beta)
    host.float32_only(inputs[0], "layernorm")
    total, h = rows.shape_of(inputs[0])
    shape = (1, total, h, h)
    t = tiling.layernorm(
        shape, tiling.layernorm_tmp_size(shape, 4).min_value if scratch_bytes is None else scratch_bytes, 4
    )
    return host.launch(
        layernorm_original, host.cores_or_all(cores), outputs, *inputs, *outputs.values(), host.number("eps", eps), t
    )


def expected(x: Array, gamma: Array, beta: Array, eps: float = 1e-4) -> dict[str, Array]:
    """What NumPy gives, in float64."""
    x = np.asarray(x, np.float64)
    mean, variance = x.mean(axis=-1, keepdims=True), x.var(axis=-1, keepdims=True)
    return {
        "y": (x - mean) / np.sqrt(variance + eps) * gamma + beta,
        "mean": mean[..., 0],
        "variance": variance[..., 0],
    }
