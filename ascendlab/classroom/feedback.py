"""A student's page."""

import re
from pathlib import Path

from ascendlab import pages
from ascendlab.classroom.students import Listing, Student
from ascendlab.exercises import Exercise
from ascendlab.exercises.exercise import MAX_POINTS
from ascendlab.pages import Html, table, tag

_TAKEN = {
    "summary",
    "con",
    "prn",
    "aux",
    "nul",
    *(f"{port}{number}" for port in ("com", "lpt") for number in range(10)),
}


def page_names(students: list[Student]) -> list[str]:
    """File names that any system accepts, and that differ even where case is ignored."""
    taken, names = set(_TAKEN), []
    for student in students:
        base = name = re.sub(r"[^\w -]", "_", student.label)[:60].strip() or "_"
        while name.casefold() in taken:
            name = f"{base}-{len(taken)}" if name == base else f"{name}_"
        taken.add(name.casefold())
        names.append(f"{name}.html")
    return names


def is_page(path: Path) -> bool:
    """Whether some marking wrote this file. Others in its folder are the instructor's."""
    with path.open("rb") as file:
        return file.read(100).startswith(b'<!doctype html><html><head><meta charset="utf-8"><title>Feedback for ')


def total(student: Student, exercises: list[Exercise]) -> str:
    return f"{sum(student.mark(each.name).points for each in exercises):g} of {MAX_POINTS * len(exercises)}"


def write(path: Path, student: Student, exercises: list[Exercise], date: str) -> None:
    marks = [(each, student.mark(each.name)) for each in exercises]
    rows = [
        (
            each.name,
            each.title,
            mark.notebook or each.lesson and f"{each.lesson}.ipynb",
            f"{mark.points:g}",
            mark.status,
        )
        for each, mark in marks
    ]
    contents = [
        tag("p", f"Points: {total(student, exercises)}. This was marked on {date}."),
        table(("Exercise", "Title", "Notebook", "Points", "Status"), rows),
    ]
    if remarks := student.problems + student.remarks:
        contents += [tag("h2", "About your files"), tag("ul", *(tag("li", remark) for remark in remarks))]
    for exercise, mark in marks:
        contents += [
            tag("h2", f"{exercise.title} ({exercise.name}): {mark.parts or mark.status}"),
            tag("pre", mark.message),
        ]
        for listing in mark.listings if mark.status != "not attempted" else ():
            contents += [tag("p", f"This is code cell {listing.cell} of {mark.notebook}."), _code(listing)]
        contents += [pages.image(mark.picture, f"the failing run of {exercise.name}")] if mark.picture else []
    pages.write_page(path, f"Feedback for {student.label}", *contents)


def _code(listing: Listing) -> Html:
    lines = [
        tag("mark", f"{number:>3} > {line}\n") if number in listing.marked else f"{number:>3}   {line}\n"
        for number, line in enumerate(listing.text.rstrip().split("\n"), 1)
    ]
    return tag("pre", *lines)
