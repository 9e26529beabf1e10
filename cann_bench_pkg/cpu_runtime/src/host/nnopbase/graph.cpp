// Data types, shapes and contexts, and the bounds-checked memory functions.
#include <cannpkg/context.h>
#include <cannpkg/securec.h>

namespace {

struct DataTypeInfo {
    ge::DataType type;
    int bits;
    const char *constant, *name;
};

const DataTypeInfo& GetDataTypeInfo(ge::DataType type) {
#define DATA_TYPE_INFO(constant, number, bits, name) \
    {ge::DT_##constant, bits, "DT_" #constant, #name},
    static const DataTypeInfo kTypes[] = {CANNPKG_DATA_TYPES(DATA_TYPE_INFO)};
    for (const DataTypeInfo& info : kTypes) {
        if (info.type == type) return info;
    }
    return GetDataTypeInfo(ge::DT_UNDEFINED);
}

}  // namespace

const char* cannpkg::OpsInfoName(ge::DataType type) { return GetDataTypeInfo(type).name; }

ge::DataType cannpkg::ParseOpsInfoName(const std::string& name) {
    for (int number = 0; number < ge::DT_MAX; ++number) {
        if (GetDataTypeInfo(ge::DataType(number)).name == name) {
            return GetDataTypeInfo(ge::DataType(number)).type;
        }
    }
    return ge::DT_UNDEFINED;
}

namespace ge {

int GetSizeByDataType(DataType type) {
    int bits = GetDataTypeInfo(type).bits;
    if (bits == 0) return -1;
    return bits % 8 == 0 ? bits / 8 : kDataTypeSizeBitOffset + bits;
}

int64_t GetSizeInBytes(int64_t count, DataType type) {
    int bits = GetDataTypeInfo(type).bits;
    return count < 0 || bits == 0 ? -1 : (count * bits + 7) / 8;
}

bool TypeUtils::GetDataTypeLength(DataType type, uint32_t& bytes) {
    int size = GetSizeByDataType(type);
    if (size > 0) bytes = size;
    return size > 0;
}

AscendString TypeUtils::DataTypeToAscendString(DataType type) {
    return GetDataTypeInfo(type).constant;
}
std::string TypeUtils::DataTypeToSerialString(DataType type) {
    return GetDataTypeInfo(type).constant;
}

AscendString TypeUtils::FormatToAscendString(Format format) {
    switch (format) {
#define FORMAT_NAME_CASE(constant, number) \
    case FORMAT_##constant: return #constant;
        CANNPKG_FORMATS(FORMAT_NAME_CASE)
    }
    return "RESERVED";
}

std::string TypeUtils::FormatToSerialString(Format format) {
    return FormatToAscendString(format).GetString();
}

}  // namespace ge

namespace gert {

Shape::Shape(const std::initializer_list<int64_t>& dims) {
    for (int64_t size : dims) AppendDim(size);
}

void Shape::SetDim(size_t axis, int64_t size) {
    if (axis >= kMaxDimNum) return;
    dims_[axis] = size;
    // As in CANN, the rank grows to `axis`, not to axis + 1.
    if (rank_ < axis) rank_ = axis;
}

Shape& Shape::AppendDim(int64_t size) {
    if (rank_ < kMaxDimNum) dims_[rank_++] = size;
    return *this;
}

int64_t Shape::GetShapeSize() const {
    int64_t count = 1;
    for (size_t axis = 0; axis < rank_; ++axis) {
        if (__builtin_mul_overflow(count, dims_[axis], &count)) return kInvalidDimValue;
    }
    return count;
}

bool Shape::operator==(const Shape& other) const {
    return rank_ == other.rank_ && !memcmp(dims_, other.dims_, rank_ * sizeof *dims_);
}

const void* RuntimeAttrs::At(size_t index) const {
    return index < values.size() ? values[index] : nullptr;
}

const Tensor* Operands::At(size_t index) const {
    return index < tensors.size() ? &tensors[index] : nullptr;
}

const Tensor* Operands::At(size_t ir_index, size_t relative_index) const {
    const AnchorInstanceInfo* anchor = Anchor(ir_index);
    return anchor && relative_index < anchor->count ? At(anchor->start + relative_index) : nullptr;
}

const AnchorInstanceInfo* Operands::Anchor(size_t ir_index) const {
    return ir_index < anchors.size() ? &anchors[ir_index] : nullptr;
}

ge::graphStatus InferDataTypeContext::SetOutputDataType(size_t index, ge::DataType new_type) {
    if (!outputs.At(index)) return ge::GRAPH_FAILED;
    outputs.tensors[index].type = new_type;
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus TilingData::AppendBytes(const void* bytes, size_t count) {
    if (size > capacity ||
        memcpy_s(static_cast<char*>(data) + size, capacity - size, bytes, count)) {
        return ge::GRAPH_FAILED;
    }
    size += count;
    return ge::GRAPH_SUCCESS;
}

size_t* TilingContext::GetWorkspaceSizes(size_t count) {
    if (count > kMaxWorkspaces) return nullptr;
    workspace_count = count;
    return workspaces;
}

}  // namespace gert

errno_t memset_s(void* dst, size_t dst_size, int byte, size_t count) {
    if (!dst) return EINVAL;
    memset(dst, byte, std::min(dst_size, count));
    return dst_size && count <= dst_size ? EOK : ERANGE;
}

errno_t memmove_s(void* dst, size_t dst_size, const void* src, size_t count) {
    if (!dst || !src) return EINVAL;
    if (!dst_size || count > dst_size) return ERANGE;
    memmove(dst, src, count);
    return EOK;
}

errno_t memcpy_s(void* dst, size_t dst_size, const void* src, size_t count) {
    return memmove_s(dst, dst_size, src, count);
}

errno_t strcpy_s(char* dst, size_t dst_size, const char* src) {
    return src ? memmove_s(dst, dst_size, src, strlen(src) + 1) : EINVAL;
}
