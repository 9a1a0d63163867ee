"""Keeping or replacing elements by a mask. The steps and scratch sizes are Huawei's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ascendlab.language import catalog, numbers
from ascendlab.language.adv.checked import Checked, forms
from ascendlab.language.adv.host import TilingError, TmpSize, is_half, up, whole
from ascendlab.language.adv.passes import Tensors, begin_passes, make_passes
from ascendlab.language.adv.steps import Operand, as_type_of, convert
from ascendlab.language.basic import masks, selection
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.casts import cast
from ascendlab.language.basic.picking import GatherMaskParams, gather_mask
from ascendlab.language.basic.rearrange import duplicate
from ascendlab.language.enums import CMPMODE, MaskMode, RoundMode
from ascendlab.language.params import BinaryRepeatParams, Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import float16, float32, int8, int16, int32, uint8, uint16, uint32
from ascendlab.machine.hardware import BLOCK
from ascendlab.wording import later, tr


@dataclass
class DropOutShapeInfo(Params):
    """The rows, and the elements in a row of the source and of the mask."""

    first_axis: int = 0
    src_last_axis: int = 0
    mask_last_axis: int = 0


@dataclass
class SelectWithBytesMaskShapeInfo(Params):
    """As `DropOutShapeInfo`."""

    first_axis: int = 0
    src_last_axis: int = 0
    mask_last_axis: int = 0


def _shape(call: Checked, info: Any, kind: type[Params]) -> tuple[int, ...]:
    lengths = tuple(vars(call.read(info, kind)).values())
    message = later("the shape of {call} has a length of 0: {lengths}", call=call.name, lengths=lengths)
    call.require(all(lengths), message, later("set all three fields."))
    return lengths


def _check_padding(call: Checked, used: float, pitch: int, is_bits: bool = False) -> None:
    """Both are bytes in a row of the mask."""
    of_bytes = later(
        "{call} cannot take {used:g} bytes from each mask row of {pitch:,}", call=call.name, used=used, pitch=pitch
    )
    of_bits = later(
        "{call} cannot take {used:g} bytes of bits from each mask row of {pitch:,}",
        call=call.name, used=used, pitch=pitch,
    )  # fmt: skip
    hint = later("a padded row of the mask is whole 32-byte blocks, of which an even number of bytes is used.")
    call.require(used <= pitch and not used % 2 and not pitch % BLOCK, of_bits if is_bits else of_bytes, hint)


def _drop_padding(packed: LocalTensor, mask: LocalTensor, height: int, used: int, pitch: int) -> None:
    pairs = packed.reinterpret_cast(uint16), mask.reinterpret_cast(uint16)
    gather_mask(*pairs, 7, True, used // 2, GatherMaskParams(1, height, pitch // BLOCK, 0))


def _hold(number: float, room: LocalTensor) -> None:
    """Put a number in the compare mask, for `_keep`."""
    duplicate(room, number, BLOCK // room.dtype.size)
    selection.set_cmp_mask(room)


def _keep(y: LocalTensor, bits: LocalTensor, x: LocalTensor, n: int) -> None:
    """y = x where the bit is 1, and else the number that is held. This form leaves the top of UB alone."""
    masks.set_mask_count()
    masks.set_vector_mask(n, dtype=y.dtype, mode=MaskMode.COUNTER)
    selection.select(y, bits, x, repeat_times=1, repeat_params=BinaryRepeatParams())
    masks.set_mask_norm()


def _by_bytes(y: LocalTensor, x: LocalTensor, mask: LocalTensor, factor: float, work: Tensors, n: int) -> None:
    v.mul(y, as_type_of(work[-1], convert(work[0], mask, n), n), x, n)
    v.muls(y, y, factor, n)


@catalog.library(
    *forms(
        "T, bool isInitBitMode = false, uint32_t drop_out_mode = 0",
        "dst, src, Local_<uint8_t> mask, TMP, float keep_prob, info",
    )
)
def drop_out(
    dst: LocalTensor, src: LocalTensor, mask: LocalTensor, keep_prob: float, info: DropOutShapeInfo,
    temp_buffer: LocalTensor | None = None, drop_out_mode: int = 0,
) -> None:  # fmt: skip
    """src * mask / keep_prob. The mask has a byte for each element, or a bit if its rows are shorter than those of src.
    Padded rows of the mask are packed **in place**.

    A `drop_out_mode` says so outright: 1 is padded bytes, 2 bytes, 3 bits, and 4 padded bits.
    """
    with Checked("adv.drop_out", temp_buffer, dst) as call:
        call.types(v.FLOATS, dst, src)
        call.types((uint8,), mask)
        keep = numbers.scalar(call.core, keep_prob, float32, call.name)
        hint = later("it is the chance that an element is kept. To keep all, skip the call.")
        message = later("the keep_prob of {call} is {keep:g}, and must lie between 0 and 1", call=call.name, keep=keep)
        call.require(0 < keep < 1, message, hint)
        message = later("{call} has no mode {drop_out_mode}", call=call.name, drop_out_mode=drop_out_mode)
        call.require(drop_out_mode in range(5), message, later("0 infers it from the shape."))
        height, width, pitch = _shape(call, info, DropOutShapeInfo)
        is_bits = drop_out_mode > 2 if drop_out_mode else pitch < width
        used, total = width / 8 if is_bits else width, height * width
        is_padded = drop_out_mode in (1, 4) if drop_out_mode else pitch != used
        if is_padded:
            _check_padding(call, used, pitch, is_bits)
        sized = [(dst, total), (src, total), (mask, height * pitch if is_padded else math.ceil(height * used))]
        work = [dst.dtype] if is_bits or dst.dtype is float16 else [float16, float32]
        arrays, chunk = begin_passes(call, sized, 1 if is_bits else total, work, in_place=True, unit=64)
        if is_padded:
            _drop_padding(mask, mask, height, int(used), pitch)
        if is_bits:
            _hold(0.0, arrays[0])
            _keep(dst, mask, src, total)
            v.muls(dst, dst, 1 / keep, total)
        else:
            make_passes(call, _by_bytes, [(dst, src, mask, 1 / keep)], total, arrays, chunk)


@catalog.host("(shape, type_size, reuse_source, max_value, min_value)", cpp="GetDropOutMaxMinTmpSize")
@catalog.host("(shape, type_size, reuse_source) -> max_value", cpp="GetDropOutMaxTmpSize")
@catalog.host("(shape, type_size, reuse_source) -> min_value", cpp="GetDropOutMinTmpSize")
def drop_out_tmp_size(shape: Sequence[int], type_size: int, reuse_source: bool = False) -> TmpSize:
    """The least and the most scratch for a source of this shape."""
    is_half(type_size)
    return TmpSize(512, max(8 * whole("count", math.prod(shape)), 512))


def _by_mask(y: LocalTensor, x: LocalTensor, mask: LocalTensor, kept_if_set: bool, work: Tensors, n: int) -> None:
    (flags,) = work
    own = mask.reinterpret_cast({1: uint8, 2: int16, 4: float32}[mask.dtype.size])
    cast(flags, own, RoundMode.CAST_ODD if own.dtype is float32 else RoundMode.CAST_NONE, n)  # only 0 becomes 0
    bits = flags.reinterpret_cast(uint16)
    selection.compare_scalar(bits, flags, 0.0, CMPMODE.EQ, up(n, 128))
    if kept_if_set:
        v.bitwise_not(bits, bits, -(-n // 16))
    _keep(y, bits, x, n)


_SOURCES = "src0, Same_<T> src1", "Same_<T> src0, src1"


@catalog.library(
    *(f"<T, U, is_reuse_mask>(dst, {each}, Local_<U> mask, Local_<uint8_t> temp_buffer, info)" for each in _SOURCES),
    cpp="Select SelectWithBytesMask",
)
def select(
    dst: LocalTensor, src0: Operand, src1: Operand, mask: LocalTensor, info: SelectWithBytesMaskShapeInfo,
    temp_buffer: LocalTensor | None = None, is_reuse_mask: bool = True,
) -> None:  # fmt: skip
    """src0 where an element of the mask is **0**, else src1. One of the two is a number. With `is_reuse_mask`, padded
    rows of the mask are packed in place."""
    with Checked("adv.select", temp_buffer, dst) as call:
        kept_if_set = not isinstance(src0, LocalTensor)
        src: Any = src1 if kept_if_set else src0
        other = src0 if kept_if_set else src1
        call.types(v.FLOATS, dst, src)
        call.types((uint8, int8, uint16, int16, uint32, int32), mask)
        number, size = numbers.scalar(call.core, other, dst.dtype, call.name), mask.dtype.size
        height, width, pitch = _shape(call, info, SelectWithBytesMaskShapeInfo)
        total = call.rows(dst, height, width, width).size
        if pitch != width:
            _check_padding(call, width * size, pitch * size)
        copy = up(total * size, BLOCK) if pitch != width and not is_reuse_mask else 0
        sized = [(dst, total), (src, total), (mask, height * pitch)]
        arrays, chunk = begin_passes(call, sized, total, [float16], in_place=True, unit=128, reserved=copy)
        packed = call.scratch.tensor.reinterpret_cast(mask.dtype) if copy else mask
        if pitch != width:
            _drop_padding(packed, mask, height, width * size, pitch * size)
        _hold(number, arrays[0].reinterpret_cast(dst.dtype))
        make_passes(call, _by_mask, [(dst, src, packed, kept_if_set)], total, arrays, chunk)


def _both_names(ending: str) -> str:
    return f"GetSelect{ending}TmpSize GetSelectWithBytesMask{ending}TmpSize"


_SIZE_FORM = "(shape0, shape1, type_size, mask_shape, mask_size, reuse_mask"


@catalog.host(f"{_SIZE_FORM}, max_value, min_value)", cpp=_both_names("MaxMin"))
@catalog.host(f"{_SIZE_FORM}) -> max_value", cpp=_both_names("Max"))
@catalog.host(f"{_SIZE_FORM}) -> min_value", cpp=_both_names("Min"))
def select_tmp_size(
    shape0: Sequence[int], shape1: Sequence[int], type_size: int, mask_shape: Sequence[int], mask_size: int,
    reuse_mask: bool = True,
) -> TmpSize:  # fmt: skip
    """A number has the shape (1,)."""
    shape = shape1 if math.prod(shape0) == 1 else shape0
    if not len(shape) or not len(mask_shape) or mask_size not in (1, 2, 4):
        raise TilingError(tr("One source and the mask must be tensors, and mask_size must be 1, 2 or 4."))
    total = whole("count", math.prod(shape))
    copy = up(total * mask_size, BLOCK) if mask_shape[-1] not in (1, shape[-1]) and not reuse_mask else 0
    return TmpSize(*(copy + max(2 * up(n, 32) + 512, 1024) for n in (min(total, 4096), total)))
