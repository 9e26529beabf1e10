// A core's accesses to global memory: bounds, races between its pipes, and uninitialized bytes.
#pragma once

#include <vector>

#include "global_access.h"
#include "pipe_order.h"
#include "undefined_stores.h"

namespace cannpkg {

struct Core;

// Bursts in a kernel argument. The last may overrun it, because device allocations are padded.
struct GlobalBursts : StridedRange {
    // The length of the part of a burst that is inside `span`.
    uint64_t GetValidLength(uint64_t index) const {
        const uint8_t* const span_end = span->begin + span->size;
        const uint8_t* const burst = GetBurst(index);
        if (burst >= span_end) return 0;
        return uint64_t(span_end - burst) < length ? span_end - burst : length;
    }

    const CannpkgSpan* span;
};

// Checks that the bursts end at most `allowed_overrun` bytes after the argument of `tensor`.
GlobalBursts ResolveGlobalBursts(const GlobalView& tensor, uint64_t offset, uint64_t length,
                                 uint64_t stride, uint64_t count, uint64_t allowed_overrun);

// Returns the first run of uninitialized bytes in a range of `span`. Its length is 0 if none is.
StridedRange FindUninitialized(const CannpkgSpan& span, uint8_t* begin, uint8_t* end);

// Called after a store of defined bytes. If a word that it wrote in part still has the value of
// uninitialized memory, changes one of the word's other bytes.
void MarkInitialized(const CannpkgSpan& span, uint8_t* begin, uint64_t size);

// What a block leaves for the checks that need all blocks to have stopped.
struct BlockLog {
    std::vector<GlobalAccess> accesses;
    UndefinedStores undefined_stores;
};

class GlobalAccessTracker {
public:
    void Reset();

    // Declares an access by the current call, before it happens. `source` is the data of a write,
    // with `source_stride` bytes between its bursts.
    void Track(Core&, pipe_t, AccessKind, const GlobalBursts&, const uint8_t* source = nullptr,
               uint64_t source_stride = 0);
    // Writes back the cache line at `line`, or all lines if it is null.
    void FlushDataCache(Core&, const uint8_t* line);
    // Called after a barrier, which has removed entries from the block's log.
    void RestartLog() { flushed_access_count_ = 0; }

private:
    // A pipe's instruction queue is shorter than this, so its older accesses have completed.
    static constexpr size_t kWindowSize = 64;

    struct RecentAccess {
        StridedRange range;
        Call call;
        AccessKind kind;
        uint64_t time;
    };
    struct Window {
        RecentAccess accesses[kWindowSize];
        uint64_t count;
    };

    void CheckPipeRaces(Core&, pipe_t, AccessKind, const GlobalBursts&, const uint8_t* source,
                        uint64_t source_stride);
    void CheckDataCache(const GlobalBursts&);

    Window windows_[kPipeCount];
    Window cached_writes_;
    size_t flushed_access_count_;  // No earlier entry of the block's log is cached.
};

}  // namespace cannpkg
