"""Elementwise vector instructions. Each is one row of the table at the end of this file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from ascendlab.language import arithmetic, capacity, masks, numbers, operands, overlap
from ascendlab.language.masks import Mask, Strides
from ascendlab.language.params import BinaryRepeatParams, UnaryRepeatParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine import execute
from ascendlab.machine.chips import REPEAT
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, float16, float32, int16, int32, uint16, uint32
from ascendlab.machine.patterns import Form
from ascendlab.machine.trace import VECTOR, Op, Row, Span, V


@dataclass(frozen=True)
class Instruction:
    op: Op
    cpp: str
    """Its name in Ascend C."""
    shape: str
    """What follows the destination: "unary" (a source), "binary" (two) or "scalar" (a source and a number)."""
    types: tuple[DataType, ...]
    formula: str
    reads_dst: bool = False
    """The destination is a source too, and comes last."""
    mixed: tuple[DataType, DataType] | None = None
    """A destination type and a different source type that it also accepts."""
    accumulates: bool = False


TABLE: dict[str, Instruction] = {}


@dataclass(slots=True)
class Extent:
    """The arguments that follow an instruction's operands: a count, or a mask, repeats and strides."""

    count: Any
    repeats: Any = None
    params: Any = None
    is_set_mask: bool = True

    def resolve(self, core: Core, name: str, width: int, kind: type) -> tuple[Form, list[Strides] | None]:
        """The active lanes, and the strides unless the operands are contiguous."""
        if self.params is None and (self.repeats is None or isinstance(self.repeats, bool)):
            if self.is_set_mask and self.repeats is not False:
                return Form.counting(masks.count_form(core, name, self.count), width), None
            self.repeats, self.params, self.is_set_mask = 1, kind(), False
        strides = masks.strides_of(core, name, self.params, kind)
        return masks.repeat_form(core, width, self.count, self.repeats, self.is_set_mask), strides


def spans_of(core: Core, name: str, form: Form, strides: list[Strides] | None, *tensors: LocalTensor) -> list[Span]:
    if strides is None:
        return [operands.local(core, name, tensor, form.stop) for tensor in tensors]
    return [masks.strided(core, name, tensor, form, each) for tensor, each in zip(tensors, strides)]


def issue(core: Core, op: Op, dst: Span, srcs: tuple[Span, ...], args: tuple[Any, ...] = ()) -> None:
    if core.registers.saturate and dst.dtype is float16:
        op = _saturating(op)
    core.issue(Row(op, V, core.site, dst, srcs, args))


def lanewise(
    core: Core,
    op: Op,
    dst: LocalTensor,
    srcs: tuple[LocalTensor, ...],
    args: tuple[Any, ...],
    extent: Extent,
    kind: type,
    reads_dst: bool = False,
    accumulates: bool = False,
) -> None:
    """Issue an instruction in which lane i of the result depends only on lane i of each source."""
    width = REPEAT // max(dst.dtype.size, srcs[0].dtype.size)
    form, strides = extent.resolve(core, op.name, width, kind)
    if strides:
        masks.check_dst_stride(core, op.name, dst, form, strides[0])
        if form.repeats != extent.repeats and not core.registers.counter:
            operands.excuse(core, dst)
    if not form.active:
        return
    target, *sources = spans_of(core, op.name, form, strides, dst, *srcs)
    if reads_dst:
        sources.append(target)
    chained = [
        overlap.check(core, op.name, target, source, accumulates and place == 1) for place, source in enumerate(sources)
    ]
    issue(core, _in_turn(op) if strides and any(chained) else op, target, tuple(sources), args)


@cache
def _in_turn(op: Op) -> Op:
    return replace(op, run=execute.calculate_in_turn)


@cache
def _saturating(op: Op) -> Op:
    assert op.compute
    return replace(op, compute=partial(arithmetic.saturated, op.compute))


def _elementwise(
    core: Core, this: Instruction, dst: Any, srcs: tuple[Any, ...], scalar: Any, count: Any, repeats: Any, params: Any,
    is_set_mask: bool,
) -> None:  # fmt: skip
    op = this.op
    name = op.name
    usual = type(dst) is LocalTensor and dst.dtype in this.types
    for src in srcs:
        if type(src) is not LocalTensor or (usual and src.dtype is not dst.dtype):
            usual = False
    if not usual:
        operands.check_locals(core, name, dst, *srcs)
        found = {(dst.dtype, src.dtype) for src in srcs}
        if name in ("bitwise_and", "bitwise_or") and params is None and found in ({(int32, int32)}, {(uint32, uint32)}):
            dst, srcs = dst.reinterpret_cast(uint16), tuple(src.reinterpret_cast(uint16) for src in srcs)
        elif found != {this.mixed} and not operands.check_types(core, name, this.types, dst, *srcs):
            return
    args = (numbers.scalar(core, scalar, srcs[0].dtype, name),) if this.shape == "scalar" else ()
    if name in _EXTRA_ARGUMENTS:
        args = _EXTRA_ARGUMENTS[name](core, scalar, dst.dtype)
    if usual and repeats is None and params is None and is_set_mask and not this.reads_dst:
        count = masks.count_form(core, name, count)  # the commonest form, kept short
        if count:
            target = operands.local(core, name, dst, count)
            sources: tuple[Span, ...] = ()
            for src in srcs:
                source = operands.local(core, name, src, count)
                sources += (source,)
                if source.start < target.end and target.start < source.end and source is not target:
                    overlap.check(core, name, target, source)
            issue(core, op, target, sources, args)
        return
    kind = BinaryRepeatParams if this.shape == "binary" else UnaryRepeatParams
    extent = Extent(count, repeats, params, is_set_mask)
    lanewise(core, op, dst, srcs, args, extent, kind, this.reads_dst, this.accumulates and dst.dtype is not int16)


def _shift_distance(core: Core, scalar: Any, dtype: DataType) -> tuple[int]:
    return (min(numbers.field(core, scalar, "the shift", dtype.bitwidth, "shift by fewer bits."), dtype.bitwidth),)


def deq_scale(core: Core, *_: Any) -> tuple[Any]:
    if core.registers.deq_scale is None:
        core.report("bad-parameter", "int32 becomes half through a scale, and none is set", "call set_deq_scale first.")
    return (np.float32(1 if core.registers.deq_scale is None else core.registers.deq_scale),)


def _deq_arguments(core: Core, *_: Any) -> tuple[Any]:
    capacity.need_reserved(core, "add_deq_relu")
    return deq_scale(core)


_EXTRA_ARGUMENTS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "shift_left": _shift_distance, "shift_right": _shift_distance, "add_deq_relu": _deq_arguments,
}  # fmt: skip


def _function(this: Instruction) -> Callable[..., None]:
    def unary(
        dst: LocalTensor, src: LocalTensor, count: Mask | None = None, repeat_times: int | None = None,
        repeat_params: UnaryRepeatParams | None = None, is_set_mask: bool = True, *, mask: Mask | None = None,
    ) -> None:  # fmt: skip
        lanes = count if mask is None else mask
        _elementwise(enter(), this, dst, (src,), None, lanes, repeat_times, repeat_params, is_set_mask)

    def binary(
        dst: LocalTensor,
        src0: LocalTensor,
        src1: LocalTensor,
        count: Mask | None = None,
        repeat_times: int | None = None,
        repeat_params: BinaryRepeatParams | None = None,
        is_set_mask: bool = True,
        *,
        mask: Mask | None = None,
    ) -> None:
        lanes = count if mask is None else mask
        _elementwise(enter(), this, dst, (src0, src1), None, lanes, repeat_times, repeat_params, is_set_mask)

    def with_scalar(
        dst: LocalTensor, src: LocalTensor, scalar: float, count: Mask | None = None, repeat_times: int | None = None,
        repeat_params: UnaryRepeatParams | None = None, is_set_mask: bool = True, *, mask: Mask | None = None,
    ) -> None:  # fmt: skip
        lanes = count if mask is None else mask
        _elementwise(enter(), this, dst, (src,), scalar, lanes, repeat_times, repeat_params, is_set_mask)

    function: Any = {"unary": unary, "binary": binary, "scalar": with_scalar}[this.shape]
    function.__name__ = function.__qualname__ = this.op.name
    function.__doc__ = f"dst = {this.formula}. The operands are followed by a count, or by a mask, repeats and strides."
    return function


def _row(
    name: str, cpp: str, shape: str, types: tuple[DataType, ...], formula: str, compute: Callable[..., Any],
    cycles: tuple[float, float] = (1, 1), symbol: str = "", flow: Callable[..., Any] | None = None, **traits: Any,
) -> Callable[..., None]:  # fmt: skip
    op = Op(name, VECTOR, execute.calculate, compute, flow, cycles, symbol)
    TABLE[name] = Instruction(op, cpp, shape, types, formula, **traits)
    return _function(TABLE[name])


FLOATS = (float16, float32)
_NUMBERS, _BITS, _INTS = (*FLOATS, int16, int32), (int16, uint16), (int16, uint16, int32, uint32)
_SLOW, _WIDENS, _a = (4, 2), (float32, float16), arithmetic

# fmt: off
abs = _row("abs", "Abs", "unary", FLOATS, "|src|", np.abs)
exp = _row("exp", "Exp", "unary", FLOATS, "e^src", _a.exp, _SLOW)
ln = _row("ln", "Ln", "unary", FLOATS, "the natural logarithm of src", _a.ln, _SLOW)
sqrt = _row("sqrt", "Sqrt", "unary", FLOATS, "the square root of src", np.sqrt, _SLOW)
reciprocal = _row("reciprocal", "Reciprocal", "unary", FLOATS, "roughly 1 / src", _a.reciprocal)
rsqrt = _row("rsqrt", "Rsqrt", "unary", FLOATS, "roughly 1 / sqrt(src)", _a.rsqrt)
relu = _row("relu", "Relu", "unary", (*FLOATS, int32), "max(src, 0)", _a.relu)
bitwise_not = _row("bitwise_not", "Not", "unary", _BITS, "~src", np.invert, flow=_a.any_bit)

add = _row("add", "Add", "binary", _NUMBERS, "src0 + src1", np.add, symbol="+", accumulates=True)
sub = _row("sub", "Sub", "binary", _NUMBERS, "src0 - src1", np.subtract, symbol="-", accumulates=True)
mul = _row("mul", "Mul", "binary", _NUMBERS, "src0 * src1", np.multiply, symbol="*", accumulates=True)
div = _row("div", "Div", "binary", FLOATS, "src0 / src1", np.divide, _SLOW, "/")
maximum = _row("max", "Max", "binary", _NUMBERS, "max(src0, src1)", np.maximum, accumulates=True)
minimum = _row("min", "Min", "binary", _NUMBERS, "min(src0, src1)", np.minimum, accumulates=True)
bitwise_and = _row("bitwise_and", "And", "binary", _BITS, "src0 & src1", np.bitwise_and, flow=_a.any_bit)
bitwise_or = _row("bitwise_or", "Or", "binary", _BITS, "src0 | src1", np.bitwise_or, flow=_a.any_bit)
add_relu = _row("add_relu", "AddRelu", "binary", (*FLOATS, int16), "max(src0 + src1, 0)", _a.add_relu, accumulates=True)
sub_relu = _row("sub_relu", "SubRelu", "binary", (*FLOATS, int16), "max(src0 - src1, 0)", _a.sub_relu, accumulates=True)
fused_mul_add = _row("fused_mul_add", "FusedMulAdd", "binary", FLOATS, "src0 * dst + src1", _a.fused_mul_add,
                     reads_dst=True)
fused_mul_add_relu = _row("fused_mul_add_relu", "FusedMulAddRelu", "binary", FLOATS, "max(src0 * dst + src1, 0)",
                          _a.fused_mul_add_relu, reads_dst=True)
mul_add_dst = _row("mul_add_dst", "MulAddDst", "binary", FLOATS, "src0 * src1 + dst", _a.mul_add,
                   reads_dst=True, mixed=_WIDENS)
add_deq_relu = _row("add_deq_relu", "AddDeqRelu", "binary", (), "max((src0 + src1) * the deq scale, 0)",
                    _a.add_deq_relu, mixed=(float16, int32))

adds = _row("adds", "Adds", "scalar", _NUMBERS, "src + scalar", np.add, symbol="+")
muls = _row("muls", "Muls", "scalar", _NUMBERS, "src * scalar", np.multiply, symbol="*")
maxs = _row("maxs", "Maxs", "scalar", _NUMBERS, "max(src, scalar)", np.maximum)
mins = _row("mins", "Mins", "scalar", _NUMBERS, "min(src, scalar)", np.minimum)
leaky_relu = _row("leaky_relu", "LeakyRelu", "scalar", FLOATS, "src if src >= 0 else src * scalar", _a.leaky_relu)
shift_left = _row("shift_left", "ShiftLeft", "scalar", _INTS, "src << scalar", _a.shift_left)
shift_right = _row("shift_right", "ShiftRight", "scalar", _INTS, "src >> scalar", _a.shift_right)
axpy = _row("axpy", "Axpy", "scalar", FLOATS, "src * scalar + dst", _a.axpy, reads_dst=True, mixed=_WIDENS)
# fmt: on
