"""The gradient of z = hypot(x, y): x_grad = z_grad * x / z, and the same for y. Four inputs and two outputs."""

from typing import Any

import numpy as np

from ascendlab import tiling
from ascendlab.kernels import host
from ascendlab.kernels.stages import copy_in, copy_out, view
from ascendlab.language import api as asc
from ascendlab.launch import Device, Run, jit
from ascendlab.machine.dtypes import Array

Address = asc.GlobalAddress


@jit
def former_or_tail(t: tiling.HypotTiling) -> tuple[int, int]:
    """This core's first element and the length of its share."""
    core = asc.get_block_idx()
    formers_before = core if core < t.former_num else t.former_num
    start = formers_before * t.former_length + (core - formers_before) * t.tail_length
    return start, t.former_length if core < t.former_num else t.tail_length


@jit
def gradient(
    out: asc.LocalTensor,
    side: asc.LocalTensor,
    z: asc.LocalTensor,
    z_grad: asc.LocalTensor,
    keep: asc.LocalTensor,
    count: int,
) -> None:
    asc.div(out, side, z, count)  # at most 1 in size, so the product cannot overflow
    asc.mul(out, out, z_grad, count)
    asc.select(out, keep, out, 0.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, count)


@jit
def hypot_grad(
    x: Address, y: Address, z: Address, z_grad: Address, x_grad: Address, y_grad: Address,
    n: int, t: tiling.HypotTiling, tile: int, buffers: int,
) -> None:  # fmt: skip
    dtype = x.dtype
    start, share = former_or_tail(t)
    share = share if start + share <= n else n - start  # the tiling rounds the length up to a whole block
    x_gm, y_gm, z_gm, g_gm = (
        view(x, start, share),
        view(y, start, share),
        view(z, start, share),
        view(z_grad, start, share),
    )
    x_grad_gm, y_grad_gm = view(x_grad, start, share), view(y_grad, start, share)
    lanes = 256 // dtype.sizeof()
    room = asc.ceildiv(tile, lanes) * lanes  # compare_scalar reads whole repeats
    pipe = asc.TPipe()
    in_x, in_y = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECIN, 1)
    in_z, in_g = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECIN, 1)
    out_x, out_y = asc.TQue(asc.TPosition.VECOUT, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    bits = asc.TBuf(asc.TPosition.VECCALC)
    pipe.init_buffer(in_x, buffers, room * dtype.sizeof())
    pipe.init_buffer(in_y, buffers, room * dtype.sizeof())
    pipe.init_buffer(in_z, buffers, room * dtype.sizeof())
    pipe.init_buffer(in_g, buffers, room * dtype.sizeof())
    pipe.init_buffer(out_x, buffers, room * dtype.sizeof())
    pipe.init_buffer(out_y, buffers, room * dtype.sizeof())
    pipe.init_buffer(bits, room // 8)
    for done in range(0, share, tile):
        count = tile if done + tile <= share else share - done
        copy_in(in_x, x_gm[done:], 1, count)
        copy_in(in_y, y_gm[done:], 1, count)
        copy_in(in_z, z_gm[done:], 1, count)
        copy_in(in_g, g_gm[done:], 1, count)
        xs, ys, zs, gs = in_x.deque(dtype), in_y.deque(dtype), in_z.deque(dtype), in_g.deque(dtype)
        x_grads, y_grads = out_x.alloc_tensor(dtype), out_y.alloc_tensor(dtype)
        compared = asc.ceildiv(count, lanes) * lanes
        keep = bits.get(asc.uint16)
        asc.compare_scalar(bits.get(asc.uint8), zs, 0.0, asc.CMPMODE.EQ, compared)
        asc.bitwise_not(keep, keep, compared // 16)  # NE would also drop the lanes where z is NaN
        gradient(x_grads, xs, zs, gs, keep, count)
        gradient(y_grads, ys, zs, gs, keep, count)
        out_x.enque(x_grads)
        out_y.enque(y_grads)
        in_x.free_tensor(xs)
        in_y.free_tensor(ys)
        in_z.free_tensor(zs)
        in_g.free_tensor(gs)
        copy_out(out_x, x_grad_gm[done:], 1, count)
        copy_out(out_y, y_grad_gm[done:], 1, count)


@jit
def hypot_grad_original(
    x: Address, y: Address, z: Address, z_grad: Address, x_grad: Address, y_grad: Address, t: tiling.HypotTiling
) -> None:
    """Whole blocks only, so the last core passes the end. It multiplies first, and divides by z whatever z is."""
    start, share = former_or_tail(t)
    tile = t.former_tile_length if asc.get_block_idx() < t.former_num else t.tail_tile_length
    sources = [view(address, start, share) for address in (x, y, z, z_grad)]
    targets = [view(address, start, share) for address in (x_grad, y_grad)]
    pipe = asc.TPipe()
    in_x, in_y, in_z, in_g = inboxes = [asc.TQue(asc.TPosition.VECIN, 2) for _ in sources]
    out_x, out_y = outboxes = [asc.TQue(asc.TPosition.VECOUT, 2) for _ in targets]
    for queue in (in_x, in_y, in_z, in_g, out_x, out_y):
        pipe.init_buffer(queue, 2, tile * 4)
    for done in range(0, share, tile):
        count = min(tile, share - done)
        inputs = [queue.alloc_tensor(asc.float32) for queue in inboxes]
        for tensor, source in zip(inputs, sources):
            asc.data_copy(tensor, source[done:], count)
        for queue, tensor in zip(inboxes, inputs):
            queue.enque(tensor)

        xs, ys, zs, gs = inputs = [queue.deque(asc.float32) for queue in inboxes]
        results = [queue.alloc_tensor(asc.float32) for queue in outboxes]
        for result, side in zip(results, (xs, ys)):
            asc.mul(result, gs, side, count)
            asc.div(result, result, zs, count)
        for queue, tensor in zip(outboxes, results):
            queue.enque(tensor)
        for queue, tensor in zip(inboxes, inputs):
            queue.free_tensor(tensor)

        results = [queue.deque(asc.float32) for queue in outboxes]
        for target, tensor in zip(targets, results):
            asc.data_copy(target[done:], tensor, count)
        for queue, tensor in zip(outboxes, results):
            queue.free_tensor(tensor)


def _prepare(
    x: Any, y: Any, z: Any, z_grad: Any, cores: int | None
) -> tuple[list[Array], dict[str, Array], tiling.HypotTiling]:
    x = host.operand("x", x)
    inputs = host.apart(x, host.operand("y", y, x), host.operand("z", z, x), host.operand("z_grad", z_grad, x))
    outputs = {name: host.blank(x.shape, x.dtype) for name in ("x_grad", "y_grad")}
    return inputs, outputs, tiling.hypot_grad(x.size, host.cores_or_all(cores), Device.current().chip.host_ub_bytes)


def run(
    x: Any, y: Any, z: Any, z_grad: Any, *, cores: int | None = None, tile: int | None = None, buffers: int = 2
) -> Run:
    """Both gradients are 0 where z is 0. The tiling uses one core per 2,048 elements, up to `cores`."""
    inputs, outputs, t = _prepare(x, y, z, z_grad, cores)
    buffers, size = host.buffer_count(buffers, 2), inputs[0].itemsize
    tile = host.tile_length(tile, t.former_length, 8, 6 * buffers * size, t.former_tile_length, other_bytes=4096)
    return host.launch(hypot_grad, t.block_dim, outputs, *inputs, *outputs.values(), inputs[0].size, t, tile, buffers)


def run_original(x: Any, y: Any, z: Any, z_grad: Any, *, cores: int = 40) -> Run:
    """As the vendor's kernel: it overruns unless the length is a multiple of 8, and gives NaN at z = 0."""
    inputs, outputs, t = _prepare(x, y, z, z_grad, cores)
    host.float32_only(inputs[0], "hypot_grad")
    return host.launch(hypot_grad_original, t.block_dim, outputs, *inputs, *outputs.values(), t)


def expected(x: Array, y: Array, z: Array, z_grad: Array) -> dict[str, Array]:
    """What NumPy gives, in float64."""
    scale = np.divide(z_grad, z, out=np.zeros(np.shape(z)), where=np.not_equal(z, 0), dtype=np.float64)
    return {"x_grad": x * scale, "y_grad": y * scale}
