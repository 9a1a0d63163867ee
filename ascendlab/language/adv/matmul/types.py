"""What describes a Matmul: its operands' types, its config and its tiling."""

import inspect
import re
from dataclasses import dataclass
from enum import IntEnum
from types import SimpleNamespace
from typing import Any

from ascendlab.language import catalog
from ascendlab.language.adv.tilings import TILINGS
from ascendlab.language.enums import TPosition
from ascendlab.language.structs import Field, Struct
from ascendlab.machine.dtypes import DataType, as_dtype, int32
from ascendlab.wording import tr

CubeFormat = IntEnum("CubeFormat", "ND NZ ZN ZZ NN ND_ALIGN SCALAR VECTOR", start=0)
LayoutMode = IntEnum("LayoutMode", "NONE NORMAL BSNGD SBNGD BNGS1S2", start=0)
BatchMode = IntEnum("BatchMode", "NONE BATCH_LESS_THAN_L1 BATCH_LARGE_THAN_L1 SINGLE_LARGE_THAN_L1", start=0)
IterateOrder = IntEnum("IterateOrder", "ORDER_M ORDER_N UNDEF", start=0)
ScheduleType = IntEnum("ScheduleType", "INNER_PRODUCT OUTER_PRODUCT N_BUFFER_33", start=0)
MatmulPolicy = IntEnum(
    "MatmulPolicy", "MatmulPolicy TrianUpperMatmulPolicy TrianLowerMatmulPolicy NBuffer33MatmulPolicy", start=0
)
ENUMS = CubeFormat, LayoutMode, BatchMode, IterateOrder, ScheduleType, MatmulPolicy


@dataclass(frozen=True)
class MatmulType:
    """Where an operand lies and how. `is_trans` allows it to be stored transposed, as [K, M] or [N, K]."""

    position: TPosition
    format: CubeFormat
    dtype: DataType
    is_trans: bool = False
    layout: LayoutMode = LayoutMode.NONE
    ib_share: bool = False

    def __post_init__(self) -> None:
        vars(self).update(position=TPosition(self.position), format=CubeFormat(self.format), dtype=as_dtype(self.dtype))


_TILING_FIELDS = """usedCoreNum M N Ka Kb singleCoreM singleCoreN singleCoreK baseM baseN baseK depthA1 depthB1 stepM
    stepN isBias transLength iterateOrder shareMode shareL1Size shareL0CSize shareUbSize batchM batchN singleBatchM
    singleBatchN stepKa stepKb depthAL1CacheUB depthBL1CacheUB dbL0A dbL0B dbL0C ALayoutInfoB ALayoutInfoS ALayoutInfoN
    ALayoutInfoG ALayoutInfoD BLayoutInfoB BLayoutInfoS BLayoutInfoN BLayoutInfoG BLayoutInfoD CLayoutInfoB
    CLayoutInfoS1 CLayoutInfoN CLayoutInfoG CLayoutInfoS2 BatchNum mxTypePara""".split()
TILING_NAMES = {
    "_".join(re.findall(r"L0[ABC]|UB|K(?=[ab])|[A-Z]?[a-z]+|[A-Z]1?2?", name)).lower(): name for name in _TILING_FIELDS
}
"""pyasc's name for each field of `TCubeTiling`, and Ascend C's."""
TCubeTiling: Any = type(
    "TCubeTiling",
    (Struct,),
    {name: Field(int32, 0, c_name) for name, c_name in TILING_NAMES.items()}
    | {"__module__": __name__, "__doc__": "How a product is cut into shares, tiles and steps along K."},
)
TILINGS["TCubeTiling"] = TCubeTiling

_OBEYED = {
    "do_multi_data_load": False, "en_unit_flag": True, "intrinsics_check": False, "iterate_order": IterateOrder.UNDEF,
    "is_bias_batch": True, "is_partial_output": False, "is_enable_channel_split": False,
    "enable_mix_dual_master": False,
}  # fmt: skip
_IGNORED = """do_norm do_basic_block basic_m basic_n basic_k is_n_batch en_vec_nd2nz do_special_basic_block
    do_mte2_preload single_core_m single_core_n single_core_k step_m step_n base_mn single_core_mn is_per_tensor
    has_anti_quant_offset do_ib_share_norm do_special_mdl enable_init batch_mode enable_end enable_get_tensor_c
    enable_set_org_shape enable_set_bias enable_set_tail enable_quant_vector enable_set_define_data iterate_mode
    enable_reuse enable_ub_reuse enable_l1_cache_ub schedule_type enable_double_cache enable_static_pad_zeros
    is_a2b2_shared enable_kdim_reorder_load is_co1_shared shared_co1_buffer_size batch_out_mode""".split()


class MatmulConfig(SimpleNamespace):
    """Norm by default, and MDL with `do_multi_data_load`. Options that only tune the library's speed are ignored."""

    def __init__(self, **options: Any) -> None:
        if unknown := options.keys() - _OBEYED.keys() - {*_IGNORED}:
            raise TypeError(tr("MatmulConfig has no option {name!r}.", name=min(unknown)))
        super().__init__(**_OBEYED | options)


def _preset(name: str, cpp: str, meaning: str, parameters: str, **fixed: Any) -> None:
    usual = MatmulConfig(**fixed)
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature(
        [inspect.Parameter(each, kind, default=getattr(usual, each, False)) for each in parameters.split()]
    )

    def function(*args: Any, **kwargs: Any) -> MatmulConfig:
        given = signature.bind(*args, **kwargs).arguments
        given["intrinsics_check"] = given.get("intrinsics_limit", False)
        return MatmulConfig(**fixed | {key: value for key, value in given.items() if key in _OBEYED})

    vars(function)["__signature__"], function.__doc__ = signature, meaning
    catalog.library(cpp=cpp, name=name)(function)


_MDL = "intrinsics_limit batch_loop do_mte2_preload is_vec_nd2_nz is_per_tensor has_anti_quant_offset"
_preset(
    "get_normal_config", "GetNormalConfig", "Matmul's Norm: one base block in each copy to L1, and unit flags.",
    "intrinsics_limit batch_loop is_vec_nd2_nz bmm_mode is_msg_reuse iterate_order schedule_type en_unit_flag",
    iterate_order=IterateOrder.ORDER_M,
)  # fmt: skip
_preset(
    "get_mdl_config", "GetMDLConfig", "Matmul's MDL: as many base blocks in each copy to L1 as the tiling's steps say.",
    f"{_MDL} en_unit_flag is_msg_reuse enable_ub_reuse enable_l1_cache_ub enable_mix_dual_master "
    "enable_kdim_reorder_load",
    do_multi_data_load=True, en_unit_flag=False,
)  # fmt: skip
_preset(
    "get_special_mdl_config", "GetSpecialMDLConfig", "Here the same as MDL.", _MDL.replace("preload", "pre_load"),
    do_multi_data_load=True, en_unit_flag=False,
)  # fmt: skip
_preset(
    "get_ib_share_norm_config", "GetIBShareNormConfig", "Here the same as Norm.",
    "intrinsics_limit batch_loop is_vec_nd2_nz bmm_mode is_double_cache en_unit_flag",
)  # fmt: skip
_preset(
    "get_basic_config", "GetBasicConfig", "Here the same as Norm without unit flags.",
    "basic_m basic_n basic_k intrinsics_limit batch_loop bmm_mode", en_unit_flag=False,
)  # fmt: skip
