// The executor: allocation of the objects that it owns, and the second phase of an aclnn function.
#include "nnopbase/call.h"

template <class T>
static T* TransferOwnership(aclOpExecutor* executor, T* object) {
    void (*destroy)(void*) = [](void* owned) { delete static_cast<T*>(owned); };
    executor->objects.emplace_back(static_cast<void*>(object), +destroy);
    return object;
}

aclOpExecutor::aclOpExecutor() = default;
aclOpExecutor::~aclOpExecutor() = default;

aclTensor* aclOpExecutor::AllocTensor(const op::Shape& shape, op::DataType type,
                                      op::Format format) {
    return TransferOwnership(this, new aclTensor(shape, type, format));
}

aclTensor* aclOpExecutor::AllocTensor(const op::Shape& storage_shape, const op::Shape& shape,
                                      op::DataType type, op::Format storage_format,
                                      op::Format format) {
    aclTensor* tensor = AllocTensor(shape, type, format);
    tensor->storage_shape = storage_shape;
    tensor->storage_format = storage_format;
    return tensor;
}

aclTensor* aclOpExecutor::AllocTensor(op::DataType type, op::Format storage_format,
                                      op::Format format) {
    return AllocTensor({}, {}, type, storage_format, format);
}

aclTensor* aclOpExecutor::CreateView(const aclTensor* tensor, const op::Shape& shape,
                                     int64_t offset) {
    aclTensor* view = TransferOwnership(this, new aclTensor(*tensor));
    view->SetAllShapes(shape);
    view->offset = offset;
    return view;
}

aclTensor* aclOpExecutor::CreateView(const aclTensor* tensor, const op::Shape& shape,
                                     const op::Shape& storage_shape, const op::Strides& strides,
                                     int64_t offset) {
    aclTensor* view = CreateView(tensor, shape, offset);
    view->storage_shape = storage_shape;
    view->strides = strides;
    return view;
}

#define DEFINE_ALLOCATOR(Name, T)                                           \
    acl##Name* aclOpExecutor::Alloc##Name(T const* values, uint64_t size) { \
        return TransferOwnership(this, new acl##Name(values, size));        \
    }
DEFINE_ALLOCATOR(IntArray, int64_t)
DEFINE_ALLOCATOR(FloatArray, float)
DEFINE_ALLOCATOR(BoolArray, bool)
DEFINE_ALLOCATOR(TensorList, const aclTensor*)
DEFINE_ALLOCATOR(ScalarList, const aclScalar*)

aclScalar* aclOpExecutor::AllocScalar(const void* value, op::DataType type) {
    return TransferOwnership(this, new aclScalar(value, type));
}

aclTensor* aclOpExecutor::ConvertToTensor(const void* values, op::DataType src, uint64_t size,
                                          op::DataType type) {
    aclTensor source({int64_t(size)}, src, ge::FORMAT_ND);
    source.SetStorageAddr(const_cast<void*>(values));
    aclTensor* tensor = AllocTensor(source.view_shape, type);
    const int status =
        cannpkg::CatchAndLogErrors(__func__, [&] { cannpkg::CopyTensor(source, *tensor); });
    return status == OK ? tensor : nullptr;
}

const aclTensor* aclOpExecutor::ConvertToTensor(const aclScalar* scalar, op::DataType type) {
    CHECK_RET(scalar, nullptr);
    return ConvertToTensor(scalar->bytes, scalar->type, 1, type);
}

aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t size, aclOpExecutor* executor,
                                aclrtStream stream) {
    CHECK_RET(executor, ACLNN_ERR_PARAM_NULLPTR);
    aclnnStatus status = cannpkg::CatchAndLogErrors("aclnn", [&] {
        cannpkg::Require(executor->workspace_size <= (workspace ? size : 0),
                         workspace ? ACLNN_ERR_PARAM_INVALID : ACLNN_ERR_PARAM_NULLPTR,
                         "the workspace must have the " + std::to_string(executor->workspace_size) +
                             " bytes that GetWorkspaceSize returned");
        for (auto& step : executor->steps) step(workspace);
    });
    if (status == ACLNN_ERR_RUNTIME_ERROR) cannpkg::MarkStreamFailed(stream);
    if (!executor->repeatable) delete executor;
    return status;
}

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
    CHECK_RET(executor, ACLNN_ERR_PARAM_NULLPTR);
    executor->repeatable = true;
    return OK;
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) {
    delete executor;
    return OK;
}
