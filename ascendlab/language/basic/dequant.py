"""`cast_deq`, and the scales that it shares with `cast` and `add_deq_relu`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascendlab.language import catalog, numbers, operands, overlap, scalar_access
from ascendlab.language.basic import arithmetic, casts, vector
from ascendlab.language.basic.masks import Mask
from ascendlab.language.basic.picking import check_params
from ascendlab.language.params import UnaryRepeatParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine import execute, patterns
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import Array, float16, int8, int16, int32, uint8, uint64
from ascendlab.machine.hardware import BLOCK
from ascendlab.machine.isa import VECTOR, Op
from ascendlab.machine.patterns import Form, Pieces
from ascendlab.wording import later, tr

_PAIRS = (float16, int32), (int8, int16), (uint8, int16)


@dataclass
class VdeqInfo:
    """A scale, an offset and a sign for each of a block's 16 lanes."""

    scale: Sequence[float]
    offset: Sequence[int]
    sign_mode: Sequence[bool]


def _word(core: Core, scale: Any, offset: Any, signed: Any) -> int:
    """The scale is in bits 0 to 31, a signed offset in 37 to 45, and whether the result is signed in 46."""
    if not -256 <= numbers.whole(core, offset, later("the offset")) < 256:
        core.report(
            "bad-parameter",
            tr("the offset {offset} does not fit its 9 bits", offset=offset),
            tr("keep it between -256 and 255."),
        )
    return int(np.float32(scale).view(np.uint32)) | (int(offset) & 511) << 37 | bool(signed) << 46


@catalog.vector("(half scale)", "(float scale, offset, sign_mode)", "<T>(vdeq, const VdeqInfo& vdeq_info)")
def set_deq_scale(
    scale: float | LocalTensor | None = None, offset: int | VdeqInfo | None = None, sign_mode: bool | None = None,
    *, vdeq: LocalTensor | None = None, vdeq_info: VdeqInfo | None = None,
) -> None:  # fmt: skip
    """The factor of later casts from int32 to half, and of `add_deq_relu`. For `cast_deq` to 8 bits, give an offset and
    a sign too, or a uint64 tensor to hold a `VdeqInfo`."""
    core, table, info = enter(), vdeq or scale, vdeq_info or offset
    core.registers.deq_scale = core.registers.deq_words = None
    if isinstance(table, LocalTensor):
        check_params(core, "set_deq_scale", info, VdeqInfo)
        assert isinstance(info, VdeqInfo)
        if table.dtype is not uint64 or {*map(len, vars(info).values())} != {16}:
            message = tr("set_deq_scale writes 16 scales, offsets and signs to a uint64 tensor")
            core.halt("bad-parameter", message, tr("check the tensor's type, and the lengths in the VdeqInfo."))
        for lane, settings in enumerate(zip(info.scale, info.offset, info.sign_mode)):
            scalar_access.set_value(core, table, lane, _word(core, *settings))
        core.registers.deq_words = table
    elif offset is None:
        core.registers.deq_scale = numbers.scalar(core, scale, float16, "set_deq_scale")
    else:
        core.registers.deq_words = _word(core, scale, offset, sign_mode)


def _to_bytes(src: Array, words: Any, form: Form, dtype: Any) -> Array:
    """The chip keeps ten bits of the scale's fraction."""
    words = np.resize(words, 16).astype(np.int64)[patterns.positions(form) % 16]
    scale, offset = (words & 0xFFFFE000).astype(np.uint32).view(np.float32), ((words >> 37 & 511) ^ 256) - 256
    exact = src * scale.astype(np.float64) + offset
    signed, unsigned = (arithmetic.narrowed(exact, each.numpy).view(dtype) for each in (int8, uint8))
    return np.where(words >> 46 & 1, signed, unsigned)


def _to_bytes_marks(values: list[Array], marks: list[Array], *_: Any) -> Array:
    return (marks[0] != 0) | any(each.any() for each in marks[1:])


_TO_BYTES = Op("cast_deq", VECTOR, execute.calculate, _to_bytes, _to_bytes_marks)
_TO_HALF = Op("cast_deq", VECTOR, execute.calculate, casts.SCALED.compute)


@catalog.vector(
    "<T, U, is_vec_deq, half_block>(dst, Local_<U> src, count)",
    "<T, U, is_set_mask, is_vec_deq, half_block>(dst, Local_<U> src, mask, repeat_times, repeat_params)",
    cpp="CastDequant CastDeq",
)
def cast_deq(
    dst: LocalTensor, src: LocalTensor, count: Mask | None = None, repeat_times: int | None = None,
    repeat_params: UnaryRepeatParams | None = None, is_set_mask: bool = True, is_vec_deq: bool = True,
    half_block: bool = True, *, mask: Mask | None = None,
) -> None:  # fmt: skip
    """Scale int32 to half, or int16 to 8 bits with an offset. The 16 bytes from each block fill **half** a block: the
    later half with `half_block`. `is_vec_deq` takes a scale for each lane of a block."""
    core, name = enter(), "cast_deq"
    operands.check_locals(core, name, dst, src)
    if isinstance(repeat_times, bool):  # the count form has its two options here
        is_vec_deq, half_block = repeat_times, half_block if repeat_params is None else bool(repeat_params)
        repeat_times = repeat_params = None
    extent, words = (
        vector.Extent(count if mask is None else mask, repeat_times, repeat_params, is_set_mask),
        core.registers.deq_words,
    )
    if (dst.dtype, src.dtype) not in _PAIRS:
        return vector.report_pair(core, name, _PAIRS, dst, src)
    if src.dtype is int32:
        return vector.lanewise(core, _TO_HALF, dst, (src,), vector.deq_scale(core), extent, UnaryRepeatParams)
    if words is None or isinstance(words, LocalTensor) != bool(is_vec_deq):
        hint = tr("give set_deq_scale a scale, an offset and a sign first.")
        if is_vec_deq:
            hint = tr("give set_deq_scale a tensor and a VdeqInfo first.")
        core.report(
            "bad-parameter",
            tr("cast_deq with is_vec_deq={bool} has no scale of that kind", bool=bool(is_vec_deq)),
            hint,
        )
        return operands.suppress_undefined(core, dst)
    if not is_vec_deq and bool(words >> 46) != (dst.dtype is int8):
        core.report(
            "bad-dtype",
            tr("the sign given to set_deq_scale does not suit {dtype}", dtype=dst.dtype),
            tr("it is true for int8 only."),
        )
    form, strides = extent.resolve(core, name, 128, UnaryRepeatParams)
    if not form.active:
        return operands.note_empty(core, name, dst)
    sources, (block_stride, stride) = (
        vector.spans_of(core, name, form, strides and strides[1:], src),
        (strides or [(1, 8)])[0],
    )
    repeat, lane = np.divmod(patterns.positions(form), 128)
    places = (repeat * stride + lane // 16 * block_stride) * BLOCK + lane % 16 + 16 * bool(half_block)
    target = operands.local(core, name, dst, 0, Pieces(tuple(places.tolist()), 1, 1))
    if target.start != sources[0].start:
        overlap.forbid(core, name, target, sources[0])
    if is_vec_deq:
        sources.append(operands.local(core, name, words, 16))
    vector.issue(core, _TO_BYTES, target, tuple(sources), (*[words] * (not is_vec_deq), form, dst.dtype.numpy))
