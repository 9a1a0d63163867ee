"""The parameter objects of the cube core's instructions."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from ascendlab.language import catalog
from ascendlab.language.enums import CO2Layout, QuantModes
from ascendlab.language.params import Params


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
class InitConstValueParams(Params):
    """Lengths and gaps count 32 bytes in L1, and 512 in L0A and L0B."""

    repeat_times: int = 0
    block_num: int = 0
    dst_gap: int = 0
    init_value: float = 0


@dataclass
class LoadData2DParams(Params):
    """Repeat i moves fractal `start_index + i * src_stride` to fractal `i * (1 + dst_gap)`."""

    start_index: int = 0
    repeat_times: int = 1
    src_stride: int = 0
    sid: int = 0
    dst_gap: int = 0
    if_transpose: bool = False
    addr_mode: int = 0


@dataclass
class LoadData2dTransposeParams(Params):
    """`start_index` and `src_stride` count squares, and the gaps count fractals."""

    start_index: int = 0
    repeat_times: int = 1
    src_stride: int = 0
    dst_gap: int = 0
    dst_frac_gap: int = 0
    addr_mode: int = 0


@dataclass
class LoadData3DParamsV2(Params):
    """A tile of an NZ matrix of `l1_h * l1_w` rows and `channel_size` columns. "m" counts rows, and "k" columns."""

    pad_list: tuple[int, ...] = (0, 0, 0, 0)
    l1_h: int = 1
    l1_w: int = 1
    channel_size: int = 1
    k_extension: int = 1
    m_extension: int = 1
    k_start_pt: int = 0
    m_start_pt: int = 0
    stride_w: int = 1
    stride_h: int = 1
    filter_w: int = 1
    filter_h: int = 1
    dilation_filter_w: int = 1
    dilation_filter_h: int = 1
    en_transpose: bool = False
    pad_value: float = 0
    filter_size_w: bool = False
    filter_size_h: bool = False
    f_matrix_ctrl: bool = False


@dataclass
class MmadParams(Params):
    """There are no strides: m, n and k alone fix how the three matrices lie."""

    m: int = 0
    n: int = 0
    k: int = 0
    _: KW_ONLY
    unit_flag: int = 0
    cmatrix_source: bool = False
    cmatrix_init_val: bool = True
    k_direction_align: bool = False
    is_bias: bool = False
    fm_offset: int = 0
    en_ssparse: bool = False
    en_winograd_a: bool = False
    en_winograd_b: bool = False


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


@dataclass
class FixpipeConfig(Params):
    format: CO2Layout = CO2Layout.ROW_MAJOR

    _aggregate: ClassVar[bool] = True
    cfg_nz: ClassVar["FixpipeConfig"]
    cfg_row_major: ClassVar["FixpipeConfig"]


FixpipeConfig.cfg_nz = catalog.constant("CFG_NZ", FixpipeConfig(CO2Layout.NZ))
FixpipeConfig.cfg_row_major = catalog.constant("CFG_ROW_MAJOR", FixpipeConfig(CO2Layout.ROW_MAJOR))
