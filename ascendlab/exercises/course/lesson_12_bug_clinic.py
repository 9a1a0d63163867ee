from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, distinct
from ascendlab.exercises.exercise import Exercise
from ascendlab.wording import plural, tr


def _picks(rng: Generator) -> Iterator[Case]:
    for count in (1, 5, 12):
        table, indexes = distinct(rng, 20, 16), rng.permutation(20)[:count].astype(np.int32)
        yield Case(f"count = {count}", table, indexes, Output(table[indexes]), count)


def _shifted(rng: Generator) -> Iterator[Case]:
    for rows in (1, 2, 5):
        x = distinct(rng, rows, 64)
        yield Case(plural(rows, "row"), x, Output(x - x.max(axis=1, keepdims=True)), rows, budget=True)


def _energies(rng: Generator) -> Iterator[Case]:
    for rows in (1, 2, 5):
        x = distinct(rng, rows, 128, dtype=np.float16)
        yield Case(plural(rows, "row"), x, Output((x.astype(float) ** 2).sum(axis=0)), rows, budget=True)


def _softmaxes(rng: Generator) -> Iterator[Case]:
    for rows, width, cores, centre in (
        (1, 1, 1, 0),
        (1, 8, 1, 0),
        (2, 7, 1, 0),
        (3, 9, 1, -200),
        (3, 65, 8, 200),
        (7, 211, 3, 0),
        (2, 8192, 1, 0),
        (26, 2053, 2, 0),
    ):
        x, lengths = (
            distinct(rng, rows, width) + np.float32(centre),
            rng.integers(width // 2 + 1, width + 1, rows, np.int32),
        )
        lengths[0], lengths[1:2] = width, 1
        x[np.arange(width) >= lengths[:, None]] += 300
        kept = np.where(np.arange(width) < lengths[:, None], x.astype(float), -np.inf)
        powers = np.exp(kept - kept.max(axis=1, keepdims=True))
        y = Output(powers / powers.sum(axis=1, keepdims=True))
        label = tr("{rows} of {width:,}, values near {centre}", rows=plural(rows, "row"), width=width, centre=centre)
        yield Case(label, x, lengths, y, rows, width, cores=cores, budget=rows > 20)


_V_S = "".join(f"        asc.{call}_flag(asc.HardEvent.V_S, reduced)\n" for call in ("set", "wait"))
_BARRIER = "asc.pipe_barrier(asc.PipeID.PIPE_V)"
_PREFETCH = "        if row + 1 < end:\n            load(row + 1)\n"

EXERCISES = [
    Exercise(
        "first_patient",
        "The first patient",
        "This should look up rows of 16 floats: `y[:] = table[indexes]`, for `count` indexes into a table of 20 rows.",
        """
        from ascendlab.kernels.stages import copy_in, copy_out, view


        @asc.jit
        def first_patient(table, indexes, y, count):
            index_gm = asc.GlobalTensor()
            ### BEGIN SOLUTION
            index_gm.set_global_buffer(indexes, count)
            #> index_gm.set_global_buffer(indexes)
            ### END SOLUTION
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            pipe.init_buffer(inbox, 2, 16 * 4)
            pipe.init_buffer(outbox, 2, 16 * 4)
            for i in range(index_gm.get_size()):
                copy_in(inbox, view(table, index_gm.get_value(i) * 16, 16), 1, 16)
                row, result = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                asc.data_copy(result, row, 16)
                outbox.enque(result)
                inbox.free_tensor(row)
                copy_out(outbox, view(y, i * 16, 16), 1, 16)
        """,
        _picks,
        [
            "How could a kernel know how long an array is?",
            "A kernel receives only an address. `get_size` returns what `set_global_buffer` was told.",
            "Give `set_global_buffer` the count, or loop over `count` directly.",
        ],
        "Nothing was wrong on the line that the report named: the cause was five lines earlier. A report says where a "
        "mistake first matters, and its message leads back to where it was made.",
        kind="repair",
        wrong={
            "a size in bytes": {"(indexes, count)": "(indexes, count * 4)"},
            "the size of one test": {"(indexes, count)": "(indexes, 5)"},
            "the size of the table": {"(indexes, count)": "(indexes, 20)"},
        },
        alternative={"(indexes, count)": "(indexes)", "index_gm.get_size()": "count"},
    ),
    Exercise(
        "second_patient",
        "The second patient",
        "This should compute `y[:] = x - x.max(axis=1, keepdims=True)` for rows of 64. It is built, and checked, "
        "with auto-sync off.",
        """
        from ascendlab.kernels.stages import copy_in, copy_out, view


        @asc.jit(auto_sync=False)
        def second_patient(x, y, rows):
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            space = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(inbox, 2, 64 * 4)
            pipe.init_buffer(outbox, 2, 64 * 4)
            pipe.init_buffer(space, 64)
            best, work = space.get(asc.float32), space.get(asc.float32)[8:]
            for row in range(rows):
                copy_in(inbox, view(x, row * 64, 64), 1, 64)
                values, result = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                asc.reduce_max(best, values, work, 64)
                ### BEGIN SOLUTION
                reduced = pipe.fetch_event_id(asc.HardEvent.V_S)
                asc.set_flag(asc.HardEvent.V_S, reduced)
                asc.wait_flag(asc.HardEvent.V_S, reduced)
                #> asc.pipe_barrier(asc.PipeID.PIPE_V)
                ### END SOLUTION
                asc.adds(result, values, -best.get_value(0), 64)
                outbox.enque(result)
                inbox.free_tensor(values)
                copy_out(outbox, view(y, row * 64, 64), 1, 64)
        """,
        _shifted,
        [
            "Which pipe runs `get_value`? Which pipe does the barrier hold back?",
            "A barrier on V only makes V wait for V. To make another pipe wait, use a flag.",
            "Replace the barrier with a pair of `HardEvent.V_S`, whose id comes from `pipe.fetch_event_id`.",
        ],
        "S issues `reduce_max` and goes straight on, so it could read the previous row's maximum. "
        "The numbers here were "
        "right only because the model runs one instruction at a time.",
        kind="repair",
        auto_sync=False,
        budget=[rules.no_full_barrier],
        plot="timeline",
        wrong={
            "the flag goes the wrong way": {"V_S": "S_V"},
            "S waits for the load only": {"V_S": "MTE2_S"},
            "two barriers": {_V_S: f"        {_BARRIER}\n" * 2},
            "auto-sync is switched back on": {_V_S: "", "(auto_sync=False)": ""},
        },
        alternative={
            "fetch_event_id": "alloc_event_id",
            "        asc.adds(": "        pipe.release_event_id(reduced, asc.HardEvent.V_S)\n        asc.adds(",
        },
    ),
    Exercise(
        "third_patient",
        "The third patient",
        """
        This should compute `y[:] = (x**2).sum(axis=0)` in float32, for rows of 128 halves. `mul_add_dst(d, a, b, n)` is
        `d += a * b`. Auto-sync is off here too.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, view


        @asc.jit(auto_sync=False)
        def third_patient(x, y, rows):
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            space = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(inbox, 2, 128 * 2)
            pipe.init_buffer(outbox, 1, 128 * 4)
            pipe.init_buffer(space, 128 * 4)
            wide, total = space.get(asc.float32), outbox.alloc_tensor(asc.float32)
            asc.duplicate(total, 0.0, 128)
            for row in range(rows):
                copy_in(inbox, view(x, row * 128, 128), 1, 128)
                values = inbox.deque(asc.half)
                ### BEGIN SOLUTION
                asc.cast(wide, values, asc.RoundMode.CAST_NONE, 128)
                asc.pipe_barrier(asc.PipeID.PIPE_V)
                asc.mul_add_dst(total, wide, wide, 128)
                asc.pipe_barrier(asc.PipeID.PIPE_V)
                #> asc.cast(wide, values, asc.RoundMode.CAST_NONE, 128)
                #> asc.mul_add_dst(total, wide, wide, 128)
                ### END SOLUTION
                inbox.free_tensor(values)
            outbox.enque(total)
            copy_out(outbox, view(y, 0, 128), 1, 128)
        """,
        _energies,
        [
            "Both instructions run on V. Does the second start after the first has finished, "
            "or only after it has started?",
            "With auto-sync off, a vector instruction that uses or overwrites what an earlier one touches needs a V "
            "barrier between them.",
            "One `pipe_barrier(asc.PipeID.PIPE_V)` after the cast, and one before the next row's cast.",
        ],
        "There are two hazards. `mul_add_dst` reads what the cast writes, and the next row's cast overwrites what "
        "`mul_add_dst` reads. The second appears only with two rows.",
        kind="repair",
        auto_sync=False,
        budget=[rules.no_full_barrier],
        plot="timeline",
        wrong={
            "one barrier": {f"        {_BARRIER}\n        inbox": "        inbox"},
            "barriers on the wrong pipe": {"PIPE_V": "PIPE_MTE2"},
            "full barriers": {"PIPE_V": "PIPE_ALL"},
        },
        alternative={
            f"        {_BARRIER}\n        inbox": "        inbox",
            "asc.cast(": f"{_BARRIER}\n        asc.cast(",
        },
    ),
    Exercise(
        "masked_softmax",
        "Masked softmax",
        """
        `x` has any number of rows, of any `width` up to 8,192. Only the first `lengths[row]` columns of a row count,
        and that is at least 1. For each row, with `n = lengths[row]`:

        ```python
        e = np.exp(x[row, :n] - x[row, :n].max())
        y[row, :n] = e / e.sum()
        y[row, n:] = 0
        ```

        Share the rows among the cores, pass over GM once, and overlap copying with computing by at least 30%. When it
        passes, draw its timeline and say why each stall is there.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, my_share, view


        @asc.jit
        def masked_softmax(x, lengths, y, rows, width):
            length_gm = view(lengths, 0, rows)  # length_gm.get_value(row) is a row's length
            ### BEGIN SOLUTION
            first, share = my_share(rows)
            end = first + share
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 2), asc.TQue(asc.TPosition.VECOUT, 1)
            space = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(inbox, 2, width * 4)
            pipe.init_buffer(outbox, 2, width * 4)
            pipe.init_buffer(space, 32 + 1024)
            found, work = space.get(asc.float32), space.get(asc.float32)[8:]

            def load(row):
                n = length_gm.get_value(row)
                copy_in(inbox, view(x, row * width, n), 1, n)

            if share > 0:
                load(first)
            for row in range(first, end):
                if row + 1 < end:
                    load(row + 1)
                n = length_gm.get_value(row)
                values, result = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                asc.duplicate(result, 0.0, width)
                asc.reduce_max(found, values, work, n)
                asc.adds(result, values, -found.get_value(0), n)
                asc.exp(result, result, n)
                asc.reduce_sum(found, result, work, n)
                asc.muls(result, result, 1 / found.get_value(0), n)
                outbox.enque(result)
                inbox.free_tensor(values)
                copy_out(outbox, view(y, row * width, width), 1, width)
            ### END SOLUTION
        """,
        _softmaxes,
        [
            "Start from `normalise` in this lesson. Which counts become `n`, and which stay `width`?",
            "Fill the result with zeros first, since a tensor cannot start at an arbitrary column. "
            "Then work on its first `n` "
            "elements. `reduce_max` needs a work tensor of 2 floats for every 64 elements.",
            "Load the next row, then `duplicate`, `reduce_max`, `adds`, `exp`, `reduce_sum`, `muls`, "
            "and store `width` elements.",
        ],
        "Subtracting the maximum keeps `exp` from overflowing, "
        "and counting `n` keeps masked columns out of both reductions. "
        "S stalls at each `get_value`, so a load that is issued after them starts late. "
        "Issuing it first lets it run during the arithmetic.",
        budget=[rules.on_the_vector_pipe, rules.shared_evenly, rules.one_pass, rules.overlaps(0.3)],
        plot="timeline",
        wrong={
            "the maximum is not subtracted": {"-found.get_value(0)": "0.0"},
            "masked columns are never written": {"        asc.duplicate(result, 0.0, width)\n": ""},
            "the padding is summed": {
                "exp(result, result, n)": "exp(result, result, asc.ceildiv(n, 8) * 8)",
                "result, work, n)": "result, work, asc.ceildiv(n, 8) * 8)",
            },
            "all the work on one core": {"my_share(rows)": "0, 0 if asc.get_block_idx() else rows"},
            "no load ahead": {_PREFETCH: "        load(row)\n", "    if share > 0:\n        load(first)\n": ""},
        },
        alternative={"        n = length_gm.get_value(row)\n        copy_in": "        n = width\n        copy_in"},
    ),
]
