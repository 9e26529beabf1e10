// The float16 and bfloat16 types of host code.
#pragma once

#include <cannpkg_float16.h>

namespace cannpkg {

struct Half {
    constexpr Half(double number = 0) : val(EncodeFloat(number, kHalfFormat)) {}
    // As in CANN's class, a uint16_t is a bit pattern and any other type is a numeric value.
    template <class T, std::enable_if_t<std::is_same_v<T, uint16_t>, int> = 0>
    constexpr Half(T bits) : val(bits) {}
    constexpr operator float() const { return DecodeFloat(val, kHalfFormat); }
    constexpr float toFloat() const { return *this; }

    uint16_t val;
};

struct BFloat16 {
    constexpr BFloat16(double number = 0) : value(EncodeFloat(number, kBFloat16Format)) {}
    constexpr operator float() const { return DecodeFloat(value, kBFloat16Format); }

    uint16_t value;
};

}  // namespace cannpkg

namespace op {
using fp16_t = cannpkg::Half;
using bfloat16 = cannpkg::BFloat16;
}  // namespace op

namespace Ops::Base {
using op::bfloat16;
using op::fp16_t;
}  // namespace Ops::Base
