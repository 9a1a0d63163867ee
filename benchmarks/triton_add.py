"""The same Add under Triton's interpreter. For each line "cores tiles_per_core tile" read, it prints the seconds."""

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


if __name__ == "__main__":
    print(triton.__version__, flush=True)
    for line in sys.stdin:
        cores, tiles, tile = map(int, line.split())
        x, y, z = (torch.rand(cores * tiles * tile) for _ in range(3))
        start = time.perf_counter()
        add[(cores,)](x, y, z, tiles, tile)
        elapsed = time.perf_counter() - start
        assert torch.equal(z, x + y)
        print(elapsed, flush=True)
