"""The lines that called a kernel's helper function, and what they call its tensors."""

import re
from collections.abc import Container, Iterator, Mapping

from ascendlab.cpp import outline, scan
from ascendlab.machine.findings import Finding

_TEMPLATE = r"\s*(?:<[^;(){}|&]*>\s*)?"
_OWNER = r"\w+(?:\[\w+\])?(?:\.|->|::)(?:template )?"
_CALL = re.compile(rf"(?:(?<=[;{{}}=)])|(?<=\breturn )|(?<=\belse ))\s*((?:{_OWNER})*(\w+)){_TEMPLATE}\(")


def marks(body: str, helpers: Container[str]) -> Iterator[tuple[int, str]]:
    """For a call that starts a statement or a value. The `Calling` of bridge.h lasts until the statement ends."""
    for call in _CALL.finditer(body):
        if call[2] in helpers:
            yield call.start(1), "(::ascendlab::Calling(__FILE__, __LINE__), "
            yield scan.closing(body, call.end() - 1, "()") + 1, ")"


def passed(finding: Finding, texts: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """Each tensor, queue or buffer on the finding's line that the kernel has under another name."""
    names = {word: word for word in re.findall(r"\w+", finding.site.text)}
    for site, caller in zip((finding.site, *finding.callers), finding.callers):
        above = [each for each in outline.functions(site.file, texts.get(site.file, "")) if each.line <= site.line]
        if not above:
            return ()
        given = scan.arguments(caller.text, above[-1].name + _TEMPLATE)
        pairs = zip(above[-1].parameters, given[0]) if len(given) == 1 else ()
        theirs = {re.findall(r"\w+", own)[-1]: name for own, name in pairs if re.search("Tensor|TQue|TBuf", own)}
        names = {word: theirs[name] for word, name in names.items() if name in theirs}
    return tuple((word, name) for word, name in names.items() if name != word)
