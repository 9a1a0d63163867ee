"""Code that the build adds to a kernel's text, so that the model learns what no call would tell it.

A mark changes no result and adds no line. It is placed by reading the text, which can go wrong, so a source that
does not compile is built again without its marks.
"""

import re
from collections.abc import Mapping

from ascendlab.cpp import callers, outline, wraps

_MARK = re.compile(r"/\*mark\*/.*?/\*end\*/")


def added(file: str, texts: Mapping[str, str]) -> str:
    """The other `texts` hold helpers that it may call."""
    text, found = texts[file], []
    narrow, helpers = wraps.narrow_variables(text), _helpers(texts)
    for function in outline.functions(file, text):
        if function.on_device and "constexpr" not in function.head:
            own = (*wraps.marks(function.body, narrow, helpers), *callers.marks(function.body, helpers))
            found += [(function.start + place, mark) for place, mark in own]
    pieces, done = [], 0
    for place, mark in sorted(found, key=lambda each: each[0]):
        pieces += [text[done:place], f"/*mark*/{mark}/*end*/"]
        done = place
    return "".join(pieces) + text[done:]


def _helpers(texts: Mapping[str, str]) -> dict[str, list[str]]:
    """The parameters of each device function, or none if several have its name."""
    found: dict[str, list[str]] = {}
    for each in outline.everything(texts):
        if each.on_device:
            found[each.name] = [] if each.name in found else each.parameters
    return found


def removed(text: str) -> str:
    return _MARK.sub("", text)
