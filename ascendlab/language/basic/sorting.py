"""The chip sorts records of 8 bytes, highest score first: a score, and in the upper four bytes a uint32 index."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ascendlab.language import catalog, numbers, operands, overlap
from ascendlab.language.basic import vector
from ascendlab.language.basic.picking import check_indexes, check_params, reordering, values_now
from ascendlab.language.basic.vector import FLOATS
from ascendlab.language.events import barrier
from ascendlab.language.params import Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import Array, DataType, as_dtype, float32
from ascendlab.machine.findings import WARNING
from ascendlab.machine.hardware import REPEAT, S, V
from ascendlab.machine.isa import Span
from ascendlab.machine.patterns import Rows
from ascendlab.wording import later, tr

RECORD = 8


def _ranks(scores: Array) -> Array:
    """Keys that rise as the scores fall. NaN comes before everything."""
    return np.nan_to_num(-scores.astype(np.float64), nan=-2e300, neginf=-1e300, posinf=1e300)


def _sorted_records(scores: Array, indexes: Array) -> Array:
    """The indexes have the scores' type here. A half score is followed by two bytes of 0."""
    order = np.argsort(_ranks(scores).reshape(-1, 32), kind="stable") + np.arange(0, len(scores), 32)[:, None]
    order = order.ravel()
    if scores.itemsize == 4:
        return np.stack([order, len(scores) + order], axis=1).ravel()
    low = len(scores) + 2 * order
    return np.stack([order, np.full(len(order), -1), low, low + 1], axis=1).ravel()


def _with_undefined_score(values: list[Array], marks: list[Array]) -> Array:
    """It may take any place, so none of its 32 is certain."""
    return np.repeat(marks[0].reshape(-1, 32).any(axis=1), REPEAT // values[0].itemsize)


def _merge_order(lists: Sequence[Array], repeats: int) -> Array:
    """The records' numbers, counted through the lists. A merge sees only the heads, so an unsorted list stays so."""
    step = RECORD // lists[0].itemsize
    ranks = [np.maximum.accumulate(_ranks(each[::step]).reshape(repeats, -1), axis=1) for each in lists]
    firsts = np.cumsum([0, *(each.size for each in ranks)])
    records = np.hstack([first + np.arange(each.size).reshape(each.shape) for first, each in zip(firsts, ranks)])
    return np.take_along_axis(records, np.argsort(np.hstack(ranks), kind="stable"), axis=1).ravel()


def _merged_records(*given: Any) -> Array:
    *lists, repeats, count = given
    step = RECORD // lists[0].itemsize
    return (_merge_order(lists, repeats)[:count, None] * step + np.arange(step)).ravel()


def _merged_with_undefined_score(values: list[Array], marks: list[Array], repeats: int, count: int) -> Array:
    step = RECORD // values[0].itemsize
    return np.repeat(
        np.hstack([each[::step].reshape(repeats, -1) for each in marks]).any(axis=1), count // repeats * step
    )


_SORT32 = reordering("sort32", _sorted_records, 16, _with_undefined_score)
_MERGE = reordering("mrg_sort", _merged_records, 16, _merged_with_undefined_score)


@catalog.vector("<T>(dst, src0, Local_<uint32_t> src1, repeat_time)", once=True)
def sort32(dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, repeat_time: int) -> None:
    """Each repeat sorts 32 scores with their indexes, highest first, into records of 8 bytes. Ties keep their order."""
    core, name = enter(), "sort32"
    if not (operands.check_types(core, name, FLOATS, dst, src0) and check_indexes(core, name, src1, dst)):
        return
    repeats, size = numbers.field(core, repeat_time, later("the number of repeats"), 255), dst.dtype.size
    if repeats != repeat_time:
        operands.suppress_undefined(core, dst)
    if repeats:
        target, scores = (
            operands.local(core, name, dst, repeats * REPEAT // size),
            operands.local(core, name, src0, 32 * repeats),
        )
        indexes = operands.local(core, name, src1.reinterpret_cast(dst.dtype), 128 * repeats // size)
        for source, step in ((scores, 32 * size), (indexes, 128)):
            shift = source.start - target.start
            if any(-step < shift + step * done < REPEAT * done for done in range(1, repeats)):
                message = tr("a repeat of sort32 reads what an earlier repeat wrote")
                core.report("overlap", message, tr("the records are larger than the scores: write to another buffer."))
        vector.issue(core, _SORT32, target, (scores, indexes))


@dataclass
class MrgSortSrcList:
    """Two to four sorted lists of records."""

    dtype: DataType
    src1: LocalTensor
    src2: LocalTensor
    src3: LocalTensor | None = None
    src4: LocalTensor | None = None


@dataclass
class MrgSort4Info(Params):
    """The lengths count records. `valid_bit` has a bit for each list in use."""

    element_lengths: Sequence[int] = (0, 0, 0, 0)
    if_exhausted_suspension: bool = False
    valid_bit: int = field(default=15, metadata={"cpp": 0})
    repeat_times: int = 1


_LISTS = "dst, const MrgSortSrcList<T>& sort_list"
_TAKEN = 'call(here, ".__getitem__", taken, {}).first'


@catalog.vector(
    f"<T>({_LISTS}, params)",
    f"""<T, is_exhausted_suspension>({_LISTS}, ascendlab::List<4> element_count_list, uint32_t* sortedNum, valid_bit, \
repeat_time) {{ CALL; if (!is_exhausted_suspension) return; auto taken = call(here, "get_mrg_sort_result");
        for (int i = 0; i < 4; ++i) sortedNum[i] = {_TAKEN.format("i")}; }}""",
)
def mrg_sort(
    dst: LocalTensor, sort_list: MrgSortSrcList, element_count_list: Sequence[int] | MrgSort4Info | None = None,
    sorted_num: list[int] | None = None, valid_bit: int = 15, repeat_time: int = 1,
    is_exhausted_suspension: bool = False, *, params: MrgSort4Info | None = None,
) -> None:  # fmt: skip
    """Merge two to four sorted lists of records, as a `MrgSort4Info` or the same four arguments say. With exhausted
    suspension it stops when one list runs out. Only four adjacent lists of one length can be repeated."""
    core, name, info = enter(), "mrg_sort", params or element_count_list
    if isinstance(info, list | tuple):
        info = MrgSort4Info(info, is_exhausted_suspension, valid_bit, repeat_time)
    check_params(core, name, info, MrgSort4Info)
    check_params(core, name, sort_list, MrgSortSrcList)
    assert isinstance(info, MrgSort4Info)
    number = {3: 2, 7: 3, 15: 4}.get(info.valid_bit, 0)
    if not 0 < number <= len(info.element_lengths):
        message = tr(
            "mrg_sort is given valid_bit {valid_bit} and {count} lengths",
            valid_bit=info.valid_bit,
            count=len(info.element_lengths),
        )
        core.halt("bad-parameter", message, tr("use 3, 7 or 15 for two, three or four lists, with a length for each."))
    lists: Any = (sort_list.src1, sort_list.src2, sort_list.src3, sort_list.src4)[:number]
    lengths = [numbers.field(core, each, later("a list's length"), 4095) for each in info.element_lengths[:number]]
    repeats, stops = (
        numbers.field(core, info.repeat_times, later("the number of repeats"), 255),
        info.if_exhausted_suspension,
    )
    core.registers.merged = (0, 0, 0, 0) if stops else None
    if not operands.check_types(core, name, FLOATS, dst, *lists):
        return
    adjacent = [each.addr - lists[0].addr for each in lists] == [RECORD * lengths[0] * place for place in range(4)]
    if repeats > 1 and (stops or not adjacent or len({*lengths}) > 1):
        message = tr("mrg_sort can repeat only over four adjacent lists of one length, without exhausted suspension")
        core.report("bad-parameter", message, tr("make one call for each merge."))
        return operands.suppress_undefined(core, dst)
    if not repeats * sum(lengths):
        return operands.note_empty(core, name, dst)
    sources = spans_of_lists(core, lists, lengths, repeats)
    if V not in core.ordering.held:
        _check_sorted(core, sources, repeats)
    count = sum(lengths) * repeats
    if stops:
        order, ends = _merge_order([values_now(core, name, each) for each in sources], 1), np.cumsum(lengths)
        count = int(np.isin(order, ends - 1).argmax()) + 1 if all(lengths) else 0
        core.registers.merged = tuple(np.bincount(np.searchsorted(ends, order[:count], "right"), minlength=4).tolist())
    if count:
        merge(core, dst, sources, repeats, count)
    if stops and sorted_num is not None:
        sorted_num[:] = get_mrg_sort_result()


def spans_of_lists(core: Core, lists: Sequence[LocalTensor], lengths: Sequence[int], repeats: int) -> list[Span]:
    pitch, size = RECORD * sum(lengths), lists[0].dtype.size
    return [
        operands.local(core, "mrg_sort", each, 0, Rows(repeats, RECORD * length, pitch, size), RECORD)
        for each, length in zip(lists, lengths)
        if length
    ]


def merge(core: Core, dst: LocalTensor, sources: list[Span], repeats: int, count: int) -> None:
    """Issue a merge that writes `count` records in all."""
    target = operands.local(core, "mrg_sort", dst, count * RECORD // dst.dtype.size)
    for source in sources:
        overlap.forbid(core, "mrg_sort", target, source)
    vector.issue(core, _MERGE, target, tuple(sources), (repeats, count))


def _check_sorted(core: Core, sources: list[Span], repeats: int) -> None:
    for place, span in enumerate(sources, 1):
        step = RECORD // span.dtype.size
        rises = np.diff(_ranks(core.memory.read(span)[::step]).reshape(repeats, -1)) < 0
        if rises.any() and not span.legal_range and not core.memory.read_marks(span).any():
            message = tr(
                "list {place} of mrg_sort is not sorted: the score rises at record {argwhere:,}",
                place=place,
                argwhere=np.argwhere(rises)[0][1] + 1,
            )
            hint = tr(
                "sort it first, and check its start and length: a record is {amount}.", amount=span.dtype.amount(step)
            )
            core.report("bad-parameter", message, hint, tr("The result will not be sorted either."), severity=WARNING)
            return


@catalog.vector(
    f"""(uint16_t& a, uint16_t& b, uint16_t& c, uint16_t& d) {{ auto taken = CALL;
        a = {_TAKEN.format(0)}, b = {_TAKEN.format(1)}, c = {_TAKEN.format(2)}, d = {_TAKEN.format(3)}; }}"""
)
def get_mrg_sort_result() -> tuple[int, ...]:
    """How many records of each list the last `mrg_sort` with exhausted suspension took. S waits for it."""
    core = enter()
    if core.registers.merged is None:
        message = tr("get_mrg_sort_result follows no mrg_sort with exhausted suspension")
        core.halt("uninitialized", message, tr("set if_exhausted_suspension in that call's MrgSort4Info."))
    barrier(core, S, after=V)
    return core.registers.merged


@catalog.scalars("<dtype>(elem_count) -> uint32_t")
def get_sort_len(elem_count: int, dtype: DataType = float32) -> int:
    """The elements of `dtype` that so many sorted records take."""
    return elem_count * RECORD // as_dtype(dtype).size


@catalog.scalars("<dtype>(elem_offset) -> uint32_t")
def get_sort_offset(elem_offset: int, dtype: DataType = float32) -> int:
    """The element of `dtype` at which that record starts."""
    return get_sort_len(elem_offset, dtype)
