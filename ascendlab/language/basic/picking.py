"""Instructions that pick elements or blocks out of a tensor, and what all that only reorder elements share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ascendlab.language import catalog, numbers, operands, overlap
from ascendlab.language.basic import masks, vector
from ascendlab.language.basic.rearrange import MOVABLE
from ascendlab.language.decoding import decoded_once
from ascendlab.language.enums import GatherMaskMode
from ascendlab.language.params import Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine import execute
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import Array, uint8, uint16, uint32
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.findings import WARNING
from ascendlab.machine.hardware import BLOCK, REPEAT, V
from ascendlab.machine.isa import VECTOR, Op, Span
from ascendlab.machine.patterns import Form, Rows
from ascendlab.machine.registers import FULL_MASK
from ascendlab.wording import later, tr

Rule = Callable[..., Array]


def reordering(name: str, picks: Rule, cycles: float = 1, unsure: Rule | None = None) -> Op:
    """An operation that moves each element, with its marks, to where `picks` says.

    `unsure` takes the sources' values and marks, and the arguments. It gives the results that undefined data chose.
    """
    moved, marks = partial(_moved, picks), partial(_moved_marks, picks, unsure)
    return Op(name, VECTOR, execute.calculate, moved, marks, (cycles, cycles), moves=True, picks=picks)


def _moved(picks: Rule, *given: Any) -> Array:
    return execute.take([each for each in given if isinstance(each, np.ndarray)], picks(*given))


def _moved_marks(picks: Rule, unsure: Rule | None, values: list[Array], marks: list[Array], *args: Any) -> Array:
    moved = execute.take(marks, picks(*values, *args))
    return moved | np.negative(unsure(values, marks, *args), dtype=moved.dtype) if unsure else moved


def values_now(core: Core, name: str, span: Span) -> Array:
    """For an instruction whose extent depends on data, which the model needs when the instruction is issued."""
    if V in core.ordering.held:
        raise NotModelledError(
            tr("This {name} is not modelled while V waits for a flag: set the flag before the call.", name=name)
        )
    core.one_offs += 1
    return core.memory.read(span)


def check_params(core: Core, name: str, params: Any, kind: type) -> None:
    if not isinstance(params, kind):
        hint = tr("pass asc.{name}(...), and check the order of the arguments.", name=kind.__name__)
        core.halt(
            "bad-parameter",
            tr(
                "{name} takes {kind_name} here, not {type_name}",
                name=name,
                kind_name=kind.__name__,
                type_name=type(params).__name__,
            ),
            hint,
        )


@dataclass
class GatherMaskParams(Params):
    """Strides in blocks, from start to start. `src1` is the tensor of bits."""

    src0_block_stride: int = 1
    repeat_times: int = field(default=1, metadata={"cpp": 0})
    src0_repeat_stride: int = field(default=0, metadata={"cpp": 8})
    src1_repeat_stride: int = field(default=0, metadata={"cpp": 8})


_FIXED = {1: (0, 2), 2: (1, 2), 3: (0, 4), 4: (1, 4), 5: (2, 4), 6: (3, 4), 7: (0, 1)}
"""For each built-in pattern, the first lane of a repeat that it keeps, and the step to the next."""


def _kept_by_rule(src: Any, repeats: int, lanes: int, pattern: int) -> Array:
    first, step = _FIXED[pattern]
    return (np.arange(repeats)[:, None] * lanes + np.arange(first, lanes, step)).ravel()


def _lane_bits(packed: Array, repeats: int, lanes: int) -> Array:
    return np.unpackbits(packed.reshape(repeats, -1), axis=1, count=lanes, bitorder="little").ravel()


def _kept_by_bits(src: Any, packed: Array, repeats: int, lanes: int, count: int) -> Array:
    return np.resize(np.flatnonzero(_lane_bits(packed, repeats, lanes)), count)


def _after_undefined_bit(values: list[Array], marks: list[Array], repeats: int, lanes: int, count: int) -> Array:
    kept = _kept_by_bits(values[0], values[1], repeats, lanes, count)
    return np.logical_or.accumulate(_lane_bits(marks[1], repeats, lanes))[kept]


_BY_RULE = reordering("gather_mask", _kept_by_rule, 2)
_BY_BITS = reordering("gather_mask", _kept_by_bits, 2, _after_undefined_bit)
_GATHER_MASK = "(dst, src0, {} src1_pattern, reduce_mode, mask, params, uint64_t& kept) {{ kept = CALL.first; }}"


@catalog.vector(
    "<T, U, gather_mask_mode>" + _GATHER_MASK.format("Local_<U>"),
    "<T, gather_mask_mode>" + _GATHER_MASK.format("int64_t"),
)
def gather_mask(
    dst: LocalTensor, src0: LocalTensor, src1_pattern: LocalTensor | int, reduce_mode: bool, mask: int,
    params: GatherMaskParams, gather_mask_mode: GatherMaskMode = GatherMaskMode.DEFAULT,
) -> int:  # fmt: skip
    """Pack the elements whose bit is 1, and return their number. Patterns 1 and 2 keep the even and the odd lanes,
    3 to 6 one of every four, and 7 all. A repeat is 256 bytes, or with `reduce_mode` it is `mask` elements."""
    core = enter()
    kept = core.registers.kept = _gather_mask(dst, src0, src1_pattern, reduce_mode, mask, params)
    return kept


@decoded_once
def _gather_mask(dst: LocalTensor, src: LocalTensor, pattern: Any, reduce_mode: bool, mask: int, params: Any) -> int:
    core, name = enter(), "gather_mask"
    check_params(core, name, params, GatherMaskParams)
    if not operands.check_types(core, name, MOVABLE, dst, src):
        return 0
    width = REPEAT // src.dtype.size
    lanes = numbers.count_of(core, mask, name) if reduce_mode else width
    most = {"repeat_times": 65535, "src0_block_stride": 255, "src0_repeat_stride": 65535, "src1_repeat_stride": 255}
    repeats, block_stride, stride, bits_stride = (
        numbers.field(core, getattr(params, each), each, most[each]) for each in most
    )
    core.registers.change(mask=lanes if reduce_mode else FULL_MASK, counter=False, mask_site=-1)
    if not lanes * repeats:
        operands.note_empty(core, name, dst)
        return 0
    sources = [masks.strided(core, name, src, masks.rows_form(core, width, lanes, repeats), (block_stride, stride))]
    if isinstance(pattern, LocalTensor):
        sources.append(_bits_operand(core, pattern, src, Rows(repeats, -(-lanes // 8), bits_stride * BLOCK, 1), lanes))
        kept = int(_lane_bits(values_now(core, name, sources[1]), repeats, lanes).sum())
        op, args = _BY_BITS, (repeats, lanes, kept)
    else:
        if numbers.whole(core, pattern, later("the pattern of gather_mask")) not in _FIXED:
            core.halt(
                "bad-parameter",
                tr("gather_mask has no pattern {pattern}", pattern=pattern),
                tr("give 1 to 7, or a tensor of bits."),
            )
        op, args = _BY_RULE, (repeats, lanes, int(pattern))
        kept = len(_kept_by_rule(None, *args))
    if kept:
        target = operands.local(core, name, dst, kept)
        for source in sources[target.start == sources[0].start :]:  # packing in place is allowed
            overlap.forbid(core, name, target, source)
        vector.issue(core, op, target, tuple(sources), args)
    return kept


def _bits_operand(core: Core, bits: LocalTensor, src: LocalTensor, rows: Rows, lanes: int) -> Span:
    wanted = uint16 if src.dtype.size == 2 else uint32
    if bits.dtype is not wanted:
        message = tr(
            "the bits that choose among {dtype} are a {wanted} tensor, not {bits_dtype}",
            dtype=src.dtype,
            wanted=wanted,
            bits_dtype=bits.dtype,
        )
        core.report("bad-dtype", message, tr("use reinterpret_cast(asc.{wanted}).", wanted=wanted))
    span = operands.local(core, "gather_mask", bits.reinterpret_cast(uint8), 0, rows)
    if V not in core.ordering.held and _lane_bits(core.memory.read_marks(span), rows.number, lanes).any():
        message = tr("gather_mask chooses by undefined bits, so the number that it keeps is undefined")
        hint = tr("with reduce_mode, the mask can stop at the last element that has a bit.")
        core.report("uninitialized", message, hint, severity=WARNING)
    return span


@catalog.vector("() -> int64_t")
def get_gather_mask_remain_count() -> int:
    """The number of elements that the last `gather_mask` kept."""
    core = enter()
    if core.registers.kept is None:
        core.halt("uninitialized", tr("no gather_mask has run yet"), tr("call gather_mask first."))
    return core.registers.kept


@dataclass
class GatherRepeatParams(Params):
    dst_blk_stride: int = 1
    dst_rep_stride: int = 8


def _blocks_at(src: Array, offsets: Array, first: int) -> Array:
    per_block = BLOCK // src.itemsize
    starts = np.clip((offsets.astype(np.int64) - first) // src.itemsize, 0, len(src) - per_block)
    return (starts[:, None] + np.arange(per_block)).ravel()


def _at_undefined_offset(values: list[Array], marks: list[Array], first: int) -> Array:
    return np.repeat(marks[1] != 0, BLOCK // values[0].itemsize)


_GATHERB = reordering("gatherb", _blocks_at, 3, _at_undefined_offset)


@catalog.vector("<T>(dst, src0, Local_<uint32_t> offset, repeat_times, repeat_params)")
def gatherb(
    dst: LocalTensor, src0: LocalTensor, offset: LocalTensor, repeat_times: int, repeat_params: GatherRepeatParams
) -> None:
    """Each repeat fetches eight whole blocks of src0, from eight offsets in bytes. It takes uint16 and uint32."""
    core, name = enter(), "gatherb"
    check_params(core, name, repeat_params, GatherRepeatParams)
    if not (operands.check_types(core, name, (uint16, uint32), dst, src0) and check_indexes(core, name, offset, dst)):
        return
    repeats, size = numbers.field(core, repeat_times, later("the number of repeats"), 255), dst.dtype.size
    strides = (
        numbers.field(core, repeat_params.dst_blk_stride, "dst_blk_stride", 255) or 1,
        numbers.field(core, repeat_params.dst_rep_stride, "dst_rep_stride", 255),
    )
    if not repeats:
        return operands.note_empty(core, name, dst)
    target = masks.strided(core, name, dst, Form.counting(repeats * REPEAT // size, REPEAT // size), strides)
    offsets = operands.local(core, name, offset, 8 * repeats)
    wanted = values_now(core, name, offsets)[core.memory.read_marks(offsets) == 0].tolist() or [0]
    if odd := [each for each in wanted if each % BLOCK]:
        message = tr("gatherb is given the offset {odd:,}, which is not the start of a block", odd=odd[0])
        core.report("misaligned", message, tr("offsets count bytes: multiply each block's number by 32."))
    first = min(wanted) // size
    operands.local(core, name, src0, 1)
    source = operands.local(core, name, src0[first], (max(wanted) + BLOCK) // size - first, align=1)
    overlap.forbid(core, name, target, source)
    vector.issue(core, _GATHERB, target, (source, offsets), (first * size,))


def check_indexes(core: Core, name: str, indexes: LocalTensor, dst: LocalTensor) -> bool:
    operands.check_locals(core, name, indexes)
    if indexes.dtype is not uint32:
        message = tr("{name} takes a uint32 tensor here, not {dtype}", name=name, dtype=indexes.dtype)
        core.report("bad-dtype", message, tr("use reinterpret_cast(asc.uint32)."))
        operands.suppress_undefined(core, dst)
    return indexes.dtype is uint32
