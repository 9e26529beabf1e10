// Logging, and the error buffer of aclGetRecentErrMsg.
#include <cstdarg>

#include "runtime.h"

namespace cannpkg {

static thread_local std::string recent_errors, returned_errors;

bool IsLogLevelEnabled(Level level) {
    const char* setting = getenv("ASCEND_GLOBAL_LOG_LEVEL");
    return level == Level::kError || (setting && *setting && atoi(setting) <= int(level));
}

void Log(Level level, const char* subject, const char* format, ...) {
    static const char* const kLevelNames[] = {"DEBUG", "INFO", "WARNING", "ERROR"};
    constexpr size_t kMaxMessageBytes = 16384;
    char message[kMaxMessageBytes];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    fprintf(stderr, "[%s] %s: %s\n", kLevelNames[int(level)], subject, message);
    if (level != Level::kError) return;
    if (recent_errors.size() > kMaxMessageBytes) recent_errors.clear();
    recent_errors.append(subject).append(": ").append(message).append("\n");
}

int CatchAndLogErrors(const char* subject, const std::function<void()>& function) {
    try {
        function();
        return 0;
    } catch (const StatusError& status_error) {
        OP_LOGE(subject, "%s (status %d)", status_error.message.c_str(), status_error.status);
        return status_error.status;
    } catch (const std::exception& error) {
        OP_LOGE(subject, "an exception was thrown: %s", error.what());
        return ACLNN_ERR_INNER;
    }
}

}  // namespace cannpkg

const char* aclGetRecentErrMsg() {
    cannpkg::returned_errors.swap(cannpkg::recent_errors);
    cannpkg::recent_errors.clear();
    return cannpkg::returned_errors.empty() ? nullptr : cannpkg::returned_errors.c_str();
}
