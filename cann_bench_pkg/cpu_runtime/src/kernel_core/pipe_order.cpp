#include <string.h>

#include "core.h"

namespace cannpkg {

namespace {

constexpr const char* kPipeNames[kPipeCount] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX"};

const char* GetQueueAdvice(PipePair pipes) {
    using AscendC::HardEvent;
    switch (HardEvent(EncodePipePair(pipes.source, pipes.target))) {
        case HardEvent::MTE2_V: return "EnQue and DeQue of a VECIN queue";
        case HardEvent::V_MTE2: return "FreeTensor and AllocTensor of a VECIN queue";
        case HardEvent::V_MTE3: return "EnQue and DeQue of a VECOUT queue";
        case HardEvent::MTE3_V: return "FreeTensor and AllocTensor of a VECOUT queue";
        case HardEvent::MTE2_MTE3: return "EnQue and DeQue of a TQueBind<VECIN, VECOUT>";
        default: return nullptr;
    }
}

Text FormatRaceAdvice(PipePair pipes) {
    if (pipes.source == pipes.target) {
        return FormatText("call PipeBarrier<PIPE_%s>()", kPipeNames[pipes.source]);
    }
    const char* queue_advice = GetQueueAdvice(pipes);
    return FormatText("call SetFlag and WaitFlag<HardEvent::%s>%s%s", FormatEvent(pipes).characters,
                      queue_advice ? ", or " : "", queue_advice ? queue_advice : "");
}

// Returns false if the ID is invalid and the checks are off.
bool ValidateFlag(PipePair pipes, int32_t id) {
    if (pipes.source >= kPipeCount || pipes.target >= kPipeCount) {
        AbortBlock("a flag must be between two single pipes");
    }
    if (id >= 0 && id < GetEventIdCount()) return true;
    ReportFault(Severity::kError, "the event ID must be from 0 to %d, got %d",
                GetEventIdCount() - 1, id);
    return false;
}

void WarnOfSharedFlag(PipePair pipes, int32_t id) {
    ReportFault(Severity::kWarning,
                "event %d of %s is set again before it was waited for, which is undefined on the "
                "device. Get the ID from AllocEventID, or from FetchEventID just before SetFlag",
                id, FormatEvent(pipes).characters);
}

}  // namespace

Text FormatEvent(PipePair pipes) {
    return FormatText("%s_%s", kPipeNames[pipes.source], kPipeNames[pipes.target]);
}

void PipeOrder::Reset() {
    SynchronizeAll();
    memset(events_, 0, sizeof events_);
}

bool PipeOrder::CanRace(pipe_t earlier, pipe_t later) {
    if (earlier == PIPE_S) return later != PIPE_S && !kHasAutoSync;
    if (earlier == PIPE_V && later == PIPE_V) return NeedsVectorBarriers() && !kHasAutoSync;
    return true;
}

VectorClock PipeOrder::Signal(pipe_t source) {
    VectorClock clock;
    for (int pipe = 0; pipe < kPipeCount; ++pipe) {
        clock.times[pipe] = GetCompletedTime(pipe_t(pipe), source);
    }
    clock.times[source] = time_++;
    return clock;
}

void PipeOrder::Wait(pipe_t target, const VectorClock& clock) {
    for (int pipe = 0; pipe < kPipeCount; ++pipe) {
        uint64_t& time = clocks_[target].times[pipe];
        time = std::max(time, clock.times[pipe]);
    }
}

void PipeOrder::SynchronizeAll() {
    for (VectorClock& clock : clocks_) std::fill_n(clock.times, kPipeCount, time_);
    ++time_;
}

void PipeOrder::ResolveRace(const PipeAccess& earlier, const PipeAccess& later,
                            const char* memory) {
    const PipePair pipes{earlier.pipe, later.pipe};
    if (later.pipe == PIPE_S && kHasAutoSync) return Synchronize(pipes);

    // A scalar read has its value before later instructions issue, and the vector pipe starts its
    // instructions in order. Only a read of a vector result depends on an earlier completion.
    const bool often_works = (earlier.pipe == PIPE_S && !earlier.is_write) ||
                             (earlier.pipe == PIPE_V && later.pipe == PIPE_V && later.is_write);
    ReportFault(often_works ? Severity::kWarning : Severity::kError,
                "race between pipes: this call (PIPE_%s) %s %s that %s (PIPE_%s) may still be %s. "
                "Between the two, %s",
                kPipeNames[later.pipe], later.is_write ? "writes" : "reads", memory,
                FormatCall(earlier.call).characters, kPipeNames[earlier.pipe],
                earlier.is_write ? "writing" : "reading", FormatRaceAdvice(pipes).characters);
}

void PipeOrder::SetFlag(const Call& call, PipePair pipes, int32_t id) {
    // On the device, the flag from the vector pipe to itself is a barrier.
    if (pipes.source == pipes.target) return Synchronize(pipes);
    if (!ValidateFlag(pipes, id)) return;
    Events& events = GetEvents(pipes);
    Flag& flag = flags_[pipes.source][pipes.target][id];
    if ((events.flag_ids | events.queue_ids) & GetBit(id)) WarnOfSharedFlag(pipes, id);
    const VectorClock clock = Signal(pipes.source);
    if (!(events.flag_ids & GetBit(id))) flag = {0, call, clock, clock};
    ++flag.set_count;
    flag.newest = clock;
    events.flag_ids |= GetBit(id);
}

void PipeOrder::WaitForFlag(PipePair pipes, int32_t id) {
    if (pipes.source == pipes.target || !ValidateFlag(pipes, id)) return;
    Events& events = GetEvents(pipes);
    if (!(events.flag_ids & GetBit(id))) {
        return ReportFault(Severity::kError,
                           "no SetFlag has set event %d of %s, so the device would wait forever. "
                           "Pair each WaitFlag with an earlier SetFlag of the same event and ID",
                           id, FormatEvent(pipes).characters);
    }
    Flag& flag = flags_[pipes.source][pipes.target][id];
    Wait(pipes.target, flag.oldest);
    flag.oldest = flag.newest;
    if (--flag.set_count == 0) events.flag_ids &= ~GetBit(id);
}

void PipeOrder::ReportUnpairedFlags() const {
    for (int source = 0; source < kPipeCount; ++source) {
        for (int target = 0; target < kPipeCount; ++target) {
            const uint64_t ids = events_[source][target].flag_ids;
            if (!ids) continue;
            const int id = __builtin_ctzll(ids);
            ReportFaultAt(flags_[source][target][id].set_call, Severity::kError,
                          "event %d of %s is still set when the kernel ends, so it would release "
                          "a wait in the next kernel. Pair each SetFlag with a WaitFlag",
                          id, FormatEvent({pipe_t(source), pipe_t(target)}).characters);
        }
    }
}

int32_t PipeOrder::FindFreeId(PipePair pipes, bool allocate) {
    Events& events = GetEvents(pipes);
    const int32_t id = __builtin_ctzll(~events.allocated_ids | GetBit(63));
    if (id >= GetEventIdCount()) {
        ReportFault(Severity::kWarning,
                    "all %d IDs of the event %s are in use. Use fewer queue buffers at this "
                    "position, or call FreeAllEvent or ReleaseEventID",
                    GetEventIdCount(), FormatEvent(pipes).characters);
    }
    if (allocate) events.allocated_ids |= GetBit(id);
    return id;
}

void PipeOrder::ReleaseAllIds() {
    for (auto& row : events_) {
        for (Events& events : row) events.allocated_ids = events.queue_ids = 0;
    }
}

QueueEvent PipeOrder::SetQueueEvent(PipePair pipes) {
    const int32_t id = FindFreeId(pipes, /*allocate=*/true);
    Events& events = GetEvents(pipes);
    if (events.flag_ids & GetBit(id)) WarnOfSharedFlag(pipes, id);
    events.queue_ids |= GetBit(id);
    return {true, uint8_t(id), pipes, Signal(pipes.source)};
}

void PipeOrder::WaitForQueueEvent(QueueEvent& event) {
    if (!event.is_pending) return;
    event.is_pending = false;
    Wait(event.pipes.target, event.clock);
    ReleaseId(event.pipes, event.id);
    GetEvents(event.pipes).queue_ids &= ~GetBit(event.id);
}

void SetEventFlag(const Call& call, PipePair pipes, int32_t id) {
    BeginCall(call).order.SetFlag(call, pipes, id);
}

void WaitForEventFlag(const Call& call, PipePair pipes, int32_t id) {
    BeginCall(call).order.WaitForFlag(pipes, id);
}

void InsertBarrier(const Call& call, pipe_t pipe) {
    PipeOrder& order = BeginCall(call).order;
    if (pipe == PIPE_ALL) return order.SynchronizeAll();
    if (pipe == PIPE_S && (IsA2() || Is950())) {
        ReportFault(Severity::kError, "the device has no barrier for PIPE_S. Remove the call");
    }
    order.Synchronize({pipe, pipe});
}

int32_t FindFreeEventId(const Call& call, PipePair pipes, bool allocate) {
    return BeginCall(call).order.FindFreeId(pipes, allocate);
}

void ReleaseEventId(const Call& call, PipePair pipes, int32_t id) {
    BeginCall(call).order.ReleaseId(pipes, id);
}

}  // namespace cannpkg
