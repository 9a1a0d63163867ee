"""y = cos x, through the library's `adv.cos`."""

from typing import Any

import numpy as np

from ascendlab.kernels import host
from ascendlab.kernels.stages import copy_in, copy_out, my_elements, view
from ascendlab.language import api as asc
from ascendlab.launch import Run, jit
from ascendlab.machine.dtypes import Array
from ascendlab.tiling import TilingError
from ascendlab.tiling.base import whole
from ascendlab.wording import tr


@jit
def cos(x: asc.GlobalAddress, y: asc.GlobalAddress, n: int, tile: int, buffers: int, scratch_bytes: int) -> None:
    size = x.dtype.sizeof()
    start, share = my_elements(n, 32 // size)
    x_gm, y_gm = view(x, start, share), view(y, start, share)
    pipe = asc.TPipe()
    in_x, out_y = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    scratch = asc.TBuf(asc.TPosition.VECCALC)
    pipe.init_buffer(in_x, buffers, tile * size)
    pipe.init_buffer(out_y, buffers, tile * size)
    pipe.init_buffer(scratch, scratch_bytes)
    for done in range(0, share, tile):
        count = tile if done + tile <= share else share - done
        copy_in(in_x, x_gm[done:], 1, count)
        angles, cosines = in_x.deque(x.dtype), out_y.alloc_tensor(x.dtype)
        asc.adv.cos(cosines, angles, count, scratch.get(asc.uint8))
        out_y.enque(cosines)
        in_x.free_tensor(angles)
        copy_out(out_y, y_gm[done:], 1, count)


@jit
def cos_original(x: asc.GlobalAddress, y: asc.GlobalAddress, n: int, tiles: int) -> None:
    """Equal shares in equal tiles. Both divisions round down, and nothing handles what they drop."""
    share = n // asc.get_block_num()
    tile = share // tiles
    x_gm, y_gm = view(x, share * asc.get_block_idx(), share), view(y, share * asc.get_block_idx(), share)
    pipe = asc.TPipe()
    in_x, out_y = asc.TQue(asc.TPosition.VECIN, 2), asc.TQue(asc.TPosition.VECOUT, 2)
    pipe.init_buffer(in_x, 2, tile * x.dtype.sizeof())
    pipe.init_buffer(out_y, 2, tile * x.dtype.sizeof())
    for i in range(tiles):
        angles = in_x.alloc_tensor(x.dtype)
        asc.data_copy(angles, x_gm[i * tile :], tile)
        in_x.enque(angles)

        angles, cosines = in_x.deque(x.dtype), out_y.alloc_tensor(x.dtype)
        asc.adv.cos(cosines, angles, tile)
        out_y.enque(cosines)
        in_x.free_tensor(angles)

        cosines = out_y.deque(x.dtype)
        asc.data_copy(y_gm[i * tile :], cosines, tile)
        out_y.free_tensor(cosines)


def run(
    x: Any, *, cores: int | None = None, tile: int | None = None, buffers: int = 2, scratch_bytes: int | None = None
) -> Run:
    """For |x| up to 65,504. By default the scratch lets `adv.cos` take a tile in one pass."""
    x = host.operand("x", x)
    cores, buffers, y = host.cores_or_all(cores), host.buffer_count(buffers, 8), host.blank(x.shape, x.dtype)
    per_element = 12 if x.itemsize == 4 else 16
    least = 32 * per_element
    if scratch_bytes is not None and whole("scratch_bytes", scratch_bytes) < least:
        raise TilingError(
            tr(
                "adv.cos needs at least {least} bytes of scratch for {dtype}, and is given {scratch_bytes:,}.",
                least=least,
                dtype=x.dtype,
                scratch_bytes=scratch_bytes,
            )
        )
    queues = 2 * buffers * x.itemsize
    tile = host.tile_length(tile, -(-x.size // cores), 32 // x.itemsize, queues, 2048, scratch_bytes or least)
    scratch_bytes = scratch_bytes or min(-(-tile // 32) * least, host.usable_ub() - tile * queues)
    return host.launch(cos, cores, {"y": y}, x, y, x.size, tile, buffers, int(scratch_bytes))


def run_original(x: Any, *, cores: int = 8) -> Run:
    """As the vendor's sample: right only if the length is a multiple of 16 * cores^2 (for float32)."""
    x = host.operand("x", x)
    cores, y = host.cores_or_all(cores), host.blank(x.shape, x.dtype)
    return host.launch(cos_original, cores, {"y": y}, x, y, x.size, 2 * cores)


def expected(x: Array) -> dict[str, Array]:
    """What NumPy gives, in float64."""
    return {"y": np.cos(np.asarray(x, np.float64))}
