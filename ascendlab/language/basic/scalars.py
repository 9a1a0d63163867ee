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
from ascendlab.wording import later, tr

T = TypeVar("T")
PRINTF = Op("printf", NOTE)
ONE_BLK_SIZE = DEFAULT_C0_SIZE = BLOCK


class ConstExpr(Generic[T]):
    """Marks a parameter that pyasc fixes at compile time. In the model every parameter is an ordinary value."""

    def __new__(cls, value: T) -> T:  # type: ignore[misc]
        return value


@catalog.scalars("() -> int64_t")
def get_block_idx() -> int:
    """This core's number among those of its kind, from 0. In MIX_AIC_1_2, a block has two vector cores."""
    core = enter()
    return core.launch.block_index(core.index)


@catalog.scalars("() -> int64_t")
def get_block_num() -> int:
    """The number in `kernel[...]`: the cores of a vector kernel, and the groups of a mixed one."""
    launch = enter().launch
    return len(launch.cores) // len(launch.group_of(0))


@catalog.scalars("() -> int64_t")
def get_sub_block_idx() -> int:
    """1 on the second vector core of a group, and otherwise 0."""
    return get_block_idx() % get_task_ratio()


@catalog.scalars("() -> int64_t", cpp="GetTaskRatio GetTaskRation")
def get_task_ratio() -> int:
    """The cores of this kind in a group."""
    core = enter()
    return core.launch.task.kinds.count(core.trace.kind.name)


@catalog.scalars("() -> int64_t")
def get_sub_block_num() -> int:
    """The same as `get_task_ratio`."""
    return get_task_ratio()


@catalog.scalars("() -> int64_t")
def get_data_block_size_in_bytes() -> int:
    """The bytes of a block: 32."""
    return BLOCK


@catalog.scalars(cpp="ASCEND_IS_AIV")
def ascend_is_aiv() -> bool:
    """Whether this is a vector core."""
    return not ascend_is_aic()


@catalog.scalars(cpp="ASCEND_IS_AIC")
def ascend_is_aic() -> bool:
    """Whether this is a cube core."""
    return enter().trace.kind.name == "cube"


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
        *(bound if type(bound) is int else numbers.whole(enter(), bound, later("a loop's bound")) for bound in bounds)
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
        raise ValueError(
            tr("The format {template!r} does not suit its values: {error}.", template=template, error=error)
        ) from None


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
    message = tr("the kernel called trap()") if message == "the kernel called trap()" else message
    enter().halt("trap", message, tr("the kernel's own check failed: look at the condition that leads here."))
