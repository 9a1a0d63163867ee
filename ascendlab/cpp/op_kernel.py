"""An operator project's kernel: which function it is, and its build for each combination of types and each key."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ascendlab.cpp import scan, tiling_data
from ascendlab.cpp.module import CppKernel, Module
from ascendlab.cpp.op_def import Noted, Part, Place, mistake, plain, warning
from ascendlab.cpp.source import TYPE_CODES, Source, read, register
from ascendlab.cpp.tiling_keys import TemplateKeys, number
from ascendlab.machine.findings import Finding
from ascendlab.wording import commas, listing, tr

_C_TYPES = {code: name for name, (_, code) in TYPE_CODES.items()}


class OpKernel:
    def __init__(self, op: Part, host: Source, files: list[Path], timeout: float | None) -> None:
        self._op, self._host, self._timeout = op, host, timeout
        self.warnings: list[Finding] = []
        self._file, self._entry = self._find(files)
        self.source = Source(self._file, host.defines, {}, host.include, None, "")
        register(self.source.texts)
        self.keys = TemplateKeys.find(host.code + self.source.code, op.name)
        self._modules: dict[str, Module] = {}

    def _find(self, files: list[Path]) -> tuple[Path, str]:
        """Huawei's build goes by the operator's name in snake case, unless the OpDef gives another."""
        wanted, stem = (plain(self._op.get(f"{key}.value", self._op.name)) for key in ("opInterface", "opFile"))
        files = sorted(files, key=lambda file: plain(file.stem) != stem)
        found = [(file, each.name) for file in files for each in scan.kernels(read(file))]
        named = [(file, name) for file, name in found if plain(name) == wanted]
        if not named:
            snake = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", self._op.name).lower()
            message = tr(
                "the kernel of {name} must be a __global__ function called {snake}", name=self._op.name, snake=snake
            )
            if len(found) != 1:
                names = commas([name for _, name in found]) or tr("none")
                raise mistake(self._op.place, tr("{rule}, and op_kernel has {names}.", rule=message, names=names))
            self.warnings.append(
                warning("not-portable", self._op.place, message, tr("rename {name}.", name=found[0][1]))
            )
        return (named or found)[0]

    def _line_with(self, pattern: str) -> Place:
        """The first line of the kernel's files that matches."""
        lines = ((file, scan.code_only(text).split("\n")) for file, text in self.source.texts.items())
        places = ((file, n) for file, text in lines for n, line in enumerate(text, 1) if re.search(pattern, line))
        return next(places, (str(self._file), 1))

    def specialised(self, types: list[int], key: Noted) -> CppKernel:
        """The kernel as Huawei's build would compile it for these types and this key."""
        names = [each.name for each in (*self._op.inputs, *self._op.outputs)]
        signature, code = self.source.kernels[self._entry], self.source.code
        entry = self._line_with(rf"\bvoid\s+{self._entry}\b")
        if len(signature.parameters) != len(names) + 2:
            given = ", ".join([*names, "workspace", "tiling"])
            message = tr(
                "the kernel is given ({given}), and it has {count} parameters.",
                given=given, count=len(signature.parameters),
            )  # fmt: skip
            raise mistake(entry, message)
        by_name = {n.upper(): _C_TYPES.get(t) for each in (signature.parameters, names) for n, t in zip(each, types)}
        defines: dict[str, Any] = {"TILING_KEY_VAR": f"{key.value}ULL"}
        for macro in self.source.open_types:
            defines[macro] = by_name.get(macro.removeprefix("DTYPE_"))
            if not defines[macro]:
                there = listing([f"DTYPE_{name.upper()}" for name in names])
                raise mistake(
                    self._line_with(rf"{macro}\b"),
                    tr("{macro} names no operand: the build defines {there}.", macro=macro, there=there),
                )
        if any(f"FORMAT_{name}" in code for name in by_name):
            defines |= {f"FORMAT_{name}": 2 for name in (*by_name, "ND")}
        if repr(defines) not in self._modules:
            struct = tiling_data.from_host(self._host.code, code, self._op.name, key.value)
            source = Source(self._file, defines | self._host.defines, {}, self._host.include, struct, "")
            self._modules[repr(defines)] = Module(source, self._timeout)
        # Reports call the arrays by the OpDef's names, as the caller does. An output may have an input's name.
        labels = [f"{name} (output)" if name in names[:at] else name for at, name in enumerate(names)]
        kernel = CppKernel(
            self._modules[repr(defines)], replace(signature, parameters=[*labels, "workspace", "tiling"])
        )
        if self.keys and signature.template:
            try:
                values = self.keys.decode(key.value)
            except ValueError as error:
                raise mistake(key.place, str(error)) from None
            is_type = [each.split()[0] in ("typename", "class") for each in signature.template] + [False] * len(values)
            return kernel.of(*(_C_TYPES.get(value, value) if typed else value for value, typed in zip(values, is_type)))
        tested = [
            number(word) for each in scan.arguments(kernel.source.code, "TILING_KEY_(?:IS|LIST)") for word in each
        ]
        if tested and not {key.value, None} & set(tested):
            keys = listing([str(each) for each in dict.fromkeys(tested)])
            message = tr(
                "the tiling key is {value}, and the kernel has branches only for {keys}.", value=key.value, keys=keys
            )
            raise mistake(key.place, message)
        return kernel
