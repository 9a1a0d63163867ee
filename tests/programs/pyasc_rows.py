"""A pyasc program in its portable forms: it subtracts each row's maximum, then adds the row's number."""

import asc
import asc.lib.runtime as rt
import asc.runtime.config as config
import numpy as np
from asc.language.core.dtype import KnownTypes
from asc.language.core.struct import Field, Struct


class Tiling(Struct):
    rows = Field(KnownTypes.int32)
    scale = Field(asc.float32, default=1.0)


@asc.jit
def load(queue: asc.TQue, source: asc.GlobalTensor, count: int):
    tile = queue.alloc_tensor(source.dtype)
    asc.data_copy(tile, source, count=count)
    queue.enque(tile)


@asc.jit(kernel_type=config.KernelType.AIV_ONLY, always_compile=True)
def shift(x: asc.GlobalAddress, y: asc.GlobalAddress, tiling: Tiling, width: asc.ConstExpr[int]):
    share = tiling.rows.ceildiv(asc.get_block_num())
    x_gm = asc.GlobalTensor()
    y_gm = asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    y_gm.set_global_buffer(buffer=y, buffer_size=tiling.rows * width)
    pipe = asc.TPipe()
    inbox = asc.TQue(asc.TPosition.VECIN, depth=1)
    outbox = asc.TQue(pos=asc.TPosition.VECOUT, depth=1)
    work = asc.TBuf(asc.TPosition.VECCALC)
    pipe.init_buffer(que=inbox, num=2, len=width * x.dtype.sizeof())
    pipe.init_buffer(outbox, 2, width * y.dtype.sizeof())
    pipe.init_buffer(buf=work, num=256)
    for i in asc.range(share):
        row = asc.get_block_idx() * share + i
        if row < tiling.rows:
            load(inbox, x_gm[row * width :], width)
            tile = inbox.deque(x.dtype)
            result = outbox.alloc_tensor(y.dtype)
            best = work.get(x.dtype)
            asc.reduce_max(best, tile, best[8:], count=width)
            offset = row.cast(asc.float32) * tiling.scale - best.get_value(0)
            asc.adds(result, tile, offset, mask=width, repeat_times=1, repeat_params=asc.UnaryRepeatParams())
            outbox.enque(result)
            inbox.free_tensor(tile)
            stored = outbox.deque(y.dtype)
            asc.data_copy(y_gm[row * width], stored, width)
            outbox.free_tensor(stored)


if __name__ == "__main__":
    config.set_platform(config.Backend("Model"), config.Platform("Ascend910B1"))
    x = np.random.default_rng(0).random((7, 32), np.float32)
    y = np.zeros_like(x)
    shift[3, rt.current_stream()](x, y, tiling=Tiling(rows=7), width=32)
    rt.synchronize()
    assert np.allclose(y, x - x.max(axis=1, keepdims=True) + np.arange(7)[:, None], atol=1e-6)
    cores = rt.device_info(rt.DeviceModuleType.RT_MODULE_TYPE_VECTOR_CORE, rt.DeviceInfoType.INFO_TYPE_CORE_NUM)
    print("right, with", cores, "cores")
