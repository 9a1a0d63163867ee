"""The parts of pyasc and Ascend C that the model leaves out, so that using one says so by name."""

from ascendlab.language import catalog, enums
from ascendlab.machine.errors import NotModelledError

_GROUPS = {
    "the cube unit is left out": (
        "mmad mmad_with_sparse fixpipe load_data load_data_with_sparse load_data_with_transpose init_const_value "
        "set_hf32_mode set_hf32_trans_mode set_mm_layout_transform set_fix_pipe_pre_quant_flag set_load_data_boundary "
        "set_load_data_padding_value set_load_data_repeat MmadParams FixpipeConfig FixpipeParamsV220 "
        "InitConstValueParams LoadData2DParams LoadData2DParamsV2 LoadData2dTransposeParams "
        "LoadData2dTransposeParamsV2 "
        "LoadData3DParamsV1 LoadData3DParamsV2 LoadData3DParamsV2Pro LoadDataRepeatParam DataCopyCO12DstParams "
        "Nd2NzParams Nz2NdParamsFull CubeFormat CO2Layout BatchMode IterateMode IterateOrder LayoutMode "
        "MatmulConfigMode "
        "ScheduleType TOTAL_L0C_SIZE TOTAL_L1_SIZE Matmul MatmulApiStaticTiling MatmulBatchParams MatmulConfig "
        "MatmulFuncParams MatmulQuantParams MatmulShapeParams MatmulType TCubeTiling register_matmul get_basic_config "
        "get_ib_share_norm_config get_matmul_api_tiling get_mdl_config get_mm_config get_normal_config "
        "get_special_basic_config get_special_mdl_config"
    ),
    "cores take turns here and cannot poll one another; use sync_all": (
        "ib_set ib_wait cross_core_set_flag cross_core_wait_flag notify_next_block wait_pre_block"
    ),
    "time is estimated after the launch, in run.timing or the HTML report": (
        "print_time_stamp metrics_prof_start metrics_prof_stop"
    ),
    "a kernel here is Python; for C++ use ascendlab.cpp": "inline",
    "these chips lack it": "scatter",
    "sorting is left out": (
        "sort sort32 mrg_sort mrg_sort4 rp_sort16 proposal_concat proposal_extract get_mrg_sort_result get_sort_len "
        "get_sort_offset MrgSort4Info MrgSortSrcList concat extract"
    ),
    "build it from the basic instructions": (
        "transpose trans_data_to_5hd TransDataTo5HDParams TransposeParamsExt TransposeType gatherb gather_mask "
        "GatherMaskMode GatherMaskParams GatherRepeatParams get_gather_mask_remain_count get_cmp_mask set_cmp_mask "
        "add_relu_cast sub_relu_cast mul_cast cast_deq VdeqInfo DeqScale bilinear_interpolation "
        "quant QuantConfig QuantModes"
    ),
    "the model covers ordinary vector kernels only": (
        "DataCopyEnhancedParams BlockMode pad_t load_image_to_local "
        "LoadImageToLocalParams set_aipp_functions AippParams AippInputFormat AippPaddingParams AippSwapParams "
        "AippSingleLineParams AippDataTypeConvParams AippChannelPaddingParams AippColorSpaceConvParams AtomicDtype "
        "AtomicOp get_store_atomic_config set_store_atomic_config check_local_memory_ia CheckLocalMemoryIAParam "
        "count_bits_cnt_same_as_sign_bit scalar_count_leading_zero scalar_get_count_of_value scalar_get_sff_value "
        "data_cache_preload icache_preload get_icache_preload_status dump_acc_chk_point get_arch_version "
        "get_hccl_context set_hccl_context get_program_counter CodegenOptions CompileOptions LaunchOptions property"
    ),
}
REASONS = {name: reason for reason, names in _GROUPS.items() for name in names.split()}
_ELSEWHERE = {
    **{member: f"{enum.__name__}.{member}" for enum in enums.ENUMS for member in enum.__members__},
    "log": "ln",
    "subs": "adds",
    "divs": "muls",
}


def missing(module: str, name: str, known: list[str]) -> AttributeError:
    """The error for a name that `module` lacks."""
    if name in REASONS:
        return NotModelledError(f"{module}.{name} is not modelled: {REASONS[name]}.")
    from difflib import get_close_matches

    elsewhere = {each: f"adv.{each}" for each in catalog.exports("adv")} | _ELSEWHERE
    near = [elsewhere[name]] if module == "asc" and name in elsewhere else get_close_matches(name, known, 1)
    return AttributeError(f"{module} has no {name!r}." + (f" Did you mean {near[0]!r}?" if near else ""))
