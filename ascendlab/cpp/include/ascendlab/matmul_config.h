// What describes a Matmul while it is compiled. The numbers of the enums are those of language/adv/matmul/types.py.
#pragma once
#include "kernel_operator.h"

enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, COLUMN_MAJOR, ROW_MAJOR = ND };
enum class LayoutMode { NONE, NORMAL, BSNGD, SBNGD, BNGS1S2 };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum IterateMode : uint8_t {
    ITERATE_MODE_NORMAL = 1, ITERATE_MODE_ALL, ITERATE_MODE_BATCH = 4, ITERATE_MODE_N_BATCH = 8, ITERATE_MODE_DEFAULT = 255
};

struct MatmulShapeParams { uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK; };
struct MatmulQuantParams { bool isPerTensor, hasAntiQuantOffset; };
struct MatmulBatchParams { bool isNBatch; BatchMode batchMode; bool isBiasBatch = true; };
struct MatmulBiasParams { bool enableSetBias = true; };
struct MatmulFuncParams {
    bool intrinsicsCheck, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
    uint32_t doMTE2Preload;
    IterateOrder iterateOrder;
    ScheduleType scheduleType;
    bool enableReuse = true, enableUBReuse, isPartialOutput, isA2B2Shared, isEnableChannelSplit, enableKdimReorderLoad;
};

struct MatmulConfig : MatmulShapeParams, MatmulQuantParams, MatmulBatchParams, MatmulBiasParams, MatmulFuncParams {
    bool doNorm{}, doBasicBlock{}, doMultiDataLoad{}, doSpecialBasicBlock{}, doIBShareNorm{}, doSpecialMDL{};
    bool enUnitFlag = true, enableInit = true, enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true;
    bool enableSetTail = true, enableQuantVector = true, enableSetDefineData = true;
    bool enableMixDualMaster{}, enableStaticPadZeros{}, isCO1Shared{};
    uint32_t stepM{}, stepN{}, baseMN{}, singleCoreMN{}, sharedCO1BufferSize{};
    uint8_t iterateMode = ITERATE_MODE_DEFAULT;
};

// Each keeps the options that the model obeys.
constexpr MatmulConfig GetNormalConfig(
    bool longRows = false, bool = false, bool = false, BatchMode = {}, bool = true, IterateOrder order = IterateOrder::UNDEF,
    ScheduleType = {}, bool unitFlag = true, bool dualMaster = false) {
    MatmulConfig made{};
    made.doNorm = true, made.intrinsicsCheck = longRows, made.iterateOrder = order;
    made.enUnitFlag = unitFlag, made.enableMixDualMaster = dualMaster;
    return made;
}
constexpr MatmulConfig GetMDLConfig(
    bool longRows = false, bool = false, uint32_t = 0, bool = false, bool = false, bool = false, bool unitFlag = false,
    bool = true, bool = true, bool = false, bool dualMaster = false, bool = false, bool = false) {
    MatmulConfig made = GetNormalConfig(longRows, false, false, {}, true, IterateOrder::UNDEF, {}, unitFlag, dualMaster);
    return made.doNorm = false, made.doMultiDataLoad = true, made;
}
template <typename... Ignored> constexpr MatmulConfig GetSpecialMDLConfig(bool longRows = false, Ignored...) {
    return GetMDLConfig(longRows);
}
constexpr MatmulConfig GetIBShareNormConfig(
    bool longRows = false, bool = false, bool = false, BatchMode = {}, bool = false, bool unitFlag = true) {
    return GetNormalConfig(longRows, false, false, {}, true, IterateOrder::UNDEF, {}, unitFlag);
}
constexpr MatmulConfig GetBasicConfig(uint32_t m, uint32_t n, uint32_t k, bool longRows = false, bool = false, BatchMode = {}) {
    MatmulConfig made = GetIBShareNormConfig(longRows, false, false, {}, false, false);
    return made.basicM = m, made.basicN = n, made.basicK = k, made;
}
inline constexpr MatmulConfig CFG_NORM = GetNormalConfig(), CFG_MDL = GetMDLConfig();
inline constexpr MatmulConfig CFG_IBSHARE_NORM = GetIBShareNormConfig(), MM_CFG_BB = GetBasicConfig(128, 128, 128);

template <MatmulConfigMode mode, typename... Parts> constexpr MatmulConfig GetMMConfig(const Parts&... parts) {
    MatmulConfig made = mode == MatmulConfigMode::CONFIG_MDL || mode == MatmulConfigMode::CONFIG_SPECIALMDL ? CFG_MDL : CFG_NORM;
    ((static_cast<Parts&>(made) = parts), ...);
    return made;
}

// The fields of a tiling that can be fixed in the source. One that is -1 comes from the host.
#define ASCENDLAB_STATIC_FIELDS(each)                                                                                  \
    each(usedCoreNum) each(M) each(N) each(Ka) each(Kb) each(singleCoreM) each(singleCoreN) each(singleCoreK)          \
    each(baseM) each(baseN) each(baseK) each(depthA1) each(depthB1) each(stepM) each(stepN) each(stepKa) each(stepKb)  \
    each(isBias) each(iterateOrder) each(dbL0A) each(dbL0B) each(dbL0C)
#define ASCENDLAB_UNSET(field) int32_t field = -1;
#define ASCENDLAB_OVERRIDE(field) if (field != -1) tiling.field = field;
struct MatmulApiStaticTiling {
    ASCENDLAB_STATIC_FIELDS(ASCENDLAB_UNSET)
    MatmulConfig cfg = CFG_NORM;
    void override(TCubeTiling& tiling) const { ASCENDLAB_STATIC_FIELDS(ASCENDLAB_OVERRIDE) }
};

namespace AscendC {

using ::CubeFormat, ::LayoutMode, ::MatmulConfig;

template <TPosition position, CubeFormat as, typename Element, bool transposes = false, LayoutMode batches = LayoutMode::NONE,
          bool shared = false>
struct MatmulType {
    using T = Element;
    static constexpr TPosition pos = position;
    static constexpr CubeFormat format = as;
    static constexpr LayoutMode layout = batches;
    static constexpr bool isTrans = transposes, ibShare = shared;
    void describe(ascendlab::Arguments& out) const {
        out.group("adv.MatmulType", pos, format, ascendlab::type<T>, isTrans, layout, ibShare);
    }
};

template <typename T> struct GetMmDstType { using Type = std::conditional_t<ascendlab::is_real<T>, float, int32_t>; };

template <typename A, typename B, typename C, typename Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t l1Bytes = 524032) {
    MatmulApiStaticTiling t{};
    t.cfg = config;
    if (config.singleCoreM) t.singleCoreM = config.singleCoreM, t.singleCoreN = config.singleCoreN, t.singleCoreK = config.singleCoreK;
    if (!config.basicM) return t;
    t.baseM = config.basicM, t.baseN = config.basicN, t.baseK = config.basicK;
    const int32_t a = t.baseM * t.baseK * sizeof(typename A::T), b = t.baseN * t.baseK * sizeof(typename B::T);
    t.stepM = t.stepN = 1, t.stepKa = t.stepKb = 8 * (a + b) < l1Bytes ? 4 : 1, t.depthA1 = t.depthB1 = 2 * t.stepKa;
    t.dbL0A = 1 + (a <= 32768), t.dbL0B = 1 + (b <= 32768), t.dbL0C = 1 + (t.baseM * t.baseN <= 16384);
    t.isBias = config.enableSetBias && t.baseN <= 256;
    return t;
}

template <auto copyOut = nullptr, auto copyA = nullptr, auto copyB = nullptr> struct MatmulCallBackFunc {
    static constexpr auto DataCopyOut = copyOut;
    static constexpr auto CopyA1 = copyA;
    static constexpr auto CopyB1 = copyB;
};

namespace Impl {
constexpr int32_t QUEUE_DEPTH = 1;
namespace Detail {
enum Policy { MatmulPolicy, TrianUpperMatmulPolicy, TrianLowerMatmulPolicy, NBuffer33MatmulPolicy };
}
}  // namespace Impl

}  // namespace AscendC
