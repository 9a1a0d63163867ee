"""Hints, explained answers and progress, as a notebook shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from ascendlab.exercises import record
from ascendlab.exercises.exercise import Exercise
from ascendlab.exercises.homework import Homework
from ascendlab.exercises.verdict import NOT_ATTEMPTED, PASSED
from ascendlab.wording import prose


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
    return Note(f"**Hint {number} of {count}.** {prose(exercise.hints[number - 1], exercise.lesson)}")


def answer(exercise: Exercise) -> Note:
    if isinstance(exercise, Homework):
        return Note(f"`{exercise.name}` is homework, and comes without an answer.")
    explanation = prose(exercise.explanation, exercise.lesson)
    return Note(f"```{'cpp' if exercise.is_cpp else 'python'}\n{exercise.solution}\n```\n\n{explanation}")


def _states(exercises: Sequence[Exercise]) -> dict[str, str]:
    """From this kernel's checks, or else from the workbook's record."""
    folder = record.workbook_here(exercises[0].lesson)
    stored = record.load(folder) if folder else {}
    return {
        each.name: stored.get(each.name, NOT_ATTEMPTED) if each.last is None else each.last.status for each in exercises
    }


def _table(states: dict[str, str], head: str, rows: list[str]) -> Note:
    heading = f"**{list(states.values()).count(PASSED)} of {len(states)} passed.**"
    return Note("\n".join([heading, "", head, "|:--|:--|:--|", *rows]))


def _shown(state: str) -> str:
    return "**passed**" if state == PASSED else state


def progress(exercises: Sequence[Exercise]) -> Note:
    states = _states(exercises)
    rows = [f"| `{each.name}` | {prose(each.title, each.lesson)} | {_shown(states[each.name])} |" for each in exercises]
    return _table(states, "| Exercise | | Latest check |", rows)


def course_progress(exercises: Sequence[Exercise]) -> Note:
    states, rows = _states(exercises), []
    for lesson, group in groupby(exercises, key=lambda each: each.lesson):
        names = [each.name for each in group]
        passed = sum(states[name] == PASSED for name in names)
        verdicts = ", ".join(f"`{name}` {_shown(states[name])}" for name in names)
        rows.append(f"| {lesson} | {passed} of {len(names)} | {verdicts} |")
    return _table(states, "| Lesson | Passed | Latest checks |", rows)
