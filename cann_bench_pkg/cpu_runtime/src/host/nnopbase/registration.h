// The operators that a host library has registered.
#pragma once

#include <cannpkg/op_def.h>

namespace cannpkg {

struct Registration {
    // Includes the functions registered with IMPL_OP.
    ops::OpDef::Definition definition;
    bool defined = false;
    TilingParseFunction parse = nullptr;
    void* (*create_compile_info)() = nullptr;
    void (*destroy_compile_info)(void*) = nullptr;
};

struct Registry {
    // Loads a host library, and keeps it loaded.
    static const Registry& LoadFromLibrary(const std::string& library);

    std::map<std::string, Registration> operators;
};

}  // namespace cannpkg
