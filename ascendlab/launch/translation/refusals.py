"""What pyasc refuses, in plain words and with what to write instead."""

import re

Place = tuple[str, int]


class Refusal(Exception):
    """Its arguments are a sentence and, once that is known, its `Place`."""


_NUMBER = "asc.number(0, asc.int32)"
_EXPLANATIONS = {
    r"NameError: min is": "pyasc has no `min`: write `a if a < b else b`",
    r"NameError: max is": "pyasc has no `max`: write `a if a > b else b`",
    r"NameError: abs is": "pyasc has no `abs`: write `a if a > 0 else 0 - a`",
    r"NameError: print is": "pyasc has no `print`: use asc.printf",
    r"NameError: (sum|any|all|round|divmod|pow|bool|enumerate|zip|reversed|sorted|map|filter|[gs]etattr|hasattr) is": (
        r"pyasc has no `\1`: write it out with operators, or with a loop over range"
    ),
    r"NameError: (\w+) is": (
        rf"pyasc does not know `\1` here. It forgets what a loop or an `if` defines: set it earlier, as to {_NUMBER}"
    ),
    r"'(\w+)' was re-assigned.*initial type is (?:int|float|bool),": (
        rf"`\1` starts as a constant and changes at run time: start it as {_NUMBER}, or with asc.float32"
    ),
    r"Return statement": "pyasc has no `return` inside a loop or an `if`: put the rest under the opposite condition",
    r"(Break|Continue) syntax": "pyasc has no `break` or `continue`: put the rest of the loop under an `if`",
    r"(\w+Comp|GeneratorExp) syntax": "pyasc has no comprehensions: write the items out, or loop over asc.static_range",
    r"Nested functions|Lambda syntax": "pyasc has no functions within a kernel: make this an @asc.jit helper",
    r"(\w+) syntax is not": r"pyasc does not translate this syntax (Python calls it \1)",
    r"Only simple comparison|Chained boolean": "pyasc takes operands in pairs: write `(a < b and b < c) and d`",
    r"Only for-loops|has no attribute 'func'": "pyasc loops only over range(...) or asc.static_range(...)",
    r"(int|float)\(\) argument must be": "pyasc converts a run-time number only with asc.number(value, dtype)",
    r"cast from (\w+) to (\w+) is not": (
        r"pyasc cannot convert \1 to \2 in one step: with asc.number, change the width and then the kind"
    ),
    r"list indices must|tuple indices must": "pyasc cannot index a list with a run-time value: use asc.array",
    r"materialization: DataType": (
        "pyasc needs a type while it translates: pass it as an asc.ConstExpr, or choose it with an `if` statement"
    ),
    r"inconsistent result types: (\w+) / (\w+)": r"pyasc needs one type on both sides, not \1 and \2: use asc.number",
    r"op operand #\d must be signless": (
        "pyasc cannot compute with unsigned numbers: use a signed field, or asc.number(value, asc.int32)"
    ),
    r"'(?:int|bool)' object has no attribute '(?:logical_\w+|__not__)'": (
        "pyasc has no `and`, `or` or `not` between constants: nest the conditions, or compare with 0"
    ),
    r"get_i8\(\): incompatible": "pyasc takes a constant of at most 127 here, as for repeats: use the count form",
    r"conflict with JIT configuration options: (.*)": r"pyasc keeps the name \1 for an option: rename that parameter",
}


def explained(message: str) -> str:
    """pyasc's own words are passed on where there are no plainer ones."""
    for pattern, explanation in _EXPLANATIONS.items():
        if match := re.search(pattern, message):
            return match.expand(explanation) + "."
    return f"pyasc refuses this. It says: {message.strip().rstrip('.')}."


def lacking(name: str) -> Refusal:
    return Refusal(f"pyasc has no `{name}`: do without it, or write this kernel in C++.")


def from_diagnostics(printed: str, error: Exception, definition: Place) -> Refusal:
    """pyasc's later passes print their errors, each with its place."""
    match = re.search(r'^(?:loc\([a-z(]*")?(.*?)"?:(\d+):\d+.*?: error: (.*)', printed, re.M)
    if match:
        return Refusal(explained(match[3]), (match[1], int(match[2])))
    return Refusal(explained(str(error)), definition)
