// SoC properties, read from a tiling context or a tiling parse context.
#pragma once

#include "host_log.h"
#include "platform.h"

namespace cannpkg {

template <class Context>
platform_ascendc::PlatformAscendC GetContextPlatform(const Context* context) {
    return platform_ascendc::PlatformAscendC(context->GetPlatformInfo());
}

}  // namespace cannpkg

namespace Ops::Base {

template <class Context>
uint32_t GetAivCoreNum(const Context* context) {
    return cannpkg::GetContextPlatform(context).GetCoreNumAiv();
}

template <class Context>
uint32_t GetAicCoreNum(const Context* context) {
    return cannpkg::GetContextPlatform(context).GetCoreNumAic();
}

template <class Context>
uint32_t GetWorkspaceSize(const Context* context) {
    return cannpkg::GetContextPlatform(context).GetLibApiWorkSpaceSize();
}

template <class Context>
uint32_t GetUbSize(const Context* context) {
    uint64_t size;
    cannpkg::GetContextPlatform(context).GetCoreMemSize(platform_ascendc::CoreMemType::UB, size);
    return size;
}

template <class Context>
bool IsRegbaseSocVersion(const Context* context) {
    return cannpkg::GetContextPlatform(context).GetCurNpuArch() == NpuArch::DAV_3510;
}

inline uint32_t GetUbBlockSize(const void*) { return 32; }
inline uint32_t GetVRegSize(const void*) { return 256; }
inline uint32_t GetCacheLineSize(const void*) { return 256; }

}  // namespace Ops::Base
