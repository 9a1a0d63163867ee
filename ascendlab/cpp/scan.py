"""The little that is read from the source as text: its kernels, its includes, and its `<<<...>>>` launches."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ascendlab.cpp.translated import own_names

_NOT_CODE = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<![0-9a-fA-F])'(?:\\.|[^'\\\n])*\'""", re.S
)
_QUALIFIERS = re.compile(r"\b(?:__mix__|__attribute__|__launch_bounds__|__schedmode__)\s*\((?:[^()]|\([^()]*\))*\)")
_INCLUDE = re.compile(r'^[ \t]*(#)[ \t]*include[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>)', re.M)
_C_LINKAGE = re.compile(r'\bextern[ \t]*"C"(?=[\w\s\\]*\b__global__\b)')
_NO_DATA = ("static", "constexpr", "using", "typedef", "friend", "enum", "struct", "class")
_CALLEE = re.compile(r"(?:[\w:]|\s*##\s*)*")


@dataclass
class Signature:
    name: str
    qualified: str
    parameters: list[str]
    template: list[str] | None
    """Its template parameters as written, if it is a template."""
    declarations: list[str]
    """Its parameters as written."""


def code_only(text: str) -> str:
    """The text with comments and literals blanked out. Every position stays where it was."""
    return _NOT_CODE.sub(_blank, text)


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", match[0])


def closing(code: str, start: int, brackets: str, step: int = 1) -> int:
    """The position of the bracket that matches the one at `start`, looking forward or back."""
    depth = 0
    for place in range(start, len(code) if step > 0 else -1, step):
        depth += (code[place] == brackets[0]) - (code[place] == brackets[1])
        if not depth:
            return place
    return len(code) - 1 if step > 0 else 0


def split(text: str, opening: str = "<([{", ending: str = ">)]}") -> list[str]:
    """At the commas that are in no brackets."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in opening) - (letter in ending)
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part.strip() not in ("", "void")]


def qualifier(code: str) -> Callable[[re.Match[str]], str]:
    """From a match whose first group is a name, to that name with the namespaces around it."""
    spaces = [
        (m.end(), closing(code, m.end() - 1, "{}"), m[1]) for m in re.finditer(r"\bnamespace\s+([\w:]+)\s*\{", code)
    ]
    return lambda match: "::".join([*(name for first, last, name in spaces if first <= match.start() < last), match[1]])


def structs(code: str) -> dict[str, str]:
    """The qualified name of each struct or class that is defined, by its own name."""
    qualified = qualifier(code)
    heads = re.finditer(r"\b(?:(?:struct|class)\s+|BEGIN_TILING_DATA_DEF\s*\(\s*)(\w+)\s*[{):]", code)
    return {match[1]: qualified(match) for match in heads}


def _words(declaration: str) -> list[str]:
    """The name is the last of them."""
    return re.findall(r"\w+", re.sub(r"=.*|\[.*\]", "", declaration, flags=re.S))


def arguments(code: str, macro: str) -> list[list[str]]:
    """The arguments of each use of a macro or function whose name matches."""
    uses = re.finditer(rf"\b(?:{macro})\s*\(", code)
    return [split(code[use.end() : closing(code, use.end() - 1, "()")], "([{", ")]}") for use in uses]


def members(code: str, struct: str) -> list[tuple[str, str]]:
    """The type and the name of each data member of a struct, with those of its base first."""
    if macros := re.search(rf"BEGIN_TILING_DATA_DEF\s*\(\s*{struct}\s*\)(.*?)END_TILING_DATA_DEF", code, re.S):
        return [(each[0], each[-1]) for each in arguments(macros[1], r"TILING_DATA_FIELD_DEF\w*")]
    code = re.sub(r"^[ \t]*#.*|\balignas\s*\([^()]*\)", "", _QUALIFIERS.sub("", code), flags=re.M)
    head = re.search(rf"\b(?:struct|class)\s+{struct}\s*(?::[\w\s:]*?(\w+)\s*)?\{{", code)
    if head:
        body = code[head.end() : closing(code, head.end() - 1, "{}")]
    elif unnamed := re.search(rf"\btypedef\s+struct\s*\w*\s*\{{([^{{}}]*)\}}\s*{struct}\s*;", code):
        body = unnamed[1]
    else:
        return []
    body = re.sub(r"\bunion\s*\{([^{}]*)\}\s*;|\b(?:public|private|protected)\s*:", r"\1", body)
    while "{" in body:  # a function's body ends its declaration, and an initial value does not
        start = body.index("{")
        ending = ";" if "(" in body[:start].rpartition(";")[2].partition("=")[0] else ""
        body = body[:start] + ending + body[closing(body, start, "{}") + 1 :]
    found = members(code, head[1]) if head and head[1] else []
    for declaration in body.split(";"):
        names = [_words(each) for each in split(declaration)]
        is_function = "(" in re.split(r"[=\[]", declaration)[0] or "operator" in declaration
        if names and len(names[0]) > 1 and not is_function and names[0][0] not in _NO_DATA:
            found += [(names[0][-2], words[-1]) for words in names]
    return found


def bare(text: str) -> str:
    """As `code_only`, and without directives or the qualifiers that take arguments."""
    return _QUALIFIERS.sub(_blank, re.sub(r"^[ \t]*#(?:\\\n|[^\n])*", _blank, code_only(text), flags=re.M))


def kernels(text: str) -> list[Signature]:
    code = bare(text)
    qualified = qualifier(code)
    found = []
    for match in re.finditer(r"\b__global__\b[^;{}(]*?(\w+)\s*\(", code):
        end = closing(code, match.end() - 1, "()")
        if not code[end + 1 :].lstrip().startswith("{"):
            continue
        head = re.split(r"[;{}]", code[: match.start()])[-1]
        template = re.search(r"\btemplate\s*<(.*)>", head, re.S)
        written = split(code[match.end() : end])
        names = own_names([_words(each)[-1] for each in written])
        found.append(Signature(match[1], qualified(match), names, split(template[1]) if template else None, written))
    return found


def kernel_names(text: str) -> set[str]:
    """What seem to be kernels, even in a source whose brackets do not match or whose keywords are misspelt."""
    heads = r"\b_*global_*\b[^;{}]*?\bvoid\s+(\w+)|\b__global__\b[^;{}(]*?(\w+)\s*\("
    return {"".join(match) for match in re.findall(heads, bare(text))}


def head_of(kernel: str, texts: dict[str, str]) -> tuple[str, int]:
    """The file and the line where a kernel begins, or else the first line of all."""
    for file, text in texts.items():
        if match := re.search(rf"\b__global__\b[^;{{}}]*?\b{re.escape(kernel)}\s*\([^;{{]*{{", text):
            return file, text.count("\n", 0, match.start()) + 1
    return next(iter(texts)), 1


def line_marker(file: str) -> str:
    return '#line 1 "{}"\n'.format(file.replace("\\", "\\\\").replace('"', '\\"'))


def rewrite_includes(text: str, replacement: Callable[[str, bool], str | None]) -> str:
    """`replacement` is given each include's name, and whether it is in quotes. None leaves the directive as it is."""
    code = code_only(text)

    def rewritten(match: re.Match[str]) -> str:
        new = replacement(match[2] or match[3], bool(match[2])) if code[match.start(1)] == "#" else None
        return match[0] if new is None else new

    return _INCLUDE.sub(rewritten, text)


def drop_c_linkage(text: str) -> str:
    """Without `extern "C"`, a kernel may be called `cos` or `select` beside the C library's function of that name."""
    return _C_LINKAGE.sub(lambda match: " " * len(match[0]), text)


def rewrite_launches(text: str) -> str:
    """`kernel<<<n, l2, stream>>>(...)` as a use of `ASCENDLAB_LAUNCH`. No line is added or removed."""
    code = code_only(text)
    for match in reversed(list(re.finditer(r"(?<!operator)<<<([^;]*?)>>>(?!>)", code))):
        name_end = len(code[: match.start()].rstrip(" \t\r\n\\"))
        if code[name_end - 1 : name_end] == ">":
            name_end = len(code[: closing(code, name_end - 1, "><", -1)].rstrip(" \t\r\n\\"))
        backwards = _CALLEE.match(code[:name_end][::-1])
        start = name_end - (backwards.end() if backwards else 0)
        call = f"ASCENDLAB_LAUNCH({text[start : match.start()]})({text[match.start(1) : match.end(1)]})"
        text = text[:start] + call + text[match.end() :]
    return text
