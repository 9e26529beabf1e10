// Plain-text operator definitions: `Type::Configure` adds the SoCs, and `Type::kIni` is the
// operator's ops-info section.
#pragma once

#include "fake_cann.h"

// These have the mangled names of CANN's functions. The fake libregister.so defines them.
namespace ops {

struct OpAICoreConfig {};

struct OpAICoreDef {
    OpAICoreDef& AddConfig(const char* soc);
    OpAICoreDef& AddConfig(const char* soc, OpAICoreConfig& config);

    char socs[256];  // Separated by spaces.
};

}  // namespace ops

#if defined(OP_TILING_LIB) || defined(OP_PROTO_LIB)
#define OP_ADD(type) static_assert(sizeof(type))
#else
#define OP_ADD(type)                                                                          \
    static ::ops::OpAICoreDef type##_core;                                                    \
    static ::fake_cann::Record type##_socs("socs", #type,                                     \
                                           (type::Configure(type##_core), type##_core.socs)); \
    static ::fake_cann::Record type##_ini("ini", #type, type::kIni)
#endif
