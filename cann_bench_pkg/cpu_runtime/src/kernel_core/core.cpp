// Running one block, and the APIs that describe it and its arguments.
#include "core.h"

__thread uint64_t TILING_KEY_VAR;

namespace cannpkg {

__thread Core* current_core;

void Core::RunBlock(uint32_t index, const Call& launch_call, uint8_t* const* arguments) {
    block = index;
    call = launch_call;
    registers = {};
    scalar_unit = {};
    order.Reset();
    global_accesses.Reset();
    TILING_KEY_VAR = launch.config.tiling_key;
    current_core = this;
    if (sigsetjmp(on_stop, /*savemask=*/0) == 0) {
        if (!ub.IsAllocated()) AbortBlock("cannot allocate the memory for UB");
        ub.Reset(are_checks_enabled);
        if (!RunEntry(launch.config.tiling_key, arguments)) {
            AbortBlock(
                "the kernel was not built for tiling key %lu. List that key in TILING_KEY_IS or "
                "ASCENDC_TPL_SEL, or pass another key to SetTilingKey",
                launch.config.tiling_key);
        }
        BeginCall(launch_call).order.ReportUnpairedFlags();
    } else if (crash.signal_number) {
        ReportCrash(crash);
    }
    current_core = nullptr;
}

void SynchronizeBlocks(const Call& call) {
    Core& core = BeginCall(call);
    if (IsFirstGeneration() || kNpuArch == 3002) {
        ReportFault(Severity::kError, "this SoC has no hardware barrier between its cores");
    }
    core.order.SynchronizeAll();
    if (!core.launch.WaitForAllBlocks(core.block, call)) core.StopBlock();
    core.global_accesses.RestartLog();
}

void ReadTilingData(void* dst, size_t size, const void* src) {
    // The tiling data may be shorter than the kernel's struct. The remaining bytes are zero.
    const auto* source = static_cast<const uint8_t*>(src);
    const CannpkgSpan* span = current_core->launch.FindSpan(source);
    const size_t available_bytes = span ? span->begin + span->size - source : 0;
    memset(dst, 0, size);
    if (available_bytes) memcpy(dst, src, std::min(size, available_bytes));
}

uint32_t GetTensorListSize(const CannpkgTensorList* list) { return list ? list->count : 0; }

TensorListEntry GetTensorListEntry(const Call& call, const CannpkgTensorList* list,
                                   uint32_t index) {
    BeginCall(call);
    if (index >= GetTensorListSize(list)) {
        AbortBlock("index %u is out of range for a list of %u tensors", index,
                   GetTensorListSize(list));
    }
    const CannpkgTensor& tensor = list->tensors[index];
    return {tensor.data, tensor.shape, tensor.rank};
}

}  // namespace cannpkg

namespace AscendC {

using cannpkg::current_core;

int64_t GetBlockIdx() { return current_core->block; }
int64_t GetBlockNum() { return current_core->launch.config.block_count; }
GM_ADDR GetUserWorkspace(GM_ADDR) { return current_core->launch.GetUserWorkspace(); }
GM_ADDR GetSysWorkSpacePtr() { return current_core->launch.GetSystemWorkspace(); }

void InitSocState() {
    current_core->registers.mask = {};
    current_core->registers.atomic = nullptr;
}

}  // namespace AscendC
