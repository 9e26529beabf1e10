// The scalar unit's accesses to single elements, and what is known of the values that it has read.
#pragma once

#include "undefined_bytes.h"

namespace cannpkg {

struct Core;

class ScalarUnit {
public:
    // Scalar code is compiled by the host's compiler, so an undefined value cannot be followed
    // through it. It is attributed to the next value that the scalar unit passes to a call.
    void NoteUndefinedRead(const void* value, size_t size, const Origin&);
    // Returns true and sets `origin` if an undefined value was read since the last call of this
    // function. The origin is certain if `value` is the value that was read.
    bool TakeOrigin(const void* value, size_t size, Origin& origin);
    void ForgetUndefinedRead() { undefined_size_ = 0; }

    // Reports a read of an element in global memory whose value in the data cache is stale.
    void CheckCachedRead(Core&, const uint8_t* address, size_t size);
    // Forgets the reads of a range, or all reads if `begin` is null.
    void InvalidateCachedReads(const uint8_t* begin, size_t size);

    // operator() returns a reference, which the kernel may read or write. The next call completes
    // the access: it was a write if the element has changed.
    struct Reference {
        Call call;
        LocalView local;
        GlobalView global;
        uint64_t index;
        size_t size;
        uint8_t* address;
        uint64_t previous_value;
    };
    void* BeginReference(const Reference&);
    bool HasReference() const { return reference_.address; }
    void CompleteReference(Core&);

    // Substitutes for an element in the allowed overrun of a global tensor.
    alignas(8) uint8_t overrun_element[kBlockBytes] = {};

private:
    struct CachedRead {
        const uint8_t* address;
        uint64_t value;
        uint32_t size;
        CallSites::Index site;
    };
    // Far fewer elements than the data cache holds, indexed by their aligned 8 bytes.
    static constexpr size_t kCachedReadCount = 32;

    CachedRead cached_reads_[kCachedReadCount] = {};
    uint64_t undefined_value_ = 0;
    size_t undefined_size_ = 0;
    Origin undefined_origin_;
    Reference reference_{};
};

}  // namespace cannpkg
