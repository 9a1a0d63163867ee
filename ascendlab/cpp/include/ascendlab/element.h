// What tensor(i) gives: a scalar store when it is assigned to, and otherwise a GetValue.
#pragma once
#include "ascendlab/bridge.h"

namespace ascendlab::bases {

// An assignment evaluates its left side last. So an element that is still waiting at the next call is not being
// assigned to, and is read then: `auto old = t(0); t(0) = 1;` keeps the old value.
template <typename Tensor> class Element : Waiting {
    using T = typename Tensor::PrimType;
    struct Nothing {};

public:
    Element(const Tensor& tensor, int64_t index, Here here) : tensor_(tensor), index_(index), here_(here) {
        Waiting::read_now();
        Waiting::current = this;
    }
    Element(const Element& other) : value_(other.get()), here_(other.here_) {}
    ~Element() { withdraw(); }

    T get() const {
        if (Waiting::current == this) Waiting::read_now();
        return value_;
    }
    operator T() const { return get(); }
    operator std::conditional_t<is_narrow<T>, float, Nothing>() const { return get(); }
    void describe(Arguments& out) const { out.put(get()); }

    // A named element is a copy of the value, and only an unnamed one is the tensor's.
    template <typename U> T operator=(const U& value) & { return value_ = static_cast<T>(value), withdraw(), value_; }
    template <typename U> T operator=(const U& value) && {
        *this = value;
        call(here_, "._assign", tensor_, index_, value_);
        return value_;
    }
    T operator=(const Element& other) & { return *this = other.get(); }

#define ASCENDLAB_UPDATE(op)                                                                    \
    template <typename U> T operator op##=(const U& other) & { return *this = get() op other; } \
    template <typename U> T operator op##=(const U& other) && { return std::move(*this) = get() op other; }
    ASCENDLAB_UPDATE(+) ASCENDLAB_UPDATE(-) ASCENDLAB_UPDATE(*) ASCENDLAB_UPDATE(/) ASCENDLAB_UPDATE(%)
    ASCENDLAB_UPDATE(&) ASCENDLAB_UPDATE(|) ASCENDLAB_UPDATE(^) ASCENDLAB_UPDATE(<<) ASCENDLAB_UPDATE(>>)
#define ASCENDLAB_STEP(step, op, kind)                                       \
    T operator step() kind { return static_cast<Element kind>(*this) op 1; } \
    T operator step(int) kind {                                              \
        T old = get();                                                       \
        return static_cast<Element kind>(*this) op 1, old;                   \
    }
    ASCENDLAB_STEP(++, +=, &) ASCENDLAB_STEP(++, +=, &&) ASCENDLAB_STEP(--, -=, &) ASCENDLAB_STEP(--, -=, &&)

private:
    void read() override { value_ = tensor_.GetValue(index_, here_); }
    void withdraw() {
        if (Waiting::current == this) Waiting::current = nullptr;
    }

    Tensor tensor_;
    int64_t index_ = 0;
    T value_{};
    Here here_;
};

}  // namespace ascendlab::bases

namespace ascendlab {

template <typename S> struct Scalar { using type = std::remove_cv_t<S>; };
template <typename Tensor> struct Scalar<bases::Element<Tensor>> { using type = typename Tensor::PrimType; };

// For a call whose scalar must have the type T in Huawei's headers.
template <typename T, typename S> void deduce(Here here, const char* name, const S&) {
    using Given = typename Scalar<S>::type;
    if constexpr ((std::is_arithmetic_v<Given> || is_narrow<Given>) && !std::is_same_v<T, Given>)
        call(here, "host.scalar_type", name, type_name<T>, type_name<Given>);
}

}  // namespace ascendlab
