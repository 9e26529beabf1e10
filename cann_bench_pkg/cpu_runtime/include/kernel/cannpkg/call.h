// The source location of an API call, for reports.
#pragma once

namespace cannpkg {

struct SourceLocation {
    const char* file;
    int line;
};

constexpr SourceLocation GetCallerLocation(const char* file = __builtin_FILE(),
                                           int line = __builtin_LINE()) {
    return {file, line};
}

struct Call {
    const char* api_name;
    SourceLocation location;
};

// An API's name, formula and supported element types, from src/kernel_core/api_table.cpp.
struct Api;

struct ApiCall {
    const Api& api;
    SourceLocation location;
};

// The argument of an operator, which cannot have a default argument, and the caller's location.
template <class T>
struct LocatedIndex {
    template <class U>
    LocatedIndex(U value, SourceLocation location = GetCallerLocation())
        : value(value), location(location) {}

    T value;
    SourceLocation location;
};

}  // namespace cannpkg

// The last parameter of every API. Kernels never pass it.
#define CANNPKG_CALLER ::cannpkg::SourceLocation location = ::cannpkg::GetCallerLocation()
// The current call of the API `Name`, inside a function that has a CANNPKG_CALLER.
#define CANNPKG_CALL(Name) (::cannpkg::ApiCall{::cannpkg::k##Name, location})
