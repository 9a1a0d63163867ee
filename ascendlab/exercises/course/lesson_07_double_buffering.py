from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, distinct
from ascendlab.exercises.course.common import UB_LIMITS, Revised, right, whole_numbers
from ascendlab.exercises.exercise import Exercise
from ascendlab.kernels.stages import copy_in, copy_out, view
from ascendlab.language import api as asc
from ascendlab.launch import Run, jit
from ascendlab.machine.dtypes import Array
from ascendlab.wording import tr


@jit
def tanh(x: asc.GlobalAddress, y: asc.GlobalAddress, n: int, tile: int, buffers: int) -> None:
    pipe, scratch = asc.TPipe(), asc.TBuf(asc.TPosition.VECCALC)
    inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(inbox, buffers, tile * 4)
    pipe.init_buffer(outbox, buffers, tile * 4)
    pipe.init_buffer(scratch, tile * 4)
    for done in range(0, n, tile):
        count = min(tile, n - done)
        copy_in(inbox, view(x, done, count), 1, count)
        values, result = inbox.deque(x.dtype), outbox.alloc_tensor(x.dtype)
        asc.adv.tanh(result, values, count, scratch.get(asc.uint8))
        outbox.enque(result)
        inbox.free_tensor(values)
        copy_out(outbox, view(y, done, count), 1, count)


def _run_tanh(x: Array, tile: int, buffers: int) -> Run:
    return tanh[1](x, np.full_like(x, np.nan), len(x), tile, buffers)


def _try_tuning(x: Array, choice: Any) -> Run:
    return right(_run_tanh(x, *whole_numbers(choice, "(tile, buffers)", 2, least=1)), y=np.tanh(x))


def _tunings(rng: Generator) -> Iterator[Case]:
    for n in (8192, 65_536, 262_144):
        yield Case(f"n = {n:,}", n, budget=True, then=partial(_try_tuning, distinct(rng, n)))


def _beats_one_buffer(run: Run, case: Case) -> str | None:
    x = np.zeros(case.args[0], np.float32)
    single = max(_run_tanh(x, limit // 12, 1).timing.core_us for limit in UB_LIMITS)
    ratio = run.timing.core_us / single
    if ratio <= 1.25:
        return None
    return tr(
        "It takes an estimated {ratio:.1f} times as long as one buffer of the largest tile: the tiles are too small.",
        ratio=ratio,
    )


def _sinhs(rng: Generator) -> Iterator[Case]:
    for n, cores in ((1, 1), (7, 1), (9, 4), (2047, 1), (2049, 1), (40_009, 2)):
        x = distinct(rng, n, low=0.5) * rng.choice([-1, 1], n).astype(np.float32)
        yield Case(f"n = {n:,}", x, Output(np.sinh(x)), n, cores=cores, budget=n > 10_000)


EXERCISES = [
    Revised(
        "choose_tiling",
        "Reach an overlap within UB",
        """
        A tanh kernel handles `n` floats on one core. It has an input queue and an output queue of `buffers` buffers
        each, and one more tile of scratch. Return `(tile, buffers)` so that it fits in the 188,160 usable bytes of UB,
        and copying and computing overlap by at least 60%. Tiny tiles do not count: it may take at most 1.25 times as
        long as with one buffer of the largest tile. `n` is 8,192 or more, and no one tile suits every `n`: a pipeline
        needs about four tiles to fill.
        """,
        """
        def choose_tiling(n):
            ### BEGIN SOLUTION
            largest = 188_160 // (5 * 4) // 32 * 32
            return min(n // 4, largest), 2
            #> return 15_680, 1
            ### END SOLUTION
        """,
        _tunings,
        [
            "With two buffers a queue, "
            "how many tiles must fit in UB? And how much can overlap if the array is only two tiles long?",
            "The first load and the last store have nothing to hide behind. A core needs several tiles, "
            "each as large as it can be.",
            "Two buffers, and `min(n // 4, largest)`, where five tiles of `largest` floats fit in 188,160 bytes.",
        ],
        "The tile is squeezed from both sides. UB limits it on a long array. "
        "On a short one the pipeline must have enough "
        "tiles to fill, but each tile pays for starting every instruction again.",
        kind="tune",
        budget=[rules.overlaps(0.6), _beats_one_buffer],
        plot="timeline",
        wrong={
            "two buffers of the old tile": {"min(n // 4, largest)": "15_680"},
            "always the largest tile": {"min(n // 4, largest)": "largest"},
            "one tile for all lengths": {"min(n // 4, largest)": "4096"},
            "tiny tiles": {"min(n // 4, largest)": "512"},
            "one buffer": {"largest), 2": "largest), 1"},
        },
        alternative={"min(n // 4, largest), 2": "min(n // 4, 6144), 2 if n < 20_000 else 3"},
        old_starter={"15_680": "16_384"},
    ),
    Exercise(
        "fused_sinh",
        "Sinh in one pass",
        """
        Compute `y[:] = (np.exp(x) - np.exp(-x)) / 2` from basic instructions (`exp`, `muls`, `sub`), reading `x` once
        and writing `y` once, with copying and computing overlapped by at least 50%. Give the buffers their sizes, and
        write the compute stage.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, my_elements, view


        @asc.jit
        def fused_sinh(x, y, n):
            start, share = my_elements(n, 8)
            tile = 2048
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            ### BEGIN SOLUTION
            work = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(inbox, 2, tile * 4)
            pipe.init_buffer(outbox, 2, tile * 4)
            pipe.init_buffer(work, tile * 4)
            falling = work.get(asc.float32)
            #> ...  # the queues' buffers, and a TBuf if you want one
            ### END SOLUTION
            for at in range(start, start + share, tile):
                count = min(tile, start + share - at)
                copy_in(inbox, view(x, at, count), 1, count)
                values, result = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                ### BEGIN SOLUTION
                asc.muls(falling, values, -1.0, count)
                asc.exp(falling, falling, count)
                asc.exp(result, values, count)
                asc.sub(result, result, falling, count)
                asc.muls(result, result, 0.5, count)
                #> ...  # result = sinh(values)
                ### END SOLUTION
                outbox.enque(result)
                inbox.free_tensor(values)
                copy_out(outbox, view(y, at, count), 1, count)
        """,
        _sinhs,
        [
            "You need `exp(x)` and `exp(-x)` at the same time. Where can the second one live?",
            "A value that only V touches belongs in a `TBuf`, which needs one buffer however many the queues have.",
            "Two buffers for each queue. Then `muls` by -1, `exp`, `exp`, `sub`, and `muls` by 0.5.",
        ],
        "NumPy would make five passes over memory for this formula. Here the five instructions work on a tile while it "
        "is in UB, and the next tile's load hides behind them.",
        budget=[rules.on_the_vector_pipe, rules.no_library, rules.one_pass, rules.overlaps(0.5)],
        plot="timeline",
        wrong={
            "single buffers": {"box, 2,": "box, 1,"},
            "the input is overwritten too soon": {
                "asc.muls(falling, values, -1.0, count)": "falling = values\n        asc.muls(falling, "
                "values, -1.0, count)"
            },
            "scratch sized in elements": {"(work, tile * 4)": "(work, tile)"},
            "the library does it": {"asc.muls(result, result, 0.5, count)": "asc.adv.sinh(result, values, count)"},
        },
        alternative={
            "asc.muls(falling, values, -1.0, count)": "asc.exp(result, values, "
            "count)\n        falling = values\n        asc.muls(falling, "
            "values, -1.0, count)",
            "        asc.exp(result, values, count)\n        asc.sub": "        asc.sub",
        },
    ),
]
