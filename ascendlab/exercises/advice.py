"""A report as an exercise words it: at the learner's own lines, and without advice that the exercise forbids."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ascendlab.exercises.rules import Rule
from ascendlab.machine.findings import Finding
from ascendlab.wording import tr

_PACKAGE = "ascendlab/"
_SENTENCE = re.compile(r".+?(?:\.(?= |$)|。|$)")
_ALTERNATIVE = re.compile(r"(?:, or |，或).*?(?=[.。]?$)")


def forbidden(banned: Sequence[str], budget: Iterable[Rule]) -> list[str]:
    """The names that an answer may not use. Without `enque`, a queue's other calls are of no use either."""
    names = [*banned, *(name for rule in budget for name in getattr(rule, "forbids", ()))]
    return [*names, "alloc_tensor"] if "enque" in names else names


def allowed(hint: str, names: Sequence[str]) -> str:
    """The hint without each alternative, or else each sentence, that has one of these names."""

    def offends(text: str) -> bool:
        return not set(names).isdisjoint(re.findall(r"\w+", text, re.ASCII))

    shortened = (_ALTERNATIVE.sub("", each) if offends(each) else each for each in _SENTENCE.findall(hint))
    return "".join(each for each in shortened if not offends(each)).strip()


def of_finding(finding: Finding) -> str:
    """If the kernel is the package's own, the learner can neither see its lines nor follow a hint about them."""
    own = [site for site in (finding.site, *finding.callers) if not site.label.startswith(_PACKAGE)]
    if not own:
        cause = tr("This is what happens when the exercise's kernel is launched with your numbers.")
        return "\n  ".join([str(finding).partition("\n")[0], *finding.detail.splitlines(), cause])
    other = finding.other if finding.other and not finding.other.site.label.startswith(_PACKAGE) else None
    passed = finding.passed if own[0] is finding.site else ()
    return str(replace(finding, site=own[0], callers=tuple(own[1:]), other=other, passed=passed))


def of_values(text: str) -> str:
    """Which elements are wrong, and how they came about unless that story is told in the package's lines."""
    return "\n".join(text.split("\n")[:2]) if _PACKAGE in text else text
