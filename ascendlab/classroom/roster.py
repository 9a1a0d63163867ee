"""Read a class list, and give each file to the student whose id or name is in its path."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ascendlab.classroom.names import Names, exported, stem, words
from ascendlab.classroom.students import Class, Student
from ascendlab.classroom.submissions import File, decode
from ascendlab.files import why_unusable
from ascendlab.wording import commas, tr

_HEADS = {"id": ("id", "studentid", "学号"), "name": ("name", "studentname", "fullname", "姓名")}
_MOST_WORDS = 8
"""Of an id or a name."""


def read(path: Path) -> list[Student]:
    try:
        return _students(decode(path.read_bytes()))
    except (ValueError, csv.Error) as error:
        raise ValueError(tr("The roster {path} cannot be used. {error}", path=path, error=error)) from None
    except OSError as error:
        raise ValueError(tr("The roster {path} cannot be opened: {cause}.", path=path, cause=error.strerror)) from None


def _students(text: str) -> list[Student]:
    students: dict[str, tuple[int, Student]] = {}
    for line, number, name in _ids_and_names(text):
        if not words(number):
            raise ValueError(tr("Line {line} has no id.", line=line))
        if re.fullmatch(r"(?i)\d[.,]\d+E\+\d+", number):
            message = tr(
                "Excel has rounded the id on line {line} to {number}. Format the column as text, and enter it again.",
                line=line, number=number,
            )  # fmt: skip
            raise ValueError(message)
        if re.search(r"[A-Za-z][\u4e00-\u9fff]+[a-z]|^[\u4e00-\u9fff][a-z]|\ufffd", name):
            message = tr(
                "The name on line {line} reads as {name}, so its encoding is not clear. Save the file as CSV UTF-8.",
                line=line, name=name,
            )  # fmt: skip
            raise ValueError(message)
        earlier, student = students.setdefault(number, (line, Student(f"{number} {name}".strip(), number, name)))
        if student.name != name:
            message = tr(
                "Lines {earlier} and {line} give the id {number} to different names.",
                earlier=earlier, line=line, number=number,
            )  # fmt: skip
            raise ValueError(message)
    if not students:
        raise ValueError(tr("It is empty below its header."))
    return [student for _, student in students.values()]


def _ids_and_names(text: str) -> Iterator[tuple[int, str, str]]:
    """With the line of each. The header is the first row that names both columns, whatever separates them."""
    if re.match(r"PK\x03|.{1,4}\x11", text):
        raise ValueError(tr("It is a spreadsheet's own file. Save it as CSV."))
    if cause := why_unusable(text):
        raise ValueError(cause)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        rows = ([cell.strip() for cell in row] for row in reader if any(cell.strip() for cell in row))
        header = next((row for row in rows if all(_columns(row, head) for head in _HEADS)), None)
        if header is None:
            continue
        places = [_columns(header, head) for head in _HEADS]
        if any(found[1:] for found in places):
            raise ValueError(tr("Line {line} has more than one column of ids or of names.", line=reader.line_num))
        for row in (row for row in rows if row != header):
            if any(row[len(header) :]):
                message = tr(
                    "Line {line} has more cells than the header. Put a name with a comma in quotes.",
                    line=reader.line_num,
                )
                raise ValueError(message)
            if len(row) <= max(found[0] for found in places):
                raise ValueError(tr("Line {line} has fewer cells than the header.", line=reader.line_num))
            number, name = (row[found[0]] for found in places)
            if "\n" in number + name and separator in number + name:
                raise ValueError(tr("A quotation mark before line {line} is never closed.", line=reader.line_num))
            name = " ".join(name.split())
            yield reader.line_num, re.sub(r"""^="(.*)"$|^'(.*)|^(\d+)\.0$""", r"\1\2\3", number), name
        return
    raise ValueError(tr("It has no row that names the columns id and name."))


def _columns(row: list[str], head: str) -> list[int]:
    return [place for place, cell in enumerate(row) if "".join(words(cell)) in _HEADS[head]]


class _Index:
    """Finds the students that a path names, in a time that does not grow with the class."""

    def __init__(self, students: list[Student], names: Names) -> None:
        self._names = names
        self._ids: dict[str, set[Student]] = defaultdict(set)
        self._unpadded: dict[str, set[Student]] = defaultdict(set)
        self._people: dict[str, set[Student]] = defaultdict(set)
        for student in students:
            self._ids[_key(words(student.id))].add(student)
            self._unpadded[student.id.lstrip("0")].add(student)  # Excel drops the zeros
            name = names.clues(student.name)
            for turn in range(len(name)):  # the family name may come first or last
                self._people[_key(name[turn:] + name[:turn])].add(student)

    def _mentions(self, clues: list[str]) -> Iterator[tuple[bool, set[Student]]]:
        """Whether each is an id, and whose. Words that are part of a longer mention, as Li in Li Na, are none."""
        reached = 0
        for start in range(len(clues)):
            for end in range(min(len(clues), start + _MOST_WORDS), max(start, reached), -1):
                key = _key(clues[start:end])
                by_id = self._ids.get(key) or (self._unpadded.get(key.lstrip("0")) if key.isdecimal() else None)
                if found := by_id or self._people.get(key):
                    reached = end
                    yield bool(by_id), found
                    break

    def owners(self, file: File) -> set[Student]:
        """An id tells namesakes apart. An id and another student's name are two owners."""
        mentions = []
        for part in [*file.parts[:-1], stem(file.name)]:
            site = exported(part)
            if site and (named := self._people.get(_key(words(site.name)))):
                # The site's own numbers may be anybody's id by chance.
                mentions += [
                    (True, each & named) for number in (site.number, site.upload) if (each := self._ids.get(number))
                ]
                part = f"{site.name} _ {site.rest}"
            mentions += self._mentions(self._names.clues(part))
        by_id = {student for is_id, found in mentions if is_id for student in found}
        return by_id.union(*(found for _, found in mentions if not found & by_id))


def _key(some: list[str]) -> str:
    """Words run together, as in Canvas's names, but two numbers stay two."""
    return re.sub(r"(?<=\D) | (?=\D)", "", " ".join(some))


def sort(students: list[Student], files: list[File], names: Names) -> Class:
    index, strays = _Index(students, names), {}
    for file in (file for file in files if file.name or file.unopened):
        owners = sorted(index.owners(file), key=lambda student: student.label)
        if len(owners) == 1:
            owners[0].files.append(file)
        elif not owners:
            strays[file] = tr("It matches nobody on the roster.")
        else:
            strays[file] = tr(
                "It matches several students: {owners}.", owners=commas([each.label for each in owners[:8]])
            )
            for student in owners if file.is_notebook else ():
                student.problems.append(
                    tr("A file that may be this student's was not marked, since its name fits another student too.")
                )
    return Class(students, strays)
