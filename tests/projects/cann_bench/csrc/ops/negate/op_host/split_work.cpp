// The file name does not mention tiling, so discovery must classify this source by its content.
#include "negate_work.h"
#include "register/op_impl_registry.h"

static ge::graphStatus ComputeTiling(gert::TilingContext* context) {
    context->GetTilingData<NegateTilingData>()->length =
        context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    return context->SetBlockDim(1);
}

IMPL_OP_OPTILING(Negate).Tiling(ComputeTiling);
