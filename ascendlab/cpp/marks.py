"""Code that the build adds to a kernel's text, so that the model learns what no call would tell it.

A mark changes no result and adds no line. It is placed by reading the text, which can go wrong, so a source that
does not compile is built again without its marks.
"""

import re

from ascendlab.cpp import callers, outline, wraps

_MARK = re.compile(r"/\*mark\*/.*?/\*end\*/")


def added(file: str, text: str, helpers: set[str]) -> str:
    """`helpers` are the names of the device functions that it may call."""
    narrow, found = wraps.narrow_variables(text), []
    for function in outline.functions(file, text):
        if function.on_device and "constexpr" not in function.head:
            own = (*wraps.marks(function.body, narrow), *callers.marks(function.body, helpers))
            found += [(function.start + place, mark) for place, mark in own]
    pieces, done = [], 0
    for place, mark in sorted(found, key=lambda each: each[0]):
        pieces += [text[done:place], f"/*mark*/{mark}/*end*/"]
        done = place
    return "".join(pieces) + text[done:]


def removed(text: str) -> str:
    return _MARK.sub("", text)
