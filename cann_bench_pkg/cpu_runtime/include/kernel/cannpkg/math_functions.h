// The high-level math APIs.
#pragma once

#include "vector.h"

namespace cannpkg {

extern const Api kPower, kFmod, kXor, kClampMax, kClampMin, kTaylorExp;

// If `temporary` is null, the API takes its temporary buffer from the UB that TPipe has left.
void ApplyMathFunction(const ApiCall&, uint32_t count, const LocalView* temporary,
                       const Operand& dst, const Operand& a, const Operand& b = {});

// An operand that may be a tensor or a scalar.
template <class T>
struct TensorOrScalar {
    TensorOrScalar(const AscendC::LocalTensor<T>& tensor) : tensor(&tensor) {}
    template <class U, class = std::enable_if_t<std::is_convertible_v<U, T>>>
    TensorOrScalar(U scalar) : scalar(scalar) {}
    operator Operand() const {
        return tensor ? MakeTensorOperand(*tensor) : MakeScalarOperand(scalar);
    }

    const AscendC::LocalTensor<T>* tensor = nullptr;
    T scalar{};
};

}  // namespace cannpkg

#define CANNPKG_UNARY_MATH(Name)                                                             \
    namespace cannpkg {                                                                      \
    extern const Api k##Name;                                                                \
    }                                                                                        \
    namespace AscendC {                                                                      \
    template <class T, bool = false>                                                         \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,          \
              CANNPKG_CALLER) {                                                              \
        cannpkg::ApplyMathFunction(CANNPKG_CALL(Name), count, nullptr, CANNPKG_OPERAND(dst), \
                                   CANNPKG_OPERAND(src));                                    \
    }                                                                                        \
    template <class T, bool = false>                                                         \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                          \
              const LocalTensor<uint8_t>& temporary, uint32_t count, CANNPKG_CALLER) {       \
        cannpkg::ApplyMathFunction(CANNPKG_CALL(Name), count, &temporary.memory,             \
                                   CANNPKG_OPERAND(dst), CANNPKG_OPERAND(src));              \
    }                                                                                        \
    template <class T, bool = false>                                                         \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, CANNPKG_CALLER) {        \
        AscendC::Name(dst, src, src.GetSize(), location);                                    \
    }                                                                                        \
    template <class T, bool = false>                                                         \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                          \
              const LocalTensor<uint8_t>& temporary, CANNPKG_CALLER) {                       \
        AscendC::Name(dst, src, temporary, src.GetSize(), location);                         \
    }                                                                                        \
    }

CANNPKG_UNARY_MATH(Sin)
CANNPKG_UNARY_MATH(Cos)
CANNPKG_UNARY_MATH(Tan)
CANNPKG_UNARY_MATH(Asin)
CANNPKG_UNARY_MATH(Acos)
CANNPKG_UNARY_MATH(Atan)
CANNPKG_UNARY_MATH(Sinh)
CANNPKG_UNARY_MATH(Cosh)
CANNPKG_UNARY_MATH(Tanh)
CANNPKG_UNARY_MATH(Asinh)
CANNPKG_UNARY_MATH(Acosh)
CANNPKG_UNARY_MATH(Atanh)
CANNPKG_UNARY_MATH(Log)
CANNPKG_UNARY_MATH(Log2)
CANNPKG_UNARY_MATH(Log10)
CANNPKG_UNARY_MATH(Erf)
CANNPKG_UNARY_MATH(Erfc)
CANNPKG_UNARY_MATH(Lgamma)
CANNPKG_UNARY_MATH(Floor)
CANNPKG_UNARY_MATH(Ceil)
CANNPKG_UNARY_MATH(Round)
CANNPKG_UNARY_MATH(Trunc)
CANNPKG_UNARY_MATH(Frac)
CANNPKG_UNARY_MATH(Sign)
CANNPKG_UNARY_MATH(Sigmoid)
CANNPKG_UNARY_MATH(Silu)
CANNPKG_UNARY_MATH(Gelu)

#define CANNPKG_TENSOR_OR_SCALAR const cannpkg::NonDeduced<cannpkg::TensorOrScalar<T>>&
#define CANNPKG_BINARY_MATH(Name)                                                                \
    template <class T, bool = false>                                                             \
    void Name(const LocalTensor<T>& dst, CANNPKG_TENSOR_OR_SCALAR a, CANNPKG_TENSOR_OR_SCALAR b, \
              uint32_t count, CANNPKG_CALLER) {                                                  \
        cannpkg::ApplyMathFunction(CANNPKG_CALL(Name), count, nullptr, CANNPKG_OPERAND(dst), a,  \
                                   b);                                                           \
    }                                                                                            \
    template <class T, bool = false>                                                             \
    void Name(const LocalTensor<T>& dst, CANNPKG_TENSOR_OR_SCALAR a, CANNPKG_TENSOR_OR_SCALAR b, \
              const LocalTensor<uint8_t>& temporary, uint32_t count, CANNPKG_CALLER) {           \
        cannpkg::ApplyMathFunction(CANNPKG_CALL(Name), count, &temporary.memory,                 \
                                   CANNPKG_OPERAND(dst), a, b);                                  \
    }                                                                                            \
    template <class T, bool = false>                                                             \
    void Name(const LocalTensor<T>& dst, CANNPKG_TENSOR_OR_SCALAR a, CANNPKG_TENSOR_OR_SCALAR b, \
              CANNPKG_CALLER) {                                                                  \
        AscendC::Name(dst, a, b, (a.tensor ? a : b).tensor->GetSize(), location);                \
    }                                                                                            \
    template <class T, bool = false>                                                             \
    void Name(const LocalTensor<T>& dst, CANNPKG_TENSOR_OR_SCALAR a, CANNPKG_TENSOR_OR_SCALAR b, \
              const LocalTensor<uint8_t>& temporary, CANNPKG_CALLER) {                           \
        AscendC::Name(dst, a, b, temporary, (a.tensor ? a : b).tensor->GetSize(), location);     \
    }

#define CANNPKG_CLAMP(Name)                                                                       \
    template <class T, bool = false>                                                              \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, cannpkg::NonDeduced<T> limit, \
              uint32_t count, CANNPKG_CALLER) {                                                   \
        cannpkg::ApplyElementwise(CANNPKG_CALL(Name), count, CANNPKG_OPERAND(dst),                \
                                  CANNPKG_OPERAND(src), cannpkg::MakeScalarOperand(limit));       \
    }                                                                                             \
    template <class T, bool = false>                                                              \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&,  \
              cannpkg::NonDeduced<T> limit, uint32_t count, CANNPKG_CALLER) {                     \
        AscendC::Name(dst, src, limit, count, location);                                          \
    }

namespace AscendC {

template <class T, uint8_t taylorLevel, bool = false>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, CANNPKG_CALLER) {
    cannpkg::ApplyMathFunction(CANNPKG_CALL(TaylorExp), count, nullptr, CANNPKG_OPERAND(dst),
                               CANNPKG_OPERAND(src));
}
template <class T, uint8_t taylorLevel, bool = false>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src,
         const LocalTensor<uint8_t>& temporary, uint32_t count, CANNPKG_CALLER) {
    cannpkg::ApplyMathFunction(CANNPKG_CALL(TaylorExp), count, &temporary.memory,
                               CANNPKG_OPERAND(dst), CANNPKG_OPERAND(src));
}

CANNPKG_BINARY_MATH(Power)
CANNPKG_BINARY_MATH(Fmod)
CANNPKG_BINARY_MATH(Xor)
CANNPKG_CLAMP(ClampMax)
CANNPKG_CLAMP(ClampMin)

}  // namespace AscendC
