"""Run one notebook afresh, and check its answers. A cell that loses the kernel is left out of the next attempt."""

import base64
import json
import secrets
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from ascendlab.classroom import notebook
from ascendlab.classroom.session import Lost, Session

_MOST_LOST_CELLS = 12
_INSIDE = "__import__('importlib').import_module('ascendlab.classroom.inside')"
_SHELL = "__import__('IPython').get_ipython()"


@dataclass(frozen=True)
class Settings:
    timeout: float
    memory_mb: int
    seed: int
    exercise_file: str | None


@dataclass
class Mark:
    status: str
    message: str = ""
    points: float = 0
    parts: str = ""
    codes: list[str] = field(default_factory=list)
    picture: bytes = b""


class Runner:
    def __init__(self, cells: list[str], names: list[str], helpers: dict[str, bytes], settings: Settings) -> None:
        self._written, self._cells, self._names, self._helpers, self._settings = (
            cells, list(cells), names, helpers, settings,
        )  # fmt: skip
        self.marks: dict[str, Mark] = {}
        self.troubles: dict[int, Mark] = {}
        """What went wrong in each cell, by its place."""

    async def run(self) -> None:
        for _ in range(_MOST_LOST_CELLS + len(self._names)):
            with tempfile.TemporaryDirectory(prefix="ascendlab-", ignore_cleanup_errors=True) as name:
                folder = Path(name)
                (folder / "work").mkdir()
                for helper, content in self._helpers.items():
                    (folder / "work" / helper).write_bytes(content)
                async with Session(folder, self._settings.timeout, self._settings.memory_mb) as session:
                    if await self._attempt(session, folder):
                        return
        for name in self._names:
            self.marks.setdefault(name, Mark("crashed", "Too many of the notebook's cells hang or crash."))

    async def _attempt(self, session: Session, folder: Path) -> bool:
        """Whether every exercise now has its mark."""
        if error := await session.run(f"{_INSIDE}.prepare({_SHELL})", ours=True):
            raise RuntimeError(error)
        places = list(range(len(self._cells)))
        for _ in range(2):  # a cell that was moved above one that it needs gets a second turn
            early = []
            for place in (place for place in places if self._cells[place]):
                try:
                    error = await session.run(self._cells[place])
                    if defined := [name for name in self._names if notebook.defines(self._cells[place], name)]:
                        await session.run(f"{_INSIDE}.remember({_SHELL}, {defined!r})", ours=True)
                except Lost as lost:
                    self.troubles[place] = Mark(lost.args[0], lost.args[1])
                    self._cells[place] = notebook.definitions_only(self._cells[place])
                    return False
                if error:
                    self.troubles[place] = Mark("error", f"raised {error}")
                    early += [place] * error.startswith("NameError")
                elif self._cells[place] == self._written[place]:
                    self.troubles.pop(place, None)
            places = early
        for name in (name for name in self._names if name not in self.marks):
            try:
                self.marks[name] = await self._check(session, name, folder / secrets.token_hex(8))
            except Lost as lost:
                self.marks[name] = Mark(lost.args[0], f"Its check {lost.args[1]}.")
                return len(self.marks) == len(self._names)
        return True

    async def _check(self, session: Session, name: str, result_file: Path) -> Mark:
        arguments = ", ".join(map(repr, (name, self._settings.seed, self._settings.exercise_file, str(result_file))))
        error = await session.run(f"{_INSIDE}.forget_the_checker(); {_INSIDE}.check({_SHELL}, {arguments})")
        if error or not result_file.exists():
            return Mark("error", f"Its check could not finish. {error}")
        result = json.loads(result_file.read_text(encoding="utf-8"))
        mark = Mark(**result | {"picture": base64.b64decode(result.get("picture", ""))})
        return self._why_missing(name) if mark.status == "missing" else mark

    def _why_missing(self, name: str) -> Mark:
        for place, trouble in self.troubles.items():
            cell = self._written[place]
            if notebook.defines(cell, name) or (name in cell and "exercises.check" not in cell):
                return Mark(trouble.status, f"The cell that should define {name} {trouble.message}.")
        return Mark("missing", f"The notebook does not define {name}.")

    def remarks(self) -> list[str]:
        """The troubles, for the student."""
        return [
            f"The cell that starts `{self._written[place].strip().splitlines()[0][:60]}` {each.message}."
            for place, each in self.troubles.items()
        ]
