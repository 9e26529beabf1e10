// Barriers, flags and cache control. Every API call completes at once on the CPU, so these only
// record the order that the device would guarantee, which the race checks use.
#pragma once

#include "tensor.h"

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_ALL };
enum event_t {
    EVENT_ID0,
    EVENT_ID1,
    EVENT_ID2,
    EVENT_ID3,
    EVENT_ID4,
    EVENT_ID5,
    EVENT_ID6,
    EVENT_ID7,
};

namespace cannpkg {

constexpr int kPipeCount = PIPE_ALL;

// For each pipe, the logical time up to which its calls are known to have completed.
struct VectorClock {
    uint64_t times[kPipeCount];
};

// A kind of event: the pipe that sets it, and the pipe that waits for it.
struct PipePair {
    pipe_t source, target;
};

constexpr uint8_t EncodePipePair(pipe_t source, pipe_t target) { return source * 8 + target; }

void SetEventFlag(const Call&, PipePair, int32_t id);
void WaitForEventFlag(const Call&, PipePair, int32_t id);
void InsertBarrier(const Call&, pipe_t);
void SynchronizeBlocks(const Call&);
// Flushes the cache line that holds `address`, or all lines if it is null.
void FlushDataCache(const Call&, const void* address);

}  // namespace cannpkg

inline void pipe_barrier(pipe_t pipe, CANNPKG_CALLER) {
    cannpkg::InsertBarrier({"pipe_barrier", location}, pipe);
}
inline void set_flag(pipe_t source, pipe_t target, int32_t id, CANNPKG_CALLER) {
    cannpkg::SetEventFlag({"set_flag", location}, {source, target}, id);
}
inline void wait_flag(pipe_t source, pipe_t target, int32_t id, CANNPKG_CALLER) {
    cannpkg::WaitForEventFlag({"wait_flag", location}, {source, target}, id);
}

namespace AscendC {

using TEventID = int8_t;

#define CANNPKG_EVENT(source, target) \
    source##_##target = cannpkg::EncodePipePair(PIPE_##source, PIPE_##target)
enum class HardEvent : uint8_t {
    CANNPKG_EVENT(MTE2, V),
    CANNPKG_EVENT(V, MTE2),
    CANNPKG_EVENT(MTE3, V),
    CANNPKG_EVENT(V, MTE3),
    CANNPKG_EVENT(V, V),
    CANNPKG_EVENT(MTE3, MTE2),
    CANNPKG_EVENT(MTE2, MTE3),
    CANNPKG_EVENT(S, V),
    CANNPKG_EVENT(V, S),
    CANNPKG_EVENT(S, MTE2),
    CANNPKG_EVENT(MTE2, S),
    CANNPKG_EVENT(S, MTE3),
    CANNPKG_EVENT(MTE3, S),
    MAX = 64,
};
#undef CANNPKG_EVENT

}  // namespace AscendC

namespace cannpkg {
constexpr PipePair DecodePipePair(AscendC::HardEvent event) {
    return {pipe_t(uint8_t(event) / 8), pipe_t(uint8_t(event) % 8)};
}
}  // namespace cannpkg

namespace AscendC {

// Only keeps the device's compiler from reordering instructions. It does not order pipes.
inline void Barrier() {}

template <pipe_t pipe>
void PipeBarrier(CANNPKG_CALLER) {
    cannpkg::InsertBarrier({"PipeBarrier", location}, pipe);
}
template <HardEvent event>
void SetFlag(int32_t id, CANNPKG_CALLER) {
    cannpkg::SetEventFlag({"SetFlag", location}, cannpkg::DecodePipePair(event), id);
}
template <HardEvent event>
void WaitFlag(int32_t id, CANNPKG_CALLER) {
    cannpkg::WaitForEventFlag({"WaitFlag", location}, cannpkg::DecodePipePair(event), id);
}

template <pipe_t source, pipe_t target>
struct TQueSync {
    static_assert(source != target, "the two pipes of a TQueSync must differ");
    void SetFlag(TEventID id, CANNPKG_CALLER) {
        cannpkg::SetEventFlag({"SetFlag", location}, {source, target}, id);
    }
    void WaitFlag(TEventID id, CANNPKG_CALLER) {
        cannpkg::WaitForEventFlag({"WaitFlag", location}, {source, target}, id);
    }
};

enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };

// Blocks later instructions until the earlier memory accesses have completed.
template <MemDsbT>
void DataSyncBarrier(CANNPKG_CALLER) {
    cannpkg::InsertBarrier({"DataSyncBarrier", location}, PIPE_ALL);
}

template <bool isAIVOnly = true>
void SyncAll(CANNPKG_CALLER) {
    static_assert(isAIVOnly, "the CPU toolkit has no cube cores to synchronize with");
    cannpkg::SynchronizeBlocks({"SyncAll", location});
}

enum class CacheLine { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <class T, CacheLine extent, DcciDst = DcciDst::CACHELINE_ALL, class U>
void DataCacheCleanAndInvalid(const GlobalTensor<U>& tensor, CANNPKG_CALLER) {
    cannpkg::FlushDataCache({"DataCacheCleanAndInvalid", location},
                            extent == CacheLine::SINGLE_CACHE_LINE ? tensor.GetPhyAddr() : nullptr);
}
template <class T, CacheLine, DcciDst = DcciDst::CACHELINE_ALL, class U>
void DataCacheCleanAndInvalid(const LocalTensor<U>&, CANNPKG_CALLER) {
    cannpkg::FlushDataCache({"DataCacheCleanAndInvalid", location}, nullptr);
}
inline void ICachePreLoad(int64_t) {}

}  // namespace AscendC
