"""What the marker takes from a notebook: the text of its code cells, and which exercises it answers."""

import ast
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ascendlab import workbook
from ascendlab.classroom.submissions import decode
from ascendlab.exercises import Exercise


@dataclass
class Notebook:
    cells: list[str]
    lesson: str


def parse(data: bytes) -> Notebook:
    """Outputs, tags and the kernel's name are ignored, so they can change no mark."""
    try:
        document = json.loads(decode(data), strict=False)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error})") from None
    try:
        cells = ["".join(cell.get("source") or "") for cell in document["cells"] if cell.get("cell_type") == "code"]
    except (KeyError, TypeError, AttributeError):
        raise ValueError("it is JSON, but not a notebook") from None
    about = document.get("metadata")
    about = about.get("ascendlab") if isinstance(about, dict) else None
    text = [re.sub(r"\r\n?", "\n", cell).removeprefix("\ufeff").encode(errors="replace").decode() for cell in cells]
    return Notebook(
        [cell for cell in text if cell.strip()], str(about.get("lesson")) if isinstance(about, dict) else ""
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
    checked = re.findall(r"""exercises\.check\(\s*["'](\w+)""", "".join(notebook.cells if notebook else ()))
    lessons |= {each.lesson for each in answered if each.name in checked} - {""}  # two lessons in one notebook
    return [each for each in every if each.lesson in lessons or (not each.lesson and each in answered)]


def cells_to_run(notebook: Notebook, exercises: list[Exercise]) -> list[str]:
    """Without the lesson's own check cells."""
    spare = {workbook.check_source(each.name, solved) for each in exercises for solved in (False, True)}
    return [cell for cell in notebook.cells if cell.strip() not in spare]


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
    return "\n".join(kept) if kept != lines else ""
