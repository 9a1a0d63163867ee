"""The speed of the model, with every check on."""

import compileall
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ascendlab as asc
from ascendlab import kernels, plots
from benchmarks.measure import NO_TRITON, Line, add, best_of, peak_bytes, seconds, triton_interpreter

CORES, TILES_PER_CORE = 40, 64


def _launcher(cores: int, tiles: int, tile: int, dtype: Any = np.float32) -> Callable[[], asc.Run]:
    x, y, z = (np.random.default_rng(seed).random(tiles * tile, np.float32).astype(dtype) for seed in range(3))
    launch = partial(add[cores], x, y, z, tiles, tile)
    assert not launch().findings and (z == x + y).all()
    return launch


def triton() -> Iterator[Line]:
    tiles = CORES * TILES_PER_CORE
    with triton_interpreter() as (version, ask):
        for tile in (128, 4096):
            name, ours = f"Add, {tiles:,} tiles of {tile:,} floats", partial(seconds, _launcher(CORES, tiles, tile))
            if not version:
                own = f"{best_of(7, ours)[0] / tiles * 1e6:.0f} µs a tile"
                yield Line(name, f"{own}; {NO_TRITON}")
                continue
            theirs = partial(ask, "add", CORES, TILES_PER_CORE, tile)
            own_us, their_us = (time / tiles * 1e6 for time in best_of(15, ours, theirs))
            result = f"{their_us / own_us:.1f} times as fast: {own_us:.0f} µs a tile against {their_us:.0f}"
            yield Line(f"{name}, against Triton {version}", result, "at least 18", their_us >= 18 * own_us)


def twins() -> Iterator[Line]:
    """Each core has the same 32 tiles. What is left for each is its own turns at GM."""

    def timer(cores: int) -> float:
        run = kernels.cos.run(np.ones(cores * 32 * 128, np.float32), cores=cores, tile=128)
        return seconds(lambda: run.timing.verdict)

    one, all_of_them = best_of(7, partial(timer, 1), partial(timer, CORES))
    result = f"{all_of_them / one:.1f} times: {all_of_them * 1000:.0f} ms against {one * 1000:.1f}"
    yield Line(f"Timing {CORES} cores of one shape against one core, Cos", result)


def large() -> Iterator[Line]:
    with asc.Device("910B1"):
        launch: Any = _launcher(48, 4096, 16_384, np.float16)
        x, y, z = launch.args[:3]
        ours, numpy = best_of(5, partial(seconds, launch), partial(seconds, lambda: np.add(x, y, out=z)))
        memory = 1 + peak_bytes(launch) / (3 * x.nbytes)
    name = "8192 x 8192 float16 Add on 48 cores"
    result = f"{ours / numpy:.1f} times: {ours:.2f} s against {numpy:.2f}"
    yield Line(f"{name}, against np.add", result, "at most 3", ours <= 3 * numpy)
    yield Line("Its peak memory, against the arrays", f"{memory:.2f} times", "at most 1.5", memory <= 1.5)


def scaling() -> Iterator[Line]:
    """Each stage starts from a new run, so that nothing is cached."""
    stages: dict[str, Callable[[Callable[[], asc.Run]], Callable[[], Any]]] = {
        "the run": lambda launch: launch,
        "the timing": lambda launch: partial(lambda run: run.timing.verdict, launch()),
    }
    for name in ("buffers", "partition", "timeline"):
        stages[f"plots.{name}"] = partial(_drawing, getattr(plots, name))
    launches = [_launcher(8, tiles, 128) for tiles in (1000, 10_000)]
    for name, prepare in stages.items():
        few, many = best_of(4, *(partial(_mean_seconds, prepare, *each) for each in zip(launches, (10, 1))))
        small, big = (peak_bytes(prepare(launch)) for launch in launches)
        result = f"{many / few:.1f} times the time, {big / small:.1f} times the memory"
        yield Line(f"10,000 tiles against 1,000: {name}", result, "at most 11", max(many / few, big / small) <= 11)


def _drawing(plot: Callable[[asc.Run], Any], launch: Callable[[], asc.Run]) -> Callable[[], bytes]:
    run = launch()
    return lambda: plot(run)._repr_png_()


def _mean_seconds(prepare: Callable[..., Callable[[], Any]], launch: Callable[[], asc.Run], times: int) -> float:
    """A short run is repeated, or it could fit into a fast spell of the machine that the long one cannot."""
    return sum(seconds(prepare(launch)) for _ in range(times)) / times


def imports() -> Iterator[Line]:
    """The package loads its model on first use, so that is timed too. Both have their bytecode, as after an install."""

    def timer(statement: str) -> float:
        code = f"import time; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
        return float(subprocess.check_output([sys.executable, "-c", code]))

    compileall.compile_dir(Path(asc.__file__).parent, quiet=1)
    ours, numpy = best_of(15, partial(timer, "import ascendlab; ascendlab.jit"), partial(timer, "import numpy"))
    result = f"{ours / numpy:.1f} times: {ours * 1000:.0f} ms against {numpy * 1000:.0f}"
    yield Line("`import ascendlab` and a first use, against `import numpy`", result, "at most 2", ours <= 2 * numpy)
