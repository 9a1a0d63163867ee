from collections.abc import Iterator

from numpy.random import Generator

from ascendlab.analysis import usage
from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, distinct
from ascendlab.exercises.exercise import Exercise
from ascendlab.launch import Run
from ascendlab.wording import tr


def _sums(rng: Generator) -> Iterator[Case]:
    for n in (8, 16, 64, 1000):
        x, y = distinct(rng, n), distinct(rng, n)
        yield Case(f"n = {n}", x, y, Output(x + y), n, budget=True)


def _magnitudes(rng: Generator) -> Iterator[Case]:
    for n, dtype in ((8, "float32"), (64, "float32"), (64, "float16"), (16_384, "float32"), (32_768, "float16")):
        x = distinct(rng, n, dtype=dtype)
        yield Case(f"n = {n:,}, {dtype}", x, Output(abs(x), dtype), n, budget=True)


def _squares(rng: Generator) -> Iterator[Case]:
    for n in (16, 128, 2000):
        x = distinct(rng, n)
        yield Case(f"n = {n}", x, Output(x * x), n, budget=True)


def _no_more_ub(run: Run, case: Case) -> str | None:
    used, allowed = usage.of(run.trace).ub_bytes, case.arrays[0].nbytes
    if used <= allowed:
        return None
    return tr("Its buffers take {used:,} bytes, and the starter's took {allowed:,}.", used=used, allowed=allowed)


EXERCISES = [
    Exercise(
        "add_queued",
        "Add, in three stages",
        """
        Compute `z[:] = x + y` for `n` floats, where `n` is a multiple of 8. The copy-in stage is written: add the other
        two, with no barrier. The instruction is `asc.add(dst, src0, src1, count)`.
        """,
        """
        @asc.jit
        def add_queued(x, y, z, n):
            x_gm, y_gm, z_gm = asc.GlobalTensor(), asc.GlobalTensor(), asc.GlobalTensor()
            x_gm.set_global_buffer(x, n)
            y_gm.set_global_buffer(y, n)
            z_gm.set_global_buffer(z, n)
            pipe = asc.TPipe()
            in_x, in_y = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECIN, 1)
            out_z = asc.TQue(asc.TPosition.VECOUT, 1)
            pipe.init_buffer(in_x, 1, n * 4)
            pipe.init_buffer(in_y, 1, n * 4)
            pipe.init_buffer(out_z, 1, n * 4)

            left, right = in_x.alloc_tensor(asc.float32), in_y.alloc_tensor(asc.float32)
            asc.data_copy(left, x_gm, n)
            asc.data_copy(right, y_gm, n)
            in_x.enque(left)
            in_y.enque(right)

            ### BEGIN SOLUTION
            left, right = in_x.deque(asc.float32), in_y.deque(asc.float32)
            total = out_z.alloc_tensor(asc.float32)
            asc.add(total, left, right, n)
            out_z.enque(total)
            in_x.free_tensor(left)
            in_y.free_tensor(right)

            total = out_z.deque(asc.float32)
            asc.data_copy(z_gm, total, n)
            out_z.free_tensor(total)
            ### END SOLUTION
        """,
        _sums,
        [
            "Each of the three buffers needs all four queue calls. Which has each one had so far?",
            "The order for every buffer is `alloc_tensor`, fill it, `enque`, `deque`, use it, `free_tensor`.",
            "Compute: two `deque`, one `alloc_tensor`, `add`, one `enque`, two `free_tensor`. Copy out: `deque`, "
            "`data_copy`, `free_tensor`.",
        ],
        "The `deque` calls on the inputs make V wait for both loads. "
        "The `enque` and `deque` on `out_z` look pointless side "
        "by side, but they are all that makes MTE3 wait for the sum.",
        budget=[rules.on_the_vector_pipe, rules.no_full_barrier],
        plot="timeline",
        wrong={
            "the result is never queued": {
                "    out_z.enque(total)\n": "",
                "    total = out_z.deque(asc.float32)\n": "",
            },
            "an input is never freed": {"    in_y.free_tensor(right)\n": ""},
            "the sum is stored from an input's buffer": {
                "asc.add(total,": "asc.add(left,",
                "(z_gm, total": "(z_gm, left",
            },
            "a barrier in place of the queue": {
                "out_z.enque(total)": "asc.pipe_barrier(asc.PipeID.PIPE_ALL)",
                "    total = out_z.deque(asc.float32)\n": "",
            },
        },
        alternative={
            "    in_x.free_tensor(left)\n": "",
            "out_z.free_tensor(total)": "out_z.free_tensor(total)\n    in_x.free_tensor(left)",
        },
    ),
    Exercise(
        "magnitudes",
        "A buffer of the wrong size",
        """
        This should compute `y[:] = np.abs(x)` for `n` elements, of float32 or of float16. Run the check, read the
        report, and mend it. `x.dtype.sizeof()` is the number of bytes in an element.
        """,
        """
        @asc.jit
        def magnitudes(x, y, n):
            x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
            x_gm.set_global_buffer(x, n)
            y_gm.set_global_buffer(y, n)
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            ### BEGIN SOLUTION
            pipe.init_buffer(inbox, 1, n * x.dtype.sizeof())
            #> pipe.init_buffer(inbox, 1, n)
            ### END SOLUTION
            pipe.init_buffer(outbox, 1, n * y.dtype.sizeof())

            tile = inbox.alloc_tensor(x.dtype)
            asc.data_copy(tile, x_gm, n)
            inbox.enque(tile)

            tile, result = inbox.deque(x.dtype), outbox.alloc_tensor(y.dtype)
            asc.abs(result, tile, n)
            outbox.enque(result)
            inbox.free_tensor(tile)

            result = outbox.deque(y.dtype)
            asc.data_copy(y_gm, result, n)
            outbox.free_tensor(result)
        """,
        _magnitudes,
        [
            "`data_copy` and `init_buffer` are both given `n`. Do they count in the same unit?",
            "Copies and vector instructions count elements. `init_buffer` counts bytes.",
            "Multiply the size of `inbox` by the size of an element, as the line for `outbox` does.",
        ],
        "The load ran on past `inbox` into `outbox`. At n = 8 the mistake hides, "
        "because sizes are rounded up to 32 bytes: "
        "one small test would not have found it.",
        kind="repair",
        wrong={
            "a size that suits only float16": {"n * x.dtype.sizeof()": "n * 2"},
            "more buffers, not larger ones": {"1, n * x.dtype.sizeof()": "4, n"},
            "far too much": {"n * x.dtype.sizeof()": "n * 32"},
        },
        alternative={"n * x.dtype.sizeof()": "n * 4"},
    ),
    Exercise(
        "squares",
        "One tensor lost, one freed too soon",
        """
        This should compute `y[:] = x * x` in two halves, using the same buffers for both. It has two mistakes. Mend
        them without using more buffers or larger ones.
        """,
        """
        @asc.jit
        def squares(x, y, n):
            x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
            x_gm.set_global_buffer(x, n)
            y_gm.set_global_buffer(y, n)
            half = n // 2
            pipe = asc.TPipe()
            inbox, outbox = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
            pipe.init_buffer(inbox, 1, half * 4)
            pipe.init_buffer(outbox, 1, half * 4)
            for start in (0, half):
                tile = inbox.alloc_tensor(asc.float32)
                asc.data_copy(tile, x_gm[start:], half)
                inbox.enque(tile)

                tile, result = inbox.deque(asc.float32), outbox.alloc_tensor(asc.float32)
                ### BEGIN SOLUTION
                asc.mul(result, tile, tile, half)
                inbox.free_tensor(tile)
                #> inbox.free_tensor(tile)
                #> asc.mul(result, tile, tile, half)
                ### END SOLUTION
                outbox.enque(result)

                result = outbox.deque(asc.float32)
                asc.data_copy(y_gm[start:], result, half)
                ### BEGIN SOLUTION
                outbox.free_tensor(result)
                #>
                ### END SOLUTION
        """,
        _squares,
        [
            "Follow each buffer through its four calls. Where is its last use, and where is it freed?",
            "`free_tensor` goes after a tensor's last use, and every tensor needs one.",
            "Swap two lines in the compute stage, and add one line to the end of the loop.",
        ],
        "Freeing `tile` first tells MTE2 that it may load the second half while V has yet to read the "
        "first. And `outbox` "
        "has one buffer, so unless it is freed the second `alloc_tensor` can never succeed.",
        kind="repair",
        budget=[rules.no_full_barrier, _no_more_ub],
        plot="buffers",
        wrong={
            "mended, with more buffers": {"(inbox, 1,": "(inbox, 2,"},
            "only the order is mended": {"\n        outbox.free_tensor(result)": ""},
            "a second buffer hides the leak": {
                "\n        outbox.free_tensor(result)": "",
                "(outbox, 1,": "(outbox, 2,",
            },
            "freed into the wrong queue": {"outbox.free_tensor(result)": "inbox.free_tensor(result)"},
        },
        alternative={
            "        inbox.free_tensor(tile)\n": "",
            "outbox.enque(result)": "outbox.enque(result)\n        inbox.free_tensor(tile)",
        },
    ),
]
