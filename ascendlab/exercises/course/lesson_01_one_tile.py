from collections.abc import Iterator

from numpy.random import Generator

from ascendlab.exercises import rules
from ascendlab.exercises.cases import Case, Output, distinct
from ascendlab.exercises.exercise import Exercise
from ascendlab.wording import tr


def _copies(rng: Generator) -> Iterator[Case]:
    for label, high in ((tr("16 floats"), 4), (tr("16 negative floats"), -1)):
        x = distinct(rng, 16, high=high)
        yield Case(label, x, Output(x), budget=True)


def _lines(rng: Generator) -> Iterator[Case]:
    for a, b in ((2.0, 1.0), (-0.5, 3.0), (0.0, -7.0), rng.uniform(1, 3, 2).round(2).tolist()):
        x = distinct(rng, 16)
        yield Case(f"a = {a}, b = {b}", x, Output(a * x + b), a, b, budget=True)


_BARRIER = "    asc.pipe_barrier(asc.PipeID.PIPE_ALL)\n"

EXERCISES = [
    Exercise(
        "copy16",
        "There and back",
        "Copy 16 floats from `x` to `y`, by way of UB: `y[:] = x`.",
        """
        @asc.jit
        def copy16(x, y):
            x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
            x_gm.set_global_buffer(x, 16)
            y_gm.set_global_buffer(y, 16)
            pipe = asc.TPipe()
            space = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(space, 16 * 4)
            tile = space.get(asc.float32)
            ### BEGIN SOLUTION
            asc.data_copy(tile, x_gm, 16)
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            asc.data_copy(y_gm, tile, 16)
            ### END SOLUTION
        """,
        _copies,
        [
            "No copy goes from GM straight to GM. Where must the data stop on the way?",
            "`data_copy(destination, source, count)` counts elements. The copy in and the copy out run on different "
            "pipes, so the second must be told to wait for the first.",
            "Three lines: a `data_copy` into `tile`, a `pipe_barrier`, and a `data_copy` out of `tile`.",
        ],
        "MTE2 fills `tile` and MTE3 empties it. Without the barrier, "
        "MTE3 could start first and copy out whatever UB held.",
        budget=[rules.on_the_vector_pipe],
        plot="blocks",
        wrong={
            "no barrier": {_BARRIER: ""},
            "half the elements": {"(y_gm, tile, 16)": "(y_gm, tile, 8)"},
            "a count in bytes": {"(tile, x_gm, 16)": "(tile, x_gm, 64)"},
            "GM to GM": {"(y_gm, tile, 16)": "(y_gm, x_gm, 16)"},
        },
        alternative={
            "asc.data_copy(tile, x_gm, 16)": "asc.data_copy(tile, x_gm, 8)\n    asc.data_copy(tile[8:], x_gm[8:], 8)"
        },
    ),
    Exercise(
        "scale_shift",
        "Scale and shift",
        """
        Compute `y[:] = a * x + b` for 16 floats. `a` and `b` are ordinary numbers.
        `asc.muls(dst, src, number, count)` multiplies by a number, and `asc.adds` adds a number. The destination may be
        the source.
        """,
        """
        @asc.jit
        def scale_shift(x, y, a, b):
            x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
            x_gm.set_global_buffer(x, 16)
            y_gm.set_global_buffer(y, 16)
            pipe = asc.TPipe()
            space = asc.TBuf(asc.TPosition.VECCALC)
            pipe.init_buffer(space, 16 * 4)
            tile = space.get(asc.float32)
            asc.data_copy(tile, x_gm, 16)
            ### BEGIN SOLUTION
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            asc.muls(tile, tile, a, 16)
            asc.adds(tile, tile, b, 16)
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            ### END SOLUTION
            asc.data_copy(y_gm, tile, 16)
        """,
        _lines,
        [
            "Three pipes touch `tile`. At which two points does it change hands?",
            "Put a barrier wherever the data passes from one pipe to another. "
            "Two vector instructions need none between them.",
            "A barrier, `muls`, `adds`, and a barrier.",
        ],
        "The first barrier makes V wait for MTE2, and the second makes MTE3 wait for V. "
        "The compiler orders `adds` after "
        "`muls` by itself, since both run on V.",
        budget=[rules.on_the_vector_pipe],
        plot="blocks",
        wrong={
            "shift, then scale": {
                "muls(tile, tile, a": "adds(tile, tile, b",
                "adds(tile, tile, b, 16)\n    asc.pipe": "muls(tile, tile, a, 16)\n    asc.pipe",
            },
            "right numbers with a race": {_BARRIER + "    asc.data_copy(y_gm": "    asc.data_copy(y_gm"},
            "NumPy on the scalar pipe": {
                "asc.muls(tile, tile, a, 16)": "for i in range(16):\n        tile.set_value(i, "
                "np.multiply(tile.get_value(i), a))"
            },
            "NumPy on the tensor": {"asc.muls(tile, tile, a, 16)": "tile = np.multiply(tile, a)"},
        },
        alternative={
            "asc.adds(tile, tile, b, 16)": "asc.adds(tile, tile, b / 2, 16)\n    asc.adds(tile, tile, b / 2, 16)"
        },
    ),
]
