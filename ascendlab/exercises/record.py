"""The latest verdict of each exercise, in a file of the workbook, so that it outlives the kernel."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path

from ascendlab import files
from ascendlab.exercises.verdict import NOT_ATTEMPTED
from ascendlab.wording import tr

FILE = ".ascendlab-verdicts.json"
FORMAT_VERSION = 1


def is_workbook(folder: Path, lesson: str = "") -> bool:
    return (folder / FILE).exists() or (folder / f"{lesson}.ipynb").exists() or any(folder.glob("[0-9][0-9]_*.ipynb"))


def workbook_here(lesson: str = "") -> Path | None:
    """A kernel starts in its notebook's folder. A cell may since have gone into one below it."""
    here = Path.cwd()
    if is_workbook(here, lesson):
        return here
    return next((each for each in here.parents if (each / FILE).exists()), None)


def load(folder: Path) -> dict[str, str]:
    """The status of each exercise that was attempted, by name."""
    path = folder / FILE
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] <= FORMAT_VERSION:
            return {name: str(status) for name, status in stored["verdicts"].items()}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ValueError(
            tr("{path} is damaged. It holds only verdicts: delete it, and run the checks again.", path=path)
        ) from None
    raise ValueError(tr("{path} is from a newer ascendlab. Upgrade ascendlab to use it.", path=path))


def store(folder: Path, changes: Mapping[str, str]) -> None:
    """The file is read afresh, since each open notebook has a kernel of its own."""
    before = load(folder)
    after = {name: status for name, status in (before | dict(changes)).items() if status != NOT_ATTEMPTED}
    if after != before:
        text = json.dumps({"version": FORMAT_VERSION, "verdicts": after}, indent=1)
        files.write_whole(folder / FILE, f"{text}\n".encode())


def note(name: str, lesson: str, status: str) -> None:
    """Outside a workbook this does nothing. A verdict is still given if it cannot be stored."""
    try:
        if folder := workbook_here(lesson):
            store(folder, {name: status})
    except (OSError, ValueError) as error:
        warnings.warn(tr("The verdict was not saved. {error}", error=error), stacklevel=4)
