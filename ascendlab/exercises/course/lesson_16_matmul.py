from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from ascendlab import kernels, tiling
from ascendlab.analysis import usage
from ascendlab.exercises.cases import Case, Output, Wrong
from ascendlab.exercises.course.common import eighths, right, sizes_in_fractals
from ascendlab.exercises.exercise import Exercise
from ascendlab.kernels.cube_stages import Cube
from ascendlab.language import api as asc
from ascendlab.launch import KernelType, Run, jit
from ascendlab.wording import tr

_CORES, _MOST_MMADS = 4, 2500


@jit(kernel_type=KernelType["AIC_ONLY"])
def buffers_alone(base_m: int, base_n: int, base_k: int, size: int) -> None:
    """For a picture of the memories."""
    Cube(asc.TPipe(), asc.half if size == 2 else asc.float32, base_m, base_n, base_k, 1, 2)


def _check_room(base_m: int, base_n: int, base_k: int, size: int) -> None:
    for memory, needed, room in (
        ("L0C", base_m * base_n * 4, 131_072),
        ("L0A", 2 * base_m * base_k * size, 65_536),
        ("L0B", 2 * base_k * base_n * size, 65_536),
    ):
        if needed > room:
            raise Wrong(
                tr(
                    "Base sizes of {sizes} need {needed:,} bytes of {memory}, which has {room:,}.",
                    sizes=f"{base_m} x {base_n} x {base_k}", needed=needed, memory=memory, room=room,
                )
            )  # fmt: skip


def _judge_fit(base_m: int, size: int, given: Any) -> None:
    base_n, base_k = sizes_in_fractals(given, base_n=4080, base_k=4080)
    _check_room(base_m, base_n, base_k, size)
    if base_n > 256:
        raise Wrong(tr("base_n is {base_n:,}, and may be at most 256.", base_n=base_n))
    widest, deepest = _FIT_BASE.reference(base_m, size)
    run = buffers_alone[1](base_m, base_n, base_k, size)
    if base_n < widest:
        raise Wrong(tr("A base_n of {base_n} fits, but so does a wider one.", base_n=base_n), run)
    if base_k < deepest:
        raise Wrong(tr("A base_k of {base_k} fits, but so does a deeper one.", base_k=base_k), run)


def _fit_cases(rng: Generator) -> Iterator[Case]:
    for base_m, size in (
        (16, 2), (128, 2), (128, 4), (144, 2), (16 * int(rng.integers(10, 15)), 4), (256, 2), (336, 2), (512, 4),
    ):  # fmt: skip
        yield Case(f"base_m = {base_m}, size = {size}", base_m, size, then=partial(_judge_fit, base_m, size))


def _judge_plan(a: Any, b: Any, given: Any) -> Run:
    base_m, base_n, base_k = sizes_in_fractals(given, base_m=256, base_n=256, base_k=1024)
    _check_room(base_m, base_n, base_k, 2)
    mmads = asc.ceildiv(len(a), base_m) * asc.ceildiv(b.shape[1], base_n) * asc.ceildiv(len(b), base_k)
    if mmads > _MOST_MMADS:
        raise Wrong(
            tr(
                "These base sizes need {mmads:,} calls of mmad, which is far too many to come near the peak.",
                mmads=mmads,
            )
        )
    run = kernels.matmul.run(a, b, cores=_CORES, base_m=base_m, base_n=base_n, base_k=base_k)
    return right(run, **kernels.matmul.expected(a, b))


def _plan_cases(rng: Generator) -> Iterator[Case]:
    for m, n, k in (
        (128, 128, 2048), (256, 256, 1024), (64, 1024, 512), (1024, 64, 512), (384, 384, 512),
        (int(rng.integers(497, 513)), 512, 509),
    ):  # fmt: skip
        judge = partial(_judge_plan, eighths(rng, m, k), eighths(rng, k, n))
        yield Case(f"m = {m:,}, n = {n:,}, k = {k:,}", m, n, k, budget=True, then=judge)


def _cost(run: Run) -> tuple[float, int]:
    """The estimated time, and the bytes that the busiest core copies."""
    return run.timing.core_us, max(usage.of(run.trace).core_bytes)


@cache
def _good_cost(m: int, n: int, k: int) -> tuple[float, int]:
    """That of the packaged answer, so that the target follows the time estimate."""
    a, b = np.zeros((m, k), np.float16), np.zeros((k, n), np.float16)
    base_m, base_n, base_k = _PLAN_BASE.reference(m, n, k)
    return _cost(kernels.matmul.run(a, b, cores=_CORES, base_m=base_m, base_n=base_n, base_k=base_k))


def _near_a_good_share(run: Run, case: Case) -> str | None:
    (time, copied), (good_time, good_copied) = _cost(run), _good_cost(*case.args)
    if good_time / time >= 0.8:
        return None
    return tr(
        "It reaches less than 80% of the share of the cube's peak that good base sizes reach. Its busiest core "
        "copies {copied:,} bytes, and with good sizes that is {good_copied:,}.",
        copied=copied,
        good_copied=good_copied,
    )


def _share_cases(rng: Generator) -> Iterator[Case]:
    for m, n, k, cores in (
        (1, 1, 1, 1), (7, 9, 8, 1), (32, 16, 16, 2), (16, 32, 16, 2), (33, 31, 17, 4), (64, 96, 40, 6),
        (int(rng.integers(130, 144)), 211, 67, 8),
    ):  # fmt: skip
        tiler = tiling.MultiCoreMatmulTiling()
        tiler.set_dim(cores)
        tiler.set_org_shape(m, n, k)
        a, b, t = eighths(rng, m, k), eighths(rng, k, n), tiler.tiling()
        label = tr("m = {m}, n = {n}, k = {k}, in shares of {t.single_core_m} x {t.single_core_n}", m=m, n=n, k=k, t=t)
        workspace = Output.workspace(32, np.uint8)
        yield Case(label, a, b, Output(a.astype(float) @ b), t, workspace, cores=t.used_core_num)


_FIT_BASE = Exercise(
    "fit_base",
    "Base sizes that fit",
    """
    An operand's element takes `size` bytes. Given `base_m`, return `(base_n, base_k)`, both multiples of 16. First make
    `base_n` as wide as you can, up to 256, with one tile of sums in L0C. Then make `base_k` as deep as you can, with
    two buffers in L0A and two in L0B.
    """,
    """
    def fit_base(base_m, size):
        ### BEGIN SOLUTION
        #> return 256, 256
        base_n = min(256, 131_072 // (4 * base_m) // 16 * 16)
        base_k = 65_536 // (2 * size * max(base_m, base_n)) // 16 * 16
        return base_n, base_k
        ### END SOLUTION
    """,
    _fit_cases,
    [
        "Which memory limits `base_n` whatever `base_k` is? Which of L0A and L0B fills first?",
        "A sum takes 4 bytes, whatever `size` is. The longer side of the tile limits `base_k`. Round down, never up.",
        "Divide 131,072 by the bytes of one column of sums, round down to 16, and cap it. Then divide 65,536 by "
        "`2 * size * max(base_m, base_n)`, and round down again.",
    ],
    "For 128 rows of halves this gives 128 × 256 × 64, which is Huawei's own advice. The tile comes first because it "
    "sets the bytes that are read. `base_k` only sets how many steps they come in.",
    kind="tune",
    plot="buffers",
    banned=["tiling", "products"],
    wrong={
        "sums of the operand's size": {"(4 * base_m)": "(size * base_m)"},
        "one buffer": {"2 * size": "size"},
        "L0A is forgotten": {"max(base_m, base_n)": "base_n"},
        "two tiles of sums": {"131_072": "65_536"},
        "not rounded": {"base_n)) // 16 * 16": "base_n))"},
    },
    alternative={"// (2 * size * max(base_m, base_n)) // 16 * 16": "// (32 * size * max(base_m, base_n)) * 16"},
)

_PLAN_BASE = Exercise(
    "plan_base",
    "A share of the cube's peak",
    """
    `kernels.matmul` multiplies halves on 4 cube cores, which take the tiles in turn. Return
    `(base_m, base_n, base_k)`: multiples of 16 that fit as in the last exercise, with a tile of at most 256 each way.
    Its share of the cube's peak is `m * n * k` over what the four cores could do in its estimated time. Reach 80% of
    the share that good sizes reach. No one tile suits every shape: think of what the busiest core has to read.
    """,
    """
    def plan_base(m, n, k):
        ### BEGIN SOLUTION
        #> return 128, 256, 64
        def busiest_core_reads(tile):
            tiles = asc.ceildiv(m, tile[0]) * asc.ceildiv(n, tile[1])
            return asc.ceildiv(tiles, 4) * (tile[0] + tile[1])  # in units of k elements

        sides = range(16, 257, 16)
        fitting = [(rows, columns) for rows in sides for columns in sides if rows * columns * 4 <= 131_072]
        base_m, base_n = min(fitting, key=busiest_core_reads)
        return base_m, base_n, 16_384 // max(base_m, base_n) // 16 * 16
        ### END SOLUTION
    """,
    _plan_cases,
    [
        "With tiles of 128 × 256, how many of the four cores have work when `c` is 128 × 128?",
        "The run lasts as long as its busiest core. That one has `ceildiv(tiles, 4)` tiles, and reads "
        "`(base_m + base_n) * k` elements for each.",
        "Try every tile that fits in L0C, and take the `min` of what the busiest core reads. Then choose the deepest "
        "`base_k` that fits.",
    ],
    "A large tile reads less in all, but only tiles can be shared out. The best is the largest that still gives every "
    "core the same number. Host tiling is often just this: a small search, with a rough cost.",
    kind="tune",
    budget=[_near_a_good_share],
    plot="load",
    wrong={
        "the fewest bytes in all": {"asc.ceildiv(tiles, 4)": "tiles"},
        "small tiles for every shape": {"min(fitting, key=busiest_core_reads)": "64, 64"},
        "one square tile for every shape": {"min(fitting, key=busiest_core_reads)": "128, 128"},
        "one buffer in L0": {"16_384": "32_768"},
    },
    alternative={"16_384 // max(base_m, base_n) // 16 * 16": "64 if max(base_m, base_n) > 128 else 128"},
)

EXERCISES = [
    _FIT_BASE,
    _PLAN_BASE,
    Exercise(
        "shared_matmul",
        "The same through Matmul",
        """
        Compute `c[:] = a @ b` with the `Matmul` class, on `t.used_core_num` cube cores. `a` is `t.m` × `t.k_a`, and `b`
        is `t.k_a` × `t.n`. Each core takes one share of `c`, of `t.single_core_m` × `t.single_core_n`. The shares at
        the lower and the right edge may be smaller.
        """,
        """
        from ascendlab.kernels.stages import view


        @asc.jit(matmul_cube_only=True)
        def shared_matmul(a, b, c, t, workspace):
            a_gm, b_gm, c_gm = view(a, 0, t.m * t.k_a), view(b, 0, t.k_a * t.n), view(c, 0, t.m * t.n)
            halves = asc.adv.MatmulType(asc.TPosition.GM, asc.CubeFormat.ND, asc.half)
            floats = asc.adv.MatmulType(asc.TPosition.GM, asc.CubeFormat.ND, asc.float32)
            pipe, matmul = asc.TPipe(), asc.adv.Matmul(halves, halves, floats)
            asc.adv.register_matmul(pipe, workspace, matmul, t)
            ### BEGIN SOLUTION
            across = asc.ceildiv(t.n, t.single_core_n)
            top = asc.get_block_idx() // across * t.single_core_m
            left = asc.get_block_idx() % across * t.single_core_n
            matmul.set_tensor_a(a_gm[top * t.k_a :])
            matmul.set_tensor_b(b_gm[left:])
            matmul.set_tail(min(t.single_core_m, t.m - top), min(t.single_core_n, t.n - left))
            matmul.iterate_all(c_gm[top * t.n + left :])
            ### END SOLUTION
            matmul.end()
        """,
        _share_cases,
        [
            "A share begins at row `top` and column `left` of `c`. Where do its parts of `a` and `b` begin?",
            "Give each tensor from its share's first element. The class takes the lengths of the rows from the tiling, "
            "and only `set_tail` tells it that a share is smaller.",
            "Find `top` and `left` as `tiled` does, with `get_block_idx()` for the tile. Then call `set_tensor_a`, "
            "`set_tensor_b`, `set_tail` and `iterate_all`, with the offsets that `tiled` uses.",
        ],
        "The class knows nothing of the other cores, so any order of the shares will do. Without `set_tail`, a share "
        "at the right edge runs on into the next row of `c`, which is another core's.",
        banned=["Cube"],
        wrong={
            "no set_tail": {"matmul.set_tail(": "("},
            "only the rows have a tail": {"min(t.single_core_n, t.n - left)": "-1"},
            "b is offset by rows": {"b_gm[left:]": "b_gm[left * t.k_a :]"},
            "c is taken to be a row of shares": {"top * t.n + left": "top * t.single_core_n + left"},
            "shares are counted by rounding down": {"asc.ceildiv(t.n, t.single_core_n)": "t.n // t.single_core_n"},
        },
        alternative={
            "across = asc.ceildiv(t.n, t.single_core_n)": "down = asc.ceildiv(t.m, t.single_core_m)",
            "// across": "% down",
            "% across": "// down",
        },
    ),
]
