"""From a launch's arguments to allocations in GM, and to what each core receives."""

import copy
from enum import Enum
from functools import cache
from typing import Any, NoReturn

import numpy as np

from ascendlab.language import integers
from ascendlab.language.tensors import GlobalAddress
from ascendlab.machine.dtypes import Array, DataType, as_array
from ascendlab.machine.intervals import round_up
from ascendlab.machine.trace import ArrayInfo
from ascendlab.wording import tr

_GM_ALIGNMENT = 512
_SHARED = (int, float, bool, str, bytes, type(None), GlobalAddress, DataType, np.generic, Enum, type)


class Allocations:
    """The arrays of one launch."""

    def __init__(self) -> None:
        self.infos: list[ArrayInfo] = []
        self.gm: list[Array] = []
        """Each allocation's bytes: the user's own memory, unless that is not laid out as the chip needs."""
        self._given: dict[str, tuple[int, Array]] = {}
        self._copies: dict[int, tuple[Array, Array]] = {}

    def add(self, name: str, array: Array) -> GlobalAddress:
        try:
            dtype = _element_type(array.dtype)
        except TypeError:
            raise TypeError(
                tr("`{name}` is an array of {dtype}, a type that the chip does not have.", name=name, dtype=array.dtype)
            ) from None
        for other_name, (index, other) in self._given.items():
            if _same_memory(array, other):
                self.infos[index].names.append(name)
                break
            if np.shares_memory(array, other):
                raise ValueError(
                    tr(
                        "`{name}` and `{other_name}` overlap in part: pass separate arrays, or the whole array and "
                        "an offset.",
                        name=name,
                        other_name=other_name,
                    )
                )
        else:
            index = self._allocate(name, array, dtype)
        self._given[name] = index, array
        return GlobalAddress(index, 0, dtype)

    def add_list(self, name: str, value: Any) -> GlobalAddress | None:
        """A list of arrays, as the table that `ListTensorDesc` reads. None for any other value."""
        items = value if type(value) is list else []
        arrays = [array for item in items if (array := as_array(name, item)) is not None]
        if not arrays or len(arrays) < len(items):
            return None
        places = [self.add(f"{name}[{index}]", array) for index, array in enumerate(arrays)]
        shapes = [word for at, each in enumerate(arrays) for word in (at << 32 | each.ndim, *(each.shape or [0]))]
        words = [8 + 8 * len(shapes), *shapes, *(self.infos[place.array].address for place in places)]
        return self.add(name, np.array(words, np.uint64))

    def _allocate(self, name: str, array: Array, dtype: DataType) -> int:
        laid_out = array
        if not (array.flags.c_contiguous and array.dtype.isnative and array.flags.aligned):
            laid_out = np.array(array, dtype.numpy, order="C")
            laid_out.flags.writeable = array.flags.writeable
            self._copies[len(self.gm)] = array, laid_out
        address = round_up(self.infos[-1].address + self.infos[-1].nbytes + 32, _GM_ALIGNMENT) if self.infos else 0
        self.infos.append(ArrayInfo([name], dtype, array.shape, array.nbytes, address))
        self.gm.append(laid_out.reshape(-1).view(np.uint8))
        return len(self.gm) - 1

    def write_back(self) -> None:
        for index, (array, laid_out) in self._copies.items():
            if self.infos[index].written:
                array[...] = laid_out

    def outputs(self) -> dict[str, Array]:
        return {name: array for name, (index, array) in self._given.items() if self.infos[index].written}


@cache
def _element_type(dtype: np.dtype) -> DataType:
    return DataType(dtype.name)


def _same_memory(a: Array, b: Array) -> bool:
    if a is b:
        return True
    if a.ctypes.data != b.ctypes.data or a.nbytes != b.nbytes or not a.nbytes:
        return False
    return (a.flags.c_contiguous and b.flags.c_contiguous) or (a.shape, a.strides) == (b.shape, b.strides)


class _Listed(list[Any]):
    """A list may be tiling data. This one speaks up if the kernel takes it for an array."""

    name = ""
    table: GlobalAddress
    """Only a list of arrays has one."""

    def _refuse(self) -> NoReturn:
        raise TypeError(
            tr(
                "`{name}` is a list, and the kernel uses it as an array: pass np.array({name}, np.float32).",
                name=self.name,
            )
        )

    def __add__(self, other: Any) -> Any:
        return list(self) + other if isinstance(other, list) else self._refuse()

    dtype = property(_refuse)


def for_kernel(allocations: Allocations, name: str, value: Any, constant: bool) -> Any:
    array = as_array(name, value)
    if array is not None:
        return allocations.add(name, array)
    if type(value) is list:
        table, value = allocations.add_list(name, value), _Listed(value)
        value.name = name
        if table:
            value.table = table
    if type(value) is float and not constant and not (value.is_integer() and 2**24 < abs(value) <= 2**32):
        with np.errstate(over="ignore"):
            return np.float32(value)  # as in pyasc; a large count that came from `/` stays exact
    if type(value) is int or isinstance(value, np.integer):
        return int(value) if constant else integers.watched(int(value))
    return value


def own_copy(value: Any) -> Any:
    """Each core gets its own copy of an argument, so that one core's changes do not reach the next."""
    if isinstance(value, _SHARED) or (type(value) is _Listed and hasattr(value, "table")):
        return value
    try:
        return copy.deepcopy(value)
    except (TypeError, copy.Error):  # such as a module
        return value
