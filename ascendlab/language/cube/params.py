"""The parameter objects of the cube core's instructions."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from ascendlab.language import catalog
from ascendlab.language.enums import CO2Layout, QuantModes
from ascendlab.language.params import Params


def _one() -> Any:
    """A default that is 1 in pyasc, and 0 in C++."""
    return field(default=1, metadata={"cpp": 0})


@dataclass
class Nd2NzParams(Params):
    """Matrices of `n_value` x `d_value`. `c0_stride` and `n_stride` count blocks, and the other strides elements."""

    nd_num: int = 0
    n_value: int = 0
    d_value: int = 0
    src_nd_matrix_stride: int = 0
    src_d_value: int = 0
    dst_nz_c0_stride: int = 0
    dst_nz_n_stride: int = 0
    dst_nz_matrix_stride: int = 0


@dataclass
class Nz2NdParamsFull(Params):
    """Out of UB, from strips 16 elements wide. The source's strides count fractals and rows, the rest elements."""

    nd_num: int = 1
    n_value: int = 0
    d_value: int = 0
    src_nd_matrix_stride: int = 1
    src_n_stride: int = 0
    dst_d_stride: int = 0
    dst_nd_matrix_stride: int = 1


@dataclass
class InitConstValueParams(Params):
    """Lengths and gaps count 32 bytes in L1, and 512 in L0A and L0B."""

    repeat_times: int = 0
    block_num: int = 0
    dst_gap: int = 0
    init_value: float = 0.0

    _typed = True
    _constructors = "repeat_times block_num dst_gap init_value", "repeat_times init_value"


@dataclass
class LoadData2DParams(Params):
    """Repeat i moves fractal `start_index + i * src_stride` to fractal `i * (1 + dst_gap)`."""

    start_index: int = 0
    repeat_times: int = _one()
    src_stride: int = 0
    sid: int = 0
    dst_gap: int = 0
    if_transpose: bool = False
    addr_mode: int = 0


@dataclass
class LoadData2DParamsV2(Params):
    """For later chips. A source may hold it beside the code for this one, so only a load with it is refused."""

    m_start_position: int = 0
    k_start_position: int = 0
    m_step: int = 0
    k_step: int = 0
    src_stride: int = 0
    dst_stride: int = 0
    if_transpose: bool = False
    sid: int = 0


@dataclass
class LoadData2dTransposeParams(Params):
    """`start_index` and `src_stride` count squares, and the gaps count fractals."""

    start_index: int = 0
    repeat_times: int = _one()
    src_stride: int = 0
    dst_gap: int = 0
    dst_frac_gap: int = 0
    addr_mode: int = 0

    _constructors = ("start_index repeat_times src_stride dst_gap dst_frac_gap / addr_mode",)


@dataclass
class LoadData3DParamsV2(Params):
    """A tile of an NZ matrix of `l1_h * l1_w` rows and `channel_size` columns. "m" counts rows, and "k" columns."""

    pad_list: tuple[int, ...] = (0, 0, 0, 0)
    l1_h: int = _one()
    l1_w: int = _one()
    channel_size: int = _one()
    k_extension: int = _one()
    m_extension: int = _one()
    k_start_pt: int = 0
    m_start_pt: int = 0
    stride_w: int = 1
    stride_h: int = 1
    filter_w: int = 1
    filter_h: int = 1
    dilation_filter_w: int = 1
    dilation_filter_h: int = 1
    en_transpose: bool = False
    pad_value: float = 0.0
    filter_size_w: bool = False
    filter_size_h: bool = False
    f_matrix_ctrl: bool = False
    en_small_k: bool = False

    _typed = True
    _constructors = (
        "pad_list l1_h l1_w channel_size k_extension m_extension k_start_pt m_start_pt stride_w stride_h filter_w "
        "filter_h dilation_filter_w dilation_filter_h en_transpose en_small_k pad_value / filter_size_w filter_size_h "
        "f_matrix_ctrl",
    )


@dataclass
class LoadData3DParamsV2Pro(Params):
    """The same tile in two words. Its matrix's shape always comes from `set_fmatrix`.

    From the low end, `ext_config` has 16 bits each for `k_extension`, `m_extension`, `k_start_pt` and `m_start_pt`.
    `filter_config` has 8 bits each for the strides, the filter and the dilation, with w before h.
    """

    channel_size: int = 0
    en_transpose: bool = False
    en_small_k: bool = False
    filter_size_w: bool = False
    filter_size_h: bool = False
    f_matrix_ctrl: bool = False
    ext_config: int = 0
    filter_config: int = 0x010101010101


@dataclass
class IsResetLoad3dConfig(Params):
    """Without `is_set_f_matrix`, a tile load takes `l1_h` and `l1_w` from `set_fmatrix`."""

    is_set_f_matrix: bool = True
    is_set_padding: bool = True


@dataclass
class LoadDataRepeatParam(Params):
    repeat_time: int = 1
    repeat_stride: int = 0
    repeat_mode: int = 0

    _constructors = ("repeat_stride repeat_time repeat_mode",)


@dataclass
class MmadParams(Params):
    """There are no strides: m, n and k alone fix how the three matrices lie."""

    m: int = 0
    n: int = 0
    k: int = 0
    is_bias: bool = False
    fm_offset: int = 0
    en_ssparse: bool = False
    en_winograd_a: bool = False
    en_winograd_b: bool = False
    unit_flag: int = 0
    cmatrix_source: bool = False
    cmatrix_init_val: bool = True
    k_direction_align: bool = False

    _constructors = (
        "m n k unit_flag cmatrix_source cmatrix_init_val",
        "m n k is_bias fm_offset en_ssparse en_winograd_a en_winograd_b",
    )


@dataclass
class FixpipeParamsV220(Params):
    """`src_stride` counts rows of L0C. `dst_stride` is a row's length in elements for ND, and counts blocks for NZ."""

    n_size: int = 0
    m_size: int = 0
    src_stride: int = 0
    dst_stride: int = 0
    quant_pre: QuantModes = QuantModes.NoQuant
    deq_scalar: int = 0
    nd_num: int = 1
    src_nd_stride: int = 0
    dst_nd_stride: int = 0
    relu_en: bool = False
    unit_flag: int = 0
    is_channel_split: bool = False

    _constructors = (
        "n_size m_size src_stride dst_stride relu_en / quant_pre deq_scalar nd_num src_nd_stride dst_nd_stride "
        "unit_flag / is_channel_split",
    )


@dataclass
class DataCopyCO12DstParams(Params):
    """For `data_copy` out of L0C: a fixpipe that takes the rest of its parameters from registers."""

    n_size: int = 0
    m_size: int = 0
    dst_stride: int = 0
    src_stride: int = 0
    quant_pre: QuantModes = QuantModes.NoQuant
    relu_pre: int = 0
    channel_split: bool = False
    nz2nd_en: bool = False
    unit_flag: int = 0
    sid: int = 0

    _constructors = ("n_size m_size dst_stride src_stride quant_pre relu_pre channel_split nz2nd_en",)


@dataclass
class FixpipeConfig(Params):
    format: CO2Layout = CO2Layout.ROW_MAJOR
    is_to_ub: bool = False

    _aggregate: ClassVar[bool] = True
    cfg_nz: ClassVar["FixpipeConfig"]
    cfg_row_major: ClassVar["FixpipeConfig"]


FixpipeConfig.cfg_nz = catalog.constant("CFG_NZ", FixpipeConfig(CO2Layout.NZ))
FixpipeConfig.cfg_row_major = catalog.constant("CFG_ROW_MAJOR", FixpipeConfig(CO2Layout.ROW_MAJOR))
