"""What pyasc refuses, in plain words and with what to write instead."""

import re

from ascendlab.wording import later, tr

Place = tuple[str, int]


class Refusal(Exception):
    """Its arguments are a sentence and, once that is known, its `Place`."""


_EXPLANATIONS = {
    r"NameError: min is": later("pyasc has no `min`: write `a if a < b else b`."),
    r"NameError: max is": later("pyasc has no `max`: write `a if a > b else b`."),
    r"NameError: abs is": later("pyasc has no `abs`: write `a if a > 0 else 0 - a`."),
    r"NameError: print is": later("pyasc has no `print`: use asc.printf."),
    r"NameError: (?P<name>sum|any|all|round|divmod|pow|bool|"
    r"enumerate|zip|reversed|sorted|map|filter|[gs]etattr|hasattr) is": later(
        "pyasc has no `{name}`: write it out with operators, or with a loop over range."
    ),
    r"NameError: (?P<name>\w+) is": later(
        "pyasc does not know `{name}` here. It forgets what a loop or an `if` defines: set it earlier, as to "
        "asc.number(0, asc.int32)."
    ),
    r"'(?P<name>\w+)' was re-assigned.*initial type is (?:int|float|bool),": later(
        "`{name}` starts as a constant and changes at run time: start it as asc.number(0, asc.int32), or with "
        "asc.float32."
    ),
    r"Return statement": later(
        "pyasc has no `return` inside a loop or an `if`: put the rest under the opposite condition."
    ),
    r"(Break|Continue) syntax": later("pyasc has no `break` or `continue`: put the rest of the loop under an `if`."),
    r"(\w+Comp|GeneratorExp) syntax": later(
        "pyasc has no comprehensions: write the items out, or loop over asc.static_range."
    ),
    r"Nested functions|Lambda syntax": later("pyasc has no functions within a kernel: make this an @asc.jit helper."),
    r"(?P<name>\w+) syntax is not": later("pyasc does not translate this syntax (Python calls it {name})."),
    r"Only simple comparison|Chained boolean": later("pyasc takes operands in pairs: write `(a < b and b < c) and d`."),
    r"Only for-loops|has no attribute 'func'": later("pyasc loops only over range(...) or asc.static_range(...)."),
    r"(int|float)\(\) argument must be": later("pyasc converts a run-time number only with asc.number(value, dtype)."),
    r"cast from (?P<first>\w+) to (?P<second>\w+) is not": later(
        "pyasc cannot convert {first} to {second} in one step: with asc.number, change the width and then the kind."
    ),
    r"list indices must|tuple indices must": later("pyasc cannot index a list with a run-time value: use asc.array."),
    r"materialization: DataType": later(
        "pyasc needs a type while it translates: pass it as an asc.ConstExpr, or choose it with an `if` statement."
    ),
    r"inconsistent result types: (?P<first>\w+) / (?P<second>\w+)": later(
        "pyasc needs one type on both sides, not {first} and {second}: use asc.number."
    ),
    r"op operand #\d must be signless": later(
        "pyasc cannot compute with unsigned numbers: use a signed field, or asc.number(value, asc.int32)."
    ),
    r"'(?:int|bool)' object has no attribute '(?:logical_\w+|__not__)'": later(
        "pyasc has no `and`, `or` or `not` between constants: nest the conditions, or compare with 0."
    ),
    r"get_i8\(\): incompatible": later(
        "pyasc takes a constant of at most 127 here, as for repeats: use the count form."
    ),
    r"conflict with JIT configuration options: (?P<name>.*)": later(
        "pyasc keeps the name {name} for an option: rename that parameter."
    ),
}


def explained(message: str) -> str:
    """pyasc's own words are passed on where there are no plainer ones."""
    for pattern, explanation in _EXPLANATIONS.items():
        if match := re.search(pattern, message):
            return explanation.given(**match.groupdict())
    return tr("pyasc refuses this. It says: {message}.", message=message.strip().rstrip("."))


def lacking(name: str) -> Refusal:
    return Refusal(tr("pyasc has no `{name}`: do without it, or write this kernel in C++.", name=name))


def from_diagnostics(printed: str, error: Exception, definition: Place) -> Refusal:
    """pyasc's later passes print their errors, each with its place."""
    match = re.search(r'^(?:loc\([a-z(]*")?(.*?)"?:(\d+):\d+.*?: error: (.*)', printed, re.M)
    if match:
        return Refusal(explained(match[3]), (match[1], int(match[2])))
    return Refusal(explained(str(error)), definition)
