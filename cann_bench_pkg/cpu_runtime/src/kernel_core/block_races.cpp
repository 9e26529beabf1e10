#include "block_races.h"

#include <algorithm>

namespace cannpkg {

namespace {

// What a sweep compares: the accessed bytes, or for a scalar write, its whole cache lines.
enum class Granularity { kBytes, kCacheLines };

// A logged access, positioned at one of its bursts.
struct Cursor {
    const GlobalAccess* access;
    uint32_t block;
    uint64_t next_index;
    // The accessed bytes, and the bytes that the sweep compares.
    const uint8_t *exact_begin, *exact_end, *begin, *end;
    size_t id;
};

// Moves to the next burst. Returns false if there is none.
bool AdvanceCursor(Cursor& cursor, Granularity granularity) {
    const StridedRange& range = cursor.access->range;
    if (cursor.next_index == range.count) return false;
    const uint64_t burst_count = range.stride == range.length ? range.count : 1;
    cursor.begin = cursor.exact_begin = range.GetBurst(cursor.next_index);
    cursor.end = cursor.exact_end = cursor.begin + burst_count * range.length;
    cursor.next_index += burst_count;
    if (granularity == Granularity::kCacheLines &&
        cursor.access->kind == AccessKind::kScalarWrite) {
        // On the device, every argument starts at a cache line.
        const CannpkgSpan& span = *cursor.access->span;
        cursor.begin -= (cursor.begin - span.begin) % kCacheLineBytes;
        cursor.end =
            span.begin + std::min(RoundUp(cursor.end - span.begin, kCacheLineBytes), span.size);
    }
    return true;
}

const char* GetVerb(AccessKind kind) {
    if (kind == AccessKind::kAtomicWrite) return "updates atomically";
    return kind == AccessKind::kRead ? "reads" : "writes";
}

// Visits all bursts in the order of their addresses, and compares each with those that cover it.
class RaceFinder {
public:
    RaceFinder(Launch& launch, Granularity granularity)
        : launch_(launch), granularity_(granularity) {}

    void ReportRaces() {
        auto starts_later = [](const Cursor& a, const Cursor& b) {
            return a.begin != b.begin ? a.begin > b.begin : a.id > b.id;
        };
        std::vector<Cursor> heap;
        for (uint32_t block = 0; block < launch_.config.block_count; ++block) {
            for (const GlobalAccess& access : launch_.GetLog(block).accesses) {
                if (granularity_ == Granularity::kCacheLines && access.kind == AccessKind::kRead) {
                    continue;
                }
                heap.push_back(
                    {&access, block, 0, nullptr, nullptr, nullptr, nullptr, heap.size()});
                AdvanceCursor(heap.back(), granularity_);
                std::push_heap(heap.begin(), heap.end(), starts_later);
            }
        }
        states_.assign(heap.size(), kUnknown);
        while (!heap.empty() && !launch_.HasFailed()) {
            std::pop_heap(heap.begin(), heap.end(), starts_later);
            VisitBurst(heap.back());
            if (AdvanceCursor(heap.back(), granularity_)) {
                std::push_heap(heap.begin(), heap.end(), starts_later);
            } else {
                heap.pop_back();
            }
        }
    }

private:
    enum WriteState : uint8_t { kUnknown, kIntact, kChanged };

    // Of the visited bursts of one kind, the one that ends last, and the same among other blocks.
    // If any visited burst of another block covers an address, one of these two does.
    struct Frontier {
        Cursor last{}, last_of_other_block{};
    };

    void VisitBurst(const Cursor& burst) {
        for (const Frontier& frontier : frontiers_) {
            const Cursor& other =
                frontier.last.block == burst.block ? frontier.last_of_other_block : frontier.last;
            if (other.end > burst.begin) CompareBursts(other, burst);
        }
        Frontier& frontier = frontiers_[int(burst.access->kind)];
        if (burst.end > frontier.last.end) {
            if (burst.block != frontier.last.block) frontier.last_of_other_block = frontier.last;
            frontier.last = burst;
        } else if (burst.block != frontier.last.block &&
                   burst.end > frontier.last_of_other_block.end) {
            frontier.last_of_other_block = burst;
        }
    }

    // Whether memory still holds all that a write stored.
    bool IsIntact(const Cursor& write) {
        if (states_[write.id] == kUnknown) {
            const StridedRange& range = write.access->range;
            uint64_t checksum = 0;
            for (uint64_t index = 0; index < range.count; ++index) {
                const uint8_t* const burst = range.GetBurst(index);
                checksum += ComputeChecksum(burst, burst, range.length);
            }
            states_[write.id] = checksum == write.access->checksum ? kIntact : kChanged;
        }
        return states_[write.id] == kIntact;
    }

    void CompareBursts(const Cursor& a, const Cursor& b) {
        const AccessKind a_kind = a.access->kind, b_kind = b.access->kind;
        const int64_t shared_size =
            std::min(a.exact_end, b.exact_end) - std::max(a.exact_begin, b.exact_begin);
        if (granularity_ == Granularity::kCacheLines) {
            if (shared_size > 0) return;
            return ReportRace(a, b, Severity::kError, "the same 64-byte cache line of",
                              "A scalar write stores its whole line, so one update is lost. Give "
                              "each block whole lines, or write with DataCopyPad");
        }
        if (a_kind == b_kind &&
            (a_kind == AccessKind::kRead || a_kind == AccessKind::kAtomicWrite)) {
            return;
        }
        if (a_kind == AccessKind::kRead || b_kind == AccessKind::kRead) {
            const Cursor& read = a_kind == AccessKind::kRead ? a : b;
            const Cursor& write = a_kind == AccessKind::kRead ? b : a;
            // A copy that is rounded up to 32 bytes reads some of the next block's elements.
            const bool may_be_padding = shared_size < int64_t{kBlockBytes} &&
                                        read.access->range.length >= kBlockBytes &&
                                        read.begin < write.begin;
            return ReportRace(a, b, may_be_padding ? Severity::kWarning : Severity::kError,
                              "the same bytes of",
                              write.access->is_cached
                                  ? "Call DataCacheCleanAndInvalid and SyncAll between the two"
                                  : "Call SyncAll between the two");
        }
        if (a_kind == AccessKind::kAtomicWrite || b_kind == AccessKind::kAtomicWrite) {
            return ReportRace(a, b, Severity::kError, "the same bytes of",
                              "Call SyncAll between the two, or initialize the output with "
                              "InitValue in the operator's definition");
        }
        if (IsIntact(a) && IsIntact(b)) {
            return ReportRace(a, b, Severity::kWarning, "the same bytes of",
                              "Both write the same values, so the result does not depend on "
                              "their order");
        }
        ReportRace(a, b, Severity::kError, "the same bytes of",
                   "Give each block its own range, copy a tail with DataCopyPad, or use "
                   "SetAtomicAdd");
    }

    void ReportRace(const Cursor& a, const Cursor& b, Severity severity, const char* relation,
                    const char* advice) {
        const Cursor& first = a.block < b.block ? a : b;
        const Cursor& second = a.block < b.block ? b : a;
        const GlobalAccess& access = *second.access;
        if (launch_.HasFailed()) return;
        if (severity == Severity::kWarning && launch_.HasWarning(access.call)) return;
        const bool is_workspace = access.span->begin == launch_.GetSystemWorkspace();
        const uint8_t* const base = is_workspace ? launch_.GetUserWorkspace() : access.span->begin;
        launch_.AddReport(
            severity, second.block, access.call,
            FormatText("race between blocks: this call %s %s %s, at byte %ld, that %s %s in "
                       "block %u. %s",
                       GetVerb(access.kind), relation, access.span->name,
                       std::max(a.exact_begin, b.exact_begin) - base,
                       FormatCall(first.access->call).characters, GetVerb(first.access->kind),
                       first.block, advice));
    }

    Launch& launch_;
    const Granularity granularity_;
    Frontier frontiers_[int(AccessKind::kScalarWrite) + 1];
    std::vector<WriteState> states_;
};

bool HasScalarWrites(Launch& launch) {
    for (uint32_t block = 0; block < launch.config.block_count; ++block) {
        for (const GlobalAccess& access : launch.GetLog(block).accesses) {
            if (access.kind == AccessKind::kScalarWrite) return true;
        }
    }
    return false;
}

}  // namespace

void ReportBlockRaces(Launch& launch) {
    RaceFinder(launch, Granularity::kBytes).ReportRaces();
    if (HasScalarWrites(launch)) RaceFinder(launch, Granularity::kCacheLines).ReportRaces();
}

}  // namespace cannpkg
