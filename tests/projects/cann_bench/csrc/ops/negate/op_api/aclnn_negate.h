#pragma once
#include "aclnn/acl_meta.h"

extern "C" {
__attribute__((visibility("default"))) aclnnStatus aclnnNegateGetWorkspaceSize(
    const aclTensor* x, const aclTensor* y, uint64_t* size, aclOpExecutor** executor);
__attribute__((visibility("default"))) aclnnStatus aclnnNegate(void* workspace, uint64_t size,
                                                               aclOpExecutor* executor,
                                                               aclrtStream stream);
}
