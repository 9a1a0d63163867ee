"""The mask register, and the two ways in which a vector instruction says which lanes it works on."""

from typing import Any

from ascendlab.language import numbers, operands
from ascendlab.language.enums import MaskMode, SaturationMode
from ascendlab.language.params import BinaryRepeatParams, CopyRepeatParams, UnaryRepeatParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.chips import BLOCK, REPEAT
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, as_dtype
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.patterns import Form, Lanes
from ascendlab.machine.registers import FULL_MASK, Registers
from ascendlab.machine.trace import Span

Mask = int | list[int]
Strides = tuple[int, int]
"""An operand's block stride and repeat stride, in blocks."""

MASK_PLACEHOLDER = 0
_MOST_COUNTED = 1 << 22

_STRIDE_FIELDS = {
    UnaryRepeatParams: [
        ("dst_blk_stride", 65535, "dst_rep_stride", 255),
        ("src_blk_stride", 65535, "src_rep_stride", 255),
    ],
    BinaryRepeatParams: [(f"{end}_blk_stride", 255, f"{end}_rep_stride", 255) for end in ("dst", "src0", "src1")],
    CopyRepeatParams: [("dst_stride", 65535, "dst_repeat_size", 4095), ("src_stride", 65535, "src_repeat_size", 4095)],
}


def set_mask_count() -> None:
    """Counter mode: the mask is a number of elements, and the repeat count is ignored."""
    core = enter()
    core.registers.counter, core.registers.mask_site = True, core.site


def set_mask_norm() -> None:
    enter().registers.counter = False


def reset_mask() -> None:
    """Enable every lane."""
    enter().registers.mask = FULL_MASK


def set_vector_mask(
    mask_high: int | None = None,
    mask_low: int | None = None,
    *,
    dtype: DataType,
    mode: MaskMode = MaskMode.NORMAL,
    length: int | None = None,
) -> None:
    """`(length)` or `(mask_high, mask_low)`: the mask of later instructions with `is_set_mask=False`."""
    core = enter()
    counter = numbers.member(core, mode, MaskMode) == MaskMode.COUNTER
    mask: Any = (mask_high if length is None else length) if mask_low is None else [mask_low, mask_high]
    width = min(REPEAT // as_dtype(dtype).size, 128) if mask_low is None else 128
    core.registers.mask, core.registers.mask_site = _register_value(core, mask, width, counter), core.site


def init_soc_state() -> None:
    """Put the mask and the atomic mode back to their defaults, as making a TPipe does."""
    enter().registers = Registers()


def set_saturation_flag(mode: SaturationMode, enable_sat: bool) -> None:
    """With `SaturationMode.FLOAT` on, a half result that would be infinite is +-65504, and NaN is 0."""
    core = enter()
    if numbers.member(core, mode, SaturationMode) != SaturationMode.FLOAT:
        raise NotModelledError(f"SaturationMode.{SaturationMode(mode).name} is not modelled; only FLOAT is.")
    core.registers.saturate = bool(enable_sat)


def _register_value(core: Core, mask: Any, width: int, counter: bool) -> int:
    if isinstance(mask, list | tuple):
        if not 1 <= len(mask) <= 2:
            core.halt(
                "bad-parameter", f"a bit mask has two words, not {len(mask)}", "write [lanes 0-63, lanes 64-127]."
            )
        low, high = (numbers.whole(core, word, "a mask word") % 2**64 for word in (*mask, 0)[:2])
        if high and width <= 64 and not counter:
            hint = "a repeat of 32-bit elements has 64 lanes: write [bits, 0]."
            core.report("bad-parameter", "the mask's second word must be 0 for this type", hint)
        return low if counter else low | high << 64
    lanes = numbers.count_of(core, mask, "the mask's lanes")
    if lanes > width and not counter:
        core.report(
            "bad-parameter",
            f"the mask is {lanes:,}, and a repeat of this type has {width} lanes",
            "the mask counts lanes of one repeat: use more repeats, or the count form.",
            f"The device would use {width}.",
        )
    return lanes if counter else FULL_MASK if lanes >= width else (1 << lanes) - 1


def repeat_form(core: Core, width: int, mask: Any, repeats: Any, is_set_mask: bool, most_repeats: int = 255) -> Form:
    """The lanes of an instruction in repeat form, under the present mask mode."""
    registers = core.registers
    if is_set_mask:
        registers.mask = _register_value(core, mask, width, registers.counter)
        registers.mask_site = registers.mask_site if registers.counter else -1
    if registers.counter:
        if registers.mask > _MOST_COUNTED:
            hint = "after set_mask_count(), give the number of elements with set_vector_mask or as the mask."
            core.halt(
                "bad-parameter", "in counter mode the mask is a number of elements, and this one is far too large", hint
            )
        return Form.counting(registers.mask, width)
    number = numbers.field(core, repeats, "the number of repeats", most_repeats, "loop, or use the count form.")
    return Form(width, number, registers.mask & ((1 << width) - 1), number * width)


def count_form(core: Core, name: str, count: Any) -> int:
    """The elements of an instruction in count form, which leaves normal mode and a full mask behind."""
    core.registers.reset_mask()
    return count if type(count) is int and count >= 0 else numbers.count_of(core, count, name)


def strides_of(core: Core, name: str, params: Any, kind: type) -> list[Strides]:
    """The strides in `params`, the destination's first."""
    if type(params) is not kind:
        hint = f"after the mask and the number of repeats, pass asc.{kind.__name__}(...)."
        core.halt("bad-parameter", f"{name} takes {kind.__name__} here, not {type(params).__name__}", hint)
    hint = "strides count 32-byte blocks. For a longer step, loop over views."
    return [
        (
            numbers.field(core, getattr(params, block), block, most_block, hint),
            numbers.field(core, getattr(params, repeat), repeat, most_repeat, hint),
        )
        for block, most_block, repeat, most_repeat in _STRIDE_FIELDS[kind]
    ]


def strided(core: Core, name: str, tensor: LocalTensor, form: Form, strides: Strides) -> Span:
    """An operand of an instruction in repeat form."""
    return operands.local(core, name, tensor, 0, Lanes(form, tensor.dtype.size, strides[0] * BLOCK, strides[1] * BLOCK))


def check_dst_stride(core: Core, name: str, dst: LocalTensor, form: Form, strides: Strides) -> None:
    if strides[0] == 0 and form.mask >> BLOCK // dst.dtype.size:
        hint = "contiguous data has a block stride of 1 and a repeat stride of 8."
        core.report("bad-parameter", f"the destination of {name} has a block stride of 0, which is undefined", hint)
        operands.excuse(core, dst)
