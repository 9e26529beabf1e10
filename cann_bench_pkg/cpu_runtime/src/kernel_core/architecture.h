// Properties of the SoC that the kernel is built for.
#pragma once

#include "cannpkg/entry.h"

namespace cannpkg {

constexpr uint64_t kBlockBytes = 32;
constexpr uint64_t kRepeatBytes = 256;
constexpr uint64_t kCacheLineBytes = 64;

constexpr uint64_t RoundUp(uint64_t size, uint64_t unit = kBlockBytes) {
    return (size + unit - 1) / unit * unit;
}

// A3 has the same cores as A2.
inline bool IsA2() { return kNpuArch == 2201; }
inline bool Is950() { return kNpuArch == 3510; }
inline bool IsFirstGeneration() { return kNpuArch == 1001 || kNpuArch == 2002; }

// On the later architectures, the hardware orders vector instructions that depend on each other.
inline bool NeedsVectorBarriers() { return IsA2() || IsFirstGeneration(); }

inline int32_t GetEventIdCount() { return kNpuArch == 1001 ? 4 : 8; }

inline uint64_t GetSystemWorkspaceSize() {
    if (kNpuArch == 3003 || kNpuArch == 3113) return 0;
    return (IsFirstGeneration() ? 2 : 16) << 20;
}

}  // namespace cannpkg
