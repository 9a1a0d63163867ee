"""An exercise's one source, from which both the starter and the answer come.

The lines between `### BEGIN SOLUTION` and `### END SOLUTION` are the answer's. Those of them that start with `#>` are
the starter's instead; if there are none, the starter has `...` there.
"""

import dis
import re
from collections.abc import Mapping
from types import CodeType
from typing import Any

import numpy as np

import ascendlab
from ascendlab.machine.sites import remember_source
from ascendlab.wording import tr

_GAP = re.compile(r"^( *)(###|///) BEGIN SOLUTION\n(.*?)^ *\2 END SOLUTION\n", re.M | re.S)
_STARTER_LINE = re.compile(r"^( *)(?:#|//)> ?(.*)\n", re.M)
CPP_MAGIC = "%%ascendc"


def starter(source: str) -> str:
    def replacement(gap: re.Match[str]) -> str:
        lines = [f"{indent}{text}\n" if text else "" for indent, text in _STARTER_LINE.findall(gap[3])]
        return (
            "".join(lines)
            if lines
            else gap[1] + ("...  # your code here\n" if gap[2] == "###" else "// your code here\n")
        )

    return _GAP.sub(replacement, source + "\n").rstrip()


def marked(source: str) -> str:
    """The answer with its markers."""
    return _STARTER_LINE.sub("", source + "\n").rstrip()


def solved(source: str) -> str:
    return _GAP.sub(r"\3", marked(source) + "\n").rstrip()


def for_nbgrader(source: str) -> str:
    """A cell that runs as the answer, and of which nbgrader's release leaves exactly the starter.

    nbgrader puts a stub in place of a solution, and nothing in place of hidden tests. So the answer is marked as hidden
    tests, and so are the two lines that quote the starter.
    """
    magic, mark, opening, closing = "", "###", "r'''", "''';"
    if source.startswith(CPP_MAGIC):
        magic, mark, opening, closing = source[: source.index("\n") + 1], "///", "/*", "*/"
    source = source.removeprefix(magic)
    begin, end = f"{mark} BEGIN HIDDEN TESTS", f"{mark} END HIDDEN TESTS"
    note = f"{mark} Students get only the starter, which is quoted below."
    return magic + "\n".join([begin, marked(source), "", note, opening, end, starter(source), begin, closing, end])


def edited(text: str, edits: Mapping[str, str]) -> str:
    for old, new in edits.items():
        if old not in text:
            raise ValueError(tr("The answer has no {old!r} to replace.", old=old))
        text = text.replace(old, new)
    return text


def evaluate(text: str, name: str, label: str) -> Any:
    """What a notebook cell with this text would bind to `name`, given `np` and `asc`."""
    if text.startswith(CPP_MAGIC):
        return getattr(ascendlab.cpp.load(text.removeprefix(CPP_MAGIC), label=label), name)
    scope = {"np": np, "asc": ascendlab, "__name__": "answer"}
    exec(compile(text, remember_source(label, text), "exec"), scope)
    return scope[name]


def words_of_cpp(text: str) -> list[str]:
    return re.sub(r"//.*|/\*(?s:.*?)\*/", "", text.removeprefix(CPP_MAGIC)).split()


def fingerprint(answer: Any) -> list[Any] | None:
    """What a Python function does, whatever its comments, layout and line numbers."""
    function = getattr(answer, "function", answer)
    code = getattr(function, "__code__", None)
    return [getattr(answer, "options", None), *_steps(code)] if code else None


def _steps(code: CodeType) -> list[Any]:
    return [
        _step(each) for each in dis.get_instructions(code) if each.opname not in ("NOP", "PUSH_NULL", "EXTENDED_ARG")
    ]


def _step(step: dis.Instruction) -> Any:
    """Without what depends on how the cell was compiled: the kind of a load, and the length of a jump."""
    if isinstance(step.argval, CodeType):
        return _steps(step.argval)
    if step.opname.startswith(("LOAD", "STORE")):
        return repr(step.argval)
    return step.opname if step.opcode in dis.hasjrel else (step.opname, step.arg)


def names_used(answer: Any) -> set[str]:
    def of(code: CodeType) -> set[str]:
        return set(code.co_names).union(*(of(each) for each in code.co_consts if isinstance(each, CodeType)))

    code = getattr(getattr(answer, "function", answer), "__code__", None)
    return of(code) if code else set()
