// OP_ADD and IMPL_OP registration, and loading the registry of a host library.
#include <cannpkg/registry.h>
#include <dlfcn.h>

#include "nnopbase/registration.h"
#include "runtime.h"

const cannpkg::Registry& cannpkg::Registry::LoadFromLibrary(const std::string& library) {
    static const Registry empty;
    void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle) throw StatusError{ACLNN_ERR_INNER_OP_FILE_INVALID, dlerror()};
    auto get_registry =
        reinterpret_cast<decltype(&cannpkg_registry)>(dlsym(handle, "cannpkg_registry"));
    return get_registry && get_registry() ? *get_registry() : empty;
}

namespace gert {

using Self = OpImplRegisterV2;

Self::OpImplRegisterV2(cannpkg::Registry*& registry, const char* type) {
    if (!registry) registry = new cannpkg::Registry;
    entry_ = &registry->operators[type];
}

Self& Self::Define(const ops::OpDef& op) {
    // The order of static initialization is unspecified, so IMPL_OP may have run before OP_ADD.
    ops::OpDef::Definition previous = entry_->definition;
    entry_->definition = op.GetDefinition();
    entry_->defined = true;
    return InferShape(previous.infer_shape)
        .InferDataType(previous.infer_data_type)
        .Tiling(previous.ai_core.tiling);
}

Self& Self::InferShape(cannpkg::InferShapeFunction function) {
    if (function) entry_->definition.infer_shape = function;
    return *this;
}

Self& Self::InferDataType(cannpkg::InferDataTypeFunction function) {
    if (function) entry_->definition.infer_data_type = function;
    return *this;
}

Self& Self::InferOutDataTypeSameWithFirstInput() {
    return InferDataType([](InferDataTypeContext* context) {
        for (Tensor& output : context->outputs.tensors) output.type = context->GetInputDataType(0);
        return ge::GRAPH_SUCCESS;
    });
}

Self& Self::Tiling(cannpkg::TilingFunction function, size_t) {
    if (function) entry_->definition.ai_core.tiling = function;
    return *this;
}

Self& Self::TilingParse(cannpkg::TilingParseFunction function, void* (*create)(),
                        void (*destroy)(void*)) {
    entry_->parse = function;
    entry_->create_compile_info = create;
    entry_->destroy_compile_info = destroy;
    return *this;
}

}  // namespace gert
