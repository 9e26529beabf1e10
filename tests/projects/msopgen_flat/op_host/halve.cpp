#include "halve_tiling.h"
#include "register/op_def_registry.h"

static ge::graphStatus ComputeTiling(gert::TilingContext* context) {
    context->GetTilingData<HalveTilingData>()->length =
        context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    return context->SetBlockDim(1);
}

namespace ops {
struct Halve : OpDef {
    explicit Halve(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        AICore().SetTiling(ComputeTiling).AddConfig("ascend910b");
    }
};
OP_ADD(Halve);
}  // namespace ops
