// Element types, and the type tags that are passed to the kernel core.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "cannpkg_float16.h"

template <int ExponentBits>
class CannpkgFloat16 {
public:
    CannpkgFloat16() = default;
    template <class T, class = std::enable_if_t<std::is_convertible_v<T, double>>>
    constexpr CannpkgFloat16(T value) : bits_(cannpkg::EncodeFloat(double(value), kFormat)) {}
    constexpr operator float() const { return cannpkg::DecodeFloat(bits_, kFormat); }

    constexpr CannpkgFloat16 operator-() const { return -float(*this); }
    constexpr CannpkgFloat16& operator+=(float other) { return *this = float(*this) + other; }
    constexpr CannpkgFloat16& operator-=(float other) { return *this = float(*this) - other; }
    constexpr CannpkgFloat16& operator*=(float other) { return *this = float(*this) * other; }
    constexpr CannpkgFloat16& operator/=(float other) { return *this = float(*this) / other; }

private:
    static constexpr cannpkg::FloatFormat kFormat{ExponentBits, 15 - ExponentBits};
    uint16_t bits_;
};

// Operands of the same type give that type, rounded. Mixed operands are converted to float.
#define CANNPKG_FLOAT16_OPERATOR(op)                                                    \
    template <int E>                                                                    \
    constexpr CannpkgFloat16<E> operator op(CannpkgFloat16<E> a, CannpkgFloat16<E> b) { \
        return float(a) op float(b);                                                    \
    }
CANNPKG_FLOAT16_OPERATOR(+)
CANNPKG_FLOAT16_OPERATOR(-)
CANNPKG_FLOAT16_OPERATOR(*)
CANNPKG_FLOAT16_OPERATOR(/)

using half = CannpkgFloat16<5>;
using bfloat16_t = CannpkgFloat16<8>;
using float16_t = half;
using float32_t = float;
using std::size_t;

namespace cannpkg {

enum class ElementKind : uint8_t { kSigned, kUnsigned, kHalf, kBFloat16, kFloat, kDouble, kOpaque };

struct ElementType {
    ElementKind kind;
    uint8_t size;
};

template <class T>
constexpr ElementKind kIntegerKind =
    std::is_signed_v<T> ? ElementKind::kSigned : ElementKind::kUnsigned;

template <class T>
constexpr ElementKind kElementKind = std::is_integral_v<T> ? kIntegerKind<T> : ElementKind::kOpaque;
template <>
inline constexpr ElementKind kElementKind<half> = ElementKind::kHalf;
template <>
inline constexpr ElementKind kElementKind<bfloat16_t> = ElementKind::kBFloat16;
template <>
inline constexpr ElementKind kElementKind<float> = ElementKind::kFloat;
template <>
inline constexpr ElementKind kElementKind<double> = ElementKind::kDouble;

template <class T>
constexpr ElementType kElementType{kElementKind<T>, sizeof(T)};

// Excludes a parameter from template argument deduction, so a scalar converts to the tensor's type.
template <class T>
using NonDeduced = typename std::enable_if<true, T>::type;

}  // namespace cannpkg
