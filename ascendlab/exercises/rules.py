"""Budgets. A rule looks at a run and its case, and returns what is wrong, or None."""

from collections.abc import Callable

from ascendlab.analysis import usage
from ascendlab.exercises.cases import Case
from ascendlab.launch import Run
from ascendlab.machine.isa import BARRIER_ALL

Rule = Callable[[Run, Case], str | None]


def _forbids(*names: str) -> Callable[[Rule], Rule]:
    """Marks a rule with the names that it rules out, so that no hint advises them."""

    def marked(rule: Rule) -> Rule:
        vars(rule)["forbids"] = names
        return rule

    return marked


def on_the_vector_pipe(run: Run, case: Case) -> str | None:
    """Elements are moved by copies and computed by vector instructions, not one at a time."""
    accesses = usage.of(run.trace).scalar_accesses
    if accesses <= max(array.size for array in case.arrays) // 8:
        return None
    return (
        f"It makes {accesses:,} get_value and set_value calls. Let copies and vector instructions handle the elements."
    )


def shared_evenly(run: Run, case: Case) -> str | None:
    """No core moves more than one and a half times the average."""
    moved = usage.of(run.trace).core_bytes
    if max(moved) * len(moved) <= 1.5 * sum(moved):
        return None
    return (
        f"Core {moved.index(max(moved))} moves {max(moved) / sum(moved):.0%} of the bytes. "
        f"Share the work among the {len(moved)} cores."
    )


def one_pass(run: Run, case: Case) -> str | None:
    """Each array crosses between GM and UB once, give or take a twentieth."""
    use, needed = usage.of(run.trace), sum(array.nbytes for array in case.arrays)
    moved = use.read_bytes + use.written_bytes
    return None if moved <= 1.05 * needed else f"It moves {moved:,} bytes, and one pass over the arrays is {needed:,}."


def overlaps(least: float) -> Rule:
    def rule(run: Run, case: Case) -> str | None:
        overlap = run.timing.overlap
        return (
            None
            if overlap >= least
            else f"Copying and computing overlap by an estimated {int(100 * overlap)}%, and the target is {least:.0%}."
        )

    return rule


def at_most(count: int, what: str, *names: str) -> Rule:
    """No core makes more than `count` of the calls in `names`, which the message calls `what`."""

    def rule(run: Run, case: Case) -> str | None:
        made = max(sum(row.op.name in names for row in core.rows) for core in run.trace.cores)
        return None if made <= count else f"A core makes {made:,} {what}, and this exercise allows {count or 'none'}."

    return rule if count else _forbids(*names)(rule)


@_forbids("PIPE_ALL")
def no_full_barrier(run: Run, case: Case) -> str | None:
    if any(row.op.kind == BARRIER_ALL and row.op.name != "end" for core in run.trace.cores for row in core.rows):
        return "It drains every pipe with PIPE_ALL. Order only the pipes that need it."
    return None


@_forbids("adv")
def no_library(run: Run, case: Case) -> str | None:
    call = next((call for core in run.trace.cores for call in core.calls), None)
    return f"It calls {call.name}, and this exercise is about the basic instructions." if call else None
