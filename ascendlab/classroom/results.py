"""The CSV of marks, a feedback page for each student, and the class summary."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from urllib.parse import quote

from ascendlab import pages
from ascendlab.classroom.runner import Mark
from ascendlab.exercises.exercise import MAX_POINTS
from ascendlab.machine.intervals import plural
from ascendlab.pages import Html, table, tag

COLUMNS = ("student", "exercise", "points", "max_points", "status", "message")
_NOTHING = Mark("missing", "No notebook with this exercise was handed in.")
_LEAST_TELLING = ("missing", "not attempted")


@dataclass
class Student:
    name: str
    marks: dict[str, Mark] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def keep_better(self, exercise: str, mark: Mark) -> None:
        """Of several copies of a notebook, the best counts."""
        candidates = [self.marks.get(exercise, mark), mark]
        self.marks[exercise] = max(candidates, key=lambda each: (each.points, each.status not in _LEAST_TELLING))

    def mark(self, exercise: str) -> Mark:
        return self.marks.get(exercise, _NOTHING)

    def total(self, exercises: list[str]) -> str:
        return f"{sum(self.mark(name).points for name in exercises):g} of {MAX_POINTS * len(exercises)}"


def _as_text(cell: str) -> str:
    """A spreadsheet would take a cell that starts so for a formula."""
    cell = re.sub(r"[\x00-\x08\x0b-\x1f]", " ", cell)
    return f"'{cell}" if cell.startswith("\t") or cell.lstrip().startswith(tuple("=+-@＝＋－＠")) else cell


def _csv(students: list[Student], exercises: list[str]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    for student in students:
        for name in exercises or [""]:
            mark = student.mark(name)
            message = " ".join(f"{f'({mark.parts}) ' if mark.parts else ''}{mark.message}".split())[:1000]
            writer.writerow(
                [
                    _as_text(student.name), name, f"{mark.points:g}", MAX_POINTS * bool(name), mark.status,
                    _as_text(message),
                ]
            )  # fmt: skip
    return text.getvalue().encode("utf-8-sig", errors="replace")  # without the byte-order mark, Excel garbles Chinese


def _page_names(students: list[Student]) -> list[str]:
    """File names that any system accepts, and that differ even where case is ignored."""
    taken, names = {"summary", "con", "prn", "aux", "nul"}, []
    for student in students:
        base = name = re.sub(r"[^\w -]", "_", student.name)[:60].strip() or "_"
        while name.casefold() in taken:
            name = f"{base}-{len(taken)}" if name == base else f"{name}_"
        taken.add(name.casefold())
        names.append(f"{name}.html")
    return names


def _feedback(path: Path, student: Student, exercises: list[str]) -> None:
    marks = [(name, student.mark(name)) for name in exercises]
    contents = [
        tag("p", f"{student.total(exercises)} points."),
        table(("Exercise", "Points", "Status"), ((name, f"{mark.points:g}", mark.status) for name, mark in marks)),
    ]
    for name, mark in marks:
        if mark.status != "passed":
            contents += [tag("h2", f"{name}: {mark.parts or mark.status}"), tag("pre", mark.message)]
            contents += [pages.image(mark.picture, f"the failing run of {name}")] if mark.picture else []
    if student.remarks:
        contents += [tag("h2", "Problems in your files"), tag("ul", *(tag("li", remark) for remark in student.remarks))]
    pages.write_page(path, f"Feedback for {student.name}", *contents)


def write(students: list[Student], exercises: list[str], seed: int, out: Path, feedback: Path) -> str:
    """Returns the summary as text."""
    pages.write_whole(out, _csv(students, exercises))
    feedback.mkdir(exist_ok=True)
    page_names = _page_names(students)
    for student, name in zip(students, page_names):
        _feedback(feedback / name, student, exercises)
    rates = []
    for name in exercises:
        passed = sum(student.mark(name).status == "passed" for student in students)
        rates.append((name, f"{passed} of {len(students)}", f"{passed / len(students):.0%}"))
    codes = Counter(
        code for student in students for name in exercises for code in student.mark(name).codes
    ).most_common(8)
    remarks = [f"{student.name}: {remark}" for student in students for remark in student.remarks]
    links = [Html(f'<a href="{quote(name)}">{escape(student.name)}</a>') for student, name in zip(students, page_names)]
    heading = f"{plural(len(students), 'student')}, marked with --seed {seed}."
    pages.write_page(
        feedback / "summary.html",
        "Class summary",
        tag("p", heading),
        table(("Exercise", "Passed", "Pass rate"), rates),
        tag("h2", "Commonest findings"),
        table(("Code", "Answers"), codes) if codes else tag("p", "None."),
        tag("h2", "Students"),
        table(("Student", "Points"), ((link, each.total(exercises)) for link, each in zip(links, students))),
        tag("h2", "Problems with files and cells"),
        tag("ul", *(tag("li", each) for each in remarks)) if remarks else tag("p", "None."),
    )
    lines = [heading, *(f"  {name:<20}{count:>12} passed ({rate})" for name, count, rate in rates)]
    if codes:
        lines.append(f"Commonest findings: {', '.join(f'{code} ({count})' for code, count in codes)}")
    lines += [re.sub(r"[\x00-\x1f]", " ", remark) for remark in remarks[:20]]
    lines += [f"and {len(remarks) - 20} more problems"] if remarks[20:] else []
    return "\n".join([*lines, f"Marks: {out}", f"Feedback and summary.html: {feedback}"])
