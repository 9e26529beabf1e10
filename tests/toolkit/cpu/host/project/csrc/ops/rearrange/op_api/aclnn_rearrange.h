#pragma once

#include "aclnn/aclnn_base.h"
#include "aclnnop/aclnn_util.h"

extern "C" {
// out = broadcast(x.T[1:] * factor * 10), in out's dtype.
ACLNN_API aclnnStatus aclnnRearrangeGetWorkspaceSize(const aclTensor* x, const aclScalar* factor,
                                                     aclTensor* out, uint64_t* size,
                                                     aclOpExecutor** executor);
ACLNN_API aclnnStatus aclnnRearrange(void* workspace, uint64_t size, aclOpExecutor* executor,
                                     aclrtStream stream);
// For the tests of opdev's type rules.
ACLNN_API aclDataType PromoteTypes(aclDataType a, aclDataType b);
}
