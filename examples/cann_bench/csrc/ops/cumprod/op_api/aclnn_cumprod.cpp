// A hand-written API: two entry points over one operator.
#include "aclnn_cumprod.h"

#include <algorithm>

#include "aclnn_kernels/cast.h"
#include "aclnn_kernels/common/op_error_check.h"
#include "aclnn_kernels/contiguous.h"
#include "opdev/data_type_utils.h"
#include "opdev/make_op_executor.h"
#include "opdev/op_dfx.h"
#include "opdev/op_log.h"

using namespace op;

namespace l0op {

OP_TYPE_REGISTER(Cumprod);

static aclnnStatus Cumprod(const aclTensor* x, int64_t dim, const aclTensor* y,
                           aclOpExecutor* executor) {
    L0_DFX(Cumprod, x, dim, y);
    return ADD_TO_LAUNCHER_LIST_AICORE(Cumprod, OP_INPUT(x), OP_OUTPUT(y), OP_ATTR(dim));
}

}  // namespace l0op

namespace {

const std::initializer_list<DataType> TENSOR_TYPES = {DataType::DT_INT64, DataType::DT_INT32,
                                                      DataType::DT_FLOAT};
const std::initializer_list<DataType> DIM_TYPES = {DataType::DT_INT64, DataType::DT_INT32};

aclnnStatus CheckArguments(const aclTensor* input, const aclScalar* dim, aclDataType dtype,
                           const aclTensor* out) {
    OP_CHECK_NULL(input, return ACLNN_ERR_PARAM_NULLPTR);
    OP_CHECK_NULL(dim, return ACLNN_ERR_PARAM_NULLPTR);
    OP_CHECK_NULL(out, return ACLNN_ERR_PARAM_NULLPTR);
    OP_CHECK_DTYPE_NOT_SUPPORT(input, TENSOR_TYPES, return ACLNN_ERR_PARAM_INVALID);
    OP_CHECK_DTYPE_NOT_SUPPORT(dim, DIM_TYPES, return ACLNN_ERR_PARAM_INVALID);
    OP_CHECK_DTYPE_NOT_SUPPORT(out, TENSOR_TYPES, return ACLNN_ERR_PARAM_INVALID);
    OP_CHECK_SHAPE_NOT_EQUAL(input, out, return ACLNN_ERR_PARAM_INVALID);
    if (dtype != ACL_DT_UNDEFINED) {
        OP_CHECK_DTYPE_NOT_MATCH(out, ToOpDataType(dtype), return ACLNN_ERR_PARAM_INVALID);
    }
    const int64_t axisCount = std::max<int64_t>(input->GetViewShape().GetDimNum(), 1);
    if (dim->ToInt64() < -axisCount || dim->ToInt64() >= axisCount) {
        OP_LOGE(ACLNN_ERR_PARAM_INVALID, "dim is %ld, and must be from %ld to %ld.", dim->ToInt64(),
                -axisCount, axisCount - 1);
        return ACLNN_ERR_PARAM_INVALID;
    }
    return ACLNN_SUCCESS;
}

aclnnStatus AddSteps(const aclTensor* input, int64_t dim, const aclTensor* out,
                     aclOpExecutor* executor) {
    const aclTensor* x = l0op::Contiguous(input, executor);
    CHECK_RET(x != nullptr, ACLNN_ERR_INNER_NULLPTR);
    x = l0op::Cast(x, out->GetDataType(), executor);
    CHECK_RET(x != nullptr, ACLNN_ERR_INNER_NULLPTR);
    const aclTensor* y = executor->AllocTensor(x->GetViewShape(), x->GetDataType());
    CHECK_RET(y != nullptr, ACLNN_ERR_INNER_NULLPTR);
    const aclnnStatus status = l0op::Cumprod(x, dim, y, executor);
    CHECK_RET(status == ACLNN_SUCCESS, status);
    CHECK_RET(l0op::ViewCopy(y, out, executor) != nullptr, ACLNN_ERR_INNER_NULLPTR);
    return ACLNN_SUCCESS;
}

aclnnStatus CreateCumprodExecutor(const aclTensor* input, const aclScalar* dim, aclDataType dtype,
                                  const aclTensor* out, uint64_t* workspaceSize,
                                  aclOpExecutor** executor) {
    CHECK_RET(workspaceSize != nullptr && executor != nullptr, ACLNN_ERR_PARAM_NULLPTR);
    aclnnStatus status = CheckArguments(input, dim, dtype, out);
    CHECK_RET(status == ACLNN_SUCCESS, status);

    auto uniqueExecutor = CREATE_EXECUTOR();
    CHECK_RET(uniqueExecutor.get() != nullptr, ACLNN_ERR_INNER_CREATE_EXECUTOR);
    if (!input->IsEmpty()) {
        status = AddSteps(input, dim->ToInt64(), out, uniqueExecutor.get());
        CHECK_RET(status == ACLNN_SUCCESS, status);
    }
    *workspaceSize = uniqueExecutor->GetWorkspaceSize();
    uniqueExecutor.ReleaseTo(executor);
    return ACLNN_SUCCESS;
}

}  // namespace

aclnnStatus aclnnCumprodGetWorkspaceSize(const aclTensor* input, const aclScalar* dim,
                                         aclDataType dtype, aclTensor* out, uint64_t* workspaceSize,
                                         aclOpExecutor** executor) {
    L2_DFX_PHASE_1(aclnnCumprod, DFX_IN(input, dim, dtype), DFX_OUT(out));
    return CreateCumprodExecutor(input, dim, dtype, out, workspaceSize, executor);
}

aclnnStatus aclnnCumprod(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                         aclrtStream stream) {
    L2_DFX_PHASE_2(aclnnCumprod);
    return CommonOpExecutorRun(workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnInplaceCumprodGetWorkspaceSize(aclTensor* input, const aclScalar* dim,
                                                uint64_t* workspaceSize, aclOpExecutor** executor) {
    L2_DFX_PHASE_1(aclnnInplaceCumprod, DFX_IN(input, dim), DFX_OUT(input));
    return CreateCumprodExecutor(input, dim, ACL_DT_UNDEFINED, input, workspaceSize, executor);
}

aclnnStatus aclnnInplaceCumprod(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                aclrtStream stream) {
    L2_DFX_PHASE_2(aclnnInplaceCumprod);
    return CommonOpExecutorRun(workspace, workspaceSize, executor, stream);
}
