"""`ascendlab run`: a Python script or an Ascend C program, with the findings of its launches."""

import runpy
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path

from ascendlab import files, pyasc
from ascendlab.language.basic.system import READ_CLOCK
from ascendlab.launch import Device, KernelError, Run
from ascendlab.launch.card import heading
from ascendlab.machine.errors import users_frames
from ascendlab.machine.findings import report
from ascendlab.report import Report
from ascendlab.wording import tr


def run(
    file: Path, args: Sequence[str], device: Device, html: Path | None, defines: Mapping[str, str],
    include: Sequence[str], timeout: float | None, others: Sequence[Path] = (),
) -> int:  # fmt: skip
    """Returns the exit status: 1 if a launch had an error, and otherwise the program's own."""
    page = Report(html, file.name) if html else None
    failed, is_python = False, file.suffix.lower() == ".py"

    def note(finished: Run) -> None:
        nonlocal failed
        failed = failed or bool(finished.errors)
        if page:
            page.add(finished)
        if any(row.op is READ_CLOCK for core in finished.trace.cores for row in core.rows):
            print(tr("ascendlab: the system cycles here are the model's estimate, not a measurement."), flush=True)
        if is_python and finished.findings:  # a C++ program prints its own, in their place among its output
            print(f"{heading(finished.trace, finished.findings)}\n\n{report(finished.findings)}\n", flush=True)

    device.on_run, status, failure = note, 1, ""
    try:
        with device:
            if is_python:
                status, failure = _run_python(file, args)
                print(failure, end="", file=sys.stderr)
            else:
                from ascendlab import cpp

                status = cpp.run_program([file, *others], args, defines=defines, include=include, timeout=timeout)
    except BaseException as error:
        failure = f"{type(error).__name__}: {error}".removesuffix(": ")
        raise
    finally:
        if page:
            page.finish(status, failure)
    return 1 if failed else status


def _run_python(file: Path, args: Sequence[str]) -> tuple[int, str]:
    """The exit status, and the traceback or message that the script ended with."""
    if cause := files.why_unusable(file.read_text(encoding="utf-8", errors="replace")):
        raise ValueError(tr("{file} cannot be run. {cause}", file=file, cause=cause))
    pyasc.install()
    sys.argv, sys.path[0] = [str(file), *args], str(file.resolve().parent)
    try:
        runpy.run_path(str(file), run_name="__main__")
    except KernelError:
        return 1, ""
    except Exception as error:
        frames = users_frames(error.__traceback__)
        while frames and frames.tb_frame.f_code.co_filename != str(file):
            frames = frames.tb_next
        return 1, "".join(traceback.format_exception(type(error), error, frames))
    except SystemExit as ended:
        if ended.code is None or isinstance(ended.code, int):
            return ended.code or 0, ""
        return 1, f"{ended.code}\n"
    return 0, ""
