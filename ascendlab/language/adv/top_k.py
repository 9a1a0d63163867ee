"""The k largest or smallest of each row: a whole sort, of which the first k records are kept."""

from dataclasses import dataclass
from typing import Any

from ascendlab.language import catalog, numbers, operands
from ascendlab.language.adv.checked import Checked
from ascendlab.language.adv.recipes import TEMP
from ascendlab.language.adv.sort_tiling import GROUP, TopkTiling, first_records
from ascendlab.language.adv.sorts import check_index_type, merge_all, split
from ascendlab.language.basic.picking import GatherMaskParams, gather_mask
from ascendlab.language.basic.rearrange import copy, create_vec_index, duplicate
from ascendlab.language.basic.sorting import RECORD, get_sort_len, sort32
from ascendlab.language.basic.vector import FLOATS, muls
from ascendlab.language.enums import TopKMode
from ascendlab.language.events import barrier
from ascendlab.language.params import CopyRepeatParams, Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import Core
from ascendlab.machine.dtypes import int32, uint16, uint32, uint64
from ascendlab.machine.hardware import BLOCK, S, V
from ascendlab.machine.intervals import round_up
from ascendlab.wording import later

Local = LocalTensor


@dataclass
class TopKInfo(Params):
    """`outter` rows, so spelt by Huawei. Each has `n` scores, padded to `inner` with ones that cannot win."""

    _aggregate = True
    outter: int = 1
    inner: int = 0
    n: int = 0


_TOPK = (
    "<T, is_init_index, has_finish, reuse_source, mode>(dst_value, Local_<int32_t> dst_index, src, "
    "Local_<int32_t> src_index, Local_<bool> finish, {}k, const TopkTiling& tiling, info, is_largest)"
)


@catalog.library(_TOPK.format(""), _TOPK.format(f"{TEMP}, "), cpp="TopK")
def topk(
    dst_value: LocalTensor, dst_index: LocalTensor, src: LocalTensor, src_index: LocalTensor | None,
    finish: LocalTensor | None, k: int, tiling: Any, info: TopKInfo, is_largest: bool = True,
    temp_buffer: LocalTensor | None = None, is_init_index: bool = False, has_finish: bool = False,
    reuse_source: bool = False, mode: TopKMode = TopKMode.TOPK_NORMAL,
) -> None:  # fmt: skip
    """The k largest or smallest of each row in order, with their int32 indexes. Each row of a result starts on a block,
    except in the small mode, which packs them. A row whose `finish` is true has the index n throughout."""
    with Checked("adv.topk", temp_buffer, dst_value, dst_index) as call:
        core, shape, t = call.core, call.read(info, TopKInfo), call.read(tiling, TopkTiling)
        k, small = numbers.count_of(core, k, call.name), numbers.member(core, mode, TopKMode) == TopKMode.TOPK_NSMALL
        call.types(FLOATS, dst_value, src)
        check_index_type(call, int32, dst_index, *[src_index] * is_init_index)
        operands.check_locals(core, call.name, *[finish] * has_finish)
        rows, index, flags = shape.outter, src_index if is_init_index else None, finish if has_finish else None
        job = _TopK(dst_value, dst_index, src, index, t, rows, shape.inner, small, bool(is_largest))
        job.check_shape(call, shape.n, k, has_finish)
        job.check_tiling(call, k)
        value_pitch, index_pitch = job.pitches
        outputs = (dst_value, rows * value_pitch), (dst_index, rows * index_pitch)
        inputs = (src, rows * shape.inner), (index, job.indexes), (flags, rows)
        job.run(core, call.begin(outputs, inputs, job.scratch_bytes // 4).reinterpret_cast(src.dtype))
        call.record.passes = 1 if small else rows
        if flags:
            barrier(core, S, after=V)
            for row in filter(flags.get_value, range(rows)):
                duplicate(dst_index[row * index_pitch], shape.n, k)


@dataclass
class _TopK:
    """One call. The tiling gives the places in the scratch, and the k of the results, which may exceed the call's."""

    dst_value: Local
    dst_index: Local
    src: Local
    src_index: Local | None
    t: Any
    rows: int
    inner: int
    small: bool
    largest: bool

    @property
    def tiled_rows(self) -> int:
        return int(self.t.all_data_size // self.inner)

    @property
    def k(self) -> int:
        return int(
            self.t.mask_offset // max(self.tiled_rows, 1) if self.small else self.t.mask_vreducev2_four_bytes // 2
        )

    @property
    def pitches(self) -> tuple[int, int]:
        """From one row of each result to the next."""
        return (self.k, self.k) if self.small else (round_up(self.k, BLOCK // self.src.dtype.size), round_up(self.k, 8))

    @property
    def indexes(self) -> int:
        """In the normal mode all rows share one row of indexes."""
        return self.inner * (self.rows if self.small else 1)

    @property
    def index_offset(self) -> int:
        return int(self.t.topk_n_small_src_index_offset if self.small else self.t.src_index_offset)

    @property
    def scratch_bytes(self) -> int:
        t, size = self.t, self.src.dtype.size
        if not self.src_index:
            return self.index_offset * size + 4 * self.indexes
        return int(t.topk_mrg_src1_mask_size_offset * size + 2 * BLOCK if self.small else 2 * t.inner_data_size * size)

    def check_shape(self, call: Checked, n: int, k: int, has_finish: bool) -> None:
        inner, most = self.inner, GROUP if self.small else 4096
        message = later(
            "{call} needs 1 <= k <= n <= inner, and these are {k:,}, {n:,} and {inner:,}",
            call=call.name, k=k, n=n, inner=inner,
        )  # fmt: skip
        call.require(1 <= k <= n <= inner, message, later("a TopKInfo is (rows, padded length, true length)."))
        message = later(
            "the rows of {call} are {inner:,} long, and in this mode must be a multiple of 32 up to {most:,}",
            call=call.name, inner=inner, most=most,
        )  # fmt: skip
        call.require(inner <= most and not inner % GROUP, message, later("pad each row, or take it in pieces."))
        message = later("the small mode of {call} takes at most 255 rows, and no finish flags")
        call.require(not self.small or (self.rows < 256 and not has_finish), message, later("use TOPK_NORMAL."))

    def check_tiling(self, call: Checked, k: int) -> None:
        """Only a difference that would spoil the results is a fault. A last tile may have fewer rows, for one."""

        def require(holds: Any, message: later) -> None:
            call.require(holds, message, later("give the host this call's arguments."), "bad-tiling")

        t, small, dtype = self.t, self.small, self.src.dtype
        require(t.all_data_size, later("the tiling of {call} is empty"))
        require(small == (not t.sort_repeat), later("the tiling of {call} is for the other mode"))
        inner = GROUP * (t.sort_repeat or 1)
        message = later(
            "the tiling of {call} is for rows of {tiled:,}, not {inner:,}",
            call=call.name, tiled=inner, inner=self.inner,
        )  # fmt: skip
        require(inner == self.inner, message)
        message = later("the tiling of {call} is not for {dtype}", call=call.name, dtype=dtype)
        require(t.inner_data_size == get_sort_len(t.all_data_size if small else inner, dtype), message)
        require(
            self.k >= k,
            later("the tiling of {call} is for k = {tiled:,}, not {k:,}", call=call.name, tiled=self.k, k=k),
        )
        if small or not self.largest:
            tiled, rows = self.tiled_rows, self.rows
            message = later(
                "the tiling of {call} is for outter = {tiled:,}, not {rows:,}", call=call.name, tiled=tiled, rows=rows
            )
            require(tiled >= rows, message)
        message = later("the tiling of {call} has no room for the indexes that the call makes")
        require(self.src_index or self.index_offset, message)
        if small and not self.largest:
            message = later("the tiling of {call} is for the largest scores")
            require(t.topk_mrg_src1_mask_size_offset > t.inner_data_size, message)

    def run(self, core: Core, work: Local) -> None:
        """The chip sorts downwards only, so the smallest are the largest of the negated scores."""
        index, spare = self.src_index or work[self.index_offset].reinterpret_cast(int32), work[self.t.inner_data_size]
        if not self.src_index:
            create_vec_index(index, 0, self.inner)
            if self.indexes > self.inner:
                copy(index[GROUP], index, GROUP, self.rows - 1, CopyRepeatParams(1, 1, 4, 0))
        value_pitch, index_pitch = self.pitches
        for row in range(min(self.rows, 1) if self.small else self.rows):
            scores = self.src[row * self.inner]
            if not self.largest:
                muls(spare, scores, -1.0, self.indexes)
            sort32(work, scores if self.largest else spare, index.reinterpret_cast(uint32), self.indexes // GROUP)
            if self.small:
                self._pack_first_k(core, work)
            else:
                merge_all(work, spare, self.inner)
                split(self.dst_value[row * value_pitch], self.dst_index[row * index_pitch], work, self.k)
        if not self.largest:
            muls(self.dst_value, self.dst_value, -1.0, self.rows * value_pitch)

    def _pack_first_k(self, core: Core, work: Local) -> None:
        masks = work[self.t.topk_mrg_src1_mask_size_offset].reinterpret_cast(uint64)
        for bits, dst, lane in ((masks, self.dst_value, 0), (masks[BLOCK // 8], self.dst_index, 1)):
            record = RECORD // dst.dtype.size
            barrier(core, S, after=V)
            for word in range(record // 2):
                bits.set_value(word, first_records(self.k, record, lane) >> 64 * word & (2**64 - 1))
            barrier(core, V, after=S)
            pattern, each_row = (
                bits.reinterpret_cast(uint32 if record == 2 else uint16),
                GatherMaskParams(1, self.rows, 8, 0),
            )
            gather_mask(dst, work.reinterpret_cast(dst.dtype), pattern, False, 0, each_row)
