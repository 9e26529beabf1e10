// Templated tiling keys. Host code encodes a kernel's template arguments in a key, and the build
// scans the same declarations to instantiate the kernel for each key.
#pragma once

#include "graph/c_types.h"

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8

#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7
#define ASCENDC_TPL_AICORE 8
#define ASCENDC_TPL_VECTORCORE 9
#define ASCENDC_TPL_MIX_AICORE 10
#define ASCENDC_TPL_MIX_VECTOR_CORE 11

#if defined(CANNPKG_SCAN)
// The macros stay undefined, so the build can scan the preprocessor output for their arguments.
#elif defined(CANNPKG_KERNEL)
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)
#else

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <vector>

constexpr uint64_t INVALID_TILING_KEY = ~uint64_t{0};

namespace cannpkg {

// One bit field of a key. It stores the index of the value in `choices`, or the value itself if
// `choices` is empty.
struct KeyField {
    const char* name;
    unsigned bits;
    std::vector<uint64_t> choices;
};

// For ASCENDC_TPL_UI_LIST, `arguments` holds the values. Otherwise it holds a range count and two
// inclusive bounds per range, followed by single values for ASCENDC_TPL_UI_MIX.
inline std::vector<uint64_t> ExpandKeyChoices(int form, const std::vector<uint64_t>& arguments) {
    if (form == ASCENDC_TPL_UI_LIST) return arguments;
    std::vector<uint64_t> choices;
    size_t index = 1;
    for (; index < 2 * arguments.at(0); index += 2) {
        for (uint64_t value = arguments.at(index); value <= arguments.at(index + 1); ++value) {
            choices.push_back(value);
        }
    }
    if (form == ASCENDC_TPL_UI_MIX) {
        choices.insert(choices.end(), arguments.begin() + index, arguments.end());
    }
    return choices;
}

struct KeyArgument {
    template <class T>
    KeyArgument(T value) : value(static_cast<uint64_t>(value)) {}
    uint64_t value;
};

inline uint64_t EncodeKey(const std::vector<KeyField>& fields,
                          const std::vector<KeyArgument>& arguments) {
    uint64_t key = 0;
    unsigned shift = 0;
    for (size_t i = 0; i < fields.size() && i < arguments.size(); ++i) {
        const uint64_t value = arguments[i].value;
        const auto& choices = fields[i].choices;
        const auto found = std::find(choices.begin(), choices.end(), value);
        if (!choices.empty() && found == choices.end()) {
            std::fprintf(stderr, "GET_TPL_TILING_KEY: %llu is not a declared value of %s\n",
                         static_cast<unsigned long long>(value), fields[i].name);
            return INVALID_TILING_KEY;
        }
        if (shift + fields[i].bits > 64) return INVALID_TILING_KEY;
        key |= (choices.empty() ? value : uint64_t(found - choices.begin())) << shift;
        shift += fields[i].bits;
    }
    return key;
}

}  // namespace cannpkg

#define ASCENDC_TPL_DTYPE_DECL(name, ...) \
    ::cannpkg::KeyField {                 \
        #name, 8, {}                      \
    }
#define ASCENDC_TPL_DATATYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_FORMAT_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_KERNEL_TYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_BOOL_DECL(name, ...) \
    ::cannpkg::KeyField {                \
        #name, 1, {}                     \
    }
#define ASCENDC_TPL_UINT_DECL(name, bits, form, ...) \
    ::cannpkg::KeyField { #name, bits, ::cannpkg::ExpandKeyChoices(form, {__VA_ARGS__}) }
#define ASCENDC_TPL_ARGS_DECL(op, ...) \
    static const std::vector<::cannpkg::KeyField> g_tilingDeclareParams { __VA_ARGS__ }
#define ASCENDC_TPL_SEL(...)

#define GET_TPL_TILING_KEY(...) ::cannpkg::EncodeKey(g_tilingDeclareParams, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))

#endif
