"""A core's identity, scalar helpers and debugging output."""

import re
from typing import Any, Generic, TypeVar

import numpy as np

from ascendlab.language import catalog, numbers, scalar_access
from ascendlab.language.enums import DataFormat
from ascendlab.machine.core import enter
from ascendlab.machine.dtypes import DataType, as_dtype
from ascendlab.machine.hardware import BLOCK, S
from ascendlab.machine.isa import NOTE, Instruction, Op

T = TypeVar("T")
PRINTF = Op("printf", NOTE)
ONE_BLK_SIZE = DEFAULT_C0_SIZE = BLOCK


class ConstExpr(Generic[T]):
    """Marks a parameter that pyasc fixes at compile time. In the model every parameter is an ordinary value."""

    def __new__(cls, value: T) -> T:  # type: ignore[misc]
        return value


@catalog.scalars("() -> int64_t")
def get_block_idx() -> int:
    """This core's number, from 0."""
    return enter().index


@catalog.scalars("() -> int64_t")
def get_block_num() -> int:
    """The number of cores in the launch."""
    return len(enter().launch.cores)


def _constant(name: str, value: int, meaning: str, *forms: str, cpp: str | None = None) -> None:
    def function() -> int:
        return value

    function.__doc__ = f"{meaning}: {value}."
    catalog.scalars(*forms, name=name, cpp=cpp)(function)


_constant("get_sub_block_idx", 0, "This core's place in its group, which is this core alone", "() -> int64_t")
_constant("get_sub_block_num", 1, "The vector cores of its group", "() -> int64_t")
_constant("get_task_ratio", 1, "Vector cores to a block", "() -> int64_t", cpp="GetTaskRatio GetTaskRation")
_constant("get_data_block_size_in_bytes", BLOCK, "The bytes of a block")
_constant("ascend_is_aiv", True, "Whether this is a vector core", cpp="ASCEND_IS_AIV")
_constant("ascend_is_aic", False, "Whether this is a cube core", cpp="ASCEND_IS_AIC")


@catalog.scalars(cpp="DivCeil")
def ceildiv(x: int, y: int) -> int:
    """x / y, rounded up."""
    x, y = (int(each) if isinstance(each, np.integer) else each for each in (x, y))  # an unsigned one has no negative
    return -(-x // y)


@catalog.scalars(cpp="")
def number(value: float, dtype: DataType) -> Any:
    """`value` converted as C would convert it."""
    return numbers.converted(value, as_dtype(dtype))


class ScalarArray(list[Any]):
    """A small array in the scalar pipe's own memory."""

    dtype: DataType

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, number(value, self.dtype))


@catalog.scalars(cpp="")
def array(dtype: DataType, length_or_values: Any = None, fill_value: float | None = None, **named: Any) -> ScalarArray:
    """A small array on the scalar pipe: `array(dtype, length, fill_value)` or `array(dtype, values)`."""
    given = named.get("length", named.get("values", length_or_values))
    values = [fill_value or 0] * int(given) if np.ndim(given) == 0 else given
    made = ScalarArray(number(value, dtype) for value in values)
    made.dtype = dtype
    return made


@catalog.scalars(cpp="")
def static_range(*bounds: int) -> range:
    """Python's `range`, also called `asc.range`. pyasc unrolls a loop over `static_range`."""
    return range(
        *(bound if type(bound) is int else numbers.whole(enter(), bound, "a loop's bound") for bound in bounds)
    )


@catalog.scalars(cpp="")
def static_assert(test: object, message: str = "static_assert failed") -> None:
    """Raise `AssertionError` unless `test` holds."""
    if not test:
        raise AssertionError(message)


class ShapeInfo:
    """A shape that travels with a tensor. Only some library calls read it."""

    def __init__(self, shape: Any = None, original_shape: Any = None, data_format: DataFormat | None = None) -> None:
        self._shape = list(shape or ())
        self._original_shape = list(original_shape or self._shape)
        self.data_format = data_format

    def shape(self, dim: int) -> int:
        return self._shape[dim]

    def original_shape(self, dim: int) -> int:
        return self._original_shape[dim]


@catalog.scalars()
def get_shape_size(shape_info: ShapeInfo) -> int:
    """The elements of a `ShapeInfo`."""
    return int(np.prod(shape_info._shape))


def c_format(template: str, values: tuple[Any, ...]) -> str:
    python = re.sub(r"%(%|([-+ #0-9.*]*)(?:hh|h|ll|l|z|j|t|L)?([a-zA-Z]))", _python_conversion, template)
    try:
        return python % tuple(
            float(value) if isinstance(value, np.generic) and value.dtype.kind not in "iub" else value
            for value in values
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"The format {template!r} does not suit its values: {error}.") from None


def _python_conversion(match: re.Match[str]) -> str:
    if match[1] == "%":
        return "%%"
    return "%#x" if match[3] == "p" else f"%{match[2]}{match[3]}"


@catalog.scalars(cpp="printf")
def printf(desc: str, *params: Any) -> None:
    """Print with a C format."""
    core = enter()
    core.issue(Instruction(PRINTF, S, core.site))
    print(c_format(desc, params), end="")


@catalog.scalars()
def dump_tensor(tensor: Any, desc: int, dump_size: int, shape_info: ShapeInfo | None = None) -> None:
    """Print the first `dump_size` elements under the label `desc`. An undefined element shows as "?"."""
    scalar_access.dump(enter(), tensor, desc, dump_size)


@catalog.scalars(*(f"<T>({kind}_<T> tensor, index, count_off, dump_size)" for kind in ("Local", "Global")))
def dump_acc_chk_point(tensor: Any, index: int, count_off: int, dump_size: int) -> None:
    """`dump_tensor` from element `count_off` on, under the label `index`."""
    scalar_access.dump(enter(), tensor, index, dump_size, count_off)


@catalog.scalars("()")
def trap(message: str = "the kernel called trap()") -> None:
    """Stop this core."""
    enter().halt("trap", message, "the kernel's own check failed: look at the condition that leads here.")
