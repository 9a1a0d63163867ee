"""out = softmax(q kᵀ / √d) v, one block of scores at a time, so that GM never holds them all.

For each block of keys, a cube core makes the scores, its two vector cores turn them into weights, the cube core
multiplies those by the values, and the vector cores add that to what they have. Each step waits for the one before, so
three flags are enough to keep the three workspaces from being overwritten too soon.
"""

from typing import Any

import numpy as np

from ascendlab.kernels import host, products
from ascendlab.kernels.cube_stages import Cube, load_rows, round_up, store_rows
from ascendlab.kernels.stages import view
from ascendlab.language import api as asc
from ascendlab.launch import KernelType, Run, jit
from ascendlab.machine.dtypes import Array
from ascendlab.tiling import TilingError
from ascendlab.tiling.base import up, whole
from ascendlab.wording import sentences, tr

Address = asc.GlobalAddress
Tensor = asc.LocalTensor
PipeID = asc.PipeID
SCORES, WEIGHTS, VALUES = range(3)
LOWEST = -1e30
"""Below any score. Were it -inf, a row's first maximum would make NaN."""
WIDEST = 256
"""The columns of `out` in one job. A wider head makes its scores again for each such part."""


class RunningSoftmax:
    """A vector core's rows: the largest score so far, the sum of the weights, and the sum of the weighted values."""

    def __init__(self, pipe: asc.TPipe, most_rows: int, width: int) -> None:
        small, large = asc.TBuf(asc.TPosition.VECCALC), asc.TBuf(asc.TPosition.VECCALC)
        pipe.init_buffer(small, 13 * most_rows * 4)
        pipe.init_buffer(large, most_rows * width * 4)
        self.top, self.total, self.new_top, self.factor, self.part, self.spread = (
            small.get(asc.float32)[place * most_rows :] for place in range(6)
        )
        self.sums, self.width = large.get(asc.float32), width

    def start(self, rows: int) -> None:
        self.rows = rows
        asc.duplicate(self.top, LOWEST, rows)
        asc.duplicate(self.total, 0.0, rows)
        asc.duplicate(self.sums, 0.0, rows * self.width)

    def by_row(self, instruction: Any, tensor: Tensor, numbers: Tensor, length: int, pitch: int) -> None:
        """Combine each row with its own number. A repeat is 64 elements of one row, and reads one block 8 times."""
        asc.brcb(self.spread, numbers, asc.ceildiv(self.rows, 8), asc.BrcbRepeatParams(1, 8))
        strides = asc.BinaryRepeatParams(1, 1, 0, pitch // 8, pitch // 8, 1)
        for first in range(0, length, 64):
            instruction(tensor[first:], tensor[first:], self.spread, min(64, length - first), self.rows, strides)

    def weigh(self, scores: Tensor, keys: int, pitch: int) -> None:
        """Turn scores into weights, and shrink what came before if a row has a new maximum."""
        rows, only_value = self.rows, asc.ReduceOrder.ORDER_ONLY_VALUE
        asc.adds(self.new_top, self.top, 0.0, rows)
        for first in range(0, keys, 64):
            asc.whole_reduce_max(self.part, scores[first:], min(64, keys - first), rows, 1, 1, pitch // 8, only_value)
            asc.max(self.new_top, self.new_top, self.part, rows)
        asc.sub(self.factor, self.top, self.new_top, rows)
        asc.exp(self.factor, self.factor, rows)
        asc.adds(self.top, self.new_top, 0.0, rows)
        asc.mul(self.total, self.total, self.factor, rows)
        self.by_row(asc.mul, self.sums, self.factor, self.width, self.width)
        self.by_row(asc.sub, scores, self.top, keys, pitch)
        strides = asc.UnaryRepeatParams(1, 1, pitch // 8, pitch // 8)
        for first in range(0, keys, 64):
            asc.exp(scores[first:], scores[first:], min(64, keys - first), rows, strides)
            asc.whole_reduce_sum(self.part, scores[first:], min(64, keys - first), rows, 1, 1, pitch // 8)
            asc.add(self.total, self.total, self.part, rows)


@jit
def hide_later_keys(scores: Tensor, rows: int, keys: int, pitch: int, seen: int) -> None:
    """The first row may see `seen` of these keys, and each later row one more."""
    for row in range(min(rows, keys - seen)):
        for first in range(max(seen + row, 0) // 64 * 64, keys, 64):
            lanes = (1 << min(64, keys - first)) - (1 << max(seen + row - first, 0))
            asc.duplicate(scores[row * pitch + first :], float("-inf"), [lanes, 0], 1, 1, 8)


@jit(kernel_type=KernelType["MIX_AIC_1_2"])
def attention(
    q: Address, k: Address, v: Address, out: Address, scores: Address, weights: Address, values: Address,
    queries: int, keys: int, d: int, block_q: int, block_k: int, causal: bool,
) -> None:  # fmt: skip
    group, width, parts = (
        asc.get_block_idx() // asc.get_task_ratio(),
        min(round_up(d, 16), WIDEST),
        asc.ceildiv(d, WIDEST),
    )
    q_gm, k_gm, v_gm, out_gm = (
        view(q, 0, queries * d),
        view(k, 0, keys * d),
        view(v, 0, keys * d),
        view(out, 0, queries * d),
    )
    scores_gm, weights_gm = (view(each, group * block_q * block_k, block_q * block_k) for each in (scores, weights))
    values_gm = view(values, group * block_q * width, block_q * width)
    pipe = asc.TPipe()
    if asc.ascend_is_aic():
        cube = Cube(pipe, q.dtype, block_q, max(block_k, width), 128 if max(block_k, width) <= 128 else 64, 2, 2)
    else:
        inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
        pipe.init_buffer(inbox, 1, block_q // 2 * max(block_k, width) * 4)
        pipe.init_buffer(outbox, 1, block_q // 2 * max(block_k, width) * 2)
        running = RunningSoftmax(pipe, block_q // 2, width)

    for job in range(group, asc.ceildiv(queries, block_q) * parts, asc.get_block_num()):
        top, left = job // parts * block_q, job % parts * WIDEST
        rows, columns = min(block_q, queries - top), min(WIDEST, d - left)
        end = top + rows if causal else keys
        if asc.ascend_is_aic():
            for start in range(0, end, block_k):
                count = min(block_k, end - start)
                cube.multiply(q_gm[top * d :], k_gm[start * d :], rows, count, d, d, d, b_transposed=True)
                cube.write_out(scores_gm, rows, count, block_k)
                asc.cross_core_set_flag(SCORES, 2, PipeID.PIPE_FIX)
                asc.cross_core_wait_flag(WEIGHTS, 2, PipeID.PIPE_S)
                cube.multiply(weights_gm, v_gm[start * d + left :], rows, columns, count, block_k, d)
                cube.write_out(values_gm, rows, columns, width)
                asc.cross_core_set_flag(VALUES, 2, PipeID.PIPE_FIX)
            continue
        first = asc.get_sub_block_idx() * block_q // 2
        mine = min(block_q // 2, rows - first)
        if mine > 0:
            running.start(mine)
        for start in range(0, end, block_k):
            count = min(block_k, end - start)
            asc.cross_core_wait_flag(SCORES, 2, PipeID.PIPE_S)
            if mine > 0:
                tile = load_rows(inbox, scores_gm[first * block_k :], mine, count, block_k)
                asc.muls(tile, tile, d**-0.5, mine * block_k)
                if causal:
                    hide_later_keys(tile, mine, count, block_k, top + first + 1 - start)
                running.weigh(tile, count, block_k)
                store_rows(outbox, weights_gm[first * block_k :], tile, mine, count, block_k, block_k)
                inbox.free_tensor(tile)
            asc.cross_core_set_flag(WEIGHTS, 2, PipeID.PIPE_MTE3)
            asc.cross_core_wait_flag(VALUES, 2, PipeID.PIPE_S)
            if mine > 0:
                tile = load_rows(inbox, values_gm[first * width :], mine, width, width)
                asc.add(running.sums, running.sums, tile, mine * width)
                inbox.free_tensor(tile)
        if mine > 0:
            running.by_row(asc.div, running.sums, running.total, width, width)
            store_rows(outbox, out_gm[(top + first) * d + left :], running.sums, mine, columns, width, d)


def run(
    q: Any, k: Any, v: Any, causal: bool = False, *, cores: int | None = None, block_q: int = 64, block_k: int = 128
) -> Run:
    """All three are float16, of shape (length, d). `cores` counts cube cores, and a block is that many rows."""
    q, k, v = host.apart(*(products.matrix(name, each, ("float16",)) for name, each in zip("qkv", (q, k, v))))
    (queries, d), keys = q.shape, len(k)
    if k.shape != v.shape or k.shape[1] != d or (causal and keys != queries):
        shapes = tr(
            "`q`, `k` and `v` have the shapes {shape}, {k_shape} and {v_shape}.",
            shape=q.shape,
            k_shape=k.shape,
            v_shape=v.shape,
        )
        rule = tr("`k` and `v` must have one shape, and rows as long as `q`'s.")
        raise ValueError(sentences(shapes, tr("With `causal` they must have one shape.") if causal else rule))
    block_q = min(up(whole("block_q", block_q, 1), 16), up(queries, 16))
    block_k = min(up(whole("block_k", block_k, 1), 16), up(keys, 16))
    if block_q > 128 or block_k > 256:
        raise TilingError(
            tr(
                "L0C holds a block of at most 128 queries and 256 keys, not {block_q} and {block_k}.",
                block_q=block_q,
                block_k=block_k,
            )
        )
    jobs = -(-queries // block_q) * -(-d // WIDEST)
    cores, out = products.cube_cores(cores, jobs), host.blank(q.shape, np.float16)
    rows = min(cores, jobs) * block_q
    scores, weights = np.zeros((rows, block_k), np.float32), np.zeros((rows, block_k), np.float16)
    values, sizes = np.zeros((rows, min(up(d, 16), WIDEST)), np.float32), (queries, keys, d, block_q, block_k)
    return host.launch(attention, cores, {"out": out}, q, k, v, out, scores, weights, values, *sizes, bool(causal))


def expected(q: Array, k: Array, v: Array, causal: bool = False) -> dict[str, Array]:
    """What NumPy gives, in float64."""
    scores = products.product(q, np.transpose(k), None) / np.sqrt(np.shape(q)[1])
    if causal:
        scores[np.triu_indices_from(scores, 1)] = -np.inf
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return {"out": products.product(weights / weights.sum(axis=1, keepdims=True), v, None)}
