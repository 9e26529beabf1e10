#include <stdio.h>
#include <string.h>

#include "core.h"
#include "lane_arithmetic.h"

namespace cannpkg {

namespace {

// `flags` is a conversion specification without its length modifier and specifier, such as "%08".
void PrintValue(FILE* stream, const char* flags, int flags_size, char specifier,
                const FormatArgument& argument) {
    const ElementType type = argument.type;
    const bool is_floating_point = !IsInteger(type) && type.kind != ElementKind::kOpaque;
    const bool is_pointer = type.kind == ElementKind::kOpaque && strchr("sp", specifier);
    const bool prints_floating_point = strchr("aAeEfFgG", specifier);
    if (!is_pointer && !prints_floating_point && !strchr("ouxXc", specifier)) specifier = 'd';

    char format[32];
    snprintf(format, sizeof format, "%.*s%s%c", flags_size < 24 ? flags_size : 24, flags,
             is_pointer || prints_floating_point || specifier == 'c' ? "" : "l", specifier);
    if (is_pointer) {
        fprintf(stream, format, *static_cast<const void* const*>(argument.value));
    } else if (prints_floating_point) {
        fprintf(stream, format, LoadOneElement<double>(type, argument.value));
    } else {
        fprintf(stream, format,
                is_floating_point ? int64_t(LoadOneElement<double>(type, argument.value))
                                  : LoadOneElement<int64_t>(type, argument.value));
    }
}

void WriteFormatted(FILE* stream, const char* format, const FormatArgument* values, size_t count) {
    for (const char* position = format; *position; ++position) {
        const int flags_size = *position == '%' ? 1 + strspn(position + 1, "-+ #.0123456789") : 0;
        const char* specifier = position + flags_size + strspn(position + flags_size, "hljzt");
        if (flags_size && *specifier == '%') {
            fputc('%', stream);
            position = specifier;
        } else if (flags_size && *specifier && count) {
            PrintValue(stream, position, flags_size, *specifier, *values++);
            --count;
            position = specifier;
        } else {
            fputc(*position, stream);
        }
    }
}

void PrintElements(const uint8_t* data, uint64_t size, ElementType type, uint32_t label) {
    current_core->launch.WaitForLowerBlocks(current_core->block);
    fprintf(stdout, "DumpTensor: desc=%u\n[", label);
    for (uint64_t position = 0; position + type.size <= size; position += type.size) {
        if (position) fputs(", ", stdout);
        PrintValue(stdout, "%", 1, IsInteger(type) ? 'd' : 'g', {type, data + position});
    }
    PrintFormatted("]\n", nullptr, 0);
}

}  // namespace

void PrintFormatted(const char* format, const FormatArgument* values, size_t count) {
    current_core->launch.WaitForLowerBlocks(current_core->block);
    WriteFormatted(stdout, format, values, count);
    fflush(stdout);
}

void AbortOnAssertion(const Call& call, const char* condition, const char* format,
                      const FormatArgument* values, size_t count) {
    BeginCall(call);
    char message[512] = "";
    if (FILE* stream = fmemopen(message, sizeof message - 1, "w")) {
        WriteFormatted(stream, format, values, count);
        fclose(stream);
    }
    AbortBlock("%s is false%s%.*s", condition, *message ? ": " : "", int(strcspn(message, "\n")),
               message);
}

void DumpElements(const Call& call, const LocalView& tensor, ElementType type, uint32_t label,
                  uint32_t count) {
    const uint8_t* const ub = BeginCall(call).ub.GetData();
    const uint64_t size = uint64_t{count} * type.size;
    PrintElements(ub + ResolveUbRange(tensor, 0, size), size, type, label);
}

void DumpElements(const Call& call, const GlobalView& tensor, ElementType type, uint32_t label,
                  uint32_t count) {
    BeginCall(call);
    const uint64_t size = uint64_t{count} * type.size;
    const GlobalBursts bursts = ResolveGlobalBursts(tensor, 0, size, size, 1, kBlockBytes - 1);
    PrintElements(bursts.begin, bursts.GetValidLength(0), type, label);
}

}  // namespace cannpkg

void AscendC::Trap(cannpkg::SourceLocation location) {
    cannpkg::BeginCall({"Trap", location});
    cannpkg::AbortBlock("the kernel aborted");
}
