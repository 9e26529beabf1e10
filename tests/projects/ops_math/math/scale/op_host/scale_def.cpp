#include "register/op_def_registry.h"

namespace ops {
struct Scale : OpDef {
    explicit Scale(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        AICore().AddConfig("ascend910b").AddConfig("ascend950");
    }
};
OP_ADD(Scale);
}  // namespace ops
