"""The model words its reports in Python's names. This puts them into Ascend C's, and leaves the learner's own alone."""

import dataclasses
import inspect
import re
from collections.abc import Collection
from functools import cache, partial

from ascendlab.cpp.declarations import declared_names
from ascendlab.cpp.overloads import ENUM_NAMES
from ascendlab.cpp.structs import c_type, camel_case
from ascendlab.language import api, enums, unmodelled
from ascendlab.language.adv.matmul.types import TILING_NAMES, MatmulType
from ascendlab.language.adv.tilings import TILINGS
from ascendlab.language.catalog import CALLS
from ascendlab.language.params import Params
from ascendlab.launch import Run
from ascendlab.machine.dtypes import DataType
from ascendlab.tiling import MultiCoreMatmulTiling

_KEPT = (
    r"`[^`\n]*`|(?:np|run|ascendlab|asc(?=\.Device))\.\w+(?:\(\w+=)?"
    r"|the assertion .* failed|断言 .* (?:失败|不成立)|NumPy (?:makes|默认生成) \w+"
)
"""Names in backquotes, quoted source, and what is written in Python at the launch."""
_IDIOMS = {
    r"dtype\.sizeof\(\)": "sizeof(T)",
    r"DataCopyPadExtParams\(dtype\)": "DataCopyPadExtParams<T>()",
    r"call asc\.TPipe\(\)": "declare a TPipe",
    r"调用 asc\.TPipe\(\)": "声明一个 TPipe",
    r"\b(pipe_barrier|reinterpret_cast)\(([\w.]+)\)": r"\1<\2>()",
    r"\b(set_flag|wait_flag)\(([\w.]+), ": r"\1<\2>(",
    r"(write|写成) \[(.*)\]": r"\1 {\2}",
    r"\b(TBuf|TPipe|TQue|GlobalTensor|LocalTensor)\.(?=[a-z])": r"\1::",
    r"\bPipeID\.": "",
    r"\b(True|False)\b": lambda match: match[0].lower(),
}
_WORD = re.compile(r"\b(asc\.)?((?:adv\.)?\w+)(\.(?=[A-Z]))?")
_TYPE = re.compile(r"u?int(8|16|32|64)|b?float16|float32|float64")
_ENGLISH_BEFORE = re.compile(r"\b(an?|the|this|that|no|old|each|every|atomic|atomically|[Tt]o|would|not|cannot) $")
_ENGLISH_AFTER = re.compile(r" (to|through|with|that|it|them|the|an?|asc|back|one)\b")
_PLAIN_WORDS = {"add", "adds", "cast", "compare", "copy", "duplicate", "gather", "get", "reset", "select", "trap"}
"""Calls whose names the reports also use as English."""


def cpp_name(name: str) -> str:
    return _names().get(name) or name.removeprefix("adv.").title().replace("_", "")


@cache
def _names() -> dict[str, str]:
    """Parameters and fields, methods, and calls. A parameter of one word is spelt alike in both languages."""
    structs: list[type] = [*Params.__subclasses__(), *TILINGS.values(), MatmulType]
    fields = [each.name for kind in structs if dataclasses.is_dataclass(kind) for each in dataclasses.fields(kind)]
    fields += ["intrinsics_check", "en_partial_sum", "en_atomic", "en_sequential_write"]
    calls = [name for each in (api.adv.Matmul, MultiCoreMatmulTiling) for name in dir(each) if "_" in name.strip("_")]
    parameters = [name for entry in CALLS.values() for name in inspect.signature(entry.function).parameters]
    declared = {name.lower(): name for name in declared_names()}
    classes = api.ListTensorDesc, api.TPipe, api.TQue, api.TBuf, api.LocalTensor, api.GlobalTensor
    methods = {name: declared.get(name.replace("_", "")) for each in classes for name in dir(each) if name[0] != "_"}
    return (
        {name: camel_case(name) for name in [*fields, *parameters, "bytes_each"]}
        | {name: c_name for name, c_name in TILING_NAMES.items() if len(name) > 1}
        | {name: name.title().replace("_", "") for name in calls}
        | {"register_matmul": "REGIST_MATMUL_OBJ", "matmul_cube_only": "ASCENDC_CUBE_ONLY"}
        | {name: spelt for name, spelt in methods.items() if spelt and name not in ("init", "print")}
        | {name: entry.cpp[0] for name, entry in CALLS.items() if entry.cpp}
        | {each.__name__: ENUM_NAMES.get(each, each.__name__) for each in enums.ENUMS}
    )


def _word(own: Collection[str], match: re.Match[str]) -> str:
    prefixed, word, dot = match.groups()
    before, after = match.string[: match.start()], match.string[match.end() :]
    is_call = (
        prefixed or after.startswith(("(", "<")) or before.endswith((".", "::")) or re.search(r"(\d: |行：)$", before)
    )
    if not is_call and (word in own or after.startswith("[")):
        return match[0]
    if not is_call and word in _PLAIN_WORDS and (_ENGLISH_BEFORE.search(before) or _ENGLISH_AFTER.match(after)):
        return match[0]
    if _TYPE.fullmatch(word):
        return c_type(DataType(word))
    if dot:
        return f"{_names()[word]}::" if word in _names() else match[0]
    return cpp_name(word) if word in _names() or (word.islower() and (prefixed or "." in word)) else word


def in_cpp(text: str, own: Collection[str] = (), quoted: Collection[str] = ()) -> str:
    """`own` are the learner's names for things, and `quoted` the files and lines that the text may repeat."""
    kept = [re.escape(each) for each in quoted if each in text]
    pieces = re.split(f"({'|'.join([*kept, _KEPT])})", text)
    for place in range(0, len(pieces), 2):
        for idiom, spelt in _IDIOMS.items():
            pieces[place] = re.sub(idiom, spelt, pieces[place])  # type: ignore[call-overload]
        pieces[place] = _WORD.sub(partial(_word, own), pieces[place])
    return "".join(pieces)


def respell(run: Run) -> None:
    """The findings now, and through the trace whatever is said of the run later."""
    trace = run.trace
    own = {name for info in trace.arrays for name in info.names}
    own |= {region.name for core in trace.cores for region in core.regions}
    quoted = {
        text for site in trace.sites for text in (str(site).rpartition(f" {site.line}")[0], site.text) if len(text) > 3
    }
    trace.spelling = spell = partial(in_cpp, own=own, quoted=sorted(quoted, reverse=True))
    for finding in run.findings:
        finding.message, finding.detail, finding.hint = map(spell, (finding.message, finding.detail, finding.hint))
        if finding.other:
            finding.other = dataclasses.replace(finding.other, instruction=cpp_name(finding.other.instruction))


def why_left_out(name: str) -> str | None:
    """The model's own reason for lacking the C++ name, if it gives one."""
    reason = unmodelled.reason(name)
    return reason and in_cpp(reason)
