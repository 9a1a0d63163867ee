// Host tiling. Each function asks ascendlab.tiling.
#pragma once
#include <initializer_list>
#include <vector>

#include "kernel_tiling/kernel_tiling.h"
#include "tiling/platform/platform_ascendc.h"

namespace ge {
class Shape {
public:
    Shape(std::vector<int64_t> dims = {}) : dims_(dims) {}
    Shape(std::initializer_list<int64_t> dims) : dims_(dims) {}
    std::vector<int64_t> GetDims() const { return dims_; }
    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t axis) const { return dims_.at(axis); }
    int64_t GetShapeSize() const {
        int64_t size = 1;
        for (int64_t dim : dims_) size *= dim;
        return size;
    }
    void describe(ascendlab::Arguments& out) const {
        out.put(ascendlab::Value{ascendlab::Kind::Group, static_cast<int64_t>(dims_.size()), 0, 0, "list"});
        for (int64_t dim : dims_) out.put(dim);
    }

private:
    std::vector<int64_t> dims_;
};
}  // namespace ge

namespace ascendlab {
template <typename... Items> bool tmp_size(uint32_t& most, uint32_t& least, const char* rule, const Items&... items) {
    Value sizes = call(Here(), "host.tmp_size", rule, items...);
    if (sizes.kind != Kind::None) least = sizes.first, most = sizes.second;
    return sizes.kind != Kind::None;
}
}  // namespace ascendlab

#include "ascendlab/generated_tiling.h"

namespace AscendC {

using TensorShape = ge::Shape;

inline void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t typeSize, bool reuse, uint32_t& most,
                                      uint32_t& least) {
    ascendlab::tmp_size(most, least, "layernorm_tmp_size", shape, typeSize, reuse);
}
inline void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t stack, uint32_t typeSize, bool reuse,
                                     LayerNormTiling& out) {
    call(ascendlab::Here(), "host.fill_tiling", &out, "layernorm", shape, stack, typeSize, reuse);
}
inline constexpr auto GetLayerNormNDTillingInfo = GetLayerNormNDTilingInfo;
inline bool GetRmsNormMaxMinTmpSize(const ge::Shape& shape, uint32_t typeSize, uint32_t& most, uint32_t& least,
                                    bool basic = false) {
    return ascendlab::tmp_size(most, least, "rmsnorm_tmp_size", shape, typeSize, basic);
}
inline bool GetRmsNormTilingInfo(const ge::Shape& shape, const ge::Shape& origin, uint32_t stack, uint32_t typeSize,
                                 RmsNormTiling& out, bool basic = false) {
    return call(ascendlab::Here(), "host.fill_tiling", &out, "rmsnorm", shape, origin, stack, typeSize, basic).first;
}

inline uint32_t GetGeluMaxTmpSize(const ge::Shape& shape, uint32_t typeSize) {
    uint32_t most = 0, least = 0;
    return GetGeluMaxMinTmpSize(shape, typeSize, most, least), most;
}
inline uint32_t GetGeluMinTmpSize(const ge::Shape& shape, uint32_t typeSize) {
    uint32_t most = 0, least = 0;
    return GetGeluMaxMinTmpSize(shape, typeSize, most, least), least;
}

}  // namespace AscendC
