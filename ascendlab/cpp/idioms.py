"""What Huawei's build provides and a plain C++ compiler does not: its many headers, and names that it finds unaided."""

import re

from ascendlab.cpp import scan
from ascendlab.cpp.declarations import declared_functions

_HEADERS = {
    r"acl/acl_(rt|base)\.h": "acl/acl.h",
    r"(register/(op_def|op_impl|device_op_impl)_registry|log/log|securec)\.h": "register/op_def_registry.h",
    r"(exe_graph/runtime/\w+|graph/(types|utils/type_utils))\.h": "register/op_def_registry.h",
    r"(op_common/op_host/)?util/(math|platform)_util\.h": "register/op_def_registry.h",
    r"(utils/)?tiling/template_argument\.h": "ascendc/host_api/tiling/template_argument.h",
    r"(utils/tiling/)?platform/platform_(ascendc|info|infos_def)\.h": "tiling/platform/platform_ascendc.h",
    r"(\w+/)*kernel_tiling\.h": "kernel_tiling/kernel_tiling.h",
    r"(adv_api/)?tiling_api\.h|(lib|adv_api|tiling)/[\w/]+_tiling(data)?\.h": "tiling/tiling_api.h",
    r"((include/)?(lib|adv_api)/)?(matmul/)?matmul_intf\.h": "lib/matmul_intf.h",
    r"(include/)?(lib|adv_api|basic_api|utils/(std|debug|base))/[\w/]+\.h": "kernel_operator.h",
    r"(\.\./)*(impl|dav_c220|interface)/([\w/]+/)?kernel_\w+\.h": "kernel_operator.h",
    r"(inner_)?kernel_(operator|struct)_\w+\.h": "kernel_operator.h",
    r"kernel_(tensor|tpipe|tpipe_impl|type|log|common|utils|macros|event|reg|\w+_intf)\.h": "kernel_operator.h",
}
"""Other names for our few headers. What such a header declares and the model lacks is refused where it is used."""
_ON_DEMAND = {
    "matmul.h": r"\b(Matmul(Type|Config|ApiStaticTiling)|REGIST_MATMUL_OBJ|CFG_(NORM|MDL))\b",
    "matmul_tiling.h": r"\bmatmul_tiling\b",
}
"""Headers that are built only with a source that shows a need for them."""


def our_header(name: str) -> str:
    return next((ours for pattern, ours in _HEADERS.items() if re.fullmatch(pattern, name)), name)


def declarations(code: str) -> str:
    """What must come before `code` for its unqualified names to be found."""
    needed = [f'#include "ascendlab/{name}"' for name, signs in _ON_DEMAND.items() if re.search(signs, code)]
    return "".join(f"{line}\n" for line in (*needed, *_tiling_structs(code), *_function_templates(code)))


def _tiling_structs(code: str) -> list[str]:
    """The vendor's build gives the kernel a global twin of each tiling struct that the host defines with macros."""
    qualified = scan.qualifier(code)
    own = set(re.findall(r"\b(?:struct|class|using)\s+(?:\w+::)*(\w+)", code))
    names = {match[1]: qualified(match) for match in re.finditer(r"\bBEGIN_TILING_DATA_DEF\s*\(\s*(\w+)", code)}
    return [
        f"namespace {full.rpartition('::')[0]} {{ struct {name}; }} using {full};"
        for name, full in names.items()
        if name != full and name not in own and not re.search(rf"\btypedef\b[^;]*\b{name}\s*;", code)
    ]


def _function_templates(code: str) -> list[str]:
    """In C++17, g++ looks for `Add<T>(...)` in its arguments' namespace only if it knows some template called Add."""
    called = set(re.findall(r"(?<![\w:.>])([A-Z]\w+)\s*<[^;{}]*?>\s*\(", code))
    own = set(re.findall(r"\b(?:struct|class|using|namespace)\s+(?:\w+::)*(\w+)", code))
    return [f"template <void*, void*> void {name}();" for name in sorted((called - own) & declared_functions())]
