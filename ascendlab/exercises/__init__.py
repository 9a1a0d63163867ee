"""The course's exercises, and the class from which an instructor makes more."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from ascendlab.exercises import course, homework, notes, rules
from ascendlab.exercises.cases import Case, Output, Wrong, returns
from ascendlab.exercises.exercise import Exercise
from ascendlab.exercises.notes import Note
from ascendlab.exercises.verdict import Verdict
from ascendlab.wording import commas, tr

__all__ = [
    "Case",
    "Exercise",
    "Output",
    "Verdict",
    "Wrong",
    "answer",
    "catalog",
    "check",
    "hint",
    "progress",
    "returns",
    "rules",
]


@cache
def _course() -> tuple[Exercise, ...]:
    found = []
    for module in pkgutil.iter_modules(course.__path__):
        if module.name.startswith("lesson_"):
            for exercise in importlib.import_module(f"{course.__name__}.{module.name}").EXERCISES:
                exercise.lesson = module.name.removeprefix("lesson_")
                found.append(exercise)
    return tuple(found)


def catalog() -> dict[str, Exercise]:
    """Every exercise of the course by name, in the order of the lessons."""
    return {exercise.name: exercise for exercise in _course()}


def _named(name: str | Exercise) -> Exercise:
    if isinstance(name, Exercise):
        return name
    known = catalog() | homework.IMPORTED
    if not isinstance(name, str) or name not in known:
        message = tr(
            "There is no exercise {name!r}. For homework, first run the cell that imports its checker. The "
            "names, in quotes, are: {known}.",
            name=name, known=commas(list(known)),
        )  # fmt: skip
        raise ValueError(message)
    return known[name]


def check(name: str | Exercise, answer: Any) -> Verdict:
    """Judge an answer's values, safety and budget."""
    return _named(name).check(answer)


def hint(name: str | Exercise, number: int = 1) -> Note:
    """Hint 1 asks a question, hint 2 gives the rule, and hint 3 the shape of the code."""
    return notes.hint(_named(name), number)


def answer(name: str | Exercise) -> Note:
    """An answer, with its explanation."""
    return notes.answer(_named(name))


def progress(lesson: str | None = None) -> Note:
    """The latest verdicts of a lesson's exercises, or of the whole course's."""
    if lesson is None:
        return notes.course_progress(_course())
    every = (*_course(), *homework.IMPORTED.values())
    found = [exercise for exercise in every if exercise.lesson == lesson]
    if not found:
        message = tr(
            "There is no lesson {lesson!r}; there are {lessons}.",
            lesson=lesson, lessons=commas(list(dict.fromkeys(each.lesson for each in every))),
        )  # fmt: skip
        raise ValueError(message)
    return notes.progress(found)
