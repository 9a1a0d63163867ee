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
from ascendlab.classroom.students import Class, about
from ascendlab.exercises import Exercise
from ascendlab.pages import Html, table, tag
from ascendlab.wording import commas, sentences, tr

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
            raise ValueError(
                tr("The marks cannot be written to {marks}: name a CSV file in a folder that exists.", marks=self.marks)
            )
        for path in self.paths:
            if path in inputs:
                raise ValueError(tr("The marks cannot be written to {path}, which is one of the inputs.", path=path))
            try:
                tempfile.TemporaryFile(dir=path if path is self.feedback and path.exists() else path.parent).close()
                if path is not self.feedback and path.exists():
                    path.open("r+b").close()
            except OSError as error:
                message = tr(
                    "Nothing was marked, since {path} cannot be written ({cause}). If Excel has it open, "
                    "close it. Otherwise choose another --out.",
                    path=path, cause=error.strerror,
                )  # fmt: skip
                raise ValueError(message) from None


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
    notes.append(
        tr(
            "{path} could not be written ({cause}), and is out of date. This marking is in {other}.",
            path=path, cause=cause, other=other,
        )
    )  # fmt: skip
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
        pages.write_page(folder / "summary.html", tr("Class summary"), *summary.page())

    places = [
        about(tr("Marks"), str(_somewhere(outputs.marks, lambda path: files.write_whole(path, marks), notes))),
        about(tr("Gradebook"), str(_somewhere(outputs.gradebook, lambda to: files.write_whole(to, gradebook), notes))),
        about(tr("Feedback and summary.html"), str(_somewhere(outputs.feedback, write_pages, notes))),
    ]
    return "\n".join([*summary.lines(), *places, *notes])


class _Summary:
    def __init__(self, everyone: Class, exercises: list[Exercise], seed: int) -> None:
        self._everyone, self._exercises, students = everyone, exercises, everyone.students
        self.date = datetime.now().strftime("%Y-%m-%d %H:%M")
        self.page_names, self.copies = feedback.page_names(students), copies.find(students, exercises)
        self._heading = tr("A class of {count} was marked with --seed {seed}.", count=len(students), seed=seed)
        self._rates = []
        for name in (each.name for each in exercises):
            passed = sum(student.mark(name).status == "passed" for student in students)
            count = tr("{passed} of {count}", passed=passed, count=len(students))
            self._rates.append((name, count, f"{passed / len(students):.0%}"))
        codes = (code for student in students for each in exercises for code in student.mark(each.name).codes)
        self._codes = Counter(codes).most_common(8)
        strays = sorted(everyone.strays.items(), key=lambda each: not each[0].is_notebook)
        self._lists = {
            tr("Problems with files"): [about(each.label, problem) for each in students for problem in each.problems],
            tr("Files that were not given to any student"): [about(file.path, reason) for file, reason in strays],
            tr("Students who handed in nothing"): [
                each.label for each in students if not any(file.name or file.unopened for file in each.files)
            ],
            tr("Notes on notebooks"): [about(each.label, remark) for each in students for remark in each.remarks],
            tr("Identical answers"): [self._copied(each) for each in self.copies],
        }

    @staticmethod
    def _copied(group: copies.Copies) -> str:
        name, students = group.exercise.name, commas([each.label for each in group.students])
        if group.packaged:
            return tr(
                "{name} is a copy of the packaged answer in the work of {students}.", name=name, students=students
            )
        return tr("{name} is identical in the work of {students}.", name=name, students=students)

    def lines(self) -> list[str]:
        lines = [self._heading]
        for name, count, rate in self._rates:
            lines.append(f"  {name:<20}" + tr("{count:>12} passed ({rate})", count=count, rate=rate))
        if self._codes:
            lines.append(about(tr("Commonest findings"), commas([f"{code} ({count})" for code, count in self._codes])))
        for title, items in self._lists.items():
            lines += [tr("{title}:", title=title)] if items else []
            for item in items[:_MOST_LINES]:
                lines.append("  " + re.sub(r"[\x00-\x1f]", " ", item if len(item) < 400 else f"{item[:400]}..."))
            lines += (
                ["  " + tr("summary.html lists {count} more.", count=len(items) - _MOST_LINES)]
                if items[_MOST_LINES:]
                else []
            )
        return lines

    def page(self) -> list[Html]:
        everyone, nothing = self._everyone, tag("p", tr("None."))
        points = [
            (Html(f'<a href="{quote(name)}">{escape(student.label)}</a>'), feedback.total(student, self._exercises))
            for student, name in zip(everyone.students, self.page_names)
        ]
        handed_in = [
            (file.path, student.label, everyone.uses.get(file, tr("It was not used.")))
            for student in everyone.students
            for file in student.files
            if file.name or file.unopened
        ]
        contents = [
            tag("p", sentences(self._heading, tr("The date was {date}.", date=self.date))),
            table((tr("Exercise"), tr("Passed"), tr("Pass rate")), self._rates),
        ]
        contents += [
            tag("h2", tr("Commonest findings")),
            table((tr("Code"), tr("Answers")), self._codes) if self._codes else nothing,
        ]
        for title, items in self._lists.items():
            contents += [tag("h2", title), tag("ul", *(tag("li", each) for each in items)) if items else nothing]
        contents += [tag("h2", tr("Students")), table((tr("Student"), tr("Points")), points)]
        contents += [tag("h2", tr("Students' files")), table((tr("File"), tr("Student"), tr("Use")), handed_in)]
        return contents
