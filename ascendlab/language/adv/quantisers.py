"""From floats to int8 and back. The scratch sizes, and the types that each step rounds to, are Huawei's."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ascendlab.language import catalog, numbers, operands
from ascendlab.language.adv.checked import Checked, forms
from ascendlab.language.adv.host import TilingError, TmpFactor, TmpSize, is_half, one_of, up, whole
from ascendlab.language.adv.passes import Tensors, begin_passes, make_passes
from ascendlab.language.adv.steps import Operand, as_type_of, convert, plus, times
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.picking import GatherMaskParams, gather_mask
from ascendlab.language.enums import DeQuantMode
from ascendlab.language.events import barrier
from ascendlab.language.params import Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import DataType, bfloat16, float16, float32, int4, int8, int32, uint64
from ascendlab.machine.hardware import BLOCK, S, V
from ascendlab.wording import either, later, tr


@dataclass
class AscendQuantConfig(Params):
    """Lengths that are known when the kernel is compiled. pyasc calls it `adv.QuantConfig`."""

    calc_count: int = 0
    offset_count: int = 0
    scale_count: int = 0
    work_local_size: int = 0


@dataclass
class DequantParams(Params):
    """`m` rows of `n` elements, of which the first `cal_count` are converted."""

    _aggregate = True
    m: int = 0
    n: int = 0
    cal_count: int = 0


@dataclass
class AntiQuantShapeInfo(Params):
    """The shapes of `offset` and `scale`. A length of 0 is taken from the tensor's `ShapeInfo`."""

    _aggregate = True
    offset_height: int = 0
    offset_width: int = 0
    scale_height: int = 0
    scale_width: int = 0


def _tensors(*given: Any) -> list[LocalTensor]:
    return [each for each in given if isinstance(each, LocalTensor)]


def _rounded(call: Checked, value: Any, dtype: DataType) -> Any:
    """A number in this type. A tensor stays as it is."""
    return value if isinstance(value, LocalTensor) else numbers.scalar(call.core, value, dtype, call.name)


def _quantise(y: LocalTensor, x: LocalTensor, scale: Operand, offset: Operand, work: Tensors, n: int) -> None:
    t, spare = work[0], work[-1]
    times(t, as_type_of(t, x, n), as_type_of(spare, scale, n), n)
    plus(t, t, as_type_of(spare, offset, n), n)
    convert(y, t, n)


_DEFAULT = catalog.constant("ASCEND_QUANT_DEFAULT_CFG", AscendQuantConfig())
_QUANT_OPERANDS = (
    "float scale, float offset", "float scale, float offset, count",
    "scale, Same_<T> offset", "scale, Same_<T> offset, scale_count, count",
    "scale, offset", "scale, offset, scale_count, offset_count, count",
)  # fmt: skip


@catalog.library(
    *forms("T, reuse_source, config", *(f"Local_<int8_t> dst, src, TMP, {each}" for each in _QUANT_OPERANDS)),
    cpp="AscendQuant",
)
def quant(
    dst: LocalTensor, src: LocalTensor, scale: Operand, offset: Operand, count: int | None = None,
    temp_buffer: LocalTensor | None = None, reuse_source: bool = False, config: AscendQuantConfig | None = _DEFAULT,
    scale_count: int | None = None, offset_count: int | None = None,
) -> None:  # fmt: skip
    """src * scale + offset, worked out in **half** and rounded to int8. A tensor has a value for each column."""
    with Checked("adv.quant", temp_buffer, dst) as call:
        channels, fixed = _tensors(scale, offset), call.read(config or _DEFAULT, AscendQuantConfig)
        call.types((int8,), dst)
        call.types(v.FLOATS, src, *channels)
        if fixed.calc_count and fixed.work_local_size and (fixed.scale_count or not channels):
            count, scale_count, offset_count = fixed.calc_count, fixed.scale_count, fixed.offset_count
        width = total = numbers.count_of(call.core, src.get_size() if count is None else count, call.name)
        if channels:
            width, *others = (
                each.get_size() if n is None else numbers.count_of(call.core, n, call.name)
                for each, n in ((scale, scale_count), (offset, offset_count))
                if isinstance(each, LocalTensor)
            )
            hint = later("give each column a scale and an offset, and pad the rows to a multiple of 32.")
            message = later(
                "{call} needs a multiple of 32 scales that divides its {total:,} elements, and has {width:,}",
                call=call.name, total=total, width=width,
            )  # fmt: skip
            call.require(width and not width % 32 and not total % width, message, hint)
            message = later("{call} needs as many offsets as its {width:,} scales", call=call.name, width=width)
            call.require(set(others) <= {width}, message, hint)
        if not total:
            return operands.note_empty(call.core, call.name, dst)
        scale, offset = (_rounded(call, each, float16) for each in (scale, offset))
        in_range = all(isinstance(each, LocalTensor) or math.isfinite(each) for each in (scale, offset))
        message = later("{call} works in half, which cannot hold its scale or offset")
        call.require(in_range, message, later("keep both within ±65,504."))
        work = [float16] * (2 if channels and src.dtype is float32 else 1)
        sized = [(dst, total), (src, total), *((each, width) for each in channels)]
        arrays = begin_passes(call, sized, width, work, in_place=True)
        rows = ((dst[at], src[at], scale, offset) for at in range(0, total, width))
        make_passes(call, _quantise, rows, width, *arrays)


@catalog.host("(shape, type_size, max_value, min_value)", cpp="GetAscendQuantMaxMinTmpSize")
def quant_tmp_size(shape: Sequence[int], type_size: int) -> TmpSize:
    is_half(type_size)
    return TmpSize(512, up(max(2 * whole("count", math.prod(shape), 1), 512), BLOCK))


@catalog.host("(live_nodes, extra_bytes)", cpp="GetAscendQuantTmpBufferFactorSize")
def quant_tmp_factor() -> TmpFactor:
    return TmpFactor(2, 0)


_SCALE_TYPES = {float16: (uint64,), float32: (float32, bfloat16), bfloat16: (float32, bfloat16)}
_DEQUANT_OPERANDS = "*deq_scale, TMP, params", "U deq_scale, TMP, params", "*deq_scale, TMP, count", "*deq_scale, TMP"


def _as_floats(scale: Any, room: LocalTensor, n: int) -> Operand:
    if not isinstance(scale, LocalTensor) or scale.dtype is not uint64:
        return as_type_of(room, scale, n)
    gather_mask(room, scale.reinterpret_cast(float32), 1, True, 2 * n, GatherMaskParams(1, 1, 8, 8))
    return room


@catalog.library(
    *forms("T, U, mode", *(f"dst, Local_<int32_t> src, {each}" for each in _DEQUANT_OPERANDS)), cpp="AscendDequant"
)
def dequant(
    dst: LocalTensor, src: LocalTensor, deq_scale: Operand, params: DequantParams | None = None,
    temp_buffer: LocalTensor | None = None, mode: DeQuantMode = DeQuantMode.DEQUANT_WITH_SINGLE_ROW,
    count: int | None = None,
) -> None:  # fmt: skip
    """int32 * deq_scale, which is a number or has a value for each column. For half it is a uint64 tensor, with a
    float in each low half. The rows of dst are padded to whole blocks."""
    with Checked("adv.dequant", temp_buffer, dst) as call:
        call.types(_SCALE_TYPES, dst)
        call.types((int32,), src)
        channels, allowed = _tensors(deq_scale), _SCALE_TYPES[dst.dtype]
        scale_type = channels[0].dtype if channels else float32
        hint = later("give it a tensor of {names}.", names=either([each.name for each in allowed]))
        message = later(
            "{call} cannot make {dtype} with {scale_type} scales",
            call=call.name, dtype=dst.dtype, scale_type=scale_type,
        )  # fmt: skip
        call.require(scale_type in allowed, message, hint, "bad-dtype")
        if params is None:  # a row is as long as the scales
            width = (*channels, src)[0].get_size()
            params = DequantParams(src.get_size() // max(width, 1), width, width)
        shape, per_block = call.read(params, DequantParams), BLOCK // dst.dtype.size
        rows = call.rows(src, shape.m, shape.n, shape.cal_count)
        n, is_single = rows.columns, mode == DeQuantMode.DEQUANT_WITH_SINGLE_ROW and rows.height == 1
        if is_single and not n % per_block and not rows.pitch % n:
            rows = call.rows(src, rows.pitch // n, n, n)
        total = rows.size if count is None else numbers.count_of(call.core, count, call.name)
        if not total:
            return operands.note_empty(call.core, call.name, dst)
        pitch, (last, rest) = up(rows.pitch, per_block), divmod(total - 1, rows.pitch)
        inputs = [(src, total), *((each, n) for each in channels)]
        room = call.begin([(dst, last * pitch + min(rest + 1, n))], inputs, 2 * up(n, 8))
        scale, product = _as_floats(_rounded(call, deq_scale, float32), room, n), room[up(n, 8)]
        for row in range(last + 1):
            y, here = dst[row * pitch], min(n, total - row * rows.pitch)
            t = y if y.dtype is float32 else product
            times(t, convert(t, src[row * rows.pitch], here), scale, here)
            as_type_of(y, t, here)


@catalog.host("(shape, type_size, max_value, min_value)", cpp="GetAscendDequantMaxMinTmpSize")
def dequant_tmp_size(shape: Sequence[int], type_size: int) -> TmpSize:
    """`type_size` makes no difference."""
    if len(shape) not in (1, 2):
        raise TilingError(tr("The source must have one or two axes, and its shape is {shape!r}.", shape=shape))
    total, row = whole("count", math.prod(shape), 1), shape[-1]
    return TmpSize(4 * (72 + 2 * row), 4 * (72 + total + row))


@catalog.host("(shape, live_nodes, extra_bytes)", cpp="GetAscendDequantTmpBufferFactorSize")
def dequant_tmp_factor(shape: Sequence[int]) -> TmpFactor:
    """Huawei's `extra_bytes` is a number of floats here."""
    dequant_tmp_size(shape, 4)
    return TmpFactor(1, 72 + shape[1]) if len(shape) == 2 else TmpFactor(2, 72)


def _restore(y: LocalTensor, x: LocalTensor, offset: Operand | None, scale: Operand, work: Tensors, n: int) -> None:
    """Half is worked out in place, and bfloat16 in float."""
    t, spare = work or (y, y)
    as_type_of(t, convert(spare.reinterpret_cast(float16), x, n), n)
    if offset is not None:
        plus(t, t, as_type_of(spare, offset, n), n)
    times(t, t, as_type_of(spare, scale, n), n)
    as_type_of(y, t, n)


def _groups(given: int, tensors: Sequence[LocalTensor], axis: int) -> int:
    infos = filter(None, (each.get_shape_info() for each in tensors))
    return given or next((info.shape(axis) for info in infos if len(info._shape) == 2), 1)


_BOTH_TYPES, _ENDING = "U, T, bool is_transpose", "TMP, k, AntiQuantShapeInfo shape_info = {}"
_NO_OFFSET = f"{_BOTH_TYPES}, std::nullptr_t offset = nullptr"
_SCALE_SHAPE = "scale.GetShapeInfo().matrix(shape_info.scaleHeight, shape_info.scaleWidth);"
_SHAPES = f"{_SCALE_SHAPE} offset.GetShapeInfo().matrix(shape_info.offsetHeight, shape_info.offsetWidth);"


@catalog.library(
    *forms(_BOTH_TYPES, f"dst, *src, offset, scale, {_ENDING}", first=_SHAPES),
    *forms(_BOTH_TYPES, f"dst, *src, Same_<T> offset, Same_<T> scale, {_ENDING}"),
    forms(_NO_OFFSET, f"dst, *src, scale, {_ENDING}", first=_SCALE_SHAPE)[1],
    forms(_NO_OFFSET, f"dst, *src, Same_<T> scale, {_ENDING}")[1],
    cpp="AscendAntiQuant",
)
def anti_quant(
    dst: LocalTensor, src: LocalTensor, offset: Operand | None, scale: Operand, k: int,
    temp_buffer: LocalTensor | None = None, shape_info: AntiQuantShapeInfo | None = None, is_transpose: bool = False,
) -> None:  # fmt: skip
    """(src + offset) * scale, from int8 or int4 of shape (k, n) to half or bfloat16. Tensors of shape (groups, n) give
    each group of rows its own values. `is_transpose` turns all these shapes round. `offset` may be None."""
    with Checked("adv.anti_quant", temp_buffer, dst) as call:
        channels, info = _tensors(scale, offset), call.read(shape_info or AntiQuantShapeInfo(), AntiQuantShapeInfo)
        call.types((float16, bfloat16), dst, *channels)
        call.types((int8, int4), src)
        total, k = src.get_size(), numbers.count_of(call.core, k, call.name)
        width, size, values = total, total, 0  # the elements of a row, of a group, and of the scales
        if channels:
            given = info.scale_width or info.offset_width if is_transpose else info.scale_height or info.offset_height
            groups = _groups(given, channels, int(is_transpose))
            message = later(
                "{call} cannot cut {total:,} elements into k = {k:,} lines, and those into {groups:,} equal groups",
                call=call.name, total=total, k=k, groups=groups,
            )  # fmt: skip
            hint = later("it converts all of src: set_size makes a tensor shorter.")
            call.require(total and k and groups and not total % k and not k % groups, message, hint)
            width, size, values = k // groups if is_transpose else total // k, total // groups, total // k * groups
            message = later(
                "{call} needs each run of src to be whole 32-byte blocks, and one has {amount}",
                call=call.name,
                amount=src.dtype.amount(width),
            )
            call.require(
                not width * src.dtype.bitwidth % (8 * BLOCK), message, later("pad the last axis."), "misaligned"
            )
        if not total:
            return operands.note_empty(call.core, call.name, dst)
        pair = [each if each is None else _rounded(call, each, dst.dtype) for each in (offset, scale)]
        sized = [(dst, total), (src, total), *((each, values) for each in channels)]
        arrays = begin_passes(call, sized, width, [float32] * 2 if dst.dtype is bfloat16 else [], unit=64)

        def pick(each: Any, at: int) -> Any:
            if not isinstance(each, LocalTensor):
                return each
            return each.get_value(at // width) if is_transpose else each[at // size * width]

        if channels and is_transpose:
            barrier(call.core, S, after=V)
        rows: Iterator[Any] = ((dst[at], src[at], *(pick(each, at) for each in pair)) for at in range(0, total, width))
        make_passes(call, _restore, rows, width, *arrays)


_SIZE_FORM = "(shape, scale_shape, is_transpose, src_type, dst_type"


@catalog.host(f"{_SIZE_FORM}, live_nodes, extra_bytes)", cpp="GetAscendAntiQuantTmpBufferFactorSize")
def anti_quant_tmp_factor(
    shape: Sequence[int], scale_shape: Sequence[int], is_transpose: bool, src_type: DataType, dst_type: DataType
) -> TmpFactor:
    one_of((int8, int4), src_type)
    whole("count", math.prod(shape), 1)
    scales = whole(later("the number of scales"), math.prod(scale_shape))
    widens = one_of((float16, bfloat16), dst_type) is bfloat16
    if not widens or scales == 1:
        return TmpFactor(int(widens), 0)
    return TmpFactor(0, 320 * scales if is_transpose else 8 * scales + 256 * shape[0])


@catalog.host(f"{_SIZE_FORM}, max_value, min_value)", cpp="GetAscendAntiQuantMaxMinTmpSize")
@catalog.host(f"{_SIZE_FORM}) -> max_value", cpp="GetAscendAntiQuantMaxTmpSize")
@catalog.host(f"{_SIZE_FORM}) -> min_value", cpp="GetAscendAntiQuantMinTmpSize")
def anti_quant_tmp_size(
    shape: Sequence[int], scale_shape: Sequence[int], is_transpose: bool, src_type: DataType, dst_type: DataType
) -> TmpSize:
    """A number has the shape (1,)."""
    grows, fixed = anti_quant_tmp_factor(shape, scale_shape, is_transpose, src_type, dst_type)
    return TmpSize(1024, 4 * math.prod(shape)) if grows else TmpSize(fixed, fixed)
