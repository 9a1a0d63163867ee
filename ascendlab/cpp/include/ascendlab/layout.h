// A shape with its strides, as TransData takes them. The model reads only the shape.
#pragma once
#include <tuple>

#include "ascendlab/bridge.h"

namespace AscendC {

template <typename... T> constexpr std::tuple<T...> MakeShape(const T&... sizes) { return {sizes...}; }
template <typename... T> constexpr std::tuple<T...> MakeStride(const T&... steps) { return {steps...}; }
template <typename... T> constexpr std::tuple<T...> MakeCoord(const T&... places) { return {places...}; }
template <typename... T> using Coord = std::tuple<T...>;

template <typename Sizes, typename Steps> struct Layout {
    Sizes shape;
    Steps stride;
    constexpr Layout(const Sizes& shape = {}, const Steps& stride = {}) : shape(shape), stride(stride) {}
    constexpr const Sizes& GetShape() const { return shape; }
    constexpr const Steps& GetStride() const { return stride; }
    template <typename... T> constexpr int64_t operator()(const Coord<T...>& at) const {
        return offset(at, std::index_sequence_for<T...>());
    }
    template <typename At, size_t... axis> constexpr int64_t offset(const At& at, std::index_sequence<axis...>) const {
        return ((int64_t(std::get<axis>(at)) * std::get<axis>(stride)) + ...);
    }
    void describe(ascendlab::Arguments& out) const {
        std::apply([&](const auto&... sizes) { out.group("list", sizes...); }, shape);
    }
};

template <typename Sizes, typename Steps>
constexpr Layout<Sizes, Steps> MakeLayout(const Sizes& shape, const Steps& stride) {
    return {shape, stride};
}

template <typename T, typename U> struct TransDataParams {
    T srcLayout;
    U dstLayout;
    void describe(ascendlab::Arguments& out) const { out.group("TransDataParams", srcLayout, dstLayout); }
};

}  // namespace AscendC
