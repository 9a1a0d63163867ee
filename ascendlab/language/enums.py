"""Enumerations, with pyasc's names and values."""

from enum import EnumType, IntEnum
from typing import Any

TPosition = IntEnum("TPosition", "GM A1 A2 B1 B2 C1 C2 CO1 CO2 VECIN VECOUT VECCALC MAX TSCM C2PIPE2GM", start=0)
PipeID = IntEnum(
    "PipeID",
    "PIPE_S PIPE_V PIPE_M PIPE_MTE1 PIPE_MTE2 PIPE_MTE3 PIPE_ALL PIPE_MTE4 PIPE_MTE5 PIPE_V2 PIPE_FIX",
    start=0,
)
HardEvent = IntEnum(
    "HardEvent",
    "MTE2_MTE1 MTE1_MTE2 MTE1_M M_MTE1 MTE2_V V_MTE2 MTE3_V V_MTE3 M_V V_M V_V MTE3_MTE1 MTE1_MTE3 MTE1_V MTE2_M "
    "M_MTE2 V_MTE1 M_FIX FIX_M MTE3_MTE2 MTE2_MTE3 S_V V_S S_MTE2 MTE2_S S_MTE3 MTE3_S MTE2_FIX FIX_MTE2 FIX_S M_S "
    "FIX_MTE3 MTE1_FIX FIX_MTE1 FIX_FIX",
    start=0,
)
RoundMode = IntEnum("RoundMode", "CAST_NONE CAST_RINT CAST_FLOOR CAST_CEIL CAST_ROUND CAST_TRUNC CAST_ODD", start=0)
CMPMODE = IntEnum("CMPMODE", "LT GT EQ LE GE NE", start=0)
SelMode = IntEnum("SelMode", "VSEL_CMPMASK_SPR VSEL_TENSOR_SCALAR_MODE VSEL_TENSOR_TENSOR_MODE", start=0)
ReduceOrder = IntEnum("ReduceOrder", "ORDER_VALUE_INDEX ORDER_INDEX_VALUE ORDER_ONLY_VALUE ORDER_ONLY_INDEX", start=0)
MaskMode = IntEnum("MaskMode", "NORMAL COUNTER", start=0)
Hardware = IntEnum("Hardware", "GM UB L1 L0A L0B L0C BIAS FIXBUF MAX", start=0)
CacheMode = IntEnum(
    "CacheMode", {"CACHE_MODE_NORMAL": 0, "CACHE_MODE_DISABLE": 1, "CACHE_MODE_LAST": 2, "CACHE_MODE_PERSISTENT": 4}
)
CacheRwMode = IntEnum("CacheRwMode", "READ WRITE RW")
CacheLine = IntEnum("CacheLine", "SINGLE_CACHE_LINE ENTIRE_DATA_CACHE", start=0)
DcciDst = IntEnum("DcciDst", "CACHELINE_ALL CACHELINE_UB CACHELINE_OUT CACHELINE_ATOMIC", start=0)
MemDsbT = IntEnum("MemDsbT", "ALL DDR UB SEQ", start=0)
DataFormat = IntEnum("DataFormat", "ND NZ NCHW NC1HWC0 NHWC NCDHW NDC1HWC0 FRACTAL_Z_3D", start=0)
ReducePattern = IntEnum("ReducePattern", "AR RA R", start=0)
DeQuantMode = IntEnum("DeQuantMode", "DEQUANT_WITH_SINGLE_ROW DEQUANT_WITH_MULTI_ROW", start=0)
CumSumAlgorithm = IntEnum("CumSumAlgorithm", "CUMSUM_ALGORITHM_LINEBYLINE CUMSUM_ALGORITHM_SKLANSKY", start=0)
SaturationMode = IntEnum("SaturationMode", "FLOAT FLOAT8 INT CAST", start=0)
SoftmaxMode = IntEnum("SoftmaxMode", "SOFTMAX_NORMAL SOFTMAX_OUTPUT_WITHOUT_BRC", start=0)
GatherMaskMode = IntEnum("GatherMaskMode", "DEFAULT VERSION_V2", start=0)
TransposeType = IntEnum(
    "TransposeType",
    "TRANSPOSE_TYPE_NONE TRANSPOSE_NZ2ND_0213 TRANSPOSE_NZ2NZ_0213 TRANSPOSE_NZ2NZ_012_WITH_N "
    "TRANSPOSE_NZ2ND_012_WITH_N TRANSPOSE_NZ2ND_012_WITHOUT_N TRANSPOSE_NZ2NZ_012_WITHOUT_N TRANSPOSE_ND2ND_ONLY "
    "TRANSPOSE_ND_UB_GM TRANSPOSE_GRAD_ND_UB_GM TRANSPOSE_ND2ND_B16 TRANSPOSE_NCHW2NHWC TRANSPOSE_NHWC2NCHW",
    start=0,
)
TopKMode = IntEnum("TopKMode", "TOPK_NORMAL TOPK_NSMALL", start=0)
SortType = IntEnum("SortType", "RADIX_SORT MERGE_SORT", start=0)
CO2Layout = IntEnum("CO2Layout", "NZ ROW_MAJOR COLUMN_MAJOR", start=0)
QuantModes = IntEnum(
    "QuantModes", "NoQuant F322F16 F322BF16 DEQF16 VDEQF16 QF322B8_PRE VQF322B8_PRE REQ8 VREQ8", start=0
)
FmatrixMode = IntEnum("FmatrixMode", "FMATRIX_LEFT FMATRIX_RIGHT", start=0)
HF32Mode = IntEnum("HF32Mode", "DISABLE ENABLE", start=0)
HF32TransMode = IntEnum("HF32TransMode", "NEAREST_EVEN NEAREST_ZERO", start=0)

ENUMS: list[Any] = [each for each in list(globals().values()) if isinstance(each, EnumType) and each is not IntEnum]
