from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from ascendlab import kernels
from ascendlab.analysis import usage
from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, distinct
from ascendlab.exercises.exercise import Exercise
from ascendlab.launch import Run
from ascendlab.machine.dtypes import Array, bfloat16
from ascendlab.wording import tr


def _reads_twice(run: Run, case: Case) -> str | None:
    read, allowed = usage.of(run.trace).read_bytes, 2 * case.arrays[0].nbytes
    if read <= allowed:
        return None
    return tr("It reads {read:,} bytes, and two passes over x are {allowed:,}.", read=read, allowed=allowed)


def _scores(rng: Generator) -> Iterator[Case]:
    def case(label: str, x: Array, tile: int, cores: int = 1) -> Case:
        y = Output(kernels.softmax.expected(x)["y"])
        return Case(label, x, y, *x.shape, tile, cores=cores, budget=tile > 8)

    for h in (1, 7, 8, 9, 17):
        yield case(tr("a rising row of {h}, in tiles of 8", h=h), np.sort(distinct(rng, 1, h)), 8)
    yield case(
        tr("a row of 24 that falls by 400, in tiles of 8"), -np.sort(distinct(rng, 1, 24, low=-200, high=200)), 8
    )
    yield case(tr("a row of 16 values near -200, in tiles of 8"), distinct(rng, 1, 16) - 200, 8)
    masked = distinct(rng, 1, 20)
    masked[:, :10] = -np.inf
    yield case(tr("a row of 20 whose first 10 are -inf, in tiles of 8"), masked, 8)
    yield case(tr("3 rows of 1,009 values near 100, in tiles of 256"), distinct(rng, 3, 1009) + 100, 256, cores=4)
    yield case(tr("3 rows of 50,021, in tiles of 8,192"), distinct(rng, 3, 50_021), 8192, cores=2)


def _residuals(rng: Generator) -> Iterator[Case]:
    shapes = ((1, 16, 1, 4), (1, 7, 1, 4), (2, 17, 1, 100_000), (3, 9, 4, 4), (31, 1009, 2, 300))
    for rows, h, cores, largest in shapes:
        x, residual = (distinct(rng, rows, h, dtype=bfloat16.numpy, low=-largest, high=largest) for _ in range(2))
        gamma = distinct(rng, h, dtype=bfloat16.numpy)
        x[2:3] = residual[2:3] = 0
        summed = x.astype(np.float64) + residual.astype(np.float64)
        y = kernels.rmsnorm.expected(summed, gamma.astype(np.float64))["y"]
        yield Case(
            f"rows = {rows}, h = {h:,}, abs(x) <= {largest:,}", x, residual, gamma,
            Output(summed, x.dtype), Output(y, x.dtype), rows, h, cores=cores, budget=h > 100,
        )  # fmt: skip


def _tokens(rng: Generator) -> Iterator[Case]:
    """No value is near halfway between two steps, so the order of the roundings cannot fail a right answer."""
    for rows, h, cores in ((1, 1, 1), (1, 7, 1), (3, 33, 4), (2, 2047, 1), (4, 2049, 2), (2, 16_381, 1)):
        q = rng.integers(-100, 101, (rows, h))
        steps = q + rng.uniform(-0.3, 0.3, q.shape)
        for row, place in enumerate((h - 1, 0, h // 2, h // 3)[:rows]):
            q[row, place] = steps[row, place] = 127 if row % 2 else -127
        q[2:3] = steps[2:3] = 0
        x = (steps * rng.uniform(0.01, 3, (rows, 1))).astype(np.float16)
        scales = np.abs(x.astype(np.float64)).max(axis=1) / 127
        yield Case(
            f"rows = {rows}, h = {h:,}", x, Output(q, np.int8, np.full(q.shape, -128, np.int8)), Output(scales),
            rows, h, cores=cores, budget=h > 100,
        )  # fmt: skip


EXERCISES = [
    Exercise(
        "online_softmax",
        "Softmax in two passes",
        """
        Compute the softmax of each row of `x`, and read `x` only twice. The last pass is written. Write the first,
        without `adv`, so that it leaves the row's largest value in `top`, and `np.exp(row - top).sum()` in `total`.
        Masked entries are `-inf`, and may fill whole tiles, but never a whole row.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, my_share, view


        @asc.jit
        def online_softmax(x, y, rows, h, tile):
            first, share = my_share(rows)
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            space = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(inbox, 2, tile * 4)
            pipe.init_buffer(outbox, 2, tile * 4)
            pipe.init_buffer(space, 32 + tile * 4)
            spot, work = space.get(asc.float32), space.get(asc.float32)[8:]
            for row in range(first, first + share):
                x_gm, y_gm = view(x, row * h, h), view(y, row * h, h)
                ### BEGIN SOLUTION
                top, total = -3.4e38, 0.0
                #> top, total = ..., ...  # your starting values here
                ### END SOLUTION
                for done in range(0, h, tile):
                    count = min(tile, h - done)
                    copy_in(inbox, x_gm[done:], 1, count)
                    values = inbox.deque(asc.float32)
                    ### BEGIN SOLUTION
                    asc.reduce_max(spot, values, work, count)
                    new_top = max(top, spot.get_value(0))
                    asc.duplicate(spot, top - new_top, 1)
                    asc.exp(spot, spot, 1)
                    total *= spot.get_value(0)
                    asc.adds(work, values, -new_top, count)
                    asc.exp(work, work, count)
                    asc.reduce_sum(spot, work, work, count)
                    top, total = new_top, total + spot.get_value(0)
                    ### END SOLUTION
                    inbox.free_tensor(values)
                for done in range(0, h, tile):
                    count = min(tile, h - done)
                    copy_in(inbox, x_gm[done:], 1, count)
                    values, result = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                    asc.adds(result, values, -top, count)
                    asc.exp(result, result, count)
                    asc.muls(result, result, 1 / total, count)
                    outbox.enque(result)
                    inbox.free_tensor(values)
                    copy_out(outbox, y_gm[done:], 1, count)
        """,
        _scores,
        [
            "When a tile raises `top`, what is wrong with the `total` so far? And what is `-inf` minus `-inf`?",
            "Multiply the old `total` by `exp(top - new_top)` before you add the tile's own sum. "
            "Start `top` at a very low finite number, such as -3.4e38.",
            "Find `new_top` with `reduce_max` and `max`. Get the factor with `duplicate` and `exp` on one element of "
            "`spot`. Then get the tile's sum with `adds`, `exp` and `reduce_sum`.",
        ],
        "No exponent is ever above 0, so nothing can overflow. The finite start matters when the first tile is all "
        "masked: from `-inf`, the factor would be `exp(-inf + inf)`, which is NaN, and would spoil the whole row.",
        budget=[_reads_twice, rules.on_the_vector_pipe, rules.no_library],
        plot="traffic",
        wrong={
            "the old total is not corrected": {"total *= spot.get_value(0)": ""},
            "the factor is upside down": {"top - new_top": "min(new_top - top, 80)"},
            "the top can fall": {"max(top, spot.get_value(0))": "spot.get_value(0)"},
            "the top starts at zero": {"-3.4e38": "0.0"},
            "the top starts at minus infinity": {"-3.4e38": "-np.inf"},
            "a tile is read a third time": {
                "asc.adds(work, values,": "inbox.free_tensor(values)\n            copy_in(inbox, x_gm[done:], 1, count)"
                "\n            values = inbox.deque(asc.float32)\n            asc.adds(work, values,"
            },
        },
        alternative={"asc.duplicate(spot, top - new_top, 1)": "spot.set_value(0, top - new_top)"},
    ),
    Exercise(
        "add_rms",
        "Add and RmsNorm, fused, in bfloat16",
        """
        A transformer adds each layer's output to a running `residual`, and normalises the sum for the next layer. Do
        both in one pass, without `adv`. All five arrays are bfloat16. For each row:

        ```python
        summed[row] = s = x[row] + residual[row]
        y[row] = s / np.sqrt(np.mean(s**2) + 1e-6) * gamma
        ```

        `load` brings a row into UB as floats. `wide` and `work` each hold a row of floats, `spot` holds 8, and `gammas`
        is loaded already. Finish `store`, which does the opposite of `load`, and write the body of the loop.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, my_share, view


        @asc.jit
        def add_rms(x, residual, gamma, summed, y, rows, h):
            first, share = my_share(rows)
            pitch = asc.ceildiv(h, 8) * 8
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            space = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(inbox, 2, h * 2)
            pipe.init_buffer(outbox, 2, h * 2)
            pipe.init_buffer(space, (3 * pitch + 8) * 4)
            gammas, wide, work, spot = (space.get(asc.float32)[i * pitch :] for i in range(4))

            def load(floats, array, row):
                copy_in(inbox, view(array, row * h, h), 1, h)
                values = inbox.deque(asc.bfloat16)
                asc.cast(floats, values, asc.RoundMode.CAST_NONE, h)
                inbox.free_tensor(values)

            def store(floats, array, row):
                result = outbox.alloc_tensor(asc.bfloat16)
                ### BEGIN SOLUTION
                asc.cast(result, floats, asc.RoundMode.CAST_RINT, h)
                ### END SOLUTION
                outbox.enque(result)
                copy_out(outbox, view(array, row * h, h), 1, h)

            load(gammas, gamma, 0)
            for row in range(first, first + share):
                ### BEGIN SOLUTION
                load(wide, x, row)
                load(work, residual, row)
                asc.add(wide, wide, work, h)
                store(wide, summed, row)
                asc.mul(work, wide, wide, h)
                asc.reduce_sum(spot, work, work, h)
                asc.muls(wide, wide, 1 / (spot.get_value(0) / h + 1e-6) ** 0.5, h)
                asc.mul(wide, wide, gammas, h)
                store(wide, y, row)
                ### END SOLUTION
        """,
        _residuals,
        [
            "After you have stored the sum, where is it still? Does the norm need to load anything?",
            "All arithmetic is in float, and the sum stays in `wide`. A cast from float to bfloat16 must name its "
            "rounding, and `CAST_RINT` rounds to the nearest.",
            "Call `load` twice, then `add`, and `store` the sum. Go on as in lesson 11, with `mul`, `reduce_sum`, "
            "`muls` and `mul`, and `store` the result.",
        ],
        "As two kernels, this would move five rows for each token: the add reads two and writes one, and the norm "
        "reads one and writes one. Fused, it moves four, and needs one launch. The norm also sees the sum before it is "
        "rounded to 8 bits.",
        budget=[rules.one_pass, rules.on_the_vector_pipe, rules.no_library],
        wrong={
            "no rounding mode": {"CAST_RINT": "CAST_NONE"},
            "the sum is not stored": {"store(wide, summed, row)": ""},
            "the norm is of x alone": {
                "asc.add(wide, wide, work, h)": "asc.add(work, wide, work, h)",
                "store(wide, summed": "store(work, summed",
            },
            "no epsilon": {" + 1e-6": ""},
            "gamma is loaded for every row": {"load(wide, x, row)": "load(wide, x, row), load(gammas, gamma, 0)"},
        },
        alternative={"CAST_RINT": "CAST_ROUND"},
    ),
    Exercise(
        "quantise",
        "Per-token int8 in one pass",
        """
        Each row of `x` is one token, in halves. This kernel stores it in int8, with one float to scale it back:

        ```python
        scales[row] = np.abs(x[row]).max() / 127
        q[row] = np.rint(x[row] / scales[row])  # a row of zeros gives zeros
        ```

        It is right, but it reads `x` twice. A row has at most 16,384 elements. Make it read `x` once.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, my_share, view


        @asc.jit
        def quantise(x, q, scales, rows, h):
            first, share = my_share(rows)
            tile = 2048
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            floats, halves = asc.TBuf(asc.TPosition.VECCALC), asc.TBuf(asc.TPosition.VECCALC)
            ### BEGIN SOLUTION
            pipe.init_buffer(inbox, 2, h * 2)
            #> pipe.init_buffer(inbox, 2, tile * 2)
            ### END SOLUTION
            pipe.init_buffer(outbox, 2, tile)
            pipe.init_buffer(floats, 32 + 2 * tile * 4)
            pipe.init_buffer(halves, tile * 2)
            spot, narrow = floats.get(asc.float32), halves.get(asc.half)
            wide, work = spot[8:], spot[8 + tile :]
            for row in range(first, first + share):
                x_gm, q_gm, largest = view(x, row * h, h), view(q, row * h, h), 0.0
                ### BEGIN SOLUTION
                copy_in(inbox, x_gm, 1, h)
                values = inbox.deque(asc.half)
                #>
                ### END SOLUTION
                for done in range(0, h, tile):
                    count = min(tile, h - done)
                    ### BEGIN SOLUTION
                    asc.cast(wide, values[done:], asc.RoundMode.CAST_NONE, count)
                    #> copy_in(inbox, x_gm[done:], 1, count)
                    #> values = inbox.deque(asc.half)
                    #> asc.cast(wide, values, asc.RoundMode.CAST_NONE, count)
                    #> inbox.free_tensor(values)
                    ### END SOLUTION
                    asc.abs(wide, wide, count)
                    asc.reduce_max(spot, wide, work, count)
                    largest = max(largest, spot.get_value(0))
                for done in range(0, h, tile):
                    count = min(tile, h - done)
                    ### BEGIN SOLUTION
                    asc.cast(wide, values[done:], asc.RoundMode.CAST_NONE, count)
                    #> copy_in(inbox, x_gm[done:], 1, count)
                    #> values = inbox.deque(asc.half)
                    #> asc.cast(wide, values, asc.RoundMode.CAST_NONE, count)
                    #> inbox.free_tensor(values)
                    ### END SOLUTION
                    asc.muls(wide, wide, 127 / largest if largest else 0.0, count)
                    asc.cast(narrow, wide, asc.RoundMode.CAST_NONE, count)  # no cast goes from float to int8
                    result = outbox.alloc_tensor(asc.int8)
                    asc.cast(result, narrow, asc.RoundMode.CAST_RINT, count)
                    outbox.enque(result)
                    copy_out(outbox, q_gm[done:], 1, count)
                ### BEGIN SOLUTION
                inbox.free_tensor(values)
                #>
                ### END SOLUTION
                scale = outbox.alloc_tensor(asc.float32)
                asc.duplicate(scale, largest / 127, 1)
                outbox.enque(scale)
                copy_out(outbox, view(scales, row, 1), 1, 1)
        """,
        _tokens,
        [
            "How many bytes is the longest row in halves? How many would all the buffers take, if each held a row?",
            "Only the input must stay whole in UB. The floats are made a tile at a time, and can be made again.",
            "Size `inbox` for a row, and load the row before both loops. Cast from `values[done:]` in each loop, and "
            "free `values` after the second.",
        ],
        "The kernel still goes over the row twice, but the second time is in UB, and costs no traffic. That takes "
        "the bytes moved from 5 to 3 for each element. A running scale, like softmax's running maximum, cannot "
        "help here: what has been rounded and stored cannot be corrected.",
        kind="tune",
        budget=[rules.one_pass, rules.on_the_vector_pipe],
        plot="traffic",
        wrong={
            "every buffer holds a row": {"tile = 2048": "tile = asc.ceildiv(h, 32) * 32"},
            "every tile is the first": {"values[done:]": "values"},
            "the row is never freed": {"inbox.free_tensor(values)": ""},
            "each tile has its own scale": {"max(largest, spot.get_value(0))": "spot.get_value(0)"},
            "the row is loaded again": {
                "            largest = max(largest, spot.get_value(0))": "            largest = max(largest, "
                "spot.get_value(0))\n        inbox.free_tensor(values)\n        copy_in(inbox, x_gm, 1, h)\n"
                "        values = inbox.deque(asc.half)"
            },
        },
        alternative={
            "tile = 2048": "tile = asc.ceildiv(h, 32) * 32",
            "(inbox, 2, h * 2)": "(inbox, 1, h * 2)",
            "32 + 2 * tile * 4": "32 + tile * 4",
            "spot[8 + tile :]": "spot[8:]",
        },
    ),
]
