"""A learner's workbook through a term: status, reset and update."""

import copy
import errno
import io
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import nbformat
import pytest
from helpers import ROOT
from nbformat.v4 import new_code_cell, new_markdown_cell

from ascendlab import cli, exercises, workbook
from ascendlab.exercises import record

COS = "04_cos.ipynb"


@pytest.fixture
def run(capsys):
    def run(*words, status=0):
        assert cli.main(list(map(str, words))) == status
        printed = capsys.readouterr()
        return printed.out + printed.err

    return run


@pytest.fixture
def book(tmp_path, monkeypatch):
    workbook.write(tmp_path / "book")
    monkeypatch.chdir(tmp_path / "book")
    return tmp_path / "book"


def edit(path, change):
    notebook = nbformat.read(path, 4)
    change(notebook.cells, {cell.id: cell for cell in notebook.cells})
    nbformat.write(notebook, path)


def sources(path):
    nbformat.validate(notebook := nbformat.read(path, 4))
    return [cell.source for cell in notebook.cells]


def test_verdicts_outlive_the_kernel(book, run):
    exercises.check("copy16", exercises.catalog()["copy16"].reference), exercises.check("cos_on_cores", None)
    code = "from ascendlab import exercises; print(exercises.progress('01_one_tile'), exercises.progress())"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "1 of 2 passed" in printed and f"1 of {len(exercises.catalog())} passed" in printed
    assert "`cos_on_cores` failed" in printed
    verdicts = dict(line.split(maxsplit=2)[1:] for line in run("status").splitlines()[:-1])
    assert verdicts == dict.fromkeys(exercises.catalog(), "not attempted") | {
        "copy16": "passed",
        "cos_on_cores": "failed",
    }


@pytest.mark.parametrize("text, cause", [("{", "is damaged"), ("[]", "is damaged"), ('{"version": 2}', "newer")])
def test_a_record_that_cannot_be_read_is_left_alone(book, run, text, cause):
    (book / record.FILE).write_text(text)
    with pytest.warns(UserWarning, match=cause):
        assert exercises.check("copy16", exercises.catalog()["copy16"].reference).passed
    assert cause in run("status", book, status=1) and (book / record.FILE).read_text() == text


def test_reset_keeps_each_old_file_and_forgets_the_lessons_verdicts(book, run):
    fresh = (book / COS).read_bytes()
    record.store(book, {"copy16": "passed", "cos_on_cores": "passed"})
    for text, name in (("first", "4"), ("second", COS)):
        (book / COS).write_text(text)
        run("reset", name, book)
    assert [path.read_bytes() for path in sorted(book.glob("04_*"))] == [fresh, b"first", b"second"]
    assert record.load(book) == {"copy16": "passed"}
    assert "no lesson 'cos'" in run("reset", "cos", status=1) and "no workbook" in run("reset", "4", "absent", status=1)


def test_a_failed_init_leaves_no_cut_notebook(tmp_path, run, monkeypatch):
    def write_bytes(path, content, real=Path.write_bytes):
        if b'"lesson": "04_cos"' not in content:
            return real(path, content)
        real(path, content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    assert "No space left" in run("init", tmp_path, status=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == [path.name for path in workbook.lessons()[:4]]


def test_update_merges_by_cell(book, run, tmp_path, monkeypatch):
    def learn(cells, by_id):
        by_id["cos_on_cores-answer"].source = "my answer"
        by_id["cell-3"].source, by_id["cell-5"].source = "my experiment", "my change"
        by_id["cell-7"].id = "pasted"
        cells.insert(cells.index(by_id["cell-4"]) + 1, new_markdown_cell("my note"))
        cells.append(copy.deepcopy(by_id["cell-1"]) | {"id": "last", "source": "my end"})
        cells[-1] = nbformat.from_dict(cells[-1])
        cells.remove(by_id["cell-6"])

    def correct(cells, by_id):
        for key in ("cos_on_cores-answer", "missed_outputs-answer", "cell-2", "cell-5", "cell-7"):
            by_id[key].source = f"new {key}"
        cells.insert(1, new_code_cell("new cell"))
        cells.remove(by_id["cell-4"])

    edit(book / COS, learn)
    assert "out of date" not in run("init", book) and "up to date" in run("update")
    later = shutil.copytree(workbook.lessons()[0].parent, tmp_path / "later")
    edit(later / COS, correct)
    shutil.copy(later / COS, later / "99_new.ipynb")
    monkeypatch.setattr(workbook, "lessons", lambda: sorted(later.glob("*.ipynb")))
    before, report = (book / COS).read_bytes(), run("update")
    cells = sources(book / COS)
    assert [cells[1], *cells[3:9]] == [
        "new cell", "new cell-2", "my experiment", "my note", "my change", "new cell-5", "new cell-7",
    ]  # fmt: skip
    assert {"my answer", "new missed_outputs-answer"} <= set(cells) and "new cos_on_cores-answer" not in cells
    assert cells[-1] == "my end" and (book / "04_cos.old1.ipynb").read_bytes() == before
    assert "starter of cos_on_cores has changed" in report and "Added 99_new.ipynb" in report
    assert report.count("Updated") == 1 and "up to date" in run("update")


def test_update_names_a_lesson_that_it_cannot_read_and_goes_on(book, run):
    (book / COS).write_text('{"cells": [')
    (book / "05_tails.ipynb").unlink()
    report = run("update", status=1)
    assert "cut short" in report and "Added 05_tails" in report and (book / COS).read_text() == '{"cells": ['
    assert "ascendlab reset 04_cos" in run("init", book)


def test_update_on_a_workbook_that_the_first_release_wrote(tmp_path, run):
    archive = (
        subprocess.run(["git", "archive", "bc2c5b9"], cwd=ROOT, capture_output=True) if shutil.which("git") else None
    )
    if not archive or archive.returncode:
        pytest.skip("the first release is not in this checkout's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(tmp_path / "release", filter="data")
    subprocess.run(
        [sys.executable, "-m", "ascendlab", "init", book := tmp_path / "book"], cwd=tmp_path / "release", check=True
    )
    assert "edition" not in json.loads((book / COS).read_bytes())["metadata"]["ascendlab"]

    def learn(cells, by_id):
        by_id["rectify-answer"].source = "my answer"
        cells.insert(5, new_code_cell("my cell"))

    edit(mine := book / "08_sscal.ipynb", learn)
    assert "08_sscal" in run("init", book).partition("out of date")[2]
    run("update", book)
    for lesson in workbook.lessons():
        expected = sources(lesson)
        if lesson.name == mine.name:
            expected[expected.index(exercises.catalog()["rectify"].starter)] = "my answer"
            expected.insert(expected.index(sources(mine)[sources(mine).index("my cell") - 1]) + 1, "my cell")
        assert sources(book / lesson.name) == expected
    assert "out of date" not in run("init", book)
