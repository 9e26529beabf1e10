// The undefined bytes that a block has stored in outputs, and has not overwritten since.
#pragma once

#include <vector>

#include "cannpkg_launch.h"
#include "undefined_bytes.h"

namespace cannpkg {

struct Core;
class Launch;

class UndefinedStores {
public:
    // Declares that the current call has stored `size` undefined bytes at `address`.
    void Add(Core&, const CannpkgSpan&, const uint8_t* address, uint64_t size, const Origin&,
             Severity);
    // Declares that the bytes from `begin` to `end` are overwritten.
    void Remove(const uint8_t* begin, const uint8_t* end);
    bool IsEmpty() const { return runs_.empty(); }
    // Reports the stores that no other block has overwritten. All blocks must have stopped.
    void Report(Launch&, uint32_t block) const;

private:
    // A call site's stores of one severity share the message of the first.
    struct Message {
        Call call;
        Severity severity;
        Text text;
    };
    struct Run {
        Run(const CannpkgSpan*, const uint8_t* begin, const uint8_t* end, size_t message_index);

        const CannpkgSpan* span;
        const uint8_t *begin, *end;
        size_t message_index;
        // Other blocks' stores are not tracked, so they are recognized by a change of these.
        uint8_t first_bytes[8];
    };

    // The index of the first run that ends after `address`.
    size_t FindRun(const uint8_t* address) const;

    std::vector<Run> runs_;  // Disjoint, and sorted by address.
    std::vector<Message> messages_;
};

}  // namespace cannpkg
