"""Write out a finished marking, and sum it up for the instructor."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from html import escape
from pathlib import Path
from urllib.parse import quote

from ascendlab import files, pages
from ascendlab.classroom import copies, feedback, sheets
from ascendlab.classroom.students import Class
from ascendlab.exercises import Exercise
from ascendlab.pages import Html, table, tag

_MOST_LINES = 20
"""Of one kind, in the text. The page has them all."""


class Outputs:
    def __init__(self, marks: Path) -> None:
        self.marks = marks
        self.gradebook = marks.parent / f"{marks.stem}_gradebook.csv"
        self.feedback = marks.parent / f"{marks.stem}_feedback"
        self.paths = (self.marks, self.gradebook, self.feedback)

    def check(self, inputs: list[Path]) -> None:
        """Raises ValueError if something could not be written. It changes nothing."""
        if self.marks.is_dir() or not self.marks.parent.is_dir() or self.marks.suffix.lower() in (".ipynb", ".zip"):
            raise ValueError(f"The marks cannot be written to {self.marks}: name a CSV file in a folder that exists.")
        for path in self.paths:
            if path in inputs:
                raise ValueError(f"The marks cannot be written to {path}, which is one of the inputs.")
            try:
                tempfile.TemporaryFile(dir=path if path is self.feedback and path.exists() else path.parent).close()
                if path is not self.feedback and path.exists():
                    path.open("r+b").close()
            except OSError as error:
                raise ValueError(
                    f"Nothing was marked, since {path} cannot be written ({error.strerror}). "
                    "If Excel has it open, close it. Otherwise choose another --out."
                ) from None


def _somewhere(path: Path, write: Callable[[Path], None], notes: list[str]) -> Path:
    """Write to `path`, or else beside it, or else to a temporary folder: the marking is done, and must not be lost."""
    try:
        write(path)
        return path
    except OSError as error:
        cause = error.strerror
    try:
        write(other := files.free_name(path, ".new"))
    except OSError:
        write(other := Path(tempfile.mkdtemp(prefix="ascendlab-"), path.name))
    notes.append(f"{path} could not be written ({cause}), and is out of date. This marking is in {other}.")
    return other


def write(everyone: Class, exercises: list[Exercise], seed: int, outputs: Outputs) -> str:
    """Returns the summary as text."""
    students, names, notes = everyone.students, [each.name for each in exercises], list[str]()
    summary = _Summary(everyone, exercises, seed)
    marks, gradebook = sheets.marks(students, names), sheets.gradebook(students, names, summary.copies)

    def write_pages(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for path in folder.glob("*.html"):
            if os.path.isfile(path) and feedback.is_page(path):
                path.unlink()
        for student, name in zip(students, summary.page_names):
            feedback.write(folder / name, student, exercises, summary.date)
        pages.write_page(folder / "summary.html", "Class summary", *summary.page())

    places = [
        f"Marks: {_somewhere(outputs.marks, lambda path: files.write_whole(path, marks), notes)}",
        f"Gradebook: {_somewhere(outputs.gradebook, lambda path: files.write_whole(path, gradebook), notes)}",
        f"Feedback and summary.html: {_somewhere(outputs.feedback, write_pages, notes)}",
    ]
    return "\n".join([*summary.lines(), *places, *notes])


class _Summary:
    def __init__(self, everyone: Class, exercises: list[Exercise], seed: int) -> None:
        self._everyone, self._exercises, students = everyone, exercises, everyone.students
        self.date = datetime.now().strftime("%Y-%m-%d %H:%M")
        self.page_names, self.copies = feedback.page_names(students), copies.find(students, exercises)
        self._heading = f"A class of {len(students)} was marked with --seed {seed}."
        self._rates = []
        for name in (each.name for each in exercises):
            passed = sum(student.mark(name).status == "passed" for student in students)
            self._rates.append((name, f"{passed} of {len(students)}", f"{passed / len(students):.0%}"))
        codes = (code for student in students for each in exercises for code in student.mark(each.name).codes)
        self._codes = Counter(codes).most_common(8)
        strays = sorted(everyone.strays.items(), key=lambda each: not each[0].is_notebook)
        self._lists = {
            "Problems with files": [f"{each.label}: {problem}" for each in students for problem in each.problems],
            "Files that were not given to any student": [f"{file.path}: {reason}" for file, reason in strays],
            "Students who handed in nothing": [
                each.label for each in students if not any(file.name or file.unopened for file in each.files)
            ],
            "Notes on notebooks": [f"{each.label}: {remark}" for each in students for remark in each.remarks],
            "Identical answers": [self._copied(each) for each in self.copies],
        }

    @staticmethod
    def _copied(group: copies.Copies) -> str:
        name, students = group.exercise.name, ", ".join(each.label for each in group.students)
        if group.packaged:
            return f"{name} is a copy of the packaged answer in the work of {students}."
        return f"{name} is identical in the work of {students}."

    def lines(self) -> list[str]:
        lines = [self._heading, *(f"  {name:<20}{count:>12} passed ({rate})" for name, count, rate in self._rates)]
        if self._codes:
            lines.append(f"Commonest findings: {', '.join(f'{code} ({count})' for code, count in self._codes)}")
        for title, items in self._lists.items():
            lines += [f"{title}:"] if items else []
            for item in items[:_MOST_LINES]:
                lines.append("  " + re.sub(r"[\x00-\x1f]", " ", item if len(item) < 400 else f"{item[:400]}..."))
            lines += [f"  summary.html lists {len(items) - _MOST_LINES} more."] if items[_MOST_LINES:] else []
        return lines

    def page(self) -> list[Html]:
        everyone, nothing = self._everyone, tag("p", "None.")
        points = [
            (Html(f'<a href="{quote(name)}">{escape(student.label)}</a>'), feedback.total(student, self._exercises))
            for student, name in zip(everyone.students, self.page_names)
        ]
        handed_in = [
            (file.path, student.label, everyone.uses.get(file, "It was not used."))
            for student in everyone.students
            for file in student.files
            if file.name or file.unopened
        ]
        contents = [
            tag("p", f"{self._heading} The date was {self.date}."),
            table(("Exercise", "Passed", "Pass rate"), self._rates),
        ]
        contents += [
            tag("h2", "Commonest findings"),
            table(("Code", "Answers"), self._codes) if self._codes else nothing,
        ]
        for title, items in self._lists.items():
            contents += [tag("h2", title), tag("ul", *(tag("li", each) for each in items)) if items else nothing]
        contents += [tag("h2", "Students"), table(("Student", "Points"), points)]
        return [*contents, tag("h2", "Students' files"), table(("File", "Student", "Use"), handed_in)]
