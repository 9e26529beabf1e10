// Host-independent conversion to and from floating-point formats, with the device's rounding modes.
#pragma once

#include <stdint.h>

namespace cannpkg {

enum class RoundMode : uint8_t {
    CAST_NONE,  // Same as CAST_RINT if the conversion is inexact.
    CAST_RINT,  // To nearest, ties to even.
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,  // To nearest, ties away from zero.
    CAST_TRUNC,
    CAST_ODD,  // An inexact result is made odd.
};

struct FloatFormat {
    int exponent_bits;
    int fraction_bits;
};

constexpr FloatFormat kHalfFormat{5, 10};
constexpr FloatFormat kBFloat16Format{8, 7};
constexpr FloatFormat kFloatFormat{8, 23};

template <class To, class From>
constexpr To BitCast(From from) {
#if __GNUC__ >= 11 || __clang_major__ >= 9
    return __builtin_bit_cast(To, from);
#else
    To to{};
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
#endif
}

// Whether a truncated magnitude is incremented. `remainder` is the discarded part, `halfway` is
// half a unit in the last retained digit, and `odd` is the parity of that digit.
template <class T>
constexpr bool ShouldRoundAwayFromZero(RoundMode mode, bool negative, bool odd, T remainder,
                                       T halfway) {
    switch (mode) {
        case RoundMode::CAST_FLOOR: return negative && remainder != 0;
        case RoundMode::CAST_CEIL: return !negative && remainder != 0;
        case RoundMode::CAST_ROUND: return remainder >= halfway;
        case RoundMode::CAST_TRUNC: return false;
        case RoundMode::CAST_ODD: return !odd && remainder != 0;
        default: return remainder > halfway || (remainder == halfway && odd);
    }
}

// Returns the bit pattern of `value` rounded to `format`.
constexpr uint32_t EncodeFloat(double value, FloatFormat format,
                               RoundMode mode = RoundMode::CAST_RINT) {
    const uint64_t bits = BitCast<uint64_t>(value), one = 1;
    const bool negative = bits >> 63;
    const int stored_exponent = bits >> 52 & 0x7ff;
    const uint64_t fraction = bits & ((one << 52) - 1);
    const uint32_t sign = uint32_t{negative} << (format.exponent_bits + format.fraction_bits);
    const uint32_t infinity = ((1u << format.exponent_bits) - 1) << format.fraction_bits;
    if (stored_exponent == 0x7ff) {
        return sign | infinity | (fraction ? 1u << (format.fraction_bits - 1) : 0);
    }

    const int exponent = stored_exponent - 1024 + (1 << (format.exponent_bits - 1));
    const bool is_subnormal = exponent < 1;
    const uint64_t significand = stored_exponent ? fraction | one << 52 : fraction;
    const int excess_bits = 52 - format.fraction_bits + (is_subnormal ? 1 - exponent : 0);
    const int shift = excess_bits < 63 ? excess_bits : 63;
    const uint64_t truncated = significand >> shift;
    const uint64_t remainder = significand - (truncated << shift);
    // The implicit leading bit, and any carry out of the fraction, increment the exponent field.
    const uint64_t exponent_field =
        is_subnormal ? 0 : uint64_t(exponent - 1) << format.fraction_bits;
    const uint64_t truncated_magnitude = exponent_field + truncated;
    const bool round_away =
        ShouldRoundAwayFromZero(mode, negative, truncated & 1, remainder, one << (shift - 1));
    const uint64_t magnitude = truncated_magnitude + uint64_t{round_away};
    if (magnitude < infinity) return sign | uint32_t(magnitude);

    // On overflow, a mode that rounds toward zero gives the largest finite value.
    const bool overflows_to_infinity =
        ShouldRoundAwayFromZero(mode, negative, /*odd=*/true, /*remainder=*/2, /*halfway=*/1);
    return sign | (overflows_to_infinity ? infinity : infinity - 1);
}

// Returns the value of a float16 or bfloat16 bit pattern.
constexpr float DecodeFloat(uint16_t bits, FloatFormat format) {
    if (format.exponent_bits == 8) return BitCast<float>(uint32_t{bits} << 16);
    const uint32_t exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
    const uint32_t float_bits = (exponent == 0x1f ? 0xff : exponent + 112) << 23 | fraction << 13;
    const float magnitude = exponent ? BitCast<float>(float_bits) : float(fraction) / (1 << 24);
    return bits >> 15 ? -magnitude : magnitude;
}

}  // namespace cannpkg
