"""What the benchmarks share: one kernel, and fair ways to time things on a busy machine."""

import gc
import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import ascendlab as asc

NO_TRITON = "to compare, set TRITON_PYTHON to a Python that has triton and torch"


class Line(NamedTuple):
    measure: str
    result: str
    target: str = ""
    met: bool = True


def seconds(work: Callable[[], Any]) -> float:
    gc.collect()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_of(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """The least time of each. They take turns, so that a slow spell of the machine falls on all of them."""
    return [min(times) for times in zip(*([timer() for timer in timers] for _ in range(rounds)))]


def peak_bytes(work: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@contextmanager
def triton_interpreter() -> Iterator[tuple[str, Callable[..., float]]]:
    """Triton's version, which is empty if there is none, and a function that times a kernel of `in_triton.py`."""
    command = [os.environ.get("TRITON_PYTHON", sys.executable), str(Path(__file__).with_name("in_triton.py"))]
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=subprocess.DEVNULL, text=True) as child:
        assert child.stdin and child.stdout
        questions, answers = child.stdin, child.stdout

        def ask(name: str, *sizes: int) -> float:
            print(name, *sizes, file=questions, flush=True)
            return float(answers.readline())

        yield answers.readline().strip(), ask


@asc.jit
def add(x: asc.GlobalAddress, y: asc.GlobalAddress, z: asc.GlobalAddress, tiles: int, tile: int) -> None:
    """Double-buffered, with an equal run of whole tiles on each core."""
    x_gm, y_gm, z_gm = asc.GlobalTensor(), asc.GlobalTensor(), asc.GlobalTensor()
    for tensor, address in ((x_gm, x), (y_gm, y), (z_gm, z)):
        tensor.set_global_buffer(address, tiles * tile)
    pipe, dtype = asc.TPipe(), x.dtype
    in_x, in_y = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECIN, 1)
    out_z = asc.TQue(asc.TPosition.VECOUT, 1)
    for queue in (in_x, in_y, out_z):
        pipe.init_buffer(queue, 2, tile * dtype.sizeof())
    core, cores = asc.get_block_idx(), asc.get_block_num()
    for at in range(core * tiles // cores * tile, (core + 1) * tiles // cores * tile, tile):
        left, right = in_x.alloc_tensor(dtype), in_y.alloc_tensor(dtype)
        asc.data_copy(left, x_gm[at:], tile)
        asc.data_copy(right, y_gm[at:], tile)
        in_x.enque(left)
        in_y.enque(right)
        left, right, total = in_x.deque(dtype), in_y.deque(dtype), out_z.alloc_tensor(dtype)
        asc.add(total, left, right, tile)
        out_z.enque(total)
        in_x.free_tensor(left)
        in_y.free_tensor(right)
        total = out_z.deque(dtype)
        asc.data_copy(z_gm[at:], total, tile)
        out_z.free_tensor(total)
