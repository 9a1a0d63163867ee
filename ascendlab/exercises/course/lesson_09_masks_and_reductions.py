from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, distinct
from ascendlab.exercises.exercise import Exercise
from ascendlab.wording import later, plural, tr


def _maxima(rng: Generator) -> Iterator[Case]:
    for rows, pitch, width in ((1, 64, 64), (2, 96, 64), (3, 8, 5), (9, 40, 33), (100, 72, 64)):
        x = distinct(rng, rows, pitch, high=-1) + rng.permutation(rows)[:, None].astype(np.float32) % 3 * -3
        x[:, width:] = 9
        label = tr("{rows} of {pitch}, width = {width}", rows=plural(rows, "row"), pitch=pitch, width=width)
        yield Case(label, x, Output(x[:, :width].max(axis=1)), rows, pitch, width, budget=rows > 50)


def _totals(rng: Generator) -> Iterator[Case]:
    for n, cores in ((1, 1), (9, 1), (16, 2), (9, 4), (513, 1), (5003, 8)):
        x = distinct(rng, n, low=0.5)
        yield Case(
            f"n = {n:,}",
            x,
            Output([x.sum(dtype=float)], start=np.zeros(1, np.float32)),
            n,
            cores=cores,
            budget=n > 1000,
        )


_ATOMIC = (
    "    asc.set_atomic_add(asc.float32)\n    copy_out(outbox, view(total, 0, 1), 1, 1)\n    asc.set_atomic_none()"
)

EXERCISES = [
    Exercise(
        "row_maxima",
        "Row maxima",
        """
        `x` has `rows` rows of `pitch` floats. Compute `y[:] = x[:, :width].max(axis=1)` with a single instruction.
        `pitch` is a multiple of 8, `width` is at most 64, and there are at most 255 rows. `whole_reduce_max` has the
        arguments of `whole_reduce_sum` and one more: pass `asc.ReduceOrder.ORDER_ONLY_VALUE` last, or each maximum is
        followed by its index.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, view


        @asc.jit
        def row_maxima(x, y, rows, pitch, width):
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            pipe.init_buffer(inbox, 1, rows * pitch * 4)
            pipe.init_buffer(outbox, 1, rows * 4)
            copy_in(inbox, view(x, 0, rows * pitch), 1, rows * pitch)
            matrix, best = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
            ### BEGIN SOLUTION
            asc.whole_reduce_max(best, matrix, width, rows, 1, 1, pitch // 8, asc.ReduceOrder.ORDER_ONLY_VALUE)
            ### END SOLUTION
            outbox.enque(best)
            inbox.free_tensor(matrix)
            copy_out(outbox, view(y, 0, rows), 1, rows)
        """,
        _maxima,
        [
            "If each repeat is to take one row, how many blocks lie between the starts of two repeats?",
            "The mask is the number of columns, the repeats are the rows, "
            "and the source's repeat stride is a row in blocks.",
            "`whole_reduce_max(best, matrix, mask, repeats, 1, 1, stride, order)`, with a stride of `pitch // 8`.",
        ],
        "A row of 96 floats is 12 blocks. Counting it in whole repeats first, as `96 // 64 * 8`, gives 8, "
        "and the second "
        "repeat then reads the end of one row and the start of the next.",
        budget=[rules.on_the_vector_pipe, rules.at_most(1, later("reductions"), "whole_reduce_max", "reduce_max")],
        plot="lanes",
        wrong={
            "a stride in whole repeats": {"pitch // 8": "pitch // 64 * 8"},
            "a stride in elements": {"pitch // 8": "pitch"},
            "no mask": {"matrix, width,": "matrix, min(pitch, 64),"},
            "values and indexes": {", asc.ReduceOrder.ORDER_ONLY_VALUE": ""},
        },
        alternative={"matrix, width,": "matrix, [2**width - 1, 0],"},
    ),
    Exercise(
        "grand_total",
        "A sum across cores",
        """
        Compute `total[0] = x.sum()` on many cores. `total` starts at 0. Each core has summed its share into `mine[0]`:
        get those sums into `total`.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, my_elements, view


        @asc.jit
        def grand_total(x, total, n):
            start, share = my_elements(n, 8)
            tile = 512
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            space = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(inbox, 2, tile * 4)
            pipe.init_buffer(outbox, 1, 32)
            pipe.init_buffer(space, tile * 4)
            partial = space.get(asc.float32)
            asc.duplicate(partial, 0.0, tile)
            for at in range(start, start + share, tile):
                count = min(tile, start + share - at)
                copy_in(inbox, view(x, at, count), 1, count)
                values = inbox.deque(asc.float32)
                asc.add(partial, partial, values, count)
                inbox.free_tensor(values)
            mine = outbox.alloc_tensor(asc.float32)
            asc.reduce_sum(mine, partial, partial, tile)
            outbox.enque(mine)
            ### BEGIN SOLUTION
            asc.set_atomic_add(asc.float32)
            copy_out(outbox, view(total, 0, 1), 1, 1)
            asc.set_atomic_none()
            ### END SOLUTION
        """,
        _totals,
        [
            "All cores write the same element. What kind of write lets them do that in any order?",
            "After `asc.set_atomic_add(dtype)`, a copy to GM adds to what is there. "
            "The mode stays on until you turn it off.",
            "`set_atomic_add`, a `copy_out` of exactly one element, and `set_atomic_none`.",
        ],
        "Reading `total`, adding and writing it back would be a race, "
        "since two cores could read the same old value. The "
        "atomic copy does all three as one step. The order of the cores is not fixed, so on a chip the last bits of "
        "the sum can differ from run to run.",
        budget=[rules.shared_evenly],
        wrong={
            "a plain store": {"    asc.set_atomic_add(asc.float32)\n": ""},
            "the mode is left on": {"\n    asc.set_atomic_none()": ""},
            "read, add and write on the scalar pipe": {
                _ATOMIC: "    mine, out = outbox.deque(asc.float32), view(total, 0, 1)\n"
                "    out.set_value(0, out.get_value(0) + mine.get_value(0))\n    outbox.free_tensor(mine)"
            },
            "a whole block is added": {"view(total, 0, 1), 1, 1)": "view(total, 0, 8), 1, 8)"},
        },
        alternative={
            _ATOMIC: "    mine, out = outbox.deque(asc.float32), view(total, 0, 1)\n"
            "    for turn in range(asc.get_block_num()):\n"
            "        if turn == asc.get_block_idx():\n"
            "            out.set_value(0, out.get_value(0) + mine.get_value(0))\n"
            "            asc.data_cache_clean_and_invalid(asc.CacheLine.SINGLE_CACHE_LINE, out)\n"
            "        asc.sync_all()\n"
            "    outbox.free_tensor(mine)"
        },
    ),
]
