#pragma once
#include <cstdint>

struct CountTilingData {
    int32_t length;
    int32_t extra_count;
    float scale;
    float shift;
};
