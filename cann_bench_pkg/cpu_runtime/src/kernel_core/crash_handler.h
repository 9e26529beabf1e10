// Turns a fatal signal in a kernel into a report with the source line.
#pragma once

#include <signal.h>

#include "cannpkg_memory.h"

namespace cannpkg {

struct Crash {
    int signal_number;
    const uint8_t* address;
    int frame_count;
    void* frames[32];
};

// While it exists, a fatal signal in a running block stores a Crash in its core and stops it.
class CrashHandler {
public:
    CrashHandler();
    CrashHandler(const CrashHandler&) = delete;
    ~CrashHandler();
};

// While it exists, this thread can handle a signal even after its stack has overflowed.
class SignalStack {
public:
    SignalStack();
    SignalStack(const SignalStack&) = delete;
    ~SignalStack();

private:
    static constexpr size_t kSize = 256 * 1024;
    GuardedMemory memory_{kSize};
    stack_t previous_;
};

// Adds the error for the crash of the running block.
void ReportCrash(const Crash&);

}  // namespace cannpkg
