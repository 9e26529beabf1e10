// y = the cumulative product of x along the dimension `dim`.
#include "../../_common/elementwise.h"
#include "../op_kernel/cumprod_tiling_data.h"

namespace optiling {

static ge::graphStatus ComputeCumprodTiling(gert::TilingContext* context) {
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    const int64_t rank = static_cast<int64_t>(shape.GetDimNum());
    const int64_t axisCount =
        std::max<int64_t>(rank, 1);  // A scalar is treated as a vector of length 1.
    const int64_t requestedDim = *context->GetAttrs()->GetAttrPointer<int64_t>(0);
    if (requestedDim < -axisCount || requestedDim >= axisCount) {
        return ge::GRAPH_FAILED;
    }
    const int64_t dim = requestedDim < 0 ? requestedDim + axisCount : requestedDim;

    const int64_t bufferCount = 2;  // One for the tile, and one for the accumulated products.
    CumprodTilingData* tiling = context->GetTilingData<CumprodTilingData>();
    *tiling = {1, 1, 1, cann_bench::ChooseTileLength(context, bufferCount)};
    for (int64_t i = 0; i < rank; ++i) {
        if (i < dim) {
            tiling->matrixCount *= shape.GetDim(i);
        } else if (i == dim) {
            tiling->rowCount = shape.GetDim(i);
        } else {
            tiling->columnCount *= shape.GetDim(i);
        }
    }
    const int64_t stripCount = cann_bench::CeilDivide(tiling->columnCount, tiling->tileLength);
    return cann_bench::ConfigureLaunch(context, tiling->matrixCount * stripCount);
}

}  // namespace optiling

namespace ops {

class Cumprod : public OpDef {
public:
    explicit Cumprod(const char* name) : OpDef(name) {
        this->Input("x")
            .ParamType(REQUIRED)
            .DataType({ge::DT_INT64, ge::DT_INT32, ge::DT_FLOAT})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND, ge::FORMAT_ND});
        this->Output("y")
            .ParamType(REQUIRED)
            .DataType({ge::DT_INT64, ge::DT_INT32, ge::DT_FLOAT})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND, ge::FORMAT_ND});
        this->Attr("dim").AttrType(REQUIRED).Int();

        this->SetInferShape(cann_bench::InferSameShape);
        this->SetInferDataType(cann_bench::InferSameDataType);
        this->AICore().SetTiling(optiling::ComputeCumprodTiling);
        this->AICore().AddConfig("ascend910b");
        this->AICore().AddConfig("ascend910_93");
        this->AICore().AddConfig("ascend950");
    }
};

OP_ADD(Cumprod);

}  // namespace ops
