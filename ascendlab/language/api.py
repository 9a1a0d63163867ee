"""Every public name of the kernel language. `ascendlab` exports them all, and the functions come from the catalog."""

from typing import TYPE_CHECKING, Any

from ascendlab.language import adv, catalog, enums, params
from ascendlab.language.adv.formats import TransDataParams
from ascendlab.language.adv.matmul import types as matmul_types
from ascendlab.language.basic import (
    between_cores,
    bits,
    casts,
    copies,
    masks,
    picking,
    rearrange,
    reductions,
    scalars,
    selection,
    sync,
    system,
    transposes,
    turns,
    vector,
)
from ascendlab.language.basic.dequant import VdeqInfo
from ascendlab.language.basic.masks import MASK_PLACEHOLDER
from ascendlab.language.basic.scalars import DEFAULT_C0_SIZE, ONE_BLK_SIZE, ConstExpr, ShapeInfo
from ascendlab.language.basic.sorting import MrgSortSrcList
from ascendlab.language.basic.tensor_lists import ListTensorDesc, TensorDesc
from ascendlab.language.cube import loads, modes, multiply, results
from ascendlab.language.pipe import TBuf, TPipe
from ascendlab.language.pools import LocalTensorAuto, TBufPool
from ascendlab.language.queues import TQue, TQueBind
from ascendlab.language.structs import Field, Struct, StructField
from ascendlab.language.tensors import GlobalAddress, GlobalTensor, LocalMemAllocator, LocalTensor
from ascendlab.machine import dtypes
from ascendlab.machine.dtypes import DataType

_CLASSES = (
    *(ConstExpr, DataType, Field, GlobalAddress, GlobalTensor, LocalMemAllocator, LocalTensor, ShapeInfo, Struct),
    *(ListTensorDesc, LocalTensorAuto, TBufPool, TensorDesc),
    *(MrgSortSrcList, TransDataParams, VdeqInfo),
    *(StructField, TBuf, TPipe, TQue, TQueBind, *enums.ENUMS, *matmul_types.ENUMS, *params.Params.__subclasses__()),
)
EXPORTS: dict[str, Any] = {
    **catalog.exports(),
    **{each.__name__: each for each in _CLASSES},
    **{name: each for name, each in vars(dtypes).items() if isinstance(each, DataType)},
    "half": dtypes.float16, "float_": dtypes.float32, "double": dtypes.float64, "int_": dtypes.int32,
    "MASK_PLACEHOLDER": MASK_PLACEHOLDER, "DEFAULT_C0_SIZE": DEFAULT_C0_SIZE, "ONE_BLK_SIZE": ONE_BLK_SIZE,
    "TOTAL_L1_SIZE": 524_288 - 256, "TOTAL_L0C_SIZE": 131_072,
    "adv": adv, "range": scalars.static_range,
}  # fmt: skip
globals().update(EXPORTS, __all__=list(EXPORTS))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
