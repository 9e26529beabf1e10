#include "../op_kernel/total_tiling.h"
#include "op_common/log/log.h"
#include "op_common/op_host/util/math_util.h"
#include "op_common/op_host/util/platform_util.h"
#include "register/op_impl_registry.h"

static ge::graphStatus ComputeTiling(gert::TilingContext* context) {
    TotalTiling* tiling = context->GetTilingData<TotalTiling>();
    OP_CHECK_NULL_WITH_CONTEXT(context, tiling);
    tiling->length = context->GetDynamicInputShape(0, 0)->GetStorageShape().GetShapeSize();
    size_t scratch_size =
        Ops::Base::CeilAlign<size_t>(4 * tiling->length, Ops::Base::GetUbBlockSize(context));
    context->GetWorkspaceSizes(1)[0] = Ops::Base::GetWorkspaceSize(context) + scratch_size;
    return context->SetBlockDim(context->GetIrInputInstanceInfo(0)->GetInstanceNum());
}

static ge::graphStatus InferOutputShapes(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetDynamicInputShape(0, 0);
    context->GetOutputShape(1)->AppendDim(1);
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(Total).Tiling(ComputeTiling);
IMPL_OP_INFERSHAPE(Total).InferShape(InferOutputShapes);
