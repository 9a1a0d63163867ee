"""The mask register, and the two ways in which a vector instruction says which lanes it works on."""

from typing import Any

from ascendlab.language import catalog, numbers, operands
from ascendlab.language.enums import MaskMode, SaturationMode
from ascendlab.language.params import BinaryRepeatParams, CopyRepeatParams, UnaryRepeatParams
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, as_dtype
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.hardware import BLOCK, REPEAT
from ascendlab.machine.intervals import round_up
from ascendlab.machine.isa import Span
from ascendlab.machine.patterns import Form, Lanes
from ascendlab.machine.registers import FULL_MASK, Registers, VectorModes
from ascendlab.wording import later, tr

Mask = int | list[int]
Strides = tuple[int, int]
"""An operand's block stride and repeat stride, in blocks."""

MASK_PLACEHOLDER = 0
_MOST_COUNTED = 1 << 22

_STRIDES = {
    UnaryRepeatParams: {"dst_blk_stride": 65535, "dst_rep_stride": 255, "src_blk_stride": 65535, "src_rep_stride": 255},
    BinaryRepeatParams: {f"{end}_{each}_stride": 255 for end in ("dst", "src0", "src1") for each in ("blk", "rep")},
    CopyRepeatParams: {"dst_stride": 65535, "dst_repeat_size": 4095, "src_stride": 65535, "src_repeat_size": 4095},
}
"""The largest value of each operand's block stride and repeat stride."""


@catalog.vector("()")
def set_mask_count() -> None:
    """Counter mode: the mask is a number of elements, and the repeat count is ignored."""
    core = enter()
    core.registers.change(counter=True, mask_site=core.site)


@catalog.vector("()")
def set_mask_norm() -> None:
    """Leave counter mode."""
    enter().registers.change(counter=False)


@catalog.vector("()")
def reset_mask() -> None:
    """Enable every lane."""
    enter().registers.change(mask=FULL_MASK)


@catalog.vector("<dtype, mode>(length)", "<dtype, mode>(uint64_t mask_high, uint64_t mask_low)")
def set_vector_mask(
    mask_high: int | None = None, mask_low: int | None = None, *, dtype: DataType, mode: MaskMode = MaskMode.NORMAL,
    length: int | None = None,
) -> None:  # fmt: skip
    """`(length)` or `(mask_high, mask_low)`: the mask of later instructions with `is_set_mask=False`."""
    core = enter()
    counter = numbers.member(core, mode, MaskMode) == MaskMode.COUNTER
    mask: Any = (mask_high if length is None else length) if mask_low is None else [mask_low, mask_high]
    width = min(REPEAT // as_dtype(dtype).size, 128) if mask_low is None else 128
    core.registers.change(mask=_register_value(core, mask, width, counter), mask_site=core.site)


@catalog.vector("()")
def init_soc_state() -> None:
    """Put the mask and the atomic mode back to their defaults, as making a TPipe does."""
    enter().registers = Registers()


@catalog.vector("<mode>(enable_sat)")
def set_saturation_flag(mode: SaturationMode, enable_sat: bool) -> None:
    """With `SaturationMode.FLOAT` on, a half or bfloat16 result or partial sum stays finite, and NaN becomes 0."""
    core = enter()
    if numbers.member(core, mode, SaturationMode) != SaturationMode.FLOAT:
        raise NotModelledError(
            tr("SaturationMode.{name} is not modelled; only FLOAT is.", name=SaturationMode(mode).name)
        )
    core.registers.change(saturate=bool(enable_sat))


def _register_value(core: Core, mask: Any, width: int, counter: bool) -> int:
    if isinstance(mask, list | tuple):
        if not 1 <= len(mask) <= 2:
            core.halt(
                "bad-parameter",
                tr("a bit mask has two words, not {count}", count=len(mask)),
                tr("write [lanes 0-63, lanes 64-127]."),
            )
        low, high = (numbers.whole(core, word, later("a mask word")) % 2**64 for word in (*mask, 0)[:2])
        if high and width <= 64 and not counter:
            hint = tr("a repeat of 32-bit elements has 64 lanes: write [bits, 0].")
            core.report("bad-parameter", tr("the mask's second word must be 0 for this type"), hint)
        return low if counter else low | high << 64
    lanes = numbers.count_of(core, mask, later("the mask's lanes"))
    if lanes > width and not counter:
        core.report(
            "bad-parameter",
            tr("the mask is {lanes:,}, and a repeat of this type has {width} lanes", lanes=lanes, width=width),
            tr("the mask counts lanes of one repeat: use more repeats, or the count form."),
            tr("The device would use {width}.", width=width),
        )
    return lanes if counter else FULL_MASK if lanes >= width else (1 << lanes) - 1


def repeat_form(core: Core, width: int, mask: Any, repeats: Any, is_set_mask: bool, most_repeats: int = 255) -> Form:
    """The lanes of an instruction in repeat form, under the present mask mode."""
    bits, counter, site, *others = core.registers.vector
    if is_set_mask:
        bits = _register_value(core, mask, width, counter)
        core.registers.vector = VectorModes(bits, counter, site if counter else -1, *others)  # type: ignore[arg-type]
    if counter:
        if bits > _MOST_COUNTED:
            hint = tr("after set_mask_count(), give the number of elements with set_vector_mask or as the mask.")
            core.halt(
                "bad-parameter",
                tr("in counter mode the mask is a number of elements, and this one is far too large"),
                hint,
            )
        return Form.counting(bits, width)
    number = numbers.field(
        core, repeats, later("the number of repeats"), most_repeats, later("loop, or use the count form.")
    )
    return Form(width, number, bits & ((1 << width) - 1), number * width)


def rows_form(core: Core, width: int, count: int, repeats: int) -> Form:
    """Counter mode as `copy` and `gather_mask` have it: each repeat takes `count` elements, however many that is."""
    if count * repeats > _MOST_COUNTED:
        message = tr(
            "{repeats:,} repeats of {count:,} elements each are far more than UB holds", repeats=repeats, count=count
        )
        core.halt("bad-parameter", message, tr("for this call the mask counts the elements of one repeat, not of all."))
    wide = round_up(max(count, 1), width)
    return Form(wide, repeats, (1 << count) - 1, repeats * wide)


def count_form(core: Core, name: str, count: Any) -> int:
    """The elements of an instruction in count form, which leaves normal mode and a full mask behind."""
    core.registers.reset_mask()
    return count if type(count) is int and count >= 0 else numbers.count_of(core, count, name)


def check_normal_mode(core: Core, name: str) -> None:
    """For a count form that Huawei's headers turn into repeats, without leaving counter mode first."""
    if core.registers.vector.counter:
        core.report(
            "bad-parameter",
            tr("the count form of {name} is called in counter mode, where it does not work on that count", name=name),
            tr("call set_mask_norm() first."),
            tr("Unlike most count forms it is made of repeats, and does not set the mask mode itself."),
        )


def strides_of(core: Core, name: str, params: Any, kind: type) -> list[Strides]:
    """The strides in `params`, the destination's first."""
    if type(params) is not kind:
        hint = tr("after the mask and the number of repeats, pass asc.{name}(...).", name=kind.__name__)
        core.halt(
            "bad-parameter",
            tr(
                "{name} takes {kind_name} here, not {type_name}",
                name=name,
                kind_name=kind.__name__,
                type_name=type(params).__name__,
            ),
            hint,
        )
    advice = later("strides count 32-byte blocks. For a longer step, loop over views.")
    values = [
        numbers.field(core, getattr(params, field), field, most, advice) for field, most in _STRIDES[kind].items()
    ]
    return list(zip(values[::2], values[1::2]))


def strided(core: Core, name: str, tensor: LocalTensor, form: Form, strides: Strides) -> Span:
    """An operand of an instruction in repeat form."""
    return operands.local(core, name, tensor, 0, Lanes(form, tensor.dtype.size, strides[0] * BLOCK, strides[1] * BLOCK))


def check_dst_stride(core: Core, name: str, dst: LocalTensor, form: Form, strides: Strides) -> None:
    if strides[0] == 0 and form.mask >> BLOCK // dst.dtype.size:
        hint = tr("contiguous data has a block stride of 1 and a repeat stride of 8.")
        core.report(
            "bad-parameter",
            tr("the destination of {name} has a block stride of 0, which is undefined", name=name),
            hint,
        )
        operands.suppress_undefined(core, dst)
