// Host tiling for Matmul. Each method is one of ascendlab/tiling/matmul.py.
#pragma once
#include <iostream>  // Huawei's brings it in, and programs rely on that

#include "tiling/tiling_api.h"

namespace matmul_tiling {

enum class TPosition { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, MAX, TSCM, LCM = VECCALC };
enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, COLUMN_MAJOR, ROW_MAJOR = ND };
enum class DataType { DT_FLOAT, DT_FLOAT16, DT_INT8, DT_INT32, DT_UINT8, DT_BF16 = 27, DT_BFLOAT16 = 27, DT_INT4 = 29 };
enum class MatrixTraverse { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType { NORMAL, HF32 };
enum class DequantType { SCALAR, TENSOR };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };
struct MatmulConfigParams {
    int32_t mmConfigType;
    bool enableL1CacheUB;
    ScheduleType scheduleType;
    MatrixTraverse traverse;
    bool enVecND2NZ;
    MatmulConfigParams(int32_t type = 1, bool cache = false, ScheduleType schedule = {}, MatrixTraverse order = {}, bool vector = false)
        : mmConfigType(type), enableL1CacheUB(cache), scheduleType(schedule), traverse(order), enVecND2NZ(vector) {}
};

#define ASCENDLAB_PLAIN(Name, name) \
    template <typename... A> int32_t Name(const A&... a) { return ask(name, plain(a)...).first; }

class MatmulApiTilingBase {
public:
    ASCENDLAB_PLAIN(SetAType, ".set_a_type") ASCENDLAB_PLAIN(SetBType, ".set_b_type")
    ASCENDLAB_PLAIN(SetCType, ".set_c_type") ASCENDLAB_PLAIN(SetBiasType, ".set_bias_type")
    ASCENDLAB_PLAIN(EnableBias, ".enable_bias") ASCENDLAB_PLAIN(SetBias, ".enable_bias")
    ASCENDLAB_PLAIN(SetShape, ".set_shape") ASCENDLAB_PLAIN(SetOrgShape, ".set_org_shape")
    ASCENDLAB_PLAIN(SetFixSplit, ".set_fix_split") ASCENDLAB_PLAIN(SetSplitRange, ".set_split_range")
    ASCENDLAB_PLAIN(SetBufferSpace, ".set_buffer_space") ASCENDLAB_PLAIN(SetTraverse, ".set_traverse")
    ASCENDLAB_PLAIN(SetDequantType, ".set_dequant_type") ASCENDLAB_PLAIN(SetSparse, ".set_sparse")
    ASCENDLAB_PLAIN(SetMadType, ".set_mad_type") ASCENDLAB_PLAIN(SetDoubleBuffer, ".set_double_buffer")
    ASCENDLAB_PLAIN(SetALayout, ".set_a_layout") ASCENDLAB_PLAIN(SetBLayout, ".set_b_layout")
    ASCENDLAB_PLAIN(SetCLayout, ".set_c_layout") ASCENDLAB_PLAIN(SetBatchNum, ".set_batch_num")
    ASCENDLAB_PLAIN(SetBatchInfoForNormal, ".set_batch_info_for_normal")
    ASCENDLAB_PLAIN(GetBaseM, ".get_base_m") ASCENDLAB_PLAIN(GetBaseN, ".get_base_n") ASCENDLAB_PLAIN(GetBaseK, ".get_base_k")
    template <typename... A> void SetMatmulConfigParams(const A&...) {}
    int64_t GetTiling(TCubeTiling& tiling, ASCENDLAB_HERE) {
        return call(here, "host.get_tiling", self_, static_cast<void*>(&found_)).first ? tiling = found_, 0 : -1;
    }

protected:
    explicit MatmulApiTilingBase(const char* kind) : self_(call(ascendlab::Here(), "host.tiler", kind)) {}
    template <typename... A> ascendlab::Value ask(const char* name, const A&... a) {
        return call(ascendlab::Here(), name, self_, a...);
    }
    // Every number is an int32_t to Huawei's classes, so that an unsigned -1 is -1.
    template <typename T> static int32_t plain(const T& number) { return static_cast<int32_t>(number); }
    static ascendlab::Value plain(DataType code) { return ascendlab::type_of(static_cast<ge::DataType>(code)); }
    ascendlab::Value self_;
    TCubeTiling found_;
};

struct MatmulApiTiling : MatmulApiTilingBase {
    template <typename... Platform> explicit MatmulApiTiling(const Platform&...) : MatmulApiTilingBase("MatmulApiTiling") {}
};
using BatchMatmulTiling = MatmulApiTiling;

struct MultiCoreMatmulTiling : MatmulApiTilingBase {
    template <typename... Platform>
    explicit MultiCoreMatmulTiling(const Platform&...) : MatmulApiTilingBase("MultiCoreMatmulTiling") {}
    ASCENDLAB_PLAIN(SetDim, ".set_dim") ASCENDLAB_PLAIN(SetSingleShape, ".set_single_shape")
    ASCENDLAB_PLAIN(SetSingleRange, ".set_single_range") ASCENDLAB_PLAIN(SetAlignSplit, ".set_align_split")
    ASCENDLAB_PLAIN(EnableMultiCoreSplitK, ".enable_multi_core_split_k") ASCENDLAB_PLAIN(SetSplitK, ".enable_multi_core_split_k")
    int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const {
        return m = found_.singleCoreM, n = found_.singleCoreN, k = found_.singleCoreK, m ? 0 : -1;
    }
    int32_t GetCoreNum(int32_t& all, int32_t& alongM, int32_t& alongN) const {
        if (!found_.usedCoreNum) return -1;
        alongM = (found_.M - 1) / found_.singleCoreM + 1, alongN = (found_.N - 1) / found_.singleCoreN + 1;
        return all = found_.usedCoreNum, 0;
    }
};
#undef ASCENDLAB_PLAIN

}  // namespace matmul_tiling
