"""Makes a library call of an elementwise function's steps: its checks, its scratch, its passes and its declaration."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ascendlab.language import catalog, operands, overlap
from ascendlab.language.adv.host import TmpSize, is_half, whole
from ascendlab.language.adv.library import find_scratch, fits, library_call
from ascendlab.language.basic import masks
from ascendlab.language.basic.casts import cast
from ascendlab.language.basic.vector import FLOATS
from ascendlab.language.decoding import decoded_once
from ascendlab.language.enums import RoundMode
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import float32
from ascendlab.machine.intervals import round_up

Tensors = Sequence[LocalTensor]
Steps = Callable[[LocalTensor, LocalTensor, Tensors, int], None]
_CHUNK_UNIT = 32
"""A pass takes a multiple of this many elements."""


@dataclass(frozen=True, eq=False)
class Recipe:
    steps: Steps
    arrays: int
    """Work arrays that the steps need."""
    widens: bool = True
    """Whether half is cast to float and back, which takes one more array."""
    in_place: bool = True
    """Whether the destination may be the source."""
    can_reuse_source: bool = False
    """Whether a float source may serve as the last work array."""

    def work(self, type_size: int, reuse_source: bool) -> tuple[int, int]:
        """The arrays that it takes from the scratch, and the size of their elements."""
        if self.widens and type_size == 2:
            return self.arrays + 1, 4
        return self.arrays - (self.can_reuse_source and bool(reuse_source)), type_size

    def scratch_factor(self, type_size: int, reuse_source: bool) -> int:
        arrays, size = self.work(type_size, reuse_source)
        return arrays * size // type_size


def elementwise(
    meaning: str, options: str = "is_reuse_source", first: str = "", **recipe: Any
) -> Callable[[Steps], Callable[..., None]]:
    """`options` are the C++ template's parameters after the type, and `first` is C++ to run before the call."""

    def declare(steps: Steps) -> Callable[..., None]:
        this = Recipe(steps, **recipe)

        def function(
            dst: LocalTensor, src: LocalTensor, count: int | None = None, temp_buffer: LocalTensor | None = None,
            is_reuse_source: bool = False,
        ) -> None:  # fmt: skip
            _apply(enter(), this, dst, src, count, temp_buffer, is_reuse_source)

        def tmp_size(shape: Sequence[int], type_size: int, reuse_source: bool = False) -> TmpSize:
            """The scratch for a source of this shape. With the most, the call makes a single pass."""
            factor = this.scratch_factor(2 if is_half(type_size) else 4, reuse_source)
            return TmpSize(256 * factor, factor * max(whole("count", math.prod(shape)) * type_size, 256))

        own, sized = steps.__name__, "shape, type_size, reuse_source" if "reuse" in options else "shape, type_size"
        catalog.host(f"({sized}, max_value, min_value)", cpp=f"Get{own.title()}MaxMinTmpSize", name=f"{own}_tmp_size")(
            tmp_size
        )
        if own == "gelu":
            for end in ("Max", "Min"):
                catalog.host(f"({sized}) -> {end.lower()}_value", cpp=f"GetGelu{end}TmpSize")(tmp_size)
        function.__doc__ = f"{meaning}.\n\nWithout `temp_buffer`, its scratch is the UB that the kernel left free."
        endings = "", ", count", ", Local_<uint8_t> temp_buffer", ", Local_<uint8_t> temp_buffer, count"
        forms = (f"<T, {options}>(dst, src{ending}) {{ {first} }}" for ending in endings)
        return catalog.library(*forms, name=steps.__name__, scratch=this.scratch_factor)(function)

    return declare


def _apply(
    core: Core, recipe: Recipe, dst: LocalTensor, src: LocalTensor, count: int | None, temp: LocalTensor | None,
    reuse: bool,
) -> None:  # fmt: skip
    name = f"adv.{recipe.steps.__name__}"
    if not operands.check_types(core, name, FLOATS, dst, src):
        return
    if isinstance(count, LocalTensor):
        hint = f"write {name}(dst, src, count, tmp)."
        core.halt("bad-parameter", f"{name} takes the count before the scratch tensor", hint)
    count = masks.count_form(core, name, src.get_size() if count is None else count)
    if not count:
        return operands.note_empty(core, name, dst)
    arrays, size = recipe.work(src.dtype.size, reuse)
    scratch = find_scratch(core, name, temp) if arrays else None
    chunk = scratch.nbytes // size // arrays // _CHUNK_UNIT * _CHUNK_UNIT if scratch else count
    if scratch and not chunk:
        scratch.report_short(core, name, arrays * _CHUNK_UNIT * size)
    if not all([fits(core, name, dst, count), fits(core, name, src, count)]) or not chunk:
        return operands.suppress_undefined(core, dst)
    target, source = operands.local(core, name, dst, count), operands.local(core, name, src, count)
    if not recipe.in_place or target.start != source.start:
        overlap.forbid(core, name, target, source)
    work = []
    if scratch:
        chunk = min(chunk, round_up(count, _CHUNK_UNIT))
        room = scratch.tensor.reinterpret_cast(float32 if size == 4 else src.dtype)
        work = [room[place * chunk] for place in range(arrays)]
        used = operands.local(core, name, room, arrays * chunk)
        for span in (target, source):
            overlap.forbid(core, name, used, span, "scratch and the operands")
    with library_call(core, name, scratch.nbytes if scratch else 0) as call:
        for start in range(0, count, chunk):
            call.passes += 1
            _one_pass(recipe, dst[start], src[start], min(chunk, count - start), *work)


@decoded_once
def _one_pass(recipe: Recipe, y: LocalTensor, x: LocalTensor, n: int, *work: LocalTensor) -> None:
    if len(work) > recipe.arrays:
        *others, wide = work
        cast(wide, x, RoundMode.CAST_NONE, n)
        recipe.steps(wide, wide, others, n)
        cast(y, wide, RoundMode.CAST_NONE, n)
    else:
        recipe.steps(y, x, (*work, x)[: recipe.arrays], n)
