from collections.abc import Iterator
from itertools import takewhile

import numpy as np
from numpy.random import Generator

from ascendlab.exercises.cases import Case, Output
from ascendlab.exercises.course.common import eighths
from ascendlab.exercises.exercise import Exercise
from ascendlab.launch import Run
from ascendlab.machine.dtypes import Array
from ascendlab.wording import tr


def _operands(rng: Generator, m: int) -> tuple[Array, Array, Array]:
    a, b = eighths(rng, m, 64, most=1), eighths(rng, 64, 64, most=1)
    a[2:3] = 0
    return a, b, a.astype(float) @ b


def _silu_cases(rng: Generator) -> Iterator[Case]:
    for m, cores in ((2, 1), (14, 1), (32, 1), (34, 1), (62, 3), (2 * int(rng.integers(81, 96)), 2)):
        a, b, sums = _operands(rng, m)
        c, workspace = Output(sums / (1 + np.exp(-sums))), Output.workspace(m * 64)
        yield Case(f"m = {m}", a, b, c, workspace, m, cores=cores)


def _slot_cases(rng: Generator) -> Iterator[Case]:
    for tiles in (1, 2, 3, int(rng.integers(4, 8)), 19):
        a, b, sums = _operands(rng, 32 * tiles)
        yield Case(f"tiles = {tiles}", a, b, Output(abs(sums)), Output.workspace(2 * 32 * 64), tiles, budget=tiles > 1)


def _idle_cases(rng: Generator) -> Iterator[Case]:
    for m in (1, 7, 16, 17, 32, 33, 48, int(rng.integers(49, 64)), 97):
        a, b, sums = _operands(rng, m)
        yield Case(f"m = {m}", a, b, Output(abs(sums)), Output.workspace(32 * 64), m)


def _runs_ahead(run: Run, case: Case) -> str | None:
    """Before its second tile, the cube core may wait only for flags that were set before anything was read."""
    cube, vector = ([row.op.name for row in core.rows] for core in run.trace.cores[:2])
    writes = [index for index, name in enumerate(cube) if name == "fixpipe"]
    waits = cube[: max(writes[:2], default=0)].count("cross_core_wait_flag")
    opening = takewhile(lambda name: name != "cross_core_wait_flag", vector)
    if waits <= list(opening).count("cross_core_set_flag"):
        return None
    return tr(
        "The cube core waits for the first slot to be read before it fills the second, so that slot buys nothing."
    )


_BANNED = ["matmul_relu", "Matmul", "sync_all"]
_WAIT_READY = "asc.cross_core_wait_flag(READY, 2, asc.PipeID.PIPE_S)"
_WAIT_FREE = "asc.cross_core_wait_flag(FREE, 2, asc.PipeID.PIPE_S)"
_SET_FREE = "asc.cross_core_set_flag(FREE, 2, asc.PipeID.PIPE_MTE2)"

EXERCISES = [
    Exercise(
        "matmul_silu",
        "A product and its activation",
        """
        With `s = a @ b`, compute `c[:] = s / (1 + np.exp(-s))`, which is called SiLU. `a` is `m` × 64 and `b` is
        64 × 64. `m` is even, but the last tile may be short. Each tile has its own place in `workspace`, as in `fused`.
        Announce the tile on the cube core, and write the vector cores' side from basic instructions.
        """,
        """
        from ascendlab.kernels.cube_stages import Cube
        from ascendlab.kernels.stages import copy_in, copy_out, view

        READY = 0


        @asc.jit(kernel_type=asc.KernelType.MIX_AIC_1_2)
        def matmul_silu(a, b, c, workspace, m):
            group = asc.get_block_idx() // asc.get_task_ratio()
            pipe = asc.TPipe()
            if asc.ascend_is_aic():
                cube = Cube(pipe, asc.half, 32, 64, 64, steps=1, buffers=2)
            else:
                inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
                pipe.init_buffer(inbox, 2, 16 * 64 * 4)
                pipe.init_buffer(outbox, 2, 16 * 64 * 4)
            for top in range(32 * group, m, 32 * asc.get_block_num()):
                rows = min(32, m - top)
                if asc.ascend_is_aic():
                    cube.multiply(view(a, top * 64, rows * 64), view(b, 0, 64 * 64), rows, 64, 64, 64, 64)
                    cube.write_out(view(workspace, top * 64, rows * 64), rows, 64, 64)
                    ### BEGIN SOLUTION
                    #> ...  # tell the vector cores
                    asc.cross_core_set_flag(READY, 2, asc.PipeID.PIPE_FIX)
                    ### END SOLUTION
                else:
                    ### BEGIN SOLUTION
                    #> start, count = ..., ...  # this core's half of the tile, in elements
                    #> ...  # wait for the tile, and copy that half in
                    count = rows // 2 * 64
                    start = top * 64 + asc.get_sub_block_idx() * count
                    asc.cross_core_wait_flag(READY, 2, asc.PipeID.PIPE_S)
                    copy_in(inbox, view(workspace, start, count), 1, count)
                    ### END SOLUTION
                    sums, result = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                    ### BEGIN SOLUTION
                    #> ...  # result = silu(sums)
                    asc.muls(result, sums, -1.0, count)
                    asc.exp(result, result, count)
                    asc.adds(result, result, 1.0, count)
                    asc.div(result, sums, result, count)
                    ### END SOLUTION
                    outbox.enque(result)
                    inbox.free_tensor(sums)
                    copy_out(outbox, view(c, start, count), 1, count)
        """,
        _silu_cases,
        [
            "Which pipe writes the tile to GM? Which call tells the two vector cores of a group apart?",
            "Set the flag on the pipe that writes the tile, and wait for it before the copy. Each vector core takes "
            "`rows // 2` rows, and `get_sub_block_idx()` says which.",
            "Set `READY` on `PIPE_FIX`. On the other side, `start` is `top * 64`, plus `count` on the second core. "
            "After the wait and `copy_in`, the arithmetic is `muls`, `exp`, `adds` and `div`.",
        ],
        "One set by the cube core reaches both vector cores, so each waits once for each tile. `get_block_idx()` would "
        "choose the right half only in group 0, since the vector cores are numbered through the whole launch.",
        banned=[*_BANNED, "adv"],
        wrong={
            "announced on M": {"PIPE_FIX": "PIPE_M"},
            "no wait": {_WAIT_READY: "pass"},
            "the halves are chosen by block": {"asc.get_sub_block_idx()": "asc.get_block_idx()"},
            "every tile is taken to be full": {"rows // 2 * 64": "16 * 64"},
            "both cores do the whole of a short tile": {
                "rows // 2 * 64": "(rows if rows <= 16 else rows // 2) * 64",
                "asc.get_sub_block_idx() * count": "asc.get_sub_block_idx() * count * (rows > 16)",
            },
            "the sign is lost": {"-1.0": "1.0"},
        },
        alternative={"asc.get_sub_block_idx()": "asc.get_block_idx() % 2"},
    ),
    Exercise(
        "two_slots",
        "A workspace reused too soon",
        """
        This kernel should compute `c[:] = np.abs(a @ b)` for `tiles` tiles of 32 rows, in one group. To save memory,
        its author cut the workspace to two slots. Make that safe with the flag `FREE`. The cube core must still be
        able to fill both slots before it waits, and every set needs its wait.
        """,
        """
        from ascendlab.kernels.cube_stages import Cube
        from ascendlab.kernels.stages import copy_in, copy_out, view

        READY, FREE = 0, 1


        @asc.jit(kernel_type=asc.KernelType.MIX_AIC_1_2)
        def two_slots(a, b, c, workspace, tiles):
            pipe = asc.TPipe()
            if asc.ascend_is_aic():
                cube = Cube(pipe, asc.half, 32, 64, 64, steps=1, buffers=2)
                for tile in range(tiles):
                    cube.multiply(view(a, tile * 2048, 2048), view(b, 0, 64 * 64), 32, 64, 64, 64, 64)
                    ### BEGIN SOLUTION
                    #>
                    if tile >= 2:
                        asc.cross_core_wait_flag(FREE, 2, asc.PipeID.PIPE_S)
                    ### END SOLUTION
                    cube.write_out(view(workspace, tile % 2 * 2048, 2048), 32, 64, 64)
                    asc.cross_core_set_flag(READY, 2, asc.PipeID.PIPE_FIX)
            else:
                inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
                pipe.init_buffer(inbox, 2, 1024 * 4)
                pipe.init_buffer(outbox, 2, 1024 * 4)
                half = asc.get_sub_block_idx() * 1024
                for tile in range(tiles):
                    asc.cross_core_wait_flag(READY, 2, asc.PipeID.PIPE_S)
                    copy_in(inbox, view(workspace, tile % 2 * 2048 + half, 1024), 1, 1024)
                    ### BEGIN SOLUTION
                    #>
                    if tile + 2 < tiles:
                        asc.cross_core_set_flag(FREE, 2, asc.PipeID.PIPE_MTE2)
                    ### END SOLUTION
                    sums, result = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                    asc.abs(result, sums, 1024)
                    outbox.enque(result)
                    inbox.free_tensor(sums)
                    copy_out(outbox, view(c, tile * 2048 + half, 1024), 1, 1024)
        """,
        _slot_cases,
        [
            "Tile 2 goes where tile 0 was. What must have finished first, and on which pipe of which cores?",
            "A slot is free once MTE2 of both vector cores has copied it. The first two tiles need no wait, so the "
            "last two need no set.",
            "On the cube core, wait for `FREE` before `write_out` if `tile >= 2`. On the vector cores, set it on "
            "`PIPE_MTE2` after `copy_in` if `tile + 2 < tiles`.",
        ],
        "This is a queue of two buffers, made by hand: `READY` is its `enque` and `deque`, and `FREE` is its "
        "`free_tensor` and `alloc_tensor`. The wait stands after `multiply`, since only `write_out` touches the slot.",
        kind="repair",
        budget=[_runs_ahead],
        plot="timeline",
        banned=_BANNED,
        wrong={
            "one tile too late": {"tile >= 2": "tile >= 3", "tile + 2 <": "tile + 3 <"},
            "one tile too early": {"tile >= 2": "tile >= 1", "tile + 2 <": "tile + 1 <"},
            "it waits for the first tiles too": {"tile >= 2": "True", "tile + 2 < tiles": "True"},
            "flags are left set": {"tile + 2 < tiles": "True"},
            "freed on a pipe that did not read it": {"PIPE_MTE2": "PIPE_MTE3"},
        },
        alternative={
            "tile >= 2": "True",
            "* 1024\n": f"* 1024\n        for _ in range(min(tiles, 2)):\n            {_SET_FREE}\n",
        },
    ),
    Exercise(
        "idle_core",
        "An idle core that skips its turn",
        """
        This kernel should compute `c[:] = np.abs(a @ b)` for any `m`, in one group and through one slot. The first
        vector core takes up to 16 rows of each tile, and the second takes the rest. It works for `m = 64`, and hangs
        for `m = 48`. Mend it.
        """,
        """
        from ascendlab.kernels.cube_stages import Cube
        from ascendlab.kernels.stages import copy_in, copy_out, view

        READY, FREE = 0, 1


        @asc.jit(kernel_type=asc.KernelType.MIX_AIC_1_2)
        def idle_core(a, b, c, workspace, m):
            pipe = asc.TPipe()
            if asc.ascend_is_aic():
                cube = Cube(pipe, asc.half, 32, 64, 64, steps=1, buffers=2)
                for top in range(0, m, 32):
                    rows = min(32, m - top)
                    cube.multiply(view(a, top * 64, rows * 64), view(b, 0, 64 * 64), rows, 64, 64, 64, 64)
                    cube.write_out(view(workspace, 0, rows * 64), rows, 64, 64)
                    asc.cross_core_set_flag(READY, 2, asc.PipeID.PIPE_FIX)
                    asc.cross_core_wait_flag(FREE, 2, asc.PipeID.PIPE_S)
            else:
                inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
                pipe.init_buffer(inbox, 2, 1024 * 4)
                pipe.init_buffer(outbox, 2, 1024 * 4)
                first = asc.get_sub_block_idx() * 16
                for top in range(0, m, 32):
                    count = min(16, m - top - first) * 64
                    ### BEGIN SOLUTION
                    #> if count <= 0:
                    #>     continue
                    #> asc.cross_core_wait_flag(READY, 2, asc.PipeID.PIPE_S)
                    asc.cross_core_wait_flag(READY, 2, asc.PipeID.PIPE_S)
                    if count <= 0:
                        asc.cross_core_set_flag(FREE, 2, asc.PipeID.PIPE_MTE2)
                        continue
                    ### END SOLUTION
                    copy_in(inbox, view(workspace, first * 64, count), 1, count)
                    asc.cross_core_set_flag(FREE, 2, asc.PipeID.PIPE_MTE2)
                    sums, result = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                    asc.abs(result, sums, count)
                    outbox.enque(result)
                    inbox.free_tensor(sums)
                    copy_out(outbox, view(c, (top + first) * 64, count), 1, count)
        """,
        _idle_cases,
        [
            "How many cores must set `FREE` before the cube core's wait ends? How many receive each `READY`?",
            "A core with no rows skips the work, but never the flags. It must take its `READY` and give its `FREE`.",
            "Move the wait above the `if`, and set `FREE` before the `continue`.",
        ],
        "Setting `FREE` alone ends the hang, but leaves a `READY` on the idle core's counter. Counters outlive a "
        "kernel, so the next one to use that id would pass its first wait too early.",
        kind="repair",
        banned=_BANNED,
        wrong={
            "it waits and does not set": {f"{_SET_FREE}\n                continue": "continue"},
            "it sets and does not wait": {_WAIT_READY: f"if count > 0:\n                {_WAIT_READY}"},
            "the cube core no longer waits": {_WAIT_FREE: "pass", _SET_FREE: "pass"},
            "the idle core works all the same": {"min(16, m - top - first)": "max(min(16, m - top - first), 1)"},
        },
        alternative={"count <= 0": "top + first >= m"},
    ),
]
