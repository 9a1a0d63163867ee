"""Host tiling: how a problem is cut into shares, tiles and passes. It is plain integers, and launches nothing.

The rules for RmsNorm, LayerNorm, hypot_grad and sscal give the same numbers as Huawei's host code. Where that code
returns false, writes nothing or misbehaves, these raise `TilingError`.
"""

from ascendlab.language.adv.tilings import LayerNormTiling, RmsNormTiling
from ascendlab.tiling.base import TilingError, TmpSize, rows_that_fit
from ascendlab.tiling.functions import function_tmp_size
from ascendlab.tiling.norms import layernorm, layernorm_tmp_size, rmsnorm, rmsnorm_tmp_size
from ascendlab.tiling.splits import HypotTiling, SscalTiling, hypot_grad, sscal

__all__ = [
    "HypotTiling", "LayerNormTiling", "RmsNormTiling", "SscalTiling", "TilingError", "TmpSize", "function_tmp_size",
    "hypot_grad", "layernorm", "layernorm_tmp_size", "rmsnorm", "rmsnorm_tmp_size", "rows_that_fit", "sscal",
]  # fmt: skip
