"""Kernel-side helpers that the operators share: a core's share, and copies of an exact length through a queue."""

from ascendlab.language import api as asc
from ascendlab.launch import jit


@jit
def my_share(units: int) -> tuple[int, int]:
    """This core's first unit and how many it has, when earlier cores take the spare ones."""
    core, cores = asc.get_block_idx(), asc.get_block_num()
    each, spare = units // cores, units % cores
    return core * each + (core if core < spare else spare), each + (1 if core < spare else 0)


@jit
def my_elements(n: int, per_block: int) -> tuple[int, int]:
    """This core's first element and how many it has, when whole blocks are dealt out and the last may be short."""
    first, blocks = my_share(asc.ceildiv(n, per_block))
    start, length = first * per_block, blocks * per_block
    return start, length if start + length <= n or blocks == 0 else n - start


@jit
def view(address: asc.GlobalAddress, start: int, length: int) -> asc.GlobalTensor:
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address + start, length)
    return tensor


@jit
def copy_in(queue: asc.TQue, source: asc.GlobalTensor, rows: int, length: int) -> None:
    """Load `rows` rows of `length` elements. In UB each row starts a new block."""
    tensor = queue.alloc_tensor(source.dtype)
    exact = asc.DataCopyExtParams(rows, length * source.dtype.sizeof(), 0, 0, 0)
    asc.data_copy_pad(tensor, source, exact, asc.DataCopyPadExtParams(source.dtype))
    queue.enque(tensor)


@jit
def copy_out(queue: asc.TQue, target: asc.GlobalTensor, rows: int, length: int) -> None:
    tensor = queue.deque(target.dtype)
    asc.data_copy_pad(target, tensor, asc.DataCopyExtParams(rows, length * target.dtype.sizeof(), 0, 0, 0))
    queue.free_tensor(tensor)
