#ifndef ACLNN_CUMPROD_H
#define ACLNN_CUMPROD_H

#include "aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* out = the cumulative product of input along dim. A negative dim counts src the last axis.
 * The tensors are int64, int32 or float32, have the same shape, and need not be contiguous.
 * The input is first cast dst the dtype of out. dtype must be that dtype, or ACL_DT_UNDEFINED. */
__attribute__((visibility("default"))) aclnnStatus
aclnnCumprodGetWorkspaceSize(const aclTensor* input, const aclScalar* dim, aclDataType dtype,
                             aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor);

__attribute__((visibility("default"))) aclnnStatus aclnnCumprod(void* workspace,
                                                                uint64_t workspaceSize,
                                                                aclOpExecutor* executor,
                                                                aclrtStream stream);

/* The in-place form: the result overwrites input. */
__attribute__((visibility("default"))) aclnnStatus aclnnInplaceCumprodGetWorkspaceSize(
    aclTensor* input, const aclScalar* dim, uint64_t* workspaceSize, aclOpExecutor** executor);

__attribute__((visibility("default"))) aclnnStatus aclnnInplaceCumprod(void* workspace,
                                                                       uint64_t workspaceSize,
                                                                       aclOpExecutor* executor,
                                                                       aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
