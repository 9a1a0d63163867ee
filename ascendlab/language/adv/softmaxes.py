"""The SoftMax family: each call's declaration, and the checks and passes that they share."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from math import prod
from typing import Any

from ascendlab.language import catalog, numbers, operands
from ascendlab.language.adv import softmax_steps as steps
from ascendlab.language.adv.library import find_scratch, fits, library_call
from ascendlab.language.adv.rows import Rows, check_operands, give_up, read_tiling, require, whole_blocks
from ascendlab.language.adv.softmax_tiling import in_groups
from ascendlab.language.adv.tilings import SoftMaxTiling
from ascendlab.language.basic.rearrange import duplicate
from ascendlab.language.basic.vector import FLOATS
from ascendlab.language.decoding import decoded_once
from ascendlab.language.enums import SoftmaxMode
from ascendlab.language.events import barrier
from ascendlab.language.params import Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import float16, float32, uint16, uint32
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.hardware import BLOCK, S, V
from ascendlab.machine.intervals import kind_of

Local = LocalTensor
SoftmaxTiling = SoftMaxTiling._as_struct(__name__)
SoftmaxTiling.__name__ = SoftmaxTiling.__qualname__ = "SoftmaxTiling"  # as pyasc spells it


@dataclass
class SoftMaxShapeInfo(Params):
    """The rows and columns as stored, and without padding."""

    _aggregate = True
    src_m: int = 0
    src_k: int = 0
    ori_src_m: int = 0
    ori_src_k: int = 0


@dataclass
class SoftMaxParams(SoftMaxShapeInfo, Params):
    loop_cnt: int = 1
    split_mean_cnt: int = 8
    alpha: float = 0.9375


@dataclass
class SoftmaxConfig(Params):
    _aggregate = True
    is_check_tiling: bool = True
    ori_src_m: int = 0
    ori_src_k: int = 0
    mode: SoftmaxMode = SoftmaxMode.SOFTMAX_NORMAL


DEFAULT = catalog.constant("SOFTMAX_DEFAULT_CFG", SoftmaxConfig())
Shape = SoftMaxShapeInfo | None
_GIVE_SHAPE = "pass asc.SoftMaxShapeInfo(rows, columns, true rows, true columns), or call set_shape_info on the source."
_OPTIONS = "reuse_source, basic_block, data_format_nz, config"
_OWN_SHAPE = "{ src.GetShapeInfo().complete(shape_info); }"
_pass = decoded_once(lambda body, rows, scratch, packed, *rest: body(steps.Pass(rows, scratch, packed), *rest))


@dataclass
class _Call:
    """One call. Its first output and its first inputs are matrices, and its other operands are statistics or None."""

    name: str
    outputs: Sequence[Any]
    inputs: Sequence[Any]
    tiling: Any
    temp_buffer: Local | None
    shape_info: Shape
    basic_block: bool = False
    data_format_nz: bool = False
    config: SoftmaxConfig | None = None
    in_place: Sequence[tuple[Any, Any]] = ()
    retiles: bool = True
    """Whether a tiling for another shape gives way to one that the call works out from its scratch."""
    packed: bool = False

    def run(
        self, body: Callable[..., None], *options: Any, sources: int = 1, front: bool = False, blocks: int = 0
    ) -> None:
        """There are `sources` input matrices. With `front` the output is a statistic. `blocks` is more scratch."""
        core, name, src = enter(), self.name, self.inputs[sources - 1]
        if self.data_format_nz:
            raise NotModelledError(f"{name} on the NZ format is not modelled: its rows must lie one after another.")
        if not operands.check_types(core, name, FLOATS, self.outputs[0], *self.inputs[:sources]):
            return give_up(core, *self.outputs)
        scratch = find_scratch(core, name, self.temp_buffer)
        rows, tiling = self._rows(core, src)
        arrays = sources - 1 + (src.dtype is float16)
        row_floats = 72 + 8 * blocks + arrays * rows.pitch
        unit = BLOCK // src.dtype.size if self.packed else 8
        per_pass = tiling.split_m if tiling else in_groups(scratch.nbytes // 4 // row_floats, rows.height, unit) or 1
        per_pass = min(per_pass, rows.height)
        matrices = [not front, *[False] * (len(self.outputs) - 1), *(at < sources for at in range(len(self.inputs)))]
        tensors = [*self.outputs, *self.inputs]
        pitches = [
            rows.pitch if is_matrix else 1 if self.packed or not each else BLOCK // each.dtype.size
            for each, is_matrix in zip(tensors, matrices)
        ]
        sized = [(each, rows.height * pitch) for each, pitch in zip(tensors, pitches) if each]
        written = len([each for each in self.outputs if each])
        if not self._is_sound(core, src, rows, tiling, per_pass) or not check_operands(
            core, name, sized[:written], sized[written:], scratch, per_pass * row_floats, self.in_place
        ):
            return give_up(core, *self.outputs)
        with library_call(core, name, scratch.nbytes) as call:
            for first, some in rows.passes(per_pass):
                call.passes += 1
                views = (each and each[first * pitch] for each, pitch in zip(tensors, pitches))
                _pass(body, some, scratch.tensor.reinterpret_cast(float32), self.packed, *views, *options)

    def _rows(self, core: Core, src: Local) -> tuple[Rows, Any]:
        """The rows to work on, and the tiling if it is to be followed."""
        t, given, own = read_tiling(core, self.name, self.tiling, SoftMaxTiling), self.shape_info, src.get_shape_info()
        if given is not None and not isinstance(given, SoftMaxShapeInfo):
            core.halt("bad-parameter", f"the shape given to {self.name} is {kind_of(given)}", _GIVE_SHAPE)
        if given and given.src_m and given.src_k:
            m, k, true_m, true_k = (numbers.count_of(core, each, self.name) for each in astuple(given)[:4])
        elif own and own._shape:
            m, k, true_m, true_k = (
                n for axes in (own._shape, own._original_shape) for n in (prod(axes[:-1]), axes[-1])
            )
        else:
            detail = "The library takes the shape from the call or from the source tensor, and never from the tiling."
            core.halt("bad-parameter", f"{self.name} is not told the shape of its source", _GIVE_SHAPE, detail)
        if self.config and self.config.ori_src_m and self.config.ori_src_k:
            true_k = self.config.ori_src_k
        if self.retiles and (m, k) != (t.src_m, t.src_k):
            return Rows(min(m, true_m or m), k, true_k), None
        return Rows(t.range_m * t.split_m + t.tail_m, k, true_k), t

    def _is_sound(self, core: Core, src: Local, rows: Rows, tiling: Any, per_pass: int) -> bool:
        name, (m, k, true_k), per_block = self.name, rows, BLOCK // src.dtype.size
        hint = "make the tiling for this shape and scratch with the host's tiling function."
        is_basic = not k % 64 and 8 * per_block <= k < 2048 and not (m % 8 and m % max(per_pass, 1))
        return (
            whole_blocks(core, name, src, k)
            and require(core, 0 < true_k <= k, f"{name} is told that {true_k:,} of {k:,} columns are real", _GIVE_SHAPE)
            and require(
                core, per_pass and (not tiling or tiling.src_k == k),
                f"the tiling of {name} is empty, or is not for rows of {k:,}", hint, "bad-tiling",
            )
            and require(
                core, not self.packed or per_pass == m or not per_pass % per_block,
                f"with packed statistics a pass of {name} needs a multiple of {per_block} rows, and has {per_pass:,}",
                hint, "bad-tiling",
            )
            and require(
                core, is_basic or not self.basic_block, f"the shape given to {name} is not a basic block",
                f"it needs a multiple of 8 rows, whose length is a multiple of 64 from {8 * per_block} to 1,984.",
            )
        )  # fmt: skip


def _statistics_agree(name: str, dst: Local, *statistics: Local | None) -> bool:
    """Sums and maxima have one type, which is that of the rows, or float."""
    core, given = enter(), [each for each in statistics if each is not None]
    operands.check_locals(core, name, dst, *given)
    agree = not given or operands.check_types(core, name, FLOATS, *given, *[dst] * (given[0].dtype is not float32))
    if not agree:
        give_up(core, dst, *given)
    return agree


def _forms(template: str, *tensors: str, end: str = "SoftMaxShapeInfo shape_info = {}") -> list[str]:
    """With and without scratch. A name that starts with * has the type of the statistics."""
    choices = (f"{each}{scratch}" for each in tensors for scratch in ("", ", Local_<uint8_t> temp_buffer"))
    return [
        f"<{template}>({each.replace('*', 'Local_<U> ')}, const SoftMaxTiling& tiling, {end}) {_OWN_SHAPE}"
        for each in choices
    ]


@catalog.library(
    *_forms(f"T, {_OPTIONS}, U", "dst, *sum, *max, src"), *_forms("T, reuse_source, basic_block, config", "dst, src"),
    cpp="SoftMax",
)  # fmt: skip
def softmax(
    dst: Local, sum: Local | None = None, max: Local | None = None, src: Local | None = None, tiling: Any = None,
    temp_buffer: Local | None = None, reuse_source: bool = False, basic_block: bool = False,
    data_format_nz: bool = False, shape_info: Shape = None, config: SoftmaxConfig = DEFAULT,
) -> None:  # fmt: skip
    """dst = exp(src - max) / sum for each row. `sum` and `max` receive a block for each row, and may be None."""
    if _statistics_agree("adv.softmax", dst, sum, max):
        settings = tiling, temp_buffer, shape_info, basic_block, data_format_nz, config
        _Call("adv.softmax", (dst, sum, max), (src,), *settings, [(dst, src)]).run(steps.softmax)


@catalog.library(*_forms(f"T, {_OPTIONS}, U", "dst, *sum, *max, src"), cpp="SimpleSoftMax")
def simple_softmax(
    dst: Local, sum: Local, max: Local, src: Local, tiling: Any, temp_buffer: Local | None = None,
    reuse_source: bool = False, basic_block: bool = False, data_format_nz: bool = False, shape_info: Shape = None,
    config: SoftmaxConfig = DEFAULT,
) -> None:  # fmt: skip
    """dst = exp(src - max) / sum, with each row's sum and maximum given."""
    if _statistics_agree("adv.simple_softmax", dst, sum, max):
        settings = tiling, temp_buffer, shape_info, basic_block, data_format_nz, config
        _Call("adv.simple_softmax", (dst,), (src, sum, max), *settings, [(dst, src)]).run(steps.simple)


@catalog.library(
    _forms("T, reuse_source, data_format_nz", "dst, sum, max, src")[1].replace("const Soft", "const LogSoft"),
    cpp="LogSoftMax",
)
def log_softmax(
    dst: Local, sum: Local, max: Local, src: Local, tiling: Any, temp_buffer: Local | None = None,
    reuse_source: bool = False, data_format_nz: bool = False, shape_info: Shape = None,
) -> None:  # fmt: skip
    """The logarithm of `softmax`, to base 10 as Huawei defines it. It always makes a tiling of its own."""
    if _statistics_agree("adv.log_softmax", dst, sum, max):
        settings = SoftMaxTiling(), temp_buffer, shape_info, False, data_format_nz
        _Call("adv.log_softmax", (dst, sum, max), (src,), *settings).run(steps.softmax, True)


_FLASH = "*sum, *max, src, exp_max, *in_sum, *in_max"


@catalog.library(
    *_forms(f"T, is_update, {_OPTIONS}, U", f"dst, {_FLASH}", f"dst, *reduce_max, {_FLASH}"), cpp="SoftmaxFlashV2"
)
def softmax_flash_v2(
    dst: Local, sum: Local, max: Local, src: Local, exp_max: Local, in_sum: Local, in_max: Local, tiling: Any,
    temp_buffer: Local | None = None, is_update: bool = False, reuse_source: bool = False, basic_block: bool = False,
    data_format_nz: bool = False, shape_info: Shape = None, config: SoftmaxConfig = DEFAULT,
    reduce_max: Local | None = None,
) -> None:  # fmt: skip
    """dst = exp(src - max) for one piece of each row. `is_update` carries on from `in_sum` and `in_max`.

    `exp_max` then receives the factor that corrects earlier pieces, and `reduce_max` the piece's own maximum.
    """
    core, name = enter(), "adv.softmax_flash_v2"
    packed = config.mode == SoftmaxMode.SOFTMAX_OUTPUT_WITHOUT_BRC
    factor, own, *old = (exp_max, reduce_max, in_sum, in_max) if is_update else [None] * 4
    hint = "set the config's mode to SOFTMAX_OUTPUT_WITHOUT_BRC."
    if not require(core, packed or not reduce_max, f"{name} with `reduce_max` does nothing in this mode", hint):
        return give_up(core, dst, sum, max, exp_max, reduce_max)
    if _statistics_agree(name, dst, sum, max, own, *old) and operands.check_types(
        core, name, FLOATS, factor or dst, dst
    ):
        _Call(
            name, (dst, sum, max, factor, own), (src, *old), tiling, temp_buffer, shape_info, basic_block,
            data_format_nz, config, [(dst, src), (sum, in_sum), (max, in_max)],
            retiles=config.is_check_tiling and not reduce_max, packed=packed,
        ).run(steps.flash)  # fmt: skip


@catalog.library(
    *_forms(
        f"T, U, is_update, {_OPTIONS}", "dst, *mean, *sum, *max, src, exp_max, *in_mean, *in_sum, *in_max",
        end="SoftMaxParams shape_info",
    ),
    cpp="SoftmaxFlashV3",
)  # fmt: skip
def softmax_flash_v3(
    dst: Local, mean: Local, sum: Local, max: Local, src: Local, exp_max: Local, in_mean: Local, in_sum: Local,
    in_max: Local, tiling: Any, shape_info: SoftMaxParams, temp_buffer: Local | None = None, is_update: bool = False,
    reuse_source: bool = False, basic_block: bool = False, data_format_nz: bool = False,
    config: SoftmaxConfig = DEFAULT,
) -> None:  # fmt: skip
    """The flash form for half rows that were shifted by `alpha` times their means. It needs a host's tiling."""
    core, name, p = enter(), "adv.softmax_flash_v3", shape_info
    factor, *old = (exp_max, in_sum, in_max, in_mean) if is_update else [None] * 4
    call = _Call(
        name, (dst, sum, max, factor, mean), (src, *old), tiling, temp_buffer, p, retiles=False,
        in_place=[(dst, src), (sum, in_sum), (max, in_max), (mean, in_mean)],
    )  # fmt: skip
    if not isinstance(p, SoftMaxParams):
        core.halt("bad-parameter", f"{name} takes SoftMaxParams, not {kind_of(p)}", "pass it after the tiling.")
    m, k, true_k = (
        call._rows(core, src)[0] if operands.check_types(core, name, (float16,), factor or dst, src) else (0,) * 3
    )
    sound = (
        not m % 8 and not k % 64 and true_k == k >= 512 and p.split_mean_cnt == 8 and p.loop_cnt > 0 and p.alpha != 1
    )
    hint = "it needs groups of 8 unpadded rows of 512, 576 and so on, split_mean_cnt 8, loop_cnt from 1, alpha below 1."
    if (
        k
        and operands.check_types(core, name, (float32,), sum, max, mean, *filter(None, old))
        and require(core, sound, f"{name} cannot work with {p}", hint)
    ):
        return call.run(steps.shifted_flash, p.alpha / (1 - p.alpha), p.loop_cnt, blocks=2)
    give_up(core, *call.outputs)


@catalog.library(
    *_forms("T, reuse_source, data_format_nz", "dst, grad, src", end="is_front, SoftMaxShapeInfo shape_info = {}")
)
def softmax_grad(
    dst: Local, grad: Local, src: Local, tiling: Any, temp_buffer: Local | None = None, is_front: bool = False,
    reuse_source: bool = False, data_format_nz: bool = False, shape_info: Shape = None,
) -> None:  # fmt: skip
    """dst = (grad - sum(grad * src)) * src for each row, where src is a softmax. `is_front` stops at the sum."""
    settings = tiling, temp_buffer, shape_info, False, data_format_nz, None, [(dst, src), (dst, grad)]
    _Call("adv.softmax_grad", (dst,), (grad, src), *settings).run(steps.gradient, is_front, sources=2, front=is_front)


@catalog.library(*_forms("T, basic_block, data_format_nz", "dst, grad, src"))
def softmax_grad_front(
    dst: Local, grad: Local, src: Local, tiling: Any, temp_buffer: Local | None = None, basic_block: bool = False,
    data_format_nz: bool = False, shape_info: Shape = None,
) -> None:  # fmt: skip
    """A block of sum(grad * src) for each row."""
    settings = tiling, temp_buffer, shape_info, basic_block, data_format_nz, None, [(dst, src), (dst, grad)]
    _Call("adv.softmax_grad_front", (dst,), (grad, src), *settings).run(steps.gradient, True, sources=2, front=True)


@catalog.library(
    "<T, U, data_format_nz, uint8_t packed = 0>(dst, Local_<U> max, uint32_t bits, Same_<T> value, shape_info) -> bool",
    cpp="AdjustSoftMaxRes",
)
def adjust_softmax_res(
    dst: Local, max: Local, bits: int, value: float, shape_info: SoftMaxShapeInfo, data_format_nz: bool = False,
    packed: bool = False,
) -> bool:  # fmt: skip
    """Fill with `value` each row whose maximum has these `bits`, and say whether there was one."""
    core, name, m, k = enter(), "adv.adjust_softmax_res", shape_info.src_m, shape_info.src_k
    if data_format_nz:
        raise NotModelledError(f"{name} on the NZ format is not modelled: its rows must lie one after another.")
    if not all(operands.check_types(core, name, FLOATS, each) for each in (dst, max)):
        return False
    step, words = (
        1 if packed else BLOCK // max.dtype.size,
        max.reinterpret_cast(uint16 if max.dtype is float16 else uint32),
    )
    if not (whole_blocks(core, name, dst, k) and fits(core, name, dst, m * k) and fits(core, name, max, m * step)):
        return False
    with library_call(core, name, 0):
        barrier(core, S, after=V)
        found = [row for row in range(m) if words.get_value(row * step) == bits % 2**max.dtype.bitwidth]
        for row in found:
            duplicate(dst[row * k], value, k)
    return bool(found)
