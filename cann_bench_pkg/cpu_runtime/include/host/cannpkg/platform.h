// Properties of the SoC that the runtime emulates.
#pragma once

#include <string>

enum class NpuArch : uint32_t {
    DAV_1001 = 1001,
    DAV_2002 = 2002,
    DAV_2201 = 2201,
    DAV_3002 = 3002,
    DAV_3003 = 3003,
    DAV_3102 = 3102,
    DAV_3113 = 3113,
    DAV_3510 = 3510,
    DAV_5102 = 5102,
    DAV_RESV = 0xFFFF,
};

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };

class PlatFormInfos {
public:
    uint32_t GetCoreNum() const { return vector_cores; }
    uint32_t GetCoreNumByType(const std::string& type) const {
        return type == "VectorCore" ? vector_cores : cube_cores;
    }
    // Every memory type except UB has size 0.
    void GetLocalMemSize(LocalMemType type, uint64_t& size) const {
        size = type == LocalMemType::UB ? ub_size : 0;
    }

    std::string name, chip;
    NpuArch arch;
    uint64_t ub_size;
    uint32_t cube_cores, vector_cores;
};

}  // namespace fe

namespace platform_ascendc {

using CoreMemType = fe::LocalMemType;

enum class SocVersion {
    ASCEND910,
    ASCEND910B,
    ASCEND310P,
    ASCEND310B,
    ASCEND950,
    ASCEND910_55,
    ASCEND310 = 9,
    ASCEND610Lite = 11,
    ASCEND910_93,
    MC62 = 18,
    KIRINX90 = 20,
    KIRIN9030,
    MC32DM11A,
    ASCEND350,
    ASCEND910_95 = ASCEND950,
    RESERVED_VERSION = 99999,
};

class PlatformAscendC {
public:
    explicit PlatformAscendC(fe::PlatFormInfos* soc) : soc_(soc) {}

    uint32_t GetCoreNum() const { return soc_->GetCoreNum(); }
    uint32_t GetCoreNumAic() const { return soc_->cube_cores; }
    uint32_t GetCoreNumAiv() const { return soc_->vector_cores; }
    NpuArch GetCurNpuArch() const { return soc_->arch; }
    SocVersion GetSocVersion() const;
    void GetCoreMemSize(CoreMemType type, uint64_t& size) const;
    uint32_t GetLibApiWorkSpaceSize() const;
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const;

private:
    fe::PlatFormInfos* soc_;
};

struct PlatformAscendCManager {
    static PlatformAscendC* GetInstance(const char* = nullptr);
};

}  // namespace platform_ascendc
