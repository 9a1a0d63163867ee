"""An instructor's exercise as students get it. The checker that `ascendlab release` writes is made of these."""

import base64
import pickle
import zlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from ascendlab.exercises.cases import Case
from ascendlab.exercises.exercise import Exercise
from ascendlab.exercises.form import Form
from ascendlab.exercises.rules import Rule
from ascendlab.exercises.verdict import UNCHECKED, Verdict
from ascendlab.wording import tr

FORMAT_VERSION = 1
IMPORTED: dict[str, "Homework"] = {}
"""By name, so that `exercises.check` and `hint` find them."""


def require(version: int) -> None:
    if version > FORMAT_VERSION:
        message = tr(
            "This checker is in format {version}, from a newer ascendlab. Upgrade ascendlab to use it.", version=version
        )
        raise ValueError(message)


def pack(pickled: bytes) -> str:
    return base64.encodebytes(zlib.compress(pickled)).decode()


def unpack(text: str) -> Any:
    return pickle.loads(zlib.decompress(base64.b64decode(text)))


class Homework(Exercise):
    """It has no answer. `packed` holds the public cases and the budget, and is empty under marking."""

    def __init__(
        self, *, title: str, task: str, hints: list[str], kind: str, lesson: str, plot: str, auto_sync: bool,
        form: dict[str, Any], packed: str,
    ) -> None:  # fmt: skip
        self.title, self.task, self.hints, self.kind, self.lesson = title, task, hints, kind, lesson
        self.plot, self.auto_sync, self._packed, self.form = plot, auto_sync, packed, Form(**form)
        self.name, self.starter, self.is_cpp = self.form.name, self.form.starters[0], self.form.is_cpp
        self.last = None
        IMPORTED[self.name] = self

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(tr("Homework comes without its answer, and has no {name}.", name=name))

    @cached_property
    def budget(self) -> list[Rule]:  # type: ignore[override]
        return unpack(self._packed)[1]

    def _cases(self, seed: int, hidden: bool) -> Iterable[Case]:
        return [Case(label, *args, **options) for label, args, options in unpack(self._packed)[0]]

    def check(self, answer: Any, seed: int = 0) -> Verdict:
        if not self._packed:
            return Verdict(self.name, UNCHECKED, message=tr("The marker checks this answer after the last cell."))
        return super().check(answer, seed)
