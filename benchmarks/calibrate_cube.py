"""Fit the cube core's constants to published times, and test them on sources that a fit has not seen.

python -m benchmarks.calibrate_cube          the shipped constants against the published times
python -m benchmarks.calibrate_cube --fit    fit afresh, on all sources and without each; writes held_out_cube.csv
"""

import argparse
import csv
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cache
from itertools import combinations, product, zip_longest
from pathlib import Path

import numpy as np

from ascendlab.analysis.costs import Costs
from ascendlab.analysis.program import Program, programs_of
from ascendlab.analysis.timing import Timing
from ascendlab.machine.hardware import FIX, MTE1, MTE2, Chip, M, S, V
from ascendlab.machine.trace import Trace
from benchmarks.calibrate import summary
from benchmarks.rebuilt_cube import Case, Kernel, cases, copies_cut, run_copies

HELD_OUT = Path(__file__).with_name("held_out_cube.csv")
"""For each source, the constants of the fit that left it out."""

START = {
    "nd_row_cycles": 2, "odd_block_cycles": 1, "fixpipe_row_cycles": 2, "load_start_cycles": 20,
    "matmul_start_cycles": 4000, "matmul_step_cycles": 100, "message_cycles": 1000,
}  # fmt: skip
"""Every fit starts from these round figures, and a constant that its rows leave loose stays near them."""
LONG_US = 45
PIPE_FIGURES = {"mac_us": M, "mte1_us": MTE1, "mte2_us": MTE2, "fixpipe_us": FIX, "scalar_us": S, "vec_us": V}
_PULL_TO_START, _PIPE_WEIGHT = 0.03, 0.2
A, B, C = range(3)
"""The places of the matrices among a launch's arrays."""


def missed_bytes(its: Kernel) -> Counter[int]:
    """What GM serves of each matrix. This is the rule of `analysis.l2`, played tile by tile without a run."""
    size, room = np.dtype(its.dtype).itemsize, Chip.named(its.chip).l2_bytes
    c_size, missed, brought_in = np.dtype(its.c_dtype).itemsize, Counter[int](), 0
    seen: dict[Hashable, int] = {}
    for tiles in zip_longest(*map(its.tiles, range(its.cubes))):
        for tile in filter(None, tiles):
            group = tile.top * its.groups // its.m
            for array, place, lines in ((A, tile.top, tile.m), (B, (group, tile.left), tile.n)):
                if seen.get(place, -np.inf) < brought_in - room:
                    missed[array] += lines * its.k * size
                    brought_in += lines * its.k * size
                seen[place] = brought_in
            brought_in += tile.m * tile.n * c_size
    c_bytes = its.m * its.n * c_size
    missed[C] = min(max((its.m + its.groups * its.n) * its.k * size + c_bytes - room, 0), c_bytes)
    return missed


@cache
def _traced(part: Kernel) -> tuple[Trace, list[Program]]:
    trace = part.run().trace
    return trace, programs_of(trace)


def _most_work(its: Kernel) -> int:
    return max(sum(tile.m * tile.n for tile in its.tiles(cube)) for cube in range(its.cubes))


class Prepared:
    """A case that has been run once, and can be timed under any constants."""

    def __init__(self, case: Case) -> None:
        self.case, whole, part = case, case.whole, case.part
        self.scale: float
        """The whole's work over the part's, on the busiest core. `mean_scale` is the same over all cores."""
        if whole.kernel == "copy":
            self.trace, self.scale = run_copies(case).trace, copies_cut(case)
            self.programs, self.mean_scale = programs_of(self.trace), float(self.scale)
            return
        self.trace, self.programs = _traced(part)
        self.scale, self.mean_scale = _most_work(whole) / _most_work(part), whole.m * whole.n / (part.m * part.n)
        if part != whole:
            self._miss_as_the_whole_does()

    def _miss_as_the_whole_does(self) -> None:
        """Each copy of a matrix misses L2 in the fraction that all the whole's copies of that matrix do."""
        missed, fractions = missed_bytes(self.case.whole), [each.gm_fractions.copy() for each in self.programs]
        for array in range(len(self.trace.arrays)):
            copies = [each for written in (False, True) for each in self.trace.transfers(array, written)]
            moved = self.mean_scale * sum(span.nbytes for _, _, span in copies)
            for core, row, _ in copies:
                fractions[core][row] = missed[array] / moved
        self.programs = [each._replace(gm_fractions=own) for each, own in zip(self.programs, fractions)]

    def predict(self, cost: Costs) -> dict[str, float]:
        """The time that the busiest computing pipe waits for its first instruction is not scaled."""
        timing, mhz = Timing(self.trace, cost, self.programs), self.trace.chip.clock_mhz
        last_first = sorted(timing.cores, key=lambda core: -core.finish)
        busiest, pipe = max(product(last_first, (M, V)), key=lambda pair: round(pair[0].busy.get(pair[1], 0)))
        starts = (busiest.start[row] for row in busiest.shape.lanes[pipe] if busiest.shape.work[row])
        lead = next(starts, cost.start_cycles) / mhz
        core_us = lead + self.scale * (timing.core_us - lead)
        times = {"task_us": timing.launch_us + core_us, "core_us": core_us}
        for name, pipe in PIPE_FIGURES.items():
            cores = [core for core in timing.cores if (V if pipe == V else M) in core.busy]
            once = cost.start_cycles + cost.matmul_start_cycles if pipe == S else 0
            busy = sum(core.busy[pipe] for core in cores) / max(len(cores), 1)
            times[name] = (once + self.mean_scale * (busy - once)) / mhz
        return times


def total(case: Case) -> str | None:
    """Which figure is the row's time."""
    return next((name for name in ("task_us", "core_us") if name in case.measured), None)


def _costs(logs: np.ndarray) -> Costs:
    return replace(Costs(), **{name: float(f"{START[name] * np.exp(log):.3g}") for name, log in zip(START, logs)})


def _errors(prepared: list[Prepared], logs: np.ndarray) -> np.ndarray:
    errors = []
    for each in prepared:
        predicted = each.predict(_costs(logs))
        for name, measured in each.case.measured.items():
            errors.append(np.log(predicted[name] / measured) * (_PIPE_WEIGHT if name in PIPE_FIGURES else 1))
    return np.array(errors)


def _linear_fit(logs: np.ndarray, errors: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    from scipy.optimize import least_squares

    def residuals(new: np.ndarray) -> np.ndarray:
        return np.concatenate([errors + slopes @ np.expm1(new - logs), _PULL_TO_START * new])

    return least_squares(residuals, np.zeros(len(logs)), loss="cauchy", f_scale=0.1).x


def refit(prepared: list[Prepared]) -> Costs:
    """Near a set of constants, a schedule is linear in them. So the fits are made on its slopes, which they share."""
    logs = best = np.zeros(len(START))
    for _ in range(2):
        logs, errors = best, _errors(prepared, best)
        slopes = np.array([_errors(prepared, logs + np.log(1.2) * unit) - errors for unit in np.eye(len(logs))]).T / 0.2
        best = _linear_fit(logs, errors, slopes)
    groups = np.array([each.case.group for each in prepared for _ in each.case.measured])
    with open(HELD_OUT, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["group", *START])
        for group in dict.fromkeys(groups):
            cost = _costs(_linear_fit(logs, errors[groups != group], slopes[groups != group]))
            writer.writerow([group, *(f"{getattr(cost, name):g}" for name in START)])
    for name in START:
        print(f"{name} = {getattr(_costs(best), name):g}")
    return _costs(best)


def without(group: str) -> Costs:
    """The constants of the fit that left a source out."""
    with open(HELD_OUT, encoding="utf-8") as file:
        row = next(row for row in csv.DictReader(file) if row["group"] == group)
    return replace(Costs(), **{name: float(row[name]) for name in START})


def table_row(each: Prepared, own: dict[str, float], unseen: dict[str, float]) -> str:
    name, scale = total(each.case), f"1/{each.scale:g}" if each.scale > 1 else ""
    assert name
    measured = each.case.measured[name]
    return (
        f"| {each.case.id} | {scale} | {measured:,.1f} | {own[name]:,.1f} | {own[name] / measured - 1:+.0%} | "
        f"{unseen[name] / measured - 1:+.0%} |"
    )


def pairs(some: Iterable[Case]) -> list[tuple[Case, Case, str]]:
    """Two versions of one product from one page, the faster first, whose measured times differ by more than 10%."""
    found: list[tuple[Case, Case, str]] = []
    for one, other in combinations(some, 2):
        name = total(one) or "mte2_us"
        if (one.product, one.source) == (other.product, other.source) and name in other.measured:
            fast, slow = sorted((one, other), key=lambda case: case.measured[name])
            if slow.measured[name] > 1.1 * fast.measured[name]:
                found.append((fast, slow, name))
    return found


def report(prepared: list[Prepared], cost: Costs) -> str:
    """The cube core's tables in docs/timing.md."""
    own = {each.case.id: each.predict(cost) for each in prepared}
    unseen = {each.case.id: each.predict(without(each.case.group)) for each in prepared}
    timed = {each.case.id: (each, name) for each in prepared if (name := total(each.case))}
    lines = ["| Rows | Count | Fitted on all | With their source left out |", "|---|--:|---|---|"]
    long = [key for key, (each, name) in timed.items() if each.case.measured[name] >= LONG_US]
    sets = {f"{LONG_US} µs or more": long}
    for group in dict.fromkeys(each.case.group for each in prepared):
        sets[f"Of those, {group}"] = [key for key in long if timed[key][0].case.group == group]
    for title, keys in (sets | {f"Under {LONG_US} µs": [key for key in timed if key not in long]}).items():
        errors = (
            [times[key][name] / each.case.measured[name] - 1 for key in keys for each, name in [timed[key]]]
            for times in (own, unseen)
        )
        lines.append(f"| {title} | {len(keys)} | {' | '.join(map(summary, errors))} |")
    lines += ["", "| Row | Scale | Measured µs | Estimate µs | Error | Error with its source left out |"]
    lines += [
        "|---|--:|--:|--:|--:|--:|",
        *(table_row(each, own[key], unseen[key]) for key, (each, _) in timed.items()),
    ]
    lines += ["", "| Figure | Rows | Error |", "|---|--:|---|"]
    for name in PIPE_FIGURES:
        published = [each.case for each in prepared if name in each.case.measured]
        off = [own[case.id][name] / case.measured[name] - 1 for case in published]
        lines.append(f"| {name} | {len(off)} | {summary(off)} |")
    every = pairs(each.case for each in prepared)
    wrong = [
        f"`{fast.id}` and `{slow.id}`" for fast, slow, name in every if own[slow.id][name] < 1.02 * own[fast.id][name]
    ]
    ranking = f"Of {len(every)} pairs, {len(every) - len(wrong)} are in the right order. Not so: {'; '.join(wrong)}."
    return "\n".join([*lines, "", ranking])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fit", action="store_true")
    wants_fit, prepared = parser.parse_args().fit, [Prepared(case) for case in cases()]
    print(report(prepared, refit(prepared) if wants_fit else Costs()))


if __name__ == "__main__":
    main()
