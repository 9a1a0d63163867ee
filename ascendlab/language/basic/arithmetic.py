"""The arithmetic of the elementwise instructions that are not one NumPy function.

These are named functions, not lambdas, so that a trace can be pickled.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ascendlab.machine.dtypes import Array

APPROXIMATE_BITS = 9
"""Significant bits of `reciprocal` and `rsqrt`. Huawei says that they miss an accuracy of 1e-3, but not by how much."""


def exp(src: Array) -> Array:
    return np.exp(src, dtype=np.float64).astype(src.dtype)  # float32 results would differ between processors


def ln(src: Array) -> Array:
    return np.log(src, dtype=np.float64).astype(src.dtype)


def _roughly(exact: Array, dtype: np.dtype) -> Array:
    fraction, exponent = np.frexp(exact)
    return np.ldexp(np.rint(fraction * 2**APPROXIMATE_BITS), exponent - APPROXIMATE_BITS).astype(dtype)


def reciprocal(src: Array) -> Array:
    return _roughly(1 / src.astype(np.float64), src.dtype)


def rsqrt(src: Array) -> Array:
    return _roughly(1 / np.sqrt(src, dtype=np.float64), src.dtype)


def relu(src: Array) -> Array:
    return np.maximum(src, src.dtype.type(0))


def leaky_relu(src: Array, slope: Any) -> Array:
    return np.where(src < 0, src * slope, src)


def add_relu(src0: Array, src1: Array) -> Array:
    return relu(src0 + src1)


def sub_relu(src0: Array, src1: Array) -> Array:
    return relu(src0 - src1)


def mul_add(src0: Array, src1: Any, dst: Array) -> Array:
    """The product is rounded to the destination's type before the sum. Whether the chip does so is not documented."""
    return np.multiply(src0, src1, dtype=dst.dtype) + dst


def axpy(src: Array, dst: Array, scalar: Any) -> Array:
    return mul_add(src, scalar, dst)


def fused_mul_add(src0: Array, src1: Array, dst: Array) -> Array:
    return mul_add(src0, dst, src1)


def fused_mul_add_relu(src0: Array, src1: Array, dst: Array) -> Array:
    return relu(fused_mul_add(src0, src1, dst))


def add_deq_relu(src0: Array, src1: Array, scale: Any) -> Array:
    return relu((src0 + src1) * float(scale)).astype(np.float16)


def narrowed(values: Array, dtype: Any) -> Array:
    """To the nearest value of the type. An integer saturates, and NaN becomes 0."""
    if dtype.kind != "f":
        values = np.clip(np.rint(np.nan_to_num(values.astype(np.float64))), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype)


def _roomy(src: Array) -> Array:
    return src.astype(np.int32) if src.dtype == np.int16 else src


def add_relu_cast(src0: Array, src1: Array, dtype: Any) -> Array:
    return narrowed(add_relu(_roomy(src0), src1), dtype)


def sub_relu_cast(src0: Array, src1: Array, dtype: Any) -> Array:
    return narrowed(sub_relu(_roomy(src0), src1), dtype)


def mul_cast(src0: Array, src1: Array, dtype: Any) -> Array:
    return narrowed(src0 * src1, dtype)


def shift_left(src: Array, distance: int) -> Array:
    """A signed value keeps its sign bit, and loses the bits below it."""
    limits, wide = np.iinfo(src.dtype), src.astype(np.int64)
    return (((wide << distance) & limits.max) | (wide & limits.min)).astype(src.dtype)


def shift_right(src: Array, distance: int) -> Array:
    return (src.astype(np.int64) >> distance).astype(src.dtype)


def saturate(values: Array) -> Array:
    """In half and bfloat16, the bits of the largest value are one less than those of infinity."""
    bits = values.view(np.uint16) - np.isinf(values)
    return np.where(np.isnan(values), 0, bits).view(values.dtype)


def saturated(compute: Callable[..., Array], *operands: Any) -> Array:
    return saturate(compute(*operands))


def any_bit(values: list[Array], marks: list[Array]) -> Array:
    """In a bitwise instruction, each bit is undefined on its own account."""
    return reduce(np.bitwise_or, marks).copy()
