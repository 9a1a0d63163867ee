"""Pad and UnPad: bring the rows of a matrix in UB to whole blocks, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ascendlab.language import catalog, numbers
from ascendlab.language.adv.checked import Checked, forms
from ascendlab.language.adv.host import LARGEST_SCRATCH, TilingError, TmpSize, dimensions, is_half, up, whole
from ascendlab.language.adv.rows import MOST_REPEATS, Rows, pack_rows
from ascendlab.language.adv.tilings import declare
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.copies import data_copy
from ascendlab.language.basic.rearrange import create_vec_index, duplicate, gather
from ascendlab.language.params import Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import float16, float32, int16, int32, uint16, uint32
from ascendlab.machine.findings import WARNING
from ascendlab.machine.hardware import BLOCK
from ascendlab.wording import later, tr

_TYPES = (int16, uint16, float16, int32, uint32, float32)
_UNIT = 1024
"""Huawei's steps take scratch in two squares of 16 blocks at a time."""
_SCRATCH = "tmp_buffer1_block_num tmp_buffer1_row_num tmp_buffer2_offset width_tiling width_fractal width_fractal_tail"
UnPadTiling = declare("UnPadTiling", f"src_height src_width {_SCRATCH}")
PadTiling = declare(
    "PadTiling",
    f"""src_height src_width src_ori_width width_without_last_block blocks_per_row height_tiling height_fractal
    height_fractal_tail main_loop_offset tail_block_offset {_SCRATCH} width_fractal_tail_alingned brcb_tiling
    brcb_fractal brcb_fractal_tail max_repeat_times brcb_tiling_repeat_times brcb_tiling_repeat_times_tail
    brcb_fractal_tail_repeat_times brcb_fractal_tail_repeat_times_tail reserved""",
)


@dataclass
class UnPadParams(Params):
    """Columns on each side."""

    left_pad: int = 0
    right_pad: int = 0


@dataclass
class PadParams(UnPadParams, Params):
    pad_value: int = 0


def _matrix(shape: Sequence[int], type_size: int) -> list[int]:
    is_half(type_size)
    return [
        whole(later("each axis of a shape"), each, 1) for each in dimensions(later("a shape"), shape, "height width")
    ]


def _scratch_fields(stack_bytes: int, type_size: int) -> tuple[int, int, int, int]:
    if not (units := whole("stack_bytes", stack_bytes) // _UNIT):
        message = tr(
            "The scratch must have no bytes or at least {least:,}, and has {stack_bytes:,}.",
            least=_UNIT, stack_bytes=stack_bytes,
        )  # fmt: skip
        raise TilingError(message)
    return units, 16 * units, units * _UNIT // 2 // type_size, 16 * units


@catalog.host("(shape, type_size, max_value, min_value)", cpp="GetPadMaxMinTmpSize")
def pad_tmp_size(shape: Sequence[int], type_size: int) -> TmpSize:
    """`shape` is (height, width)."""
    height, width = _matrix(shape, type_size)
    return TmpSize(_UNIT, whole(LARGEST_SCRATCH, -(-height * width // 16) * _UNIT))


@catalog.host("(shape, origin_shape, stack_bytes, type_size, PadTiling& tiling)", cpp="PadTilingFunc", name="pad")
def pad_tiling(shape: Sequence[int], origin_shape: Sequence[int], stack_bytes: int, type_size: int) -> Any:
    """`shape` is (height, width) as stored, and `origin_shape` its real part. Rows of whole blocks need no scratch."""
    (height, width), (_, true_width) = _matrix(shape, type_size), _matrix(origin_shape, type_size)
    if true_width > width:
        message = tr(
            "The original width, {true_width:,}, is more than the stored one, {width:,}.",
            true_width=true_width, width=width,
        )  # fmt: skip
        raise TilingError(message)
    per_block, (passes, tail) = BLOCK // type_size, divmod(height, 255)
    fields = [height, width, true_width, width - per_block, width // per_block, 255, passes, tail, 255 * width]
    fields.append(passes * 255 * width + width - per_block)
    if stack_bytes:
        *scratch, piece = _scratch_fields(stack_bytes, type_size)
        pieces, rest = divmod(height * width, piece)
        fields += [*scratch, piece, *divmod(width, piece), up(width % piece, per_block), piece, pieces, rest, 254]
        fields += [*divmod(piece // 8, 254), *divmod(rest // 8, 254)]
    return PadTiling(*(each % 2**32 for each in fields))


@catalog.host(
    "(const platform_ascendc::PlatformAscendC& platform, shape, type_size, max_value, min_value)",
    cpp="GetUnPadMaxMinTmpSize",
)
def unpad_tmp_size(shape: Sequence[int], type_size: int) -> TmpSize:
    """On this chip it needs none."""
    _matrix(shape, type_size)
    return TmpSize(0, 0)


@catalog.host("(shape, stack_bytes, type_size, UnPadTiling& tiling)", cpp="UnPadTilingFunc", name="unpad")
def unpad_tiling(shape: Sequence[int], stack_bytes: int, type_size: int) -> Any:
    """`shape` is (height, width) with the padding."""
    height, width = _matrix(shape, type_size)
    if not stack_bytes:
        return UnPadTiling(height, width)
    *scratch, piece = _scratch_fields(stack_bytes, type_size)
    return UnPadTiling(height, width, *scratch, piece, -(-width // piece), width % piece or piece)


def _fill_columns(dst: LocalTensor, value: Any, rows: Rows, first: int, count: int) -> None:
    """The columns lie within one block."""
    per_block = BLOCK // dst.dtype.size
    mask, stride = [(1 << count) - 1 << first % per_block, 0], rows.pitch // per_block
    most = MOST_REPEATS if stride <= 255 else 1  # a longer row is more than a repeat stride can span
    for row, some in rows.passes(most) if count else ():
        block = dst[row * rows.pitch + first - first % per_block]
        duplicate(block, value, mask, some.height, 1, stride if most > 1 else 0)


def _gather_rows(
    call: Checked, dst: LocalTensor, src: LocalTensor, work: Any, rows: Rows, left: int, most: int
) -> None:
    """Move each row to the start of a block, and `left` columns on. Its neighbours get copies of its ends."""
    offsets, size = work.reinterpret_cast(int32), src.dtype.size
    for first, (n, _, _) in call.passes(Rows(rows.pitch, 1, 1), most):
        create_vec_index(offsets, first - left, n)
        v.maxs(offsets, offsets, 0, n)
        v.mins(offsets, offsets, rows.columns - 1, n)
        v.muls(offsets, offsets, size, n)
        for row in range(rows.height):
            gather(dst[row * rows.pitch + first], src, offsets.reinterpret_cast(uint32), row * rows.columns * size, n)


@catalog.library(*forms("T", "dst, src, params, TMP, PadTiling& tiling"))
def pad(
    dst: LocalTensor, src: LocalTensor, params: PadParams, tiling: Any, temp_buffer: LocalTensor | None = None
) -> None:
    """Widen each row to whole blocks with `pad_value`. If it is that already, fill columns after its real part."""
    with Checked("adv.pad", temp_buffer, dst) as call:
        call.types(_TYPES, dst, src)
        t, per_block = call.read(tiling, PadTiling), BLOCK // src.dtype.size
        left, right = vars(call.read(params, UnPadParams)).values()
        value = numbers.whole(call.core, getattr(params, "pad_value", None), later("the pad_value of PadParams"))
        call.filled(height := t.src_height, width := t.src_width)
        rows, spare = Rows(height, up(width, per_block), width), width - t.src_ori_width
        if width % per_block:
            hint = later(
                "they must bring it to the next whole block, so add {missing} in all.", missing=rows.pitch - width
            )
            message = later(
                "{call} cannot add {left:,} columns on the left and {right:,} on the right of a row of {width:,}",
                call=call.name, left=left, right=right, width=width,
            )  # fmt: skip
            call.require(left + width + right == rows.pitch, message, hint)
            message = later(
                "{call} needs a source of whole 32-byte blocks, not {height:,} x {width:,}",
                call=call.name, height=height, width=width,
            )  # fmt: skip
            hint = later(
                "make the number of rows a multiple of {per_block}, or pad on the way in with data_copy_pad.",
                per_block=per_block,
            )
            call.require(not height * width % per_block, message, hint, "misaligned")
            message = later("the tiling of {call} was made for no scratch")
            hint = later("rows that are not whole blocks need at least {least:,} bytes.", least=_UNIT)
            call.require(units := t.tmp_buffer1_block_num, message, hint, "bad-tiling")
            work = call.begin([(dst, rows.size)], [(src, height * width)], units * _UNIT // 4)
            _gather_rows(call, dst, src, work, rows, left, units * _UNIT // 4)
            _fill_columns(dst, value, rows, 0, left)
            _fill_columns(dst, value, rows, left + width, right)
        else:
            message = later(
                "{call} cannot add {left:,} columns on the left and {right:,} on the right "
                "of {real:,} real ones in {width:,}",
                call=call.name, left=left, right=right, real=t.src_ori_width, width=width,
            )  # fmt: skip
            hint = later("in a row of whole blocks, only the unused end of the last block can be filled.")
            call.require(not left and right <= spare <= per_block, message, hint)
            call.begin([(dst, rows.size)], [(src, rows.size)], 0, (dst, src))
            if dst.addr != src.addr:
                data_copy(dst, src, rows.size)
            _fill_columns(dst, value, rows, t.src_ori_width, right)


@catalog.library(*forms("T", "dst, src, params, TMP, UnPadTiling& tiling"), cpp="UnPad")
def unpad(
    dst: LocalTensor, src: LocalTensor, params: UnPadParams, tiling: Any, temp_buffer: LocalTensor | None = None
) -> None:
    """Drop the last `right_pad` columns of each row, and close the gaps."""
    with Checked("adv.unpad", temp_buffer, dst) as call:
        call.types(_TYPES, dst, src)
        t, p = call.read(tiling, UnPadTiling), call.read(params, UnPadParams)
        call.filled(t.src_height, width := t.src_width)
        message = later(
            "{call} cannot drop {right_pad:,} of a row's {width:,} columns",
            call=call.name, right_pad=p.right_pad, width=width,
        )  # fmt: skip
        call.require(p.right_pad < width, message, later("right_pad counts the columns that are padding."))
        rows = call.rows(src, t.src_height, width, width - p.right_pad)
        if p.left_pad:
            hint = tr("only columns on the right can be dropped.")
            ignored = tr("{name} ignores its left_pad of {left_pad}", name=call.name, left_pad=p.left_pad)
            call.core.report("bad-parameter", ignored, hint, severity=WARNING)
        call.begin([(dst, rows.height * rows.columns)], [(src, rows.size)], 0, (dst, src))
        pack_rows(dst, src, rows)
