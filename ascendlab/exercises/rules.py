"""Budgets. A rule looks at a run and its case, and returns what is wrong, or None.

A rule with settings is a `partial`. A closure would reach a homework's checker as source, away from its translations.
"""

from collections.abc import Callable
from functools import partial

from ascendlab.analysis import usage
from ascendlab.exercises.cases import Case
from ascendlab.launch import Run
from ascendlab.machine.isa import BARRIER_ALL
from ascendlab.wording import Text, tr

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
    return tr(
        "It makes {accesses:,} get_value and set_value calls. Let copies and vector instructions handle the elements.",
        accesses=accesses,
    )


def shared_evenly(run: Run, case: Case) -> str | None:
    """No core moves more than one and a half times the average."""
    moved = usage.of(run.trace).core_bytes
    if max(moved) * len(moved) <= 1.5 * sum(moved):
        return None
    return tr(
        "Core {core} moves {share:.0%} of the bytes. Share the work among the {count} cores.",
        core=moved.index(max(moved)), share=max(moved) / sum(moved), count=len(moved),
    )  # fmt: skip


def one_pass(run: Run, case: Case) -> str | None:
    """Each array crosses between GM and UB once, give or take a twentieth."""
    use, needed = usage.of(run.trace), sum(array.nbytes for array in case.arrays)
    moved = use.read_bytes + use.written_bytes
    return (
        None
        if moved <= 1.05 * needed
        else tr("It moves {moved:,} bytes, and one pass over the arrays is {needed:,}.", moved=moved, needed=needed)
    )


def overlaps(least: float) -> Rule:
    return partial(_overlaps, least)


def _overlaps(least: float, run: Run, case: Case) -> str | None:
    if (overlap := run.timing.overlap) >= least:
        return None
    return tr(
        "Copying and computing overlap by an estimated {percent}%, and the target is {least:.0%}.",
        percent=int(100 * overlap), least=least,
    )  # fmt: skip


def at_most(count: int, what: Text, *names: str) -> Rule:
    """No core makes more than `count` of the calls in `names`, which the message calls `what`."""
    rule = partial(_at_most, count, what, names)
    return rule if count else _forbids(*names)(rule)


def _at_most(count: int, what: Text, names: tuple[str, ...], run: Run, case: Case) -> str | None:
    made = max(sum(row.op.name in names for row in core.rows) for core in run.trace.cores)
    if made <= count:
        return None
    if not count:
        return tr("A core makes {made:,} {what}, and this exercise allows none.", made=made, what=what)
    return tr("A core makes {made:,} {what}, and this exercise allows {count}.", made=made, what=what, count=count)


@_forbids("PIPE_ALL")
def no_full_barrier(run: Run, case: Case) -> str | None:
    if any(row.op.kind == BARRIER_ALL and row.op.name != "end" for core in run.trace.cores for row in core.rows):
        return tr("It drains every pipe with PIPE_ALL. Order only the pipes that need it.")
    return None


@_forbids("adv")
def no_library(run: Run, case: Case) -> str | None:
    call = next((call for core in run.trace.cores for call in core.calls), None)
    return tr("It calls {name}, and this exercise is about the basic instructions.", name=call.name) if call else None
