// The executor. The first phase of an aclnn function appends steps to it, and the second runs them.
#pragma once

#include "api_log.h"
#include "api_utils.h"

struct aclOpExecutor {
    aclOpExecutor();
    ~aclOpExecutor();

    // The executor owns every object that these return.
    aclTensor* AllocTensor(const op::Shape& shape, op::DataType type,
                           op::Format format = ge::FORMAT_ND);
    aclTensor* AllocTensor(const op::Shape& storage_shape, const op::Shape& shape,
                           op::DataType type, op::Format storage_format, op::Format format);
    aclTensor* AllocTensor(op::DataType type, op::Format storage_format, op::Format format);
    aclTensor* CreateView(const aclTensor* tensor, const op::Shape& shape, int64_t offset);
    aclTensor* CreateView(const aclTensor* tensor, const op::Shape& shape,
                          const op::Shape& storage_shape, const op::Strides& strides,
                          int64_t offset);
    aclIntArray* AllocIntArray(const int64_t* values, uint64_t size);
    aclFloatArray* AllocFloatArray(const float* values, uint64_t size);
    aclBoolArray* AllocBoolArray(const bool* values, uint64_t size);
    aclTensorList* AllocTensorList(const aclTensor* const* tensors, uint64_t size);
    aclScalarList* AllocScalarList(const aclScalar* const* scalars, uint64_t size);
    aclScalar* AllocScalar(const void* value, op::DataType type);
    template <class T>
    aclScalar* AllocScalar(T value) {
        return AllocScalar(&value, cannpkg::GetDataTypeOf<T>());
    }

    aclTensor* ConvertToTensor(const void* values, op::DataType src, uint64_t size,
                               op::DataType type);
    const aclTensor* ConvertToTensor(const aclScalar* scalar, op::DataType type);
    template <class T>
    const aclTensor* ConvertToTensor(const T* values, uint64_t size, op::DataType type) {
        return ConvertToTensor(values, cannpkg::GetDataTypeOf<T>(), size, type);
    }
    template <class T>
    const aclTensor* ConvertToTensor(const aclArray<T>* array, op::DataType type) {
        return ConvertToTensor(array->GetData(), array->Size(), type);
    }

    uint64_t GetWorkspaceSize() const { return workspace_size; }
    void AbandonCache(bool = false) {}

    // The steps run sequentially, so they share the workspace.
    std::list<std::function<void(void* workspace)>> steps;
    std::list<std::shared_ptr<void>> objects;
    uint64_t workspace_size = 0;
    bool repeatable = false;
};

class UniqueExecutor {
public:
    UniqueExecutor() = default;
    UniqueExecutor(const UniqueExecutor&) = delete;
    ~UniqueExecutor() { delete executor_; }

    aclOpExecutor* get() const { return executor_; }
    aclOpExecutor* operator->() const { return executor_; }
    void ReleaseTo(aclOpExecutor** owner) {
        if (!owner) return;
        *owner = executor_;
        executor_ = nullptr;
    }

private:
    aclOpExecutor* executor_ = new aclOpExecutor;
};

aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t size, aclOpExecutor* executor,
                                aclrtStream stream);

namespace cannpkg {

// A type-erased input, output or attribute of a call.
struct Argument {
    enum Kind {
        kAbsent,
        kTensor,
        kTensorList,
        kScalar,
        kScalarList,
        kInts,
        kFloats,
        kBools,
        kText,
        kNumber
    };

    Argument(Kind kind, const void* pointer) : kind(pointer ? kind : kAbsent), pointer(pointer) {}
    Argument(std::nullptr_t) : Argument(kAbsent, nullptr) {}
    Argument(const aclTensor* tensor) : Argument(kTensor, tensor) {}
    Argument(const aclTensorList* list) : Argument(kTensorList, list) {}
    Argument(const aclScalar* scalar) : Argument(kScalar, scalar) {}
    Argument(const aclScalarList* list) : Argument(kScalarList, list) {}
    Argument(const aclIntArray* array) : Argument(kInts, array) {}
    Argument(const aclFloatArray* array) : Argument(kFloats, array) {}
    Argument(const aclBoolArray* array) : Argument(kBools, array) {}
    Argument(const char* text) : Argument(kText, text) {}
    Argument(const std::string& text) : Argument(text.c_str()) {}
    template <class T, std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>, int> = 0>
    Argument(T value) : kind(kNumber), number(static_cast<long double>(value)) {}

    template <class T>
    const T& As() const {
        return *static_cast<const T*>(pointer);
    }

    Kind kind;
    const void* pointer = nullptr;
    long double number = 0;
};

struct ArgumentGroup {
    enum Role { kInputs, kOutputs, kAttributes, kIgnored };

    ArgumentGroup(Role role, std::initializer_list<Argument> list) : role(role) { values = list; }
    ArgumentGroup(op::CoreType) : role(kIgnored) {}

    Role role;
    std::initializer_list<Argument> values;
};

using Arguments = std::initializer_list<ArgumentGroup>;

// Appends the kernel launch of operator `type` to `executor`.
aclnnStatus AddKernel(aclOpExecutor* executor, const char* type, Arguments arguments);
aclnnStatus InferOutputShapes(const char* type, Arguments arguments);
// Logs that AI CPU kernels are unsupported, and returns an error status.
aclnnStatus RefuseAiCpu(const char* type);
// Implements the first phase (GetWorkspaceSize) of a generated aclnn function.
aclnnStatus Prepare(const char* type, Arguments arguments, uint64_t* workspace_size,
                    aclOpExecutor** executor);

}  // namespace cannpkg

namespace op::internal {

struct AicpuTaskSpace {
    AicpuTaskSpace(const char*, ge::UnknowShapeOpType = ge::DEPEND_IN_SHAPE, bool = false) {}
};

}  // namespace op::internal

#define CREATE_EXECUTOR() ::UniqueExecutor()
#define OP_TYPE_REGISTER(type) \
    inline const char* type##OpTypeId() { return #type; }

#define CANNPKG_GROUP(role, ...)                        \
    ::cannpkg::ArgumentGroup {                          \
        ::cannpkg::ArgumentGroup::role, { __VA_ARGS__ } \
    }
#define OP_INPUT(...) CANNPKG_GROUP(kInputs, __VA_ARGS__)
#define OP_OUTPUT(...) CANNPKG_GROUP(kOutputs, __VA_ARGS__)
#define OP_ATTR(...) CANNPKG_GROUP(kAttributes, __VA_ARGS__)
#define OP_EMPTY_ARG CANNPKG_GROUP(kIgnored, )
#define OP_ATTR_NAMES(...) OP_EMPTY_ARG
#define OP_MODE(...) OP_EMPTY_ARG
#define OP_OPTION(...) OP_EMPTY_ARG

#define ADD_TO_LAUNCHER_LIST_AICORE(type, ...) \
    ::cannpkg::AddKernel(executor, type##OpTypeId(), {__VA_ARGS__})
#define ADD_TO_LAUNCHER_LIST_AICPU(type, ...) ::cannpkg::RefuseAiCpu(type##OpTypeId())
#define INFER_SHAPE(type, ...) ::cannpkg::InferOutputShapes(type##OpTypeId(), {__VA_ARGS__})

// Profiling and dump hooks, which are no-ops.
#define L0_DFX(...)
#define L2_DFX_PHASE_1(...)
#define L2_DFX_PHASE_2(...)
