// TPipe, the queues and TBuf.
#pragma once
#include "ascendlab/tensors.h"

namespace AscendC {

using TEventID = int8_t;
using TBufHandle = uint8_t*;
using QuePosition = TPosition;

template <TPosition src, TPosition dst, int32_t depth, auto mask = 0> class TQueBind {
public:
    TQueBind(ASCENDLAB_HERE) : self_(call(here, "TQueBind", src, dst, depth)) {}
    void describe(ascendlab::Arguments& out) const { out.put(self_); }

    template <typename T> LocalTensor<T> AllocTensor(ASCENDLAB_HERE) {
        suits<depth != 0>("AllocTensor()", here);
        return LocalTensor<T>::of(call(here, ".alloc_tensor", self_, ascendlab::type<T>));
    }
    template <typename T> void AllocTensor(LocalTensor<T>& tensor, ASCENDLAB_HERE) {
        suits<depth == 0>("AllocTensor(tensor)", here);
        tensor = LocalTensor<T>::of(call(here, ".alloc_tensor", self_, ascendlab::type<T>));
    }
    template <typename T> bool EnQue(const LocalTensor<T>& tensor, ASCENDLAB_HERE) {
        return call(here, ".enque", self_, tensor).first;
    }
    template <TPosition from, TPosition to, typename T> bool EnQue(const LocalTensor<T>& tensor, ASCENDLAB_HERE) {
        suits<depth != 0>("EnQue with two positions", here);
        return call(here, ".enque", self_, tensor, from, to).first;
    }
    template <typename T> LocalTensor<T> DeQue(ASCENDLAB_HERE) {
        suits<depth != 0>("DeQue()", here);
        return LocalTensor<T>::of(call(here, ".deque", self_, ascendlab::type<T>));
    }
    template <TPosition from, TPosition to, typename T> LocalTensor<T> DeQue(ASCENDLAB_HERE) {
        suits<depth != 0>("DeQue with two positions", here);
        return LocalTensor<T>::of(call(here, ".deque", self_, ascendlab::type<T>, from, to));
    }
    template <typename T> void DeQue(LocalTensor<T>& tensor, ASCENDLAB_HERE) {
        suits<depth == 0>("DeQue(tensor)", here);
        tensor = LocalTensor<T>::of(call(here, ".deque", self_, ascendlab::type<T>));
    }
    template <typename T> void FreeTensor(const LocalTensor<T>& tensor, ASCENDLAB_HERE) {
        call(here, ".free_tensor", self_, tensor);
    }
    void FreeAllEvent(ASCENDLAB_HERE) {
        suits<depth != 0>("FreeAllEvent()", here);
        call(here, ".free_all_event", self_);
    }
    bool VacantInQue(ASCENDLAB_HERE) {
        suits<depth != 0>("VacantInQue()", here);
        return call(here, ".vacant_in_que", self_).first;
    }
    bool HasTensorInQue(ASCENDLAB_HERE) {
        suits<depth != 0>("HasTensorInQue()", here);
        return call(here, ".has_tensor_in_que", self_).first;
    }
    bool HasIdleBuffer(ASCENDLAB_HERE) {
        suits<depth != 0>("HasIdleBuffer()", here);
        return call(here, ".has_idle_buffer", self_).first;
    }
    int32_t GetTensorCountInQue(ASCENDLAB_HERE) {
        suits<depth != 0>("GetTensorCountInQue()", here);
        return call(here, ".get_tensor_count_in_que", self_).first;
    }
    void InitStartBufHandle(TBufHandle, uint8_t buffers, uint32_t) { buffers_ = buffers; }
    template <typename Pool>
    void InitBufHandle(Pool* pool, int64_t index, TBufHandle, int64_t address, int64_t bytes, ASCENDLAB_HERE) {
        call(here, "._place", *pool, self_, buffers_, index, address, bytes);
    }

protected:
    template <bool allowed> static void suits(const char* form, ascendlab::Here here) {
        if constexpr (!allowed && depth >= 0) call(here, "host.queue_form", form, depth);
    }
    explicit TQueBind(const ascendlab::Value& self) : self_(self) {}
    ascendlab::Value self_;
    uint8_t buffers_ = 1;
};

template <TPosition position, int32_t depth, auto mask = 0>
class TQue : public TQueBind<position, position, depth, mask> {
public:
    TQue(ASCENDLAB_HERE) : TQueBind<position, position, depth, mask>(call(here, "TQue", position, depth)) {}
};

// It has no depth, so that each form of AllocTensor suits it.
template <TPosition position = TPosition::VECCALC> class TBuf : public TQueBind<position, position, -1> {
public:
    TBuf(ASCENDLAB_HERE) : TQueBind<position, position, -1>(call(here, "TBuf", position)) {}
    template <typename T> LocalTensor<T> Get(ASCENDLAB_HERE) {
        return LocalTensor<T>::of(call(here, ".get", *this, ascendlab::type<T>));
    }
    template <typename T> LocalTensor<T> Get(int64_t count, ASCENDLAB_HERE) {
        return LocalTensor<T>::of(call(here, ".get", *this, ascendlab::type<T>, count));
    }
    template <typename T> LocalTensor<T> GetWithOffset(int64_t count, int64_t offset, ASCENDLAB_HERE) {
        return LocalTensor<T>::of(call(here, ".get_with_offset", *this, count, offset, ascendlab::type<T>));
    }
};

class Allocator_ {
public:
    void describe(ascendlab::Arguments& out) const { out.put(self_); }
    template <typename Queue> bool InitBuffer(Queue& queue, int64_t buffers, int64_t bytes, ASCENDLAB_HERE) {
        return call(here, ".init_buffer", self_, queue, buffers, bytes).first;
    }
    template <TPosition position> bool InitBuffer(TBuf<position>& buffer, int64_t bytes, ASCENDLAB_HERE) {
        return call(here, ".init_buffer", self_, buffer, bytes).first;
    }
    template <typename Pool> bool InitBufPool(Pool& pool, int64_t bytes, ASCENDLAB_HERE) {
        return call(here, ".init_buf_pool", self_, pool, bytes).first;
    }
    template <typename Pool, typename Other> bool InitBufPool(Pool& pool, int64_t bytes, Other& shared, ASCENDLAB_HERE) {
        return call(here, ".init_buf_pool", self_, pool, bytes, shared).first;
    }
    void Reset(ASCENDLAB_HERE) { call(here, ".reset", self_); }

protected:
    explicit Allocator_(const ascendlab::Value& self) : self_(self) {}
    ascendlab::Value self_;
};

template <TPosition position, uint32_t most = 4> struct TBufPool : Allocator_ {
    TBufPool(ASCENDLAB_HERE) : Allocator_(call(here, "TBufPool", position, most)) {}
};

class TPipe : public Allocator_ {
public:
    TPipe(ASCENDLAB_HERE) : Allocator_(call(here, "TPipe")), made_(here) { call(here, "host.keep_pipe", this); }
    TPipe(const TPipe&) = delete;
    ~TPipe() {
        ascendlab::Value ignored;
        try_call(ignored, made_, "host.close_pipe", self_);
    }

    TEventID FetchEventID(HardEvent event, ASCENDLAB_HERE) { return call(here, ".fetch_event_id", self_, event).first; }
    template <HardEvent event> TEventID FetchEventID(ASCENDLAB_HERE) { return FetchEventID(event, here); }
    template <HardEvent event> TEventID AllocEventID(ASCENDLAB_HERE) {
        return call(here, ".alloc_event_id", self_, event).first;
    }
    template <HardEvent event> void ReleaseEventID(int32_t id, ASCENDLAB_HERE) {
        call(here, ".release_event_id", self_, id, event);
    }
    void Init(ASCENDLAB_HERE) { call(here, ".init", self_); }
    void Destroy(ASCENDLAB_HERE) { call(here, ".destroy", self_); }

private:
    ascendlab::Here made_;
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr(ASCENDLAB_HERE) {
    return ascendlab::as<AscendC::TPipe*>(call(here, "host.kept_pipe"));
}
namespace AscendC { using ::GetTPipePtr; }
