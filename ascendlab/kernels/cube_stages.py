"""Kernel-side helpers of the operators on the cube core: one tile of a product, from GM through L1 and L0 and back."""

from ascendlab.language import api as asc
from ascendlab.launch import jit

LONGEST_ROW = 65_535
"""In elements, for one copy from ND to NZ."""


@jit
def round_up(size: int, unit: int) -> int:
    return asc.ceildiv(size, unit) * unit


@jit
def to_l1(
    queue: asc.TQue, source: asc.GlobalTensor, rows: int, columns: int, row_length: int, pitch: int
) -> asc.LocalTensor:
    """A piece of a matrix as NZ: strips one block wide, `pitch` rows apart."""
    tensor = queue.alloc_tensor(source.dtype)
    if row_length <= LONGEST_ROW:
        asc.data_copy(tensor, source, asc.Nd2NzParams(1, rows, columns, 0, row_length, pitch, 1, 0))
    else:
        one_row = asc.Nd2NzParams(1, 1, columns, 0, columns, pitch, 1, 0)
        for row in range(rows):
            asc.data_copy(tensor[row * 32 // source.dtype.sizeof() :], source[row * row_length :], one_row)
    queue.enque(tensor)
    return queue.deque(source.dtype)


@jit
def load_tile(dst: asc.LocalTensor, src: asc.LocalTensor, pitch: int, rows: int, columns: int) -> None:
    """From NZ in L1. It arrives in L0A as ZZ, and in L0B transposed, as ZN."""
    width = round_up(columns, 32 // src.dtype.sizeof())
    tile = asc.LoadData3DParamsV2(l1_w=pitch, channel_size=width, m_extension=round_up(rows, 16), k_extension=width)
    asc.load_data(dst, src, tile)


@jit
def load_int8_b(dst: asc.LocalTensor, src: asc.LocalTensor, pitch: int, k: int, n: int) -> None:
    """The tile load cannot transpose 8 bits, so this goes by squares of 32. `n` is a multiple of 32."""
    for band in range(asc.ceildiv(k, 32)):
        squares = asc.LoadData2dTransposeParams(band, n // 32, pitch // 32, 1, 0)
        asc.load_data_with_transpose(dst[band * 32 * n :], src, squares)


@jit
def load_rows(queue: asc.TQue, source: asc.GlobalTensor, count: int, length: int, pitch: int) -> asc.LocalTensor:
    """A vector core takes `count` rows of sums from a workspace. They are `pitch` elements apart there and in UB."""
    tensor, blocks = queue.alloc_tensor(source.dtype), asc.ceildiv(length, 8)
    asc.data_copy(tensor, source, asc.DataCopyParams(count, blocks, pitch // 8 - blocks, pitch // 8 - blocks))
    queue.enque(tensor)
    return queue.deque(source.dtype)


@jit
def store_rows(
    queue: asc.TQue, target: asc.GlobalTensor, rows: asc.LocalTensor, count: int, length: int, pitch: int, row: int
) -> None:
    """As half. The rows are `pitch` elements apart in UB, and `row` in GM."""
    halves = queue.alloc_tensor(asc.float16)
    asc.cast(halves, rows, asc.RoundMode.CAST_RINT, count * pitch)
    queue.enque(halves)
    halves, gaps = queue.deque(asc.float16), ((pitch - length) // 16, (row - length) * 2)
    asc.data_copy_pad(target, halves, asc.DataCopyExtParams(count, length * 2, *gaps, 0))
    queue.free_tensor(halves)


class Cube:
    """The queues of a cube core. One Mmad is at most `base_m` x `base_n` x `base_k`, and L1 takes `steps` at once."""

    def __init__(
        self, pipe: asc.TPipe, dtype: asc.DataType, base_m: int, base_n: int, base_k: int, steps: int, buffers: int
    ) -> None:
        self.dtype, self.sum_type = dtype, asc.float32 if dtype.is_float() else asc.int32
        self.base_k, self.l1_k = base_k, base_k * steps
        a_bytes, b_bytes, c_bytes = (
            base_m * base_k * dtype.sizeof(),
            base_k * base_n * dtype.sizeof(),
            base_m * base_n * 4,
        )
        self.a_l1, self.b_l1 = asc.TQue(asc.TPosition.A1, 1), asc.TQue(asc.TPosition.B1, 1)
        self.a_l0, self.b_l0 = asc.TQue(asc.TPosition.A2, 1), asc.TQue(asc.TPosition.B2, 1)
        self.c_l0 = asc.TQue(asc.TPosition.CO1, 1)
        pipe.init_buffer(self.a_l1, buffers, steps * a_bytes)
        pipe.init_buffer(self.b_l1, buffers, steps * b_bytes)
        pipe.init_buffer(self.a_l0, buffers, a_bytes)
        pipe.init_buffer(self.b_l0, buffers, b_bytes)
        pipe.init_buffer(self.c_l0, buffers if buffers * c_bytes <= 131_072 else 1, c_bytes)
        self.bias: asc.LocalTensor | None = None

    def make_room_for_bias(self, pipe: asc.TPipe, base_n: int) -> None:
        self.bias_l1, self.bias_table = asc.TQue(asc.TPosition.C1, 1), asc.TQue(asc.TPosition.C2, 1)
        pipe.init_buffer(self.bias_l1, 1, base_n * 4)
        pipe.init_buffer(self.bias_table, 1, base_n * 4)

    def start_from_bias(self, source: asc.GlobalTensor, n: int) -> None:
        """For the next product. One row with a pitch of 1 is the same in NZ as in ND."""
        near, table = to_l1(self.bias_l1, source, 1, n, n, 1), self.bias_table.alloc_tensor(source.dtype)
        asc.data_copy(table, near, round_up(n, 32 if self.dtype.sizeof() == 1 else 16))
        self.bias_table.enque(table)
        self.bias_l1.free_tensor(near)
        self.bias = self.bias_table.deque(source.dtype)

    def multiply(
        self, a: asc.GlobalTensor, b: asc.GlobalTensor, m: int, n: int, k: int, a_row: int, b_row: int,
        b_transposed: bool = False,
    ) -> None:  # fmt: skip
        """Leave an m x n tile in L0C. `a_row` and `b_row` are the lengths of the rows in GM."""
        sums, width = self.c_l0.alloc_tensor(self.sum_type), 32 // self.dtype.sizeof()
        m_pitch, n_pitch = round_up(m, 16), round_up(n, 32 if width == 32 else 16)
        for first in range(0, k, self.l1_k):
            depth = min(self.l1_k, k - first)
            k_pitch = round_up(depth, max(width, 16))
            a_near = to_l1(self.a_l1, a[first:], m, depth, a_row, m_pitch)
            if b_transposed:
                b_near = to_l1(self.b_l1, b[first:], n, depth, b_row, n_pitch)
            else:
                b_near = to_l1(self.b_l1, b[first * b_row :], depth, n, b_row, k_pitch)
            for done in range(0, depth, self.base_k):
                step = min(self.base_k, depth - done)
                left, right = self.a_l0.alloc_tensor(self.dtype), self.b_l0.alloc_tensor(self.dtype)
                load_tile(left, a_near[done * m_pitch :], m_pitch, m, step)
                if b_transposed:  # NZ of the transposed matrix is ZN already
                    fractals = asc.ceildiv(step, width) * n_pitch // 16
                    asc.load_data(right, b_near[done * n_pitch :], asc.LoadData2DParams(0, fractals, 1))
                elif width == 32:
                    load_int8_b(right, b_near[done * width :], k_pitch, step, n_pitch)
                else:
                    load_tile(right, b_near[done * width :], k_pitch, step, n)
                self.a_l0.enque(left)
                self.b_l0.enque(right)
                self._add_step(sums, m_pitch, n_pitch, step, first + done == 0)
            self.a_l1.free_tensor(a_near)
            self.b_l1.free_tensor(b_near)
        self.c_l0.enque(sums)

    def _add_step(self, sums: asc.LocalTensor, m: int, n: int, k: int, is_first: bool) -> None:
        left, right = self.a_l0.deque(self.dtype), self.b_l0.deque(self.dtype)
        if self.bias is None:
            asc.mmad(sums, left, right, asc.MmadParams(m, n, k, cmatrix_init_val=is_first))
        else:
            asc.mmad(sums, left, right, self.bias, asc.MmadParams(m, n, k, cmatrix_init_val=False))
            self.bias_table.free_tensor(self.bias)
            self.bias = None
        if (m // 16) * (n // 16) < 10:
            asc.pipe_barrier(asc.PipeID.PIPE_M)
        self.a_l0.free_tensor(left)
        self.b_l0.free_tensor(right)

    def write_out(self, c: asc.GlobalTensor, m: int, n: int, c_row: int) -> None:
        sums = self.c_l0.deque(self.sum_type)
        asc.fixpipe(c, sums, asc.FixpipeParamsV220(n, m, round_up(m, 16), c_row))
        self.c_l0.free_tensor(sums)
