"""The marker's own cells. This runs inside a student's kernel."""

import base64
import builtins
import importlib
import json
import os
import runpy
import sys
from pathlib import Path
from typing import Any

import numpy as np

import ascendlab

_earlier: list[tuple[str, dict[str, Any]]] = []
"""After each cell that defines an answer: the answer's name, and the notebook's variables."""


def catalog_with(exercise_file: str | None) -> dict[str, Any]:
    exercises = importlib.import_module("ascendlab.exercises")
    if not exercise_file:
        return exercises.catalog()
    try:
        values = runpy.run_path(exercise_file).values()
    except Exception as error:
        raise ValueError(f"{exercise_file} cannot be run: {type(error).__name__}: {error}") from None
    found = (each for value in values for each in (value if isinstance(value, list | tuple) else [value]))
    own = {each.name: each for each in found if isinstance(each, exercises.Exercise)}
    if not own:
        raise ValueError(f"{exercise_file} has no variable that holds an Exercise, or a list of them.")
    return exercises.catalog() | own


def prepare(shell: Any) -> None:
    """Nobody reads what a marked notebook shows, and its first cell may have been moved or deleted."""
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    shell.ast_node_interactivity = "none"
    shell.display_pub.publish = shell.ask_exit = lambda *_, **__: None
    shell.user_ns.update(np=np, asc=ascendlab)
    shell.extension_manager.load_extension("ascendlab")


def remember(shell: Any, names: list[str]) -> None:
    _earlier.extend((name, dict(shell.user_ns)) for name in names if name in shell.user_ns)


def forget_the_checker() -> None:
    """So that the checks use a fresh one, whatever the notebook did to its own."""
    for name in [name for name in sys.modules if name.startswith("ascendlab.exercises")]:
        del sys.modules[name]
    vars(ascendlab).pop("exercises", None)


def check(shell: Any, name: str, seed: int, exercise_file: str | None, result_file: str) -> None:
    exercise, variables = catalog_with(exercise_file)[name], shell.user_ns
    result = _judge(exercise, variables[name], seed) if name in variables else {"status": "missing"}
    if result["status"] != "passed" and (earlier := _as_when_defined(exercise, variables)):
        latest = dict(variables)
        _replace(variables, earlier)
        try:
            second = _judge(exercise, earlier[name], seed)
        finally:
            _replace(variables, latest)
        if second.get("points", 0) > result.get("points", 0) or result["status"] in ("missing", "not attempted"):
            result = second
    Path(result_file).write_text(json.dumps(result), encoding="utf-8")


def _as_when_defined(exercise: Any, variables: dict[str, Any]) -> dict[str, Any] | None:
    """The variables as the answer's cell left them, if a later cell has rebound one, or hidden a built-in."""
    for name, then in reversed(_earlier):
        if name == exercise.name and not exercise.is_starter(then[name]):
            restored = {key: value for key, value in variables.items() if key not in vars(builtins)} | then
            public = (key for key in variables.keys() | restored.keys() if not key.startswith("_"))
            return restored if any(variables.get(key) is not restored.get(key) for key in public) else None
    return None


def _replace(variables: dict[str, Any], new: dict[str, Any]) -> None:
    """In place, since the answer's functions look their names up there."""
    variables.clear()
    variables.update(new)


def _judge(exercise: Any, answer: Any, seed: int) -> dict[str, Any]:
    if _is_packaged(answer, exercise.reference_label):
        return {
            "status": "packaged answer",
            "message": "This is the package's own reference answer, not the student's work.",
        }
    verdict = exercise.check(answer, seed)
    picture = verdict.picture if verdict.status == "failed" else None
    return {
        "status": verdict.status,
        "points": verdict.points,
        "message": "The starter is unchanged." if verdict.status == "not attempted" else verdict.message,
        "parts": ", ".join(f"{part} {state}" for part, state in verdict.parts.items())
        if verdict.status == "failed"
        else "",
        "codes": sorted({finding.code for finding in verdict.run.findings}) if picture else [],
        "picture": base64.b64encode(picture._repr_png_()).decode() if picture else "",
    }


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
