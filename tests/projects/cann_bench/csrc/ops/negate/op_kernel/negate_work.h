#pragma once
#include <cstdint>

struct NegateTilingData {
    uint32_t length;
};
