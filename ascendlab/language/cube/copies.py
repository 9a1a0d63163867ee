"""The forms of `data_copy` that serve the cube core, and filling its memories with a constant."""

from functools import cache
from typing import Any

import numpy as np

from ascendlab.language import atomics, catalog, numbers, operands
from ascendlab.language.cube import layouts, routes
from ascendlab.language.cube.params import InitConstValueParams, Nd2NzParams, Nz2NdParamsFull
from ascendlab.language.params import DataCopyParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine import dtypes, execute
from ascendlab.machine.core import Core, enter
from ascendlab.machine.hardware import BIAS, BLOCK, FIXBUF, FRACTAL, GM, L0A, L0B, L1, MTE1, MTE2, UB
from ascendlab.machine.intervals import round_up
from ascendlab.machine.isa import LOAD, MOVE, STORE, Instruction, Op
from ascendlab.machine.patterns import Axis, Matrix, Rows
from ascendlab.wording import later, tr

_ND_TO_NZ = Op("data_copy", LOAD, execute.load)
_NZ_TO_ND = Op("data_copy", STORE, execute.store)
_TO_TABLE = Op("data_copy", MOVE, execute.calculate, np.asarray, moves=True)
_FILL = Op("init_const_value", MOVE, execute.calculate, np.full, moves=True)
_TABLE_UNITS = {BIAS: 64, FIXBUF: 128}
_WIDE = dtypes.float16, dtypes.bfloat16, dtypes.int16, dtypes.uint16, dtypes.float32, dtypes.int32, dtypes.uint32


def nd_to_nz(core: Core, dst: Any, src: Any, params: Nd2NzParams) -> None:
    """Columns are padded with zeros to a whole block. Rows are not padded: what lies below the last stays as it was."""
    pipe = routes.pipe_for(core, "data_copy", dst, src, [(GM, L1), (GM, UB)])
    routes.check_type(core, "data_copy", [dtypes.int8, dtypes.uint8, *_WIDE], dst, src)
    number, rows, columns, *strides = routes.fields(
        core, "data_copy", params, Nd2NzParams, nd_num=4095, n_value=16384, d_value=65535, src_nd_matrix_stride=65535,
        src_d_value=65535, dst_nz_c0_stride=16384, dst_nz_n_stride=16384, dst_nz_matrix_stride=65535,
    )  # fmt: skip
    if not (number and rows and columns):
        return operands.note_empty(core, "data_copy", dst)
    source, target = _both_layouts(number, rows, columns, *strides, dst.dtype.size)
    advice = later(
        "in NZ a matrix is padded to whole fractals: {rows:,} x {columns:,} takes {pitch:,} x {width:,} elements, "
        "if dst_nz_c0_stride is {pitch:,}.",
        rows=rows, columns=columns, pitch=round_up(rows, 16), width=target.columns.length,
    )  # fmt: skip
    into = operands.local(core, "data_copy", dst, 0, target, advice=advice)
    if not into.legal_range and _overlaps_itself(target):
        core.report(
            "layout",
            tr("the rows of this ND to NZ copy land on one another"),
            tr(
                "for one matrix of {rows} rows, dst_nz_n_stride is 1 and dst_nz_c0_stride is {round_up}.",
                rows=rows,
                round_up=round_up(rows, 16),
            ),
            tr("The device does not check, and which of them stays is not defined."),
        )
    padding = (0, dst.dtype.numpy.type(0)) if target.columns.length > columns else ()
    out_of = operands.in_gm(core, "data_copy", src, 0, source, False)
    core.issue(Instruction(_ND_TO_NZ, pipe, core.site, into, (out_of,), padding))


@cache
def _both_layouts(
    number: int,
    rows: int,
    columns: int,
    src_apart: int,
    row_length: int,
    pitch: int,
    row_step: int,
    dst_apart: int,
    size: int,
) -> tuple[Matrix, Matrix]:
    """Several matrices are one tall one, with a loop more over its rows."""
    source = layouts.nd(number * rows, columns, row_length, size)
    if number > 1 and src_apart != rows * row_length:
        source = source._replace(rows=Axis.of(number * rows, src_apart * size, (rows, row_length * size)))
    target = layouts.nz(rows, round_up(columns, BLOCK // size), pitch, size)
    return source, target._replace(rows=Axis.of(number * rows, dst_apart * size, (rows, row_step * BLOCK)))


@cache
def _overlaps_itself(matrix: Matrix) -> bool:
    blocks = np.add.outer(matrix.rows.offsets(), matrix.columns.offsets()[:: BLOCK // matrix.size])
    return len(np.unique(blocks)) < blocks.size


def nz_to_nd(core: Core, dst: Any, src: Any, params: Nz2NdParamsFull) -> None:
    pipe, size = routes.pipe_for(core, "data_copy", dst, src, [(UB, GM)]), dst.dtype.size
    routes.check_type(core, "data_copy", _WIDE, dst, src)
    number, rows, columns, src_apart, pitch, row_length, dst_apart = routes.fields(
        core, "data_copy", params, Nz2NdParamsFull, nd_num=4095, n_value=8192, d_value=8192, src_nd_matrix_stride=512,
        src_n_stride=4096, dst_d_stride=65535, dst_nd_matrix_stride=65535,
    )  # fmt: skip
    if not (number and rows and columns):
        return operands.note_empty(core, "data_copy", dst)
    source = layouts.several(layouts.nz(rows, columns, pitch, size, 16), number, src_apart * 256 * size)
    target = layouts.several(layouts.nd(rows, columns, row_length, size), number, dst_apart * size)
    spans = (
        operands.in_gm(core, "data_copy", dst, 0, target, True),
        (operands.local(core, "data_copy", src, 0, source),),
    )
    core.issue(Instruction(_NZ_TO_ND, pipe, core.site, *spans, atomics.mode(core, dst.dtype)))


def between_locals(core: Core, dst: Any, src: Any, amount: Any) -> None:
    """From L1 to the bias table or the fixpipe buffer, whose lengths count 64 and 128 bytes. A half bias is widened."""
    pipe = routes.pipe_for(core, "data_copy", dst, src, [(L1, BIAS), (L1, FIXBUF)])
    space = routes.space_of(core, "data_copy", dst)
    unit, allowed = _TABLE_UNITS[space], [dtypes.uint64] if space == FIXBUF else [dtypes.float32, dtypes.int32]
    routes.check_type(
        core, "data_copy", allowed, dst, *([] if (src.dtype.name, dst.dtype.name) == ("float16", "float32") else [src])
    )
    if not isinstance(amount, DataCopyParams):
        nbytes = numbers.count_of(core, amount, "data_copy") * src.dtype.size
        amount = DataCopyParams(1, nbytes // unit)
        if nbytes % unit:
            message = tr(
                "this copy moves units of {unit} bytes, and is given {nbytes:,} bytes", unit=unit, nbytes=nbytes
            )
            core.report(
                "partial-block",
                message,
                tr("round the count up."),
                tr("The device would drop the rest without a word."),
            )
    number, length, src_gap, dst_gap = routes.fields(
        core, "data_copy", amount, DataCopyParams, block_count=4095, block_len=65535, src_stride=65535, dst_stride=65535
    )
    if not (number and length):
        return operands.note_empty(core, "data_copy", dst)
    count, spans = length * unit // src.dtype.size, []
    for tensor, gap, align in ((dst, dst_gap * unit, unit), (src, src_gap * BLOCK, BLOCK)):
        size = tensor.dtype.size
        rows = Rows(number, count * size, count * size + gap, size) if number > 1 else None
        spans.append(
            operands.local(
                core, "data_copy", tensor, count, rows, align, later("block_len counts {unit} bytes here.", unit=unit)
            )
        )
    core.issue(Instruction(_TO_TABLE, pipe, core.site, spans[0], (spans[1],)))


@catalog.cube("<T>(dst, const InitConstValueParams<T>& init_const_value_params)", cpp="InitConstValue Fill", once=True)
def init_const_value(dst: LocalTensor, init_const_value_params: InitConstValueParams) -> None:
    """Fill part of L1, L0A or L0B with one 16- or 32-bit value."""
    core, name, params = enter(), "init_const_value", init_const_value_params
    space = routes.space_of(core, name, dst)
    if space not in (L1, L0A, L0B):
        message = tr(
            "{name} fills L1, L0A or L0B, and is given a tensor in {spaces_name}",
            name=name,
            spaces_name=core.chip.spaces[space].name,
        )
        core.halt("bad-route", message, tr("in UB use duplicate. An mmad starts from zero by itself."))
    routes.check_type(core, name, _WIDE, dst)
    number, length, gap = routes.fields(
        core, name, params, InitConstValueParams, repeat_times=32767, block_num=32767, dst_gap=32767
    )
    unit, size = BLOCK if space == L1 else FRACTAL, dst.dtype.size
    if number and length:
        rows = Rows(number, length * unit, (length + gap) * unit, size) if number > 1 else None
        span = operands.local(
            core, name, dst, length * unit // size, rows, unit, later("block_num counts {unit} bytes here.", unit=unit)
        )
        value = numbers.scalar(core, params.init_value, dst.dtype, name)
        core.issue(Instruction(_FILL, MTE2 if space == L1 else MTE1, core.site, span, (), (span.count, value)))
