"""The marker's own cells. This runs inside a student's kernel, and is told nothing that is secret."""

import builtins
import importlib.util
import os
import pickle
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ascendlab
from ascendlab.classroom import wire
from ascendlab.cpp.magic import Uncompiled
from ascendlab.exercises import Wrong, trial
from ascendlab.exercises.form import Form
from ascendlab.launch import Device


def prepare(shell: Any, stand_ins: list[str]) -> None:
    """Nobody reads what a marked notebook shows, and its first cell may have been moved or deleted."""
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    shell.ast_node_interactivity = "none"
    shell.display_pub.publish = shell.ask_exit = lambda *_, **__: None
    shell.user_ns.update(np=np, asc=ascendlab)
    shell.extension_manager.load_extension("ascendlab")
    shell.marker = Server(shell.user_ns)
    for file in map(Path, stand_ins):  # loaded now, in case the instructor's own file lies on Python's path
        spec = importlib.util.spec_from_file_location(file.stem, file)
        if spec and spec.loader and file.stem not in sys.modules:
            spec.loader.exec_module(sys.modules.setdefault(file.stem, importlib.util.module_from_spec(spec)))


class Server:
    """Runs the notebook's answers for a `remote.Remote`."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self._variables = variables
        self._earlier: list[tuple[str, dict[str, Any]]] = []
        """After each cell that defines an answer: the answer's name, and the notebook's variables."""
        self._latest: dict[str, Any] | None = None
        """The variables as the last cell left them, while earlier ones are in their place."""
        self._held: list[Any] = []

    def remember(self, names: list[str]) -> None:
        self._earlier += [(name, dict(self._variables)) for name in names if self._has(name)]

    def _has(self, name: str) -> bool:
        """A cell that did not compile is reported with its own error, as any cell that left no answer is."""
        return name in self._variables and not isinstance(self._variables[name], Uncompiled)

    def serve(self, request_file: str, reply_file: str) -> None:
        Path(reply_file).write_bytes(self.reply(Path(request_file).read_bytes()))

    def reply(self, request: bytes) -> bytes:
        method, *args = pickle.loads(request)
        return wire.dumps(getattr(self, method)(*args), self._held)

    def answer(self, form: Form, packaged_label: str, earlier: bool) -> tuple[Any, bool, str, bool] | None:
        if self._latest is not None:
            self._replace(self._latest)
            self._latest = None
        if earlier:
            if not (then := self._as_when_defined(form)):
                return None
            self._latest = dict(self._variables)
            self._replace(then)
        if not self._has(form.name):
            return None
        answer = self._variables[form.name]
        screening = form.screen(answer)
        return wire.Keep(answer), screening.is_starter, screening.problem, _is_packaged(answer, packaged_label)

    def apply(
        self, device: Device, index: int, action: Callable[..., Any] | int, args: Any, kwargs: Any
    ) -> tuple[str, Any, list[Any]]:
        target, arrays = self._held[index], wire.arrays_in([*args, *kwargs.values()])
        if isinstance(action, int):
            device, call = device.but(strict=False), target[action]
        else:
            call = partial(action, target)
        try:
            return "done", trial.guarded(device, partial(call, *args, **kwargs)), arrays
        except Wrong as wrong:
            return "wrong", str(wrong), []
        except trial.Unfinished:
            return "unfinished", None, []

    def _as_when_defined(self, form: Form) -> dict[str, Any] | None:
        """The variables as the answer's cell left them, if a later cell has rebound one, or hidden a built-in."""
        variables = self._variables
        for name, then in reversed(self._earlier):
            if name == form.name and not form.is_starter(then[name]):
                restored = {key: value for key, value in variables.items() if key not in vars(builtins)} | then
                public = (key for key in variables.keys() | restored.keys() if not key.startswith("_"))
                return restored if any(variables.get(key) is not restored.get(key) for key in public) else None
        return None

    def _replace(self, new: dict[str, Any]) -> None:
        """In place, since the answer's functions look their names up there."""
        self._variables.clear()
        self._variables.update(new)


def _is_packaged(answer: Any, label: str, depth: int = 3) -> bool:
    """Whether the answer is the reference, or only passes its arguments on to it."""
    if label in str(getattr(getattr(answer, "source", None), "file", "")):
        return True
    function = getattr(answer, "function", None) or getattr(answer, "func", answer)
    code = getattr(function, "__code__", None)
    if code is None or not depth:
        return function is not answer and depth > 0 and _is_packaged(function, label, depth - 1)
    if label in code.co_filename or ("reference" in code.co_names and "reference" not in function.__globals__):
        return True
    used = [function.__globals__.get(name) for name in code.co_names] + [
        cell.cell_contents for cell in function.__closure__ or ()
    ]
    return any(callable(each) and _is_packaged(each, label, depth - 1) for each in used)
