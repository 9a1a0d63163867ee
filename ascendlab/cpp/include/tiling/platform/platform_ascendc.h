// What host code may ask about the chip: the one that the launch's Device names.
#pragma once
#include "ascendlab/bridge.h"

namespace fe {
class PlatFormInfos;
}

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT };
enum class SocVersion { ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950, ASCEND910_93 = 12 };

struct PlatformAscendC {
    explicit PlatformAscendC(fe::PlatFormInfos* = nullptr) {}
    SocVersion GetSocVersion() const { return SocVersion::ASCEND910B; }
    uint32_t GetCoreNumAiv() const { return call(ascendlab::Here(), "host.chip", "vector_cores").first; }
    uint32_t GetCoreNum() const { return GetCoreNumAiv(); }
    uint32_t GetCoreNumAic() const { return GetCoreNumAiv() / 2; }
    uint32_t GetLibApiWorkSpaceSize() const { return call(ascendlab::Here(), "host.chip", "workspace_bytes").first; }
    void GetCoreMemSize(CoreMemType memory, uint64_t& bytes) const {
        bytes = call(ascendlab::Here(), "host.memory_size", memory).first;
    }
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubes, uint32_t vectors) const {
        return cubes && vectors > cubes ? (slices + vectors / cubes - 1) / (vectors / cubes) : slices;
    }
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cubes, uint32_t vectors) const {
        return CalcTschBlockDim(slices, cubes, vectors);
    }
};

struct PlatformAscendCManager {
    static PlatformAscendC* GetInstance(const char* = nullptr) {
        static PlatformAscendC platform;
        return &platform;
    }
};

}  // namespace platform_ascendc
