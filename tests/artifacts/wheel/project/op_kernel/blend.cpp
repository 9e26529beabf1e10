#include "count_tiling_data.h"
#include "kernel_operator.h"

extern "C" __global__ __aicore__ void blend(GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR count,
                                            GM_ADDR, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(CountTilingData);
    GET_TILING_DATA(data, tiling);
    ASSERT(data.shift < 1000 && "the shift is too large");
    for (int32_t i = 0; i < data.length; ++i) {
        const float extra = data.extra_count ? ((__gm__ float*)bias)[i] : 0;
        ((__gm__ float*)y)[i] = data.scale * ((__gm__ float*)x)[i] + data.shift + extra;
    }
    *(__gm__ int32_t*)count = data.length;
}
