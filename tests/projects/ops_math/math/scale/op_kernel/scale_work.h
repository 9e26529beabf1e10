#pragma once
#include <cstdint>

struct ScaleTilingData {
    uint32_t length;
    float factor;
};
