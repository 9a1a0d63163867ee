"""The registers that change later loads, Mmads and copies out of L0C."""

from collections.abc import Sequence

from ascendlab.language import catalog
from ascendlab.language.cube.params import LoadDataRepeatParam
from ascendlab.language.enums import FmatrixMode
from ascendlab.language.events import barrier
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import enter
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.hardware import BLOCK, FIX
from ascendlab.wording import tr

_LEAST_BOUNDARY = 1024


@catalog.cube("(hf32_mode)", "(HF32Mode hf32_mode)", cpp="SetHF32Mode")
def set_hf32_mode(hf32_mode: bool) -> None:
    """Later Mmads round float32 operands to 11 bits after the point, and take half the time."""
    enter().registers.change(hf32=bool(hf32_mode))


@catalog.cube("(trans_mode)", "(HF32TransMode trans_mode)", cpp="SetHF32TransMode")
def set_hf32_trans_mode(trans_mode: bool) -> None:
    """That rounding is to the nearest, with ties to even, or if this is true, towards zero."""
    enter().registers.change(hf32_ties_to_zero=bool(trans_mode))


@catalog.cube("(bool mm_layout_mode = false)", cpp="SetMMLayoutTransform SetMMRowMajor SetMMColumnMajor")
def set_mm_layout_transform(mm_layout_mode: bool) -> None:
    """The order in which an Mmad makes its fractals. It changes nothing in the model."""


@catalog.cube("(nd_num, src_nd_stride, dst_nd_stride)", cpp="SetFixpipeNz2ndFlag")
def set_fixpipe_nz2nd_flag(nd_num: int, src_nd_stride: int, dst_nd_stride: int) -> None:
    """For `data_copy` from L0C as ND: these three fields of a fixpipe."""
    enter().registers.cube["matrices"] = nd_num, src_nd_stride, dst_nd_stride


@catalog.cube("(uint64_t config)", cpp="SetFixpipePreQuantFlag")
def set_fix_pipe_pre_quant_flag(config: int) -> None:
    """For `data_copy` from L0C: the one quantisation word."""
    enter().registers.cube["word"] = config


@catalog.cube("<T, bool set_relu = false>(words, bool is_unit_flag = false)")
def set_fix_pipe_config(words: LocalTensor) -> None:
    """For `data_copy` from L0C: a word for each column, in the fixpipe buffer. It waits for FIX's earlier work."""
    core = enter()
    core.registers.cube["words"] = words
    if FIX in core.trace.kind.pipes:
        barrier(core, FIX)


@catalog.cube("(l1_h, l1_w, ascendlab::List<4> pad_list, fmatrix_mode)")
def set_fmatrix(l1_h: int, l1_w: int, pad_list: Sequence[int], fmatrix_mode: FmatrixMode) -> None:
    """The shape of the source, for a tile load that is told not to set it."""
    enter().registers.cube[FmatrixMode(fmatrix_mode).name] = {"l1_h": l1_h, "l1_w": l1_w, "pad_list": tuple(pad_list)}


@catalog.cube("(param)")
def set_load_data_repeat(param: LoadDataRepeatParam) -> None:
    """Only a single repeat is modelled."""
    if param.repeat_time != 1:
        raise NotModelledError(tr("A tile load that repeats is not modelled: call load_data in a loop."))


@catalog.cube("(boundary)")
def set_load_data_boundary(boundary: int) -> None:
    """A later tile load that reaches this byte of L1 goes on from byte 0. With 0 there is no boundary."""
    core = enter()
    if boundary and boundary < _LEAST_BOUNDARY:
        message = tr("the boundary is {boundary}, and what a load does with it is undefined", boundary=boundary)
        core.halt("bad-parameter", message, tr("give at least {least:,} bytes, or 0 for none.", least=_LEAST_BOUNDARY))
    if boundary % BLOCK:
        raise NotModelledError(tr("A boundary inside a 32-byte block is not modelled: give a multiple of 32."))
    core.registers.change(load_boundary=boundary)


@catalog.cube("(pad_value)")
def set_load_data_padding_value(pad_value: float) -> None:
    """The padding of a convolution, which is not modelled. Other loads have none."""
