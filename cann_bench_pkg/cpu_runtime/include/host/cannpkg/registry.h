// OP_ADD and IMPL_OP. Each library has its own registry, so two vendors may define the same type.
#pragma once

#include <iostream>

#include "op_def.h"
#include "platform.h"
#include "tiling_data.h"

namespace cannpkg {

struct Registry;
struct Registration;

__attribute__((visibility("hidden"))) inline Registry* library_registry = nullptr;

}  // namespace cannpkg

extern "C" __attribute__((used, visibility("default"))) inline cannpkg::Registry*
cannpkg_registry() {
    return cannpkg::library_registry;
}

namespace gert {

enum class TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
public:
    OpImplRegisterV2(cannpkg::Registry*& registry, const char* type);

    OpImplRegisterV2& Define(const ops::OpDef& op);
    OpImplRegisterV2& InferShape(cannpkg::InferShapeFunction function);
    OpImplRegisterV2& InferDataType(cannpkg::InferDataTypeFunction function);
    OpImplRegisterV2& InferOutDataTypeSameWithFirstInput();
    OpImplRegisterV2& Tiling(cannpkg::TilingFunction function, size_t max_size = 0);
    template <class CompileInfo>
    OpImplRegisterV2& TilingParse(cannpkg::TilingParseFunction function) {
        return TilingParse(
            function, []() -> void* { return new CompileInfo(); },
            [](void* info) { delete static_cast<CompileInfo*>(info); });
    }

    // No-ops for graph mode. In the CPU toolkit, every function can read the data of every input.
    using Indexes = std::initializer_list<int32_t>;
    OpImplRegisterV2& InferShapeRange(cannpkg::InferShapeRangeFunction) { return *this; }
    OpImplRegisterV2& InputsDataDependency(Indexes) { return *this; }
    OpImplRegisterV2& HostInputs(Indexes) { return *this; }
    OpImplRegisterV2& OutputShapeDependOnCompute(Indexes) { return *this; }
    OpImplRegisterV2& TilingInputsDataDependency(Indexes,
                                                 std::initializer_list<TilingPlacement> = {}) {
        return *this;
    }

private:
    OpImplRegisterV2& TilingParse(cannpkg::TilingParseFunction function, void* (*create)(),
                                  void (*destroy)(void*));

    cannpkg::Registration* entry_;
};

}  // namespace gert

#define CANNPKG_REGISTER_AS(type, number)                                          \
    [[maybe_unused]] static ::gert::OpImplRegisterV2 cannpkg_registered_##number = \
        ::gert::OpImplRegisterV2(::cannpkg::library_registry, #type)
#define CANNPKG_REGISTER(type, number) CANNPKG_REGISTER_AS(type, number)

#define IMPL_OP(type) CANNPKG_REGISTER(type, __COUNTER__)
#define IMPL_OP_INFERSHAPE(type) IMPL_OP(type)
#define IMPL_OP_OPTILING(type) IMPL_OP(type)
#define OP_ADD(type, ...) IMPL_OP(type).Define(type(#type))
