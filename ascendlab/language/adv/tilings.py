"""The tiling structs of the library calls. The host's result, pyasc's `Struct` and the C++ come from these."""

from dataclasses import dataclass, make_dataclass
from typing import Annotated, Any

from ascendlab.language.structs import Tiling
from ascendlab.machine.dtypes import uint16

TILINGS: dict[str, Any] = {}


class LibraryTiling(Tiling):
    """A subclass is also a struct in C++, and is exported by `ascendlab.tiling`."""

    def __init_subclass__(cls) -> None:
        TILINGS[cls.__name__] = cls


@dataclass
class RmsNormTiling(LibraryTiling):
    b_length: int
    s_length: int
    h_length: int
    original_h_length: int
    reciprocal_of_h_length: float
    main_bsh_length: int
    main_bs_length: int
    main_bs_length_align: int
    loop_round: int
    input_tail_pos: int
    tail_bsh_length: int
    tail_bs_length: int


@dataclass
class LayerNormTiling(LibraryTiling):
    b_length: int
    s_length: int
    h_length: int
    original_h_length: int
    input_x_size: int
    mean_var_size: int
    number_of_tmp_buf: int
    mean_tmp_tensor_pos: int
    mean_tmp_tensor_size: int
    variance_tmp_tensor_pos: int
    variance_tmp_tensor_size: int
    tmp_buf_size: int
    one_tmp_size: int
    first_tmp_start_pos: int
    second_tmp_start_pos: int
    third_tmp_start_pos: int
    loop_round: int
    input_round_size: int
    input_tail_size: int
    input_tail_pos: int
    mean_var_round_size: int
    mean_var_tail_size: int
    mean_var_tail_pos: int
    bsh_cur_length: int
    bs_cur_length: int
    last_dim_value_back: float


def declare(name: str, fields: str, floats: str = "", shorts: str = "") -> Any:
    """A tiling from the names of its fields, in order. Each starts at 0, and is a `uint32_t` unless it is listed."""
    kinds: dict[str, Any] = dict.fromkeys(floats.split(), float) | dict.fromkeys(shorts.split(), Annotated[int, uint16])
    members = [(each, kinds.get(each, int), 0) for each in fields.split()]
    return make_dataclass(name, members, bases=(LibraryTiling,), namespace={"__module__": __name__})


_SOFTMAX = """src_m src_k src_size out_max_m out_max_k out_max_size split_m split_k split_size reduce_m reduce_k
    reduce_size range_m tail_m tail_split_size tail_reduce_size"""
SoftMaxTiling, LogSoftMaxTiling = declare("SoftMaxTiling", _SOFTMAX), declare("LogSoftMaxTiling", _SOFTMAX)
DeepNormTiling = declare("DeepNormTiling", " ".join(LayerNormTiling.__annotations__), "last_dim_value_back")
_THREE_ARRAYS = "tmp_buf_size one_tmp_size first_tmp_start_pos second_tmp_start_pos third_tmp_start_pos loop_round"
_ROUNDS = "input_round_size input_tail_size input_tail_pos mean_var_round_size mean_var_tail_size mean_var_tail_pos"
LayerNormSeparateTiling = declare(
    "LayerNormSeparateTiling",
    f"""a_length r_length half_add_repeat_times r_head_length k2_rec k2_r_rec input_x_size mean_var_size
    number_of_tmp_buf variance_tmp_tensor_pos variance_tmp_tensor_size {_THREE_ARRAYS} {_ROUNDS} ar_cur_length
    a_cur_length r_value_back""",
    "k2_rec k2_r_rec r_value_back",
)
GroupNormTiling = declare(
    "GroupNormTiling",
    f"""n c hw g d hw_align_size dhw_align_size input_x_size mean_var_size number_of_tmp_buf mean_tmp_tensor_pos
    mean_tmp_tensor_size variance_tmp_tensor_pos variance_tmp_tensor_size {_THREE_ARRAYS} {_ROUNDS} bsh_cur_length
    bs_cur_length factor small_shape""",
    "factor",
)
BatchNormTiling = declare(
    "BatchNormTiling",
    f"""original_b_length mean_var_size mean_tmp_tensor_pos variance_tmp_tensor_pos {_THREE_ARRAYS} input_tail_size
    input_tail_pos mean_var_tail_size mean_var_tail_pos bsh_cur_length sh_cur_length first_dim_value_back
    cast_half_rep_stride sh_cur_length_block_num cast_half_out_rep_stride""",
    "first_dim_value_back",
)
_BSH = "stack_buffer_size b_length s_length h_length original_h_length"
GRADIENT_ARRAYS = """tmp_tensor_b_s_h pd_var_tensor pd_mean_tensor x1_tensor x2_tensor x3_tensor tmp_tensor tmp_tensor1
    tmp_tensor2""".split()
LayerNormGradTiling = declare(
    "LayerNormGradTiling",
    f"""{_BSH} one_cal_size noh_cal_size loop_num tail_size noh_tail_size
    {" ".join(f"{each}_pos {each}_size" for each in GRADIENT_ARRAYS)}
    last_dim_value_back last_dim_value_back_mul_two""",
)
LayerNormGradBetaTiling = declare(
    "LayerNormGradBetaTiling",
    f"""{_BSH} bsh_length bs_length one_cal_size number_of_tmp_buf loop_round input_tail_size input_tail_pos
    bs_tail_size bsh_cur_length bs_cur_length gamma_temp_tensor_pos beta_temp_tensor_pos input_dy_tmp_tensor_pos
    res_for_gamma_tmp_tensor_pos reserved""",
)
