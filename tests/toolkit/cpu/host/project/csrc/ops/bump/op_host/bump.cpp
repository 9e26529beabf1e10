// Bump adds STEP to a tensor in place, one element for each block.
#include "register/op_def_registry.h"

namespace ops {

struct Bump : OpDef {
    explicit Bump(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_FLOAT}).AutoContiguous();
        Output("x").DataType({ge::DT_FLOAT});
        AICore().AddConfig("ascend910b").SetTiling([](gert::TilingContext* context) {
            return context->SetBlockDim(context->GetInputTensor(0)->GetShapeSize());
        });
    }
};
OP_ADD(Bump);

}  // namespace ops
