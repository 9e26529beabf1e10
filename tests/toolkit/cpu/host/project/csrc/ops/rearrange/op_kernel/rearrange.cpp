#include "kernel_operator.h"

extern "C" __global__ __aicore__ void rearrange(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                                GM_ADDR tiling) {
    ((__gm__ float*)y)[AscendC::GetBlockIdx()] =
        ((__gm__ float*)x)[AscendC::GetBlockIdx()] * *(__gm__ float*)tiling;
}
