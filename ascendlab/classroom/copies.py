"""Answers that are the same apart from comments and layout. That is a flag for the instructor, and costs no points."""

import ast
from collections import defaultdict
from dataclasses import dataclass

from ascendlab.classroom.students import Student
from ascendlab.exercises import Exercise, sources


@dataclass
class Copies:
    exercise: Exercise
    students: list[Student]
    packaged: bool
    """Whether their answer is the exercise's own."""


def find(students: list[Student], exercises: list[Exercise]) -> list[Copies]:
    found = []
    for exercise in exercises:
        groups = defaultdict(list)
        for student in students:
            mark = student.mark(exercise.name)
            if mark.status == "packaged answer":
                groups[_essence(exercise.solution)].append(student)
            elif mark.answer and mark.status != "not attempted":
                groups[_essence(mark.answer)].append(student)
        own = _essence(exercise.solution)
        found += [Copies(exercise, group, text == own) for text, group in groups.items() if text == own or group[1:]]
    return found


def _essence(cell: str) -> str:
    """A cell's definitions, without docstrings and the lines that only try them out."""
    if cell.startswith(sources.CPP_MAGIC):
        return "".join(sources.words_of_cpp(cell))
    try:
        tree = ast.parse(cell)
    except (SyntaxError, ValueError, RecursionError):
        return "".join(cell.split())
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    definitions = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    return "".join(map(ast.dump, definitions or tree.body))
