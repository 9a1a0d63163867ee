"""Which language is on, and how a message is worded in it. docs/chinese.md is the guide for translators.

A message is a whole English sentence with named placeholders, as `str.format` has them:

    tr("{name} may read {what} before it is written", name=name, what=what)

Its translation is in the gettext catalogue of the folder whose code asks for it.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

ENGLISH, CHINESE = LANGUAGES = "en", "zh"
VARIABLE = "ASCENDLAB_LANGUAGE"
SETTINGS, SETTINGS_VERSION = ".ascendlab-language.json", 1
"""The file in which a workbook names its language."""

PACKAGE = Path(__file__).parent
_STARTED_IN = Path(os.path.abspath(os.curdir)) if os.path.exists(os.curdir) else PACKAGE
_chosen: list[str] = []


def language() -> str:
    """What `speaking` says, or else the variable, or else the workbook in which this process started."""
    return _chosen[-1] if _chosen else _standing(os.environ.get(VARIABLE, ""))


@cache
def _standing(variable: str) -> str:
    return named(variable) if variable.strip() else language_of(_STARTED_IN)


def asked_for() -> str | None:
    """What the variable says, if it is set."""
    variable = os.environ.get(VARIABLE, "").strip()
    return named(variable) if variable else None


@cache
def named(name: str) -> str:
    """zh, ZH and zh_CN.UTF-8 are all zh."""
    code = re.split(r"[-_.]", name.strip().lower())[0]
    if code not in LANGUAGES:
        raise ValueError(f"ascendlab has no language {name!r}. Set {VARIABLE} or --language to en or zh.")
    return code


def language_of(folder: Path) -> str:
    """That of the workbook which `folder` is, or lies in."""
    paths = (each / SETTINGS for each in (folder, *Path(os.path.abspath(folder)).parents))
    if not (path := next(filter(os.path.isfile, paths), None)):
        return ENGLISH
    try:
        settings = json.loads(path.read_bytes())
        version, code = int(settings["version"]), str(settings["language"])
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is damaged. To write it again, run: ascendlab update --language zh") from None
    if version > SETTINGS_VERSION:
        raise ValueError(f"{path} is from a newer ascendlab. Upgrade ascendlab to use it.")
    return named(code)


@contextmanager
def speaking(code: str) -> Iterator[None]:
    _chosen.append(named(code))
    try:
        yield
    finally:
        _chosen.pop()


def environment() -> dict[str, str]:
    """What makes a child process speak as this one does."""
    return {VARIABLE: language()}


def tr(message: str, /, **values: Any) -> str:
    """The message in the language that is on."""
    if language() == ENGLISH:
        return message.format_map(values)
    return _worded(_caller(), message, values)


def ntr(one: str, many: str, n: int, /, **values: Any) -> str:
    """As `tr`, in the form that suits the count `{n}`."""
    return _worded(_caller(), one, values | {"n": n}, many)


def plural(count: int, noun: str) -> str:
    """A count as a value for a placeholder: "1 core", "4,096 cores", "4,096 个核"."""
    return _worded(_caller(), f"{{n:,}} {noun}", {"n": count}, f"{{n:,}} {noun}s")


class later:
    """A message that `str` or a placeholder will word: one in a table, or one that is seldom shown."""

    def __init__(self, message: str, /, **values: Any) -> None:
        self.file, self.message, self.values = _caller(), message, values

    def __str__(self) -> str:
        return _worded(self.file, self.message, self.values)

    def given(self, **values: Any) -> str:
        """For a message that was written without its values."""
        return _worded(self.file, self.message, values)

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)


Text = str | later


def listing(words: Sequence[str]) -> str:
    """ "a, b and c"."""
    return _series(words, " and ", "和")


def either(words: Sequence[str]) -> str:
    """ "a, b or c"."""
    return _series(words, " or ", "或")


def commas(words: Sequence[str]) -> str:
    """ "a, b, c"."""
    return (", " if language() == ENGLISH else "、").join(words)


def clauses(parts: Sequence[str]) -> str:
    """ "a; b; c"."""
    return ("; " if language() == ENGLISH else "；").join(parts)


def sentences(*parts: Text) -> str:
    """Whole sentences in a row, without the empty ones."""
    return " ".join(filter(None, map(str, parts))) if language() == ENGLISH else _spaced(_GAP.join(map(str, parts)))


def columns(text: str) -> int:
    """How wide it is in a terminal, where a Chinese character takes two columns."""
    return len(text) if text.isascii() else sum(1 + (east_asian_width(each) in "WF") for each in text)


def _series(words: Sequence[str], english: str, chinese: str) -> str:
    if len(words) < 2:
        return "".join(words)
    if language() == ENGLISH:
        return commas(words[:-1]) + english + words[-1]
    return _spaced(_GAP.join([commas(words[:-1]), chinese, words[-1]]))


_PIECES = re.compile(r"(\s*^ *```.*?^ *```\s*|\n\s*\n *|\n *(?=[-*] |\d+\. |\|))", re.DOTALL | re.MULTILINE)
"""What parts the paragraphs, list items and table rows of Markdown. A block of code is not translated."""


def each_paragraph(markdown: str, change: Callable[[str], str | None]) -> str:
    """`change` gets each paragraph that has words, on one line, and returns its replacement if it has one."""
    pieces = _PIECES.split(markdown)
    for place in range(0, len(pieces), 2):
        if re.search(r"[A-Za-z]{2}", re.sub(r"`[^`]*`|</?\w+>", "", pieces[place])):
            pieces[place] = change(" ".join(pieces[place].split())) or pieces[place]
    return "".join(pieces)


def prose(markdown: str, catalogue: str) -> str:
    """Markdown of the course, whose catalogue has the name of its lesson."""
    return markdown if language() == ENGLISH else each_paragraph(markdown, _translations(catalogue, language()).get)


def catalogue_path(name: str, code: str) -> Path:
    return PACKAGE / "translations" / code / f"{name}.po"


@cache
def catalogue_of(file: str) -> str:
    """Each folder has a catalogue, such as language.basic. A lesson shares one with its exercises."""
    path = Path(file)
    if not path.is_relative_to(PACKAGE):
        return ""
    if path.parent.name == "course" and path.stem.startswith("lesson_"):
        return path.stem.removeprefix("lesson_")
    return ".".join(path.parent.relative_to(PACKAGE).parts) or "ascendlab"


def _caller() -> str:
    return sys._getframe(2).f_globals.get("__file__", "")


@cache
def _translations(name: str, code: str) -> dict[str, str]:
    """Chinese has one form for every count, which is found by the English singular."""
    from babel.messages.pofile import read_po

    if not catalogue_path(name, code).is_file():
        return {}
    with catalogue_path(name, code).open("rb") as file:
        current = [each for each in read_po(file) if each.id and not each.fuzzy]
    return {_first(each.id): _first(each.string) for each in current}


def _first(forms: Any) -> str:
    return forms if isinstance(forms, str) else forms[0]


def _worded(file: str, message: str, values: Mapping[str, Any], many: str = "") -> str:
    if language() != ENGLISH and (translated := _translations(catalogue_of(file), language()).get(message)):
        return _spaced(_BESIDE_A_VALUE.sub(_GAP, translated).format_map(values))
    return (many if many and values["n"] != 1 else message).format_map(values)


_GAP = "\ue000"
"""A space that Chinese needs only beside Latin letters or digits, so it depends on the value that comes next to it."""
_BESIDE_A_VALUE = re.compile(r"(?<=\S) (?=\{)|(?<=\}) (?=\S)")
_HAN, _STOPS = "[\u4e00-\u9fff]", "[\u3000-\u303f\uff00-\uff65“”]"
_NEEDLESS = re.compile(f"(?<={_HAN}){_GAP}+(?={_HAN})|(?:^|(?<={_STOPS})){_GAP}+|{_GAP}+(?={_STOPS}|$)")


def _spaced(text: str) -> str:
    return re.sub(f"{_GAP}+", " ", _NEEDLESS.sub("", text))
