"""`compare` makes one bit per lane, eight to a byte and lowest first, and `select` chooses by such bits."""

from dataclasses import replace
from typing import Any

import numpy as np

from ascendlab.language import capacity, catalog, numbers, operands, overlap
from ascendlab.language.basic import masks, vector
from ascendlab.language.basic.copies import same_marks
from ascendlab.language.basic.masks import Mask
from ascendlab.language.basic.picking import values_now
from ascendlab.language.basic.vector import FLOATS, Extent
from ascendlab.language.decoding import decoded_once
from ascendlab.language.enums import CMPMODE, SelMode
from ascendlab.language.params import BinaryRepeatParams, UnaryRepeatParams
from ascendlab.language.tensors import LocalTensor, tensor_at
from ascendlab.machine import execute, patterns
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import Array, int32, uint8, uint32
from ascendlab.machine.hardware import CMPMASK, REPEAT
from ascendlab.machine.intervals import round_up
from ascendlab.machine.isa import VECTOR, Op, Span
from ascendlab.machine.patterns import Form, Rows
from ascendlab.wording import tr

_ABSENT: Any = None
"""An argument that only some forms of a call have."""
_REGISTER = Span(CMPMASK, 0, 16, uint8)
_TESTS = dict(zip(CMPMODE, (np.less, np.greater, np.equal, np.less_equal, np.greater_equal)))


def _compare(src0: Array, src1: Any, mode: CMPMODE) -> Array:
    truth = (src0 < src1) | (src0 > src1) if mode == CMPMODE.NE else _TESTS[mode](src0, src1)  # NE is false for NaN
    return np.packbits(truth, bitorder="little")


def _compare_marks(values: list[Array], marks: list[Array], *_: Any) -> Array:
    return np.packbits(execute.in_any(marks), bitorder="little")


def _into_register(bits: Array, form: Form) -> Array:
    """The lanes that are off give bits of 0."""
    every = np.zeros(128, bool)
    every[patterns.positions(form)] = np.unpackbits(bits, count=form.active, bitorder="little")
    return np.packbits(every, bitorder="little")


def _compare_masked(src0: Array, src1: Array, form: Form, mode: CMPMODE) -> Array:
    return _into_register(_compare(src0, src1, mode), form)


def _compare_masked_marks(values: list[Array], marks: list[Array], form: Form, mode: CMPMODE) -> Array:
    return _into_register(_compare_marks(values, marks), form)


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
_COMPARE_MASKED = Op("compare", VECTOR, execute.calculate, _compare_masked, _compare_masked_marks)
_GET, _SET = (
    Op(f"{verb}_cmp_mask", VECTOR, execute.calculate, np.copy, same_marks, moves=True) for verb in ("get", "set")
)
_SELECT = Op("select", VECTOR, execute.calculate, _select, _select_marks, moves=True)


@catalog.vector(
    *vector.forms("T, U, is_set_mask", "Local_<U> dst, src0, src1, cmp_mode"),
    "<T, is_set_mask>(src0, src1, cmp_mode, mask, repeat_params)",
    once=True,
)
def compare(
    dst: LocalTensor = _ABSENT, src0: LocalTensor = _ABSENT, src1: LocalTensor = _ABSENT, cmp_mode: CMPMODE = _ABSENT,
    count: Mask | None = None, repeat_times: int | None = None, repeat_params: BinaryRepeatParams | None = None,
    is_set_mask: bool = True, *, mask: Mask | None = None,
) -> None:  # fmt: skip
    """Compare whole repeats of two tensors, into one bit per lane. The mask is ignored. Without `dst` and the number
    of repeats, compare one repeat under the mask, into the compare mask."""
    given = dst, src0, src1, cmp_mode, count, repeat_times, mask, repeat_params
    if dst is None or isinstance(src1, CMPMODE) or (src1 is None and cmp_mode is not None):
        return _compare_into_register(enter(), [each for each in given if each is not None], is_set_mask)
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


def _compare_into_register(core: Core, given: list[Any], is_set_mask: bool) -> None:
    if len(given) not in (5, 6):
        hint = tr("write compare(src0, src1, cmp_mode, mask, repeat_params), or give it a destination first.")
        core.halt("bad-parameter", tr("compare into the compare mask takes five arguments"), hint)
    src0, src1, mode, mask, params = given[:5]
    is_set_mask = given[5] if len(given) == 6 else is_set_mask
    _fill_register(core)
    if operands.check_types(core, "compare", FLOATS, src0, src1):
        form, strides = Extent(mask, 1, params, is_set_mask).resolve(
            core, "compare", REPEAT // src0.dtype.size, BinaryRepeatParams
        )
        if form.repeats > 1:
            core.halt(
                "bad-parameter", tr("the compare mask has room for one repeat"), tr("call set_mask_norm() first.")
            )
        if strides and form.active:
            sources = vector.spans_of(core, "compare", form, strides[1:], src0, src1)
            vector.issue(core, _COMPARE_MASKED, _REGISTER, tuple(sources), (form, numbers.member(core, mode, CMPMODE)))


def _fill_register(core: Core) -> None:
    core.one_offs += 1
    core.registers.select_site = -1


def _register(core: Core, name: str) -> Span:
    """The compare mask, for reading."""
    if (site := core.registers.select_site) >= 0:
        message = tr(
            "{name} reads the compare mask, which select on line {line} has overwritten",
            name=name,
            line=core.line_at(site),
        )
        core.report("uninitialized", message, tr("fill it again after that select, with compare or set_cmp_mask."))
    return _REGISTER


@catalog.vector("<T>(dst)")
def get_cmp_mask(dst: LocalTensor) -> None:
    """Copy the compare mask, a register of 16 bytes, to UB."""
    core, name = enter(), "get_cmp_mask"
    operands.check_locals(core, name, dst)
    vector.issue(
        core, _GET, operands.local(core, name, dst.reinterpret_cast(uint8), 16, align=16), (_register(core, name),)
    )


@catalog.vector("<T>(src)")
def set_cmp_mask(src: LocalTensor) -> None:
    """Fill the compare mask from UB, for a `select` that has no mask argument."""
    core, name = enter(), "set_cmp_mask"
    operands.check_locals(core, name, src)
    _fill_register(core)
    vector.issue(core, _SET, _REGISTER, (operands.local(core, name, src.reinterpret_cast(uint8), 16, align=16),))


def _packed(core: Core, name: str, tensor: LocalTensor) -> LocalTensor:
    if not tensor.dtype.is_int():
        message = tr(
            "{name} keeps one bit per lane in an unsigned tensor, not in {dtype}", name=name, dtype=tensor.dtype
        )
        core.report("bad-dtype", message, tr("use a uint8 tensor of count // 8 bytes."))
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
            tr(
                "{name} works on whole 256-byte repeats, and a count of {amount} is {stop:,} bytes",
                name=op.name,
                amount=dtype.amount(form.stop),
                stop=form.stop * dtype.size,
            ),
            tr(
                "make the buffers hold {round_up:,} elements and compare that many; the extra bits do no harm.",
                round_up=round_up(form.stop, width),
            ),
            tr(
                "The device would compare {count:,} and skip the other {stop}, without a word.",
                count=count,
                stop=form.stop - count,
            ),
        )
        operands.suppress_undefined(core, dst)
    if count:
        target = operands.local(core, op.name, dst, count // 8)
        sources = vector.spans_of(core, op.name, Form.counting(count, width), strides and strides[1:], *srcs)
        for source in sources:
            overlap.check(core, op.name, target, source)
        args = (mode,) if len(srcs) == 2 else (numbers.scalar(core, scalar, dtype, op.name), mode)
        vector.issue(core, op, target, tuple(sources), args)


@catalog.vector(
    *vector.forms("T, U, is_set_mask", "dst, Local_<U> sel_mask, src0, const S& src1, sel_mode"),
    "<T, U>(dst, Local_<U> sel_mask, src0, repeat_times, repeat_params)",
    "<T, sel_mode>(dst, src0, src1, repeat_times, repeat_params)",
)
def select(
    dst: LocalTensor, sel_mask: LocalTensor = _ABSENT, src0: LocalTensor = _ABSENT, src1: LocalTensor | float = _ABSENT,
    sel_mode: SelMode = _ABSENT, count: Mask | None = None, repeat_times: int | None = None,
    repeat_params: BinaryRepeatParams | None = None, is_set_mask: bool = True, *, mask: Mask | None = None,
) -> None:  # fmt: skip
    """dst = src0 where the bit is 1, else src1. `VSEL_CMPMASK_SPR` reuses the first repeat's bits for every repeat.
    In the forms with no mask, the compare mask holds what is left out: those bits, the number `src1`, or the address
    of the bits."""
    core = enter()
    if isinstance(sel_mode, BinaryRepeatParams) or (repeat_params and count is None and mask is None):
        sel_mode = numbers.member(core, sel_mode, SelMode) if isinstance(sel_mode, int) else sel_mode
        given = [
            each for each in (sel_mask, src0, src1, sel_mode, count, repeat_times, repeat_params) if each is not None
        ]
        return _select_by_register(core, dst, given)
    core.registers.select_site = core.site
    mode = numbers.member(core, sel_mode, SelMode)
    tensors = (src0, src1) if isinstance(src1, LocalTensor) else (src0,)
    operands.check_locals(core, "select", sel_mask)
    if not operands.check_types(core, "select", FLOATS, dst, *tensors):
        return
    if (mode == SelMode.VSEL_TENSOR_SCALAR_MODE) != (len(tensors) == 1):
        hint = tr("use VSEL_TENSOR_SCALAR_MODE with a number, and VSEL_TENSOR_TENSOR_MODE with a tensor.")
        core.report("bad-parameter", tr("{name} does not suit this kind of second source", name=mode.name), hint)
    if mode != SelMode.VSEL_CMPMASK_SPR and not core.trace.call_at(len(core.rows)):  # the library's needs none
        capacity.need_reserved(core, "select")
    lanes = count if mask is None else mask
    _issue_select(dst, sel_mask, src0, src1, mode, lanes, repeat_times, repeat_params, is_set_mask)


def _select_by_register(core: Core, dst: LocalTensor, given: list[Any]) -> None:
    modes, rest = (
        [each for each in given if isinstance(each, SelMode)],
        [each for each in given if not isinstance(each, SelMode)],
    )
    if len(rest) != 4 or SelMode.VSEL_TENSOR_SCALAR_MODE in modes:
        hint = tr(
            "give (dst, sel_mask, src0, repeats, params), or (dst, src0, src1, repeats, params, mode) with tensors."
        )
        core.halt("bad-parameter", tr("these arguments fit no form of select"), hint)
    first, second, repeats, params = rest
    operands.check_locals(core, "select", first)
    if not operands.check_types(core, "select", FLOATS, dst, second, *[first] * len(modes)):
        return
    register, extent = _register(core, "select"), (masks.MASK_PLACEHOLDER, repeats, params, False)
    if not modes:
        _issue_select(dst, first, second, register, SelMode.VSEL_TENSOR_SCALAR_MODE, *extent)
    elif modes[0] == SelMode.VSEL_CMPMASK_SPR:
        _issue_select(dst, register, first, second, modes[0], *extent)
    else:
        word = replace(register, end=4, dtype=uint32)
        address = values_now(core, "select", word)[0]
        if core.memory.read_marks(word).any():
            hint = tr("put sel_mask.get_phy_addr() in a tensor, and give that to set_cmp_mask.")
            core.halt(
                "uninitialized",
                tr("select looks for the address of its bits in the compare mask, which is undefined"),
                hint,
            )
        _issue_select(dst, tensor_at(core, "select", address, uint8), first, second, modes[0], *extent)


@decoded_once
def _issue_select(dst: LocalTensor, sel_mask: Any, src0: LocalTensor, src1: Any, mode: SelMode, *extent: Any) -> None:
    """The bits, or the number, may be in the compare mask."""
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
    if sel_mask is _REGISTER:
        bits = _REGISTER
    else:
        bits = operands.local(core, "select", _packed(core, "select", sel_mask), last // 8 + 1)
    if src1 is _REGISTER:  # its first element, for every lane
        size = dst.dtype.size
        sources.append(replace(src1, end=size, dtype=dst.dtype, pattern=Rows(form.active, size, 0, size)))
    scalar = () if len(sources) == 2 else (numbers.scalar(core, src1, dst.dtype, "select"),)
    vector.issue(core, _SELECT, target, (bits, *sources), (*scalar, form, mode))
