#include "kernel_operator.h"
#include "kernel_operator_list_tensor_intf.h"
#include "total_tiling.h"

using T = DTYPE_PARTS;

extern "C" __global__ __aicore__ void total(GM_ADDR parts, GM_ADDR sum, GM_ADDR count,
                                            GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(TotalTiling);
    GET_TILING_DATA(data, tiling);
    // Tiling requests one block for each part, but scalar code cannot share an output.
    if (AscendC::GetBlockIdx() != 0) return;
    AscendC::GlobalTensor<T> part, scratch;
    scratch.SetGlobalBuffer((__gm__ T*)AscendC::GetUserWorkspace(workspace));
    for (int64_t index = 0; index < AscendC::GetBlockNum(); ++index) {
        part.SetGlobalBuffer(AscendC::ListTensorDesc((__gm__ void*)parts).GetDataPtr<T>(index));
        for (int64_t i = 0; i < data.length; ++i) {
            scratch.SetValue(i, part.GetValue(i));
            ((__gm__ T*)sum)[i] += scratch.GetValue(i);
        }
    }
    *(__gm__ int64_t*)count += AscendC::GetBlockNum();
}
