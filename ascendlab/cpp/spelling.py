"""The Ascend C name of each Python name, for the findings of C++ kernels."""

import re

from ascendlab.language import api, unmodelled
from ascendlab.language.vector import TABLE
from ascendlab.machine.findings import Finding

_METHODS = (
    "alloc_tensor", "free_tensor", "init_buffer", "set_global_buffer", "get_value", "set_value", "get_size",
    "reinterpret_cast", "fetch_event_id", "alloc_event_id",
)  # fmt: skip
_IRREGULAR = {
    "enque": "EnQue", "deque": "DeQue", "adv.layernorm": "LayerNorm", "adv.rmsnorm": "RmsNorm", "ceildiv": "DivCeil",
    "fetch_event_id": "FetchEventID", "alloc_event_id": "AllocEventID", "get_tpipe_ptr": "GetTPipePtr",
}  # fmt: skip


def cpp_name(name: str) -> str:
    if name in TABLE:
        return TABLE[name].cpp
    return _IRREGULAR.get(name) or "".join(word.capitalize() for word in name.removeprefix("adv.").split("_"))


_NAMES = [*(name for name in vars(api) if "_" in name.strip("_") and name.islower()), *_METHODS, *_IRREGULAR]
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
