"""What the judges of host functions share."""

import operator
from typing import Any

from ascendlab.analysis.comparison import compare
from ascendlab.exercises.cases import Wrong
from ascendlab.launch import Run


def whole_number(value: Any, what: str, least: int = 1, most: int = 10**7) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        advice = " Divide with //." if isinstance(value, float) else ""
        raise Wrong(f"{what} must be a whole number, and is {value!r:.80}.{advice}") from None
    if not least <= number <= most:
        raise Wrong(f"{what} must lie between {least:,} and {most:,}, and is {number:,}.")
    return number


def whole_numbers(values: Any, what: str, length: int | None = None, least: int = 0) -> list[int]:
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        raise Wrong(f"It must return {what}, and returns {values!r:.80}.")
    numbers = [whole_number(value, f"Each of {what}", least) for value in values]
    if length not in (None, len(numbers)):
        raise Wrong(f"It must return {length} numbers ({what}), and returns {len(numbers)}.")
    return numbers


def right(run: Run, **expected: Any) -> Run:
    """The run, if it has the expected outputs."""
    comparison = compare(run.outputs, expected, run)
    if not comparison.ok:
        raise Wrong(str(comparison), run)
    return run
