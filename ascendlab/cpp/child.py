"""The child process. It holds both the model and the compiled libraries, so a crash costs the notebook nothing."""

import ctypes
import mmap
import os
import pickle
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

import numpy as np

from ascendlab import wording
from ascendlab.cpp import scan, source
from ascendlab.cpp.host import Block, Host
from ascendlab.cpp.outline import Remark
from ascendlab.cpp.values import Kind, Value
from ascendlab.cpp.worker import PROGRESS
from ascendlab.launch import Device, Run
from ascendlab.launch.arguments import Allocations
from ascendlab.machine.core import Core
from ascendlab.machine.findings import report
from ascendlab.machine.trace import ArrayInfo


class Child:
    def __init__(self, replies: BinaryIO, progress: mmap.mmap) -> None:
        self._replies, self._progress = replies, progress
        self._host = Host(Device(), self._announce, self._note)
        self._host.bridge.handovers = ctypes.c_int64.from_buffer(progress, PROGRESS.size)

    def _reply(self, kind: str, content: Any) -> None:
        self._replies.write(pickle.dumps((kind, content)))
        self._replies.flush()

    def _note(self, core: Core | None, file: bytes, line: int) -> None:
        PROGRESS.pack_into(
            self._progress, 0, core.index if core else -1, len(core.rows) if core else time.monotonic_ns(), line,
            file[-255:],
        )  # fmt: skip

    def _announce(self, run: Run) -> None:
        if run.findings:
            print(report(run.findings), end="\n\n")
        self._reply("run", run)

    def serve(self, requests: BinaryIO) -> None:
        while True:
            try:
                method, args, language = pickle.load(requests)
            except EOFError:
                return
            try:
                with wording.speaking(language):
                    self._reply("done", getattr(self, method)(*args))
            except Exception as error:
                self._reply("failed", error)

    def apply(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call one of the package's functions here, with the host as its first argument."""
        return function(self._host, *args)

    def parameters(self, library: str, entry: str) -> list[tuple[int, int, str]]:
        """(kind, size, element type) of each parameter of a kernel."""
        values = (Value * 256)()
        count = getattr(self._host.bridge.open(library), entry)(values, True)
        return [(value.kind, value.first, (value.text or b"").decode()) for value in values[:count]]

    def launch(
        self, library: str, entry: str, name: str, cores: int, device: Device, texts: dict[str, str],
        arrays: list[tuple[ArrayInfo, bytes, bool]], arguments: list[tuple[int, Any]], remarks: Sequence[Remark] = (),
    ) -> tuple[Run, dict[int, bytes]]:  # fmt: skip
        """Returns the run, and the arrays that it changed."""
        source.register(texts)
        host, allocations, blocks = self._host, Allocations(), []
        file, line = scan.head_of(name, texts)
        host.device, host.bridge.file, host.bridge.line = device, os.fsencode(file), line
        host.texts = texts
        for info, data, writable in arrays:
            blocks.append(block := Block(len(data)))
            block.bytes[:] = np.frombuffer(data, np.uint8)
            block.bytes.flags.writeable = writable
            allocations.infos.append(info)
            allocations.gm.append(block.bytes)
        values, kept = (Value * max(len(arguments), 1))(), []
        for value, (kind, content) in zip(values, arguments):
            value.kind = kind
            if kind == Kind.REAL:
                value.real = content
            elif kind == Kind.GROUP:
                kept.append(ctypes.create_string_buffer(content))
                value.first = ctypes.addressof(kept[-1])
            else:
                value.first = blocks[content].address if kind == Kind.POINTER else content
        PROGRESS.pack_into(self._progress, 0, 0, 0, 0, b"")
        run = host.run(
            name, cores, allocations, blocks, remarks, getattr(host.bridge.open(library), entry), values, False
        )
        after = [block.bytes.tobytes() for block in blocks]
        return run, {index: data for index, data in enumerate(after) if data != arrays[index][1]}

    def main(
        self,
        library: str,
        words: list[str],
        device: Device,
        texts: dict[str, str],
        parameters: dict[str, list[str]],
        check_tiling: Callable[..., list[Remark]],
    ) -> int:
        source.register(texts)
        host = self._host
        host.device, host.texts, host.parameters, host.check_tiling = device, texts, parameters, check_tiling
        argv = (ctypes.c_char_p * (len(words) + 1))(*map(os.fsencode, words), None)
        return host.bridge.run(host.bridge.open(library).ascendlab_main, len(words), argv)


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def start(progress_file: str) -> None:
    """Requests and replies keep the standard input and output. What the code prints goes where standard error does."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_leave_with, args=(os.getppid(),), daemon=True).start()
    with open(progress_file, "r+b") as file:
        Child(replies, mmap.mmap(file.fileno(), 0)).serve(requests)
