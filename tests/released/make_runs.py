"""Made runs.pickle.gz, with ascendlab 0.1.0 first on the path: some runs, each with what that release said of it."""

import gzip
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np

import ascendlab as asc
from ascendlab import kernels
from ascendlab.analysis.replay import Replay

PICKLED = Path(__file__).with_name("runs.pickle.gz")


@asc.jit
def every_family(x, y):
    x_gm, y_gm, memory = asc.GlobalTensor(), asc.GlobalTensor(), asc.LocalMemAllocator()
    x_gm.set_global_buffer(x)
    y_gm.set_global_buffer(y + 64 * asc.get_block_idx())
    a, b, c = (memory.alloc(asc.TPosition.VECCALC, asc.float32, 64) for _ in range(3))
    halves, bits = c.reinterpret_cast(asc.half), memory.alloc(asc.TPosition.VECCALC, asc.uint8, 32)
    asc.wait_flag(asc.HardEvent.MTE2_V, 3)
    asc.exp(b, a, 64)
    asc.data_copy(a, x_gm, 64)
    asc.set_flag(asc.HardEvent.MTE2_V, 3)
    asc.set_saturation_flag(asc.SaturationMode.FLOAT, True)
    asc.cast(halves, b, asc.RoundMode.CAST_RINT, 64)
    asc.compare_scalar(bits, a, 0.0, asc.CMPMODE.GT, 64)
    asc.select(b, bits, b, 1.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, 64)
    asc.reduce_max(a, b, c, 64, cal_index=True)
    asc.brcb(c, b, 1, asc.BrcbRepeatParams(1, 8))
    asc.data_copy(b, c, 64)
    asc.create_vec_index(c, a.get_value(0), 8)
    asc.muls(c, c, 2.0, 72)
    asc.sync_all()
    asc.data_copy(y_gm, b, 60)


def facts(run):
    core = run.trace.cores[0]
    return {
        "card": run._repr_html_(),
        "rows": [(row.op.name, row.pipe, row.dst and row.dst.start, row.gm and row.gm.array) for row in core.rows],
        "stalls": [(stall.pipe, stall.row, stall.cause) for stall in run.timing.stalls(0)],
        "task_us": round(run.timing.task_us, 6),
        "ub": Replay(run.trace, 0).after(len(core.rows)).ub[:4096].tobytes(),
    }


if __name__ == "__main__":
    x = np.linspace(-3, 3, 1001, dtype=np.float32)
    rows = x[:768].reshape(12, 64)
    with asc.Device(strict=False):
        runs = {
            "every family": every_family[2](x, np.zeros(128, np.float32)),
            "cos": kernels.cos.run_original(x[:600], cores=2),
            "hypot_grad": kernels.hypot_grad.run_original(x, x + 1, x * 0, x + 2),
            "layernorm": kernels.layernorm.run(rows, x[:64], x[:64], cores=2, tile_rows=4),
            "rmsnorm": kernels.rmsnorm.run(rows.astype(np.float16), x[:64].astype(np.float16), cores=2),
        }
    for run in runs.values():  # so that the file holds no path of the machine that made it
        for site in run.trace.sites:
            vars(site).update(vars(replace(site, file=Path(site.file).name, label=Path(site.file).name)))
    PICKLED.write_bytes(
        gzip.compress(pickle.dumps({name: (run, facts(run)) for name, run in runs.items()}, 4), mtime=0)
    )
