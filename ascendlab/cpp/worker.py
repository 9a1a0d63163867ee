"""The parent's end of the child process: it sends requests, passes on what is printed, and notices crashes."""

import codecs
import linecache
import os
import pickle
import queue
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from ascendlab import wording
from ascendlab.cpp.errors import CrashError
from ascendlab.machine.sites import label_of
from ascendlab.wording import later, sentences, tr

PROGRESS = struct.Struct("qqq256s")
"""The last call to the model: its core or -1, a number that moves with each instruction, its line and file."""
_HANDOVERS = struct.Struct("q")
"""`Bridge.handovers`, which follows that in the file."""
KERNEL_PATIENCE = 10.0
"""Seconds that a kernel may go without issuing an instruction. The model's own work does not count."""
HOST_PATIENCE = 120.0
_MOST_OUTPUT = 8 * 2**20

_SIGNALS = {
    "SIGSEGV": later(
        "a segmentation fault: look for a null or stray pointer, an index out of range, or endless recursion"
    ),
    "SIGBUS": later("a bus error: look for a stray pointer"),
    "SIGFPE": later("an arithmetic fault: look for an integer division by zero"),
    "SIGABRT": later("an abort: look for an uncaught exception or a corrupted heap"),
    "SIGILL": later("an illegal instruction: look for a function that ends without returning its value"),
}


class ProgramExit(Exception):
    """The C++ code called `exit`."""


def _read_replies(stream: IO[bytes], replies: "queue.SimpleQueue[tuple[str, Any]]") -> None:
    try:
        while True:
            replies.put(pickle.load(stream))
    except Exception:  # the child has gone, perhaps in the middle of a reply
        replies.put(("gone", None))


def _end(process: "subprocess.Popen[bytes]", folder: Path) -> None:
    process.kill()
    process.wait()
    shutil.rmtree(folder, ignore_errors=True)


class Worker:
    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="ascendlab-"))
        self._progress, self._output = self._folder / "progress", self._folder / "output"
        self._progress.write_bytes(PROGRESS.pack(-1, 0, 0, b"") + _HANDOVERS.pack(0))
        root = str(Path(__file__).parents[2])
        code = f"import sys; sys.path.append({root!r}); from ascendlab.cpp.child import start"
        code += f"; start({str(self._progress)!r})"
        with open(self._output, "ab") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-P", "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=output,
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONIOENCODING": "utf-8"}, start_new_session=True,
            )  # fmt: skip
        self.stop = weakref.finalize(self, _end, self._process, self._folder)
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._relayed, self._decoder = 0, codecs.getincrementaldecoder("utf-8")("replace")
        threading.Thread(target=_read_replies, args=(self._process.stdout, self._replies), daemon=True).start()

    @property
    def alive(self) -> bool:
        return self.stop.alive and self._process.poll() is None

    def ask(self, method: str, *args: Any, on_run: Callable[[Any], None] = print, patience: float | None = None) -> Any:
        """Have the child call one of its methods. Anything but an orderly answer, an interrupt included, ends it."""
        assert self._process.stdin
        try:
            self._process.stdin.write(pickle.dumps((method, args, wording.language())))
            self._process.stdin.flush()
            kind, content = self._await_reply(on_run, patience)
        except BaseException:
            self.stop()
            raise
        if kind == "failed":
            raise content
        return content

    def _await_reply(self, on_run: Callable[[Any], None], patience: float | None) -> tuple[str, Any]:
        seen, handovers, looked, idle, printed = None, 0, time.monotonic(), 0.0, 0
        while True:
            try:
                kind, content = self._replies.get(timeout=0.1)
            except queue.Empty:
                kind, content = "", None
            printed += self._relay(_MOST_OUTPUT - printed)
            if kind == "gone":
                raise self._death()
            if kind == "run":
                on_run(content)
            elif kind:
                return kind, content
            progress, now = self._progress.read_bytes(), time.monotonic()
            core, count, *_ = PROGRESS.unpack_from(progress)
            before, (handovers,) = handovers, _HANDOVERS.unpack_from(progress, PROGRESS.size)
            if (core, count) != seen:
                seen, idle = (core, count), 0.0
            elif handovers % 2 or handovers != before:  # otherwise the model has been at work all this while
                idle += now - looked
            looked = now
            allowed = patience or (KERNEL_PATIENCE if core >= 0 else HOST_PATIENCE)
            if idle > allowed:
                message = tr(
                    "The C++ code issued nothing for {allowed:g} s{where}, and was stopped: look for an endless loop.",
                    allowed=allowed, where=self._where(),
                )  # fmt: skip
                raise CrashError(message)
            if printed >= _MOST_OUTPUT:
                message = tr(
                    "The C++ code printed more than 8 MB{where}, and was stopped: look for an endless loop.",
                    where=self._where(),
                )
                raise CrashError(message)

    def _relay(self, most: int) -> int:
        with open(self._output, "rb") as output:
            output.seek(self._relayed)
            data = output.read(most)
        self._relayed += len(data)
        if data:
            print(self._decoder.decode(data), end="", flush=True)
        return len(data)

    def _where(self) -> str:
        core, _, line, file = PROGRESS.unpack_from(self._progress.read_bytes())
        name = label_of(os.fsdecode(file.rstrip(b"\0")))
        if line and core >= 0:
            return tr(" after {name}, line {line}, on core {core}", name=name, line=line, core=core)
        return tr(" after {name}, line {line}", name=name, line=line) if line else ""

    def _death(self) -> Exception:
        status = self._process.wait()
        core, _, _, file = PROGRESS.unpack_from(self._progress.read_bytes())
        if status >= 0 and core >= 0:
            return CrashError(
                tr("The kernel ended its process{where}: a kernel cannot exit, so use return.", where=self._where())
            )
        if status >= 0:
            return ProgramExit(status)
        name = signal.Signals(-status).name
        cause, where = str(_SIGNALS.get(name) or tr("the signal {name}", name=name)), self._where()
        message = tr("The C++ code crashed{where}, with {cause}.", where=where, cause=cause)
        lines = linecache.getlines(os.fsdecode(file.rstrip(b"\0")))
        if name == "SIGSEGV" and any("__ubuf__" in line for line in lines):
            message = sentences(message, tr("Pointers into UB are not modelled: use GetValue and SetValue."))
        crash = CrashError(message)
        crash.signal, crash.cause, crash.where = name, cause, where
        return crash


class Shared:
    """One child serves all the kernels of a process, and is started again after a crash."""

    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._lock = threading.Lock()

    def ready(self) -> Worker:
        if not (self._worker and self._worker.alive):
            self._worker = Worker()
        return self._worker

    def ask(self, method: str, *args: Any, patience: float | None = None) -> Any:
        with self._lock:
            try:
                return self.ready().ask(method, *args, patience=patience)
            except ProgramExit as exited:
                raise CrashError(
                    tr("The kernel's process ended with status {status}: a kernel must not call exit.", status=exited)
                ) from None


shared = Shared()
