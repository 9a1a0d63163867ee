"""A student's page."""

import re
from pathlib import Path

from ascendlab import pages
from ascendlab.classroom.students import Listing, Mark, Student
from ascendlab.exercises import Exercise
from ascendlab.exercises.exercise import MAX_POINTS
from ascendlab.exercises.verdict import worded
from ascendlab.pages import Html, table, tag
from ascendlab.wording import LANGUAGES, later, prose, speaking, tr

_TAKEN = {
    "summary",
    "con",
    "prn",
    "aux",
    "nul",
    *(f"{port}{number}" for port in ("com", "lpt") for number in range(10)),
}
_STATUSES = {
    "missing": later("missing"), "unreadable": later("unreadable"), "error": later("error"),
    "crashed": later("crashed"), "timed out": later("timed out"), "out of memory": later("out of memory"),
    "packaged answer": later("packaged answer"),
}  # fmt: skip
"""Those that only marking gives."""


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
    """Whether some marking wrote this file, in either language. Others in its folder are the instructor's."""
    with path.open("rb") as file:
        start = file.read(120)
    for code in LANGUAGES:
        with speaking(code):
            if start.startswith(b"<!doctype html>") and f'"utf-8"><title>{_title("")}'.encode() in start:
                return True
    return False


def _title(label: str) -> str:
    return tr("Feedback for {label}", label=label)


def _status(mark: Mark) -> str:
    return str(_STATUSES.get(mark.status) or worded(mark.status))


def total(student: Student, exercises: list[Exercise]) -> str:
    points = sum(student.mark(each.name).points for each in exercises)
    return tr("{points:g} of {most}", points=points, most=MAX_POINTS * len(exercises))


def write(path: Path, student: Student, exercises: list[Exercise], date: str) -> None:
    marks = [(each, student.mark(each.name)) for each in exercises]
    rows = [
        (
            each.name,
            prose(each.title, each.lesson),
            mark.notebook or each.lesson and f"{each.lesson}.ipynb",
            f"{mark.points:g}",
            _status(mark),
        )
        for each, mark in marks
    ]
    contents = [
        tag("p", tr("Points: {total}. This was marked on {date}.", total=total(student, exercises), date=date)),
        table((tr("Exercise"), tr("Title"), tr("Notebook"), tr("Points"), tr("Status")), rows),
    ]
    if remarks := student.problems + student.remarks:
        contents += [tag("h2", tr("About your files")), tag("ul", *(tag("li", remark) for remark in remarks))]
    for exercise, mark in marks:
        title, status = prose(exercise.title, exercise.lesson), mark.parts or _status(mark)
        heading = tr("{title} ({name}): {status}", title=title, name=exercise.name, status=status)
        contents += [tag("h2", heading), tag("pre", mark.message)]
        for listing in mark.listings if mark.status != "not attempted" else ():
            contents += [
                tag("p", tr("This is code cell {cell} of {notebook}.", cell=listing.cell, notebook=mark.notebook)),
                _code(listing),
            ]
        contents += (
            [pages.image(mark.picture, tr("the failing run of {name}", name=exercise.name))] if mark.picture else []
        )
    pages.write_page(path, _title(student.label), *contents)


def _code(listing: Listing) -> Html:
    lines = [
        tag("mark", f"{number:>3} > {line}\n") if number in listing.marked else f"{number:>3}   {line}\n"
        for number, line in enumerate(listing.text.rstrip().split("\n"), 1)
    ]
    return tag("pre", *lines)
