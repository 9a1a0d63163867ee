"""What comes back from a student's process: data and the model's own objects, and never code of the student's."""

import collections
import enum
import fractions
import functools
import io
import pickle
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ascendlab.launch import Launchable
from ascendlab.wording import tr

_MODEL = (
    "ascendlab.machine.",
    "ascendlab.language.",
    "ascendlab.tiling.",
    "ascendlab.launch.run",
    "ascendlab.cpp.spelling",
)
_PLAIN = {
    bool, int, float, complex, str, bytes, bytearray, tuple, list, dict, set, frozenset, range, slice, type(...),
    collections.Counter, collections.OrderedDict, collections.defaultdict, collections.deque, fractions.Fraction,
    functools.partial, np.ndarray, np.dtype, np.ufunc, np.empty(0).__reduce__()[0], np.int8().__reduce__()[0],
}  # fmt: skip


def _is_plain(named: Any) -> bool:
    """Whether a class or a function may be named in a reply."""
    if isinstance(named, np.ufunc) or any(named is each for each in _PLAIN):
        return True
    module = str(getattr(named, "__module__", ""))
    if isinstance(named, type) and issubclass(named, np.generic | np.dtype):
        return module.startswith(("numpy", "ml_dtypes"))
    return module.startswith(_MODEL) and "<" not in getattr(named, "__qualname__", "<")


class Keep:
    """Marks an object that must stay in the student's process, even if it is plain."""

    def __init__(self, value: Any) -> None:
        self.value = value


def held(index: int, text: str, is_kernel: bool) -> None:
    """In a reply, this stands for an object that stays in the student's process."""


def _named_tuple(name: str, fields: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return collections.namedtuple(name, fields, rename=True)(*values)


def dumps(value: Any, kept: list[Any]) -> bytes:
    """Whatever is not plain is appended to `kept`, and only its index is sent."""
    is_plain: Callable[[Any], bool] = functools.cache(_is_plain)

    class Pickler(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if is_plain(type(value)):
                return (type(value), (value.value,)) if isinstance(value, enum.Enum) else NotImplemented
            if value is held or value is _named_tuple or (callable(value) and _is_plain(value)):
                return NotImplemented
            if isinstance(value, tuple) and hasattr(value, "_fields"):
                return _named_tuple, (type(value).__name__, value._fields, tuple(value))
            kept.append(value := value.value if isinstance(value, Keep) else value)
            return held, (len(kept) - 1, repr(value)[:200], isinstance(value, Launchable))

    Pickler(data := io.BytesIO(), 4).dump(value)
    return data.getvalue()


def loads(data: bytes, stand_in: Callable[[int, str, bool], Any]) -> Any:
    """`stand_in` makes something of each held object."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name) if module in sys.modules or module.startswith(_MODEL) else None
            if found is held:
                return stand_in
            if found is _named_tuple or found is ... or _is_plain(found):
                return found
            raise pickle.UnpicklingError(
                tr("The notebook sent {module}.{name}, which is not data.", module=module, name=name)
            )

    return Unpickler(io.BytesIO(data)).load()


def arrays_in(args: Any) -> list[Any]:
    """The arguments that a call can change in place."""
    items = [item for each in args for item in (each if isinstance(each, list | tuple) else [each])]
    return [item for item in items if isinstance(item, np.ndarray)]
