#include "aclnn_rearrange.h"

#include "aclnn_kernels/cast.h"
#include "aclnn_kernels/common/op_error_check.h"
#include "aclnn_kernels/contiguous.h"
#include "aclnn_kernels/slice.h"
#include "aclnn_kernels/transpose.h"
#include "opdev/make_op_executor.h"

namespace l0op {

const aclTensor* BroadcastTo(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor);
const aclTensor* UnsqueezeNd(const aclTensor* x, int64_t axis, aclOpExecutor* executor);

OP_TYPE_REGISTER(Rearrange);

static aclnnStatus AddRearrangeSteps(const aclTensor* x, double factor, const aclTensor* out,
                                     aclOpExecutor* executor) {
    auto create_array = [&](op::FVector<int64_t> values) {
        return executor->AllocIntArray(values.data(), values.size());
    };
    x = Transpose(Contiguous(x, executor), create_array({1, 0}), executor);
    x = Cast(Slice(x, create_array({1, 0}), create_array({-1, -1}), executor), ge::DT_FLOAT,
             executor);

    aclTensor* y = executor->AllocTensor(ge::DT_FLOAT, ge::FORMAT_ND, ge::FORMAT_ND);
    CHECK_RET_CODE(INFER_SHAPE(Rearrange, OP_INPUT(x), OP_OUTPUT(y), OP_ATTR(factor)), "no shape");
    CHECK_RET_CODE(
        ADD_TO_LAUNCHER_LIST_AICORE(Rearrange, OP_INPUT(x), OP_OUTPUT(y), OP_ATTR(factor)),
        "no kernel");

    auto broadcast = BroadcastTo(UnsqueezeNd(y, int64_t{0}, executor),
                                 create_array(op::ToShapeVector(out->GetViewShape())), executor);
    CHECK_RET(ViewCopy(Cast(broadcast, out->GetDataType(), executor), out, executor),
              ACLNN_ERR_INNER_NULLPTR);
    return ACLNN_SUCCESS;
}

}  // namespace l0op

aclnnStatus aclnnRearrangeGetWorkspaceSize(const aclTensor* x, const aclScalar* factor,
                                           aclTensor* out, uint64_t* size,
                                           aclOpExecutor** executor) {
    OP_CHECK_NULL(x, return ACLNN_ERR_PARAM_NULLPTR);
    OP_CHECK_WRONG_DIMENSION(x, 2, return ACLNN_ERR_PARAM_INVALID);
    auto unique_executor = CREATE_EXECUTOR();
    if (aclnnStatus status =
            l0op::AddRearrangeSteps(x, factor->ToDouble(), out, unique_executor.get())) {
        return status;
    }
    *size = unique_executor->GetWorkspaceSize();
    unique_executor.ReleaseTo(executor);
    return ACLNN_SUCCESS;
}

aclnnStatus aclnnRearrange(void* workspace, uint64_t size, aclOpExecutor* executor,
                           aclrtStream stream) {
    return CommonOpExecutorRun(workspace, size, executor, stream);
}

aclDataType PromoteTypes(aclDataType a, aclDataType b) {
    return op::ToAclDataType(op::PromoteType(op::ToOpDataType(a), op::ToOpDataType(b)));
}
