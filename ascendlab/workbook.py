"""The workbook's notebooks: where they are, their exercise cells, and writing a copy for a learner."""

import contextlib
import json
import os
import zlib
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell

from ascendlab import exercises, files, wording
from ascendlab.exercises import Exercise, record, sources
from ascendlab.exercises.exercise import MAX_POINTS
from ascendlab.exercises.verdict import FAILED, PASSED, UNCHECKED
from ascendlab.wording import tr

EDITION_VERSION = 1
Edition = dict[str, str]
"""The digest of each cell of a lesson, by its id."""


def lessons() -> list[Path]:
    """In a wheel they lie inside the package, and in a checkout beside it."""
    package = Path(__file__).parent
    folder = package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"
    return sorted(folder.glob("[0-9][0-9]_*.ipynb"))


def glossary() -> Path:
    return lessons()[0].with_name("glossary.md")


def parse(text: str) -> dict[str, Any]:
    """A notebook's JSON, in which each cell has its source as text. Raises ValueError with the cause."""
    if cause := files.why_unusable(text):
        raise ValueError(cause)
    try:
        document = json.loads(text, strict=False)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(tr("It is not valid JSON, and may have been cut short ({error}).", error=error)) from None
    try:
        for cell in document["cells"]:
            cell["source"] = "".join(cell.get("source") or "")
    except (KeyError, TypeError, AttributeError):
        raise ValueError(tr("It is JSON, but not a notebook.")) from None
    return document


def check_source(name: str, solved: bool = False, homework: bool = False) -> str:
    call = f'exercises.check("{name}", {name})'
    if homework:
        return f'# Stuck? In a new cell, run exercises.hint("{name}", 1).\n{call}'
    stuck = (
        f'# Stuck? In a new cell, run exercises.hint("{name}", 1), then 2 and 3.\n# Last, exercises.answer("{name}").'
    )
    if not solved:
        return f"{stuck}\n{call}"
    return f"verdict = {call}\ndisplay(verdict)\n### BEGIN HIDDEN TESTS\nassert verdict.passed\n### END HIDDEN TESTS"


def task_source(exercise: Exercise) -> str:
    title, task = (wording.prose(text, exercise.lesson) for text in (exercise.title, exercise.task))
    headings = {
        "write": tr("Write: {title}", title=title),
        "repair": tr("Repair: {title}", title=title),
        "tune": tr("Tune: {title}", title=title),
    }
    return f"### {headings[exercise.kind]}\n\n{task}"


def exercise_cells(exercise: Exercise, solved: bool = False, homework: bool = False) -> dict[str, Any]:
    """By cell id: the task, the answer and the check. Solved cells carry nbgrader's metadata and markers."""
    name = exercise.name
    cells = {
        f"{name}-task": new_markdown_cell(task_source(exercise)),
        f"{name}-answer": new_code_cell(sources.for_nbgrader(exercise.source) if solved else exercise.starter),
        f"{name}-check": new_code_cell(check_source(name, solved, homework)),
    }
    for cell_id, cell in cells.items():
        cell.id, role = cell_id, cell_id.rpartition("-")[2]
        if role == "check" and exercise.kind != "write" and not solved:
            cell.metadata.jupyter = {"outputs_hidden": True}  # the saved verdict names the fault; a run shows it
        if solved and role != "task":  # only a cell that is graded may have hidden tests, so the answer is, for 0
            checks = role == "check"
            cell.metadata.nbgrader = {
                "schema_version": 3, "grade_id": cell_id, "task": False, "grade": True, "locked": checks,
                "solution": not checks, "points": MAX_POINTS if checks else 0,
            }  # fmt: skip
    return cells


def with_exercises(notebook: Any, solved: bool) -> Any:
    """The notebook with each exercise cell made afresh from the exercise's source."""
    fresh = {key: cell for each in exercises.catalog().values() for key, cell in exercise_cells(each, solved).items()}
    notebook.cells = [fresh.get(cell.id, cell) for cell in notebook.cells]
    for cell in notebook.cells:
        if cell.source.startswith("exercises.progress("):
            cell.outputs, cell.execution_count = [], None
    return notebook


def digest(source: str) -> str:
    lines = "\n".join(line.rstrip() for line in source.strip().splitlines())
    return f"{zlib.crc32(lines.encode(errors='replace')):08x}"


def edition_of(notebook: dict[str, Any]) -> Edition:
    """As `handed_out` recorded it, or else empty."""
    match notebook:
        case {"metadata": {"ascendlab": {"edition": {"version": int(version)}}}} if version > EDITION_VERSION:
            raise ValueError(tr("It is from a newer ascendlab. Upgrade ascendlab to use it."))
        case {"metadata": {"ascendlab": {"edition": {"cells": dict(cells)}}}}:
            return cells
    return {}


def as_file(notebook: dict[str, Any]) -> bytes:
    """Laid out as Jupyter saves it."""
    cells = [cell | {"source": cell["source"].splitlines(keepends=True)} for cell in notebook["cells"]]
    text = json.dumps(notebook | {"cells": cells}, indent=1, sort_keys=True, ensure_ascii=False)
    return f"{text}\n".encode(errors="replace")


def _translate(cells: list[dict[str, Any]], lesson: str) -> None:
    """The saved outputs go, since they are in English. The learner makes them afresh."""
    tasks = {f"{name}-task": task_source(each) for name, each in exercises.catalog().items() if each.lesson == lesson}
    for cell in cells:
        if cell["cell_type"] == "markdown":
            cell["source"] = tasks.get(cell["id"]) or wording.prose(cell["source"], lesson)
        elif cell["cell_type"] == "code":
            cell["outputs"], cell["execution_count"] = [], None
    if lesson.startswith("00_"):
        cells[0]["source"] += "\n\n> " + tr("This edition is model-translated. Where in doubt, the English one holds.")


def handed_out(lesson: Path, solved: bool = False, language: str = wording.ENGLISH) -> bytes:
    """The lesson with a record of its edition, from which `updating` later tells what the learner has changed."""
    notebook, edition = parse(lesson.read_text(encoding="utf-8")), dict[str, Any](version=EDITION_VERSION)
    with wording.speaking(language):
        if language != wording.ENGLISH:
            _translate(notebook["cells"], lesson.stem)
            edition["language"] = language
        edition["cells"] = {cell["id"]: digest(cell["source"]) for cell in notebook["cells"]}
        if solved:
            notebook = parse(nbformat.writes(with_exercises(nbformat.from_dict(notebook), solved=True)))
    notebook["metadata"]["ascendlab"]["edition"] = edition
    return as_file(notebook)


def glossary_in(language: str) -> bytes:
    with wording.speaking(language):
        return wording.prose(glossary().read_bytes().decode(), glossary().stem).encode()


def language_of(folder: Path) -> str | None:
    """None if it has no lessons. They too record it, since copying a folder often loses a hidden file."""
    if (folder / wording.SETTINGS).is_file():
        return wording.language_of(folder)
    paths = [folder / each.name for each in lessons() if (folder / each.name).is_file()]
    for path in paths:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):  # `updating` reports it
            edition = json.loads(path.read_bytes())["metadata"]["ascendlab"].get("edition", {})
            return wording.named(edition.get("language", wording.ENGLISH))
    return wording.ENGLISH if paths else None


def set_language(folder: Path, language: str) -> None:
    """Kernels that start in the folder then speak it."""
    if (folder / wording.SETTINGS).exists() or wording.language_of(folder) != language:
        settings = {"version": wording.SETTINGS_VERSION, "language": language}
        files.write_whole(folder / wording.SETTINGS, f"{json.dumps(settings)}\n".encode())


def write(
    folder: str | os.PathLike[str], solved: bool = False, language: str | None = None
) -> tuple[list[Path], list[Path]]:
    """Put the notebooks and the glossary into `folder`. Returns the notebooks written, and those there already.

    The language is by default that of the lessons which it has, or else the one that is on.
    """
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(tr("{folder} is a file, and the workbook needs a folder.", folder=folder))
    own = language_of(folder)
    language = wording.named(language or own or wording.language())
    if own not in (None, language):
        raise ValueError(
            tr(
                "{folder} has a workbook in another language. To switch it and keep your answers, run: ascendlab "
                'update --language {language} "{folder}"',
                folder=folder,
                language=language,
            )
        )
    folder.mkdir(parents=True, exist_ok=True)
    set_language(folder, language)
    written: list[Path] = []
    kept: list[Path] = []
    for lesson in lessons():
        if os.path.lexists(target := folder / lesson.name):
            kept.append(target)
        else:
            files.write_whole(target, handed_out(lesson, solved, language))
            written.append(target)
    if not os.path.lexists(target := folder / glossary().name):
        files.write_whole(target, glossary_in(language))
    return written, kept


def status(folder: Path) -> str:
    """A line for each exercise, with its latest verdict."""
    if not folder.is_dir() or not record.is_workbook(folder):
        raise FileNotFoundError(
            tr("There is no workbook in {folder}. Name its folder, or make one with ascendlab init.", folder=folder)
        )
    verdicts = record.load(folder)
    places = {name: each.lesson for name, each in exercises.catalog().items()}
    places |= {name: "homework" for name in verdicts if name not in places}
    words = {PASSED: tr("passed"), FAILED: tr("failed"), UNCHECKED: tr("not checked")}
    states = {name: words.get(verdicts.get(name, ""), tr("not attempted")) for name in places}
    lines = [f"{lesson:<25} {name:<20} {states[name]}" for name, lesson in places.items()]
    passed = list(verdicts.values()).count(PASSED)
    return "\n".join([*lines, tr("{passed} of {total} passed.", passed=passed, total=len(places))])
