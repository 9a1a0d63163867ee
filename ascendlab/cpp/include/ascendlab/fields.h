// Where a field lies in its struct, for tiling data that is given as a dict.
#pragma once
#include "ascendlab/bridge.h"

namespace ascendlab {

template <typename T> auto& first_element(T& item) { return reinterpret_cast<std::remove_all_extents_t<T>&>(item); }

// Its offset, its size, the size of one element, and the element's type.
template <typename Struct, typename T> Value field(const Struct& parent, const T& member) {
    using Element = std::remove_all_extents_t<T>;
    const char* type = type_name<Element>;
    if constexpr (std::is_enum_v<Element>) type = type_name<std::underlying_type_t<Element>>;
    return {Kind::Type, (const char*)&member - (const char*)&parent, sizeof(T), sizeof(Element), type};
}

}  // namespace ascendlab
