// The platform queries of tiling code and API code, which use different SocVersion enums.
#include <cannpkg/api_utils.h>

#include "runtime.h"

using cannpkg::GetCurrentSoc;

namespace {

struct SocVersions {
    const char* name;
    platform_ascendc::SocVersion tiling;
    op::SocVersion api;
};

#define SOC_VERSIONS_ROW(name, tiling, api) \
    {name, platform_ascendc::SocVersion::tiling, op::SocVersion::api}
const SocVersions kSocVersions[] = {
    SOC_VERSIONS_ROW("ascend910", ASCEND910, ASCEND910),
    SOC_VERSIONS_ROW("ascend910b", ASCEND910B, ASCEND910B),
    SOC_VERSIONS_ROW("ascend910_93", ASCEND910B, ASCEND910_93),  // Tiling code sees A3 as A2.
    SOC_VERSIONS_ROW("ascend950", ASCEND950, ASCEND950),
    SOC_VERSIONS_ROW("ascend310p", ASCEND310P, ASCEND310P),
    SOC_VERSIONS_ROW("ascend310b", ASCEND310B, ASCEND310B),
    SOC_VERSIONS_ROW("ascend350", ASCEND350, ASCEND350),
    SOC_VERSIONS_ROW("ascend610lite", ASCEND610Lite, ASCEND610LITE),
    SOC_VERSIONS_ROW("kirinx90", KIRINX90, KIRINX90),
    SOC_VERSIONS_ROW("kirin9030", KIRIN9030, KIRIN9030),
    SOC_VERSIONS_ROW("mc62", MC62, RESERVED_VERSION),
    SOC_VERSIONS_ROW("mc32dm11a", MC32DM11A, RESERVED_VERSION),
};

SocVersions GetSocVersions(const fe::PlatFormInfos& soc) {
    for (const SocVersions& versions : kSocVersions) {
        if (soc.name == versions.name) return versions;
    }
    return SOC_VERSIONS_ROW("", RESERVED_VERSION, RESERVED_VERSION);
}

}  // namespace

namespace platform_ascendc {

SocVersion PlatformAscendC::GetSocVersion() const { return GetSocVersions(*soc_).tiling; }

void PlatformAscendC::GetCoreMemSize(CoreMemType type, uint64_t& size) const {
    constexpr uint64_t kReservedMessageBytes = 256;
    soc_->GetLocalMemSize(type, size);
    if (size && GetSocVersion() == SocVersion::ASCEND910B) size -= kReservedMessageBytes;
}

uint32_t PlatformAscendC::GetLibApiWorkSpaceSize() const {
    bool has_large_workspace = soc_->arch == NpuArch::DAV_2201 || soc_->arch == NpuArch::DAV_3510;
    return (has_large_workspace ? 16 : 2) << 20;
}

uint32_t PlatformAscendC::CalcTschBlockDim(uint32_t slices, uint32_t cube_cores,
                                           uint32_t vector_cores) const {
    uint32_t ratio = cube_cores ? vector_cores / cube_cores : 0;
    return ratio ? (slices + ratio - 1) / ratio : slices;
}

PlatformAscendC* PlatformAscendCManager::GetInstance(const char*) {
    static PlatformAscendC platform(&GetCurrentSoc());
    return &platform;
}

}  // namespace platform_ascendc

namespace op {

SocVersion PlatformInfo::GetSocVersion() const { return GetSocVersions(GetCurrentSoc()).api; }
const std::string& PlatformInfo::GetSocLongVersion() const { return GetCurrentSoc().chip; }
NpuArch PlatformInfo::GetCurNpuArch() const { return GetCurrentSoc().arch; }
uint32_t PlatformInfo::GetCubeCoreNum() const { return GetCurrentSoc().cube_cores; }
uint32_t PlatformInfo::GetVectorCoreNum() const { return GetCurrentSoc().vector_cores; }

const PlatformInfo& GetCurrentPlatformInfo() {
    static const PlatformInfo info;
    return info;
}

ge::AscendString ToString(SocVersion soc) {
    for (const SocVersions& versions : kSocVersions) {
        if (soc == versions.api && soc != SocVersion::RESERVED_VERSION) return versions.name;
    }
    return "unknown";
}

}  // namespace op
