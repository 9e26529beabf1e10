// Conversion between element types, in each rounding mode.
#include <algorithm>

#include "lane_arithmetic.h"

namespace cannpkg {

namespace {

// Rounds to nearest even with two additions, because the baseline x86-64 has no such instruction.
double RoundToEven(double value) {
    const double offset = __builtin_copysign(0x1p52, value);
    return __builtin_fabs(value) < 0x1p52 ? value + offset - offset : value;
}

double RoundDown(double value) {
    const double nearest = RoundToEven(value);
    return nearest > value ? nearest - 1 : nearest;
}

void RoundToIntegers(RoundMode mode, double* values, size_t count) {
    auto round_each = [&](auto round) {
        FOR_EACH_LANE (i, count) values[i] = __builtin_copysign(round(values[i]), values[i]);
    };
    switch (mode) {
        case RoundMode::CAST_FLOOR: return round_each([](double x) { return RoundDown(x); });
        case RoundMode::CAST_CEIL: return round_each([](double x) { return RoundDown(-x); });
        case RoundMode::CAST_TRUNC:
            return round_each([](double x) { return RoundDown(__builtin_fabs(x)); });
        // The source has at most a float's precision, so adding one half is exact enough.
        case RoundMode::CAST_ROUND:
            return round_each([](double x) { return RoundDown(__builtin_fabs(x) + 0.5); });
        default: return round_each([](double x) { return RoundToEven(x); });
    }
}

struct IntegerLimits {
    int64_t minimum;
    uint64_t maximum;
};

IntegerLimits GetLimits(ElementType type) {
    const bool is_signed = type.kind == ElementKind::kSigned;
    const uint64_t maximum = ~uint64_t{0} >> (64 - 8 * type.size + is_signed);
    return {is_signed ? -int64_t(maximum) - 1 : 0, maximum};
}

void ConvertIntegers(ElementType target, void* dst, ElementType source, const void* src,
                     size_t count) {
    const IntegerLimits limits = GetLimits(target);
    int64_t values[kMaxLanes];
    WidenLanes(source, src, values, count);
    for (size_t i = 0; i < count; ++i) {
        const bool negative = source.kind == ElementKind::kSigned && values[i] < 0;
        values[i] = negative ? std::max(values[i], limits.minimum)
                             : std::min(uint64_t(values[i]), limits.maximum);
    }
    NarrowLanes(target, values, dst, count);
}

// `values` are integral. NaN gives 0.
void StoreSaturated(ElementType target, void* dst, const double* values, size_t count) {
    const IntegerLimits limits = GetLimits(target);
    const double minimum = limits.minimum, maximum = limits.maximum;
    int64_t integers[kMaxLanes];
    if (limits.maximum <= INT32_MAX) {
        FOR_EACH_LANE (i, count) {
            const double value = values[i] == values[i] ? values[i] : 0;
            const double at_least_minimum = value > minimum ? value : minimum;
            integers[i] = int32_t(at_least_minimum < maximum ? at_least_minimum : maximum);
        }
    } else {
        for (size_t i = 0; i < count; ++i) {
            if (values[i] < 0) {
                integers[i] = values[i] > minimum ? int64_t(values[i]) : limits.minimum;
            } else {
                integers[i] = values[i] >= maximum ? limits.maximum
                              : values[i] > 0      ? uint64_t(values[i])
                                                   : 0;
            }
        }
    }
    NarrowLanes(target, integers, dst, count);
}

void StoreRounded(RoundMode mode, ElementType target, void* dst, double* values, size_t count) {
    if (mode == RoundMode::CAST_ROUND) {
        // Moving each value slightly away from zero breaks only the ties.
        FOR_EACH_LANE (i, count) values[i] *= 1 + 0x1p-52;
    }
    if (mode <= RoundMode::CAST_RINT || mode == RoundMode::CAST_ROUND) {
        return NarrowLanes(target, values, dst, count);
    }
    const FloatFormat format = target.kind == ElementKind::kHalf ? kHalfFormat
                               : target.size == 2                ? kBFloat16Format
                                                                 : kFloatFormat;
    int64_t bit_patterns[kMaxLanes];
    for (size_t i = 0; i < count; ++i) bit_patterns[i] = EncodeFloat(values[i], format, mode);
    NarrowLanes(target, bit_patterns, dst, count);
}

}  // namespace

void ConvertLanes(RoundMode mode, ElementType target, void* dst, ElementType source,
                  const void* src, size_t count) {
    if (IsInteger(source) && IsInteger(target)) {
        return ConvertIntegers(target, dst, source, src, count);
    }
    if (!IsInteger(source) && source.size == 2 && target.kind == ElementKind::kFloat) {
        return WidenLanes(source, src, static_cast<float*>(dst), count);
    }
    if (source.kind == ElementKind::kFloat && !IsInteger(target) && target.size == 2 &&
        mode <= RoundMode::CAST_RINT) {
        return NarrowLanes(target, static_cast<const float*>(src), dst, count);
    }

    alignas(kBlockBytes) double values[kMaxLanes];
    WidenLanes(source, src, values, count);
    if (IsInteger(target)) {
        RoundToIntegers(mode, values, count);
        return StoreSaturated(target, dst, values, count);
    }
    if (source == target) {
        // No precision is lost, so `mode` rounds to an integral value instead. -0 becomes +0.
        FOR_EACH_LANE (i, count) values[i] += 0.0;
        RoundToIntegers(mode, values, count);
        return NarrowLanes(target, values, dst, count);
    }
    StoreRounded(target.size == 8 ? RoundMode::CAST_RINT : mode, target, dst, values, count);
}

}  // namespace cannpkg
