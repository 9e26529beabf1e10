// y = the square root of x, element by element.
#include "../../_common/elementwise.h"
#include "sqrt_tiling.h"

namespace optiling {

static ge::graphStatus ComputeSqrtTiling(gert::TilingContext* context) {
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    if (context->GetOutputShape(0)->GetStorageShape() != shape) {
        return ge::GRAPH_FAILED;
    }
    const int64_t bufferCount = 4;  // Two each for x and y.
    const int64_t tileLength = cann_bench::ChooseTileLength(context, bufferCount);

    SqrtTilingData tiling;
    tiling.set_length(shape.GetShapeSize());
    tiling.set_tileLength(tileLength);
    gert::TilingData* raw = context->GetRawTilingData();
    tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    raw->SetDataSize(tiling.GetDataSize());
    return cann_bench::ConfigureLaunch(context,
                                       cann_bench::CeilDivide(shape.GetShapeSize(), tileLength));
}

}  // namespace optiling

namespace ops {

class Sqrt : public OpDef {
public:
    explicit Sqrt(const char* name) : OpDef(name) {
        this->Input("x")
            .ParamType(REQUIRED)
            .DataType({ge::DT_FLOAT, ge::DT_FLOAT16})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND})
            .AutoContiguous();
        this->Output("y")
            .ParamType(REQUIRED)
            .DataType({ge::DT_FLOAT, ge::DT_FLOAT16})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND});

        this->SetInferShape(cann_bench::InferSameShape);
        this->SetInferDataType(cann_bench::InferSameDataType);
        this->AICore().SetTiling(optiling::ComputeSqrtTiling);
        this->AICore().AddConfig("ascend910b");
        this->AICore().AddConfig("ascend910_93");
        this->AICore().AddConfig("ascend950");
    }
};

OP_ADD(Sqrt);

}  // namespace ops
