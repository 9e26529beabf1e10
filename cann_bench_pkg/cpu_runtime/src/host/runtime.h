// The internal interface of libascendcl.so, used by the runtime's other libraries.
#pragma once

#include <acl/acl.h>
#include <cannpkg/api_log.h>
#include <cannpkg/platform.h>

namespace cannpkg {

// Thrown inside the runtime, and converted to a status code at the API boundary.
struct StatusError {
    int status;
    std::string message;
};

inline void Require(bool condition, int status, const std::string& message) {
    if (!condition) throw StatusError{status, message};
}

// Calls `function`. Returns 0, or logs the exception that it throws and returns its status code.
int CatchAndLogErrors(const char* subject, const std::function<void()>& function);

// Makes the next synchronization of `stream` fail, as it does after a kernel fault on a device.
void MarkStreamFailed(aclrtStream stream);

// Calls `function` under the recursive mutex that protects all of the runtime's shared state.
void RunWithGlobalLock(const std::function<void()>& function);

// Calls `function` once no other kernel is running. There is one device, and a launch uses all of
// it.
void RunOnDevice(const std::function<void()>& function);

std::string GetEnvironmentVariable(const char* name);
std::vector<std::string> SplitString(const std::string& text, char separator);
// Returns false if the file cannot be opened.
bool ReadFile(const std::string& path, std::string& content);

// A JSON value. Strings, numbers and literals are all stored as text.
struct Json {
    static Json Parse(const std::string& text, const std::string& source);
    static Json Load(const std::string& path);
    // Returns an empty value if there is no member `name`.
    const Json& operator[](const std::string& name) const;

    std::string key, text;
    std::list<Json> items;
};

// Returns the SoC that SOC_VERSION names, or else the default SoC of the package in
// `cpu_directory`.
fe::PlatFormInfos& GetPackageSoc(const std::string& cpu_directory);
// As above, for the package that contains this runtime. On failure, the SoC's name is empty.
fe::PlatFormInfos& GetCurrentSoc();

}  // namespace cannpkg
