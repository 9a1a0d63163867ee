"""Mark a class: find the notebooks, run them side by side, and keep each student's best mark for each exercise."""

import asyncio
import os
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from ascendlab import cpp, workbook
from ascendlab.classroom import inside, notebook, results, submissions
from ascendlab.classroom.results import Student
from ascendlab.classroom.runner import Mark, Runner, Settings
from ascendlab.classroom.submissions import File, Submission
from ascendlab.exercises import Exercise
from ascendlab.machine.intervals import listing


@dataclass
class Job:
    student: Student
    submission: Submission
    file: File
    exercises: list[Exercise]
    cells: list[str]
    unreadable: str = ""


def grade(
    source: Path, out: Path, jobs: int, timeout: float, memory_mb: int, seed: int | None, lessons: Sequence[str],
    exercise_file: Path | None,
) -> str:  # fmt: skip
    out, own = out.resolve(), str(exercise_file.resolve()) if exercise_file else None
    if out.is_dir() or not os.access(out.parent, os.W_OK) or out.suffix.lower() in (".ipynb", ".zip"):
        raise ValueError(f"The marks cannot be written to {out}: name a CSV file in a folder that exists.")
    if seed is not None and seed < 0:
        raise ValueError(f"The seed must not be negative, and is {seed}.")
    catalog, feedback = inside.catalog_with(own), out.with_name(f"{out.stem}_feedback")
    wanted = _chosen(catalog, lessons)
    found = submissions.find(source, [path.stem for path in workbook.lessons()], skip=feedback)
    students = [Student(each.student) for each in found]
    by_student = [[_job(who, each, file, wanted) for file in each.notebooks] for who, each in zip(students, found)]
    work = [job for theirs in by_student for job in theirs]
    if not work:
        raise ValueError(f"There are no notebooks in {source}.")
    settings = Settings(timeout, memory_mb, secrets.randbelow(10**6) if seed is None else seed, own)
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as loop:  # ZeroMQ cannot use Windows's default loop
        loop.run(_mark_all([job for job in work if job.cells and job.exercises], jobs, settings))
    handed_in = {each.name for job in work for each in job.exercises}
    names = [name for name in wanted if lessons or name in handed_in]
    for job in work:
        _note_unmarked(job, names)
    for student, submission, theirs in zip(students, found, by_student):
        _note_files(student, submission, theirs)
    return results.write(students, names, settings.seed, out, feedback)


def _chosen(catalog: Mapping[str, Exercise], lessons: Sequence[str]) -> dict[str, Exercise]:
    known = list(dict.fromkeys(each.lesson for each in catalog.values() if each.lesson))
    prefixes = tuple(lesson.removesuffix(".ipynb").zfill(2) for lesson in lessons)
    for lesson, prefix in zip(lessons, prefixes):
        if not any(name.startswith(prefix) for name in known):
            raise ValueError(f"There is no lesson {lesson!r} with exercises; there are {', '.join(known)}.")
    return {
        name: each
        for name, each in catalog.items()
        if not lessons or not each.lesson or each.lesson.startswith(prefixes)
    }


def _job(student: Student, submission: Submission, file: File, catalog: Mapping[str, Exercise]) -> Job:
    try:
        parsed = notebook.parse(file.read())
    except ValueError as error:
        return Job(
            student, submission, file, notebook.exercises_in(file.name, None, catalog), [],
            f"{file.name} is unreadable: {error}.",
        )  # fmt: skip
    exercises = notebook.exercises_in(file.name, parsed, catalog)
    return Job(student, submission, file, exercises, notebook.cells_to_run(parsed, exercises))


async def _mark_all(work: list[Job], jobs: int, settings: Settings) -> None:
    turns = asyncio.Semaphore(jobs)
    with tqdm(total=len(work), unit="notebook", desc="Marking") as bar:

        async def in_turn(job: Job) -> tuple[dict[str, Mark], list[str]]:
            async with turns:
                result = await _mark(job, settings)
            bar.update()
            return result

        # Taken up in the order of the files, so that the outcome does not depend on which notebook finishes first.
        for job, (marks, remarks) in zip(work, await asyncio.gather(*map(in_turn, work))):
            job.student.remarks += [f"{job.file.name}: {remark}" for remark in remarks]
            for name, mark in marks.items():
                job.student.keep_better(name, mark)


async def _mark(job: Job, settings: Settings) -> tuple[dict[str, Mark], list[str]]:
    reason = cpp.why_unavailable()
    marks = {each.name: Mark("not checked", reason) for each in job.exercises if each.is_cpp and reason}
    names = [each.name for each in job.exercises if each.name not in marks]
    helpers = _helpers(job)
    if settings.exercise_file:  # the notebook imports it, and need not have been handed in with it
        helpers[Path(settings.exercise_file).name] = Path(settings.exercise_file).read_bytes()
    runner = Runner(job.cells, names, helpers, settings)
    try:
        if names:
            await runner.run()
    except Exception as error:  # whatever one notebook brings about, the others are still marked
        marks |= dict.fromkeys(names, Mark("error", f"The notebook could not be run: {type(error).__name__}: {error}"))
    return marks | runner.marks, runner.remarks()


def _helpers(job: Job) -> dict[str, bytes]:
    helpers = {}
    for file in job.submission.files:
        if file.has_suffix(*submissions.HELPERS) and file.parts[:-1] == job.file.parts[:-1]:
            try:
                helpers[file.name] = file.read()
            except ValueError as error:
                job.student.remarks.append(f"{file.name} is unreadable: {error}.")
    return helpers


def _note_unmarked(job: Job, names: list[str]) -> None:
    """An unreadable file that is named after no lesson may have been any of them."""
    if job.unreadable:
        job.student.remarks.append(job.unreadable)
        for name in [each.name for each in job.exercises] or names or [""]:
            job.student.marks.setdefault(name, Mark("unreadable", job.unreadable))
    elif not job.exercises:
        job.student.remarks.append(f"{job.file.name} has none of the exercises being marked.")


def _note_files(student: Student, submission: Submission, work: list[Job]) -> None:
    if not work and (others := [file.name for file in submission.files if file.name]):
        student.remarks.append(f"There is no notebook, only {listing(others[:5])}{' and more' if others[5:] else ''}.")
    counts = Counter(each.name for job in work if job.cells for each in job.exercises)
    if (copies := max(counts.values(), default=0)) > 1:
        student.remarks.append(f"{copies} notebooks have the same exercises, and the best marks count.")
