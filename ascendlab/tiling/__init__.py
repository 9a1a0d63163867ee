"""Host tiling: how a problem is cut into shares, tiles and passes. It is plain integers, and launches nothing.

The rules for the library calls, hypot_grad and sscal give the same numbers as Huawei's host code. Where that code
returns false, writes nothing or misbehaves, these raise `TilingError`.
"""

from typing import TYPE_CHECKING, Any

from ascendlab.language import catalog
from ascendlab.language.adv.tilings import TILINGS, LayerNormTiling, RmsNormTiling
from ascendlab.tiling import norm_variants  # noqa: F401
from ascendlab.tiling.base import TilingError, TmpSize, rows_that_fit
from ascendlab.tiling.functions import function_tmp_size
from ascendlab.tiling.matmul import (
    BatchMatmulTiling,
    DequantType,
    MatmulApiTiling,
    MatrixTraverse,
    MultiCoreMatmulTiling,
)
from ascendlab.tiling.norms import layernorm, layernorm_tmp_size, rmsnorm, rmsnorm_tmp_size
from ascendlab.tiling.splits import HypotTiling, SscalTiling, hypot_grad, sscal

__all__ = [
    "HypotTiling", "LayerNormTiling", "RmsNormTiling", "SscalTiling", "TilingError", "TmpSize", "function_tmp_size",
    "hypot_grad", "layernorm", "layernorm_tmp_size", "rmsnorm", "rmsnorm_tmp_size", "rows_that_fit", "sscal",
    "BatchMatmulTiling", "DequantType", "MatmulApiTiling", "MatrixTraverse", "MultiCoreMatmulTiling",
]  # fmt: skip
_DECLARED = {**TILINGS, **{each.function.__name__: each.function for each in catalog.HOST}}
globals().update(_DECLARED, __all__=sorted({*__all__, *_DECLARED}))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
