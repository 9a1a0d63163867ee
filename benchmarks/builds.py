"""How long a C++ cell takes to build, against the release. Run as a script, it prints the CPU time of one build."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent


def _build(package: str | Path, source: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONPATH": str(package), "ASCENDLAB_CACHE": cache}
        return float(
            subprocess.check_output([sys.executable, "-P", __file__], input=source, env=environment, text=True)
        )


def builds() -> Iterator[Any]:
    from benchmarks.measure import Line, best_of
    from benchmarks.operators import released_package

    cells = json.loads((ROOT / "notebooks/13_ascend_c.ipynb").read_text(encoding="utf-8"))["cells"]
    cell = next(each["source"] for each in cells if each["source"] and each["source"][0].startswith("%%ascendc"))
    source = "".join(cell[1:])
    with released_package() as released:
        new, old = best_of(9, lambda: _build(ROOT, source), lambda: _build(released, source))
    result = f"{new / old:.2f} times the CPU time: {new:.2f} s against {old:.2f}"
    yield Line("Building the first C++ cell of lesson 13, against 0.1.0", result, "at most 1", new <= old)


if __name__ == "__main__":
    from ascendlab import cpp

    load, start = cpp.load, sum(os.times()[:4])
    load(sys.stdin.read())
    print(sum(os.times()[:4]) - start)
