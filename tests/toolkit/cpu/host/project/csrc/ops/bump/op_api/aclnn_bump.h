#pragma once

#include "aclnn/aclnn_base.h"
#include "aclnn_util.h"

extern "C" {
ACLNN_API aclnnStatus aclnnBumpGetWorkspaceSize(aclTensor* x, uint64_t* size,
                                                aclOpExecutor** executor);
ACLNN_API aclnnStatus aclnnBump(void* workspace, uint64_t size, aclOpExecutor* executor,
                                aclrtStream stream);
}
