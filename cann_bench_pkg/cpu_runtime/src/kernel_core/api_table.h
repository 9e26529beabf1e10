// What each SoC supports of each API, and the checks of a call against that.
#pragma once

#include "lane_arithmetic.h"

namespace cannpkg {

// One bit for each element type.
using TypeSet = uint32_t;

// The architectures that CANN documents each API for. Calls on any other are not checked.
enum Architecture { kA2, k950, k310P, k910, k310B, kArchitectureCount };

enum ApiFlag : uint8_t {
    // On A2, the API computes in a temporary buffer.
    kNeedsTemporary = 1,
    // On A2, the API writes `dst` before it has finished reading its sources.
    kForbidsInPlace = 2,
};

struct Api {
    const char* name;
    const Operation* operation;
    TypeSet types[kArchitectureCount];
    uint8_t flags = 0;
};

const char* GetTypeName(ElementType);
const char* GetSocName();

// Each reports a call that would not compile for the device, or would compute nothing there.
void CheckElementType(const Api&, ElementType, bool is_count_form);
void CheckCast(RoundMode, ElementType target, ElementType source);
void CheckScalarCast(RoundMode, ElementType target, ElementType source);
void CheckRange(const char* parameter, int64_t value, int64_t maximum);

}  // namespace cannpkg
