"""The speed of `ascendlab grade`, on solved copies of the Cos lesson."""

import csv
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ascendlab import workbook
from benchmarks.measure import Line, seconds


def _mark(root: Path, students: int, jobs: int) -> float:
    folder, out = root / f"{students} on {jobs}", root / "marks.csv"
    folder.mkdir()
    for student in range(students):
        (folder / f"student{student}.ipynb").write_bytes((root / "solved/04_cos.ipynb").read_bytes())
    command = [sys.executable, "-m", "ascendlab", "grade", str(folder), "--out", str(out), "--jobs", str(jobs)]
    elapsed = seconds(partial(subprocess.run, command, check=True, capture_output=True))
    rows = csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines())
    assert [row["status"] for row in rows] == ["passed"] * 2 * students
    return elapsed


def marking() -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as name:
        workbook.write(Path(name, "solved"), solved=True)
        few, many, alone = (_mark(Path(name), *each) for each in ((12, 2), (120, 2), (12, 1)))
    result = f"{many / few:.1f} times: {many:.0f} s against {few:.0f}"
    yield Line("Marking 120 submissions against 12, two jobs", result, "at most 11", many <= 11 * few)
    result = f"{few / alone:.2f} times: {few:.0f} s against {alone:.0f}"
    yield Line("Marking 12 with two jobs against one", result, "at most 0.6", few <= 0.6 * alone)
