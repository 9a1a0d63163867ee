"""What the library calls over rows share: the checks on their operands, and steps that treat each row alike.

The steps work on floats. `values` has one element for each row, side by side.
"""

from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from ascendlab.language import numbers, operands, overlap
from ascendlab.language.adv.library import Scratch, fits
from ascendlab.language.basic import vector as v
from ascendlab.language.basic.casts import cast
from ascendlab.language.basic.rearrange import BROADCAST, brcb, duplicate
from ascendlab.language.basic.reductions import whole_reduce_max, whole_reduce_sum
from ascendlab.language.enums import ReduceOrder, RoundMode
from ascendlab.language.params import BinaryRepeatParams, BrcbRepeatParams
from ascendlab.language.structs import Tiling
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import float32
from ascendlab.machine.hardware import BLOCK

LANES, PER_BLOCK, MOST_REPEATS = 64, 8, 255
Operation = Callable[..., None]
Sized = Sequence[tuple[LocalTensor, int]]
"""Operands, each with the number of its elements that a call touches."""


class Rows(NamedTuple):
    height: int
    pitch: int
    columns: int
    """The elements of each row that are not padding."""

    @property
    def size(self) -> int:
        return self.height * self.pitch

    def passes(self, per_pass: int) -> list[tuple[int, "Rows"]]:
        """The first row of each pass, and its rows."""
        firsts = range(0, self.height, per_pass)
        return [(first, self._replace(height=min(per_pass, self.height - first))) for first in firsts]


def read_tiling(core: Core, name: str, tiling: Any, kind: type[Tiling]) -> Any:
    """The fields by name, from any object that has them."""
    values = {}
    for field, dtype, _, _ in kind._members():
        if not hasattr(tiling, field):
            hint = f"make a {kind.__name__} on the host with ascendlab.tiling."
            core.halt("bad-parameter", f"the tiling of {name} has no field {field}", hint)
        value = getattr(tiling, field)
        values[field] = value if dtype is float32 else numbers.count_of(core, value, field)
    return SimpleNamespace(**values)


def require(core: Core, holds: Any, message: str, hint: str, code: str = "bad-parameter") -> bool:
    if not holds:
        core.report(code, message, hint)
    return bool(holds)


def whole_blocks(core: Core, name: str, x: LocalTensor, pitch: int) -> bool:
    nbytes = pitch * x.dtype.size
    if nbytes % BLOCK:
        message = f"{name} needs rows of whole 32-byte blocks, and a row of {x.dtype.amount(pitch)} is {nbytes:,} bytes"
        core.report("misaligned", message, "pad each row with zeros, and give the true length as the original one.")
    return not nbytes % BLOCK


def check_operands(
    core: Core, name: str, outputs: Sized, inputs: Sized, scratch: Scratch, floats: int,
    in_place: Sequence[tuple[Any, Any]] = (),
) -> bool:  # fmt: skip
    """Whether the operands and `floats` of scratch fit. Only the (output, input) pairs `in_place` may coincide."""
    if scratch.nbytes < 4 * floats:
        scratch.report_short(core, name, 4 * floats)
    if scratch.nbytes < 4 * floats or not all(fits(core, name, *each) for each in (*outputs, *inputs)):
        return False
    spans = [(tensor, operands.local(core, name, tensor, count)) for tensor, count in (*outputs, *inputs)]
    work = operands.local(core, name, scratch.tensor, 4 * floats)
    for place, (tensor, span) in enumerate(spans):
        overlap.forbid(core, name, work, span, "scratch and the operands")
        for other, theirs in spans[place + 1 :] if place < len(outputs) else ():
            if span.start != theirs.start or not any(a is tensor and b is other for a, b in in_place):
                overlap.forbid(core, name, span, theirs, "outputs and the other operands")
    return True


def give_up(core: Core, *outputs: LocalTensor | None) -> None:
    """A finding has said why the call cannot run, so what its outputs then hold is not reported again."""
    for tensor in filter(None, outputs):
        operands.suppress_undefined(core, tensor)


def convert(dst: LocalTensor, src: LocalTensor, count: int) -> None:
    if dst.dtype is not src.dtype:
        cast(dst, src, RoundMode.CAST_NONE, count)
    elif dst.addr != src.addr:
        v.adds(dst, src, 0.0, count)


def as_float(tensor: LocalTensor, room: LocalTensor, count: int) -> LocalTensor:
    """The tensor itself if it holds floats, or else its copy in `room`."""
    if tensor.dtype is float32:
        return tensor
    convert(room, tensor, count)
    return room


def spread(dst: LocalTensor, values: LocalTensor, count: int, pitch: int) -> None:
    """Fill each row with its value."""
    core, name = enter(), "a library call"
    for row in range(count):
        target = operands.local(core, name, dst[row * pitch], pitch)
        v.issue(core, BROADCAST, target, (operands.local(core, name, values[row], 1, align=1),), (pitch,))


def _pieces(rows: Rows) -> Iterator[tuple[int, int, int, int, bool]]:
    """Cover the rows with few instructions: each one's row, column, lanes and repeats, and if its repeats go down."""
    if rows.columns <= rows.height * LANES and rows.pitch // PER_BLOCK <= 255:  # the longest repeat stride
        for row, some in rows.passes(MOST_REPEATS):
            for column in range(0, rows.columns, LANES):
                yield row, column, min(LANES, rows.columns - column), some.height, True
        return
    whole, rest = divmod(rows.columns, LANES)
    for row in range(rows.height):
        for first in range(0, whole, MOST_REPEATS):
            yield row, first * LANES, LANES, min(MOST_REPEATS, whole - first), False
        if rest:
            yield row, whole * LANES, rest, 1, False


def apply_by_blocks(
    operation: Operation, dst: LocalTensor, src: LocalTensor, values: LocalTensor, room: LocalTensor, rows: Rows
) -> None:
    """dst = operation(src, its row's value). Each value fills a block of `room`, which a stride of 0 stretches."""
    brcb(room, values, -(-rows.height // 8), BrcbRepeatParams(1, 8))
    for row, column, lanes, repeats, down in _pieces(rows._replace(columns=rows.pitch)):
        at, step = row * rows.pitch + column, rows.pitch // PER_BLOCK if down else 8
        strides = BinaryRepeatParams(1, 1, 0, step, step, int(down))
        operation(dst[at], src[at], room[row * PER_BLOCK], lanes, repeats, strides)


def reduce_rows(operation: Operation, values: LocalTensor, src: LocalTensor, room: LocalTensor, rows: Rows) -> None:
    """Each row's sum for `v.add`, or its maximum for `v.maximum`. Longer rows are first folded into 64 of `room`."""
    if rows.columns > LANES:
        duplicate(room, 0.0 if operation is v.add else float("-inf"), rows.height * LANES)
        for row, column, lanes, repeats, down in _pieces(rows):
            steps = (8, rows.pitch // PER_BLOCK, 8) if down else (0, 8, 0)
            folded, piece = room[row * LANES], src[row * rows.pitch + column]
            operation(folded, piece, folded, lanes, repeats, BinaryRepeatParams(1, 1, 1, *steps))
        src, rows = room, Rows(rows.height, LANES, LANES)
    for row, some in rows.passes(MOST_REPEATS):
        arguments = values[row], src[row * rows.pitch], rows.columns, some.height, 1, 1, rows.pitch // PER_BLOCK
        if operation is v.add:
            whole_reduce_sum(*arguments)
        else:
            whole_reduce_max(*arguments, ReduceOrder.ORDER_ONLY_VALUE)
