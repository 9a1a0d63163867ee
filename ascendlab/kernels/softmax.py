"""y = exp(x - max) / sum(exp(x - max)) over the last axis. A row that is longer than a tile is read twice."""

from typing import Any

import numpy as np

from ascendlab.kernels import host, rows
from ascendlab.kernels.stages import copy_in, copy_out, my_share, view
from ascendlab.language import api as asc
from ascendlab.launch import Run, jit
from ascendlab.machine.dtypes import Array
from ascendlab.tiling.base import up

Address = asc.GlobalAddress
LOWEST = -3.4028234663852886e38
"""The lowest finite float."""


@jit
def shape_in_ub(count: int, length: int, dtype: asc.DataType) -> asc.SoftMaxShapeInfo:
    """`copy_in` starts each row on a new block, and the library must leave that padding out of its sums."""
    per_block = 32 // dtype.sizeof()
    return asc.SoftMaxShapeInfo(count, asc.ceildiv(length, per_block) * per_block, count, length)


@jit
def softmax(x: Address, y: Address, total_rows: int, h: int, tile_rows: int, scratch_bytes: int, buffers: int) -> None:
    """A tile is some whole rows. Given an empty tiling, the library works out its passes from the scratch."""
    first, share = my_share(total_rows)
    if share > 0:
        row_bytes, empty = asc.ceildiv(h * x.dtype.sizeof(), 32) * 32, asc.adv.SoftmaxTiling()
        x_gm, y_gm = view(x, first * h, share * h), view(y, first * h, share * h)
        pipe = asc.TPipe()
        in_x, out_y = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
        scratch = asc.TBuf(asc.TPosition.VECCALC)
        pipe.init_buffer(in_x, buffers, tile_rows * row_bytes)
        pipe.init_buffer(out_y, buffers, tile_rows * row_bytes)
        pipe.init_buffer(scratch, scratch_bytes)
        for done in range(0, share, tile_rows):
            count = tile_rows if done + tile_rows <= share else share - done
            copy_in(in_x, x_gm[done * h :], count, h)
            values, result, shape = in_x.deque(x.dtype), out_y.alloc_tensor(x.dtype), shape_in_ub(count, h, x.dtype)
            asc.adv.softmax(result, None, None, values, empty, scratch.get(asc.uint8), shape_info=shape)
            out_y.enque(result)
            in_x.free_tensor(values)
            copy_out(out_y, y_gm[done * h :], count, h)


@jit
def softmax_long(x: Address, y: Address, total_rows: int, h: int, tile: int, scratch_bytes: int, buffers: int) -> None:
    """A tile is a piece of one row. The first sweep keeps a running maximum and sum, and the second divides."""
    first, share = my_share(total_rows)
    if share > 0:
        pipe = asc.TPipe()
        in_x, out_y = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
        running, scratch = asc.TBuf(asc.TPosition.VECCALC), asc.TBuf(asc.TPosition.VECCALC)
        pipe.init_buffer(in_x, buffers, tile * x.dtype.sizeof())
        pipe.init_buffer(out_y, buffers, tile * x.dtype.sizeof())
        pipe.init_buffer(running, 3 * 32)
        pipe.init_buffer(scratch, scratch_bytes)
        factor, total, top = running.get(x.dtype), running.get(asc.float32)[8:], running.get(asc.float32)[16:]
        work, empty = scratch.get(asc.uint8), asc.adv.SoftmaxTiling()
        for row in range(first, first + share):
            x_gm, y_gm = view(x, row * h, h), view(y, row * h, h)
            asc.duplicate(total, 0.0, 8)
            asc.duplicate(top, LOWEST, 8)  # were it -inf, a first piece of nothing but -inf would make NaN
            for done in range(0, h, tile):
                count = tile if done + tile <= h else h - done
                copy_in(in_x, x_gm[done:], 1, count)
                values, shape = in_x.deque(x.dtype), shape_in_ub(1, count, x.dtype)
                asc.adv.softmax_flash_v2(
                    values, total, top, values, factor, total, top, empty, work, is_update=True, shape_info=shape
                )
                in_x.free_tensor(values)
            if total.get_value(0) == 0:  # the whole row is -inf, and so is its true maximum
                asc.duplicate(top, float("-inf"), 8)
            for done in range(0, h, tile):
                count = tile if done + tile <= h else h - done
                copy_in(in_x, x_gm[done:], 1, count)
                values, result, shape = in_x.deque(x.dtype), out_y.alloc_tensor(x.dtype), shape_in_ub(1, count, x.dtype)
                asc.adv.simple_softmax(result, total, top, values, empty, work, shape_info=shape)
                out_y.enque(result)
                in_x.free_tensor(values)
                copy_out(out_y, y_gm[done:], 1, count)


def run(x: Any, *, cores: int | None = None, tile: int | None = None, buffers: int = 2) -> Run:
    """Half is summed in float. `tile` counts elements: by default 8,192, or a longer row as far as UB allows."""
    x = host.operand("x", x)
    (total, h), size = rows.shape_of(x), x.itemsize
    cores, buffers = host.cores_or_all(cores), host.buffer_count(buffers, 8)
    pitch, share = up(h, 32 // size), -(-total // cores)
    # The scratch has a float for each element of a tile, and 96 more, which is enough for any one row.
    tile = host.tile_length(tile, share * pitch, 32 // size, 2 * buffers * size + 4, max(pitch, 8192), 4 * 96 + 96)
    kernel, tiles = (softmax, min(tile // pitch, rows.MOST_ROWS)) if pitch <= tile else (softmax_long, tile)
    y = host.blank(x.shape, x.dtype)
    return host.launch(kernel, cores, {"y": y}, x, y, total, h, tiles, 4 * (tile + 96), buffers)


def expected(x: Array) -> dict[str, Array]:
    """What NumPy gives, in float64. A row of nothing but -inf gives NaN."""
    x = np.asarray(x, np.float64)
    with np.errstate(invalid="ignore"):
        powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return {"y": powers / powers.sum(axis=-1, keepdims=True)}
