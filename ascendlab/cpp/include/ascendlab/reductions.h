// The reductions, under their older names and those of CANN 9.1.
#pragma once
#include "ascendlab/instructions.h"

namespace AscendC {

enum class ReduceType { SUM, MAX, MIN };

template <typename T, bool isSetMask = true>
void ReduceSum(Local_<T> dst, Local_<T> src, Local_<T> tmp, int64_t count, ASCENDLAB_HERE) {
    call(here, "reduce_sum", dst, src, tmp, count);
}
template <typename T>
void ReduceSum(Local_<T> dst, Local_<T> src, Local_<T> tmp, Mask_ mask, int64_t repeats, int64_t stride,
               ASCENDLAB_HERE) {
    call(here, "reduce_sum", dst, src, tmp, mask, repeats, stride);
}
template <typename T> T GetReduceRepeatSumSpr(ASCENDLAB_HERE) {
    return ascendlab::as<T>(call(here, "get_reduce_repeat_sum_spr", ascendlab::type<T>));
}
template <typename T> T GetAccVal(ASCENDLAB_HERE) { return GetReduceRepeatSumSpr<T>(here); }

#define ASCENDLAB_STRIDES int64_t dstRep, int64_t srcBlk, int64_t srcRep

#define ASCENDLAB_EXTREME(Name, name)                                                                           \
    template <typename T>                                                                                       \
    void Reduce##Name(Local_<T> dst, Local_<T> src, Local_<T> tmp, int64_t count, bool index = false,           \
                      ASCENDLAB_HERE) {                                                                         \
        call(here, "reduce_" name, dst, src, tmp, count, nullptr, nullptr, index);                              \
    }                                                                                                           \
    template <typename T>                                                                                       \
    void Reduce##Name(Local_<T> dst, Local_<T> src, Local_<T> tmp, Mask_ mask, int64_t repeats, int64_t stride, \
                      bool index = false, ASCENDLAB_HERE) {                                                     \
        call(here, "reduce_" name, dst, src, tmp, mask, repeats, stride, index);                                \
    }                                                                                                           \
    template <typename T, bool isSetMask = true>                                                                \
    void WholeReduce##Name(Local_<T> dst, Local_<T> src, Mask_ mask, int64_t repeats, ASCENDLAB_STRIDES,        \
                           ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, ASCENDLAB_HERE) {                \
        call(here, "whole_reduce_" name, dst, src, mask, repeats, dstRep, srcBlk, srcRep, order, isSetMask);    \
    }
ASCENDLAB_EXTREME(Max, "max")
ASCENDLAB_EXTREME(Min, "min")

template <typename T, bool isSetMask = true>
void WholeReduceSum(Local_<T> dst, Local_<T> src, Mask_ mask, int64_t repeats, ASCENDLAB_STRIDES, ASCENDLAB_HERE) {
    call(here, "whole_reduce_sum", dst, src, mask, repeats, dstRep, srcBlk, srcRep, isSetMask);
}
template <typename T, bool isSetMask = true>
void RepeatReduceSum(Local_<T> dst, Local_<T> src, int64_t repeats, int64_t mask, int64_t dstBlk, int64_t srcBlk,
                     int64_t dstRep, int64_t srcRep, ASCENDLAB_HERE) {
    call(here, "repeat_reduce_sum", dst, src, repeats, mask, dstBlk, srcBlk, dstRep, srcRep, isSetMask);
}

#define ASCENDLAB_REPEATS_FIRST(Name, name)                                                                   \
    template <typename T, bool isSetMask = true>                                                              \
    void Name(Local_<T> dst, Local_<T> src, int64_t repeats, Mask_ mask, ASCENDLAB_STRIDES, ASCENDLAB_HERE) { \
        call(here, name, dst, src, repeats, mask, dstRep, srcBlk, srcRep, isSetMask);                         \
    }
ASCENDLAB_REPEATS_FIRST(BlockReduceSum, "block_reduce_sum")
ASCENDLAB_REPEATS_FIRST(BlockReduceMax, "block_reduce_max")
ASCENDLAB_REPEATS_FIRST(BlockReduceMin, "block_reduce_min")
ASCENDLAB_REPEATS_FIRST(PairReduceSum, "pair_reduce_sum")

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
