"""One trial of an answer: its arguments, and what must come of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ascendlab.launch import Run
from ascendlab.machine.dtypes import Array
from ascendlab.wording import tr


@dataclass
class Output:
    """An array that the kernel must leave holding `expected`. It starts as `start`, or else as NaN of `dtype`."""

    expected: Any
    dtype: Any = np.float32
    start: Array | None = None

    @classmethod
    def workspace(cls, length: int, dtype: Any = np.float32) -> "Output":
        """An array of zeros that the kernel may leave holding anything."""
        return cls(None, dtype, np.zeros(length, dtype))

    def fresh(self) -> Array:
        return np.full(np.shape(self.expected), np.nan, self.dtype) if self.start is None else self.start.copy()


class Wrong(Exception):
    """Raised by a case's `then`: the answer's result is wrong. `run` is drawn beside the message."""

    def __init__(self, message: str, run: Run | None = None) -> None:
        super().__init__(message)
        self.run = run


class Case:
    """For a kernel, `args` are the launch's arguments, with an `Output` for each array that it must write.

    For an answer that is a host function, `args` are the call's, and `then` judges what it returns: it raises `Wrong`,
    or returns a Run whose findings count. An exercise's budget applies to the cases marked `budget`.
    A `hidden` case is used only in marking.
    """

    def __init__(
        self, label: str, *args: Any, cores: int = 1, budget: bool = False,
        then: Callable[[Any], Run | None] | None = None, hidden: bool = False,
    ) -> None:  # fmt: skip
        self.label, self.args, self.cores, self.budget, self.then = label, args, cores, budget, then
        self.hidden = hidden

    def __repr__(self) -> str:
        return tr("{label}, on {cores} cores", label=self.label, cores=self.cores) if self.cores > 1 else self.label

    @property
    def arrays(self) -> list[Array]:
        found = (each.fresh() if isinstance(each, Output) else each for each in self.args)
        return [each for each in found if isinstance(each, np.ndarray)]


def returns(expected: Any) -> Callable[[Any], None]:
    """A case's `then`, for a host function that must return this value. A list and a tuple count as the same."""
    return partial(_must_equal, expected)


def _must_equal(expected: Any, given: Any) -> None:
    if _as_lists(given) != _as_lists(expected):
        raise Wrong(
            tr("It returns {given!r:.200}, and {expected!r:.200} was expected.", given=given, expected=expected)
        )


def _as_lists(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return [_as_lists(each) for each in value] if isinstance(value, list | tuple | range) else value


def distinct(rng: np.random.Generator, *shape: int, dtype: Any = np.float32, low: float = -4, high: float = 4) -> Array:
    """Seeded values that differ from each other, so that an element in the wrong place shows."""
    return rng.uniform(low, high, shape).astype(dtype)
