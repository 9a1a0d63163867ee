from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, distinct
from ascendlab.exercises.course.common import Revised
from ascendlab.exercises.exercise import Exercise
from ascendlab.wording import later, plural, tr


def _scalings(rng: Generator) -> Iterator[Case]:
    for n, cores in ((1, 1), (9, 4), (255, 1), (257, 1), (3001, 3)):
        x, alpha = distinct(rng, n), round(rng.uniform(1.5, 3), 2)
        yield Case(f"n = {n:,}", Output(alpha * x, start=x), alpha, n, cores=cores, budget=n > 1000)


def _rectified(rng: Generator) -> Iterator[Case]:
    for n in (64, 128, 448):
        x = distinct(rng, n)
        yield Case(f"n = {n}", x, Output(np.maximum(x, 0)), n, budget=True)


def _columns(rng: Generator) -> Iterator[Case]:
    for rows in (1, 2, 6):
        x = distinct(rng, rows, 2048)
        label = tr("{rows} of 2,048", rows=plural(rows, "row"))
        yield Case(label, Output(3 * x, start=x), Output(3 * x.mean(axis=0)), 3.0, rows, budget=True)


def _fetch(event: str, name: str) -> str:
    return f"        {name} = pipe.fetch_event_id(asc.HardEvent.{event})\n"


def _pair(event: str, name: str) -> str:
    calls = (f"        asc.{call}_flag(asc.HardEvent.{event}, {name})\n" for call in ("set", "wait"))
    return _fetch(event, name) + "".join(calls)


_LAST_PAIR = "    order(asc.HardEvent.V_MTE3)\n    asc.data_copy(view(means"

EXERCISES = [
    Exercise(
        "scale_in_place",
        "Scale in place, with flags",
        """
        Compute `x[:] *= alpha` for any `n`, in a single TBuf that all three pipes use in turn. Order them with flags:
        no queue, and no `PIPE_ALL`. Fetch each flag's id from `pipe`.
        """,
        """
        from ascendlab.kernels.stages import my_elements, view


        @asc.jit
        def scale_in_place(x, alpha, n):
            start, share = my_elements(n, 8)
            tile = 256
            pipe = asc.TPipe()
            space = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(space, tile * 4)
            values = space.get(asc.float32)
            for at in range(start, start + share, tile):
                count = min(tile, start + share - at)
                exact = asc.DataCopyExtParams(1, count * 4, 0, 0, 0)
                asc.data_copy_pad(values, view(x, at, count), exact, asc.DataCopyPadExtParams(asc.float32))
                ### BEGIN SOLUTION
                loaded = pipe.fetch_event_id(asc.HardEvent.MTE2_V)
                asc.set_flag(asc.HardEvent.MTE2_V, loaded)
                asc.wait_flag(asc.HardEvent.MTE2_V, loaded)
                asc.muls(values, values, alpha, count)
                computed = pipe.fetch_event_id(asc.HardEvent.V_MTE3)
                asc.set_flag(asc.HardEvent.V_MTE3, computed)
                asc.wait_flag(asc.HardEvent.V_MTE3, computed)
                asc.data_copy_pad(view(x, at, count), values, exact)
                stored = pipe.fetch_event_id(asc.HardEvent.MTE3_MTE2)
                asc.set_flag(asc.HardEvent.MTE3_MTE2, stored)
                asc.wait_flag(asc.HardEvent.MTE3_MTE2, stored)
                #> ...  # scale the tile, store it, and make the buffer safe for the next one
                ### END SOLUTION
        """,
        _scalings,
        [
            "The buffer goes round a ring of three pipes. Which pipe has it last, and which needs it next?",
            "Each hand-over from pipe A to pipe B needs `set_flag` and `wait_flag` of `HardEvent.A_B`, "
            "with the id that `pipe.fetch_event_id` gives for that event.",
            "A pair of MTE2_V, `muls`, a pair of V_MTE3, the store, and a pair of MTE3_MTE2.",
        ],
        "Here MTE3_MTE2 is really needed, "
        "because the next load overwrites the very buffer that the store reads. The vendor's "
        "kernel has the same pair, but its loads and stores use different buffers.",
        budget=[rules.on_the_vector_pipe, rules.no_full_barrier, rules.at_most(0, later("enque calls"), "enque")],
        plot="timeline",
        wrong={
            "no flag going back": {"MTE3_MTE2": "V_S"},
            "the wrong pipe is awaited": {"MTE3_MTE2": "V_MTE2"},
            "an event the wrong way round": {"HardEvent.MTE2_V": "HardEvent.V_MTE2"},
            "a full barrier": {_pair("V_MTE3", "computed"): "        asc.pipe_barrier(asc.PipeID.PIPE_ALL)\n"},
        },
        alternative={"MTE3_MTE2": "MTE3_S"},
    ),
    Revised(
        "rectify",
        "Flags going back",
        "This should compute `y[:] = np.maximum(x, 0)` in tiles of 64. It is right for one tile. Mend it with flags.",
        """
        from ascendlab.kernels.stages import view


        @asc.jit
        def rectify(x, y, n):
            pipe = asc.TPipe()
            x_space, y_space = asc.TBuf(asc.TPosition.VECCALC), asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(x_space, 64 * 4)
            pipe.init_buffer(y_space, 64 * 4)
            values, result = x_space.get(asc.float32), y_space.get(asc.float32)
            for at in range(0, n, 64):
                asc.data_copy(values, view(x, at, 64), 64)
                loaded = pipe.fetch_event_id(asc.HardEvent.MTE2_V)
                asc.set_flag(asc.HardEvent.MTE2_V, loaded)
                asc.wait_flag(asc.HardEvent.MTE2_V, loaded)
                asc.relu(result, values, 64)
                computed = pipe.fetch_event_id(asc.HardEvent.V_MTE3)
                asc.set_flag(asc.HardEvent.V_MTE3, computed)
                asc.wait_flag(asc.HardEvent.V_MTE3, computed)
                asc.data_copy(view(y, at, 64), result, 64)
                ### BEGIN SOLUTION
                consumed = pipe.fetch_event_id(asc.HardEvent.V_MTE2)
                asc.set_flag(asc.HardEvent.V_MTE2, consumed)
                asc.wait_flag(asc.HardEvent.V_MTE2, consumed)
                stored = pipe.fetch_event_id(asc.HardEvent.MTE3_V)
                asc.set_flag(asc.HardEvent.MTE3_V, stored)
                asc.wait_flag(asc.HardEvent.MTE3_V, stored)
                #>
                ### END SOLUTION
        """,
        _rectified,
        [
            "The flags say when each buffer is full. What says when it is empty again?",
            "Before a pipe overwrites a buffer, it must wait for the pipe that last read it.",
            "At the end of the loop, a pair of V_MTE2 for `values` and a pair of MTE3_V for `result`.",
        ],
        "These are the two flags that `free_tensor` and `alloc_tensor` handle in a queue. "
        "One pair of MTE3_MTE2 is safe "
        "too, but slower: the next load would wait for the store, and not just for `relu`.",
        kind="repair",
        budget=[rules.no_full_barrier],
        plot="timeline",
        wrong={
            "only the input is protected": {"MTE3_V": "V_S"},
            "only the output is protected": {_pair("V_MTE2", "consumed"): ""},
            "sets without waits": {"        asc.wait_flag(asc.HardEvent.V_MTE2, consumed)\n": ""},
        },
        alternative={_pair("V_MTE2", "consumed"): "", "MTE3_V": "MTE3_MTE2"},
        old_starter={_fetch("MTE2_V", "loaded"): "", _fetch("V_MTE3", "computed"): "", "loaded": "0", "computed": "0"},
    ),
    Exercise(
        "scale_and_average",
        "Drop the needless flags",
        """
        This scales the rows of `x` in place, and writes the mean of the scaled rows. It is right, but its author
        trusted nothing. Remove every `order` call that is not needed. Exactly one must stay.
        """,
        """
        from ascendlab.kernels.stages import copy_in, copy_out, view


        @asc.jit
        def scale_and_average(x, means, alpha, rows):
            def order(event):
                event_id = pipe.fetch_event_id(event)
                asc.set_flag(event, event_id)
                asc.wait_flag(event, event_id)

            width = 2048
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            space = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(inbox, 2, width * 4)
            pipe.init_buffer(outbox, 2, width * 4)
            pipe.init_buffer(space, width * 4)
            total = space.get(asc.float32)
            asc.duplicate(total, 0.0, width)
            for row in range(rows):
                copy_in(inbox, view(x, row * width, width), 1, width)
                ### BEGIN SOLUTION
                #> order(asc.HardEvent.MTE2_V)
                ### END SOLUTION
                values, scaled = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                asc.muls(scaled, values, alpha, width)
                asc.add(total, total, scaled, width)
                outbox.enque(scaled)
                inbox.free_tensor(values)
                ### BEGIN SOLUTION
                #> order(asc.HardEvent.V_MTE3)
                ### END SOLUTION
                copy_out(outbox, view(x, row * width, width), 1, width)
                ### BEGIN SOLUTION
                #> order(asc.HardEvent.MTE3_MTE2)
                ### END SOLUTION
            asc.muls(total, total, 1 / rows, width)
            order(asc.HardEvent.V_MTE3)
            asc.data_copy(view(means, 0, width), total, width)
        """,
        _columns,
        [
            "Which buffer belongs to no queue, and which two pipes touch it?",
            "A queue's four calls order everything that happens to its own buffers. A TBuf orders nothing.",
            "Delete the three calls in the loop, and keep the one before the last copy.",
        ],
        "The first two pairs repeat what `enque` and `deque` do. "
        "The third makes each load wait for the store before it, "
        "though they share neither a buffer nor a row. Only `total` passes from V to MTE3 with no queue.",
        kind="tune",
        budget=[rules.at_most(1, later("set_flag calls"), "set_flag"), rules.no_full_barrier],
        plot="timeline",
        wrong={
            "all four are removed": {_LAST_PAIR: "    asc.data_copy(view(means"},
            "the wrong one is kept": {_LAST_PAIR: "    order(asc.HardEvent.MTE3_MTE2)\n    asc.data_copy(view(means"},
            "a barrier instead": {
                _LAST_PAIR: "    asc.pipe_barrier(asc.PipeID.PIPE_ALL)\n    asc.data_copy(view(means"
            },
        },
        alternative={_LAST_PAIR: "    order(asc.HardEvent.V_S)\n    asc.data_copy(view(means"},
    ),
]
