// The newer generation: tiling data is a struct in the kernel directory.
#pragma once
#include <cstdint>

struct HalveTilingData {
    uint32_t length;
};
