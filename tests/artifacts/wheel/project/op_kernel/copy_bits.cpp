#include "count_tiling_data.h"
#include "kernel_operator.h"

extern "C" __global__ __aicore__ void copy_bits(GM_ADDR x, GM_ADDR y, GM_ADDR, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(CountTilingData);
    GET_TILING_DATA(data, tiling);
    for (int32_t i = 0; i < data.length; ++i) {
        ((__gm__ uint16_t*)y)[i] = ((__gm__ uint16_t*)x)[i];
    }
}
