// APIs that rearrange elements within UB or generate arithmetic progressions.
#pragma once

#include "vector.h"

namespace AscendC {

struct CopyRepeatParams {
    CopyRepeatParams() {}
    CopyRepeatParams(uint16_t dst_block_stride, uint16_t src_block_stride,
                     uint16_t dst_repeat_stride, uint16_t src_repeat_stride)
        : dstStride(dst_block_stride),
          srcStride(src_block_stride),
          dstRepeatSize(dst_repeat_stride),
          srcRepeatSize(src_repeat_stride) {}

    uint16_t dstStride = 1, srcStride = 1, dstRepeatSize = 8, srcRepeatSize = 8;
};

struct BrcbRepeatParams {
    BrcbRepeatParams() {}
    BrcbRepeatParams(uint16_t block_stride, uint16_t repeat_stride)
        : dstBlkStride(block_stride), dstRepStride(repeat_stride) {}

    uint16_t dstBlkStride = 1, dstRepStride = 8;
};

struct GatherMaskParams {
    GatherMaskParams() {}
    GatherMaskParams(uint8_t block_stride, uint16_t repeat_count, uint16_t repeat_stride,
                     uint8_t pattern_repeat_stride)
        : src0BlockStride(block_stride),
          repeatTimes(repeat_count),
          src0RepeatStride(repeat_stride),
          src1RepeatStride(pattern_repeat_stride) {}

    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0;
    uint16_t src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
};

}  // namespace AscendC

namespace cannpkg {

extern const Api kCopy, kBrcb, kGather, kGatherMask, kCreateVecIndex, kArithProgression, kArange;
extern const Api kBroadCast, kBroadcast;

void CopyRepeats(const ApiCall&, const VectorExtent&, const Operand& dst, const Operand& src);
void BroadcastToBlocks(const ApiCall&, int64_t repeat_count, const Operand& dst,
                       const LocalView& src);
void GatherLanes(const ApiCall&, const VectorExtent&, const Operand& dst, const LocalView& src,
                 const LocalView& offsets, uint32_t base);
// Copies the elements selected by `bits`, or by the built-in `pattern` if `bits` is null, to
// consecutive elements of `dst`. Returns their count.
uint64_t CompactElements(const ApiCall&, const Operand& dst, const LocalView& src,
                         const LocalView* bits, uint8_t pattern, bool is_counter_mode,
                         uint32_t count, const AscendC::GatherMaskParams&);
void FillProgression(const ApiCall&, uint32_t count, const Operand& dst, const void* first,
                     const void* step);
void BroadcastElements(const ApiCall&, const Operand& dst, const uint32_t* dst_shape,
                       const LocalView& src, const uint32_t* src_shape, int rank);

}  // namespace cannpkg

namespace AscendC {

template <class T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, cannpkg::Mask mask,
          int64_t repeat_count, const CopyRepeatParams& params, CANNPKG_CALLER) {
    cannpkg::CopyRepeats(CANNPKG_CALL(Copy), {mask, repeat_count, isSetMask},
                         cannpkg::MakeTensorOperand(dst, params.dstStride, params.dstRepeatSize),
                         cannpkg::MakeTensorOperand(src, params.srcStride, params.srcRepeatSize));
}

template <class T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeat_count,
          const BrcbRepeatParams& params, CANNPKG_CALLER) {
    cannpkg::BroadcastToBlocks(CANNPKG_CALL(Brcb), repeat_count, CANNPKG_STRIDED_OPERAND(dst),
                               src.memory);
}

template <class T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& offsets, uint32_t base, uint32_t count, CANNPKG_CALLER) {
    cannpkg::GatherLanes(CANNPKG_CALL(Gather), count, CANNPKG_OPERAND(dst), src.memory,
                         offsets.memory, base);
}
template <class T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& offsets, uint32_t base, cannpkg::Mask mask,
            int64_t repeat_count, uint16_t dst_stride, CANNPKG_CALLER) {
    cannpkg::GatherLanes(CANNPKG_CALL(Gather), {mask, repeat_count, true},
                         cannpkg::MakeTensorOperand(dst, 1, dst_stride), src.memory, offsets.memory,
                         base);
}

template <class T, class U>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& bits,
                bool is_counter_mode, uint32_t count, const GatherMaskParams& params,
                uint64_t& selected_count, CANNPKG_CALLER) {
    selected_count =
        cannpkg::CompactElements(CANNPKG_CALL(GatherMask), CANNPKG_OPERAND(dst), src.memory,
                                 &bits.memory, 0, is_counter_mode, count, params);
}
template <class T>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern,
                bool is_counter_mode, uint32_t count, const GatherMaskParams& params,
                uint64_t& selected_count, CANNPKG_CALLER) {
    selected_count =
        cannpkg::CompactElements(CANNPKG_CALL(GatherMask), CANNPKG_OPERAND(dst), src.memory,
                                 nullptr, pattern, is_counter_mode, count, params);
}

template <class T>
void CreateVecIndex(const LocalTensor<T>& dst, cannpkg::NonDeduced<T> first, uint32_t count,
                    CANNPKG_CALLER) {
    const T step = 1;
    cannpkg::FillProgression(CANNPKG_CALL(CreateVecIndex), count, CANNPKG_OPERAND(dst), &first,
                             &step);
}

#define CANNPKG_PROGRESSION(Name)                                                                 \
    template <class T>                                                                            \
    void Name(const LocalTensor<T>& dst, cannpkg::NonDeduced<T> first,                            \
              cannpkg::NonDeduced<T> step, int32_t count, CANNPKG_CALLER) {                       \
        cannpkg::FillProgression(CANNPKG_CALL(Name), count, CANNPKG_OPERAND(dst), &first, &step); \
    }
CANNPKG_PROGRESSION(ArithProgression)
CANNPKG_PROGRESSION(Arange)

#define CANNPKG_BROADCAST(Name)                                                                \
    template <class T, int32_t rank, int32_t axis, bool = false>                               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dst_shape, \
              const uint32_t* src_shape, const LocalTensor<uint8_t>& = {}, CANNPKG_CALLER) {   \
        cannpkg::BroadcastElements(CANNPKG_CALL(Name), CANNPKG_OPERAND(dst), dst_shape,        \
                                   src.memory, src_shape, rank);                               \
    }
CANNPKG_BROADCAST(BroadCast)
CANNPKG_BROADCAST(Broadcast)

}  // namespace AscendC
