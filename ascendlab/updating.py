"""Bring a learner's lessons up to date, cell by cell, and keep what they wrote.

A cell is known by its id. A notebook's metadata has a digest of each cell as it was handed out, which tells the
learner's changes from the course's. Those of 0.1.0 have none, so first_edition.json has theirs.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from ascendlab import exercises, files, wording, workbook
from ascendlab.exercises import record
from ascendlab.exercises.verdict import NOT_ATTEMPTED
from ascendlab.wording import commas, tr
from ascendlab.workbook import Edition, digest

Cell = dict[str, Any]


def _read(path: Path) -> dict[str, Any]:
    try:
        return workbook.parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(tr("It is in UTF-16 or another encoding, and Jupyter needs UTF-8.")) from None
    except OSError as error:
        raise ValueError(tr("It cannot be opened: {strerror}.", strerror=error.strerror)) from None


def _fresh(original: Path, language: str) -> dict[str, Any]:
    return workbook.parse(workbook.handed_out(original, language=language).decode())


@cache
def _first_edition() -> dict[str, Edition]:
    return json.loads(Path(__file__).with_name("first_edition.json").read_bytes())


@cache
def course_cells() -> set[str]:
    """The digest of each cell of the course, as it is and as it first was."""
    present = {digest(cell["source"]) for lesson in workbook.lessons() for cell in _read(lesson)["cells"]}
    return present.union(*(edition.values() for edition in _first_edition().values()))


class _Copy:
    """A learner's copy of a lesson, beside the package's."""

    def __init__(self, path: Path, original: Path, language: str) -> None:
        self.notebook, self.fresh = _read(path), _fresh(original, language)
        self.new, self.notes = workbook.edition_of(self.fresh), list[str]()
        first = _first_edition().get(original.name, self.new)
        stamped = workbook.edition_of(self.notebook)
        editions = [stamped] if stamped else [workbook.edition_of(_fresh(original, wording.ENGLISH)), first]
        self.cells = self._by_id(editions)
        self.old = max(editions, key=self._likeness)
        """The edition that the learner started from."""
        spoken = self.notebook["metadata"]["ascendlab"]["edition"].get("language") if stamped else None
        self._switches = (spoken or wording.ENGLISH) != language

    def _by_id(self, editions: list[Edition]) -> dict[str, Cell]:
        """Every cell, in order. One that has lost its id, as cut and paste does, is known by its text."""
        ids = {text: key for edition in reversed(editions) for key, text in edition.items()}
        known = {key for edition in editions for key in edition}
        present = {str(cell.get("id")) for cell in self.notebook["cells"]}
        spare = (key for number in count(1) if (key := f"added-{number}") not in present)
        cells: dict[str, Cell] = {}
        for cell in self.notebook["cells"]:
            key, by_text = str(cell.get("id", "")), ids.get(digest(cell["source"]))
            if key not in known and by_text and by_text not in present and by_text not in cells:
                key = by_text
            key = key if key and key not in cells else next(spare)
            cells[key] = cell | {"id": key}
        self._spare = spare
        return cells

    def _likeness(self, edition: Edition) -> int:
        """Cells with its text count for it, and cells that only one of the two has count against it."""
        same = sum(self._is_as_in(edition, key) for key in edition)
        return same - len(edition.keys() ^ self.cells.keys())

    def _is_as_in(self, edition: Edition, key: str) -> bool:
        return key in self.cells and digest(self.cells[key]["source"]) == edition.get(key)

    @property
    def out_of_date(self) -> bool:
        return self.old != self.new

    def merged(self) -> bytes:
        """The new lesson, with each of the learner's own cells after the cell that it followed."""
        own: dict[str | None, list[Cell]] = defaultdict(list)
        above = None
        for key, cell in self.cells.items():
            if key in self.new:
                above = key
            elif not self._is_as_in(self.old, key):  # the learner added it, or changed one that the course has dropped
                own[above].append(cell)
        notebook = self.fresh
        notebook["cells"] = own[None] + [
            each for cell in notebook["cells"] for each in (*self._versions(cell), *own[cell["id"]])
        ]
        theirs = self.notebook.get("metadata")
        notebook["metadata"] |= (
            {key: value for key, value in theirs.items() if key != "ascendlab"} if isinstance(theirs, dict) else {}
        )
        return workbook.as_file(notebook)

    def _versions(self, new: Cell) -> list[Cell]:
        """What stands for one cell of the new lesson."""
        key, theirs = new["id"], self.cells.get(new["id"])
        corrected, is_answer = self.old.get(key) != self.new[key], key.endswith("-answer") and key in self.old
        if not theirs:  # an answer that is gone may be in another cell, which a fresh starter would override
            return [new] if corrected and not is_answer else []
        if self._switches and self._is_as_in(self.old, key):  # its outputs are in the other language
            return [new]
        if not corrected or self._is_as_in(self.new, key):
            return [theirs]
        if self._is_as_in(self.old, key):
            return [new]
        if is_answer:
            name = key.removesuffix("-answer")
            self.notes.append(tr("The starter of {name} has changed. Your answer is kept: check it again.", name=name))
            return [theirs]
        start = new["source"].partition("\n")[0][:50]
        self.notes.append(
            tr("You had changed the cell that starts `{start}`. Your version is kept above the new one.", start=start)
        )
        return [theirs | {"id": next(self._spare)}, new]


def _require_workbook(folder: Path, language: str | None = None) -> str:
    """Returns `language`, or else the workbook's own."""
    if not any((folder / lesson.name).exists() for lesson in workbook.lessons()):
        raise FileNotFoundError(
            tr("There is no workbook in {folder}. Name its folder, or make one with ascendlab init.", folder=folder)
        )
    return wording.named(language or workbook.language_of(folder) or wording.ENGLISH)


def _unreadable(path: Path, error: ValueError) -> str:
    return tr(
        '{name} cannot be read. {error} For a fresh copy, run: ascendlab reset {stem} "{parent}"',
        name=path.name, error=error, stem=path.stem, parent=path.parent,
    )  # fmt: skip


def notices(folder: Path) -> Iterator[str]:
    """What a learner should know about the lessons that they already have."""
    old, language = [], workbook.language_of(folder) or wording.ENGLISH
    for lesson in (each for each in workbook.lessons() if (folder / each.name).exists()):
        try:
            old += [lesson.stem] if _Copy(folder / lesson.name, lesson, language).out_of_date else []
        except ValueError as error:
            yield _unreadable(folder / lesson.name, error)
    if old:
        yield tr("These lessons are out of date: {old}.", old=commas(old))
        yield tr('To get the corrections and keep your answers, run: ascendlab update "{folder}"', folder=folder)


def update(folder: Path, language: str | None = None) -> tuple[list[str], bool]:
    """With `language`, the workbook switches to it. Returns a report, and whether every lesson could be read."""
    language = _require_workbook(folder, language)
    workbook.set_language(folder, language)
    lines, complete = [], True
    for original in workbook.lessons():
        path = folder / original.name
        if not path.exists():
            files.write_whole(path, workbook.handed_out(original, language=language))
            lines.append(tr("Added {name}.", name=path.name))
            continue
        try:
            copy = _Copy(path, original, language)
        except ValueError as error:
            lines.append(_unreadable(path, error))
            complete = False
            continue
        if copy.out_of_date and (kept := files.replace_keeping(path, copy.merged())):
            lines += [
                tr("Updated {name}. The old file is {kept_name}.", name=path.name, kept_name=kept.name),
                *(f"  {note}" for note in copy.notes),
            ]
    glossary = workbook.glossary()
    if kept := files.replace_keeping(folder / glossary.name, workbook.glossary_in(language)):
        lines.append(tr("Updated {name}. The old file is {kept_name}.", name=glossary.name, kept_name=kept.name))
    if not lines:
        return [tr("The workbook is up to date.")], True
    return [
        *lines,
        tr("If a lesson is open in JupyterLab, choose Reload Notebook from Disk in the File menu."),
    ], complete


def reset(name: str, folder: Path) -> str:
    """`name` is a lesson's, such as 04_cos, or its number. Returns a report."""
    given = Path(name).name.removesuffix(".ipynb").lower()
    lesson = next((each for each in workbook.lessons() if given.zfill(2) in (each.stem, each.stem[:2])), None)
    if not lesson or not given:
        raise ValueError(
            tr(
                "There is no lesson {name!r}; there are {lessons}.",
                name=name,
                lessons=commas([each.stem for each in workbook.lessons()]),
            )
        )
    language = _require_workbook(folder)
    record.load(folder)  # if it is damaged, nothing is changed
    kept = files.replace_keeping(folder / lesson.name, workbook.handed_out(lesson, language=language))
    record.store(
        folder, {name: NOT_ATTEMPTED for name, each in exercises.catalog().items() if each.lesson == lesson.stem}
    )
    if not kept:
        return tr("{name} is a fresh copy.", name=lesson.name)
    return tr(
        "{name} is a fresh copy, and the old one is {kept_name}.\nIf it is open in JupyterLab, choose Reload "
        "Notebook from Disk in the File menu.",
        name=lesson.name,
        kept_name=kept.name,
    )
