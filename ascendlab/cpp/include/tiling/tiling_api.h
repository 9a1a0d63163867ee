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

enum DataType {
    DT_FLOAT, DT_FLOAT16, DT_INT8, DT_INT32, DT_UINT8, DT_INT16 = 6, DT_UINT16, DT_UINT32, DT_INT64, DT_UINT64,
    DT_DOUBLE, DT_BOOL, DT_BF16 = 27, DT_UNDEFINED, DT_INT4
};
}  // namespace ge

namespace ascendlab {
inline Value type_of(ge::DataType code) {
    const char* names[] = {"float32", "float16", "int8",  "int32",  "uint8",   "void", "int16",
                           "uint16",  "uint32",  "int64", "uint64", "float64", "uint8"};
    const char* later = code == ge::DT_BF16 ? "bfloat16" : code == ge::DT_INT4 ? "int4" : "void";
    return Value{Kind::Type, 0, 0, 0, code <= ge::DT_BOOL ? names[code] : later};
}
}  // namespace ascendlab

namespace AscendC {
using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;
}  // namespace AscendC

#include "ascendlab/generated_tiling.h"
