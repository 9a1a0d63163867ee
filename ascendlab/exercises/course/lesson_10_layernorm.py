from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from ascendlab import kernels, tiling
from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, distinct
from ascendlab.exercises.course.common import Revised, right, whole_number
from ascendlab.exercises.exercise import Exercise
from ascendlab.kernels.stages import copy_in, copy_out, view
from ascendlab.language import api as asc
from ascendlab.launch import Run, jit
from ascendlab.machine.dtypes import Array
from ascendlab.wording import plural, tr

_SHAPES = ((1, 8, 1), (1, 5, 1), (2, 1, 1), (3, 9, 4), (5, 65, 2), (13, 211, 3))


def _statistics(rng: Generator) -> Iterator[Case]:
    for rows, h, _ in _SHAPES:
        x = distinct(rng, rows, h) + np.float32(300 if h == 65 else 3)
        label = tr("{rows} of {h}", rows=plural(rows, "row"), h=h)
        yield Case(label, x, Output(x.mean(1, float)), Output(x.var(1, float)), rows, h, budget=h > 100)


def _norms(rng: Generator) -> Iterator[Case]:
    for rows, h, cores in _SHAPES:
        x, gamma, beta = distinct(rng, rows, h) + 2, distinct(rng, h), distinct(rng, h, low=1)
        x[1:2] = 0
        y = kernels.layernorm.expected(x, gamma, beta)["y"]
        label = tr("{rows} of {h}", rows=plural(rows, "row"), h=h)
        yield Case(label, x, gamma, beta, Output(y), rows, h, cores=cores, budget=h > 100)


@jit
def tiled_layernorm(x: asc.GlobalAddress, y: asc.GlobalAddress, rows: int, h: int, tile_rows: int) -> None:
    pipe = asc.TPipe()
    in_x, out_y = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    weights, statistics = asc.TBuf(asc.TPosition.VECCALC), asc.TBuf(asc.TPosition.VECCALC)
    pipe.init_buffer(in_x, 1, tile_rows * h * 4)
    pipe.init_buffer(out_y, 1, tile_rows * h * 4)
    pipe.init_buffer(weights, 2 * h * 4)
    pipe.init_buffer(statistics, 1024)
    gamma, beta, means = weights.get(x.dtype), weights.get(x.dtype)[h:], statistics.get(x.dtype)
    asc.duplicate(gamma, 1.0, h)
    asc.duplicate(beta, 0.0, h)
    for done in range(0, rows, tile_rows):
        count = min(tile_rows, rows - done)
        copy_in(in_x, view(x, done * h, count * h), count, h)
        values, normed = in_x.deque(x.dtype), out_y.alloc_tensor(x.dtype)
        one_row_a_pass = tiling.layernorm((1, count, h, h), 12 * h, 4)
        asc.adv.layernorm(normed, means, means[128:], values, gamma, beta, 1e-4, one_row_a_pass)
        out_y.enque(normed)
        in_x.free_tensor(values)
        copy_out(out_y, view(y, done * h, count * h), count, h)


def _try_rows(x: Array, tile_rows: Any) -> Run:
    tile_rows = whole_number(tile_rows, tr("The number of rows"), most=4095)
    run = tiled_layernorm[1](x, np.full_like(x, np.nan), *x.shape, tile_rows)
    return right(run, y=kernels.layernorm.expected(x, np.ones(1), np.zeros(1))["y"])


def _heights(rng: Generator) -> Iterator[Case]:
    for rows, h in ((48, 512), (24, 1024), (10, 2048), (4, 4096)):
        yield Case(f"h = {h:,}", h, budget=True, then=partial(_try_rows, distinct(rng, rows, h)))


def _as_many_as_fit(run: Run, case: Case) -> str | None:
    h, core, chip = case.args[0], run.trace.cores[0], run.trace.chip
    free = chip.usable_ub_bytes - 12 * h - core.regions[3].end
    if free < 8 * h:
        return None
    return tr("There is room for {more} more of these rows in each tile.", more=free // (8 * h))


_PADDED = "asc.ceildiv(h, 8) * 8"

EXERCISES = [
    Exercise(
        "row_statistics",
        "Mean and variance of padded rows",
        """
        Compute `mean[:] = x.mean(axis=1)` and `variance[:] = x.var(axis=1)` for rows of any length `h`. Each row
        arrives in `values`, padded to a whole block. `asc.reduce_sum(total, src, work, count)` leaves a sum for
        `total.get_value(0)`. Subtract the mean before you square: `mean(x**2) - mean**2` loses its digits in float32.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, view


        @asc.jit
        def row_statistics(x, mean, variance, rows, h):
            pipe = asc.TPipe()
            inbox = asc.TQue(asc.TPosition.VECIN, 1)
            out_mean, out_variance = asc.TQue(asc.TPosition.VECOUT, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            space = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(inbox, 2, h * 4)
            pipe.init_buffer(out_mean, 1, rows * 4)
            pipe.init_buffer(out_variance, 1, rows * 4)
            pipe.init_buffer(space, (8 + h) * 4)
            total, work = space.get(asc.float32), space.get(asc.float32)[8:]
            means, variances = out_mean.alloc_tensor(asc.float32), out_variance.alloc_tensor(asc.float32)
            for row in range(rows):
                copy_in(inbox, view(x, row * h, h), 1, h)
                values = inbox.deque(asc.float32)
                ### BEGIN SOLUTION
                asc.reduce_sum(total, values, work, h)
                row_mean = total.get_value(0) / h
                asc.adds(values, values, -row_mean, h)
                asc.mul(values, values, values, h)
                asc.reduce_sum(total, values, work, h)
                row_variance = total.get_value(0) / h
                #> row_mean, row_variance = ..., ...
                ### END SOLUTION
                means.set_value(row, row_mean)
                variances.set_value(row, row_variance)
                inbox.free_tensor(values)
            out_mean.enque(means)
            out_variance.enque(variances)
            copy_out(out_mean, view(mean, 0, rows), 1, rows)
            copy_out(out_variance, view(variance, 0, rows), 1, rows)
        """,
        _statistics,
        [
            "A row of 5 fills a block of 8. What is in the other three lanes, and what would they add to each sum?",
            "Give every instruction the true length `h`. Subtract the mean before you square.",
            "`reduce_sum` and `get_value` for the mean. Then `adds` of minus the mean, `mul` by itself, "
            "and the same again.",
        ],
        "The count form works on exactly `h` elements, so the padding never takes part. "
        "The shortcut `mean(x**2) - mean**2` "
        "fails on rows near 300: it subtracts two numbers near 90,000 that float32 holds to about two decimals.",
        budget=[rules.on_the_vector_pipe, rules.no_library],
        wrong={
            "the padding is summed": {"work, h)": f"work, {_PADDED})"},
            "divided by the padded length": {"get_value(0) / h": f"get_value(0) / ({_PADDED})"},
            "the mean of squares less the squared mean": {
                "        asc.adds(values, values, -row_mean, h)\n": "",
                "row_variance = total.get_value(0) / h": "row_variance = total.get_value(0) / h - row_mean**2",
            },
        },
        alternative={
            "asc.mul(values, values, values, "
            "h)\n        asc.reduce_sum(total, values,": "asc.mul(work, values, values, "
            "h)\n        asc.reduce_sum(total, work,"
        },
    ),
    Exercise(
        "layer_norm",
        "LayerNorm from basic instructions",
        """
        Compute `y[:] = (x - mean) / np.sqrt(variance + 1e-4) * gamma + beta` for rows of any length, without `adv`.
        `gammas` and `betas` are in UB already. The square root of one number is `v ** 0.5`, on the scalar pipe.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, my_share, view


        @asc.jit
        def layer_norm(x, gamma, beta, y, rows, h):
            first, share = my_share(rows)
            pipe = asc.TPipe()
            inbox, in_weights = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECIN, 2)
            outbox, space = asc.TQue(asc.TPosition.VECOUT, 1), asc.TBuf(asc.TPosition.VECCALC)
            for queue in (inbox, in_weights, outbox):
                pipe.init_buffer(queue, 2, h * 4)
            pipe.init_buffer(space, (8 + h) * 4)
            total, work = space.get(asc.float32), space.get(asc.float32)[8:]
            copy_in(in_weights, view(gamma, 0, h), 1, h)
            copy_in(in_weights, view(beta, 0, h), 1, h)
            gammas, betas = in_weights.deque(asc.float32), in_weights.deque(asc.float32)
            for row in range(first, first + share):
                copy_in(inbox, view(x, row * h, h), 1, h)
                values, result = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                ### BEGIN SOLUTION
                asc.reduce_sum(total, values, work, h)
                asc.adds(result, values, -total.get_value(0) / h, h)
                asc.mul(work, result, result, h)
                asc.reduce_sum(total, work, work, h)
                asc.muls(result, result, 1 / (total.get_value(0) / h + 1e-4) ** 0.5, h)
                asc.mul(result, result, gammas, h)
                asc.add(result, result, betas, h)
                ### END SOLUTION
                outbox.enque(result)
                inbox.free_tensor(values)
                copy_out(outbox, view(y, row * h, h), 1, h)
            in_weights.free_tensor(gammas)
            in_weights.free_tensor(betas)
        """,
        _norms,
        [
            "You need `x - mean` twice: once to square, and once to scale. Where can you keep it?",
            "Put the centred row in `result` and its squares in `work`. Keep the 1e-4: a constant row has variance 0.",
            "`reduce_sum`, `adds`, `mul`, `reduce_sum`, `muls`, then `mul` by `gammas` and `add` of `betas`.",
        ],
        "Seven instructions and two trips through the scalar pipe per row. "
        "The library does many rows in each instruction "
        "instead, which is quicker for short rows, and is why it wants three tiles of scratch.",
        budget=[rules.on_the_vector_pipe, rules.no_library],
        wrong={
            "no epsilon": {" + 1e-4": ""},
            "the centred row is squared in place": {
                "asc.mul(work, result, result, "
                "h)\n        asc.reduce_sum(total, work,": "asc.mul(result, result, result, "
                "h)\n        asc.reduce_sum(total, result,"
            },
            "the padding is summed": {"values, work, h)": f"values, work, {_PADDED})"},
        },
        alternative={
            "asc.mul(result, result, gammas, h)\n        asc.add(result, "
            "result, betas, h)": "asc.fused_mul_add(result, gammas, betas, h)"
        },
    ),
    Revised(
        "rows_per_tile",
        "More rows than fit",
        """
        A kernel calls `adv.layernorm` on tiles of whole rows of `h` floats. It has one input buffer and one output
        buffer of a tile each, `gamma` and `beta`, and 1,024 bytes for the means and variances. It passes no scratch
        tensor. Return the most rows that a tile can have, if all that the kernel needs must fit in the 188,160 usable
        bytes of UB.
        """,
        """
        def rows_per_tile(h):
            fixed = 2 * h * 4 + 1024
            ### BEGIN SOLUTION
            room = 188_160 - 3 * h * 4
            #> room = 188_160
            ### END SOLUTION
            return (room - fixed) // (2 * h * 4)
        """,
        _heights,
        [
            "The buffers fit. What else needs UB, though no line of the kernel asks for it?",
            "The call borrows at least three rows of floats, from the UB after the last buffer.",
            "`room` is 188,160 less three rows, of `h * 4` bytes each.",
        ],
        "Scratch counts against the same limit as the buffers, and grows with the row. "
        "A kernel that fills UB with its own buffers passes every `init_buffer`, and fails later, inside the library.",
        kind="tune",
        budget=[_as_many_as_fit],
        plot="buffers",
        wrong={
            "no room for scratch": {" - 3 * h * 4": ""},
            "the reserved part is counted as room": {"188_160": "196_608"},
            "one row at a time": {"(room - fixed) // (2 * h * 4)": "1"},
        },
        alternative={"188_160 - 3 * h * 4": "asc.Chip().usable_ub_bytes - 12 * h"},
        old_starter={"188_160": "196_608"},
    ),
]
