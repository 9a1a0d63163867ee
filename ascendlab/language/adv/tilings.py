"""The tiling structs of the library calls. The host's result, pyasc's `Struct` and the C++ come from these."""

from dataclasses import dataclass, make_dataclass
from typing import Any

from ascendlab.language.structs import Tiling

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


def declare(name: str, fields: str, floats: str = "") -> Any:
    """A tiling from the names of its fields, in order. Each starts at 0, and is an integer unless it is in `floats`."""
    members = [(each, float if each in floats.split() else int, 0) for each in fields.split()]
    return make_dataclass(name, members, bases=(LibraryTiling,), namespace={"__module__": __name__})


_SOFTMAX = """src_m src_k src_size out_max_m out_max_k out_max_size split_m split_k split_size reduce_m reduce_k
    reduce_size range_m tail_m tail_split_size tail_reduce_size"""
SoftMaxTiling, LogSoftMaxTiling = declare("SoftMaxTiling", _SOFTMAX), declare("LogSoftMaxTiling", _SOFTMAX)
