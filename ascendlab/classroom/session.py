"""One kernel process in a scratch folder, under a time limit per cell and a memory cap."""

import asyncio
import contextlib
import os
import re
import subprocess
from pathlib import Path
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat.v4 import new_code_cell, new_notebook

from ascendlab import wording
from ascendlab.wording import tr

_START_SECONDS = 120


class Lost(BaseException):
    """The kernel is of no more use. The arguments are a status and a sentence. The checker must let this pass."""


class Session:
    def __init__(self, folder: Path, timeout: float, memory_mb: int) -> None:
        self._folder, self._timeout, self._memory_mb = folder, timeout, memory_mb
        self._closed = False
        # With no folders of kernels to look in, "python3" is this interpreter, whatever the notebook asks for.
        self._manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), kernel_name="python3")
        if (
            os.name == "posix" and len(str(folder)) < 80
        ):  # sockets in files, so that parallel kernels cannot race for a port
            self._manager.transport, self._manager.ip = "ipc", str(folder / "socket")
        self._client = NotebookClient(new_notebook(), km=self._manager, timeout=None, startup_timeout=_START_SECONDS)

    async def __aenter__(self) -> "Session":
        root = str(Path(__file__).parents[2])
        environment = os.environ | {
            "IPYTHONDIR": str(self._folder / "ipython"), "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1",
            "PYTHONPATH": os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")])),
            "PWD": str(self._folder / "work"), "OLDPWD": str(self._folder), **wording.environment(),
        }  # fmt: skip
        try:
            await self._client.async_start_new_kernel(
                cwd=self._folder / "work", env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            await self._client.async_start_new_kernel_client()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closed = True
        if self._client.kc:
            self._client.kc.stop_channels()
        if self._manager.has_kernel:
            await self._manager.shutdown_kernel(now=True)

    async def run(self, source: str, ours: bool = False, limited: bool = True) -> str:
        """Run a cell, and return its error, if any. Only a cell that is not `ours` gets a number, as In[7]."""
        if self._closed:
            raise Lost("error", tr("Marking was interrupted."))
        self._client.nb.cells = [cell := new_code_cell(source)]
        running = asyncio.ensure_future(self._client.async_execute_cell(cell, 0, store_history=not ours))
        try:
            await self._watch(running, self._timeout if limited else _START_SECONDS)
            await running
        except CellExecutionError as error:
            place = re.search(r"(In\[\d+\]), line (\d+)", re.sub(r"\x1b\[[\d;]*m", "", error.traceback))
            text = f"{error.ename}: {error.evalue}"[:500]
            return tr("{error} ({label}, line {line})", error=text, label=place[1], line=place[2]) if place else text
        except DeadKernelError:
            raise Lost("crashed", tr("It killed its Python process.")) from None
        finally:
            if not running.done():
                running.cancel()
                with contextlib.suppress(asyncio.CancelledError, DeadKernelError):
                    await running
        return ""

    async def _watch(self, running: "asyncio.Future[Any]", seconds: float) -> None:
        spent = 0.0  # counted in waits, so that the marker's own work on other notebooks is not held against this one
        while not (await asyncio.wait([running], timeout=0.1))[0]:
            if (spent := spent + 0.1) > seconds:
                raise Lost("timed out", tr("It ran for more than {seconds:g} s.", seconds=seconds))
            if self._megabytes() > self._memory_mb:
                raise Lost("out of memory", tr("It used more than {memory_mb:,} MB.", memory_mb=self._memory_mb))

    def _megabytes(self) -> float:
        try:
            kernel = psutil.Process(getattr(self._manager.provisioner, "pid", None))
            return sum(each.memory_info().rss for each in (kernel, *kernel.children(recursive=True))) / 2**20
        except psutil.Error:  # some process ended meanwhile
            return 0
