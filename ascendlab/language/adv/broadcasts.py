"""Broadcast: stretch a number, a row or a column over a matrix in UB."""

from collections.abc import Sequence
from math import prod

from ascendlab.language import catalog, numbers
from ascendlab.language.adv.checked import Checked, forms
from ascendlab.language.adv.host import TilingError, TmpSize, up, whole
from ascendlab.language.adv.rows import MOST_REPEATS, Rows, convert, pack_rows
from ascendlab.language.basic.masks import set_mask_count, set_mask_norm
from ascendlab.language.basic.rearrange import MOVABLE, brcb, copy, duplicate
from ascendlab.language.events import barrier
from ascendlab.language.params import BrcbRepeatParams, CopyRepeatParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import float16, int8, uint8
from ascendlab.machine.hardware import BLOCK, S, V
from ascendlab.wording import later, tr


def _stretched_axis(src: Sequence[int], dst: Sequence[int], type_size: int) -> int | None:
    """The axis along which a row or a column is repeated. A plain copy has none, nor has a single number."""
    if len(src) != len(dst) or len(dst) not in (1, 2):
        message = tr(
            "the shapes must both have one axis or both two, and are {src} and {dst}.", src=tuple(src), dst=tuple(dst)
        )
        raise TilingError(message)
    if not prod(dst) or any(own not in (1, wanted) for own, wanted in zip(src, dst)):
        raise TilingError(
            tr("{src} cannot be stretched to {dst}: only an axis of length 1 can grow.", src=tuple(src), dst=tuple(dst))
        )
    if prod(src) in (1, prod(dst)):
        return None
    if src[0] == 1 and dst[1] % (per_block := BLOCK // max(type_size, 2)):
        message = tr(
            "a row is repeated only if its length is a multiple of {per_block}, and it is {length:,}.",
            per_block=per_block, length=dst[1],
        )  # fmt: skip
        raise TilingError(message)
    return int(src[1] == 1)


def _copies_bytes(src: Sequence[int], dst: Sequence[int], type_size: int) -> int:
    """Bytes are moved as halves, in a copy of each operand."""
    return 2 * (up(prod(src), 16) + up(prod(dst), 16)) if type_size == 1 else 0


@catalog.host(
    "(const platform_ascendc::PlatformAscendC& platform, src_shape, dst_shape, type_size, reuse_source, max_value, "
    "min_value)",
    cpp="GetBroadCastMaxMinTmpSize",
)
def broadcast_tmp_size(
    src_shape: Sequence[int], dst_shape: Sequence[int], type_size: int, reuse_source: bool = False
) -> TmpSize:
    if type_size not in (1, 2, 4):
        raise TilingError(tr("type_size must be 1, 2 or 4, not {type_size!r}.", type_size=type_size))
    if not hasattr(src_shape, "__len__") or not hasattr(dst_shape, "__len__"):
        message = tr(
            "A shape is a sequence of lengths, and these are {src_shape!r} and {dst_shape!r}.",
            src_shape=src_shape, dst_shape=dst_shape,
        )  # fmt: skip
        raise TilingError(message)
    src, dst = ([whole(later("each axis of a shape"), each, 1) for each in shape] for shape in (src_shape, dst_shape))
    axis, copies, size = _stretched_axis(src, dst, type_size), _copies_bytes(src, dst, type_size), max(type_size, 2)
    if axis != 1:
        return TmpSize(*[copies + BLOCK if copies or axis == 0 else 0] * 2)
    row = up(dst[1] * size, BLOCK) if dst[1] * size % BLOCK else 0
    return TmpSize(copies + BLOCK // size * (BLOCK + row), copies + up(dst[0], 8) * BLOCK + dst[0] * row)


def _copy_rows(dst: LocalTensor, src: LocalTensor, rows: Rows, block_stride: int, row_stride: int) -> None:
    """The source's strides are in blocks, and one of 0 repeats it."""
    per_block = BLOCK // dst.dtype.size
    pitch = rows.pitch // per_block
    most = MOST_REPEATS if pitch <= 4095 else 1  # a longer row is more than a repeat stride can span
    set_mask_count()
    for first, some in rows.passes(most):
        strides = CopyRepeatParams(1, block_stride, pitch if most > 1 else 0, row_stride)
        copy(dst[first * rows.pitch], src[first * row_stride * per_block], rows.columns, some.height, strides)
    set_mask_norm()


def _stretch_column(
    call: Checked, dst: LocalTensor, src: LocalTensor, room: LocalTensor, rows: Rows, most: int
) -> None:
    """Each number fills a block, and then a row. Rows that are not whole blocks are built in `room`, and packed."""
    per_block = BLOCK // dst.dtype.size
    for first, some in call.passes(rows, most):
        for at, part in some.passes(254 * 8):
            brcb(room[at * per_block], src[first + at], -(-part.height // 8), BrcbRepeatParams(1, 8))
        if rows.columns == rows.pitch:
            _copy_rows(dst[first * rows.columns], room, some, 0, 1)
        else:
            _copy_rows(padded := room[some.height * per_block], room, some, 0, 1)
            pack_rows(dst[first * rows.columns], padded, some)


@catalog.library(
    *forms(
        "T, int32_t dim, int32_t axis, is_reuse_source",
        "dst, src, ascendlab::List<dim> dst_shape, ascendlab::List<dim> src_shape, TMP",
    ),
    cpp="Broadcast BroadCast",
)
def broadcast(
    dst: LocalTensor, src: LocalTensor, dst_shape: Sequence[int], src_shape: Sequence[int],
    temp_buffer: LocalTensor | None = None, axis: int | None = None, is_reuse_source: bool = False,
) -> None:  # fmt: skip
    """Repeat a number, a row of whole blocks (`axis` 0) or a column (`axis` 1). The rows of dst have no padding."""
    with Checked("adv.broadcast", temp_buffer, dst) as call:
        call.types((int8, uint8, *MOVABLE), dst, src)
        hint = later("give one or two lengths for each, the destination's first, as in (8, 16), (8, 1).")
        message = later("{call} takes two shapes")
        call.require(all(hasattr(each, "__len__") for each in (src_shape, dst_shape)), message, hint)
        given, wanted = (
            [numbers.count_of(call.core, n, later("a shape")) for n in each] for each in (src_shape, dst_shape)
        )
        size, count = src.dtype.size, prod(wanted)
        try:
            along, least = _stretched_axis(given, wanted, size), broadcast_tmp_size(given, wanted, size).min_value
        except TilingError as error:
            return call.require(
                False, later("in {call}, {fault}", call=call.name, fault=str(error).rstrip(".。")), hint
            )
        is_right = axis is None or (axis == along if along is not None else axis in (0, 1))
        message = later(
            "{call} cannot stretch {src} to {dst} along axis {axis}",
            call=call.name, src=tuple(given), dst=tuple(wanted), axis=axis,
        )  # fmt: skip
        call.require(is_right, message, later("name the axis of length 1."))
        copies, per_block = _copies_bytes(given, wanted, size), BLOCK // max(size, 2)
        groups = min((call.scratch.nbytes - copies) // (least - copies), -(-wanted[0] // per_block)) if along else 1
        work = call.begin([(dst, count)], [(src, prod(given))], (copies + max(groups, 1) * (least - copies)) // 4)
        x, y = src, dst
        if size == 1:
            x = work.reinterpret_cast(float16)
            y = x[up(prod(given), 16)]
            convert(x, src, prod(given))
        rows = Rows(wanted[0], up(wanted[-1], per_block), wanted[-1])
        if along == 1:
            _stretch_column(call, y, x, work[copies // 4].reinterpret_cast(x.dtype), rows, groups * per_block)
        elif along == 0 or count == prod(given):
            _copy_rows(y, x, rows if along == 0 else Rows(1, 0, count), 1, 0)
        else:
            barrier(call.core, S, after=V)
            duplicate(y, x.get_value(0), count)
        convert(dst, y, count)
