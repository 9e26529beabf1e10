#include "access_history.h"

#include <algorithm>

namespace cannpkg {

namespace {

constexpr int kByteBits = 5;
constexpr int kSiteShift = 2 * kByteBits;
constexpr int kTimeShift = kSiteShift + 8 * sizeof(CallSites::Index);
constexpr int64_t kLastByteMask = kBlockBytes - 1;

// Returns the block of `range` whose cell is at least `first_racing_cell` and overlaps `range`, or
// -1 if there is none.
int64_t FindRacingBlock(const int64_t* cells, UbRange range, int64_t first_racing_cell) {
    const size_t first_block = range.begin / kBlockBytes;
    const size_t end_block = RoundUp(range.end) / kBlockBytes;
    int64_t all_signs = -1;
    for (size_t block = first_block; block < end_block; ++block) {
        all_signs &= cells[block] - first_racing_cell;
    }
    if (all_signs < 0) return -1;

    for (size_t block = first_block; block < end_block; ++block) {
        const int64_t cell = cells[block];
        const uint64_t first_byte = block * kBlockBytes + (cell >> kByteBits & kLastByteMask);
        const uint64_t last_byte = block * kBlockBytes + (cell & kLastByteMask);
        if (cell >= first_racing_cell && first_byte < range.end && last_byte >= range.begin) {
            return block;
        }
    }
    return -1;
}

// Extends the bytes of `cell` by those of `previous`, if they adjoin and have the same time.
int64_t MergeCells(int64_t cell, int64_t previous) {
    const int64_t first = cell >> kByteBits & kLastByteMask, last = cell & kLastByteMask;
    const int64_t previous_first = previous >> kByteBits & kLastByteMask;
    const int64_t previous_last = previous & kLastByteMask;
    if (cell >> kTimeShift != previous >> kTimeShift || first > previous_last + 1 ||
        previous_first > last + 1) {
        return cell;
    }
    return cell >> kSiteShift << kSiteShift | std::min(first, previous_first) << kByteBits |
           std::max(last, previous_last);
}

}  // namespace

size_t AccessHistory::GetStorageSize(size_t ub_size) {
    return 2 * kPipeCount * (ub_size / kBlockBytes) * sizeof(Cell);
}

AccessHistory::AccessHistory(uint8_t* storage, size_t ub_size)
    : cells_(reinterpret_cast<Cell*>(storage)), block_count_(ub_size / kBlockBytes) {}

void AccessHistory::CheckRaces(PipeOrder& order, const CallSites& sites, const PipeAccess& access,
                               const std::vector<UbRange>& ranges) const {
    if (ranges.empty()) return;
    constexpr uint32_t kWriteRows = 0x5555'5555;
    uint32_t rows = access.is_write ? used_rows_ : used_rows_ & kWriteRows;
    for (; rows; rows &= rows - 1) {
        const int row = __builtin_ctz(rows);
        const auto pipe = pipe_t(row / 2);
        const uint64_t completed_time = order.GetCompletedTime(pipe, access.pipe);
        if (last_times_[row] <= completed_time || !PipeOrder::CanRace(pipe, access.pipe)) continue;

        const Cell* const cells = cells_ + row * block_count_;
        for (UbRange range : ranges) {
            // A cell may have lost an earlier access to other bytes of its block. Auto-sync would
            // insert an event for that access, on which later calls may rely.
            if (access.pipe == PIPE_S && kHasAutoSync) {
                range = {uint32_t(range.begin & ~kLastByteMask), uint32_t(RoundUp(range.end))};
            }
            const int64_t block = FindRacingBlock(cells, range, (completed_time + 1) << kTimeShift);
            if (block < 0) continue;
            const Call& call = sites.Get(CallSites::Index(cells[block] >> kSiteShift));
            order.ResolveRace({call, pipe, row == GetRow(pipe, true)}, access, "UB");
            break;
        }
    }
}

void AccessHistory::ForgetBlock(pipe_t pipe, uint32_t address) {
    for (const bool is_write : {false, true}) {
        cells_[GetRow(pipe, is_write) * block_count_ + address / kBlockBytes] = 0;
    }
}

void AccessHistory::Record(pipe_t pipe, bool is_write, uint64_t time, CallSites::Index site,
                           const std::vector<UbRange>& ranges) {
    if (ranges.empty()) return;
    const int row = GetRow(pipe, is_write);
    used_rows_ |= 1 << row;
    last_times_[row] = time;
    Cell* const cells = cells_ + row * block_count_;
    const Cell whole_block = time << kTimeShift | site << kSiteShift | kLastByteMask;
    for (const UbRange range : ranges) {
        const size_t first_block = range.begin / kBlockBytes;
        const size_t last_block = (range.end - 1) / kBlockBytes;
        const Cell previous_first = cells[first_block], previous_last = cells[last_block];
        std::fill(cells + first_block, cells + last_block + 1, whole_block);
        cells[first_block] |= range.begin % kBlockBytes << kByteBits;
        cells[last_block] -= kLastByteMask - (range.end - 1) % kBlockBytes;
        if ((range.begin | range.end) % kBlockBytes == 0) continue;
        cells[first_block] = MergeCells(cells[first_block], previous_first);
        cells[last_block] = MergeCells(cells[last_block], previous_last);
    }
}

}  // namespace cannpkg
