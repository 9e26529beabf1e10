#ifndef CUMPROD_TILING_DATA_H
#define CUMPROD_TILING_DATA_H

#include <cstdint>

// The tensor is viewed as a batch of matrices, and the product accumulates down each column.
struct CumprodTilingData {
    int64_t matrixCount;
    int64_t rowCount;
    int64_t columnCount;
    int64_t tileLength;
};

#endif
