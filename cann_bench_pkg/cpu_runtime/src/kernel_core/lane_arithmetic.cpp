#include "lane_arithmetic.h"

#include <algorithm>

namespace cannpkg {

namespace {

template <class From, class To>
void CastLanes(const void* __restrict src, void* __restrict dst, size_t count) {
    FOR_EACH_LANE (i, count) static_cast<To*>(dst)[i] = static_cast<const From*>(src)[i];
}

#if defined(__x86_64__)
using HalfVector = short __attribute__((vector_size(16), aligned(2)));
using FloatVector = float __attribute__((vector_size(32), aligned(4)));

bool HasHardwareHalf() {
    // Every CPU with AVX2 has F16C, which older compilers cannot test for.
    return __builtin_cpu_supports("avx2");
}

// These end with vzeroupper, without which the SSE code that follows is much slower.
__attribute__((target("avx,f16c"))) void WidenHalvesInHardware(const uint16_t* src, float* dst,
                                                               size_t count) {
    for (size_t i = 0; i < count; i += kLaneGroup) {
        *(FloatVector*)(dst + i) = __builtin_ia32_vcvtph2ps256(*(const HalfVector*)(src + i));
    }
    __builtin_ia32_vzeroupper();
}

__attribute__((target("avx,f16c"))) void NarrowHalvesInHardware(const float* src, uint16_t* dst,
                                                                size_t count) {
    constexpr int kNearestEven = 0;
    for (size_t i = 0; i < count; i += kLaneGroup) {
        *(HalfVector*)(dst + i) =
            __builtin_ia32_vcvtps2ph256(*(const FloatVector*)(src + i), kNearestEven);
    }
    __builtin_ia32_vzeroupper();
}
#elif defined(__aarch64__)
bool HasHardwareHalf() { return true; }
constexpr auto WidenHalvesInHardware = CastLanes<__fp16, float>;
constexpr auto NarrowHalvesInHardware = CastLanes<float, __fp16>;
#else
bool HasHardwareHalf() { return false; }
void WidenHalvesInHardware(const uint16_t*, float*, size_t) {}
void NarrowHalvesInHardware(const float*, uint16_t*, size_t) {}
#endif

void WidenHalves(const uint16_t* src, float* dst, size_t count) {
    if (HasHardwareHalf()) return WidenHalvesInHardware(src, dst, count);
    for (size_t i = 0; i < count; ++i) dst[i] = DecodeFloat(src[i], kHalfFormat);
}

void NarrowHalves(const float* src, uint16_t* dst, size_t count) {
    if (HasHardwareHalf()) return NarrowHalvesInHardware(src, dst, count);
    for (size_t i = 0; i < count; ++i) dst[i] = EncodeFloat(src[i], kHalfFormat);
}

void WidenBFloats(const uint16_t* __restrict src, float* __restrict dst, size_t count) {
    FOR_EACH_LANE (i, count) dst[i] = BitCast<float>(uint32_t{src[i]} << 16);
}

void NarrowBFloats(const float* __restrict src, uint16_t* __restrict dst, size_t count) {
    constexpr uint32_t kQuietBit = 0x0040'0000;
    FOR_EACH_LANE (i, count) {
        const auto bits = BitCast<uint32_t>(src[i]);
        dst[i] = (src[i] != src[i] ? bits | kQuietBit : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
}

// Truncates to float, and makes an inexact result odd. Rounding that to a 16-bit format gives the
// same result as rounding the double directly.
void NarrowToOddFloats(const double* __restrict src, float* __restrict dst, size_t count) {
    FOR_EACH_LANE (i, count) {
        const float nearest = src[i];
        const float excess = __builtin_fabs(double{nearest}) > __builtin_fabs(src[i]) ? 1.0 : 0.0;
        const float error = double{nearest} != src[i] ? 1.0 : 0.0;
        dst[i] = BitCast<float>((BitCast<uint32_t>(nearest) - int32_t(excess)) | int32_t(error));
    }
}

// Low bits that do not fit are folded into a sticky bit, so that a later conversion to a narrower
// format rounds correctly.
double ConvertWithStickyBit(bool is_signed, int64_t value) {
    const bool negative = is_signed && value < 0;
    uint64_t magnitude = negative ? -uint64_t(value) : value;
    if (magnitude >> 53 && magnitude & 0x7ff) magnitude = (magnitude & ~0x7fful) | 0x800;
    return negative ? -double(magnitude) : double(magnitude);
}

template <class T>
constexpr bool IsLaneType(ElementType type) {
    return std::is_integral_v<T> ? type.size == sizeof(T) : type.kind == kElementKind<T>;
}

// Returns `src` as lanes, in `buffer` unless it already has their type.
template <class T>
const T* GetLanes(ElementType type, const void* src, T* buffer, size_t count) {
    if (IsLaneType<T>(type)) return static_cast<const T*>(src);
    WidenLanes(type, src, buffer, count);
    return buffer;
}

template <class T>
void RunLoop(LaneLoop<T> loop, ElementType target, ElementType source, void* result, const void* a,
             const void* b, const void* previous, size_t count) {
    alignas(kBlockBytes) T buffers[4][kMaxLanes];
    const T* a_lanes = GetLanes(source, a, buffers[0], count);
    const T* b_lanes = b ? GetLanes(source, b, buffers[1], count) : a_lanes;
    const T* previous_lanes = previous ? GetLanes(target, previous, buffers[2], count) : a_lanes;
    if (IsLaneType<T>(target)) {
        return loop(static_cast<T*>(result), a_lanes, b_lanes, previous_lanes, count);
    }
    loop(buffers[3], a_lanes, b_lanes, previous_lanes, count);
    NarrowLanes(target, buffers[3], result, count);
}

}  // namespace

void WidenLanes(ElementType type, const void* src, float* dst, size_t count) {
    const auto* halves = static_cast<const uint16_t*>(src);
    if (type.kind == ElementKind::kHalf) return WidenHalves(halves, dst, count);
    if (type.kind == ElementKind::kBFloat16) return WidenBFloats(halves, dst, count);
    memcpy(dst, src, count * sizeof(float));
}

void WidenLanes(ElementType type, const void* src, double* dst, size_t count) {
    if (type.kind == ElementKind::kDouble) {
        memcpy(dst, src, count * sizeof(double));
    } else if (type == kElementType<int32_t>) {
        CastLanes<int32_t, double>(src, dst, count);
    } else if (IsInteger(type)) {
        int64_t buffer[kMaxLanes];
        const int64_t* integers = GetLanes(type, src, buffer, count);
        if (type.size < 8) return CastLanes<int64_t, double>(integers, dst, count);
        for (size_t i = 0; i < count; ++i) {
            dst[i] = ConvertWithStickyBit(type.kind == ElementKind::kSigned, integers[i]);
        }
    } else {
        float buffer[kMaxLanes];
        CastLanes<float, double>(GetLanes(type, src, buffer, count), dst, count);
    }
}

void WidenLanes(ElementType type, const void* src, int64_t* dst, size_t count) {
    const bool is_signed = type.kind == ElementKind::kSigned;
    switch (type.size) {
        case 1:
            return (is_signed ? CastLanes<int8_t, int64_t> : CastLanes<uint8_t, int64_t>)(src, dst,
                                                                                          count);
        case 2:
            return (is_signed ? CastLanes<int16_t, int64_t>
                              : CastLanes<uint16_t, int64_t>)(src, dst, count);
        case 4:
            return (is_signed ? CastLanes<int32_t, int64_t>
                              : CastLanes<uint32_t, int64_t>)(src, dst, count);
        default: memcpy(dst, src, count * sizeof(int64_t));
    }
}

void NarrowLanes(ElementType type, const float* src, void* dst, size_t count) {
    auto* halves = static_cast<uint16_t*>(dst);
    if (type.kind == ElementKind::kHalf) return NarrowHalves(src, halves, count);
    if (type.kind == ElementKind::kBFloat16) return NarrowBFloats(src, halves, count);
    memcpy(dst, src, count * sizeof(float));
}

void NarrowLanes(ElementType type, const double* src, void* dst, size_t count) {
    if (type.kind == ElementKind::kFloat) return CastLanes<double, float>(src, dst, count);
    if (type.kind == ElementKind::kDouble) return void(memcpy(dst, src, count * sizeof(double)));
    float floats[kMaxLanes];
    NarrowToOddFloats(src, floats, count);
    NarrowLanes(type, floats, dst, count);
}

void NarrowLanes(ElementType type, const int64_t* src, void* dst, size_t count) {
    switch (type.size) {
        case 1: return CastLanes<int64_t, uint8_t>(src, dst, count);
        case 2: return CastLanes<int64_t, uint16_t>(src, dst, count);
        case 4: return CastLanes<int64_t, uint32_t>(src, dst, count);
        default: memcpy(dst, src, count * sizeof(int64_t));
    }
}

void ApplyOperation(const Operation& operation, ElementType target, ElementType source,
                    void* result, const void* a, const void* b, const void* previous,
                    size_t count) {
    if (IsInteger(target)) {
        const bool is_uint64 = operation.on_uint64 && target == kElementType<uint64_t>;
        const auto loop = is_uint64 ? operation.on_uint64 : operation.on_integer;
        RunLoop(loop, target, source, result, a, b, previous, count);
    } else if (operation.on_float && target.kind != ElementKind::kDouble) {
        RunLoop(operation.on_float, target, source, result, a, b, previous, count);
    } else {
        RunLoop(operation.on_double, target, source, result, a, b, previous, count);
    }
}

}  // namespace cannpkg
