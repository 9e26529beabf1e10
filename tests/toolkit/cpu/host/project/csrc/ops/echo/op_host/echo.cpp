// Echo outputs, as floats, the inputs and attributes that its tiling function receives.
#include "log/log.h"
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

constexpr int kMaxValueCount = 32;

BEGIN_TILING_DATA_DEF(EchoValues)
TILING_DATA_FIELD_DEF(uint8_t, count);
TILING_DATA_FIELD_DEF_ARR(float, kMaxValueCount, values);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(EchoValuesOp, EchoValues)

BEGIN_TILING_DATA_DEF(EchoTiling)
TILING_DATA_FIELD_DEF(uint16_t, marker);
TILING_DATA_FIELD_DEF_STRUCT(EchoValues, received);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Echo, EchoTiling)

template <class T>
static void AppendList(std::vector<float>& received, const gert::ContinuousVector* list) {
    const T* values = static_cast<const T*>(list->GetData());
    received.insert(received.end(), values, values + list->GetSize());
}

static ge::graphStatus ComputeTiling(gert::TilingContext* context) {
    const gert::RuntimeAttrs* attrs = context->GetAttrs();
    OP_CHECK_IF(*attrs->GetInt(0) < 0, OP_LOGE(context, "size is %ld", *attrs->GetInt(0)),
                return ge::GRAPH_FAILED);
    OP_LOGD(context, "a debug line");

    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const gert::StorageShape* extra = context->GetOptionalInputShape(1);
    const gert::Tensor* axes = context->GetRequiredInputTensor(3);
    std::vector<float> received = {
        float(platform.GetCoreNumAiv()),
        float(extra ? extra->GetStorageShape().GetShapeSize() : -1),
        float(axes->GetData<int64_t>()[axes->GetShapeSize() - 1]),
        float(*attrs->GetInt(0)),
        *attrs->GetFloat(1),
        float(*attrs->GetBool(2)),
        float(strlen(attrs->GetStr(3))),
    };
    AppendList<int64_t>(received, attrs->GetListInt(4));
    AppendList<float>(received, attrs->GetListFloat(5));
    AppendList<bool>(received, attrs->GetAttrPointer<gert::ContinuousVector>(6));
    received.push_back(*attrs->GetInt(7));

    EchoTiling tiling;
    tiling.set_marker(1000);
    tiling.received.set_count(received.size());
    received.resize(kMaxValueCount);
    tiling.received.set_values(received.data());
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(),
                        context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    return context->SetBlockDim(1);
}

}  // namespace optiling

namespace ops {

struct Echo : OpDef {
    explicit Echo(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_FLOAT});
        Input("extra_data").ParamType(OPTIONAL).DataType({ge::DT_INT32});
        Input("alpha").Scalar().To("x");
        Input("axes").ValueDepend(REQUIRED).DataType({ge::DT_INT64});
        Output("y").Follow("x");
        Attr("size").Int();
        Attr("real").AttrType(OPTIONAL).Float(1e-5);
        Attr("flag").AttrType(OPTIONAL).Bool(true);
        Attr("pad_mode").AttrType(OPTIONAL).String("reflect");
        Attr("sizes").AttrType(OPTIONAL).ListInt({7, -8});
        Attr("reals").AttrType(OPTIONAL).ListFloat({0.25});
        Attr("flags").AttrType(OPTIONAL).ListBool({true, false});
        Attr("later").AttrType(OPTIONAL).Int(42).Version(2);
        AICore().SetTiling(optiling::ComputeTiling).AddConfig("ascend910b").AddConfig("ascend310p");
    }
};
OP_ADD(Echo);

}  // namespace ops
