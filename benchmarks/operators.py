"""The operators, against the first release where it has them. That is taken from git's history.

Run as a script, this is the process that times one of the two. For each line "operator size" read, it prints the
seconds of a launch and of its summary card, and the number of tiles.
"""

import gc
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

from ascendlab import kernels

RELEASE = "bc2c5b9"
RELEASED = ("add", "cos", "hypot_grad", "layernorm", "rmsnorm", "sscal")
ROOT = Path(__file__).parent.parent
SIZES: dict[str, tuple[tuple[int, int], dict[str, int], dict[str, int]]] = {
    "many small tiles": ((1024, 128), {"tile": 128}, {"tile_rows": 1}),
    "a million elements": ((1024, 1024), {}, {}),
    "a lesson's size": ((64, 256), {"cores": 8}, {"cores": 8}),
}
"""The shape of the input, and the tuning of the elementwise operators and of the norms."""


def _time(operator: str, size: str) -> tuple[float, float, int]:
    shape, tuning, norm_tuning = SIZES[size]
    x, y, z, w = np.random.default_rng(0).random((4, *shape), np.float32)
    args: dict[str, Any] = {
        "add": (x, y), "cos": (x,), "hypot_grad": (x, y, z + 1, w), "sscal": (x, 2),
        "layernorm": (x, y[0], z[0]), "rmsnorm": (x, y[0]), "softmax": (x,),
    }  # fmt: skip
    gc.collect()
    start = time.perf_counter()
    run = getattr(kernels, operator).run(*args[operator], **(norm_tuning if "norm" in operator else tuning))
    launched = time.perf_counter()
    repr(run), run._repr_html_()
    return launched - start, time.perf_counter() - launched, len(list(run.trace.transfers(0, written=False)))


@contextmanager
def released_package() -> Iterator[str]:
    """A folder that holds the package as it was released."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "ascendlab"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
        yield folder


def against_release() -> Iterator[Any]:
    from benchmarks.measure import Line

    with released_package() as released, ExitStack() as stack:
        command = [sys.executable, "-P", __file__]
        environments = (os.environ | {"PYTHONPATH": str(path)} for path in (ROOT, released))
        timers = [
            stack.enter_context(subprocess.Popen(command, stdin=-1, stdout=-1, env=each, text=True))
            for each in environments
        ]

        def ask(timer: Any, operator: str, size: str) -> list[float]:
            print(operator, size, file=timer.stdin, flush=True)
            return [float(word) for word in timer.stdout.readline().split()]

        for size in SIZES:
            gains = []
            for operator in (*RELEASED, "softmax"):
                asked = timers if operator in RELEASED else timers[:1]
                rounds = [[ask(timer, operator, size) for timer in asked] for _ in range(11)]
                (launch, card, tiles), *old = np.min(rounds, axis=0)
                gains += [(old_launch + old_card) / (launch + card) for old_launch, old_card, _ in old]
                if size == next(iter(SIZES)):
                    result = f"{launch / tiles * 1e6:.0f} µs a tile, and {card / tiles * 1e6:.0f} for the card"
                    yield Line(f"`kernels.{operator}`, {tiles:,.0f} tiles of 128 floats", result)
            mean = geometric_mean(gains)
            result = f"{mean:.2f} times as fast (from {min(gains):.2f} to {max(gains):.2f})"
            name = f"The six operators on {size}, against 0.1.0"
            yield Line(name, result, "at least 1.5, and none slower", mean >= 1.5 and min(gains) >= 1)


if __name__ == "__main__":
    for line in sys.stdin:
        print(*_time(*line.strip().split(" ", 1)), flush=True)
