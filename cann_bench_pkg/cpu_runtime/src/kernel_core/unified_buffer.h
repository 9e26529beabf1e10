// A core's Unified Buffer (UB), and the one path through which every call accesses it.
#pragma once

#include "access_history.h"
#include "cannpkg_memory.h"

namespace cannpkg {

struct Core;

class UnifiedBuffer {
public:
    explicit UnifiedBuffer(uint32_t size);

    bool IsAllocated() const { return data_ && shadow_.GetData(); }
    uint32_t GetSize() const { return size_; }
    uint8_t* GetData() const { return data_; }
    // Two registers are stored after UB, so that calls can treat them as tensors: the compare
    // mask, and the result of a reduction before it is stored.
    LocalView GetCompareRegister() const { return GetRegister(0); }
    LocalView GetAccumulator() const { return GetRegister(1); }
    // The device has no such register, so two reductions do not race on it.
    void ReleaseAccumulator() { history_.ForgetBlock(PIPE_V, GetAccumulator().begin); }
    uint32_t GetReservedSize() const { return reserved_size_; }

    // Starts a block, for which no byte has been written.
    void Reset(bool tracks_undefined_bytes);
    // Prepares the addresses below `end` for their first use in this block.
    void Reserve(uint64_t end);

    // Null if the checks are off, or if a raw pointer may have defined any byte.
    UndefinedBytes* GetUndefinedBytes() { return is_tracking_ ? &undefined_bytes_ : nullptr; }
    // Declares that a call has left arbitrary values in `range`.
    void Clobber(UbRange range, const Origin& origin) {
        if (is_tracking_ && range.begin < range.end) undefined_bytes_.Overwrite(range, origin);
    }
    void StopTracking() { is_tracking_ = false; }

private:
    friend class UbAccess;

    LocalView GetRegister(uint32_t index) const {
        const uint64_t address = size_ + index * kBlockBytes;
        return {address, address + kBlockBytes, kBlockBytes, nullptr};
    }

    const uint32_t size_;
    // A call may load all of a repeat that starts in UB, though it uses only the active lanes.
    const size_t capacity_ = RoundUp(size_, kRepeatBytes) + 2 * kRepeatBytes;
    GuardedMemory memory_, shadow_;
    uint8_t* const data_ = memory_.GetData();
    UndefinedBytes undefined_bytes_;
    AccessHistory history_;
    uint32_t reserved_size_ = 0;
    bool is_tracking_ = false;
    // The ranges of the current UbAccess. They are stored here to reuse their capacity.
    std::vector<UbRange> reads_, writes_;
};

// The UB ranges that one call reads and writes. Adding a range checks its bounds and its tensor's
// lifetime. Run checks the order between pipes, and tracks undefined bytes.
class UbAccess {
public:
    UbAccess(Core&, pipe_t);

    // Each returns the UB address of the range, which starts `offset` bytes into the tensor.
    uint32_t AddRead(const LocalView& tensor, uint64_t offset, uint64_t size) {
        return AddRange(ub_.reads_, tensor, offset, size);
    }
    uint32_t AddWrite(const LocalView& tensor, uint64_t offset, uint64_t size) {
        return AddRange(ub_.writes_, tensor, offset, size);
    }
    // Declares an operand from the scalar unit, which may be a value that it read undefined.
    void AddScalar(const void* value, size_t size);

    // Calls `compute(ub)`, which must depend on UB only through the ranges that were added. It is
    // called on the alternate content first, if a byte that it reads is undefined.
    template <class Compute>
    void Run(Compute compute) {
        for (uint8_t* ub = Begin(); ub; ub = Advance(ub)) compute(ub);
    }
    // For accesses that a device makes, but whose values nothing here needs.
    void Check() {
        Run([](uint8_t*) {});
    }
    // Like Check, but leaves the written bytes as defined or undefined as they were.
    void CheckPipeOrder();

private:
    uint32_t AddRange(std::vector<UbRange>&, const LocalView&, uint64_t offset, uint64_t size);
    uint8_t* Begin();
    uint8_t* Advance(const uint8_t* finished_ub);

    Core& core_;
    UnifiedBuffer& ub_;
    const pipe_t pipe_;
    bool reads_undefined_bytes_ = false;
    bool has_undefined_scalar_ = false;
    Origin origin_;
};

// Returns the UB address of a range in `tensor`, after checking its bounds and lifetime.
uint32_t ResolveUbRange(const LocalView& tensor, uint64_t offset, uint64_t size);
void RequireAligned(const LocalView&, uint64_t unit = kBlockBytes);

}  // namespace cannpkg
