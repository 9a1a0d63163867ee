"""The little that is read from the source as text: its kernels, its includes, and its `<<<...>>>` launches."""

import re
from dataclasses import dataclass

_NOT_CODE = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<![0-9a-fA-F])'(?:\\.|[^'\\\n])*\'""", re.S
)
_QUALIFIERS = re.compile(r"\b(?:__mix__|__attribute__|__launch_bounds__|__schedmode__)\s*\((?:[^()]|\([^()]*\))*\)")
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"', re.M)


@dataclass
class Signature:
    name: str
    qualified: str
    parameters: list[str]
    template: list[str] | None
    """Its template parameters as written, if it is a template."""


def code_only(text: str) -> str:
    """The text with comments and literals blanked out. Every position stays where it was."""
    return _NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)


def _closing(code: str, start: int, brackets: str, step: int = 1) -> int:
    """The position of the bracket that matches the one at `start`, looking forward or back."""
    depth = 0
    for place in range(start, len(code) if step > 0 else -1, step):
        depth += (code[place] == brackets[0]) - (code[place] == brackets[1])
        if not depth:
            return place
    return len(code) - 1 if step > 0 else 0


def _split(text: str) -> list[str]:
    """At the commas that are in no brackets."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "<([{") - (letter in ">)]}")
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part.strip() not in ("", "void")]


def kernels(text: str) -> list[Signature]:
    code = re.sub(r"^[ \t]*#(?:\\\n|[^\n])*", lambda match: " " * len(match[0]), code_only(text), flags=re.M)
    code = _QUALIFIERS.sub(lambda match: " " * len(match[0]), code)
    spaces = [
        (m.end(), _closing(code, m.end() - 1, "{}"), m[1]) for m in re.finditer(r"\bnamespace\s+([\w:]+)\s*\{", code)
    ]
    found = []
    for match in re.finditer(r"\b__global__\b[^;{}(]*?(\w+)\s*\(", code):
        end = _closing(code, match.end() - 1, "()")
        if not code[end + 1 :].lstrip().startswith("{"):
            continue
        head = re.split(r"[;{}]", code[: match.start()])[-1]
        template = re.search(r"\btemplate\s*<(.*)>", head, re.S)
        names = [
            re.findall(r"\w+", re.sub(r"=.*|\[.*\]", "", each, flags=re.S))[-1]
            for each in _split(code[match.end() : end])
        ]
        qualified = "::".join([*(name for first, last, name in spaces if first <= match.start() < last), match[1]])
        found.append(Signature(match[1], qualified, names, _split(template[1]) if template else None))
    return found


def rewrite_launches(text: str) -> str:
    """`kernel<<<n, l2, stream>>>(...)` as a call of `ascendlab::launch`. No line is added or removed."""
    code = code_only(text)
    for match in reversed(list(re.finditer(r"<<<(.*?)>>>(?=[\s\\]*\()", code, re.S))):
        name_end = len(code[: match.start()].rstrip(" \t\r\n\\"))
        if code[name_end - 1 : name_end] == ">":
            name_end = len(code[: _closing(code, name_end - 1, "><", -1)].rstrip())
        start = len(code[:name_end].rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:"))
        name, callee = code[start:name_end].rpartition(":")[2], text[start : match.start()]
        call = f'::ascendlab::launch(::ascendlab::Here(), "{name}", [&](auto&&... given) {{ {callee}(given...); }}, '
        text = f"{text[:start]}{call}{text[match.start(1) : match.end(1)]}){text[match.end() :]}"
    return text
