"""c = leaky_relu(a @ b + bias) in one launch. A cube core passes each tile through GM to its two vector cores."""

from typing import Any

import numpy as np

from ascendlab.kernels import host, products
from ascendlab.kernels.cube_stages import Cube, round_up
from ascendlab.kernels.stages import view
from ascendlab.language import api as asc
from ascendlab.launch import KernelType, Run, jit
from ascendlab.machine.dtypes import Array
from ascendlab.tiling.base import whole
from ascendlab.wording import tr

Address = asc.GlobalAddress
READY, FREE = 0, 1
"""The flags that say that a slot of the workspace holds a tile, and that it has been read."""


@jit
def activate(inbox: asc.TQue, outbox: asc.TQue, sums: asc.GlobalTensor, count: int, slope: float) -> None:
    tile = inbox.alloc_tensor(sums.dtype)
    asc.data_copy(tile, sums, count)
    inbox.enque(tile)
    tile, result = inbox.deque(sums.dtype), outbox.alloc_tensor(asc.float32)
    if sums.dtype == asc.int32:
        asc.cast(result, tile, asc.RoundMode.CAST_RINT, count)
    asc.leaky_relu(result, result if sums.dtype == asc.int32 else tile, slope, count)
    outbox.enque(result)
    inbox.free_tensor(tile)


@jit(kernel_type=KernelType["MIX_AIC_1_2"])
def matmul_relu(
    a: Address, b: Address, bias: Address | None, c: Address, workspace: Address, m: int, n: int, k: int, slope: float,
    slots: int, base_m: int, base_n: int, base_k: int, steps: int, buffers: int,
) -> None:  # fmt: skip
    group, across, slot_size = asc.get_block_idx() // asc.get_task_ratio(), asc.ceildiv(n, base_n), base_m * base_n
    tiles = range(group, asc.ceildiv(m, base_m) * across, asc.get_block_num())
    a_gm, b_gm, c_gm = view(a, 0, m * k), view(b, 0, k * n), view(c, 0, m * n)
    pipe = asc.TPipe()
    if asc.ascend_is_aic():
        cube = Cube(pipe, a.dtype, base_m, base_n, base_k, steps, buffers)
        if bias is not None:
            cube.make_room_for_bias(pipe, base_n)
    else:
        inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
        pipe.init_buffer(inbox, 1, slot_size // 2 * 4)
        pipe.init_buffer(outbox, 1, slot_size // 2 * 4)

    for turn, tile in enumerate(tiles):
        top, left = tile // across * base_m, tile % across * base_n
        rows, columns = min(base_m, m - top), min(base_n, n - left)
        slot, pitch = view(workspace, (group * slots + turn % slots) * slot_size, slot_size), round_up(columns, 8)
        if asc.ascend_is_aic():
            if bias is not None:
                cube.start_from_bias(view(bias, left, columns), columns)
            cube.multiply(a_gm[top * k :], b_gm[left:], rows, columns, k, k, n)
            if turn >= slots:
                asc.cross_core_wait_flag(FREE, 2, asc.PipeID.PIPE_S)
            cube.write_out(slot, rows, columns, pitch)
            asc.cross_core_set_flag(READY, 2, asc.PipeID.PIPE_FIX)
            continue
        half = asc.ceildiv(rows, 2)
        first = asc.get_sub_block_idx() * half
        mine = min(half, rows - first)
        asc.cross_core_wait_flag(READY, 2, asc.PipeID.PIPE_S)  # a core with no rows must wait and set too
        if mine > 0:
            activate(inbox, outbox, slot[first * pitch :], mine * pitch, slope)
            result, exact = outbox.deque(asc.float32), asc.DataCopyExtParams(mine, columns * 4, 0, (n - columns) * 4, 0)
            asc.data_copy_pad(c_gm[(top + first) * n + left :], result, exact)
            outbox.free_tensor(result)
        if turn + slots < len(tiles):
            asc.cross_core_set_flag(FREE, 2, asc.PipeID.PIPE_MTE2)


def run(
    a: Any, b: Any, bias: Any = None, slope: float = 0.01, *, cores: int | None = None, base_m: int | None = None,
    base_n: int | None = None, base_k: int | None = None, buffers: int = 2, slots: int = 2,
) -> Run:  # fmt: skip
    """The result is float32. `cores` counts cube cores, and each has `slots` tiles of workspace."""
    a, b, bias = products.operands(a, b, bias)
    (m, k), n, tiles = a.shape, b.shape[1], products.plan(a, b, base_m, base_n, base_k, buffers)
    if whole("slots", slots, 1) > 15:
        raise ValueError(
            tr("A flag between cores counts to 15, so there can be at most 15 slots, not {slots:,}.", slots=slots)
        )
    c, cores = host.blank((m, n), np.float32), products.cube_cores(cores, products.count(tiles, m, n))
    busy = min(cores, products.count(tiles, m, n))
    workspace = np.zeros(busy * slots * tiles.base_m * tiles.base_n, products.SUMS[a.dtype.name])
    sizes = m, n, k, host.number("slope", slope), slots, *tiles
    return host.launch(matmul_relu, cores, {"c": c}, a, b, bias, c, workspace, *sizes)


def expected(a: Array, b: Array, bias: Array | None = None, slope: float = 0.01) -> dict[str, Array]:
    """What NumPy gives, in float64."""
    c = products.product(a, b, bias)
    return {"c": np.where(c < 0, slope * c, c)}
