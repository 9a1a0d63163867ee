"""A class: its students, their files and their marks."""

from dataclasses import dataclass, field

from ascendlab.classroom.submissions import File
from ascendlab.wording import tr

_LEAST_TELLING = ("missing", "not attempted")


def about(subject: str, text: str) -> str:
    """A sentence after the name of the student or the file that it concerns."""
    return tr("{subject}: {text}", subject=subject, text=text)


@dataclass
class Listing:
    """One of a student's cells, with the lines that a message points at."""

    cell: int
    """Its place among the notebook's code cells, from 1."""
    text: str
    marked: set[int] = field(default_factory=set)


@dataclass
class Mark:
    status: str
    message: str = ""
    points: float = 0
    parts: str = ""
    codes: list[str] = field(default_factory=list)
    picture: bytes = b""
    notebook: str = ""
    """The path of the notebook that earned it."""
    answer: str = ""
    """The cell that defines the answer."""
    listings: list[Listing] = field(default_factory=list)
    private: str = ""
    """The message in full, for the instructor, if it tells of a hidden case."""


@dataclass(eq=False)
class Student:
    label: str
    """What the marks call them. No other student has it."""
    id: str
    name: str
    files: list[File] = field(default_factory=list)
    marks: dict[str, Mark] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """What is wrong with their files, which may have cost marks."""
    remarks: list[str] = field(default_factory=list)
    """What went wrong in their cells, and other things that they should know."""

    def keep_better(self, exercise: str, mark: Mark) -> None:
        """Of several copies of a notebook, the best counts."""
        candidates = [self.marks.get(exercise, mark), mark]
        self.marks[exercise] = max(candidates, key=lambda each: (each.points, each.status not in _LEAST_TELLING))

    def mark(self, exercise: str) -> Mark:
        return self.marks.get(exercise) or Mark("missing", tr("No notebook with this exercise was handed in."))


@dataclass
class Class:
    students: list[Student]
    strays: dict[File, str]
    """The files that are nobody's, each with the reason."""
    uses: dict[File, str] = field(default_factory=dict)
    """What marking did with a student's file."""
