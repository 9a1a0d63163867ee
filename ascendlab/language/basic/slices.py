"""The slice form of `data_copy`: from its `SliceInfo`s to one strided copy for each row."""

from itertools import product
from typing import Any, NamedTuple, NoReturn

from ascendlab.language import numbers
from ascendlab.language.params import SliceInfo
from ascendlab.language.views import LocalView, Tensor
from ascendlab.machine.core import Core
from ascendlab.machine.hardware import BLOCK

_MOST_DIMENSIONS, _MOST_ROWS = 8, 1536


class Slice(NamedTuple):
    """In elements. Each row has `pieces` pieces of `length`, which start `pitch` apart."""

    row_starts: list[int]
    pieces: int
    length: int
    pitch: int


def both_ends(core: Core, dst: Tensor, src: Tensor, dst_infos: Any, src_infos: Any, dims: Any = 1) -> list[Slice]:
    dims = numbers.whole(core, dims, "dim_value")
    if not 1 <= dims <= _MOST_DIMENSIONS:
        _refuse(core, f"a slice has 1 to {_MOST_DIMENSIONS} dimensions, not {dims:,}", "merge some dimensions.")
    for infos in (dst_infos, src_infos):
        if not isinstance(infos, list | tuple) or [type(each) for each in infos[:dims]] != [SliceInfo] * dims:
            message = f"dim_value is {dims}, so each end of the copy needs a list of {dims} SliceInfo"
            _refuse(core, message, "give one for each dimension, the innermost first.")
    if dst.dtype.bitwidth not in (8, 16, 32):
        core.report("bad-dtype", f"a slice copy cannot move {dst.dtype}", "reinterpret it as a type of 8 to 32 bits.")
    own_shape = bool(src_infos[0].shape_value)
    target = _slice(core, "destination", dst, dst_infos[:dims], own_shape)
    source = _slice(core, "source", src, src_infos[:dims], own_shape)
    given, taken = (f"{len(each.row_starts):,} x {each.pieces:,} x {each.length:,}" for each in (source, target))
    if given != taken:
        message = f"the source's slice is {given} (rows x pieces x elements), and the destination's is {taken}"
        _refuse(core, message, "give both ends one burst_len, and as many pieces and rows.")
    return [target, source]


def _refuse(core: Core, message: str, hint: str) -> NoReturn:
    core.halt("bad-parameter", message, hint, "The device does not check, and would copy other elements than these.")


def _slice(core: Core, end: str, tensor: Tensor, infos: list[SliceInfo], own_shape: bool) -> Slice:
    shape = getattr(tensor.get_shape_info(), "_shape", [])
    starts, step, per_block, rows = [], 1, BLOCK // tensor.dtype.size, 1
    for dim, info in enumerate(infos):
        first, last, gap, burst, size = (numbers.field(core, *each[::-1], 2**32 - 1) for each in vars(info).items())
        size, what = size if own_shape else sum(shape[dim : dim + 1]), f"dimension {dim} of the {end}"
        if not first <= last <= size and (size or first > last or dim + 1 < len(infos)):
            hint = "keep start_index <= end_index < shape_value, which is the dimension's whole length."
            _refuse(core, f"{what} is sliced from {first:,} to {last:,}, and its length is {size:,}", hint)
        if burst < 1 or (dim and burst != 1):
            hint = "it counts 32-byte blocks in the first dimension, and must be 1 in the others."
            _refuse(core, f"burst_len is {burst:,} in {what}", hint)
        length = 1 if dim else burst * per_block
        if (last - first + 1 + gap) % (length + gap):
            message = f"in {what}, {first:,} to {last:,} is no whole number of pieces of {length:,}, {gap:,} apart"
            _refuse(core, message, "end_index is the last piece's last element, and stride is the gap between two.")
        starts.append(range(first * step, (last + 1) * step, (length + gap) * step))
        step, rows = step * size, rows * (len(starts[-1]) if dim else 1)
    pieces, *outer = starts
    if isinstance(tensor, LocalView) and len(pieces) > 1 and pieces.step % per_block:
        message = f"the stride in UB is {tensor.dtype.amount(infos[0].stride)}, which is not whole 32-byte blocks"
        core.halt("misaligned", message, f"make it a multiple of {per_block}.", "The device would round it down.")
    if rows > _MOST_ROWS or len(pieces) > 4095:
        message = f"the slice has {rows:,} rows of {len(pieces):,} pieces, and the most is {_MOST_ROWS:,} of 4,095"
        _refuse(core, message, "copy it in several calls.")
    row_starts = [pieces.start + sum(place) for place in product(*reversed(outer))]
    return Slice(row_starts, len(pieces), int(infos[0].burst_len) * per_block, pieces.step)
