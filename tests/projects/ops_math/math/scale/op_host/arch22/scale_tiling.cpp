#include "math/scale/op_kernel/scale_work.h"
#include "op_host/factors.h"
#include "register/op_impl_registry.h"

static ge::graphStatus ComputeTiling(gert::TilingContext* context) {
    context->GetTilingData<ScaleTilingData>()->length =
        context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    context->GetTilingData<ScaleTilingData>()->factor = ARCH22_FACTOR;
    return context->SetBlockDim(1);
}

IMPL_OP_OPTILING(Scale).Tiling(ComputeTiling);
