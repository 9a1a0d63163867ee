"""A compiler's output, cut down to the user's own lines and put in plain words."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from itertools import takewhile

from ascendlab.cpp import left_out
from ascendlab.cpp.declarations import declared_functions, declared_names
from ascendlab.cpp.errors import CompileError, at_line
from ascendlab.cpp.scan import code_only
from ascendlab.cpp.source import ENTRIES, Source
from ascendlab.cpp.spelling import why_left_out
from ascendlab.wording import sentences, tr

Error = tuple[str, int, str]
"""A file, a line and a message."""
_PLACE = re.compile(r"^(.+?):(\d+):(?:\d+:)?\s+(.*)$")
_UNKNOWN = (
    r"'(?P<name>\w+)' is not a member of '(?P<space>[\w:]+)'",
    r"'(?P<name>\w+)' in namespace '(?P<space>[\w:]+)' does not name a",
    r"no (?:member|type|template) named '(?P<name>\w+)' in (?:namespace )?'(?P<space>[\w:]+)",
    r"'(?:const )?(?:class |struct )?(?P<space>[\w:]+).* has no member named '(?P<name>\w+)'",
    r"'(?:(?P<space>[\w:]+)::)?(?P<name>\w+)' has not been declared",
    r"'(?P<name>\w+)' (?:was not declared in this scope|does not name a type)",
    r"(?:undeclared identifier|unknown type name|no template named) '(?P<name>\w+)'",
    r"no arguments to '(?P<name>\w+)' that depend on a template",
)
_INTRINSIC = re.compile(r"v[a-z0-9_]+|copy_\w+_to_\w+|set_\w+")
_MOST_ERRORS = 4
_WIDE = re.compile("[\xa0\u2018-\u201d\u3000-\u3011\uff01-\uff5e]")
"""What a Chinese input method, or a web page, gives in place of ASCII's punctuation."""
_ASCII = str.maketrans("、。“”‘’【】《》", ",.\"\"''[]<>")  # noqa: RUF001
_UNFINISHED = re.compile(r"(?!(if|for|while|else|template)\b).*([\w)\]]|\+\+|--|\S\s*\})")
_NO_SEMICOLON = re.compile(r"expected (?:(?:'.' or )?';'|initializer before)(?! before '[)\]]')")


def compile_error(output: str, source: Source, unused: Collection[str] = ()) -> CompileError:
    """If the model lacks names, other than the `unused`, only those are told, since other errors follow from them."""
    errors = list(_errors(output, source))
    if slips := _wide_punctuation(errors, output, source) or _missing_semicolon(errors, source):
        told = (f"{at_line(file, n, text)}\n    {_line(source, file, n)}" for file, n, text in slips)
        return CompileError("\n".join(told))
    found: dict[tuple[str, int], str] = {}
    missing: dict[tuple[str, int], str] = {}
    for file, line, text in errors:
        name, space = _unknown(text)
        lacks = _is_vendors(name, space, source)
        message = _lack(name, space) if lacks else _plain(text, name, space, _line(source, file, line), source)
        if name not in unused and message not in found.values():
            found.setdefault((file, line), message)
            if lacks:
                missing.setdefault((file, line), message)
    own = {place: message for place, message in found.items() if place[0] in source.texts}
    reports = []
    for (file, line), message in list((missing or own or found).items())[:_MOST_ERRORS]:
        if file in source.texts:
            quoted = "" if missing else "\n    " + _line(source, file, line)
            message = at_line(file, line, message) + quoted
        reports.append(message)
    never = [
        tr("{name} is declared and never defined", name=name) for name in dict.fromkeys(_undefined_symbols(output))
    ]
    error = CompileError(
        "\n".join(reports or never) or output.strip()[-1500:] or tr("The compiler failed without a message.")
    )
    error.in_launcher = bool(found) and all(file == ENTRIES for file, _ in found)
    return error


def _wide_punctuation(errors: list[Error], output: str, source: Source) -> list[Error]:
    """g++ takes such a mark for a letter, and complains of everything around it."""
    slips = []
    for file, text in source.texts.items():
        for number, line in enumerate(code_only(text).split("\n"), 1):
            blamed = any(at == file and 0 <= n - number <= 1 for at, n, _ in errors) or f"{file}:{number}:" in output
            if blamed and (mark := _WIDE.search(line)):
                plain = unicodedata.normalize("NFKC", mark[0].translate(_ASCII))
                what = f"'{mark[0]}' ({unicodedata.name(mark[0]).lower().replace('fullwidth', 'full-width')})"
                slips.append((file, number, tr("{what} is not C++: type the ASCII '{plain}'.", what=what, plain=plain)))
    return slips[:_MOST_ERRORS]


def _missing_semicolon(errors: list[Error], source: Source) -> list[Error]:
    """A compiler may notice only on the next line, and its later errors follow from this one."""
    if not errors or errors[0][0] not in source.texts:
        return []
    file, number, text = errors[0]
    lines = [line.strip() for line in code_only(source.texts[file]).split("\n")[:number]]
    above = max((n for n, line in enumerate(lines[:-1], 1) if line and line[0] != "#"), default=0)
    unfinished = above and _UNFINISHED.fullmatch(lines[above - 1])
    run_together = unfinished and (lines[above - 1] == "return" or re.match(r"\*\w+ = ", lines[-1]))
    if not (run_together or _NO_SEMICOLON.match(text)):
        return []
    noticed_late = re.match("expected (initializer|',' or)", text) or re.search(r"[;{,(]$|^\}$", lines[-1])
    return [
        (file, above if unfinished and noticed_late else number, tr("expected ';': a statement lacks its semicolon."))
    ]


def lacking(output: str, source: Source) -> set[str]:
    """The names that the source looks for in `AscendC`, and the headers do not have."""
    unknown = [_unknown(text) for _, _, text in _errors(output, source)]
    return {name for name, space in unknown if space in ("", "AscendC") and _is_vendors(name, space, source)}


def undefined(output: str, names: Iterable[str]) -> set[str]:
    """Those of `names` that the linker could not find."""
    symbols = " ".join(_undefined_symbols(output))
    return {name for name in names if re.search(rf"AscendC::{name}\b", symbols)}


def _line(source: Source, file: str, number: int) -> str:
    return "".join(source.texts.get(file, "").split("\n")[number - 1 : number]).strip()


def _undefined_symbols(output: str) -> list[str]:
    return re.findall(r"undefined reference to `(.+)'", output)


def _errors(output: str, source: Source) -> Iterator[Error]:
    """Each error, at the innermost line of the user's that led to it."""
    places = [(match[1], int(match[2]), match[3]) for line in output.splitlines() if (match := _PLACE.match(line))]
    for at, (file, line, text) in enumerate(places):
        if not re.match("(fatal )?error: ", text):
            continue
        if file not in source.texts:  # g++ says what required this before the error, and clang++ after it
            before = reversed(list(_while(reversed(places[:at]), "required ")))
            trail = [*before, *_while(places[at + 1 :], "note: ")]
            file, line = next(((f, n) for f, n, _ in trail if f in source.texts), (file, line))
        if "enable_if<false" not in text:  # g++'s account of why an overload was passed over
            yield file, line, text.partition("error: ")[2]


def _while(places: Iterable[Error], start: str) -> Iterator[Error]:
    return takewhile(lambda place: place[2].startswith(start), places)


def _unknown(message: str) -> tuple[str, str]:
    """The name that the compiler did not find, if that is the error, and where it looked."""
    for pattern in _UNKNOWN:
        if match := re.search(pattern, message):
            return match["name"], match.groupdict().get("space") or ""
    return "", ""


def _is_vendors(name: str, space: str, source: Source) -> bool:
    if space or not name:
        return space.partition("::")[0] in ("AscendC", "platform_ascendc", "ge")
    if name.startswith(("acl", "ACL_", "asc_", "__")) or (_INTRINSIC.fullmatch(name) and "__ubuf__" in source.code):
        return True
    if not name.isalpha() and why_left_out(name) and (name.isupper() or name.endswith("_t")):
        return True
    if name.isupper() or not name[0].isupper() or name.endswith("TilingData"):
        return False
    if why_left_out(name) or f"AscendC::{name}" in source.code:
        return True
    return "namespace AscendC" in source.code and not _near(name, source)


def _near(name: str, source: Source) -> list[str]:
    """A name of the user's that this one may be a misspelling of."""
    return get_close_matches(name, set(re.findall(r"(?<![\w:])\w+", source.code)) - {name}, 1, 0.88)


def _lack(name: str, space: str) -> str:
    full, known = f"{space}::{name}".removeprefix("::"), declared_names() - {name}
    if spellings := {each for each in known if each.lower() == name.lower().replace("queue", "que")}:
        return tr("{name} is not declared. Did you mean {near}?", name=name, near=min(spellings))
    if reason := left_out.reason(name) or why_left_out(name):
        return tr("{full} is not modelled: {reason}.", full=full, reason=reason)
    if near := get_close_matches(name, known, 1, 0.88):
        return tr("{full} is not modelled by ascendlab. Did you mean {near}?", full=full, near=near[0])
    return tr("{full} is not modelled by ascendlab.", full=full)


def _plain(message: str, name: str, space: str, written: str, source: Source) -> str:
    if header := re.match(r"'?([^':\s]+)'?(?:: No such file| file not found)", message):
        if reason := left_out.reason(header[1]):
            return tr("the header {header} was not found: {reason}.", header=header[1], reason=reason)
        return tr(
            "the header {header} was not found: if it is Huawei's, it is not modelled; if it is yours, give it "
            "with headers= or -I.",
            header=header[1],
        )
    if name and not space and (advice := _undeclared(name, source)):
        return advice
    if "ascendlab::Launch<" in message or (re.match("no match.*lambda", message) and "<<<" in written):
        return tr("this launch does not fit its kernel: check the arguments in <...>, in <<<...>>> and in (...).")
    message = re.sub(
        r" \{aka[^}]*\}| \(aka '[^']*'\)| \[with .*\]| \[-f\w+\]|AscendC::|ascendlab::(?:bases::)?", "", message
    )
    message = message.replace("Narrow<10>", "half").replace("Narrow<7>", "bfloat16_t").replace(" >", ">")
    if re.search(r"operands to '\?:'|conditional expression is ambiguous", message) and re.search(
        "half|bfloat", message
    ):
        return tr("{message}: cast both to one type, as in (half)0.", message=message)
    called = re.match(r"no matching function for call to '(\w+)[<(']", message)
    if called and called[1] in declared_functions():
        return tr(
            "{message}: check the arguments and their types; if they are right, this form is not modelled.",
            message=message,
        )
    return message


def _undeclared(name: str, source: Source) -> str | None:
    if name == "TILING_KEY_VAR":
        return tr("TILING_KEY_IS needs the key that the host sets: pass -DTILING_KEY_VAR=..., or defines= to cpp.load.")
    guess, advice = [tr("Did you mean {near}?", near=near) for near in _near(name, source)], []
    if name.endswith("TilingData"):
        advice = [tr("Define the struct, include its header, or give it with tiling=.")]
    elif name.isupper():
        advice = [tr("If the build should define it, pass -D{name}=..., or defines= to cpp.load.", name=name)]
    return sentences(tr("{name} is not declared.", name=name), *guess, *advice) if guess or advice else None
