"""`python -m tools.make_reference` writes the manual's tables of calls and of host functions from the catalog."""

import inspect
import re
from pathlib import Path

from ascendlab import tiling  # noqa: F401 (loading it fills the catalog)
from ascendlab.language import adv, api
from ascendlab.language.catalog import CALLS, HOST, Entry

DOCS = Path(__file__).parent.parent / "docs"
PAGES = ("language", "operators", "translation")
IN_PYASC = set(Path(__file__).with_name("pyasc_names.txt").read_text(encoding="utf-8").split())
"""The names that Huawei's pyasc 1.1.1 has under `asc.`. A test holds the list to the package."""


def _cells(name: str, entry: Entry) -> list[str]:
    meaning = " ".join((inspect.getdoc(entry.function) or "").partition("\n\n")[0].split()).removesuffix(".")
    meaning += ". *Not in pyasc*" if name and name not in IN_PYASC else ""
    in_cpp = " or ".join(f"`{each}`" for each in entry.cpp) or "the language's own"
    return [f"`{name}`", in_cpp, meaning.replace("|", r"\|").replace(" * ", " × "), entry.types]


def _host_table() -> str:
    """Functions that have the same parameters and meaning share a row."""
    rows: dict[tuple[str, str], set[str]] = {}
    for entry in sorted(HOST, key=lambda each: each.function.__name__):
        signature = inspect.signature(entry.function)
        listed = ", ".join(str(each.replace(annotation=each.empty)) for each in signature.parameters.values())
        listed = re.sub(r"<([\w.]+): \d+>", r"\1", listed)  # a member of an enum
        filled = re.search(r"(?<!const )\b(\w+Tiling)& tiling", entry.forms[0])
        result = f"`{filled[1] if filled else signature.return_annotation.__name__}`. {_cells('', entry)[2]}"
        if not any(f"`{entry.function.__name__}`" in names for names in rows.values()):
            rows.setdefault((listed, result.removesuffix(". ")), set()).add(f"`{entry.function.__name__}`")
    lines = [f"| {', '.join(sorted(names))} | `({listed})` | {meaning} |" for (listed, meaning), names in rows.items()]
    return "\n".join(["| Functions | Parameters | Result |", "|:--|:--|:--|", *lines])


def _not_in_pyasc() -> str:
    """The names that have no row of their own to be marked in."""
    names = {*api.EXPORTS, *(f"adv.{name}" for name in adv.__all__)} - IN_PYASC - set(CALLS)
    return "| Types, structs and constants |\n|:--|\n| " + ", ".join(f"`{name}`" for name in sorted(names)) + " |"


def tables() -> dict[str, str]:
    """By section. The last column is there only if some call of the section has types to list."""
    found = {"host": _host_table(), "not_in_pyasc": _not_in_pyasc()}
    calls = sorted(CALLS.items(), key=lambda call: call[1].function.__module__)
    for section in {entry.section for entry in CALLS.values()}:
        rows = [_cells(name, entry) for name, entry in calls if entry.section == section]
        width = 4 if any(row[3] for row in rows) else 3
        lines = [f"| {' | '.join(row[:width])} |" for row in (["Python", "C++", "Meaning", "Types"], *rows)]
        found[section] = "\n".join([lines[0], "|:--" * width + "|", *lines[1:]])
    return found


def page(name: str = "language") -> str:
    """The page, with each table that follows a comment such as `<!-- catalog: copies -->` brought up to date."""
    made, text = tables(), (DOCS / f"{name}.md").read_text(encoding="utf-8")
    return re.sub(r"(<!-- catalog: (\w+) -->\n\n)(?:\|.*\n)*", lambda match: f"{match[1]}{made[match[2]]}\n", text)


if __name__ == "__main__":
    for each in PAGES:
        (DOCS / f"{each}.md").write_text(page(each), encoding="utf-8")
