from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from ascendlab import kernels
from ascendlab.analysis import usage
from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, Wrong, distinct
from ascendlab.exercises.course.common import right, whole_numbers
from ascendlab.exercises.exercise import Exercise
from ascendlab.kernels.stages import copy_in, copy_out, view
from ascendlab.language import api as asc
from ascendlab.launch import Run, jit
from ascendlab.wording import tr


@jit
def copy_shares(x: asc.GlobalAddress, y: asc.GlobalAddress, lengths: list[int]) -> None:
    start, length = sum(lengths[: asc.get_block_idx()]), lengths[asc.get_block_idx()]
    if length:
        tiles = asc.TQueBind(asc.TPosition.VECIN, asc.TPosition.VECOUT, 1)
        asc.TPipe().init_buffer(tiles, 1, length * 4)
        copy_in(tiles, view(x, start, length), 1, length)
        copy_out(tiles, view(y, start, length), 1, length)


def _try_split(n: int, cores: int, shares: Any) -> Run:
    lengths = whole_numbers(shares, tr("the lengths of the shares"), cores)
    x = np.arange(n, dtype=np.float32)
    run = right(copy_shares[cores](x, np.full(n, np.nan, np.float32), lengths), y=x)
    if ragged := [length for length in lengths if length % 8]:
        raise Wrong(tr("A share of {length} floats is not a whole number of blocks.", length=ragged[0]), run)
    return run


def _splits(rng: Generator) -> Iterator[Case]:
    for n, cores in ((32, 4), (8, 3), (80, 3), (120, 8), (8 * int(rng.integers(100, 200)), 7), (16_376, 40)):
        yield Case(f"n = {n:,}, cores = {cores}", n, cores, budget=True, then=partial(_try_split, n, cores))


def _balanced(run: Run, case: Case) -> str | None:
    lengths = [moved // 8 for moved in usage.of(run.trace).core_bytes]
    if max(lengths) - min(lengths) <= 8:
        return None
    return tr(
        "The longest share has {longest:,} floats and the shortest {shortest:,}: they may differ by one block.",
        longest=max(lengths),
        shortest=min(lengths),
    )


def _negatives(rng: Generator) -> Iterator[Case]:
    for n, share in ((64, 32), (80, 32), (9, 8), (1009, 128)):
        x = distinct(rng, n)
        yield Case(f"n = {n:,}, share = {share}", x, Output(-x), n, share, cores=-(-n // share), budget=n > 1000)


def _gradients(rng: Generator) -> Iterator[Case]:
    for n, cores, note in (
        (1, 1, ""),
        (8, 1, "origin"),
        (8, 1, "huge"),
        (8, 1, "tiny"),
        (9, 4, ""),
        (255, 1, "origin"),
        (257, 1, ""),
        (3001, 3, "origin"),
    ):
        scale = np.float32({"huge": 1e19, "tiny": 1e-30}.get(note, 1))
        x, y, g = (
            distinct(rng, n) * scale,
            distinct(rng, n) * scale,
            distinct(rng, n, low=1) * np.float32(1e20 if note == "huge" else 1),
        )
        if note == "origin":
            x[::3] = y[::2] = 0
        z = np.hypot(x, y)
        label = {
            "": f"n = {n:,}",
            "origin": tr("n = {n:,}, with points at the origin and on the axes", n=n),
            "huge": tr("n = {n:,}, with huge values", n=n),
            "tiny": tr("n = {n:,}, with tiny values", n=n),
        }[note]
        yield Case(
            label,
            x,
            y,
            z,
            g,
            *map(Output, kernels.hypot_grad.expected(x, y, z, g).values()),
            n,
            cores=cores,
            budget=n > 1000,
        )


_SELECT = "            asc.select(result, keep, result, 0.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, count)\n"

EXERCISES = [
    Exercise(
        "even_split",
        "Former and tail cores",
        """
        Return a list with the length of each core's share of `n` floats, where `n` is a multiple of 8. Every share must
        be whole blocks, and no two may differ by more than one block. The starter gives all that is left over to the
        last core.
        """,
        """
        def even_split(n, cores):
            blocks = n // 8
            ### BEGIN SOLUTION
            each, spare = divmod(blocks, cores)
            return [8 * (each + 1) if core < spare else 8 * each for core in range(cores)]
            #> each = blocks // cores
            #> return [8 * each] * (cores - 1) + [n - 8 * each * (cores - 1)]
            ### END SOLUTION
        """,
        _splits,
        [
            "Deal 15 blocks to 8 cores as you would deal cards. How many cores get two?",
            "`blocks % cores` cores get one block more than `blocks // cores`.",
            "`each, spare = divmod(blocks, cores)`, "
            "then a list in which the first `spare` entries are one block longer.",
        ],
        "The launch ends when its busiest core does. With 15 blocks on 8 cores, the starter's last core has 8 blocks "
        "and the even split's busiest has 2.",
        kind="tune",
        budget=[_balanced],
        plot="load",
        banned=["tiling"],
        wrong={
            "the spare blocks are dropped": {"core < spare": "False"},
            "every share is rounded up": {"core < spare": "spare"},
            "elements are dealt, not blocks": {
                "divmod(blocks, cores)": "divmod(n, cores)",
                "8 * (each + 1)": "each + 1",
                "8 * each": "each",
            },
        },
        alternative={"core < spare": "core >= cores - spare"},
    ),
    Exercise(
        "negate",
        "The last core's start",
        "This should compute `y[:] = -x`. Every core takes `share` elements, "
        "except that the last takes what is left. Mend it.",
        """
        from ascendlab.kernels.stages import copy_in, copy_out, view


        @asc.jit
        def negate(x, y, n, share):
            core = asc.get_block_idx()
            ### BEGIN SOLUTION
            start = core * share
            length = min(share, n - start)
            #> length = min(share, n - core * share)
            #> start = core * length
            ### END SOLUTION
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            pipe.init_buffer(inbox, 1, share * 4)
            pipe.init_buffer(outbox, 1, share * 4)
            copy_in(inbox, view(x, start, length), 1, length)
            values, result = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
            asc.muls(result, values, -1.0, length)
            outbox.enque(result)
            inbox.free_tensor(values)
            copy_out(outbox, view(y, start, length), 1, length)
        """,
        _negatives,
        [
            "In the picture, where does the last core start, and where should it?",
            "A core's start is the total length of the shares before it. Its own length has nothing to do with it.",
            "Compute `start` from `share`, not from `length`.",
        ],
        "The shortened length moved the last core back into its neighbour's share. "
        "Both wrote the same right values there, "
        "so the only visible damage was the gap at the end.",
        kind="repair",
        budget=[rules.shared_evenly],
        wrong={
            "the last share is not shortened": {"min(share, n - start)": "share"},
            "the last core steps back to fit": {"start = core * share": "start = min(core * share, n - share)"},
            "the last core is left out": {"min(share, n - start)": "share if start + share <= n else 0"},
        },
        alternative={"min(share, n - start)": "n - start if core == asc.get_block_num() - 1 else share"},
    ),
    Exercise(
        "hypot_gradient",
        "Four inputs, two outputs, and the origin",
        """
        Compute `x_grad[:] = np.where(z == 0, 0, x / z * g)`, and `y_grad` likewise. The values may be as large as 1e20
        or as small as 1e-30. The copies are written. `keep` has room for one bit per element of a tile.
        `asc.div(dst, src0, src1, count)` divides.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, my_elements, view


        @asc.jit
        def hypot_gradient(x, y, z, g, x_grad, y_grad, n):
            start, share = my_elements(n, 8)
            tile = 256
            pipe = asc.TPipe()
            inboxes = [asc.TQue(asc.TPosition.VECIN, 1) for _ in range(4)]
            outboxes = [asc.TQue(asc.TPosition.VECOUT, 1) for _ in range(2)]
            bits = asc.TBuf(asc.TPosition.VECCALC)
            for queue in inboxes + outboxes:
                pipe.init_buffer(queue, 2, tile * 4)
            pipe.init_buffer(bits, tile // 8)
            keep = bits.get(asc.uint8)
            for at in range(start, start + share, tile):
                count = min(tile, start + share - at)
                for queue, array in zip(inboxes, (x, y, z, g)):
                    copy_in(queue, view(array, at, count), 1, count)
                xs, ys, zs, gs = (queue.deque(asc.float32) for queue in inboxes)
                x_grads, y_grads = (queue.alloc_tensor(asc.float32) for queue in outboxes)
                ### BEGIN SOLUTION
                asc.compare_scalar(keep, zs, 0.0, asc.CMPMODE.NE, tile)
                for result, side in ((x_grads, xs), (y_grads, ys)):
                    asc.div(result, side, zs, count)
                    asc.mul(result, result, gs, count)
                    asc.select(result, keep, result, 0.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, count)
                ### END SOLUTION
                for queue, tensor in zip(inboxes, (xs, ys, zs, gs)):
                    queue.free_tensor(tensor)
                for queue, tensor, array in zip(outboxes, (x_grads, y_grads), (x_grad, y_grad)):
                    queue.enque(tensor)
                    copy_out(queue, view(array, at, count), 1, count)
        """,
        _gradients,
        [
            "What is 0 / 0? And which of `x / z` and `x * g` can overflow?",
            "Divide first, since `x / z` is at most 1. Then replace the lanes where `z` is 0. `compare_scalar` needs a "
            "count that is a multiple of 64, such as the whole tile.",
            "One `compare_scalar(keep, zs, 0.0, asc.CMPMODE.NE, tile)`, then for each output `div`, "
            "`mul` and `select`.",
        ],
        "The NaN is still computed, and `select` throws it away. "
        "Comparing the whole tile reads undefined lanes on a tail, "
        "which is harmless because their bits are never used. Four inputs of two buffers take all eight event ids.",
        budget=[rules.on_the_vector_pipe],
        wrong={
            "x is tested in place of z": {"(keep, zs,": "(keep, xs,"},
            "NaN at the origin": {_SELECT: ""},
            "multiply first": {
                "asc.div(result, side, zs": "asc.mul(result, side, gs",
                "asc.mul(result, result, gs": "asc.div(result, result, zs",
            },
            "a small number added to z": {
                _SELECT: "",
                "asc.compare_scalar(keep, zs, 0.0, asc.CMPMODE.NE, tile)": "asc.adds(zs, zs, 1e-12, count)",
            },
            "a partial repeat is compared": {"CMPMODE.NE, tile": "CMPMODE.NE, count"},
            "a ninth input buffer": {"init_buffer(queue, 2,": "init_buffer(queue, 3,"},
        },
        alternative={
            _SELECT: "",
            "asc.compare_scalar(keep, zs, 0.0, asc.CMPMODE.NE, tile)": "asc.maxs(zs, zs, 1e-45, count)",
        },
    ),
]
