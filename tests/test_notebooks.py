"""`make test` also runs the notebooks under strict nbval, which holds the outputs read here to be the true ones."""

import copy
import json
import re
import subprocess
import sys
from itertools import pairwise

import nbformat
import pytest
from helpers import needs_compiler

from ascendlab import cpp, exercises, workbook

LESSONS = {path.stem: nbformat.read(path, 4) for path in workbook.lessons()}
IN_CPP = ["13_ascend_c", "19_to_a_chip"]
each_lesson = pytest.mark.parametrize("name", LESSONS)


def text_of(cell):
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", "") for output in cell.outputs)


def test_the_course_has_its_lessons_and_links_to_each():
    assert [int(name[:2]) for name in LESSONS] == list(range(max(len(LESSONS), 20)))
    start = "".join(cell.source for cell in LESSONS["00_start_here"].cells)
    assert set(re.findall(r"\((\w+)\.ipynb\)", start)) == set(LESSONS) - {"00_start_here"}
    for name, following in pairwise(LESSONS):
        assert f"({following}.ipynb)" in LESSONS[name].cells[-1].source


@each_lesson
def test_exercise_cells_have_not_drifted_from_their_sources(name):
    cells = {cell.id: cell.source for cell in LESSONS[name].cells}
    own = [each for each in exercises.catalog().values() if each.lesson == name]
    expected = {key: cell.source for each in own for key, cell in workbook.exercise_cells(each).items()}
    assert {key: source for key, source in cells.items() if key.endswith(("-task", "-answer", "-check"))} == expected
    for each in own:
        assert sum(f" {each.name}(" in source for key, source in cells.items() if "-task" not in key) == 1


@each_lesson
def test_outputs_are_clean_and_small(name):
    notebook = LESSONS[name]
    nbformat.validate(notebook)
    saved = json.dumps(notebook)
    assert len(saved) < 500_000 and "vnd.jupyter.widget" not in saved
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        assert cell.execution_count
        assert not any(output.output_type == "error" or output.get("name") == "stderr" for output in cell.outputs)
        assert not re.search(r"µs|(^|\s)/\w+/|ipykernel|site-packages|0x[0-9a-f]{6}", text_of(cell))
        if "widgets." in cell.source:
            assert "image/png" in cell.outputs[-1].data
        if cell.id.endswith("-check"):
            assert ": not attempted" in text_of(cell)


@each_lesson
def test_each_deliberate_break_gives_the_finding_that_its_text_promises(name):
    cells = LESSONS[name].cells
    breaks = {place: cell.metadata.ascendlab.shows for place, cell in enumerate(cells) if "ascendlab" in cell.metadata}
    assert breaks
    for place, code in breaks.items():
        assert f"[{code}]" in text_of(cells[place])
        assert any(f"`{code}`" in cell.source for cell in cells[place + 1 : place + 3])
    for place, cell in enumerate(cells):
        if cell.cell_type == "code" and place not in breaks and not cell.id.endswith("-check"):
            assert not re.search(r"(error|warning)\[", text_of(cell))


@each_lesson
def test_each_plot_is_followed_by_words(name):
    cells = LESSONS[name].cells
    for cell, following in zip(cells, cells[1:]):
        if cell.cell_type == "code" and "plots." in cell.source:
            assert following.cell_type == "markdown" and not following.source.startswith("#")


def test_the_solved_workbook_passes_every_check(tmp_path):
    """In Chinese, so that nbval runs each edition once. Their code cells are the same."""
    written, _ = workbook.write(tmp_path, solved=True, language="zh")
    solved = [path for path in written if not (path.stem in IN_CPP and cpp.why_unavailable())]
    asserted = sum(path.read_text(encoding="utf-8").count("assert verdict.passed") for path in written)
    assert asserted == len(exercises.catalog())
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env", *solved]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]


AROUND_A_FRAGMENT = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void fragment(GM_ADDR x, uint32_t n, uint32_t start, uint32_t count) {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> inbox;
    TBuf<TPosition::VECCALC> space;
    GlobalTensor<float> xGm, yGm;
    LocalTensor<float> tile, result, work;
    {
%s
    }
}"""


@needs_compiler
@pytest.mark.parametrize("name", [*list(LESSONS)[1:13], *list(LESSONS)[14:19]])
def test_the_cpp_in_a_lesson_compiles(name):
    text = "\n".join(cell.source for cell in LESSONS[name].cells)
    (code,) = re.findall(r"```cpp\n(.*?)```", text, re.S)
    assert len(list(cpp.load(code if "__global__" in code else AROUND_A_FRAGMENT % code))) == 1


@pytest.mark.parametrize("name", IN_CPP)
def test_a_cpp_lesson_skips_without_a_compiler(name, tmp_path, monkeypatch):
    from nbclient import NotebookClient

    monkeypatch.setenv("CXX", "no-such-compiler")
    notebook = NotebookClient(copy.deepcopy(LESSONS[name])).execute(cwd=tmp_path)
    first, *others = (text_of(cell) for cell in notebook.cells if cell.cell_type == "code")
    assert first.strip() == cpp.why_unavailable()
    assert all(text.startswith("Skipped") for text in others)
