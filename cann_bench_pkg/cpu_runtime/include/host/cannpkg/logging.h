// The logging functions and macros shared by api_log.h and host_log.h.
#pragma once

#include "context.h"

namespace cannpkg {

enum class Level { kDebug, kInfo, kWarning, kError };

// Whether ASCEND_GLOBAL_LOG_LEVEL enables `level`. Errors are always enabled. The label is the
// symbol that packages built by cannpkg 0.1.0 link to.
bool IsLogLevelEnabled(Level level) __asm__("_ZN7cannpkg6WantedENS_5LevelE");
// Writes a line to stderr. An error is also stored for aclGetRecentErrMsg.
void Log(Level level, const char* subject, const char* format, ...);

// The prefix of a log line. Host code passes a name or a context; API code passes a status code.
struct LogSubject {
    LogSubject(const char* name) : text(name ? name : "") {}
    LogSubject(const std::string& name) : text(name) {}
    LogSubject(const gert::ExtendedKernelContext* context)
        : LogSubject(context ? context->type : "") {}
    LogSubject(int status) : text("status " + std::to_string(status)) {}

    std::string text;
};

}  // namespace cannpkg

#define CANNPKG_LOG(level, subject, ...)                                                         \
    do {                                                                                         \
        if (::cannpkg::IsLogLevelEnabled(::cannpkg::Level::level))                               \
            ::cannpkg::Log(::cannpkg::Level::level, ::cannpkg::LogSubject(subject).text.c_str(), \
                           "" __VA_ARGS__);                                                      \
    } while (false)

#define OP_LOGE(subject, ...) CANNPKG_LOG(kError, subject, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT OP_LOGE

#define OP_CHECK_IF(failed, log, on_failure) \
    do {                                     \
        if (failed) {                        \
            log;                             \
            on_failure;                      \
        }                                    \
    } while (false)

#ifndef likely
#define likely(condition) (condition)
#define unlikely(condition) (condition)
#endif
