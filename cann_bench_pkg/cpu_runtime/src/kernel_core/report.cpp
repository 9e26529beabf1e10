#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core.h"

#define FORMAT_VARIADIC_TEXT(text, format)                              \
    Text text;                                                          \
    va_list values;                                                     \
    va_start(values, format);                                           \
    vsnprintf(text.characters, sizeof text.characters, format, values); \
    va_end(values)

namespace cannpkg {

namespace {

// A warning in a loop is formatted once.
bool ShouldReport(Core& core, const Call& call, Severity severity, const char* format) {
    if (!core.are_checks_enabled) return false;
    if (severity == Severity::kError) return true;
    for (const Core::Warning& warning : core.warnings) {
        if (warning.format == format && IsSameCall(warning.call, call)) return false;
    }
    core.warnings.push_back({call, format});
    return true;
}

void AddReport(Core& core, const Call& call, Severity severity, const Text& message) {
    core.launch.AddReport(severity, core.block, call, message);
    if (severity == Severity::kError) core.StopBlock();
}

}  // namespace

void AbortBlock(const char* format, ...) {
    FORMAT_VARIADIC_TEXT(message, format);
    AddReport(*current_core, current_core->call, Severity::kError, message);
    __builtin_unreachable();
}

void ReportFault(Severity severity, const char* format, ...) {
    if (!ShouldReport(*current_core, current_core->call, severity, format)) return;
    FORMAT_VARIADIC_TEXT(message, format);
    AddReport(*current_core, current_core->call, severity, message);
}

void ReportFaultAt(const Call& call, Severity severity, const char* format, ...) {
    if (!ShouldReport(*current_core, call, severity, format)) return;
    FORMAT_VARIADIC_TEXT(message, format);
    AddReport(*current_core, call, severity, message);
}

Text FormatText(const char* format, ...) {
    FORMAT_VARIADIC_TEXT(text, format);
    return text;
}

Text FormatLocation(SourceLocation location) {
    while (strncmp(location.file, "./", 2) == 0) location.file += 2;
    return FormatText("%s:%d", location.file, location.line);
}

Text FormatCall(const Call& call) {
    return FormatText("%s at %s", call.api_name, FormatLocation(call.location).characters);
}

CallSites::Index CallSites::Intern(const Call& call) {
    constexpr int kMaxProbeCount = 16;
    Index index = (call.location.line + uintptr_t(call.location.file)) % kCapacity;
    for (int probe = 0; probe < kMaxProbeCount && calls_[index].api_name; ++probe) {
        if (IsSameCall(calls_[index], call)) return index;
        index = (index + 1) % kCapacity;
    }
    calls_[index] = call;
    return index;
}

}  // namespace cannpkg
