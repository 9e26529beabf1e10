// The elements that a vector API processes: an element count, or a mask, repeats and strides.
#pragma once

#include "tensor.h"

namespace cannpkg {

// The active lanes of one repeat: the first `length` lanes, or those whose bit in `bits` is set.
struct Mask {
    template <class T, class = std::enable_if_t<std::is_convertible_v<T, uint64_t>>>
    Mask(T length) : length(length) {}
    Mask(const uint64_t* bits) : bits(bits) {}

    uint64_t length = 0;
    const uint64_t* bits = nullptr;
};

struct VectorExtent {
    VectorExtent(uint32_t count, bool sets_mask = true);
    // The device's repeat count has 8 bits. A wider parameter lets a check see a larger argument.
    VectorExtent(Mask mask, int64_t repeat_count, bool sets_mask);

    Mask mask;
    int64_t repeat_count;
    bool is_count_form;  // If true, mask.length is the total element count.
    bool sets_mask;      // If false, the API uses the mask from the last SetVectorMask.
};

// A tensor with its strides in 32-byte blocks, or a scalar.
struct Operand {
    static constexpr uint32_t kContiguous = ~0u;

    ElementType type;
    const LocalView* tensor;
    uint32_t block_stride, repeat_stride;
    const void* scalar;
};

template <class T>
Operand MakeTensorOperand(const AscendC::LocalTensor<T>& tensor, uint32_t block_stride = 1,
                          uint32_t repeat_stride = Operand::kContiguous) {
    return {kElementType<T>, &tensor.memory, block_stride, repeat_stride, nullptr};
}

template <class T>
Operand MakeScalarOperand(const T& scalar) {
    return {kElementType<T>, nullptr, 0, 0, &scalar};
}

void SetMask(const Call&, Mask, bool is_count);

}  // namespace cannpkg

namespace AscendC {

struct UnaryRepeatParams {
    UnaryRepeatParams() {}
    UnaryRepeatParams(uint16_t dst_block_stride, uint16_t src_block_stride,
                      uint8_t dst_repeat_stride, uint8_t src_repeat_stride)
        : dstBlkStride(dst_block_stride),
          srcBlkStride(src_block_stride),
          dstRepStride(dst_repeat_stride),
          srcRepStride(src_repeat_stride) {}

    uint16_t dstBlkStride = 1, srcBlkStride = 1;
    uint8_t dstRepStride = 8, srcRepStride = 8;
};

struct BinaryRepeatParams {
    BinaryRepeatParams() {}
    BinaryRepeatParams(uint8_t dst_block_stride, uint8_t src0_block_stride,
                       uint8_t src1_block_stride, uint8_t dst_repeat_stride,
                       uint8_t src0_repeat_stride, uint8_t src1_repeat_stride)
        : dstBlkStride(dst_block_stride),
          src0BlkStride(src0_block_stride),
          src1BlkStride(src1_block_stride),
          dstRepStride(dst_repeat_stride),
          src0RepStride(src0_repeat_stride),
          src1RepStride(src1_repeat_stride) {}

    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
};

enum class MaskMode : uint8_t { NORMAL, COUNTER };

void SetMaskCount();
void SetMaskNorm();
void ResetMask();

// `mode` says how to interpret `length`. It does not change the mode of the vector unit.
template <class T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t length, CANNPKG_CALLER) {
    cannpkg::SetMask({"SetVectorMask", location}, length, mode == MaskMode::COUNTER);
}

template <class T, MaskMode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low, CANNPKG_CALLER) {
    const uint64_t bits[] = {low, high};
    cannpkg::SetMask({"SetVectorMask", location}, bits, /*is_count=*/false);
}

}  // namespace AscendC

// A tensor operand whose elements are consecutive.
#define CANNPKG_OPERAND(tensor) cannpkg::MakeTensorOperand(tensor)
// A tensor operand with its block and repeat strides from `params`.
#define CANNPKG_STRIDED_OPERAND(name) \
    cannpkg::MakeTensorOperand(name, params.name##BlkStride, params.name##RepStride)
