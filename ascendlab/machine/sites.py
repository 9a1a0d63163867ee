"""Where in the learner's code a call was made, and what the learner calls an object."""

import functools
import linecache
import operator
import os
import re
import sys
import traceback
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import CodeType, FrameType, ModuleType

from ascendlab.wording import tr

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_INTERNAL = tuple(os.path.join(_PACKAGE, part, "") for part in ("machine", "language", "launch"))
_INTERNAL += (os.path.join(_PACKAGE, "public.py"), os.path.join(_PACKAGE, "kernels", "stages.py"))
"""Learners call the helpers in `stages`, and a wrong count there is the caller's."""
_OPERATORS = os.path.join(_PACKAGE, "kernels", "")
_CUBE_STAGES = os.path.join(_OPERATORS, "cube_stages.py")
"""These are most of a ready-made operator, which shows their lines. A learner's kernel shows its own."""


def is_internal(file: str) -> bool:
    return file.startswith(_INTERNAL)


@dataclass(frozen=True)
class Site:
    """One line of a kernel."""

    file: str
    line: int
    label: str
    """The file as a reader knows it: "In[7]" for a notebook cell."""
    text: str

    def __str__(self) -> str:
        return tr("{label}, line {line}", label=self.label, line=self.line)


class Sites:
    """The table of lines that a launch ran. Instructions hold indexes into it."""

    def __init__(self) -> None:
        self.table: list[Site] = []
        self._indexes: dict[tuple[str, int], int] = {}
        self._functions: dict[int, dict[int, int] | None] = {}
        """By the id of a function's code: the site of each bytecode offset, or None if the function is the model's.

        A frame is quick to tell its offset, and slow to tell its line.
        """
        self._codes: list[CodeType] = []
        """Kept alive, so that no id is used twice."""
        self.kernel: CodeType | None = None
        """The launched function. The search for calling lines ends there."""

    def at(self, file: str, line: int) -> int:
        index = self._indexes.get((file, line))
        if index is None:
            index = self._indexes[file, line] = len(self.table)
            self.table.append(Site(file, line, label_of(file), _statement(file, line)))
        return index

    def find(self, frame: FrameType) -> tuple[FrameType, dict[int, int], int]:
        """The first frame at or above this one that is not the model's, its function's sites, and its present site."""
        while True:
            try:
                while (offsets := self._functions[id(frame.f_code)]) is None:
                    frame = frame.f_back  # type: ignore[assignment]
                return frame, offsets, offsets[frame.f_lasti]
            except KeyError:
                self._meet(frame)

    def callers(self, frame: FrameType) -> tuple[int, ...]:
        """The lines that called a helper's frame, innermost first."""
        found = []
        while frame.f_code is not self.kernel and frame.f_back:
            frame, _, site = self.find(frame.f_back)
            if not is_internal(frame.f_code.co_filename):
                found.append(site)
        return tuple(found)

    def _meet(self, frame: FrameType) -> None:
        code = frame.f_code
        self._codes.append(code)
        outermost = frame.f_back is None
        ready_made = self.kernel is not None and self.kernel.co_filename.startswith(_OPERATORS)
        hidden = is_internal(code.co_filename) or (code.co_filename == _CUBE_STAGES and not ready_made)
        offsets = self._functions.setdefault(id(code), None if hidden and not outermost else {})
        if offsets is not None:
            offsets[frame.f_lasti] = self.at(code.co_filename, frame.f_lineno)


def _statement(file: str, line: int) -> str:
    """The text of a line, with its continuation if a bracket is still open."""
    text = linecache.getline(file, line).strip()
    for more in range(line + 1, line + 4):
        if text.count("(") <= text.count(")"):
            break
        text += ("" if text.endswith("(") else " ") + linecache.getline(file, more).strip()
    return text


def label_of(file: str) -> str:
    if file.startswith(_PACKAGE + os.sep):
        return (os.path.basename(_PACKAGE) + file.removeprefix(_PACKAGE)).replace(os.sep, "/")
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    cell = shell and shell.compile.format_code_name(file)
    if shell and cell:
        number = int(re.sub(r"\D", "", cell[1]) or 0)
        numbered = shell.history_manager and number < len(shell.history_manager.input_hist_raw)
        return cell[1] if numbered else tr("this notebook")
    if file.startswith("<"):
        return file.strip("<>").partition(" #")[0]
    return file.removeprefix(os.path.join(os.getcwd(), ""))


def remember_source(label: str, text: str) -> str:
    """A file name under which reports and tracebacks find `text`, and which they show as `label`."""
    file = f"<{label} #{zlib.crc32(text.encode(errors='replace')):08x}>"
    linecache.cache[file] = len(text), None, [line + "\n" for line in text.split("\n")], file
    return file


def users_stack() -> list[FrameType]:
    """The kernel's own frames, outermost first. A core runs on a stack of its own, so the host's are not there."""
    frames = []
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if not is_internal(frame.f_code.co_filename):
            frames.append(frame)
        frame = frame.f_back
    return frames[::-1]


def frames_to_user() -> int:
    """The `stacklevel` that puts the caller's warning at the user's line."""
    frames = traceback.walk_stack(sys._getframe(1))
    return next(level for level, (frame, _) in enumerate(frames, 1) if not is_internal(frame.f_code.co_filename))


def variable_name(frames: list[FrameType], matches: Callable[[object], bool], ignored: str = "") -> str | None:
    """The first variable, attribute or list item in `frames` that matches, other than the last frame's `ignored`."""
    for frame in frames:
        variables = list(frame.f_locals.items())
        for candidates in (variables, _members(variables), _members(_members(variables))):
            for name, value in candidates:
                if matches(value) and (name != ignored or frame is not frames[-1]):
                    return name
    return None


def callers_names(text: str) -> dict[str, str]:
    """For each tensor, queue or buffer on the running line of a helper, what its caller calls it, if that differs."""
    frames = users_stack()
    own = {word: frame.f_locals.get(word) for frame in frames[-1:] for word in re.findall(r"\w+", text)}
    names = {
        word: variable_name(frames[:-1], functools.partial(operator.is_, value))
        for word, value in own.items()
        if is_the_models(value)
    }
    return {word: name for word, name in names.items() if name and name != word}


def is_the_models(value: object) -> bool:
    return type(value).__module__.startswith("ascendlab.language") and not isinstance(value, int)


def _members(variables: Iterable[tuple[str, object]]) -> Iterator[tuple[str, object]]:
    for name, value in variables:
        if isinstance(value, list | tuple):
            yield from ((f"{name}[{index}]", item) for index, item in enumerate(value[:64]))
        elif isinstance(value, dict):
            yield from ((f"{name}[{key!r}]", item) for key, item in list(value.items())[:64])
        elif not isinstance(value, ModuleType | type) and not is_the_models(value):
            yield from getattr(value, "__dict__", {}).items()
