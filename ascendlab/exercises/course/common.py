"""What the lessons' exercises share."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascendlab.analysis.comparison import compare
from ascendlab.exercises import sources
from ascendlab.exercises.cases import Wrong
from ascendlab.exercises.exercise import Edits, Exercise
from ascendlab.launch import Run
from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import Chip
from ascendlab.wording import sentences, tr

UB_LIMITS = (Chip().usable_ub_bytes, Chip().ub_bytes)
"""The limit that the course teaches, and all of UB. Workbooks of 0.1.0 ask for the second, so it earns marks too."""


@dataclass(eq=False, repr=False, kw_only=True)
class Revised(Exercise):
    """An exercise with another starter in workbooks of 0.1.0. That one, untouched, is not an attempt either."""

    old_starter: Edits

    def _starters(self) -> list[str]:
        return [self.starter, sources.edited(self.starter, self.old_starter)]


def eighths(rng: np.random.Generator, *shape: int, most: int = 4) -> Array:
    """Halves whose products add up exactly in float, so that the order of the adding cannot fail a right answer."""
    return (rng.integers(-8 * most, 8 * most + 1, shape) / 8).astype(np.float16)


def whole_number(value: Any, what: str, least: int = 1, most: int = 10**7) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        fault = tr("{what} must be a whole number, and is {value!r:.80}.", what=what, value=value)
        raise Wrong(sentences(fault, tr("Divide with //.") if isinstance(value, float) else "")) from None
    if not least <= number <= most:
        raise Wrong(
            tr(
                "{what} must lie between {least:,} and {most:,}, and is {n:,}.",
                what=what,
                least=least,
                most=most,
                n=number,
            )
        )
    return number


def whole_numbers(values: Any, what: str, length: int | None = None, least: int = 0) -> list[int]:
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        raise Wrong(tr("It must return {what}, and returns {values!r:.80}.", what=what, values=values))
    each = tr("Each of {what}", what=what)
    numbers = [whole_number(value, each, least) for value in values]
    if length not in (None, len(numbers)):
        raise Wrong(
            tr("It must return {length} numbers ({what}), and returns {n}.", length=length, what=what, n=len(numbers))
        )
    return numbers


def right(run: Run, **expected: Any) -> Run:
    """The run, if it has the expected outputs."""
    comparison = compare(run.outputs, expected, run)
    if not comparison.ok:
        raise Wrong(str(comparison), run)
    return run


def sizes_in_fractals(given: Any, **most: int) -> list[int]:
    """What a host function returns, if it is one multiple of 16 for each name, and none is above its limit."""
    names = ", ".join(most)
    if not isinstance(given, tuple | list) or len(given) != len(most):
        raise Wrong(tr("It must return ({names}), and returns {given!r:.80}.", names=names, given=given))
    sizes = [whole_number(size, name, 16, most[name]) for name, size in zip(most, given)]
    for name, size in zip(most, sizes):
        if size % 16:
            raise Wrong(tr("{name} must be a multiple of 16, and is {size:,}.", name=name, size=size))
    return sizes
