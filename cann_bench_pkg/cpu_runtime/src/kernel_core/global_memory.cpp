#include "core.h"

namespace cannpkg {

namespace {

// Bytes that are in both ranges, at `offset` in the burst `index` of the first range.
struct Overlap {
    uint64_t index, offset, size;
};

// Returns the first overlap, whose size is 0 if there is none.
Overlap FindOverlap(const StridedRange& a, const StridedRange& b) {
    if (a.GetEnd() <= b.begin || b.GetEnd() <= a.begin) return {};
    for (uint64_t index = 0; index < a.count; ++index) {
        uint8_t* const burst = a.GetBurst(index);
        // The first burst of `b` that ends after the start of `burst`.
        const int64_t distance = burst - (b.begin + b.length);
        const uint64_t other_index =
            distance < 0 ? 0 : distance / std::max(b.stride, uint64_t{1}) + 1;
        if (other_index >= b.count) break;
        uint8_t* const begin = std::max(burst, b.GetBurst(other_index));
        uint8_t* const end = std::min(burst + a.length, b.GetBurst(other_index) + b.length);
        if (begin < end) return {index, uint64_t(begin - burst), uint64_t(end - begin)};
    }
    return {};
}

// Extends `access` by `next`, if that continues its stride. Loops therefore need one entry.
bool ExtendAccess(GlobalAccess& access, const GlobalAccess& next) {
    StridedRange& range = access.range;
    if (access.kind != next.kind || access.span != next.span ||
        access.is_cached != next.is_cached || range.length != next.range.length ||
        !IsSameCall(access.call, next.call) || next.range.begin < range.GetEnd()) {
        return false;
    }
    if (range.count == 1) range.stride = next.range.begin - range.begin;
    if (next.range.begin != range.GetBurst(range.count)) return false;
    if (next.range.count > 1 && next.range.stride != range.stride) return false;
    range.count += next.range.count;
    access.checksum += next.checksum;
    return true;
}

// Whether `burst` repeats a read or a cached write of `access`, and so cannot have other races.
bool IsRepeatedAccess(const GlobalAccess& access, const GlobalAccess& burst) {
    const StridedRange& range = access.range;
    if (access.kind != burst.kind || !(burst.kind == AccessKind::kRead || access.is_cached) ||
        burst.range.begin < range.begin || burst.range.GetEnd() > range.GetEnd()) {
        return false;
    }
    return range.count == 1 || range.stride == range.length ||
           (burst.range.begin - range.begin) % range.stride + burst.range.length <= range.length;
}

void LogBurst(Core& core, const GlobalAccess& burst) {
    constexpr size_t kSearchDepth = 8;
    std::vector<GlobalAccess>& accesses = core.GetLog().accesses;
    for (size_t age = 1; age <= std::min(kSearchDepth, accesses.size()); ++age) {
        GlobalAccess& access = accesses.end()[-age];
        if (ExtendAccess(access, burst) || IsRepeatedAccess(access, burst)) return;
    }
    if (accesses.size() >= core.launch.GetMaxLogSize()) {
        return ReportFault(Severity::kWarning,
                           "the block has made more than %zu irregular accesses to global memory. "
                           "Further ones are not checked for races between blocks",
                           accesses.size());
    }
    accesses.push_back(burst);
}

// Splits the cached scalar writes `accesses[index]`, so that those in `line` are no longer cached.
// The parts keep the checksum of the whole, so a race with them counts as one of different values.
void FlushLine(std::vector<GlobalAccess>& accesses, size_t index, const uint8_t* line) {
    const GlobalAccess whole = accesses[index];
    const StridedRange& range = whole.range;
    auto count_bursts_before = [&](const uint8_t* address) -> uint64_t {
        if (address <= range.begin) return 0;
        return std::min(range.count, (address - range.begin - 1) / std::max(range.stride, 1ul) + 1);
    };
    const uint64_t first = count_bursts_before(line);
    const uint64_t end = count_bursts_before(line + kCacheLineBytes);
    if (first == end) return;
    auto get_part = [&](uint64_t first_burst, uint64_t end_burst, bool is_cached) {
        GlobalAccess part = whole;
        part.range.begin = range.GetBurst(first_burst);
        part.range.count = end_burst - first_burst;
        part.is_cached = is_cached;
        return part;
    };
    accesses[index] = get_part(first, end, false);
    if (first > 0) accesses.push_back(get_part(0, first, true));
    if (end < range.count) accesses.push_back(get_part(end, range.count, true));
}

bool IsUninitialized(const uint8_t* begin, const uint8_t* end) {
    for (; begin < end; ++begin) {
        if (*begin != GetUninitializedByte(begin)) return false;
    }
    return true;
}

// Whether the aligned word at `word` is uninitialized. At the ends of `span`, 4 bytes suffice.
bool IsUninitializedWord(const CannpkgSpan& span, uint8_t* word) {
    const uint8_t* const begin = std::max(word, span.begin);
    const uint8_t* const end = std::min(word + 8, span.begin + span.size);
    return end - begin >= 4 && IsUninitialized(begin, end);
}

}  // namespace

GlobalBursts ResolveGlobalBursts(const GlobalView& tensor, uint64_t offset, uint64_t length,
                                 uint64_t stride, uint64_t count, uint64_t allowed_overrun) {
    if (!tensor.base) {
        AbortBlock(
            "a GlobalTensor is null: its argument is absent or empty, or SetGlobalBuffer was not "
            "called");
    }
    const Launch& launch = current_core->launch;
    uint8_t* const begin = tensor.address + offset;
    const CannpkgSpan* span = launch.FindSpan(tensor.base);
    // A base before the argument is valid with an offset that leads into it.
    if (!span) span = launch.FindSpan(begin);
    // A block with no elements to process often points its tensor at or past the end.
    if (!span) span = launch.FindSpan(tensor.base, ~uint32_t{0});
    if (!span) AbortBlock("a GlobalTensor points outside the kernel's arguments");
    if (begin < span->begin) {
        AbortBlock("access starts %lu bytes before %s", uint64_t(span->begin - begin), span->name);
    }
    const uint64_t start = begin - span->begin;
    const uint64_t size = (count - 1) * stride + length;
    if (start > span->size + allowed_overrun || size > span->size + allowed_overrun - start) {
        AbortBlock("access ends %lu bytes past the end of %s, whose size is %zu bytes",
                   start + size - span->size, span->name, span->size);
    }
    if (span->begin == launch.GetSystemWorkspace() && span->size <= GetSystemWorkspaceSize()) {
        ReportFault(Severity::kWarning,
                    "the device reserves the first %lu bytes of the workspace for the system. "
                    "Add GetLibApiWorkSpaceSize() to the workspace size",
                    GetSystemWorkspaceSize());
    }
    return {{begin, length, stride, count}, span};
}

StridedRange FindUninitialized(const CannpkgSpan& span, uint8_t* begin, uint8_t* end) {
    uint8_t* word = begin - uintptr_t(begin) % 8;
    while (word < end && !IsUninitializedWord(span, word)) {
        word += 8;
        // Skip whole repeats with a loop that the compiler vectorizes.
        for (; end - word >= int64_t{kRepeatBytes}; word += kRepeatBytes) {
            const auto* halves = reinterpret_cast<const uint32_t*>(word);
            uint32_t has_match = 0;
            for (size_t i = 0; i < kRepeatBytes / 4; ++i) {
                has_match |= -uint32_t{halves[i] == uint32_t(kUninitializedWord)};
            }
            if (has_match) break;
        }
    }
    uint8_t* const first = std::max(word, begin);
    if (first >= end) return {end, 0, 0, 1};
    while (word < end && IsUninitializedWord(span, word)) word += 8;
    return {first, uint64_t(std::min(word, end) - first), 0, 1};
}

void MarkInitialized(const CannpkgSpan& span, uint8_t* begin, uint64_t size) {
    uint8_t* const end = begin + size;
    if (!size || (uintptr_t(begin) | size) % 8 == 0) return;
    for (uint8_t* const edge : {begin, end - 1}) {
        uint8_t* const word = edge - uintptr_t(edge) % 8;
        if (!IsUninitializedWord(span, word)) continue;
        // The bytes at even addresses have values that data rarely has.
        for (uint8_t* byte = word; byte < word + 8; byte += 2) {
            if ((byte >= begin && byte < end) || uint64_t(byte - span.begin) >= span.size) continue;
            // Another block may be writing this byte.
            __sync_bool_compare_and_swap(byte, GetUninitializedByte(byte), kUndefinedByte);
            break;
        }
    }
}

void GlobalAccessTracker::Reset() {
    for (Window& window : windows_) window.count = 0;
    cached_writes_.count = flushed_access_count_ = 0;
}

void GlobalAccessTracker::CheckPipeRaces(Core& core, pipe_t pipe, AccessKind kind,
                                         const GlobalBursts& bursts, const uint8_t* source,
                                         uint64_t source_stride) {
    for (const pipe_t earlier_pipe : {PIPE_S, PIPE_MTE2, PIPE_MTE3}) {
        if (!PipeOrder::CanRace(earlier_pipe, pipe)) continue;
        const Window& window = windows_[earlier_pipe];
        for (uint64_t age = 1; age <= std::min(window.count, kWindowSize); ++age) {
            const RecentAccess& earlier = window.accesses[(window.count - age) % kWindowSize];
            if (earlier.time <= core.order.GetCompletedTime(earlier_pipe, pipe)) break;
            const bool commutes = kind == AccessKind::kRead || kind == AccessKind::kAtomicWrite;
            if (earlier.kind == kind && commutes) continue;
            const Overlap overlap = FindOverlap(bursts, earlier.range);
            const uint64_t valid_length = bursts.GetValidLength(overlap.index);
            if (!overlap.size || overlap.offset >= valid_length) continue;
            // Two writes of the same values may complete in either order.
            if (kind == AccessKind::kWrite && earlier.kind == kind &&
                memcmp(bursts.GetBurst(overlap.index) + overlap.offset,
                       source + overlap.index * source_stride + overlap.offset,
                       std::min(overlap.size, valid_length - overlap.offset)) == 0) {
                continue;
            }
            core.order.ResolveRace({earlier.call, earlier_pipe, earlier.kind != AccessKind::kRead},
                                   {core.call, pipe, kind != AccessKind::kRead},
                                   FormatText("a part of %s", bursts.span->name).characters);
        }
    }
}

void GlobalAccessTracker::CheckDataCache(const GlobalBursts& bursts) {
    for (uint64_t i = 0; i < std::min(cached_writes_.count, kWindowSize); ++i) {
        const RecentAccess& write = cached_writes_.accesses[i];
        if (!FindOverlap(write.range, bursts).size) continue;
        return ReportFault(Severity::kWarning,
                           "accesses a part of %s that %s wrote to the data cache, which copies "
                           "bypass. Call DataCacheCleanAndInvalid between the two",
                           bursts.span->name, FormatCall(write.call).characters);
    }
}

void GlobalAccessTracker::Track(Core& core, pipe_t pipe, AccessKind kind,
                                const GlobalBursts& bursts, const uint8_t* source,
                                uint64_t source_stride) {
    if (!core.are_checks_enabled) return;
    if (kind == AccessKind::kRead && !core.launch.IsWritable(*bursts.span)) return;

    // An overrun is not accessed, so it cannot race.
    GlobalBursts valid_bursts = bursts;
    if (bursts.count == 1) valid_bursts.length = bursts.GetValidLength(0);
    if (!valid_bursts.length) return;
    CheckPipeRaces(core, pipe, kind, valid_bursts, source, source_stride);
    if (pipe != PIPE_S) CheckDataCache(valid_bursts);
    const RecentAccess access{valid_bursts, core.call, kind, core.order.GetTime()};
    const bool is_cached = kind == AccessKind::kScalarWrite;
    windows_[pipe].accesses[windows_[pipe].count++ % kWindowSize] = access;
    if (is_cached) cached_writes_.accesses[cached_writes_.count++ % kWindowSize] = access;

    UndefinedStores& undefined_stores = core.GetLog().undefined_stores;
    const bool overwrites = kind == AccessKind::kWrite || kind == AccessKind::kScalarWrite;
    for (uint64_t i = 0; overwrites && !undefined_stores.IsEmpty() && i < bursts.count; ++i) {
        undefined_stores.Remove(bursts.GetBurst(i), bursts.GetBurst(i) + bursts.length);
    }

    if (core.launch.config.block_count == 1) return;
    for (uint64_t index = 0; index < bursts.count; ++index) {
        const StridedRange burst{bursts.GetBurst(index), bursts.GetValidLength(index), 0, 1};
        if (!burst.length) break;
        const uint64_t checksum =
            source ? ComputeChecksum(burst.begin, source + index * source_stride, burst.length) : 0;
        LogBurst(core, {burst, bursts.span, core.call, kind, is_cached, checksum});
    }
}

void GlobalAccessTracker::FlushDataCache(Core& core, const uint8_t* line) {
    std::vector<GlobalAccess>& accesses = core.GetLog().accesses;
    // Beyond this many entries, all lines are flushed, so that the time stays linear.
    constexpr size_t kMaxSearchCount = 256;
    const bool flushes_all = !line || accesses.size() - flushed_access_count_ > kMaxSearchCount;
    for (size_t i = flushed_access_count_, count = accesses.size(); i < count; ++i) {
        if (flushes_all) accesses[i].is_cached = false;
        if (accesses[i].is_cached) FlushLine(accesses, i, line);
    }
    // A loop that flushes each of its writes needs one entry too.
    if (accesses.size() > std::max(flushed_access_count_, size_t{1}) &&
        ExtendAccess(accesses.end()[-2], accesses.back())) {
        accesses.pop_back();
    }
    while (flushed_access_count_ < accesses.size() && !accesses[flushed_access_count_].is_cached) {
        ++flushed_access_count_;
    }

    Window& writes = cached_writes_;
    const uint64_t count = line ? std::min(writes.count, kWindowSize) : 0;
    writes.count = 0;
    for (uint64_t i = 0; i < count; ++i) {
        if (uint64_t(writes.accesses[i].range.begin - line) < kCacheLineBytes) continue;
        writes.accesses[writes.count++] = writes.accesses[i];
    }
}

void FlushDataCache(const Call& call, const void* address) {
    Core& core = BeginCall(call);
    const auto* line = static_cast<const uint8_t*>(address);
    // On the device, every argument starts at a cache line.
    if (const CannpkgSpan* span = core.launch.FindSpan(line)) {
        line -= (line - span->begin) % kCacheLineBytes;
    }
    core.global_accesses.FlushDataCache(core, line);
    core.scalar_unit.InvalidateCachedReads(line, kCacheLineBytes);
}

}  // namespace cannpkg
