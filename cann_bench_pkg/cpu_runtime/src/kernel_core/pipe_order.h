// The order that a core's pipes guarantee between calls, tracked with vector clocks.
#pragma once

#include "report.h"

namespace cannpkg {

// One side of a possible race between two pipes.
struct PipeAccess {
    const Call& call;
    pipe_t pipe;
    bool is_write;
};

class PipeOrder {
public:
    static constexpr int kMaxEventIds = 8;

    // Forgets the previous block's events, and orders its calls before all later ones.
    void Reset();

    // The logical time of a call that starts now.
    uint64_t GetTime() const { return time_; }
    // The time up to which the calls of `earlier` complete before the next call of `later` starts.
    uint64_t GetCompletedTime(pipe_t earlier, pipe_t later) const {
        const uint64_t direct = clocks_[later].times[earlier];
        // The scalar pipe issues every instruction, so all pipes wait for what it has waited for.
        const uint64_t through_issue = clocks_[PIPE_S].times[earlier];
        return earlier == PIPE_S || direct > through_issue ? direct : through_issue;
    }
    // Whether calls in these pipes can race. If not, the hardware or auto-sync orders them.
    static bool CanRace(pipe_t earlier, pipe_t later);

    // Orders all earlier calls of `pipes.source` before all later calls of `pipes.target`.
    void Synchronize(PipePair pipes) { Wait(pipes.target, Signal(pipes.source)); }
    void SynchronizeAll();
    // Handles two conflicting accesses to `memory` that nothing orders. Either auto-sync would
    // insert an event between them, which this function then does, or they are reported.
    void ResolveRace(const PipeAccess& earlier, const PipeAccess& later, const char* memory);

    void SetFlag(const Call&, PipePair, int32_t id);
    void WaitForFlag(PipePair, int32_t id);
    void ReportUnpairedFlags() const;

    int32_t FindFreeId(PipePair, bool allocate);
    void ReleaseId(PipePair pipes, int32_t id) { GetEvents(pipes).allocated_ids &= ~GetBit(id); }
    void ReleaseAllIds();

    QueueEvent SetQueueEvent(PipePair);
    // Does nothing unless `event` is pending.
    void WaitForQueueEvent(QueueEvent& event);

private:
    struct Flag {
        uint32_t set_count;
        Call set_call;
        VectorClock oldest, newest;
    };
    // The events from one pipe to another. Each mask has one bit for each ID.
    struct Events {
        uint64_t allocated_ids, queue_ids, flag_ids;
    };

    static uint64_t GetBit(int32_t id) { return uint64_t{1} << (id & 63); }
    Events& GetEvents(PipePair pipes) { return events_[pipes.source][pipes.target]; }
    VectorClock Signal(pipe_t source);
    void Wait(pipe_t target, const VectorClock&);

    uint64_t time_ = 0;
    VectorClock clocks_[kPipeCount];
    Events events_[kPipeCount][kPipeCount];
    // A flag is valid only while its bit is set in `flag_ids`.
    Flag flags_[kPipeCount][kPipeCount][kMaxEventIds];
};

Text FormatEvent(PipePair);

}  // namespace cannpkg
