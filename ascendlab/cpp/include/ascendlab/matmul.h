// The Matmul class. Each method is one of language/adv/matmul/settings.py or client.py.
#pragma once
#include "ascendlab/matmul_config.h"

namespace AscendC {

template <typename A, typename B, typename C, typename Bias = C, const auto& given = CFG_NORM,
          typename CallBacks = MatmulCallBackFunc<>, Impl::Detail::Policy policy = Impl::Detail::MatmulPolicy>
class Matmul {
public:
#define ASCENDLAB_METHOD(name, ...) call(here, "." name, self(here), ##__VA_ARGS__)
    void Init(const TCubeTiling* tiling, TPipe* pipe = nullptr, ASCENDLAB_HERE) {
        if (pipe && !self_.first) call(here, "host.register_matmul", *pipe, nullptr, true, self(here));
        TCubeTiling whole = tiling ? *tiling : TCubeTiling{};
        if constexpr (is_static) {
            given.override(whole);
            const int64_t lines = whole.baseM * whole.depthA1 + whole.baseN * whole.depthB1;
            if (lines * whole.baseK * sizeof(typename A::T) == 524288) whole.isBias = 0;  // allowed, but with no room
        }
        if (tiling || is_static) ASCENDLAB_METHOD("init", whole);
    }
    template <typename T> void SetTensorA(const T& a, bool transposed = false, ASCENDLAB_HERE) {
        ASCENDLAB_METHOD("set_tensor_a", a, transposed);
    }
    template <typename T> void SetTensorB(const T& b, bool transposed = false, ASCENDLAB_HERE) {
        ASCENDLAB_METHOD("set_tensor_b", b, transposed);
    }
    template <typename T> void SetBias(const T& bias, ASCENDLAB_HERE) { ASCENDLAB_METHOD("set_bias", bias); }
    void DisableBias(ASCENDLAB_HERE) { ASCENDLAB_METHOD("disable_bias"); }
    void ClearBias(ASCENDLAB_HERE) { DisableBias(here); }
    void SetTail(int m = -1, int n = -1, int k = -1, ASCENDLAB_HERE) { ASCENDLAB_METHOD("set_tail", m, n, k); }
    void SetSingleShape(int m, int n, int k, ASCENDLAB_HERE) { SetTail(m, n, k, here); }
    void SetOrgShape(int m, int n, int ka, int kb = 0, int kc = 0, ASCENDLAB_HERE) {
        ASCENDLAB_METHOD("set_org_shape", m, n, ka, kb, kc);
    }
    void SetQuantScalar(uint64_t word, ASCENDLAB_HERE) { ASCENDLAB_METHOD("set_quant_scalar", word); }
    void SetQuantVector(Global_<uint64_t> words, ASCENDLAB_HERE) { ASCENDLAB_METHOD("set_quant_vector", words); }
    void SetHF32(bool on = false, int mode = 0, ASCENDLAB_HERE) { ASCENDLAB_METHOD("set_hf32", on, mode); }
    void SetBatchNum(int a, int b, ASCENDLAB_HERE) { ASCENDLAB_METHOD("set_batch_num", a, b); }
    template <typename T> void SetWorkspace(Global_<T> place, ASCENDLAB_HERE) { ASCENDLAB_METHOD("set_workspace", place); }
    template <typename T> void SetWorkspace(T* place, int, ASCENDLAB_HERE) {
        ASCENDLAB_METHOD("set_workspace", ascendlab::InGm{place});
    }
    void SetUserDefInfo(uint64_t word) { info_ = word; }
    void SetSelfDefineData(uint64_t word) { data_ = word; }
    void SetSubBlockIdx(uint8_t) {}
    void SetLocalWorkspace(Local_<uint8_t>) {}  // only older chips use it

    template <bool sync = true> bool Iterate(bool adds = false, ASCENDLAB_HERE) {
        return ASCENDLAB_METHOD("next_tile", adds, sync).first;
    }
    template <bool sync = true, typename T> bool Iterate(bool adds, Local_<T> sums, ASCENDLAB_HERE) {
        return ASCENDLAB_METHOD("next_tile", adds, sync, sums).first;
    }
    template <bool sync = true, typename T, typename = typename T::PrimType>
    void GetTensorC(const T& c, uint8_t atomic = 0, bool packed = false, ASCENDLAB_HERE) {
        ASCENDLAB_METHOD("get_tensor_c", c, atomic, packed, sync);
    }
    template <bool sync = true> auto GetTensorC(uint8_t atomic = 0, bool packed = false, ASCENDLAB_HERE) {
        return GlobalTensor<typename C::T>::of(ASCENDLAB_METHOD("get_tensor_c", nullptr, atomic, packed, sync));
    }
    template <bool sync = true, typename T>
    void IterateAll(const T& c, uint8_t atomic = 0, bool packed = false, bool waits = false, bool fake = false, ASCENDLAB_HERE) {
        ASCENDLAB_METHOD("iterate_all", c, atomic, sync, packed, waits, fake);
    }
    template <bool sync = true, bool waits = false, typename T>
    void IterateBatch(const T& c, uint32_t a, uint32_t b, bool packed, uint32_t strideA = 0, uint32_t strideB = 0,
                      uint32_t strideC = 0, bool adds = false, uint8_t atomic = 0, ASCENDLAB_HERE) {
        ASCENDLAB_METHOD("iterate_batch", c, a, b, packed, strideA, strideB, strideC, adds, atomic, sync, waits);
    }
    template <bool sync = true, bool waits = false>
    void IterateNBatch(uint32_t loops, uint32_t a, uint32_t b, bool packed, uint32_t strideA = 0, uint32_t strideB = 0,
                       uint32_t strideC = 0, ASCENDLAB_HERE) {
        ASCENDLAB_METHOD("iterate_n_batch", loops, a, b, packed, strideA, strideB, strideC, sync, waits);
    }
    template <bool sync = true> auto GetBatchTensorC(uint32_t a, uint32_t b, bool = false, ASCENDLAB_HERE) {
        return GlobalTensor<typename C::T>::of(ASCENDLAB_METHOD("get_batch_tensor_c", a, b));
    }
    void WaitIterateAll(ASCENDLAB_HERE) { ASCENDLAB_METHOD("wait_iterate_all"); }
    void WaitIterateBatch(ASCENDLAB_HERE) { WaitIterateAll(here); }
    void End(ASCENDLAB_HERE) { ASCENDLAB_METHOD("end"); }
#undef ASCENDLAB_METHOD

    // The object in the model, made at its first use.
    ascendlab::Value self(ascendlab::Here here) {
        if (self_.first) return self_;
        if (!std::is_null_pointer_v<decltype(CallBacks::DataCopyOut)>) call(here, "host.not_modelled", "DataCopyOut");
        const MatmulConfig& c = config();
        auto options = call(
            here, "adv.MatmulConfig(do_multi_data_load en_unit_flag intrinsics_check iterate_order is_bias_batch "
            "is_partial_output is_enable_channel_split enable_mix_dual_master)", c.doMultiDataLoad, c.enUnitFlag,
            c.intrinsicsCheck, c.iterateOrder, c.isBiasBatch, c.isPartialOutput, c.isEnableChannelSplit, c.enableMixDualMaster);
        self_ = call(here, "adv.Matmul", A{}, B{}, C{}, Bias{}, options, policy);
        copy_with<CallBacks::CopyA1>("A1", here), copy_with<CallBacks::CopyB1>("B1", here);
        return self_;
    }

private:
    static constexpr bool is_static = std::is_same_v<std::decay_t<decltype(given)>, MatmulApiStaticTiling>;
    static const MatmulConfig& config() {
        if constexpr (is_static) return given.cfg;
        else return given;
    }
    template <auto copy> void copy_with(const char* position, ascendlab::Here here) {
        if constexpr (!std::is_null_pointer_v<decltype(copy)>) {
            int (*start)(Matmul*, int64_t*) = [](Matmul* mm, int64_t* v) {
                auto near = LocalTensor<int8_t>::of({ascendlab::Kind::Object, v[0]});
                return ascendlab::run_core([&] { copy(near, (void*)v[1], v[2], v[3], v[4], v[5], mm->info_, mm->data_); });
            };
            call(here, "host.copy_with", self_, position, reinterpret_cast<void*>(start), static_cast<void*>(this));
        }
    }
    ascendlab::Value self_;
    uint64_t info_ = 0, data_ = 0;
};

template <typename A, typename B, typename C, typename Bias = C, const auto& given = CFG_NORM,
          typename CallBacks = MatmulCallBackFunc<>, Impl::Detail::Policy policy = Impl::Detail::MatmulPolicy>
using MatmulImpl = Matmul<A, B, C, Bias, given, CallBacks, policy>;

template <TPosition from, int32_t depth = 1, auto mask = 0> using TSCM = TQueBind<from, TPosition::TSCM, depth, mask>;

}  // namespace AscendC

template <size_t at, typename... T> constexpr auto Get(const std::tuple<T...>& items) { return std::get<at>(items); }

namespace matmul { using namespace AscendC; }

namespace ascendlab {
// After the pipe and the workspace come the objects, each followed by its tiling. A lone object may have none.
template <typename... Items> bool register_matmuls(Here here, bool alone, AscendC::TPipe* pipe, uint8_t* system, Items&&... items) {
    auto self = [&](auto& item) {
        if constexpr (std::is_class_v<std::decay_t<decltype(item)>>) return item.self(here);
        else return Value{};
    };
    return call(here, "host.register_matmul", *pipe, InGm{system}, alone, self(items)...).first;
}
inline void give_tilings(Here) {}
template <typename Object> void give_tilings(Here here, Object& mm) { mm.Init(nullptr, nullptr, here); }
template <typename Object, typename... Rest> void give_tilings(Here here, Object& mm, const TCubeTiling* tiling, Rest&&... rest) {
    mm.Init(tiling, nullptr, here), give_tilings(here, rest...);
}
}  // namespace ascendlab

#define ASCENDLAB_CUBE_ONLY false
#define REGIST_MATMUL_OBJ(pipe, system, ...)                                                                       \
    if (!::ascendlab::register_matmuls(::ascendlab::Here(), ASCENDLAB_CUBE_ONLY, pipe, system, __VA_ARGS__)) return; \
    ::ascendlab::give_tilings(::ascendlab::Here(), __VA_ARGS__)
