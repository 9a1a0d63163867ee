"""Mark a class: find the notebooks, run them side by side, and keep each student's best mark for each exercise."""

import asyncio
import contextlib
import io
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from tqdm import tqdm

from ascendlab import cpp, exercises, workbook
from ascendlab.classroom import layouts, notebook, results, roster, submissions
from ascendlab.classroom.assignment import Assignment
from ascendlab.classroom.names import Names, exported
from ascendlab.classroom.runner import Runner, Settings
from ascendlab.classroom.session import Lost
from ascendlab.classroom.students import Class, Mark, Student, about
from ascendlab.classroom.submissions import File
from ascendlab.exercises import Exercise
from ascendlab.wording import commas, tr


@dataclass
class Contents:
    """What is kept of a notebook: no outputs."""

    exercises: list[Exercise]
    """Those that it answers, whether or not they are being marked."""
    cells: list[str]
    lesson: str = ""
    unreadable: str = ""


@dataclass
class Job:
    student: Student
    file: File
    contents: Contents
    exercises: list[Exercise]
    """Those to mark."""


def grade(
    source: Path, out: Path, jobs: int, timeout: float, memory_mb: int, seed: int | None, lessons: Sequence[str],
    exercise_file: Path | None, roster_file: Path | None,
) -> str:  # fmt: skip
    if seed is not None and seed < 0:
        raise ValueError(tr("The seed must not be negative, and is {seed}.", seed=seed))
    inputs = [each.resolve() for each in (exercise_file, roster_file) if each]
    outputs = results.Outputs(out.resolve())
    outputs.check(inputs)
    own = Assignment(exercise_file) if exercise_file else None
    catalog = exercises.catalog() | (own.exercises if own else {})
    wanted, listed = _chosen(catalog, lessons), roster.read(roster_file) if roster_file else None
    course = [path.stem for path in workbook.lessons()]
    names = Names([*course, own.name] if own else course)
    settings = Settings(
        timeout, memory_mb, secrets.randbelow(10**6) if seed is None else seed, own.stand_ins() if own else {}
    )
    contents = cache(lambda file: _read(file, catalog))
    with submissions.opened(source, {*inputs, *outputs.paths}) as files:
        if not any(file.is_notebook for file in files):
            raise ValueError(tr("There are no notebooks in {source}.", source=source))
        if listed:
            everyone = roster.sort(listed, files, names)
        else:
            everyone = layouts.sort(source, files, names, lambda file: [each.name for each in contents(file).exercises])
        work = [
            Job(student, file, contents(file), [each for each in contents(file).exercises if each.name in wanted])
            for student in everyone.students
            for file in student.files
            if file.is_notebook
        ]
        strays = [each.name for file in everyone.strays if file.is_notebook for each in contents(file).exercises]
        # The checker's threads each redirect the output, and this puts the real one back whichever ends last.
        # ZeroMQ cannot use Windows's default loop.
        with contextlib.redirect_stdout(io.StringIO()), asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as loop:
            loop.run(
                _mark_all(
                    [job for job in work if job.exercises and not job.contents.unreadable], jobs, settings, everyone
                )
            )
    handed_in = {*strays, *(each.name for job in work for each in job.exercises), *(own.exercises if own else ())}
    marked = [each for name, each in wanted.items() if lessons or name in handed_in]
    _account_for_files(everyone, work, marked, course)
    return results.write(everyone, marked, settings.seed, outputs)


def _chosen(catalog: Mapping[str, Exercise], lessons: Sequence[str]) -> dict[str, Exercise]:
    known = list(dict.fromkeys(each.lesson for each in catalog.values() if each.lesson))
    prefixes = tuple(lesson.removesuffix(".ipynb").zfill(2) for lesson in lessons)
    for lesson, prefix in zip(lessons, prefixes):
        if not any(name.startswith(prefix) for name in known):
            message = tr(
                "There is no lesson {lesson!r} with exercises; there are {known}.", lesson=lesson, known=commas(known)
            )
            raise ValueError(message)
    return {
        name: each
        for name, each in catalog.items()
        if not lessons or not each.lesson or each.lesson.startswith(prefixes)
    }


def _read(file: File, catalog: Mapping[str, Exercise]) -> Contents:
    try:
        parsed = notebook.parse(file.read())
    except ValueError as error:
        return Contents(notebook.exercises_in(file.name, None, catalog), [], unreadable=str(error))
    found = notebook.exercises_in(file.name, parsed, catalog)
    return Contents(found, notebook.cells_to_run(parsed, found), parsed.lesson)


async def _mark_all(work: list[Job], jobs: int, settings: Settings, everyone: Class) -> None:
    turns = asyncio.Semaphore(jobs)
    with tqdm(total=len(work), unit="notebook", desc=tr("Marking")) as bar:

        async def in_turn(job: Job) -> tuple[dict[str, Mark], list[str]]:
            async with turns:
                result = await _mark(job, _helpers(job, everyone), settings)
            bar.update()
            return result

        # Taken up in the order of the files, so that the outcome does not depend on which notebook finishes first.
        for job, (marks, remarks) in zip(work, await asyncio.gather(*map(in_turn, work))):
            job.student.remarks += [about(job.file.name, remark) for remark in remarks]
            for name, mark in marks.items():
                job.student.keep_better(name, replace(mark, notebook=job.file.path))


async def _mark(job: Job, helpers: dict[str, bytes], settings: Settings) -> tuple[dict[str, Mark], list[str]]:
    marks = {
        each.name: Mark("not checked", why) for each in job.exercises if each.is_cpp and (why := cpp.why_unavailable())
    }
    others = [each for each in job.exercises if each.name not in marks]
    runner = Runner(job.contents.cells, others, helpers, settings)
    try:
        if others:
            await runner.run()
    except (Exception, Lost) as error:  # whatever one notebook brings about, the others are still marked
        failure = Mark(
            "error", tr("The notebook could not be run: {kind}: {error}", kind=type(error).__name__, error=error)
        )
        marks |= {each.name: failure for each in others}
    return marks | runner.marks, runner.remarks()


def _helpers(job: Job, everyone: Class) -> dict[str, bytes]:
    """By the names that the student gave them."""
    helpers = {}
    for file in job.student.files:
        if file.has_suffix(*submissions.HELPERS) and file.parts[:-1] == job.file.parts[:-1]:
            try:
                helpers[file.name] = content = file.read()
            except ValueError as error:
                job.student.problems.append(tr("{path} is unreadable. {error}", path=file.path, error=error))
                continue
            if site := exported(file.name):
                helpers[site.rest] = content
            everyone.uses[file] = tr("It was put beside the notebook.")
    return helpers


def _account_for_files(everyone: Class, work: list[Job], marked: list[Exercise], course: list[str]) -> None:
    """Say what became of each notebook. One that is not being marked is no problem, even if it is damaged."""
    copies: dict[Student, Counter[str]] = {job.student: Counter() for job in work}
    for job in work:
        student, path = job.student, job.file.path
        other_lesson = job.contents.exercises or any(
            each == job.contents.lesson or each in job.file.name for each in course
        )
        if other_lesson and not job.exercises:
            everyone.uses[job.file] = tr("Its lesson is not being marked.")
        elif job.contents.unreadable:
            everyone.uses[job.file] = job.contents.unreadable
            student.problems.append(
                problem := tr("{path} is unreadable. {error}", path=path, error=job.contents.unreadable)
            )
            for name in [each.name for each in job.exercises or marked] or [""]:  # without a name it may be any lesson
                if student.mark(name).status == "missing":
                    student.marks[name] = Mark("unreadable", problem, notebook=path)
        elif job.exercises:
            everyone.uses[job.file] = tr("It was marked.")
            copies[student].update(each.name for each in job.exercises)
        else:
            everyone.uses[job.file] = tr("It has no exercise.")
            if any(each.name not in student.marks for each in marked) or not marked:
                student.problems.append(tr("{path} has none of the exercises being marked.", path=path))
    for student in everyone.students:
        others = [file.name for file in student.files if file.name]
        if student not in copies and others:
            student.problems.append(tr("There is no notebook, only {others}.", others=commas(others[:5])))
        if (most := max(copies.get(student, {}).values(), default=0)) > 1:
            student.remarks.append(tr("{most} notebooks have the same exercises, and the best marks count.", most=most))
