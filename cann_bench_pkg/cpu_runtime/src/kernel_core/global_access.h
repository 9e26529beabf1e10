// The record of an access to global memory, for finding races.
#pragma once

#include <string.h>

#include "cannpkg_launch.h"
#include "report.h"

namespace cannpkg {

// `count` bursts of `length` bytes, whose starts are `stride` bytes apart.
struct StridedRange {
    uint8_t* GetBurst(uint64_t index) const { return begin + index * stride; }
    uint8_t* GetEnd() const { return GetBurst(count - 1) + length; }

    uint8_t* begin;
    uint64_t length, stride, count;
};

enum class AccessKind : uint8_t { kRead, kWrite, kAtomicWrite, kScalarWrite };

struct GlobalAccess {
    StridedRange range;
    const CannpkgSpan* span;
    Call call;
    AccessKind kind;
    // A scalar write stays in the core's data cache until it is flushed, or the kernel ends.
    bool is_cached;
    // Of the written bytes. If memory no longer matches it, another write has changed them.
    uint64_t checksum;
};

// The checksum of one burst that stores `data` at `address`. That of an access is their sum.
inline uint64_t ComputeChecksum(const uint8_t* address, const uint8_t* data, size_t size) {
    uint64_t checksum = uintptr_t(address);
    auto mix = [](uint64_t state, uint64_t word) {
        const uint64_t product = (state ^ word) * 0x9e37'79b9'7f4a'7c15;
        return product ^ product >> 32;
    };
    // Independent lanes keep the multiplier busy.
    uint64_t lanes[8] = {checksum};
    const bool uses_lanes = size >= sizeof lanes;
    for (; size >= sizeof lanes; data += sizeof lanes, size -= sizeof lanes) {
#pragma GCC unroll 8
        for (int lane = 0; lane < 8; ++lane) {
            uint64_t word;
            memcpy(&word, data + lane * sizeof word, sizeof word);
            lanes[lane] = mix(lanes[lane], word);
        }
    }
    if (uses_lanes) {
        for (const uint64_t lane : lanes) checksum = mix(checksum, lane) + 1;
    }
    for (size_t i = 0; i < size; ++i) checksum = mix(checksum, data[i]) + 1;
    return checksum;
}

}  // namespace cannpkg
