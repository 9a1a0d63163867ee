// Declarations for names that the model lacks. They have no definitions, so only code that is never used can link.
#pragma once

namespace ascendlab {
struct Anything {
    template <typename... Items> constexpr Anything(const Items&...) {}
    template <typename T> operator T() const;
};
}  // namespace ascendlab

#define ASCENDLAB_ANY3 ::ascendlab::Anything = {}, ::ascendlab::Anything = {}, ::ascendlab::Anything = {}
#define ASCENDLAB_ANY ASCENDLAB_ANY3, ASCENDLAB_ANY3, ASCENDLAB_ANY3, ASCENDLAB_ANY3

#define ASCENDLAB_FUNCTION_STAND_IN(Name)                                                   \
    namespace AscendC {                                                                     \
    template <typename...> ::ascendlab::Anything Name(ASCENDLAB_ANY);                       \
    template <auto, auto...> ::ascendlab::Anything Name(ASCENDLAB_ANY);                     \
    template <typename, auto, auto...> ::ascendlab::Anything Name(ASCENDLAB_ANY);           \
    template <typename, typename, auto, auto...> ::ascendlab::Anything Name(ASCENDLAB_ANY); \
    }
#define ASCENDLAB_TYPE_STAND_IN(Name)     \
    namespace AscendC {                   \
    struct Name { Name(ASCENDLAB_ANY); }; \
    }
