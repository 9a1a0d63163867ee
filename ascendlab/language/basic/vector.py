"""Elementwise vector instructions. Each is one row of the table at the end of this file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from ascendlab.language import capacity, catalog, numbers, operands, overlap
from ascendlab.language.basic import arithmetic, masks
from ascendlab.language.basic.masks import Mask, Strides
from ascendlab.language.params import BinaryRepeatParams, UnaryRepeatParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine import execute
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, bfloat16, float16, float32, int8, int16, int32, uint8, uint16, uint32
from ascendlab.machine.hardware import REPEAT, V
from ascendlab.machine.isa import VECTOR, Instruction, Op, Span
from ascendlab.machine.patterns import Form
from ascendlab.wording import either, later, tr


@dataclass(frozen=True)
class Elementwise:
    op: Op
    shape: str
    """What follows the destination: "unary" (a source), "binary" (two) or "scalar" (a source and a number)."""
    types: tuple[DataType, ...]
    reads_dst: bool = False
    """The destination is a source too, and comes last."""
    mixed: tuple[tuple[DataType, DataType], ...] = ()
    """Each destination type and different source type that it also accepts."""
    accumulates: bool = False
    """A repeat may read, as its second source, what the one before wrote."""
    arguments: Callable[[Core, Any, DataType], tuple[Any, ...]] | None = None
    """Makes the arguments of `op.compute` from the scalar operand, if they are not just that number."""


TABLE: dict[str, Elementwise] = {}


@dataclass(slots=True)
class Extent:
    """The arguments that follow an instruction's operands: a count, or a mask, repeats and strides."""

    count: Any
    repeats: Any = None
    params: Any = None
    is_set_mask: bool = True
    counts_each_repeat: bool = False
    """Whether in counter mode the mask is the length of a repeat, and the number of repeats still holds."""

    def resolve(self, core: Core, name: str, width: int, kind: type) -> tuple[Form, list[Strides] | None]:
        """The active lanes, and the strides unless the operands are contiguous."""
        if self.params is None and (self.repeats is None or isinstance(self.repeats, bool)):
            if self.is_set_mask and self.repeats is not False:
                return Form.counting(masks.count_form(core, name, self.count), width), None
            self.repeats, self.params, self.is_set_mask = 1, kind(), False
        strides = masks.strides_of(core, name, self.params, kind)
        form = masks.repeat_form(core, width, self.count, self.repeats, self.is_set_mask)
        if self.counts_each_repeat and core.registers.vector.counter:
            form = masks.rows_form(core, width, form.stop, numbers.field(core, self.repeats, "repeat_time", 255))
        return form, strides

    def writing(
        self, core: Core, name: str, width: int, kind: type, dst: LocalTensor
    ) -> tuple[Form, list[Strides] | None]:
        """`resolve`, for an instruction that writes its lanes to `dst`."""
        form, strides = self.resolve(core, name, width, kind)
        if strides:
            masks.check_dst_stride(core, name, dst, form, strides[0])
            if form.repeats != self.repeats and not core.registers.vector.counter:
                operands.suppress_undefined(core, dst)
        return form, strides


def spans_of(core: Core, name: str, form: Form, strides: list[Strides] | None, *tensors: LocalTensor) -> list[Span]:
    if strides is None:
        return [operands.local(core, name, tensor, form.stop) for tensor in tensors]
    return [masks.strided(core, name, tensor, form, each) for tensor, each in zip(tensors, strides)]


def saturates(core: Core, dtype: DataType) -> bool:
    return core.registers.vector.saturate and dtype in (float16, bfloat16)


def issue(
    core: Core, op: Op, dst: Span, srcs: tuple[Span, ...], args: tuple[Any, ...] = (), scratch: Span | None = None
) -> None:
    if saturates(core, dst.dtype) and op.kind == VECTOR and not op.moves:  # a reduction sees to it itself
        op = _saturating(op)
    core.issue(Instruction(op, V, core.site, dst, srcs, args, None, scratch))


def lanewise(
    core: Core, op: Op, dst: LocalTensor, srcs: tuple[LocalTensor, ...], args: tuple[Any, ...], extent: Extent,
    kind: type, reads_dst: bool = False, accumulates: bool = False,
) -> None:  # fmt: skip
    """Issue an instruction in which lane i of the result depends only on lane i of each source."""
    width = REPEAT // max(dst.dtype.size, srcs[0].dtype.size)
    form, strides = extent.writing(core, op.name, width, kind, dst)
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
    core: Core, this: Elementwise, dst: Any, srcs: tuple[Any, ...], scalar: Any, count: Any, repeats: Any, params: Any,
    is_set_mask: bool,
) -> None:  # fmt: skip
    op, name = this.op, this.op.name
    usual = type(dst) is LocalTensor and dst.dtype in this.types
    for src in srcs:
        usual = usual and type(src) is LocalTensor and src.dtype is dst.dtype
    if not usual:
        operands.check_locals(core, name, dst, *srcs)
        found = {(dst.dtype, src.dtype) for src in srcs}
        if name in ("bitwise_and", "bitwise_or") and params is None and found in ({(int32, int32)}, {(uint32, uint32)}):
            dst, srcs = dst.reinterpret_cast(uint16), tuple(src.reinterpret_cast(uint16) for src in srcs)
        elif len(found) > 1 or found.isdisjoint(this.mixed):
            if not this.types:
                return report_pair(core, name, this.mixed, dst, srcs[-1])
            if not operands.check_types(core, name, this.types, dst, *srcs):
                return
    args = (numbers.scalar(core, scalar, srcs[0].dtype, name),) if this.shape == "scalar" else ()
    if this.arguments:
        args = this.arguments(core, scalar, dst.dtype)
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


def report_pair(
    core: Core, name: str, pairs: tuple[tuple[DataType, DataType], ...], dst: LocalTensor, src: LocalTensor
) -> None:
    made = either([tr("{target} from {source}", target=target, source=source) for target, source in pairs])
    core.report(
        "bad-dtype",
        tr(
            "{name} makes {made}, not {dtype} from {src_dtype}",
            name=name,
            made=made,
            dtype=dst.dtype,
            src_dtype=src.dtype,
        ),
        tr("convert with asc.cast."),
    )
    operands.suppress_undefined(core, dst)


def _shift_distance(core: Core, scalar: Any, dtype: DataType) -> tuple[int]:
    return (
        min(
            numbers.field(core, scalar, later("the shift"), dtype.bitwidth, later("shift by fewer bits.")),
            dtype.bitwidth,
        ),
    )


def _result_type(core: Core, scalar: Any, dtype: DataType) -> tuple[Any]:
    return (dtype.numpy,)


def deq_scale(core: Core, *_: Any) -> tuple[Any]:
    core.one_offs += 1  # the scale is not one of the vector modes
    if core.registers.deq_scale is None:
        core.report(
            "bad-parameter", tr("int32 becomes half through a scale, and none is set"), tr("call set_deq_scale first.")
        )
    return (np.float32(1 if core.registers.deq_scale is None else core.registers.deq_scale),)


def _deq_arguments(core: Core, *_: Any) -> tuple[Any]:
    capacity.need_reserved(core, "add_deq_relu")
    return deq_scale(core)


def _function(this: Elementwise) -> Callable[..., None]:
    def unary(
        dst: LocalTensor, src: LocalTensor, count: Mask | None = None, repeat_times: int | None = None,
        repeat_params: UnaryRepeatParams | None = None, is_set_mask: bool = True, *, mask: Mask | None = None,
    ) -> None:  # fmt: skip
        lanes = count if mask is None else mask
        _elementwise(enter(), this, dst, (src,), None, lanes, repeat_times, repeat_params, is_set_mask)

    def binary(
        dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: Mask | None = None,
        repeat_times: int | None = None, repeat_params: BinaryRepeatParams | None = None, is_set_mask: bool = True,
        *, mask: Mask | None = None,
    ) -> None:  # fmt: skip
        lanes = count if mask is None else mask
        _elementwise(enter(), this, dst, (src0, src1), None, lanes, repeat_times, repeat_params, is_set_mask)

    def with_scalar(
        dst: LocalTensor, src: LocalTensor, scalar: float, count: Mask | None = None, repeat_times: int | None = None,
        repeat_params: UnaryRepeatParams | None = None, is_set_mask: bool = True, *, mask: Mask | None = None,
    ) -> None:  # fmt: skip
        lanes = count if mask is None else mask
        _elementwise(enter(), this, dst, (src,), scalar, lanes, repeat_times, repeat_params, is_set_mask)

    functions: dict[str, Callable[..., None]] = {"unary": unary, "binary": binary, "scalar": with_scalar}
    return functions[this.shape]


def forms(template: str, operands: str, after_mask: str = "repeat_times, repeat_params") -> tuple[str, str]:
    """The C++ overloads of an instruction that ends in a count, or in a mask, repeats and strides."""
    return f"<{template}>({operands}, count)", f"<{template}>({operands}, mask, {after_mask})"


def _row(
    name: str, shape: str, types: tuple[DataType, ...], formula: str, compute: Callable[..., Any],
    cycles: tuple[float, float] = (1, 1), symbol: str = "", flow: Callable[..., Any] | None = None,
    cpp: str | None = None, also: tuple[str, ...] = (), **traits: Any,
) -> Callable[..., None]:  # fmt: skip
    """Declare an elementwise instruction. `also` has any C++ forms besides the usual two."""
    op = Op(name, VECTOR, execute.calculate, compute, flow, cycles, symbol)
    this = TABLE[name] = Elementwise(op, shape, types, **traits)
    function = _function(this)
    function.__doc__ = f"dst = {formula}.\n\nThe operands are followed by a count, or by a mask, repeats and strides."
    template, source = ("T, U, is_set_mask", "Local_<U> ") if this.mixed else ("T, is_set_mask", "")
    sources = f"{source}src0, {source}src1" if shape == "binary" else f"{source}src"
    listed = [each.name for each in types] + [f"{target} from {source}" for target, source in this.mixed]
    overloads = *forms(template, f"dst, {sources}, scalar" if shape == "scalar" else f"dst, {sources}"), *also
    return catalog.elementwise(*overloads, cpp=cpp, name=name, once=True, types=", ".join(listed))(function)


FLOATS = (float16, float32)
_NUMBERS, _BITS, _INTS = (*FLOATS, int16, int32), (int16, uint16), (int16, uint16, int32, uint32)
_SLOW, _WIDENS, _a = (4, 2), ((float32, float16),), arithmetic
_TO_BYTES, _NARROWS = ((int8, float16), (uint8, float16)), ((float16, float32), (int8, float16), (int8, int16))
_ROUNDING = """<T, is_set_mask>(dst, src, scalar, mask, repeat_times, repeat_params, bool roundEn) {
    if (roundEn) call(here, "host.not_modelled", "ShiftRight with roundEn"); }"""

# fmt: off
abs = _row("abs", "unary", FLOATS, "abs(src)", np.abs)
exp = _row("exp", "unary", FLOATS, "e^src", _a.exp, _SLOW)
ln = _row("ln", "unary", FLOATS, "the natural logarithm of src", _a.ln, _SLOW)
sqrt = _row("sqrt", "unary", FLOATS, "the square root of src", np.sqrt, _SLOW)
reciprocal = _row("reciprocal", "unary", FLOATS, "roughly 1 / src", _a.reciprocal)
rsqrt = _row("rsqrt", "unary", FLOATS, "roughly 1 / sqrt(src)", _a.rsqrt)
relu = _row("relu", "unary", (*FLOATS, int32), "max(src, 0)", _a.relu)
bitwise_not = _row("bitwise_not", "unary", _BITS, "~src", np.invert, flow=_a.any_bit, cpp="Not")

add = _row("add", "binary", _NUMBERS, "src0 + src1", np.add, symbol="+", accumulates=True)
sub = _row("sub", "binary", _NUMBERS, "src0 - src1", np.subtract, symbol="-", accumulates=True)
mul = _row("mul", "binary", _NUMBERS, "src0 * src1", np.multiply, symbol="*", accumulates=True)
div = _row("div", "binary", FLOATS, "src0 / src1", np.divide, _SLOW, "/")
maximum = _row("max", "binary", _NUMBERS, "max(src0, src1)", np.maximum, accumulates=True)
minimum = _row("min", "binary", _NUMBERS, "min(src0, src1)", np.minimum, accumulates=True)
bitwise_and = _row("bitwise_and", "binary", _BITS, "src0 & src1", np.bitwise_and, flow=_a.any_bit, cpp="And")
bitwise_or = _row("bitwise_or", "binary", _BITS, "src0 | src1", np.bitwise_or, flow=_a.any_bit, cpp="Or")
add_relu = _row("add_relu", "binary", (*FLOATS, int16), "max(src0 + src1, 0)", _a.add_relu, accumulates=True)
sub_relu = _row("sub_relu", "binary", (*FLOATS, int16), "max(src0 - src1, 0)", _a.sub_relu, accumulates=True)
fused_mul_add = _row("fused_mul_add", "binary", FLOATS, "src0 * dst + src1", _a.fused_mul_add, reads_dst=True)
fused_mul_add_relu = _row("fused_mul_add_relu", "binary", FLOATS, "max(src0 * dst + src1, 0)",
                          _a.fused_mul_add_relu, reads_dst=True, cpp="FusedMulAddRelu MulAddRelu")
mul_add_dst = _row("mul_add_dst", "binary", FLOATS, "src0 * src1 + dst", _a.mul_add, reads_dst=True, mixed=_WIDENS)
add_deq_relu = _row("add_deq_relu", "binary", (), "max((src0 + src1) * the deq scale, 0)",
                    _a.add_deq_relu, mixed=((float16, int32),), arguments=_deq_arguments)
add_relu_cast = _row("add_relu_cast", "binary", (), "max(src0 + src1, 0), rounded", _a.add_relu_cast,
                     mixed=_NARROWS, arguments=_result_type)
sub_relu_cast = _row("sub_relu_cast", "binary", (), "max(src0 - src1, 0), rounded", _a.sub_relu_cast,
                     mixed=_NARROWS, arguments=_result_type)
mul_cast = _row("mul_cast", "binary", (), "src0 * src1, rounded", _a.mul_cast, mixed=_TO_BYTES, arguments=_result_type)

adds = _row("adds", "scalar", _NUMBERS, "src + scalar", np.add, symbol="+")
muls = _row("muls", "scalar", _NUMBERS, "src * scalar", np.multiply, symbol="*")
maxs = _row("maxs", "scalar", _NUMBERS, "max(src, scalar)", np.maximum)
mins = _row("mins", "scalar", _NUMBERS, "min(src, scalar)", np.minimum)
leaky_relu = _row("leaky_relu", "scalar", FLOATS, "src if src >= 0 else src * scalar", _a.leaky_relu)
shift_left = _row("shift_left", "scalar", _INTS, "src << scalar, but a signed value keeps its sign bit", _a.shift_left,
                  arguments=_shift_distance)
shift_right = _row("shift_right", "scalar", _INTS, "src >> scalar", _a.shift_right, arguments=_shift_distance,
                   also=(_ROUNDING,))
axpy = _row("axpy", "scalar", FLOATS, "src * scalar + dst", _a.axpy, reads_dst=True, mixed=_WIDENS)
# fmt: on
