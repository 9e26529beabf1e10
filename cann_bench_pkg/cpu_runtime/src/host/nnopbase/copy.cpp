// Copies between views of any strides and types.
#include "nnopbase/call.h"

namespace cannpkg {
namespace {

struct StridedCopier {
    const aclTensor &src, &dst;
    int64_t src_element_size = op::TypeSize(src.type), dst_element_size = op::TypeSize(dst.type);

    void CopyAxis(const char* source, char* target, size_t axis) const {
        if (axis == dst.strides.size()) return CopyElement(source, target);
        for (int64_t i = 0; i < dst.view_shape[axis]; ++i) {
            CopyAxis(source + i * src.strides[axis] * src_element_size,
                     target + i * dst.strides[axis] * dst_element_size, axis + 1);
        }
    }

    void CopyElement(const char* source, char* target) const {
        if (src.type == dst.type) {
            memcpy(target, source, dst_element_size);
            return;
        }
        if (Convert(source, src.type, target, dst.type)) return;
        throw StatusError{ACLNN_ERR_PARAM_INVALID, std::string("the CPU toolkit cannot cast ") +
                                                       OpsInfoName(src.type) + " to " +
                                                       OpsInfoName(dst.type)};
    }
};

}  // namespace

void CopyTensor(const aclTensor& src, const aclTensor& dst) {
    if (dst.IsEmpty()) return;
    char* target = static_cast<char*>(RequireTensorData(dst, "the target of a copy"));
    char* source = static_cast<char*>(RequireTensorData(src, "the source of a copy"));
    if (src.type == dst.type && op::IsContiguous(&src) && op::IsContiguous(&dst)) {
        memmove(target, source, std::min(src.GetSpanBytes(), dst.GetSpanBytes()));
        return;
    }
    for (op::DataType type : {src.type, dst.type}) {
        Require(op::TypeSize(type) < ge::kDataTypeSizeBitOffset, ACLNN_ERR_PARAM_INVALID,
                std::string("the CPU toolkit does not support casts or strided copies of ") +
                    OpsInfoName(type));
    }
    StridedCopier{src, dst}.CopyAxis(source, target, 0);
}

void AddCopy(aclOpExecutor* executor, const aclTensor& src, const aclTensor& dst) {
    executor->steps.emplace_back([src, dst](void*) { CopyTensor(src, dst); });
}

const aclTensor* AddContiguousCopy(aclOpExecutor* executor, const aclTensor& src,
                                   op::DataType type) {
    const aclTensor* copy = executor->AllocTensor(src.view_shape, type, src.view_format);
    AddCopy(executor, src, *copy);
    return copy;
}

void* RequireTensorData(const aclTensor& tensor, const std::string& name) {
    if (tensor.GetData() || tensor.IsEmpty()) return tensor.GetData();
    throw StatusError{ACLNN_ERR_PARAM_NULLPTR, name + " has a null data pointer"};
}

}  // namespace cannpkg
