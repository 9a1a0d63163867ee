from collections.abc import Iterator
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.random import Generator

from ascendlab import kernels, tiling
from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, Wrong, distinct
from ascendlab.exercises.course.common import UB_LIMITS, whole_number, whole_numbers
from ascendlab.exercises.exercise import Exercise
from ascendlab.language import api as asc
from ascendlab.launch import Run, jit
from ascendlab.wording import plural, tr


@jit
def norm_in_ub(rows: int, h: int, size: int, t: tiling.RmsNormTiling, scratch_bytes: int) -> None:
    """The call alone, on a tile of ones, for a picture of its passes."""
    pipe, tile, weights, scratch = asc.TPipe(), asc.TBuf(), asc.TBuf(), asc.TBuf()
    for buffer, nbytes in ((tile, rows * h * size), (weights, h * size), (scratch, scratch_bytes)):
        pipe.init_buffer(buffer, nbytes)
    x, gamma = (buffer.get(asc.half if size == 2 else asc.float32) for buffer in (tile, weights))
    asc.duplicate(x, 1.0, rows * h)
    asc.duplicate(gamma, 1.0, h)
    asc.adv.rmsnorm(x, x, gamma, 1e-6, t, scratch.get(asc.uint8))


def _run(rows: int, h: int, size: int, scratch: int) -> Run:
    return norm_in_ub[1](rows, h, size, tiling.rmsnorm((1, rows, h), (1, rows, h), scratch, size), scratch)


def _judge_scratch(limits: list[int], rows: int, h: int, size: int, fixed: int, given: Any) -> None:
    """`limits` are those that the answer has kept to in every case so far."""
    least, most = tiling.rmsnorm_tmp_size((1, rows, h), size)
    answers = {limit: min(most, limit - fixed) if fixed + least <= limit else None for limit in limits}
    if isinstance(given, Integral | None):
        limits[:] = [limit for limit in limits if answers[limit] == given] or limits
    room = limits[0] - fixed
    if room < least and given is not None:
        raise Wrong(
            tr(
                "It returns {given!r:.40}, but the buffers leave {room:,} bytes, "
                "which is not enough for one row. Return None.",
                given=given,
                room=max(room, 0),
            )
        )
    if room >= least and (scratch := whole_number(given, tr("The scratch size"), 0)) != min(most, room):
        if scratch > room:
            fault = tr("It returns {scratch:,} bytes, which is more than UB has left.", scratch=scratch)
        elif scratch > most:
            fault = tr("It returns {scratch:,} bytes, which is more than one pass can use.", scratch=scratch)
        else:
            fault = tr("It returns {scratch:,} bytes, which is less than it could use.", scratch=scratch)
        raise Wrong(fault, _run(rows, h, size, scratch) if least <= scratch <= 150_000 else None)


def _budgets(rng: Generator) -> Iterator[Case]:
    some, limits = int(rng.integers(17, 24)), list(UB_LIMITS)
    for rows, h, size, fixed in (
        (8, 16, 4, 4096), (3, 16, 4, 4096), (some, 64, 2, 8192), (64, 64, 4, 180_000), (4, 1024, 4, 184_032),
        (4, 1024, 2, 184_032), (4, 1024, 4, 184_064), (4, 1024, 4, 192_480), (4, 1024, 4, 192_512),
        (1, 25_000, 4, 200_000),
    ):  # fmt: skip
        label = f"rows = {rows}, h = {h:,}, size = {size}, fixed_bytes = {fixed:,}"
        yield Case(label, rows, h, size, fixed, then=partial(_judge_scratch, limits, rows, h, size, fixed))


def _judge_passes(rows: int, h: int, size: int, scratch: int, given: Any) -> None:
    t = tiling.rmsnorm((1, rows, h), (1, rows, h), scratch, size)
    numbers = whole_numbers(given, tr("(rows per pass, main passes, tail rows)"), 3)
    if numbers != [t.main_bs_length, t.loop_round, t.tail_bs_length]:
        fault = tr("It returns {numbers}. The picture shows what the library does.", numbers=tuple(numbers))
        raise Wrong(fault, _run(rows, h, size, scratch))


def _plans(rng: Generator) -> Iterator[Case]:
    for rows, h, size, scratch in (
        (4, 16, 4, 96), (4, 16, 4, 4096), (64, 16, 4, 1024), (64, 16, 4, 612), (64, 16, 2, 1024), (600, 8, 4, 32_768),
        (int(rng.integers(50, 99)), 48, 2, 32 * int(rng.integers(50, 300))),
    ):  # fmt: skip
        label = f"rows = {rows}, h = {h}, size = {size}, scratch_bytes = {scratch:,}"
        yield Case(label, rows, h, size, scratch, then=partial(_judge_passes, rows, h, size, scratch))


def _halves(rng: Generator) -> Iterator[Case]:
    for rows, h, cores, centre in ((1, 16, 1, 0), (1, 7, 1, 0), (2, 16, 1, 300), (3, 17, 4, 0), (13, 1009, 3, 300)):
        x, gamma = (
            distinct(rng, rows, h, dtype=np.float16, low=centre - 4, high=centre + 4),
            distinct(rng, h, dtype=np.float16),
        )
        x[2:3] = 0
        y = Output(kernels.rmsnorm.expected(x, gamma)["y"], np.float16)
        label = tr("{rows} of {h:,}, values near {centre}", rows=plural(rows, "row"), h=h, centre=centre)
        yield Case(label, x, gamma, y, rows, h, cores=cores, budget=h > 100)


_BANNED = ["tiling", "rmsnorm", "rmsnorm_tmp_size"]
_NONE = "asc.RoundMode.CAST_NONE"

EXERCISES = [
    Exercise(
        "scratch_to_give",
        "The least and the most scratch",
        """
        A kernel's own buffers take `fixed_bytes` of the 188,160 usable bytes of UB. It calls `adv.rmsnorm` on `rows`
        rows of `h` elements of `size` bytes. Return the bytes of scratch to give it: the most that it can use, or all
        that is left if that is less. Return `None` if even the least does not fit. Use the formulas above, not
        `ascendlab.tiling`.
        """,
        """
        def scratch_to_give(rows, h, size, fixed_bytes):
            ### BEGIN SOLUTION
            copies = 2 if size == 2 else 1
            per_block = 32 // size
            least = 4 * (copies * h + 8)
            most = 4 * (copies * rows * h + asc.ceildiv(rows, per_block) * per_block)
            if fixed_bytes + least > 188_160:
                return None
            return min(most, 188_160 - fixed_bytes)
            ### END SOLUTION
        """,
        _budgets,
        [
            "What should happen when `fixed_bytes` is itself more than the limit?",
            "Scratch always holds floats, of 4 bytes. Half needs two float copies of each row. "
            "Test for room before you subtract.",
            "Compute `least` and `most`. If `fixed_bytes + least` exceeds 188,160, return `None`; "
            "else the smaller of `most` and what is left.",
        ],
        "In Python, 188,160 - 200,000 is -11,840, which is plainly wrong. Host tiling in C++ uses unsigned numbers, "
        "where the same "
        "subtraction gives 4,294,955,456 bytes of room. Comparing sums, as here, is safe in both.",
        kind="tune",
        plot="passes",
        banned=_BANNED,
        wrong={
            "half is taken to need less": {"2 if size == 2 else 1": "1"},
            "no check for room": {"fixed_bytes + least > 188_160": "False"},
            "the row sums are forgotten": {" + asc.ceildiv(rows, per_block) * per_block": ""},
            "an exact fit is refused": {"least > 188_160": "least >= 188_160"},
        },
        alternative={"fixed_bytes + least > 188_160": "188_160 - fixed_bytes < least"},
    ),
    Exercise(
        "plan_passes",
        "Main and tail passes",
        """
        Return `(rows_per_pass, main_passes, tail_rows)` as the host tiling computes them in general mode. The scratch
        always holds at least one row.
        """,
        """
        def plan_passes(rows, h, size, scratch_bytes):
            ### BEGIN SOLUTION
            row_floats = h * (2 if size == 2 else 1)
            per_pass = min(rows, 255)
            while 4 * (per_pass * row_floats + asc.ceildiv(per_pass, 8) * 8) > scratch_bytes:
                per_pass -= 1
            return per_pass, rows // per_pass, rows % per_pass
            #> return 1, rows, 0
            ### END SOLUTION
        """,
        _plans,
        [
            "How many floats of scratch does a pass of `r` rows need? What else limits `r`?",
            "`r` rows need `r * h` floats, twice that for half, and `r` more rounded up to 8. `r` is at most `rows`, "
            "and at most 255.",
            "Start from `min(rows, 255)` and count down until it fits. Then divide `rows` by it.",
        ],
        "The limit of 255 is the largest number of repeats in one instruction: "
        "the row sums take one repeat per row. Beyond "
        "that, more scratch buys nothing.",
        kind="tune",
        plot="passes",
        banned=_BANNED,
        wrong={
            "no limit of 255": {"min(rows, 255)": "rows"},
            "the row sums are forgotten": {" + asc.ceildiv(per_pass, 8) * 8": ""},
            "the sums are not rounded up": {"asc.ceildiv(per_pass, 8) * 8": "per_pass"},
            "the tail counts as a main pass": {"rows // per_pass": "asc.ceildiv(rows, per_pass)"},
        },
        alternative={"per_pass, rows // per_pass, rows % per_pass": "[per_pass, *divmod(rows, per_pass)]"},
    ),
    Exercise(
        "rms_half",
        "RmsNorm in half, summed in float",
        """
        `x`, `gamma` and `y` are float16. Compute `y[:] = x / np.sqrt(np.mean(x**2) + 1e-6) * gamma` for each row,
        without `adv`. Values may be near 300. `wide` and `work` each hold a row of floats, and `gammas` is in floats
        already.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, my_share, view


        @asc.jit
        def rms_half(x, gamma, y, rows, h):
            first, share = my_share(rows)
            pitch = asc.ceildiv(h, 8) * 8
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            space = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(inbox, 2, h * 2)
            pipe.init_buffer(outbox, 2, h * 2)
            pipe.init_buffer(space, (3 * pitch + 8) * 4)
            gammas, wide, work, total = (space.get(asc.float32)[i * pitch :] for i in range(4))
            copy_in(inbox, view(gamma, 0, h), 1, h)
            values = inbox.deque(asc.half)
            asc.cast(gammas, values, asc.RoundMode.CAST_NONE, h)
            inbox.free_tensor(values)
            for row in range(first, first + share):
                copy_in(inbox, view(x, row * h, h), 1, h)
                values, result = inbox.deque(asc.half), outbox.alloc_tensor(asc.half)
                ### BEGIN SOLUTION
                asc.cast(wide, values, asc.RoundMode.CAST_NONE, h)
                asc.mul(work, wide, wide, h)
                asc.reduce_sum(total, work, work, h)
                asc.muls(wide, wide, 1 / (total.get_value(0) / h + 1e-6) ** 0.5, h)
                asc.mul(wide, wide, gammas, h)
                asc.cast(result, wide, asc.RoundMode.CAST_NONE, h)
                ### END SOLUTION
                outbox.enque(result)
                inbox.free_tensor(values)
                copy_out(outbox, view(y, row * h, h), 1, h)
        """,
        _halves,
        [
            "The largest half is 65,504. What is 300 squared?",
            "Cast to float before you square, stay in float, and cast back once at the end.",
            "`cast`, `mul`, `reduce_sum`, `muls` by the reciprocal root, `mul` by `gammas`, `cast`.",
        ],
        "Half is for storage and traffic, and float is for arithmetic. "
        "That is why the library's scratch for half is twice "
        "that for float: it holds the float copy as well as the squares.",
        budget=[rules.on_the_vector_pipe, rules.no_library],
        wrong={
            "squared in half": {
                "asc.mul(work, wide, wide, h)": "asc.mul(result, values, values, h)\n        asc.cast(work, "
                f"result, {_NONE}, h)"
            },
            "no epsilon": {" + 1e-6": ""},
            "mixed types": {"asc.mul(wide, wide, gammas, h)": "asc.mul(result, wide, gammas, h)"},
        },
        alternative={f"asc.cast(result, wide, {_NONE}": "asc.cast(result, wide, asc.RoundMode.CAST_ROUND"},
    ),
]
