"""An operator project, `op_host/` and `op_kernel/`, as a function of arrays."""

import re
import shutil
import subprocess
import tempfile
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ascendlab.cpp import op_host, scan, tiling_check, worker
from ascendlab.cpp.build import build
from ascendlab.cpp.errors import CompileError, CrashError
from ascendlab.cpp.op_def import (
    DTYPES,
    DYNAMIC,
    OPTIONAL,
    Noted,
    Part,
    mistake,
    plain,
    quoted,
    type_name,
    warning,
)
from ascendlab.cpp.op_host import Operand, Plan
from ascendlab.cpp.op_kernel import OpKernel
from ascendlab.cpp.source import Source, read, register
from ascendlab.launch import Device, KernelError, Run
from ascendlab.machine.dtypes import Array, as_array
from ascendlab.machine.errors import NotModelledError, users_frames
from ascendlab.machine.findings import Finding
from ascendlab.machine.hardware import MAX_CORES, SYSTEM_WORKSPACE
from ascendlab.machine.intervals import kind_of
from ascendlab.wording import later, listing, sentences, tr

_MOST_BYTES = 2**32
_CODES = {dtype.name: code for code, dtype in DTYPES.items()}


def _sources(folder: Path) -> tuple[list[Path], list[Path]]:
    """The host's files and the kernels'. With no op_host/, they lie together, and the kernels' are those with one."""
    if not folder.is_dir():
        raise FileNotFoundError(tr("There is no folder {folder}.", folder=folder))
    if (folder / "op_host").is_dir():
        host, kernels = (_files(folder / side, "**/*") for side in ("op_host", "op_kernel"))
    else:
        files = _files(folder, "*")
        kernels = [path for path in files if "__global__" in scan.code_only(read(path))]
        host = [path for path in files if path not in kernels]
    if not (host and kernels):
        lacking = "op_kernel/" if host else "op_host/"
        message = tr(
            "An operator project has C++ files in {lacking}, and {folder} has none there.",
            lacking=lacking, folder=folder,
        )  # fmt: skip
        raise FileNotFoundError(message)
    return host, kernels


def _files(folder: Path, pattern: str) -> list[Path]:
    """Without tests, aclnn bindings, and the hidden copies that Jupyter keeps."""
    return [
        path
        for path in sorted(folder.glob(pattern))
        if path.suffix in (".cpp", ".cc", ".cxx", ".asc")
        and not any(part in ("op_api", "tests", "build") or part[0] == "." for part in path.relative_to(folder).parts)
    ]


class Operator:
    """Call it with the inputs in order and attributes by keyword. An output may be given by keyword too."""

    def __init__(
        self, folder: Path, name: str | None, defines: dict[str, Any], include: list[Path], timeout: float | None
    ) -> None:
        (first, *others), kernels = _sources(folder)
        self._patience = timeout or worker.KERNEL_PATIENCE
        self._host = Source(first, defines, {}, [folder / "op_kernel", folder / "op_host", *include], None, "", others)
        self._host.flags.append("-g1")
        register(self._host.texts)
        if not re.search(r"\bOP_ADD\b", self._host.code):
            raise CompileError(tr("No file in {folder} adds an OpDef with OP_ADD.", folder=folder / "op_host"))
        self._library = str(build(self._host, self._host.unit("", {}, {})))
        operators: dict[str, Part] = self._ask()
        chosen = [each for each in operators if name is None or plain(each) == plain(name)]
        if len(chosen) != 1:
            message = tr(
                "{folder} defines {operators}: name one, as in cpp.operator(folder, name).",
                folder=folder, operators=listing(list(operators)),
            )  # fmt: skip
            raise ValueError(message)
        self._op, self.__name__ = operators[chosen[0]], chosen[0]
        self._warnings: list[Finding] = []
        self._check_definition()
        self._kernel = OpKernel(self._op, self._host, kernels, timeout)

    def __repr__(self) -> str:
        op = self._op
        takes = [*(each.name for each in op.inputs), *(f"{each.name}=..." for each in op.attributes)]
        return f"<operator {op.name}({', '.join(takes)}) -> {', '.join(each.name for each in op.outputs)}>"

    def _check_definition(self) -> None:
        op = self._op
        for operand in (*op.inputs, *op.outputs):
            if operand.get("ParamType") == DYNAMIC or "OutputShapeDependOnCompute" in operand.notes:
                is_list = operand.get("ParamType") == DYNAMIC
                what = tr("a list of tensors") if is_list else tr("a shape that the kernel decides")
                message = tr("`{name}` is {what}, which is not modelled.", name=operand.name, what=what)
                raise NotModelledError(str(mistake(operand.place, message)))
        if "Tiling" not in op.notes:
            raise mistake(
                op.place, tr("{name} has no tiling function: give it one with AICore().SetTiling(...).", name=op.name)
            )
        if "ascend910b" not in op.notes:
            message = tr(
                "{name} has no configuration for this chip, so Huawei's build would leave it out", name=op.name
            )
            self._warnings.append(
                warning("not-portable", op.place, message, tr('add AICore().AddConfig("ascend910b").'))
            )

    def _ask(self, *request: Any) -> Any:
        with tempfile.NamedTemporaryFile() as log:
            host = self._library, self._host.texts, Device.current().but(), log.name, self._patience
            try:
                return worker.shared.ask("apply", op_host.serve, *host, *request)
            except CrashError as crash:
                raise self._at_its_line(crash, log.read().decode(errors="replace")) from None

    def _at_its_line(self, crash: CrashError, backtrace: str) -> CrashError:
        """Without addr2line, the message names the last line that called the model."""
        if crash.signal == "SIGVTALRM":
            here = later("the host code ran for {seconds:g} s and was stopped here: look for an endless loop.")
            near = later("The host code{where} ran for {seconds:g} s and was stopped: look for an endless loop.")
        else:
            here = later("the host code crashed here, with {cause}.")
            near = later("The host code{where} crashed, with {cause}.")
        facts = {"seconds": self._patience, "cause": crash.cause, "where": crash.where}
        # A frame's address is the one after its call, except in the third: that is where the signal came from.
        frames = enumerate(re.match(rf"{re.escape(self._library)}\(\+(\w+)\)", line) for line in backtrace.split("\n"))
        addresses = [hex(int(frame[1], 16) - (depth != 2)) for depth, frame in frames if frame]
        if addresses and shutil.which("addr2line"):
            lines = subprocess.run(
                ["addr2line", "-e", self._library, *addresses], capture_output=True, text=True
            ).stdout
            for file, line in re.findall(r"^(.+):(\d+)", lines, re.M):
                if file in self._host.texts:
                    return CrashError(str(mistake((file, int(line)), here.given(**facts))))
        return CrashError(near.given(**facts)) if crash.signal else crash

    def __call__(self, *inputs: Any, **named: Any) -> Run:
        __tracebackhide__ = True
        try:
            run = self._run(self._arrays(inputs, named), named)
            Device.announce(run)
            if run.errors and Device.current().strict:
                raise KernelError(run)
            return run
        except Exception as error:
            error.__traceback__ = users_frames(error.__traceback__)
            raise

    def _arrays(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> list[Array | None]:
        """What is given for each input and then each output. An output with an input's name is that input."""
        op, values = self._op, dict(zip((each.name for each in self._op.inputs), inputs))
        names = [each.name for each in op.parts.values()]
        if len(inputs) > len(op.inputs):
            raise TypeError(
                tr("{operator!r} is given {count} inputs: attributes go by keyword.", operator=self, count=len(inputs))
            )
        for name in named:
            if name in values:
                raise TypeError(tr("{operator!r} is given {name} twice.", operator=self, name=name))
            if name not in names:
                guess = [tr("Did you mean {near}?", near=near) for near in get_close_matches(name, names, 1)]
                raise TypeError(sentences(tr("{operator!r} has no {name}.", operator=self, name=name), *guess))
        arrays = []
        for each in (*op.inputs, *op.outputs):
            value = (values | named).get(each.name)
            array = as_array(each.name, np.asarray(value) if isinstance(value, np.generic) else value)
            if array is None and (value is not None or (each in op.inputs and each.get("ParamType") != OPTIONAL)):
                message = tr(
                    "{operator!r} needs a NumPy array for `{name}`, and is given {kind}.",
                    operator=self, name=each.name, kind=kind_of(value),
                )  # fmt: skip
                raise TypeError(message)
            if array is not None and array.dtype.name not in _CODES:
                message = tr(
                    "`{name}` is an array of {dtype}, a type that the chip does not have.",
                    name=each.name, dtype=array.dtype,
                )  # fmt: skip
                raise TypeError(message)
            arrays.append(array)
        return arrays

    def _run(self, arrays: list[Array | None], named: dict[str, Any]) -> Run:
        op, count = self._op, len(self._op.inputs)
        plan, types, column = self._inferred(arrays, named)
        shaped_at = {part.name: each.shaped_at for part, each in zip(op.outputs, plan.outputs) if each.shaped_at}
        plan = self._ask(op.name, plan, [stage for stage in ("TilingParse", "Tiling") if stage in op.notes])
        unset = Noted([0], op.notes["Tiling"].place)
        cores, key, asked = (plan.settings.get(n, unset) for n in ("SetBlockDim", "SetTilingKey", "GetWorkspaceSizes"))
        if not 1 <= cores.value <= MAX_CORES:
            if cores is unset:
                wording = later("the tiling function never calls SetBlockDim, and a launch needs 1 to {most:,} cores.")
            else:
                wording = later("this sets {cores:,} cores, and a launch needs 1 to {most:,} cores.")
            raise mistake(cores.place, wording.given(cores=cores.value, most=MAX_CORES))
        if asked.value > _MOST_BYTES:
            raise mistake(
                asked.place,
                tr("the workspace is set to {value:,} bytes, more than the model holds.", value=asked.value),
            )
        if "GET_TILING_DATA" in self._kernel.source.code and not (plan.tiling and "GetData" in plan.settings):
            message = tr(
                "the kernel gets no tiling data: fill GetTilingData<T>(), or call both SaveToBuffer and SetDataSize."
            )
            raise mistake(plan.settings.get("SetDataSize", unset).place, message)
        for at, (output, operand) in enumerate(zip(op.outputs, plan.outputs), count):
            if arrays[at] is None:
                initial = output.notes["InitValue"].values if "InitValue" in output.notes else [0]
                arrays[at] = np.full(operand.shape or (), initial[column % len(initial)], DTYPES[operand.dtype])
        warnings = self._warnings + self._kernel.warnings
        kernel = self._kernel.specialised(types, key)
        # The kernel's pointer starts after the system's part, unless the kernel steps over that itself.
        # If the host left no such part, the model lends it, and says so.
        skipped = asked.value >= SYSTEM_WORKSPACE and not re.search(r"\bSetSysWork[sS]pace", kernel.source.code)
        workspace = np.zeros(asked.value - (SYSTEM_WORKSPACE if skipped else 0), np.uint8)
        kernel.system_workspace = skipped and "REGIST_MATMUL_OBJ" in kernel.source.code
        as_bytes = [each.view(np.uint8) if each is not None and each.dtype == bool else each for each in arrays]
        filled, apply = plan.settings.get("SetDataSize", unset).place, partial(worker.shared.ask, "apply")
        tiling = tiling_check.from_operator(self._host, kernel.source, filled, plan.tiling, apply)
        run = kernel.launch(cores.value, *as_bytes, workspace, tiling)
        if 0 < asked.value < SYSTEM_WORKSPACE and "workspace" in run.outputs:
            message = tr(
                "the kernel's workspace starts after the system's 16 MiB, and the host asks for {value:,} bytes",
                value=asked.value,
            )
            warnings.append(
                warning("bad-tiling", asked.place, message, tr("add the platform's GetLibApiWorkSpaceSize()."))
            )
        sized_at = {"workspace": asked.place} | shaped_at
        for finding in run.findings:
            for name in re.findall(r"`(\w+)`", finding.message) if finding.code == "gm-out-of-bounds" else ():
                if name in sized_at:
                    origin = tr("The size of `{name}` comes from {place}", name=name, place=quoted(sized_at[name]))
                    finding.detail = f"{finding.detail}\n{origin}".strip()
        run.findings += warnings
        run.outputs = {each.name: array for each, array in zip(op.outputs, arrays[count:]) if array is not None}
        return run

    def _inferred(self, arrays: list[Array | None], named: dict[str, Any]) -> tuple[Plan, list[int], int]:
        """The plan with each output's type and shape, the type of every operand, and which combination that is."""
        op, count = self._op, len(self._op.inputs)
        operands = [*op.inputs, *op.outputs]
        known = {at: _CODES[array.dtype.name] for at, array in enumerate(arrays) if array is not None}
        described = []
        for part, array, (code, layout) in zip(operands, arrays, op.combinations(known)[0][1]):
            like = array if array is not None else arrays[operands.index(op.followed(part, shape=True))]
            data = array.tobytes() if array is not None and "ValueDepend" in part.notes else None
            described.append(Operand(code, layout, None if like is None else like.shape, data))
        inputs = [each if at in known else None for at, each in enumerate(described[:count])]
        plan = Plan(inputs, described[count:], [each.attribute(named) for each in op.attributes], self._kernel.keys)
        unknown = [at for at in range(count, len(operands)) if at not in known]
        stages = [stage for stage in ("InferDataType", "InferShape") if stage in op.notes and unknown]
        blank = [Operand(each.dtype, each.format, None) for each in plan.outputs]
        result = self._ask(op.name, Plan(inputs, blank, plan.attributes, None), stages) if stages else plan
        for at in unknown:
            name, output, inferred = operands[at].name, described[at], result.outputs[at - count]
            possible = list(dict.fromkeys(row[at][0] for _, row in op.combinations(known)))
            typed, shaped = (result.settings.get(f"{what}{at - count}") for what in ("type", "shape"))
            listed = f" {tr('or')} ".join(map(type_name, possible))
            if typed and typed.value not in possible:
                message = tr(
                    "this makes `{name}` {dtype}, and for these inputs the OpDef lists {listed}: "
                    "correct it, or pass the array as {name}=...",
                    name=name, dtype=type_name(typed.value), listed=listed,
                )  # fmt: skip
                raise mistake(typed.place, message)
            if not typed and len(possible) > 1:
                message = tr(
                    "`{name}` may be {listed}: choose in InferDataType, or pass the array as {name}=...",
                    name=name, listed=listed,
                )  # fmt: skip
                raise mistake(operands[at].place, message)
            known[at] = output.dtype = typed.value if typed else possible[0]
            if output.dtype not in DTYPES:
                raise NotModelledError(
                    tr("`{name}` is of {dtype}, which is not modelled.", name=name, dtype=type_name(output.dtype))
                )
            if shaped:
                output.shape, output.shaped_at = inferred.shape, shaped.place
            if output.shape is None:
                place = op.notes.get("InferShape", operands[at]).place
                message = tr(
                    "nothing gives `{name}` a shape: set it in InferShape, or pass the array as {name}=...", name=name
                )
                raise mistake(place, message)
            if shaped and (min(output.shape, default=0) < 0 or np.prod(output.shape, dtype=float) > _MOST_BYTES):
                message = tr(
                    "`{name}` is given the shape {shape}, which cannot be allocated.", name=name, shape=output.shape
                )
                raise mistake(shaped.place, message)
        column, row = op.combinations(known)[0]
        return plan, [code for code, _ in row], column
