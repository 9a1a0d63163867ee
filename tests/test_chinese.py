"""The Chinese edition, as a learner and an instructor use it."""

import csv
import json
import pickle
import re
import subprocess
import sys

import nbformat
import numpy as np
import pytest
from helpers import needs_compiler
from matplotlib.text import Text
from test_homework import WEEK

import ascendlab as asc
from ascendlab import cli, cpp, exercises, kernels, plots, widgets, wording, workbook
from ascendlab.classroom import feedback
from ascendlab.exercises import record
from ascendlab.plots import fonts

HAN = re.compile("[\u4e00-\u9fff]")
FIRST = "01_one_tile.ipynb"


@pytest.fixture
def run(capsys):
    def run(*words, status=0):
        assert cli.main(list(map(str, words))) == status
        printed = capsys.readouterr()
        return printed.out + printed.err

    return run


@pytest.fixture
def book(tmp_path, run):
    run("init", tmp_path / "book", "--language", "zh")
    return tmp_path / "book"


def cells(path):
    nbformat.validate(notebook := nbformat.read(path, 4))
    return {cell.id: cell for cell in notebook.cells}


def answer(path, name):
    notebook = nbformat.read(path, 4)
    next(cell for cell in notebook.cells if cell.id == f"{name}-answer").source = exercises.catalog()[name].solution
    nbformat.write(notebook, path)


def test_only_the_prose_differs(book):
    for lesson in workbook.lessons():
        english, chinese = cells(lesson), cells(book / lesson.name)
        assert list(english) == list(chinese)
        for key, cell in chinese.items():
            if cell.cell_type == "code":
                assert cell.source == english[key].source and not cell.outputs
    assert "由 AI 模型翻译" in next(iter(cells(book / "00_start_here.ipynb").values())).source
    assert cells(book / FIRST)["copy16-task"].source.startswith("### 编写：")
    assert (book / "glossary.md").read_text(encoding="utf-8").startswith("# 术语表")


def test_a_chinese_workbook_needs_no_setting(book, run):
    (book / "notes").mkdir()
    code = "from ascendlab import wording; print(wording.language())"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=book / "notes", text=True) == "zh\n"
    assert "未作答" in run("status", book) and run("update", book) == "练习册已是最新版本。\n"
    before = (book / FIRST).read_bytes()
    answer(book / FIRST, "copy16")
    assert HAN.search(run("reset", 1, book)) and (book / FIRST).read_bytes() == before


def test_update_switches_the_language_and_keeps_the_answers(tmp_path, run):
    run("init", tmp_path)
    answer(tmp_path / FIRST, "copy16")
    record.store(tmp_path, {"copy16": "passed"})
    before = cells(tmp_path / FIRST)
    assert "update --language zh" in run("init", tmp_path, "--language", "zh", status=1)
    run("update", "--language", "zh", tmp_path)
    after = cells(tmp_path / FIRST)
    assert list(after) == list(before) and after["copy16-answer"] == before["copy16-answer"]
    assert HAN.search(after["copy16-task"].source) and not after["copy16-check"].outputs
    assert re.search(r"copy16 +通过", run("status", tmp_path))
    run("update", tmp_path, "--language=en")
    assert cells(tmp_path / FIRST) == before and wording.language_of(tmp_path) == "en"


def test_a_workbook_that_has_lost_its_hidden_file_stays_chinese(book, run):
    (book / wording.SETTINGS).unlink()
    assert run("update", book) == "练习册已是最新版本。\n" and wording.language_of(book) == "zh"


@pytest.mark.parametrize("text, cause", [("{", "is damaged"), ('{"version": 2, "language": "zh"}', "newer")])
def test_a_setting_that_cannot_be_read_is_named_and_can_be_written_again(book, run, monkeypatch, text, cause):
    (book / wording.SETTINGS).write_text(text)
    assert cause in run("status", book, status=1)
    run("update", book, "--language", "zh")
    assert json.loads((book / wording.SETTINGS).read_text()) == {"version": 1, "language": "zh"}


def test_an_unknown_language_writes_nothing(tmp_path, run):
    assert "no language 'fr'" in run("init", tmp_path / "book", "--language", "fr", status=1)
    assert not (tmp_path / "book").exists()


@pytest.mark.parametrize("words", [["--language", "zh", "book"], ["book", "--no-browser", "--language=zh"]])
def test_lab_takes_the_language_anywhere(tmp_path, run, monkeypatch, words):
    started = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli.os, "execv", lambda _, command: started.extend(command))
    monkeypatch.setattr(cli.subprocess, "call", lambda command: 0)
    run("lab", *words)
    assert wording.language_of(tmp_path / "book") == "zh" and not any("--language" in each for each in started)


def test_homework_that_is_released_in_chinese_needs_no_setting(tmp_path, run):
    (tmp_path / "week.py").write_text(WEEK)
    for language in wording.LANGUAGES:
        run("release", tmp_path / "week.py", "--out", tmp_path / language, "--language", language)
        assert wording.language_of(tmp_path / language) == language
    assert not (tmp_path / "en" / wording.SETTINGS).exists()


def test_both_editions_are_marked_alike(tmp_path, run):
    for language in wording.LANGUAGES:
        (path := tmp_path / "class" / language / FIRST).parent.mkdir(parents=True)
        path.write_bytes(workbook.handed_out(workbook.lessons()[1], language=language))
        answer(path, "copy16")
    run("grade", tmp_path / "class", "--out", tmp_path / "marks.csv", "--language", "zh", "--jobs", 1)
    with open(tmp_path / "marks.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert not HAN.search("".join(rows[0])) and {row["status"] for row in rows} == {"passed", "not attempted"}
    assert {'<html lang="zh-CN">' in page.read_text(encoding="utf-8") for page in tmp_path.rglob("*.html")} == {True}
    points = {(row["student"], row["exercise"]): float(row["points"]) for row in rows}
    assert points == {(each, name): got for each in ("en", "zh") for name, got in (("copy16", 10), ("scale_shift", 0))}


def test_feedback_is_in_chinese_and_points_at_the_line_while_statuses_stay_english(tmp_path, run):
    (path := tmp_path / "class" / "ana" / FIRST).parent.mkdir(parents=True)
    notebook = nbformat.reads(workbook.handed_out(workbook.lessons()[1], language="zh").decode(), 4)
    hasty = exercises.catalog()["copy16"].solution.replace("asc.pipe_barrier(asc.PipeID.PIPE_ALL)", "pass")
    next(cell for cell in notebook.cells if cell.id == "copy16-answer").source = hasty
    nbformat.write(notebook, path)
    summary = run("grade", tmp_path / "class", "--out", tmp_path / "marks.csv", "--language", "zh")
    assert "最常见的诊断：pipe-race (1)" in summary
    with open(tmp_path / "marks.csv", encoding="utf-8-sig", newline="") as file:
        assert [row["status"] for row in csv.DictReader(file)] == ["failed", "not attempted"]
    text = (page := tmp_path / "marks_feedback" / "ana.html").read_text(encoding="utf-8")
    assert "<td>未作答</td>" in text and "安全未通过" in text and re.search(r"单元格 \d+ 第 \d+ 行", text)
    assert re.search("<mark>.*data_copy", text)
    assert feedback.is_page(page) and not feedback.is_page(page.with_name("summary.html"))


def test_a_finding_is_plain_text_in_the_language_of_its_run():
    exercise = exercises.catalog()["copy16"]
    hasty = exercise.answer_from(exercise.solution.replace("asc.pipe_barrier(asc.PipeID.PIPE_ALL)", "pass"))
    with wording.speaking("zh"), asc.Device(strict=False):
        run = hasty[1](np.ones(16, np.float32), np.ones(16, np.float32))
        assert str(run).startswith("copy16 在 910B3 模型的 1 个核上运行：1 个错误")
    (finding,) = pickle.loads(pickle.dumps(run)).findings
    assert (finding.code, finding.severity) == ("pipe-race", "error")
    assert finding.message == "data_copy（MTE3）可能在 data_copy（MTE2）写完之前就读取 `space`"
    assert {type(text) for text in (finding.message, finding.hint, finding.detail)} == {str}


HASTY = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void hasty(GM_ADDR x) {
    TPipe pipe;
    TBuf<TPosition::VECCALC> space;
    GlobalTensor<float> xGm;
    xGm.SetGlobalBuffer((__gm__ float*)x, 16);
    pipe.InitBuffer(space, 64);
    LocalTensor<float> tile = space.Get<float>();
    DataCopy(tile, xGm, 16);
    Add(tile, tile, tile, 16);
}"""


@needs_compiler
def test_the_cpp_child_follows_the_language_and_keeps_its_spelling():
    kernel, found = cpp.load(HASTY).hasty, {}
    for language in wording.LANGUAGES:
        with wording.speaking(language), asc.Device(strict=False):
            found[language] = kernel[1](np.ones(16, np.float32)).findings[0]
    assert found["en"].message == "Add (V) may read `space` before DataCopy (MTE2) has written it"
    assert found["zh"].message == "Add（V）可能在 DataCopy（MTE2）写完之前就读取 `space`"
    assert (
        "HardEvent::MTE2_V 的 SetFlag 和 WaitFlag" in found["zh"].hint and "PipeBarrier<PIPE_ALL>()" in found["zh"].hint
    )


@pytest.mark.parametrize("font", [(), ("DejaVu Sans",)])
def test_pictures_have_chinese_labels_only_if_a_font_can_spell_them(monkeypatch, font):
    monkeypatch.setattr(fonts, "_chinese", lambda: font)
    with wording.speaking("zh"):
        run = kernels.cos.run(np.ones(4000, np.float32), cores=2)
        figures = [getattr(plots, name)(run) for name in plots.__all__]
        stills = [each.picture._still for each in (widgets.step(run), widgets.inspect(run))]
    drawn = [" ".join(text.get_text() for text in figure.findobj(Text)) for figure in figures]
    drawn += [str([(panel.title, panel.alert, panel.labels, panel.y_ticks) for panel in still]) for still in stills]
    assert any(map(HAN.search, drawn)) == bool(font)


def test_a_chinese_explorer_keeps_the_names_that_code_and_lessons_use(monkeypatch):
    monkeypatch.setattr(fonts, "_chinese", lambda: ("DejaVu Sans",))
    with wording.speaking("zh"):
        explorer = widgets.explore(kernels.add, n=100)
        explorer.view.value = "timeline"
        title = plots.timeline(explorer.run).axes[0].get_title("left")
    assert (explorer.controls["n"].description, explorer.view.label) == ("长度 length", "流水图 timeline")
    assert re.fullmatch("add，核 0：[^；]*瓶颈[^；]*", title)
