"""The model's end of a C++ call. This runs in the child process."""

import ctypes
import os
from collections.abc import Callable, Iterator
from functools import cache, reduce
from typing import Any

import numpy as np

from ascendlab.cpp import spelling, wraps
from ascendlab.cpp.values import Kind, Model, Pointer, Value
from ascendlab.language import api
from ascendlab.machine.core import Core, current
from ascendlab.machine.dtypes import DataType
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.sites import label_of
from ascendlab.wording import tr


def _callers(core: Core, calling: Any) -> tuple[int, ...]:
    sites = []
    while calling:
        call = calling[0]
        sites.append(core.sites.at(os.fsdecode(call.file), call.line))
        calling = call.outer
    return tuple(sites)


class Bridge:
    """Receives the calls of the libraries that it has opened."""

    def __init__(self, host: Any, on_call: Callable[[Core | None, bytes, int], None]) -> None:
        self.host, self._on_call = host, on_call
        self.objects: list[Any] = [None]
        """What C++ holds by number."""
        self.file, self.line = b"", 0
        self.handovers = ctypes.c_int64()
        """How often control has passed between the model and C++. It is odd while C++ has it."""
        self.wrapped: dict[int, dict[int, wraps.Wrap]] = {}
        """By core and line, the last number that lost bits there."""
        self.paths: dict[int, int] = {}
        """By core, the hash of the calling lines that its trace has last."""
        self._failure: BaseException | None = None
        self._callback = Model(self._receive)

    @property
    def place(self) -> str:
        """The line of the last call."""
        return tr("{label}, line {line}", label=label_of(os.fsdecode(self.file)), line=self.line)

    def open(self, path: str) -> ctypes.CDLL:
        library = self.run(ctypes.CDLL, path)  # this runs the constructors of its globals
        self.run(library.ascendlab_connect, self._callback)
        return library

    def run(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call into C++. An exception cannot cross it, so one that stopped it is raised again here."""
        self.handovers.value += 1
        try:
            status = function(*args)
        finally:
            self.handovers.value += 1
        failure, self._failure = self._failure, None
        if failure:
            raise failure
        return status

    def _receive(self, name: bytes, file: bytes, line: int, count: int, values: Any, result: Any, calling: Any) -> int:
        if self._failure:
            return 1
        self.handovers.value += 1
        try:
            core = current.get()
            if not file.endswith(b"/ascendlab/launch.h"):
                self.file, self.line = file, line
                self._on_call(core, file, line)
                if core:
                    core.site = core.sites.at(os.fsdecode(file), line)
                    path = calling[0].path if calling else 0
                    if path != self.paths.get(core.index, 0):
                        self.paths[core.index] = path
                        core.trace.callers.append((len(core.rows), _callers(core, calling)))
            if self.wrapped and core and core.index in self.wrapped:
                wraps.check_use(core, self.wrapped[core.index], name, values[:count], self.host.offset_of)
            stream, args = iter(values[:count]), []
            for value in stream:
                args.append(self._decode(value, stream))
            function = getattr(args.pop(0), name[1:].decode()) if name.startswith(b".") else self._function(name)
            answer = function(*args)
            if answer is not None:
                self._encode(answer, result[0])
        except NotModelledError as lack:
            placed = str(lack).startswith(f"{self.place}: ")  # a kernel's error passes here again with its launch
            self._failure = lack if placed else NotModelledError(f"{self.place}: {spelling.in_cpp(str(lack))}")
            return 1
        except BaseException as failure:
            self._failure = failure
            return 1
        finally:
            self.handovers.value += 1
        return 0

    @cache  # noqa: B019 (there is one bridge, and it lives as long as its process)
    def _function(self, name: bytes) -> Callable[..., Any]:
        path, _, listed = name.decode().rstrip(")").partition("(")
        first, *rest = path.split(".")
        function = reduce(getattr, rest, self.host if first == "host" else getattr(api, first))
        return (lambda *args: function(**dict(zip(listed.split(), args)))) if listed else function

    def _decode(self, value: Value, rest: Iterator[Value]) -> Any:
        kind, first = value.kind, value.first
        if kind in (Kind.LOCAL, Kind.GLOBAL):
            tensor = self.objects[first]
            if not tensor:
                tensor = api.LocalTensor(DataType(value.text.decode())) if kind == Kind.LOCAL else api.GlobalTensor()
            return tensor[value.second] if value.second else tensor
        if kind == Kind.GROUP:
            members = [self._decode(next(rest), rest) for _ in range(first)]
            return members if value.text == b"list" else self._function(value.text)(*members)
        if kind == Kind.OBJECT:
            return self.objects[first]
        if kind in (Kind.TYPE, Kind.TEXT, Kind.POINTER):
            text = value.text.decode(errors="replace")
            return DataType(text) if kind == Kind.TYPE else text if kind == Kind.TEXT else Pointer(first, text)
        return (None, first, first % 2**64, value.real, bool(first))[kind]

    def _encode(self, answer: Any, result: Value) -> None:
        if isinstance(answer, int):
            result.kind, result.first = Kind.SIGNED, answer
        elif isinstance(answer, float | np.generic):
            result.kind, result.real = Kind.REAL, float(answer)  # type: ignore[arg-type]
        elif isinstance(answer, tuple) and len(answer) == 2:
            result.kind, (result.first, result.second) = Kind.SIGNED, answer
        elif isinstance(answer, api.GlobalAddress):
            result.kind, result.first = Kind.SIGNED, self.host.pointer_to(answer)
        else:
            result.kind, result.first = Kind.OBJECT, len(self.objects)
            self.objects.append(answer)
