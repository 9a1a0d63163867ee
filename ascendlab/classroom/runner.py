"""Run one notebook afresh, and judge its answers from outside. A cell that loses the kernel is then left out."""

import asyncio
import contextlib
import re
import tempfile
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from ascendlab.classroom import notebook
from ascendlab.classroom.remote import Remote
from ascendlab.classroom.session import Lost, Session
from ascendlab.classroom.students import Listing, Mark
from ascendlab.exercises import Exercise, Verdict, trial
from ascendlab.exercises.verdict import worded_parts
from ascendlab.wording import CHINESE, ENGLISH, language, sentences, tr

_MOST_LOST_CELLS = 12
_MOST_REPLY_BYTES = 2**28
_SHELL = "__import__('IPython').get_ipython()"
_LINE = {ENGLISH: r"(?:(\S+), )?\bline (\d+)", CHINESE: r"(?:([!-~]+) )?(?<!的)第 (\d+) 行"}
"""How a message names a line of code, with or without its cell. After 的 it is a row of a matrix."""
_MODEL = threading.Lock()
"""Each notebook is judged in a thread, and they take turns with the model. One that waits for its kernel lets go."""


@dataclass(frozen=True)
class Settings:
    timeout: float
    memory_mb: int
    seed: int
    stand_ins: dict[str, bytes]
    """By file name: what a notebook gets in place of the instructor's file and its checker."""


class Runner:
    def __init__(
        self, cells: list[str], exercises: list[Exercise], helpers: dict[str, bytes], settings: Settings
    ) -> None:
        self._written, self._cells, self._exercises, self._settings = cells, list(cells), exercises, settings
        self._files = helpers | settings.stand_ins
        self._ran: list[int] = []
        """The place of each cell that the present kernel has run. The first is its In[1]."""
        self.marks: dict[str, Mark] = {}
        self.troubles: dict[int, Mark] = {}
        """What went wrong in each cell, by its place."""

    async def run(self) -> None:
        for _ in range(_MOST_LOST_CELLS + len(self._exercises)):
            with tempfile.TemporaryDirectory(prefix="ascendlab-", ignore_cleanup_errors=True) as name:
                folder = Path(name)
                (folder / "work").mkdir()
                for helper, content in self._files.items():
                    with contextlib.suppress(OSError):  # this system may not allow its name
                        (folder / "work" / helper).write_bytes(content)
                async with Session(folder, self._settings.timeout, self._settings.memory_mb) as session:
                    if await self._run_cells(session) and await self._check_all(session, folder):
                        return
        for exercise in self._exercises:
            self.marks.setdefault(exercise.name, Mark("crashed", tr("Too many of the notebook's cells hang or crash.")))

    async def _run_cells(self, session: Session) -> bool:
        """Whether the kernel is still there."""
        prepare = f"import ascendlab.classroom.inside as _; _.prepare({_SHELL}, {list(self._settings.stand_ins)!r})"
        if error := await session.run(prepare, ours=True, limited=False):
            raise RuntimeError(error)
        places, self._ran = list(range(len(self._cells))), []
        for _ in range(2):  # a cell that was moved above one that it needs gets a second turn
            early = []
            for place in (place for place in places if self._cells[place]):
                self._ran.append(place)
                try:
                    error = await session.run(self._cells[place])
                    if defined := [
                        each.name for each in self._exercises if notebook.defines(self._cells[place], each.name)
                    ]:
                        await session.run(f"{_SHELL}.marker.remember({defined!r})", ours=True, limited=False)
                except Lost as lost:
                    self.troubles[place] = Mark(
                        lost.args[0], lost.args[1], listings=[Listing(place + 1, self._written[place])]
                    )
                    self._cells[place] = notebook.definitions_only(self._cells[place])
                    return False
                if error:
                    self.troubles[place] = self._located(Mark("error", tr("It raised {error}.", error=error)))
                    early += [place] * error.startswith("NameError")
                elif self._cells[place] == self._written[place]:
                    self.troubles.pop(place, None)
            places = early
        return True

    async def _check_all(self, session: Session, folder: Path) -> bool:
        """Whether every exercise now has its mark."""
        loop, request, reply = asyncio.get_running_loop(), folder / "request", folder / "reply"

        def send(data: bytes) -> bytes:
            request.write_bytes(data)
            reply.unlink(missing_ok=True)
            cell = f"{_SHELL}.marker.serve({str(request)!r}, {str(reply)!r})"
            with trial.clock_stopped():
                _MODEL.release()
                try:
                    error = asyncio.run_coroutine_threadsafe(session.run(cell, ours=True), loop).result()
                finally:
                    _MODEL.acquire()
            if error or not reply.is_file() or reply.stat().st_size > _MOST_REPLY_BYTES:
                raise Lost("error", tr("It gave no result that the marker could read. {error}", error=error).strip())
            return reply.read_bytes()

        for exercise in (each for each in self._exercises if each.name not in self.marks):
            try:
                mark = await asyncio.to_thread(self._check, Remote(send), exercise)
            except Lost as lost:
                self._keep(
                    exercise.name,
                    Mark(lost.args[0], tr("The check of the answer did not finish. {cause}", cause=lost.args[1])),
                )
                return len(self.marks) == len(self._exercises)
            self._keep(
                exercise.name, self._why_missing(exercise.name) if mark.status == "missing" else self._located(mark)
            )
        return True

    def _check(self, remote: Remote, exercise: Exercise) -> Mark:
        """If the answer as the last cell left it does not pass, it is also tried as its own cell left it."""
        best = Mark("missing")
        with _MODEL:
            for earlier in (False, True):
                mark = self._judge(remote, exercise, earlier)
                if mark and (mark.points > best.points or best.status in ("missing", "not attempted")):
                    best = mark
                if best.status == "passed":
                    break
        return best

    def _judge(self, remote: Remote, exercise: Exercise, earlier: bool) -> Mark | None:
        try:
            if not (found := remote.answer(exercise.form, exercise.reference_label, earlier)):
                return None
            answer, screening, packaged = found
            if packaged:
                return Mark(
                    "packaged answer", tr("This is the package's own reference answer, not the student's work.")
                )
            return _mark_of(exercise.judge(answer, screening, self._settings.seed, hidden=True))
        except Exception as error:
            return Mark(
                "error",
                tr(
                    "The check of the answer did not finish. It raised {kind}: {error}.",
                    kind=type(error).__name__, error=error,
                ),
            )  # fmt: skip

    def _located(self, mark: Mark) -> Mark:
        """With the cells that its message points at. The kernel's In[7] means nothing to the student."""
        places = {f"In[{count}]": place for count, place in enumerate(self._ran, 1)}
        listings: dict[int, Listing] = {}
        place = None
        for label, line in re.findall(_LINE[language()], mark.message):
            place = places.get(label.lstrip("(")) if label else place  # a bare line is in the cell last named
            if place is not None:
                listings.setdefault(place, Listing(place + 1, self._written[place])).marked.add(int(line))

        names = {label: tr("cell {number}", number=place + 1) for label, place in places.items()}

        def renamed(text: str) -> str:
            return re.sub(r"In\[\d+\]", lambda it: names.get(it[0], it[0]), text)

        return replace(
            mark, message=renamed(mark.message), private=renamed(mark.private), listings=[*listings.values()]
        )

    def _keep(self, name: str, mark: Mark) -> None:
        """With the cell that defines the answer."""
        places = [place for place, cell in enumerate(self._written) if notebook.defines(cell, name)]
        exercise = next(each for each in self._exercises if each.name == name)
        shown = [place for place in places if place + 1 in (each.cell for each in mark.listings)]
        changed = [place for place in places if exercise.starter not in self._written[place]]
        if places:
            place = (shown or changed or places)[-1]
            mark.answer = self._written[place]
            if not shown:
                mark.listings = [Listing(place + 1, mark.answer), *mark.listings]
        self.marks[name] = mark

    def _why_missing(self, name: str) -> Mark:
        for place, trouble in self.troubles.items():
            cell = self._written[place]
            if notebook.defines(cell, name) or (name in cell and "exercises.check" not in cell):
                return replace(
                    trouble,
                    message=tr(
                        "The cell that should define {name} did not finish. {message}",
                        name=name, message=trouble.message,
                    ),
                )  # fmt: skip
        return Mark("missing", tr("The notebook does not define {name}.", name=name))

    def remarks(self) -> list[str]:
        """The troubles, for the student."""
        return [
            tr(
                "Cell {place}, which starts `{start}`, did not finish. {message}",
                place=place + 1, start=self._written[place].strip().splitlines()[0][:60], message=each.message,
            )
            for place, each in self.troubles.items()
        ]  # fmt: skip


def _mark_of(verdict: Verdict) -> Mark:
    if verdict.status == "not attempted":
        return Mark(verdict.status, tr("The starter is unchanged."))
    mark = Mark(verdict.status, verdict.message, verdict.points)
    if verdict.status != "failed":
        return mark
    findings = (verdict.run.errors or verdict.run.findings) if verdict.run else []
    mark.parts = worded_parts(verdict.parts)
    mark.codes = sorted({str(finding.code) for finding in verdict.run.findings}) if verdict.run else []
    if verdict.hidden:  # its sizes, its values and a picture of it would give the case away
        mark.private, mark.message = mark.message, tr("It fails a case that is used only in marking.")
        if findings:
            first = tr("The first finding is {finding.code}, at {finding.site}.", finding=findings[0])
            mark.message = sentences(mark.message, first)
    elif verdict.run:
        with contextlib.suppress(Exception):  # a picture that cannot be drawn must not cost the points
            mark.picture = verdict.picture._repr_png_()
    return mark
