// Makes the compiler emit each host-declared tiling field as a string in its assembly output. An
// array length is often a named constant, which only the compiler can evaluate.
#undef CANNPKG_DESCRIBE_TILING_FIELD
#define CANNPKG_DESCRIBE_TILING_FIELD(kind, type, name, count) \
    CANNPKG_EXPAND_AND_EMIT_FIELD(__COUNTER__, #kind "|" #type "|" #name, count)
#define CANNPKG_EXPAND_AND_EMIT_FIELD(number, text, count) CANNPKG_EMIT_FIELD(number, text, count)
#define CANNPKG_EMIT_FIELD(number, text, count)                                           \
    __attribute__((used)) static void cannpkg_tiling_field_##number() {                   \
        asm volatile(".ascii \"cannpkg|" #number "|" text "|%c0|\"" : : "i"(int(count))); \
    }
