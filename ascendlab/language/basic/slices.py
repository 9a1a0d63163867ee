"""The slice form of `data_copy`: from its `SliceInfo`s to one strided copy for each row."""

from itertools import product
from typing import Any, NamedTuple, NoReturn

from ascendlab.language import numbers
from ascendlab.language.params import SliceInfo
from ascendlab.language.views import LocalView, Tensor
from ascendlab.machine.core import Core
from ascendlab.machine.hardware import BLOCK
from ascendlab.wording import Text, later, tr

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
        _refuse(
            core,
            tr(
                "a slice has 1 to {most_dimensions} dimensions, not {dims:,}",
                most_dimensions=_MOST_DIMENSIONS,
                dims=dims,
            ),
            tr("merge some dimensions."),
        )
    for infos in (dst_infos, src_infos):
        if not isinstance(infos, list | tuple) or [type(each) for each in infos[:dims]] != [SliceInfo] * dims:
            message = tr("dim_value is {dims}, so each end of the copy needs a list of {dims} SliceInfo", dims=dims)
            _refuse(core, message, tr("give one for each dimension, the innermost first."))
    if dst.dtype.bitwidth not in (8, 16, 32):
        core.report(
            "bad-dtype",
            tr("a slice copy cannot move {dtype}", dtype=dst.dtype),
            tr("reinterpret it as a type of 8 to 32 bits."),
        )
    own_shape = bool(src_infos[0].shape_value)
    target = _slice(core, later("destination"), dst, dst_infos[:dims], own_shape)
    source = _slice(core, later("source"), src, src_infos[:dims], own_shape)
    given, taken = (f"{len(each.row_starts):,} x {each.pieces:,} x {each.length:,}" for each in (source, target))
    if given != taken:
        message = tr(
            "the source's slice is {given} (rows x pieces x elements), and the destination's is {taken}",
            given=given,
            taken=taken,
        )
        _refuse(core, message, tr("give both ends one burst_len, and as many pieces and rows."))
    return [target, source]


def _refuse(core: Core, message: str, hint: str) -> NoReturn:
    core.halt(
        "bad-parameter", message, hint, tr("The device does not check, and would copy other elements than these.")
    )


def _slice(core: Core, end: Text, tensor: Tensor, infos: list[SliceInfo], own_shape: bool) -> Slice:
    shape = getattr(tensor.get_shape_info(), "_shape", [])
    starts, step, per_block, rows = [], 1, BLOCK // tensor.dtype.size, 1
    for dim, info in enumerate(infos):
        first, last, gap, burst, size = (numbers.field(core, *each[::-1], 2**32 - 1) for each in vars(info).items())
        size, what = (
            size if own_shape else sum(shape[dim : dim + 1]),
            later("dimension {dim} of the {end}", dim=dim, end=end),
        )
        if not first <= last <= size and (size or first > last or dim + 1 < len(infos)):
            hint = tr("keep start_index <= end_index < shape_value, which is the dimension's whole length.")
            _refuse(
                core,
                tr(
                    "{what} is sliced from {first:,} to {last:,}, and its length is {size:,}",
                    what=what,
                    first=first,
                    last=last,
                    size=size,
                ),
                hint,
            )
        if burst < 1 or (dim and burst != 1):
            hint = tr("it counts 32-byte blocks in the first dimension, and must be 1 in the others.")
            _refuse(core, tr("burst_len is {burst:,} in {what}", burst=burst, what=what), hint)
        length = 1 if dim else burst * per_block
        if (last - first + 1 + gap) % (length + gap):
            message = tr(
                "in {what}, {first:,} to {last:,} is no whole number of pieces of {length:,}, {gap:,} apart",
                what=what,
                first=first,
                last=last,
                length=length,
                gap=gap,
            )
            _refuse(core, message, tr("end_index is the last piece's last element, and stride is the gap between two."))
        starts.append(range(first * step, (last + 1) * step, (length + gap) * step))
        step, rows = step * size, rows * (len(starts[-1]) if dim else 1)
    pieces, *outer = starts
    if isinstance(tensor, LocalView) and len(pieces) > 1 and pieces.step % per_block:
        message = tr(
            "the stride in UB is {amount}, which is not whole 32-byte blocks",
            amount=tensor.dtype.amount(infos[0].stride),
        )
        core.halt(
            "misaligned",
            message,
            tr("make it a multiple of {per_block}.", per_block=per_block),
            tr("The device would round it down."),
        )
    if rows > _MOST_ROWS or len(pieces) > 4095:
        message = tr(
            "the slice has {rows:,} rows of {count:,} pieces, and the most is {most_rows:,} of 4,095",
            rows=rows,
            count=len(pieces),
            most_rows=_MOST_ROWS,
        )
        _refuse(core, message, tr("copy it in several calls."))
    row_starts = [pieces.start + sum(place) for place in product(*reversed(outer))]
    return Slice(row_starts, len(pieces), int(infos[0].burst_len) * per_block, pieces.step)
