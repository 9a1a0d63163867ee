"""Kernels under Triton's interpreter. For each line read, such as "add 40 64 128", it prints the seconds."""

import os
import sys
import time
from typing import Any

os.environ["TRITON_INTERPRET"] = "1"

import torch  # noqa: E402
import triton  # noqa: E402
import triton.language as tl  # noqa: E402


@triton.jit
def add(x: Any, y: Any, z: Any, tiles: int, tile: tl.constexpr) -> None:
    start = tl.program_id(0) * tiles * tile
    for i in range(tiles):
        at = start + i * tile + tl.arange(0, tile)
        tl.store(z + at, tl.load(x + at) + tl.load(y + at))


@triton.jit
def product(
    a: Any, b: Any, c: Any, size: tl.constexpr, base_m: tl.constexpr, base_n: tl.constexpr, base_k: tl.constexpr
) -> None:
    rows = (tl.program_id(0) * base_m + tl.arange(0, base_m))[:, None]
    columns = (tl.program_id(1) * base_n + tl.arange(0, base_n))[None, :]
    sums = tl.zeros((base_m, base_n), tl.float32)
    for first in range(0, size, base_k):
        k = first + tl.arange(0, base_k)
        sums = tl.dot(tl.load(a + rows * size + k[None, :]), tl.load(b + k[:, None] * size + columns), sums)
    tl.store(c + rows * size + columns, sums)


def time_add(cores: int, tiles: int, tile: int) -> float:
    x, y, z = (torch.rand(cores * tiles * tile) for _ in range(3))
    start = time.perf_counter()
    add[(cores,)](x, y, z, tiles, tile)
    elapsed = time.perf_counter() - start
    assert torch.equal(z, x + y)
    return elapsed


def time_product(size: int, base_m: int, base_n: int, base_k: int) -> float:
    (a, b), c = torch.randint(-3, 4, (2, size, size)).half(), torch.empty(size, size)
    start = time.perf_counter()
    product[(size // base_m, size // base_n)](a, b, c, size, base_m, base_n, base_k)
    elapsed = time.perf_counter() - start
    assert torch.equal(c, a.float() @ b.float())
    return elapsed


if __name__ == "__main__":
    print(triton.__version__, flush=True)
    for name, *sizes in map(str.split, sys.stdin):
        timer: Any = {"add": time_add, "product": time_product}[name]
        print(timer(*map(int, sizes)), flush=True)
