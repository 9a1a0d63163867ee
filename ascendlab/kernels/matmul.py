"""c = a @ b + bias on the cube cores, which take the tiles of c in turn."""

from typing import Any

import numpy as np

from ascendlab.kernels import host, products
from ascendlab.kernels.cube_stages import Cube
from ascendlab.kernels.stages import view
from ascendlab.language import api as asc
from ascendlab.launch import KernelType, Run, jit
from ascendlab.machine.dtypes import Array

Address = asc.GlobalAddress


@jit(kernel_type=KernelType["AIC_ONLY"])
def matmul(
    a: Address, b: Address, bias: Address | None, c: Address, m: int, n: int, k: int,
    base_m: int, base_n: int, base_k: int, steps: int, buffers: int,
) -> None:  # fmt: skip
    a_gm, b_gm, c_gm = view(a, 0, m * k), view(b, 0, k * n), view(c, 0, m * n)
    pipe = asc.TPipe()
    cube = Cube(pipe, a.dtype, base_m, base_n, base_k, steps, buffers)
    if bias is not None:
        cube.make_room_for_bias(pipe, base_n)
    across = asc.ceildiv(n, base_n)
    for tile in range(asc.get_block_idx(), asc.ceildiv(m, base_m) * across, asc.get_block_num()):
        top, left = tile // across * base_m, tile % across * base_n
        rows, columns = min(base_m, m - top), min(base_n, n - left)
        if bias is not None:
            cube.start_from_bias(view(bias, left, columns), columns)
        cube.multiply(a_gm[top * k :], b_gm[left:], rows, columns, k, k, n)
        cube.write_out(c_gm[top * n + left :], rows, columns, n)


def run(
    a: Any, b: Any, bias: Any = None, *, cores: int | None = None, base_m: int | None = None,
    base_n: int | None = None, base_k: int | None = None, buffers: int = 2,
) -> Run:  # fmt: skip
    """Float operands give float32, and int8 gives int32. The base sizes are those of one Mmad."""
    a, b, bias = products.operands(a, b, bias)
    (m, k), n, tiles = a.shape, b.shape[1], products.plan(a, b, base_m, base_n, base_k, buffers)
    c = np.zeros((m, n), np.int32) if a.itemsize == 1 else host.blank((m, n), np.float32)
    cores = products.cube_cores(cores, products.count(tiles, m, n))
    return host.launch(matmul, cores, {"c": c}, a, b, bias, c, m, n, k, *tiles)


def expected(a: Array, b: Array, bias: Array | None = None) -> dict[str, Array]:
    """What NumPy gives, in float64."""
    return {"c": products.product(a, b, bias)}
