"""Transposes of any size, all from `trans_data_to_5hd`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from ascendlab.language import catalog, numbers, operands
from ascendlab.language.adv import transpose_tiling as host
from ascendlab.language.adv.checked import Checked
from ascendlab.language.adv.recipes import TEMP
from ascendlab.language.adv.rows import MOST_REPEATS
from ascendlab.language.basic.copies import data_copy
from ascendlab.language.basic.transposes import TYPES, TransDataTo5HDParams, square, trans_data_to_5hd
from ascendlab.language.enums import TransposeType
from ascendlab.language.params import Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import float16, int16, uint16
from ascendlab.machine.hardware import BLOCK
from ascendlab.machine.intervals import round_up
from ascendlab.wording import later

Local = LocalTensor
Views = Sequence[LocalTensor]


def rows_of(tensor: Local, pitch: int, count: int = 16) -> list[Local]:
    return [tensor[row * pitch] for row in range(count)]


def turn(dst: Views, src: Views, repeats: int = 1, dst_step: int = 0, src_step: int = 0) -> None:
    """Transpose a square of 16 rows, again and again, so many elements further on. With elements of four bytes, either
    side may have 8 rows. A row of bytes is half a block."""
    size, dst_high, src_high = src[0].dtype.size, bool(dst[0].addr % BLOCK), bool(src[0].addr % BLOCK)
    lists = [(dst, src)]
    if size == 1:
        lists = [([row[-16 * dst_high] for row in dst], [row[-16 * src_high] for row in src])]
    elif size == 4:  # an instruction takes 8 columns, and writes each as two blocks
        sixteen, blocks = [*src, *src][:16], [row[at] for row in dst for at in (0, len(src) - 8)]
        lists = [(blocks[2 * first :][:16], [row[first] for row in sixteen]) for first in range(0, len(dst), 8)]
    for (targets, sources), done in product(lists, range(0, repeats, MOST_REPEATS)):
        some = min(repeats - done, MOST_REPEATS)
        strides = [step * size // BLOCK if some > 1 else 0 for step in (dst_step, src_step)]
        params = TransDataTo5HDParams(dst_high, src_high, some, *strides)
        trans_data_to_5hd([row[done * dst_step] for row in targets], [row[done * src_step] for row in sources], params)


@dataclass
class TransposeParamsExt(Params):
    n_size: int = 0
    c_size: int = 0
    h_size: int = 0
    w_size: int = 0
    transpose_type: TransposeType = TransposeType.TRANSPOSE_ND2ND_B16


@catalog.vector("<T>(dst, src)", "<T>(dst, src, Local_<uint8_t> shared_tmp_buffer, params)", name="transpose")
def basic_transpose(
    dst: LocalTensor, src: LocalTensor, shared_tmp_buffer: LocalTensor | None = None,
    params: TransposeParamsExt | None = None,
) -> None:  # fmt: skip
    """Transpose 16 by 16 elements of two bytes, or with `params` change NCHW to NHWC or back. An image is whole blocks.
    The scratch is 512 × (C + 2) bytes to NHWC and 512 × (2C + 1) back, and twice that for 8-bit types."""
    with Checked("transpose", shared_tmp_buffer, dst) as call:
        if params is None and shared_tmp_buffer is None:
            call.types((float16, int16, uint16), dst, src)
            return square(call.core, dst, src)
        p = call.read(params, TransposeParamsExt)
        kind = numbers.member(call.core, p.transpose_type, TransposeType)
        if kind in (TransposeType.TRANSPOSE_NCHW2NHWC, TransposeType.TRANSPOSE_NHWC2NCHW):
            to_last = kind == TransposeType.TRANSPOSE_NCHW2NHWC
            return _move_channels(call, dst, src, p.n_size, p.c_size, p.h_size * p.w_size, to_last)
        message = later(
            "{call} does nothing for {name} of {h_size} by {w_size}",
            call=call.name, name=kind.name, h_size=p.h_size, w_size=p.w_size,
        )  # fmt: skip
        hint = later(
            "TRANSPOSE_ND2ND_B16 is for 16 by 16. For a larger matrix use adv.transpose, which takes a tiling."
        )
        call.require((kind, p.h_size, p.w_size) == (TransposeType.TRANSPOSE_ND2ND_B16, 16, 16), message, hint)
        call.types((uint16,), dst, src)
        square(call.core, dst, src)


def _move_channels(call: Checked, dst: Local, src: Local, n: int, c: int, image: int, to_last: bool) -> None:
    """Sixteen blocks of pixels at a time become columns of the scratch. Each element is then a row, which can be put
    anywhere, and a second transpose undoes the first."""
    call.types(TYPES, dst, src)
    block, count = BLOCK // src.dtype.size, n * c * image
    piece, pitch = min(block, 16), max(block, 16)
    if not count:
        return operands.note_empty(call.core, call.name, dst)
    hint = later("H × W must fill whole 32-byte blocks, and neither it nor C may exceed 4,095.")
    message = later("{call} is given {c:,} channels of {amount}", call=call.name, c=c, amount=src.dtype.amount(image))
    call.require(not image % block and (c == 1 or max(c, image) < 4096), message, hint)
    squares = 0 if c == 1 else c + 2 if to_last else 2 * c + 1
    work = call.begin([(dst, count)], [(src, count)], squares * pitch * BLOCK // 4)
    if c == 1:
        return data_copy(dst, src, count)
    work, blocks = work.reinterpret_cast(src.dtype), list(product(range(0, count, c * image), range(0, image, block)))
    for first in range(0, len(blocks), 16):
        call.record.passes += 1
        lanes = [blocks[min(first + lane, len(blocks) - 1)] for lane in range(16)]  # spare lanes repeat the last
        # For each format: where the lanes start, their step, and the pitch and the step of their rows in the scratch.
        nchw = [batch + pixel for batch, pixel in lanes], image, c * pitch, pitch
        nhwc = [batch + pixel * c for batch, pixel in lanes], block, pitch, block * pitch
        starts, step, apart, work_step = nchw if to_last else nhwc
        for part in range(0, block, piece):
            turn(rows_of(work[part * apart], apart, piece), [src[at + part] for at in starts], c, work_step, step)
        starts, step, apart, work_step = nhwc if to_last else nchw
        for part in range(0, block, piece):
            turn([dst[at + part] for at in starts], rows_of(work[part * apart], apart, piece), c, step, work_step)


_JOINS = host.JOIN_TO_ND, host.JOIN_TO_NZ
_TILED = "<T>(dst, src, {}transpose_type, const ConfusionTransposeTiling& tiling)"


@catalog.library(_TILED.format(""), _TILED.format(f"{TEMP}, "), cpp="Transpose ConfusionTranspose")
def transpose(
    dst: LocalTensor,
    src: LocalTensor,
    transpose_type: TransposeType,
    tiling: Any,
    temp_buffer: LocalTensor | None = None,
) -> None:
    """`TRANSPOSE_ND2ND_ONLY` transposes a matrix whose sides are multiples of 16. The six types before it take an NZ
    source, and swap its heads with its rows, split its rows into heads, or join them."""
    with Checked("adv.transpose", temp_buffer, dst) as call:
        kind = numbers.member(call.core, transpose_type, TransposeType)
        call.types(TYPES[2:], dst, src)
        message = later("{call} has no {name}", call=call.name, name=kind.name)
        call.require(kind in host.KINDS, message, later("it takes the types 1 to 7 of TransposeType."))
        values, size = tuple(vars(call.read(tiling, host.ConfusionTransposeTiling)).values()), src.dtype.size
        shape, nbytes = host.arguments_of(values, size, kind)
        message = later(
            "the tiling of {call} is not one for {name} of {dtype}", call=call.name, name=kind.name, dtype=src.dtype
        )
        call.require(
            shape, message, later("give the host this type of transpose, and the element's size."), "bad-tiling"
        )
        if kind == host.PLAIN:
            h, w = shape
            call.begin([(dst, h * w)], [(src, h * w)], 0, *[(dst, src)] * (h * w * size == 512))
            for top in range(0, h, 16):
                turn(rows_of(dst[top], h), rows_of(src[top * w], w), w // 16, 16 * h, 16)
            return
        b, n, s, d = shape
        heads, joined = s * n * round_up(d, 16), s * round_up(n * d, 16)
        written, read = joined if kind in _JOINS else heads, heads if kind in _JOINS else joined
        nbytes = min(nbytes, host.transpose_tmp_size(shape, size, kind).max_value)
        work = call.begin([(dst, b * written)], [(src, b * read)], nbytes // 4).reinterpret_cast(src.dtype)
        for batch in range(b):
            call.record.passes += 1
            if kind in (host.SWAP_TO_ND, host.SWAP_TO_NZ):
                _swap_heads(dst[batch * written], src[batch * read], work, shape, kind, nbytes // size // 16)
            else:
                _regroup(dst[batch * written], src[batch * read], work, shape, kind)


def _swap_heads(dst: Local, src: Local, work: Local, shape: Sequence[int], kind: TransposeType, per_pass: int) -> None:
    """A strip of 16 columns goes through the scratch, `per_pass` rows at a time, and its rows land far apart."""
    _, n, s, d = shape
    for head, column, top in product(range(n), range(0, d, 16), range(0, s, per_pass)):
        squares = min(per_pass, s - top) // 16
        target = dst[top * n * d + (head * d + column if kind == host.SWAP_TO_ND else column * n + 16 * head)]
        turn(rows_of(work, per_pass), rows_of(src[(head * d + column) * s + 16 * top], 16), squares, 16, 256)
        turn(rows_of(target, n * d), rows_of(work, per_pass), squares, 16 * n * d, 16)


def _regroup(dst: Local, src: Local, work: Local, shape: Sequence[int], kind: TransposeType) -> None:
    """Split rows into padded heads, or join them. The columns of each square of dst are collected as rows of the
    scratch, and a second square there takes the columns that are not wanted."""
    _, n, s, d = shape
    head = round_up(d, 16)
    origins = {each * head + column: each * d + column for each in range(n) for column in range(d)}
    width = round_up(n * d, 16) if kind in _JOINS else head  # of one matrix of dst
    if kind in _JOINS:
        origins = {joined: split for split, joined in origins.items()}
    for strip in range(max(origins) // 16 + 1):
        places = {origins[16 * strip + place]: place for place in range(16) if 16 * strip + place in origins}
        matrix, column = divmod(16 * strip, width)
        for top in range(0, s, 16):
            for first in sorted({origin - origin % 16 for origin in places}):
                rows = [work[16 * places.get(first + each, 16 + each)] for each in range(16)]
                turn(rows, rows_of(src[first * s + 16 * top], 16))
            if kind in (host.SPLIT_TO_ND, host.JOIN_TO_ND):
                turn(rows_of(dst[(matrix * s + top) * width + column], width), rows_of(work, 16))
            else:
                turn(rows_of(dst[16 * (strip * s + top)], 16), rows_of(work, 16))
