// Element-wise vector APIs and casts.
#pragma once

#include "operands.h"

namespace cannpkg {

// dst = formula(a, b, dst), with the API's formula.
void ApplyElementwise(const ApiCall&, const VectorExtent&, const Operand& dst, const Operand& a,
                      const Operand& b = {});
void ConvertElements(SourceLocation, AscendC::RoundMode, const VectorExtent&, const Operand& dst,
                     const Operand& src);
// Copies the bit pattern of each element, without conversion.
void AssignElements(const ApiCall&, const VectorExtent&, const Operand& dst, const Operand& src);

extern const Api kAbs, kExp, kLn, kNeg, kNot, kReciprocal, kRelu, kRsqrt, kSqrt;
extern const Api kAdd, kSub, kMul, kDiv, kMax, kMin, kAnd, kOr, kAddRelu, kSubRelu;
extern const Api kMulAddDst, kFusedMulAdd, kFusedMulAddRelu, kMulAddRelu;
extern const Api kAdds, kMuls, kMaxs, kMins, kLeakyRelu, kShiftLeft, kShiftRight;
extern const Api kShiftRightRounded, kAxpy, kDuplicate;

}  // namespace cannpkg

#define CANNPKG_UNARY(Name)                                                                    \
    template <class T>                                                                         \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count,             \
              CANNPKG_CALLER) {                                                                \
        cannpkg::ApplyElementwise(CANNPKG_CALL(Name), count, CANNPKG_OPERAND(dst),             \
                                  CANNPKG_OPERAND(src));                                       \
    }                                                                                          \
    template <class T, bool isSetMask = true>                                                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, cannpkg::Mask mask,        \
              int64_t repeat_count, const UnaryRepeatParams& params, CANNPKG_CALLER) {         \
        cannpkg::ApplyElementwise(CANNPKG_CALL(Name), {mask, repeat_count, isSetMask},         \
                                  CANNPKG_STRIDED_OPERAND(dst), CANNPKG_STRIDED_OPERAND(src)); \
    }

// `Source` is T, or a second template parameter that `...` declares.
#define CANNPKG_BINARY(Name, Source, ...)                                                      \
    template <class T, ##__VA_ARGS__>                                                          \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src0,                      \
              const LocalTensor<Source>& src1, int32_t count, CANNPKG_CALLER) {                \
        cannpkg::ApplyElementwise(CANNPKG_CALL(Name), count, CANNPKG_OPERAND(dst),             \
                                  CANNPKG_OPERAND(src0), CANNPKG_OPERAND(src1));               \
    }                                                                                          \
    template <class T, ##__VA_ARGS__, bool isSetMask = true>                                   \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src0,                      \
              const LocalTensor<Source>& src1, cannpkg::Mask mask, int64_t repeat_count,       \
              const BinaryRepeatParams& params, CANNPKG_CALLER) {                              \
        cannpkg::ApplyElementwise(CANNPKG_CALL(Name), {mask, repeat_count, isSetMask},         \
                                  CANNPKG_STRIDED_OPERAND(dst), CANNPKG_STRIDED_OPERAND(src0), \
                                  CANNPKG_STRIDED_OPERAND(src1));                              \
    }

#define CANNPKG_WITH_SCALAR(Name, Source, ...)                                                \
    template <class T, ##__VA_ARGS__, bool isSetMask = true>                                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src,                      \
              cannpkg::NonDeduced<Source> scalar, int32_t count, CANNPKG_CALLER) {            \
        cannpkg::ApplyElementwise(CANNPKG_CALL(Name), {uint32_t(count), isSetMask},           \
                                  CANNPKG_OPERAND(dst), CANNPKG_OPERAND(src),                 \
                                  cannpkg::MakeScalarOperand(scalar));                        \
    }                                                                                         \
    template <class T, ##__VA_ARGS__, bool isSetMask = true>                                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src,                      \
              cannpkg::NonDeduced<Source> scalar, cannpkg::Mask mask, int64_t repeat_count,   \
              const UnaryRepeatParams& params, CANNPKG_CALLER) {                              \
        cannpkg::ApplyElementwise(CANNPKG_CALL(Name), {mask, repeat_count, isSetMask},        \
                                  CANNPKG_STRIDED_OPERAND(dst), CANNPKG_STRIDED_OPERAND(src), \
                                  cannpkg::MakeScalarOperand(scalar));                        \
    }

namespace AscendC {

CANNPKG_UNARY(Abs)
CANNPKG_UNARY(Exp)
CANNPKG_UNARY(Ln)
CANNPKG_UNARY(Neg)
CANNPKG_UNARY(Not)
CANNPKG_UNARY(Reciprocal)
CANNPKG_UNARY(Relu)
CANNPKG_UNARY(Rsqrt)
CANNPKG_UNARY(Sqrt)

CANNPKG_BINARY(Add, T)
CANNPKG_BINARY(Sub, T)
CANNPKG_BINARY(Mul, T)
CANNPKG_BINARY(Div, T)
CANNPKG_BINARY(Max, T)
CANNPKG_BINARY(Min, T)
CANNPKG_BINARY(And, T)
CANNPKG_BINARY(Or, T)
CANNPKG_BINARY(AddRelu, T)
CANNPKG_BINARY(SubRelu, T)
CANNPKG_BINARY(FusedMulAdd, T)
CANNPKG_BINARY(FusedMulAddRelu, T)
CANNPKG_BINARY(MulAddRelu, T)
CANNPKG_BINARY(MulAddDst, U, class U)

CANNPKG_WITH_SCALAR(Adds, T)
CANNPKG_WITH_SCALAR(Muls, T)
CANNPKG_WITH_SCALAR(Maxs, T)
CANNPKG_WITH_SCALAR(Mins, T)
CANNPKG_WITH_SCALAR(LeakyRelu, T)
CANNPKG_WITH_SCALAR(ShiftLeft, T)
CANNPKG_WITH_SCALAR(ShiftRight, T)
CANNPKG_WITH_SCALAR(Axpy, U, class U)

template <class T, bool isSetMask = true>
void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, cannpkg::NonDeduced<T> scalar,
                cannpkg::Mask mask, int64_t repeat_count, const UnaryRepeatParams& params,
                bool round, CANNPKG_CALLER) {
    cannpkg::ApplyElementwise(
        round && std::is_signed_v<T> ? CANNPKG_CALL(ShiftRightRounded) : CANNPKG_CALL(ShiftRight),
        {mask, repeat_count, isSetMask}, CANNPKG_STRIDED_OPERAND(dst), CANNPKG_STRIDED_OPERAND(src),
        cannpkg::MakeScalarOperand(scalar));
}

template <class T>
void Duplicate(const LocalTensor<T>& dst, cannpkg::NonDeduced<T> scalar, int32_t count,
               CANNPKG_CALLER) {
    cannpkg::AssignElements(CANNPKG_CALL(Duplicate), count, CANNPKG_OPERAND(dst),
                            cannpkg::MakeScalarOperand(scalar));
}
template <class T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, cannpkg::NonDeduced<T> scalar, cannpkg::Mask mask,
               int64_t repeat_count, uint16_t block_stride, uint8_t repeat_stride, CANNPKG_CALLER) {
    cannpkg::AssignElements(CANNPKG_CALL(Duplicate), {mask, repeat_count, isSetMask},
                            cannpkg::MakeTensorOperand(dst, block_stride, repeat_stride),
                            cannpkg::MakeScalarOperand(scalar));
}

template <class T, class U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, uint32_t count,
          CANNPKG_CALLER) {
    cannpkg::ConvertElements(location, mode, count, CANNPKG_OPERAND(dst), CANNPKG_OPERAND(src));
}
template <class T, class U, bool isSetMask = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, cannpkg::Mask mask,
          int64_t repeat_count, const UnaryRepeatParams& params, CANNPKG_CALLER) {
    cannpkg::ConvertElements(location, mode, {mask, repeat_count, isSetMask},
                             CANNPKG_STRIDED_OPERAND(dst), CANNPKG_STRIDED_OPERAND(src));
}

// Sets the scale factor of a Cast from int32_t to half.
void SetDeqScale(half scale);

}  // namespace AscendC
