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
from ascendlab import wording
from ascendlab.machine.checks.runaway import INSTRUCTION_LIMIT
from ascendlab.machine.errors import Explained
from ascendlab.wording import ntr, sentences, tr

_CPP_SUFFIXES = {".asc", ".cpp", ".cc", ".cxx", ".cce", ".c"}


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def convert(text: str) -> float:
        if not kind(text) > 0:
            raise ValueError
        return kind(text)

    convert.__name__ = tr("positive number")
    return convert


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("ascendlab", description=tr("Learn Ascend C kernels on a model of the vector core."))
    top.add_argument("--version", action="version", version=ascendlab.__version__)
    commands = top.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help=tr("write the notebooks into a folder; never overwrites"))
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--solved", action="store_true", help=tr("with every answer filled in, and nbgrader's metadata"))

    lab = commands.add_parser("lab", help=tr("init if needed, then start JupyterLab; further options go to JupyterLab"))
    lab.add_argument(
        "folder", type=Path, metavar="DIR", nargs="?", default=Path("workbook"), help=tr("default: workbook")
    )

    status = commands.add_parser("status", help=tr("show the latest verdict of each exercise"))
    reset = commands.add_parser("reset", help=tr("write a fresh copy of a lesson, and keep the old one beside it"))
    reset.add_argument("lesson", metavar="LESSON", help=tr("such as 04_cos"))
    update = commands.add_parser("update", help=tr("bring in new and corrected lessons, and keep your answers"))
    for command in (status, reset, update):
        command.add_argument(
            "folder", type=Path, metavar="DIR", nargs="?", help=tr("default: this workbook, or ./workbook")
        )

    run = commands.add_parser(
        "run", help=tr("run a Python or pyasc script, or an Ascend C program, and print its findings")
    )
    run.epilog = tr("More C++ source files may follow FILE. Other arguments, and all after --, go to the program.")
    run.add_argument("file", type=Path, metavar="FILE")
    run.add_argument("--chip", default="910B3")
    run.add_argument("--no-auto-sync", action="store_true", help=tr("as if the compiler's auto-sync were off"))
    run.add_argument("--instruction-limit", type=_positive(int), default=INSTRUCTION_LIMIT, metavar="N")
    run.add_argument(
        "--html", "--report", type=Path, metavar="REPORT.html", help=tr("also write a page with the plots")
    )
    run.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME=VALUE", help=tr("C++: a macro"))
    run.add_argument(
        "-I", dest="include", action="append", default=[], metavar="DIR", help=tr("C++: a folder of headers")
    )
    run.add_argument(
        "--timeout", type=_positive(float), metavar="SECONDS", help=tr("C++: the longest time without an instruction")
    )

    grade = commands.add_parser("grade", help=tr("mark a class's notebooks; this runs their code and is not a sandbox"))
    grade.add_argument("folder", type=Path, metavar="DIR", help=tr("a folder per student, loose notebooks, or a zip"))
    grade.add_argument("--out", type=Path, default=Path("marks.csv"), help=tr("default: marks.csv"))
    grade.add_argument(
        "--jobs", type=_positive(int), default=min(os.cpu_count() or 1, 4), help=tr("notebooks at a time")
    )
    grade.add_argument(
        "--timeout", type=_positive(float), default=60, metavar="SECONDS", help=tr("per cell; default: 60")
    )
    grade.add_argument(
        "--memory", type=_positive(int), default=2048, metavar="MB", help=tr("per notebook; default: 2048")
    )
    grade.add_argument("--seed", type=int, help=tr("repeat an earlier marking; default: a fresh seed"))
    grade.add_argument(
        "--lesson", action="append", default=[], help=tr("mark this lesson, such as 04_cos; default: all handed in")
    )
    grade.add_argument(
        "--exercises", type=Path, metavar="FILE.py", help=tr("a file that defines exercises of your own")
    )
    grade.add_argument("--roster", type=Path, metavar="FILE.csv", help=tr("the class, with the columns id and name"))

    release = commands.add_parser(
        "release", help=tr("write homework for students: a notebook and a checker, no answers")
    )
    release.add_argument("file", type=Path, metavar="FILE", help=tr("a Python file that defines exercises of your own"))
    release.add_argument("--out", type=Path, metavar="DIR", required=True, help=tr("the folder to hand out"))
    for command in (init, lab, grade, release):
        command.add_argument("--language", metavar="en|zh", help=tr("zh is Simplified Chinese"))
    update.add_argument("--language", metavar="en|zh", help=tr("switch the workbook to English or Simplified Chinese"))
    for command in commands.choices.values():
        command.allow_abbrev = False
    return top


def _init(folder: Path, solved: bool, language: str | None) -> Path:
    from ascendlab import updating, workbook

    written, kept = workbook.write(folder, solved, language)
    print(ntr("Wrote {n} notebook to {folder}.", "Wrote {n} notebooks to {folder}.", len(written), folder=folder))
    if kept:
        print(
            tr("It already had {count} of the lessons, which were kept.", count=len(kept)),
            *updating.notices(folder),
            sep="\n",
        )
    return min(written + kept)


def _workbook(options: argparse.Namespace) -> Path:
    from ascendlab import workbook
    from ascendlab.exercises import record

    inside = any(Path(each.name).exists() for each in workbook.lessons()) or Path(record.FILE).exists()
    return options.folder or Path("." if inside else "workbook")


def _language(options: argparse.Namespace) -> str:
    """What the command itself speaks."""
    if asked := options.language or wording.asked_for():
        return asked
    if options.command not in ("init", "lab", "status", "reset", "update"):
        return wording.language()
    from ascendlab import workbook

    return workbook.language_of(_workbook(options)) or wording.language()


def _tend(options: argparse.Namespace) -> int:
    """status, reset or update."""
    from ascendlab import updating, workbook

    folder = _workbook(options)
    if options.command == "update":
        lines, complete = updating.update(folder, options.language)
        print(*lines, sep="\n")
        return 0 if complete else 1
    print(workbook.status(folder) if options.command == "status" else updating.reset(options.lesson, folder))
    return 0


def _lab(folder: Path, language: str | None, options: list[str]) -> int:
    first = _init(folder, False, language)
    if language and wording.asked_for():  # or the variable would overrule the option in every kernel
        os.environ.update(wording.environment())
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
            raise FileNotFoundError(tr("There is no file {file}.", file=file))
    html = options.html and options.html.resolve()
    if html and (not html.parent.is_dir() or html == options.file.resolve()):
        raise ValueError(
            tr("The report cannot be written to {html}: choose a new file in a folder that exists.", html=options.html)
        )
    device = ascendlab.Device(
        options.chip, auto_sync=not options.no_auto_sync, instruction_limit=options.instruction_limit
    )
    defines = cpp.parse_defines(options.defines)
    return script.run(options.file, args, device, html, defines, options.include, options.timeout, options.sources)


def _release(file: Path, out: Path) -> int:
    from ascendlab import classroom, workbook

    print(classroom.release(file, out))
    workbook.set_language(out, wording.language())
    return 0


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


def _parse(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """The options, and the words that go to JupyterLab or to the program."""
    chosen = argparse.Namespace(language=None)
    if words[:1] in (["lab"], ["update"]):
        early = argparse.ArgumentParser(f"ascendlab {words[0]}", add_help=False, allow_abbrev=False)
        early.add_argument("--language")
        chosen, words = early.parse_known_args(words, chosen)
    with wording.speaking(chosen.language or wording.language()):
        top = parser()
    ours = words.index("--") if "--" in words else len(words)
    if words[:1] == ["lab"] and not {"-h", "--help"} & set(words):  # only the first word can be DIR
        ours = 1 + (len(words) > 1 and not words[1].startswith("-"))
    options, others = top.parse_known_args(words[:ours])
    options.sources, options.language = [], chosen.language or getattr(options, "language", None)
    while options.command == "run" and others and {options.file.suffix, Path(others[0]).suffix} <= _CPP_SUFFIXES:
        options.sources.append(Path(others.pop(0)))
    others += words[ours + (words[ours : ours + 1] == ["--"]) :]
    if others and options.command not in ("lab", "run"):
        top.error(tr("unrecognized arguments: {others}", others=" ".join(others)))
    return options, others


def _carry_out(options: argparse.Namespace, others: list[str]) -> int:
    try:
        if options.command == "init":
            _init(options.folder, options.solved, options.language)
            return 0
        if options.command in ("status", "reset", "update"):
            return _tend(options)
        if options.command == "release":
            return _release(options.file, options.out)
        if options.command == "lab":
            return _lab(options.folder, options.language, others)
        return _run(options, others) if options.command == "run" else _grade(options)
    except KeyboardInterrupt:
        lost = tr("No marks were written.") if options.command == "grade" else ""
        print("ascendlab:", sentences(tr("interrupted."), lost), file=sys.stderr)
        return 130


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a legacy code page lacks most Chinese names
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options, others = _parse(list(sys.argv[1:] if argv is None else argv))
        with wording.speaking(_language(options)):
            return _carry_out(options, others)
    except (Explained, OSError, ValueError) as error:
        print(f"ascendlab: {error}", file=sys.stderr)
        return 1
