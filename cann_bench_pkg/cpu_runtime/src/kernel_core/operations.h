// The formula of each element-wise API. `a` and `b` are the sources; `previous` is the target's
// value before the call.
#pragma once

#include "lane_arithmetic.h"

#define LOOP(T, formula)                                                                          \
    [](T* __restrict results, const T* as, const T* bs, const T* previous_values, size_t count) { \
        FOR_EACH_LANE (i, count) {                                                                \
            [[maybe_unused]] const T a = as[i], b = bs[i], previous = previous_values[i];         \
            results[i] = formula;                                                                 \
        }                                                                                         \
    }
// For one IEEE operation, rounding to float and then to 16 bits equals rounding once.
#define EXACT_IN_FLOAT(formula) LOOP(float, formula), LOOP(double, formula)
#define IN_DOUBLE(formula) nullptr, LOOP(double, formula)
#define NO_FLOATING_POINT nullptr, nullptr
#define INTEGER(formula) LOOP(int64_t, formula)
#define ALL_TYPES(formula) EXACT_IN_FLOAT(formula), INTEGER(formula)
#define ACCUMULATE(formula) IN_DOUBLE(formula), INTEGER(formula), nullptr, /*reads_target=*/true
#define LIBM(function) IN_DOUBLE(__builtin_##function(a)), nullptr

namespace cannpkg::operations {

inline int64_t DivideIntegers(int64_t a, int64_t b) {
    if (b == 0) return -1;
    if (b == -1) return -a;  // INT64_MIN / -1 would trap.
    return a / b;
}

template <class T>
T ComputeSign(T value) {
    if (value > 0) return 1;
    return value < 0 ? -1 : 0;
}

// NaN propagates, and -0 becomes +0.
template <class T>
T Rectify(T value) {
    return value <= 0 ? 0 : value;
}

inline int64_t ShiftRightArithmetic(int64_t a, uint64_t bits) {
    return a >> (bits < 63 ? bits : 63);
}

inline int64_t ComputeIntegerPower(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    int64_t power = 1;
    for (uint64_t bits = exponent; bits; bits >>= 1) {
        if (bits & 1) power *= base;
        base *= base;
    }
    return power;
}

// e^x with a relative error below 1e-13, for results in the range of float. Unlike the C library's
// function, it is vectorized.
inline double ComputeExp(double x) {
    constexpr double kLog2E = 1.4426950408889634, kLn2 = 0.6931471805599453;
    constexpr double kRoundingOffset = 0x1.8p52;
    const double at_least_minimum = x < -700 ? -700 : x;
    const double clamped = at_least_minimum > 710 ? 710 : at_least_minimum;
    // x = exponent * ln 2 + r, and the low bits of `shifted` hold the exponent.
    const double shifted = clamped * kLog2E + kRoundingOffset;
    const double r = clamped - (shifted - kRoundingOffset) * kLn2;
    // The Padé approximant of degree 5: (even + odd) / (even - odd).
    const double square = r * r;
    const double even = 30240 + square * (3360 + square * 30);
    const double odd = r * (15120 + square * (420 + square));
    return (even + odd) / (even - odd) * BitCast<double>((BitCast<uint64_t>(shifted) + 1023) << 52);
}

inline double ComputeSigmoid(double x) { return 1 / (1 + ComputeExp(-x)); }

inline double ComputeTanh(double x) {
    const double from_exp = 2 * ComputeSigmoid(2 * x) - 1;
    // Near zero, that difference would cancel.
    return __builtin_fabs(x) < 0x1p-8 ? x * (1 - x * x * (1.0 / 3 - x * x * (2.0 / 15))) : from_exp;
}

inline constexpr Operation kAdd{ALL_TYPES(a + b)};
inline constexpr Operation kSub{ALL_TYPES(a - b)};
inline constexpr Operation kMul{ALL_TYPES(a * b)};
inline constexpr Operation kDiv{EXACT_IN_FLOAT(a / b), INTEGER(DivideIntegers(a, b)),
                                INTEGER(b ? uint64_t(a) / b : -1)};
inline constexpr Operation kMax{ALL_TYPES(ComputeMaximum(a, b)),
                                          INTEGER(ComputeMaximum<uint64_t>(a, b))};
inline constexpr Operation kMin{ALL_TYPES(ComputeMinimum(a, b)),
                                          INTEGER(ComputeMinimum<uint64_t>(a, b))};
inline constexpr Operation kNeg{ALL_TYPES(-a)};
inline constexpr Operation kAbs{EXACT_IN_FLOAT(__builtin_fabs(a)), INTEGER(a < 0 ? -a : a)};
inline constexpr Operation kSign{ALL_TYPES(ComputeSign(a))};
inline constexpr Operation kPower{IN_DOUBLE(__builtin_pow(a, b)),
                                  INTEGER(ComputeIntegerPower(a, b))};
inline constexpr Operation kFmod{IN_DOUBLE(__builtin_fmod(a, b)), nullptr};

inline constexpr Operation kRelu{ALL_TYPES(Rectify(a))};
inline constexpr Operation kLeakyRelu{EXACT_IN_FLOAT(__builtin_copysignf(1, a) < 0 ? a * b : a),
                                      nullptr};
inline constexpr Operation kAddRelu{ALL_TYPES(Rectify(a + b)), INTEGER(a + b)};
inline constexpr Operation kSubRelu{ALL_TYPES(Rectify(a - b)),
                                              INTEGER(uint64_t(a) > uint64_t(b) ? a - b : 0)};
inline constexpr Operation kMulAddDst{ACCUMULATE(a * b + previous)};
inline constexpr Operation kFusedMulAdd{ACCUMULATE(a * previous + b)};
inline constexpr Operation kFusedMulAddRelu{ACCUMULATE(Rectify(a * previous + b))};

inline constexpr Operation kNot{NO_FLOATING_POINT, INTEGER(~a)};
inline constexpr Operation kAnd{NO_FLOATING_POINT, INTEGER(a & b)};
inline constexpr Operation kOr{NO_FLOATING_POINT, INTEGER(a | b)};
inline constexpr Operation kXor{NO_FLOATING_POINT, INTEGER(a ^ b)};
inline constexpr Operation kShiftLeft{NO_FLOATING_POINT,
                                      INTEGER(uint64_t(b) < 64 ? uint64_t(a) << b : 0)};
inline constexpr Operation kShiftRight{NO_FLOATING_POINT, INTEGER(ShiftRightArithmetic(a, b)),
                                       INTEGER(uint64_t(b) < 64 ? uint64_t(a) >> b : 0)};
inline constexpr Operation kShiftRightRounded{
    NO_FLOATING_POINT, INTEGER(b ? (ShiftRightArithmetic(a, b - 1) + 1) >> 1 : a)};

inline constexpr Operation kSqrt{LOOP(float, __builtin_sqrtf(a)), LOOP(double, __builtin_sqrt(a)),
                                 nullptr};
inline constexpr Operation kReciprocal{EXACT_IN_FLOAT(1 / a), INTEGER(DivideIntegers(1, a))};
inline constexpr Operation kRsqrt{IN_DOUBLE(1 / __builtin_sqrt(a)), nullptr};
inline constexpr Operation kFrac{IN_DOUBLE(a - __builtin_trunc(a)), nullptr};
inline constexpr Operation kExp{IN_DOUBLE(ComputeExp(a)), nullptr};
inline constexpr Operation kTanh{IN_DOUBLE(ComputeTanh(a)), nullptr};
inline constexpr Operation kSigmoid{IN_DOUBLE(ComputeSigmoid(a)), nullptr};
inline constexpr Operation kSilu{IN_DOUBLE(a * ComputeSigmoid(a)), nullptr};
// The tanh approximation. The factor is twice the square root of 2 / pi.
inline constexpr Operation kGelu{
    IN_DOUBLE(a * ComputeSigmoid(1.5957691216057308 * (a + 0.044715 * a * a * a))), nullptr};

inline constexpr Operation kLog{LIBM(log)}, kLog2{LIBM(log2)}, kLog10{LIBM(log10)};
inline constexpr Operation kSin{LIBM(sin)}, kCos{LIBM(cos)}, kTan{LIBM(tan)};
inline constexpr Operation kAsin{LIBM(asin)}, kAcos{LIBM(acos)}, kAtan{LIBM(atan)};
inline constexpr Operation kSinh{LIBM(sinh)}, kCosh{LIBM(cosh)};
inline constexpr Operation kAsinh{LIBM(asinh)}, kAcosh{LIBM(acosh)}, kAtanh{LIBM(atanh)};
inline constexpr Operation kErf{LIBM(erf)}, kErfc{LIBM(erfc)}, kLgamma{LIBM(lgamma)};
inline constexpr Operation kFloor{LIBM(floor)}, kCeil{LIBM(ceil)}, kRound{LIBM(rint)},
    kTrunc{LIBM(trunc)};

}  // namespace cannpkg::operations
