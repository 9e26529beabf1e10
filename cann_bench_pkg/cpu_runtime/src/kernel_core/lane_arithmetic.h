// Loops over the lanes of one repeat. Elements are widened to a lane type, computed, and narrowed:
// floating-point elements to double and rounded once, or to float where that gives the same result,
// and integers to 64 bits, so that they wrap around.
//
// Each loop rounds its count up to kLaneGroup, so that the compiler vectorizes it with no
// remainder.
#pragma once

#include <string.h>

#include "architecture.h"
#include "kernel_operator.h"

#define FOR_EACH_LANE(index, count) \
    for (size_t index = 0, lane_end = RoundUp(count, kLaneGroup); index < lane_end; ++index)

namespace cannpkg {

constexpr size_t kLaneGroup = 8;
constexpr size_t kMaxLanes = kRepeatBytes;

// The arguments are the result, two sources, the target's previous value, and the count.
template <class T>
using LaneLoop = void (*)(T*, const T*, const T*, const T*, size_t);

// A formula. It has no loop for a kind of type that no SoC supports.
struct Operation {
    LaneLoop<float> on_float;
    LaneLoop<double> on_double;
    LaneLoop<int64_t> on_integer;
    LaneLoop<int64_t> on_uint64 = nullptr;  // If null, `on_integer` is right for uint64_t too.
    bool reads_target = false;
};

inline bool IsInteger(ElementType type) { return type.kind <= ElementKind::kUnsigned; }
inline bool operator==(ElementType a, ElementType b) {
    return a.kind == b.kind && a.size == b.size;
}
inline bool operator!=(ElementType a, ElementType b) { return !(a == b); }

// Lanes of float take the narrower floating-point types, and lanes of int64_t the integers. Any
// numeric type can be widened to double.
// Narrowing rounds to nearest even, or wraps around.
void WidenLanes(ElementType, const void* src, float* dst, size_t count);
void WidenLanes(ElementType, const void* src, double* dst, size_t count);
void WidenLanes(ElementType, const void* src, int64_t* dst, size_t count);
void NarrowLanes(ElementType, const float* src, void* dst, size_t count);
void NarrowLanes(ElementType, const double* src, void* dst, size_t count);
void NarrowLanes(ElementType, const int64_t* src, void* dst, size_t count);

// result = operation(a, b, previous). `a` and `b` have the type `source`. `b` may be null.
void ApplyOperation(const Operation&, ElementType target, ElementType source, void* result,
                    const void* a, const void* b, const void* previous, size_t count);
// Converts as Cast does: a result is rounded by `mode`, and an integer saturates.
void ConvertLanes(RoundMode mode, ElementType target, void* dst, ElementType source,
                  const void* src, size_t count);

template <class T>
T LoadOneElement(ElementType type, const void* src) {
    uint64_t elements[kLaneGroup] = {};
    T lanes[kLaneGroup];
    memcpy(elements, src, type.size < sizeof *elements ? type.size : sizeof *elements);
    WidenLanes(type, elements, lanes, 1);
    return lanes[0];
}

template <class T>
void StoreOneElement(ElementType type, void* dst, T value) {
    const T lanes[kLaneGroup] = {value};
    uint64_t elements[kLaneGroup];
    NarrowLanes(type, lanes, elements, 1);
    memcpy(dst, elements, type.size);
}

// These two propagate NaN, and order -0 before +0, as the device does.
template <class T>
T ComputeMaximum(T a, T b) {
    if (a == 0 && b == 0) return a + b;
    return a > b || a != a ? a : b;
}

template <class T>
T ComputeMinimum(T a, T b) {
    if (a == 0 && b == 0) return -(-a - b);
    return a < b || a != a ? a : b;
}

}  // namespace cannpkg
