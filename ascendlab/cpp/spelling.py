"""The Ascend C name of each Python name, for the findings of C++ kernels."""

import re

from ascendlab.language import api, unmodelled
from ascendlab.language.catalog import CALLS
from ascendlab.machine.findings import Finding

_METHODS = {
    "alloc_tensor": "AllocTensor", "free_tensor": "FreeTensor", "enque": "EnQue", "deque": "DeQue",
    "init_buffer": "InitBuffer", "set_global_buffer": "SetGlobalBuffer", "get_value": "GetValue",
    "set_value": "SetValue", "get_size": "GetSize", "reinterpret_cast": "ReinterpretCast",
    "fetch_event_id": "FetchEventID", "alloc_event_id": "AllocEventID",
}  # fmt: skip


def cpp_name(name: str) -> str:
    if name in CALLS and CALLS[name].cpp:
        return CALLS[name].cpp[0]
    return _METHODS.get(name) or name.removeprefix("adv.").title().replace("_", "")


_NAMES = [*(name for name in api.EXPORTS if "_" in name.strip("_") and name.islower()), *_METHODS, "ceildiv"]
_CALL = re.compile(rf"(?<![`\w])(?:asc\.)?(adv\.\w+|{'|'.join(_NAMES)})\b(?![`\[])|\basc\.(\w+)")


def in_cpp(text: str) -> str:
    text = text.replace("dtype.sizeof()", "sizeof(T)")
    text = re.sub(r"pipe_barrier\(PipeID\.(\w+)\)", r"PipeBarrier<\1>()", text)
    text = re.sub(r"\b(?:asc\.)?(HardEvent|TPosition|Hardware|RoundMode)\.(?=[A-Z])", r"\1::", text)
    return _CALL.sub(
        lambda match: cpp_name(match[1] or match[2]) if (match[1] or match[2]).islower() else match[0], text
    )


def respell(finding: Finding) -> None:
    finding.message, finding.detail, finding.hint = map(in_cpp, (finding.message, finding.detail, finding.hint))


def why_left_out(name: str) -> str | None:
    """The model's own reason for lacking the C++ name, if it gives one."""
    plain = name.replace("_", "").lower()
    reason = next((why for each, why in unmodelled.REASONS.items() if each.replace("_", "").lower() == plain), None)
    return reason and in_cpp(reason)
