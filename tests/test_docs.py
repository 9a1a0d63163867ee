"""The manual's code runs and prints what the manual shows, and the manual misses no name."""

import inspect
import re
import subprocess
import sys

import pytest
from helpers import ROOT

import ascendlab as asc
from ascendlab import cli, cpp, exercises, plots, tiling
from ascendlab.machine.findings import CODES
from tools import make_reference

FILES = [*ROOT.glob("README*.md"), *sorted((ROOT / "docs").glob("*.md")), ROOT / "notebooks/glossary.md"]
PAGES = {path.stem: path.read_text(encoding="utf-8") for path in FILES}
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)

RUNNER = """
import sys
from traitlets.config import Config
from ascendlab.machine.sites import remember_source
names = {"c": Config()}  # as JupyterHub gives it to its configuration file
for code in sys.stdin.read().split("\\f"):
    exec(compile(code, remember_source("example", code), "exec"), names)
    print(end="\\f")
"""


@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if EXAMPLE.search(text)])
def test_the_examples_run_and_print_what_is_shown(name, tmp_path):
    if name == "cpp" and cpp.why_unavailable():
        pytest.skip(cpp.why_unavailable())
    codes, shown = zip(*EXAMPLE.findall(PAGES[name]))
    command = [sys.executable, "-X", "utf8", "-c", RUNNER]
    result = subprocess.run(command, input="\f".join(codes), cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.split("\f")[:-1] == list(shown)


def test_the_commands_shown_are_ones_that_the_command_line_takes():
    commands = re.findall(
        r"^(?:\S+[/\\])?ascendlab ((?:init|lab|run|grade|release|status|reset|update)[^#\n]*)",
        "".join(PAGES.values()),
        re.M,
    )
    assert len(commands) >= 4
    for command in commands:
        options, others = cli.parser().parse_known_args(command.split())
        assert options.command == command.split()[0]
        assert all(options.command == "run" and each.endswith((".asc", ".cpp")) for each in others)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_links_and_paths_lead_somewhere(path):
    text = re.sub(r"(?s)```.*?```", "", PAGES[path.stem])
    for file, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", text):
        target = path.parent / file if file else path
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
    for file in re.findall(r"`([a-z_/]+/[a-z_]+\.(?:py|csv|txt))`", text):
        assert (ROOT / file).exists() or (ROOT / "ascendlab" / file).exists(), file
    assert path.stem == "README" or f"{path.relative_to(ROOT).as_posix()})" in PAGES["README"]


def test_the_language_page_has_each_function_beside_its_cpp_name():
    assert all(PAGES[name] == make_reference.page(name) for name in make_reference.PAGES), "run `make reference`"
    functions = [
        name for name in asc.__all__ if inspect.isfunction(getattr(asc, name)) and name not in ("jit", "range")
    ]
    functions += [f"adv.{name}" for name in asc.adv.__all__ if name.islower()]
    assert [name for name in functions if f"\n| `{name}` | " not in PAGES["language"]] == []


def test_each_finding_plot_and_tiling_has_its_entry():
    def entries(page):
        return re.findall(r"^\| `([\w-]+)[`(]", PAGES[page], re.M)

    assert entries("findings") == list(CODES)
    assert set(entries("views")) == set(plots.__all__)
    host_tiling = PAGES["operators"].partition("## Host tiling")[2]
    assert {name for name in tiling.__all__ if name.islower()} <= set(re.findall(r"`(\w+)[`(]", host_tiling))
    assert all(f"{len(exercises.catalog())} " in PAGES[page] for page in ("README", "exercises"))
