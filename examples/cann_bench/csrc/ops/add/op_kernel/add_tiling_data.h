// Tiling data as a plain struct, which the host and the kernel both include.
#ifndef ADD_TILING_DATA_H
#define ADD_TILING_DATA_H

#include <cstdint>

struct AddTilingData {
    int64_t length;
    int64_t tileLength;
};

#endif
