"""What can go wrong on the C++ side, and a compiler's output cut down to the user's own lines."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from ascendlab.cpp.source import ENTRIES, Source
from ascendlab.machine.errors import Explained
from ascendlab.machine.sites import label_of


class CompilerMissingError(Explained, RuntimeError):
    """There is no C++ compiler. The message says how to get one."""


class CompileError(Explained, ValueError):
    """The source does not compile."""

    in_launcher = False
    """Whether only the generated code that starts the kernels failed."""


class CrashError(Explained, RuntimeError):
    """The C++ code crashed or never ended. It ran in another process, so this one is unharmed."""


class HostError(Explained, RuntimeError):
    """Host code misused the runtime."""


_PLACE = re.compile(r"^(.+?):(\d+):(?:\d+:)?\s+(.*)$")
_UNKNOWN = (
    r"'(\w+)' is not a member of '([\w:]+)'", r"'(\w+)' in namespace '([\w:]+)' does not name a",
    r"no (?:member|type|template) named '(\w+)' in (?:namespace )?'([\w:]+)", r"'(?:[\w:]+::)?(\w+)' has not been declared()",
    r"'(\w+)' was not declared in this scope()", r"'(\w+)' does not name a type()",
    r"(?:undeclared identifier|unknown type name|no template named) '(\w+)'()", r"no arguments to '(\w+)' that depend on a template()",
)  # fmt: skip
_MOST_ERRORS = 4


def compile_error(output: str, source: Source) -> CompileError:
    """Each error stands at the innermost line of the user's that led to it."""
    places = [(match[1], int(match[2]), match[3]) for line in output.splitlines() if (match := _PLACE.match(line))]
    found: dict[tuple[str, int], str] = {}
    for at, (file, line, text) in enumerate(places):
        if not re.match("(fatal )?error: ", text):
            continue
        if file not in source.texts:  # g++ says what required this before the error, and clang++ after it
            before = reversed(list(_while(reversed(places[:at]), "required ")))
            trail = [*before, *_while(places[at + 1 :], "note: ")]
            file, line = next(((f, n) for f, n, _ in trail if f in source.texts), (file, line))
        message = _plain(text.partition("error: ")[2], source)
        if message not in found.values():
            found.setdefault((file, line), message)
    missing = {place: message for place, message in found.items() if "is not modelled" in message}
    reports = []
    for (file, line), message in list((missing or found).items())[:_MOST_ERRORS]:
        if file in source.texts:
            quoted = "" if missing else "\n    " + "".join(source.texts[file].split("\n")[line - 1 : line]).strip()
            message = f"{label_of(file)}, line {line}: {message}{quoted}"
        reports.append(message)
    undefined = [
        f"{name} is declared and never defined"
        for name in dict.fromkeys(re.findall(r"undefined reference to `(.+)'", output))
    ]
    error = CompileError(
        "\n".join(reports or undefined) or output.strip()[-1500:] or "The compiler failed without a message."
    )
    error.in_launcher = bool(found) and all(file == ENTRIES for file, _ in found)
    return error


def _while(places: Iterable[tuple[str, int, str]], start: str) -> Iterator[tuple[str, int, str]]:
    return takewhile(lambda place: place[2].startswith(start), places)


def _plain(message: str, source: Source) -> str:
    if header := re.match(r"'?([^':\s]+)'?(?:: No such file| file not found)", message):
        return f"the header {header[1]} was not found: if it is Huawei's, it is not modelled; if it is yours, give it with headers= or -I."
    if member := re.search(r"'(?:const )?(?:class |struct )?(AscendC::\w+).* has no member named '(\w+)'", message):
        return f"{member[1]}::{member[2]} is not modelled by ascendlab (or is misspelt)."
    for pattern in _UNKNOWN:
        if match := re.search(pattern, message):
            name, space = match[1], match[2]
            if name.isupper() and not space:
                return f"{name} is not declared. If the build should define it, pass -D{name}=..., or defines= to cpp.load."
            api_like = name.startswith("acl") or (
                name[0].isupper() and ("namespace AscendC" in source.code or f"AscendC::{name}" in source.code)
            )
            if space.startswith(("AscendC", "platform_ascendc", "ge")) or (not space and api_like):
                return f"{space + '::' if space else ''}{name} is not modelled by ascendlab (or is misspelt)."
    message = re.sub(r" \{aka[^}]*\}| \(aka '[^']*'\)| \[with .*\]| \[-f\w+\]|AscendC::", "", message)
    return message.replace("ascendlab::bases::Narrow<10>", "half").replace("ascendlab::bases::Narrow<7>", "bfloat16_t")
