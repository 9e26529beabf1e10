#pragma once

#include <cstdint>

struct TotalTiling {
    int64_t length;
};
