// Ascend C for ascendlab's model of an Atlas A2 chip. The names are Huawei's; none of the code is.
#pragma once
#include "ascendlab/chip.h"
#include "ascendlab/debug.h"
#include "ascendlab/generated_functions.h"
#include "ascendlab/helpers.h"
#include "ascendlab/launch.h"
#include "ascendlab/memory.h"
#include "ascendlab/wraps.h"

#define __aicore__
#define __host__
#define __global__
#define __vector__
#define __cube__
#define __gm__
#define __ubuf__
#define __cbuf__
#define __cc__
#define __kfc_workspace__
#define __forceinline__ inline
#define __mix__(cube, vector)
#define GM_ADDR uint8_t*
#define ASCEND_IS_AIV ASCENDLAB_BY_CORE(g_coreType == ::AscendC::AIV)
#define ASCEND_IS_AIC ASCENDLAB_BY_CORE(g_coreType == ::AscendC::AIC)
#define ASCEND_IS_NOT_AIC ASCEND_IS_AIV
#define ASCEND_IS_NOT_AIV ASCEND_IS_AIC
#define ASCENDLAB_TASK_TYPE(rank, ...) ::ascendlab::call(::ascendlab::Here(), "host.task_type", #__VA_ARGS__, rank)
#define KERNEL_TASK_TYPE_DEFAULT(type) ASCENDLAB_TASK_TYPE(1, type)
#define KERNEL_TASK_TYPE(key, type) if (TILING_KEY_IS(key)) ASCENDLAB_TASK_TYPE(2, type)
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST(first, second) (TILING_KEY_IS(first) || TILING_KEY_IS(second))
#define likely(condition) (condition)
#define unlikely(condition) (condition)

// A build defines ASCENDLAB_TILING anew when one struct serves the whole source.
#define REGISTER_TILING_DEFAULT(Struct) using RegisteredTilingData = Struct
#define ASCENDLAB_TILING RegisteredTilingData
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, address) \
    Struct name;                                           \
    ::ascendlab::call(::ascendlab::Here(), "host.read_tiling", (void*)&name, (const void*)(address), sizeof(name))
#define GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT(ASCENDLAB_TILING, name, address)
#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, address) \
    GET_TILING_DATA_WITH_STRUCT(Struct, name##_data, address); \
    const Struct* name = &name##_data
#define GET_TILING_DATA_MEMBER(Struct, member, name, address)   \
    GET_TILING_DATA_WITH_STRUCT(Struct, name##_whole, address); \
    auto& name = name##_whole.member
#define REGISTER_TILING_FOR_TILINGKEY(condition, Struct)
#define REGISTER_NONE_TILING
#define __tiling_data_ptr__ const

using float16_t = half;
using float32_t = float;
using float64_t = double;
namespace matmul {}

enum event_t : int32_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

// The compiler's own built-ins, which older kernels call directly.
inline void pipe_barrier(pipe_t pipe, ASCENDLAB_HERE) { call(here, "pipe_barrier", pipe); }
inline void set_flag(pipe_t from, pipe_t to, int32_t id, ASCENDLAB_HERE) {
    call(here, "host.flag", "set_flag", from, to, id);
}
inline void wait_flag(pipe_t from, pipe_t to, int32_t id, ASCENDLAB_HERE) {
    call(here, "host.flag", "wait_flag", from, to, id);
}
#define set_ffts_base_addr(address) void(sizeof(address))  // cores need no shared memory to signal here
inline int64_t get_block_idx() { return block_idx; }
inline int64_t get_block_num() { return block_num; }

namespace AscendC {

using ::bfloat16_t, ::half, ::int4b_t;

constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr GatherMaskMode defaultGatherMaskMode{};
constexpr uint16_t ONE_BLK_SIZE = 32, DEFAULT_C0_SIZE = 32, ONE_REPEAT_BYTE_SIZE = 256;
constexpr uint8_t DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1, DEFAULT_REPEAT_STRIDE = 8, MAX_REPEAT_TIMES = 255;
constexpr uint8_t B8_BYTE_SIZE = 1, B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4, B64_BYTE_SIZE = 8, ONE_BYTE_BIT_SIZE = 8;
constexpr int32_t B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8, HALF_DEFAULT_REPEAT_STRIDE = 4;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64;
constexpr int32_t BLOCK_CUBE = 16, CUBE_MAX_SIZE = 256, PAD_SIZE = 4, MIX = 0, AIC = 1, AIV = 2;

// Huawei's compiler builds a mixed kernel once for each kind of core. Here one build decides as it runs.
#ifdef ASCENDLAB_CUBE
#define ASCENDLAB_BY_CORE
inline const int32_t& g_coreType = ascendlab::core_type;
#else
#define ASCENDLAB_BY_CORE constexpr
constexpr int32_t g_coreType = AIV;
#endif

constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }

}  // namespace AscendC
using AscendC::g_coreType;
