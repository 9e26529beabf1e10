// z = formula(x, y), for matrices whose rows are a multiple of 64 elements.
#include "../op_kernel/rows_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

static ge::graphStatus ComputeTiling(gert::TilingContext* context) {
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    *context->GetTilingData<RowsTiling>() = {RowFormula(*context->GetAttrs()->GetInt(0)),
                                             int32_t(shape[0]), int32_t(shape[1])};
    const int64_t tileCount = (shape.GetShapeSize() + kTileLength - 1) / kTileLength;
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize();
    return context->SetBlockDim(std::min<int64_t>(platform.GetCoreNumAiv(), tileCount));
}

namespace ops {

struct Rows : OpDef {
    explicit Rows(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).FormatList({ge::FORMAT_ND});
        Input("y").Follow("x");
        Output("z").Follow("x");
        Attr("formula").Int();
        AICore().SetTiling(ComputeTiling).AddConfig("ascend910b");
    }
};
OP_ADD(Rows);

}  // namespace ops
