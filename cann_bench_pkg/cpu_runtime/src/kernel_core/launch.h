// One launch of a kernel: its blocks, the threads that run them, and its reports.
//
// Threads claim blocks in increasing order. A block that waits for all others keeps its thread and
// starts another. Whatever must be ordered between blocks happens in the order of their indexes, so
// that results and reports do not depend on the number of threads.
#pragma once

#include <pthread.h>

#include <vector>

#include "global_memory.h"

namespace cannpkg {

class Launch {
public:
    explicit Launch(const CannpkgLaunch&);
    // Runs all blocks and prints their warnings. Returns false if `config.error` has been set.
    bool Run();

    // Returns the span that contains `address`, with each span extended by `extra_bytes`.
    const CannpkgSpan* FindSpan(const uint8_t* address, uint64_t extra_bytes = 0) const;
    // Whether `span` is the workspace or overlaps an output. Reads of other spans cannot race.
    bool IsWritable(const CannpkgSpan& span) const { return is_writable_[&span - config.memory]; }
    uint8_t* GetSystemWorkspace() const { return config.arguments[kArgumentCount - 2]; }
    uint8_t* GetUserWorkspace() const { return arguments_[kArgumentCount - 2]; }

    // Waits until every block with a lower index has finished, or waits in SyncAll.
    void WaitForLowerBlocks(uint32_t block);
    // Implements SyncAll. Returns false if the launch has failed.
    bool WaitForAllBlocks(uint32_t block, const Call&);

    BlockLog& GetLog(uint32_t block) { return blocks_[block].log; }
    size_t GetMaxLogSize() const { return max_log_size_; }

    // Keeps the error of the lowest block, and for each call site, the warnings of the lowest.
    void AddReport(Severity, uint32_t block, const Call&, const Text& message);
    // These two are for use while all blocks are stopped.
    bool HasFailed() const { return failed_block_ != kNoBlock; }
    bool HasWarning(const Call&) const;

    const CannpkgLaunch& config;
    const bool are_checks_enabled;

private:
    static constexpr uint32_t kNoBlock = ~uint32_t{0};

    enum class BlockStatus : uint8_t { kRunnable, kWaiting, kFinished };
    struct Block {
        BlockStatus status = BlockStatus::kRunnable;
        BlockLog log;
    };
    struct Warning {
        uint32_t block;
        Call call;
        Text message;
    };

    void PrepareMemory();
    size_t GetThreadCount() const;
    bool StartThread();
    void RunBlocks();
    uint32_t ClaimBlock();
    void StopBlock(uint32_t block, BlockStatus);
    void ReleaseWaitingBlocks();
    Text FormatReport(uint32_t block, const Call&, const Text& message) const;
    void PrintWarnings() const;

    std::vector<uint8_t*> arguments_;
    std::vector<uint8_t> is_writable_;
    size_t tensor_bytes_ = 0;
    size_t max_log_size_ = 0;

    // `mutex_` protects the members below. It is recursive, because the last block to stop runs
    // checks that add reports.
    pthread_mutex_t mutex_ = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_cond_t status_changed_ = PTHREAD_COND_INITIALIZER;
    std::vector<Block> blocks_;
    std::vector<pthread_t> threads_;
    uint32_t next_block_ = 0;
    uint32_t first_runnable_block_ = 0;
    uint32_t waiting_block_ =
        kNoBlock;  // The lowest block in SyncAll, which called `waiting_call_`.
    Call waiting_call_{};
    uint32_t failed_block_ = kNoBlock;
    std::vector<Warning> warnings_;
};

}  // namespace cannpkg
