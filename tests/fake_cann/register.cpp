// The part of libregister.so that fake_cann_op.h declares.
#include <string.h>

#include "fake_cann_op.h"

namespace ops {

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc) {
    strcat(strcat(socs, " "), soc);
    return *this;
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc, OpAICoreConfig&) { return AddConfig(soc); }

}  // namespace ops
