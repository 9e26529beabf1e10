// The state of one AI core. A thread has one, on which it runs one block after another.
#pragma once

#include <setjmp.h>

#include <algorithm>
#include <optional>

#include "api_table.h"
#include "crash_handler.h"
#include "launch.h"
#include "scalar_unit.h"
#include "unified_buffer.h"

namespace cannpkg {

// The vector unit's mask. In counter mode, `low` is an element count.
struct MaskRegister {
    uint64_t low = ~uint64_t{0};
    uint64_t high = ~uint64_t{0};
    bool is_counter_mode = false;
    // If set, this call has left one of its internal values in the register.
    Call overwriting_call{};
};

// The state that APIs set for later calls.
struct Registers {
    MaskRegister mask;
    const Operation* atomic = nullptr;
    ElementType atomic_type{};
    std::optional<float> deq_scale;
    std::optional<uint64_t> padding_value;
    // The first 8 bytes that the last fill of global memory wrote to unallocated UB.
    std::optional<uint64_t> fill_word;
    AscendC::TPipe* pipe = nullptr;
    int live_pipe_count = 0;
};

struct Core {
    struct Warning {
        Call call;
        const char* format;
    };

    explicit Core(Launch& launch)
        : launch(launch),
          are_checks_enabled(launch.are_checks_enabled),
          ub(launch.config.ub_size) {}

    // Runs the kernel's entry. `launch_call` is the current call until the kernel makes one.
    void RunBlock(uint32_t index, const Call& launch_call, uint8_t* const* arguments);
    // Returns from RunBlock at once, without running the kernel's destructors.
    [[noreturn]] void StopBlock() { siglongjmp(on_stop, 1); }

    CallSites::Index GetSite() { return sites.Intern(call); }
    // Memory for `count` values, which is valid until the next use of this function.
    template <class T>
    T* GetScratch(size_t count) {
        const size_t word_count = (count * sizeof(T) + kRepeatBytes) / sizeof(uint64_t);
        if (scratch.size() < word_count) scratch.resize(word_count);
        return reinterpret_cast<T*>(scratch.data());
    }
    BlockLog& GetLog() { return launch.GetLog(block); }

    Launch& launch;
    const bool are_checks_enabled;
    uint32_t block = 0;
    Call call{};
    Registers registers;
    ScalarUnit scalar_unit;
    UnifiedBuffer ub;
    PipeOrder order;
    GlobalAccessTracker global_accesses;
    CallSites sites;
    std::vector<Warning> warnings;  // Those that this core has already reported.
    std::vector<uint64_t> scratch;
    Crash crash{};
    sigjmp_buf on_stop;
};

extern __thread Core* current_core;

// Every API that can fail or access memory starts with this.
inline Core& BeginCall(const Call& call) {
    Core& core = *current_core;
    if (core.scalar_unit.HasReference()) core.scalar_unit.CompleteReference(core);
    core.call = call;
    return core;
}

// As above, and checks that the SoC supports `type` for the API, in its count form or mask form.
inline Core& BeginCall(const ApiCall& call, ElementType type, bool is_count_form = true) {
    Core& core = BeginCall({call.api.name, call.location});
    CheckElementType(call.api, type, is_count_form);
    return core;
}

// memmove, without a call for the sizes of single elements.
inline void MoveBytes(void* dst, const void* src, size_t size) {
    switch (size) {
        case 1: memmove(dst, src, 1); break;
        case 2: memmove(dst, src, 2); break;
        case 4: memmove(dst, src, 4); break;
        case 8: memmove(dst, src, 8); break;
        default: memmove(dst, src, size);
    }
}

}  // namespace cannpkg
