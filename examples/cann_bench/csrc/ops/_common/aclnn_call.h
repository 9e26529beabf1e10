// Calls this package's aclnn functions with torch tensors.
#pragma once

#include <dlfcn.h>

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>

#include <memory>

#include "acl/acl.h"
#include "aclnn/aclnn_base.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"

// ACLNN_CALL(aclnnAdd, deviceTensor, arguments...) runs both phases on the device of
// `deviceTensor`.
#define ACLNN_CALL(name, deviceTensor, ...)                                                   \
    cann_bench::CallAclnn(                                                                    \
        #name,                                                                                \
        cann_bench::FindFunction<decltype(name##GetWorkspaceSize)>(#name "GetWorkspaceSize"), \
        cann_bench::FindFunction<decltype(name)>(#name), deviceTensor, __VA_ARGS__)

namespace cann_bench {

// CANN and other packages export the same names, so look `name` up in this package's library.
template <typename Function>
Function* FindFunction(const char* name) {
    static void* const library = dlopen(CANNPKG_OPAPI, RTLD_NOW);
    void* const function = library == nullptr ? nullptr : dlsym(library, name);
    TORCH_CHECK(function != nullptr, "cannot find ", name, " in ", CANNPKG_OPAPI);
    return reinterpret_cast<Function*>(function);
}

inline aclDataType GetAclDataType(const at::Tensor& tensor) {
    switch (tensor.scalar_type()) {
        case at::kFloat: return ACL_FLOAT;
        case at::kHalf: return ACL_FLOAT16;
        case at::kBFloat16: return ACL_BF16;
        case at::kInt: return ACL_INT32;
        case at::kLong: return ACL_INT64;
        default: TORCH_CHECK_TYPE(false, "unsupported dtype ", tensor.scalar_type());
    }
}

// Returns an aclTensor view of a contiguous `tensor`, which must outlive the view.
inline auto CreateAclTensor(const at::Tensor& tensor) {
    const int64_t* sizes = tensor.sizes().data();
    aclTensor* handle =
        aclCreateTensor(sizes, tensor.dim(), GetAclDataType(tensor), tensor.strides().data(), 0,
                        ACL_FORMAT_ND, sizes, tensor.dim(), tensor.data_ptr());
    return std::unique_ptr<aclTensor, decltype(&aclDestroyTensor)>(handle, aclDestroyTensor);
}

inline at::Tensor AllocateOutputLike(const at::Tensor& tensor) {
    return at::empty_symint(tensor.sym_sizes(), tensor.options());
}

inline void CheckStatus(const char* name, aclnnStatus status) {
    if (status != 0) {
        const char* reason = aclGetRecentErrMsg();
        TORCH_CHECK(false, name, " failed with status ", status, ": ",
                    reason == nullptr ? "" : reason);
    }
}

template <typename FirstPhase, typename SecondPhase, typename... Arguments>
void CallAclnn(const char* name, FirstPhase* firstPhase, SecondPhase* secondPhase,
               const at::Tensor& deviceTensor, Arguments... arguments) {
    const c10::DeviceGuard guard(deviceTensor.device());
    uint64_t workspaceSize = 0;
    aclOpExecutor* executor = nullptr;
    CheckStatus(name, firstPhase(arguments..., &workspaceSize, &executor));
    const at::Tensor workspace =
        at::empty({static_cast<int64_t>(workspaceSize)}, deviceTensor.options().dtype(at::kByte));
    // stream() first flushes torch_npu's task queue, so the inputs are computed before this launch.
    CheckStatus(name, secondPhase(workspace.data_ptr(), workspaceSize, executor,
                                  c10_npu::getCurrentNPUStream().stream()));
}

}  // namespace cann_bench
