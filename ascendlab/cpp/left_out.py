"""The parts of Huawei's host software that are left out, known by their headers and names."""

import re

from ascendlab.cpp.source import Source
from ascendlab.wording import later, tr

_PARTS = {
    later(
        "PyTorch bindings are left out; launch the kernel with ascendlab.cpp.load"
    ): r"(torch(_npu)?|ATen|c10|pybind11)/.*",
    later("TensorFlow bindings are left out; launch the kernel with ascendlab.cpp.load"): r"tensorflow/.*",
    later("plugins for ONNX and TensorFlow models are left out"): r"register/register\.h",
    later("run-time compilation and loading of kernels are left out; launch with <<<...>>>"): (
        r"acl/acl_rt_compile\.h|aclrtc\w+|aclrt(Bin|Func|LaunchKernel)\w*|ACL_RT_BINARY\w+"
    ),
    later(
        "calls to installed operator packages are left out; for a project of your own, "
        "open its op_host/ and op_kernel/ folders with ascendlab.cpp.operator"
    ): (r"aclnn.*|acl/acl_op\w*\.h|aclop\w+|acl(Create|Destroy)?(Tensor|DataBuffer|OpExecutor)\w*"),
    later("graphs and whole models, captured or loaded, are left out"): (
        r"(ge|graph)/.*|acl/acl_mdl\.h|aclmdl\w+|ACL_MODEL_\w+"
    ),
    later("the profiler is left out, and run.timing has an estimate"): r"acl/acl_prof\.h|aclprof\w+",
    later("a launch has finished when it returns, so there are no events"): r"aclrt\w*Event\w*|ACL_EVENT\w+",
    later("communication between chips is left out"): r"(lib/|adv_api/)?hccl.*\.h",
    later("Huawei's own CPU debugger is not needed; launch with <<<...>>>"): r"tikicpulib\.h|cpu_debug_launch\.h",
    later(
        "the C calls, named asc_..., are left out; use those of the namespace AscendC"
    ): r"c_api/.*|asc_(?!mark_stamp)\w+",
    later("a tiling function runs on the host, called by ascendlab.cpp.operator"): (
        r"ContextBuilder|OpTilingRegistry|DEVICE_IMPL_OP_OPTILING|.*/context_builder\.h"
    ),
    later("of the acl runtime there are only devices, streams, memory and copies"): r"acl/.*|acl[a-z]*[A-Z]\w+|ACL_\w+",
}


def reason(name: str) -> str | None:
    """For a header's path, or a name of the host runtime."""
    return next((str(why) for why, pattern in _PARTS.items() if re.fullmatch(pattern, name)), None)


def why_no_program(source: Source) -> str:
    """What a source with no `main` is, as far as its headers tell."""
    headers = re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', "\n".join(source.texts.values()), re.M)
    if any(each.endswith("_registry.h") for each in headers) or "GET_TILING_DATA" in source.code:
        return tr(
            "It is part of an operator package, which is not built or installed here: "
            "open its op_host/ and op_kernel/ folders with ascendlab.cpp.operator."
        )
    for header in headers:
        if not header.startswith(("acl/", "cpu_debug")) and (why := reason(header)):
            return tr("It includes {header}: {why}.", header=header, why=why)
    return tr("To launch its kernels from Python, use ascendlab.cpp.load.")
