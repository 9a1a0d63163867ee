"""Keep the Chinese catalogues in step with the source. docs/chinese.md explains the work.

python -m tools.translations [NAME ...]     update those catalogues, or all, and list what they lack
python -m tools.translations --fill NAME    read lines of `ID translation` from the standard input
"""

import argparse
import ast
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from string import Formatter
from typing import Any

from babel.messages import Catalog, Message
from babel.messages.extract import extract
from babel.messages.pofile import read_po, write_po

from ascendlab import exercises, wording, workbook

KEYWORDS: Any = {"tr": (1,), "later": (1,), "ntr": (1, 2), "plural": (1, 2)}
HEADER = r"""# Simplified Chinese for ascendlab, model-translated. docs/chinese.md says how to change it.
msgid ""
msgstr ""
"Language: zh\n"
"Plural-Forms: nplurals=1; plural=0;\n"
"Content-Type: text/plain; charset=utf-8\n"

"""
PARAGRAPH = "markdown"
"""The flag of a paragraph, whose braces are no placeholders."""


def placeholders(text: str) -> set[str]:
    fields = (each[1:] for each in Formatter().parse(text) if each[1] is not None)
    return {f"{{{name}{'!' + how if how else ''}{':' + spec if spec else ''}}}" for name, spec, how in fields}


def marked(file: Any, keywords: Any, comment_tags: Any = (), options: Any = None) -> Iterator[Any]:
    """An extraction method for Babel. Its own misses calls inside f-strings, and cannot check the values."""
    calls = [node for node in ast.walk(ast.parse(file.read())) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda node: (node.lineno, node.col_offset)):
        name = call.func.id if isinstance(call.func, ast.Name) else ""
        if name not in keywords:
            continue
        nodes = call.args[1:2] if name == "plural" else call.args[: len(KEYWORDS[name])]
        texts = tuple(each.value for each in nodes if isinstance(each, ast.Constant) and isinstance(each.value, str))
        if len(texts) < len(nodes):
            raise ValueError(f"{file.name}, line {call.lineno}: {name} needs its message as a plain string.")
        if name == "plural":
            texts = f"{{n:,}} {texts[0]}", f"{{n:,}} {texts[0]}s"
        used = {each for text in texts for field in placeholders(text) for each in re.findall(r"\{(\w*)", field)}
        given, count = {str(each.arg) for each in call.keywords}, {"n"} if len(texts) == 2 else set()
        if used - count != given and (given or name != "later"):
            raise ValueError(
                f"{file.name}, line {call.lineno}: it has placeholders {sorted(used)} and values {sorted(given)}."
            )
        yield call.lineno, name, texts, []


def documents(name: str) -> Iterator[str]:
    """The Markdown of a lesson and its exercises, or of the glossary."""
    if name == workbook.glossary().stem:
        yield workbook.glossary().read_text(encoding="utf-8")
    for lesson in (each for each in workbook.lessons() if each.stem == name):
        for cell in workbook.parse(lesson.read_text(encoding="utf-8"))["cells"]:
            if cell["cell_type"] == "markdown" and not cell["id"].endswith("-task"):
                yield cell["source"]
        for each in exercises.catalog().values():
            if each.lesson == name:
                yield from (each.title, each.task, *each.hints, each.explanation)


def template(name: str) -> Catalog:
    """Every message that the catalogue must have, in the order of the source."""
    found = Catalog(locale="zh")

    def add(paragraph: str) -> None:
        found.add(paragraph, flags=[PARAGRAPH])

    for document in documents(name):
        wording.each_paragraph(document, add)
    for path in sorted(wording.PACKAGE.rglob("*.py")):
        if wording.catalogue_of(str(path)) == name:
            with path.open("rb") as file:
                for _, message, _, _ in extract(marked, file, KEYWORDS):
                    found.add(message, locations=[(path.name, 0)])
    return found


def names() -> list[str]:
    folders = {wording.catalogue_of(str(path)) for path in wording.PACKAGE.rglob("*.py")}
    return sorted(folders | {path.stem for path in (*workbook.lessons(), workbook.glossary())})


def stored(name: str) -> Catalog:
    path = wording.catalogue_path(name, wording.CHINESE)
    return read_po(io.BytesIO(path.read_bytes() if path.exists() else HEADER.encode()))


def save(name: str, catalogue: Catalog) -> None:
    """With no dates or line numbers, so that it changes only when its messages do."""
    for message in catalogue:
        message.flags &= {"fuzzy", PARAGRAPH}
    body, path = io.BytesIO(), wording.catalogue_path(name, wording.CHINESE)
    write_po(body, catalogue, width=0, omit_header=True, ignore_obsolete=True, include_lineno=False)
    if len(catalogue):
        path.write_bytes(HEADER.encode() + body.getvalue().rstrip() + b"\n")
    else:
        path.unlink(missing_ok=True)


def _last(forms: Any) -> str:
    return (forms[-1] if isinstance(forms, tuple | list) else forms) or ""


def identifier(message: Message) -> str:
    return f"{zlib.crc32(_last(message.id).encode()):08x}"[:6]


def _fixed_parts(paragraph: str) -> set[str]:
    """Code, links, tags, the mark of a heading or an item, and the number of a row's columns."""
    parts = re.findall(r"`[^`]+`|\]\([^)]*\)|</?\w+>|^(?:#+|[-*>]|\d+\.) ", paragraph)
    return {*parts, f"{paragraph.count('|')} bars"}


def fault(message: Message) -> str:
    """Why its translation cannot be used, if it cannot."""
    english, chinese = _last(message.id), _last(message.string)
    if not chinese:
        return "missing"
    if message.fuzzy:
        return "stale"
    parts = _fixed_parts if PARAGRAPH in message.flags else placeholders
    try:
        if differing := parts(english) ^ parts(chinese):
            return f"only one language has {' '.join(sorted(differing))}"
    except ValueError as error:
        return str(error)
    if any(re.search(r"\W\*\*\w$", bold) for bold in re.findall(r"\*\*.+?\*\*[^*]?", chinese)):
        return "Markdown needs a space after bold text that ends in punctuation"
    if touching := re.search("[\u4e00-\u9fff][A-Za-z]|[A-Za-z][\u4e00-\u9fff]", chinese):
        return f"{touching[0]} needs a space, or the name cannot be respelt for C++"
    return ""


def updated(name: str) -> Catalog:
    """A message whose English has changed keeps its old translation, marked as stale."""
    catalogue = stored(name)
    catalogue.update(template(name))
    return catalogue


def lacking(catalogue: Catalog) -> Iterator[str]:
    for message in catalogue:
        if message.id and (why := fault(message)):
            yield f"{identifier(message)} {_last(message.id)}".replace("\n", r"\n")
            if why != "missing":
                yield f"#  {why}: {_last(message.string)}".replace("\n", r"\n")


def fill(catalogue: Catalog, lines: Iterable[str]) -> Iterator[str]:
    """Yields a complaint for each line that fits no message."""
    messages = {identifier(message): message for message in catalogue if message.id}
    for line in lines:
        key, _, text = line.rstrip("\r\n").partition(" ")
        if message := messages.get(key):
            text = text.replace(r"\n", "\n") if "\n" in _last(message.id) else text
            message.string = (text,) if message.pluralizable else text
            message.flags.discard("fuzzy")
        elif key and not key.startswith("#"):
            yield f"#  no message has the id {key}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--fill", action="store_true")
    options, known, complete = parser.parse_args(), names(), True
    if not set(options.names) <= set(known) or (options.fill and len(options.names) != 1):
        parser.error(f"name {'one' if options.fill else 'any'} of these catalogues: {' '.join(known)}")
    for name in options.names or known:
        catalogue = updated(name)
        lines = [*(fill(catalogue, sys.stdin) if options.fill else ()), *lacking(catalogue)]
        save(name, catalogue)
        if lines:
            print(f"# {name}", *lines, sep="\n")
            complete = False
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
