// Data type classification and promotion, element conversion, and aclScalar.
#include "nnopbase/call.h"

using namespace ge;

namespace {

// clang-format off
// X(constant, C++ type)
#define INTEGER_TYPES(X)                                                                    \
    X(INT8, int8_t) X(INT16, int16_t) X(INT32, int32_t) X(INT64, int64_t) X(UINT8, uint8_t) \
    X(UINT16, uint16_t) X(UINT32, uint32_t) X(UINT64, uint64_t)
#define FLOAT_TYPES(X) \
    X(FLOAT, float) X(DOUBLE, double) X(FLOAT16, op::fp16_t) X(BF16, op::bfloat16)
// clang-format on

// Represents every 64-bit integer exactly.
using WideFloat = long double;

// Returns the type of the real and imaginary parts of a complex type, or else `type`.
DataType GetComponentType(DataType type) {
    switch (type) {
        case DT_COMPLEX32: return DT_FLOAT16;
        case DT_COMPLEX64: return DT_FLOAT;
        case DT_COMPLEX128: return DT_DOUBLE;
        default: return type;
    }
}

bool ReadElement(const void* src, DataType type, WideFloat& value) {
    switch (type) {
#define READ_CASE(constant, T) \
    case DT_##constant: value = *static_cast<const T*>(src); return true;
        INTEGER_TYPES(READ_CASE)
        FLOAT_TYPES(READ_CASE)
        case DT_BOOL: value = *static_cast<const char*>(src) != 0; return true;
        default: return false;
    }
}

// Truncates toward zero and reduces modulo 2^64, so that narrowing wraps as it does for integers.
uint64_t TruncateToUint64(WideFloat value) {
    if (value != value) return 0;
    if (value < 0) return value < INT64_MIN ? INT64_MIN : int64_t(value);
    return value > UINT64_MAX ? INT64_MAX : uint64_t(value);
}

// In order of promotion.
enum class TypeCategory { kBoolean, kInteger, kFloatingPoint, kComplex };

TypeCategory GetTypeCategory(DataType type) {
    if (op::IsComplexType(type)) return TypeCategory::kComplex;
    if (op::IsFloatingType(type)) return TypeCategory::kFloatingPoint;
    return type == DT_BOOL ? TypeCategory::kBoolean : TypeCategory::kInteger;
}

}  // namespace

bool cannpkg::WriteElement(WideFloat value, void* dst, DataType type) {
    switch (type) {
#define WRITE_INTEGER_CASE(constant, T) \
    case DT_##constant: *static_cast<T*>(dst) = TruncateToUint64(value); return true;
#define WRITE_FLOAT_CASE(constant, T) \
    case DT_##constant: *static_cast<T*>(dst) = T(value); return true;
        INTEGER_TYPES(WRITE_INTEGER_CASE)
        FLOAT_TYPES(WRITE_FLOAT_CASE)
        case DT_BOOL: *static_cast<bool*>(dst) = value != 0; return true;
        default: return false;
    }
}

bool cannpkg::Convert(const void* src, DataType src_type, void* dst, DataType dst_type) {
    DataType src_component = GetComponentType(src_type), dst_component = GetComponentType(dst_type);
    WideFloat real, imaginary = 0;
    if (!ReadElement(src, src_component, real)) return false;
    if (src_component != src_type) {
        ReadElement(static_cast<const char*>(src) + op::TypeSize(src_component), src_component,
                    imaginary);
    }
    if (dst_component != dst_type) {
        WriteElement(imaginary, static_cast<char*>(dst) + op::TypeSize(dst_component),
                     dst_component);
    }
    return WriteElement(dst_type == DT_BOOL && imaginary ? 1 : real, dst, dst_component);
}

namespace op {

bool CheckType(DataType type, const std::initializer_list<DataType>& allowed) {
    return std::find(allowed.begin(), allowed.end(), type) != allowed.end();
}

#define LIST_ITEM(constant, T) DT_##constant,
bool IsComplexType(DataType type) { return GetComponentType(type) != type; }
bool IsFloatingType(DataType type) {
    return CheckType(type, {FLOAT_TYPES(LIST_ITEM)}) ||
           (type >= DT_HIFLOAT8 && type <= DT_FLOAT4_E1M2);
}
bool IsIntegralType(DataType type, bool include_bool) {
    return CheckType(type, {INTEGER_TYPES(LIST_ITEM)}) || (include_bool && type == DT_BOOL);
}

bool CanCast(DataType src, DataType dst) { return GetTypeCategory(src) <= GetTypeCategory(dst); }

DataType PromoteType(DataType a, DataType b) {
    if (a == b) return a;
    for (DataType type : {a, b}) {
        if (!CheckType(GetComponentType(type), {FLOAT_TYPES(LIST_ITEM) DT_BOOL, DT_UINT8, DT_INT8,
                                                DT_INT16, DT_INT32, DT_INT64})) {
            return DT_UNDEFINED;
        }
    }
    if (GetTypeCategory(a) < GetTypeCategory(b)) std::swap(a, b);
    if (GetTypeCategory(a) == TypeCategory::kComplex &&
        GetTypeCategory(b) >= TypeCategory::kFloatingPoint) {
        DataType component = PromoteType(GetComponentType(a), GetComponentType(b));
        if (component == DT_FLOAT16) return DT_COMPLEX32;
        return component == DT_FLOAT ? DT_COMPLEX64 : DT_COMPLEX128;
    }
    if (GetTypeCategory(a) != GetTypeCategory(b)) return a;
    if (TypeSize(a) == TypeSize(b)) return IsFloatingType(a) ? DT_FLOAT : DT_INT16;
    return TypeSize(a) > TypeSize(b) ? a : b;
}

size_t TypeSize(DataType type) { return GetSizeByDataType(type); }

aclDataType ToAclDataType(DataType type) {
    return type == DT_UNDEFINED ? ACL_DT_UNDEFINED : aclDataType(type);
}

bool IsPrivateFormat(Format format) {
    std::string name = TypeUtils::FormatToSerialString(format);
    return name.find("C0") != name.npos || name.find("FRACTAL") != name.npos;
}

AscendString ToString(DataType type) { return TypeUtils::DataTypeToAscendString(type); }
AscendString ToString(Format format) { return TypeUtils::FormatToAscendString(format); }

AscendString ToString(const std::initializer_list<DataType>& types) {
    std::string text;
    for (DataType type : types) {
        if (!text.empty()) text += ", ";
        text += ToString(type).GetString();
    }
    return ("[" + text + "]").c_str();
}

}  // namespace op

aclScalar::aclScalar(const void* value, DataType type) : type(type) {
    memcpy(bytes, value, std::max<int64_t>(GetSizeInBytes(1, type), 0));
}

AscendString aclScalar::ToString() const { return std::to_string(ToDouble()).c_str(); }

bool aclScalar::Overflows(DataType target) const {
    WideFloat value, round_tripped;
    aclScalar converted = *this;
    if (target == DT_BOOL || !ReadElement(bytes, GetComponentType(type), value)) return false;
    cannpkg::WriteElement(value, converted.bytes, GetComponentType(target));
    if (!ReadElement(converted.bytes, GetComponentType(target), round_tripped)) return false;
    if (op::IsIntegralType(target)) return round_tripped != std::trunc(value);
    return std::isinf(round_tripped) && !std::isinf(value);
}

#define DEFINE_CONVERSION(name, T) \
    T aclScalar::To##name() const { return To<T>(); }
DEFINE_CONVERSION(Bool, bool)
DEFINE_CONVERSION(Float, float)
DEFINE_CONVERSION(Double, double)
DEFINE_CONVERSION(Int8, int8_t)
DEFINE_CONVERSION(Int16, int16_t)
DEFINE_CONVERSION(Int32, int32_t)
DEFINE_CONVERSION(Int64, int64_t)
DEFINE_CONVERSION(Uint8, uint8_t)
DEFINE_CONVERSION(Uint16, uint16_t)
DEFINE_CONVERSION(Uint32, uint32_t)
DEFINE_CONVERSION(Uint64, uint64_t)
DEFINE_CONVERSION(Fp16, op::fp16_t)
DEFINE_CONVERSION(Bf16, op::bfloat16)
DEFINE_CONVERSION(Complex64, std::complex<float>)
DEFINE_CONVERSION(Complex128, std::complex<double>)
