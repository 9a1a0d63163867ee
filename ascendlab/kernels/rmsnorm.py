"""y = x / sqrt(mean(x^2) + eps) * gamma over the last axis, through the library's `adv.rmsnorm`."""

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


@jit
def rmsnorm(
    x: Address, gamma: Address, y: Address, eps: float, total_rows: int, h: int, tile_rows: int,
    tilings: dict[int, tiling.RmsNormTiling], scratch_bytes: int, buffers: int, basic_block: bool,
) -> None:  # fmt: skip
    """`tilings` has the host's tiling for each height of tile that occurs."""
    dtype, unit = x.dtype, 8 if basic_block else 1
    first, units = my_share(total_rows // unit)
    if units > 0:
        share, row_bytes = units * unit, asc.ceildiv(h * dtype.sizeof(), 32) * 32
        x_gm, y_gm = view(x, first * unit * h, share * h), view(y, first * unit * h, share * h)
        pipe = asc.TPipe()
        in_x, in_gamma = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECIN, 1)
        out_y, scratch = asc.TQue(asc.TPosition.VECOUT, 1), asc.TBuf(asc.TPosition.VECCALC)
        pipe.init_buffer(in_gamma, 1, row_bytes)
        pipe.init_buffer(in_x, buffers, tile_rows * row_bytes)
        pipe.init_buffer(out_y, buffers, tile_rows * row_bytes)
        pipe.init_buffer(scratch, scratch_bytes)
        copy_in(in_gamma, view(gamma, 0, h), 1, h)
        weights = in_gamma.deque(dtype)
        for done in range(0, share, tile_rows):
            count = tile_rows if done + tile_rows <= share else share - done
            copy_in(in_x, x_gm[done * h :], count, h)
            values, normed = in_x.deque(dtype), out_y.alloc_tensor(dtype)
            asc.adv.rmsnorm(normed, values, weights, eps, tilings[count], scratch.get(asc.uint8), basic_block)
            out_y.enque(normed)
            in_x.free_tensor(values)
            copy_out(out_y, y_gm[done * h :], count, h)
        in_gamma.free_tensor(weights)


def run(
    x: Any, gamma: Any, eps: float = 1e-6, *, cores: int | None = None, tile_rows: int | None = None, buffers: int = 2,
    scratch_bytes: int | None = None, basic_block: bool = False,
) -> Run:  # fmt: skip
    """Half is summed in float. `basic_block` needs H a multiple of 64 below 2048, and a multiple of 8 rows."""
    x = host.operand("x", x)
    total, h = rows.shape_of(x)
    x, gamma = host.apart(x, host.operand("gamma", gamma, x, (h,)))
    cores, buffers, size = host.cores_or_all(cores), host.buffer_count(buffers, 7), x.itemsize
    unit, per_block = 8 if basic_block else 1, 32 // size
    tiling.rmsnorm_tmp_size((1, total, h), size, basic_block)
    shares = {total // unit // cores * unit, -(-total // unit // cores) * unit}
    tile_rows, scratch_bytes = rows.plan(
        h, max(shares), tile_rows, scratch_bytes, unit=unit, weight_bytes=h * size,
        buffer_bytes=lambda count, length: (1 + 2 * buffers * count) * up(length * size, 32),
        scratch_range=lambda count, length: tiling.rmsnorm_tmp_size((1, count, up(length, per_block)), size),
    )  # fmt: skip
    heights = {tile_rows, *(share % tile_rows for share in shares)} - {0}
    tilings = {
        n: tiling.rmsnorm((1, n, up(h, per_block)), (1, n, h), scratch_bytes, size, basic_block) for n in heights
    }
    y = host.blank(x.shape, x.dtype)
    settings = (total, h, tile_rows, tilings, scratch_bytes, buffers, bool(basic_block))
    return host.launch(rmsnorm, cores, {"y": y}, x, gamma, y, host.number("eps", eps), *settings)


def expected(x: Array, gamma: Array, eps: float = 1e-6) -> dict[str, Array]:
    """What NumPy gives, in float64."""
    x = np.asarray(x, np.float64)
    return {"y": x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + eps) * gamma}
