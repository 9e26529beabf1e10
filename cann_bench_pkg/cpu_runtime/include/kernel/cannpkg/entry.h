// Symbols that each kernel's generated entry file defines and the kernel core uses.
#pragma once

#include "types.h"

namespace cannpkg {

extern const char kOperatorType[];
extern const int kNpuArch;
// False if the kernel is compiled with --cce-auto-sync=off.
extern const bool kHasAutoSync;
extern const size_t kArgumentCount;

// Returns false if the kernel was not built for `tiling_key`.
bool RunEntry(uint64_t tiling_key, uint8_t* const* arguments);

}  // namespace cannpkg
