"""The functions of a source, read as text, for the checks that the compiler here cannot make."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from ascendlab.cpp import scan
from ascendlab.machine.findings import WARNING

_HEAD = re.compile(r"(\w+)\s*(?:\(\s*\)\s*)?\((?:[^(){};]|\((?:[^(){};]|\([^(){};]*\))*\))*\)[^{};]*\{")


class Remark(NamedTuple):
    """A finding that is known before the kernel starts. An error keeps it from starting."""

    code: str
    file: str
    line: int
    message: str
    hint: str
    detail: str = ""
    severity: str = WARNING


@dataclass
class Function:
    name: str
    file: str
    head: str
    """From its qualifiers to its opening brace."""
    body: str
    start: int
    """Where the body starts in the file."""
    line: int
    """The line on which the body starts."""

    @property
    def on_device(self) -> bool:
        return bool(re.search(r"\b__(aicore|global|vector|cube)__\b", self.head))

    @cached_property
    def parameters(self) -> list[str]:
        """As they are written."""
        start = re.search(rf"\b{self.name}\s*\(", self.head)
        return scan.split(self.head[start.end() : scan.closing(self.head, start.end() - 1, "()")]) if start else []

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.body))

    def line_at(self, place: int) -> int:
        """A place before the body is negative."""
        return self.line + (self.body.count("\n", 0, place) if place >= 0 else -self.head[place:].count("\n"))


@lru_cache(256)
def functions(file: str, text: str) -> list[Function]:
    code, found, end = scan.bare(text), [], 0
    while match := _HEAD.search(code, end):
        first = max(code.rfind(mark, 0, match.start()) for mark in ";{}") + 1
        start = match.end() - 1
        if re.search(r"\b(struct|class|namespace|union|enum)\s+\w+[^<>]*$", code[match.start() : start]):
            end = match.end()  # a macro, and then a scope
            continue
        after = scan.closing(code, code.index("(", match.start()), "()")
        if match[1].isupper() and "(" in code[after:start]:
            end = after  # a macro, and then a function
            continue
        end = scan.closing(code, start, "{}") + 1
        found.append(
            Function(match[1], file, code[first:start], code[start:end], start, code.count("\n", 0, start) + 1)
        )
    return found


def everything(texts: Mapping[str, str]) -> list[Function]:
    return [each for file, text in texts.items() for each in functions(file, text)]


def reached(texts: Mapping[str, str], kernel: str) -> list[Function]:
    """The kernel, and then the device functions that it may call, going by their names."""
    device = [each for each in everything(texts) if each.on_device]
    found = [each for each in device if each.name == kernel and "__global__" in each.head]
    for caller in found:
        found += [each for each in device if each.name in caller.words and each not in found]
    return found


@lru_cache(256)
def conditional_lines(text: str) -> set[int]:
    """The lines under an `#if`, which the compiler may never see. An include guard does not count."""
    lines, inside, found = scan.code_only(text).split("\n"), [], set()
    for number, (line, after) in enumerate(zip(lines, [*lines[1:], ""]), 1):
        if opened := re.match(r"\s*#\s*if(?:ndef\s+(\w+))?", line):
            inside.append(not (opened[1] and re.fullmatch(rf"\s*#\s*define\s+{opened[1]}(\s+1)?\s*", after)))
        elif re.match(r"\s*#\s*endif", line):
            inside = inside[:-1]
        elif any(inside):
            found.add(number)
    return found


def search(pattern: str, among: list[Function]) -> Iterator[tuple[Function, int, re.Match[str]]]:
    """Each match in their bodies, with its function and its line."""
    for function in among:
        for match in re.finditer(pattern, function.body):
            yield function, function.line_at(match.start()), match
