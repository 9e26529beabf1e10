#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "core.h"

// Defined if the process has AddressSanitizer, whose own report is more detailed.
extern "C" __attribute__((weak, visibility("default"))) void __asan_init();

namespace cannpkg {

namespace {

constexpr int kFatalSignals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
struct sigaction previous_actions[NSIG];

void HandleSignal(int signal_number, siginfo_t* info, void*) {
    Core* const core = current_core;
    if (!core) {
        // Another thread of the process crashed. It faults again, in the previous handler.
        sigaction(signal_number, &previous_actions[signal_number], nullptr);
        return;
    }
    Crash& crash = core->crash;
    crash.signal_number = signal_number;
    crash.address = static_cast<const uint8_t*>(info->si_addr);
    crash.frame_count = backtrace(crash.frames, std::size(crash.frames));
    core->StopBlock();
}

// Runs addr2line on the kernel's frames, and stores its output. That is empty if it is missing.
void ResolveFrames(const Crash& crash, Text& output) {
    // The first two frames are the handler and the signal trampoline.
    constexpr int kFaultingFrame = 2;
    Dl_info kernel, frame;
    if (!dladdr(kOperatorType, &kernel)) return;
    char offsets[std::extent_v<decltype(crash.frames)>][24];
    std::vector<const char*> arguments{"addr2line", "-e", kernel.dli_fname};
    const size_t option_count = arguments.size();
    for (int i = kFaultingFrame; i < crash.frame_count; ++i) {
        if (!dladdr(crash.frames[i], &frame) || frame.dli_fbase != kernel.dli_fbase) continue;
        // A return address is one past the call, which may be on the next line.
        const uintptr_t address = uintptr_t(crash.frames[i]) - (i > kFaultingFrame);
        snprintf(offsets[i], sizeof offsets[i], "%#lx", address - uintptr_t(kernel.dli_fbase));
        arguments.push_back(offsets[i]);
    }
    int descriptors[2];
    if (arguments.size() == option_count || pipe2(descriptors, O_CLOEXEC) != 0) return;
    arguments.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, descriptors[1], STDOUT_FILENO);
    pid_t process;
    const int error = posix_spawnp(&process, arguments[0], &actions, nullptr,
                                   const_cast<char**>(arguments.data()), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(descriptors[1]);
    if (FILE* stream = fdopen(descriptors[0], "r")) {
        output.characters[fread(output.characters, 1, sizeof output.characters - 1, stream)] = 0;
        fclose(stream);
    }
    if (!error) waitpid(process, nullptr, 0);
}

// Returns the first `file:line` in `lines` that is in the project. Terminates its file name.
SourceLocation FindProjectLocation(char* lines) {
    char* remainder;
    for (char* line = strtok_r(lines, "\n", &remainder); line;
         line = strtok_r(nullptr, "\n", &remainder)) {
        char* const colon = strrchr(line, ':');
        if (!colon || atoi(colon + 1) == 0 || *line == '/' || strstr(line, "cannpkg-")) continue;
        *colon = 0;
        return {line, atoi(colon + 1)};
    }
    return {};
}

Text DescribeCrash(const Launch& launch, const Crash& crash) {
    constexpr uintptr_t kNearbyBytes = 1 << 20;
    if (crash.signal_number == SIGFPE) return FormatText("an integer was divided by zero");
    if (crash.signal_number == SIGILL) return FormatText("an illegal instruction was executed");
    if (uintptr_t(crash.address) < kNearbyBytes) {
        return FormatText("a null pointer was dereferenced. An absent or empty argument is null");
    }
    if (const CannpkgSpan* span = launch.FindSpan(crash.address, kNearbyBytes)) {
        return FormatText("a raw pointer accessed byte %ld of %s, whose size is %zu bytes",
                          crash.address - span->begin, span->name, span->size);
    }
    return FormatText(
        "a raw pointer accessed memory outside the kernel's arguments and UB, or the "
        "stack overflowed");
}

}  // namespace

CrashHandler::CrashHandler() {
    struct sigaction action = {};
    action.sa_sigaction = HandleSignal;
    // The handler leaves by longjmp, so the signal must not stay blocked.
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (const int number : kFatalSignals) {
        sigaction(number, __asan_init ? nullptr : &action, &previous_actions[number]);
    }
}

CrashHandler::~CrashHandler() {
    if (__asan_init) return;
    for (const int number : kFatalSignals) sigaction(number, &previous_actions[number], nullptr);
}

SignalStack::SignalStack() {
    const stack_t stack{memory_.GetData(), 0, kSize};
    sigaltstack(memory_.GetData() && !__asan_init ? &stack : nullptr, &previous_);
}

SignalStack::~SignalStack() { sigaltstack(&previous_, nullptr); }

void ReportCrash(const Crash& crash) {
    Core& core = *current_core;
    Text lines{};
    ResolveFrames(crash, lines);
    const SourceLocation location = FindProjectLocation(lines.characters);
    Text message = DescribeCrash(core.launch, crash);
    if (!location.file && core.call.location.file) {
        message = FormatText("%s. The last call was %s", message.characters,
                             FormatCall(core.call).characters);
    }
    core.launch.AddReport(Severity::kError, core.block, {"crash", location}, message);
}

}  // namespace cannpkg
