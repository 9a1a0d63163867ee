"""Hints, explained answers and progress, as a notebook shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from ascendlab.exercises import record
from ascendlab.exercises.exercise import Exercise
from ascendlab.exercises.homework import Homework
from ascendlab.exercises.verdict import NOT_ATTEMPTED, PASSED, worded
from ascendlab.wording import commas, prose, tr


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
        return Note(
            tr("`{name}` has hints 1 to {count}.", name=exercise.name, count=count)
            if count
            else tr("`{name}` has no hints.", name=exercise.name)
        )
    heading = tr("Hint {number} of {count}.", number=number, count=count)
    return Note(f"**{heading}** {prose(exercise.hints[number - 1], exercise.lesson)}")


def answer(exercise: Exercise) -> Note:
    if isinstance(exercise, Homework):
        return Note(tr("`{name}` is homework, and comes without an answer.", name=exercise.name))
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
    heading = tr("{passed} of {count} passed.", passed=list(states.values()).count(PASSED), count=len(states))
    return Note("\n".join([f"**{heading}**", "", head, "|:--|:--|:--|", *rows]))


def _shown(state: str) -> str:
    return f"**{worded(state)}**" if state == PASSED else worded(state)


def progress(exercises: Sequence[Exercise]) -> Note:
    states = _states(exercises)
    rows = [f"| `{each.name}` | {prose(each.title, each.lesson)} | {_shown(states[each.name])} |" for each in exercises]
    return _table(states, tr("| Exercise | | Latest check |"), rows)


def course_progress(exercises: Sequence[Exercise]) -> Note:
    states, rows = _states(exercises), []
    for lesson, group in groupby(exercises, key=lambda each: each.lesson):
        names = [each.name for each in group]
        passed = sum(states[name] == PASSED for name in names)
        verdicts = commas([f"`{name}` {_shown(states[name])}" for name in names])
        score = tr("{passed} of {count}", passed=passed, count=len(names))
        rows.append(f"| {lesson} | {score} | {verdicts} |")
    return _table(states, tr("| Lesson | Passed | Latest checks |"), rows)
