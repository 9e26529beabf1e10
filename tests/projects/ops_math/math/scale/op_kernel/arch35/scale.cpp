#include "kernel_operator.h"
// This path resolves only in the staged layout, where all op_kernel directories are siblings.
#include "../../offset/offset.h"
#include "../scale_work.h"

extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                            GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(ScaleTilingData);
    GET_TILING_DATA_WITH_STRUCT(ScaleTilingData, tiling_data, tiling);
    for (uint32_t i = 0; i < tiling_data.length; ++i) {
        const float value = reinterpret_cast<__gm__ float*>(x)[i];
        reinterpret_cast<__gm__ float*>(y)[i] = value * tiling_data.factor + OFFSET;
    }
}
