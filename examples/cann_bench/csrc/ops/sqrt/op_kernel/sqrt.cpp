#include "kernel_operator.h"

// A kernel without a class: each iteration copies a tile in, computes it and copies it out.
template <typename T>
__aicore__ inline void ComputeSqrt(GM_ADDR x, GM_ADDR y, int64_t length, int64_t tileLength) {
    AscendC::GlobalTensor<T> input;
    AscendC::GlobalTensor<T> output;
    input.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x), length);
    output.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y), length);

    constexpr int32_t bufferCount = 2;
    AscendC::TPipe pipe;
    AscendC::TQue<AscendC::TPosition::VECIN, bufferCount> inputQueue;
    AscendC::TQue<AscendC::TPosition::VECOUT, bufferCount> outputQueue;
    pipe.InitBuffer(inputQueue, bufferCount, tileLength * sizeof(T));
    pipe.InitBuffer(outputQueue, bufferCount, tileLength * sizeof(T));

    const int64_t stride = AscendC::GetBlockNum() * tileLength;
    for (int64_t start = AscendC::GetBlockIdx() * tileLength; start < length; start += stride) {
        const int32_t count = length - start < tileLength ? length - start : tileLength;
        const uint32_t byteCount = count * sizeof(T);
        const AscendC::DataCopyExtParams copyParams{1, byteCount, 0, 0, 0};

        AscendC::LocalTensor<T> values = inputQueue.AllocTensor<T>();
        AscendC::DataCopyPad(values, input[start], copyParams,
                             AscendC::DataCopyPadExtParams<T>{false, 0, 0, 0});
        inputQueue.EnQue(values);

        values = inputQueue.DeQue<T>();
        AscendC::LocalTensor<T> roots = outputQueue.AllocTensor<T>();
        AscendC::Sqrt(roots, values, count);
        outputQueue.EnQue(roots);
        inputQueue.FreeTensor(values);

        roots = outputQueue.DeQue<T>();
        AscendC::DataCopyPad(output[start], roots, copyParams);
        outputQueue.FreeTensor(roots);
    }
}

extern "C" __global__ __aicore__ void sqrt(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                           GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    GET_TILING_DATA(tilingData, tiling);
    ComputeSqrt<DTYPE_X>(x, y, tilingData.length, tilingData.tileLength);
}
