"""An input that is a list of tensors. The kernel gets the address of a table of 64-bit words:

the offset of the pointers, in bytes
for each tensor, its rank (with its index in the upper half) and then its shape
for each tensor, its address
"""

from math import prod
from typing import Any

from ascendlab.language import numbers, scalar_access
from ascendlab.language.basic.system import check_address
from ascendlab.language.tensors import GlobalAddress, GlobalTensor
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, as_dtype, float32, uint64
from ascendlab.wording import Text, later, tr

_ANY = 2**32 - 1


class TensorDesc:
    """One tensor of a list, once `ListTensorDesc.get_desc` has filled it in."""

    def __init__(self, dtype: DataType = float32) -> None:
        self._dtype, self._index = as_dtype(dtype), 0
        self._shape: list[int] = []
        self._address: Any = None

    def set_shape_addr(self, shape_ptr: Any) -> None:
        """Where the device keeps the shape. The model needs no such place."""

    def get_dim(self) -> int:
        return len(self._shape)

    def get_index(self) -> int:
        return self._index

    def get_shape(self, offset: int) -> int:
        return self._shape[_place(enter(), offset, self._shape, later("dimension"))]

    def get_data_ptr(self) -> GlobalAddress:
        return self._address

    def get_data_obj(self) -> GlobalTensor:
        tensor = GlobalTensor()
        tensor.set_global_buffer(self._address, prod(self._shape) * self._dtype.size)  # in Ascend C too, it gives bytes
        return tensor


def _place(core: Core, index: Any, items: list[Any], noun: Text) -> int:
    if not 0 <= (place := numbers.whole(core, index, later("an index"))) < len(items):
        core.halt(
            "bad-parameter",
            tr("there is no {noun} {place:,} among {count:,}", noun=noun, place=place, count=len(items)),
            tr("count from 0."),
        )
    return place


class ListTensorDesc:
    """Reads the table. From Python, launch the kernel with a list of arrays."""

    def __init__(self, data: Any = None, length: int = _ANY, shape_size: int = _ANY) -> None:
        self._shapes: list[list[int]] = []
        self._pointers: list[int] = []
        if data is not None:
            self.init(data)

    def init(self, data: Any, length: int = _ANY, shape_size: int = _ANY) -> None:
        core, table, data = enter(), GlobalTensor(), getattr(data, "table", data)
        check_address(core, "ListTensorDesc", data)
        table.set_global_buffer(GlobalAddress(data.array, data.offset, uint64))
        array = core.arrays[data.array]

        def word(at: int) -> int:
            if data.offset + 8 * at + 8 > array.nbytes:
                hint = tr(
                    "pass a list of arrays, or a table with the offset of the pointers, the shapes and the pointers."
                )
                core.halt("bad-parameter", tr("`{name}` does not describe a list of tensors", name=array.name), hint)
            return int(scalar_access.get_value(core, table, at))

        pointers_at, at, self._shapes = word(0) // 8, 1, []
        word(pointers_at or array.nbytes)
        while at < pointers_at:
            self._shapes.append([word(at + 1 + dim) for dim in range(word(at) & _ANY)])
            at += 1 + max(len(self._shapes[-1]), 1)
        count = word(1) >> 32 or len(self._shapes)  # a table without shapes has the count in its first entry
        self._pointers = [word(pointers_at + index) for index in range(count)]

    def get_size(self) -> int:
        return len(self._pointers)

    def get_data_ptr(self, index: int, dtype: DataType) -> GlobalAddress:
        core = enter()
        pointer = self._pointers[_place(core, index, self._pointers, later("tensor"))]
        for number, array in enumerate(core.arrays):
            if 0 <= pointer - array.address <= array.nbytes:
                return GlobalAddress(number, pointer - array.address, as_dtype(dtype))
        core.halt(
            "gm-out-of-bounds",
            tr("tensor {index} of the list is not in GM", index=index),
            tr("list addresses from aclrtMalloc."),
        )

    def get_desc(self, desc: TensorDesc, index: int) -> None:
        desc._address, desc._index = self.get_data_ptr(index, desc._dtype), int(index)
        desc._shape = self._shapes[desc._index] if desc._index < len(self._shapes) else []
