// Printing and assertions.
#pragma once

#include "tensor.h"

namespace cannpkg {

// As on the device, a value is printed by its own type; the format's length modifier is ignored.
struct FormatArgument {
    ElementType type;
    const void* value;
};

void PrintFormatted(const char* format, const FormatArgument* values, size_t count);
[[noreturn]] void AbortOnAssertion(const Call&, const char* condition, const char* format,
                                   const FormatArgument* values, size_t count);
void DumpElements(const Call&, const LocalView&, ElementType, uint32_t label, uint32_t count);
void DumpElements(const Call&, const GlobalView&, ElementType, uint32_t label, uint32_t count);

template <class T>
constexpr ElementType kFormatArgumentType{
    std::is_enum_v<T> ? ElementKind::kUnsigned : kElementKind<T>, sizeof(T)};

template <class... Values>
[[noreturn]] void ReportFailedAssertion(const Call& call, const char* condition,
                                        const char* format = "", Values... values) {
    const FormatArgument arguments[] = {{kFormatArgumentType<Values>, &values}..., {}};
    AbortOnAssertion(call, condition, format, arguments, sizeof...(values));
}

}  // namespace cannpkg

namespace AscendC {

template <class... Values>
void printf(const char* format, Values... values) {
    const cannpkg::FormatArgument arguments[] = {{cannpkg::kFormatArgumentType<Values>, &values}...,
                                                 {}};
    cannpkg::PrintFormatted(format, arguments, sizeof...(values));
}

template <class... Values>
void PRINTF(const char* format, Values... values) {
    AscendC::printf(format, values...);
}

template <template <class> class Tensor, class T>
void DumpTensor(const Tensor<T>& tensor, uint32_t label, uint32_t count, CANNPKG_CALLER) {
    cannpkg::DumpElements({"DumpTensor", location}, tensor.memory, cannpkg::kElementType<T>, label,
                          count);
}

[[noreturn]] void Trap(CANNPKG_CALLER);

}  // namespace AscendC

using AscendC::printf, AscendC::PRINTF;

#define CANNPKG_ASSERT(api_name, condition, ...)                                      \
    ((condition) ? void()                                                             \
                 : ::cannpkg::ReportFailedAssertion({api_name, {__FILE__, __LINE__}}, \
                                                    #condition, ##__VA_ARGS__))

#undef assert
#define assert(condition, ...) CANNPKG_ASSERT("assert", condition, ##__VA_ARGS__)
#define ascendc_assert(condition, ...) CANNPKG_ASSERT("ascendc_assert", condition, ##__VA_ARGS__)
#define ASSERT(...) CANNPKG_ASSERT("ASSERT", (__VA_ARGS__))
#define ASCENDC_ASSERT(condition, ...)                   \
    do {                                                 \
        if (!(condition)) {                              \
            __VA_ARGS__;                                 \
            CANNPKG_ASSERT("ASCENDC_ASSERT", condition); \
        }                                                \
    } while (false)
#define KERNEL_LOG(level, format, ...) ::AscendC::printf(format "\n", ##__VA_ARGS__)
