#include "kernel_operator.h"

#ifndef STEP
#define STEP 1
#endif

extern "C" __global__ __aicore__ void bump(GM_ADDR x, GM_ADDR out, GM_ADDR workspace,
                                           GM_ADDR tiling) {
    ((__gm__ float*)out)[AscendC::GetBlockIdx()] =
        ((__gm__ float*)x)[AscendC::GetBlockIdx()] + STEP;
}
