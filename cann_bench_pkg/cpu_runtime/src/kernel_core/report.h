// Errors and warnings. Each names the operator, the block, the source line and the API.
#pragma once

#include "kernel_operator.h"

#define CANNPKG_PRINTF(format_index) __attribute__((format(printf, format_index, format_index + 1)))

namespace cannpkg {

// A warning is for code that is invalid, but often works on a device.
enum class Severity { kWarning, kError };

// Stops the running block at its current call, even if the checks are off.
[[noreturn]] CANNPKG_PRINTF(1) void AbortBlock(const char* format, ...);
// Reports a device fault in the running block's current call, unless the checks are off. An error
// stops the block.
CANNPKG_PRINTF(2) void ReportFault(Severity, const char* format, ...);
CANNPKG_PRINTF(3) void ReportFaultAt(const Call&, Severity, const char* format, ...);

// A fixed-size string. Unlike std::string, it does not leak when a block is stopped by longjmp.
struct Text {
    char characters[1536];
};

CANNPKG_PRINTF(1) Text FormatText(const char* format, ...);
// `file:line`
Text FormatLocation(SourceLocation);
// `Api at file:line`
Text FormatCall(const Call&);

inline bool IsSameCall(const Call& a, const Call& b) {
    return a.location.line == b.location.line && a.location.file == b.location.file &&
           a.api_name == b.api_name;
}

// Gives each call site a small index, so that shadow memory can refer to it.
class CallSites {
public:
    using Index = uint16_t;

    Index Intern(const Call&);
    const Call& Get(Index index) const { return calls_[index]; }

private:
    // If a kernel has more call sites, a report may name the wrong earlier call.
    static constexpr Index kCapacity = 2048;
    Call calls_[kCapacity] = {};
};

}  // namespace cannpkg
