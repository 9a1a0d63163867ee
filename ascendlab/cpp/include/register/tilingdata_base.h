// The macros with which host code defines its tiling data. Each gives a plain struct with set_ and get_ methods.
#pragma once
#include "ascendlab/bridge.h"

namespace ascendlab::bases {
template <typename Struct> struct HostTiling {
    size_t GetDataSize() const { return sizeof(Struct); }
    void SaveToBuffer(void* buffer, size_t capacity) const {
        std::memcpy(buffer, static_cast<const Struct*>(this), capacity < sizeof(Struct) ? capacity : sizeof(Struct));
    }
};
}  // namespace ascendlab::bases

#define BEGIN_TILING_DATA_DEF(Name) struct Name : ::ascendlab::bases::HostTiling<Name> {
#define TILING_DATA_FIELD_DEF(Type, name)         \
    Type name{};                                  \
    void set_##name(Type value) { name = value; } \
    Type get_##name() const { return name; }
#define TILING_DATA_FIELD_DEF_ARR(Type, length, name)                               \
    Type name[length]{};                                                            \
    void set_##name(const Type* values) { std::memcpy(name, values, sizeof name); } \
    Type* get_##name() { return name; }
#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) Type name;
#define END_TILING_DATA_DEF };
#define REGISTER_TILING_DATA_CLASS(Operator, Name)
