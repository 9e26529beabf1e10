#include "kernel_operator.h"

extern "C" __global__ __aicore__ void echo(GM_ADDR x, GM_ADDR extra, GM_ADDR alpha, GM_ADDR axes,
                                           GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    GET_TILING_DATA(data, tiling);
    AscendC::GlobalTensor<float> out;
    out.SetGlobalBuffer((__gm__ float*)y);
    out.SetValue(0, data.marker + *(__gm__ float*)alpha + (extra ? *(__gm__ int32_t*)extra : 0));
    for (int i = 0; i < data.received.count; ++i) {
        out.SetValue(1 + i, data.received.values[i]);
    }
}
