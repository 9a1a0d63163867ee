"""Declares an elementwise library function from its steps: its Python form, C++ overloads and host functions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ascendlab.language import catalog, numbers, operands
from ascendlab.language.adv.host import TmpFactor, TmpSize, is_half, whole
from ascendlab.language.adv.passes import Steps, Tensors, count_or_all, in_passes
from ascendlab.language.adv.steps import convert
from ascendlab.language.basic.vector import FLOATS
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import enter
from ascendlab.machine.dtypes import DataType, float32
from ascendlab.machine.hardware import REPEAT

TEMP = "Local_<uint8_t> temp_buffer"
ENDINGS = "", ", count", f", {TEMP}", f", {TEMP}, count"
SIZE_FORM = "(shape, type_size, reuse_source, max_value, min_value)"
PLATFORM = "const platform_ascendc::PlatformAscendC& platform"


@dataclass(frozen=True, eq=False)
class Recipe:
    steps: Steps
    arrays: int = 0
    """Work arrays that the steps are given."""
    sources: int = 1
    widens: bool = True
    """Whether a 16-bit float is cast to float and back, which takes one more array for each source."""
    result_apart: bool = False
    """Whether the steps still read a source after they first write the result. Widening then takes a further array."""
    in_place: bool = True
    """Whether the destination may be the source."""
    can_reuse_source: bool = False
    """Whether a float source may serve as the last work array."""
    compares: bool = False
    """Whether the steps compare, so that a pass is whole repeats."""
    types: tuple[DataType, ...] = FLOATS
    factors: tuple[int, int] | None = None
    """Huawei's bytes of scratch for a byte of half, and of float, where these are not what the arrays take."""

    def work(self, type_size: int, reuse_source: bool = False) -> tuple[int, int]:
        """The arrays that it takes from the scratch, and the size of their elements."""
        if self.widens and type_size == 2:
            return self.arrays + self.sources + self.result_apart, 4
        return self.arrays - (self.can_reuse_source and bool(reuse_source)), type_size

    def factor(self, type_size: int, reuse_source: bool = False) -> int:
        arrays, size = self.work(2 if is_half(type_size) else 4, reuse_source)
        if self.factors and not (self.can_reuse_source and reuse_source and type_size == 4):
            return self.factors[type_size == 4]
        return arrays * size // type_size

    def apply(
        self, name: str, dst: LocalTensor, inputs: Sequence[Any], count: Any, temp: LocalTensor | None,
        reuse: bool = False,
    ) -> None:  # fmt: skip
        """`inputs` are the sources and then any numbers."""
        core, sources = enter(), inputs[: self.sources]
        if not operands.check_types(core, name, self.types, dst, *sources):
            return
        count, (arrays, size) = count_or_all(core, name, count, sources[0]), self.work(dst.dtype.size, reuse)
        work = [float32 if size > dst.dtype.size else dst.dtype] * arrays
        unit = REPEAT // size if self.compares else 32
        in_passes(name, self.one_pass, (dst, *inputs), count, temp, work, self.in_place, unit)

    def one_pass(self, y: LocalTensor, *rest: Any) -> None:
        *inputs, work, n = rest
        if len(work) <= self.arrays:
            return self.steps(y, *inputs, (*work, inputs[0])[: self.arrays], n)
        wide: Tensors = work[self.arrays :]
        inputs[: self.sources] = [convert(room, x, n) for room, x in zip(wide, inputs[: self.sources])]
        result = wide[-1 if self.result_apart else 0]
        self.steps(result, *inputs, work[: self.arrays], n)
        convert(y, result, n)


def declare_sizes(
    name: str, cpp: str, recipe: Recipe, form: str = SIZE_FORM, sizes: Callable[..., tuple[int, int]] | None = None
) -> None:
    """Declare `Get<cpp>MaxMinTmpSize` and its kin. `sizes(count, type_size)` is Huawei's rule, if not the usual one."""

    def tmp_size(shape: Sequence[int], type_size: int, reuse_source: bool = False) -> TmpSize:
        """The least and the most scratch for a source of this shape."""
        count, factor = whole("count", math.prod(shape)), recipe.factor(type_size, reuse_source)
        usual = REPEAT * factor, factor * max(count * type_size, REPEAT)
        return TmpSize(*(sizes and sizes(count, type_size) or usual))

    def tmp_factor(type_size: int) -> TmpFactor:
        """The most scratch, as a multiple of the source's size."""
        return TmpFactor(recipe.factor(type_size), 0)

    first = f"{PLATFORM}, " if PLATFORM in form else ""
    catalog.host(form, cpp=f"Get{cpp}MaxMinTmpSize", name=f"{name}_tmp_size")(tmp_size)
    factor_form = f"({first}type_size, live_nodes, extra_bytes)"
    catalog.host(factor_form, cpp=f"Get{cpp}TmpBufferFactorSize", name=f"{name}_tmp_factor")(tmp_factor)


def elementwise(
    meaning: str, cpp: str = "", size_form: str = SIZE_FORM, sizes: Callable[..., Any] | None = None, **traits: Any
) -> Callable[[Steps], Steps]:
    """For steps `(y, x, work, n)`, or with `sources=2` `(y, x0, x1, work, n)`. The steps stay callable as they are."""

    def declare(steps: Steps) -> Steps:
        this, own = Recipe(steps, **traits), steps.__name__

        def unary(
            dst: LocalTensor, src: LocalTensor, count: int | None = None, temp_buffer: LocalTensor | None = None,
            is_reuse_source: bool = False,
        ) -> None:  # fmt: skip
            this.apply(f"adv.{own}", dst, (src,), count, temp_buffer, is_reuse_source)

        def binary(
            dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: int | None = None,
            temp_buffer: LocalTensor | None = None, is_reuse_source: bool = False,
        ) -> None:  # fmt: skip
            this.apply(f"adv.{own}", dst, (src0, src1), count, temp_buffer, is_reuse_source)

        function: Any = unary if this.sources == 1 else binary
        function.__doc__ = f"{meaning}.\n\nWithout `temp_buffer`, its scratch is the UB that the kernel left free."
        sources = "src" if this.sources == 1 else "src0, src1"
        forms = (f"<T, is_reuse_source>(dst, {sources}{ending})" for ending in ENDINGS)
        catalog.library(*forms, name=own, cpp=cpp or None)(function)
        declare_sizes(own, cpp or own.title(), this, size_form, sizes)
        return steps

    return declare


out_of_place = partial(elementwise, in_place=False)


def number(name: str, value: Any, like: LocalTensor) -> Any:
    """A scalar operand, rounded to the type of a tensor as C++ would round it."""
    core = enter()
    operands.check_locals(core, name, like)
    return numbers.scalar(core, value, like.dtype, name)
