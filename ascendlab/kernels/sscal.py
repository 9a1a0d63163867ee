"""x = alpha * x, in place: BLAS's sscal."""

from typing import Any

import numpy as np

from ascendlab import tiling
from ascendlab.kernels import host
from ascendlab.kernels.stages import copy_in, copy_out, my_elements, view
from ascendlab.language import api as asc
from ascendlab.launch import Run, jit
from ascendlab.machine.dtypes import Array

ORIGINAL_TILE = 11_520


@jit
def sscal(x: asc.GlobalAddress, alpha: float, n: int, tile: int, buffers: int) -> None:
    """Each tile is stored where it was loaded from, and no other tile looks there, so the queues are enough."""
    size = x.dtype.sizeof()
    start, share = my_elements(n, 32 // size)
    x_gm = view(x, start, share)
    pipe = asc.TPipe()
    inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(inbox, buffers, tile * size)
    pipe.init_buffer(outbox, buffers, tile * size)
    for done in range(0, share, tile):
        count = tile if done + tile <= share else share - done
        copy_in(inbox, x_gm[done:], 1, count)
        values, scaled = inbox.deque(x.dtype), outbox.alloc_tensor(x.dtype)
        asc.muls(scaled, values, alpha, count)
        outbox.enque(scaled)
        inbox.free_tensor(values)
        copy_out(outbox, x_gm[done:], 1, count)


@jit
def flag_pair(event: asc.HardEvent) -> None:
    event_id = asc.get_tpipe_ptr().fetch_event_id(event)
    asc.set_flag(event, event_id)
    asc.wait_flag(event, event_id)


@jit
def sscal_original(x: asc.GlobalAddress, t: tiling.SscalTiling, buffers: int, wait_for_store: bool) -> None:
    """Queues, and three flag pairs by hand on top. Two repeat what the queues do; the third stops all overlap."""
    start, share = t.start_offset[asc.get_block_idx()], t.cal_num[asc.get_block_idx()]
    x_gm = view(x, 0, t.n)
    pipe = asc.TPipe()
    inbox, outbox = asc.TQue(asc.TPosition.VECIN, 2), asc.TQue(asc.TPosition.VECOUT, 2)
    pipe.init_buffer(inbox, buffers, ORIGINAL_TILE * 4)
    pipe.init_buffer(outbox, buffers, ORIGINAL_TILE * 4)
    for done in range(0, share, ORIGINAL_TILE):
        count = min(ORIGINAL_TILE, share - done)
        here, exact = x_gm[start + done :], asc.DataCopyExtParams(1, count * 4, 0, 0, 0)
        values = inbox.alloc_tensor(asc.float32)
        if count == ORIGINAL_TILE:
            asc.data_copy(values, here, count)
        else:  # a tail that already ends on a block gets 8 elements of padding, not 0
            asc.data_copy_pad(values, here, exact, asc.DataCopyPadExtParams(asc.float32, True, 0, 8 - count % 8, 0))
        inbox.enque(values)
        flag_pair(asc.HardEvent.MTE2_V)

        values, scaled = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
        asc.muls(scaled, values, t.alpha, asc.ceildiv(count, 8) * 8)
        inbox.free_tensor(values)
        outbox.enque(scaled)
        flag_pair(asc.HardEvent.V_MTE3)

        scaled = outbox.deque(asc.float32)
        if count == ORIGINAL_TILE:
            asc.data_copy(here, scaled, count)
        else:
            asc.data_copy_pad(here, scaled, exact)
        outbox.free_tensor(scaled)
        if wait_for_store:
            flag_pair(asc.HardEvent.MTE3_MTE2)


def run(x: Any, alpha: float, *, cores: int | None = None, tile: int | None = None, buffers: int = 2) -> Run:
    """Scales `x` itself. `tile` is in elements, and `buffers` is per queue."""
    x, alpha = host.operand("x", x), host.number("alpha", alpha)
    cores, buffers = host.cores_or_all(cores), host.buffer_count(buffers, 8)
    tile = host.tile_length(tile, -(-x.size // cores), 32 // x.itemsize, 2 * buffers * x.itemsize, ORIGINAL_TILE)
    return host.launch(sscal, cores, {"x": x}, x, alpha, x.size, tile, buffers)


def run_original(x: Any, alpha: float, *, cores: int = 8, buffers: int = 2, wait_for_store: bool = True) -> Run:
    """As the vendor's kernel. `wait_for_store=False` leaves out its MTE3_MTE2 flag."""
    x, cores = host.operand("x", x), host.cores_or_all(cores)
    host.float32_only(x, "sscal")
    t = tiling.sscal(x.size, cores, host.number("alpha", alpha))
    return host.launch(sscal_original, cores, {"x": x}, x, t, host.buffer_count(buffers, 2), wait_for_store)


def expected(x: Array, alpha: float) -> dict[str, Array]:
    """What NumPy gives, in float64."""
    return {"x": np.asarray(x, np.float64) * alpha}
