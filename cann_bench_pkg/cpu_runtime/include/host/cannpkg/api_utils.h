// opdev's helpers for types, formats, shapes and the platform.
#pragma once

#include "api_types.h"
#include "platform.h"

namespace op {

enum CoreType { AI_CORE, AI_CPU };

enum class SocVersion {
    ASCEND910,
    ASCEND910B,
    ASCEND910_93,
    ASCEND950,
    ASCEND910E,
    ASCEND310,
    ASCEND310P,
    ASCEND310B,
    ASCEND310C,
    ASCEND610LITE,
    KIRINX90,
    KIRIN9030,
    ASCEND350,
    ASCEND910_95 = ASCEND950,
    RESERVED_VERSION = 99999,
};

struct PlatformInfo {
    SocVersion GetSocVersion() const;
    const std::string& GetSocLongVersion() const;
    NpuArch GetCurNpuArch() const;
    uint32_t GetCubeCoreNum() const;
    uint32_t GetVectorCoreNum() const;
    int64_t GetBlockSize() const { return 32; }
    int32_t GetDeviceId() const { return 0; }
};

const PlatformInfo& GetCurrentPlatformInfo();

bool CheckType(DataType type, const std::initializer_list<DataType>& allowed);
bool IsComplexType(DataType type);
bool IsFloatingType(DataType type);
bool IsIntegralType(DataType type, bool include_bool = false);
// Equivalent to PyTorch's can_cast and promote_types.
bool CanCast(DataType src, DataType dst);
DataType PromoteType(DataType a, DataType b);
size_t TypeSize(DataType type);
aclDataType ToAclDataType(DataType type);
constexpr DataType ToOpDataType(aclDataType type) {
    return type == ACL_DT_UNDEFINED ? ge::DT_UNDEFINED : DataType(type);
}

// Whether a format is one of the device's blocked layouts.
bool IsPrivateFormat(Format format);
inline Format GetPrimaryFormat(Format format) { return Format(ge::GetPrimaryFormat(format)); }
inline Format ToOpFormat(aclFormat format) { return Format(ge::GetPrimaryFormat(format)); }
inline aclFormat ToAclFormat(Format format) {
    return format == ge::FORMAT_MAX ? ACL_FORMAT_UNDEFINED : aclFormat(format);
}

void ToShape(const int64_t* dims, uint64_t rank, Shape& shape);
void ToShape(const ShapeVector& dims, Shape& shape);
ShapeVector ToShapeVector(const Shape& shape);
void ToContiguousStrides(const Shape& shape, Strides& strides);
bool BroadcastInferShape(const Shape& a, const Shape& b, Shape& result);
bool CheckBroadcastShape(const Shape& a, const Shape& b);
bool IsContiguous(const aclTensor* tensor);
// Whether the view lies within its storage.
bool Validate(const aclTensor* tensor);

ge::AscendString ToString(DataType type);
ge::AscendString ToString(const std::initializer_list<DataType>& types);
ge::AscendString ToString(Format format);
ge::AscendString ToString(const Shape& shape);
ge::AscendString ToString(const Strides& strides);
ge::AscendString ToString(SocVersion soc);

}  // namespace op

inline ge::AscendString ToString(aclDataType type) { return op::ToString(op::ToOpDataType(type)); }
