"""The parameter objects of copies and repeat-form instructions."""

from dataclasses import dataclass
from typing import ClassVar

from ascendlab.machine.dtypes import DataType


class Params:
    """A subclass is also a struct in C++, with its fields in camel case.

    A field is a bool, an int, a float, a member of an enum of `enums.py`, or a tuple of ints, which is an array.
    A default that differs in C++ is the field's metadata "cpp".
    """

    _aggregate: ClassVar[bool] = False
    """Whether C++ fills it from braces, in part or by name. If not, a constructor takes all the fields or none."""
    _constructors: ClassVar[tuple[str, ...]] = ()
    """Or the fields that each constructor takes in C++. Those from a slash on may be left out."""
    _typed: ClassVar[bool] = False
    """Whether it is a template in C++, whose float fields have the element type."""


@dataclass
class DataCopyParams(Params):
    """Rows for a copy. For `data_copy` the length and the gaps are in blocks."""

    block_count: int = 1
    block_len: int = 0
    src_stride: int = 0
    dst_stride: int = 0


@dataclass
class DataCopyExtParams(Params):
    """Rows for `data_copy_pad`: the length is in bytes, and the gaps in bytes in GM and in blocks in UB."""

    block_count: int = 1
    block_len: int = 0
    src_stride: int = 0
    dst_stride: int = 0
    rsv: int = 0


@dataclass
class DataCopyPadParams(Params):
    is_pad: bool = False
    left_padding: int = 0
    right_padding: int = 0
    padding_value: float = 0


@dataclass
class DataCopyPadExtParams(Params):
    """Elements to add on each side of a loaded row, at most 32 bytes a side."""

    dtype: DataType
    is_pad: bool = False
    left_padding: int = 0
    right_padding: int = 0
    padding_value: float = 0


@dataclass
class SliceInfo(Params):
    """One dimension of a slice: pieces from `start_index` to `end_index` inclusive, with `stride` elements between.

    A piece is `burst_len` blocks in the innermost dimension, which comes first. `shape_value` is the whole length.
    """

    start_index: int = 0
    end_index: int = 31
    stride: int = 0
    burst_len: int = 32
    shape_value: int = 0

    _constructors = ("start_index end_index stride burst_len / shape_value",)


@dataclass
class UnaryRepeatParams(Params):
    """Strides in blocks, from start to start."""

    dst_blk_stride: int = 1
    src_blk_stride: int = 1
    dst_rep_stride: int = 8
    src_rep_stride: int = 8


@dataclass
class BinaryRepeatParams(Params):
    """Strides in blocks, from start to start."""

    dst_blk_stride: int = 1
    src0_blk_stride: int = 1
    src1_blk_stride: int = 1
    dst_rep_stride: int = 8
    src0_rep_stride: int = 8
    src1_rep_stride: int = 8


@dataclass
class BrcbRepeatParams(Params):
    dst_blk_stride: int = 1
    dst_rep_stride: int = 8


@dataclass
class CopyRepeatParams(Params):
    """Block strides, then repeat strides, in blocks."""

    dst_stride: int = 0
    src_stride: int = 0
    dst_repeat_size: int = 0
    src_repeat_size: int = 0
