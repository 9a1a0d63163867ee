// half and bfloat16_t as two bytes of storage that convert to and from float, on any compiler.
#pragma once
#include <cmath>
#include <cstdint>
#include <type_traits>

namespace ascendlab {

template <int Fraction> struct Narrow {
    uint16_t bits;
    static constexpr int bias = (1 << (14 - Fraction)) - 1;
    static constexpr uint16_t infinity = 0x7FFF >> Fraction << Fraction;

    Narrow() = default;
    template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
    constexpr Narrow(T value) : bits(encode(static_cast<double>(value))) {}

    constexpr operator float() const {
        int exponent = (bits & 0x7FFF) >> Fraction, fraction = bits & ((1 << Fraction) - 1);
        double size = (fraction + (exponent ? 1 << Fraction : 0)) * power((exponent ? exponent : 1) - bias - Fraction);
        if ((bits & infinity) == infinity) size = fraction ? NAN : INFINITY;
        return static_cast<float>(bits >> 15 ? -size : size);
    }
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

}  // namespace ascendlab

using half = ascendlab::Narrow<10>;
using bfloat16_t = ascendlab::Narrow<7>;
struct int4b_t { uint8_t bits; };
