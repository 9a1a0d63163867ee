"""The speed of the model's cube core, with every check on."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import ascendlab as asc
from ascendlab import CubeFormat, TPosition, kernels, tiling
from ascendlab.kernels.stages import view
from ascendlab.machine.hardware import SYSTEM_WORKSPACE
from benchmarks.measure import NO_TRITON, Line, best_of, seconds, triton_interpreter

SIZE, TILE = 1024, (128, 256, 64)
Address = asc.GlobalAddress


@asc.jit
def with_matmul(a: Address, b: Address, c: Address, workspace: Address, t: Any) -> None:
    a_type, b_type, c_type = (asc.adv.MatmulType(TPosition.GM, CubeFormat.ND, each.dtype) for each in (a, b, c))
    matmul = asc.adv.Matmul(a_type, b_type, c_type, matmul_config=asc.adv.get_mdl_config())
    asc.adv.register_matmul(asc.TPipe(), workspace, matmul, t)
    if asc.get_block_idx() < t.used_core_num:
        column, row = divmod(asc.get_block_idx(), asc.ceildiv(SIZE, t.single_core_m))
        top, left = row * t.single_core_m, column * t.single_core_n
        matmul.set_tensor_a(view(a, 0, SIZE**2)[top * SIZE :])
        matmul.set_tensor_b(view(b, 0, SIZE**2)[left:])
        matmul.set_tail(min(t.single_core_m, SIZE - top), min(t.single_core_n, SIZE - left))
        matmul.iterate_all(view(c, 0, SIZE**2)[top * SIZE + left :])
    matmul.end()


def product() -> Iterator[Line]:
    a, b = np.random.default_rng(0).integers(-3, 4, (2, SIZE, SIZE)).astype(np.float16)
    c, workspace = np.empty((SIZE, SIZE), np.float32), np.zeros(SYSTEM_WORKSPACE, np.uint8)
    tiler = tiling.MultiCoreMatmulTiling()
    tiler.set_dim(40)
    tiler.set_org_shape(SIZE, SIZE, SIZE)
    tiler.set_fix_split(*TILE)
    shares = tiler.tiling()
    by_hand = partial(kernels.matmul.run, a, b, base_m=TILE[0], base_n=TILE[1], base_k=TILE[2])
    by_class = partial(with_matmul[asc.ceildiv(shares.used_core_num, 2)], a, b, c, workspace, shares)

    def numpy() -> Any:
        return a.astype(np.float32) @ b.astype(np.float32)

    run = by_hand()
    assert not run.findings and not by_class().findings and (run.outputs["c"] == numpy()).all() and (c == numpy()).all()
    with triton_interpreter() as (version, ask):
        timers = [partial(seconds, each) for each in (by_hand, by_class, numpy)]
        own, library, plain, *theirs = best_of(5, *timers, *[partial(ask, "product", SIZE, *TILE)] * bool(version))
    name = f"A float16 product of {SIZE:,} cubed"
    yield Line(f"{name}, `kernels.matmul`", f"{own:.2f} s", "at most 1 s", own <= 1)
    yield Line("The same with `Matmul` in mixed mode", f"{library:.2f} s", "at most 1 s", library <= 1)
    yield Line("`kernels.matmul` against NumPy", f"{own / plain:.0f} times the time: {own:.2f} s against {plain:.3f}")
    result = f"{own / theirs[0]:.1f} times the time: {own:.2f} s against {theirs[0]:.2f}" if theirs else NO_TRITON
    yield Line(f"`kernels.matmul` against `tl.dot` in Triton {version}", result)


def attention() -> Iterator[Line]:
    q, k, v = np.random.default_rng(0).standard_normal((3, SIZE, 128)).astype(np.float16)
    run = kernels.attention.run(q, k, v)
    assert not run.findings and np.allclose(run.outputs["out"], kernels.attention.expected(q, k, v)["out"], atol=2e-3)
    (own,) = best_of(3, partial(seconds, partial(kernels.attention.run, q, k, v)))
    yield Line(f"`kernels.attention`, length {SIZE:,} and width 128", f"{own:.2f} s", "at most 3 s", own <= 3)
