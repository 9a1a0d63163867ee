"""`compare` makes one bit per lane, eight to a byte and lowest first, and `select` chooses by such bits."""

from typing import Any

import numpy as np

from ascendlab.language import capacity, catalog, numbers, operands, overlap
from ascendlab.language.basic import masks, vector
from ascendlab.language.basic.masks import Mask
from ascendlab.language.basic.vector import FLOATS, Extent
from ascendlab.language.decoding import decoded_once
from ascendlab.language.enums import CMPMODE, SelMode
from ascendlab.language.params import BinaryRepeatParams, UnaryRepeatParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine import execute, patterns
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import Array, int32, uint8
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.hardware import REPEAT
from ascendlab.machine.intervals import round_up
from ascendlab.machine.isa import VECTOR, Op
from ascendlab.machine.patterns import Form

_TESTS = dict(zip(CMPMODE, (np.less, np.greater, np.equal, np.less_equal, np.greater_equal)))


def _compare(src0: Array, src1: Any, mode: CMPMODE) -> Array:
    truth = (src0 < src1) | (src0 > src1) if mode == CMPMODE.NE else _TESTS[mode](src0, src1)  # NE is false for NaN
    return np.packbits(truth, bitorder="little")


def _compare_marks(values: list[Array], marks: list[Array], *_: Any) -> Array:
    return np.packbits(execute.in_any(marks), bitorder="little")


def _bits(packed: Array, form: Form, mode: SelMode) -> Array:
    bits, lanes = np.unpackbits(packed, bitorder="little").view(bool), patterns.positions(form)
    return bits.take(lanes % form.width if mode == SelMode.VSEL_CMPMASK_SPR else lanes)


def _select(packed: Array, src0: Array, src1: Any, form: Form, mode: SelMode) -> Array:
    return np.where(_bits(packed, form, mode), src0, src1)


def _select_marks(values: list[Array], marks: list[Array], *args: Any) -> Array:
    """Only the chosen source matters, so `select` can drop undefined lanes."""
    chosen = np.where(_bits(values[0], *args[-2:]), marks[1], marks[2] if len(marks) > 2 else 0)
    return (chosen != 0) | (_bits(marks[0], *args[-2:]) != 0)


_COMPARE = Op("compare", VECTOR, execute.calculate, _compare, _compare_marks)
_COMPARE_SCALAR = Op("compare_scalar", VECTOR, execute.calculate, _compare, _compare_marks)
_SELECT = Op("select", VECTOR, execute.calculate, _select, _select_marks, moves=True)


@catalog.vector(*vector.forms("T, U, is_set_mask", "Local_<U> dst, src0, src1, cmp_mode"), once=True)
def compare(
    dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, cmp_mode: CMPMODE, count: Mask | None = None,
    repeat_times: int | None = None, repeat_params: BinaryRepeatParams | None = None, is_set_mask: bool = True,
    *, mask: Mask | None = None,
) -> None:  # fmt: skip
    """Compare whole repeats of two tensors, into one bit per lane. The mask is ignored."""
    if isinstance(src1, CMPMODE):
        raise NotModelledError(
            "The form of compare that writes the CMPMASK register is not modelled: give it a tensor."
        )
    extent = Extent(count if mask is None else mask, repeat_times, repeat_params, is_set_mask)
    _issue_compare(enter(), _COMPARE, dst, (src0, src1), None, cmp_mode, extent)


@catalog.vector(
    *vector.forms("T, U, is_set_mask", "Local_<U> dst, src0, src1_scalar, cmp_mode"),
    cpp="CompareScalar Compares",
    once=True,
)
def compare_scalar(
    dst: LocalTensor, src0: LocalTensor, src1_scalar: float, cmp_mode: CMPMODE, count: Mask | None = None,
    repeat_times: int | None = None, repeat_params: UnaryRepeatParams | None = None, is_set_mask: bool = True,
    *, mask: Mask | None = None,
) -> None:  # fmt: skip
    """Compare whole repeats of a tensor with a number. The mask is ignored."""
    extent = Extent(count if mask is None else mask, repeat_times, repeat_params, is_set_mask)
    _issue_compare(enter(), _COMPARE_SCALAR, dst, (src0,), src1_scalar, cmp_mode, extent)


def _packed(core: Core, name: str, tensor: LocalTensor) -> LocalTensor:
    if not tensor.dtype.is_int():
        message = f"{name} keeps one bit per lane in an unsigned tensor, not in {tensor.dtype}"
        core.report("bad-dtype", message, "use a uint8 tensor of count // 8 bytes.")
    return tensor.reinterpret_cast(uint8)


def _issue_compare(
    core: Core, op: Op, dst: LocalTensor, srcs: tuple[LocalTensor, ...], scalar: Any, cmp_mode: CMPMODE, extent: Extent
) -> None:
    operands.check_locals(core, op.name, dst, *srcs)
    mode, dtype = numbers.member(core, cmp_mode, CMPMODE), srcs[0].dtype
    dst = _packed(core, op.name, dst)
    if not operands.check_types(core, op.name, (*FLOATS, int32) if mode == CMPMODE.EQ else FLOATS, *srcs):
        return operands.suppress_undefined(core, dst)
    width = REPEAT // dtype.size
    modes, extent.is_set_mask = core.registers.vector, extent.is_set_mask and extent.params is None
    if extent.params is None and extent.is_set_mask and extent.count != modes.mask:
        masks.check_normal_mode(core, op.name)
    form, strides = extent.resolve(core, op.name, width, BinaryRepeatParams if len(srcs) == 2 else UnaryRepeatParams)
    core.registers.vector = modes  # unlike other instructions, a comparison leaves the mask and its mode alone
    count = form.stop // width * width
    if count != form.stop:
        core.report(
            "partial-block",
            f"{op.name} works on whole 256-byte repeats, "
            f"and a count of {dtype.amount(form.stop)} is {form.stop * dtype.size:,} bytes",
            f"make the buffers hold {round_up(form.stop, width):,} elements and compare that many; "
            "the extra bits do no harm.",
            f"The device would compare {count:,} and skip the other {form.stop - count}, without a word.",
        )
        operands.suppress_undefined(core, dst)
    if count:
        target = operands.local(core, op.name, dst, count // 8)
        sources = vector.spans_of(core, op.name, Form.counting(count, width), strides and strides[1:], *srcs)
        for source in sources:
            overlap.check(core, op.name, target, source)
        args = (mode,) if len(srcs) == 2 else (numbers.scalar(core, scalar, dtype, op.name), mode)
        vector.issue(core, op, target, tuple(sources), args)


@catalog.vector(*vector.forms("T, U, is_set_mask", "dst, Local_<U> sel_mask, src0, const S& src1, sel_mode"))
def select(
    dst: LocalTensor, sel_mask: LocalTensor, src0: LocalTensor, src1: LocalTensor | float, sel_mode: SelMode,
    count: Mask | None = None, repeat_times: int | None = None, repeat_params: BinaryRepeatParams | None = None,
    is_set_mask: bool = True, *, mask: Mask | None = None,
) -> None:  # fmt: skip
    """dst = src0 where the bit is 1, else src1. `VSEL_CMPMASK_SPR` reuses the first repeat's bits for every repeat."""
    core = enter()
    if isinstance(sel_mode, BinaryRepeatParams):
        raise NotModelledError("The forms of select that read the CMPMASK register are not modelled.")
    mode = numbers.member(core, sel_mode, SelMode)
    tensors = (src0, src1) if isinstance(src1, LocalTensor) else (src0,)
    operands.check_locals(core, "select", sel_mask)
    if not operands.check_types(core, "select", FLOATS, dst, *tensors):
        return
    if (mode == SelMode.VSEL_TENSOR_SCALAR_MODE) != (len(tensors) == 1):
        hint = "use VSEL_TENSOR_SCALAR_MODE with a number, and VSEL_TENSOR_TENSOR_MODE with a tensor."
        core.report("bad-parameter", f"{mode.name} does not suit this kind of second source", hint)
    if mode != SelMode.VSEL_CMPMASK_SPR:
        capacity.need_reserved(core, "select")
    lanes = count if mask is None else mask
    _issue_select(dst, sel_mask, src0, src1, mode, lanes, repeat_times, repeat_params, is_set_mask)


@decoded_once
def _issue_select(
    dst: LocalTensor, sel_mask: LocalTensor, src0: LocalTensor, src1: Any, mode: SelMode, *extent: Any
) -> None:
    core, tensors = enter(), (src0, src1) if isinstance(src1, LocalTensor) else (src0,)
    form, strides = Extent(*extent).resolve(core, "select", REPEAT // dst.dtype.size, BinaryRepeatParams)
    if not form.active:
        return operands.note_empty(core, "select", dst)
    if strides:
        masks.check_dst_stride(core, "select", dst, form, strides[0])
    target, *sources = vector.spans_of(core, "select", form, strides, dst, *tensors)
    for source in sources:
        overlap.check(core, "select", target, source)
    lanes = patterns.positions(form)
    last = int((lanes % form.width if mode == SelMode.VSEL_CMPMASK_SPR else lanes).max())
    bits = operands.local(core, "select", _packed(core, "select", sel_mask), last // 8 + 1)
    scalar = () if len(tensors) == 2 else (numbers.scalar(core, src1, dst.dtype, "select"),)
    vector.issue(core, _SELECT, target, (bits, *sources), (*scalar, form, mode))
