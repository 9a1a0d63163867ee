"""Whole sorts, from `sort32`, `mrg_sort` and `gather_mask`."""

from typing import Any

from ascendlab.language import catalog, numbers, operands
from ascendlab.language.adv.checked import Checked
from ascendlab.language.adv.library import fits
from ascendlab.language.adv.sort_tiling import GROUP
from ascendlab.language.basic.copies import data_copy
from ascendlab.language.basic.picking import GatherMaskParams, gather_mask
from ascendlab.language.basic.sorting import RECORD, MrgSort4Info, MrgSortSrcList, get_sort_len, mrg_sort, sort32
from ascendlab.language.basic.vector import FLOATS
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import enter
from ascendlab.machine.dtypes import DataType, float32, uint32
from ascendlab.wording import later

Local = LocalTensor


@catalog.library("<T>(LocalTensor<T>& dst, src, tmp, repeat_time) { dst = src; }")
def concat(dst: LocalTensor, src: LocalTensor, tmp: LocalTensor, repeat_time: int) -> None:
    """Prepare scores for `sort`. On these chips nothing moves: dst becomes another name for src."""
    core = enter()
    operands.check_locals(core, "adv.concat", tmp)
    if operands.check_types(core, "adv.concat", FLOATS, dst, src):
        dst.point_at(src)


def merge_all(records: Local, spare: Local, count: int) -> None:
    """From sorted groups of 32 to one sorted list. Each round makes the lists four times as long."""
    length, step = GROUP, get_sort_len(1, records.dtype)

    def merge(first: int, lengths: list[int], repeats: int) -> None:
        lists = [spare[(first + place * length) * step] for place in range(len(lengths))]
        info = MrgSort4Info(lengths, False, 2 ** len(lengths) - 1, repeats)
        mrg_sort(records[first * step], MrgSortSrcList(records.dtype, *lists), info)

    while length < count:
        data_copy(spare, records, count * step)
        fours, rest = divmod(count, 4 * length)
        if fours:
            merge(0, [length] * 4, fours)
        if rest > length:
            merge(count - rest, [min(length, rest - start) for start in range(0, rest, length)], 1)
        length *= 4


def check_index_type(call: Checked, wanted: DataType, *indexes: Any) -> None:
    operands.check_locals(call.core, call.name, *indexes)
    for each in indexes:
        message = later(
            "the indexes of {call} are {wanted}, not {dtype}", call=call.name, wanted=wanted, dtype=each.dtype
        )
        hint = later("use reinterpret_cast(asc.{wanted}).", wanted=wanted)
        call.require(each.dtype is wanted, message, hint, "bad-dtype")


def _count(call: Checked, repeat_time: int) -> int:
    repeats = numbers.count_of(call.core, repeat_time, call.name)
    message = later("{call} is given {repeats:,} repeats, and takes at most 255", call=call.name, repeats=repeats)
    call.require(repeats < 256, message, later("a repeat is 32 scores, not one."))
    return GROUP * repeats


@catalog.vector("<T, bool is_full_sort>(dst, concat, Local_<uint32_t> index, tmp, repeat_time)")
def sort(
    dst: LocalTensor, concat: LocalTensor, index: LocalTensor, tmp: LocalTensor, repeat_time: int,
    is_full_sort: bool = False,
) -> None:  # fmt: skip
    """`sort32`, and with `is_full_sort` the merges that make one list of all the records. `tmp` is as large as dst."""
    with Checked("sort", tmp, dst) as call:
        call.types(FLOATS, dst, concat)
        check_index_type(call, uint32, index)
        count = _count(call, repeat_time)
        spare = call.begin([(dst, get_sort_len(count, dst.dtype))], [], count * RECORD // 4 if is_full_sort else 0)
        if fits(call.core, call.name, concat, count) and fits(call.core, call.name, index, count):
            sort32(dst, concat, index, count // GROUP)
            if spare:
                merge_all(dst, spare.reinterpret_cast(dst.dtype), count)
        else:
            operands.suppress_undefined(call.core, dst)


def split(scores: Local, indexes: Local, records: Local, count: int) -> None:
    """The scores and the indexes of the first `count` records."""
    once = GatherMaskParams(1, 1, 8, 0)
    gather_mask(scores, records, 1 if scores.dtype is float32 else 3, True, get_sort_len(count, scores.dtype), once)
    gather_mask(indexes, records.reinterpret_cast(indexes.dtype), 2, True, 2 * count, once)


@catalog.library("<T>(dst_value, Local_<uint32_t> dst_index, src, repeat_time)")
def extract(dst_value: LocalTensor, dst_index: LocalTensor, src: LocalTensor, repeat_time: int) -> None:
    """Split sorted records into their scores and their indexes, 32 in each repeat."""
    with Checked("adv.extract", None, dst_value, dst_index) as call:
        call.types(FLOATS, dst_value, src)
        check_index_type(call, uint32, dst_index)
        count = _count(call, repeat_time)
        call.begin(
            [(dst_value, count), (dst_index, count)], [(src, get_sort_len(count, src.dtype))], 0, (dst_index, src)
        )
        split(dst_value, dst_index, src, count)
