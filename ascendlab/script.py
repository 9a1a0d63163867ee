"""`ascendlab run`: a Python script or an Ascend C program, with the findings of its launches."""

import runpy
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path

from ascendlab import pages, pyasc
from ascendlab.language.basic.system import READ_CLOCK
from ascendlab.launch import Device, KernelError, Run
from ascendlab.launch.card import heading
from ascendlab.machine.errors import users_frames
from ascendlab.machine.findings import report

_MOST_REPORTED = 20


def run(
    file: Path, args: Sequence[str], device: Device, html: Path | None, defines: Mapping[str, str],
    include: Sequence[str], timeout: float | None, others: Sequence[Path] = (),
) -> int:  # fmt: skip
    """Returns the exit status: 1 if a launch had an error, and otherwise the program's own."""
    kept: list[Run] = []
    failed, is_python = False, file.suffix.lower() == ".py"

    def note(finished: Run) -> None:
        nonlocal failed
        failed = failed or bool(finished.errors)
        if html and len(kept) < _MOST_REPORTED:
            kept.append(finished)
        if any(row.op is READ_CLOCK for core in finished.trace.cores for row in core.rows):
            print("ascendlab: the system cycles here are the model's estimate, not a measurement.", flush=True)
        if is_python and finished.findings:  # a C++ program prints its own, in their place among its output
            print(f"{heading(finished.trace, finished.findings)}\n\n{report(finished.findings)}\n", flush=True)

    device.on_run = note
    try:
        with device:
            if is_python:
                status = _run_python(file, args)
            else:
                from ascendlab import cpp

                status = cpp.run_program([file, *others], args, defines=defines, include=include, timeout=timeout)
    finally:
        if html:
            _write_report(html, file, kept)
    return 1 if failed else status


def _run_python(file: Path, args: Sequence[str]) -> int:
    pyasc.install()
    sys.argv, sys.path[0] = [str(file), *args], str(file.resolve().parent)
    try:
        runpy.run_path(str(file), run_name="__main__")
    except KernelError:
        return 1
    except Exception as error:
        frames = users_frames(error.__traceback__)
        while frames and frames.tb_frame.f_code.co_filename != str(file):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    except SystemExit as ended:
        if isinstance(ended.code, str):
            print(ended.code, file=sys.stderr)
        return ended.code if isinstance(ended.code, int) else int(ended.code is not None)
    return 0


def _write_report(path: Path, file: Path, runs: list[Run]) -> None:
    from ascendlab import plots

    sections = [
        pages.tag(
            "p",
            "Run on a model of the chip, not on an NPU. Times are estimates. "
            f"At most {_MOST_REPORTED} launches are shown.",
        )
    ]
    for number, each in enumerate(runs, 1):
        core = each.findings[0].core if each.findings else 0
        sections += [pages.tag("h2", f"Launch {number}"), pages.Html(each._repr_html_())]
        for figure in (plots.partition(each), plots.buffers(each, core), plots.timeline(each, core)):
            sections.append(pages.image(figure._repr_png_(), figure.description))  # type: ignore[attr-defined]
    pages.write_page(path, file.name, *sections, *([] if runs else [pages.tag("p", "No kernel was launched.")]))
