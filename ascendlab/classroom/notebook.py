"""What the marker takes from a notebook: the text of its code cells, and which exercises it answers."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ascendlab import updating, workbook
from ascendlab.classroom.submissions import decode
from ascendlab.exercises import Exercise


@dataclass
class Notebook:
    cells: list[str]
    """The code cells, empty ones too, so that each keeps its number."""
    lesson: str
    ids: set[str]


def parse(data: bytes) -> Notebook:
    """Outputs, tags and the kernel's name are ignored, so they can change no mark."""
    document = workbook.parse(decode(data))
    cells = [cell["source"] for cell in document["cells"] if cell.get("cell_type") == "code"]
    about = document.get("metadata")
    about = about.get("ascendlab") if isinstance(about, dict) else None
    text = [re.sub(r"\r\n?", "\n", cell).removeprefix("\ufeff").encode(errors="replace").decode() for cell in cells]
    return Notebook(
        [re.sub(r"\A\s*(\n|\Z)", "", cell) for cell in text],  # IPython counts lines from the first that is not blank
        str(about.get("lesson")) if isinstance(about, dict) else "",
        {str(cell.get("id")) for cell in document["cells"]},
    )


def defines(cell: str, name: str) -> bool:
    return bool(re.search(rf"\b(def|void)\s+{name}\s*\(|^{name}\s*=(?!=)", cell, re.M))


def exercises_in(name: str, notebook: Notebook | None, catalog: Mapping[str, Exercise]) -> list[Exercise]:
    """All of the lesson that the notebook says it is or is named after, or else of those whose answers it defines."""
    every = list(catalog.values())
    answered = [each for each in every if notebook and any(defines(cell, each.name) for cell in notebook.cells)]
    lessons = {each.lesson for each in every if notebook and each.lesson == notebook.lesson} - {""}
    lessons = lessons or {each.lesson for each in every if each.lesson and each.lesson in name.lower()}
    if not lessons & {each.lesson for each in answered}:
        lessons = {each.lesson for each in answered} - {""} or lessons
    ids = notebook.ids if notebook else set()
    checked = re.findall(r"""exercises\.check\(\s*["'](\w+)""", "".join(notebook.cells if notebook else ()))
    lessons |= {each.lesson for each in answered if each.name in checked} - {""}  # two lessons in one notebook
    return [
        each
        for each in every
        if each.lesson in lessons or (not each.lesson and (each in answered or f"{each.name}-answer" in ids))
    ]


def cells_to_run(notebook: Notebook, exercises: list[Exercise]) -> list[str]:
    """The others are emptied: check cells, and the course's own examples on which nothing of the student's depends."""
    forms = ((False, False), (True, False), (False, True))
    spare = {workbook.check_source(each.name, *form) for each in exercises for form in forms}
    cells = ["" if cell.strip() in spare else cell for cell in notebook.cells]
    idle = {cell: names for cell in cells if (names := _bound_by_example(cell)) is not None}
    mentioned: set[str] = set()
    needed = [*(each.name for each in exercises), *(cell for cell in cells if cell not in idle)]
    while needed:
        mentioned.update(re.findall(r"\w\w+|[^\W_]", "\n".join(needed)))
        needed = [cell for cell, names in idle.items() if names & mentioned]
        idle = {cell: names for cell, names in idle.items() if cell not in needed}
    return ["" if cell in idle else cell for cell in cells]


def _bound_by_example(cell: str) -> set[str] | None:
    """The names that a cell of the course binds. None for any other cell, and for one that imports or has a magic."""
    if workbook.digest(cell) not in updating.course_cells():
        return None
    try:
        nodes = list(ast.walk(ast.parse(cell)))
    except SyntaxError:
        return None
    if any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes):
        return None
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return names | {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}


def definitions_only(cell: str) -> str:
    """What can be saved of a cell that hangs or crashes. Lines keep their numbers."""
    try:
        nodes = ast.parse(cell).body
    except (SyntaxError, ValueError, RecursionError):
        return ""
    lines = cell.split("\n")
    kept = [""] * len(lines)
    for node in nodes:
        constant = isinstance(node, ast.Assign) and not any(
            isinstance(part, ast.Call | ast.comprehension) for part in ast.walk(node)
        )
        if constant or isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom):
            first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", []))]) - 1
            kept[first : node.end_lineno] = lines[first : node.end_lineno]
    saved = "\n".join([kept[0] or "#", *kept[1:]])
    return saved if any(kept) and saved != cell else ""
