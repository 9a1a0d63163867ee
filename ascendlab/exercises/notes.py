"""Hints, explained answers and progress, as a notebook shows them."""

from dataclasses import dataclass

from ascendlab.exercises.exercise import Exercise
from ascendlab.exercises.homework import Homework
from ascendlab.exercises.verdict import NOT_ATTEMPTED, PASSED


@dataclass(repr=False)
class Note:
    """Markdown."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return self.text


def hint(exercise: Exercise, number: int) -> Note:
    count = len(exercise.hints)
    if not isinstance(number, int) or not 1 <= number <= count:
        return Note(f"`{exercise.name}` has hints 1 to {count}." if count else f"`{exercise.name}` has no hints.")
    return Note(f"**Hint {number} of {count}.** {exercise.hints[number - 1]}")


def answer(exercise: Exercise) -> Note:
    if isinstance(exercise, Homework):
        return Note(f"`{exercise.name}` is homework, and comes without an answer.")
    return Note(f"```{'cpp' if exercise.is_cpp else 'python'}\n{exercise.solution}\n```\n\n{exercise.explanation}")


def progress(exercises: list[Exercise]) -> Note:
    states = [NOT_ATTEMPTED if each.last is None else each.last.status for each in exercises]
    rows = [
        f"| `{each.name}` | {each.title} | {'**passed**' if state == PASSED else state} |"
        for each, state in zip(exercises, states)
    ]
    heading = f"**{states.count(PASSED)} of {len(states)} passed** in this notebook's session."
    return Note("\n".join([heading, "", "| Exercise | | Latest check |", "|:--|:--|:--|", *rows]))
