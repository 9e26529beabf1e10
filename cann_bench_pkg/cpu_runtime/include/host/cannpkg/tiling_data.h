// Host-declared tiling data: a plain struct with the same layout as the kernel's.
#pragma once

#include "securec.h"

namespace optiling {

template <class Data>
struct CannpkgTilingDataBase {
    size_t GetDataSize() const { return sizeof(Data); }
    void SaveToBuffer(void* buffer, size_t capacity) const {
        memcpy_s(buffer, capacity, static_cast<const Data*>(this), sizeof(Data));
    }
};

}  // namespace optiling

// The kernel build redefines this in tiling_probe.h to extract the fields.
#ifndef CANNPKG_DESCRIBE_TILING_FIELD
#define CANNPKG_DESCRIBE_TILING_FIELD(kind, type, name, count)
#endif

#define BEGIN_TILING_DATA_DEF(name)                                    \
    struct alignas(8) name : ::optiling::CannpkgTilingDataBase<name> { \
        CANNPKG_DESCRIBE_TILING_FIELD(begin, , name, 0)
// clang-format off
#define END_TILING_DATA_DEF };
// clang-format on

#define TILING_DATA_FIELD_DEF(type, name)               \
    CANNPKG_DESCRIBE_TILING_FIELD(field, type, name, 0) \
    void set_##name(type value) { name##_ = value; }    \
    type get_##name() const { return name##_; }         \
    type name##_ = {};

#define TILING_DATA_FIELD_DEF_ARR(type, count, name)                                   \
    CANNPKG_DESCRIBE_TILING_FIELD(array, type, name, count)                            \
    void set_##name(const type* values) { memmove(name##_, values, sizeof(name##_)); } \
    type* get_##name() { return name##_; }                                             \
    type name##_[count] = {};

#define TILING_DATA_FIELD_DEF_STRUCT(type, name)        \
    CANNPKG_DESCRIBE_TILING_FIELD(field, type, name, 0) \
    type name;

// The build scans the source for this macro to select each kernel's tiling struct.
#define REGISTER_TILING_DATA_CLASS(op_type, name) static_assert(sizeof(name) % 8 == 0);
