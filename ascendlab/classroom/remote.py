"""Stand-ins for a student's objects. The checker uses them as it would the real ones, which run in their own process.

Only arguments go there, and only results come back. The solution, the expected values and the scoring stay here.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ascendlab.classroom import wire
from ascendlab.exercises import Wrong, portable, trial
from ascendlab.exercises.form import Form, Screening
from ascendlab.launch import Device, Launchable, Run
from ascendlab.wording import tr

_EXPECTED: dict[Any, type[Exception]] = {getattr: AttributeError, len: TypeError}
"""Python tries these on any object, and goes on if they fail so."""


class Remote:
    """The other end is `inside.Server`, and `send` takes a request there and returns the reply."""

    def __init__(self, send: Callable[[bytes], bytes]) -> None:
        self._send = send

    def _ask(self, *request: Any) -> Any:
        return wire.loads(self._send(portable.Pickler().dumps(request)), self._stand_in)

    def _stand_in(self, index: int, text: str, is_kernel: bool) -> Any:
        return (_Kernel if is_kernel else _Object)(self, index, str(text))

    def answer(self, form: Form, packaged_label: str, earlier: bool) -> tuple[Any, Screening, bool] | None:
        """The answer, its screening and whether it is the package's own, or None if the notebook has none."""
        if not (reply := self._ask("answer", form, packaged_label, earlier)):
            return None
        answer, is_starter, problem, packaged = reply
        return answer, Screening(is_starter is True, str(problem)), packaged is True

    def apply(self, index: int, action: Callable[..., Any] | int, *args: Any, **kwargs: Any) -> Any:
        """`action(object, ...)`, or a launch on that many cores. Arrays among the arguments change as they do there."""
        outcome, value, arrays = self._ask("apply", Device.current().but(), index, action, args, kwargs)
        if outcome == "unfinished":
            raise trial.Unfinished
        if outcome != "done":
            raise _EXPECTED.get(action, Wrong)(str(value))
        for ours, theirs in zip(wire.arrays_in([*args, *kwargs.values()]), arrays, strict=True):
            if ours.flags.writeable:
                np.copyto(ours, theirs, casting="no")
        return value


class _Kernel(Launchable):
    def __init__(self, remote: Remote, index: int, text: str) -> None:
        self._remote, self._index, self.__name__ = remote, index, text

    def launch(self, cores: int, *args: Any, **kwargs: Any) -> Run:
        run = self._remote.apply(self._index, cores, *args, **kwargs)
        if not isinstance(run, Run):
            raise Wrong(tr("Its launch does not return a Run."))
        return run


def _forwarded(action: Any) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: self._remote.apply(self._index, action, *args, **kwargs)


class _Object:
    def __init__(self, remote: Remote, index: int, text: str) -> None:
        self._remote, self._index, self._text = remote, index, text

    __call__, __getitem__, __eq__ = map(_forwarded, (operator.call, operator.getitem, operator.eq))
    __len__, __bool__, __index__, __float__ = map(_forwarded, (len, bool, operator.index, float))

    def __hash__(self) -> int:
        return self._index

    def __iter__(self) -> Iterator[Any]:
        return iter(self._remote.apply(self._index, list))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._remote.apply(self._index, getattr, name)

    def __repr__(self) -> str:
        return self._text
