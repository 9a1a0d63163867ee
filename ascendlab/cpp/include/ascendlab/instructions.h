// The calls whose C++ form follows no table. Counts, repeats and strides are 64 bits wide here, so that a value that
// the chip's narrower field would cut reaches the model whole and is reported.
#pragma once
#include "ascendlab/queues.h"

// Set for each core before its kernel starts.
inline int64_t block_idx = 0, block_num = 0;

namespace AscendC {

// Short names for parameters. The underscore keeps them clear of a kernel's own under `using namespace AscendC`.
using Mask_ = ascendlab::Mask;
template <typename T> using Local_ = const LocalTensor<T>&;
template <typename T> using Global_ = const GlobalTensor<T>&;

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

// Cores and flags

inline int64_t GetBlockIdx(ASCENDLAB_HERE) { return call(here, "get_block_idx").first; }
inline int64_t GetBlockNum(ASCENDLAB_HERE) { return call(here, "get_block_num").first; }
inline int64_t GetSubBlockIdx(ASCENDLAB_HERE) { return call(here, "get_sub_block_idx").first; }
inline int64_t GetSubBlockNum(ASCENDLAB_HERE) { return call(here, "get_sub_block_num").first; }
inline int64_t GetTaskRatio(ASCENDLAB_HERE) { return call(here, "get_task_ratio").first; }
inline int64_t GetTaskRation(ASCENDLAB_HERE) { return GetTaskRatio(here); }
inline void InitSocState(ASCENDLAB_HERE) { call(here, "init_soc_state"); }
inline void Trap(ASCENDLAB_HERE) { call(here, "trap"); }
template <HardEvent event> void SetFlag(int32_t id, ASCENDLAB_HERE) { call(here, "set_flag", event, id); }
template <HardEvent event> void WaitFlag(int32_t id, ASCENDLAB_HERE) { call(here, "wait_flag", event, id); }
template <pipe_t pipe> void PipeBarrier(ASCENDLAB_HERE) { call(here, "pipe_barrier", pipe); }
template <MemDsbT what> void DataSyncBarrier(ASCENDLAB_HERE) { call(here, "data_sync_barrier", what); }
template <bool isAIVOnly = true> void SyncAll(ASCENDLAB_HERE) {
    call(here, "sync_all");
    block_idx = GetBlockIdx();
}
template <bool isAIVOnly = true>
void SyncAll(Global_<int32_t> gm, Local_<int32_t> ub, int32_t cores = 0, ASCENDLAB_HERE) {
    call(here, "sync_all", gm, ub, cores);
    block_idx = GetBlockIdx();
}
template <typename T, CacheLine lines, DcciDst where = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(Global_<T> dst, ASCENDLAB_HERE) {
    call(here, "data_cache_clean_and_invalid", lines, dst);
}

// Copies

#define ASCENDLAB_DATA_COPY(To, From)                                                                           \
    template <typename T> void DataCopy(To<T> dst, From<T> src, int64_t count, ASCENDLAB_HERE) {                \
        call(here, "data_copy", dst, src, count);                                                               \
    }                                                                                                           \
    template <typename T> void DataCopy(To<T> dst, From<T> src, const DataCopyParams& params, ASCENDLAB_HERE) { \
        call(here, "data_copy", dst, src, params);                                                              \
    }
ASCENDLAB_DATA_COPY(Local_, Global_)
ASCENDLAB_DATA_COPY(Global_, Local_)
ASCENDLAB_DATA_COPY(Local_, Local_)

template <typename T>
void DataCopyPad(Local_<T> dst, Global_<T> src, const DataCopyExtParams& rows, const DataCopyPadExtParams<T>& pad,
                 ASCENDLAB_HERE) {
    call(here, "data_copy_pad", dst, src, rows, pad);
}
template <typename T>
void DataCopyPad(Local_<T> dst, Global_<T> src, const DataCopyParams& rows, const DataCopyPadParams& pad,
                 ASCENDLAB_HERE) {
    call(here, "data_copy_pad", dst, src, rows, pad);
}
template <typename T> void DataCopyPad(Global_<T> dst, Local_<T> src, const DataCopyExtParams& rows, ASCENDLAB_HERE) {
    call(here, "data_copy_pad", dst, src, rows);
}
template <typename T> void DataCopyPad(Global_<T> dst, Local_<T> src, const DataCopyParams& rows, ASCENDLAB_HERE) {
    call(here, "data_copy_pad", dst, src, rows);
}
template <typename T, TPosition position = TPosition::MAX> void SetPadValue(T value, ASCENDLAB_HERE) {
    call(here, "set_pad_value", value);
}
template <typename T> void SetAtomicAdd(ASCENDLAB_HERE) { call(here, "set_atomic_add", ascendlab::type<T>); }
template <typename T> void SetAtomicMax(ASCENDLAB_HERE) { call(here, "set_atomic_max", ascendlab::type<T>); }
template <typename T> void SetAtomicMin(ASCENDLAB_HERE) { call(here, "set_atomic_min", ascendlab::type<T>); }
template <typename T> void SetAtomicType(ASCENDLAB_HERE) { call(here, "set_atomic_type", ascendlab::type<T>); }
inline void SetAtomicNone(ASCENDLAB_HERE) { call(here, "set_atomic_none"); }
inline void DisableDmaAtomic(ASCENDLAB_HERE) { SetAtomicNone(here); }

// Modes of the vector pipe

inline void SetMaskCount(ASCENDLAB_HERE) { call(here, "set_mask_count"); }
inline void SetMaskNorm(ASCENDLAB_HERE) { call(here, "set_mask_norm"); }
inline void ResetMask(ASCENDLAB_HERE) { call(here, "reset_mask"); }
template <typename T, MaskMode mode = MaskMode::NORMAL> void SetVectorMask(int64_t length, ASCENDLAB_HERE) {
    call(here, "host.set_vector_mask", ascendlab::type<T>, mode, length);
}
template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low, ASCENDLAB_HERE) {
    call(here, "host.set_vector_mask", ascendlab::type<T>, mode, high, low);
}
inline void SetDeqScale(half scale, ASCENDLAB_HERE) { call(here, "set_deq_scale", scale); }
template <SaturationMode mode>
void SetSaturationFlag(bool on, ASCENDLAB_HERE) { call(here, "set_saturation_flag", mode, on); }

// Filling, moving and converting

template <typename T, bool isSetMask = true, typename S>
void Duplicate(Local_<T> dst, const S& scalar, int64_t count, ASCENDLAB_HERE) {
    call(here, "duplicate", dst, scalar, count, nullptr, nullptr, nullptr, isSetMask);
}
template <typename T, bool isSetMask = true, typename S>
void Duplicate(Local_<T> dst, const S& scalar, Mask_ mask, int64_t repeats, int64_t blockStride, int64_t repeatStride,
               ASCENDLAB_HERE) {
    call(here, "duplicate", dst, scalar, mask, repeats, blockStride, repeatStride, isSetMask);
}
template <typename T, typename S> void CreateVecIndex(Local_<T> dst, const S& first, int64_t count, ASCENDLAB_HERE) {
    call(here, "create_vec_index", dst, first, count);
}
template <typename T, typename S>
void CreateVecIndex(Local_<T> dst, const S& first, Mask_ mask, int64_t repeats, int64_t blockStride,
                    int64_t repeatStride, ASCENDLAB_HERE) {
    call(here, "create_vec_index", dst, first, mask, repeats, blockStride, repeatStride);
}
template <typename T, bool isSetMask = true>
void Copy(Local_<T> dst, Local_<T> src, Mask_ mask, int64_t repeats, const CopyRepeatParams& params, ASCENDLAB_HERE) {
    call(here, "copy", dst, src, mask, repeats, params, isSetMask);
}
template <typename T>
void Brcb(Local_<T> dst, Local_<T> src, int64_t repeats, const BrcbRepeatParams& params, ASCENDLAB_HERE) {
    call(here, "brcb", dst, src, repeats, params);
}
template <typename T>
void Gather(Local_<T> dst, Local_<T> src, Local_<uint32_t> offsets, int64_t base, int64_t count, ASCENDLAB_HERE) {
    call(here, "gather", dst, src, offsets, base, count);
}
template <typename T>
void Gather(Local_<T> dst, Local_<T> src, Local_<uint32_t> offsets, int64_t base, Mask_ mask, int64_t repeats,
            int64_t stride, ASCENDLAB_HERE) {
    call(here, "gather", dst, src, offsets, base, mask, repeats, stride);
}
template <typename T, typename U>
void Cast(Local_<T> dst, Local_<U> src, RoundMode mode, int64_t count, ASCENDLAB_HERE) {
    call(here, "cast", dst, src, mode, count);
}
template <typename T, typename U, bool isSetMask = true>
void Cast(Local_<T> dst, Local_<U> src, RoundMode mode, Mask_ mask, int64_t repeats, const UnaryRepeatParams& params,
          ASCENDLAB_HERE) {
    call(here, "cast", dst, src, mode, mask, repeats, params, isSetMask);
}
template <typename From, typename To, RoundMode mode> To ScalarCast(From value, ASCENDLAB_HERE) {
    return ascendlab::as<To>(call(here, "scalar_cast", value, ascendlab::type<To>, mode));
}
inline float ToFloat(bfloat16_t value) { return value; }
inline bfloat16_t ToBfloat16(float value) { return value; }

// Comparing and selecting

template <typename T, typename U>
void Compare(Local_<U> dst, Local_<T> src0, Local_<T> src1, CMPMODE mode, int64_t count, ASCENDLAB_HERE) {
    call(here, "compare", dst, src0, src1, mode, count);
}
template <typename T, typename U, bool isSetMask = true>
void Compare(Local_<U> dst, Local_<T> src0, Local_<T> src1, CMPMODE mode, Mask_ mask, int64_t repeats,
             const BinaryRepeatParams& params, ASCENDLAB_HERE) {
    call(here, "compare", dst, src0, src1, mode, mask, repeats, params, isSetMask);
}
#define ASCENDLAB_COMPARE_SCALAR(Name)                                                                      \
    template <typename T, typename U, bool isSetMask = true, typename S>                                    \
    void Name(Local_<U> dst, Local_<T> src, const S& scalar, CMPMODE mode, int64_t count, ASCENDLAB_HERE) { \
        call(here, "compare_scalar", dst, src, scalar, mode, count);                                        \
    }                                                                                                       \
    template <typename T, typename U, bool isSetMask = true, typename S>                                    \
    void Name(Local_<U> dst, Local_<T> src, const S& scalar, CMPMODE mode, Mask_ mask, int64_t repeats,     \
              const UnaryRepeatParams& params, ASCENDLAB_HERE) {                                            \
        call(here, "compare_scalar", dst, src, scalar, mode, mask, repeats, params, isSetMask);             \
    }
ASCENDLAB_COMPARE_SCALAR(CompareScalar)
ASCENDLAB_COMPARE_SCALAR(Compares)

template <typename T, typename U, bool isSetMask = true, typename S>
void Select(Local_<T> dst, Local_<U> bits, Local_<T> src0, const S& src1, SELMODE mode, int64_t count, ASCENDLAB_HERE) {
    call(here, "select", dst, bits, src0, src1, mode, count);
}
template <typename T, typename U, bool isSetMask = true, typename S>
void Select(Local_<T> dst, Local_<U> bits, Local_<T> src0, const S& src1, SELMODE mode, Mask_ mask, int64_t repeats,
            const BinaryRepeatParams& params, ASCENDLAB_HERE) {
    call(here, "select", dst, bits, src0, src1, mode, mask, repeats, params, isSetMask);
}

// The norms

template <typename T, bool isReuseSource = false, typename S>
void LayerNorm(Local_<T> y, Local_<T> mean, Local_<T> variance, Local_<T> x, Local_<T> gamma, Local_<T> beta,
               const S& epsilon, LayerNormTiling& tiling, ASCENDLAB_HERE) {
    call(here, "adv.layernorm", y, mean, variance, x, gamma, beta, static_cast<T>(epsilon), tiling, nullptr,
         isReuseSource);
}
template <typename T, bool isReuseSource = false, typename S>
void LayerNorm(Local_<T> y, Local_<T> mean, Local_<T> variance, Local_<T> x, Local_<T> gamma, Local_<T> beta,
               Local_<uint8_t> tmp, const S& epsilon, LayerNormTiling& tiling, ASCENDLAB_HERE) {
    call(here, "adv.layernorm", y, mean, variance, x, gamma, beta, static_cast<T>(epsilon), tiling, tmp, isReuseSource);
}
template <typename T, bool isBasicBlock = false, typename S>
void RmsNorm(Local_<T> y, Local_<T> x, Local_<T> gamma, const S& epsilon, const RmsNormTiling& tiling, ASCENDLAB_HERE) {
    call(here, "adv.rmsnorm", y, x, gamma, static_cast<T>(epsilon), tiling, nullptr, isBasicBlock);
}
template <typename T, bool isBasicBlock = false, typename S>
void RmsNorm(Local_<T> y, Local_<T> x, Local_<T> gamma, Local_<uint8_t> tmp, const S& epsilon,
             const RmsNormTiling& tiling, ASCENDLAB_HERE) {
    call(here, "adv.rmsnorm", y, x, gamma, static_cast<T>(epsilon), tiling, tmp, isBasicBlock);
}

}  // namespace AscendC
