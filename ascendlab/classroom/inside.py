"""The marker's own cells. This runs inside a student's kernel."""

import base64
import importlib
import json
import os
import runpy
import sys
from pathlib import Path
from typing import Any

import numpy as np

import ascendlab


def catalog_with(exercise_file: str | None) -> dict[str, Any]:
    exercises = importlib.import_module("ascendlab.exercises")
    own = runpy.run_path(exercise_file).values() if exercise_file else ()
    found = (each for value in own for each in (value if isinstance(value, list | tuple) else [value]))
    return exercises.catalog() | {each.name: each for each in found if isinstance(each, exercises.Exercise)}


def prepare(shell: Any) -> None:
    """Nobody reads what a marked notebook shows, and its first cell may have been moved or deleted."""
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    shell.ast_node_interactivity = "none"
    shell.display_pub.publish = shell.ask_exit = lambda *_, **__: None
    shell.user_ns.update(np=np, asc=ascendlab)
    shell.extension_manager.load_extension("ascendlab")


def forget_the_checker() -> None:
    """So that the checks use a fresh one, whatever the notebook did to its own."""
    for name in [name for name in sys.modules if name.startswith("ascendlab.exercises")]:
        del sys.modules[name]
    vars(ascendlab).pop("exercises", None)


def check(shell: Any, name: str, seed: int, exercise_file: str | None, result_file: str) -> None:
    result: dict[str, Any] = {"status": "missing"}
    if name in shell.user_ns:
        result = _judge(catalog_with(exercise_file)[name], shell.user_ns[name], seed)
    Path(result_file).write_text(json.dumps(result), encoding="utf-8")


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
