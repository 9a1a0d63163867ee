"""`cast`, with the chip's table of conversions and its six rounding modes."""

from dataclasses import replace
from typing import Any

import numpy as np

from ascendlab.language import catalog, numbers, operands
from ascendlab.language.basic import vector
from ascendlab.language.basic.masks import Mask
from ascendlab.language.enums import RoundMode
from ascendlab.language.params import UnaryRepeatParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine import dtypes, execute, patterns
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import Array, DataType, as_dtype, bfloat16, float16, float32, int4, int32
from ascendlab.machine.hardware import BLOCK
from ascendlab.machine.isa import VECTOR, Op
from ascendlab.machine.patterns import Form, Lanes
from ascendlab.wording import listing, tr

int8, uint8, int16, int64 = dtypes.int8, dtypes.uint8, dtypes.int16, dtypes.int64
NONE, RINT, FLOOR, CEIL, ROUND, TRUNC, ODD = RoundMode
_FIVE = (RINT, FLOOR, CEIL, ROUND, TRUNC)

CONVERSIONS: dict[DataType, dict[DataType, tuple[RoundMode, ...]]] = {
    float32: {float16: (NONE, *_FIVE, ODD), bfloat16: _FIVE, int16: _FIVE, int32: _FIVE, int64: _FIVE, float32: _FIVE},
    float16: {float32: (NONE,), int16: _FIVE, int32: _FIVE, **dict.fromkeys((int4, int8, uint8), (NONE, *_FIVE))},
    bfloat16: {float32: (NONE,), int32: _FIVE},
    int32: {float32: (NONE, *_FIVE), int16: (NONE,), int64: (NONE,), float16: tuple(RoundMode)},
    int16: {float16: (NONE, *_FIVE), float32: (NONE,)},
    int64: {float32: _FIVE, int32: (NONE,)},
    int4: {float16: (NONE,)},
    int8: {float16: (NONE,)},
    uint8: {float16: (NONE,)},
}

_FORMATS = {float16: (11, -24), bfloat16: (8, -133), float32: (24, -149)}
"""Significant bits, and the exponent of the smallest step."""


def _to_whole(values: Array, mode: RoundMode) -> Array:
    if mode == ROUND:
        return np.trunc(values + np.copysign(0.5, values))
    if mode == ODD:
        cut = np.trunc(values)
        return np.where((cut != values) & (np.fmod(cut, 2) == 0), cut + np.sign(values), cut)
    return {FLOOR: np.floor, CEIL: np.ceil, TRUNC: np.trunc}.get(mode, np.rint)(values)


def _exactly(src: Array) -> Array:
    """As float64. An int64 too long for that keeps a sticky low bit, so that it still rounds the right way."""
    if src.dtype == np.int64:
        src = np.where((src > 2**52) | (src < -(2**52)), src & ~0x7FF | np.where(src & 0x7FF, 0x800, 0), src)
    return src.astype(np.float64)


def convert(src: Array, target: DataType, mode: RoundMode) -> Array:
    if src.dtype.kind in "iu" and target.is_int():
        limits = np.iinfo(target.numpy)
        return np.clip(src.astype(np.int64), limits.min, limits.max).astype(target.numpy)
    if target in (float16, float32) and src.dtype != target.numpy and src.dtype.kind == "f" and mode in (NONE, RINT):
        return src.astype(target.numpy)
    with np.errstate(invalid="ignore"):
        if src.dtype == target.numpy:  # to a whole number. Only adding a half needs more bits than a float has
            return (_to_whole(_exactly(src) if mode == ROUND else src, mode) + 0.0).astype(target.numpy, copy=False)
        values = _exactly(src)
        if target.is_int():
            low = -(2 ** (target.bitwidth - 1)) if target.is_signed() else 0
            high = low + 2**target.bitwidth - 1
            whole = np.nan_to_num(_to_whole(values, mode))
            inside = np.clip(whole, low, np.nextafter(high + 1.0, 0)).astype(np.int64)
            return np.where(whole >= high, high, inside).astype(np.int8 if target is int4 else target.numpy)
        bits, smallest = _FORMATS[target]
        step = np.ldexp(1.0, np.maximum(np.frexp(values)[1] - bits, smallest))
        rounded = np.where(np.isfinite(values), _to_whole(values / step, mode) * step, values)
    return rounded.astype(np.float32).astype(target.numpy)


def _scaled(src: Array, scale: Any) -> Array:
    return (src * float(scale)).astype(np.float16)


def _pack(src: Array, mode: RoundMode) -> Array:
    nibbles = convert(src, int4, mode).view(np.uint8) & 15
    return nibbles[::2] | nibbles[1::2] << 4


def _unpack(src: Array, mode: RoundMode) -> Array:
    return (np.stack([src << 4, src], axis=1).view(np.int8) >> 4).ravel().astype(np.float16)


def _pack_marks(values: list[Array], marks: list[Array], mode: RoundMode) -> Array:
    return (marks[0][::2] | marks[0][1::2]) != 0


def _unpack_marks(values: list[Array], marks: list[Array], mode: RoundMode) -> Array:
    return np.repeat(marks[0] != 0, 2)


CAST = Op("cast", VECTOR, execute.calculate, convert)
SCALED = replace(CAST, compute=_scaled)
_PACK, _UNPACK = replace(CAST, compute=_pack, flow=_pack_marks), replace(CAST, compute=_unpack, flow=_unpack_marks)


@catalog.vector(*vector.forms("T, U, is_set_mask", "dst, Local_<U> src, round_mode"), once=True)
def cast(
    dst: LocalTensor, src: LocalTensor, round_mode: RoundMode, count: Mask | None = None,
    repeat_times: int | None = None, repeat_params: UnaryRepeatParams | None = None, is_set_mask: bool = True,
    *, mask: Mask | None = None,
) -> None:  # fmt: skip
    """Convert under a `RoundMode`. Integers saturate, and NaN becomes 0. bfloat16 is only stored and cast."""
    core = enter()
    operands.check_locals(core, "cast", dst, src)
    mode = numbers.member(core, round_mode, RoundMode)
    if not _allowed(core, src.dtype, dst.dtype, mode):
        return operands.suppress_undefined(core, dst)
    extent = vector.Extent(count if mask is None else mask, repeat_times, repeat_params, is_set_mask)
    if int4 in (dst.dtype, src.dtype):
        _cast_nibbles(core, dst, src, mode, extent)
    elif (src.dtype, dst.dtype) == (int32, float16):
        vector.lanewise(core, SCALED, dst, (src,), vector.deq_scale(core), extent, UnaryRepeatParams)
    else:
        vector.lanewise(core, CAST, dst, (src,), (dst.dtype, mode), extent, UnaryRepeatParams)


def _allowed(core: Core, source: DataType, target: DataType, mode: RoundMode) -> bool:
    targets = CONVERSIONS.get(source, {})
    if target not in targets:
        via = [middle.name for middle in targets if target in CONVERSIONS[middle] and middle.is_float()]
        hint = (
            tr("go through {via} in two casts.", via=via[0]) if via else tr("choose the type on the host, with astype.")
        )
        core.report(
            "bad-dtype", tr("the chip has no cast from {source} to {target}", source=source, target=target), hint
        )
    elif mode not in targets[target]:
        hint = tr("its modes are {targets}.", targets=listing([each.name for each in targets[target]]))
        core.report(
            "bad-dtype",
            tr("the cast from {source} to {target} has no mode {name}", source=source, target=target, name=mode.name),
            hint,
        )
    return mode in targets.get(target, ())


def _cast_nibbles(core: Core, dst: LocalTensor, src: LocalTensor, mode: RoundMode, extent: vector.Extent) -> None:
    """Two int4 values share a byte, the earlier in its low half, so the packed side has half as many lanes."""
    form, strides = extent.resolve(core, "cast", 128, UnaryRepeatParams)
    lanes = patterns.positions(form)
    if len(lanes) % 2 or (lanes[::2] % 2).any() or (lanes[1::2] != lanes[::2] + 1).any():
        core.halt(
            "bad-parameter", tr("int4 values come two to a byte, and this cast splits a pair"), tr("use an even count.")
        )
    if not len(lanes):
        return
    paired = Form(64, form.repeats, sum((form.mask >> 2 * lane & 1) << lane for lane in range(64)), form.stop // 2)
    spans = []
    for place, tensor in enumerate((dst, src)):
        own = paired if tensor.dtype is int4 else form
        pattern = Lanes(own, tensor.dtype.size, *(stride * BLOCK for stride in strides[place])) if strides else None
        spans.append(operands.local(core, "cast", tensor, own.stop, pattern))
    vector.issue(core, _PACK if dst.dtype is int4 else _UNPACK, spans[0], (spans[1],), (mode,))


@catalog.scalars("<T, dtype, round_mode>(T value_in) -> dtype")
def scalar_cast(value_in: float, dtype: DataType, round_mode: RoundMode) -> Any:
    """Convert one float on the scalar pipe, under a `RoundMode`."""
    target = as_dtype(dtype)
    value = convert(np.array([value_in], np.float32), target, numbers.member(enter(), round_mode, RoundMode))[0]
    return value if target.is_float() else int(value)
