// Scalar math functions and conversions.
#pragma once

#include "builtins.h"

namespace cannpkg {

void ConvertScalar(const Call&, AscendC::RoundMode, ElementType, void* dst, ElementType,
                   const void* src);

// The functions below are templates, so overload resolution prefers those of <cmath>, and a kernel
// entry may have the same name.
template <class T>
using EnableIfFloatingPoint = std::enable_if_t<
    kElementKind<T> >= ElementKind::kHalf && kElementKind<T> != ElementKind::kOpaque, T>;

}  // namespace cannpkg

#define CANNPKG_SCALAR_FUNCTION(name)             \
    template <class T>                            \
    cannpkg::EnableIfFloatingPoint<T> name(T x) { \
        return __builtin_##name(x);               \
    }
CANNPKG_SCALAR_FUNCTION(sqrt)
CANNPKG_SCALAR_FUNCTION(exp)
CANNPKG_SCALAR_FUNCTION(log)
CANNPKG_SCALAR_FUNCTION(floor)
CANNPKG_SCALAR_FUNCTION(ceil)
CANNPKG_SCALAR_FUNCTION(fabs)

template <class T>
cannpkg::EnableIfFloatingPoint<T> pow(T x, T y) {
    return __builtin_pow(x, y);
}
template <class T,
          class = std::enable_if_t<cannpkg::kElementKind<T> != cannpkg::ElementKind::kOpaque>>
T abs(T x) {
    return x <= 0 ? T(0 - x) : x;
}

// Variadic, so that overload resolution prefers a kernel's own min and max.
template <class T, class... U>
constexpr std::common_type_t<T, U...> min(T a, U... b) {
    return ((b < a ? b : a), ...);
}
template <class T, class... U>
constexpr std::common_type_t<T, U...> max(T a, U... b) {
    return ((a < b ? b : a), ...);
}

namespace AscendC {

template <class From, class To, RoundMode mode>
To ScalarCast(From value, CANNPKG_CALLER) {
    To result;
    cannpkg::ConvertScalar({"ScalarCast", location}, mode, cannpkg::kElementType<To>, &result,
                           cannpkg::kElementType<From>, &value);
    return result;
}
template <class From, class To, RoundMode mode>
To Cast(From value, CANNPKG_CALLER) {
    return ScalarCast<From, To, mode>(value, location);
}

inline float ToFloat(bfloat16_t value) { return value; }
inline bfloat16_t ToBfloat16(float value) { return value; }
inline bfloat16_t Cast(float value) { return value; }
template <class T, class U = float, class = std::enable_if_t<std::is_same_v<T, bfloat16_t>>>
U Cast(T value) {
    return value;
}

template <int bit>
int64_t ScalarGetCountOfValue(uint64_t value) {
    return __builtin_popcountll(bit ? value : ~value);
}
template <int bit>
int64_t ScalarGetSFFValue(uint64_t value) {
    return __builtin_ffsll(bit ? value : ~value) - 1;
}
inline int64_t ScalarCountLeadingZero(uint64_t value) {
    return value ? __builtin_clzll(value) : 64;
}

template <class T>
constexpr auto GetScalarBitcodeValue(T value) {
    using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
    return uint64_t{cannpkg::BitCast<Bits>(value)};
}

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
constexpr uint32_t ConstCeil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b ? (a + b - 1) / b : 0; }

namespace Std {
template <class T, class U>
constexpr T min(T a, U b) {
    return b < a ? b : a;
}
template <class T, class U>
constexpr T max(T a, U b) {
    return a < b ? b : a;
}
}  // namespace Std

}  // namespace AscendC
