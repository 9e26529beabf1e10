#include "kernel_operator.h"

extern "C" __global__ __aicore__ void increment(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                                GM_ADDR tiling) {
    GET_TILING_DATA(tiling_data, tiling);
    for (uint32_t i = 0; i < tiling_data.length; ++i) {
        const float value = reinterpret_cast<__gm__ float*>(x)[i];
        reinterpret_cast<__gm__ float*>(y)[i] = value + STEP;
    }
}
