"""The host functions of the sorts and of top-k, with Huawei's numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ascendlab.language import catalog
from ascendlab.language.adv.host import TilingError, TmpSize, is_half, up, whole
from ascendlab.language.adv.recipes import PLATFORM
from ascendlab.language.adv.tilings import declare
from ascendlab.language.basic.sorting import RECORD
from ascendlab.language.enums import SortType, TopKMode
from ascendlab.language.params import Params
from ascendlab.machine.hardware import BLOCK
from ascendlab.wording import tr

GROUP = 32
"""The scores that one repeat of `sort32` orders."""
_HALF_MASKS = " ".join(f"vreducehalf_val_mask{word}" for word in range(8))
TopkTiling = declare(
    "TopkTiling",
    f"""tmp_local_size all_data_size inner_data_size sort_repeat mrg_sort_repeat k_align_four_bytes k_align_two_bytes
    mask_offset mask_vreducev2_four_bytes mask_vreducev2_two_bytes mrg_sort_src1offset mrg_sort_src2offset
    mrg_sort_src3offset mrg_sort_two_queue_src1_offset mrg_four_queue_tail_para1 mrg_four_queue_tail_para2
    src_index_offset copy_ub_to_ub_block_count topk_mrg_src1_mask_size_offset topk_n_small_src_index_offset
    vreduce_val_mask0 vreduce_val_mask1 vreduce_idx_mask0 vreduce_idx_mask1 {_HALF_MASKS}""",
    shorts=_HALF_MASKS,
)


@catalog.host(f"({PLATFORM}, count, type_size) -> uint32_t", cpp="GetSortTmpSize")
def sort_tmp_size(count: int, type_size: int) -> int:
    """The bytes of scratch for a full `sort`: a record for each score."""
    is_half(type_size)
    return whole("count", count, 1) * RECORD


@catalog.host(f"({PLATFORM}, count, type_size) -> uint32_t", cpp="GetConcatTmpSize")
def concat_tmp_size(count: int, type_size: int) -> int:
    """These chips need none."""
    sort_tmp_size(count, type_size)
    return 0


@dataclass
class SortConfig(Params):
    """For the 950's form of Sort. Host code that serves both chips names it."""

    _aggregate = True
    type: SortType = SortType.RADIX_SORT
    is_descend: bool = False
    has_src_index: bool = False
    has_dst_index: bool = False


@catalog.host(
    "(shape, ge::DataType values, ge::DataType indexes, bool reuse, const SortConfig& config, max_value, min_value)"
    " { max_value = min_value = 0; }",
    cpp="GetSortMaxMinTmpSize",
)
def radix_sort_tmp_size(shape: Sequence[int]) -> TmpSize:
    """There is never an answer, since only the 950 has that sort. C++ receives 0 and a note."""
    message = tr("GetSortMaxMinTmpSize is for the 950. On A2 it writes nothing, and here 0: use GetSortTmpSize.")
    raise TilingError(message)


def _is_small(inner: int, outter: int, mode: TopKMode, type_size: int) -> bool:
    is_half(type_size)
    whole("outter", outter, 1)
    if mode not in set(TopKMode):
        raise TilingError(tr("mode must be a TopKMode, not {mode!r}.", mode=mode))
    if whole("inner", inner, 1) % GROUP or (mode == TopKMode.TOPK_NSMALL and inner != GROUP):
        message = tr("inner must be a multiple of 32, and in the small mode 32 itself. It is {inner:,}.", inner=inner)
        raise TilingError(message)
    return mode == TopKMode.TOPK_NSMALL


@catalog.host(
    f"({PLATFORM}, inner, outter, reuse_source, is_init_index, mode, is_largest, type_size, max_value, min_value)"
    " -> bool",
    cpp="GetTopKMaxMinTmpSize",
)
def topk_tmp_size(
    inner: int, outter: int, type_size: int, is_init_index: bool = False, mode: TopKMode = TopKMode.TOPK_NORMAL,
    is_largest: bool = True, reuse_source: bool = False,
) -> TmpSize:  # fmt: skip
    """For `outter` rows of `inner`. The two sizes are the same."""
    indexes = 0 if is_init_index else 4
    if _is_small(inner, outter, mode, type_size):
        nbytes = inner * outter * (RECORD + indexes + (0 if is_largest else 4)) + 2 * BLOCK
    else:
        nbytes = inner * (2 * RECORD + indexes)
    return TmpSize(nbytes, nbytes)


@catalog.host(
    f"({PLATFORM}, inner, outter, k, type_size, is_init_index, mode, is_largest, TopkTiling& tiling) -> bool",
    cpp="TopKTilingFunc",
)
def topk(
    inner: int, outter: int, k: int, type_size: int, is_init_index: bool = False,
    mode: TopKMode = TopKMode.TOPK_NORMAL, is_largest: bool = True,
) -> Any:  # fmt: skip
    """Its sizes and offsets count elements."""
    small = _is_small(inner, outter, mode, type_size)
    if whole("k", k, 1) > inner:
        raise TilingError(tr("k is {k:,}, and a row has only {inner:,} elements.", k=k, inner=inner))
    t, record = TopkTiling(all_data_size=inner * outter, k_align_four_bytes=up(k, 8)), RECORD // type_size
    if small:
        t.inner_data_size, t.mask_offset = inner * outter * record, outter * k
        t.topk_mrg_src1_mask_size_offset = t.inner_data_size + (0 if is_largest else inner * outter)
        t.tmp_local_size = t.topk_mrg_src1_mask_size_offset + 2 * BLOCK // type_size
        t.topk_n_small_src_index_offset = 0 if is_init_index else t.tmp_local_size
        _set_masks(t, k, record)
    else:
        t.inner_data_size, t.tmp_local_size = inner * record, 2 * inner * record
        t.sort_repeat, t.mrg_sort_repeat, t.copy_ub_to_ub_block_count = inner // GROUP, inner // 4, inner // 4
        t.k_align_two_bytes, t.mask_offset = up(k, 16), outter * up(k, BLOCK // type_size)
        t.mask_vreducev2_four_bytes, t.mask_vreducev2_two_bytes = 2 * k, 4 * k
        t.mrg_sort_src1offset = t.mrg_sort_two_queue_src1_offset = record
        t.mrg_sort_src2offset, t.mrg_sort_src3offset = 2 * record, 3 * record
        t.mrg_four_queue_tail_para1, t.mrg_four_queue_tail_para2 = 2 * inner, 4 // type_size
        t.src_index_offset = 0 if is_init_index else t.tmp_local_size
    if not is_init_index:
        t.tmp_local_size += inner * (outter if small else 1) * 4 // type_size
    return t


def first_records(k: int, record: int, lane: int) -> int:
    """The bits that keep one lane of each of the first k records, if a record has `record` lanes."""
    return sum(1 << (record * place + lane) for place in range(k))


def _set_masks(t: Any, k: int, record: int) -> None:
    t.vreduce_idx_mask1, t.vreduce_idx_mask0 = divmod(first_records(k, 2, 1), 2**32)
    scores = first_records(k, record, 0)
    if record == 2:
        t.vreduce_val_mask1, t.vreduce_val_mask0 = divmod(scores, 2**32)
    else:
        for word, field in enumerate(_HALF_MASKS.split()):
            setattr(t, field, scores >> 16 * word & 0xFFFF)
