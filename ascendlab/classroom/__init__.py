"""From a class's notebooks to marks and feedback. Marking runs the students' code, and is not a security sandbox."""

import os
from collections.abc import Sequence
from pathlib import Path


def grade(
    submissions: str | os.PathLike[str], out: str | os.PathLike[str], *, jobs: int = 2, timeout: float = 60,
    memory_mb: int = 2048, seed: int | None = None, lessons: Sequence[str] = (), exercise_file: Path | None = None,
    roster: str | os.PathLike[str] | None = None,
) -> str:  # fmt: skip
    """Write the marks to the CSV `out`, and the gradebook and the pages beside it. Returns the summary as text."""
    from ascendlab.classroom import marking  # not at the top: each student's kernel imports this package too

    own, listed = (Path(each) if each else None for each in (exercise_file, roster))
    return marking.grade(Path(submissions), Path(out), jobs, timeout, memory_mb, seed, lessons, own, listed)


def release(exercise_file: str | os.PathLike[str], out: str | os.PathLike[str]) -> str:
    """Write the students' notebook and checker into the folder `out`. Returns a report."""
    from ascendlab.classroom.assignment import Assignment

    return Assignment(Path(exercise_file)).release(Path(out))
