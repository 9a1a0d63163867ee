// The build puts `Fit<T>{...} = ` before a number that a kernel narrows to T. It changes no result. See wraps.py.
#pragma once
#include "ascendlab/bridge.h"

namespace ascendlab {

template <typename Target> struct Fit {
    const char* variable;
    const char* file;
    int line;
    template <typename V> constexpr V operator=(V value) const {
        using T = std::remove_cv_t<std::remove_reference_t<Target>>;
        if constexpr (std::is_integral_v<T> && std::is_integral_v<V> && sizeof(T) < sizeof(V) && sizeof(T) <= 4)
            if (!__builtin_is_constant_evaluated() && int64_t(T(value)) != int64_t(value))
                call(Here(file, line), "host.wrapped", type<T>, int64_t(value), int64_t(T(value)), variable);
        return value;
    }
};

// `Wide() * a * b - c` is worked out in 64 bits. Its low 32 bits are those of `a * b - c`.
struct Wide {
    template <typename V> constexpr auto operator*(V value) const {
        if constexpr (std::is_integral_v<V>) return static_cast<int64_t>(value);
        else return value;
    }
};

}  // namespace ascendlab
