"""`python -m tools.make_reference` writes the tables of calls in docs/language.md from the catalog."""

import inspect
import re
from pathlib import Path

import ascendlab as asc
from ascendlab.language.catalog import CALLS, Entry

PAGE = Path(__file__).parent.parent / "docs" / "language.md"


def _cells(name: str, entry: Entry) -> list[str]:
    meaning = " ".join((inspect.getdoc(entry.function) or "").partition("\n\n")[0].split()).removesuffix(".")
    in_cpp = " or ".join(f"`{each}`" for each in entry.cpp) or "the language's own"
    return [f"`{name}`", in_cpp, meaning.replace("|", r"\|").replace(" * ", " × "), entry.types]


def tables() -> dict[str, str]:
    """By section. The last column is there only if some call of the section has types to list."""
    assert asc.adv  # loading the language fills the catalog
    found, calls = {}, sorted(CALLS.items(), key=lambda call: call[1].function.__module__)
    for section in {entry.section for entry in CALLS.values()}:
        rows = [_cells(name, entry) for name, entry in calls if entry.section == section]
        width = 4 if any(row[3] for row in rows) else 3
        lines = [f"| {' | '.join(row[:width])} |" for row in (["Python", "C++", "Meaning", "Types"], *rows)]
        found[section] = "\n".join([lines[0], "|:--" * width + "|", *lines[1:]])
    return found


def page() -> str:
    """The page, with each table that follows a comment such as `<!-- catalog: copies -->` brought up to date."""
    made, text = tables(), PAGE.read_text(encoding="utf-8")
    return re.sub(r"(<!-- catalog: (\w+) -->\n\n)(?:\|.*\n)*", lambda match: f"{match[1]}{made[match[2]]}\n", text)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
