#include "count_tiling_data.h"
#include "kernel_operator.h"
#include "kernel_operator_list_tensor_intf.h"

extern "C" __global__ __aicore__ void add_into(GM_ADDR total, GM_ADDR parts, GM_ADDR, GM_ADDR,
                                               GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(CountTilingData);
    GET_TILING_DATA(data, tiling);
    AscendC::ListTensorDesc list((__gm__ void*)parts);
    for (int32_t part = 0; part < data.extra_count - 1; ++part) {
        for (int32_t i = 0; i < data.length; ++i) {
            ((__gm__ int32_t*)total)[i] += list.GetDataPtr<__gm__ int32_t>(part)[i];
        }
    }
}
