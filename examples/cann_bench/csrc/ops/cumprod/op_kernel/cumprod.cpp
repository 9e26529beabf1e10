#include "kernel_operator.h"

#include "cumprod_tiling_data.h"

// A task is a strip of one matrix: all rows of as many columns as fit in a tile. The scalar unit
// multiplies, because each product depends on the previous one and the vector unit of A2 and A3
// does not support int64.
template <typename T>
class KernelCumprod {
public:
    __aicore__ inline KernelCumprod(GM_ADDR x, GM_ADDR y, const CumprodTilingData& tiling)
        : matrixCount_(tiling.matrixCount),
          rowCount_(tiling.rowCount),
          columnCount_(tiling.columnCount),
          tileLength_(tiling.tileLength) {
        x_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x), matrixCount_ * rowCount_ * columnCount_);
        y_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y), matrixCount_ * rowCount_ * columnCount_);
        pipe_.InitBuffer(tileBuffer_, tileLength_ * sizeof(T));
        pipe_.InitBuffer(productBuffer_, tileLength_ * sizeof(T));
    }

    __aicore__ inline void Process() {
        const int64_t stripCount = (columnCount_ + tileLength_ - 1) / tileLength_;
        for (int64_t task = AscendC::GetBlockIdx(); task < matrixCount_ * stripCount;
             task += AscendC::GetBlockNum()) {
            const int64_t column = task % stripCount * tileLength_;
            const int64_t matrixOffset = task / stripCount * rowCount_ * columnCount_;
            ProcessStrip(matrixOffset + column, ComputeMinimum(tileLength_, columnCount_ - column));
        }
    }

private:
    __aicore__ inline void ProcessStrip(int64_t stripOffset, int64_t width) {
        AscendC::LocalTensor<T> tile = tileBuffer_.template Get<T>();
        AscendC::LocalTensor<T> products = productBuffer_.template Get<T>();
        for (int64_t column = 0; column < width; ++column) {
            products.SetValue(column, static_cast<T>(1));
        }
        // Full rows are contiguous, so one copy can transfer several.
        const int64_t rowsPerTile = width == columnCount_ ? tileLength_ / width : 1;
        for (int64_t row = 0; row < rowCount_; row += rowsPerTile) {
            const int64_t start = stripOffset + row * columnCount_;
            const int64_t count = ComputeMinimum(rowsPerTile, rowCount_ - row) * width;
            const uint32_t byteCount = count * sizeof(T);
            const AscendC::DataCopyExtParams copyParams{1, byteCount, 0, 0, 0};

            AscendC::DataCopyPad(tile, x_[start], copyParams,
                                 AscendC::DataCopyPadExtParams<T>{false, 0, 0, 0});
            Synchronize<AscendC::HardEvent::MTE2_S>();
            for (int64_t i = 0; i < count; ++i) {
                const T product = Multiply(products.GetValue(i % width), tile.GetValue(i));
                products.SetValue(i % width, product);
                tile.SetValue(i, product);
            }
            Synchronize<AscendC::HardEvent::S_MTE3>();
            AscendC::DataCopyPad(y_[start], tile, copyParams);
            Synchronize<AscendC::HardEvent::MTE3_MTE2>();
        }
    }

    // Queues synchronize only the vector unit, so scalar code waits for each copy explicitly.
    template <AscendC::HardEvent event>
    __aicore__ inline void Synchronize() {
        const auto id = pipe_.FetchEventID(event);
        AscendC::SetFlag<event>(id);
        AscendC::WaitFlag<event>(id);
    }

    // Integers wrap around, as NumPy's do. Signed overflow would be undefined.
    template <typename Integer>
    __aicore__ static inline Integer Multiply(Integer a, Integer b) {
        return static_cast<Integer>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
    }

    __aicore__ static inline float Multiply(float a, float b) { return a * b; }

    __aicore__ static inline int64_t ComputeMinimum(int64_t a, int64_t b) { return a < b ? a : b; }

    int64_t matrixCount_;
    int64_t rowCount_;
    int64_t columnCount_;
    int64_t tileLength_;
    AscendC::TPipe pipe_;
    AscendC::TBuf<AscendC::TPosition::VECCALC> tileBuffer_;
    AscendC::TBuf<AscendC::TPosition::VECCALC> productBuffer_;
    AscendC::GlobalTensor<T> x_;
    AscendC::GlobalTensor<T> y_;
};

extern "C" __global__ __aicore__ void cumprod(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                              GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(CumprodTilingData);
    GET_TILING_DATA_WITH_STRUCT(CumprodTilingData, tilingData, tiling);
    KernelCumprod<DTYPE_X> kernel(x, y, tilingData);
    kernel.Process();
}
