#include "kernel_operator.h"

#include "add_tiling_data.h"

// Tiles are assigned to cores round-robin. Each queue is double-buffered, so one tile is copied
// while another is computed, and the queues synchronize the copies with the computation.
template <typename T>
class KernelAdd {
public:
    __aicore__ inline KernelAdd(GM_ADDR x1, GM_ADDR x2, GM_ADDR y, const AddTilingData& tiling)
        : length_(tiling.length), tileLength_(tiling.tileLength) {
        x1_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x1), length_);
        x2_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x2), length_);
        y_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y), length_);
        pipe_.InitBuffer(x1Queue_, BUFFER_COUNT, tileLength_ * sizeof(T));
        pipe_.InitBuffer(x2Queue_, BUFFER_COUNT, tileLength_ * sizeof(T));
        pipe_.InitBuffer(yQueue_, BUFFER_COUNT, tileLength_ * sizeof(T));
        if constexpr (IS_BFLOAT16) {
            pipe_.InitBuffer(x1FloatBuffer_, tileLength_ * sizeof(float));
            pipe_.InitBuffer(x2FloatBuffer_, tileLength_ * sizeof(float));
        }
    }

    __aicore__ inline void Process() {
        const int64_t stride = AscendC::GetBlockNum() * tileLength_;
        for (int64_t start = AscendC::GetBlockIdx() * tileLength_; start < length_;
             start += stride) {
            const int32_t count = length_ - start < tileLength_ ? length_ - start : tileLength_;
            // DataCopyPad accepts any byte count, so the last tile needs no special case.
            const uint32_t byteCount = count * sizeof(T);
            const AscendC::DataCopyExtParams copyParams{1, byteCount, 0, 0, 0};
            CopyIn(x1Queue_, x1_[start], copyParams);
            CopyIn(x2Queue_, x2_[start], copyParams);
            Compute(count);
            CopyOut(y_[start], copyParams);
        }
    }

private:
    static constexpr int32_t BUFFER_COUNT = 2;
    static constexpr bool IS_BFLOAT16 = AscendC::IsSameType<T, bfloat16_t>::value;
    using InputQueue = AscendC::TQue<AscendC::TPosition::VECIN, BUFFER_COUNT>;

    __aicore__ inline void CopyIn(InputQueue& queue, const AscendC::GlobalTensor<T>& src,
                                  const AscendC::DataCopyExtParams& copyParams) {
        AscendC::LocalTensor<T> tile = queue.template AllocTensor<T>();
        AscendC::DataCopyPad(tile, src, copyParams,
                             AscendC::DataCopyPadExtParams<T>{false, 0, 0, 0});
        queue.EnQue(tile);
    }

    __aicore__ inline void Compute(int32_t count) {
        AscendC::LocalTensor<T> x1 = x1Queue_.template DeQue<T>();
        AscendC::LocalTensor<T> x2 = x2Queue_.template DeQue<T>();
        AscendC::LocalTensor<T> y = yQueue_.template AllocTensor<T>();
        if constexpr (IS_BFLOAT16) {
            AddAsFloat(y, x1, x2, count);
        } else {
            AscendC::Add(y, x1, x2, count);
        }
        yQueue_.EnQue(y);
        x1Queue_.FreeTensor(x1);
        x2Queue_.FreeTensor(x2);
    }

    // AscendC::Add has no bfloat16 form on A2 and A3. CAST_RINT rounds to nearest even, like torch.
    // Vector instructions can overlap, so a barrier separates those that access the same buffer.
    __aicore__ inline void AddAsFloat(const AscendC::LocalTensor<T>& y,
                                      const AscendC::LocalTensor<T>& x1,
                                      const AscendC::LocalTensor<T>& x2, int32_t count) {
        AscendC::LocalTensor<float> x1Float = x1FloatBuffer_.template Get<float>();
        AscendC::LocalTensor<float> x2Float = x2FloatBuffer_.template Get<float>();
        AscendC::Cast(x1Float, x1, AscendC::RoundMode::CAST_NONE, count);
        AscendC::Cast(x2Float, x2, AscendC::RoundMode::CAST_NONE, count);
        AscendC::PipeBarrier<PIPE_V>();
        AscendC::Add(x1Float, x1Float, x2Float, count);
        AscendC::PipeBarrier<PIPE_V>();
        AscendC::Cast(y, x1Float, AscendC::RoundMode::CAST_RINT, count);
        AscendC::PipeBarrier<PIPE_V>();
    }

    __aicore__ inline void CopyOut(const AscendC::GlobalTensor<T>& dst,
                                   const AscendC::DataCopyExtParams& copyParams) {
        AscendC::LocalTensor<T> tile = yQueue_.template DeQue<T>();
        AscendC::DataCopyPad(dst, tile, copyParams);
        yQueue_.FreeTensor(tile);
    }

    int64_t length_;
    int64_t tileLength_;
    AscendC::TPipe pipe_;
    InputQueue x1Queue_;
    InputQueue x2Queue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, BUFFER_COUNT> yQueue_;
    AscendC::TBuf<AscendC::TPosition::VECCALC> x1FloatBuffer_;
    AscendC::TBuf<AscendC::TPosition::VECCALC> x2FloatBuffer_;
    AscendC::GlobalTensor<T> x1_;
    AscendC::GlobalTensor<T> x2_;
    AscendC::GlobalTensor<T> y_;
};

extern "C" __global__ __aicore__ void add(GM_ADDR x1, GM_ADDR x2, GM_ADDR y, GM_ADDR workspace,
                                          GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(AddTilingData);
    GET_TILING_DATA_WITH_STRUCT(AddTilingData, tilingData, tiling);
    KernelAdd<DTYPE_X1> kernel(x1, x2, y, tilingData);
    kernel.Process();
}
