// Records that a host library registers for the fake programs to read. This header includes no
// standard header, so a source that includes nothing else compiles in milliseconds.
#pragma once

#if !defined(_GLIBCXX_USE_CXX11_ABI) || _GLIBCXX_USE_CXX11_ABI != 0
#error "CANN's host libraries are built with _GLIBCXX_USE_CXX11_ABI=0"
#endif

#if defined(OP_TILING_LIB)
#define FAKE_CANN_ROLE "tiling"
#elif defined(OP_PROTO_LIB)
#define FAKE_CANN_ROLE "proto"
#else
#define FAKE_CANN_ROLE "definitions"
#endif

namespace fake_cann {

// A node of the library's linked list of records.
struct __attribute__((visibility("hidden"))) Record {
    Record(const char* kind, const char* name, const char* text)
        : kind(kind), name(name), text(text), next(GetHead()) {
        GetHead() = this;
    }
    static Record*& GetHead() {
        static Record* head;
        return head;
    }

    const char *kind, *name, *text;
    const Record* next;
};

static Record role_record("role", FAKE_CANN_ROLE, "");

}  // namespace fake_cann

// Calls `callback(name, text)` for each record of `kind` whose name starts with `prefix`.
extern "C" __attribute__((used, visibility("default"))) inline void FakeCannVisitRecords(
    const char* kind, const char* prefix, void (*callback)(const char*, const char*)) {
    for (const auto* record = fake_cann::Record::GetHead(); record; record = record->next) {
        if (!__builtin_strcmp(record->kind, kind) &&
            !__builtin_strncmp(record->name, prefix, __builtin_strlen(prefix))) {
            callback(record->name, record->text);
        }
    }
}
