// The host runtime, as far as a program that launches kernels needs it. A launch has finished when it returns.
#pragma once
#include <algorithm>
#include <string>
#include <vector>

#include "ascendlab/bridge.h"

using aclError = int;
using aclrtStream = void*;
using aclrtContext = void*;
using aclFloat16 = uint16_t;
constexpr aclError ACL_SUCCESS = 0, ACL_ERROR_NONE = 0;

enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEM_MALLOC_HUGE_ONLY, ACL_MEM_MALLOC_NORMAL_ONLY };
enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST, ACL_MEMCPY_DEVICE_TO_DEVICE
};

inline aclError aclInit(const char*) { return ACL_SUCCESS; }
inline aclError aclFinalize() { return ACL_SUCCESS; }
inline aclError aclrtSetDevice(int32_t) { return ACL_SUCCESS; }
inline aclError aclrtResetDevice(int32_t) { return ACL_SUCCESS; }
inline aclError aclrtCreateContext(aclrtContext* context, int32_t) { return *context = context, ACL_SUCCESS; }
inline aclError aclrtSetCurrentContext(aclrtContext) { return ACL_SUCCESS; }
inline aclError aclrtDestroyContext(aclrtContext) { return ACL_SUCCESS; }
inline aclError aclrtCreateStream(aclrtStream* stream) { return *stream = stream, ACL_SUCCESS; }
inline aclError aclrtDestroyStream(aclrtStream) { return ACL_SUCCESS; }
inline aclError aclrtSynchronizeStream(aclrtStream) { return ACL_SUCCESS; }
inline aclError aclrtSynchronizeStreamWithTimeout(aclrtStream, int32_t) { return ACL_SUCCESS; }
inline aclError aclrtSynchronizeDevice() { return ACL_SUCCESS; }
enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL };
inline aclError aclrtGetLastError(aclrtLastErrLevel) { return ACL_SUCCESS; }
inline const char* aclGetRecentErrMsg() { return ""; }
inline float aclFloat16ToFloat(aclFloat16 bits) {
    half value;
    return value.bits = bits, value;
}
inline aclFloat16 aclFloatToFloat16(float value) { return half(value).bits; }

inline aclError aclrtMallocHost(void** address, size_t bytes) { return !(*address = std::calloc(bytes + 1, 1)); }
inline aclError aclrtFreeHost(void* address) { return std::free(address), ACL_SUCCESS; }
inline aclError aclrtMalloc(void** address, size_t bytes, aclrtMemMallocPolicy, ASCENDLAB_HERE) {
    return *address = ascendlab::as<void*>(call(here, "host.malloc", bytes)), ACL_SUCCESS;
}
inline aclError aclrtFree(void* address, ASCENDLAB_HERE) { return call(here, "host.free", address), ACL_SUCCESS; }
inline aclError aclrtMemcpy(void* dst, size_t room, const void* src, size_t bytes, aclrtMemcpyKind, ASCENDLAB_HERE) {
    return call(here, "host.memcpy", dst, room, src, bytes), ACL_SUCCESS;
}
inline aclError aclrtMemcpyAsync(void* dst, size_t room, const void* src, size_t bytes, aclrtMemcpyKind kind,
                                 aclrtStream, ASCENDLAB_HERE) {
    return aclrtMemcpy(dst, room, src, bytes, kind, here);
}
inline aclError aclrtMemset(void* dst, size_t room, int32_t byte, size_t bytes, ASCENDLAB_HERE) {
    return call(here, "host.memset", dst, room, byte, bytes), ACL_SUCCESS;
}
inline aclError aclrtMemsetAsync(void* dst, size_t room, int32_t byte, size_t bytes, aclrtStream, ASCENDLAB_HERE) {
    return aclrtMemset(dst, room, byte, bytes, here);
}
