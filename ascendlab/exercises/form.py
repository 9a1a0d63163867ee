"""What an answer must look like. This holds nothing secret, so it may go into a student's process."""

import inspect
from dataclasses import dataclass
from typing import Any

from ascendlab.cpp.magic import Uncompiled
from ascendlab.exercises import sources
from ascendlab.launch import Kernel, Launchable
from ascendlab.machine.intervals import kind_of
from ascendlab.wording import tr


@dataclass
class Screening:
    """What can be said of an answer without running it."""

    is_starter: bool
    problem: str
    """Why it cannot be tried, if it cannot."""


@dataclass
class Form:
    name: str
    starters: list[str]
    """The present one first, and then those of earlier workbooks."""
    is_cpp: bool
    is_kernel: bool
    parameters: list[str]
    banned: list[str]

    def screen(self, answer: Any) -> Screening:
        return Screening(answer is ... or self.is_starter(answer), self._problem(answer))

    def is_starter(self, answer: Any) -> bool:
        if self.is_cpp:
            text = getattr(getattr(answer, "source", None), "text", "")
            return sources.words_of_cpp(text) in map(sources.words_of_cpp, self.starters)
        steps = sources.fingerprint(answer)
        return steps is not None and steps in map(self._fingerprint, self.starters)

    def _fingerprint(self, starter: str) -> list[Any] | None:
        try:
            return sources.fingerprint(sources.evaluate(starter, self.name, "the starter"))
        except Exception:  # a starter need not run until its gap is filled
            return None

    def _problem(self, answer: Any) -> str:
        what = tr("a plain function") if inspect.isfunction(answer) else kind_of(answer)
        if isinstance(answer, Uncompiled):
            return answer.reason
        if self.is_cpp:
            if isinstance(answer, Launchable) and not isinstance(answer, Kernel):
                return ""
            return tr("The answer must be a kernel from an %%ascendc cell, not {what}.", what=what)
        if self.is_kernel and not isinstance(answer, Launchable):
            return tr("The answer must be a kernel, a function under @asc.jit, not {what}.", what=what)
        if not self.is_kernel and (isinstance(answer, Launchable) or not callable(answer)):
            return tr("The answer must be a plain function, with no @asc.jit, not {what}.", what=what)
        try:
            inspect.signature(getattr(answer, "function", answer)).bind(*self.parameters)
        except TypeError:
            if not hasattr(answer, "signature"):  # a C++ kernel says so itself
                return tr("The answer must take the arguments ({parameters}).", parameters=", ".join(self.parameters))
        except ValueError:
            pass
        if used := sorted(sources.names_used(answer) & set(self.banned)):
            return tr("The answer uses {used}, which would do the work for you.", used=used[0])
        return ""
