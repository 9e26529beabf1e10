// Together, these operators cover every kind of parameter that a generated function takes.
#include <cstring>

#include "../op_kernel/count_tiling_data.h"
#include "register/op_def_registry.h"

static CountTilingData* InitializeTiling(gert::TilingContext* context, int32_t extra_count) {
    context->SetBlockDim(1);
    CountTilingData* tiling = context->GetTilingData<CountTilingData>();
    *tiling = {static_cast<int32_t>(context->GetInputShape(0)->GetStorageShape().GetShapeSize()),
               extra_count, 1, 0};
    return tiling;
}

static ge::graphStatus ComputeBlendTiling(gert::TilingContext* context) {
    CountTilingData* tiling =
        InitializeTiling(context, context->GetOptionalInputShape(1) != nullptr);
    const gert::RuntimeAttrs* attrs = context->GetAttrs();
    tiling->scale = *attrs->GetFloat(0) * (std::strcmp(attrs->GetStr(2), "plus") == 0 ? 1 : -1);
    for (size_t i = 0; i < attrs->GetListInt(1)->GetSize(); ++i) {
        tiling->shift += attrs->GetListInt(1)->GetData()[i];
    }
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus ComputeDefaultTiling(gert::TilingContext* context) {
    InitializeTiling(context, context->GetComputeNodeInputNum());
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus InferBlendShapes(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    *context->GetOutputShape(1) = gert::Shape({1});
    return ge::GRAPH_SUCCESS;
}

namespace ops {

static void DeclareTensor(OpParamDef& tensor, ge::DataType type, Option kind = REQUIRED) {
    tensor.ParamType(kind).DataType({type}).Format({ge::FORMAT_ND});
}

// y = sign * scale * x + sum(shifts) + bias, and the number of elements.
struct Blend : OpDef {
    explicit Blend(const char* name) : OpDef(name) {
        DeclareTensor(Input("x"), ge::DT_FLOAT);
        DeclareTensor(Input("bias"), ge::DT_FLOAT, OPTIONAL);
        DeclareTensor(Output("y"), ge::DT_FLOAT);
        DeclareTensor(Output("count"), ge::DT_INT32);
        Attr("lambda").AttrType(OPTIONAL).Float(2.0);
        Attr("shifts").AttrType(REQUIRED).ListInt();
        Attr("sign").AttrType(OPTIONAL).String("plus");
        SetInferShape(InferBlendShapes);
        AICore().SetTiling(ComputeBlendTiling).AddConfig("ascend910_93");
    }
};
OP_ADD(Blend);

// total += each of parts, in place.
struct AddInto : OpDef {
    explicit AddInto(const char* name) : OpDef(name) {
        DeclareTensor(Input("total"), ge::DT_INT32);
        DeclareTensor(Input("parts"), ge::DT_INT32, DYNAMIC);
        DeclareTensor(Output("total"), ge::DT_INT32);
        AICore().SetTiling(ComputeDefaultTiling).AddConfig("ascend910_93");
    }
};
OP_ADD(AddInto);

// A copy, with no shape inference.
struct CopyBits : OpDef {
    explicit CopyBits(const char* name) : OpDef(name) {
        DeclareTensor(Input("x"), ge::DT_BF16);
        DeclareTensor(Output("y"), ge::DT_BF16);
        AICore().SetTiling(ComputeDefaultTiling).AddConfig("ascend910_93");
    }
};
OP_ADD(CopyBits);

}  // namespace ops
