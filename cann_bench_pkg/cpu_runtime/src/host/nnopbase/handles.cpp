// aclTensor, and the C functions that create, read and destroy the client's handles.
#include <cannpkg/api_log.h>
#include <cannpkg/api_utils.h>
#include <cannpkg_memory.h>

aclStorage::~aclStorage() {
    if (!is_client_owned) free(address);
}

aclTensor::aclTensor(const op::Shape& shape, op::DataType type, op::Format format)
    : type(type),
      view_format(format),
      storage_format(format),
      original_format(format),
      storage(new aclStorage) {
    SetAllShapes(shape);
}

aclTensor::aclTensor(const aclTensor&) = default;
aclTensor::~aclTensor() = default;

void aclTensor::SetViewShape(const op::Shape& shape) {
    view_shape = shape;
    op::ToContiguousStrides(shape, strides);
}

void aclTensor::SetAllShapes(const op::Shape& shape) {
    SetViewShape(shape);
    storage_shape = original_shape = shape;
}

void aclTensor::SetStorageAddr(void* address) const {
    if (!storage->is_client_owned) free(storage->address);
    storage->address = address;
    storage->is_client_owned = true;
}

size_t aclTensor::GetSpanBytes() const {
    int64_t count = 1;
    for (size_t axis = 0; axis < strides.size(); ++axis) {
        count += (view_shape[axis] - 1) * strides[axis];
    }
    if (op::IsPrivateFormat(storage_format)) count = Size();
    return Numel() > 0 ? std::max<int64_t>(ge::GetSizeInBytes(count, type), 0) : 0;
}

void* aclTensor::GetData() const {
    size_t start = offset ? ge::GetSizeInBytes(offset, type) : 0, end = start + GetSpanBytes();
    if (!storage->is_client_owned && storage->capacity < end) {
        void* reallocated = malloc(end);
        if (!reallocated) throw std::bad_alloc();
        cannpkg::FillUninitialized(reallocated, end);
        if (storage->address) memcpy(reallocated, storage->address, storage->capacity);
        free(storage->address);
        storage->address = reallocated;
        storage->capacity = end;
    }
    return storage->address ? static_cast<char*>(storage->address) + start : nullptr;
}

ge::AscendString aclTensor::ToString() const {
    return (cannpkg::OpsInfoName(type) + std::string(op::ToString(view_shape).GetString())).c_str();
}

aclTensor* aclCreateTensor(const int64_t* dims, uint64_t rank, aclDataType type,
                           const int64_t* strides, int64_t offset, aclFormat format,
                           const int64_t* storage_dims, uint64_t storage_rank, void* data) {
    CHECK_RET((dims || !rank) && (storage_dims || !storage_rank), nullptr);
    CHECK_RET(rank <= op::MAX_DIM_NUM && storage_rank <= op::MAX_DIM_NUM && offset >= 0, nullptr);
    op::Shape shape;
    op::ToShape(dims, rank, shape);
    auto tensor = new aclTensor(shape, op::ToOpDataType(type), op::ToOpFormat(format));
    if (strides) tensor->strides.assign(strides, strides + rank);
    if (storage_dims) op::ToShape(storage_dims, storage_rank, tensor->storage_shape);
    tensor->offset = offset;
    tensor->SetStorageAddr(data);
    return tensor;
}

aclScalar* aclCreateScalar(void* value, aclDataType type) {
    CHECK_RET(value, nullptr);
    return new aclScalar(value, op::ToOpDataType(type));
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) {
    delete tensor;
    return OK;
}
aclnnStatus aclDestroyScalar(const aclScalar* scalar) {
    delete scalar;
    return OK;
}

template <class T>
static void DestroyMember(T) {}
template <class T>
static void DestroyMember(const T* member) {
    delete member;
}

#define DEFINE_ARRAY_FUNCTIONS(Name, T)                                                \
    acl##Name* aclCreate##Name(T const* values, uint64_t size) {                       \
        CHECK_RET(values || !size, nullptr);                                           \
        return new acl##Name(values, size);                                            \
    }                                                                                  \
    aclnnStatus aclGet##Name##Size(const acl##Name* list, uint64_t* size) {            \
        CHECK_RET(list && size, ACLNN_ERR_PARAM_NULLPTR);                              \
        *size = list->Size();                                                          \
        return OK;                                                                     \
    }                                                                                  \
    aclnnStatus aclDestroy##Name(const acl##Name* list) {                              \
        for (uint64_t i = 0; list && i < list->Size(); ++i) DestroyMember((*list)[i]); \
        delete list;                                                                   \
        return OK;                                                                     \
    }
DEFINE_ARRAY_FUNCTIONS(IntArray, int64_t)
DEFINE_ARRAY_FUNCTIONS(FloatArray, float)
DEFINE_ARRAY_FUNCTIONS(BoolArray, bool)
DEFINE_ARRAY_FUNCTIONS(TensorList, const aclTensor*)
DEFINE_ARRAY_FUNCTIONS(ScalarList, const aclScalar*)

#define DEFINE_DIMS_GETTER(Name, expression)                                            \
    aclnnStatus aclGet##Name(const aclTensor* tensor, int64_t** dims, uint64_t* rank) { \
        CHECK_RET(tensor && dims && rank, ACLNN_ERR_PARAM_NULLPTR);                     \
        op::ShapeVector values = expression;                                            \
        *rank = values.size();                                                          \
        *dims = new int64_t[*rank];                                                     \
        std::copy(values.begin(), values.end(), *dims);                                 \
        return OK;                                                                      \
    }
DEFINE_DIMS_GETTER(ViewShape, op::ToShapeVector(tensor->view_shape))
DEFINE_DIMS_GETTER(StorageShape, op::ToShapeVector(tensor->storage_shape))
DEFINE_DIMS_GETTER(ViewStrides, tensor->strides)

// For the wheel's Python functions, which cannot call the delete[] that matches this library's
// new[].
extern "C" void cannpkg_delete_dims(int64_t* dims) { delete[] dims; }

#define DEFINE_GETTER(Name, T, expression)                        \
    aclnnStatus aclGet##Name(const aclTensor* tensor, T* value) { \
        CHECK_RET(tensor && value, ACLNN_ERR_PARAM_NULLPTR);      \
        *value = expression;                                      \
        return OK;                                                \
    }
DEFINE_GETTER(ViewOffset, int64_t, tensor->offset)
DEFINE_GETTER(Format, aclFormat, op::ToAclFormat(tensor->view_format))
DEFINE_GETTER(DataType, aclDataType, op::ToAclDataType(tensor->type))
DEFINE_GETTER(RawTensorAddr, void*, tensor->GetStorageAddr())

aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* data) {
    CHECK_RET(tensor, ACLNN_ERR_PARAM_NULLPTR);
    tensor->SetStorageAddr(data);
    return OK;
}

// An executor's steps share each tensor's aclStorage, so they use the new address.
#define DEFINE_ADDRESS_SETTER(Name)                                                   \
    aclnnStatus aclSet##Name(aclOpExecutor*, size_t, aclTensor* tensor, void* data) { \
        return aclSetRawTensorAddr(tensor, data);                                     \
    }
DEFINE_ADDRESS_SETTER(TensorAddr)
DEFINE_ADDRESS_SETTER(InputTensorAddr)
DEFINE_ADDRESS_SETTER(OutputTensorAddr)

aclnnStatus aclnnInit(const char*) { return OK; }
aclnnStatus aclnnFinalize() { return OK; }
