"""Vector instructions that fill UB or move elements about in it."""

from typing import Any

import numpy as np

from ascendlab.language import catalog, numbers, operands, overlap
from ascendlab.language.basic import masks, vector
from ascendlab.language.basic.copies import same_marks
from ascendlab.language.basic.masks import Mask
from ascendlab.language.basic.vector import Extent
from ascendlab.language.events import barrier
from ascendlab.language.params import BrcbRepeatParams, CopyRepeatParams, UnaryRepeatParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine import execute
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import Array, bfloat16, float16, float32, int16, int32, uint16, uint32
from ascendlab.machine.hardware import BLOCK, REPEAT, S, V
from ascendlab.machine.isa import VECTOR, Op, Span
from ascendlab.machine.patterns import Form, positions
from ascendlab.machine.registers import FULL_MASK
from ascendlab.wording import later, tr

MOVABLE = (float16, float32, bfloat16, int16, uint16, int32, uint32)


def _fill(value: Any, count: int) -> Array:
    return np.full(count, value)


def _spread_marks(values: list[Array], marks: list[Array], times: int) -> Array:
    return np.repeat(marks[0], times)


def _places(src: Array, offsets: Array, base: int) -> Array:
    return np.clip((offsets.astype(np.int64) + base) // src.itemsize, 0, len(src) - 1)


def _gather(src: Array, offsets: Array, base: int) -> Array:
    return src[_places(src, offsets, base)]


def _gather_marks(values: list[Array], marks: list[Array], base: int) -> Array:
    return (marks[0][_places(values[0], values[1], base)] != 0) | (marks[1] != 0)


def _count_up(first: Any, form: Form) -> Array:
    exact = positions(form) + first.astype(np.float64)
    return exact.astype(np.int64 if first.dtype.kind == "i" else float).astype(first.dtype)


DUPLICATE = Op("duplicate", VECTOR, execute.calculate, _fill, moves=True)
COPY = Op("copy", VECTOR, execute.calculate, np.copy, same_marks, moves=True)
BRCB = Op("brcb", VECTOR, execute.calculate, np.repeat, _spread_marks, moves=True)
BROADCAST = Op("select", VECTOR, execute.calculate, np.repeat, _spread_marks, moves=True)
"""How the library spreads one element over a row: a `select` whose scalar comes from UB."""
GATHER = Op("gather", VECTOR, execute.calculate, _gather, _gather_marks, cycles=(128 / 5, 64 / 5), moves=True)
VEC_INDEX = Op("create_vec_index", VECTOR, execute.calculate, _count_up)


def _target(
    core: Core, name: str, dst: LocalTensor, lanes: Any, repeats: Any, block_stride: Any, repeat_stride: Any,
    is_set_mask: bool,
) -> tuple[Form, Span | None]:  # fmt: skip
    """The destination of an instruction whose repeat form ends in two plain strides."""
    params = None if repeat_stride is None else UnaryRepeatParams(block_stride, 1, repeat_stride, 8)
    extent = Extent(lanes, repeats, params, is_set_mask)
    form, strides = extent.writing(core, name, REPEAT // dst.dtype.size, UnaryRepeatParams, dst)
    return form, vector.spans_of(core, name, form, strides, dst)[0] if form.active else None


@catalog.vector(
    *vector.forms("T, is_set_mask", "dst, scalar", "repeat_times, dst_block_stride, dst_repeat_stride"), once=True
)
def duplicate(
    dst: LocalTensor, scalar: float, count: Mask | None = None, repeat_times: int | None = None,
    dst_block_stride: int | None = None, dst_repeat_stride: int | None = None, is_set_mask: bool = True,
    *, mask: Mask | None = None,
) -> None:  # fmt: skip
    """Fill with a number."""
    core = enter()
    if operands.check_types(core, "duplicate", MOVABLE, dst):
        value, lanes = numbers.scalar(core, scalar, dst.dtype, "duplicate"), count if mask is None else mask
        form, target = _target(
            core, "duplicate", dst, lanes, repeat_times, dst_block_stride, dst_repeat_stride, is_set_mask
        )
        if target:
            vector.issue(core, DUPLICATE, target, (), (value, form.active))


@catalog.vector(*vector.forms("T", "dst, first_value", "repeat_times, dst_blk_stride, dst_rep_stride"), once=True)
def create_vec_index(
    dst: LocalTensor, first_value: float, count: Mask | None = None, repeat_times: int | None = None,
    dst_blk_stride: int | None = None, dst_rep_stride: int | None = None, *, mask: Mask | None = None,
) -> None:  # fmt: skip
    """dst[i] = first_value + i. The chip builds it from scalar writes and vector adds, so S waits for V."""
    core, name = enter(), "create_vec_index"
    if operands.check_types(core, name, (float16, float32, int16, int32), dst):
        first, lanes = numbers.scalar(core, first_value, dst.dtype, name), count if mask is None else mask
        form, target = _target(core, name, dst, lanes, repeat_times, dst_blk_stride, dst_rep_stride, True)
        if target:
            barrier(core, S, after=V)
            vector.issue(core, VEC_INDEX, target, (), (first, form))


@catalog.vector("<T, is_set_mask>(dst, src, mask, repeat_time, repeat_params)", once=True)
def copy(
    dst: LocalTensor, src: LocalTensor, mask: Mask, repeat_time: int, repeat_params: CopyRepeatParams,
    is_set_mask: bool = True,
) -> None:  # fmt: skip
    """Copy within UB under a mask, with strides. In counter mode the mask counts the elements of **each** repeat."""
    core = enter()
    if operands.check_types(core, "copy", MOVABLE, dst, src):
        extent = Extent(mask, repeat_time, repeat_params, is_set_mask, counts_each_repeat=True)
        vector.lanewise(core, COPY, dst, (src,), (), extent, CopyRepeatParams)


@catalog.vector("<T>(dst, src0, repeat_times, repeat_params)", once=True)
def brcb(dst: LocalTensor, src0: LocalTensor, repeat_times: int, repeat_params: BrcbRepeatParams) -> None:
    """Each repeat takes eight elements, and fills one whole block with each."""
    core = enter()
    if not operands.check_types(core, "brcb", MOVABLE, dst, src0):
        return
    if not isinstance(repeat_params, BrcbRepeatParams):
        core.halt(
            "bad-parameter",
            tr("brcb takes BrcbRepeatParams"),
            tr("for contiguous blocks, pass asc.BrcbRepeatParams(1, 8)."),
        )
    repeats, width = numbers.field(core, repeat_times, later("the number of repeats"), 255), REPEAT // dst.dtype.size
    strides = (
        numbers.field(core, repeat_params.dst_blk_stride, "dst_blk_stride", 65535),
        numbers.field(core, repeat_params.dst_rep_stride, "dst_rep_stride", 4095),
    )
    core.registers.change(mask=FULL_MASK)
    if repeats != repeat_times:
        operands.suppress_undefined(core, dst)
    if repeats:
        form = Form.counting(repeats * width, width)
        masks.check_dst_stride(core, "brcb", dst, form, strides)
        target = masks.strided(core, "brcb", dst, form, strides)
        source = operands.local(core, "brcb", src0, 8 * repeats)
        overlap.forbid(core, "brcb", target, source)
        vector.issue(core, BRCB, target, (source,), (BLOCK // dst.dtype.size,))


@catalog.vector(*vector.forms("T", "dst, src, Local_<uint32_t> src_offset, src_base", "repeat_times, dst_rep_stride"))
def gather(
    dst: LocalTensor, src: LocalTensor, src_offset: LocalTensor, src_base: int, count: Mask | None = None,
    repeat_times: int | None = None, dst_rep_stride: int | None = None, *, mask: Mask | None = None,
) -> None:  # fmt: skip
    """dst[i] = the element of src at `src_base + src_offset[i]`. Both are in bytes."""
    core = enter()
    operands.check_locals(core, "gather", src_offset)
    if not operands.check_types(core, "gather", MOVABLE, dst, src):
        return
    if src_offset.dtype is not uint32:
        message = tr("the offsets of gather are uint32, not {dtype}", dtype=src_offset.dtype)
        core.report("bad-dtype", message, tr("use reinterpret_cast(asc.uint32)."))
    lanes = count if mask is None else mask
    if repeat_times is None and numbers.count_of(core, lanes, "gather") > REPEAT // dst.dtype.size:
        masks.check_normal_mode(core, "gather")
    form, target = _target(core, "gather", dst, lanes, repeat_times, 1, dst_rep_stride, True)
    if not target:
        return operands.note_empty(core, "gather", dst)
    strides = [(1, form.width * 4 // BLOCK)] if target.pattern else None
    (offsets,) = vector.spans_of(core, "gather", form, strides, src_offset.reinterpret_cast(uint32))
    base, size = numbers.field(core, src_base, "src_base", 2**32 - 1), src.dtype.size
    first, last = 0, max(src.get_size() - 1, 0)
    if V not in core.ordering.held:  # otherwise the offsets are not known yet, and any of src may be read
        wanted = core.memory.read(offsets)[core.memory.read_marks(offsets) == 0].astype(np.int64) + base
        if (wanted % size).any():
            offset = wanted[(wanted % size).argmax()]
            message = tr("gather is given the offset {offset:,}, which is not the start of an element", offset=offset)
            core.report("bad-parameter", message, tr("offsets count bytes: multiply each index by {size}.", size=size))
        first, last = (int(wanted.min()) // size, int(wanted.max()) // size) if len(wanted) else (0, 0)
    operands.local(core, "gather", src, 1)
    source = operands.local(core, "gather", src[first], last + 1 - first, align=1)
    overlap.forbid(core, "gather", target, source)
    vector.issue(core, GATHER, target, (source, offsets), (base - first * size,))
