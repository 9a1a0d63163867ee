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

template <typename T> const void* address_in(const T& item) {
    if constexpr (std::is_pointer_v<T>) return item;
    else return nullptr;
}

template <typename Kernel, typename... Ignored>
auto launch(Here here, const char* name, Kernel kernel, int64_t cores, const Ignored&...) {
    return [=](auto&&... items) {
        auto one_core = [&] { kernel(items...); };
        int (*start)(void*) = [](void* body) { return run_core(*static_cast<decltype(one_core)*>(body)); };
        call(here, "host.launch", name, cores, reinterpret_cast<void*>(start), &one_core, address_in(items)...);
    };
}

}  // namespace ascendlab

#define ASCENDLAB_EXPORT extern "C" __attribute__((visibility("default")))
