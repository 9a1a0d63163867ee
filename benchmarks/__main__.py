"""`python -m benchmarks [NAME ...]` prints the table in docs/performance.md."""

import argparse
import os
import platform

from benchmarks import builds, cube, marking, model, operators, sliders, views

BENCHMARKS = {
    each.__name__: each
    for each in (
        *(model.triton, operators.against_release, model.twins, model.large, model.scaling, model.imports),
        *(cube.product, cube.attention),
        *(builds.builds, sliders.explorers, sliders.moves, sliders.chromium, views.linked, marking.marking),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; default: all")
    names = parser.parse_args().names or BENCHMARKS
    if unknown := set(names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark {unknown.pop()}")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    print("| Measure | Result | Target |\n|:--|:--|:--|")
    for name in names:
        for line in BENCHMARKS[name]():
            print(f"| {line.measure} | {line.result} | {line.target}{'' if line.met else ': **missed**'} |", flush=True)
