// Tiling data declared on the host. As in CANN, only the built library can list its fields.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "../fake_cann.h"

namespace fake_cann {

struct __attribute__((visibility("hidden"))) FieldRecorder {
    // The stream that receives the fields of the struct under construction. Null outside
    // DescribeFields.
    static FILE*& GetStream() {
        static FILE* stream;
        return stream;
    }
    // Returns 0, which initializes the field.
    static int RecordField(const char* type, const char* name, long count) {
        if (GetStream()) fprintf(GetStream(), "%s %s[%ld];", type, name, count);
        return 0;
    }
    template <class TilingData>
    static const char* DescribeFields() {
        char* text;
        size_t size;
        GetStream() = open_memstream(&text, &size);
        delete new TilingData;
        fclose(GetStream());
        GetStream() = nullptr;
        return text;
    }
};

}  // namespace fake_cann

#define BEGIN_TILING_DATA_DEF(name)                                           \
    struct name {                                                             \
        size_t GetDataSize() const { return sizeof(name); }                   \
        void SaveToBuffer(void* buffer, size_t capacity) const {              \
            if (capacity >= sizeof(name)) memcpy(buffer, this, sizeof(name)); \
        }
#define END_TILING_DATA_DEF \
    }                       \
    ;

#define TILING_DATA_FIELD_DEF(type, name)            \
    void set_##name(type value) { name##_ = value; } \
    type get_##name() const { return name##_; }      \
    type name##_ = static_cast<type>(::fake_cann::FieldRecorder::RecordField(#type, #name, 1));

#define TILING_DATA_FIELD_DEF_ARR(type, count, name)                                   \
    void set_##name(const type* values) { memmove(name##_, values, sizeof(name##_)); } \
    type* get_##name() { return name##_; }                                             \
    type name##_[count] = {                                                            \
        static_cast<type>(::fake_cann::FieldRecorder::RecordField(#type, #name, count))};

#define TILING_DATA_FIELD_DEF_STRUCT(type, name) \
    type name = (::fake_cann::FieldRecorder::RecordField(#type, #name, 1), type());

#define REGISTER_TILING_DATA_CLASS(op_type, name) \
    static ::fake_cann::Record op_type##_fields(  \
        "fields", #op_type, ::fake_cann::FieldRecorder::DescribeFields<name>());
