"""The three families of reductions: to one value, to one per repeat, and to one per block."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from ascendlab.language import catalog, numbers, operands, overlap, scalar_access
from ascendlab.language.basic import arithmetic, masks, vector
from ascendlab.language.basic.masks import Mask
from ascendlab.language.basic.vector import FLOATS
from ascendlab.language.enums import ReduceOrder
from ascendlab.language.events import barrier
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine import execute
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import Array, DataType, uint8, uint32
from ascendlab.machine.hardware import BLOCK, REPEAT, UB, S, V
from ascendlab.machine.intervals import round_up
from ascendlab.machine.isa import REDUCE, Op, Span
from ascendlab.machine.patterns import Form, Grouping, Lanes
from ascendlab.wording import tr

_VALUE, _INDEX = "v", "i"
_LAYOUTS = dict(zip(ReduceOrder, ("vi", "iv", "v", "i")))


def _tree(groups: Array, add: Callable[..., Array]) -> Array:
    """Sum each row: neighbours first, then neighbouring sums, and so on, rounding to the operand's type each time."""
    while groups.shape[1] > 1:
        if groups.shape[1] % 2:
            groups = np.pad(groups, ((0, 0), (0, 1)))
        groups = add(groups[:, ::2], groups[:, 1::2])
    return groups[:, 0]


def _sum(src: Array, grouping: Grouping) -> Array:
    form, lanes = grouping.form, grouping.lanes
    add = partial(arithmetic.saturated, np.add) if grouping.saturates else np.add
    if lanes:
        return _tree(grouping.arrange(src, 0), add)
    by_repeat = _tree(Grouping(form, form.width).arrange(src, 0), add)
    if not grouping.in_turn:
        return _tree(by_repeat[None], add)
    return reduce(add, by_repeat[:, None]) if grouping.saturates else np.add.accumulate(by_repeat)[-1:]


def _extreme(best_of: Callable[..., Array], worst: float, src: Array, grouping: Grouping) -> Array:
    groups = grouping.arrange(src, worst)
    best = best_of(groups, axis=1)
    value = arithmetic.saturate(best) if grouping.saturates else best
    if grouping.layout == _VALUE:
        return value
    found = grouping.arrange(np.ones(len(src), bool), False) & ((groups == best[:, None]) | (groups != groups))
    index = found.argmax(axis=1)
    if grouping.layout == _INDEX:
        return index.astype(np.uint32)
    columns = {_VALUE: value, _INDEX: index.astype(f"u{src.itemsize}").view(src.dtype)}
    return np.stack([columns[slot] for slot in grouping.layout], axis=1).ravel()


def _max(src: Array, grouping: Grouping) -> Array:
    return _extreme(np.max, -np.inf, src, grouping)


def _min(src: Array, grouping: Grouping) -> Array:
    return _extreme(np.min, np.inf, src, grouping)


def _marks(values: list[Array], marks: list[Array], grouping: Grouping) -> Array:
    return np.repeat(grouping.arrange(marks[0] != 0, False).any(axis=1), len(grouping.layout))


def _ops(prefix: str, cycles: tuple[float, float]) -> list[Op]:
    return [
        Op(f"{prefix}_{name}", REDUCE, execute.calculate, compute, _marks, cycles)
        for name, compute in (("sum", _sum), ("max", _max), ("min", _min))
    ]


_SUM, _MAX, _MIN = _ops("reduce", (7, 7))
_WHOLE_SUM, _WHOLE_MAX, _WHOLE_MIN = _ops("whole_reduce", (7, 7))
_BLOCK_SUM, _BLOCK_MAX, _BLOCK_MIN = _ops("block_reduce", (7, 1))
_PAIR_SUM = _ops("pair_reduce", (1, 1))[0]
_WITH_SCRATCH = {op: replace(op, run=execute.reduce_with_scratch) for op in (_SUM, _MAX, _MIN)}
_WITH_WORK, _STRIDES = "dst, src, shared_tmp_buffer", "dst_rep_stride, src_blk_stride, src_rep_stride"


def _to_one(
    op: Op, dst: LocalTensor, src: LocalTensor, tmp: LocalTensor, lanes: Any, repeats: Any, stride: Any, index: bool
) -> None:
    core = enter()
    if isinstance(repeats, bool) and stride is None:  # the count form, with cal_index given by position
        repeats, index = None, repeats
    if not operands.check_types(core, op.name, FLOATS, dst, src, tmp):
        return
    width = REPEAT // src.dtype.size
    if repeats is None:
        form, strides = Form.counting(masks.count_form(core, op.name, lanes), width), None
    else:
        form = masks.repeat_form(core, width, lanes, repeats, True, most_repeats=2**16 - 1)
        strides = [(1, numbers.field(core, stride, "src_rep_stride", 65535))]
        core.registers.reset_mask()
    if not form.stop or not form.mask:
        return
    (source,) = vector.spans_of(core, op.name, form, strides, src)
    target = operands.local(core, op.name, dst, 1 + bool(index), align=dst.dtype.size)
    layout = "vi" if index else _VALUE
    grouping = Grouping(form, 0, layout, in_turn=repeats is None, saturates=vector.saturates(core, src.dtype))
    if op is _SUM and repeats is None:
        vector.issue(core, op, target, (source,), (grouping,))
        barrier(core, S, after=V)  # it is S that stores the sum
        core.registers.change(last_sum=target)
    else:
        scratch = _scratch(core, op, tmp, form, bool(index))
        vector.issue(core, _WITH_SCRATCH[op], target, (source,), (grouping,), scratch)


def _scratch(core: Core, op: Op, tmp: LocalTensor, form: Form, index: bool) -> Span:
    per_block = BLOCK // tmp.dtype.size
    results = form.repeats * (1 if op is _SUM else 2)
    needed = round_up(results, per_block)
    while index and results > 2:
        results = 2 * -(-results // form.width)
        needed += round_up(results, per_block)
    room = max(tmp.limit - tmp.addr, 0) // tmp.dtype.size
    if needed > room:
        core.report(
            "no-scratch",
            tr(
                "{name} needs a work tensor of {amount} for {repeats:,} repeats, and has {room:,}",
                name=op.name,
                amount=tmp.dtype.amount(needed),
                repeats=form.repeats,
                room=room,
            ),
            tr("make the third operand larger."),
            tr("The device would run on past its end."),
        )
    if not room:
        return Span(UB, 0, 0, uint8)
    return operands.local(core, op.name, tmp, min(needed, room))


@catalog.vector(*vector.forms("T, bool isSetMask = true", _WITH_WORK, "repeat_time, src_rep_stride"), once=True)
def reduce_sum(
    dst: LocalTensor, src: LocalTensor, shared_tmp_buffer: LocalTensor, count: Mask | None = None,
    repeat_time: int | None = None, src_rep_stride: int | None = None, *, mask: Mask | None = None,
) -> None:  # fmt: skip
    """dst[0] = the sum. The count form adds the repeats in turn. Only the repeat form, a tree, uses the work tensor."""
    _to_one(_SUM, dst, src, shared_tmp_buffer, count if mask is None else mask, repeat_time, src_rep_stride, False)


def _extreme_of_all(op: Op, word: str) -> Callable[..., None]:
    def function(
        dst: LocalTensor, src: LocalTensor, shared_tmp_buffer: LocalTensor, count: Mask | None = None,
        repeat_time: int | None = None, src_rep_stride: int | None = None, cal_index: bool = False,
        *, mask: Mask | None = None,
    ) -> None:  # fmt: skip
        lanes = count if mask is None else mask
        _to_one(op, dst, src, shared_tmp_buffer, lanes, repeat_time, src_rep_stride, cal_index)

    function.__doc__ = f"dst[0] = the {word} value. With `cal_index`, dst[1] holds the bits of its index."
    forms = f"<T>({_WITH_WORK}, count, cal_index)", f"<T>({_WITH_WORK}, mask, repeat_time, src_rep_stride, cal_index)"
    return catalog.vector(*forms, name=op.name, once=True)(function)


reduce_max, reduce_min = _extreme_of_all(_MAX, "largest"), _extreme_of_all(_MIN, "smallest")


@catalog.vector("<dtype>() -> dtype", cpp="GetReduceRepeatSumSpr GetAccVal")
def get_reduce_repeat_sum_spr(dtype: DataType) -> Any:
    """The result of the last `reduce_sum` in count form, as a scalar."""
    core = enter()
    if core.registers.vector.last_sum is None:
        core.halt("uninitialized", tr("no reduce_sum in count form has run yet"), tr("call reduce_sum first."))
    return scalar_access.read(core, core.registers.vector.last_sum)


def _by_group(
    op: Op, dst: LocalTensor, src: LocalTensor, mask: Any, repeats: Any, strides: tuple[Any, Any, Any],
    is_set_mask: bool = True, layout: str = _VALUE,
) -> None:  # fmt: skip
    """One result for each repeat, block or pair. `strides` are dst_rep, src_blk and src_rep."""
    core = enter()
    if not operands.check_types(core, op.name, FLOATS, dst, src):
        return
    width = REPEAT // src.dtype.size
    lanes = {"whole": width, "block": BLOCK // src.dtype.size, "pair": 2}[op.name.partition("_")[0]]
    form = masks.repeat_form(core, width, mask, repeats, is_set_mask)
    names = ("dst_rep_stride", "src_blk_stride", "src_rep_stride")
    dst_rep, src_blk, src_rep = (numbers.field(core, stride, name, 65535) for stride, name in zip(strides, names))
    if form.repeats != repeats and not core.registers.vector.counter:
        operands.suppress_undefined(core, dst)
    if not form.active:
        return
    if layout == _INDEX:
        dst = dst.reinterpret_cast(uint32)
    slots, groups = len(layout), width // lanes
    in_use = [group for group in range(groups) if (form.mask >> group * lanes) % (1 << lanes)]
    active = sum(((1 << slots) - 1) << group * slots for group in in_use)
    results = Form(groups * slots, form.repeats, active, -(-form.stop // lanes) * slots)
    step = results.width * dst.dtype.size
    pattern = Lanes(results, dst.dtype.size, BLOCK, dst_rep * step)
    target = operands.local(core, op.name, dst, 0, pattern, align=min(step, BLOCK))
    source = masks.strided(core, op.name, src, form, (src_blk, src_rep))
    overlap.check(core, op.name, target, source)
    grouping = Grouping(form, lanes, layout, saturates=vector.saturates(core, src.dtype))
    vector.issue(core, op, target, (source,), (grouping,))


@catalog.vector(f"<T, is_set_mask>(dst, src, mask, repeat_time, {_STRIDES})", once=True)
def whole_reduce_sum(
    dst: LocalTensor, src: LocalTensor, mask: Mask, repeat_time: int, dst_rep_stride: int, src_blk_stride: int,
    src_rep_stride: int, is_set_mask: bool = True,
) -> None:  # fmt: skip
    """One sum per repeat. `dst_rep_stride` counts elements; the source's strides count blocks."""
    _by_group(_WHOLE_SUM, dst, src, mask, repeat_time, (dst_rep_stride, src_blk_stride, src_rep_stride), is_set_mask)


def _whole_extreme(op: Op, word: str) -> Callable[..., None]:
    def function(
        dst: LocalTensor, src: LocalTensor, mask: Mask, repeat_time: int, dst_rep_stride: int, src_blk_stride: int,
        src_rep_stride: int, order: ReduceOrder = ReduceOrder.ORDER_VALUE_INDEX, is_set_mask: bool = True,
    ) -> None:  # fmt: skip
        layout = _LAYOUTS[numbers.member(enter(), order, ReduceOrder)]
        strides = dst_rep_stride, src_blk_stride, src_rep_stride
        _by_group(op, dst, src, mask, repeat_time, strides, is_set_mask, layout)

    function.__doc__ = f"The {word} value of each repeat and, by default, its lane. `dst_rep_stride` counts results."
    form = f"<T, is_set_mask>(dst, src, mask, repeat_time, {_STRIDES}, order)"
    return catalog.vector(form, name=op.name, once=True)(function)


def _block(op: Op, word: str) -> Callable[..., None]:
    def function(
        dst: LocalTensor, src: LocalTensor, repeat: int, mask: Mask, dst_rep_stride: int, src_blk_stride: int,
        src_rep_stride: int, is_set_mask: bool = True,
    ) -> None:  # fmt: skip
        _by_group(op, dst, src, mask, repeat, (dst_rep_stride, src_blk_stride, src_rep_stride), is_set_mask)

    function.__doc__ = f"The {word} of each block. `dst_rep_stride` counts groups of eight results."
    form = f"<T, is_set_mask>(dst, src, repeat, mask, {_STRIDES})"
    return catalog.vector(form, name=op.name, once=True)(function)


whole_reduce_max, whole_reduce_min = _whole_extreme(_WHOLE_MAX, "largest"), _whole_extreme(_WHOLE_MIN, "smallest")
block_reduce_sum = _block(_BLOCK_SUM, "sum")
block_reduce_max, block_reduce_min = _block(_BLOCK_MAX, "largest value"), _block(_BLOCK_MIN, "smallest value")


@catalog.vector(f"<T, is_set_mask>(dst, src, repeat_time, mask, {_STRIDES})", once=True)
def pair_reduce_sum(
    dst: LocalTensor, src: LocalTensor, repeat_time: int, mask: Mask, dst_rep_stride: int, src_blk_stride: int,
    src_rep_stride: int, is_set_mask: bool = True,
) -> None:  # fmt: skip
    """The sum of each two neighbours. `dst_rep_stride` counts 128 bytes."""
    _by_group(_PAIR_SUM, dst, src, mask, repeat_time, (dst_rep_stride, src_blk_stride, src_rep_stride), is_set_mask)


@catalog.vector(
    "<T, is_set_mask>(dst, src, repeat_time, mask, dst_blk_stride, src_blk_stride, dst_rep_stride, src_rep_stride)",
    once=True,
)
def repeat_reduce_sum(
    dst: LocalTensor, src: LocalTensor, repeat_time: int, mask: int, dst_blk_stride: int, src_blk_stride: int,
    dst_rep_stride: int, src_rep_stride: int, is_set_mask: bool = True,
) -> None:  # fmt: skip
    """`whole_reduce_sum` with its arguments in another order. `dst_blk_stride` has no effect."""
    _by_group(_WHOLE_SUM, dst, src, mask, repeat_time, (dst_rep_stride, src_blk_stride, src_rep_stride), is_set_mask)
