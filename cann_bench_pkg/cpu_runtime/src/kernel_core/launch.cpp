#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include <memory>

#include "block_races.h"
#include "core.h"
#include "crash_handler.h"

namespace cannpkg {

namespace {

constexpr Call kLaunchCall{"launch", {nullptr, 0}};

class Lock {
public:
    explicit Lock(pthread_mutex_t& mutex) : mutex_(mutex) { pthread_mutex_lock(&mutex_); }
    Lock(const Lock&) = delete;
    ~Lock() { pthread_mutex_unlock(&mutex_); }

private:
    pthread_mutex_t& mutex_;
};

bool AreChecksEnabled() {
    const char* value = getenv("CANNPKG_CPU_CHECKS");
    return !value || strcmp(value, "0") != 0;
}

// Whether an earlier launch of this kernel has printed a warning for `call`.
bool WasPrintedBefore(const Call& call, bool remember) {
    static std::vector<Call> printed_calls;
    for (const Call& printed_call : printed_calls) {
        if (IsSameCall(printed_call, call)) return true;
    }
    if (remember) printed_calls.push_back(call);
    return false;
}

}  // namespace

Launch::Launch(const CannpkgLaunch& config)
    : config(config),
      are_checks_enabled(AreChecksEnabled()),
      arguments_(config.arguments, config.arguments + config.argument_count),
      blocks_(config.block_count) {}

const CannpkgSpan* Launch::FindSpan(const uint8_t* address, uint64_t extra_bytes) const {
    // Arguments may overlap. The span that ends last is selected, and of those, an output.
    const CannpkgSpan* selected = nullptr;
    for (const CannpkgSpan* span = config.memory; span != config.memory + config.memory_count;
         ++span) {
        if (address < span->begin || uint64_t(address - span->begin) >= span->size + extra_bytes) {
            continue;
        }
        if (!selected ||
            span->begin + span->size + span->is_output > selected->begin + selected->size) {
            selected = span;
        }
    }
    return selected;
}

void Launch::PrepareMemory() {
    const CannpkgSpan* const workspace = FindSpan(GetSystemWorkspace());
    const CannpkgSpan* const spans_end = config.memory + config.memory_count;
    for (const CannpkgSpan* span = config.memory; span != spans_end; ++span) {
        auto is_overlapping_output = [&](const CannpkgSpan& other) {
            return other.is_output && other.begin < span->begin + span->size &&
                   span->begin < other.begin + other.size;
        };
        is_writable_.push_back(span == workspace ||
                               std::any_of(config.memory, spans_end, is_overlapping_output));
        if (span != workspace) tensor_bytes_ += span->size;
    }
    // The logs of all blocks, and the sweep over them, need about as much memory as the tensors.
    constexpr size_t kBytesPerLogEntry = 3 * sizeof(GlobalAccess);
    max_log_size_ =
        std::max(tensor_bytes_ / kBytesPerLogEntry, size_t{1} << 17) / config.block_count + 64;

    // The user workspace follows the system workspace, if tiling requested more than the latter.
    // It holds nothing from earlier launches that a kernel could rely on.
    if (!workspace || workspace->size == GetSystemWorkspaceSize()) return;
    const size_t offset = workspace->size > GetSystemWorkspaceSize() ? GetSystemWorkspaceSize() : 0;
    arguments_[kArgumentCount - 2] += offset;
    FillUninitialized(workspace->begin + offset, workspace->size - offset);
}

size_t Launch::GetThreadCount() const {
    // A thread's start-up time and its copy of UB are worthwhile only for this much data.
    constexpr size_t kBytesPerThread = 512 * 1024;
    cpu_set_t cpus;
    const size_t cpu_count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    return std::min({cpu_count, size_t{config.block_count}, 1 + tensor_bytes_ / kBytesPerThread});
}

bool Launch::StartThread() {
    auto run_blocks = [](void* launch) -> void* {
        static_cast<Launch*>(launch)->RunBlocks();
        return nullptr;
    };
    const Lock lock(mutex_);
    pthread_t thread;
    if (pthread_create(&thread, nullptr, run_blocks, this) != 0) return false;
    threads_.push_back(thread);
    return true;
}

uint32_t Launch::ClaimBlock() {
    const Lock lock(mutex_);
    return HasFailed() || next_block_ == config.block_count ? kNoBlock : next_block_++;
}

void Launch::RunBlocks() {
    const SignalStack signal_stack;
    const auto core = std::make_unique<Core>(*this);
    for (uint32_t block; (block = ClaimBlock()) != kNoBlock;) {
        core->RunBlock(block, kLaunchCall, arguments_.data());
        const Lock lock(mutex_);
        StopBlock(block, BlockStatus::kFinished);
    }
}

void Launch::StopBlock(uint32_t block, BlockStatus status) {
    blocks_[block].status = status;
    while (first_runnable_block_ < config.block_count &&
           blocks_[first_runnable_block_].status != BlockStatus::kRunnable) {
        ++first_runnable_block_;
    }
    const bool are_all_stopped = first_runnable_block_ == config.block_count;
    if (are_all_stopped && waiting_block_ != kNoBlock && !HasFailed()) ReleaseWaitingBlocks();
    pthread_cond_broadcast(&status_changed_);
}

void Launch::ReleaseWaitingBlocks() {
    for (uint32_t block = 0; block < config.block_count; ++block) {
        if (blocks_[block].status != BlockStatus::kFinished) continue;
        return AddReport(Severity::kError, waiting_block_, waiting_call_,
                         FormatText("block %u ended without reaching this barrier, so the device "
                                    "would wait forever. Call SyncAll equally often in every block",
                                    block));
    }
    ReportBlockRaces(*this);
    if (HasFailed()) return;
    for (Block& block : blocks_) {
        // Other blocks do not see a write that is still in a data cache, even after the barrier.
        std::vector<GlobalAccess>& accesses = block.log.accesses;
        auto is_visible = [](const GlobalAccess& access) { return !access.is_cached; };
        accesses.erase(std::remove_if(accesses.begin(), accesses.end(), is_visible),
                       accesses.end());
        block.status = BlockStatus::kRunnable;
    }
    first_runnable_block_ = 0;
    waiting_block_ = kNoBlock;
}

void Launch::WaitForLowerBlocks(uint32_t block) {
    const Lock lock(mutex_);
    while (first_runnable_block_ < block) pthread_cond_wait(&status_changed_, &mutex_);
}

bool Launch::WaitForAllBlocks(uint32_t block, const Call& call) {
    const Lock lock(mutex_);
    if (config.block_count > config.core_count) {
        AddReport(Severity::kError, block, call,
                  FormatText("%u blocks cannot run at once on %u cores, so the device would wait "
                             "forever. Pass at most GetCoreNumAiv() to SetBlockDim",
                             config.block_count, config.core_count));
    } else if (next_block_ < config.block_count && !HasFailed() && !StartThread()) {
        AddReport(Severity::kError, block, call, FormatText("cannot start a thread for a block"));
    }
    if (block < waiting_block_) {
        waiting_block_ = block;
        waiting_call_ = call;
    }
    StopBlock(block, BlockStatus::kWaiting);
    while (blocks_[block].status == BlockStatus::kWaiting && !HasFailed()) {
        pthread_cond_wait(&status_changed_, &mutex_);
    }
    return blocks_[block].status == BlockStatus::kRunnable;
}

Text Launch::FormatReport(uint32_t block, const Call& call, const Text& message) const {
    const Text location = call.location.file ? FormatLocation(call.location) : Text{};
    return FormatText("%s, block %u of %u: %s%s%s: %s", kOperatorType, block, config.block_count,
                      location.characters, call.location.file ? ": " : "", call.api_name,
                      message.characters);
}

void Launch::AddReport(Severity severity, uint32_t block, const Call& call, const Text& message) {
    const Lock lock(mutex_);
    if (severity == Severity::kError) {
        if (block >= failed_block_) return;
        failed_block_ = block;
        snprintf(config.error, config.error_size, "%s",
                 FormatReport(block, call, message).characters);
        return;
    }
    if (WasPrintedBefore(call, /*remember=*/false)) return;
    for (Warning& warning : warnings_) {
        if (!IsSameCall(warning.call, call)) continue;
        if (block < warning.block) warning = {block, call, message};
        return;
    }
    warnings_.push_back({block, call, message});
}

bool Launch::HasWarning(const Call& call) const {
    auto is_for_call = [&](const Warning& warning) { return IsSameCall(warning.call, call); };
    return std::any_of(warnings_.begin(), warnings_.end(), is_for_call) ||
           WasPrintedBefore(call, /*remember=*/false);
}

void Launch::PrintWarnings() const {
    // Blocks above a failed one may or may not have run.
    for (uint32_t block = 0; block < config.block_count && block <= failed_block_; ++block) {
        for (const Warning& warning : warnings_) {
            if (warning.block != block || WasPrintedBefore(warning.call, /*remember=*/true)) {
                continue;
            }
            fprintf(stderr, "cannpkg: warning: %s\n",
                    FormatReport(block, warning.call, warning.message).characters);
        }
    }
}

bool Launch::Run() {
    if (config.argument_count != kArgumentCount) {
        AddReport(Severity::kError, 0, kLaunchCall,
                  FormatText("the kernel expects %zu arguments, got %zu", kArgumentCount,
                             config.argument_count));
        return false;
    }
    PrepareMemory();
    {
        const CrashHandler crash_handler;
        // If a thread cannot be started, the others run its blocks.
        for (size_t count = GetThreadCount(); count > 1; --count) StartThread();
        RunBlocks();
        // A running block may still start threads.
        for (size_t index = 0;; ++index) {
            pthread_t thread;
            {
                const Lock lock(mutex_);
                if (index == threads_.size()) break;
                thread = threads_[index];
            }
            pthread_join(thread, nullptr);
        }
    }
    if (!HasFailed()) ReportBlockRaces(*this);
    for (uint32_t block = 0; block < config.block_count; ++block) {
        GetLog(block).undefined_stores.Report(*this, block);
    }
    PrintWarnings();
    return !HasFailed();
}

}  // namespace cannpkg

int cannpkg_launch_kernel(const CannpkgLaunch* config) { return !cannpkg::Launch(*config).Run(); }
