"""Template tiling keys: the choices that `ASCENDC_TPL_ARGS_DECL` lists, and how a key holds one of each."""

import re
from dataclasses import dataclass

from ascendlab.cpp import scan
from ascendlab.cpp.source import TYPE_CODES
from ascendlab.wording import tr

_NAMED = {"false": 0, "true": 1, "C_FORMAT_NCHW": 0, "C_FORMAT_NHWC": 1, "C_FORMAT_ND": 2}
_NAMED |= {f"C_DT_{name}": code for name, code in TYPE_CODES.values()}
_KERNEL_TYPES = {"AIV_ONLY": 0, "AIC_ONLY": 1, "MIX_AIV_1_0": 4, "MIX_AIC_1_0": 5, "MIX_AIC_1_1": 6, "MIX_AIC_1_2": 7}
_NAMED |= {f"ASCENDC_TPL_{name}": code for name, code in _KERNEL_TYPES.items()}


def number(word: str) -> int | None:
    """The value of a literal or of a constant of Huawei's. None for others, such as `ASCENDC_TPL_INPUT(0)`."""
    literal = re.fullmatch(r"[(\s]*(?:(0x[\da-fA-F]+)|(\d+))[uUlL]*[)\s]*|ASCENDC_TPL_(\d+)_BW", word)
    return int(literal[1] or literal[2] or literal[3], 16 if literal[1] else 10) if literal else _NAMED.get(word)


@dataclass
class _Choice:
    name: str
    bits: int
    values: list[int | None]
    """None stands for whatever an operand has."""
    by_index: bool
    """Whether the key holds a value's place in the list, and not the value."""


def _choice(text: str) -> _Choice:
    macro, (name, *words) = text.partition("(")[0].strip(), scan.arguments(text, r"ASCENDC_TPL_\w+")[0]
    if "_UINT_" not in macro:
        return _Choice(name, 1 if "_BOOL_" in macro else 8, [*map(number, words)], False)
    bits = number(words.pop(0)) or 0 if macro.endswith("DECL") else 0
    mode, values = words[0], [number(word) or 0 for word in words[1:]]
    if not mode.endswith("LIST"):  # a count of ranges, the two ends of each, and then single values
        ends, singles = values[1 : 1 + 2 * values[0]], values[1 + 2 * values[0] :]
        values = [n for first, last in zip(ends[::2], ends[1::2]) for n in range(first, last + 1)] + singles
    return _Choice(name, bits, [*values], True)


@dataclass
class TemplateKeys:
    declared: list[_Choice]
    selected: list[list[_Choice]]
    """The combinations that the vendor's build would compile."""

    @classmethod
    def find(cls, code: str, operator: str) -> "TemplateKeys | None":
        lists = re.split(r"(?=\bASCENDC_TPL_ARGS_DECL\b)", code)[1:]
        text = next((each for each in lists if re.match(rf"\w+\s*\(\s*{operator}\b", each)), "".join(lists[:1]))
        if not text:
            return None
        declared = scan.arguments(text, "ASCENDC_TPL_ARGS_DECL")[0][1:]
        selected = scan.arguments(text, "ASCENDC_TPL_ARGS_SEL")
        return cls([*map(_choice, declared)], [[*map(_choice, each)] for each in selected])

    def encode(self, values: list[int]) -> int:
        if len(values) != len(self.declared):
            names = ", ".join(each.name for each in self.declared)
            message = tr(
                "the key is made of {names}, in that order, and this gives {count} values.",
                names=names, count=len(values),
            )  # fmt: skip
            raise ValueError(message)
        key = 0
        for choice, value in reversed(list(zip(self.declared, values))):
            if not {value, None} & set(choice.values):
                listed = ", ".join(map(str, choice.values))
                message = tr(
                    "{name} is {value}, and ASCENDC_TPL_ARGS_DECL lists only {listed}.",
                    name=choice.name, value=value, listed=listed,
                )  # fmt: skip
                raise ValueError(message)
            held = choice.values.index(value) if choice.by_index else value
            if held >> choice.bits:
                message = tr(
                    "{name} is {value}, which does not fit in its {bits} bits of the key.",
                    name=choice.name, value=value, bits=choice.bits,
                )  # fmt: skip
                raise ValueError(message)
            key = key << choice.bits | held
        return key

    def decode(self, key: int) -> list[int]:
        """The kernel's template arguments."""
        values, rest = {}, key
        for choice in self.declared:
            rest, held = divmod(rest, 2**choice.bits)
            values[choice.name] = (choice.values[held:] or [-1])[0] or 0 if choice.by_index else held
        for combination in self.selected:
            if not rest and all({values[c.name], None} & set(c.values) for c in combination if c.name in values):
                return list(values.values())
        meaning = ", ".join(f"{name} = {value}" for name, value in values.items())
        message = tr(
            "the tiling key {key} means {meaning}, and ASCENDC_TPL_SEL lists no such kernel.", key=key, meaning=meaning
        )
        raise ValueError(message)
