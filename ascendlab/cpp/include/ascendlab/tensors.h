// A tensor is the number of an object in the model, and an offset from it.
#pragma once
#include "ascendlab/element.h"
#include "ascendlab/generated_types.h"

namespace AscendC {

// A shape that travels with a tensor. Only some library calls read it.
struct ShapeInfo {
    uint8_t shapeDim = 0, originalShapeDim = 0;
    uint32_t shape[8] = {}, originalShape[8] = {};
    DataFormat dataFormat = DataFormat::ND;

    ShapeInfo() = default;
    ShapeInfo(uint8_t rank, const uint32_t* sizes, DataFormat format = DataFormat::ND)
        : ShapeInfo(rank, sizes, rank, sizes, format) {}
    ShapeInfo(uint8_t rank, const uint32_t* sizes, uint8_t originalRank, const uint32_t* original, DataFormat format)
        : shapeDim(rank), originalShapeDim(originalRank), dataFormat(format) {
        for (int i = 0; i < rank && i < 8; ++i) shape[i] = sizes[i];
        for (int i = 0; i < originalRank && i < 8; ++i) originalShape[i] = original[i];
    }
    // A SoftMaxShapeInfo that was left empty stands for this shape.
    template <typename Matrix> void complete(Matrix& matrix) const {
        if ((matrix.srcM && matrix.srcK) || !shapeDim || !originalShapeDim) return;
        matrix.srcM = matrix.oriSrcM = 1;
        for (int i = 0; i + 1 < shapeDim; ++i) matrix.srcM *= shape[i];
        for (int i = 0; i + 1 < originalShapeDim; ++i) matrix.oriSrcM *= originalShape[i];
        matrix.srcK = shape[shapeDim - 1], matrix.oriSrcK = originalShape[originalShapeDim - 1];
    }
    // So does a height or a width of 0.
    void matrix(int64_t& height, int64_t& width) const {
        if (shapeDim == 2) height = height ? height : shape[0], width = width ? width : shape[1];
    }
};

inline int GetShapeSize(const ShapeInfo& info) {
    int size = 1;
    for (int i = 0; i < info.shapeDim && i < 8; ++i) size *= info.shape[i];
    return size;
}

}  // namespace AscendC

namespace ascendlab::bases {

template <typename Self, typename T, Kind Where> class Tensor {
public:
    using PrimType = T;

    Self operator[](int64_t offset) const {
        Self view = static_cast<const Self&>(*this);
        view.offset_ += offset;
        return view;
    }
    T GetValue(int64_t index, ASCENDLAB_HERE) const { return ascendlab::as<T>(call(here, ".get_value", *this, index)); }
    template <typename U> void SetValue(int64_t index, const U& value, ASCENDLAB_HERE) const {
        call(here, ".set_value", *this, index, static_cast<T>(value));
    }

    Element<Self> operator()(int64_t index, ASCENDLAB_HERE) const {
        return {static_cast<const Self&>(*this), index, here};
    }
    void SetShapeInfo(const AscendC::ShapeInfo& shape) { shape_ = shape; }
    AscendC::ShapeInfo GetShapeInfo() const { return shape_; }

    void describe(Arguments& out) const { out.put(Value{Where, object_, offset_, 0, type_name<T>}); }
    static Self of(const Value& value) {
        Self tensor;
        tensor.become(value);
        return tensor;
    }

protected:
    void become(const Value& value) { object_ = value.first, offset_ = 0; }
    // Copies of a tensor must not change with it, so the model changes a copy.
    template <typename... Items> void change(Here here, const char* method, const Items&... items) {
        become(call(here, "host.changed", *this, method, items...));
    }

private:
    int64_t object_ = 0, offset_ = 0;
    AscendC::ShapeInfo shape_;
};

}  // namespace ascendlab::bases

namespace AscendC {

template <typename T>
class GlobalTensor : public ascendlab::bases::Tensor<GlobalTensor<T>, T, ascendlab::Kind::Global> {
public:
    void SetGlobalBuffer(T* buffer, ASCENDLAB_HERE) { this->become(call(here, "host.global_tensor", buffer, nullptr)); }
    void SetGlobalBuffer(T* buffer, int64_t size, ASCENDLAB_HERE) {
        this->become(call(here, "host.global_tensor", buffer, size));
    }
    uint64_t GetSize(ASCENDLAB_HERE) const { return call(here, ".get_size", *this).first; }
    T* GetPhyAddr(int64_t offset = 0, ASCENDLAB_HERE) const {
        return ascendlab::as<T*>(call(here, "host.pointer", (*this)[offset]));
    }
    template <CacheRwMode rwMode = CacheRwMode::RW> void SetL2CacheHint(CacheMode mode, ASCENDLAB_HERE) {
        this->change(here, "set_l2_cache_hint", mode, rwMode);
    }
};

// `c = a + b` is the instruction on the whole of c, and so are -, * and /.
template <typename Tensor> struct Operation_ {
    const char* name;
    const Tensor &left, &right;
    ascendlab::Here here;
};

template <typename T> class LocalTensor : public ascendlab::bases::Tensor<LocalTensor<T>, T, ascendlab::Kind::Local> {
public:
    LocalTensor() = default;
    struct Operand_ {
        const LocalTensor& tensor;
        ascendlab::Here at;
        Operand_(const LocalTensor& tensor, ASCENDLAB_HERE) : tensor(tensor), at(here) {}
    };
    Operation_<LocalTensor> operator+(Operand_ b) const { return {"add", *this, b.tensor, b.at}; }
    Operation_<LocalTensor> operator-(Operand_ b) const { return {"sub", *this, b.tensor, b.at}; }
    Operation_<LocalTensor> operator*(Operand_ b) const { return {"mul", *this, b.tensor, b.at}; }
    Operation_<LocalTensor> operator/(Operand_ b) const { return {"div", *this, b.tensor, b.at}; }
    template <typename U> void operator=(const Operation_<U>& op) {
        call(op.here, op.name, *this, op.left, op.right, GetSize(op.here));
    }
    LocalTensor(TPosition position, int64_t address, int64_t count, ASCENDLAB_HERE) {
        this->become(call(here, "LocalTensor", ascendlab::type<T>, position, address, count));
    }
    template <typename U> LocalTensor<U> ReinterpretCast(ASCENDLAB_HERE) const {
        return LocalTensor<U>::of(call(here, ".reinterpret_cast", *this, ascendlab::type<U>));
    }
    uint32_t GetSize(ASCENDLAB_HERE) const { return call(here, ".get_size", *this).first; }
    uint32_t GetLength(ASCENDLAB_HERE) const { return call(here, ".get_length", *this).first; }
    int32_t GetPosition(ASCENDLAB_HERE) const { return call(here, ".get_position", *this).first; }
    uint64_t GetPhyAddr(int64_t offset = 0, ASCENDLAB_HERE) const {
        return call(here, ".get_phy_addr", *this, offset).first;
    }
    void SetSize(int64_t size, ASCENDLAB_HERE) { this->change(here, "set_size", size); }
    void SetBufferLen(int64_t bytes, ASCENDLAB_HERE) { this->change(here, "set_buffer_len", bytes); }
    void SetUserTag(int32_t tag, ASCENDLAB_HERE) const { call(here, ".set_user_tag", *this, tag); }
    int32_t GetUserTag(ASCENDLAB_HERE) const { return call(here, ".get_user_tag", *this).first; }
    template <typename U> void SetAddrWithOffset(const LocalTensor<U>& source, int64_t offset, ASCENDLAB_HERE) {
        this->change(here, "set_addr_with_offset", source, offset);
    }
    void Print(int64_t count, ASCENDLAB_HERE) const { call(here, ".print", *this, count); }
};

template <Hardware hard = Hardware::UB> class LocalMemAllocator {
public:
    LocalMemAllocator(ASCENDLAB_HERE) : self_(call(here, "LocalMemAllocator", hard)) {}
    template <TPosition position, typename T> LocalTensor<T> Alloc(int64_t count, ASCENDLAB_HERE) {
        return LocalTensor<T>::of(call(here, ".alloc", self_, position, ascendlab::type<T>, count));
    }
    template <TPosition position, typename T, uint32_t count> LocalTensor<T> Alloc(ASCENDLAB_HERE) {
        return Alloc<position, T>(count, here);
    }
    template <typename T> LocalTensor<T> Alloc(int64_t count, ASCENDLAB_HERE) {
        using P = TPosition;
        constexpr P usual[] = {P::GM, P::VECCALC, P::A1, P::A2, P::B2, P::CO1, P::C2, P::C2PIPE2GM};
        return Alloc<usual[static_cast<int>(hard)], T>(count, here);
    }
    template <typename T, uint32_t count> LocalTensor<T> Alloc(ASCENDLAB_HERE) { return Alloc<T>(count, here); }
    uint32_t GetCurAddr(ASCENDLAB_HERE) const { return call(here, ".get_cur_addr", self_).first; }

private:
    ascendlab::Value self_;
};

template <typename T, TPosition position> bool PopStackBuffer(LocalTensor<T>& tensor, ASCENDLAB_HERE) {
    tensor = LocalTensor<T>::of(call(here, "host.pop_stack_buffer", ascendlab::type<T>));
    return true;
}

}  // namespace AscendC
