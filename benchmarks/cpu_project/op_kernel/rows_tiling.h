#pragma once

#include <cstdint>

enum class RowFormula : int32_t { kAdd, kGelu, kSum, kMax, kRmsNorm, kSoftmax, kCumulativeSum };

// A tile is as many whole rows as fit in kTileLength elements.
constexpr int32_t kTileLength = 4096;

struct RowsTiling {
    RowFormula formula;
    int32_t rowCount;
    int32_t rowLength;
};
