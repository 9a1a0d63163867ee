from collections.abc import Iterator
from functools import partial
from typing import Any

from numpy.random import Generator

from ascendlab.analysis import usage
from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, distinct
from ascendlab.exercises.course.common import UB_LIMITS, whole_number
from ascendlab.exercises.exercise import Exercise
from ascendlab.language import api as asc
from ascendlab.launch import Run, jit
from ascendlab.wording import plural, tr


def _products(rng: Generator) -> Iterator[Case]:
    for n, tile in ((8, 8), (32, 16), (168, 24), (4096, 512), (65_536, 8192)):
        x, y = distinct(rng, n), distinct(rng, n)
        yield Case(f"n = {n:,}, tile = {tile:,}", x, y, Output(x * y), n, tile, budget=True)


@jit
def fill_buffers(buffers: int, tile: int, size: int) -> None:
    """Gives each buffer a tile, and copies one into the last, which takes whole blocks."""
    pipe, tiles = asc.TPipe(), asc.TQue(asc.TPosition.VECIN, 1)
    pipe.init_buffer(tiles, buffers, tile * size)
    tensor = tiles.alloc_tensor(asc.half if size == 2 else asc.float32)
    asc.data_copy(tensor, tensor, tile)
    tiles.free_tensor(tensor)


def _try_tile(buffers: int, size: int, tile: Any) -> Run:
    return fill_buffers[1](buffers, whole_number(tile, tr("The tile")), size)


def _layouts(rng: Generator) -> Iterator[Case]:
    for buffers, size in ((2, 4), (3, 2), (6, 4), (5, 4), (7, 2), (11, 4), (int(rng.integers(9, 16)), 4)):
        label = tr("{buffers} of {size}-byte elements", buffers=plural(buffers, "buffer"), size=size)
        yield Case(label, buffers, size, budget=True, then=partial(_try_tile, buffers, size))


def _fills_ub(run: Run, case: Case) -> str | None:
    used, usable = usage.of(run.trace).ub_bytes, UB_LIMITS[0]
    if any(0 <= limit - used < 32 * case.args[0] for limit in UB_LIMITS):
        return None
    if used > usable:
        return tr("The buffers take {used:,} bytes, and a kernel may use {usable:,}.", used=used, usable=usable)
    return tr("{left:,} bytes of UB are left, so a longer tile would fit.", left=usable - used)


EXERCISES = [
    Exercise(
        "multiply",
        "Loop over tiles",
        "Compute `z[:] = x * y`, one tile at a time. `n` is a multiple of `tile`, and `tile` of 8. "
        "Fill in the loop's copies.",
        """
        @asc.jit
        def multiply(x, y, z, n, tile):
            x_gm, y_gm, z_gm = asc.GlobalTensor(), asc.GlobalTensor(), asc.GlobalTensor()
            x_gm.set_global_buffer(x, n)
            y_gm.set_global_buffer(y, n)
            z_gm.set_global_buffer(z, n)
            pipe = asc.TPipe()
            in_x, in_y = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECIN, 1)
            out_z = asc.TQue(asc.TPosition.VECOUT, 1)
            pipe.init_buffer(in_x, 1, tile * 4)
            pipe.init_buffer(in_y, 1, tile * 4)
            pipe.init_buffer(out_z, 1, tile * 4)
            for i in range(n // tile):
                left, right = in_x.alloc_tensor(asc.float32), in_y.alloc_tensor(asc.float32)
                ### BEGIN SOLUTION
                asc.data_copy(left, x_gm[i * tile :], tile)
                asc.data_copy(right, y_gm[i * tile :], tile)
                #> ...  # load tile i of x and of y
                ### END SOLUTION
                in_x.enque(left)
                in_y.enque(right)

                left, right = in_x.deque(asc.float32), in_y.deque(asc.float32)
                product = out_z.alloc_tensor(asc.float32)
                asc.mul(product, left, right, tile)
                out_z.enque(product)
                in_x.free_tensor(left)
                in_y.free_tensor(right)

                product = out_z.deque(asc.float32)
                ### BEGIN SOLUTION
                asc.data_copy(z_gm[i * tile :], product, tile)
                #> ...  # store tile i of z
                ### END SOLUTION
                out_z.free_tensor(product)
        """,
        _products,
        [
            "Where in `x` does tile 2 begin? And where in its buffer?",
            "The GM side of a copy moves on by one tile each turn. "
            "The UB side always starts at the front of the buffer.",
            "All three copies have the form `data_copy(left, x_gm[start:], tile)`, with `start = i * tile`.",
        ],
        "An offset that is forgotten on the way in breaks no rule: every tile just gets the first tile's answer. Only "
        "inputs that differ from tile to tile can show it.",
        budget=[rules.on_the_vector_pipe],
        wrong={
            "a missing tile offset": {"y_gm[i * tile :]": "y_gm"},
            "the tile's number as its offset": {"[i * tile :]": "[i:]"},
            "an offset on the UB side too": {"product, tile)": "product[i * tile :], tile)"},
        },
        alternative={"for i in range(n // tile)": "for start in range(0, n, tile)", "[i * tile :]": "[start]"},
    ),
    Exercise(
        "largest_tile",
        "The largest tile that fits",
        """
        A kernel has `buffers` buffers in all, each holding one tile of elements of `size` bytes. Return the most
        elements that a tile can have. A kernel may use 188,160 bytes of UB, and a tile must be a whole number of
        32-byte blocks. This is host code: an ordinary Python function.
        """,
        """
        def largest_tile(buffers, size):
            ### BEGIN SOLUTION
            blocks = 188_160 // buffers // 32
            return blocks * 32 // size
            #> return 256
            ### END SOLUTION
        """,
        _layouts,
        [
            "How many bytes can each buffer have? How many whole blocks is that?",
            "`init_buffer` rounds each size up to 32 bytes, "
            "so round down to whole blocks before you turn bytes into elements.",
            "`blocks = 188_160 // buffers // 32`, and then blocks to bytes to elements.",
        ],
        "Eleven buffers could have 17,105 bytes each, which is 4,276 floats. But that is not whole blocks, "
        "and eleven times the rounded size is more than 188,160. The answer is 4,272.",
        kind="tune",
        budget=[_fills_ub],
        plot="buffers",
        wrong={
            "not whole blocks": {"blocks * 32 // size": "188_160 // buffers // size"},
            "bytes for elements": {"blocks * 32 // size": "blocks * 32"},
            "part of the reserved UB": {"188_160": "192_000"},
            "always floats": {"// size": "// 4"},
        },
        alternative={
            "blocks * 32 // size": "max(t for t in range(0, 10**5, 32 // size) if buffers * t * size <= 188_160)"
        },
    ),
]
