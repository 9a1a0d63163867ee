"""The Ascend C name of each Python name, for the findings of C++ kernels."""

import re

from ascendlab.language import api
from ascendlab.language.vector import TABLE
from ascendlab.machine.findings import Finding

_METHODS = (
    "alloc_tensor free_tensor init_buffer set_global_buffer get_value set_value get_size reinterpret_cast "
    "fetch_event_id alloc_event_id"
).split()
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


def respell(finding: Finding) -> None:
    def in_cpp(text: str) -> str:
        text = re.sub(r"pipe_barrier\(PipeID\.(\w+)\)", r"PipeBarrier<\1>()", text).replace("HardEvent.", "HardEvent::")
        return _CALL.sub(
            lambda match: cpp_name(match[1] or match[2]) if (match[1] or match[2]).islower() else match[0], text
        )

    finding.message, finding.detail, finding.hint = map(in_cpp, (finding.message, finding.detail, finding.hint))
