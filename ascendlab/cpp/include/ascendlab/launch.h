// Starting a kernel: from Python, or from a program's own kernel<<<cores, l2, stream>>>(...).
#pragma once
#include <utility>

#include "ascendlab/instructions.h"

namespace ascendlab {

template <typename Body> int guarded(const Body& body) {
    try {
        return body();
    } catch (const Stopped&) {
        return 1;
    }
}

template <typename Kernel> int run_core(const Kernel& kernel) {
    return guarded([&] {
        block_idx = AscendC::GetBlockIdx(), block_num = AscendC::GetBlockNum();
        core_type = call(Here(), "ascend_is_aic").first ? 1 : 2;
        kernel();
        return 0;
    });
}

// What Python must pass for a parameter: its kind, its size and its element type.
template <typename P> Value parameter() {
    if constexpr (std::is_pointer_v<P>) return {Kind::Pointer, 0, 0, 0, type_name<std::remove_pointer_t<P>>};
    else if constexpr (is_real<P>) return {Kind::Real, sizeof(P)};
    else if constexpr (std::is_class_v<P>) return {Kind::Group, sizeof(P)};
    else return {std::is_unsigned_v<P> ? Kind::Unsigned : Kind::Signed, sizeof(P)};
}

template <typename P> P argument(const Value& value) {
    if constexpr (std::is_class_v<P> && !is_real<P>) return *reinterpret_cast<const P*>(value.first);
    else return as<P>(value);
}

template <typename... P, size_t... I>
void invoke(void (*kernel)(P...), const Value* values, std::index_sequence<I...>) {
    kernel(argument<std::decay_t<P>>(values[I])...);
}

// Either describe the parameters into `values` and return their number, or run one core on them.
template <typename... P> int entry(void (*kernel)(P...), Value* values, bool describe) {
    if (!describe) return run_core([&] { invoke(kernel, values, std::index_sequence_for<P...>()); });
    int count = 0;
    ((values[count++] = parameter<std::decay_t<P>>()), ...);
    return count;
}

// An argument as the host looks into it for device addresses: a pointer, or the bytes of a struct.
struct Passed {
    const void* address = nullptr;
    size_t bytes = 0;
    template <typename T> explicit Passed(const T& item) {
        if constexpr (std::is_pointer_v<std::decay_t<T>>) address = item;
        else if constexpr (std::is_class_v<T>) address = &item, bytes = sizeof item;
    }
};

// P are the kernel's parameters, if they are known before the call. They let NULL and {...} be arguments.
template <typename Kernel, typename... P> struct Launch {
    Here here;
    const char* name;
    Kernel kernel;
    int64_t cores;

    void operator()(P... items) const { start(items...); }
    template <typename... A, typename = std::invoke_result_t<Kernel, A&...>> void operator()(A&&... items) const {
        start(items...);
    }
    template <typename... A> void start(A&... items) const {
        auto one_core = [&] { kernel(items...); };
        int (*body)(void*) = [](void* core) { return run_core(*static_cast<decltype(one_core)*>(core)); };
        Passed passed[] = {Passed(items)..., Passed(nullptr)};
        call(here, "host.launch", name, cores, reinterpret_cast<void*>(body), &one_core, &passed, sizeof...(items));
    }
};

template <typename Kernel, typename... P> Launch<Kernel, P...> launch_for(const Kernel&, void (*)(P...));

template <typename Kernel, typename Typed> auto launcher(Here here, const char* name, Kernel kernel, Typed) {
    return [=](int64_t cores, const auto&...) {
        if constexpr (std::is_invocable_v<Typed, Kernel>)
            return std::invoke_result_t<Typed, Kernel>{here, name, kernel, cores};
        else return Launch<Kernel>{here, name, kernel, cores};
    };
}

}  // namespace ascendlab

// kernel<<<cores, l2, stream>>>(...) is rewritten as ASCENDLAB_LAUNCH(kernel)(cores, l2, stream)(...).
#define ASCENDLAB_LAUNCH(...)                                                                 \
    ::ascendlab::launcher(                                                                    \
        ::ascendlab::Here(), #__VA_ARGS__,                                                    \
        [&](auto&... given_) -> decltype(__VA_ARGS__(given_...)) { __VA_ARGS__(given_...); }, \
        [&](auto kernel_) -> decltype(::ascendlab::launch_for(kernel_, __VA_ARGS__)) { std::abort(); })
#define ASCENDLAB_EXPORT extern "C" __attribute__((visibility("default")))
