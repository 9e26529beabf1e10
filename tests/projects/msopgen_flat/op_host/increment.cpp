#include "increment_tiling.h"
#include "register/op_def_registry.h"

static ge::graphStatus ComputeTiling(gert::TilingContext* context) {
    optiling::IncrementTilingData tiling_data;
    tiling_data.set_length(context->GetInputShape(0)->GetStorageShape().GetShapeSize());
    tiling_data.SaveToBuffer(context->GetRawTilingData()->GetData(),
                             context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling_data.GetDataSize());
    return context->SetBlockDim(1);
}

namespace ops {
struct Increment : OpDef {
    explicit Increment(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        AICore().SetTiling(ComputeTiling).AddConfig("ascend910b");
    }
};
OP_ADD(Increment);
}  // namespace ops
