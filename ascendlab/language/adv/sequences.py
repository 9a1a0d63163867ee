"""Progressions and running sums. The steps and scratch sizes are Huawei's."""

from collections.abc import Sequence
from dataclasses import dataclass

from ascendlab.language import catalog, numbers, operands
from ascendlab.language.adv.checked import Checked, forms
from ascendlab.language.adv.host import TilingError, TmpSize, dimensions, is_half, up
from ascendlab.language.adv.rows import Rows
from ascendlab.language.adv.steps import as_type_of, convert
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.transposes import TransDataTo5HDParams, trans_data_to_5hd
from ascendlab.language.enums import CumSumAlgorithm
from ascendlab.language.events import barrier
from ascendlab.language.params import Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import float32, int16, int32
from ascendlab.machine.hardware import BLOCK, REPEAT, S, V
from ascendlab.wording import later, tr


@catalog.library("<T>(dst, Same_<T> first_value, Same_<T> diff_value, count)", cpp="Arange ArithProgression")
def arange(dst: LocalTensor, first_value: float, diff_value: float, count: int) -> None:
    """first_value + i * diff_value, up to the end of the last block. Each block or repeat is the one before plus a
    step, so rounding errors add up."""
    with Checked("adv.arange", None, dst) as call:
        call.types((*v.FLOATS, int16, int32), dst)
        core, block, width = call.core, BLOCK // dst.dtype.size, REPEAT // dst.dtype.size
        count, exact = numbers.count_of(core, count, call.name), float32.numpy.type if dst.dtype.is_float() else int
        first, diff = (exact(numbers.scalar(core, each, dst.dtype, call.name)) for each in (first_value, diff_value))
        if not count:
            return operands.note_empty(core, call.name, dst)
        written = up(count, block) if count > block else count
        call.begin([(dst, written)], [], 0)
        barrier(core, S, after=V)
        for place in range(min(count, block)):
            dst.set_value(place, first + diff * exact(place))
        barrier(core, V, after=S)
        for step, end in ((block, min(written, width)), (width, written)):
            for at in range(step, end, step):
                v.adds(dst[at], dst[at - step], diff * exact(step), min(step, end - at))


@catalog.host("(max_value, min_value)", cpp="GetArangeMaxMinTmpSize GetArithProgressionMaxMinTmpSize")
def arange_tmp_size() -> TmpSize:
    """It needs none."""
    return TmpSize(0, 0)


@dataclass
class CumSumConfig(Params):
    """These chips add line by line, whatever the `algorithm`."""

    _aggregate = True
    is_last_axis: bool = True
    is_reuse_source: bool = False
    output_last_row: bool = False
    algorithm: CumSumAlgorithm = CumSumAlgorithm.CUMSUM_ALGORITHM_LINEBYLINE


@dataclass
class CumSumInfo(Params):
    """`outter` rows of `inner` elements, which are whole blocks."""

    _aggregate = True
    outter: int = 0
    inner: int = 0


_DEFAULT = catalog.constant("defaultCumSumConfig", CumSumConfig(output_last_row=True))


@catalog.host("(shape, type_size, is_last_axis, reuse_source, max_value, min_value)", cpp="GetCumSumMaxMinTmpSize")
def cum_sum_tmp_size(shape: Sequence[int], type_size: int, is_last_axis: bool, reuse_source: bool = False) -> TmpSize:
    (outter, inner), half = dimensions("shape", shape, "outter inner"), is_half(type_size)
    if not inner or inner * type_size % BLOCK:
        raise TilingError(tr("A row must be whole 32-byte blocks, and is {nbytes:,} bytes.", nbytes=inner * type_size))
    if not is_last_axis:
        return TmpSize(*[4 * outter * inner if half else 0] * 2)
    return TmpSize(*((type_size + 4) * inner * rows for rows in (16, up(outter, 16))))


def _add_down(dst: LocalTensor, src: LocalTensor, room: LocalTensor | None, height: int, pitch: int) -> None:
    """Add each row to the next. Half is added as floats, in `room`."""
    if room and src.dtype is not float32:
        sums = src = convert(room, src, height * pitch)
    else:
        sums = dst if dst.addr == src.addr else convert(dst, src, pitch)
    for at in range(pitch, height * pitch, pitch):
        v.add(sums[at], sums[at - pitch], src[at], pitch)
    as_type_of(dst, sums, height * pitch)


def _add_along(dst: LocalTensor, src: LocalTensor, room: LocalTensor, rows: Rows) -> None:
    """Transpose sixteen rows at a time, add down, and transpose back."""
    tall, per_block = up(rows.height, 16), BLOCK // src.dtype.size
    turned, repeats = room.reinterpret_cast(src.dtype), rows.pitch // per_block
    back, moves = turned[tall * rows.pitch], repeats > 1  # a single repeat takes strides of 0
    blocks = [(column, part) for column in range(per_block) for part in range(0, 16, per_block)]
    for first in range(0, tall, 16):
        lines = [src[min(first + row, rows.height - 1) * rows.pitch] for row in range(16)]
        columns = [turned[column * tall + first + part] for column, part in blocks]
        trans_data_to_5hd(columns, lines, TransDataTo5HDParams(False, False, repeats, tall * moves, int(moves)))
    _add_down(turned, turned, back.reinterpret_cast(float32), rows.pitch, tall)
    for first in range(0, tall, 16):
        columns = [turned[column * tall + first + part] for column, part in sorted(blocks, key=lambda each: each[1])]
        lines = [back[(first + row + part) * rows.pitch] for row, part in blocks]
        trans_data_to_5hd(lines, columns, TransDataTo5HDParams(False, False, repeats, int(moves), tall * moves))
    convert(dst, back, rows.size)


@catalog.library(*forms("T, config", "dst, last_row, src, TMP, info"))
def cum_sum(
    dst: LocalTensor, last_row: LocalTensor | None, src: LocalTensor, info: CumSumInfo,
    temp_buffer: LocalTensor | None = None, config: CumSumConfig = _DEFAULT,
) -> None:  # fmt: skip
    """Running sums along each row, or down each column, added in float. `last_row` may receive the last row of dst."""
    with Checked("adv.cum_sum", temp_buffer, dst, last_row) as call:
        shape, options = call.read(info, CumSumInfo), call.read(config, CumSumConfig)
        last_row = last_row if options.output_last_row else None
        call.types(v.FLOATS, dst, src, *filter(None, [last_row]))
        message = later("{call} is given an empty shape")
        call.require(shape.outter and shape.inner, message, later("skip an empty tile."))
        rows = call.rows(src, shape.outter, shape.inner, shape.inner)
        least, most = cum_sum_tmp_size(rows[:2], src.dtype.size, options.is_last_axis)
        groups = max(min(call.scratch.nbytes, most) // least, 1) if least else 0
        room = call.begin(
            [(dst, rows.size), (last_row, rows.pitch)], [(src, rows.size)], groups * least // 4, (dst, src)
        )
        if options.is_last_axis:
            for first, some in call.passes(rows, 16 * groups):
                _add_along(dst[first * rows.pitch], src[first * rows.pitch], room, some)
        else:
            _add_down(dst, src, room, rows.height, rows.pitch)
        if last_row:
            convert(last_row, dst[rows.size - rows.pitch], rows.pitch)
