#include "aclnn_bump.h"

#include "aclnnInner_bump.h"

aclnnStatus aclnnBumpGetWorkspaceSize(aclTensor* x, uint64_t* size, aclOpExecutor** executor) {
    return aclnnInnerBumpGetWorkspaceSize(x, size, executor);
}

aclnnStatus aclnnBump(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream) {
    return aclnnInnerBump(workspace, size, executor, stream);
}
