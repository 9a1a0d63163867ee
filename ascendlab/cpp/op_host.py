"""An operator's host code at work: its OpDef, its inference and its tiling function. This runs in the child process."""

import ctypes
import linecache
import os
import re
import signal
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ascendlab.cpp import source
from ascendlab.cpp.host import Host
from ascendlab.cpp.op_def import ATTRIBUTES, DTYPES, Noted, Part, Place, mistake
from ascendlab.cpp.tiling_keys import TemplateKeys
from ascendlab.cpp.values import Pointer
from ascendlab.launch import Device
from ascendlab.machine.dtypes import Array
from ascendlab.wording import commas, sentences, tr

_TILING_CAPACITY = 2 * 2**20
_MOST_AXES = 25
_TYPE, _FORMAT, _DATA = range(_MOST_AXES + 1, _MOST_AXES + 4)
"""A `gert::Tensor` is 64-bit words: its rank, its dimensions, and then these."""


@dataclass
class Operand:
    dtype: int
    format: int
    shape: tuple[int, ...] | None
    """None until it is inferred."""
    data: bytes | None = None
    """Only if the OpDef says that the host needs it."""
    shaped_at: Place | None = None
    """The line that inferred its shape."""


@dataclass
class Plan:
    """What the host code is given, and what it then decides."""

    inputs: list[Operand | None]
    outputs: list[Operand]
    attributes: list[tuple[str, str, bytes]]
    """The name, the kind and the bytes of each."""
    keys: TemplateKeys | None
    settings: dict[str, Noted] = field(default_factory=dict)
    """By the call that sets it, such as SetBlockDim. `type0` and `shape0` say where the first output got its own."""
    tiling: bytes = b""


@dataclass(eq=False)
class OpHost:
    """Receives the calls of `op_def_registry.h` and `contexts.h`."""

    host: Host
    library: str
    crash_log: str
    patience: float
    """The seconds of processor time that one of its functions may take."""

    def __post_init__(self) -> None:
        self.operators: dict[str, Part] = {}
        self._failures: list[tuple[Place, str]] = []
        self._kept: list[Any] = []

    def _here(self) -> Place:
        return os.fsdecode(self.host.bridge.file), self.host.bridge.line

    def _address(self, data: bytes) -> int:
        self._kept.append(ctypes.create_string_buffer(data))
        return ctypes.addressof(self._kept[-1])

    def enter(self, function: int = 0, make_compile_info: int = 0) -> int:
        bridge = self.host.bridge
        with open(self.crash_log, "wb") as log:
            pointers = map(ctypes.c_void_p, (function, make_compile_info))
            entry = bridge.open(self.library).ascendlab_op_host
            signal.setitimer(signal.ITIMER_VIRTUAL, self.patience)
            try:
                return bridge.run(entry, ctypes.c_int64(bridge.objects.index(self)), log.fileno(), *pointers)
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    # The OpDef

    def new_part(self, name: str) -> Part:
        return Part(name, self._here(), self._here)

    def declare(self, operator: Part) -> None:
        self.operators[operator.name] = operator

    def implement(self, name: str, key: str, function: Pointer) -> None:
        if name not in self.operators:
            known = commas(list(self.operators)) or tr("none")
            raise mistake(
                self._here(), tr("no OpDef is called {name}: OP_ADD has added {known}.", name=name, known=known)
            )
        operator = self.operators[name]
        for part in operator.inputs[function.address :][:1] if key == "ValueDepend" else [operator]:
            part.note(key, function)

    # Running its functions

    def run(self, name: str, plan: Plan, stages: list[str]) -> Plan:
        self._operator, self._plan = self.operators[name], plan
        inputs = [each and self._tensor(each) for each in plan.inputs]
        outputs = [self._tensor(each) for each in plan.outputs]
        given = [each for each in inputs if each is not None]
        self._operands: dict[str, list[Any]] = {"Input": inputs, "given": given, "Output": outputs, "shaped": outputs}
        self._tiling, self._workspaces = np.zeros(_TILING_CAPACITY, np.uint8), np.zeros(16, np.uint64)
        for stage in stages:
            self._stage(stage)
        for operand, words in zip(plan.outputs, outputs):
            operand.dtype, operand.shape = int(words[_TYPE]), tuple(words[1 : 1 + min(words[0], _MOST_AXES)].tolist())
        plan.tiling = self._tiling[: self.tiling_size()].tobytes()
        if asked := plan.settings.get("GetWorkspaceSizes"):
            asked.values = [int(self._workspaces[0])]
        return plan

    def _tensor(self, operand: Operand) -> Array:
        words, shape = np.zeros(_DATA + 1, np.int64), operand.shape or ()
        words[: len(shape) + 1] = len(shape), *shape
        words[_TYPE:] = operand.dtype, operand.format, 0 if operand.data is None else self._address(operand.data)
        return words

    def _stage(self, stage: str) -> None:
        notes, self._failures = self._operator.notes, []
        make = notes["CompileInfo"].value.address if stage == "TilingParse" else 0
        status = self.enter(notes[stage].value.address, make)
        if not status:
            return
        logged = [tr("It logs: {text}.", text=text.strip().rstrip(".")) for _, text in self._failures if text]
        # A line that tests for a failure only hands one on, so the cause is the first that does not.
        lines = {place: linecache.getline(*place) for place, _ in self._failures}
        causes = [place for place, text in lines.items() if not re.search(r"=\s*(ge::)?GRAPH_", text)]
        place = (causes or list(lines)[-1:] or [notes[stage].place])[0]
        question = "" if self._failures else tr("Does every path through it end in a `return`?")
        what = "GRAPH_FAILED" if status == -1 else tr("{status}, not GRAPH_SUCCESS", status=status % 2**32)
        message = tr(
            "the {stage} function of {name} returns {what}, so nothing runs.",
            stage=stage, name=self._operator.name, what=what,
        )  # fmt: skip
        raise mistake(place, sentences(message, *logged, question))

    def note_failure(self, text: str = "") -> None:
        self._failures.append((self._here(), text))

    # The contexts

    def name(self) -> int:
        return self._address(self._operator.name.encode())

    def size_of(self, code: int) -> int:
        return DTYPES[code].itemsize if code in DTYPES else -1

    def count(self, among: str) -> int:
        return len(self._operands[among])

    def operand(self, among: str, index: int) -> int:
        if among == "shaped":
            self.set(f"shape{index}", 0)
        words = self._operands[among][index] if index < self.count(among) else None
        return 0 if words is None else words.ctypes.data

    def set_output_type(self, index: int, code: int) -> None:
        if index >= self.count("Output"):
            message = tr(
                "there is no output {index}: the OpDef has {count}, from 0.", index=index, count=self.count("Output")
            )
            raise mistake(self._here(), message)
        self._operands["Output"][index][_TYPE] = code
        self.set(f"type{index}", code)

    def attribute_count(self) -> int:
        return len(self._plan.attributes)

    def attribute(self, index: int, read_as: str) -> int:
        if index >= self.attribute_count():
            return 0
        name, kind, data = self._plan.attributes[index]
        if not re.fullmatch(ATTRIBUTES[kind].read_as, read_as):
            message = tr(
                "attribute {index} is `{name}`, whose kind is {kind}, and its bytes are read as {read_as}. "
                "Attributes are numbered from 0, in the OpDef's order.",
                index=index, name=name, kind=kind, read_as=read_as,
            )  # fmt: skip
            raise mistake(self._here(), message)
        return self._address(data)

    def set(self, call: str, value: int) -> None:
        if call == "SetDataSize" and value > _TILING_CAPACITY:
            raise mistake(
                self._here(),
                tr("{value:,} bytes of tiling data do not fit in {room:,}.", value=value, room=_TILING_CAPACITY),
            )
        self._plan.settings[call.replace("SimdNumBlocks", "BlockDim")] = Noted([value], self._here())

    def get(self, call: str) -> int:
        return self._plan.settings[call].value if call in self._plan.settings else 0

    def tiling_capacity(self) -> int:
        return _TILING_CAPACITY

    def tiling_size(self) -> int:
        return self.get("SetDataSize")

    def tiling_data(self) -> int:
        self.set("GetData", 0)
        return self._tiling.ctypes.data

    def workspaces(self, count: int) -> int:
        self.set("GetWorkspaceSizes", 0)
        return self._workspaces.ctypes.data if count <= len(self._workspaces) else 0

    def template_key(self, *values: int) -> int:
        if not self._plan.keys:
            raise mistake(self._here(), tr("a template tiling key needs the operator's ASCENDC_TPL_ARGS_DECL."))
        try:
            return self._plan.keys.encode([int(value) for value in values])
        except ValueError as error:
            raise mistake(self._here(), str(error)) from None


def serve(
    host: Host, library: str, texts: dict[str, str], device: Device, crash_log: str, patience: float, *request: Any
) -> dict[str, Part] | Plan:
    """The operators that a library defines or, with the arguments of `OpHost.run`, what one of them decides."""
    source.register(texts)
    host.device, op_host = device, OpHost(host, library, crash_log, patience)
    host.bridge.objects.append(op_host)
    try:
        op_host.enter()
        return op_host.run(*request) if request else op_host.operators
    finally:
        del host.bridge.objects[1:]
