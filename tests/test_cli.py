import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, needs_compiler

from ascendlab import cli, workbook

PROGRAMS = Path(__file__).parent / "programs"
FAULTY = """import numpy as np, asc

@asc.jit
def short(x):
    x_gm = asc.GlobalTensor()
    x_gm.set_global_buffer(x, 12)
    asc.data_copy(asc.LocalTensor(asc.float32, tile_size=16), x_gm, 12)  # <b>

short[1](np.ones(12, np.float32))
print("not reached")
"""


def ascendlab(*words, **options):
    command = [sys.executable, "-m", "ascendlab", *map(str, words)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def test_init_never_overwrites(tmp_path, capsys):
    mine = tmp_path / "my work" / "04_cos.ipynb"
    assert cli.main(["init", str(mine.parent)]) == 0
    assert len(list(mine.parent.glob("*.ipynb"))) == len(workbook.lessons())
    mine.write_text("my answers")
    (mine.parent / "05_tails.ipynb").unlink()
    assert cli.main(["init", str(mine.parent), "--solved"]) == 0
    assert mine.read_text() == "my answers" and "BEGIN SOLUTION" in (mine.parent / "05_tails.ipynb").read_text()
    assert "Wrote 1 notebook" in capsys.readouterr().out
    assert cli.main(["init", str(mine)]) == 1
    assert "is a file" in capsys.readouterr().err


@pytest.mark.parametrize("words, folder", [(["--port", "9"], "workbook"), (["mine", "--port", "9"], "mine")])
def test_lab_hands_its_other_options_to_jupyterlab(tmp_path, monkeypatch, words, folder):
    started = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "execv", lambda _, command: None)
    monkeypatch.setattr(subprocess, "call", started.append)
    cli.main(["lab", *words])
    assert started[0][-2:] == ["--port", "9"] and "00_start_here" in " ".join(started[0])
    assert (tmp_path / folder / "00_start_here.ipynb").exists()


def test_run_prints_findings_and_writes_a_report(tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY)
    done = ascendlab("run", "faulty.py", "--html", "report.html", cwd=tmp_path)
    assert done.returncode == 1 and "error[partial-block]" in done.stdout and "faulty.py, line 7" in done.stdout
    assert "Traceback" not in done.stderr and "not reached" not in done.stdout
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<div data-view") == 1 and "Failed" in page and "# &lt;b&gt;" in page


LAUNCHES = (
    FAULTY.partition("short[1]")[0]
    + """
from ascendlab import KernelError, kernels
for _ in range(%d):
    kernels.cos.run(np.ones(8, np.float32), cores=1)
%s
"""
)


@pytest.mark.parametrize(
    "clean, ending, words",
    [
        (2, "", "Finished, with no findings in 2 launches"),
        (0, "", "No kernel was launched"),
        (22, "short[1](np.ones(12, np.float32))", "error[partial-block]"),
        (1, "try: short[1](np.ones(12, np.float32))\nexcept KernelError: pass", "an error in 1 of 2 launches"),
        (1, "assert 1 > 2, '<wrong>'", "AssertionError: &lt;wrong&gt;"),
        (0, "asc.jit(lambda: 1 // 0)[1]()", "ZeroDivisionError"),
        (0, "def (", "SyntaxError"),
        (1, "raise SystemExit(3)", "ended with status 3"),
        (1, "raise KeyboardInterrupt", "KeyboardInterrupt"),
        (1, "import os; os._exit(1)", "has not finished"),
    ],
)
def test_the_report_never_looks_clean_after_a_failure(tmp_path, clean, ending, words):
    (tmp_path / "mine.py").write_text(LAUNCHES % (clean, ending))
    (tmp_path / "report.html").write_text("Finished, yesterday")
    done = ascendlab("run", "mine.py", "--html", "report.html", cwd=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert words in page and bool(done.returncode) == bool(ending) and page.count("<div data-view") <= 20
    assert not ending or ("Finished" not in page and "No kernel" not in page)


@needs_compiler
def test_the_report_gives_a_compile_error(tmp_path):
    (tmp_path / "bad.asc").write_text("int main() { return missing; }")
    assert ascendlab("run", "bad.asc", "--html", "report.html", cwd=tmp_path).returncode == 1
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Failed" in page and "missing" in page and "No kernel" not in page


def test_run_takes_a_pyasc_script():
    assert ascendlab("run", PROGRAMS / "pyasc_rows.py").returncode == 0


def test_run_shows_only_the_scripts_own_frames(tmp_path):
    (tmp_path / "raises.py").write_text("import sys\nraise KeyError(sys.argv[1:])")
    done = ascendlab("run", "raises.py", "--", "--chip", "x", cwd=tmp_path)
    assert done.returncode == 1 and "['--chip', 'x']" in done.stderr and "runpy" not in done.stderr


@needs_compiler
def test_run_takes_a_cpp_program(tmp_path):
    done = ascendlab("run", PROGRAMS / "surface.asc", "word", "-DCORES=2", "--html", "report.html", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "<div data-view" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "words, cause",
    [
        (["run", "absent.py"], "no file absent.py"),
        (["run", __file__, "--chip", "A100"], "A100"),
        (["run", __file__, "--html", __file__], "cannot be written"),
        (["grade", "absent"], "no folder or zip"),
        (["grade", "."], "no notebooks"),
        (["grade", ".", "--lesson", "99"], "no lesson '99'"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, words, cause):
    done = ascendlab(*words, cwd=tmp_path)
    assert done.returncode == 1 and cause in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("name", ["kernel.py", "kernel.asc"])
@pytest.mark.parametrize(
    "content, cause",
    [(b"\n", "empty"), (b"<!DOCTYPE html>\n<html>", "a web page"), ("int x;".encode("utf-16-le"), "in UTF-16")],
)
def test_a_file_that_is_no_source_is_named_for_what_it_is(tmp_path, capsys, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert cli.main(["run", str(tmp_path / name)]) == 1 and f"It is {cause}" in capsys.readouterr().err


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_install_carries_the_notebooks_and_headers(tmp_path, way):
    def pip(*words):
        subprocess.run([sys.executable, "-m", "pip", *words, "-q", "--no-deps", "--no-build-isolation"], check=True)

    if way == "wheel":
        pip("wheel", ROOT, "-w", tmp_path)
        (source,) = tmp_path.glob("*-py3-none-any.whl")
        assert {name.partition("/")[0].partition("-")[0] for name in zipfile.ZipFile(source).namelist()} == {
            "ascendlab"
        }
    elif shutil.which("git") and (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    pip("install", source, "--target", tmp_path / "site")
    code = "import ascendlab.workbook as w; print(w.write('book')[0][0], w.lessons()[0])"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    found = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    assert str(tmp_path / "site") in found
    written = {path.name for path in (tmp_path / "book").iterdir()}
    assert written == {"glossary.md", *(path.name for path in workbook.lessons())}
    assert (tmp_path / "site/ascendlab/cpp/include/kernel_operator.h").exists()
    assert (tmp_path / "site/ascendlab/plots/browser/view.js").exists()
    command = [sys.executable, "-m", "ascendlab", "init", "chinese", "--language", "zh"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    assert "从这里开始" in (tmp_path / "chinese/00_start_here.ipynb").read_text(encoding="utf-8")
