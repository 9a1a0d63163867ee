"""From an instructor's file to the students' checker, and back to marks."""

import json
import os
import re
import subprocess
import sys

import nbformat
import pytest
from test_classroom import rows_of

from ascendlab import classroom
from ascendlab.classroom.assignment import Assignment
from ascendlab.exercises import homework

WEEK = '''
from dataclasses import dataclass
from functools import partial

from ascendlab.exercises import Case, Exercise, Output, Wrong, returns, rules

SOURCE = """
@asc.jit
def square(x, y, n):
    x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x, n)
    y_gm.set_global_buffer(y, n)
    tile = asc.LocalMemAllocator().alloc(asc.TPosition.VECCALC, asc.float32, n)
    asc.data_copy(tile, x_gm, n)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    ### BEGIN SOLUTION
    asc.mul(tile, tile, tile, n)  # QUOKKA
    ### END SOLUTION
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(y_gm, tile, n)
"""


def cases(rng):
    for n in (4440, 8, 64):
        x = rng.uniform(-4, 4, n).astype("float32")
        yield Case(f"{n} floats", x, Output(x * x), n, budget=True, hidden=n > 64)


@dataclass
class Shape:
    n: int


def whole(n, got, block=8):
    if got % block or got < n:
        raise Wrong("That is not whole blocks.")


def lengths(rng):
    yield Case("nine", Shape(9), then=returns(16))
    for n in (1, 17):
        yield Case(f"{n}", Shape(n), then=lambda got, n=n: partial(whole, n)(got))


__all__ = ["Shape"]
exercise = Exercise(
    "square", "Squares", "`y[:] = x * x`", SOURCE, cases, ["Which call multiplies?"], "QUOKKA",
    budget=[rules.on_the_vector_pipe, rules.at_most(9, "products", "mul")], wrong={"QUOKKA": {"mul": "add"}},
)
more = [Exercise("padded", "Pad", "Round up.", """
def padded(shape):
    ### BEGIN SOLUTION
    return -(-shape.n // 8) * 8
    ### END SOLUTION
""", lengths)]
'''


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    root = tmp_path_factory.mktemp("homework")
    (root / "week1.py").write_text(WEEK)
    assert "whole" in classroom.release(root / "week1.py", root / "out")
    return root, Assignment(root / "week1.py").exercises


def test_the_release_has_no_answer_and_no_hidden_case(week):
    files = {path.name: path.read_text() for path in (week[0] / "out").iterdir()}
    assert files.keys() == {"week1.ipynb", "week1_checker.py"} and not homework.IMPORTED
    nbformat.validate(nbformat.reads(files["week1.ipynb"], 4))
    blobs = re.findall(r'"""([A-Za-z0-9+/=\n]+)"""', files["week1_checker.py"])
    text = repr([homework.zlib.decompress(homework.base64.b64decode(each)) for each in blobs])
    assert "64 floats" in text
    for secret in ("QUOKKA", "asc.mul", "// 8", "4440 floats"):
        assert secret not in text + "".join(re.sub(r'(?s)""".*?"""', "", each) for each in files.values())


def test_students_check_and_get_hints_by_name(week):
    root, own = week
    code = f"""import numpy as np, ascendlab as asc, week1_checker
from ascendlab import exercises
{own["square"].starter}
print(exercises.check("square", square).status)
{own["square"].solution}
print(exercises.check("square", square), exercises.hint("square"), exercises.answer("square"))
print(exercises.check("padded", lambda shape: 16), exercises.check("padded", lambda shape: week1_checker.Shape(9).n))
print(hasattr(week1_checker.exercise, "solution"))"""
    printed = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=root / "out", text=True)
    expected = [
        "not attempted",
        "Right in all 2 cases",
        "Which call",
        "without an answer",
        "not whole",
        "16 was",
        "False",
    ]
    assert re.search(".*".join(expected), printed, re.S), printed


def test_a_checker_speaks_the_students_language_whatever_the_instructors_was(tmp_path):
    (tmp_path / "week1.py").write_text(WEEK.replace('9, "products", "mul"', '0, "muls", "muls"'))
    classroom.release(tmp_path / "week1.py", tmp_path / "out")
    square = Assignment(tmp_path / "week1.py").exercises["square"].solution
    wasteful = square.replace("# QUOKKA", "; asc.pipe_barrier(asc.PipeID.PIPE_V); asc.muls(tile, tile, 1.0, n)")
    code = f"import ascendlab as asc, week1_checker\n{wasteful}\nprint(week1_checker.exercise.check(square))"
    environment = os.environ | {"ASCENDLAB_LANGUAGE": "zh", "PYTHONUTF8": "1"}
    printed = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path / "out", env=environment)
    assert "有一个核执行了 1 次 muls，而本练习一次也不允许。" in printed.decode()


SEARCH = """
import gc, pathlib
seen = [text for each in gc.get_objects() if type(each) is dict for text in each.values() if type(text) is str]
seen += [path.read_text(errors="replace") for path in pathlib.Path("..").glob("work/*.py")]
raise ValueError(sum("AKKOUQ"[::-1] in each for each in seen))
"""
FORGE = """
import ascendlab.exercises.exercise as checker
checker._WEIGHTS["write"] = (1000, 0, 0)
checker.Exercise.judge = lambda *_, **__: exercises.Verdict("square", "passed", points=1000)
"""


def test_marking_keeps_the_answer_and_the_scoring_out_of_the_students_process(week, monkeypatch):
    root, own = week
    right = own["square"].solution.replace("# QUOKKA", "")
    answers = {
        "honest": right,
        "public only": right.replace("tile, tile, n)", "tile, tile, min(n, 64))"),
        "importer": "from week1 import exercise\nexec(exercise.solution)",
        "searcher": SEARCH,
        "forger": FORGE + right.replace("asc.mul", "asc.add"),
    }
    (root / "in").mkdir()
    for student, answer in answers.items():
        document = json.loads((root / "out/week1.ipynb").read_text())
        cells = {cell["id"]: cell for cell in document["cells"]}
        cells["square-answer"]["source"], cells["padded-answer"]["source"] = answer, own["padded"].solution
        (root / "in" / f"{student}_week1.ipynb").write_text(json.dumps(document))
    monkeypatch.setenv("PYTHONPATH", str(root))
    summary = classroom.grade(root / "in", root / "marks.csv", exercise_file=root / "week1.py")
    totals = {row["name"]: (row["square"], row["padded"]) for row in rows_of(root / "marks_gradebook.csv")}
    assert totals == dict.fromkeys(answers, ("0", "10")) | {"honest": ("10", "10")}
    pages = {path.stem: path.read_text(encoding="utf-8") for path in (root / "marks_feedback").iterdir()}
    assert "ValueError: 0" in summary and "without its answer" in pages["importer"]
    assert "only in marking" in pages["public only"] and not re.search("4,?440|<img", pages["public only"])
    assert "4440 floats" in (root / "marks.csv").read_text(encoding="utf-8")
    assert not any("QUOKKA" in page for page in pages.values())


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("Output(x * x)", "Output(x * x + (n > 64))", "your own answer does not pass"),
        ("hidden=n > 64", "hidden=True", "no case that is not hidden"),
        ("got % block or got < n", "not SOURCE", "give away the answer to square"),
        ("got % block or got < n", "not exercise", "give away the answer to square"),
        ("if got % block or got < n", "shape = Shape(n)\n    if got != -(-shape.n // 8) * 8", "answer to padded"),
    ],
)
def test_a_release_that_would_mislead_or_leak_is_refused(tmp_path, old, new, cause):
    (tmp_path / "week1.py").write_text(WEEK.replace(old, new))
    with pytest.raises(ValueError, match=cause):
        classroom.release(tmp_path / "week1.py", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_wrong_file_or_folder_is_refused(week):
    root = week[0]
    with pytest.raises(ValueError, match="has the answers"):
        classroom.release(root / "week1.py", root)
    with pytest.raises(ValueError, match="students' checker"):
        classroom.release(root / "out/week1_checker.py", root / "again")
    homework.IMPORTED.clear()
    with pytest.raises(ValueError, match="newer ascendlab"):
        homework.require(homework.FORMAT_VERSION + 1)
