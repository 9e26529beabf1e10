// Integer division and alignment for tiling. A zero divisor is allowed.
#pragma once

#include <cmath>
#include <limits>

namespace Ops::Base {

template <class T>
T FloorDiv(T value, T divisor) {
    return divisor ? value / divisor : value;
}

template <class T>
T CeilDiv(T value, T divisor) {
    if (!divisor) return value;
    const bool rounds_up = value % divisor != 0 && (value > 0) == (divisor > 0);
    return value / divisor + (rounds_up ? 1 : 0);
}

template <class T>
T FloorAlign(T value, T step) {
    return FloorDiv(value, step) * step;
}

template <class T>
T CeilAlign(T value, T step) {
    T aligned;
    bool overflow = __builtin_mul_overflow(CeilDiv(value, step), step, &aligned);
    return overflow ? std::numeric_limits<T>::max() : aligned;
}

template <class T>
bool IsFloatEqual(T a, T b) {
    return a == b || std::fabs(a - b) <= std::numeric_limits<T>::epsilon();
}

}  // namespace Ops::Base
