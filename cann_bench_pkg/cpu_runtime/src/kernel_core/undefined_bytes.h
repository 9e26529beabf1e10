// Tracks which bytes of UB hold values that the kernel did not define.
//
// UB has a second, alternate content in which each undefined byte has another value. A call that
// reads an undefined byte runs on both, and its result is undefined wherever the two differ. So no
// API needs a propagation rule, and a masked, discarded or unselected value is never reported.
#pragma once

#include "architecture.h"
#include "report.h"

namespace cannpkg {

// The content of undefined UB. It is a large, finite number in every type.
constexpr uint8_t kUndefinedByte = 0x5a;

// A range of UB addresses.
struct UbRange {
    uint32_t begin, end;
};

// Where an undefined value came from.
struct Origin {
    enum Kind : uint8_t { kUb, kGlobalMemory, kOverrun, kPadding, kWorkBuffer, kReservedUb };

    Kind kind = kUb;
    bool is_computed = false;  // Whether a vector or scalar instruction has processed the value.
    bool is_certain = true;    // False if the value may only have influenced scalar code.
    CallSites::Index site = 0;
    const char* span_name = nullptr;
};

// Such as "uninitialized UB, which Add at add.cpp:7 read".
Text FormatOrigin(const Origin&, const CallSites&);
const char* GetOriginAdvice(const Origin&);

class UndefinedBytes {
public:
    // The bytes of per-block and per-byte state that are needed for a UB of `ub_size` bytes.
    static size_t GetStorageSize(size_t ub_size);
    UndefinedBytes(uint8_t* ub, uint8_t* storage, size_t ub_size);

    // Gives `range`, which is aligned to blocks, the content of UB that was never written.
    void Initialize(UbRange range);
    void MarkDefined(UbRange);
    // Replaces the content of `range` by undefined values.
    void Overwrite(UbRange range, const Origin&);
    // Keeps the content of `range`, but treats it as undefined.
    void MarkUndefined(UbRange range, const Origin&);

    // Returns the first run of undefined bytes in `range`, which is empty if there is none.
    UbRange FindUndefined(UbRange range) const;
    // `site` is the call that reads `address`, which is the origin if that was never written.
    Origin GetOrigin(uint32_t address, CallSites::Index site) const;
    // Whether the 8 bytes at `address` are undefined in every bit, because nothing has computed
    // with them.
    bool IsUnmodifiedWord(uint32_t address) const;

    uint8_t* GetAlternateUb() const { return alternate_; }
    void FillAlternate(UbRange);
    // Marks the bytes of `range` as undefined where the two contents differ, or else as defined.
    void CompareWithAlternate(UbRange range, const Origin&);

private:
    enum BlockState : uint8_t { kDefined, kNeverWritten, kHasOrigin };

    // Recomputes the state of each block that intersects `range`.
    void UpdateBlocks(UbRange range, const Origin*);

    uint8_t* const ub_;
    uint8_t* const difference_;  // ub_ XOR the alternate content. Zero for a defined byte.
    uint8_t* const alternate_;   // Valid only in the ranges of the current call.
    Origin* const origins_;
    BlockState* const states_;
};

}  // namespace cannpkg
