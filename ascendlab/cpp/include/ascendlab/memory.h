// Slice copies, lists of tensors, and a pool class of the kernel's own.
#pragma once
#include "ascendlab/generated_functions.h"

namespace ascendlab {
// A list of SliceInfo. Each is made by a call of its own, since all their fields would not fit in one.
struct Slices {
    Value items[8];
    int count;
    Slices(Here here, const AscendC::SliceInfo* infos, uint32_t dims, bool own, const AscendC::ShapeInfo& shape)
        : count(dims < 8 ? dims : 8) {
        for (int at = 0; at < count; ++at) {
            const auto& info = infos[at];
            int64_t size = own ? info.shapeValue : shape.shape[at];
            items[at] = call(here, "SliceInfo", info.startIndex, info.endIndex, info.stride, info.burstLen, size);
        }
    }
    void describe(Arguments& out) const {
        out.put(Value{Kind::Group, count, 0, 0, "list"});
        for (int at = 0; at < count; ++at) out.put(items[at]);
    }
};
}  // namespace ascendlab

using AscendC::GetSysWorkSpacePtr;

namespace AscendC {

constexpr int32_t K_MAX_DIM = 8, K_MAX_SHAPE_DIM = 8;

template <typename To, typename From, typename = typename To::PrimType>
void DataCopy(const To& dst, const From& src, const SliceInfo* to, const SliceInfo* from, uint32_t dims = 1,
              ASCENDLAB_HERE) {
    ascendlab::Slices target(here, to, dims, from->shapeValue, dst.GetShapeInfo());
    ascendlab::Slices source(here, from, dims, from->shapeValue, src.GetShapeInfo());
    call(here, "data_copy", dst, src, target, source, dims);
}

template <typename T> class TensorDesc {
public:
    TensorDesc(ASCENDLAB_HERE) : self_(call(here, "TensorDesc", ascendlab::type<T>)) {}
    void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
    uint64_t GetDim(ASCENDLAB_HERE) const { return call(here, ".get_dim", self_).first; }
    uint64_t GetIndex(ASCENDLAB_HERE) const { return call(here, ".get_index", self_).first; }
    uint64_t GetShape(int64_t dim, ASCENDLAB_HERE) const { return call(here, ".get_shape", self_, dim).first; }
    T* GetDataPtr(ASCENDLAB_HERE) const { return ascendlab::as<T*>(call(here, ".get_data_ptr", self_)); }
    GlobalTensor<T> GetDataObj(ASCENDLAB_HERE) const { return GlobalTensor<T>::of(call(here, ".get_data_obj", self_)); }

private:
    friend class ListTensorDesc;
    ascendlab::Value self_;
    uint64_t* shape_ = nullptr;
};

class ListTensorDesc {
public:
    ListTensorDesc(void* table = nullptr, uint32_t = 0, uint32_t = 0, ASCENDLAB_HERE) { Init(table, 0, 0, here); }
    void Init(void* table, uint32_t = 0, uint32_t = 0, ASCENDLAB_HERE) {
        self_ = call(here, "ListTensorDesc", ascendlab::InGm<uint8_t>{static_cast<uint8_t*>(table)});
    }
    uint32_t GetSize(ASCENDLAB_HERE) const { return call(here, ".get_size", self_).first; }
    template <typename T> T* GetDataPtr(int64_t index, ASCENDLAB_HERE) const {
        return ascendlab::as<T*>(call(here, ".get_data_ptr", self_, index, ascendlab::type<uint8_t>));
    }
    template <typename T> void GetDesc(TensorDesc<T>& desc, int64_t index, ASCENDLAB_HERE) const {
        desc.self_ = TensorDesc<T>(here).self_;
        call(here, ".get_desc", self_, desc.self_, index);
        for (uint64_t at = 0; desc.shape_ && at < desc.GetDim(here); ++at) desc.shape_[at] = desc.GetShape(at, here);
    }

private:
    ascendlab::Value self_;
};

}  // namespace AscendC

#define EXTERN_IMPL_BUFPOOL(Pool, position, most)                                                          \
public:                                                                                                    \
    void describe(ascendlab::Arguments& out) const { out.put(pool_); }                                     \
    void Init() {}                                                                                         \
    void Reset(ASCENDLAB_HERE) { pool_.Reset(here), buffers_ = 0; }                                        \
    AscendC::TBufHandle GetBufHandle(uint8_t) { return nullptr; }                                          \
    uint32_t GetCurAddr(ASCENDLAB_HERE) { return call(here, "._address", pool_).first; } \
    void SetCurAddr(uint32_t address, ASCENDLAB_HERE) { call(here, "._address", pool_, address); } \
    uint8_t GetCurBufSize() { return buffers_; }                                                           \
    void SetCurBufSize(uint8_t buffers) { buffers_ = buffers; }                                            \
                                                                                                           \
private:                                                                                                   \
    AscendC::TBufPool<position, most> pool_;                                                               \
    uint8_t buffers_ = 0;
