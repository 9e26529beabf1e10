// Rearrange multiplies by an attribute, and by a factor that TilingParse sets.
#include "infershape_elewise_util.h"
#include "register/op_def_registry.h"

namespace ops {

struct CompileInfo {
    float factor;
};

static ge::graphStatus ParseCompileInfo(gert::TilingParseContext* context) {
    context->GetCompiledInfo<CompileInfo>()->factor = 10;
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus ComputeTiling(gert::TilingContext* context) {
    context->GetRawTilingData()->Append(context->GetCompileInfo<CompileInfo>()->factor *
                                        *context->GetAttrs()->GetFloat(0));
    return context->SetBlockDim(context->GetOutputShape(0)->GetStorageShape().GetShapeSize());
}

struct Rearrange : OpDef {
    explicit Rearrange(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_FLOAT});
        Output("y").DataType({ge::DT_FLOAT});
        Attr("factor").Float();
        AICore().AddConfig("ascend910b");
    }
};
OP_ADD(Rearrange);
IMPL_OP(Rearrange)
    .InferShape(Ops::Base::InferShape4Elewise)
    .Tiling(ComputeTiling)
    .TilingParse<CompileInfo>(ParseCompileInfo);

}  // namespace ops
