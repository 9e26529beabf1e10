// Comparisons, which produce one bit per element, and selection by such a bit mask.
#pragma once

#include "operands.h"

namespace AscendC {
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
}  // namespace AscendC

namespace cannpkg {

extern const Api kCompare, kCompareScalar, kCompares, kSelect;

// If `bits` is null, each uses the compare mask register, which holds the bits of one repeat.
void CompareLanes(const ApiCall&, AscendC::CMPMODE, const VectorExtent&, const LocalView* bits,
                  const Operand& a, const Operand& b);
void SelectLanes(const ApiCall&, AscendC::SELMODE, const VectorExtent&, const Operand& dst,
                 const LocalView* bits, const Operand& if_set, const Operand& if_clear);

}  // namespace cannpkg

namespace AscendC {

template <class T, class U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
             CMPMODE mode, uint32_t count, CANNPKG_CALLER) {
    cannpkg::CompareLanes(CANNPKG_CALL(Compare), mode, count, &dst.memory, CANNPKG_OPERAND(src0),
                          CANNPKG_OPERAND(src1));
}
template <class T, class U, bool isSetMask = true>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
             CMPMODE mode, cannpkg::Mask mask, int64_t repeat_count,
             const BinaryRepeatParams& params, CANNPKG_CALLER) {
    cannpkg::CompareLanes(CANNPKG_CALL(Compare), mode, {mask, repeat_count, isSetMask}, &dst.memory,
                          CANNPKG_STRIDED_OPERAND(src0), CANNPKG_STRIDED_OPERAND(src1));
}
template <class T, bool isSetMask = true>
void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode,
             cannpkg::Mask mask, const BinaryRepeatParams& params, CANNPKG_CALLER) {
    cannpkg::CompareLanes(CANNPKG_CALL(Compare), mode, {mask, 1, isSetMask}, nullptr,
                          CANNPKG_STRIDED_OPERAND(src0), CANNPKG_STRIDED_OPERAND(src1));
}

#define CANNPKG_COMPARE_SCALAR(Name)                                                               \
    template <class T, class U>                                                                    \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src, cannpkg::NonDeduced<T> scalar, \
              CMPMODE mode, uint32_t count, CANNPKG_CALLER) {                                      \
        cannpkg::CompareLanes(CANNPKG_CALL(Name), mode, count, &dst.memory, CANNPKG_OPERAND(src),  \
                              cannpkg::MakeScalarOperand(scalar));                                 \
    }                                                                                              \
    template <class T, class U, bool isSetMask = true>                                             \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src, cannpkg::NonDeduced<T> scalar, \
              CMPMODE mode, cannpkg::Mask mask, int64_t repeat_count,                              \
              const UnaryRepeatParams& params, CANNPKG_CALLER) {                                   \
        cannpkg::CompareLanes(CANNPKG_CALL(Name), mode, {mask, repeat_count, isSetMask},           \
                              &dst.memory, CANNPKG_STRIDED_OPERAND(src),                           \
                              cannpkg::MakeScalarOperand(scalar));                                 \
    }
CANNPKG_COMPARE_SCALAR(CompareScalar)
CANNPKG_COMPARE_SCALAR(Compares)

template <class T, class U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, uint32_t count, CANNPKG_CALLER) {
    cannpkg::SelectLanes(CANNPKG_CALL(Select), mode, count, CANNPKG_OPERAND(dst), &bits.memory,
                         CANNPKG_OPERAND(src0), CANNPKG_OPERAND(src1));
}
template <class T, class U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            cannpkg::NonDeduced<T> scalar, SELMODE mode, uint32_t count, CANNPKG_CALLER) {
    cannpkg::SelectLanes(CANNPKG_CALL(Select), mode, count, CANNPKG_OPERAND(dst), &bits.memory,
                         CANNPKG_OPERAND(src0), cannpkg::MakeScalarOperand(scalar));
}
template <class T, class U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, cannpkg::Mask mask, int64_t repeat_count,
            const BinaryRepeatParams& params, CANNPKG_CALLER) {
    cannpkg::SelectLanes(CANNPKG_CALL(Select), mode, {mask, repeat_count, isSetMask},
                         CANNPKG_STRIDED_OPERAND(dst), &bits.memory, CANNPKG_STRIDED_OPERAND(src0),
                         CANNPKG_STRIDED_OPERAND(src1));
}
template <class T, class U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            cannpkg::NonDeduced<T> scalar, SELMODE mode, cannpkg::Mask mask, int64_t repeat_count,
            const BinaryRepeatParams& params, CANNPKG_CALLER) {
    cannpkg::SelectLanes(CANNPKG_CALL(Select), mode, {mask, repeat_count, isSetMask},
                         CANNPKG_STRIDED_OPERAND(dst), &bits.memory, CANNPKG_STRIDED_OPERAND(src0),
                         cannpkg::MakeScalarOperand(scalar));
}
template <class T, SELMODE mode, class = std::enable_if_t<mode == SELMODE::VSEL_CMPMASK_SPR>>
void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
            int64_t repeat_count, const BinaryRepeatParams& params, CANNPKG_CALLER) {
    cannpkg::SelectLanes(CANNPKG_CALL(Select), mode, {MASK_PLACEHOLDER, repeat_count, false},
                         CANNPKG_STRIDED_OPERAND(dst), nullptr, CANNPKG_STRIDED_OPERAND(src0),
                         CANNPKG_STRIDED_OPERAND(src1));
}

}  // namespace AscendC
