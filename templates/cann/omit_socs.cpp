// Discards the AI Core configurations of the SoCs in $CANNPKG_OMITTED_SOCS, one name on each line.
// It is linked with --wrap into the library that op_build loads, which is never shipped.
// op_build.py creates a --wrap flag for each string literal here that is a complete mangled name.
#include <stdlib.h>
#include <string.h>

static bool IsOmitted(const char* soc) {
    const char* line = getenv("CANNPKG_OMITTED_SOCS");
    while (soc && line && *line) {
        const size_t length = strcspn(line, "\n");
        if (length == strlen(soc) && !strncmp(line, soc, length)) return true;
        line += length;
        if (*line == '\n') ++line;
    }
    return false;
}

#define WRAPPER(symbol) __asm__("__wrap_" symbol)
#define ORIGINAL(symbol) __asm__("__real_" symbol)

// ops::OpAICoreDef::AddConfig(const char*)
#define ADD_DEFAULT_CONFIG "_ZN3ops11OpAICoreDef9AddConfigEPKc"
void* OriginalAddConfig(void*, const char*) ORIGINAL(ADD_DEFAULT_CONFIG);
void* AddConfig(void*, const char*) WRAPPER(ADD_DEFAULT_CONFIG);
void* AddConfig(void* self, const char* soc) {
    return IsOmitted(soc) ? self : OriginalAddConfig(self, soc);
}

// ops::OpAICoreDef::AddConfig(const char*, OpAICoreConfig&)
#define ADD_CONFIG "_ZN3ops11OpAICoreDef9AddConfigEPKcRNS_14OpAICoreConfigE"
void* OriginalAddConfig(void*, const char*, void*) ORIGINAL(ADD_CONFIG);
void* AddConfig(void*, const char*, void*) WRAPPER(ADD_CONFIG);
void* AddConfig(void* self, const char* soc, void* config) {
    return IsOmitted(soc) ? self : OriginalAddConfig(self, soc, config);
}

// ops::OpConfigRegistry::RegisterOpAICoreConfig, which REGISTER_OP_AICORE_CONFIG calls.
// The original is weak, so that a release without that macro can load the library.
#define REGISTER_CONFIG \
    "_ZN3ops16OpConfigRegistry22RegisterOpAICoreConfigEPKcS2_PFNS_14OpAICoreConfigEvE"
void OriginalRegisterConfig(void*, const char*, const char*, void (*)()) ORIGINAL(REGISTER_CONFIG)
    __attribute__((weak));
void RegisterConfig(void*, const char*, const char*, void (*)()) WRAPPER(REGISTER_CONFIG);
void RegisterConfig(void* self, const char* op_type, const char* soc, void (*create_config)()) {
    if (!IsOmitted(soc)) OriginalRegisterConfig(self, op_type, soc, create_config);
}
