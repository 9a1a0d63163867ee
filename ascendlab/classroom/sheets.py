"""The marks and the gradebook, as CSV files that Excel opens without harm."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ascendlab.classroom.copies import Copies
from ascendlab.classroom.students import Student
from ascendlab.exercises.exercise import MAX_POINTS
from ascendlab.wording import commas, sentences, tr


def _as_text(cell: str) -> str:
    """A spreadsheet would take a cell that starts so for a formula."""
    cell = re.sub(r"[\x00-\x08\x0b-\x1f]", " ", cell)
    return f"'{cell}" if cell.startswith("\t") or cell.lstrip().startswith(tuple("=+-@＝＋－＠")) else cell


def _as_id(cell: str) -> str:
    """Excel would drop leading zeros, round a long number, and take 12E3 for a number and 3-4 for a date."""
    changed = re.fullmatch(r"(?a)0\d+|\d{12,}|\d+(?:[Ee./-]\d+)+", cell)
    return f'="{cell}"' if changed else _as_text(cell)


def _csv(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")  # without the byte-order mark, Excel garbles Chinese


def marks(students: list[Student], exercises: list[str]) -> bytes:
    rows: list[Sequence[object]] = [("student", "exercise", "points", "max_points", "status", "message")]
    for student in students:
        for name in exercises or [""]:
            mark = student.mark(name)
            message = " ".join(f"{f'({mark.parts}) ' if mark.parts else ''}{mark.private or mark.message}".split())
            points = f"{mark.points:g}", MAX_POINTS * bool(name)
            rows.append([_as_text(student.label), name, *points, mark.status, _as_text(message[:1000])])
    return _csv(rows)


def gradebook(students: list[Student], exercises: list[str], copies: list[Copies]) -> bytes:
    flags = defaultdict(list)
    for group in copies:
        name = group.exercise.name
        for student in group.students:
            if group.packaged:
                flags[student].append(tr("{name} is a copy of the packaged answer.", name=name))
            else:
                others = commas([each.label for each in group.students[:4] if each is not student][:3])
                flags[student].append(
                    tr(
                        "{name} is identical among {count} students, such as {others}.",
                        name=name, count=len(group.students), others=others,
                    )
                )  # fmt: skip
    rows: list[Sequence[object]] = [("id", "name", *exercises, "total", "flags")]
    for student in students:
        points = [student.mark(name).points for name in exercises]
        numbers = (f"{each:g}" for each in (*points, sum(points)))
        rows.append([_as_id(student.id), _as_id(student.name), *numbers, _as_text(sentences(*flags[student]))])
    return _csv(rows)
