// Total sums a list of tensors, one per block, and adds their number to an initial count of 100.
#include "register/op_def_registry.h"

namespace ops {

struct Total : OpDef {
    explicit Total(const char* name) : OpDef(name) {
        Input("parts").ParamType(DYNAMIC).DataTypeList({ge::DT_FLOAT, ge::DT_INT32});
        Output("sum").Follow("parts").InitValue(0);
        Output("count").DataType({ge::DT_INT64}).InitValue(ScalarVar(ScalarType::INT64, 100));

        OpAICoreConfig float_only_config;
        float_only_config.Input("parts").ParamType(DYNAMIC).DataType({ge::DT_FLOAT});
        float_only_config.DynamicShapeSupportFlag(true).ExtendCfgInfo("coreType.value",
                                                                      "VectorCore");
        AICore().AddConfig("ascend910b").AddConfig("ascend310p", float_only_config);
    }
};
OP_ADD(Total);

}  // namespace ops
