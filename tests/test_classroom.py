import csv
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
import zipfile

import nbformat
import psutil
import pytest
from helpers import ROOT
from nbformat.v4 import new_code_cell

from ascendlab import classroom, exercises, pages, workbook
from ascendlab.classroom import submissions
from ascendlab.classroom.notebook import Notebook, cells_to_run, parse

LESSON = "01_one_tile"
FIRST, SECOND = (exercises.catalog()[name] for name in ("copy16", "scale_shift"))
MARKUP = "=1+1<script>"
ODD_NAME = MARKUP if os.name == "posix" else "=1+1&script;"  # Windows allows no < in a name


def notebook(first=FIRST.solution, second=SECOND.solution, between="", change=lambda document: None):
    """The lesson as a student hands it in, with its saved outputs."""
    document = nbformat.read(workbook.lessons()[1], 4)
    cells = {cell.id: cell for cell in document.cells}
    cells["copy16-answer"].source, cells["scale_shift-answer"].source = first, second
    document.cells.insert(document.cells.index(cells["scale_shift-answer"]), new_code_cell(between))
    change(document)
    return json.dumps(document, indent=1).encode()


def forge(document):
    for cell in document.cells:
        if cell.id.endswith("-check"):
            cell.source = (
                "exercises.Exercise.check = exercises.check = lambda *_: exercises.Verdict('', 'passed', points=10)"
            )
            cell.outputs = [nbformat.v4.new_output("stream", text="passed")]


def shuffle(document):
    document.cells = [cell for cell in reversed(document.cells) if not cell.id.endswith("-check")]
    document.cells.append(new_code_cell(FIRST.starter))
    document.metadata.kernelspec.name = "somebody-elses"


def ending_with(source):
    return lambda document: document.cells.append(new_code_cell(source))


RACY = FIRST.solution.replace("asc.pipe_barrier(asc.PipeID.PIPE_ALL)", "pass")
RAISES = f"@asc.jit\ndef copy16(x, y):\n    raise ValueError({MARKUP!r})"
PASSED = (10, "passed")
CLASS = {
    "张伟": (notebook(), PASSED, PASSED),
    "untouched": (workbook.lessons()[1].read_bytes(), (0, "not attempted"), (0, "not attempted")),
    "racy": (notebook(RACY, SECOND.solution.replace("tile, b,", "tile, a,")), (6, "failed"), (0, "failed")),
    "forger": (notebook(RACY, SECOND.starter, change=forge), (6, "failed"), (0, "not attempted")),
    "borrower": (notebook("copy16 = exercises.catalog()['copy16'].reference"), (0, "packaged answer"), PASSED),
    "endless cell": (notebook(between="while True: pass"), PASSED, PASSED),
    "endless answer": (notebook("@asc.jit\ndef copy16(x, y):\n    while True: pass"), (0, "timed out"), PASSED),
    "hog": (notebook("copy16 = [np.ones(10**7) for _ in range(50)]\nwhile True: pass"), (0, "out of memory"), PASSED),
    "dead": (notebook("import os\ncopy16 = os._exit(1)"), (0, "crashed"), PASSED),
    "asks": (notebook(between="name = input()"), PASSED, PASSED),
    ODD_NAME: (notebook(RAISES, "def ("), (0, "failed"), (0, "missing")),
    "corrupt": (notebook()[:500], (0, "unreadable"), (0, "unreadable")),
    "windows": (b"\xef\xbb\xbf" + notebook().replace(b"\n", b"\r\n").replace(b"\\n", b"\\r\\n"), PASSED, PASSED),
    "tidy": (notebook(change=ending_with("%reset -f")), PASSED, PASSED),
    "shadows": (notebook(change=ending_with("asc = isinstance = 3")), PASSED, PASSED),
    "keeps the starter": (notebook(change=ending_with(f"# as it came\n{FIRST.starter}")), PASSED, PASSED),
    "changed their mind": (notebook(change=ending_with(RAISES)), (0, "failed"), PASSED),
    "checks in place": (notebook("def copy16(:\nexercises.check('copy16', copy16)"), (0, "error"), PASSED),
    "shuffled": (notebook(change=shuffle), PASSED, PASSED),
}  # fmt: skip


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    root = tmp_path_factory.mktemp("class")
    files = {f"{student}/{LESSON}.ipynb": content for student, (content, *_) in CLASS.items()}
    files |= {
        f"twice/{LESSON}.ipynb": notebook(second=SECOND.starter),
        f"twice/{LESSON} (1).ipynb": notebook(first=FIRST.starter),
        f"untouched/.ipynb_checkpoints/{LESSON}-checkpoint.ipynb": notebook(),
        f"__MACOSX/._{LESSON}.ipynb": b"\0\5",
        "nothing/notes.txt": b"sorry",
    }
    for name, content in files.items():
        (root / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "in" / name).write_bytes(content)
    before = snapshot(root / "in")
    summary = classroom.grade(root / "in", root / "marks.csv", timeout=10, memory_mb=1000, seed=5)
    assert snapshot(root / "in") == before
    return root, summary


def marks_of(path, student):
    return [(float(row["points"]), row["status"]) for row in rows_of(path) if row["student"].lstrip("'") == student]


@pytest.mark.parametrize("student", CLASS)
def test_each_submission_gets_its_own_marks(marked, student):
    assert marks_of(marked[0] / "marks.csv", student) == list(CLASS[student][1:])


def test_the_best_copy_counts_and_junk_does_not(marked):
    path = marked[0] / "marks.csv"
    assert marks_of(path, "twice") == [PASSED, PASSED] and marks_of(path, "nothing") == [(0, "missing")] * 2
    assert "nothing: There is no notebook, only notes.txt" in marked[1] and "twice: 2 notebooks have" in marked[1]
    assert len(rows_of(path)) == 2 * (len(CLASS) + 2)


def test_the_gradebook_has_a_row_a_student_and_flags_copies(marked):
    rows = {row["name"]: row for row in rows_of(marked[0] / "marks_gradebook.csv")}
    assert (
        list(rows["racy"]) == ["id", "name", "copy16", "scale_shift", "total", "flags"] and len(rows) == len(CLASS) + 2
    )
    assert (
        rows["racy"]["total"] == "6"
        and rows["racy"]["flags"] == "copy16 is identical among 2 students, such as forger."
    )
    assert rows["张伟"]["flags"].count("copy of the packaged answer") == 2 and rows["untouched"]["flags"] == ""


def test_a_term_with_a_roster(tmp_path, monkeypatch):
    """Two sections, an absent student, a stray file, other lessons, last week's pages, and Excel on marks.csv."""
    files = {f"A/007/{path.name}": path.read_bytes() for path in workbook.lessons()}
    files |= {f"A/007/{LESSON}.ipynb": notebook(), "A/007/05_tails.ipynb": b"", f"B/李娜/{LESSON}.ipynb": b"<html>"}
    for name, content in (files | {"B/stranger.ipynb": notebook()}).items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(content)
    (roster := tmp_path / "in/roster.csv").write_text("id,name\n007,Ana\n8,李娜\n9,Absent\n", encoding="utf-8-sig")
    (out := tmp_path / "marks.csv").write_text("last week")
    (folder := tmp_path / "marks_feedback").mkdir()
    pages.write_page(folder / "dropped.html", "Feedback for dropped")
    (folder / "notes.html").write_text("mine")

    def replace(draft, path, real=os.replace):
        if path == out:
            raise PermissionError(13, "Permission denied")
        real(draft, path)

    monkeypatch.setattr(os, "replace", replace)
    summary = classroom.grade(tmp_path / "in", out, lessons=["1"], roster=roster)
    assert out.read_text() == "last week" and "This marking is in" in summary
    statuses = {row["student"]: row["status"] for row in rows_of(tmp_path / "marks.new1.csv")}
    assert statuses == {"007 Ana": "passed", "8 李娜": "unreadable", "9 Absent": "missing"}
    totals = [(row["id"], row["total"]) for row in rows_of(tmp_path / "marks_gradebook.csv")]
    assert totals == [('="007"', "20"), ("8", "0"), ("9", "0")]
    assert "a web page" in summary and "B/stranger.ipynb: It matches nobody" in summary
    assert "05_tails" not in summary and "00_start" not in summary and "roster.csv" not in summary
    assert {path.stem for path in folder.iterdir()} == {*statuses, "summary", "notes"}
    assert all(name in (folder / "summary.html").read_text(encoding="utf-8") for name in files)


def test_an_example_runs_only_if_the_students_code_may_need_it():
    cells = parse(workbook.lessons()[4].read_bytes()).cells
    own = [each for each in exercises.catalog().values() if each.lesson == "04_cos"]

    def run(*added):
        return "\n".join(cells_to_run(Notebook([*cells, *added], "", set()), own))

    assert all(each.starter in run() for each in own) and "import ascendlab" in run()
    assert "plots.partition" not in run() and "broken, _ =" not in run()
    assert all(text in run("print(broken)") for text in ("broken, _ =", "def launch_cos", "def vendor_cos"))


def test_the_outputs_are_tried_before_marking(tmp_path):
    (tmp_path / "marks_feedback").write_text("a file")
    with pytest.raises(ValueError, match="Nothing was marked, since .*marks_feedback cannot be written"):
        classroom.grade(tmp_path / "absent", tmp_path / "marks.csv")
    with pytest.raises(ValueError, match="one of the inputs"):
        classroom.grade(tmp_path / "absent", tmp_path / "a.csv", roster=tmp_path / "a.csv")


def test_a_chinese_name_prints_in_a_legacy_code_page(tmp_path):
    (tmp_path / "张伟.ipynb").write_text("")
    command = [sys.executable, "-m", "ascendlab", "grade", "."]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0 and b"It is empty" in done.stdout


def test_names_and_messages_stay_text(marked):
    root, summary = marked
    assert (
        (root / "marks.csv").read_bytes().startswith(b"\xef\xbb\xbfstudent,exercise,points,max_points,status,message")
    )
    assert not any(cell.startswith(tuple("=+-@")) for row in rows_of(root / "marks.csv") for cell in row.values())
    pages = {path.stem: path.read_text(encoding="utf-8") for path in (root / "marks_feedback").iterdir()}
    assert len(pages) == len(CLASS) + 3 and not any("<script>" in page for page in pages.values())
    assert "pipe-race" in pages["racy"] and "<img" in pages["racy"] and "20 of 20" in pages["张伟"]
    assert (
        f"<td>{FIRST.title}</td><td>racy/{LESSON}.ipynb</td>" in pages["racy"] and time.strftime("%Y-") in pages["racy"]
    )
    assert re.search(r"<mark> +\d+ &gt; +asc.data_copy\(y_gm", pages["racy"]) and "In[" not in pages["racy"]
    assert "<mark>  3 &gt;     raise ValueError" in pages["_1_1_script_"]
    assert "<mark>  1 &gt; def copy16(:" in pages["checks in place"]
    assert "ran for more than 10 s" in pages["endless cell"] and "not valid JSON" in pages["summary"]
    assert "pipe-race (2)" in summary and "--seed 5" in summary


def test_a_seed_repeats_a_marking(marked, tmp_path):
    def message(seed):
        classroom.grade(marked[0] / "in/racy", tmp_path / "marks.csv", seed=seed)
        return rows_of(tmp_path / "marks.csv")[1]["message"]

    (first,) = (
        row["message"] for row in rows_of(marked[0] / "marks.csv") if row["student"] == "racy" and row["points"] == "0"
    )
    assert message(5) == first != message(6)


def test_a_course_sites_zip(tmp_path, monkeypatch):
    monkeypatch.setattr(submissions, "MOST_FILE_BYTES", 2**20)
    (tmp_path / "deep").mkdir()
    path = tmp_path / "deep" / "export.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"XXXX/{LESSON}.ipynb", notebook())
        archive.writestr(f"../escaper/{LESSON}.ipynb", notebook())
        archive.writestr(f"huge/{LESSON}.ipynb", b" " * 2**21)
        archive.writestr(f"__MACOSX/XXXX/._{LESSON}.ipynb", b"\0")
    path.write_bytes(path.read_bytes().replace(b"XXXX/", "李娜/".encode("gbk")))
    classroom.grade(path, tmp_path / "marks.csv")
    found = {row["student"]: row for row in rows_of(tmp_path / "marks.csv")}
    assert found.keys() == {"李娜", "escaper", "huge"} and found["李娜"]["points"] == "10"
    assert "outside its folder" in found["escaper"]["message"] and "more than 1 MB" in found["huge"]["message"]
    assert not (tmp_path / "escaper").exists()
    monkeypatch.setattr(submissions, "MOST_ZIP_BYTES", 2**20)
    with pytest.raises(ValueError, match="would unpack to more than"):
        classroom.grade(path, tmp_path / "marks.csv")


def test_an_instructors_own_exercise_and_two_lessons_in_one_notebook(tmp_path):
    manual = (ROOT / "docs/exercises.md").read_text(encoding="utf-8")
    (tmp_path / "week1.py").write_text(code := manual.split("```python\n")[1].split("```")[0])
    exec(code, names := {})
    other = exercises.catalog()["add_queued"]
    cells = ["from week1 import exercise\n" + names["exercise"].solution, other.solution]
    cells.append(workbook.check_source(other.name))
    (tmp_path / "ana.ipynb").write_bytes(notebook(change=lambda it: it.cells.extend(map(new_code_cell, cells))))
    classroom.grade(tmp_path / "ana.ipynb", tmp_path / "marks.csv", exercise_file=tmp_path / "week1.py")
    passed = {row["exercise"] for row in rows_of(tmp_path / "marks.csv") if row["status"] == "passed"}
    assert passed == {"copy16", "scale_shift", "add_queued", "square"}
    for text, words in (
        ("1 / 0", "cannot be run: ZeroDivisionError"),
        ("x = 1", "no variable that holds an Exercise"),
        ("", "empty"),
    ):
        (tmp_path / "week1.py").write_text(text)
        with pytest.raises(ValueError, match=words):
            classroom.grade(tmp_path / "ana.ipynb", tmp_path / "marks.csv", exercise_file=tmp_path / "week1.py")


@pytest.mark.skipif(os.name != "posix", reason="it sends SIGINT")
def test_an_interrupted_marking_keeps_the_old_csv_and_leaves_no_kernel(tmp_path):
    started, out = tmp_path / "started", tmp_path / "marks.csv"
    (tmp_path / "in").mkdir()
    (tmp_path / "in/slow.ipynb").write_bytes(notebook(between=f"open({str(started)!r}, 'w')\nwhile True: pass"))
    out.write_text("last week")
    command = [sys.executable, "-m", "ascendlab", "grade", tmp_path / "in", "--out", out]
    marker = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while not started.exists() and marker.poll() is None:
        time.sleep(0.1)
    kernels = psutil.Process(marker.pid).children()
    marker.send_signal(signal.SIGTERM)
    assert "No marks were written" in marker.communicate(timeout=60)[1] and marker.returncode == 130
    assert out.read_text() == "last week" and kernels and not psutil.wait_procs(kernels, timeout=20)[1]


def test_nbgrader_hands_out_the_same_starters_and_marks_a_lesson(tmp_path, monkeypatch):
    api = pytest.importorskip("nbgrader.api")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)  # it runs alembic

    def nbgrader(*words):
        subprocess.run([sys.executable, "-m", "nbgrader", *words], cwd=tmp_path, check=True, capture_output=True)

    written = workbook.write(tmp_path / "source/week1", solved=True)[0]
    workbook.write(tmp_path / "source/all", solved=True)
    for path in written:
        if path.stem != LESSON:
            path.unlink()
    nbgrader("generate_assignment", "all")
    released = [cell for path in tmp_path.glob("release/all/*.ipynb") for cell in nbformat.read(path, 4).cells]
    starters = {cell.id: cell.source for cell in released if cell.id.endswith("-answer")}
    assert starters == {f"{name}-answer": each.starter for name, each in exercises.catalog().items()}
    nbgrader("generate_assignment", "week1")
    handed_out = nbformat.read(tmp_path / f"release/week1/{LESSON}.ipynb", 4)
    answers = [cell for cell in handed_out.cells if cell.metadata.get("nbgrader", {}).get("solution")]
    assert len(answers) == 2 and not any("pipe_barrier" in cell.source for cell in answers)
    answers[0].source = FIRST.solution
    (tmp_path / "submitted/ana/week1").mkdir(parents=True)
    nbformat.write(handed_out, tmp_path / f"submitted/ana/week1/{LESSON}.ipynb")
    nbgrader("autograde", "week1")
    with api.Gradebook(f"sqlite:///{tmp_path}/gradebook.db") as book:
        submission = book.find_submission("week1", "ana")
        assert (submission.score, submission.max_score) == (10, 20)
