// How a C++ call reaches the Python model: its name, its line and its arguments, as tagged values.
// These headers hold no rule of the chip. Every check and every result comes from the model.
#pragma once
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <type_traits>
#include <utility>

#include "ascendlab/generated_standard.h"
#include "ascendlab/narrow.h"

// Set for each core before its kernel starts.
inline int64_t block_idx = 0, block_num = 0;

namespace ascendlab {

inline int32_t core_type = 0;

// As a default argument, this is the caller's own line.
struct Here {
    const char* file;
    int line;
    explicit Here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) : file(file), line(line) {}
};
#define ASCENDLAB_HERE ::ascendlab::Here here = ::ascendlab::Here()

// The same numbers are in values.py. A Group is followed by its members: a list, or the arguments of the class `text`.
enum class Kind : int64_t { None, Signed, Unsigned, Real, Truth, Object, Local, Global, Type, Text, Pointer, Group };

struct Value {
    Kind kind = Kind::None;
    int64_t first = 0;
    int64_t second = 0;
    double real = 0;
    const char* text = nullptr;
};

template <typename T> inline constexpr const char* type_name = "void";
template <typename T> inline constexpr const char* type_name<const T> = type_name<T>;
template <> inline constexpr const char* type_name<bool> = "uint8";
template <> inline constexpr const char* type_name<char> = "int8";
template <> inline constexpr const char* type_name<int8_t> = "int8";
template <> inline constexpr const char* type_name<uint8_t> = "uint8";
template <> inline constexpr const char* type_name<int16_t> = "int16";
template <> inline constexpr const char* type_name<uint16_t> = "uint16";
template <> inline constexpr const char* type_name<int32_t> = "int32";
template <> inline constexpr const char* type_name<uint32_t> = "uint32";
template <> inline constexpr const char* type_name<long> = "int64";
template <> inline constexpr const char* type_name<long long> = "int64";
template <> inline constexpr const char* type_name<unsigned long> = "uint64";
template <> inline constexpr const char* type_name<unsigned long long> = "uint64";
template <> inline constexpr const char* type_name<float> = "float32";
template <> inline constexpr const char* type_name<double> = "float64";
template <> inline constexpr const char* type_name<half> = "float16";
template <> inline constexpr const char* type_name<bfloat16_t> = "bfloat16";
template <> inline constexpr const char* type_name<int4b_t> = "int4";

template <typename T> inline constexpr Value type{Kind::Type, 0, 0, 0, type_name<T>};
template <typename Config> inline constexpr Config defaults{};
template <typename T> inline constexpr bool is_narrow = std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>;
template <typename T> inline constexpr bool is_real = std::is_floating_point_v<T> || is_narrow<T>;

template <typename T> T as(const Value& value) {
    if constexpr (std::is_pointer_v<T>) return reinterpret_cast<T>(value.first);
    else if constexpr (std::is_enum_v<T>) return static_cast<T>(value.first);
    else return value.kind == Kind::Real ? static_cast<T>(value.real) : static_cast<T>(value.first);
}

struct Arguments {
    Value values[64];
    int count = 0;

    template <typename T> void put(const T& item) {
        using Plain = std::decay_t<const T>;
        if constexpr (std::is_same_v<T, Value>) values[count++] = item;
        else if constexpr (std::is_same_v<T, std::nullptr_t> || std::is_same_v<T, int4b_t>) put(Value{});
        else if constexpr (std::is_same_v<T, bool>) put(Value{Kind::Truth, item});
        else if constexpr (is_real<T>) put(Value{Kind::Real, 0, 0, static_cast<double>(item)});
        else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>)
            put(Value{std::is_unsigned_v<T> ? Kind::Unsigned : Kind::Signed, static_cast<int64_t>(item)});
        else if constexpr (std::is_same_v<Plain, const char*>) put(Value{Kind::Text, 0, 0, 0, item});
        else if constexpr (std::is_array_v<T> && std::is_class_v<std::remove_extent_t<T>>)
            list(item, std::extent_v<T>);
        else if constexpr (std::is_pointer_v<Plain>)
            put(Value{Kind::Pointer, reinterpret_cast<int64_t>(item), 0, 0, type_name<std::remove_pointer_t<Plain>>});
        else item.describe(*this);
    }

    template <typename T> void list(const T* items, int length) {
        put(Value{Kind::Group, length, 0, 0, "list"});
        for (int at = 0; at < length; ++at) put(items[at]);
    }
    template <typename... Members> void group(const char* name, const Members&... members) {
        put(Value{Kind::Group, sizeof...(members), 0, 0, name});
        (put(members), ...);
    }
};

// An array of a known length, as a parameter or a member.
template <int length> struct List {
    int64_t items[length]{};
    template <typename T> constexpr List(const T* from) {
        for (int at = 0; at < length; ++at) items[at] = from[at];
    }
    template <typename... T> constexpr List(int64_t first, T... rest) : items{first, static_cast<int64_t>(rest)...} {}
    constexpr int64_t operator[](int at) const { return items[at]; }
    void describe(Arguments& out) const { out.list(items, length); }
};

// A pointer that the model is to receive as an address in one of the launch's arrays.
template <typename T> struct InGm {
    T* pointer;
    void describe(Arguments& out) const { out.group("host.address", pointer); }
};
template <typename T> InGm(T*) -> InGm<T>;

// A call of one of the kernel's own functions, while it lasts. The build adds these: see callers.py.
struct Calling {
    static inline const Calling* innermost = nullptr;
    const char* file;
    int64_t line;
    const Calling* outer;
    uint64_t path;  // a hash of this line and the outer ones, so that the model reads them only when they change
    Calling(const char* file, int line)
        : file(file), line(line), outer(std::exchange(innermost, this)),
          path(((outer ? outer->path : 0) ^ reinterpret_cast<uintptr_t>(file)) * 0x9E3779B97F4A7C15 + line) {}
    ~Calling() { innermost = outer; }
};

using Model = int (*)(
    const char* name, const char* file, int line, int count, const Value* values, Value* result, const Calling* calling);
inline Model model = nullptr;

// Unwinds a core, or a program, that the model has stopped.
struct Stopped {};

// The last call that was made while the library was being loaded, with no model to receive it.
inline Here too_early{nullptr, 0};

namespace bases {
// A read that is put off until the next call. See element.h.
struct Waiting {
    static inline Waiting* current = nullptr;
    static void read_now() {
        if (current) std::exchange(current, nullptr)->read();
    }
    virtual void read() = 0;
};
}  // namespace bases

template <typename... Items> bool try_call(Value& result, Here here, const char* name, const Items&... items) {
    if (!model) return too_early = here, true;
    Arguments arguments;
    (arguments.put(items), ...);
    // Other cores may run meanwhile, and they share these variables.
    const Calling* calling = std::exchange(Calling::innermost, nullptr);
    const int64_t index = block_idx, kind = core_type;
    int status = model(name, here.file, here.line, arguments.count, arguments.values, &result, calling);
    Calling::innermost = calling, block_idx = index, core_type = kind;
    return status == 0;
}

// "add" is asc.add, ".enque" is a method of the first argument, and "host.x" is in host.py.
// "add(dst src0)" gives the names of the arguments too.
template <typename... Items> Value call(Here here, const char* name, const Items&... items) {
    Value result;
    bases::Waiting::read_now();
    if (!try_call(result, here, name, items...) && !std::uncaught_exceptions()) throw Stopped{};
    return result;
}

inline void connect(Model to) {
    model = to;
    Value ignored;
    if (too_early.file) try_call(ignored, too_early, "host.not_modelled", "An Ascend C object or call at file scope");
}

// A number of lanes, or two words of bits.
struct Mask {
    int64_t lanes = 0;
    const uint64_t* bits = nullptr;
    template <typename T, std::enable_if_t<std::is_convertible_v<T, int64_t>, int> = 0> Mask(T lanes) : lanes(lanes) {}
    template <typename T> Mask(T* bits) : bits(bits) {}
    void describe(Arguments& out) const { bits ? out.group("list", bits[0], bits[1]) : out.put(lanes); }
};

}  // namespace ascendlab
