"""Exceptions that the model raises, and how they are shown without its own frames."""

from types import TracebackType

from ascendlab.machine.sites import is_internal


class Explained(Exception):
    """An error whose message says it all, so that a notebook shows no traceback for it."""

    def _render_traceback_(self) -> list[str]:
        return [f"{type(self).__name__}: {self}"]


class NotModelledError(Explained, NotImplementedError, AttributeError):
    """The chip or its API has this feature, and the model does not."""


class TranslationError(Explained, ValueError):
    """pyasc would refuse this line of a kernel, or would translate it into something else."""


class PyascMissingError(Explained, ImportError):
    """pyasc is not installed. The message says how to get it."""


class Halt(BaseException):
    """Stops one core, after a finding has said why."""


class Leave(BaseException):
    """Ends one core's kernel, as a `return` would."""


class Retype(BaseException):
    """Starts a launch again with the task that is its argument, since the kernel has only now said which it is."""


class Stop(BaseException):
    """Stops the whole launch, after a finding has said why."""


def users_frames(traceback: TracebackType | None) -> TracebackType | None:
    """`traceback` without the frames of the model."""
    kept = []
    while traceback:
        if not is_internal(traceback.tb_frame.f_code.co_filename):
            kept.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(kept):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return traceback
