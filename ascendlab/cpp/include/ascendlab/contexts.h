// What an operator's host functions are given. op_host.py owns the memory, and lays it out as these classes do.
#pragma once
#include <type_traits>

#include "tiling/tiling_api.h"

namespace ascendlab {
inline Value op_host;
template <typename T = int64_t, typename... Items> T ask(Here here, const char* method, const Items&... items) {
    return as<T>(call(here, method, op_host, items...));
}
}  // namespace ascendlab

namespace ge {
using graphStatus = uint32_t;
using Status = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0, SUCCESS = 0;
constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
// A failure's status notes the line that it is written on.
constexpr graphStatus failure(graphStatus status, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    if (!__builtin_is_constant_evaluated()) ascendlab::ask(ascendlab::Here(file, line), ".note_failure");
    return status;
}
#define GRAPH_FAILED failure(0xFFFFFFFF)
#define GRAPH_PARAM_INVALID failure(50331649)

enum Format {
    FORMAT_NCHW, FORMAT_NHWC, FORMAT_ND, FORMAT_NC1HWC0, FORMAT_FRACTAL_Z, FORMAT_HWCN = 16, FORMAT_NDHWC = 27,
    FORMAT_FRACTAL_NZ = 29, FORMAT_NCDHW, FORMAT_DHWCN, FORMAT_NDC1HWC0, FORMAT_FRACTAL_Z_3D, FORMAT_NCL = 47
};
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xFF; }
inline int GetSizeByDataType(DataType type, ASCENDLAB_HERE) { return ascendlab::ask(here, ".size_of", type); }
struct TypeUtils {
    static bool GetDataTypeLength(DataType type, uint32_t& bytes, ASCENDLAB_HERE) {
        return int(bytes = GetSizeByDataType(type, here)) > 0;
    }
    static std::string DataTypeToSerialString(DataType type) { return ascendlab::type_of(type).text; }
};
}  // namespace ge

namespace gert {

struct Shape {
    static constexpr size_t kMaxDimNum = 25;
    Shape(std::initializer_list<int64_t> dims = {}) { for (int64_t dim : dims) AppendDim(dim); }
    size_t GetDimNum() const { return rank_; }
    void SetDimNum(size_t rank) { rank_ = rank; }
    bool IsScalar() const { return !rank_; }
    void SetScalar() { rank_ = 0; }
    int64_t GetDim(size_t axis) const { return axis < kMaxDimNum ? dims_[axis] : INT64_MIN; }
    void SetDim(size_t axis, int64_t dim) { if (axis < kMaxDimNum) dims_[axis] = dim, rank_ = std::max(rank_, axis + 1); }
    Shape& AppendDim(int64_t dim) { return SetDim(rank_, dim), *this; }
    int64_t& operator[](size_t axis) { return dims_[axis]; }
    const int64_t& operator[](size_t axis) const { return dims_[axis]; }
    int64_t GetShapeSize() const { return std::accumulate(dims_, dims_ + rank_, int64_t{1}, std::multiplies<>()); }
    bool operator==(const Shape& to) const { return std::equal(dims_, dims_ + rank_, to.dims_, to.dims_ + to.rank_); }
    bool operator!=(const Shape& to) const { return !(*this == to); }

private:
    size_t rank_ = 0;
    int64_t dims_[kMaxDimNum]{};
};

// Data is always in plain row-major order here, so one shape serves as both.
struct StorageShape {
    Shape shape_;
    const Shape& GetOriginShape() const { return shape_; }
    const Shape& GetStorageShape() const { return shape_; }
    const Shape& GetShape() const { return shape_; }
};

struct Tensor {
    StorageShape shape_;
    int64_t type_, format_;
    const void* data_;
    const StorageShape& GetShape() const { return shape_; }
    const Shape& GetOriginShape() const { return shape_.shape_; }
    const Shape& GetStorageShape() const { return shape_.shape_; }
    int64_t GetShapeSize() const { return shape_.shape_.GetShapeSize(); }
    size_t GetSize() const { return GetShapeSize() * ge::GetSizeByDataType(GetDataType()); }
    ge::DataType GetDataType() const { return ge::DataType(type_); }
    ge::Format GetOriginFormat() const { return ge::Format(format_); }
    ge::Format GetStorageFormat() const { return ge::Format(format_); }
    const Tensor& GetFormat() const { return *this; }
    template <typename T> const T* GetData() const { return static_cast<const T*>(data_); }
};
using CompileTimeTensorDesc = Tensor;

template <typename T> struct TypedContinuousVector {
    size_t size_;
    size_t GetSize() const { return size_; }
    const T* GetData() const { return reinterpret_cast<const T*>(this + 1); }
};
using ContinuousVector = TypedContinuousVector<void>;

struct RuntimeAttrs {
    size_t GetAttrNum(ASCENDLAB_HERE) const { return ascendlab::ask(here, ".attribute_count"); }
    template <typename T> const T* GetAttrPointer(size_t index, ASCENDLAB_HERE) const {
        const char* as = std::is_class_v<T> ? "list" : ascendlab::type_name<T>;
        return ascendlab::ask<const T*>(here, ".attribute", index, as);
    }
#define ASCENDLAB_ATTRIBUTE(Name, T) \
    const T* Name(size_t index, ASCENDLAB_HERE) const { return GetAttrPointer<T>(index, here); }
    ASCENDLAB_ATTRIBUTE(GetInt, int64_t) ASCENDLAB_ATTRIBUTE(GetListInt, TypedContinuousVector<int64_t>)
    ASCENDLAB_ATTRIBUTE(GetFloat, float) ASCENDLAB_ATTRIBUTE(GetListFloat, TypedContinuousVector<float>)
    ASCENDLAB_ATTRIBUTE(GetBool, bool) ASCENDLAB_ATTRIBUTE(GetStr, char)
};

struct TilingData {
    size_t GetCapacity(ASCENDLAB_HERE) const { return ascendlab::ask(here, ".tiling_capacity"); }
    size_t GetDataSize(ASCENDLAB_HERE) const { return ascendlab::ask(here, ".tiling_size"); }
    void SetDataSize(size_t bytes, ASCENDLAB_HERE) { ascendlab::ask(here, ".set", "SetDataSize", bytes); }
    void* GetData(ASCENDLAB_HERE) { return ascendlab::ask<void*>(here, ".tiling_data"); }
    template <typename T> ge::graphStatus Append(const T& item, ASCENDLAB_HERE) { return Append(&item, 1, here); }
    template <typename T> ge::graphStatus Append(const T* items, size_t count, ASCENDLAB_HERE) {
        size_t used = GetDataSize(here), bytes = count * sizeof(T);
        if (used + bytes > GetCapacity(here)) return ge::failure(-1, here.file, here.line);
        std::memcpy(static_cast<char*>(GetData(here)) + used, items, bytes);
        return SetDataSize(used + bytes, here), ge::GRAPH_SUCCESS;
    }
};

// An input's plain index counts only those that are given. The Optional and Required forms count as the OpDef does.
#define ASCENDLAB_OPERAND(Name, T, among) \
    T* Name(size_t index, ASCENDLAB_HERE) const { return ascendlab::ask<T*>(here, ".operand", among, index); }
#define ASCENDLAB_INPUT(What, T)                                                                       \
    ASCENDLAB_OPERAND(GetInput##What, T, "given") ASCENDLAB_OPERAND(GetOptionalInput##What, T, "Input") \
    ASCENDLAB_OPERAND(GetRequiredInput##What, T, "Input")
#define ASCENDLAB_SETTING(Name) \
    ge::graphStatus Name(uint64_t value, ASCENDLAB_HERE) { return ascendlab::ask(here, ".set", #Name, value); }

struct ExtendedKernelContext {
    ASCENDLAB_INPUT(Desc, const Tensor) ASCENDLAB_INPUT(Tensor, const Tensor)
    ASCENDLAB_OPERAND(GetOutputDesc, const Tensor, "Output")
    const RuntimeAttrs* GetAttrs() const { return reinterpret_cast<const RuntimeAttrs*>(this); }
    const char* GetNodeName(ASCENDLAB_HERE) const { return ascendlab::ask<const char*>(here, ".name"); }
    const char* GetNodeType(ASCENDLAB_HERE) const { return GetNodeName(here); }
    size_t GetComputeNodeInputNum(ASCENDLAB_HERE) const { return ascendlab::ask(here, ".count", "given"); }
    size_t GetComputeNodeOutputNum(ASCENDLAB_HERE) const { return ascendlab::ask(here, ".count", "Output"); }
};

struct InferShapeContext : ExtendedKernelContext {
    ASCENDLAB_INPUT(Shape, const Shape) ASCENDLAB_OPERAND(GetOutputShape, Shape, "shaped")
};
struct InferShapeRangeContext;

struct InferDataTypeContext : ExtendedKernelContext {
#define ASCENDLAB_TYPE(Name)                                                \
    ge::DataType Get##Name##DataType(size_t index, ASCENDLAB_HERE) const { \
        const Tensor* tensor = Get##Name##Desc(index, here);                \
        return tensor ? tensor->GetDataType() : ge::DT_UNDEFINED;           \
    }
    ASCENDLAB_TYPE(Input) ASCENDLAB_TYPE(OptionalInput) ASCENDLAB_TYPE(RequiredInput) ASCENDLAB_TYPE(Output)
    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type, ASCENDLAB_HERE) {
        return ascendlab::ask(here, ".set_output_type", index, type);
    }
};

struct TilingParseContext : ExtendedKernelContext {
    fe::PlatFormInfos* GetPlatformInfo() const { return (fe::PlatFormInfos*)this; }
    template <typename T> T* GetCompiledInfo() const { return static_cast<T*>(compile_info); }
    static inline void* compile_info = nullptr;
};

struct TilingContext : TilingParseContext {
    ASCENDLAB_INPUT(Shape, const StorageShape) ASCENDLAB_OPERAND(GetOutputShape, const StorageShape, "Output")
    ASCENDLAB_SETTING(SetBlockDim) ASCENDLAB_SETTING(SetSimdNumBlocks) ASCENDLAB_SETTING(SetTilingKey)
    ASCENDLAB_SETTING(SetNeedAtomic) ASCENDLAB_SETTING(SetScheduleMode)
    uint32_t GetBlockDim(ASCENDLAB_HERE) const { return ascendlab::ask(here, ".get", "SetBlockDim"); }
    uint32_t GetSimdNumBlocks(ASCENDLAB_HERE) const { return GetBlockDim(here); }
    uint64_t GetTilingKey(ASCENDLAB_HERE) const { return ascendlab::ask(here, ".get", "SetTilingKey"); }
    int32_t GetDeterministic() const { return 0; }
    size_t* GetWorkspaceSizes(size_t count, ASCENDLAB_HERE) { return ascendlab::ask<size_t*>(here, ".workspaces", count); }
    template <typename T = void> const T* GetCompileInfo() const { return GetCompiledInfo<T>(); }
    TilingData* GetRawTilingData() { return reinterpret_cast<TilingData*>(this); }
    template <typename T> T* GetTilingData(ASCENDLAB_HERE) {
        GetRawTilingData()->SetDataSize(sizeof(T), here);
        return static_cast<T*>(GetRawTilingData()->GetData(here));
    }
};

}  // namespace gert
