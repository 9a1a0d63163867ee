// half and bfloat16_t as two bytes of storage that convert to and from float, on any compiler.
#pragma once
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>

// What a kernel's own types are made of is kept apart, so that argument-dependent lookup finds no helper of ours.
namespace ascendlab::bases {

template <int Fraction> struct Narrow {
    uint16_t bits;
    static constexpr int bias = (1 << (14 - Fraction)) - 1;
    static constexpr uint16_t infinity = 0x7FFF >> Fraction << Fraction;

    Narrow() = default;
    template <typename T, std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>, int> = 0>
    constexpr Narrow(T value) : bits(encode(static_cast<double>(value))) {}
    template <typename T, std::enable_if_t<std::is_class_v<T> && std::is_convertible_v<T, double>, int> = 0>
    constexpr explicit Narrow(const T& value) : bits(encode(value)) {}

    constexpr operator float() const {
        int exponent = (bits & 0x7FFF) >> Fraction, fraction = bits & ((1 << Fraction) - 1);
        double size = (fraction + (exponent ? 1 << Fraction : 0)) * power((exponent ? exponent : 1) - bias - Fraction);
        if ((bits & infinity) == infinity) size = fraction ? NAN : INFINITY;
        return static_cast<float>(bits >> 15 ? -size : size);
    }
    constexpr Narrow operator-() const { return -static_cast<float>(*this); }
    Narrow& operator++() { return *this += 1; }
    Narrow& operator--() { return *this -= 1; }
    Narrow operator++(int) { return std::exchange(*this, *this + 1); }
    Narrow operator--(int) { return std::exchange(*this, *this - 1); }
    Narrow& operator+=(float other) { return *this = *this + other; }
    Narrow& operator-=(float other) { return *this = *this - other; }
    Narrow& operator*=(float other) { return *this = *this * other; }
    Narrow& operator/=(float other) { return *this = *this / other; }

private:
    static constexpr double power(int exponent) {
        double result = 1;
        for (int i = 0; i < (exponent < 0 ? -exponent : exponent); ++i) result *= exponent < 0 ? 0.5 : 2;
        return result;
    }

    // To the nearest, with ties to even.
    static constexpr uint16_t encode(double value) {
        if (value != value) return 0x7FFF;
        uint16_t sign = __builtin_copysign(1.0, value) < 0 ? 0x8000 : 0;
        double size = sign ? -value : value, step = power(1 - bias - Fraction);
        if (size >= power(bias + 1)) return sign | infinity;
        int doublings = 0;
        for (; size >= step * (2 << Fraction); step *= 2) ++doublings;
        int steps = static_cast<int>(size / step);
        double rest = size / step - steps;
        return sign | ((doublings << Fraction) + steps + (rest > 0.5 || (rest == 0.5 && steps % 2)));
    }
};

// Two of a kind give that kind, rounded. With any other number, the result is a float or a double.
template <int F> constexpr Narrow<F> operator+(Narrow<F> a, Narrow<F> b) { return double(a) + double(b); }
template <int F> constexpr Narrow<F> operator-(Narrow<F> a, Narrow<F> b) { return double(a) - double(b); }
template <int F> constexpr Narrow<F> operator*(Narrow<F> a, Narrow<F> b) { return double(a) * double(b); }
template <int F> constexpr Narrow<F> operator/(Narrow<F> a, Narrow<F> b) { return double(a) / double(b); }

}  // namespace ascendlab::bases

template <typename T, int F> struct std::common_type<ascendlab::bases::Narrow<F>, T> : common_type<float, T> {};
template <typename T, int F> struct std::common_type<T, ascendlab::bases::Narrow<F>> : common_type<T, float> {};
template <int F, int G> struct std::common_type<ascendlab::bases::Narrow<F>, ascendlab::bases::Narrow<G>> {
    using type = conditional_t<F == G, ascendlab::bases::Narrow<F>, float>;
};

using half = ascendlab::bases::Narrow<10>;
using bfloat16_t = ascendlab::bases::Narrow<7>;
struct int4b_t { uint8_t bits; };
