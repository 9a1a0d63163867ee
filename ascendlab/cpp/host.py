"""The calls that exist only in C++: raw pointers, device memory, host tiling and launches. This runs in the child."""

import ctypes
import mmap
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ascendlab import tiling
from ascendlab.cpp import callers, portability, spelling, tasks, wraps
from ascendlab.cpp.bridge import Bridge
from ascendlab.cpp.errors import HostError
from ascendlab.cpp.outline import Remark
from ascendlab.cpp.values import Pointer
from ascendlab.language import api
from ascendlab.language.adv.library import find_scratch
from ascendlab.language.adv.matmul.registration import register
from ascendlab.language.adv.tilings import TILINGS
from ascendlab.language.operands import POINTS_NOWHERE
from ascendlab.language.structs import Tiling, c_layout
from ascendlab.language.tensors import tensor_at
from ascendlab.launch import Device, Run
from ascendlab.launch.arguments import Allocations
from ascendlab.launch.kernel import core_count, run_on_grid
from ascendlab.machine.core import Core, current, enter
from ascendlab.machine.dtypes import Array, DataType, int8, uint8
from ascendlab.machine.errors import Halt, NotModelledError, Retype
from ascendlab.machine.findings import ERROR, WARNING
from ascendlab.machine.hardware import BIAS, FIXBUF, GM, L0A, L0B, L0C, L1, TASKS
from ascendlab.wording import commas, tr

_MARGIN = 64 * 2**20
"""Untouched address space on both sides of an allocation, so that a stray pointer still tells which array it left."""


class Block:
    """An allocation in device memory. It starts as zeros."""

    def __init__(self, nbytes: int) -> None:
        whole = np.frombuffer(mmap.mmap(-1, nbytes + 2 * _MARGIN), np.uint8)
        self.bytes: Array = whole[_MARGIN : _MARGIN + nbytes]
        self.address = whole.ctypes.data + _MARGIN
        self.copied: tuple[str, int, int] | None = None
        """The file, line and size of the `aclrtMemcpy` that last filled it from its start."""

    def near(self, address: int) -> bool:
        return -_MARGIN <= address - self.address < len(self.bytes) + _MARGIN


@dataclass
class Host:
    device: Device
    on_run: Callable[[Run], None]
    on_call: Callable[[Core | None, bytes, int], None]
    parameters: dict[str, list[str]] = field(default_factory=dict)
    """By kernel, the names of its parameters."""
    texts: dict[str, str] = field(default_factory=dict)
    check_tiling: Callable[..., list[Remark]] = lambda *_: []

    def __post_init__(self) -> None:
        self.bridge = Bridge(self, self.on_call)
        self._allocated: list[Block] = []
        self._launched: list[Block] = []
        """The block of each array of the present launch."""
        self._untyped: set[int] = set()
        self._pipes: dict[int, int] = {}

    def _fail(self, message: str) -> HostError:
        return HostError(f"{self.bridge.place}: {message}")

    # Launching

    def run(
        self, name: str, cores: int, allocations: Allocations, blocks: list[Block], remarks: Sequence[Remark],
        start: Callable[..., int], *args: Any,
    ) -> Run:  # fmt: skip
        self._launched, self._task_rank = blocks, 0
        self._untyped = {index for index, info in enumerate(allocations.infos) if info.dtype is uint8}
        remarks = [*remarks, *portability.remarks(self.texts, name)]

        def body(core: Core) -> None:
            core.pinned = True
            for code, file, line, *words, severity in remarks:
                core.site = core.sites.at(file, line)
                core.report(code, *words, severity=severity)  # type: ignore[arg-type]
            if any(each.severity == ERROR for each in remarks):
                raise Halt
            core.site = core.sites.at(os.fsdecode(self.bridge.file), self.bridge.line)
            self.bridge.run(start, *args)

        try:
            run = run_on_grid(name, cores, allocations, self.device, body, tasks.of(self.texts, name))
        finally:
            del self.bridge.objects[1:]
            self.bridge.wrapped.clear()
            self.bridge.paths.clear()
        spelling.respell(run)
        for finding in run.findings:
            finding.passed = callers.passed(finding, self.texts)
        return run

    def launch(self, callee: str, cores: int, start: Pointer, closure: Pointer, passed: Pointer, count: int) -> None:
        """A program's own `kernel<<<...>>>`."""
        name = callee.partition("<")[0].rpartition(":")[2].strip()
        allocations, blocks, names, strays = Allocations(), [], self.parameters.get(name, []), []
        remarks: list[Remark] = []
        for place, (pointer, nbytes) in enumerate((ctypes.c_uint64 * 2 * count).from_address(passed.address)):
            label = names[place] if place < len(names) else tr("argument {place}", place=place)
            words = (ctypes.c_uint64 * (nbytes // 8)).from_address(pointer) if nbytes else [pointer]
            for at, address in enumerate(words):
                if block := self._block_at(address, self._allocated):
                    allocations.add(f"{label}.pointer{at}" if nbytes else label, block.bytes)
                    blocks += [] if block in blocks else [block]
                    if not nbytes and address == block.address and place < len(names):
                        remarks += self.check_tiling(self, name, label, block)
                elif address and not nbytes:
                    strays.append(f"`{label}`")
        self._add_listed(allocations, blocks)
        try:
            cores = core_count(cores)
        except ValueError as error:
            raise self._fail(str(error)) from None
        function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(start.address)
        run = self.run(name, cores, allocations, blocks, remarks, function, closure.address)
        for finding in run.findings:
            if strays and str(POINTS_NOWHERE) in finding.message:
                finding.hint = tr(
                    "a kernel reaches only memory from aclrtMalloc, and {stray} points elsewhere.", stray=strays[0]
                )
        infos = {name: info for info in run.trace.arrays for name in info.names}
        run.outputs = {
            name: np.frombuffer(array.tobytes(), infos[name].dtype.numpy, infos[name].shape[0])
            for name, array in run.outputs.items()
        }
        self.on_run(run)
        self.on_call(None, self.bridge.file, self.bridge.line)

    def _add_listed(self, allocations: Allocations, blocks: list[Block]) -> None:
        """An argument may be a table of device addresses, as for `ListTensorDesc`. Those arrays join the launch."""
        for info, table in list(zip(allocations.infos, blocks)):
            words = table.bytes[: min(len(table.bytes), 2**16) // 8 * 8].view(np.uint64)
            for block in self._allocated:
                if block not in blocks and (words - np.uint64(block.address) <= len(block.bytes)).any():
                    allocations.add(f"{info.name}.pointer{len(blocks)}", block.bytes)
                    blocks.append(block)
        for info, block in zip(allocations.infos, blocks):
            info.address = block.address

    # Inside a kernel

    @staticmethod
    def _block_at(address: int, blocks: list[Block]) -> Block | None:
        return next((block for block in blocks if block.near(address)), None)

    def global_tensor(self, pointer: Pointer, size: int | None) -> api.GlobalTensor:
        core, tensor, dtype = enter(), api.GlobalTensor(), DataType(pointer.dtype)
        block = self._block_at(pointer.address, self._launched)
        if block is None:  # a mistake only if the tensor is then used
            return tensor
        index = self._launched.index(block)
        info = core.arrays[index]
        if index in self._untyped:
            self._untyped.remove(index)
            if not info.nbytes % dtype.size and dtype is not uint8:
                info.dtype, info.shape = dtype, (info.nbytes // dtype.size,)
        elif dtype is not info.dtype and dtype.is_float() and info.dtype.is_float():
            message = tr(
                "`{name}` holds {held}, and the kernel takes its bytes for {dtype}",
                name=info.name, held=info.dtype, dtype=dtype,
            )  # fmt: skip
            core.report(
                "bad-dtype", message, tr("a pointer cast converts nothing: pass an array of the kernel's type."),
                severity=WARNING,
            )  # fmt: skip
        tensor.set_global_buffer(api.GlobalAddress(index, pointer.address - block.address, dtype), size)
        return tensor

    def pointer(self, tensor: api.GlobalTensor) -> int:
        return self._launched[tensor.array].address + tensor.addr if tensor.array >= 0 else 0

    def address(self, pointer: Pointer) -> api.GlobalAddress | None:
        block = self._block_at(pointer.address, self._launched)
        if block is None:
            return None
        return api.GlobalAddress(self._launched.index(block), pointer.address - block.address, DataType(pointer.dtype))

    def pointer_to(self, address: api.GlobalAddress) -> int:
        return self._launched[address.array].address + address.offset

    def offset_of(self, address: int) -> int | None:
        block = self._block_at(address, self._launched)
        return address - block.address if block else None

    def read_tiling(self, target: Pointer, source: Pointer, nbytes: int) -> None:
        block = self._block_at(source.address, self._launched)
        room = len(block.bytes) - (source.address - block.address) if block and source.address >= block.address else 0
        if room < nbytes:
            message = tr(
                "the tiling struct has {nbytes:,} bytes, and the kernel was given {given:,}",
                nbytes=nbytes, given=max(room, 0),
            )  # fmt: skip
            enter().halt("bad-tiling", message, tr("pass tiling data with the struct's fields, in their order."))
        ctypes.memmove(target.address, source.address, nbytes)

    def changed(self, tensor: Any, method: str, *args: Any) -> Any:
        copy = tensor[0]
        getattr(copy, method)(*args)
        return copy

    def dump_at(self, memory: str, pointer: Pointer, label: int, count: int) -> None:
        core, space = enter(), [each.name for each in self.device.chip.spaces].index(memory)
        if space == GM:
            return api.dump_tensor(self.global_tensor(pointer, None), label, count)
        return api.dump_tensor(
            tensor_at(core, "asc_dump", pointer.address, DataType(pointer.dtype), space), label, count
        )

    def pop_stack_buffer(self, dtype: DataType) -> api.LocalTensor:
        return find_scratch(enter(), "PopStackBuffer", None).tensor.reinterpret_cast(dtype)

    def keep_pipe(self, pointer: Pointer) -> None:
        self._pipes[enter().index] = pointer.address

    def kept_pipe(self) -> int:
        api.get_tpipe_ptr()
        return self._pipes[enter().index]

    def close_pipe(self, pipe: api.TPipe) -> None:
        pipe.close(enter())

    def flag(self, call: str, setter: int, waiter: int, event_id: int) -> None:
        name = "_".join(api.PipeID(pipe).name.removeprefix("PIPE_") for pipe in (setter, waiter))
        getattr(api, call)(api.HardEvent.__members__.get(name, name), event_id)

    def assertion_failed(self, condition: str) -> None:
        if current.get() is None:
            raise self._fail(tr("the assertion {condition} failed.", condition=condition))
        api.trap(tr("the assertion {condition} failed", condition=condition))

    def leave(self, call: str) -> None:
        if core := current.get():
            hint = tr("return from the kernel, or call Trap() to stop it with an error.")
            core.halt("trap", tr("the kernel calls `{call}`, and a core has no process to end", call=call), hint)

    def scalar_type(self, call: str, wanted: str, given: str) -> None:
        portability.scalar_type(enter(), call, wanted, given)

    def queue_form(self, call: str, depth: int) -> None:
        portability.queue_form(enter(), call, depth)

    def task_type(self, written: str, rank: int) -> None:
        """A type for one tiling key outranks the default, and that outranks what the kernel's text suggests."""
        if (name := written.removeprefix("KERNEL_TYPE_")) not in TASKS:
            message = tr(
                "The task type {written} is not modelled: this chip has {tasks}.",
                written=written, tasks=commas(list(TASKS)),
            )  # fmt: skip
            raise NotModelledError(message)
        if rank > self._task_rank:
            self._task_rank = rank
            if TASKS[name].kinds != (launch := enter().launch).task.kinds:
                raise Retype(TASKS[name])
            launch.task = TASKS[name]

    def register_matmul(self, pipe: api.TPipe, workspace: Any, alone: bool, *items: Any) -> bool:
        return register(pipe, workspace, alone, *filter(None, items))

    def copy_with(self, matmul: Any, position: str, start: Pointer, owner: Pointer) -> None:
        function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(start.address)

        def copy(near: api.LocalTensor, matrix: api.GlobalTensor, *numbers: int) -> None:
            site = (core := enter()).site
            self.bridge.objects.append(near.reinterpret_cast(int8))
            values = (ctypes.c_int64 * 6)(len(self.bridge.objects) - 1, self.pointer(matrix), *numbers)
            self.bridge.run(function, owner.address, values)
            core.site = site

        matmul.copy_with(position, copy)

    def hardware_sync(self) -> None:
        portability.hardware_sync(enter(), self.texts)

    def wrapped(self, dtype: DataType, true: int, kept: int, variable: str) -> None:
        if core := current.get():
            text = self.texts.get(os.fsdecode(self.bridge.file), "")
            wrap = wraps.Wrap(dtype, true, kept, wraps.holders(text, variable))
            self.bridge.wrapped.setdefault(core.index, {})[core.site] = wrap

    def not_modelled(self, what: str) -> None:
        if reason := spelling.why_left_out(what):
            raise NotModelledError(tr("{full} is not modelled: {reason}.", full=what, reason=reason))
        raise NotModelledError(tr("{full} is not modelled by ascendlab.", full=what))

    def tiling_at(self, name: str, pointer: Pointer) -> Any:
        kind, found = TILINGS[name], c_layout(TILINGS[name]).from_address(pointer.address)
        return kind(**{each: getattr(found, each) for each in kind._fields}) if issubclass(kind, api.Struct) else found

    # On the host

    def chip(self, what: str) -> int:
        return getattr(self.device.chip, what)

    def memory_size(self, memory: int) -> int:
        """In the order of `CoreMemType`."""
        chip, size = self.device.chip, [each.nbytes for each in self.device.chip.spaces]
        sizes = size[L0A], size[L0B], size[L0C], size[L1] - 256, chip.l2_bytes, chip.host_ub_bytes, 2**36, size[FIXBUF]
        return (*sizes, size[BIAS])[memory]

    def rule(self, name: str, *args: Any, **named: Any) -> Any:
        """A host function of the catalog. Where the vendor's code fails in silence, say why."""
        try:
            return getattr(tiling, name)(*args, **named)
        except tiling.TilingError as error:
            print("ascendlab:", tr("{name} gives no result. {error}", name=name, error=error), file=sys.stderr)
            return None

    def tiler(self, kind: str) -> Any:
        return getattr(tiling, kind)(self.device.chip)

    def get_tiling(self, tiler: tiling.MatmulApiTiling, target: Pointer) -> bool:
        try:
            self.fill_tiling(target, tiler.tiling())
        except tiling.TilingError as error:
            place, why = self.bridge.place, spelling.in_cpp(str(error))
            print("ascendlab:", tr("{place}: GetTiling returns -1. {why}", place=place, why=why), file=sys.stderr)
            return False
        return True

    def fill_tiling(self, target: Pointer, result: Tiling) -> None:
        ctypes.memmove(target.address, packed := result.pack(), len(packed))

    def malloc(self, nbytes: int) -> int:
        if nbytes > 2**36:
            raise self._fail(tr("aclrtMalloc is asked for {nbytes:,} bytes, more than the device has.", nbytes=nbytes))
        self._allocated.append(Block(nbytes))
        return self._allocated[-1].address

    def free(self, pointer: Pointer) -> None:
        block = self._block_at(pointer.address, self._allocated)
        if block and block.address == pointer.address:
            self._allocated.remove(block)
        elif pointer.address:
            raise self._fail(tr("aclrtFree is given memory that aclrtMalloc did not return, or that is already freed."))

    def _check_room(self, call: str, room: int, nbytes: int, *pointers: Pointer) -> None:
        if nbytes > room:
            message = tr(
                "{call} is asked for {nbytes:,} bytes, and told that the destination has {room:,}.",
                call=call, nbytes=nbytes, room=room,
            )  # fmt: skip
            raise self._fail(message)
        for pointer in pointers:
            block = self._block_at(pointer.address, self._allocated)
            if nbytes and not pointer.address:
                raise self._fail(tr("{call} is given a null pointer.", call=call))
            if block and not 0 <= pointer.address - block.address <= len(block.bytes) - nbytes:
                message = tr(
                    "{call} of {nbytes:,} bytes leaves a device allocation of {count:,}.",
                    call=call, nbytes=nbytes, count=len(block.bytes),
                )  # fmt: skip
                raise self._fail(message)

    def memcpy(self, dst: Pointer, room: int, src: Pointer, nbytes: int) -> None:
        self._check_room("aclrtMemcpy", room, nbytes, dst, src)
        ctypes.memmove(dst.address, src.address, nbytes)
        if block := self._block_at(dst.address, self._allocated):
            whole = dst.address == block.address
            block.copied = (os.fsdecode(self.bridge.file), self.bridge.line, nbytes) if whole else None

    def memset(self, dst: Pointer, room: int, byte: int, nbytes: int) -> None:
        self._check_room("aclrtMemset", room, nbytes, dst)
        ctypes.memset(dst.address, byte, nbytes)
