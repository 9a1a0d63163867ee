"""Loads into L0A and L0B. They move whole fractals, and a transposing one is the same move with other strides."""

from dataclasses import replace
from typing import Any

import numpy as np

from ascendlab.language import catalog, operands
from ascendlab.language.cube import layouts, routes
from ascendlab.language.cube.params import (
    IsResetLoad3dConfig,
    LoadData2DParams,
    LoadData2DParamsV2,
    LoadData2dTransposeParams,
    LoadData3DParamsV2,
    LoadData3DParamsV2Pro,
)
from ascendlab.language.decoding import decoded_once
from ascendlab.language.tensors import GlobalTensor, LocalTensor
from ascendlab.machine import dtypes, execute, patterns
from ascendlab.machine.core import Core, enter
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.hardware import BLOCK, FRACTAL, GM, L0A, L0B, L1, MTE1
from ascendlab.machine.intervals import round_up
from ascendlab.machine.isa import LOAD, MOVE, Instruction, Op
from ascendlab.machine.patterns import Axis, Matrix, Pattern, Pieces, Rows
from ascendlab.wording import later, tr

_NAMES = "load_data", "load_data_with_transpose"
_MOVES = {name: Op(name, MOVE, execute.calculate, np.asarray, moves=True) for name in _NAMES}
_FROM_GM = Op("load_data", LOAD, execute.load)
_FROM_L1 = [(L1, L0A), (L1, L0B)]
_16_BIT = [dtypes.float16, dtypes.bfloat16, dtypes.int16, dtypes.uint16]
_32_BIT = [dtypes.float32, dtypes.int32, dtypes.uint32]
_TYPES = [dtypes.int8, dtypes.uint8, *_16_BIT, *_32_BIT]
_PACKED = {
    "ext_config": (16, "k_extension m_extension k_start_pt m_start_pt"),
    "filter_config": (8, "stride_w stride_h filter_w filter_h dilation_filter_w dilation_filter_h"),
}
_WHOLE = later("a load moves whole 512-byte fractals, so round both sizes of the matrix up, and check the strides.")


def _move(core: Core, name: str, pipe: int, dst: Any, src: Any, target: Pattern, source: Pattern) -> None:
    align = BLOCK if routes.space_of(core, name, dst) == L1 else FRACTAL
    into = operands.local(core, name, dst, 0, target, align, _WHOLE)
    if type(src) is GlobalTensor:
        op, out_of = _FROM_GM, operands.in_gm(core, name, src, 0, source, False)
    else:
        op, out_of = _MOVES[name], operands.local(core, name, src, 0, source, advice=_WHOLE)
    core.issue(Instruction(op, pipe, core.site, into, (out_of,)))


def move_tile(dst: LocalTensor, src: LocalTensor, target: Matrix, source: Matrix) -> None:
    """A library's load from L1 to L0. One form serves every type and transposition, for which a kernel needs three."""
    _move(enter(), "load_data", MTE1, dst, src, target, source)


@catalog.cube(
    *(
        f"<T>(Local_<T> dst, {src}_<T> src, const LoadData2DParams{version}& params)"
        for src in ("Local", "Global")
        for version in ("", "V2")
    ),
    "<T, config, U>(Local_<T> dst, Local_<T> src, const LoadData3DParamsV2<U>& params)",
    "<T>(Local_<T> dst, Local_<T> src, const LoadData3DParamsV2Pro& params)",
)
def load_data(
    dst: LocalTensor,
    src: LocalTensor | GlobalTensor,
    params: LoadData2DParams | LoadData3DParamsV2 | LoadData3DParamsV2Pro,
    config: IsResetLoad3dConfig | None = None,
) -> None:
    """Move fractals from L1 or GM: one by one with `LoadData2DParams`, or as a tile with `LoadData3DParamsV2`."""
    core = enter()
    if isinstance(params, LoadData3DParamsV2Pro):
        params, config = _unpacked(params), IsResetLoad3dConfig(is_set_f_matrix=False)
    if config and not config.is_set_f_matrix and isinstance(params, LoadData3DParamsV2):
        if not (shape := core.registers.cube.get("FMATRIX_RIGHT" if params.f_matrix_ctrl else "FMATRIX_LEFT")):
            core.halt(
                "bad-parameter",
                tr("this load takes its source's shape from a register that is not set"),
                tr("call set_fmatrix first."),
            )
        params = replace(params, **shape)
    elif isinstance(params, LoadData3DParamsV2) and type(params.pad_list) is not tuple:
        params = replace(params, pad_list=tuple(params.pad_list))
    (_load if type(src) is GlobalTensor else _load_once)(dst, src, params)


def _unpacked(packed: LoadData3DParamsV2Pro) -> LoadData3DParamsV2:
    fields = dict(vars(packed))
    for word, (bits, names) in _PACKED.items():
        value = int(fields.pop(word))
        fields |= {name: (value >> place * bits) % (1 << bits) for place, name in enumerate(names.split())}
    return LoadData3DParamsV2(**fields)


def _load(dst: LocalTensor, src: Any, params: Any) -> None:
    core, name = enter(), "load_data"
    if isinstance(params, LoadData2DParamsV2):
        raise NotModelledError(
            tr("LoadData2DParamsV2 is not modelled: it is for other chips, so use LoadData2DParams.")
        )
    if isinstance(params, LoadData3DParamsV2):
        return _load_tile(core, dst, src, params)
    pipe = routes.pipe_for(core, name, dst, src, [*_FROM_L1, (GM, L1), (GM, L0A), (GM, L0B)])
    routes.check_type(core, name, _TYPES, dst, src)
    first, repeats, stride, gap = routes.fields(
        core, name, params, LoadData2DParams, start_index=65535, repeat_times=255, src_stride=65535, dst_gap=65535
    )
    size = dst.dtype.size
    if params.if_transpose and (size != 2 or type(src) is GlobalTensor):
        message = tr("if_transpose works only on 16-bit data from L1, not on {dtype}", dtype=dst.dtype)
        if size == 2:
            message = tr("if_transpose works only on 16-bit data from L1, not on data from GM")
        core.halt("bad-parameter", message, tr("from L1, load_data_with_transpose takes 8- and 32-bit types too."))
    if not repeats:
        return operands.note_empty(core, name, dst)
    per_fractal, target = FRACTAL // size, Rows(repeats, FRACTAL, (1 + gap) * FRACTAL, size)
    if params.addr_mode and type(src) is GlobalTensor:  # the source steps backwards
        one = Rows(1, FRACTAL, FRACTAL, size)
        for repeat in range(repeats):
            ends = dst[repeat * (1 + gap) * per_fractal], src[(first - repeat * stride) * per_fractal]
            _move(core, name, pipe, *ends, one, one)
        return None
    flipped = Matrix(Axis.of(repeats * 16, target.pitch, (16, size)), Axis.of(16, BLOCK), size)
    source = Rows(repeats, FRACTAL, stride * FRACTAL, size)
    _move(core, name, pipe, dst, src[first * per_fractal], flipped if params.if_transpose else target, source)


_load_once = decoded_once(_load)


def _load_tile(core: Core, dst: LocalTensor, src: LocalTensor, params: LoadData3DParamsV2) -> None:
    """On its way to L0B a tile is always transposed, so the source there is stored as [K, N]."""
    name = "load_data"
    pipe = routes.pipe_for(core, name, dst, src, _FROM_L1)
    height, width, channels, columns, rows, first_column, first_row = routes.fields(
        core, name, params, LoadData3DParamsV2, l1_h=32767, l1_w=32767, channel_size=65535, k_extension=65535,
        m_extension=65535, k_start_pt=65535, m_start_pt=65535,
    )  # fmt: skip
    if any(params.pad_list) or max(params.stride_w, params.stride_h, params.filter_w, params.filter_h) > 1:
        raise NotModelledError(
            tr("Convolution is not modelled: give load_data a 1 x 1 filter, strides of 1 and no padding.")
        )
    to_b = routes.space_of(core, name, dst) == L0B
    routes.check_type(core, name, _16_BIT + _32_BIT if to_b or params.en_transpose else _TYPES, dst, src)
    size, pitch = dst.dtype.size, height * width
    if not (rows and columns and pitch and channels):
        return operands.note_empty(core, name, dst)
    block = BLOCK // size
    if first_column % block or (columns % block and first_column + columns < channels):
        message = tr(
            "k_start_pt is {first_column} and k_extension {columns}, and both must be multiples of {block}",
            first_column=first_column,
            columns=columns,
            block=block,
        )
        core.report("bad-parameter", message, tr("only a tile that reaches the last column may end inside a fractal."))
    if first_row + rows > round_up(pitch, 16) or first_column + columns > round_up(channels, 16):
        last_row, last_column = first_row + rows - 1, first_column + columns - 1
        message = tr(
            "load_data asks for rows {first_row} to {last_row} and columns {first_column} to {last_column} of a "
            "matrix of {pitch} x {channels}",
            first_row=first_row,
            last_row=last_row,
            first_column=first_column,
            last_column=last_column,
            pitch=pitch,
            channels=channels,
        )
        core.report(
            "bad-parameter", message, tr("l1_h * l1_w is the pitch of the matrix in L1, and channel_size its columns.")
        )
    rows = max(min(rows, pitch - first_row), 1)
    columns = max(round_up(min(columns, channels - first_column), block), block)
    if to_b:
        target = layouts.zn(rows, columns, size)._replace(
            rows=Axis.of(rows, round_up(params.k_extension, 16) * BLOCK, (block, size))
        )
    elif params.en_transpose:
        target = layouts.zz(columns, rows, size, round_up(params.m_extension, 16)).transposed
    else:
        target = layouts.zz(rows, columns, size, params.k_extension)
    start = src[first_column // block * block * pitch + first_row * block]
    source: Pattern = layouts.nz(rows, columns, pitch, size)
    if boundary := core.registers.vector.load_boundary:
        if src.place.addr >= boundary:
            message = tr(
                "this load's source starts at byte {start:,} of L1, outside the boundary of {boundary:,}",
                start=src.place.addr,
                boundary=boundary,
            )
            core.halt("bad-parameter", message, tr("call set_load_data_boundary(0) before a load from there."))
        start, source = _wrapped(start, source, boundary)
    _move(core, name, pipe, dst, start, target, source)


def _wrapped(start: LocalTensor, tile: Pattern, boundary: int) -> tuple[LocalTensor, Pattern]:
    """Where a tile's blocks are read, when those past the boundary come from the start of L1."""
    here = start.place.addr
    blocks = here + patterns.offsets(tile)[:: BLOCK // tile.size]
    if blocks.max() < boundary:
        return start, tile
    blocks %= boundary
    lowest = int(blocks.min())
    return start[(lowest - here) // tile.size], Pieces(tuple((blocks - lowest).tolist()), BLOCK, tile.size)


@catalog.cube("<T>(dst, src, params)", once=True)
def load_data_with_transpose(dst: LocalTensor, src: LocalTensor, params: LoadData2dTransposeParams) -> None:
    """Transpose squares on the way from L1. A square is one fractal of a 16-bit type, and two of the others."""
    core, name = enter(), "load_data_with_transpose"
    pipe = routes.pipe_for(core, name, dst, src, _FROM_L1)
    routes.check_type(core, name, _TYPES, dst, src)
    first, repeats, stride, gap, inner_gap = routes.fields(
        core, name, params, LoadData2dTransposeParams, start_index=65535, repeat_times=255, src_stride=65535,
        dst_gap=65535, dst_frac_gap=65535,
    )  # fmt: skip
    size = dst.dtype.size
    side = max(16, BLOCK // size)
    if repeats:
        source, target = _square(size, FRACTAL), _square(size, (1 + inner_gap) * FRACTAL).transposed
        source = source._replace(rows=Axis.of(repeats * side, stride * side * side * size, *source.rows.loops))
        target = target._replace(rows=Axis.of(repeats * side, (1 + gap) * FRACTAL, *target.rows.loops))
        _move(core, name, pipe, dst, src[first * side * side], target, source)


def _square(size: int, apart: int) -> Matrix:
    """The fractals of a square lie one above the other for 8 bits, and side by side for 32."""
    side = max(16, BLOCK // size)
    return Matrix(Axis.of(side, apart, (16, BLOCK)), Axis.of(side, apart, (BLOCK // size, size)), size)
