#include "../../op_kernel/square/square_tiling.h"
#include "register/op_def_registry.h"

static ge::graphStatus ComputeTiling(gert::TilingContext* context) {
    context->GetTilingData<SquareTilingData>()->length =
        context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    return context->SetBlockDim(1);
}

namespace ops {
struct Square : OpDef {
    explicit Square(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        AICore().SetTiling(ComputeTiling).AddConfig("ascend910b");
    }
};
OP_ADD(Square);
}  // namespace ops
