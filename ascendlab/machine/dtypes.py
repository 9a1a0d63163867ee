"""Element types. There is one object per type, so they compare by identity."""

import sys
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ascendlab.wording import ntr, plural, tr

Array = NDArray[Any]

_BITS = {
    "void": 0, "int4": 4, "int8": 8, "uint8": 8, "int16": 16, "uint16": 16, "float16": 16, "bfloat16": 16,
    "int32": 32, "uint32": 32, "float32": 32, "int64": 64, "uint64": 64, "float64": 64,
}  # fmt: skip


class DataType:
    """An element type, as pyasc's `DataType`."""

    __slots__ = ("__dict__", "bitwidth", "name", "size")
    _made: ClassVar[dict[str, "DataType"]] = {}
    name: str
    bitwidth: int
    size: int
    """Bytes in an element. Two int4 values share one."""

    def __new__(cls, name: str) -> "DataType":
        if name not in cls._made:
            if name not in _BITS:
                raise TypeError(tr("The chip has no element type {name}.", name=name))
            self = cls._made[name] = super().__new__(cls)
            self.name, self.bitwidth, self.size = name, _BITS[name], max(1, _BITS[name] // 8)
        return cls._made[name]

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return DataType, (self.name,)

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def numpy(self) -> np.dtype:
        if self.name == "bfloat16":
            import ml_dtypes  # slow to import, and few kernels need it

            return np.dtype(ml_dtypes.bfloat16)
        return np.dtype("uint8" if self.bitwidth < 8 else self.name)

    @cached_property
    def bits(self) -> np.dtype:
        """The unsigned type of the same size."""
        return np.dtype(f"u{self.size}")

    def sizeof(self) -> int:
        return self.size

    def is_float(self) -> bool:
        return "float" in self.name

    def is_int(self) -> bool:
        return "int" in self.name

    def is_signed(self) -> bool:
        return self.name.startswith("int")

    def is_unsigned(self) -> bool:
        return self.name.startswith("uint")

    def is_numeric(self) -> bool:
        return self.bitwidth > 0

    def is_void(self) -> bool:
        return self.bitwidth == 0

    def amount(self, count: int) -> str:
        """`count` elements in words: "12 floats"."""
        if self.name == "float32":
            return plural(count, "float")
        if self.name == "float16":
            return ntr("{n:,} half", "{n:,} halves", count)
        return ntr("{n:,} {name} value", "{n:,} {name} values", count, name=self.name)


def as_dtype(dtype: Any) -> DataType:
    """Accept NumPy's types and names as well as ours."""
    if type(dtype) is DataType:
        return dtype
    if isinstance(dtype, str) and dtype in _BITS:
        return DataType(dtype)
    if isinstance(dtype, np.dtype | type):
        return DataType(np.dtype(dtype).name)
    raise TypeError(tr("Expected an element type such as asc.float32 or x.dtype, not {dtype!r}.", dtype=dtype))


void, int4, int8, uint8 = DataType("void"), DataType("int4"), DataType("int8"), DataType("uint8")
int16, uint16, int32, uint32 = DataType("int16"), DataType("uint16"), DataType("int32"), DataType("uint32")
int64, uint64 = DataType("int64"), DataType("uint64")
float16, bfloat16 = DataType("float16"), DataType("bfloat16")
float32, float64 = DataType("float32"), DataType("float64")


def as_array(name: str, value: Any) -> Array | None:
    """A NumPy array, or a NumPy view of a torch tensor. None for anything else."""
    if isinstance(value, np.ndarray):
        return np.asarray(value) if type(value) is not np.ndarray else value
    if not (hasattr(value, "numpy") and callable(value.numpy)):
        return None
    device = getattr(value, "device", "cpu")
    if getattr(device, "type", device) != "cpu":
        raise TypeError(
            tr(
                "`{name}` is a tensor on {device}, and the model runs on the CPU: pass {name}.cpu().",
                name=name,
                device=device,
            )
        )
    tensor = value.detach() if hasattr(value, "detach") else value
    if str(getattr(tensor, "dtype", "")) == "torch.bfloat16":
        return tensor.view(sys.modules["torch"].int16).numpy().view(bfloat16.numpy)
    return tensor.numpy()
