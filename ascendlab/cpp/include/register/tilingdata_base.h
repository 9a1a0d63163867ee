// The macros with which host code defines its tiling data. Each gives a plain struct with set_ and get_ methods.
#pragma once
#include "ascendlab/bridge.h"

// Huawei's tiling headers bring in this checked copy. It returns 0 if it copied.
inline int memcpy_s(void* target, size_t capacity, const void* source, size_t count) {
    if (!target || !source || count > capacity) return 1;
    return std::memcpy(target, source, count), 0;
}

// It has no base class, so that a kernel can fill it from braces.
#define BEGIN_TILING_DATA_DEF(Name)                                                       \
    struct Name {                                                                         \
        size_t GetDataSize() const { return sizeof(Name); }                               \
        void SaveToBuffer(void* buffer, size_t capacity) const {                          \
            std::memcpy(buffer, this, capacity < sizeof(Name) ? capacity : sizeof(Name)); \
        }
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
