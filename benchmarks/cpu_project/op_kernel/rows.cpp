// Typical element-wise, reduction and normalization kernels, which compute in float.
#include "kernel_operator.h"

#include "rows_tiling.h"

using namespace AscendC;
using Element = DTYPE_X;
using Floats = LocalTensor<float>;

constexpr bool kIsHalf = sizeof(Element) == 2;

__aicore__ inline void NormalizeRow(RowFormula formula, const Floats& row, const Floats& work,
                                    int32_t length) {
    if (formula == RowFormula::kRmsNorm) {
        Mul(work, row, row, length);
        ReduceSum(work, work, work, length);
        Muls(row, row, 1.0f / sqrt(work.GetValue(0) / length + 1e-6f), length);
    } else {
        ReduceMax(work, row, work, length);
        Adds(row, row, -work.GetValue(0), length);
        Exp(row, row, length);
        ReduceSum(work, row, work, length);
        Muls(row, row, 1.0f / work.GetValue(0), length);
    }
}

// Replaces `x` by the result. A reduction has one result for each row.
__aicore__ inline void Compute(RowFormula formula, const Floats& x, const Floats& work,
                               int32_t rowCount, int32_t rowLength) {
    if (formula == RowFormula::kGelu) return Gelu(x, x, rowCount * rowLength);
    for (int32_t index = 0; index < rowCount; ++index) {
        const Floats row = x[index * rowLength];
        if (formula == RowFormula::kSum) {
            ReduceSum(x[index], row, work, rowLength);
        } else if (formula == RowFormula::kMax) {
            ReduceMax(x[index], row, work, rowLength);
        } else if (formula == RowFormula::kCumulativeSum) {
            float total = 0;
            for (int32_t i = 0; i < rowLength; ++i) row.SetValue(i, total += row.GetValue(i));
        } else {
            NormalizeRow(formula, row, work, rowLength);
        }
    }
}

__aicore__ inline LocalTensor<Element> LoadTile(TQue<TPosition::VECIN, 1>& queue, GM_ADDR data,
                                                int64_t offset, int32_t count) {
    GlobalTensor<Element> source;
    source.SetGlobalBuffer(reinterpret_cast<__gm__ Element*>(data));
    const LocalTensor<Element> tile = queue.AllocTensor<Element>();
    DataCopy(tile, source[offset], count);
    queue.EnQue(tile);
    return queue.DeQue<Element>();
}

extern "C" __global__ __aicore__ void rows(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR,
                                           GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(RowsTiling);
    GET_TILING_DATA(data, tiling);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> xQueue, yQueue;
    TQue<TPosition::VECOUT, 1> zQueue;
    TBuf<> floatBuffer, workBuffer;
    pipe.InitBuffer(xQueue, 2, kTileLength * sizeof(Element));
    pipe.InitBuffer(yQueue, 2, kTileLength * sizeof(Element));
    pipe.InitBuffer(zQueue, 2, kTileLength * sizeof(Element));
    pipe.InitBuffer(floatBuffer, kTileLength * sizeof(float));
    pipe.InitBuffer(workBuffer, kTileLength * sizeof(float));
    GlobalTensor<Element> target;
    target.SetGlobalBuffer(reinterpret_cast<__gm__ Element*>(z));

    const bool isReduction = data.formula == RowFormula::kSum || data.formula == RowFormula::kMax;
    const int32_t resultsPerRow = isReduction ? 1 : data.rowLength;
    const int32_t rowsPerTile = kTileLength / data.rowLength;
    for (int64_t row = GetBlockIdx() * rowsPerTile; row < data.rowCount;
         row += GetBlockNum() * rowsPerTile) {
        const int32_t rowCount = min<int64_t>(rowsPerTile, data.rowCount - row);
        const int32_t count = rowCount * data.rowLength, resultCount = rowCount * resultsPerRow;
        LocalTensor<Element> xTile = LoadTile(xQueue, x, row * data.rowLength, count);
        LocalTensor<Element> zTile = zQueue.AllocTensor<Element>();
        if (data.formula == RowFormula::kAdd) {
            LocalTensor<Element> yTile = LoadTile(yQueue, y, row * data.rowLength, count);
            Add(zTile, xTile, yTile, count);
            yQueue.FreeTensor(yTile);
        } else {
            const Floats values =
                kIsHalf ? floatBuffer.Get<float>() : xTile.ReinterpretCast<float>();
            if (kIsHalf) Cast(values, xTile, RoundMode::CAST_NONE, count);
            Compute(data.formula, values, workBuffer.Get<float>(), rowCount, data.rowLength);
            if (kIsHalf) {
                Cast(zTile, values, RoundMode::CAST_RINT, resultCount);
            } else {
                Adds(zTile, xTile, 0, resultCount);
            }
        }
        xQueue.FreeTensor(xTile);
        zQueue.EnQue(zTile);
        zTile = zQueue.DeQue<Element>();
        DataCopyPad(target[row * resultsPerRow], zTile,
                    DataCopyExtParams(1, resultCount * sizeof(Element), 0, 0, 0));
        zQueue.FreeTensor(zTile);
    }
}
