"""Short ways to write a test kernel."""

from pathlib import Path

import numpy as np
import pytest

import ascendlab as asc
from ascendlab import cpp
from ascendlab.machine.dtypes import as_dtype

ROOT = Path(__file__).parent.parent
VECIN, VECOUT, VECCALC = asc.TPosition.VECIN, asc.TPosition.VECOUT, asc.TPosition.VECCALC
E = asc.HardEvent
F32 = asc.float32
needs_compiler = pytest.mark.skipif(bool(cpp.why_unavailable()), reason=cpp.why_unavailable())


def floats(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n).astype(np.float32)


def blank(n, dtype=np.float32):
    return np.full(n, np.nan, dtype)


def gm(address, start=0, size=None):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address + start, size)
    return tensor


def ub(address=0, count=256, dtype=F32):
    return asc.LocalTensor(dtype, VECCALC, address, count)


def queue(pipe, position, nbytes, buffers=1, depth=1):
    made = asc.TQue(position, depth)
    pipe.init_buffer(made, buffers, nbytes)
    return made


def tbuf(pipe, nbytes):
    made = asc.TBuf(VECCALC)
    pipe.init_buffer(made, nbytes)
    return made


def pair(event, event_id=0):
    asc.set_flag(event, event_id)
    asc.wait_flag(event, event_id)


def drain():
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)


def exact(count, size=4):
    return asc.DataCopyExtParams(1, count * size, 0, 0, 0)


def launch(function, *args, cores=1, **device):
    with asc.Device(strict=False, **device):
        return asc.jit(function)[cores](*args)


def codes(run):
    return [finding.code for finding in run.findings]


def only(run, code, severity="error"):
    """The run's one finding, which must stand at the line marked `# here`."""
    assert [(finding.code, finding.severity) for finding in run.findings] == [(code, severity)], run
    assert "# here" in run.findings[0].site.text, run
    return run.findings[0]


def in_ub(body, *arrays, **device):
    """Load each array into UB, call `body` on the tensors, and return the run and what the tensors then hold."""
    results = [array.copy() for array in arrays]

    def kernel(*addresses):
        memory, tensors = asc.LocalMemAllocator(), []
        for address, array in zip(addresses, arrays):
            tensors.append(memory.alloc(VECCALC, as_dtype(array.dtype), array.size))
            asc.data_copy_pad(tensors[-1], gm(address), exact(array.nbytes, 1), asc.DataCopyPadExtParams(address.dtype))
        drain()
        body(*tensors)
        drain()
        for address, tensor, array in zip(addresses, tensors, arrays):
            asc.data_copy_pad(gm(address), tensor, exact(array.nbytes, 1))

    return launch(kernel, *results, **device), results


def same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual, np.float64), np.asarray(expected, np.float64))


def cos_line(words):
    """The first line of kernels/cos.py that has these words."""
    lines = (ROOT / "ascendlab/kernels/cos.py").read_text(encoding="utf-8").splitlines()
    return next(number for number, line in enumerate(lines, 1) if words in line)
