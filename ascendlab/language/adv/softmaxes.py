"""The SoftMax family: each call's declaration, and the checks and passes that they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

from ascendlab.language import catalog
from ascendlab.language.adv import softmax_steps as steps
from ascendlab.language.adv.checked import Checked, forms
from ascendlab.language.adv.rows import Rows
from ascendlab.language.adv.softmax_tiling import in_groups
from ascendlab.language.adv.tilings import SoftMaxTiling
from ascendlab.language.basic.rearrange import duplicate
from ascendlab.language.basic.vector import FLOATS
from ascendlab.language.decoding import decoded_once
from ascendlab.language.enums import SoftmaxMode
from ascendlab.language.events import barrier
from ascendlab.language.params import Params
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.dtypes import float16, float32, uint16, uint32
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.hardware import BLOCK, S, V
from ascendlab.wording import later, tr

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
_GIVE_SHAPE = later(
    "pass asc.SoftMaxShapeInfo(rows, columns, true rows, true columns), or call set_shape_info on the source."
)
_OPTIONS = "reuse_source, basic_block, data_format_nz, config"
_SHAPE = "SoftMaxShapeInfo shape_info = {}"
_pass = decoded_once(lambda body, rows, scratch, packed, *rest: body(steps.Pass(rows, scratch, packed), *rest))


class _Call(Checked):
    """A call of the family. Its operands are matrices of one type, and statistics."""

    def shape(self, matrices: Sequence[Any], given: Shape, nz: bool, config: SoftmaxConfig = DEFAULT) -> Rows:
        """The shape that the call is given, or else the one that travels with the source, which is the last matrix."""
        if nz:
            message = tr("{name} on the NZ format is not modelled: only rows that lie in order are.", name=self.name)
            raise NotModelledError(message)
        self.types(FLOATS, *matrices)
        src, own = matrices[-1], matrices[-1].get_shape_info()
        m, k, true_m, true_k = vars(self.read(given or SoftMaxShapeInfo(), SoftMaxShapeInfo)).values()
        if not (m and k) and own and own._shape:
            m, k, true_m, true_k = (n for of in (own._shape, own._original_shape) for n in (prod(of[:-1]), of[-1]))
        elif not (m and k):
            detail = tr(
                "The library takes the shape from the call or from the source tensor, and never from the tiling."
            )
            message = tr("{name} is not told the shape of its source", name=self.name)
            self.core.halt("bad-parameter", message, _GIVE_SHAPE, detail)
        self.dtype, self.true_height = src.dtype, min(m, true_m or m)
        self.stored = self.rows(src, m, k, config.ori_src_k if config.ori_src_m and config.ori_src_k else true_k)
        return self.stored

    def statistics(self, *tensors: Any) -> None:
        """Sums and maxima have one type, which is that of the rows, or float."""
        self.types(dict.fromkeys([self.dtype, float32]), *tensors)

    def run(
        self, body: Callable[..., None], inputs: Sequence[Any], tiling: Any, *options: Any, basic_block: bool = False,
        in_place: Sequence[tuple[Any, Any]] = (), sources: int = 1, front: bool = False, more_floats: int = 0,
        retiles: bool = True, packed: bool = False,
    ) -> None:  # fmt: skip
        """The first output is a matrix, unless `front`, and so are the first `sources` inputs.

        With `retiles`, a tiling for another shape gives way to passes that suit the scratch.
        """
        t, (m, k, _), per_block = self.read(tiling, SoftMaxTiling), self.stored, BLOCK // self.dtype.size
        row_floats = 72 + more_floats + k * (sources - 1 + (self.dtype is float16))
        hint = later("make the tiling for this shape and scratch with the host's tiling function.")
        if retiles and (m, k) != (t.src_m, t.src_k):
            m = self.true_height
            per_pass = min(in_groups(self.scratch.nbytes // 4 // row_floats, m, per_block if packed else 8) or 1, m)
        else:
            m = t.range_m * t.split_m + t.tail_m
            per_pass = min(t.split_m, m)
            message = later("the tiling of {call} is empty, or is not for rows of {k:,}", call=self.name, k=k)
            self.require(per_pass and t.src_k == k, message, hint, "bad-tiling")
        if packed and per_pass < m:
            message = later(
                "with packed statistics a pass of {call} needs a multiple of {per_block} rows, and has {per_pass}",
                call=self.name, per_block=per_block, per_pass=per_pass,
            )  # fmt: skip
            self.require(not per_pass % per_block, message, hint, "bad-tiling")
        if basic_block:
            hint = later(
                "it needs a multiple of 8 rows, whose length is a multiple of 64 from {least} to 1,984.",
                least=8 * per_block,
            )
            is_basic = not k % 64 and 8 * per_block <= k < 2048 and not (m % 8 and m % per_pass)
            self.require(is_basic, later("the shape given to {call} is not a basic block"), hint)
        tensors, written = [*self.outputs, *inputs], len(self.outputs)
        pitches = [1 if packed or not each else BLOCK // each.dtype.size for each in tensors]
        pitches[0], pitches[written : written + sources] = pitches[0] if front else k, [k] * sources
        sized = [(each, m * pitch) for each, pitch in zip(tensors, pitches)]
        work = self.begin(sized[:written], sized[written:], per_pass * row_floats, *in_place)
        for first, some in self.passes(self.stored._replace(height=m), per_pass):
            views = (each and each[first * pitch] for each, pitch in zip(tensors, pitches))
            _pass(body, some, work, packed, *views, *options)


def _forms(template: str, *tensors: str, end: str = _SHAPE, kind: str = "") -> list[str]:
    lists = (f"{each}, TMP, const {kind}SoftMaxTiling& tiling, {end}" for each in tensors)
    return forms(template, *lists, first="src.GetShapeInfo().complete(shape_info);")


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
    with _Call("adv.softmax", temp_buffer, dst, sum, max) as call:
        call.shape((dst, src), shape_info, data_format_nz, config)
        call.statistics(*(each for each in (sum, max) if each is not None))
        call.run(steps.softmax, [src], tiling, basic_block=basic_block, in_place=[(dst, src)])


@catalog.library(*_forms(f"T, {_OPTIONS}, U", "dst, *sum, *max, src"), cpp="SimpleSoftMax")
def simple_softmax(
    dst: Local, sum: Local, max: Local, src: Local, tiling: Any, temp_buffer: Local | None = None,
    reuse_source: bool = False, basic_block: bool = False, data_format_nz: bool = False, shape_info: Shape = None,
    config: SoftmaxConfig = DEFAULT,
) -> None:  # fmt: skip
    """dst = exp(src - max) / sum, with each row's sum and maximum given."""
    with _Call("adv.simple_softmax", temp_buffer, dst) as call:
        call.shape((dst, src), shape_info, data_format_nz, config)
        call.statistics(sum, max)
        call.run(steps.simple, [src, sum, max], tiling, basic_block=basic_block, in_place=[(dst, src)])


@catalog.library(_forms("T, reuse_source, data_format_nz", "dst, sum, max, src", kind="Log")[1], cpp="LogSoftMax")
def log_softmax(
    dst: Local, sum: Local, max: Local, src: Local, tiling: Any, temp_buffer: Local | None = None,
    reuse_source: bool = False, data_format_nz: bool = False, shape_info: Shape = None,
) -> None:  # fmt: skip
    """The logarithm of `softmax`, to base 10 as Huawei defines it. It always makes a tiling of its own."""
    with _Call("adv.log_softmax", temp_buffer, dst, sum, max) as call:
        call.shape((dst, src), shape_info, data_format_nz)
        call.statistics(sum, max)
        call.run(steps.softmax, [src], SoftMaxTiling(), True)


_FLASH = "*sum, *max, src, exp_max, *in_sum, *in_max"


@catalog.library(*_forms("T, reuse_source, basic_block, U", f"dst, {_FLASH}", end=f"is_update, {_SHAPE}"))
def softmax_flash(
    dst: Local, sum: Local, max: Local, src: Local, exp_max: Local, in_sum: Local, in_max: Local, tiling: Any,
    temp_buffer: Local | None = None, is_update: bool = False, reuse_source: bool = False, basic_block: bool = False,
    shape_info: Shape = None,
) -> None:  # fmt: skip
    """The form that `softmax_flash_v2` replaces. It divides each piece by the sum so far."""
    factor, *old = (exp_max, in_sum, in_max) if is_update else [None] * 3
    with _Call("adv.softmax_flash", temp_buffer, dst, sum, max, factor, None) as call:
        call.shape((dst, *[exp_max] * is_update, src), shape_info, False)
        call.statistics(sum, max, *old * is_update)
        in_place = [(dst, src), (sum, in_sum), (max, in_max)]
        call.run(steps.flash, [src, *old], tiling, True, basic_block=basic_block, in_place=in_place)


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
    factor, own, *old = (exp_max, reduce_max, in_sum, in_max) if is_update else [None] * 4
    with _Call("adv.softmax_flash_v2", temp_buffer, dst, sum, max, factor, own) as call:
        packed, hint = config.mode == SoftmaxMode.SOFTMAX_OUTPUT_WITHOUT_BRC, later("use SOFTMAX_OUTPUT_WITHOUT_BRC.")
        call.require(packed or not reduce_max, later("{call} with `reduce_max` does nothing in this mode"), hint)
        call.shape((dst, *[exp_max] * is_update, src), shape_info, data_format_nz, config)
        call.statistics(sum, max, *old * is_update, *filter(None, [own]))
        call.run(
            steps.flash, [src, *old], tiling, basic_block=basic_block, packed=packed,
            in_place=[(dst, src), (sum, in_sum), (max, in_max)], retiles=config.is_check_tiling and not reduce_max,
        )  # fmt: skip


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
    factor, *old = (exp_max, in_sum, in_max, in_mean) if is_update else [None] * 4
    with _Call("adv.softmax_flash_v3", temp_buffer, dst, sum, max, factor, mean) as call:
        call.types([float16], dst, src)
        call.types([float32], sum, max, mean, *old * is_update)
        p = call.read(shape_info, SoftMaxParams)
        m, k, true_k = call.shape((*[exp_max] * is_update, src), p, data_format_nz)
        call.require(
            not m % 8 and not k % 64 and true_k == k >= 512 and p.split_mean_cnt == 8 and p.loop_cnt and p.alpha != 1,
            later("{call} cannot work with {shape_info}", call=call.name, shape_info=shape_info),
            later(
                "it needs groups of 8 unpadded rows of 512, 576 and so on, split_mean_cnt 8, loop_cnt "
                "from 1, alpha not 1."
            ),
        )
        call.run(
            steps.shifted_flash, [src, *old], tiling, p.alpha / (1 - p.alpha), p.loop_cnt, more_floats=16,
            in_place=[(dst, src), (sum, in_sum), (max, in_max), (mean, in_mean)], retiles=False,
        )  # fmt: skip


@catalog.library(*_forms("T, reuse_source, data_format_nz", "dst, grad, src", end=f"is_front, {_SHAPE}"))
def softmax_grad(
    dst: Local, grad: Local, src: Local, tiling: Any, temp_buffer: Local | None = None, is_front: bool = False,
    reuse_source: bool = False, data_format_nz: bool = False, shape_info: Shape = None,
) -> None:  # fmt: skip
    """dst = (grad - sum(grad * src)) * src for each row, where src is a softmax. `is_front` stops at the sum."""
    with _Call("adv.softmax_grad", temp_buffer, dst) as call:
        call.shape((dst, grad, src), shape_info, data_format_nz)
        in_place = [(dst, src), (dst, grad)]
        call.run(steps.gradient, [grad, src], tiling, is_front, in_place=in_place, sources=2, front=is_front)


@catalog.library(*_forms("T, basic_block, data_format_nz", "dst, grad, src"))
def softmax_grad_front(
    dst: Local, grad: Local, src: Local, tiling: Any, temp_buffer: Local | None = None, basic_block: bool = False,
    data_format_nz: bool = False, shape_info: Shape = None,
) -> None:  # fmt: skip
    """A block of sum(grad * src) for each row."""
    with _Call("adv.softmax_grad_front", temp_buffer, dst) as call:
        call.shape((dst, grad, src), shape_info, data_format_nz)
        call.run(
            steps.gradient, [grad, src], tiling, True, basic_block=basic_block, in_place=[(dst, src), (dst, grad)],
            sources=2, front=True,
        )  # fmt: skip


@catalog.library(
    "<T, U, data_format_nz, uint8_t packed = 0>(dst, Local_<U> max, uint32_t bits, Same_<T> value, shape_info) -> bool",
    cpp="AdjustSoftMaxRes",
)
def adjust_softmax_res(
    dst: Local, max: Local, bits: int, value: float, shape_info: SoftMaxShapeInfo, data_format_nz: bool = False,
    packed: bool = False,
) -> bool:  # fmt: skip
    """Fill with `value` each row whose maximum has these `bits`, and say whether there was one."""
    found = []
    with _Call("adv.adjust_softmax_res", None, dst) as call:
        given = call.read(shape_info, SoftMaxShapeInfo)
        m, k, _ = call.shape([dst], SoftMaxShapeInfo(*[given.src_m, given.src_k] * 2), data_format_nz)
        call.types(FLOATS, max)
        step = 1 if packed else BLOCK // max.dtype.size
        call.begin([(dst, m * k)], [(max, m * step)], 0)
        barrier(call.core, S, after=V)
        words = max.reinterpret_cast(uint16 if max.dtype is float16 else uint32)
        found = [row for row in range(m) if words.get_value(row * step) == bits % 2**max.dtype.bitwidth]
        for row in found:
            duplicate(dst[row * k], value, k)
    return bool(found)
