// Printing and assertions. Assertions are always checked, as in the vendor's debug build.
#pragma once
#include <assert.h>
#include <stdlib.h>

#include "ascendlab/tensors.h"

namespace ascendlab {
// As wide as any conversion of a format expects.
template <typename T> auto printable(const T& item) {
    if constexpr (is_real<T>) return static_cast<double>(item);
    else if constexpr (std::is_integral_v<T>) return static_cast<long long>(item);
    else return item;
}
template <typename Tensor> auto printable(const bases::Element<Tensor>& item) { return printable(item.get()); }
}  // namespace ascendlab

template <typename... Items> int printf(const char* format, Items... items) {
    return std::printf(format, ascendlab::printable(items)...);
}

namespace AscendC {
using ::printf;
template <typename... Items> int PRINTF(const char* format, Items... items) { return ::printf(format, items...); }

template <typename Tensor>
void DumpTensor(const Tensor& tensor, int64_t label, int64_t count, ShapeInfo = {}, ASCENDLAB_HERE) {
    call(here, "dump_tensor", tensor, label, count);
}
}  // namespace AscendC

namespace ascendlab {
template <typename... Items> void say(Items... items) {
    if constexpr (sizeof...(items) > 0) ::printf(items...);
}
inline void fail(const char* condition, ASCENDLAB_HERE) { call(here, "host.assertion_failed", condition); }
}  // namespace ascendlab

// These end a program, and are an error in a kernel. They are renamed, so that each learns its caller's line.
#define ASCENDLAB_LEAVE(name, on_host, ...)                                                              \
    [[noreturn]] inline void ascendlab_##name(__VA_ARGS__) { call(here, "host.leave", #name), on_host; } \
    namespace std { using ::ascendlab_##name; }
ASCENDLAB_LEAVE(exit, std::exit(status), int status, ASCENDLAB_HERE)
ASCENDLAB_LEAVE(_Exit, std::_Exit(status), int status, ASCENDLAB_HERE)
ASCENDLAB_LEAVE(quick_exit, std::_Exit(status), int status, ASCENDLAB_HERE)
ASCENDLAB_LEAVE(abort, std::abort(), ASCENDLAB_HERE)
ASCENDLAB_LEAVE(terminate, std::terminate(), ASCENDLAB_HERE)
#define exit ascendlab_exit
#define _Exit ascendlab__Exit
#define quick_exit ascendlab_quick_exit
#define abort ascendlab_abort
#define terminate ascendlab_terminate

#define KERNEL_LOG(level, ...) (::printf(__VA_ARGS__), std::puts(""))
#define ASCENDC_ASSERT(condition, ...)     \
    do {                                   \
        if (!(condition)) {                \
            __VA_ARGS__;                   \
            ::ascendlab::fail(#condition); \
        }                                  \
    } while (0)
#define ascendc_assert(condition, ...) \
    ((condition) ? void() : (::ascendlab::say(__VA_ARGS__), ::ascendlab::fail(#condition)))
#define ASSERT ascendc_assert
