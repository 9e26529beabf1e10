// Sum, maximum and minimum of all elements, or per repeat, per block or per pair.
#pragma once

#include "vector.h"

namespace AscendC {
enum class ReduceOrder { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };
}

namespace cannpkg {

enum class ReductionGroup { kPair, kBlock, kRepeat };

extern const Api kReduceSum, kWholeReduceSum, kBlockReduceSum, kPairReduceSum;
extern const Api kReduceMax, kWholeReduceMax, kBlockReduceMax;
extern const Api kReduceMin, kWholeReduceMin, kBlockReduceMin;

void ReduceAll(const ApiCall&, const VectorExtent&, const LocalView& dst, const Operand& src,
               const LocalView& work, bool with_index);
// The unit of `dst_stride` is the size of one repeat's results.
void ReduceGroups(const ApiCall&, ReductionGroup, const VectorExtent&, const LocalView& dst,
                  uint32_t dst_stride, const Operand& src,
                  AscendC::ReduceOrder = AscendC::ReduceOrder::ORDER_ONLY_VALUE);

}  // namespace cannpkg

#define CANNPKG_REDUCE(Name, default_order)                                                      \
    template <class T, bool isSetMask = true>                                                    \
    void Reduce##Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                      \
                      const LocalTensor<T>& work, int32_t count, bool with_index = false,        \
                      CANNPKG_CALLER) {                                                          \
        cannpkg::ReduceAll(CANNPKG_CALL(Reduce##Name), {uint32_t(count), isSetMask}, dst.memory, \
                           CANNPKG_OPERAND(src), work.memory, with_index);                       \
    }                                                                                            \
    template <class T>                                                                           \
    void Reduce##Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                      \
                      const LocalTensor<T>& work, cannpkg::Mask mask, int32_t repeat_count,      \
                      int32_t stride, bool with_index = false, CANNPKG_CALLER) {                 \
        cannpkg::ReduceAll(CANNPKG_CALL(Reduce##Name), {mask, repeat_count, true}, dst.memory,   \
                           cannpkg::MakeTensorOperand(src, 1, stride), work.memory, with_index); \
    }                                                                                            \
    template <class T, bool isSetMask = true>                                                    \
    void WholeReduce##Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                 \
                           cannpkg::Mask mask, int32_t repeat_count, int32_t dst_stride,         \
                           int32_t block_stride, int32_t repeat_stride,                          \
                           ReduceOrder order = ReduceOrder::default_order, CANNPKG_CALLER) {     \
        cannpkg::ReduceGroups(CANNPKG_CALL(WholeReduce##Name), cannpkg::ReductionGroup::kRepeat, \
                              {mask, repeat_count, isSetMask}, dst.memory, dst_stride,           \
                              cannpkg::MakeTensorOperand(src, block_stride, repeat_stride),      \
                              order);                                                            \
    }                                                                                            \
    CANNPKG_REDUCE_GROUPS(BlockReduce##Name, kBlock)

#define CANNPKG_REDUCE_GROUPS(Name, group)                                                         \
    template <class T, bool isSetMask = true>                                                      \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeat_count,          \
              cannpkg::Mask mask, int32_t dst_stride, int32_t block_stride, int32_t repeat_stride, \
              CANNPKG_CALLER) {                                                                    \
        cannpkg::ReduceGroups(CANNPKG_CALL(Name), cannpkg::ReductionGroup::group,                  \
                              {mask, repeat_count, isSetMask}, dst.memory, dst_stride,             \
                              cannpkg::MakeTensorOperand(src, block_stride, repeat_stride));       \
    }

namespace AscendC {
CANNPKG_REDUCE(Sum, ORDER_ONLY_VALUE)
CANNPKG_REDUCE(Max, ORDER_VALUE_INDEX)
CANNPKG_REDUCE(Min, ORDER_VALUE_INDEX)
CANNPKG_REDUCE_GROUPS(PairReduceSum, kPair)
}  // namespace AscendC
