"""Fit the cost model to published times, and test it on kernel families that a fit has not seen.

python -m benchmarks.calibrate           the shipped constants against the published times
python -m benchmarks.calibrate --fit     fit afresh, once on all families and once without each; writes held_out.csv
"""

import argparse
import csv
import multiprocessing
from collections.abc import Iterable
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np

from ascendlab.analysis.costs import Costs
from ascendlab.analysis.program import programs_of
from ascendlab.analysis.timing import Timing
from benchmarks.rebuilt import UNEXPLAINED, Case, cases

HELD_OUT = Path(__file__).with_name("held_out.csv")
"""For each family, the constants of the fit that left it out."""

START = Costs(0.1, 2000, 20, 10, 50, 20, 500, 200, 1800, 5200)
"""Every fit starts from these round or nominal figures, and a constant that its rows leave loose stays near them."""
_PULL_TO_START = 0.03


class Prepared:
    """A case that has been run once, and can be timed under any constants."""

    def __init__(self, case: Case) -> None:
        self.case, self.trace = case, case.run().trace
        self.programs = programs_of(self.trace)

    def predict(self, cost: Costs) -> dict[str, float]:
        timing, scale = Timing(self.trace, cost, self.programs), self.case.scale
        waves = -(-self.case.cores // self.case.chip.vector_cores)
        start = waves * timing.begin_us(0)[1]
        core = start + scale * (timing.core_us - start)
        vector = scale * timing.pipe_us["V"]
        loop = (
            vector if self.case.family == "bank" else core - start
        )  # the bank loop has no barrier, so it times V alone
        return {"task_us": timing.launch_us + core, "core_us": core, "vec_us": vector, "loop_us": loop}


def counted(case: Case) -> bool:
    return "task_us" in case.measured and case.id not in UNEXPLAINED


def fit(prepared: list[Prepared]) -> Costs:
    from scipy.optimize import least_squares

    start = np.array(astuple(START))

    def residuals(logs: np.ndarray) -> list[float]:
        errors = list(_PULL_TO_START * logs)
        for each in prepared:
            predicted, measured = each.predict(Costs(*start * np.exp(logs))), each.case.measured
            errors += [np.log(predicted[name] / measured[name]) for name in ("task_us", "core_us") if name in measured]
        return errors

    def slopes(logs: np.ndarray) -> np.ndarray:
        here = np.array(residuals(logs))  # wide steps, since a schedule changes in small jumps
        return np.array([(residuals(logs + 0.03 * unit) - here) / 0.03 for unit in np.eye(len(logs))]).T

    result = least_squares(residuals, np.zeros(len(start)), slopes, loss="soft_l1", f_scale=0.1, ftol=3e-3, max_nfev=15)
    return Costs(*(float(f"{value:.3g}") for value in start * np.exp(result.x)))


_prepared: list[Prepared] = []


def _fit_without(family: str) -> Costs:
    fitted = (each for each in _prepared if counted(each.case) or each.case.family == "tiny_add")
    return fit([each for each in fitted if each.case.family != family])


def refit() -> Costs:
    families = list(dict.fromkeys(each.case.family for each in _prepared if "task_us" in each.case.measured))
    with multiprocessing.get_context("fork").Pool() as pool:
        everything, *without = pool.map(_fit_without, ["", *families], chunksize=1)
    with open(HELD_OUT, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["family", *(field.name for field in fields(Costs))])
        for family, cost in zip(families, without):
            writer.writerow([family, *(f"{value:g}" for value in astuple(cost))])
    for field in fields(Costs):
        print(f"{field.name} = {getattr(everything, field.name):g}")
    return everything


def held_out(prepared: Iterable[Prepared]) -> dict[str, float]:
    """Each row's task time, estimated with the constants of the fit that left its family out."""
    with open(HELD_OUT, encoding="utf-8") as file:
        rows = {row.pop("family"): row for row in csv.DictReader(file)}
    without = {family: Costs(**{name: float(value) for name, value in row.items()}) for family, row in rows.items()}
    timed = (each for each in prepared if "task_us" in each.case.measured)
    return {each.case.id: each.predict(without[each.case.family])["task_us"] for each in timed}


def summary(errors: list[float]) -> str:
    sizes = np.abs(errors)
    return f"median {np.median(sizes):.1%}, nine in ten within {np.quantile(sizes, 0.9):.1%}, worst {sizes.max():.1%}"


def report(estimates: dict[str, dict[str, float]], unseen: dict[str, float]) -> str:
    """The summary and the tables of docs/timing.md, from each row's `predict` and from `held_out`."""
    own, left_out = [], []
    tasks = [
        "| Row | Scale | Measured µs | Estimate µs | Error | Error with its family left out |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    others = ["| Row | Figure | Measured µs | Estimate µs | Error |", "|---|---|--:|--:|--:|"]
    for case in cases():
        predicted = estimates[case.id]
        if task := case.measured.get("task_us"):
            errors = predicted["task_us"] / task - 1, unseen[case.id] / task - 1
            name, scale = case.id + " *" * (not counted(case)), f"1/{case.scale}" if case.scale > 1 else ""
            tasks.append(
                f"| {name} | {scale} | {task:,.2f} | {predicted['task_us']:,.2f} | {errors[0]:+.0%} | "
                f"{errors[1]:+.0%} |"
            )
            if counted(case):
                own.append(errors[0])
                left_out.append(errors[1])
        for name in ("vec_us", "loop_us"):
            if (measured := case.measured.get(name)) and predicted[name]:
                others.append(
                    f"| {case.id} | {name} | {measured:.4g} | {predicted[name]:.4g} | "
                    f"{predicted[name] / measured - 1:+.1%} |"
                )
    totals = f"{len(own)} rows counted. Fitted on all: {summary(own)}. Family left out: {summary(left_out)}."
    return "\n".join([totals, "", *tasks, "", *others])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fit", action="store_true")
    wants_fit = parser.parse_args().fit
    _prepared.extend(Prepared(case) for case in cases())
    cost = refit() if wants_fit else Costs()
    print(report({each.case.id: each.predict(cost) for each in _prepared}, held_out(_prepared)))


if __name__ == "__main__":
    main()
