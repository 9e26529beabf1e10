#include "kernel_operator.h"
#include "square_tiling.h"

extern "C" __global__ __aicore__ void square(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                             GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(SquareTilingData);
    GET_TILING_DATA_WITH_STRUCT(SquareTilingData, tiling_data, tiling);
    for (uint32_t i = 0; i < tiling_data.length; ++i) {
        const float value = reinterpret_cast<__gm__ float*>(x)[i];
        reinterpret_cast<__gm__ float*>(y)[i] = value * value;
    }
}
