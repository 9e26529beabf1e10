// y = x1 + x2, for tensors of one shape.
#include <vector>

#include "../../_common/elementwise.h"
#include "../op_kernel/add_tiling_data.h"

namespace optiling {

static ge::graphStatus ComputeAddTiling(gert::TilingContext* context) {
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    if (context->GetInputShape(1)->GetStorageShape() != shape ||
        context->GetOutputShape(0)->GetStorageShape() != shape) {
        return ge::GRAPH_FAILED;
    }
    // Two tiles each for x1, x2 and y. bfloat16 adds two float tiles, each twice as large.
    const int64_t bufferCount = context->GetInputDesc(0)->GetDataType() == ge::DT_BF16 ? 10 : 6;
    AddTilingData* tiling = context->GetTilingData<AddTilingData>();
    tiling->length = shape.GetShapeSize();
    tiling->tileLength = cann_bench::ChooseTileLength(context, bufferCount);
    return cann_bench::ConfigureLaunch(context,
                                       cann_bench::CeilDivide(tiling->length, tiling->tileLength));
}

}  // namespace optiling

namespace ops {

class Add : public OpDef {
public:
    explicit Add(const char* name) : OpDef(name) {
        const std::vector<ge::DataType> dataTypes{ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16,
                                                  ge::DT_INT32};
        const std::vector<ge::Format> formats(dataTypes.size(), ge::FORMAT_ND);
        this->Input("x1").ParamType(REQUIRED).DataType(dataTypes).Format(formats).AutoContiguous();
        this->Input("x2").ParamType(REQUIRED).DataType(dataTypes).Format(formats).AutoContiguous();
        this->Output("y").ParamType(REQUIRED).DataType(dataTypes).Format(formats);

        this->SetInferShape(cann_bench::InferSameShape);
        this->SetInferDataType(cann_bench::InferSameDataType);
        this->AICore().SetTiling(optiling::ComputeAddTiling);
        this->AICore().AddConfig("ascend910b");
        this->AICore().AddConfig("ascend910_93");
        this->AICore().AddConfig("ascend950");
    }
};

OP_ADD(Add);

}  // namespace ops
