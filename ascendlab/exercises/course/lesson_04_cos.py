from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from ascendlab import kernels
from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, Wrong, distinct
from ascendlab.exercises.course.common import whole_numbers
from ascendlab.exercises.exercise import Exercise
from ascendlab.machine import intervals
from ascendlab.wording import sentences, tr


def _cosines(rng: Generator) -> Iterator[Case]:
    for n, tile, cores in ((8, 8, 1), (64, 8, 8), (96, 16, 3), (1536, 64, 8), (16_384, 512, 8)):
        x = distinct(rng, n, low=-10, high=10)
        yield Case(f"n = {n:,}, tile = {tile}", x, Output(np.cos(x)), n, tile, cores=cores, budget=True)


def _judge_missed(n: int, cores: int, claimed: Any) -> None:
    run = kernels.cos.run_original(np.zeros(n, np.float32), cores=cores)
    missed = set(np.flatnonzero(np.isnan(run.outputs["y"])).tolist())
    named = set(whole_numbers(claimed, tr("the indexes")))
    if missed != named:
        element = intervals.slices("y", intervals.of_indexes(np.array([min(missed - named or named - missed)])))
        if missed - named:
            fault = tr("{element} is missed, and is not in your list.", element=element)
        else:
            fault = tr("{element} is in your list, and is not missed.", element=element)
        raise Wrong(sentences(fault, tr("The run misses {count}.", count=len(missed))), run)


def _lengths(rng: Generator) -> Iterator[Case]:
    for n, cores in ((64, 2), (65, 2), (68, 2), (263, 4), (1024 + int(rng.integers(9, 128)), 8), (16_400, 8)):
        yield Case(f"n = {n:,}, cores = {cores}", n, cores, then=partial(_judge_missed, n, cores))


EXERCISES = [
    Exercise(
        "cos_on_cores",
        "Cos on many cores",
        """
        Compute `y[:] = np.cos(x)`, with an equal share on each core. The check launches it on 8 cores and on other
        numbers. `n` is always a multiple of `tile` times the number of cores.
        """,
        """
        @asc.jit
        def cos_on_cores(x, y, n, tile):
            x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
            ### BEGIN SOLUTION
            share = n // asc.get_block_num()
            start = asc.get_block_idx() * share
            x_gm.set_global_buffer(x + start, share)
            y_gm.set_global_buffer(y + start, share)
            #> share = ...  # and point x_gm and y_gm at this core's share
            ### END SOLUTION
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            pipe.init_buffer(inbox, 1, tile * 4)
            pipe.init_buffer(outbox, 1, tile * 4)
            for done in range(0, share, tile):
                angles = inbox.alloc_tensor(asc.float32)
                asc.data_copy(angles, x_gm[done:], tile)
                inbox.enque(angles)

                angles, cosines = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                ### BEGIN SOLUTION
                asc.adv.cos(cosines, angles, tile)
                #> ...  # the cosines of this tile
                ### END SOLUTION
                outbox.enque(cosines)
                inbox.free_tensor(angles)

                cosines = outbox.deque(asc.float32)
                asc.data_copy(y_gm[done:], cosines, tile)
                outbox.free_tensor(cosines)
        """,
        _cosines,
        [
            "Every core runs the same code on the same arguments. What is the one thing that differs between them?",
            "Core `asc.get_block_idx()` of `asc.get_block_num()` starts that many shares into the arrays.",
            "`share = n // ...`, `start = ... * share`, then `set_global_buffer(x + start, "
            "share)` for both arrays. The "
            "library call is `asc.adv.cos(dst, src, count)`.",
        ],
        "Once the two global tensors start at this core's share, the loop is the one from the last lesson and need not "
        "know that there are other cores.",
        budget=[rules.on_the_vector_pipe, rules.shared_evenly],
        wrong={
            "every core does everything": {"n // asc.get_block_num()": "n", "asc.get_block_idx() * share": "0"},
            "all the work on one core": {"n // asc.get_block_num()": "0 if asc.get_block_idx() else n"},
            "always 8 cores": {"asc.get_block_num()": "8"},
            "only the input is offset": {"y + start": "y"},
            "NumPy in place of the library": {
                "asc.adv.cos(cosines, angles, tile)": "for i in range(tile):\n            cosines.set_value(i, "
                "np.cos(angles.get_value(i)))"
            },
        },
        alternative={"asc.get_block_idx() * share": "n - (asc.get_block_idx() + 1) * share"},
    ),
    Exercise(
        "missed_outputs",
        "What the vendor's split misses",
        """
        Return the indexes of `y` that the vendor's kernel never writes, for `n` elements on `cores` cores. Work them
        out from its two divisions, without running it. At `n = 16_400` on 8 cores there are 16.
        """,
        """
        def missed_outputs(n, cores):
            share = n // cores
            tiles = 2 * cores
            tile = share // tiles
            ### BEGIN SOLUTION
            in_shares = [core * share + i for core in range(cores) for i in range(tiles * tile, share)]
            return in_shares + list(range(cores * share, n))
            #> return []
            ### END SOLUTION
        """,
        _lengths,
        [
            "There are two divisions, and each can leave a remainder. Where in `y` does each remainder lie?",
            "A core writes the first `tiles * tile` elements of its share. "
            "The shares cover the first `cores * share` elements.",
            "For each core, the indexes from `core * share + tiles * tile` up to `(core + 1) * share`. "
            "Then those from `cores * share` up to `n`.",
        ],
        "The second division leaves a gap at the end of every share, and the first leaves one at the end of the array. "
        "At 16,400 only the second has a remainder, so a test at that one length would miss the other.",
        kind="tune",
        banned=["kernels", "run_original"],
        wrong={
            "only the end of the array": {"in_shares + ": ""},
            "only the ends of the shares": {" + list(range(cores * share, n))": ""},
            "all of them at the end": {"in_shares + list(range(cores * share, n))": "range(cores * tiles * tile, n)"},
        },
        alternative={
            "in_shares + list(range(cores * share, n))": "[i for i in range(n) if i >= cores * share or i % share "
            ">= tiles * tile]"
        },
    ),
]
