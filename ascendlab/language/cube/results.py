"""Fixpipe: a result leaves L0C for GM or L1, and on the way may pass a ReLU, be narrowed and be laid out as ND."""

from functools import cache, partial
from typing import Any

import numpy as np

from ascendlab.language import atomics, catalog, numbers, operands
from ascendlab.language.cube import layouts, routes
from ascendlab.language.cube.multiply import unit_flag
from ascendlab.language.cube.params import DataCopyCO12DstParams, FixpipeConfig, FixpipeParamsV220
from ascendlab.language.enums import CO2Layout, QuantModes
from ascendlab.language.tensors import GlobalTensor, LocalTensor
from ascendlab.machine import execute
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import Array, DataType, bfloat16, float16, float32, int8, int32, uint8, uint64
from ascendlab.machine.hardware import BLOCK, FIX, FIXBUF, GM, L0C, L1
from ascendlab.machine.isa import MOVE, STORE, Instruction, Op, Span
from ascendlab.machine.patterns import Axis, Matrix
from ascendlab.wording import either, later, tr

MODES = {
    QuantModes.NoQuant: [(float32, float32), (int32, int32)],
    QuantModes.F322F16: [(float32, float16)],
    QuantModes.F322BF16: [(float32, bfloat16)],
    **dict.fromkeys((QuantModes.DEQF16, QuantModes.VDEQF16), [(int32, float16)]),
    **dict.fromkeys((QuantModes.QF322B8_PRE, QuantModes.VQF322B8_PRE), [(float32, int8), (float32, uint8)]),
    **dict.fromkeys((QuantModes.REQ8, QuantModes.VREQ8), [(int32, int8), (int32, uint8)]),
}
"""The conversions of each mode. One whose name starts with V has a quantisation word for each column."""


def _converted(dtype: DataType, relu: bool, word: int | None, sums: Array, words: Array | None = None) -> Array:
    if relu:
        sums = np.maximum(sums, 0)
    if word is None:
        return sums.astype(dtype.numpy)
    words = np.array([word], np.uint64) if words is None else words
    sums = sums.reshape(-1, len(words))

    def bits(first: int, count: int) -> Array:
        return (words >> np.uint64(first) & np.uint64(2**count - 1)).astype(np.int64)

    if sums.dtype == np.int32:
        sums = np.where(bits(36, 1), (sums >> (bits(32, 4) + 1)).clip(-(2**15), 2**15 - 1), sums)
    scaled = sums.astype(np.float32) * (bits(13, 19) << 13).astype(np.uint32).view(np.float32)
    if dtype is float16:
        return scaled.astype(np.float16).ravel()
    whole = np.rint(np.nan_to_num(scaled).clip(-256, 255)) + (bits(37, 9) ^ 256) - 256
    lowest = -128 * bits(46, 1)
    return whole.clip(lowest, lowest + 255).astype(np.int16).astype(dtype.numpy).ravel()


def _of_the_sums(values: list[Array], marks: list[Array]) -> Array:
    return marks[0] != 0


@cache
def _op(name: str, to_gm: bool, flag: int, *conversion: Any) -> Op:
    kind, run = (STORE, execute.store) if to_gm else (MOVE, execute.calculate)
    return Op(name, kind, run, partial(_converted, *conversion), _of_the_sums, unit_flag=flag)


@catalog.cube(
    *(
        f"<T, U, config>({dst}_<T> dst, Local_<U> src, {words}params)"
        for dst in ("Global", "Local")
        for words in ("", "Local_<uint64_t> cbuf_workspace, ")
    )
)
def fixpipe(
    dst: GlobalTensor | LocalTensor, src: LocalTensor, cbuf_workspace: Any = None,
    params: FixpipeParamsV220 | None = None, config: FixpipeConfig = FixpipeConfig.cfg_row_major,
) -> None:  # fmt: skip
    """Write a result from L0C to GM or L1, as ND or with `FixpipeConfig.cfg_nz` as NZ. It may convert and apply ReLU.

    `cbuf_workspace` is left out, except for the modes that take a quantisation word for each column from L1.
    """
    core, words = enter(), cbuf_workspace
    if isinstance(words, FixpipeParamsV220):
        words, params, config = None, words, params or config  # type: ignore[assignment]
    if not isinstance(config, FixpipeConfig) or config.format == CO2Layout.COLUMN_MAJOR:
        core.halt(
            "bad-parameter", tr("this chip's fixpipe writes ND or NZ"), tr("use FixpipeConfig.cfg_row_major or cfg_nz.")
        )
    take_out(core, "fixpipe", dst, src, words, params, config.format == CO2Layout.ROW_MAJOR)


def copy_out(core: Core, dst: Any, src: LocalTensor, params: DataCopyCO12DstParams) -> None:
    """`data_copy` from L0C. Unlike `fixpipe`, it opens with no barrier."""
    registers, mode = core.registers.cube, numbers.member(core, params.quant_pre, QuantModes)
    needs = {"matrices": "set_fixpipe_nz2nd_flag"} if params.nz2nd_en else {}
    if mode > QuantModes.F322BF16:
        needs |= {"words": "set_fix_pipe_config"} if mode.name[0] == "V" else {"word": "set_fix_pipe_pre_quant_flag"}
    for register in needs.keys() - registers.keys():
        core.halt(
            "bad-parameter",
            tr("this data_copy reads a register that is not set"),
            tr("call {needs} first.", needs=needs[register]),
        )
    whole = FixpipeParamsV220(
        params.n_size, params.m_size, params.src_stride, params.dst_stride, mode, registers.get("word", 0),
        relu_en=bool(params.relu_pre), unit_flag=params.unit_flag, is_channel_split=params.channel_split,
    )  # fmt: skip
    whole.nd_num, whole.src_nd_stride, whole.dst_nd_stride = registers.get("matrices", (1, 0, 0))
    take_out(core, "data_copy", dst, src, registers.get("words"), whole, params.nz2nd_en)


def take_out(core: Core, name: str, dst: Any, src: LocalTensor, words: Any, params: Any, as_nd: bool) -> None:
    routes.pipe_for(core, name, dst, src, [(L0C, GM), (L0C, L1)])
    n, m, pitch, stride, number, src_apart, dst_apart, flag = routes.fields(
        core, name, params, FixpipeParamsV220, n_size=4095, m_size=65535, src_stride=65535, dst_stride=2**32 - 1,
        nd_num=65535, src_nd_stride=512, dst_nd_stride=65535, unit_flag=3,
    )  # fmt: skip
    mode, size, to_gm = numbers.member(core, params.quant_pre, QuantModes), dst.dtype.size, type(dst) is GlobalTensor
    _check_mode(core, name, mode, dst, src, words)
    as_nd = as_nd and to_gm
    if not (n and m and (number or not as_nd)):
        return operands.note_empty(core, name, dst)
    scales = "Q" in mode.name.removeprefix("NoQ")
    op = _op(
        name,
        to_gm,
        unit_flag(core, flag),
        dst.dtype,
        bool(params.relu_en),
        params.deq_scalar % 2**64 if scales else None,
    )
    if as_nd:
        source = layouts.several(layouts.nz(m, n, pitch, 4, 16), number, src_apart * 1024)
        target = layouts.several(layouts.nd(m, n, stride, size), number, dst_apart * size)
        if m > 1 and stride < n:
            _report_stride(
                core,
                tr(
                    "the rows of this result land on one another: dst_stride is {stride} elements, and a row has {n}",
                    stride=stride,
                    n=n,
                ),
            )
        return _issue(core, op, dst, src, words if mode.name[0] == "V" else None, target, source)
    width = 8 if params.is_channel_split else max(16, BLOCK // size)
    if n % min(width, 16):
        message = tr("n_size is {n}, and for an NZ result it must be a multiple of {min}", n=n, min=min(width, 16))
        core.report("bad-parameter", message, tr("round it up, or write ND."))
    if n > width and stride < (strip := m * width * size // BLOCK):
        _report_stride(
            core,
            tr(
                "the strips of this result land on one another: dst_stride is {stride} blocks, and a strip has {strip}",
                stride=stride,
                strip=strip,
            ),
        )
    whole = n - n % width if width == 32 else n  # of 8-bit results, an odd last 16 columns stay 16 wide
    for first, columns, wide in ((0, whole, width), (whole, n - whole, 16)):
        if columns:
            target = Matrix(Axis.of(m, wide * size), Axis.of(columns, stride * BLOCK, (wide, size)), size)
            ends = (
                dst[first // width * stride * BLOCK // size],
                src[first * pitch],
                words[first] if mode.name[0] == "V" else None,
            )
            _issue(core, op, *ends, target, layouts.nz(m, columns, pitch, 4, 16))


def _report_stride(core: Core, message: str) -> None:
    hint = tr("dst_stride is the whole matrix's row length for ND, and for NZ the blocks from one strip to the next.")
    core.report("layout", message, hint)


def _check_mode(core: Core, name: str, mode: QuantModes, dst: Any, src: LocalTensor, words: Any) -> None:
    if (src.dtype, dst.dtype) not in MODES[mode]:
        fitting = [f"QuantModes.{each.name}" for each, pairs in MODES.items() if (src.dtype, dst.dtype) in pairs]
        hint = tr("set quant_pre to {fitting}: it is never deduced from the types.", fitting=either(fitting))
        message = tr(
            "{name} with QuantModes.{mode_name} cannot turn {dtype} into {dst_dtype}",
            name=name,
            mode_name=mode.name,
            dtype=src.dtype,
            dst_dtype=dst.dtype,
        )
        core.halt("bad-dtype", message, hint if fitting else tr("no mode does: convert on a vector core instead."))
    if type(dst) is LocalTensor and dst.dtype.size == 4:
        core.halt(
            "bad-dtype",
            tr("{name} cannot write {dtype} to L1", name=name, dtype=dst.dtype),
            tr("narrow the result with quant_pre, or write it to GM."),
        )
    if mode.name[0] == "V" and (
        type(words) is not LocalTensor
        or words.dtype is not uint64
        or routes.space_of(core, name, words) not in (L1, FIXBUF)
    ):
        message = tr("QuantModes.{name} needs a uint64 tensor in L1, with a word for each column", name=mode.name)
        core.halt("bad-parameter", message, tr("pass it between the source and the parameters."))


def _issue(core: Core, op: Op, dst: Any, src: LocalTensor, words: Any, target: Matrix, source: Matrix) -> None:
    advice = later("src_stride is the mmad's m rounded up to 16, and n_size comes before m_size.")
    srcs: tuple[Span, ...] = (operands.local(core, op.name, src, 0, source, 64, advice),)
    if words:
        srcs += (operands.local(core, op.name, words, source.columns.length),)
    if op.kind == STORE:
        into, args = operands.in_gm(core, op.name, dst, 0, target, True), atomics.mode(core, dst.dtype)
    else:
        into, args = (
            operands.local(core, op.name, dst, 0, target, advice=later("for NZ, dst_stride counts 32-byte blocks.")),
            (),
        )
    core.issue(Instruction(op, FIX, core.site, into, srcs, args))
