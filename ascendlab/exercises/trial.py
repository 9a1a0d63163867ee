"""Try an answer on one case, and turn whatever happens into a result."""

import contextlib
import ctypes
import io
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np

from ascendlab.analysis.comparison import compare
from ascendlab.exercises.cases import Case, Output, Wrong
from ascendlab.launch import Device, Run
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.sites import label_of
from ascendlab.wording import tr

INSTRUCTION_LIMIT = 150_000
SECONDS = 20
_MOST_TEXT = 1500


class Unfinished(Exception):
    """The answer still raises NotImplementedError, as nbgrader's starters do."""


class _Overtime(BaseException):
    pass


@dataclass
class Result:
    run: Run | None = None
    wrong: str = ""
    """What is wrong with the values, if anything."""


_waiting: set[int] = set()
"""The threads whose clocks are stopped."""


@contextlib.contextmanager
def clock_stopped() -> Iterator[None]:
    """While the marker waits for a student's process, which has a time limit of its own."""
    _waiting.add(threading.get_ident())
    try:
        yield
    finally:
        _waiting.discard(threading.get_ident())


@contextlib.contextmanager
def _time_limit() -> Iterator[None]:
    """Stops a Python loop that issues no instruction, which the instruction limit cannot."""
    thread, over = threading.get_ident(), threading.Event()

    def watch() -> None:
        spent = 0.0
        while spent < SECONDS and not over.wait(0.1):
            spent += 0 if thread in _waiting else 0.1
        for patience in chain((0, 1), repeat(0.01)):  # again and again, since a bare `except` swallows it
            if over.wait(patience):
                return
            if thread not in _waiting:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(_Overtime))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        over.set()


def guarded(device: Device, action: Callable[[], Any]) -> Any:
    """What `action` returns. Whatever else comes of it is raised as `Wrong` or `Unfinished`."""
    try:
        with device, _time_limit(), contextlib.redirect_stdout(io.StringIO()):
            return action()
    except (Wrong, Unfinished):
        raise
    except _Overtime:
        raise Wrong(
            tr("It was still running after {seconds} seconds: look for a loop that never ends.", seconds=SECONDS)
        ) from None
    except (Exception, SystemExit) as error:
        if isinstance(error, NotImplementedError) and not isinstance(error, NotModelledError):
            raise Unfinished from None
        raise Wrong(_describe(error)) from None


def attempt(answer: Any, case: Case, auto_sync: bool) -> Result:
    device = Device(strict=False, auto_sync=auto_sync, instruction_limit=INSTRUCTION_LIMIT)
    try:
        return guarded(device, lambda: Result(case.then(answer(*case.args))) if case.then else _launch(answer, case))
    except Wrong as wrong:
        return Result(wrong.run, str(wrong)[:_MOST_TEXT])


def _describe(error: BaseException) -> str:
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not label_of(frame.filename).startswith("ascendlab/")
    ]
    message = tr("It raises {kind}: {error}", kind=type(error).__name__, error=str(error)[: _MOST_TEXT // 2])
    if not frames:
        return message
    place = tr("{label}, line {line}", label=label_of(frames[0].filename), line=frames[0].lineno)
    return f"{message}\n  {place}\n      {frames[0].line}"


def _launch(kernel: Any, case: Case) -> Result:
    args = [
        each.fresh() if isinstance(each, Output) else each.copy() if isinstance(each, np.ndarray) else each
        for each in case.args
    ]
    run = kernel[case.cores](*args)
    return Result(run, "\n".join(_mismatches(run, case.args, args)))


def _mismatches(run: Run, given: Sequence[Any], used: Sequence[Any]) -> Iterator[str]:
    arrays = [(before, after) for before, after in zip(given, used) if isinstance(after, np.ndarray)]
    for place, (before, after) in enumerate(arrays):  # every array counts, whatever the run says of itself
        name = run.trace.arrays[place].name
        if isinstance(before, Output):
            if before.expected is None:
                continue
            comparison = compare({name: after}, {name: before.expected}, run)
            if not comparison.ok:
                yield str(comparison)
                return
        elif before.tobytes() != after.tobytes():
            yield tr("It changes its input {name}.", name=name)
