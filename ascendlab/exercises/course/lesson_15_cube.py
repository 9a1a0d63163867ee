from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from ascendlab.exercises.cases import Case, Output
from ascendlab.exercises.course.common import eighths
from ascendlab.exercises.exercise import Exercise
from ascendlab.wording import tr


def _fractals(rng: Generator) -> Iterator[Case]:
    a, b = eighths(rng, 16, 16), eighths(rng, 16, 16)
    for label, left, right in (
        (tr("a is the identity"), np.eye(16, dtype=np.float16), b),
        (tr("values between -4 and 4"), a, b),
        (tr("values near 300, whose products half cannot hold"), a + 300, b + 300),
    ):
        yield Case(label, left, right, Output(left.astype(float) @ right.T))


def _short_tiles(rng: Generator) -> Iterator[Case]:
    for m in (1, 7, 16, 17, int(rng.integers(33, 48)), 63, 64):
        a, b = eighths(rng, m, 32), eighths(rng, 32, 32)
        yield Case(f"m = {m}", a, b, Output(a.astype(float) @ b), m)


def _depths(rng: Generator) -> Iterator[Case]:
    for k in (1, 7, 16, 63, 64, 65, 128, int(rng.integers(130, 190)), 1031):
        a, b = eighths(rng, 32, k), eighths(rng, k, 32)
        yield Case(f"k = {k:,}", a, b, Output(a.astype(float) @ b), k)


_BANNED = ["Cube", "Matmul"]

EXERCISES = [
    Exercise(
        "one_fractal",
        "Sixteen by sixteen",
        """
        `a` and `b` are 16 × 16 halves, and `c` is 16 × 16 floats. Compute `c[:] = a @ b.T`, and mind the `.T`. Both
        operands are already on their way to L1. Write the rest of the route, with its flags.
        """,
        """
        from ascendlab.kernels.stages import view


        @asc.jit
        def then(event):
            asc.set_flag(event, 0)
            asc.wait_flag(event, 0)


        @asc.jit(kernel_type=asc.KernelType.AIC_ONLY)
        def one_fractal(a, b, c):
            a_l1 = asc.LocalTensor(asc.half, asc.TPosition.A1, 0, 256)
            b_l1 = asc.LocalTensor(asc.half, asc.TPosition.B1, 512, 256)
            a_l0 = asc.LocalTensor(asc.half, asc.TPosition.A2, 0, 256)
            b_l0 = asc.LocalTensor(asc.half, asc.TPosition.B2, 0, 256)
            sums = asc.LocalTensor(asc.float32, asc.TPosition.CO1, 0, 256)
            as_nz = asc.Nd2NzParams(1, 16, 16, src_d_value=16, dst_nz_c0_stride=16, dst_nz_n_stride=1)
            asc.data_copy(a_l1, view(a, 0, 256), as_nz)
            asc.data_copy(b_l1, view(b, 0, 256), as_nz)
            ### BEGIN SOLUTION
            then(asc.HardEvent.MTE2_MTE1)
            asc.load_data(a_l0, a_l1, asc.LoadData2DParams(0, 1, 1))
            asc.load_data(b_l0, b_l1, asc.LoadData2DParams(0, 1, 1))
            then(asc.HardEvent.MTE1_M)
            asc.mmad(sums, a_l0, b_l0, asc.MmadParams(16, 16, 16))
            then(asc.HardEvent.M_FIX)
            asc.fixpipe(view(c, 0, 256), sums, asc.FixpipeParamsV220(16, 16, 16, 16))
            ### END SOLUTION
        """,
        _fractals,
        [
            "The cube wants each column of its right operand in one block. Where does a column of `b.T` lie in `b`?",
            "A column of `b.T` is a row of `b`, which is one block already, so nothing needs transposing. "
            "Each of the three hand-overs, from MTE2 to MTE1 to M to FIX, needs a flag.",
            "Write a flag, two calls of `load_data` for one fractal each, a flag, `mmad`, a flag and `fixpipe`. "
            "Every size and pitch is 16.",
        ],
        "ZN of a matrix is, byte for byte, NZ of its transpose. So `a @ b.T` is the product that needs no transposing "
        "load. A linear layer stores its weights that way, and attention's `q @ k.T` has that form too.",
        banned=_BANNED,
        wrong={
            "b is transposed": {"b_l1, asc.LoadData2DParams(0, 1, 1": "b_l1, asc.LoadData2DParams(if_transpose=True"},
            "the operands are swapped": {"(a_l0, a_l1": "(a_l0, b_l1", "(b_l0, b_l1": "(b_l0, a_l1"},
            "no flag before the loads": {"then(asc.HardEvent.MTE2_MTE1)": "pass"},
            "no flag before fixpipe": {"then(asc.HardEvent.M_FIX)": "pass"},
            "it adds to what L0C held": {"MmadParams(16, 16, 16": "MmadParams(16, 16, 16, cmatrix_init_val=False"},
        },
        alternative={"then(asc.HardEvent.MTE1_M)": "asc.pipe_barrier(asc.PipeID.PIPE_ALL)"},
    ),
    Exercise(
        "short_tile",
        "The last tile is short",
        """
        This kernel should compute `c[:] = a @ b`, where `a` is `m` × 32, `b` is 32 × 32, and `m` is 1 to 64. Its author
        tried only a full tile of 64 rows. With fewer, two of its lines read a matrix at another pitch than it was
        written with. Mend both.
        """,
        """
        from ascendlab.kernels.stages import view


        @asc.jit
        def then(event):
            asc.set_flag(event, 0)
            asc.wait_flag(event, 0)


        @asc.jit(kernel_type=asc.KernelType.AIC_ONLY)
        def short_tile(a, b, c, m):
            down = asc.ceildiv(m, 16)
            a_l1 = asc.LocalTensor(asc.half, asc.TPosition.A1, 0, 64 * 32)
            b_l1 = asc.LocalTensor(asc.half, asc.TPosition.B1, 4096, 32 * 32)
            a_l0 = asc.LocalTensor(asc.half, asc.TPosition.A2, 0, 64 * 32)
            b_l0 = asc.LocalTensor(asc.half, asc.TPosition.B2, 0, 32 * 32)
            sums = asc.LocalTensor(asc.float32, asc.TPosition.CO1, 0, 64 * 32)
            asc.data_copy(a_l1, view(a, 0, m * 32), asc.Nd2NzParams(1, m, 32, 0, 32, 16 * down, 1))
            asc.data_copy(b_l1, view(b, 0, 32 * 32), asc.Nd2NzParams(1, 32, 32, 0, 32, 32, 1))
            then(asc.HardEvent.MTE2_MTE1)
            for row in range(down):
                ### BEGIN SOLUTION
                #> asc.load_data(a_l0[row * 512 :], a_l1, asc.LoadData2DParams(row, 2, 4))
                asc.load_data(a_l0[row * 512 :], a_l1, asc.LoadData2DParams(row, 2, down))
                ### END SOLUTION
            for row in range(2):
                asc.load_data(b_l0[row * 512 :], b_l1, asc.LoadData2DParams(row, 2, 2, if_transpose=True))
            then(asc.HardEvent.MTE1_M)
            asc.mmad(sums, a_l0, b_l0, asc.MmadParams(16 * down, 32, 32))
            then(asc.HardEvent.M_FIX)
            ### BEGIN SOLUTION
            #> asc.fixpipe(view(c, 0, m * 32), sums, asc.FixpipeParamsV220(32, m, 64, 32))
            asc.fixpipe(view(c, 0, m * 32), sums, asc.FixpipeParamsV220(32, m, 16 * down, 32))
            ### END SOLUTION
        """,
        _short_tiles,
        [
            "With `m = 16`, which fractal of L1 holds columns 16 to 31 of `a`? Which one does `load_data` fetch?",
            "A pitch belongs to the instruction that wrote the matrix, and not to the buffer. The copy into L1 is told "
            "its pitch, and `mmad` takes its own `m`, rounded up to 16.",
            "The stride of the `load_data` for `a` counts fractals, and the third number of `FixpipeParamsV220` counts "
            "rows. Both must follow from `down`.",
        ],
        "Both wrong reads stay inside their buffers, so no check on bounds could catch them. In L1 you may choose: "
        "copying with a pitch of 64 mends the first fault too. In L0C you may not, since `mmad` has no strides.",
        kind="repair",
        banned=_BANNED,
        wrong={
            "only the load is mended": {"(32, m, 16 * down, 32)": "(32, m, 64, 32)"},
            "only fixpipe is mended": {"(row, 2, down)": "(row, 2, 4)"},
            "the pitch is not rounded up": {"(32, m, 16 * down, 32)": "(32, m, m, 32)"},
            "the padding is written out": {"(32, m, 16 * down, 32)": "(32, 16 * down, 16 * down, 32)"},
        },
        alternative={"(row, 2, down)": "(row, 2, 4)", "0, 32, 16 * down, 1)": "0, 32, 64, 1)"},
    ),
    Exercise(
        "long_product",
        "Add up over k, with a tail",
        """
        Compute `c[:] = a @ b`, where `a` is 32 × `k`, `b` is `k` × 32, and `k` is any length. Take `k` in steps of at
        most 64, and keep the sums in L0C until the end. The loads are written, with queues in place of flags: `to_l1`
        is the copy from ND to NZ, and `load_tile` moves a whole tile on to L0. Say how deep each step is, and multiply.
        """,
        """
        from ascendlab.kernels.cube_stages import load_tile, to_l1
        from ascendlab.kernels.stages import view


        @asc.jit(kernel_type=asc.KernelType.AIC_ONLY)
        def long_product(a, b, c, k):
            pipe = asc.TPipe()
            a_l1, b_l1 = asc.TQue(asc.TPosition.A1, 1), asc.TQue(asc.TPosition.B1, 1)
            a_l0, b_l0 = asc.TQue(asc.TPosition.A2, 1), asc.TQue(asc.TPosition.B2, 1)
            c_l0 = asc.TQue(asc.TPosition.CO1, 1)
            for queue in (a_l1, b_l1, a_l0, b_l0):
                pipe.init_buffer(queue, 2, 32 * 64 * 2)
            pipe.init_buffer(c_l0, 1, 32 * 32 * 4)
            a_gm, b_gm, sums = view(a, 0, 32 * k), view(b, 0, k * 32), c_l0.alloc_tensor(asc.float32)
            for done in range(0, k, 64):
                ### BEGIN SOLUTION
                #> depth = ...  # how much of k this step takes
                depth = min(64, k - done)
                ### END SOLUTION
                a_near = to_l1(a_l1, a_gm[done:], rows=32, columns=depth, row_length=k, pitch=32)
                b_near = to_l1(b_l1, b_gm[done * 32 :], rows=depth, columns=32, row_length=32, pitch=64)
                left, right = a_l0.alloc_tensor(asc.half), b_l0.alloc_tensor(asc.half)
                load_tile(left, a_near, pitch=32, rows=32, columns=depth)
                load_tile(right, b_near, pitch=64, rows=depth, columns=32)
                a_l0.enque(left)
                b_l0.enque(right)
                a_l1.free_tensor(a_near)
                b_l1.free_tensor(b_near)
                left, right = a_l0.deque(asc.half), b_l0.deque(asc.half)
                ### BEGIN SOLUTION
                #> ...  # this step's part of the sums
                asc.mmad(sums, left, right, asc.MmadParams(32, 32, depth, cmatrix_init_val=done == 0))
                asc.pipe_barrier(asc.PipeID.PIPE_M)
                ### END SOLUTION
                a_l0.free_tensor(left)
                b_l0.free_tensor(right)
            c_l0.enque(sums)
            sums = c_l0.deque(asc.float32)
            asc.fixpipe(view(c, 0, 32 * 32), sums, asc.FixpipeParamsV220(32, 32, 32, 32))
            c_l0.free_tensor(sums)
        """,
        _depths,
        [
            "What does L0C hold before the first step, and what must it still hold after the second?",
            "Only the first `mmad` starts from zero. Give each one the true depth, without rounding. A result of 2 × 2 "
            "fractals is small enough to need a barrier on M between steps.",
            "The depth is the smaller of 64 and what is left. Call `mmad` with `cmatrix_init_val` true only when "
            "`done` is 0, and then `pipe_barrier`.",
        ],
        "The sums never leave L0C, so `c` is written once however long `k` is. Rounding `m` or `n` up only makes sums "
        "that nobody reads. Rounding `k` up would add the padding to every sum that you do read.",
        banned=_BANNED,
        wrong={
            "every step starts from zero": {"done == 0": "True"},
            "no step starts from zero": {"done == 0": "False"},
            "no tail": {"min(64, k - done)": "64"},
            "the tail is rounded up": {"(32, 32, depth,": "(32, 32, asc.ceildiv(depth, 16) * 16,"},
            "no barrier": {"asc.pipe_barrier(asc.PipeID.PIPE_M)": "pass"},
        },
        alternative={"min(64, k - done)": "64 if done + 64 <= k else k % 64", "done == 0": "not done"},
    ),
]
