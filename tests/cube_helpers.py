"""Short ways to write a kernel for the cube core."""

import numpy as np
from helpers import drain, gm

import ascendlab as asc

P, PIPE = asc.TPosition, asc.PipeID
HALF, F32 = asc.float16, asc.float32


def up(size, unit=16):
    return -(-size // unit) * unit


def matrix(rows, columns, dtype=np.float16, seed=0):
    """Small whole numbers, so that every product is exact."""
    return np.random.default_rng(seed).integers(-4, 5, (rows, columns)).astype(dtype)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def launch(function, *args, kind="AIC_ONLY", blocks=1):
    with asc.Device(strict=False):
        return asc.jit(function, kernel_type=asc.KernelType[kind])[blocks](*args)


def only_finding(run, code, marker):
    """The run has one finding, of this code, at the line that holds `marker`."""
    assert [finding.code for finding in run.findings] == [code], run
    assert marker in run.findings[0].site.text, run
    return run.findings[0]


def memories(dtype=HALF, sums=F32):
    """A and B in L1, the same in L0A and L0B, and C in L0C."""
    count = 32768 // dtype.size
    places = (P.A1, 0, 4 * count), (P.B1, 2**17, 4 * count), (P.A2, 0, 2 * count), (P.B2, 0, 2 * count)
    return *(asc.LocalTensor(dtype, *place) for place in places), asc.LocalTensor(sums, P.CO1, 0, 32768)


def to_l1(dst, src, rows, columns, row_length=None, pitch=None):
    asc.data_copy(dst, src, asc.Nd2NzParams(1, rows, columns, 0, row_length or columns, pitch or up(rows), 1, 0))


def load_a(a2, a1, m, k, pitch=None):
    width = 32 // a1.dtype.size
    for band in range(up(m) // 16):
        params = asc.LoadData2DParams(band, up(k, width) // width, (pitch or up(m)) // 16)
        asc.load_data(a2[band * 16 * up(k, width)], a1, params)


def load_b(b2, b1, k, n):
    """From a 16-bit B that is stored as [K, N]."""
    for band in range(up(k) // 16):
        asc.load_data(b2[band * 16 * up(n)], b1, asc.LoadData2DParams(band, up(n) // 16, up(k) // 16, 0, 0, True))


def loaded(a, b, m, n, k):
    """Both operands in L0, and all pipes idle."""
    a1, b1, a2, b2, sums = memories(a.dtype)
    to_l1(a1, gm(a), m, k)
    to_l1(b1, gm(b), k, n)
    drain()
    load_a(a2, a1, m, k)
    load_b(b2, b1, k, n)
    drain()
    return a2, b2, sums


def write_out(c, sums, m, n, **more):
    asc.fixpipe(c, sums, asc.FixpipeParamsV220(n, m, more.pop("pitch", up(m)), n, **more))
