"""The parts of pyasc and Ascend C that the model leaves out, so that using one says so by name."""

import re

from ascendlab.language import catalog, enums
from ascendlab.machine.errors import NotModelledError
from ascendlab.wording import later, sentences, tr

_GROUPS = {
    later("sparse products are left out"): "mmad_with_sparse load_data_with_sparse",
    later("convolution is left out; load a tile with LoadData3DParamsV2"): "LoadData3DParamsV1",
    later("it is for other chips; use the form without V2"): "LoadData2dTransposeParamsV2",
    later("in Python, a Matmul takes a TCubeTiling from the host, and a MatmulConfig or one of its presets"): (
        "MatmulApiStaticTiling get_matmul_api_tiling get_mm_config get_special_basic_config MatmulConfigMode "
        "MatmulBatchParams MatmulFuncParams MatmulQuantParams MatmulShapeParams IterateMode"
    ),
    later("time is estimated after the launch, in run.timing or the HTML report"): "print_time_stamp",
    later("a kernel here is Python; for C++ use ascendlab.cpp"): "inline",
    later("these chips lack it"): "scatter",
    later("these chips lack it; sort with sort32 and mrg_sort"): "mrg_sort4 rp_sort16 proposal_concat proposal_extract",
    later("build it from the basic instructions"): "DeqScale bilinear_interpolation",
    later("the model leaves out such special uses of the chip and of its compiler"): (
        "DataCopyEnhancedParams BlockMode pad_t load_image_to_local "
        "LoadImageToLocalParams set_aipp_functions AippParams AippInputFormat AippPaddingParams AippSwapParams "
        "AippSingleLineParams AippDataTypeConvParams AippChannelPaddingParams AippColorSpaceConvParams AtomicDtype "
        "AtomicOp get_store_atomic_config set_store_atomic_config check_local_memory_ia CheckLocalMemoryIAParam "
        "data_cache_preload get_icache_preload_status get_arch_version "
        "get_hccl_context set_hccl_context get_program_counter CodegenOptions CompileOptions LaunchOptions"
    ),
}
REASONS = {name: reason for reason, names in _GROUPS.items() for name in names.split()}
_FAMILIES = {
    later("it is for other chips, and the A2 lacks it"): (
        "Prelu (Div|Sub|And|Or)s Mull Neg (Fused)?(MulsCast|ExpSub|AbsSub) Truncate Dn2NzParams MultiCopy.* "
        "VectorPadding (Res|S)etLoopModePara NdDma.* (De)?Interleave Atomic(Add|Max|Min|Exch|Cas) Mutex.* .*MutexID "
        "NumericLimits Get(UBSizeInBytes|SsbufBaseAddr|RuntimeUBSize|VecLen|Spr) ClearSpr ResetCtrlSpr Nop MarkStamp "
        "Bitwise(And|Not|Or|Xor) Logical(Ands?|Not|Ors?|Xor) Fma Hypot Is(Finite|Inf|Nan) SinCos Rint Clamp "
        "Dequantize (Anti)?Quantize PhiloxRandom Conv2D Gemm MmadMx BroadCastVecToMM "
        "(Mmad|SetFmatrix)BitMode Load(Data)?Unzip(Index)? (Set)?LoadData(Repeat)?WithStride "
        "SetFixPipe(ClipRelu|Addr) DataCopyL1ToUB Reg MicroAPI Simt (hifloat8|fp[48](x2)?_e.m.*)_t __simd_vf__ "
        "complex(32|64) LoopModeParams GetVecRegLen asc_mark_stamp"
    ),
    later("communication between chips is left out"): "(Get|Set)?Hccl.* HCCL_.* Mc2.*",
    later("convolutions are left out"): "T?Conv3[Dd].* ConvCommonApi",
    later("groups of cores that pass messages are left out"): (
        "(Create)?CubeResGroup.* KfcWorkspace GroupBarrier PipeMode GetRes.*WorkSpaceSize"
    ),
    later("Huawei's own CPU debugger is not needed; run the kernel as on a device"): (
        "Gm(Alloc|Free) (Set)?KernelMode ICPU_.* ToFile ASC_CPU_LOG"
    ),
    later("time is estimated after the launch, in run.timing"): "TRACE_(START|STOP)",
    later("tensors here have a type and a length, and no layout"): (
        "[GS]etLayout (Make|Get|Set)?TensorTrait Crd2Idx is_(layout|tensorTrait)"
    ),
    later("the A2 has it, and the model leaves it out"): (
        "(Init|Read|Write)SpmBuffer GetBaseAddr DestroyWithoutPipeAll [GS]etCtrlSpr GetSaturationFlag Async "
        "GetReduce(Repeat)?MaxMin(Spr|Count) TQueSync COPY_TILING_WITH_.* "
        "SK_BIND GetCore(NumVector|MemBw) "
        "GetCurNpuArch ReserveLocalMemory"
    ),
    later("only the 950 sorts by radix; use the forms of Sort and TopK that take no config"): "TopK(Config|Algo|Order)",
}
"""More of Ascend C's documented names, as regular expressions."""
_COMPANION = re.compile(
    r"(?:Get)?(\w+?)(?:(?:MaxMin)?TmpSize|TmpBufferFactorSize|(?:ND)?Tiling(?:Func|Info)?|(?:Shape)?Info|Config|Params?)"
)
_ELSEWHERE = {
    **{member: f"{enum.__name__}.{member}" for enum in enums.ENUMS for member in enum.__members__},
    "log": "ln",
    "subs": "adds",
    "divs": "muls",
}


def reason(name: str) -> str | None:
    """Why a real name is left out, in either language's spelling. A call's helpers and structs go with it."""
    plain = name.replace("_", "").lower()
    for why, patterns in _FAMILIES.items():
        either = patterns.replace(" ", "|")
        if re.fullmatch(either, name) or (name.islower() and re.fullmatch(either, plain, re.I)):
            return str(why)
    if found := next((why for each, why in REASONS.items() if each.replace("_", "").lower() == plain), None):
        return str(found)
    if not (match := _COMPANION.fullmatch(name)):
        return None
    if name.endswith(("TmpSize", "FactorSize")) and any(match[1] in entry.cpp for entry in catalog.CALLS.values()):
        return tr("{match} itself is modelled, but not this way to size its scratch", match=match[1])
    return reason(match[1])


def missing(module: str, name: str, known: list[str]) -> AttributeError:
    """The error for a name that `module` lacks."""
    from difflib import get_close_matches

    elsewhere = {each: f"adv.{each}" for each in catalog.exports("adv")} | _ELSEWHERE if module == "asc" else {}
    if name not in elsewhere and (why := reason(name)):
        return NotModelledError(tr("{module}.{name} is not modelled: {why}.", module=module, name=name, why=why))
    near = [elsewhere[name]] if name in elsewhere else get_close_matches(name, known, 1)
    return AttributeError(
        sentences(
            tr("{module} has no {name!r}.", module=module, name=name),
            tr("Did you mean {near!r}?", near=near[0]) if near else "",
        )
    )
