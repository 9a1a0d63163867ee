// Scalar helpers and type traits. Kernels often define helpers of these names, so each is written to lose to theirs.
#pragma once
#include <cfloat>
#include <climits>
#include <limits>

#include "ascendlab/bridge.h"

namespace ascendlab {
template <typename T> constexpr T smaller(const T& a, const T& b) { return b < a ? b : a; }
template <typename T> constexpr T larger(const T& a, const T& b) { return a < b ? b : a; }
}  // namespace ascendlab

// A parameter pack makes a template less specialised than any other.
namespace ascendlab::builtins {
template <typename A, typename... B> constexpr std::common_type_t<A, B...> min(const A& a, const B&... b) {
    return ascendlab::smaller<std::common_type_t<A, B...>>(a, b...);
}
template <typename A, typename... B> constexpr std::common_type_t<A, B...> max(const A& a, const B&... b) {
    return ascendlab::larger<std::common_type_t<A, B...>>(a, b...);
}
// Without this, abs(-1.5f) would be the C library's, for int.
template <typename... A, std::enable_if_t<(is_real<A> && ...), int> = 0> std::common_type_t<A...> abs(const A&... a) {
    return std::fabs(a...);
}
}  // namespace ascendlab::builtins
using namespace ascendlab::builtins;

namespace ascendlab {
// A parameter that needs a constructor is a worse match than any number.
template <typename T> struct Weak {
    T value;
    template <typename U, std::enable_if_t<std::is_convertible_v<U, T>, int> = 0>
    constexpr Weak(const U& value) : value(value) {}
};
}  // namespace ascendlab

#if __has_builtin(__builtin_bit_cast)
// Huawei's compiler has this built in, for tiling data that is fixed in the source.
template <typename T> constexpr T convert_from_bytes(const uint8_t* from) {
    struct { uint8_t bytes[sizeof(T)]; } copy{};
    for (size_t at = 0; at < sizeof(T); ++at) copy.bytes[at] = from[at];
    return __builtin_bit_cast(T, copy);
}
#endif

namespace AscendC {

constexpr uint32_t DivCeil(ascendlab::Weak<uint32_t> a, ascendlab::Weak<uint32_t> b) {
    return (a.value + b.value - 1) / b.value;
}
constexpr uint32_t Ceil(ascendlab::Weak<uint32_t> a, ascendlab::Weak<uint32_t> b) { return AscendC::DivCeil(a, b); }
constexpr uint32_t AlignUp(ascendlab::Weak<uint32_t> a, ascendlab::Weak<uint32_t> b) {
    return AscendC::DivCeil(a, b) * b.value;
}
constexpr int32_t CeilDivision(ascendlab::Weak<int32_t> a, ascendlab::Weak<int32_t> b) {
    return b.value ? (a.value + b.value - 1) / b.value : 0;
}

template <typename A, typename B> using IsSameType = std::is_same<A, B>;
template <typename T, typename... Types> constexpr bool SupportType() { return (std::is_same_v<T, Types> || ...); }
template <typename T> using PrimT = T;
template <bool first, typename A, typename B> using Conditional = std::conditional<first, A, B>;

namespace Std {
using namespace std;
using ascendlab::builtins::max, ascendlab::builtins::min;
template <typename A, typename B> constexpr auto ceil_div(const A& a, const B& b) { return a / b + (a % b != 0); }
template <typename A, typename B> constexpr auto ceil_division(const A& a, const B& b) { return Std::ceil_div(a, b); }
template <typename A, typename B> constexpr auto ceil_align(const A& a, const B& b) { return Std::ceil_div(a, b) * b; }
template <typename T>
inline constexpr bool is_floating_point_v = std::is_floating_point_v<T> || std::is_same_v<std::remove_cv_t<T>, half>;
template <typename T> struct is_floating_point : std::bool_constant<is_floating_point_v<T>> {};
}  // namespace Std

}  // namespace AscendC
