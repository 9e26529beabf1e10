// For each block of UB, the last read and the last write of each pipe.
#pragma once

#include <vector>

#include "pipe_order.h"
#include "undefined_bytes.h"

namespace cannpkg {

class AccessHistory {
public:
    static size_t GetStorageSize(size_t ub_size);
    // `storage` is zero. It is never cleared, because times only increase.
    AccessHistory(uint8_t* storage, size_t ub_size);

    // Resolves each race between `access`, which covers `ranges`, and an earlier access.
    void CheckRaces(PipeOrder&, const CallSites&, const PipeAccess& access,
                    const std::vector<UbRange>& ranges) const;
    void Record(pipe_t, bool is_write, uint64_t time, CallSites::Index,
                const std::vector<UbRange>& ranges);
    // Forgets the pipe's accesses to the block at `address`.
    void ForgetBlock(pipe_t, uint32_t address);

private:
    // From the highest bits: the time, the call site, and the first and last byte in the block.
    // So one comparison of a cell tells whether its access is later than a given time.
    using Cell = int64_t;

    // A row has one cell for each block.
    static int GetRow(pipe_t pipe, bool is_write) { return 2 * pipe + !is_write; }

    Cell* const cells_;
    const size_t block_count_;
    uint32_t used_rows_ = 0;
    uint64_t last_times_[2 * kPipeCount] = {};
};

}  // namespace cannpkg
