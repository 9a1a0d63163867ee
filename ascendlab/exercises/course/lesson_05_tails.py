from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, distinct
from ascendlab.exercises.exercise import Exercise
from ascendlab.wording import plural, tr


def _rows(rng: Generator) -> Iterator[Case]:
    for rows, width in ((2, 8), (3, 12), (2, 1), (5, 7), (4, 9), (7, 131)):
        x = distinct(rng, rows, width)
        label = tr("{rows} of {width}", rows=plural(rows, "row"), width=width)
        yield Case(label, x, Output(2 * x), rows, width, budget=width > 100)


def _cubics(rng: Generator) -> Iterator[Case]:
    for n in (64, 104, 8, 136, 1000):
        x = distinct(rng, n)
        yield Case(f"n = {n:,}", x, Output(x * x * x + x * x), n, budget=True)


def _lengths(rng: Generator) -> Iterator[Case]:
    for n, cores in (
        (1, 1),
        (7, 1),
        (8, 2),
        (9, 4),
        (63, 1),
        (65, 1),
        (20, 8),
        (1009, 3),
        (int(rng.integers(3000, 5000)), 8),
    ):
        for dtype in ("float32", "float16"):
            x = distinct(rng, n, dtype=dtype)
            yield Case(f"n = {n:,}, {dtype}", x, Output(np.maximum(x, 0), dtype), n, 64, cores=cores, budget=n > 1000)


_EXACT_STORE = "asc.data_copy_pad(y_gm[row * width :], doubled, exact)"

EXERCISES = [
    Exercise(
        "double_rows",
        "A dropped tail",
        "This should compute `y[:] = 2 * x` for a matrix of `rows` rows of any `width`, a row at a time. Mend it.",
        """
        @asc.jit
        def double_rows(x, y, rows, width):
            x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
            x_gm.set_global_buffer(x, rows * width)
            y_gm.set_global_buffer(y, rows * width)
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            pipe.init_buffer(inbox, 1, width * 4)
            pipe.init_buffer(outbox, 1, width * 4)
            exact = asc.DataCopyExtParams(1, width * 4, 0, 0, 0)
            for row in range(rows):
                values = inbox.alloc_tensor(asc.float32)
                asc.data_copy_pad(values, x_gm[row * width :], exact, asc.DataCopyPadExtParams(asc.float32))
                inbox.enque(values)

                values, doubled = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                asc.muls(doubled, values, 2.0, width)
                outbox.enque(doubled)
                inbox.free_tensor(values)

                doubled = outbox.deque(asc.float32)
                ### BEGIN SOLUTION
                asc.data_copy_pad(y_gm[row * width :], doubled, exact)
                #> asc.data_copy(y_gm[row * width :], doubled, width)
                ### END SOLUTION
                outbox.free_tensor(doubled)
        """,
        _rows,
        [
            "How many whole blocks are there in a row of 12 floats?",
            "`data_copy` drops a partial block, and rounding up would write into the next row. "
            "Only `data_copy_pad` is exact.",
            "On the way out, `data_copy_pad(destination, source, exact)` takes no padding argument.",
        ],
        "Rounding the count up would seem to work, since the next row overwrites the excess. "
        "But nothing orders two stores, "
        "so the excess may land last, and the final row runs past the end of `y`.",
        kind="repair",
        budget=[rules.on_the_vector_pipe],
        wrong={
            "rounded up": {_EXACT_STORE: "asc.data_copy(y_gm[row * width :], doubled, asc.ceildiv(width, 8) * 8)"},
            "rounded down": {_EXACT_STORE: "asc.data_copy(y_gm[row * width :], doubled, width // 8 * 8)"},
            "a length in elements": {"doubled, exact)": "doubled, asc.DataCopyExtParams(1, width, 0, 0, 0))"},
        },
        alternative={"doubled, exact)": "doubled, asc.DataCopyParams(1, width * 4, 0, 0))"},
    ),
    Exercise(
        "cubic",
        "An overrun and a bad slice",
        """
        This should compute `y[:] = x**3 + x**2`, where `n` is a multiple of 8 but not always of the tile. It has
        two mistakes, and the check shows one at a time.
        """,
        """
        @asc.jit
        def cubic(x, y, n):
            x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
            x_gm.set_global_buffer(x, n)
            y_gm.set_global_buffer(y, n)
            tile = 64
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            work = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(inbox, 1, tile * 4)
            pipe.init_buffer(outbox, 1, tile * 4)
            pipe.init_buffer(work, (3 + tile) * 4)
            ### BEGIN SOLUTION
            squared = work.get(asc.float32)[8:]
            #> squared = work.get(asc.float32)[3:]
            ### END SOLUTION
            for done in range(0, n, tile):
                count = min(tile, n - done)
                values = inbox.alloc_tensor(asc.float32)
                asc.data_copy(values, x_gm[done:], count)
                inbox.enque(values)

                values, result = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                asc.mul(squared, values, values, count)
                asc.mul(result, squared, values, count)
                asc.add(result, result, squared, count)
                outbox.enque(result)
                inbox.free_tensor(values)

                result = outbox.deque(asc.float32)
                ### BEGIN SOLUTION
                asc.data_copy(y_gm[done:], result, count)
                #> asc.data_copy(y_gm[done:], result, tile)
                ### END SOLUTION
                outbox.free_tensor(result)
        """,
        _cubics,
        [
            "At which byte of `work` does `squared` start? And how long is the last tile of 104 elements?",
            "A tensor in UB must start on a multiple of 32 bytes. A store must not pass the end of its array, even if "
            "all the numbers that matter are right.",
            "Start `squared` at element 0 or 8, and give the store the same count as the load.",
        ],
        "`work` was rounded up to 72 floats, so there is just room for 64 from element 8. "
        "The long store is the nastier "
        "mistake: `y` comes out right, and some other array is damaged.",
        kind="repair",
        wrong={
            "only the slice is mended": {"result, count)\n        outbox.free": "result, tile)\n        outbox.free"},
            "aligned to 16 bytes": {"[8:]": "[4:]"},
            "aligned to 32 elements": {"[8:]": "[32:]"},
        },
        alternative={"[8:]": "[16:]", "(3 + tile)": "(16 + tile)"},
    ),
    Exercise(
        "relu_any",
        "Any length, on any number of cores",
        """
        Compute `y[:] = np.maximum(x, 0)` for any `n`, in float32 or float16. Give each core `asc.ceildiv(n, cores)`
        elements, as far as they last: the last share may be short, and some cores may get nothing.
        """,
        """
        @asc.jit
        def relu_any(x, y, n, tile):
            size = x.dtype.sizeof()
            x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
            x_gm.set_global_buffer(x, n)
            y_gm.set_global_buffer(y, n)
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            pipe.init_buffer(inbox, 1, tile * size)
            pipe.init_buffer(outbox, 1, tile * size)
            ### BEGIN SOLUTION
            share = asc.ceildiv(n, asc.get_block_num())
            start = asc.get_block_idx() * share
            end = min(start + share, n)
            #> start, end = ..., ...  # this core's elements
            ### END SOLUTION
            for at in range(start, end, tile):
                ### BEGIN SOLUTION
                count = min(tile, end - at)
                exact = asc.DataCopyExtParams(1, count * size, 0, 0, 0)
                #> count, exact = ..., ...  # this tile's elements, and the DataCopyExtParams for them
                ### END SOLUTION
                values = inbox.alloc_tensor(x.dtype)
                asc.data_copy_pad(values, x_gm[at:], exact, asc.DataCopyPadExtParams(x.dtype))
                inbox.enque(values)

                values, result = inbox.deque(x.dtype), outbox.alloc_tensor(x.dtype)
                asc.relu(result, values, count)
                outbox.enque(result)
                inbox.free_tensor(values)

                result = outbox.deque(x.dtype)
                asc.data_copy_pad(y_gm[at:], result, exact)
                outbox.free_tensor(result)
        """,
        _lengths,
        [
            "With 9 elements on 4 cores, the shares have 3. What are `start` and `end` on core 3?",
            "Both levels have a tail: cut the share off at `n`, and each tile at the share's end. If `end <= start`, "
            "the loop simply does not run.",
            "`end = min(start + share, n)` and `count = min(tile, end - at)`. "
            "The second argument of `DataCopyExtParams` is in bytes.",
        ],
        "A share need not start on a block, because only the UB side of a copy must be aligned. "
        "And since `data_copy_pad` "
        "writes only its own bytes, neighbouring cores cannot disturb each other.",
        budget=[rules.on_the_vector_pipe, rules.shared_evenly],
        wrong={
            "a missed tail": {"asc.ceildiv(n, asc.get_block_num())": "n // asc.get_block_num()"},
            "the last share is not cut": {"min(start + share, n)": "start + share"},
            "a tile runs into the next share": {"end - at": "n - at"},
            "always floats": {"count * size": "count * 4"},
            "all the work on one core": {"asc.ceildiv(n, asc.get_block_num())": "n"},
        },
        alternative={
            "asc.get_block_idx() * share": "n * asc.get_block_idx() // asc.get_block_num()",
            "min(start + share, n)": "n * (asc.get_block_idx() + 1) // asc.get_block_num()",
        },
    ),
]
