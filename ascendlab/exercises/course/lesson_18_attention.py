from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from ascendlab import kernels
from ascendlab.analysis import usage
from ascendlab.exercises.cases import Case, Output, Wrong, distinct
from ascendlab.exercises.course.common import eighths, right, sizes_in_fractals
from ascendlab.exercises.exercise import Exercise
from ascendlab.launch import Run
from ascendlab.wording import tr


def _key_cases(rng: Generator) -> Iterator[Case]:
    def case(label: str, q: Any, k: Any) -> Case:
        v = distinct(rng, len(k), 64, dtype=np.float16, low=-1, high=1)
        out = Output(kernels.attention.expected(q, k, v)["out"], np.float16)
        workspaces = (Output.workspace(32 * 64, dtype) for dtype in (np.float32, np.float16, np.float32))
        return Case(label, q, k, v, out, *workspaces, len(k))

    for keys in (1, 7, 63, 64, 65, 128, int(rng.integers(130, 190)), 331):
        yield case(f"keys = {keys}", eighths(rng, 32, 64, most=2), eighths(rng, keys, 64, most=2))
    q, k = eighths(rng, 32, 64, most=1) + 2, eighths(rng, 71, 64, most=1)
    yield case(tr("keys = 7, and every score is far below zero"), q, k[:7] - 12)
    falling = np.concatenate([k[:64] + 12, k[64:]])
    yield case(tr("keys = 71, and the first 64 scores are far above the rest"), q, falling)


def _judge_blocks(q: Any, k: Any, v: Any, workspace_bytes: int, given: Any) -> Run:
    block_q, block_k = sizes_in_fractals(given, block_q=128, block_k=256)
    run = kernels.attention.run(q, k, v, cores=1, block_q=block_q, block_k=block_k)
    if (needed := block_q * (6 * block_k + 4 * q.shape[1])) > workspace_bytes:
        raise Wrong(
            tr(
                "Blocks of {block_q} queries and {block_k} keys need {needed:,} bytes of workspace, and only "
                "{workspace_bytes:,} are allowed.",
                block_q=block_q, block_k=block_k, needed=needed, workspace_bytes=workspace_bytes,
            ),
            run,
        )  # fmt: skip
    return right(run, **kernels.attention.expected(q, k, v))


def _block_cases(rng: Generator) -> Iterator[Case]:
    for length, d, workspace_bytes in (
        (64, 16, 8192), (96, 128, 30_000), (128, 64, 40_000), (160, 128, 66_000), (192, 128, 100_000),
        (int(rng.integers(257, 289)), 128, 300_000),
    ):  # fmt: skip
        q, k, v = (eighths(rng, length, d, most=1) for _ in "qkv")
        label = f"length = {length}, d = {d}, workspace_bytes = {workspace_bytes:,}"
        yield Case(
            label, length, d, workspace_bytes, budget=True, then=partial(_judge_blocks, q, k, v, workspace_bytes)
        )


def _copied_bytes(run: Run) -> int:
    return sum(usage.of(run.trace).core_bytes)


def _near_the_least_traffic(run: Run, case: Case) -> str | None:
    (length, d, _), (block_q, block_k) = case.args, _CHOOSE_BLOCKS.reference(*case.args)
    zeros = np.zeros((length, d), np.float16)
    least = _copied_bytes(kernels.attention.run(zeros, zeros, zeros, cores=1, block_q=block_q, block_k=block_k))
    copied, allowed = _copied_bytes(run), least * 103 // 100
    if copied <= allowed:
        return None
    return tr(
        "It copies {copied:,} bytes, and the budget for this case is {allowed:,}.", copied=copied, allowed=allowed
    )


_CHOOSE_BLOCKS = Exercise(
    "choose_blocks",
    "The whole, within a traffic budget",
    """
    `kernels.attention` runs on one group, with `length` queries and keys of `d` elements each. Return
    `(block_q, block_k)`: multiples of 16, of at most 128 and 256. The three workspaces take
    `block_q * (6 * block_k + 4 * d)` bytes, which must not exceed `workspace_bytes`. The run may copy at most 3% more
    bytes than the best such blocks do. The table above says what is copied, and how often.
    """,
    """
    def choose_blocks(length, d, workspace_bytes):
        ### BEGIN SOLUTION
        #> return 128, 256
        def traffic(blocks):
            query_blocks, key_blocks = (asc.ceildiv(length, block) for block in blocks)
            return 4 * query_blocks + 10 * key_blocks  # in units of length * d bytes

        fitting = [
            (block_q, block_k)
            for block_q in range(16, 129, 16)
            for block_k in range(16, 257, 16)
            if block_q * (6 * block_k + 4 * d) <= workspace_bytes
        ]
        return min(fitting, key=traffic)
        ### END SOLUTION
    """,
    _block_cases,
    [
        "Which rows of the table depend on the blocks at all? Is a block of queries as dear as a block of keys?",
        "In units of `length * d` bytes, each block of queries costs 4, for `k` and `v`. Each block of keys costs 10, "
        "for `q` and `values`. A short last block costs as much as a full one.",
        "There are only 8 × 16 choices. Keep those that fit, and take the `min` of "
        "`4 * ceildiv(length, block_q) + 10 * ceildiv(length, block_k)`.",
    ],
    "The scores and weights cost the same whatever the blocks are. Of the rest, a block of keys costs more than a "
    "block of queries, since its partial result goes through GM in floats, out and back. So the best block is wide.",
    kind="tune",
    budget=[_near_the_least_traffic],
    plot="traffic",
    wrong={
        "the largest block of queries": {"min(fitting, key=traffic)": "max(fitting)"},
        "square blocks": {"for block_k in range(16, 257, 16)": "for block_k in [block_q]"},
        "the values are left out of the workspace": {" + 4 * d": ""},
        "only k and v are counted": {" + 10 * key_blocks": ""},
    },
    alternative={"min(fitting, key=traffic)": "sorted(reversed(fitting), key=traffic)[0]"},
)

EXERCISES = [
    Exercise(
        "attend",
        "Attention for one block of queries",
        """
        `q` is 32 × 64, and `k` and `v` are `keys` × 64, for any `keys`. With `s = q @ k.T / 8` and
        `w = np.exp(s - s.max(axis=1, keepdims=True))`, compute `out[:] = w @ v / w.sum(axis=1, keepdims=True)`. The
        cube core and the flags are written, and take the keys 64 at a time. Write the update of the running softmax.
        Only the first `count` columns of `tile` are scores. `new_top`, `factor` and `part` are spare, with 16 floats
        each. `asc.max(dst, src0, src1, count)` takes the larger in each lane, and `asc.data_copy` copies within UB.
        """,
        """
        from ascendlab.kernels.cube_stages import Cube, load_rows, store_rows
        from ascendlab.kernels.stages import view

        SCORES, WEIGHTS, VALUES = 0, 1, 2


        @asc.jit
        def by_row(instruction, matrix, numbers, spread):
            asc.brcb(spread, numbers, 2, asc.BrcbRepeatParams(1, 8))
            instruction(matrix, matrix, spread, 64, 16, asc.BinaryRepeatParams(1, 1, 0, 8, 8, 1))


        @asc.jit(kernel_type=asc.KernelType.MIX_AIC_1_2)
        def attend(q, k, v, out, scores, weights, values, keys):
            scores, weights, values = (view(each, 0, 2048) for each in (scores, weights, values))
            pipe = asc.TPipe()
            if asc.ascend_is_aic():
                cube = Cube(pipe, asc.half, 32, 64, 64, steps=1, buffers=2)
                for start in range(0, keys, 64):
                    count = min(64, keys - start)
                    k_block, v_block = view(k, start * 64, count * 64), view(v, start * 64, count * 64)
                    cube.multiply(view(q, 0, 2048), k_block, 32, count, 64, 64, 64, b_transposed=True)
                    cube.write_out(scores, 32, count, 64)
                    asc.cross_core_set_flag(SCORES, 2, asc.PipeID.PIPE_FIX)
                    asc.cross_core_wait_flag(WEIGHTS, 2, asc.PipeID.PIPE_S)
                    cube.multiply(weights, v_block, 32, 64, count, 64, 64)
                    cube.write_out(values, 32, 64, 64)
                    asc.cross_core_set_flag(VALUES, 2, asc.PipeID.PIPE_FIX)
                return
            inbox, outbox, space = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1), asc.TBuf()
            pipe.init_buffer(inbox, 1, 1024 * 4)
            pipe.init_buffer(outbox, 1, 1024 * 2)
            pipe.init_buffer(space, (5 * 16 + 128 + 1024) * 4)
            top, total, new_top, factor, part, spread = (space.get(asc.float32)[16 * i :] for i in range(6))
            sums, half = space.get(asc.float32)[5 * 16 + 128 :], asc.get_sub_block_idx() * 1024
            asc.duplicate(top, -1e30, 16)
            asc.duplicate(total, 0.0, 16)
            asc.duplicate(sums, 0.0, 1024)
            for start in range(0, keys, 64):
                count = min(64, keys - start)
                asc.cross_core_wait_flag(SCORES, 2, asc.PipeID.PIPE_S)
                tile = load_rows(inbox, scores[half:], 16, count, 64)
                asc.muls(tile, tile, 1 / 8, 1024)
                ### BEGIN SOLUTION
                #> ...  # bring top and total up to date, shrink sums to match, and turn tile into weights
                asc.whole_reduce_max(part, tile, count, 16, 1, 1, 8, asc.ReduceOrder.ORDER_ONLY_VALUE)
                asc.max(new_top, top, part, 16)
                asc.sub(factor, top, new_top, 16)
                asc.exp(factor, factor, 16)
                asc.adds(top, new_top, 0.0, 16)
                by_row(asc.sub, tile, top, spread)
                asc.exp(tile, tile, 1024)
                asc.whole_reduce_sum(part, tile, count, 16, 1, 1, 8)
                asc.mul(total, total, factor, 16)
                asc.add(total, total, part, 16)
                by_row(asc.mul, sums, factor, spread)
                ### END SOLUTION
                store_rows(outbox, weights[half:], tile, 16, count, 64, 64)
                inbox.free_tensor(tile)
                asc.cross_core_set_flag(WEIGHTS, 2, asc.PipeID.PIPE_MTE3)
                asc.cross_core_wait_flag(VALUES, 2, asc.PipeID.PIPE_S)
                tile = load_rows(inbox, values[half:], 16, 64, 64)
                asc.add(sums, sums, tile, 1024)
                inbox.free_tensor(tile)
            by_row(asc.div, sums, total, spread)
            store_rows(outbox, view(out, half, 1024), sums, 16, 64, 64, 64)
        """,
        _key_cases,
        [
            "A row's largest score rises from 3 to 5. By what number are all its earlier weights now too large?",
            "Both `total` and `sums` were made with the old `top`, so multiply both by `exp(top - new_top)`. The two "
            "reductions must see only `count` columns.",
            "Reduce the maximum into `part`, and take its `max` with `top`. Make `factor`, and copy `new_top` to `top` "
            "with `adds`. Subtract `top` by row, and take `exp`. Then `total = total * factor + part`, where `part` is "
            "now the rows' sums. Last, multiply `sums` by `factor`, by row.",
        ],
        "The division waits until the end, so a block's weights need only be on the same scale as `total` and `sums`. "
        "`top` must never fall: with each block's own maximum, `factor` could overflow.",
        banned=["RunningSoftmax", "adv"],
        wrong={
            "sums does not shrink": {"by_row(asc.mul, sums, factor, spread)": "pass"},
            "total does not shrink": {"asc.mul(total, total, factor, 16)": "pass"},
            "the maximum may fall": {"asc.max(new_top, top, part, 16)": "asc.adds(new_top, part, 0.0, 16)"},
            "the sum takes the whole row": {"sum(part, tile, count": "sum(part, tile, 64"},
            "the maximum takes the whole row": {"max(part, tile, count": "max(part, tile, 64"},
            "top is not kept": {"asc.adds(top, new_top, 0.0, 16)": "pass", "tile, top, s": "tile, new_top, s"},
        },
        alternative={"asc.adds(top, new_top, 0.0, 16)": "asc.max(top, top, part, 16)"},
    ),
    _CHOOSE_BLOCKS,
]
