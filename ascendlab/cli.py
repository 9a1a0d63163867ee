"""The `ascendlab` command."""

import argparse
import io
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import ascendlab
from ascendlab.machine.checks.runaway import INSTRUCTION_LIMIT
from ascendlab.machine.errors import Explained

_CPP_SUFFIXES = {".asc", ".cpp", ".cc", ".cxx", ".cce", ".c"}


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def convert(text: str) -> float:
        if not kind(text) > 0:
            raise ValueError
        return kind(text)

    convert.__name__ = "positive number"
    return convert


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("ascendlab", description="Learn Ascend C kernels on a model of the vector core.")
    top.add_argument("--version", action="version", version=ascendlab.__version__)
    commands = top.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help="write the notebooks into a folder; never overwrites")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--solved", action="store_true", help="with every answer filled in, and nbgrader's metadata")

    lab = commands.add_parser("lab", help="init if needed, then start JupyterLab; further options go to JupyterLab")
    lab.add_argument("folder", type=Path, metavar="DIR", nargs="?", default=Path("workbook"), help="default: workbook")

    status = commands.add_parser("status", help="show the latest verdict of each exercise")
    reset = commands.add_parser("reset", help="write a fresh copy of a lesson, and keep the old one beside it")
    reset.add_argument("lesson", metavar="LESSON", help="such as 04_cos")
    update = commands.add_parser("update", help="bring in new and corrected lessons, and keep your answers")
    for command in (status, reset, update):
        command.add_argument(
            "folder", type=Path, metavar="DIR", nargs="?", help="default: this workbook, or ./workbook"
        )

    run = commands.add_parser(
        "run", help="run a Python or pyasc script, or an Ascend C program, and print its findings"
    )
    run.epilog = "More C++ source files may follow FILE. Other arguments, and all after --, go to the program."
    run.add_argument("file", type=Path, metavar="FILE")
    run.add_argument("--chip", default="910B3")
    run.add_argument("--no-auto-sync", action="store_true", help="as if the compiler's auto-sync were off")
    run.add_argument("--instruction-limit", type=_positive(int), default=INSTRUCTION_LIMIT, metavar="N")
    run.add_argument("--html", "--report", type=Path, metavar="REPORT.html", help="also write a page with the plots")
    run.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME=VALUE", help="C++: a macro")
    run.add_argument("-I", dest="include", action="append", default=[], metavar="DIR", help="C++: a folder of headers")
    run.add_argument(
        "--timeout", type=_positive(float), metavar="SECONDS", help="C++: the longest time without an instruction"
    )

    grade = commands.add_parser("grade", help="mark a class's notebooks; this runs their code and is not a sandbox")
    grade.add_argument("folder", type=Path, metavar="DIR", help="a folder per student, loose notebooks, or a zip")
    grade.add_argument("--out", type=Path, default=Path("marks.csv"), help="default: marks.csv")
    grade.add_argument("--jobs", type=_positive(int), default=min(os.cpu_count() or 1, 4), help="notebooks at a time")
    grade.add_argument("--timeout", type=_positive(float), default=60, metavar="SECONDS", help="per cell; default: 60")
    grade.add_argument("--memory", type=_positive(int), default=2048, metavar="MB", help="per notebook; default: 2048")
    grade.add_argument("--seed", type=int, help="repeat an earlier marking; default: a fresh seed")
    grade.add_argument(
        "--lesson", action="append", default=[], help="mark this lesson, such as 04_cos; default: all handed in"
    )
    grade.add_argument("--exercises", type=Path, metavar="FILE.py", help="a file that defines exercises of your own")
    grade.add_argument("--roster", type=Path, metavar="FILE.csv", help="the class, with the columns id and name")

    release = commands.add_parser("release", help="write homework for students: a notebook and a checker, no answers")
    release.add_argument("file", type=Path, metavar="FILE", help="a Python file that defines exercises of your own")
    release.add_argument("--out", type=Path, metavar="DIR", required=True, help="the folder to hand out")
    for command in commands.choices.values():
        command.allow_abbrev = False
    return top


def _init(folder: Path, solved: bool) -> Path:
    from ascendlab import updating, workbook

    written, kept = workbook.write(folder, solved)
    print(f"Wrote 1 notebook to {folder}." if len(written) == 1 else f"Wrote {len(written)} notebooks to {folder}.")
    if kept:
        print(f"It already had {len(kept)} of the lessons, which were kept.", *updating.notices(folder), sep="\n")
    return min(written + kept)


def _tend(options: argparse.Namespace) -> int:
    """status, reset or update."""
    from ascendlab import updating, workbook
    from ascendlab.exercises import record

    inside = any(Path(each.name).exists() for each in workbook.lessons()) or Path(record.FILE).exists()
    folder = options.folder or Path("." if inside else "workbook")
    if options.command == "update":
        lines, complete = updating.update(folder)
        print(*lines, sep="\n")
        return 0 if complete else 1
    print(workbook.status(folder) if options.command == "status" else updating.reset(options.lesson, folder))
    return 0


def _lab(folder: Path, options: list[str]) -> int:
    first = _init(folder, solved=False)
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    settings = [f"--ServerApp.root_dir={folder.resolve()}", f"--LabApp.default_url=/lab/tree/{first.name}"]
    settings.append(
        f"--LabApp.app_settings_dir={Path(__file__).with_name('lab_settings')}"
    )  # reports cite line numbers
    command = [
        sys.executable, "-m", "jupyterlab", *settings, *(each for each in as_root if each not in options), *options,
    ]  # fmt: skip
    sys.stdout.flush()
    if os.name == "posix":
        os.execv(command[0], command)
    return subprocess.call(command)


def _run(options: argparse.Namespace, args: list[str]) -> int:
    from ascendlab import cpp, script

    for file in (options.file, *options.sources):
        if not file.is_file():
            raise FileNotFoundError(f"There is no file {file}.")
    html = options.html and options.html.resolve()
    if html and (not html.parent.is_dir() or html == options.file.resolve()):
        raise ValueError(f"The report cannot be written to {options.html}: choose a new file in a folder that exists.")
    device = ascendlab.Device(
        options.chip, auto_sync=not options.no_auto_sync, instruction_limit=options.instruction_limit
    )
    defines = cpp.parse_defines(options.defines)
    return script.run(options.file, args, device, html, defines, options.include, options.timeout, options.sources)


def _grade(options: argparse.Namespace) -> int:
    from ascendlab import classroom

    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    print(
        classroom.grade(
            options.folder, options.out, jobs=options.jobs, timeout=options.timeout, memory_mb=options.memory,
            seed=options.seed, lessons=options.lesson, exercise_file=options.exercises, roster=options.roster,
        )
    )  # fmt: skip
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a legacy code page lacks most Chinese names
        sys.stdout.reconfigure(errors="backslashreplace")
    words, top = list(sys.argv[1:] if argv is None else argv), parser()
    ours = words.index("--") if "--" in words else len(words)
    if words[:1] == ["lab"] and not {"-h", "--help"} & set(words):  # only the first word can be DIR
        ours = 1 + (len(words) > 1 and not words[1].startswith("-"))
    options, others = top.parse_known_args(words[:ours])
    options.sources = []
    while options.command == "run" and others and {options.file.suffix, Path(others[0]).suffix} <= _CPP_SUFFIXES:
        options.sources.append(Path(others.pop(0)))
    others += words[ours + (words[ours : ours + 1] == ["--"]) :]
    if others and options.command not in ("lab", "run"):
        top.error(f"unrecognized arguments: {' '.join(others)}")
    try:
        if options.command == "init":
            _init(options.folder, options.solved)
            return 0
        if options.command in ("status", "reset", "update"):
            return _tend(options)
        if options.command == "release":
            print(ascendlab.classroom.release(options.file, options.out))
            return 0
        if options.command == "lab":
            return _lab(options.folder, others)
        return _run(options, others) if options.command == "run" else _grade(options)
    except (Explained, OSError, ValueError) as error:
        print(f"ascendlab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        lost = " No marks were written." if options.command == "grade" else ""
        print(f"ascendlab: interrupted.{lost}", file=sys.stderr)
        return 130
