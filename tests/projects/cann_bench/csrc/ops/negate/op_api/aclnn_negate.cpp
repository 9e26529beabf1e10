#include "aclnn_negate.h"

#include "aclnnInner_negate.h"

aclnnStatus aclnnNegateGetWorkspaceSize(const aclTensor* x, const aclTensor* y, uint64_t* size,
                                        aclOpExecutor** executor) {
    return aclnnInnerNegateGetWorkspaceSize(x, y, size, executor);
}

aclnnStatus aclnnNegate(void* workspace, uint64_t size, aclOpExecutor* executor,
                        aclrtStream stream) {
    return aclnnInnerNegate(workspace, size, executor, stream);
}
