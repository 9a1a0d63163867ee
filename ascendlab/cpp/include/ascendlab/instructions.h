// What the generated overloads need, and the few calls that do more in C++ than pass their arguments on.
// Counts, repeats and strides are 64 bits wide, so that a value which the chip's narrower field would cut is reported.
#pragma once
#include "ascendlab/layout.h"
#include "ascendlab/queues.h"

namespace AscendC {

// Short names for parameters. The underscore keeps them clear of a kernel's own under `using namespace AscendC`.
using Bytes_ = uint8_t*;
using Mask_ = ascendlab::Mask;
template <typename T> using Local_ = const LocalTensor<T>&;
template <typename T> using Global_ = const GlobalTensor<T>&;
template <typename T> using Sixteen_ = const LocalTensor<T> (&)[16];
template <typename T> using Same_ = std::common_type_t<T>;

template <typename T> struct DataCopyPadExtParams {
    bool isPad;
    int64_t leftPadding, rightPadding;
    T paddingValue;
    constexpr DataCopyPadExtParams(bool isPad = false, int64_t left = 0, int64_t right = 0, T value = T(0))
        : isPad(isPad), leftPadding(left), rightPadding(right), paddingValue(value) {}
    void describe(ascendlab::Arguments& out) const {
        out.group("DataCopyPadExtParams", ascendlab::type<T>, isPad, leftPadding, rightPadding, paddingValue);
    }
};

constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16, MRG_SORT_ELEMENT_LEN = 4, VDEQ_TENSOR_SIZE = 16;

template <typename T> struct MrgSortSrcList {
    LocalTensor<T> src1, src2, src3, src4;
    MrgSortSrcList() {}
    MrgSortSrcList(Local_<T> a, Local_<T> b, Local_<T> c, Local_<T> d) : src1(a), src2(b), src3(c), src4(d) {}
    void describe(ascendlab::Arguments& out) const {
        out.group("MrgSortSrcList", ascendlab::type<T>, src1, src2, src3, src4);
    }
};

struct VdeqInfo {
    float vdeqScale[16] = {};
    int16_t vdeqOffset[16] = {};
    bool vdeqSignMode[16] = {};
    VdeqInfo() {}
    VdeqInfo(const float* scale, const int16_t* offset, const bool* sign) {
        for (int i = 0; i < 16; ++i) vdeqScale[i] = scale[i], vdeqOffset[i] = offset[i], vdeqSignMode[i] = sign[i];
    }
    void describe(ascendlab::Arguments& out) const {
        out.put(ascendlab::Value{ascendlab::Kind::Group, 3, 0, 0, "VdeqInfo"});
        out.list(vdeqScale, 16), out.list(vdeqOffset, 16), out.list(vdeqSignMode, 16);
    }
};

template <bool isAIVOnly = true> void SyncAll(ASCENDLAB_HERE) {
    call(here, "host.hardware_sync");
    call(here, "sync_all(is_aiv_only)", isAIVOnly);
}
template <bool isAIVOnly = true>
void SyncAll(Global_<int32_t> gm, Local_<int32_t> ub, int32_t cores = 0, ASCENDLAB_HERE) {
    call(here, "sync_all", gm, ub, cores);
}

inline float ToFloat(bfloat16_t value) { return value; }
inline bfloat16_t ToBfloat16(float value) { return value; }

struct AscendCUtils {
    // 1 lets a result overflow to infinity, and anything else makes it saturate.
    static void SetOverflow(uint64_t mode, ASCENDLAB_HERE) { call(here, "set_saturation_flag", 0, mode != 1); }
};

// The library's reductions take their pattern as a type.
namespace Pattern::Reduce {
using AR = std::integral_constant<ReducePattern, ReducePattern::AR>;
using RA = std::integral_constant<ReducePattern, ReducePattern::RA>;
}  // namespace Pattern::Reduce

// CANN 9.1 gives each family of reductions one name.

enum class ReduceType { SUM, MAX, MIN };
#define ASCENDLAB_STRIDES int64_t dstRep, int64_t srcBlk, int64_t srcRep

template <ReduceType kind, typename T, typename U = T, bool isSetMask = true>
void ReduceRepeat(Local_<T> dst, Local_<U> src, Mask_ mask, int64_t repeats, ASCENDLAB_STRIDES,
                  ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, ASCENDLAB_HERE) {
    const char* names[] = {"whole_reduce_sum", "whole_reduce_max", "whole_reduce_min"};
    const char* name = names[static_cast<int>(kind)];
    if (kind == ReduceType::SUM) call(here, name, dst, src, mask, repeats, dstRep, srcBlk, srcRep, isSetMask);
    else call(here, name, dst, src, mask, repeats, dstRep, srcBlk, srcRep, order, isSetMask);
}
template <ReduceType kind, typename T, typename U = T, bool isSetMask = true>
void ReduceDataBlock(Local_<T> dst, Local_<U> src, Mask_ mask, int64_t repeats, ASCENDLAB_STRIDES, ASCENDLAB_HERE) {
    const char* names[] = {"block_reduce_sum", "block_reduce_max", "block_reduce_min"};
    call(here, names[static_cast<int>(kind)], dst, src, repeats, mask, dstRep, srcBlk, srcRep, isSetMask);
}
template <ReduceType kind, typename T, typename U = T, bool isSetMask = true>
void ReducePairElem(Local_<T> dst, Local_<U> src, Mask_ mask, int64_t repeats, ASCENDLAB_STRIDES, ASCENDLAB_HERE) {
    static_assert(kind == ReduceType::SUM, "ReducePairElem only sums");
    call(here, "pair_reduce_sum", dst, src, repeats, mask, dstRep, srcBlk, srcRep, isSetMask);
}

}  // namespace AscendC
