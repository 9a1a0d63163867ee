// The logging, checks and small sums that the host code of Huawei's operator libraries leans on.
#pragma once
#include "ascendlab/contexts.h"

namespace ascendlab {
template <typename... Items> void log_error(Here here, const char* format, Items... items) {
    char text[512];
    std::snprintf(text, sizeof text, format, items...);
    ask(here, ".note_failure", static_cast<const char*>(text));
}
}  // namespace ascendlab

#define OP_LOGD(...) void()
#define OP_LOGI(...) void()
#define OP_LOGW(...) void()
#define OP_LOGE(who, ...) ::ascendlab::log_error(::ascendlab::Here(), __VA_ARGS__)
#define OP_CHECK_IF(condition, log, leave) \
    do {                                   \
        if (condition) { log; leave; }     \
    } while (0)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), return ge::GRAPH_FAILED)

constexpr int EOK = 0;
inline int memset_s(void* to, size_t room, int byte, size_t count) {
    return count > room ? 34 : (std::memset(to, byte, count), EOK);
}

namespace Ops::Base {
template <typename T> T CeilDiv(T a, T b) { return b ? a / b + (a % b && (a < 0) == (b < 0)) : a; }
template <typename T> T FloorDiv(T a, T b) { return b ? a / b : a; }
template <typename T> T CeilAlign(T a, T b) { return CeilDiv(a, b) * b; }
template <typename T> T FloorAlign(T a, T b) { return b ? a / b * b : 0; }
template <typename Context> uint32_t GetUbBlockSize(Context*) { return 32; }
}  // namespace Ops::Base
