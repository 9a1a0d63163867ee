"""The instruction that transposes: it reads 16 blocks from anywhere in UB as rows, and writes their columns to 16."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ascendlab.language import catalog, numbers, operands, overlap, scalar_access
from ascendlab.language.basic import vector
from ascendlab.language.basic.picking import check_params, reordering
from ascendlab.language.decoding import decoded_once
from ascendlab.language.params import Params
from ascendlab.language.tensors import LocalTensor, tensor_at
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import (
    Array,
    DataType,
    as_dtype,
    float16,
    float32,
    int8,
    int16,
    int32,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ascendlab.machine.hardware import BLOCK
from ascendlab.machine.isa import Span
from ascendlab.machine.patterns import Pieces
from ascendlab.wording import later, tr

TYPES = (int8, uint8, float16, int16, uint16, float32, int32, uint32)


@dataclass
class TransDataTo5HDParams(Params):
    """The strides are in blocks. An 8-bit type uses one half of each block."""

    dst_high_half: bool = False
    src_high_half: bool = False
    repeat_times: int = 1
    dst_rep_stride: int = 0
    src_rep_stride: int = 0


def _columns(src: Array) -> Array:
    return np.arange(len(src)).reshape(-1, 16, 8 if src.itemsize == 4 else 16).transpose(0, 2, 1).ravel()


TO_5HD, TRANSPOSE = reordering("trans_data_to_5hd", _columns), reordering("transpose", _columns)


def square(core: Core, dst: LocalTensor, src: LocalTensor) -> None:
    """Transpose 16 by 16 elements of two bytes."""
    target, source = (operands.local(core, "transpose", each, 256) for each in (dst, src))
    if target.start != source.start:
        overlap.forbid(core, "transpose", target, source)
    vector.issue(core, TRANSPOSE, target, (source,))


def listed(like: Span, addresses: Array) -> Span:
    """An operand from the address of each of its rows, in the order of use."""
    first, size = int(addresses.min()), like.dtype.size
    pattern = Pieces(tuple((addresses.ravel() - first).tolist()), BLOCK // 2 if size == 1 else BLOCK, size)
    return replace(like, start=first, end=int(addresses.max()) + pattern.length, pattern=pattern)


@catalog.vector(
    "<dtype>(ascendlab::List<16> dst_list, ascendlab::List<16> src_list, params)",
    "<dtype>(Local_<uint64_t> dst_list, Local_<uint64_t> src_list, params)",
    "<T>(Sixteen_<T> dst_list, Sixteen_<T> src_list, params)",
    cpp="TransDataTo5HD",
)
def trans_data_to_5hd(
    dst_list: Sequence[LocalTensor | int] | LocalTensor, src_list: Sequence[LocalTensor | int] | LocalTensor,
    params: TransDataTo5HDParams, dtype: DataType | None = None,
) -> None:  # fmt: skip
    """Each repeat reads 16 blocks as rows, and writes their columns to 16 blocks. A list holds 16 views, or 16
    addresses from `get_phy_addr`. A single repeat starts one stride **past** them, so its strides should be 0."""
    core, name = enter(), "trans_data_to_5hd"
    check_params(core, name, params, TransDataTo5HDParams)
    _transpose_lists(params, *_views(core, name, dst_list, dtype), *_views(core, name, src_list, dtype))


def _views(core: Core, name: str, given: Any, dtype: DataType | None) -> list[LocalTensor]:
    if isinstance(given, LocalTensor) and given.dtype is uint64:
        given = [scalar_access.get_value(core, given, place) for place in range(16)]
    if not isinstance(given, list | tuple) or len(given) != 16:
        hint = tr("list a view or an address for each row, or put 16 addresses in a uint64 tensor.")
        core.halt("bad-parameter", tr("{name} takes two lists of 16 blocks", name=name), hint)
    views = [each if isinstance(each, LocalTensor) else tensor_at(core, name, each, uint8) for each in given]
    return [
        view if view is each else view.reinterpret_cast(as_dtype(dtype or view.buffer.region.dtype or uint8))  # type: ignore[union-attr]
        for view, each in zip(views, given)
    ]


@decoded_once
def _transpose_lists(params: TransDataTo5HDParams, *views: LocalTensor) -> None:
    core, name = enter(), "trans_data_to_5hd"
    if not operands.check_types(core, name, TYPES, *views):
        return
    repeats = numbers.field(core, params.repeat_times, "repeat_times", 255)
    if not repeats:
        return operands.note_empty(core, name, views[0])
    target = _operand(core, views[:16], repeats, params.dst_rep_stride, params.dst_high_half)
    source = _operand(core, views[16:], repeats, params.src_rep_stride, params.src_high_half)
    written, read = (span.start + np.reshape(span.pattern.starts, (-1, 16)) for span in (target, source))  # type: ignore[union-attr]
    if target.overlaps(source):
        if any(np.isin(read[repeat], written[:repeat]).any() for repeat in range(repeats)):
            detail = tr("Repeats are pipelined, so the device may read the old value or the new.")
            core.report(
                "overlap",
                tr("a repeat of {name} reads what an earlier repeat wrote", name=name),
                tr("write to another buffer."),
                detail,
            )
        elif any({*mine} & {*theirs} and {*mine} != {*theirs} for mine, theirs in zip(written, read)):
            detail = tr("Within a repeat they must be the same blocks, or have none in common.")
            core.report(
                "overlap",
                tr("the source and destination of {name} overlap in part", name=name),
                tr("write to another buffer."),
                detail,
            )
    vector.issue(core, TO_5HD, target, (source,))


def _operand(core: Core, views: Sequence[LocalTensor], repeats: int, stride: int, high_half: bool) -> Span:
    """Each view is checked on its own, since they may lie in different buffers."""
    name, size = "trans_data_to_5hd", views[0].dtype.size
    steps = (np.arange(repeats) + (repeats == 1)) * numbers.field(core, stride, later("a repeat stride"), 65535) * BLOCK
    steps += BLOCK // 2 * bool(high_half and size == 1)
    blocks = Pieces(tuple(steps.tolist()), BLOCK // 2 if size == 1 else BLOCK, size)
    spans = [operands.local(core, name, view, 0, blocks) for view in views]
    whole = listed(spans[0], steps[:, None] + [span.start for span in spans])
    return replace(whole, legal_range=next((span.legal_range for span in spans if span.legal_range), None))
