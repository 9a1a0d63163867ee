"""z = x + y: the three-stage kernel in its plainest form."""

from typing import Any

import numpy as np

from ascendlab.kernels import host
from ascendlab.kernels.stages import copy_in, copy_out, my_elements, view
from ascendlab.language import api as asc
from ascendlab.launch import Run, jit
from ascendlab.machine.dtypes import Array


@jit
def add(x: asc.GlobalAddress, y: asc.GlobalAddress, z: asc.GlobalAddress, n: int, tile: int, buffers: int) -> None:
    size = x.dtype.sizeof()
    start, share = my_elements(n, 32 // size)
    x_gm, y_gm, z_gm = view(x, start, share), view(y, start, share), view(z, start, share)
    pipe = asc.TPipe()
    in_x, in_y = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECIN, 1)
    out_z = asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(in_x, buffers, tile * size)
    pipe.init_buffer(in_y, buffers, tile * size)
    pipe.init_buffer(out_z, buffers, tile * size)
    for done in range(0, share, tile):
        count = tile if done + tile <= share else share - done
        copy_in(in_x, x_gm[done:], 1, count)
        copy_in(in_y, y_gm[done:], 1, count)
        left, right, total = in_x.deque(x.dtype), in_y.deque(x.dtype), out_z.alloc_tensor(x.dtype)
        asc.add(total, left, right, count)
        out_z.enque(total)
        in_x.free_tensor(left)
        in_y.free_tensor(right)
        copy_out(out_z, z_gm[done:], 1, count)


def run(x: Any, y: Any, *, cores: int | None = None, tile: int | None = None, buffers: int = 2) -> Run:
    """`tile` is in elements, and `buffers` is per queue."""
    x = host.operand("x", x)
    x, y = host.apart(x, host.operand("y", y, x))
    cores, buffers, z = host.cores_or_all(cores), host.buffer_count(buffers, 4), host.blank(x.shape, x.dtype)
    tile = host.tile_length(tile, -(-x.size // cores), 32 // x.itemsize, 3 * buffers * x.itemsize, default=4096)
    return host.launch(add, cores, {"z": z}, x, y, z, x.size, tile, buffers)


def expected(x: Array, y: Array) -> dict[str, Array]:
    """What NumPy gives, in float64."""
    return {"z": np.asarray(x, np.float64) + y}
