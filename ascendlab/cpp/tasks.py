"""Which cores a C++ kernel runs on, as far as its text tells."""

import re
from collections.abc import Mapping

from ascendlab.cpp import outline, scan
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.hardware import TASKS, UNTYPED, Task
from ascendlab.wording import tr

_CUBE = re.compile(r"\b(?:__cube__|__mix__\s*\(\s*1|\w*(?:AIC_ONLY|MIX_AIC)\w*|Mmad|Fixpipe|MatmulType)\b")
_BY_CORE = re.compile(r"(?<=\bif )\s*constexpr(?=\s*\([^{};]*\bg_coreType\b)")
_KFC = re.compile(r"\b__kfc_workspace__\b[^,(){};]*?(\w+)\s*[,)][^{;]*\{")
_VECTOR_WORDS = {"ASCEND_IS_AIV", "AIV", "VECIN", "VECOUT", "VECCALC", "UB"}


def macros(code: str) -> str:
    """What the headers must know first: whether the kind of core is known when the source is built."""
    if not _CUBE.search(code):
        return ""
    if found := re.search(r"\b__DAV_(?:C220_)?(?:CUBE|VEC)__\b", code):
        message = tr(
            "{found} is not modelled, since one build serves both kinds of core: use `if ASCEND_IS_AIC`.",
            found=found[0],
        )
        raise NotModelledError(message)
    return "#define ASCENDLAB_CUBE\n"


def decided_later(text: str) -> str:
    """`if constexpr (g_coreType == ...)`, in a form that can wait until the kernel runs.

    A `__kfc_workspace__` parameter is also moved past the system's part, as Huawei's compiler does.
    """
    if "__kfc_workspace__" in text:
        text = _KFC.sub(r"\g<0> AscendC::SetSysWorkspace(\1), \1 = AscendC::GetUserWorkspace(\1);", text)
    return _BY_CORE.sub("ASCENDLAB_BY_CORE", text) if "g_coreType" in text else text


def of(texts: Mapping[str, str], kernel: str) -> Task:
    """By its qualifier, or else, as Huawei's compiler does, by the units that it uses."""
    code = "\n".join(map(scan.code_only, texts.values()))
    heads = re.findall(rf"([^;{{}}]*\b__global__\b[^;{{}}]*?)\b{re.escape(kernel)}\s*\(", code)
    head = heads[-1] if heads else ""
    if head.count("__global__") > 1:
        head = ""  # an #if chooses between two heads, so go by what the kernel does
    if counts := re.search(r"\b__mix__\s*\(\s*([01])\s*,\s*([012])\s*\)", head):
        return TASKS[f"MIX_AIC_1_{counts[2]}" if counts[1] == "1" else "MIX_AIV_1_0"]
    if qualifier := re.search(r"\b__(cube|vector)__\b", head):
        return TASKS["AIC_ONLY"] if qualifier[1] == "cube" else UNTYPED._replace(name="AIV_ONLY")
    branches = "REGIST_MATMUL_OBJ" in code and re.search(r"\b(ASCEND_IS_\w+|g_coreType)\b", code)
    if branches and any("REGIST_MATMUL_OBJ" in each.words for each in outline.reached(texts, kernel)):
        return TASKS["MIX_AIC_1_2"]  # otherwise the macro itself decides, once a core comes to it
    if "Mmad" not in code:
        return UNTYPED
    reached = outline.reached(texts, kernel)
    if not any("Mmad" in each.words for each in reached):
        return UNTYPED
    uses_vectors = _VECTOR_WORDS & set(re.findall(r"\w+", code))
    return TASKS["MIX_AIC_1_2" if uses_vectors else "AIC_ONLY"]
