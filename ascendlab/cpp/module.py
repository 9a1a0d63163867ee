"""A loaded piece of Ascend C, and its kernels as Python sees them."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ascendlab.cpp import fields, layouts, structs, tiling_check, tiling_data, translated, worker
from ascendlab.cpp.build import build
from ascendlab.cpp.errors import CompileError
from ascendlab.cpp.scan import Signature
from ascendlab.cpp.source import Source, c_spelling, register
from ascendlab.cpp.values import Kind
from ascendlab.language.structs import Packed
from ascendlab.launch import Device, Launchable, Run
from ascendlab.launch.arguments import Allocations, as_array
from ascendlab.machine.dtypes import DataType
from ascendlab.machine.hardware import SYSTEM_WORKSPACE
from ascendlab.machine.intervals import kind_of
from ascendlab.wording import commas, later, tr


class Module:
    """Its attributes are the file's `__global__` functions."""

    def __init__(self, source: Source, timeout: float | None) -> None:
        self._source, self._timeout = source, timeout
        self._plain = {
            f"start_{name}": each.qualified for name, each in source.kernels.items() if each.template is None
        }
        self._built: dict[str, Path] = {}
        register(source.texts)
        prelude = source.tiling_prelude()
        if prelude is not None:
            self._check(prelude)

    def _check(self, prelude: str) -> None:
        """Compile at once, so that errors show where the code is. Types that a launch will give are guessed."""
        errors = []
        for guess in ("float", "half") if self._source.open_types else ("",):
            try:
                self._library(prelude, dict.fromkeys(self._source.open_types, guess), {})
                return
            except CompileError as error:
                errors.append(error)
        raise errors[0].with_traceback(None)

    def _library(self, prelude: str, types: dict[str, str], entry: dict[str, str]) -> Path:
        unit = self._source.unit(prelude, types, self._plain | entry)
        if unit not in self._built:
            try:
                self._built[unit] = build(self._source, unit)
            except CompileError as error:
                if not (error.in_launcher and self._plain):
                    raise
                self._plain = {}  # some kernel exists only for other types: build each one when it is launched
                return self._library(prelude, types, entry)
        return self._built[unit]

    def __getattr__(self, name: str) -> "CppKernel":
        kernels = self.__dict__["_source"].kernels if "_source" in self.__dict__ else {}
        if name not in kernels:
            known = commas(list(kernels)) or tr("none")
            raise AttributeError(
                tr("This source has no kernel {name!r}. Its __global__ functions are: {known}.", name=name, known=known)
            )
        return CppKernel(self, kernels[name])

    def __iter__(self) -> Iterator["CppKernel"]:
        return (getattr(self, name) for name in self._source.kernels)

    def __dir__(self) -> list[str]:
        return list(self._source.kernels)

    def __repr__(self) -> str:
        return f"<Ascend C kernels: {', '.join(self._source.kernels) or 'none'}>"


@dataclass(repr=False, eq=False)
class CppKernel(Launchable):
    module: Module
    signature: Signature
    template_arguments: tuple[str, ...] | None = None
    system_workspace: bool = False
    """Whether the launch brings the system's part of the workspace as an array of its own."""

    def __post_init__(self) -> None:
        self.__name__ = self.signature.name

    def __repr__(self) -> str:
        return f"<C++ kernel {self.__name__}({', '.join(self.signature.parameters)})>"

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        raise RuntimeError(
            tr("A kernel is launched with a number of cores: write {name}[cores](...).", name=self.__name__)
        )

    @property
    def source(self) -> Source:
        return self.module._source

    def of(self, *template_arguments: Any) -> "CppKernel":
        """This kernel with its template arguments: element types, numbers, truth values or C++ text."""
        return replace(self, template_arguments=tuple(map(c_spelling, template_arguments)))

    def launch(self, cores: int, *args: Any, **kwargs: Any) -> Run:
        names = self.signature.parameters
        args, kwargs = translated.completed(self.source.text, names, args, kwargs)
        given = dict(zip(names, args)) | kwargs
        if len(args) + len(kwargs) != len(names) or given.keys() != set(names):
            message = tr(
                "{name}({names}) takes {count} arguments by those names, and is given {given}.",
                name=self.__name__, names=", ".join(names), count=len(names), given=len(args) + len(kwargs),
            )  # fmt: skip
            raise TypeError(message)
        values = {name: given[name] for name in names}
        library, entry = self._compiled(values)
        remarks = tiling_check.from_python(self.source, self.__name__, values, *self._specialised(values)[1:], _apply)
        values |= {name: self._packed(name, values) for name in names if isinstance(values[name], Mapping)}
        allocations = Allocations()
        parameters = worker.shared.ask("parameters", library, entry)
        arguments = [
            _argument(allocations, name, value, kind, size, element, reported=bool(remarks))
            for (name, value), (kind, size, element) in zip(values.items(), parameters)
        ]
        if self.system_workspace:
            allocations.add("system workspace", np.zeros(SYSTEM_WORKSPACE, np.uint8))
        arrays = [(info, data.tobytes(), data.flags.writeable) for info, data in zip(allocations.infos, allocations.gm)]
        request = library, entry, self.__name__, cores, Device.current().but(), self.source.texts, arrays, arguments
        run, changed = worker.shared.ask("launch", *request, remarks, patience=self.module._timeout)
        allocations.infos = run.trace.arrays
        for index, data in changed.items():
            if not allocations.gm[index].flags.writeable:
                message = tr(
                    "The kernel writes to `{name}`, but that array is read-only.", name=allocations.infos[index].name
                )
                raise ValueError(message)
            allocations.gm[index][:] = np.frombuffer(data, np.uint8)
            allocations.infos[index].written = True  # perhaps through a raw pointer, which leaves no row
        allocations.write_back()
        run.outputs = allocations.outputs()
        return run

    def _packed(self, name: str, values: dict[str, Any]) -> bytes:
        """The bytes of the tiling data that a dict gives for this parameter."""
        _, prelude, types = self._specialised(values)
        code = prelude + self.source.code
        declared = self.signature.declarations[self.signature.parameters.index(name)]
        struct = tiling_data.struct_of(name, declared, prelude, self.source.code)
        if not fields.members_of(struct, code):
            raise TypeError(tr("`{name}` is given a dict, and the source does not show which struct it is.", name=name))
        return fields.pack(layouts.measured(self.source, struct, name, prelude, types, _apply), values[name], name)

    def _compiled(self, values: dict[str, Any]) -> tuple[str, str]:
        kernel, prelude, types = self._specialised(values)
        name = f"start_{self.__name__}"
        return str(self.module._library(prelude, types, {name: kernel})), f"ascendlab_{name}"

    def _specialised(self, values: dict[str, Any]) -> tuple[str, str, dict[str, str]]:
        """For these arguments: the kernel with its template arguments, the tiling prelude, and the DTYPE_ macros."""
        given = {name: as_array(name, value) for name, value in values.items()}
        arrays = {name: array for name, array in given.items() if array is not None and not array.dtype.fields}
        types = {re.sub(r"_?(?:Gm|GM|gm)$|_", "", name).upper(): array.dtype for name, array in arrays.items()}

        def type_for(name: str) -> str:
            if not types:
                message = tr(
                    "{name} follows from the launch's arrays, and {kernel} is given none.",
                    name=name, kernel=self.__name__,
                )  # fmt: skip
                raise TypeError(message)
            return c_spelling(types.get(name.removeprefix("DTYPE_").replace("_", ""), next(iter(types.values()))))

        tiling = next((each for each in values.values() if isinstance(each, Packed | Mapping)), None)
        prelude = self.source.tiling_prelude(tiling)
        if prelude is None:
            raise TypeError(
                tr("GET_TILING_DATA needs a struct: pass an asc.Struct or a dict, or give cpp.load its tiling=.")
            )
        kernel = self.signature.qualified + self._instantiation(type_for)
        return kernel, prelude, {each: type_for(each) for each in self.source.open_types}

    def _instantiation(self, type_for: Callable[[str], str]) -> str:
        """Without `of`, type parameters follow from the arrays."""
        template, arguments = self.signature.template, self.template_arguments
        if arguments is None and template is not None:
            needed = [each.split() for each in template if "=" not in each]
            if any(words[0] not in ("typename", "class") for words in needed):
                message = tr(
                    "{name} is a template <{template}>: give its arguments, as in {name}.of(...)[cores](...).",
                    name=self.__name__, template=", ".join(template),
                )  # fmt: skip
                raise TypeError(message)
            arguments = tuple(type_for(re.sub("^D_T_", "", words[-1].upper())) for words in needed)
        return "" if arguments is None else f"<{', '.join(arguments)}>"


def _apply(*request: Any) -> Any:
    return worker.shared.ask("apply", *request)


def _argument(
    allocations: Allocations, name: str, value: Any, kind: int, size: int, element: str, reported: bool
) -> tuple[int, Any]:
    """One argument as the child needs it, checked against the C++ parameter. A bad tiling is already `reported`."""
    if kind == Kind.POINTER:
        return (Kind.SIGNED, 0) if value is None else (kind, _pointed_at(allocations, name, value, element))
    if kind == Kind.GROUP:
        packed = structs.pack(value)
        if packed is not None and reported and type(value) not in (tuple, list, bytes):
            packed = packed[:size].ljust(size, b"\0")
        if packed is None or len(packed) != size:
            found = kind_of(value)
            if packed is not None:
                found = tr("{kind} of {size} bytes", kind=found, size=len(packed))
            message = tr(
                "`{name}` is a struct of {size} bytes, and is given {found}: pass an asc.Struct with the same fields.",
                name=name, size=size, found=found,
            )  # fmt: skip
            raise TypeError(message)
        return kind, packed
    if not isinstance(value, int | float | np.number | np.bool_):
        raise TypeError(tr("`{name}` is a number in C++, and is given {kind}.", name=name, kind=kind_of(value)))
    if kind == Kind.REAL:
        return kind, float(value)  # type: ignore[arg-type]
    if not float(value).is_integer():  # type: ignore[arg-type]
        raise TypeError(
            tr("`{name}` is an integer in C++, and is given {value}: divide with //.", name=name, value=value)
        )
    number, low = int(value), -(2 ** (8 * size - 1)) * (kind == Kind.SIGNED)  # type: ignore[arg-type]
    if not low <= number < low + 2 ** (8 * size):
        integer = later("a signed {bits}-bit integer") if low else later("an unsigned {bits}-bit integer")
        what = integer.given(bits=8 * size)
        raise ValueError(tr("`{name}` is {what}, which cannot hold {number:,}.", name=name, what=what, number=number))
    return kind, number


def _pointed_at(allocations: Allocations, name: str, value: Any, element: str) -> int:
    if table := allocations.add_list(name, value):
        return table.array
    array = as_array(name, value)
    if array is None or array.dtype.fields:
        packed = structs.pack(value)
        if packed is None:
            message = tr(
                "`{name}` is a pointer, and is given {kind}: pass a NumPy array, tiling data or None.",
                name=name, kind=kind_of(value),
            )  # fmt: skip
            raise TypeError(message)
        array = np.frombuffer(bytearray(packed), np.uint8)
    address = allocations.add(name, array)
    if element not in ("void", "uint8") and address.dtype not in (DataType(element), DataType("uint8")):
        message = tr(
            "`{name}` points to {element}, and the array is {dtype}: convert it with astype.",
            name=name, element=element, dtype=address.dtype,
        )  # fmt: skip
        raise TypeError(message)
    return address.array
